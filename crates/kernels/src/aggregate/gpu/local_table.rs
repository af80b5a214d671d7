//! The table that a group of threads keeps in shared memory.

use twinarrow_ir::gpu::{self, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Trace, V, repeat, repeat_while};

use super::Spec;
use super::add::Adder;
use super::device_table::Table;
use super::record::{Record, SharedRecords};
use super::table::{self, NO_SLOT, Probe};
use crate::gpu::Row;

#[derive(Clone, Copy)]
pub struct LocalTable {
    records: SharedRecords,
    bits: Val<u32>,
    replica_bits: Val<u32>,
    replica: Val<u32>,
    /// Slots to try before going to device memory.
    probes: u32,
}

impl LocalTable {
    pub fn new(spec: &Spec, records: SharedRecords, bits: Val<u32>) -> Self {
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

    /// An empty table with slots for the keys in a sample of the group's own rows. The fewer they are, the more lanes
    /// share a key, and the more room there is for copies of the sums.
    pub fn sized_by_sample(Adder { spec, inputs, .. }: &Adder) -> Self {
        let records = SharedRecords::new(spec.layout, spec.cells);
        let (all_bits, counts) = (spec.cells.ilog2(), Shared::<u32>::new(2));
        let (likely, published) = (counts.at(0), counts.at(1));
        gpu::thread().eq(0).then(|| likely.store(0));
        records.clear();
        // Keys that are still new in a second sample stand for many that neither has.
        repeat::<Trace, u32>(0, 2, 1, |sample| {
            let (tile, groups) = (u64::from(gpu::threads() * spec.unroll), gpu::groups().cast::<u64>());
            let own_rows = (inputs.rows / (groups * tile) + 1) * tile;
            let own = own_rows * (gpu::thread() * 2 + sample).cast::<u64>() / u64::from(2 * gpu::threads());
            let row = (own / tile * groups + gpu::group().cast::<u64>()) * tile + own % tile;
            let row = inputs.peek(row.min(inputs.rows - 1), spec.reduction.word_lanes());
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

    /// Adds the live rows to the table, if there is one. Returns a bit for each that found no slot, from the highest down.
    pub fn leaves(table: Option<Self>, adder: &Adder, rows: &[Row]) -> Val<u32> {
        let live = |(row, step): (&Row, u32)| row.live.select(1 << 31 >> step, 0);
        let all = || rows.iter().zip(0..).map(live).fold(V::lit(0), |all, bit| all | bit);
        table.map_or_else(all, |table| table.add_rows(adder, rows))
    }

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
    pub fn merge_into(self, table: &Table) {
        let Adder { spec, inputs, .. } = *table.adder;
        let target = |slot| self.record(slot).word(table::spare_word(spec.layout));
        table.poll();
        gpu::barrier();
        gpu::for_each_in_group(V::lit(1) << self.bits, |slot| {
            let first = table::first_row(self.record(slot), spec.layout, inputs);
            target(slot).store(0);
            (first.lt(inputs.rows) & !table.stopped.get()).then(|| {
                let row = inputs.peek(first, spec.reduction.word_lanes());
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
