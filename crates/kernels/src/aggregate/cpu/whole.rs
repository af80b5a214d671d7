//! Adds all the rows of a batch to the one cell of an aggregation without keys.

use std::convert::identity;

use super::batch::Batch;
use super::cells::{Cells, DIGIT_BITS};
use super::champion::compete;
use super::digits::{Digits, rounded_square, square_error};
use crate::aggregate::accumulator::{Accumulator, SUBNORMAL_BITS, Term};
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;

impl Cells<'_> {
    pub fn add_all(&mut self, batch: &impl Batch) {
        // No sum has as many terms as a tile may have rows.
        self.make_room(TILE);
        for (part, accumulator) in self.accumulators.iter().enumerate() {
            match *accumulator {
                Accumulator::Count(lane) => {
                    let count = count(Bits { words: &batch.bits(lane), len: batch.len() });
                    self.add_digit(part, 0, 0, count as i64);
                }
                Accumulator::Max { lane, .. } => {
                    let place = self.place(part, 0);
                    let word = &mut self.words_mut()[place];
                    *word = maximum(batch.words(lane), batch.trickle()).max(*word as u64) as i64;
                }
                Accumulator::Sum(ref terms) => {
                    for &Term { lane, limb } in terms {
                        self.add_wide(part, limb, sum(batch.words(lane), lane.element.is_signed(), batch.trickle()));
                    }
                }
                Accumulator::FloatSum { lane, squared } => {
                    self.with_usual(part, batch.words(lane), &|_| 0, |cells, values| {
                        if cells.add_floats(part, values, squared, &mut batch.trickle()).is_none() {
                            cells.add_by_bits(part, values, squared, &|_| 0);
                        }
                    })
                }
                Accumulator::Best { value, candidate, greatest } => {
                    compete(&mut self.parts[part].champions, batch, value, candidate, greatest, |_| 0);
                }
            }
        }
    }

    fn add_wide(&mut self, part: usize, mut limb: u32, mut number: i128) {
        while number != 0 {
            let digit = if number.unsigned_abs() >> DIGIT_BITS == 0 { number as i64 } else { (number as u32).into() };
            if digit != 0 {
                self.add_digit(part, 0, limb, digit);
            }
            (limb, number) = (limb + 1, (number - i128::from(digit)) >> 32);
        }
    }

    /// Adds nothing unless floating-point arithmetic can cut all the values into [`Digits`].
    fn add_floats(&mut self, part: usize, values: &[u64], squared: bool, ahead: &mut Trickle) -> Option<()> {
        let (values, known) = (bytemuck::cast_slice(values), &mut self.parts[part].cutter.whole);
        let sums = if squared {
            let rounded = Digits::sum(&mut known[0], values, rounded_square, ahead)?;
            [rounded, Digits::sum(&mut known[1], values, square_error, ahead)?]
        } else {
            [Digits::sum(&mut known[0], values, identity, ahead)?, [(0, 0); 2]]
        };
        for &(sum, unit) in sums.as_flattened() {
            let position = (unit + (SUBNORMAL_BITS << u32::from(squared)) as i32) as u32;
            self.add_wide(part, position / 32, i128::from(sum) << (position % 32));
        }
        Some(())
    }
}

fn count(bits: Bits) -> u64 {
    vectorised(
        #[inline(always)]
        || bits.count() as u64,
    )
}

fn maximum(words: &[u64], mut ahead: Trickle) -> u64 {
    vectorised(
        #[inline(always)]
        || ahead.fold(words, 0, |maximum, block| block.iter().copied().fold(maximum, u64::max)),
    )
}

/// The sum of a tile. The upper halves' sum tells how often the plain one wrapped.
fn sum(words: &[u64], signed: bool, mut ahead: Trickle) -> i128 {
    let bias = u64::from(signed) << 63;
    let add = |(all, upper): (u64, u64), word: &u64| (all.wrapping_add(word ^ bias), upper + ((word ^ bias) >> 32));
    let (wrapped, upper) = vectorised(
        #[inline(always)]
        || ahead.fold(words, (0, 0), |sums, block| block.iter().fold(sums, add)),
    );
    (i128::from(upper) << 32) + i128::from(wrapped.wrapping_sub(upper << 32)) - i128::from(bias) * words.len() as i128
}
