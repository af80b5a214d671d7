//! A function's declaration.

mod drivers;
mod passes;
mod results;

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ptr;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::{Measure, Vector};

pub(crate) use self::results::{enough, structure, where_valid};
use crate::call::Call;
use crate::labels::{LabelRule, keeping_labels};
use crate::options::Settings;
use crate::{Datum, Options, OptionsClass, Scalar, TypeName};

/// How a function's result relates to its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A value for each row, from that row alone. These fuse into expressions.
    Rows,
    /// One value for all rows, or for each group.
    Aggregate,
    /// A value for each row, from the rows of its group. Without keys, all rows are one group.
    Window,
    /// Whole columns or tables in and out.
    Whole,
}

/// One end of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    First,
    Last,
}

/// How pyarrow's names for the aggregates of groups start.
pub(crate) const GROUPED_PREFIX: &str = "hash_";

type Names = &'static [&'static str];
type RowsBody = fn(&mut Call) -> Result<Vector>;
type AggregateBody = fn(&mut Call) -> Result<Vec<Measure>>;
type GroupedBody = fn(Grouped) -> Result<Column>;
type FinishingBody = fn(Grouped, &[Column]) -> Result<Column>;
type SpecialBody = fn(Request) -> Result<Option<Datum>>;
type CountedBody = fn(&[Column], &[Column], Settings) -> Result<Option<Column>>;
type EarlyExit = (End, fn(&Scalar) -> bool);
type WholeBody = fn(Request) -> Result<Datum>;
type Shortcut = fn(&Column, Settings) -> Option<Column>;

#[derive(Clone, Copy, Debug)]
enum Body {
    Rows(RowsBody),
    Aggregate(AggregateBody),
    Staged(AggregateBody, FinishingBody),
    Grouped(GroupedBody),
    Window(GroupedBody),
    Whole(WholeBody),
}

/// A compute function.
#[derive(Debug)]
pub struct Function {
    /// pyarrow's name for it.
    pub name: &'static str,
    /// The names of its arguments. If the last starts with `*`, it stands for any number of them.
    pub arguments: Names,
    /// One sentence on what it does.
    pub doc: &'static str,
    /// The options that it takes.
    pub options: Option<&'static OptionsClass>,
    /// For an aggregate that returns a struct, the names of its fields. Otherwise empty.
    pub fields: Names,
    /// Why it runs on the host whatever the device, if it does.
    pub host_reason: Option<&'static str>,
    /// Whether it takes its arguments as they are stored, dictionaries and all.
    pub is_undecoded: bool,
    body: Body,
    sees_nulls: bool,
    shortcut: Option<Shortcut>,
    special: Option<SpecialBody>,
    label_rule: Option<LabelRule>,
    eager: Option<WholeBody>,
    early_exit: Option<EarlyExit>,
    counted: Option<CountedBody>,
}

/// What the body of a [`Kind::Whole`] function is given.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub function: &'a Function,
    pub arguments: &'a [Datum],
    pub options: &'a Options,
    pub settings: Settings<'a>,
    pub device: Device,
}

impl<'a> Request<'a> {
    /// The same call, as a body that takes groups sees it.
    pub fn grouped(self, arguments: &'a [Column], groups: &'a Groups) -> Grouped<'a> {
        Grouped { function: self.function, arguments, settings: self.settings, groups, options: self.options }
    }

    /// The error for arguments of types that the function does not take.
    pub fn no_kernel(self) -> Error {
        self.function.no_kernel(self.arguments.iter().map(Datum::data_type))
    }
}

/// What the body of a window function is given, or that of an aggregate that is not made of accumulators.
#[derive(Clone, Copy)]
pub(crate) struct Grouped<'a> {
    pub function: &'a Function,
    /// As they are stored, on the groups' device.
    pub arguments: &'a [Column],
    pub settings: Settings<'a>,
    pub groups: &'a Groups,
    pub options: &'a Options,
}

impl Grouped<'_> {
    /// The error for arguments of types that the function does not take.
    pub fn no_kernel(self) -> Error {
        self.function.no_kernel(self.arguments.iter().map(Column::data_type))
    }
}

/// Declaring.
impl Function {
    const fn new(name: &'static str, arguments: Names, doc: &'static str, body: Body) -> Self {
        Self {
            name,
            arguments,
            doc,
            options: None,
            fields: &[],
            host_reason: None,
            body,
            is_undecoded: false,
            sees_nulls: false,
            shortcut: None,
            special: None,
            label_rule: None,
            eager: None,
            early_exit: None,
            counted: None,
        }
    }

    /// A row-wise function. Where an argument is null, so is the result, and the row cannot fail.
    pub(crate) const fn rows(name: &'static str, arguments: Names, doc: &'static str, body: RowsBody) -> Self {
        Self::new(name, arguments, doc, Body::Rows(body))
    }

    pub(crate) const fn aggregate(
        name: &'static str,
        arguments: Names,
        doc: &'static str,
        body: AggregateBody,
    ) -> Self {
        Self::new(name, arguments, doc, Body::Aggregate(body))
    }

    /// An aggregate that needs all of a group's rows at hand. Its type is that of its result for no rows.
    pub(crate) const fn grouped(name: &'static str, arguments: Names, doc: &'static str, body: GroupedBody) -> Self {
        Self::new(name, arguments, doc, Body::Grouped(body))
    }

    /// A [grouped](Self::grouped) aggregate that starts from measures, which share a pass with those of other calls.
    pub(crate) const fn staged(
        name: &'static str,
        arguments: Names,
        doc: &'static str,
        measures: AggregateBody,
        finish: FinishingBody,
    ) -> Self {
        Self::new(name, arguments, doc, Body::Staged(measures, finish))
    }

    /// A window function, whose values are in the rows' own order. Its type is that of its result for no rows.
    pub(crate) const fn window(name: &'static str, arguments: Names, doc: &'static str, body: GroupedBody) -> Self {
        Self::new(name, arguments, doc, Body::Window(body))
    }

    pub(crate) const fn whole(name: &'static str, arguments: Names, doc: &'static str, body: WholeBody) -> Self {
        Self::new(name, arguments, doc, Body::Whole(body))
    }

    pub(crate) const fn with_options(self, class: &'static OptionsClass) -> Self {
        Self { options: Some(class), ..self }
    }

    pub(crate) const fn with_fields(self, fields: Names) -> Self {
        Self { fields, ..self }
    }

    /// Runs it on the host under any device. `reason` completes "because".
    pub(crate) const fn on_host(self, reason: &'static str) -> Self {
        Self { host_reason: Some(reason), ..self }
    }

    /// Gives the body its arguments as they are stored.
    pub(crate) const fn undecoded(self) -> Self {
        Self { is_undecoded: true, ..self }
    }

    /// Leaves nulls to the body.
    pub(crate) const fn seeing_nulls(self) -> Self {
        Self { sees_nulls: true, ..self }
    }

    /// Lets an eager call on one column be answered without reading it.
    pub(crate) const fn with_shortcut(self, shortcut: Shortcut) -> Self {
        Self { shortcut: Some(shortcut), ..self }
    }

    /// Gives eager calls a body of their own, whose result may have another shape than a plan's.
    pub(crate) const fn with_eager(self, body: WholeBody) -> Self {
        Self { eager: Some(body), ..self }
    }

    /// Lets `body` answer an eager call before anything else, even its number of arguments, is looked at.
    pub(crate) const fn with_special(self, body: SpecialBody) -> Self {
        Self { special: Some(body), ..self }
    }

    /// Lets a row-wise result keep a label, in plans and in eager calls. A later special case replaces the latter.
    pub(crate) const fn with_labels(self, rule: LabelRule) -> Self {
        Self { label_rule: Some(rule), ..self.with_special(keeping_labels) }
    }

    /// Promises that a result over the rows at one end of a column is that of them all if it `is_final`.
    pub(crate) const fn with_early_exit(self, end: End, is_final: fn(&Scalar) -> bool) -> Self {
        Self { early_exit: Some((end, is_final)), ..self }
    }

    /// Lets `body`, given the keys and the arguments, offer a column whose `count` is this aggregate's result.
    pub(crate) const fn or_count_of(self, body: CountedBody) -> Self {
        Self { counted: Some(body), ..self }
    }

    /// The same function under another name.
    pub(crate) const fn renamed(&self, name: &'static str) -> Self {
        Self { name, ..*self }
    }
}

/// Describing.
impl Function {
    /// How its result relates to its rows.
    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Rows(_) => Kind::Rows,
            Body::Aggregate(_) | Body::Staged(..) | Body::Grouped(_) => Kind::Aggregate,
            Body::Window(_) => Kind::Window,
            Body::Whole(_) => Kind::Whole,
        }
    }

    /// Whether it is an aggregate made of [measures](Self::measure), which fuse and can be streamed.
    pub fn is_accumulated(&self) -> bool {
        matches!(self.body, Body::Aggregate(_))
    }

    /// Whether it is an aggregate that at least starts from [measures](Self::measure).
    pub fn has_measures(&self) -> bool {
        matches!(self.body, Body::Aggregate(_) | Body::Staged(..))
    }

    /// Whether it is one of pyarrow's `hash_` aggregates, which cannot be called eagerly.
    pub fn is_grouped_only(&self) -> bool {
        self.kind() == Kind::Aggregate && self.name.starts_with(GROUPED_PREFIX)
    }

    /// Whether an eager call is left to [`run`](Self::run).
    pub fn runs_whole(&self) -> bool {
        self.whole_body().is_some()
    }

    pub(crate) fn label_rule(&self) -> Option<LabelRule> {
        self.label_rule
    }

    fn whole_body(&self) -> Option<WholeBody> {
        if let Body::Whole(body) = self.body { Some(body) } else { self.eager }
    }

    /// Whether its last argument stands for any number of them.
    #[inline]
    pub fn is_variadic(&self) -> bool {
        self.arguments.last().is_some_and(|name| name.starts_with('*'))
    }

    /// Refuses a number of arguments that it does not take. A variadic function takes one for each name, or more.
    pub fn check_arity(&self, passed: usize) -> Result<()> {
        let (name, arity, variadic) = (self.name, self.arguments.len(), self.is_variadic());
        if passed == arity || passed > arity && variadic {
            return Ok(());
        }
        let least = if variadic { "at least " } else { "" };
        Err(Error::Invalid(format!("Function '{name}' accepts {least}{arity} arguments but {passed} passed")))
    }

    pub(crate) fn no_kernel(&self, types: impl Iterator<Item = impl Borrow<DataType>>) -> Error {
        let types = types.map(|data_type| TypeName(data_type.borrow()).to_string()).collect::<Vec<_>>().join(", ");
        Error::NotImplemented(format!("Function '{}' has no kernel matching input types ({types})", self.name))
    }
}

/// Each function exists once, in the registry, so its address identifies it.
impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self, state);
    }
}
