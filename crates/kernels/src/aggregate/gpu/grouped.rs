//! Aggregates by keys. Each group of threads fills a table in shared memory, and what does not fit there goes
//! straight to the table in device memory.
//!
//! Nothing is known of the data beforehand. The first pass assumes few groups and ordinary floats. If it is wrong it
//! says how, and the next has a larger table or wider windows.

use twinarrow_device::{Error, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Target, V};

use super::add::Adder;
use super::record::{Record, SharedRecords};
use super::table::{self, Probe};
use super::{Run, Spec};
use crate::aggregate::Totals;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Layout, Window, hull};
use crate::gpu::{Row, Rows, TracedInputs};
use crate::sort::sort_pairs;

/// Words of a pass's status. Each accumulator's [misses](Adder::misses) follow.
const GROUPS: usize = 0;
const FULL: usize = 1;
const MISSES: usize = 2;

/// Slots to try in shared memory before going to device memory, and there before calling the table full.
const SHARED_PROBES: u32 = 8;
const GLOBAL_PROBES: u32 = 96;
/// Sizes of the device's table, in bits. A pass that fills one stops early, so trying it costs little.
const TABLE_BITS: [u32; 7] = [13, 18, 21, 24, 27, 29, 31];

fn knob(name: &str, default: u32) -> u32 {
    std::env::var(name).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

pub(super) fn reduce(run: &Run) -> Result<Totals> {
    let Run { reduction, gpu, .. } = *run;
    let mut windows: Vec<Window> = reduction.accumulators.iter().map(usual_window).collect();
    let roomy = (run.rows * 2).next_power_of_two().ilog2().max(7);
    let mut sizes = TABLE_BITS.into_iter().map(|bits| bits.min(roomy));
    let mut bits = sizes.next().expect("there are sizes");
    loop {
        let layout = Layout::new(&reduction.accumulators, &windows, run.room, &table::extras(reduction));
        let records = run.device().allocate_zeroed((layout.words as usize * 4) << bits)?;
        let list = run.device().allocate(4 << bits)?;
        let status = run.device().allocate_zeroed((MISSES + 2 * windows.len()) * 4)?;

        let unroll = run.unroll.min(knob("TA_UNROLL", 4));
        let spec = Spec { reduction, layout: &layout, unroll, cells: shared_cells(&layout, gpu.target()) };
        let table = (records.typed::<u32>(), bits, list.typed::<u32>(), status.typed::<u32>());
        gpu.launch(run.persistent("group", knob("TA_RESIDENT", 2048), unroll), &spec, (&run.inputs, table), group)?;

        let status = gpu.download(&status)?.wait()?;
        let status: &[u32] = status.host().typed_data();
        let missed = widen(&mut windows, &status[MISSES..]);
        if status[FULL] != 0 {
            let too_many = || Error::NotImplemented("a GPU holds at most 2^30 groups".into());
            bits = sizes.find(|&size| size > bits).or((bits < 31).then_some(bits + 1)).ok_or_else(too_many)?;
        } else if !missed {
            run.inputs.defer_checks(gpu)?;
            let groups = status[GROUPS] as usize;
            let [entries, first_rows] = run.entries(&layout, &records, Some(&list), groups)?;
            let order = sort_pairs(first_rows, groups, u64::BITS - run.rows.leading_zeros())?;
            return Ok(Totals { layout, records, groups, entries: Some(entries), order: Some(order) });
        }
    }
}

/// Holds magnitudes from about 2e-19 to 7e19.
fn usual_window(accumulator: &Accumulator) -> Window {
    match accumulator {
        Accumulator::FloatSum { squared: false, .. } => 30..34,
        Accumulator::FloatSum { squared: true, .. } => 60..70,
        _ => Window::default(),
    }
}

/// Makes the windows hold what missed them, and says whether anything did.
fn widen(windows: &mut [Window], misses: &[u32]) -> bool {
    // Steps of a few limbs keep down the number of kernels to compile.
    const STEP: u32 = 4;
    let mut any = false;
    for (window, &[end, complement]) in windows.iter_mut().zip(misses.as_chunks().0).filter(|(_, miss)| miss[0] != 0) {
        *window = hull(window, &(!complement / STEP * STEP..end.next_multiple_of(STEP)));
        any = true;
    }
    any
}

fn shared_cells(layout: &Layout, target: Target) -> u32 {
    let fitting = (target.shared_bytes - 64) / (4 * layout.words);
    if fitting < SUBGROUP { 0 } else { 1 << fitting.min(knob("TA_CELLS", 2048)).ilog2() }
}

/// The table in device memory.
struct Table<'a> {
    adder: &'a Adder<'a>,
    records: Global<u32>,
    bits: Val<u32>,
    /// The slots in use.
    list: Global<u32>,
    status: Global<u32>,
    /// Whether this thread has found the table full, after which its work is of no use.
    full: Variable<bool>,
}

impl Table<'_> {
    fn record(&self, slot: Val<u32>) -> Record {
        Record::global(self.records, self.adder.spec.layout, slot)
    }

    /// Gives `then` the key's slot, unless the table is full.
    fn find(&self, probe: &Probe, then: impl FnOnce(Val<u32>)) {
        let full = self.status.at(FULL as u64);
        let go_on = |tried: Val<u32>| {
            (tried % 8).eq(0).choose(|| tried.lt(GLOBAL_PROBES) & full.atomic_load().eq(0), || V::lit(true))
        };
        let list = |slot| self.list.store(self.status.at(GROUPS as u64).atomic_add(1).cast::<u64>(), slot);
        let (slot, found) = probe.find(self.bits, |slot| self.record(slot), go_on, list);
        found.branch(
            || then(slot),
            || {
                full.raise_to(V::lit(1));
                self.full.set(true);
            },
        );
    }
}

/// A group's table in shared memory.
#[derive(Clone, Copy)]
struct LocalTable {
    records: SharedRecords,
    bits: Val<u32>,
}

impl LocalTable {
    fn record(self, slot: Val<u32>) -> Record {
        self.records.record(slot, V::lit(self.records.cells.ilog2()) - self.bits, gpu::lane())
    }

    fn find(self, probe: &Probe, is_new: impl FnOnce(Val<u32>)) -> (Val<u32>, Val<bool>) {
        probe.find(self.bits, |slot| self.record(slot), |tried| tried.lt(SHARED_PROBES), is_new)
    }

    /// An empty table with slots for the keys in a sample of rows. The fewer they are, the more lanes share a key,
    /// and the more room there is for copies of the sums.
    fn sized_by_sample(Adder { spec, inputs, .. }: &Adder) -> Self {
        let records = SharedRecords::new(spec.layout, spec.cells);
        let (all_bits, counts) = (spec.cells.ilog2(), Shared::<u32>::new(2));
        let (distinct, published) = (counts.at(0), counts.at(1));
        gpu::thread().eq(0).then(|| distinct.store(0));
        records.clear();
        let row = inputs.rows * gpu::thread().cast::<u64>() / u64::from(gpu::threads());
        let row = inputs.peek(row, spec.reduction.key_lanes());
        let count = |_| {
            distinct.atomic_add(1);
        };
        Self { records, bits: V::lit(all_bits) }.find(&Probe::new(spec.reduction, spec.layout, inputs, &row), count);
        gpu::barrier();
        gpu::thread().eq(0).then(|| published.store(distinct.atomic_load()));
        records.clear();
        let wanted = V::lit(u32::BITS + 2) - published.load().leading_zeros();
        Self { records, bits: wanted.max(all_bits - SUBGROUP.ilog2()).min(all_bits) }
    }

    /// Adds every record to the device's table.
    fn merge_into(self, table: &Table) {
        let Adder { spec, inputs, .. } = *table.adder;
        let target = |slot| self.record(slot).word(table::spare_word(spec.layout));
        gpu::barrier();
        gpu::for_each_in_group(V::lit(1) << self.bits, |slot| {
            let first = table::first_row(self.record(slot), spec.layout, inputs);
            target(slot).store(0);
            (first.lt(inputs.rows) & !table.full.get()).then(|| {
                let row = inputs.peek(first, spec.reduction.key_lanes());
                table.find(&Probe::new(spec.reduction, spec.layout, inputs, &row), |found| {
                    target(slot).store(found + 1)
                });
            });
        });
        gpu::barrier();
        table.adder.merge(self.records, self.bits, |slot, merge| {
            let found = target(slot).load();
            found.ne(0).then(|| merge(table.record(found - 1)));
        });
    }
}

type TableArguments = (Global<u32>, Val<u32>, Global<u32>, Global<u32>);

fn group(&spec: &Spec, (inputs, (records, bits, list, status)): (TracedInputs, TableArguments)) {
    let Spec { reduction, layout, .. } = spec;
    let adder = Adder { spec, inputs: &inputs, misses: Some(status.skip(MISSES as u64)) };
    let table = Table { adder: &adder, records, bits, list, status, full: Variable::new(false) };
    let local = (spec.cells > 0).then(|| LocalTable::sized_by_sample(&adder));

    let add = |row: &Row| {
        let probe = Probe::new(reduction, layout, &inputs, row);
        let add_globally = || table.find(&probe, |slot| adder.add_row(table.record(slot), row));
        let Some(local) = local else { return add_globally() };
        let (slot, found) = local.find(&probe, |_| {});
        found.branch(|| adder.add_row(local.record(slot), row), add_globally);
    };
    Rows::for_each(inputs.rows, spec.unroll, |rows| {
        (!table.full.get()).then(|| {
            for row in inputs.evaluate(&rows, reduction.key_lanes().chain(reduction.value_lanes())) {
                row.live.then(|| add(&row));
            }
        });
    });
    local.into_iter().for_each(|local| local.merge_into(&table));
}
