//! Aggregates by keys. Each group of threads fills a table in shared memory, and what does not fit there goes
//! straight to the table in device memory.

use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Trace, V, repeat, repeat_while};

use super::Spec;
use super::add::Adder;
use super::record::{Record, SharedRecords};
use super::table::{self, Probe};
use crate::aggregate::keys::SHORT_TEXT;
use crate::gpu::{Row, Rows, TracedInputs};

/// Words of a pass's status. Each accumulator's [misses](Adder::misses) follow.
pub const GROUPS: usize = 0;
pub const FULL: usize = 1;
/// Whether a pass without tails met a string that needs one.
pub const LONG: usize = 2;
pub const MISSES: usize = 3;

const NO_SLOT: u32 = u32::MAX;

/// The table in device memory.
struct Table<'a> {
    adder: &'a Adder<'a>,
    records: Global<u32>,
    bits: Val<u32>,
    /// Slots to try before calling it full.
    probes: Val<u32>,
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

    /// The key's slot, or [`NO_SLOT`] if the table is full. `is_new` runs in one thread for each slot.
    fn find(&self, probe: &Probe, is_new: impl FnOnce(Val<u32>)) -> Val<u32> {
        let full = self.status.at(FULL as u64);
        let go_on = |tried: Val<u32>| {
            (tried % 8).eq(0).choose(|| tried.lt(self.probes) & full.atomic_load().eq(0), || V::lit(true))
        };
        let (slot, found) = probe.find(self.bits, |slot| self.record(slot), go_on, is_new);
        (!found).then(|| self.give_up());
        found.select(slot, NO_SLOT)
    }

    /// [`find`](Self::find), listing the slot if it is new.
    fn find_and_list(&self, probe: &Probe) -> Val<u32> {
        self.find(probe, |slot| self.list.store(self.reserve(V::lit(1)).cast::<u64>(), slot))
    }

    /// The first of `count` places in the list. Past three quarters full, the table would be slow to search.
    fn reserve(&self, count: Val<u32>) -> Val<u32> {
        let first = self.status.at(GROUPS as u64).atomic_add(count);
        first.gt(V::lit(3) << (self.bits - 2)).then(|| self.give_up());
        first
    }

    fn give_up(&self) {
        self.status.at(FULL as u64).raise_to(V::lit(1));
        self.full.set(true);
    }

    /// Adds the rows whose bits are set in `wanted`, from the highest down. Their records are fetched together, and
    /// the subgroup lists its new slots at once.
    fn add_rows(&self, rows: &[Row], wanted: Val<u32>) {
        let Adder { spec, inputs, .. } = *self.adder;
        let is_wanted = |step: usize| (wanted & (1 << 31 >> step)).ne(0);
        let probes: Vec<_> = rows.iter().map(|row| Probe::new(spec.reduction, spec.layout, inputs, row)).collect();
        let is_known = |(step, probe): (usize, &Probe)| {
            probe.is_known_in(self.record(is_wanted(step).select(probe.home(self.bits), 0)))
        };
        let known: Vec<_> = probes.iter().enumerate().map(is_known).collect();
        let (fresh, mut slots) = (Variable::<u32>::new(0), Vec::new());
        for (step, (probe, known)) in probes.iter().zip(known).enumerate() {
            let slot = Variable::new(is_wanted(step).select(probe.home(self.bits), NO_SLOT));
            (is_wanted(step) & !known).then(|| slot.set(self.find(probe, |_| fresh.set(fresh.get() | (1 << step)))));
            gpu::converge();
            slots.push(slot.get());
        }
        gpu::any(fresh.get().ne(0)).then(|| {
            let through_own = gpu::subgroup_running_sum(fresh.get().count_ones());
            let first = gpu::lane().eq(SUBGROUP - 1).choose(|| self.reserve(through_own), || V::lit(0));
            let end = gpu::shuffle(first, SUBGROUP - 1) + through_own;
            for (step, &slot) in (0..).zip(&slots) {
                let later = fresh.get() >> step;
                (later & 1).ne(0).then(|| self.list.store((end - later.count_ones()).cast::<u64>(), slot));
            }
        });
        for (row, slot) in rows.iter().zip(slots) {
            slot.ne(NO_SLOT).then(|| self.adder.add_row(self.record(slot), row));
        }
    }

    /// [`add_rows`](Self::add_rows) for when few are wanted. One copy of the code computes each of them again.
    fn add_stragglers(&self, rows: &Rows, wanted: Val<u32>) {
        let (&Adder { spec, inputs, .. }, left) = (self.adder, Variable::new(wanted));
        repeat_while(
            || gpu::any(left.get().ne(0)),
            || {
                let (wanted, step) = (left.get().ne(0), left.get().leading_zeros());
                left.set(left.get() & !(V::lit(1 << 31) >> step));
                let number = wanted.select(rows.first + (step * SUBGROUP).cast::<u64>(), inputs.rows);
                let row = inputs.peek(number, spec.reduction.key_lanes().chain(spec.reduction.value_lanes()));
                let probe = Probe::new(spec.reduction, spec.layout, inputs, &row);
                let slot = (wanted & !self.full.get()).choose(|| self.find_and_list(&probe), || V::lit(NO_SLOT));
                gpu::converge();
                slot.ne(NO_SLOT).then(|| self.adder.add_row(self.record(slot), &row));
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
    /// Slots to try before going to device memory.
    probes: u32,
}

impl LocalTable {
    fn new(spec: &Spec, records: SharedRecords, bits: Val<u32>) -> Self {
        let replica_bits = V::lit(records.cells.ilog2()) - bits;
        // Shuffling changes nothing, but keeps the compiler from working these out again for every row.
        let kept = |value| gpu::shuffle(value, gpu::lane());
        let replica = kept(gpu::lane() & ((V::lit(1) << replica_bits) - 1));
        Self { records, bits, replica_bits: kept(replica_bits), replica, probes: if spec.is_crowded { 2 } else { 8 } }
    }

    fn record(self, slot: Val<u32>) -> Record {
        self.records.record(slot, self.replica_bits, self.replica)
    }

    fn find(self, probe: &Probe, is_new: impl FnOnce(Val<u32>)) -> (Val<u32>, Val<bool>) {
        probe.find(self.bits, |slot| self.record(slot), |tried| tried.lt(self.probes), is_new)
    }

    /// An empty table with slots for the keys in a sample of rows. The fewer they are, the more lanes share a key,
    /// and the more room there is for copies of the sums.
    fn sized_by_sample(Adder { spec, inputs, .. }: &Adder) -> Self {
        let records = SharedRecords::new(spec.layout, spec.cells);
        let (all_bits, counts) = (spec.cells.ilog2(), Shared::<u32>::new(2));
        let (likely, published) = (counts.at(0), counts.at(1));
        gpu::thread().eq(0).then(|| likely.store(0));
        records.clear();
        // Keys that are still new in a second sample stand for many that neither has.
        repeat::<Trace, u32>(0, 2, 1, |sample| {
            let row = inputs.rows * (gpu::thread() * 2 + sample).cast::<u64>() / u64::from(2 * gpu::threads());
            let row = inputs.peek(row, spec.reduction.key_lanes());
            let count = |_| {
                likely.atomic_add(sample * 7 + 1);
            };
            let probe = Probe::new(spec.reduction, spec.layout, inputs, &row);
            Self::new(spec, records, V::lit(all_bits)).find(&probe, count);
            gpu::barrier();
        });
        gpu::thread().eq(0).then(|| published.store(likely.atomic_load()));
        records.clear();
        let wanted = V::lit(u32::BITS + 2) - published.load().leading_zeros();
        Self::new(spec, records, wanted.max(all_bits - SUBGROUP.ilog2()).min(all_bits))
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
                    // Most such keys are there, a few slots on, and reading finds them sooner than claiming does.
                    let (is_known, tried) = (Variable::new(false), Variable::<u32>::new(1));
                    repeat_while(
                        || !is_known.get() & tried.get().lt(if spec.is_crowded { 0 } else { self.probes }),
                        || {
                            slot.set(probe.next(slot.get(), self.bits));
                            is_known.set(probe.is_known_in(self.record(slot.get())));
                            tried.set(tried.get() + 1);
                        },
                    );
                    (!is_known.get()).then(|| {
                        let (found_slot, found) = self.find(probe, |_| {});
                        slot.set(found.select(found_slot, NO_SLOT));
                        left.set(left.get() | found.select(0, 1 << 31 >> step));
                    });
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
                target(slot).store(table.find_and_list(&Probe::new(spec.reduction, spec.layout, inputs, &row)) + 1);
            });
        });
        gpu::barrier();
        table.adder.merge(self.records, self.bits, |slot, merge| {
            let found = target(slot).load();
            found.ne(0).then(|| merge(table.record(found - 1)));
        });
    }
}

/// The records, the bits of their number, the most probes, the list and the status.
type TableArguments = (Global<u32>, (Val<u32>, Val<u32>), Global<u32>, Global<u32>);

pub fn group(&spec: &Spec, (inputs, (records, (bits, probes), list, status)): (TracedInputs, TableArguments)) {
    let adder = Adder { spec, inputs: &inputs, misses: Some(status.skip(MISSES as u64)) };
    let table = Table { adder: &adder, records, bits, probes, list, status, full: Variable::new(false) };
    let local = (spec.cells > 0).then(|| LocalTable::sized_by_sample(&adder));
    Rows::for_each(inputs.rows, spec.unroll, |rows| {
        (!gpu::any(table.full.get())).then(|| {
            let values = inputs.evaluate(&rows, spec.reduction.key_lanes().chain(spec.reduction.value_lanes()));
            if spec.reduction.longest_exact == SHORT_TEXT {
                let is_long = |row: &Row| row.live & Probe::new(spec.reduction, spec.layout, &inputs, row).is_hashed();
                values.iter().map(is_long).fold(V::lit(false), |any, long| any | long).then(|| {
                    status.at(LONG as u64).raise_to(V::lit(1));
                    table.give_up();
                });
            }
            let live = |(row, step): (&Row, u32)| row.live.select(1 << 31 >> step, 0);
            let all = || values.iter().zip(0..).map(live).fold(V::lit(0), |all, bit| all | bit);
            let left = local.map_or_else(all, |local| local.add_rows(&adder, &values));
            if spec.is_crowded || local.is_none() {
                gpu::any(left.ne(0)).then(|| table.add_rows(&values, left));
            } else {
                table.add_stragglers(&rows, left);
            }
        });
    });
    local.into_iter().for_each(|local| local.merge_into(&table));
}
