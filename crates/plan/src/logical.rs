//! Plans as the optimiser sees them: a tree of operators over numbered columns.
//!
//! A column has one [`Id`] in the whole plan, wherever it passes. So an expression can move without being renamed, and
//! the inputs of a join can change places. Names and the order of columns matter only at the root.

use std::collections::BTreeSet;
use std::mem::take;

use twinarrow_exec::Tolerance;

use crate::catalog::Catalog;
use crate::scan::Skipping;
use crate::{Direction, Explode, Expr, JoinKind, Keep, Slice, Source};

/// A column's place in the [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(pub usize);

pub(crate) type Ids = BTreeSet<Id>;

/// A new column and its values.
pub(crate) type Definition = (Id, Expr);

pub(crate) struct Logical {
    pub catalog: Catalog,
    /// The subplans that are read more than once. Each reads only earlier ones.
    pub shared: Vec<Node>,
    pub root: Node,
    /// The result's columns, as named fields.
    pub outputs: Vec<Expr>,
}

pub(crate) struct Node {
    pub op: Op,
    pub inputs: Vec<Node>,
    /// The columns that are read from it, ascending. Known once the plan is pruned.
    pub kept: Vec<Id>,
}

/// Unless it says otherwise, an operator passes on its inputs' columns, and its expressions are row by row.
#[derive(Clone)]
pub(crate) enum Op {
    /// Columns by their positions in the source, ascending.
    Scan {
        source: Source,
        columns: Vec<(Id, usize)>,
        /// What the filter after it asks of statistics.
        skipping: Option<Skipping>,
    },
    /// A shared subplan. Each reader numbers its columns anew, so that it can be joined with itself.
    Shared {
        index: usize,
        columns: Vec<(Id, Id)>,
    },
    /// Applied in turn.
    Filter(Vec<Expr>),
    Compute(Vec<Definition>),
    /// Adds aggregates of all the rows.
    Broadcast(Vec<Definition>),
    /// Adds calls that have one window, and that do not read each other.
    Window(Vec<Definition>),
    RowIndex(Id),
    /// Has only its own columns.
    Aggregate {
        keys: Vec<Definition>,
        calls: Vec<Definition>,
    },
    /// Makes `calls` in turn, whose results may have any length. Has only its `outputs`, which must agree on one.
    Reshape {
        calls: Vec<Definition>,
        outputs: Vec<Definition>,
    },
    Sort {
        keys: Vec<Ordering>,
        limit: Option<usize>,
    },
    Slice(Slice),
    Unique {
        keys: Vec<Id>,
        keep: Keep,
    },
    /// Each column of items, and the lists that it replaces.
    Explode {
        columns: Vec<(Id, Id)>,
        options: Explode,
    },
    Join(Join),
    JoinAsof(AsofJoin),
    /// Has only its own columns, each with its part in every input.
    Concat(Vec<(Id, Vec<Id>)>),
}

#[derive(Clone)]
pub(crate) struct Ordering {
    pub column: Id,
    pub descending: bool,
    pub nulls_last: bool,
}

/// The first input is probed, and the second is built.
#[derive(Clone)]
pub(crate) struct Join {
    pub kind: JoinKind,
    pub keys: Vec<(Id, Id)>,
    /// All are computed for each pair of rows whose keys match.
    pub predicates: Vec<Expr>,
    pub nulls_equal: bool,
    /// Whether the query asks for the order that these inputs give.
    pub is_ordered: bool,
}

#[derive(Clone)]
pub(crate) struct AsofJoin {
    pub on: (Id, Id),
    pub by: Vec<(Id, Id)>,
    pub direction: Direction,
    pub tolerance: Option<Tolerance>,
    pub allows_equal: bool,
    pub nulls_equal: bool,
}

impl Logical {
    /// Every node, in no order.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let mut pending = Vec::from_iter(self.shared.iter().chain([&self.root]));
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(&node.inputs)))
    }

    /// Rewrites each shared subplan, and then the root.
    pub fn rewrite(&mut self, mut pass: impl FnMut(&mut Catalog, &mut Node)) {
        self.shared.iter_mut().chain([&mut self.root]).for_each(|node| pass(&mut self.catalog, node));
    }

    /// The same for a pass that may add shared subplans. It is given those that the node can read.
    pub fn rewrite_sharing(&mut self, mut pass: impl FnMut(&mut Catalog, &mut Node, &mut Vec<Node>)) {
        let mut places = Vec::new();
        for mut node in take(&mut self.shared).into_iter().chain([take(&mut self.root)]) {
            let mut pending = vec![&mut node];
            while let Some(Node { op, inputs, .. }) = pending.pop() {
                if let Op::Shared { index, .. } = op {
                    *index = places[*index];
                }
                pending.extend(inputs);
            }
            pass(&mut self.catalog, &mut node, &mut self.shared);
            places.push(self.shared.len());
            self.shared.push(node);
        }
        self.root = self.shared.pop().expect("the root is last");
    }
}

impl Node {
    pub fn new(op: Op, inputs: Vec<Self>) -> Self {
        Self { op, inputs, kept: Vec::new() }
    }

    /// Makes this node the input of `op`, which takes its place.
    pub fn push(&mut self, op: Op) {
        *self = Self::new(op, vec![take(self)]);
    }

    /// Puts its one input in its place.
    pub fn pop(&mut self) {
        *self = self.inputs.pop().expect("it has an input");
    }

    pub fn filter(&mut self, predicates: Vec<Expr>) {
        match &mut self.op {
            _ if predicates.is_empty() => {}
            Op::Filter(earlier) => earlier.extend(predicates),
            _ => self.push(Op::Filter(predicates)),
        }
    }

    /// The columns that hold these values. Those that it lacks are added.
    pub fn compute<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>, catalog: &mut Catalog) -> Vec<Id> {
        let mut added = Vec::new();
        let column = |value: &Expr| value.id().unwrap_or_else(|| catalog.define_in(&mut added, value.clone()));
        let ids = values.into_iter().map(column).collect();
        match &mut self.op {
            _ if added.is_empty() => {}
            Op::Compute(earlier) => earlier.extend(added),
            _ => self.push(Op::Compute(added)),
        }
        ids
    }

    /// Every column that it has.
    pub fn columns(&self) -> Ids {
        let (mut columns, mut pending) = (Ids::new(), vec![self]);
        while let Some(node) = pending.pop() {
            columns.extend(node.op.defined());
            pending.extend(node.inputs.iter().take(node.op.inputs_passed_on()));
        }
        columns
    }
}

/// A filter of nothing, which stands in for a node while that is moved.
impl Default for Node {
    fn default() -> Self {
        Self::new(Op::Filter(Vec::new()), Vec::new())
    }
}

impl Drop for Node {
    /// Without recursion, so that a long chain does not overflow the stack.
    fn drop(&mut self) {
        while let Some(mut input) = self.inputs.pop() {
            self.inputs.append(&mut input.inputs);
        }
    }
}

impl Op {
    /// The columns that start here.
    pub fn defined(&self) -> Vec<Id> {
        fn ids<T>(columns: &[(Id, T)]) -> Vec<Id> {
            columns.iter().map(|(id, _)| *id).collect()
        }
        match self {
            Self::Scan { columns, .. } => ids(columns),
            Self::Shared { columns, .. } | Self::Explode { columns, .. } => ids(columns),
            Self::Compute(own) | Self::Broadcast(own) | Self::Window(own) | Self::Reshape { outputs: own, .. } => {
                ids(own)
            }
            Self::RowIndex(id) => vec![*id],
            Self::Aggregate { keys, calls } => [ids(keys), ids(calls)].concat(),
            Self::Concat(columns) => ids(columns),
            Self::Filter(_) | Self::Sort { .. } | Self::Slice(_) | Self::Unique { .. } => Vec::new(),
            Self::Join(_) | Self::JoinAsof(_) => Vec::new(),
        }
    }

    /// How many of the first inputs have their columns in its result.
    pub fn inputs_passed_on(&self) -> usize {
        match self {
            Self::Aggregate { .. } | Self::Reshape { .. } | Self::Concat(_) => 0,
            Self::Join(Join { kind: JoinKind::Semi | JoinKind::Anti, .. }) => 1,
            _ => usize::MAX,
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (predicates, definitions): (&[Expr], [&[Definition]; 2]) = match self {
            Self::Filter(predicates) | Self::Join(Join { predicates, .. }) => (predicates, [&[], &[]]),
            Self::Compute(own) | Self::Broadcast(own) | Self::Window(own) => (&[], [own, &[]]),
            Self::Aggregate { keys: first, calls: second } | Self::Reshape { calls: first, outputs: second } => {
                (&[], [first, second])
            }
            _ => (&[], [&[], &[]]),
        };
        predicates.iter().chain(definitions.into_iter().flatten().map(|(_, value)| value))
    }

    /// The columns that it uses, apart from passing them on.
    pub fn reads(&self) -> Ids {
        let both = |&(left, right): &(Id, Id)| [left, right];
        let mut reads = Expr::ids_in(self.expressions());
        match self {
            Self::Sort { keys, .. } => reads.extend(keys.iter().map(|key| key.column)),
            Self::Unique { keys, .. } => reads.extend(keys),
            Self::Explode { columns, .. } => reads.extend(columns.iter().map(|(_, lists)| lists)),
            Self::Join(join) => reads.extend(join.keys.iter().flat_map(both)),
            Self::JoinAsof(join) => reads.extend(join.by.iter().chain([&join.on]).flat_map(both)),
            Self::Concat(columns) => reads.extend(columns.iter().flat_map(|(_, parts)| parts)),
            _ => {}
        }
        reads
    }
}

impl Join {
    /// Makes it the same join of its inputs in the other order. A semi or anti join has no such form.
    pub fn swap(&mut self, inputs: &mut [Node]) {
        self.kind = match self.kind {
            JoinKind::Left => JoinKind::Right,
            JoinKind::Right => JoinKind::Left,
            JoinKind::Inner | JoinKind::Full => self.kind,
            JoinKind::Semi | JoinKind::Anti => return,
        };
        self.keys.iter_mut().for_each(|(left, right)| std::mem::swap(left, right));
        inputs.reverse();
    }
}
