//! Reduces a program's rows, whole or by keys, to statistics that no order of arrival can change.
//!
//! Every [`Accumulator`](accumulator::Accumulator) is an integer sum or a maximum, so partial results merge in any
//! order. Each device leaves one record of them for each group, and one row program rounds records into results.

pub(crate) mod accumulator;
mod bit_fields;
mod cpu;
mod finish;
mod gpu;
pub(crate) mod keys;
mod layout;
mod list_keys;
mod partial;
mod pending;
mod plan;
mod rounding;
mod shown;
mod states;
mod statistics;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_schema::DataType;
pub use partial::Partial;
pub use pending::Pending;
pub use states::Role;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};

pub(crate) use self::cpu::bytes;
use self::finish::{Finisher, Recipe};
use self::layout::Layout;
use self::list_keys::{ListKey, holds_list};
use self::plan::{Planner, Reduction, plan};
use crate::Memo;
use crate::cpu::Schedule;
use crate::gpu::with_written;
use crate::program::{Builder, Form, Program, Vector};

/// What to compute from a group's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Statistic {
    /// The number of rows that are not null.
    Count,
    Sum,
    Mean,
    /// Orders -0.0 below 0.0, and skips NaN unless there is nothing else. So does `Max`.
    Min,
    Max,
    Variance {
        ddof: i64,
    },
    Stddev {
        ddof: i64,
    },
    /// Whether any boolean is true. If nulls are not skipped, they count as unknown. So they do for `All`.
    Any,
    All,
}

impl Statistic {
    /// The type of the statistic of values of a type, if they have one.
    pub fn result_type(self, input: &DataType) -> Option<DataType> {
        use DataType as D;
        let is_summable = input.is_numeric() || matches!(input, D::Boolean | D::Null);
        Some(match (self, input) {
            (Self::Count, _) => D::Int64,
            (Self::Any | Self::All, D::Boolean) => D::Boolean,
            (Self::Min | Self::Max, _) if !input.is_nested() && !matches!(input, D::Interval(_)) => input.clone(),
            (Self::Sum, &D::Decimal256(_, scale)) => D::Decimal256(76, scale),
            (Self::Sum, &(D::Decimal32(_, scale) | D::Decimal64(_, scale) | D::Decimal128(_, scale))) => {
                D::Decimal128(38, scale)
            }
            (Self::Sum, _) if input.is_unsigned_integer() || *input == D::Boolean => D::UInt64,
            (Self::Sum, _) if input.is_floating() => D::Float64,
            (Self::Sum, _) if is_summable => D::Int64,
            (Self::Mean, _) if input.is_decimal() => input.clone(),
            (Self::Mean, _) if is_summable => D::Float64,
            (Self::Variance { .. } | Self::Stddev { .. }, _) if input.is_numeric() => D::Float64,
            _ => return None,
        })
    }
}

/// One result column.
#[derive(Clone, Debug)]
pub struct Measure {
    /// What to compute.
    pub statistic: Statistic,
    /// The [decoded](Builder::decoded) values. A float16 must be widened before it is summed.
    pub input: Vector,
    /// If not, one null makes the result null.
    pub skip_nulls: bool,
    /// With fewer values than this, the result is null.
    pub min_count: u32,
}

/// One column to group by.
#[derive(Clone, Debug)]
pub struct Key {
    /// The values that are compared.
    pub decoded: Vector,
    /// The same as [stored](Builder::moved), by which a dictionary key stays one.
    pub moved: Vector,
}

impl Key {
    /// The input that it is, row for row.
    fn input(&self, builder: &Builder) -> Option<usize> {
        builder.origin(&self.moved).filter(|(_, path)| path.is_empty()).map(|(input, _)| input)
    }
}

/// Takes a batch: its first row's number, its columns and its length.
pub type Consumer<'a> = dyn FnMut(u64, &[Column], usize) -> Result<()> + 'a;

/// Rows that are read a part at a time, and are never all in memory.
pub trait Stream: Sync {
    /// How many parts there are. Their rows are in order.
    fn parts(&self) -> usize;
    /// Gives `consume` each batch of a part, in order.
    fn read(&self, part: usize, consume: &mut Consumer) -> Result<()>;
}

/// A stream whose batches also have what a program's stages yield.
struct Staged<'a>(&'a Program, &'a dyn Stream);

impl Stream for Staged<'_> {
    fn parts(&self) -> usize {
        self.1.parts()
    }

    fn read(&self, part: usize, consume: &mut Consumer) -> Result<()> {
        self.1.read(part, &mut |first, inputs, rows| {
            consume(first, &self.0.with_stages(inputs, rows, Device::Cpu)?, rows)
        })
    }
}

/// What a device leaves of all the rows.
struct Totals {
    layout: Layout,
    /// Records of [`Layout::words`] words.
    records: Buffer,
    groups: usize,
    /// Absent where there is one record and nothing to pick.
    entries: Option<Entries>,
    /// The entries by first appearance, as `u64`s. Absent where they are in that order already.
    order: Option<Buffer>,
}

/// For each group, `u64`s: the offset of its record in bytes, then its [picked lanes](Reduction::picks).
struct Entries {
    words: Buffer,
    /// The words from one entry to the next.
    stride: usize,
}

/// Makes columns of totals, given the columns that their picks refer to.
type Finish<'a> = &'a dyn Fn(Totals, Vec<Column>) -> Result<Vec<Column>>;

/// Filters, computes and aggregates in one pass.
pub struct Aggregation {
    program: Arc<Program>,
    reduction: Reduction,
    schedule: Schedule,
    finisher: Finisher,
    /// The keys that hold lists, by their places.
    list_keys: Vec<(usize, ListKey)>,
    /// How many inputs those read. Planning adds more.
    key_inputs: usize,
    /// The inputs that are the keys, if all are inputs and no rows are dropped. Otherwise none.
    stored_keys: Vec<usize>,
    /// By the shapes of its [partial results](Partial).
    mergers: Memo<Self>,
    device: Device,
}

impl Aggregation {
    /// The operator that computes `measures` for each distinct combination of `keys`, or once if there are none.
    pub fn new(builder: Builder, keys: Vec<Key>, measures: Vec<Measure>, device: Device) -> Result<Self> {
        Self::planned(builder, keys, |planner| measures.into_iter().map(|of| planner.recipe(of)).collect(), device)
    }

    fn planned(
        mut builder: Builder,
        keys: Vec<Key>,
        recipes: impl FnOnce(&mut Planner) -> Result<Vec<Recipe>>,
        device: Device,
    ) -> Result<Self> {
        let is_fetched = |key: &Key| !matches!(key.moved.form, Form::Code(..)) && holds_list(&key.decoded.data_type);
        let fetched = keys.iter().enumerate().filter(|(_, key)| is_fetched(key));
        let list_keys = fetched.map(|(at, key)| (at, ListKey::new(&builder, key)));
        let (list_keys, key_inputs) = (list_keys.collect(), builder.shapes().len());
        let stored_keys = keys.iter().map(|key| key.input(&builder)).collect::<Option<_>>().unwrap_or_default();
        let (reduction, finisher) = plan(&mut builder, keys, recipes, device)?;
        let lanes = reduction.lanes();
        let program = Arc::new(builder.finish(lanes.iter().copied()));
        // Finding a row's group costs far more than moving it, but adding it to one total costs less.
        let schedule = Schedule::new(&program, &lanes, if reduction.is_grouped() { 7 } else { 1 });
        Ok(Self {
            program,
            reduction,
            schedule,
            finisher,
            list_keys,
            key_inputs,
            stored_keys,
            mergers: Memo::new(),
            device,
        })
    }

    /// Makes structs of consecutive measures. There is a list of field names for each result, or none if it is one
    /// measure alone.
    pub fn with_structs(mut self, names: Vec<&'static [&'static str]>) -> Self {
        self.finisher.structs = names;
        self
    }

    /// The types of the keys, then of the measures.
    pub fn data_types(&self) -> Vec<DataType> {
        self.finisher.data_types()
    }

    /// The keys and measures, a row for each group in order of first appearance. Without keys there is one row,
    /// which may be on the host.
    pub fn run(&self, inputs: &[Column], rows: usize) -> Result<Vec<Column>> {
        self.run_with(inputs, rows, &|totals, origins| self.finisher.run(totals, origins))
    }

    fn run_with(&self, inputs: &[Column], rows: usize, finish: Finish) -> Result<Vec<Column>> {
        let inputs = &self.prepared(inputs, rows)?;
        let mut columns = self.reduce(inputs, rows, |totals| {
            let origins = self.origins(&totals, inputs)?;
            finish(totals, origins)
        })?;
        for (place, key) in &self.list_keys {
            columns[*place] = key.at(&columns[*place], &inputs[..self.key_inputs], rows)?;
        }
        Ok(columns)
    }

    /// Whether a key holds lists. It then needs memory for each row, and cannot [run over a stream](Self::run_stream).
    pub fn has_list_keys(&self) -> bool {
        !self.list_keys.is_empty()
    }

    /// Whether some rows would make it fail.
    pub fn has_checks(&self) -> bool {
        !self.program.checks.is_empty()
    }

    fn reduce(
        &self,
        inputs: &[Column],
        rows: usize,
        finish: impl Fn(Totals) -> Result<Vec<Column>>,
    ) -> Result<Vec<Column>> {
        match self.device {
            Device::Cpu => cpu::reduce(self, inputs, rows, finish),
            Device::Gpu(gpu) if self.reduction.is_grouped() => gpu::by_keys(self, inputs, rows, gpu, finish),
            Device::Gpu(gpu) => {
                let mut totals = gpu::whole(self, inputs, rows, gpu)?;
                if totals.entries.is_none() {
                    // The host rounds one record sooner than a kernel could start.
                    totals.records = gpu.download(&totals.records)?.wait()?;
                }
                finish(totals)
            }
        }
    }

    /// The inputs, then what the program needs to have been computed from them.
    #[inline]
    fn prepared<'a>(&self, inputs: &'a [Column], rows: usize) -> Result<Cow<'a, [Column]>> {
        let staged = self.program.with_stages(inputs, rows, self.device)?;
        match self.device {
            Device::Gpu(gpu) => Ok(with_written(&self.program, &staged, rows, gpu)?.into_owned().into()),
            Device::Cpu => Ok(staged),
        }
    }

    /// [`run`](Self::run) on the CPU, over a stream whose keys are not dictionaries.
    pub fn run_stream(&self, stream: &dyn Stream) -> Result<Vec<Column>> {
        assert!(!self.has_list_keys(), "a stream cannot be asked again for its lists");
        cpu::reduce_stream(self, &Staged(&self.program, stream), |totals| self.finish(totals, &[]))
    }

    fn finish(&self, totals: Totals, inputs: &[Column]) -> Result<Vec<Column>> {
        let origins = self.origins(&totals, inputs)?;
        self.finisher.run(totals, origins)
    }

    /// The columns that picked codes and strings refer to.
    fn origins(&self, totals: &Totals, inputs: &[Column]) -> Result<Vec<Column>> {
        if totals.entries.is_none() || inputs.is_empty() {
            return Ok(Vec::new());
        }
        Ok(inputs.iter().cloned().chain(self.program.bind(inputs, self.device)?).collect())
    }
}
