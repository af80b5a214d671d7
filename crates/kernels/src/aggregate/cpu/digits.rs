//! Cuts doubles into two integer digits exactly, with a few vector additions.
//!
//! Adding a constant whose last place is the unit rounds a value to that unit, and leaves the digit in the low bits
//! of the sum. What rounding took away goes the same way into the second digit.

use std::mem::MaybeUninit;

use crate::cpu::TILE;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;

/// Two digits below `2^bits` in magnitude, worth `2^unit` and `2^(unit - bits)`.
#[derive(Clone, Copy)]
pub struct Digits {
    unit: i32,
    bits: i32,
}

impl Digits {
    /// The finest digits that hold the largest of these values, with a bit to spare. None near the ends of the range.
    pub fn fitting(values: &[f64], bits: i32) -> Option<Self> {
        let exponent = vectorised(
            #[inline(always)]
            || values.iter().map(|value| (value.to_bits() >> 52) as i32 & 0x7ff).fold(0, i32::max) - 1023,
        );
        // Zeros suit any unit.
        let exponent = if exponent == -1023 { 0 } else { exponent };
        (exponent.abs() < 900).then_some(Self { unit: exponent + 2 - bits, bits })
    }

    pub fn units(self) -> [i32; 2] {
        [self.unit, self.unit - self.bits]
    }

    /// Folds each value's digits into `state`, and returns it if all were exact.
    #[inline(always)]
    fn fold<S>(self, values: &[f64], state: S, mut step: impl FnMut(S, usize, [i64; 2]) -> S) -> Option<S> {
        let rounders = self.units().map(|unit| f64::from_bits(((unit + 1075) as u64) << 52 | 1 << 51));
        let (mut state, mut magnitudes, mut remainders) = (state, 0, 0);
        for (row, &value) in values.iter().enumerate() {
            let upper = value + rounders[0];
            let rest = value - (upper - rounders[0]);
            let lower = rest + rounders[1];
            let digits = [(upper, rounders[0]), (lower, rounders[1])]
                .map(|(sum, rounder)| sum.to_bits().wrapping_sub(rounder.to_bits()));
            magnitudes |= digits[0].wrapping_add(1 << self.bits);
            remainders |= (rest - (lower - rounders[1])).to_bits();
            state = step(state, row, digits.map(|digit| digit as i64));
        }
        (magnitudes >> (self.bits + 1) == 0 && remainders << 1 == 0).then_some(state)
    }

    /// The sums of a tile's digits, if each value is exactly two.
    pub fn sum(self, values: &[f64], ahead: &mut Trickle) -> Option<[i64; 2]> {
        let add =
            |sums: [i64; 2], _, digits: [i64; 2]| [sums[0].wrapping_add(digits[0]), sums[1].wrapping_add(digits[1])];
        vectorised(
            #[inline(always)]
            || {
                ahead.fold(
                    values,
                    Some([0; 2]),
                    #[inline(always)]
                    |sums, block| self.fold(block, sums?, add),
                )
            },
        )
    }

    /// Writes each value's digits, and says whether all were exact.
    pub fn cut(self, values: &[f64], pairs: &mut [MaybeUninit<[i64; 2]>]) -> bool {
        let pairs = pairs[..values.len()].as_mut_ptr();
        // SAFETY: there is a pair for each value.
        let write = move |(), row, digits| unsafe { pairs.add(row).write(MaybeUninit::new(digits)) };
        vectorised(
            #[inline(always)]
            move || self.fold(values, (), write).is_some(),
        )
    }
}

/// Writes each rounded square and what rounding took from it, and says whether none was too small for that.
pub fn square_halves(values: &[f64], [rounded, errors]: &mut [[f64; TILE]; 2]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut inexact = 0u64;
            for (&value, (rounded, error)) in values.iter().zip(rounded.iter_mut().zip(errors)) {
                *rounded = value * value;
                *error = value.mul_add(value, -*rounded);
                inexact |= if *rounded < 1e-250 { value.to_bits() } else { 0 };
            }
            inexact << 1 == 0
        },
    )
}
