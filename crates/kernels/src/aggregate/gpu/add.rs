//! Adds a row to a record, and one record to another.

use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{Trace, V, Wide, repeat, repeat_while};

use super::Spec;
use super::record::{Record, SharedRecords};
use crate::aggregate::accumulator::{Accumulator, Double, Scaled, Term, beats};
use crate::aggregate::layout::{Field, full_window};
use crate::gpu::{Row, TracedInputs};
use crate::program::Form;

/// A signed word as two digits, or an unsigned one.
pub fn word_digits(word: Val<u64>, signed: bool) -> [Val<i64>; 2] {
    [(word & 0xffff_ffff).cast(), if signed { word.cast::<i64>() >> 32 } else { (word >> 32).cast() }]
}

/// A signed number of `len` digits, three or four.
pub fn wide_digits(value: Wide<Trace>, len: usize) -> Vec<Val<i64>> {
    let upper = if len == 3 { vec![value.high.cast::<i32>().cast()] } else { word_digits(value.high, true).into() };
    word_digits(value.low, false).into_iter().chain(upper).collect()
}

/// Changes the records of one kernel.
pub struct Adder<'a> {
    pub spec: Spec<'a>,
    pub inputs: &'a TracedInputs,
    /// Two words for each accumulator: one more than the highest limb that missed its window, and the complement of
    /// the lowest. Absent where windows hold every double.
    pub misses: Option<Global<u32>>,
}

impl Adder<'_> {
    fn accumulators(&self) -> impl Iterator<Item = (usize, &Accumulator, Field)> {
        let pairs = self.spec.reduction.accumulators.iter().zip(&self.spec.layout.fields);
        pairs.enumerate().map(|(index, (accumulator, &field))| (index, accumulator, field))
    }

    pub fn add_row(&self, record: Record, row: &Row) {
        self.accumulators().for_each(|(index, ..)| self.add_to(index, record, row));
    }

    /// Adds a live row to one accumulator.
    pub fn add_to(&self, index: usize, record: Record, row: &Row) {
        let field = self.spec.layout.fields[index];
        match self.spec.reduction.accumulators[index] {
            // One limb has no carry to wait for.
            Accumulator::Count(lane) if field.len == 1 => row.get::<bool>(lane).then(|| {
                record.limb(V::lit(field.at)).atomic_add(1);
            }),
            Accumulator::Count(lane) => row.get::<bool>(lane).then(|| record.add_dense(field, 0, &[V::lit(1)])),
            Accumulator::Sum(ref terms) => {
                for &Term { lane, limb } in terms {
                    record.add(field, limb, &word_digits(row.get(lane), lane.element.is_signed()));
                }
            }
            Accumulator::FloatSum { lane, squared } => self.add_float(index, record, Double(row.get(lane)), squared),
            Accumulator::Max { lane, .. } => record.cell(field).raise_to(row.get(lane), || {}),
            Accumulator::Best { value, candidate, greatest } => {
                row.get::<bool>(candidate).then(|| self.challenge(record, field, value, greatest, row));
            }
        }
    }

    fn add_float(&self, index: usize, record: Record, value: Double<Trace>, squared: bool) {
        let (field, all) = (self.spec.layout.fields[index], full_window(squared));
        // Away from the ends of the range, the window alone keeps out all that is not a normal number.
        let inner = field.first_limb > 1 && field.first_limb + field.starts < all.end - 2;
        let terms = if inner { value.normal() } else { value.finite() }.terms(squared);
        let limb = |term: &Scaled<Trace>| term.limb() - field.first_limb;
        let usual = if inner { V::lit(true) } else { value.is_finite() };
        let fits = terms.iter().fold(usual, |fits, term| fits & limb(term).lt(field.starts));
        fits.branch(
            || terms.iter().for_each(|term| record.add_dense(field, limb(term), &wide_digits(term.within_limb(), 3))),
            || {
                let miss = |_, term: Scaled<Trace>| self.miss(index, term.limb());
                (!value.is_zero()).then(|| Self::split(record, field, value, squared, miss));
            },
        );
    }

    /// Gives `add` the numbered terms of a finite value, and flags any other.
    pub fn split(
        record: Record,
        field: Field,
        value: Double<Trace>,
        squared: bool,
        add: impl Fn(usize, Scaled<Trace>),
    ) {
        value.is_finite().branch(
            || value.finite().terms(squared).into_iter().enumerate().for_each(|(index, term)| add(index, term)),
            || Self::flag(record, field, value.flag()),
        );
    }

    fn flag(record: Record, field: Field, flags: Val<u32>) {
        let word = record.word(field.end());
        (flags & !word.atomic_load()).ne(0).then(|| {
            word.atomic_or(flags);
        });
    }

    fn miss(&self, accumulator: usize, limb: Val<u32>) {
        if let Some(misses) = self.misses {
            misses.at(2 * accumulator as u64).raise_to(limb + 1);
            misses.at(2 * accumulator as u64 + 1).raise_to(!limb);
        }
    }

    /// The cell holds one more than the champion's row, whose value is computed again to compare.
    fn challenge(&self, record: Record, field: Field, value: Form, greatest: bool, row: &Row) {
        let (cell, lanes) = (record.cell(field), value.lanes());
        let words = |row: &Row| lanes.iter().map(|&lane| row.word(lane)).collect::<Vec<_>>();
        let (champion, open) = (Variable::new(cell.load()), Variable::new(true));
        let wins = || {
            let beaten =
                || beats(value, greatest, &words(row), &words(&self.inputs.peek(champion.get() - 1, lanes.clone())));
            (open.get() & champion.get().ne(0)).choose(beaten, || open.get())
        };
        repeat_while(wins, || {
            let seen = cell.compare_exchange(champion.get(), row.number + 1);
            open.set(seen.ne(champion.get()));
            champion.set(seen);
        });
    }

    /// Adds each of the group's first `2^slot_bits` shared records to the record that `target` gives `merge` for it,
    /// if any. The whole group calls this once its threads have all finished adding.
    pub fn merge(&self, shared: SharedRecords, slot_bits: Val<u32>, target: impl Fn(Val<u32>, &dyn Fn(Record))) {
        let (slots, replica_bits) = (V::lit(1) << slot_bits, V::lit(shared.cells.ilog2()) - slot_bits);
        let replicas = V::lit(1) << replica_bits;
        for (_, accumulator, field) in self.accumulators() {
            if matches!(accumulator, Accumulator::Count(_) | Accumulator::Sum(_) | Accumulator::FloatSum { .. }) {
                // Limbs add up independently, so each has a thread.
                gpu::for_each_in_group(slots * field.len, |item| {
                    let (slot, limb, total) = (item & (slots - 1), item >> slot_bits, Variable::<i64>::new(0));
                    repeat(0, replicas, 1, |replica| {
                        let word =
                            shared.record(slot, replica_bits, (replica + item) & (replicas - 1)).limb(limb + field.at);
                        total.set(total.get() + word.atomic_load().cast::<i32>().cast::<i64>());
                    });
                    total.get().ne(0).then(|| target(slot, &|record| record.add(field, limb, &[total.get()])));
                });
            }
        }
        gpu::for_each_in_group(slots, |slot| {
            let source = shared.record(slot, replica_bits, V::lit(0));
            target(slot, &|record| self.merge_extremes(source, record));
        });
    }

    fn merge_extremes(&self, source: Record, target: Record) {
        for (_, accumulator, field) in self.accumulators() {
            match *accumulator {
                Accumulator::Count(_) | Accumulator::Sum(_) => {}
                Accumulator::FloatSum { .. } => {
                    let flags = source.word(field.end()).atomic_load();
                    flags.ne(0).then(|| Self::flag(target, field, flags));
                }
                Accumulator::Max { .. } => target.cell(field).raise_to(source.cell(field).load(), || {}),
                Accumulator::Best { value, greatest, .. } => {
                    let champion = source.cell(field).load();
                    champion.ne(0).then(|| {
                        self.challenge(target, field, value, greatest, &self.inputs.peek(champion - 1, value.lanes()));
                    });
                }
            }
        }
    }
}
