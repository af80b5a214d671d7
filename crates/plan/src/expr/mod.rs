//! Expressions over named columns.

mod display;
mod filtered;
mod fold;
mod key_set;
mod methods;
mod rewrite;
mod window;

use std::sync::Arc;

use twinarrow_device::Result;
use twinarrow_functions::{Function, Kind, Options, Scalar, lookup};

pub(crate) use fold::Fold;
use key_set::KeySet;
pub use methods::{Then, When, cast_options, corr, cov, when};
use window::Layout;

use crate::logical::Id;

/// A computation on columns, and the name of its result. Cloning shares it, and what is shared is computed once.
#[derive(Clone)]
pub struct Expr {
    node: Arc<Node>,
    name: Arc<str>,
}

struct Node {
    term: Term,
    arguments: Vec<Expr>,
    reach: Reach,
}

#[derive(Clone, PartialEq, Hash)]
pub(crate) enum Term {
    /// A column as a query names it.
    Column(Arc<str>),
    /// A column as a plan numbers it.
    Field(Id),
    Literal(Scalar),
    Weak(Scalar),
    Call(&'static Function, Options),
    /// A call within each partition. Its own arguments are followed by the keys, and then by what to order by.
    Over(&'static Function, Options, Layout),
    /// Whether its arguments are the keys of some row of a join's other side.
    Among(KeySet),
}

/// What an expression holds anywhere within it, so that asking takes no walk.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reach {
    /// Whether it has a value for each row: a column that no aggregate encloses.
    pub rows: bool,
    /// Whether it calls an aggregate that has no window.
    pub aggregates: bool,
    /// Whether it calls a window function, or an aggregate over a window.
    pub windows: bool,
    /// Whether it calls a function of whole columns.
    pub whole: bool,
    /// A function that it calls and that runs only on the host.
    pub host: Option<&'static Function>,
    /// The calls in its longest chain.
    pub depth: u32,
}

/// The column with this name.
pub fn col(name: impl Into<Arc<str>>) -> Expr {
    let name = name.into();
    Expr::new(Term::Column(name.clone()), Vec::new(), name)
}

/// A literal that takes the narrowest type that holds it beside another value. [`Expr::typed`] keeps its own.
pub fn lit(value: impl Into<Scalar>) -> Expr {
    Expr::new(Term::Weak(value.into()), Vec::new(), "literal".into())
}

/// The number of rows.
pub fn len() -> Expr {
    Expr::builtin("count_all", [], Options::default()).alias("len")
}

impl Expr {
    /// A literal of exactly the scalar's type.
    pub fn typed(value: impl Into<Scalar>) -> Self {
        Self::new(Term::Literal(value.into()), Vec::new(), "literal".into())
    }

    /// A call of any registered function, named after its first argument. Types are checked when the plan runs.
    pub fn apply(function: &'static Function, arguments: Vec<Self>, options: Options) -> Result<Self> {
        function.check_arity(arguments.len())?;
        let name = arguments.first().map_or_else(|| function.name.into(), |first| first.name.clone());
        Ok(Self::new(Term::Call(function, options), arguments, name))
    }

    /// The registered function `name`, of this expression and then `others`.
    pub fn call(self, name: &str, others: impl IntoIterator<Item = Self>, options: Options) -> Result<Self> {
        Self::apply(lookup(name)?, [self].into_iter().chain(others).collect(), options)
    }

    /// The same values under another name.
    pub fn alias(self, name: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The name of its result: its alias, or else that of its leftmost column.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it has one value for a whole table, as an aggregate or a literal does.
    pub fn is_scalar(&self) -> bool {
        !self.reach().rows
    }

    fn new(term: Term, arguments: Vec<Self>, name: Arc<str>) -> Self {
        let mut reach = Reach::of(&arguments);
        reach.depth += u32::from(!arguments.is_empty());
        if let Some((function @ Function { host_reason: Some(_), .. }, _)) = term.function() {
            reach.host = Some(function);
        }
        match term.kind() {
            Kind::Rows => reach.rows |= matches!(term, Term::Column(_) | Term::Field(_)),
            Kind::Aggregate => reach = Reach { rows: false, aggregates: true, ..reach },
            Kind::Window => reach = Reach { rows: true, windows: true, ..reach },
            Kind::Whole => reach = Reach { rows: true, whole: true, ..reach },
        }
        Self { node: Arc::new(Node { term, arguments, reach }), name }
    }

    pub(crate) fn builtin(name: &str, arguments: impl Into<Vec<Self>>, options: Options) -> Self {
        let call = lookup(name).and_then(|function| Self::apply(function, arguments.into(), options));
        call.expect("the registry has the functions that have methods")
    }

    pub(crate) fn field(id: Id, name: Arc<str>) -> Self {
        Self::new(Term::Field(id), Vec::new(), name)
    }

    pub(crate) fn term(&self) -> &Term {
        &self.node.term
    }

    pub(crate) fn arguments(&self) -> &[Self] {
        &self.node.arguments
    }

    pub(crate) fn reach(&self) -> Reach {
        self.node.reach
    }

    pub(crate) fn shared_name(&self) -> Arc<str> {
        self.name.clone()
    }

    /// The function at its root, if it is a call.
    pub(crate) fn function(&self) -> Option<(&'static Function, &Options)> {
        self.term().function()
    }

    pub(crate) fn calls(&self, name: &str) -> bool {
        matches!(self.term(), Term::Call(function, _) if function.name == name)
    }

    /// How its root relates to the rows.
    pub(crate) fn kind(&self) -> Kind {
        self.term().kind()
    }

    /// The number of the column that it is, if it computes nothing.
    pub(crate) fn id(&self) -> Option<Id> {
        if let Term::Field(id) = self.term() { Some(*id) } else { None }
    }

    /// The name of the column that it is, if it computes nothing.
    pub(crate) fn column(&self) -> Option<&str> {
        if let Term::Column(name) = self.term() { Some(name) } else { None }
    }

    pub(crate) fn with_arguments(&self, arguments: Vec<Self>) -> Self {
        if arguments.iter().zip(self.arguments()).all(|(new, old)| Arc::ptr_eq(&new.node, &old.node)) {
            return self.clone();
        }
        Self::new(self.term().clone(), arguments, self.name.clone())
    }

    /// As a column of a table. A column has a type of its own, and fusing it into its readers must not change that.
    pub(crate) fn into_column(self) -> Self {
        match self.term() {
            Term::Weak(value) => Self::typed(value.clone()).alias(self.name),
            _ => self,
        }
    }
}

impl Term {
    fn function(&self) -> Option<(&'static Function, &Options)> {
        match self {
            Self::Call(function, options) | Self::Over(function, options, _) => Some((function, options)),
            _ => None,
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Call(function, _) => function.kind(),
            Self::Over(..) => Kind::Window,
            _ => Kind::Rows,
        }
    }
}

impl Reach {
    /// Whether a row's value depends on that row alone.
    pub fn is_row_wise(self) -> bool {
        !(self.aggregates || self.windows || self.whole)
    }

    pub fn of<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        expressions.into_iter().map(Expr::reach).fold(Self::default(), |a, b| Self {
            rows: a.rows || b.rows,
            aggregates: a.aggregates || b.aggregates,
            windows: a.windows || b.windows,
            whole: a.whole || b.whole,
            host: a.host.or(b.host),
            depth: a.depth.max(b.depth),
        })
    }
}

impl Drop for Node {
    /// Without recursion, so that a long chain does not overflow the stack.
    fn drop(&mut self) {
        while let Some(argument) = self.arguments.pop() {
            if let Some(mut last_use) = Arc::into_inner(argument.node) {
                self.arguments.append(&mut last_use.arguments);
            }
        }
    }
}
