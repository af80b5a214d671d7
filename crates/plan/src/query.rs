//! Queries as users write them: operations on named columns.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use twinarrow_column::Table;
use twinarrow_device::{Device, Result};
use twinarrow_functions::Scalar;

use crate::expr::Reach;
use crate::{CsvOptions, Direction, Explode, Expr, Hive, JoinKind, Keep, Location, NdjsonOptions, Scan};

/// An operation and the queries that it reads. Cloning shares it, and what is shared runs once.
#[derive(Clone)]
pub struct Query(Arc<Node>);

struct Node {
    operation: Operation,
    inputs: Vec<Query>,
    device: Device,
    has_branches: bool,
    /// The operations in its longest chain, less the scan.
    depth: u32,
    files: Option<Box<Files>>,
}

/// What a scan was made from, which is all that a serialised query keeps of it.
pub(crate) struct Files {
    pub locations: Vec<Location>,
    pub format: FileFormat,
}

/// How to read files.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum FileFormat {
    Parquet(Hive),
    Ipc(Hive),
    Csv(Box<CsvOptions>),
    Ndjson(NdjsonOptions),
}

impl Query {
    /// `operation` over as many inputs as it takes. Nothing is checked until it is planned.
    pub fn new(operation: Operation, inputs: Vec<Self>) -> Self {
        let device = match &operation {
            Operation::Scan(Source::Table(table)) => table.device(),
            _ => inputs.iter().map(Self::device).find(|device| *device != Device::Cpu).unwrap_or(Device::Cpu),
        };
        let has_branches = inputs.len() > 1 || inputs.iter().any(Self::has_branches);
        let depth = inputs.iter().map(|input| input.depth() + 1).max().unwrap_or(0);
        Self(Arc::new(Node { operation, inputs, device, has_branches, depth, files: None }))
    }

    /// The rows of files, which are opened here. Each source is a file, a folder or a glob.
    pub fn scan(sources: impl IntoIterator<Item: Into<Location>>, format: FileFormat) -> Result<Self> {
        let files = Files { locations: sources.into_iter().map(Into::into).collect(), format };
        let operation = Operation::Scan(Source::Files(files.open()?.into()));
        let (inputs, files) = (Vec::new(), Some(files.into()));
        Ok(Self(Arc::new(Node { operation, inputs, device: Device::Cpu, has_branches: false, depth: 0, files })))
    }

    pub(crate) fn files(&self) -> Option<&Files> {
        self.0.files.as_deref()
    }

    /// The first GPU that holds one of its tables, or else the CPU.
    pub fn device(&self) -> Device {
        self.0.device
    }

    pub(crate) fn operation(&self) -> &Operation {
        &self.0.operation
    }

    pub(crate) fn inputs(&self) -> &[Self] {
        &self.0.inputs
    }

    /// Whether any operation in it has several inputs.
    pub(crate) fn has_branches(&self) -> bool {
        self.0.has_branches
    }

    pub(crate) fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The same for all its clones.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Files {
    fn open(&self) -> Result<Scan> {
        let sources = self.locations.clone();
        match &self.format {
            FileFormat::Parquet(hive) => Scan::parquet(sources, *hive),
            FileFormat::Ipc(hive) => Scan::ipc(sources, *hive),
            FileFormat::Csv(options) => Scan::csv(sources, options),
            FileFormat::Ndjson(options) => Scan::ndjson(sources, options),
        }
    }
}

impl Drop for Node {
    /// Without recursion, so that a long chain does not overflow the stack.
    fn drop(&mut self) {
        while let Some(input) = self.inputs.pop() {
            if let Some(mut last_use) = Arc::into_inner(input.0) {
                self.inputs.append(&mut last_use.inputs);
            }
        }
    }
}

/// Each means what Polars' method of the same name does. A scan has no input, a join two, `Concat` any number, and
/// the others one. A `subset` of `None` is every column.
#[allow(missing_docs)]
pub enum Operation {
    Scan(Source),
    Filter(Expr),
    Select(Vec<Expr>),
    WithColumns(Vec<Expr>),
    Drop { names: Vec<String>, strict: bool },
    Rename { names: Vec<(String, String)>, strict: bool },
    DropNulls { subset: Option<Vec<Expr>> },
    WithRowIndex { name: String, offset: i64 },
    GroupBy { keys: Vec<Expr>, aggregates: Vec<Expr> },
    Sort(Vec<SortKey>),
    Slice(Slice),
    Unique { subset: Option<Vec<Expr>>, keep: Keep },
    Explode { names: Vec<String>, options: Explode },
    Join(Box<JoinOptions>),
    JoinAsof(Box<AsofOptions>),
    Concat(ConcatOptions),
}

impl Operation {
    /// Whether each row of its result comes from that row of its input alone.
    pub(crate) fn is_projection(&self) -> bool {
        match self {
            Self::Drop { .. } | Self::Rename { .. } => true,
            Self::WithColumns(columns) => Reach::of(columns).is_row_wise(),
            Self::Select(columns) => Reach::of(columns).is_row_wise() && Reach::of(columns).rows,
            _ => false,
        }
    }
}

/// Where rows come from.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Source {
    Table(Table),
    Files(Arc<Scan>),
}

impl Source {
    pub(crate) fn schema(&self) -> &SchemaRef {
        match self {
            Self::Table(table) => table.schema(),
            Self::Files(scan) => scan.schema(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Table(table) => table.rows(),
            Self::Files(scan) => scan.rows(),
        }
    }
}

/// What to sort by. An expression alone sorts ascending with nulls first, as in Polars.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The values to compare.
    pub by: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
    /// Whether nulls come after the values, in either direction.
    pub nulls_last: bool,
}

impl From<Expr> for SortKey {
    fn from(by: Expr) -> Self {
        Self { by, descending: false, nulls_last: false }
    }
}

/// Up to `len` rows from `offset`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Slice {
    pub offset: usize,
    /// Whether `offset` counts back from the end.
    pub from_end: bool,
    pub len: usize,
}

impl Slice {
    /// Its offset and length among `rows` rows.
    pub(crate) fn within(self, rows: usize) -> (usize, usize) {
        let Self { offset, from_end, len } = self;
        if from_end {
            (rows.saturating_sub(offset), len.saturating_sub(offset.saturating_sub(rows)))
        } else {
            (offset, len)
        }
    }

    /// How many of the first rows it can reach.
    pub(crate) fn reach(self) -> usize {
        if self.from_end { usize::MAX } else { self.offset.saturating_add(self.len) }
    }
}

/// How to join two frames. With no keys, every pair of rows is a candidate.
#[derive(Clone, Debug)]
pub struct JoinOptions {
    /// Which rows come out.
    pub kind: JoinKind,
    /// Pairs of a left and a right expression that must be equal. Each pair is cast to a common type.
    pub on: Vec<(Expr, Expr)>,
    /// What else a pair of rows must satisfy. It reads the left columns, and the right ones with their suffixes.
    pub predicate: Option<Expr>,
    /// Added to the name of a right column that the left has too.
    pub suffix: String,
    /// Whether a null key matches another.
    pub nulls_equal: bool,
    /// Whether each pair of key columns becomes one. By default it does, except in a full join.
    pub coalesce: Option<bool>,
    /// The order of the result.
    pub order: RowOrder,
}

impl JoinOptions {
    /// A join on expressions that read the same on both sides, with Polars' defaults.
    pub fn new(kind: JoinKind, on: impl IntoIterator<Item = Expr>) -> Self {
        Self::pairing(kind, on.into_iter().map(|key| (key.clone(), key)))
    }

    /// A join on pairs of a left and a right expression, with Polars' defaults.
    pub fn pairing(kind: JoinKind, on: impl IntoIterator<Item = (Expr, Expr)>) -> Self {
        let (on, suffix) = (on.into_iter().collect(), "_right".into());
        Self { kind, on, predicate: None, suffix, nulls_equal: false, coalesce: None, order: RowOrder::Any }
    }
}

/// The order of a join's rows. Those that have no row of the leading side come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOrder {
    /// The optimiser's choice, which is the same on every device.
    Any,
    /// By left row, then by right row.
    Left,
    /// By right row, then by left row.
    Right,
}

/// How to give each left row the nearest right row. Neither side needs to be sorted.
#[derive(Clone, Debug)]
pub struct AsofOptions {
    /// The left and the right values that are to be near.
    pub on: (Expr, Expr),
    /// Pairs that must be equal.
    pub by: Vec<(Expr, Expr)>,
    /// Where to look.
    pub direction: Direction,
    /// The greatest distance: a number in the key's own units, or a duration.
    pub tolerance: Option<Scalar>,
    /// Whether an equal value is a match.
    pub allow_exact_matches: bool,
    /// Whether a null in `by` matches another.
    pub nulls_equal: bool,
    /// Added to the name of a right column that the left has too.
    pub suffix: String,
    /// Whether the right `on` column is left out where it has the name of the left one.
    pub coalesce: bool,
}

impl AsofOptions {
    /// A backward search with Polars' defaults.
    pub fn new(left_on: Expr, right_on: Expr) -> Self {
        Self {
            on: (left_on, right_on),
            by: Vec::new(),
            direction: Direction::Backward,
            tolerance: None,
            allow_exact_matches: true,
            nulls_equal: false,
            suffix: "_right".into(),
            coalesce: true,
        }
    }
}

/// How frames may differ and still be stacked. By default they may not.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConcatOptions {
    /// Whether columns are matched by name, with nulls for those that a frame lacks.
    pub diagonal: bool,
    /// Whether columns are cast to a common type.
    pub relaxed: bool,
}
