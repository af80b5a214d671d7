//! The table that a group of threads keeps in shared memory.

use twinarrow_ir::gpu::{self, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Trace, V, repeat, repeat_while};

use super::Spec;
use super::add::Adder;
use super::device_table::{CROWDED, Table};
use super::passes::many_rows;
use super::record::{Record, SharedRecords};
use super::table::{self, NO_SLOT, Probe};
use crate::gpu::Row;
use crate::program::Lane;

/// The keys that one stands for if it is still new in a second sample.
const UNSEEN: u32 = 8;

/// What the two samples make of this many equally likely keys.
fn likely_keys(keys: u32) -> u32 {
    let missed = (-f64::from(gpu::threads()) / f64::from(keys)).exp();
    (f64::from(keys) * (1.0 - missed) * (1.0 + f64::from(UNSEEN) * missed)) as u32
}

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
    /// share a key, and the more room there is for copies of the sums. It stops a pass that they would crowd.
    pub fn sized_by_sample(table: &Table) -> Self {
        let Adder { spec, inputs, .. } = table.adder;
        let records = SharedRecords::new(spec.layout, spec.cells);
        let (all_bits, counts) = (spec.cells.ilog2(), Shared::<u32>::new(2));
        let (likely, published) = (counts.at(0), counts.at(1));
        gpu::thread().eq(0).then(|| likely.store(0));
        records.clear();
        repeat::<Trace, u32>(0, 2, 1, |sample| {
            let (tile, groups) = (u64::from(gpu::threads() * spec.unroll), gpu::groups().cast::<u64>());
            let own_rows = (inputs.rows / (groups * tile) + 1) * tile;
            let own = own_rows * (gpu::thread() * 2 + sample).cast::<u64>() / u64::from(2 * gpu::threads());
            let row = (own / tile * groups + gpu::group().cast::<u64>()) * tile + own % tile;
            let row = inputs.peek(row.min(inputs.rows - 1), spec.reduction.word_lanes());
            table.note_long_strings(std::slice::from_ref(&row));
            let count = |_| {
                likely.atomic_add(sample * (UNSEEN - 1) + 1);
            };
            let probe = Probe::new(spec.reduction, spec.layout, inputs, &row);
            Self::new(spec, records, V::lit(all_bits)).find(&probe, count);
            gpu::barrier();
        });
        gpu::thread().eq(0).then(|| published.store(likely.atomic_load()));
        records.clear();
        if !spec.is_crowded && spec.reduction.live == Lane::TRUE {
            let is_crowded = published.load().gt(likely_keys(spec.cells / 4 * 3)) & inputs.rows.ge(many_rows());
            is_crowded.then(|| gpu::thread().eq(0).branch(|| table.give_up(CROWDED), || table.stopped.set(true)));
        }
        let wanted = V::lit(u32::BITS + 2) - published.load().leading_zeros();
        Self::new(spec, records, wanted.max(all_bits - SUBGROUP.ilog2()).min(all_bits))
    }

    /// Adds the live rows, and returns a bit for each that found no slot, from the highest down.
    pub fn add_rows(self, adder: &Adder, rows: &[Row]) -> Val<u32> {
        let Adder { spec, inputs, .. } = *adder;
        let probes: Vec<_> = rows.iter().map(|row| Probe::new(spec.reduction, spec.layout, inputs, row)).collect();
        let is_known = |probe: &Probe| probe.glance(self.record(probe.home(self.bits))).is_known;
        let known: Vec<_> = probes.iter().map(is_known).collect();
        let left = Variable::<u32>::new(0);
        for (step, ((row, probe), known)) in rows.iter().zip(&probes).zip(known).enumerate() {
            let slot = Variable::new(row.live.select(probe.home(self.bits), NO_SLOT));
            let unknown = gpu::ballot(row.live & !known);
            unknown.ne(0).then(|| {
                (row.live & !known).then(|| {
                    // Where most lanes missed, the key is new to the tile, and an earlier step may have placed it.
                    let is_away = unknown.count_ones().le(SUBGROUP / 2);
                    (!self.look_further(&spec, probe, &slot, is_away)).then(|| {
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

    /// Most keys that a glance missed are there: a few slots away, or at home by now. Reading finds them sooner than
    /// claiming does. Moves `slot` from the home, and says whether it is then the key's.
    fn look_further(self, spec: &Spec, probe: &Probe, slot: &Variable<u32>, is_away: Val<bool>) -> Val<bool> {
        if spec.is_crowded {
            return V::lit(false);
        }
        let (is_known, is_taken) = (Variable::new(false), Variable::new(is_away));
        let left = Variable::new(self.probes);
        repeat_while(
            || left.get().gt(0),
            || {
                slot.set(is_taken.get().select(probe.next(slot.get(), self.bits), slot.get()));
                let glance = probe.glance(self.record(slot.get()));
                is_known.set(glance.is_known);
                is_taken.set(V::lit(true));
                left.set((glance.is_known | !glance.has_earlier_row).select(0, left.get() - 1));
            },
        );
        is_known.get()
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
