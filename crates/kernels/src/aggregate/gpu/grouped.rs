//! Aggregates by keys. Each group of threads fills a table in shared memory, and what does not fit there goes
//! straight to the table in device memory.
//!
//! Nothing is known of the data beforehand. The first pass assumes few groups and ordinary floats. If it is wrong it
//! says how, and the next has a larger table or wider windows.

use twinarrow_column::Column;
use twinarrow_device::{Error, Result, Typed};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Target, V, repeat_while};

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
const NO_SLOT: u32 = u32::MAX;
/// Records in shared memory. More would mostly be cleared and merged for nothing.
const MOST_CELLS: u32 = 2048;
/// Half of what a multiprocessor holds: each thread needs the registers, and each group merges its table once.
const RESIDENT_THREADS: u32 = 1024;
/// Sizes of the device's table, in bits. A pass that fills one stops early, so trying it costs little.
const TABLE_BITS: [u32; 7] = [13, 18, 21, 24, 27, 29, 31];

/// Up to this many groups are finished before their number is known, which hides a wait and three launches.
const GUESSED_GROUPS: usize = 2048;

/// The slots in use, the status of the pass that listed them, and a spare record that stays empty.
pub type List<'a> = (Typed<'a, u32>, Typed<'a, u32>, u32);
pub type TracedList = (Global<u32>, Global<u32>, Val<u32>);

/// The slot of a group. It is the spare past the last group, or if the pass was cut short or found more than `len`.
pub fn listed((slots, status, spare): TracedList, group: Val<u64>, len: Val<u64>) -> Val<u32> {
    let groups = status.load(GROUPS as u64).cast::<u64>();
    (status.load(FULL as u64).eq(0) & groups.le(len) & group.lt(groups)).choose(|| slots.load(group), || spare)
}

pub(super) fn reduce(run: &Run, finish: &dyn Fn(Totals) -> Result<Vec<Column>>) -> Result<Vec<Column>> {
    let Run { reduction, gpu, unroll, .. } = *run;
    let mut windows: Vec<Window> = reduction.accumulators.iter().map(usual_window).collect();
    let roomy = (run.rows * 2).next_power_of_two().ilog2().max(7);
    let mut sizes = TABLE_BITS.into_iter().map(|bits| bits.min(roomy));
    let mut bits = sizes.next().expect("there are sizes");
    // Bad rows are reported ahead of bad results, and strings need a wait of their own.
    let mut guessing = !run.inputs.has_checks() && reduction.key_texts.is_empty() && reduction.bests().next().is_none();
    loop {
        let layout = Layout::new(&reduction.accumulators, &windows, run.room, &table::extras(reduction));
        let records = run.device().allocate_zeroed(layout.words as usize * 4 * ((1 << bits) + 1))?;
        let slots = run.device().allocate(4 << bits)?;
        let status = run.device().allocate_zeroed((MISSES + 2 * windows.len()) * 4)?;

        let spec = Spec { reduction, layout: &layout, unroll, cells: shared_cells(&layout, gpu.target()) };
        let table = (records.typed::<u32>(), bits, slots.typed::<u32>(), status.typed::<u32>());
        gpu.launch(run.persistent("group", RESIDENT_THREADS, unroll), &spec, (&run.inputs, table), group)?;

        let columns = |groups: usize| {
            let list = (slots.typed(), status.typed(), 1 << bits);
            let [entries, first_rows] = run.entries(&layout, &records, Some(list), groups)?;
            let order = Some(sort_pairs(first_rows, groups, u64::BITS - run.rows.leading_zeros())?);
            finish(Totals { layout: layout.clone(), records: records.clone(), groups, entries: Some(entries), order })
        };
        let guess =
            std::mem::take(&mut guessing).then(|| columns(GUESSED_GROUPS.min(run.rows as usize))).transpose()?;
        let outcome = gpu.download(&status)?.wait()?;
        let outcome: &[u32] = outcome.host().typed_data();
        let (missed, groups) = (widen(&mut windows, &outcome[MISSES..]), outcome[GROUPS] as usize);
        if outcome[FULL] != 0 {
            let too_many = || Error::NotImplemented("a GPU holds at most 2^30 groups".into());
            bits = sizes.find(|&size| size > bits).or((bits < 31).then_some(bits + 1)).ok_or_else(too_many)?;
        } else if !missed {
            run.inputs.defer_checks(gpu)?;
            return match guess {
                Some(guess) if groups <= GUESSED_GROUPS => {
                    Ok(guess.iter().map(|column| column.slice(0, groups)).collect())
                }
                _ => columns(groups),
            };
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
    if fitting < SUBGROUP { 0 } else { 1 << fitting.min(MOST_CELLS).ilog2() }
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
    replica_bits: Val<u32>,
    replica: Val<u32>,
}

impl LocalTable {
    fn new(records: SharedRecords, bits: Val<u32>) -> Self {
        let replica_bits = V::lit(records.cells.ilog2()) - bits;
        // Shuffling changes nothing, but keeps the compiler from working these out again for every row.
        let kept = |value| gpu::shuffle(value, gpu::lane());
        let replica = kept(gpu::lane() & ((V::lit(1) << replica_bits) - 1));
        Self { records, bits, replica_bits: kept(replica_bits), replica }
    }

    fn record(self, slot: Val<u32>) -> Record {
        self.records.record(slot, self.replica_bits, self.replica)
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
        Self::new(records, V::lit(all_bits)).find(&Probe::new(spec.reduction, spec.layout, inputs, &row), count);
        gpu::barrier();
        gpu::thread().eq(0).then(|| published.store(distinct.atomic_load()));
        records.clear();
        let wanted = V::lit(u32::BITS + 2) - published.load().leading_zeros();
        Self::new(records, wanted.max(all_bits - SUBGROUP.ilog2()).min(all_bits))
    }

    /// Adds the live rows, and returns a bit for each that found no slot, from the highest down.
    fn add_rows(self, adder: &Adder, rows: &[Row]) -> Val<u32> {
        let Adder { spec, inputs, .. } = *adder;
        let probes: Vec<_> = rows.iter().map(|row| Probe::new(spec.reduction, spec.layout, inputs, row)).collect();
        let known: Vec<_> = probes.iter().map(|probe| probe.is_known_in(self.record(probe.home(self.bits)))).collect();
        let left = Variable::<u32>::new(0);
        for (step, ((row, probe), known)) in rows.iter().zip(&probes).zip(known).enumerate() {
            let slot = Variable::new(row.live.select(probe.home(self.bits), NO_SLOT));
            gpu::any(row.live & !known).then(|| {
                (row.live & !known).then(|| {
                    let (found_slot, found) = self.find(probe, |_| {});
                    slot.set(found.select(found_slot, NO_SLOT));
                    left.set(left.get() | found.select(0, 1 << 31 >> step));
                });
                gpu::converge();
            });
            slot.get().ne(NO_SLOT).then(|| adder.add_row(self.record(slot.get()), row));
        }
        left.get()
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

    let lanes = || reduction.key_lanes().chain(reduction.value_lanes());
    let add_globally = |row: &Row, wanted: Val<bool>| {
        let slot = Variable::new(NO_SLOT);
        wanted.then(|| table.find(&Probe::new(reduction, layout, &inputs, row), |found| slot.set(found)));
        gpu::converge();
        slot.get().ne(NO_SLOT).then(|| adder.add_row(table.record(slot.get()), row));
    };
    Rows::for_each(inputs.rows, spec.unroll, |rows| {
        (!gpu::any(table.full.get())).then(|| {
            let values = inputs.evaluate(&rows, lanes());
            let Some(local) = local else { return values.iter().for_each(|row| add_globally(row, row.live)) };
            // One copy of the rare path, which computes its rows again, keeps the common one short.
            let left = Variable::new(local.add_rows(&adder, &values));
            repeat_while(
                || gpu::any(left.get().ne(0)),
                || {
                    let (wanted, step) = (left.get().ne(0), left.get().leading_zeros());
                    left.set(left.get() & !(V::lit(1 << 31) >> step));
                    let row = wanted.select(rows.first + (step * SUBGROUP).cast::<u64>(), inputs.rows);
                    add_globally(&inputs.peek(row, lanes()), wanted & !table.full.get());
                },
            );
        });
    });
    local.into_iter().for_each(|local| local.merge_into(&table));
}
