//! Plans as they run: a chain of fused stages, with nothing in them that the result does not need.

use foldhash::HashSet;
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Function, Kind};

use crate::expr::{Fold, Reach, Term};
use crate::fuse::fuse;
use crate::{Expr, Operation, SortKey, Source};

/// A query, fused and ready to run on any device.
pub struct Plan<'a> {
    pub(crate) source: &'a Source,
    /// The source's columns that are read, ascending.
    pub(crate) columns: Vec<usize>,
    /// At least one.
    pub(crate) stages: Vec<Stage>,
}

/// One pass over a table. All its expressions read that table's columns.
pub(crate) struct Stage {
    pub derived: Vec<Derived>,
    pub filters: Vec<Expr>,
    pub sink: Sink,
}

/// A call that needs all rows before any can go on: an aggregate beside columns, or a function of whole columns.
pub(crate) struct Derived {
    /// Unique in the plan.
    pub id: usize,
    pub call: Expr,
    /// How many of the stage's filters came before it.
    pub filters: usize,
}

/// What becomes of the rows that pass the filters.
pub(crate) enum Sink {
    Rows { outputs: Vec<Expr>, order: Vec<SortKey>, slice: Option<Slice> },
    Groups { keys: Vec<Expr>, calls: Vec<Expr> },
}

#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub offset: usize,
    pub len: usize,
}

impl<'a> Plan<'a> {
    /// Fuses and prunes. Names are checked here, and types when it runs.
    pub fn new(source: &'a Source, operations: impl Iterator<Item = &'a Operation>) -> Result<Self> {
        let mut stages = fuse(source.schema(), operations)?;
        let (last, earlier) = stages.split_last_mut().expect("there is a stage");
        let mut needs = last.prune(Needs::default());
        for stage in earlier.iter_mut().rev() {
            stage.keep_outputs(&needs.columns);
            needs = stage.prune(Needs { columns: HashSet::default(), derived: needs.derived });
        }
        let fields = source.schema().fields();
        let columns = (0..fields.len()).filter(|&column| needs.columns.contains(fields[column].name())).collect();
        Ok(Self { source, columns, stages })
    }

    /// Each stage and where it runs. Whole-column aggregates arrive on the host, and one row is not worth a launch.
    pub(crate) fn placed(&self, mut device: Device) -> impl Iterator<Item = (&Stage, Device)> {
        self.stages.iter().map(move |stage| {
            let reduces = matches!(&stage.sink, Sink::Groups { keys, .. } if keys.is_empty());
            let offered = if reduces { std::mem::replace(&mut device, Device::Cpu) } else { device };
            (stage, stage.host_function().map_or(offered, |_| Device::Cpu))
        })
    }
}

impl Stage {
    /// A function that keeps the stage on the host.
    pub fn host_function(&self) -> Option<&'static Function> {
        let derived = self.derived.iter().map(|derived| &derived.call);
        Reach::of(derived.chain(&self.filters).chain(self.sink.expressions())).host
    }

    /// The slice of its input that makes its whole result, if it can skip the other rows.
    pub fn input_slice(&self) -> Option<Slice> {
        match &self.sink {
            Sink::Rows { order, slice, .. }
                if order.is_empty() && self.filters.is_empty() && self.derived.is_empty() =>
            {
                *slice
            }
            _ => None,
        }
    }

    fn keep_outputs(&mut self, wanted: &HashSet<String>) {
        let is_whole = |derived: &Derived| derived.call.function().is_some_and(|(call, _)| call.kind() == Kind::Whole);
        match &mut self.sink {
            // Any of these outputs may be what decides the number of rows.
            Sink::Rows { .. } if self.derived.iter().any(is_whole) => {}
            Sink::Rows { outputs, .. } => outputs.retain(|output| wanted.contains(output.name())),
            Sink::Groups { calls, .. } => calls.retain(|call| wanted.contains(call.name())),
        }
    }

    /// Drops the derived calls that nothing reads, and adds what the stage reads to `needs`.
    fn prune(&mut self, mut needs: Needs) -> Needs {
        needs.add(self.filters.iter().chain(self.sink.expressions()));
        for index in (0..self.derived.len()).rev() {
            if needs.derived.contains(&self.derived[index].id) {
                needs.add([&self.derived[index].call]);
            } else {
                self.derived.remove(index);
            }
        }
        needs
    }
}

impl Sink {
    fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Rows { outputs, order, .. } => outputs.iter().chain(order.iter().map(|key| &key.by)).collect(),
            Self::Groups { keys, calls } => keys.iter().chain(calls).collect(),
        }
    }
}

#[derive(Default)]
struct Needs {
    columns: HashSet<String>,
    derived: HashSet<usize>,
}

impl Needs {
    fn add<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) {
        let mut fold = Fold::new();
        for root in expressions {
            fold.run(root, |expr, _| match expr.term() {
                Term::Column(name) => self.columns.insert(name.to_string()),
                Term::Derived(id) => self.derived.insert(*id),
                _ => false,
            });
        }
    }
}
