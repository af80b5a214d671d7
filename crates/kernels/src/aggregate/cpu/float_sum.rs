//! Exact sums of any doubles, or of their squares, which are taken apart by bits.

use twinarrow_ir::{Native, V};

use super::cells::Cells;
use crate::aggregate::accumulator::{Double, Scaled};
use crate::aggregate::layout::Window;
use crate::cpu::TILE;
use crate::cpu::bits::{self, Bits};
use crate::cpu::simd::vectorised;

fn double(bits: u64) -> Double<Native> {
    Double(V::lit(bits))
}

impl Cells<'_> {
    /// Runs `add` on a tile. Once a sum has met values that are not finite, they are first taken out, since one would
    /// keep the whole tile from being cut into digits.
    pub fn with_usual<R>(
        &mut self,
        part: usize,
        values: &[u64],
        cell: &dyn Fn(usize) -> usize,
        add: impl FnOnce(&mut Self, &[u64]) -> R,
    ) -> R {
        if self.parts[part].flags.is_empty() {
            return add(self, values);
        }
        let finite = self.flag_and_clear(part, values, cell);
        add(self, &finite[..values.len()])
    }

    /// The values, with zeros for those that are not finite. They are noted in their rows' cells.
    fn flag_and_clear(&mut self, part: usize, values: &[u64], cell: &dyn Fn(usize) -> usize) -> [u64; TILE] {
        let (mut finite, mut marks, mut words) = ([0; TILE], [0; TILE], [0; TILE / 64]);
        vectorised(
            #[inline(always)]
            || {
                for (&bits, (finite, mark)) in values.iter().zip(finite.iter_mut().zip(&mut marks)) {
                    let is_finite = double(bits).is_finite().get();
                    (*finite, *mark) = (if is_finite { bits } else { 0 }, u8::from(!is_finite));
                }
            },
        );
        bits::pack(&marks, values.len(), &mut words);
        Bits { words: &words, len: values.len() }
            .for_each_set(|row| self.flag(part, cell(row), double(values[row]).flag().get() as u8));
        finite
    }

    /// Adds each value to its row's `cell`. There must be [room](Self::make_room) for a digit from each.
    pub fn add_by_bits(&mut self, part: usize, values: &[u64], squared: bool, cell: &dyn Fn(usize) -> usize) {
        let (finite, mut cells) = (self.flag_and_clear(part, values, cell), [0; TILE]);
        cells[..values.len()].iter_mut().enumerate().for_each(|(row, own)| *own = cell(row));
        let values = &finite[..values.len()];
        if squared {
            self.add_terms(part, values, &cells, |bits| double(bits).finite().squared()[0]);
            self.add_terms(part, values, &cells, |bits| double(bits).finite().squared()[1]);
        } else {
            self.add_terms(part, values, &cells, |bits| double(bits).finite().scaled());
        }
    }

    #[inline(always)]
    fn add_terms(&mut self, part: usize, values: &[u64], cells: &[usize], term: impl Fn(u64) -> Scaled<Native>) {
        let (mut lows, mut highs, mut limbs) = ([0; TILE], [0; TILE], [0; TILE]);
        // A zero has limb -1 and end 0, which widen nothing.
        let (start, end) = vectorised(
            #[inline(always)]
            || {
                let (mut start, mut end) = (u32::MAX, 0);
                for (&bits, ((low, high), limb)) in values.iter().zip(lows.iter_mut().zip(&mut highs).zip(&mut limbs)) {
                    let term = term(bits);
                    (*low, *high) = (term.within_limb().low.get(), term.within_limb().high.get());
                    *limb = term.value.eq(0).select(u32::MAX, term.limb()).get();
                    (start, end) = (start.min(*limb), end.max(limb.wrapping_add(1)));
                }
                (start, end)
            },
        );
        if start > end {
            return;
        }
        self.cover(part, start..end + 2);
        let (first, width, words) = (self.place(part, start), self.width, self.words_mut());
        for ((&cell, limb), (low, high)) in cells[..values.len()].iter().zip(limbs).zip(lows.into_iter().zip(highs)) {
            let words = &mut words[cell * width + first + (limb.min(end - 1) - start) as usize..][..3];
            words.iter_mut().zip([low & 0xffff_ffff, low >> 32, high]).for_each(|(word, digit)| *word += digit as i64);
        }
    }
}

/// The limbs in which the terms of the finite values start.
pub fn window_of(values: &[u64], squared: bool) -> Window {
    let (least, greatest) = vectorised(
        #[inline(always)]
        || {
            let counts = |&bits: &u64| double(bits).is_finite().get() && !double(bits).is_zero().get();
            values
                .iter()
                .map(|bits| if counts(bits) { bits << 1 >> 1 } else { 0 })
                .fold((u64::MAX, 0), |(least, greatest), bits| (least.min(bits.wrapping_sub(1)), greatest.max(bits)))
        },
    );
    let terms = |bits| double(bits).finite().terms(squared);
    if greatest == 0 {
        Window::default()
    } else {
        terms(least + 1)[0].limb().get()..terms(greatest)[usize::from(squared)].limb().get() + 1
    }
}
