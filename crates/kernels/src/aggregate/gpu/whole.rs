//! Aggregates without keys. Each thread keeps its totals in registers for as long as it can.

use twinarrow_device::Result;
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{SUBGROUP, Trace, V, Wide};

use super::add::{Adder, wide_digits};
use super::record::{Record, SharedRecords};
use super::{Run, Spec};
use crate::aggregate::Totals;
use crate::aggregate::accumulator::{Accumulator, Double, Scaled, Term};
use crate::aggregate::layout::{Field, Layout, Window, full_window};
use crate::gpu::{Row, Rows, TracedInputs};

/// Threads that one multiprocessor can hold.
const RESIDENT_THREADS: u32 = 2048;

pub(super) fn reduce(run: &Run) -> Result<Totals> {
    let Run { reduction, gpu, unroll, .. } = *run;
    let window = |accumulator: &Accumulator| match *accumulator {
        Accumulator::FloatSum { squared, .. } => full_window(squared),
        _ => Window::default(),
    };
    let windows: smallvec::SmallVec<[Window; 4]> = reduction.accumulators.iter().map(window).collect();
    let layout = Layout::new(&reduction.accumulators, &windows, run.room, &[]);
    let records = run.device().allocate_zeroed(layout.words as usize * 4)?;

    let fitting = gpu.target().shared_bytes.min(32 << 10) / (4 * (layout.words + 1));
    let cells = fitting.min(SUBGROUP).checked_ilog2().map_or(0, |bits| 1 << bits);
    let spec = Spec { reduction, layout: &layout, unroll, cells, is_crowded: false, claims_together: false };
    let launch = run.persistent("aggregate", RESIDENT_THREADS, unroll);
    gpu.launch(launch, &spec, (&run.inputs, records.typed::<u32>()), aggregate)?;
    run.inputs.defer_checks(gpu)?;

    let entries = (reduction.picks() > 0).then(|| run.entries(&layout, &records, None, 1)).transpose()?;
    Ok(Totals { layout, records, groups: 1, entries: entries.map(|(entries, _)| entries), order: None })
}

fn aggregate(&spec: &Spec, (inputs, records): (TracedInputs, Global<u32>)) {
    let adder = Adder { spec, inputs: &inputs, misses: None };
    let shared = (spec.cells > 0).then(|| SharedRecords::new(spec.layout, spec.cells));
    shared.into_iter().for_each(SharedRecords::clear);
    let record = shared.map_or(Record::Global(records), |shared| {
        shared.record(V::lit(0), V::lit(spec.cells.ilog2()), gpu::lane() % spec.cells)
    });

    let accumulators = spec.reduction.accumulators.iter().zip(&spec.layout.fields).enumerate();
    let totals: Vec<_> = accumulators.map(|(index, (of, &field))| Private::new(index, of, field, record)).collect();
    Rows::for_each(inputs.rows, spec.unroll, |rows| {
        for row in inputs.evaluate(&rows, spec.reduction.value_lanes()) {
            row.live.then(|| totals.iter().for_each(|total| total.add(&adder, &row)));
        }
        totals.iter().for_each(Private::relieve);
        gpu::converge();
    });
    totals.iter().for_each(Private::flush);

    if let Some(shared) = shared {
        gpu::barrier();
        adder.merge(shared, V::lit(0), |_, merge| merge(Record::Global(records)));
    }
}

/// 128 bits of a sum, from some limb up.
struct Partial {
    low: Variable<u64>,
    high: Variable<u64>,
    limb: Variable<u32>,
}

impl Partial {
    fn new(limb: u32) -> Self {
        Self { low: Variable::new(0), high: Variable::new(0), limb: Variable::new(limb) }
    }

    fn get(&self) -> Wide<Trace> {
        Wide { low: self.low.get(), high: self.high.get() }
    }

    fn set(&self, value: Wide<Trace>) {
        self.low.set(value.low);
        self.high.set(value.high);
    }

    fn flush(&self, record: Record, field: Field) {
        (self.low.get() | self.high.get())
            .ne(0)
            .then(|| record.add(field, self.limb.get(), &wide_digits(self.get(), 4)));
        self.set(Wide::lit(0));
    }

    /// Adds a term that starts in its two lowest limbs, or else moves to where the term does.
    fn add_scaled(&self, term: Scaled<Trace>, record: Record, field: Field) {
        ((term.limb() - self.limb.get()).gt(1) & term.value.ne(0)).then(|| {
            self.flush(record, field);
            // Values below one just seen are likelier than values 2^32 times as large.
            self.limb.set(term.limb().max(1) - 1);
        });
        self.set(self.get() + term.shifted((term.position - self.limb.get() * 32) & 63));
    }
}

/// A thread's share of one accumulator.
struct Private<'a> {
    index: usize,
    accumulator: &'a Accumulator,
    field: Field,
    record: Record,
    /// A count or a maximum.
    number: Variable<u64>,
    partials: Vec<Partial>,
}

impl<'a> Private<'a> {
    fn new(index: usize, accumulator: &'a Accumulator, field: Field, record: Record) -> Self {
        let partials = match accumulator {
            Accumulator::Sum(terms) => terms.iter().map(|term| Partial::new(term.limb)).collect(),
            Accumulator::FloatSum { squared, .. } => (0..=u8::from(*squared)).map(|_| Partial::new(0)).collect(),
            _ => Vec::new(),
        };
        Self { index, accumulator, field, record, number: Variable::new(0), partials }
    }

    fn add(&self, adder: &Adder, row: &Row) {
        let Self { field, record, ref number, ref partials, .. } = *self;
        match *self.accumulator {
            Accumulator::Count(lane) => number.set(number.get() + row.word(lane)),
            Accumulator::Sum(ref terms) => {
                for (&Term { lane, .. }, partial) in terms.iter().zip(partials) {
                    let signed = lane.element.is_signed();
                    let term = if signed { Wide::from_i64(row.get(lane)) } else { Wide::from_u64(row.get(lane)) };
                    partial.set(partial.get() + term);
                }
            }
            Accumulator::FloatSum { lane, squared } => {
                let add = |index: usize, term| partials[index].add_scaled(term, record, field);
                Adder::split(record, field, Double(row.get(lane)), squared, add);
            }
            Accumulator::Max { lane, .. } => number.set(number.get().max(row.get::<u64>(lane))),
            Accumulator::Best { .. } => adder.add_to(self.index, record, row),
        }
    }

    /// Flushes a float sum that a few more terms of 117 bits could overflow.
    fn relieve(&self) {
        if matches!(self.accumulator, Accumulator::FloatSum { .. }) {
            for partial in &self.partials {
                let top: Val<i32> = (partial.high.get().cast::<i64>() >> 61).cast();
                (top + 1).cast::<u32>().gt(1).then(|| partial.flush(self.record, self.field));
            }
        }
    }

    fn flush(&self) {
        match self.accumulator {
            Accumulator::Count(_) => self.record.add(self.field, 0, &[self.number.get().cast()]),
            Accumulator::Max { .. } => {
                let greatest = gpu::subgroup_reduce(self.number.get(), |a, b| a.max(b));
                gpu::lane().eq(0).then(|| self.record.cell(self.field).raise_to(greatest, || {}));
            }
            _ => self.partials.iter().for_each(|partial| partial.flush(self.record, self.field)),
        }
    }
}
