//! A group's totals from some of its rows, as a flat run of words that merging can stream through.

use std::ops::Range;

use super::batch::Arena;
use super::cells::{Cells, displaces};
use super::groups::{same_text, text_picks};
use super::partial::{Partial, cells_of};
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::Layout;
use crate::aggregate::plan::Reduction;
use crate::program::Form;

/// A summary is its first row, key words, picks, a flag for each best that is set, and record.
pub struct Format<'a> {
    reduction: &'a Reduction,
    layout: &'a Layout,
    pub key: Range<usize>,
    pub picks: Range<usize>,
    first_best: usize,
    record: usize,
    pub len: usize,
}

impl<'a> Format<'a> {
    pub fn new(reduction: &'a Reduction, layout: &'a Layout) -> Self {
        let key = 1..1 + reduction.key_words.len();
        let picks = key.end..key.end + reduction.picks();
        let (first_best, record) = (picks.start + reduction.key_picks.len(), picks.end + reduction.bests().count());
        Self { reduction, layout, key, picks, first_best, record, len: record + layout.words.div_ceil(2) as usize }
    }

    pub fn record<'s>(&self, summary: &'s [u64]) -> &'s [u32] {
        &bytemuck::cast_slice(&summary[self.record..])[..self.layout.words as usize]
    }

    /// Each best, with the places of its value and of its flag.
    fn bests(&self) -> impl Iterator<Item = (usize, Form, bool, Range<usize>, usize)> {
        let mut next = self.first_best;
        self.reduction.bests().zip(self.picks.end..).map(move |((accumulator, value), flag)| {
            let greatest = matches!(self.reduction.accumulators[accumulator], Accumulator::Best { greatest: true, .. });
            let place = next..next + value.lanes().len();
            next = place.end;
            (accumulator, value, greatest, place, flag)
        })
    }

    /// Fills a zeroed summary from a group, or from id 0 if there are no keys.
    #[inline]
    pub fn write(&self, partial: &Partial, id: u32, summary: &mut [u64]) {
        let mut cells = 0..1;
        if id > 0 {
            summary.iter_mut().zip(partial.groups.entry(id)).for_each(|(word, &entry)| *word = entry);
            cells = cells_of(id);
        }
        let record = bytemuck::cast_slice_mut(&mut summary[self.record..]);
        let accumulators = self.reduction.accumulators.iter().zip(&partial.cells).zip(&self.layout.fields);
        accumulators.for_each(|((of, totals), &field)| totals.add_to_record(of, cells.clone(), field, record));
        for (accumulator, value, greatest, place, flag) in self.bests() {
            let Cells::Best(champions) = &partial.cells[accumulator] else { unreachable!("a best has champions") };
            for words in champions[cells.clone()].iter().filter_map(|champion| champion.words) {
                offer(summary, (value, greatest, place.clone(), flag), words);
            }
        }
    }

    /// Makes its best strings outlast the partial that they came from.
    pub fn keep_bests(&self, summary: &mut [u64], arena: &mut Arena) {
        for (.., place, _) in self.bests().filter(|(_, value, ..)| matches!(value, Form::Text(_))) {
            // SAFETY: the partial still has the bytes, and an unset best is empty.
            summary[place.start] = unsafe { arena.keep([summary[place.start], summary[place.start + 1]]) };
        }
    }

    /// Whether two summaries with the same key words have the same key.
    #[inline]
    pub fn same_texts(&self, a: &[u64], b: &[u64]) -> bool {
        text_picks(self.reduction).all(|picks| {
            let [a, b] = [a, b].map(|summary| picks.map(|pick| summary[self.picks.start + pick]));
            // SAFETY: the partials' arenas outlast their summaries.
            unsafe { same_text(a, b) }
        })
    }

    /// Adds a summary of other rows of the same group.
    #[inline]
    pub fn absorb(&self, summary: &mut [u64], other: &[u64]) {
        if other[0] < summary[0] {
            summary[..self.first_best].copy_from_slice(&other[..self.first_best]);
        }
        let (record, added): (&mut [u32], _) =
            (bytemuck::cast_slice_mut(&mut summary[self.record..]), self.record(other));
        for (accumulator, field) in self.reduction.accumulators.iter().zip(&self.layout.fields) {
            let (words, end) = (field.at as usize..field.end() as usize, field.end() as usize);
            match accumulator {
                Accumulator::Best { .. } => {}
                Accumulator::Max { .. } => {
                    if record[words.clone()].iter().rev().lt(added[words.clone()].iter().rev()) {
                        record[words.clone()].copy_from_slice(&added[words]);
                    }
                }
                _ => {
                    record[words.clone()].iter_mut().zip(&added[words]).fold(0, |carry, (limb, &added)| {
                        let total = carry + i64::from(*limb as i32) + i64::from(added as i32);
                        *limb = total as u32;
                        (total + (1 << 31)) >> 32
                    });
                    if matches!(accumulator, Accumulator::FloatSum { .. }) {
                        record[end] |= added[end];
                    }
                }
            }
        }
        for (_, value, greatest, place, flag) in self.bests().filter(|&(.., flag)| other[flag] != 0) {
            offer(summary, (value, greatest, place.clone(), flag), [other[place.start], other[place.end - 1]]);
        }
    }
}

fn offer(summary: &mut [u64], (value, greatest, place, flag): (Form, bool, Range<usize>, usize), words: [u64; 2]) {
    let champion = (summary[flag] != 0).then(|| [summary[place.start], summary[place.end - 1]]);
    if displaces(value, greatest, words, champion) {
        summary[place.clone()].copy_from_slice(&words[..place.len()]);
        summary[flag] = 1;
    }
}
