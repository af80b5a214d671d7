//! The table in device memory, and what a pass reports of it.

use twinarrow_device::Typed;
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{SUBGROUP, V, repeat_while};

use super::Spec;
use super::add::Adder;
use super::record::Record;
use super::table::{NO_SLOT, Probe};
use crate::aggregate::keys::SHORT_TEXT;
use crate::gpu::{Row, Rows, TracedInputs};

/// Words of a pass's status. Each accumulator's [misses](Adder::misses) follow.
pub const GROUPS: usize = 0;
/// Whether the pass was cut short, for any reason.
pub const STOPPED: usize = 1;
pub const FULL: usize = 2;
/// Whether a pass without tails met a string that needs one.
pub const LONG: usize = 3;
/// Whether many rows found no room in shared memory, in a pass that did not expect it.
pub const CROWDED: usize = 4;
pub const MISSES: usize = 5;

/// The records, the bits of their number and the most probes, the list and the status.
pub type TableArguments<'a> = (Typed<'a, u32>, (u32, u32), Typed<'a, u32>, Typed<'a, u32>);
pub type TracedTable = (Global<u32>, (Val<u32>, Val<u32>), Global<u32>, Global<u32>);

impl<'a> Adder<'a> {
    pub fn of_table(spec: Spec<'a>, inputs: &'a TracedInputs, (.., status): TracedTable) -> Self {
        Self { spec, inputs, misses: Some(status.skip(MISSES as u64)) }
    }
}

pub struct Table<'a> {
    pub adder: &'a Adder<'a>,
    records: Global<u32>,
    bits: Val<u32>,
    /// Slots to try before calling it full.
    probes: Val<u32>,
    /// The slots in use.
    list: Global<u32>,
    status: Global<u32>,
    /// Whether this thread knows that the pass has stopped, after which its work is of no use.
    pub stopped: Variable<bool>,
}

impl<'a> Table<'a> {
    pub fn new(adder: &'a Adder<'a>, (records, (bits, probes), list, status): TracedTable) -> Self {
        Self { adder, records, bits, probes, list, status, stopped: Variable::new(false) }
    }

    pub fn record(&self, slot: Val<u32>) -> Record {
        Record::global(self.records, self.adder.spec.layout, slot)
    }

    /// The key's slot, or [`NO_SLOT`] if the table is full. `is_new` runs in one thread for each slot.
    fn find(&self, probe: &Probe, is_new: impl FnOnce(Val<u32>)) -> Val<u32> {
        let stopped = self.status.at(STOPPED as u64);
        let go_on = |tried: Val<u32>| {
            (tried % 8).eq(0).choose(|| tried.lt(self.probes) & stopped.atomic_load().eq(0), || V::lit(true))
        };
        let (slot, found) = probe.find(self.bits, |slot| self.record(slot), go_on, is_new);
        // A search that another reason cut short says nothing of the table.
        (!found).then(|| stopped.atomic_load().eq(0).branch(|| self.give_up(FULL), || self.stopped.set(true)));
        found.select(slot, NO_SLOT)
    }

    /// [`find`](Self::find), listing the slot if it is new.
    pub fn find_and_list(&self, probe: &Probe) -> Val<u32> {
        self.find(probe, |slot| self.list.store(self.reserve(V::lit(1)).cast::<u64>(), slot))
    }

    /// The first of `count` places in the list. Past three quarters full, the table would be slow to search.
    fn reserve(&self, count: Val<u32>) -> Val<u32> {
        let first = self.status.at(GROUPS as u64).atomic_add(count);
        first.gt(V::lit(3) << (self.bits - 2)).then(|| self.give_up(FULL));
        first
    }

    /// Stops the pass, and sets the word of the status that says why.
    pub fn give_up(&self, reason: usize) {
        [reason, STOPPED].into_iter().for_each(|word| self.status.at(word as u64).raise_to(V::lit(1)));
        self.stopped.set(true);
    }

    /// Learns whether any thread has stopped the pass.
    pub fn poll(&self) {
        self.stopped.set(self.stopped.get() | self.status.at(STOPPED as u64).atomic_load().ne(0));
    }

    /// The whole subgroup must call it.
    pub fn is_given_up(&self) -> Val<bool> {
        gpu::any(self.stopped.get())
    }

    /// Stops a pass without tails at a string that needs one.
    pub fn note_long_strings(&self, rows: &[Row]) {
        let Adder { spec, inputs, .. } = *self.adder;
        if spec.reduction.longest_exact == SHORT_TEXT {
            let is_long = |row: &Row| row.live & Probe::new(spec.reduction, spec.layout, inputs, row).is_hashed();
            rows.iter().map(is_long).fold(V::lit(false), |any, long| any | long).then(|| self.give_up(LONG));
        }
    }

    /// Adds the rows whose bits are set in `wanted`, from the highest down. Their records are fetched together, and
    /// the subgroup lists its new slots at once.
    pub fn add_rows(&self, rows: &[Row], wanted: Val<u32>) {
        let Adder { spec, inputs, .. } = *self.adder;
        let is_wanted = |step: usize| (wanted & (1 << 31 >> step)).ne(0);
        let probes: Vec<_> = rows.iter().map(|row| Probe::new(spec.reduction, spec.layout, inputs, row)).collect();
        let at_home = |(step, probe)| {
            (probe, self.record(is_wanted(step).select(Probe::home(probe, self.bits), 0)), is_wanted(step))
        };
        let homes: Vec<_> = probes.iter().enumerate().map(at_home).collect();
        let claims = match spec.claims_together {
            true => Probe::claim_together(&homes),
            false => homes.iter().map(|&(probe, home, _)| [probe.glance(home).is_known, V::lit(false)]).collect(),
        };
        let (fresh, mut slots) = (Variable::<u32>::new(0), Vec::new());
        for (step, (probe, [is_own, is_new])) in probes.iter().zip(claims).enumerate() {
            let slot = Variable::new(is_wanted(step).select(probe.home(self.bits), NO_SLOT));
            fresh.set(fresh.get() | is_new.select(1 << step, 0));
            (is_wanted(step) & !is_own).then(|| slot.set(self.find(probe, |_| fresh.set(fresh.get() | (1 << step)))));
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
    pub fn add_stragglers(&self, rows: &Rows, wanted: Val<u32>) {
        let (&Adder { spec, inputs, .. }, left) = (self.adder, Variable::new(wanted));
        repeat_while(
            || gpu::any(left.get().ne(0)),
            || {
                let (wanted, step) = (left.get().ne(0), left.get().leading_zeros());
                left.set(left.get() & !(V::lit(1 << 31) >> step));
                let number = wanted.select(rows.first + (step * SUBGROUP).cast::<u64>(), inputs.rows);
                let row = inputs.peek(number, spec.reduction.word_lanes().chain(spec.reduction.value_lanes()));
                let probe = Probe::new(spec.reduction, spec.layout, inputs, &row);
                let slot = (wanted & !self.stopped.get()).choose(|| self.find_and_list(&probe), || V::lit(NO_SLOT));
                gpu::converge();
                slot.ne(NO_SLOT).then(|| self.adder.add_row(self.record(slot), &row));
            },
        );
    }
}
