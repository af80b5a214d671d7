//! Cuts doubles into integer digits exactly, with a few vector additions.
//!
//! Adding a constant whose last place is the unit rounds a value to that unit, and leaves the digit in the low bits
//! of the sum. What rounding took away goes the same way into the next digit.

use std::convert::identity;

use super::cells::DIGIT_BITS;
use crate::aggregate::accumulator::SUBNORMAL_BITS;
use crate::cpu::TILE;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;

/// Those of the square of a value that has half as many.
pub const MOST_DIGITS: usize = 8;

/// A digit for each row. The spare line keeps equal rows of different columns in different cache sets.
#[repr(C, align(64))]
pub struct DigitColumn(pub [i64; TILE + 8]);

impl Default for DigitColumn {
    fn default() -> Self {
        Self([0; _])
    }
}

/// What rounds a value to a multiple of `2^unit`.
#[inline(always)]
fn rounder(unit: i32) -> f64 {
    f64::from_bits(((unit + 1075) as u64) << 52 | 1 << 51)
}

/// A value's digits, in the order of their ascending `rounders`, and the bits of what is left.
#[inline(always)]
fn digits_of<const N: usize>(mut value: f64, rounders: [f64; N]) -> ([i64; N], u64) {
    let mut digits = [0; N];
    for step in 0..N {
        let (at, rounder) = (N - 1 - step, rounders[N - 1 - step]);
        let sum = value + rounder;
        digits[at] = sum.to_bits().wrapping_sub(rounder.to_bits()) as i64;
        value -= sum - rounder;
    }
    (digits, value.to_bits())
}

/// The power of two below which all the terms are in magnitude.
fn ceiling(values: &[f64], term: impl Fn(f64) -> f64) -> i32 {
    vectorised(
        #[inline(always)]
        || values.iter().map(|&value| (term(value).to_bits() >> 52) as i32 & 0x7ff).fold(0, i32::max) - 1022,
    )
}

/// Two digits that are as wide as a tile's sum allows, of which the upper is worth `2^unit`.
#[derive(Clone, Copy)]
pub struct Digits {
    unit: i32,
}

impl Digits {
    const BITS: i32 = 51;

    /// The sum of each digit, with its unit, if each value's term is exactly two. Those that served last are tried first.
    pub fn sum(
        known: &mut Option<Self>,
        values: &[f64],
        term: impl Fn(f64) -> f64 + Copy,
        ahead: &mut Trickle,
    ) -> Option<[(i64, i32); 2]> {
        let sums = known.and_then(|digits| digits.try_sum(values, term, ahead));
        sums.or_else(|| known.insert(Self::below(ceiling(values, term))?).try_sum(values, term, ahead))
    }

    /// The finest digits that reach this power of two, with a bit to spare. None near the ends of the range.
    fn below(ceiling: i32) -> Option<Self> {
        // Zeros suit any unit.
        let ceiling = if ceiling > -1022 { ceiling } else { 0 };
        (ceiling.abs() < 900).then_some(Self { unit: ceiling + 1 - Self::BITS })
    }

    fn try_sum(self, values: &[f64], term: impl Fn(f64) -> f64, ahead: &mut Trickle) -> Option<[(i64, i32); 2]> {
        let units = [self.unit - Self::BITS, self.unit];
        let (sums, magnitudes, remainders) = vectorised(
            #[inline(always)]
            || {
                ahead.fold(
                    values,
                    ([0i64; 2], 0, 0),
                    #[inline(always)]
                    |(mut sums, mut magnitudes, mut remainders), block| {
                        for &value in block {
                            let ([low, high], rest) = digits_of(term(value), units.map(rounder));
                            sums = [sums[0].wrapping_add(low), sums[1].wrapping_add(high)];
                            magnitudes |= high.wrapping_add(1 << Self::BITS);
                            remainders |= rest;
                        }
                        (sums, magnitudes, remainders)
                    },
                )
            },
        );
        (magnitudes >> (Self::BITS + 1) == 0 && remainders << 1 == 0).then(|| [0, 1].map(|at| (sums[at], units[at])))
    }
}

/// Cuts one float sum's tiles, and remembers what served the last.
#[derive(Default)]
pub struct Cutter {
    /// For the values, or for the two halves of their squares.
    pub whole: [Option<Digits>; 2],
    /// The limb of the top digit, and the number of digits. There are none before the first tile.
    top: u32,
    len: u32,
    /// Tiles not to try, since one could not be cut.
    rest: u32,
}

impl Cutter {
    /// Fills columns with a digit for each of some consecutive limbs, of the values or of their squares. Returns each
    /// column's limb, unless it has only zeros. Nothing, if the values are too far apart or not finite.
    pub fn cut(
        &mut self,
        values: &[u64],
        squared: bool,
        columns: &mut [DigitColumn],
    ) -> Option<impl Iterator<Item = Option<u32>> + use<>> {
        let values: &[f64] = bytemuck::cast_slice(values);
        if self.rest > 0 {
            self.rest -= 1;
            return None;
        }
        let known = (self.len > 0).then(|| self.try_cut(values, squared, columns)).flatten();
        let cut = known.or_else(|| {
            let bits = ceiling(values, identity) + SUBNORMAL_BITS as i32 + 1 - top_bits(squared) as i32;
            (2..=MOST_DIGITS as u32 / 2).find_map(|len| {
                (self.top, self.len) = ((bits as u32).div_ceil(32).clamp(len - 1, 63), len);
                self.try_cut(values, squared, columns)
            })
        });
        if cut.is_none() {
            (self.len, self.rest) = (0, 7);
        }
        let (lowest, any) = cut?;
        Some((lowest..).zip(any).map(|(limb, any)| (any != 0).then_some(limb)))
    }

    /// The first column's limb, and the bits that any digit of each column has.
    fn try_cut(
        &mut self,
        values: &[f64],
        squared: bool,
        columns: &mut [DigitColumn],
    ) -> Option<(u32, [i64; MOST_DIGITS])> {
        let lowest = self.top + 1 - self.len;
        let cut = match (self.len, squared) {
            (2, false) => cut::<2, 2>,
            (3, false) => cut::<3, 3>,
            (_, false) => cut::<4, 4>,
            (2, true) => cut::<2, 4>,
            (3, true) => cut::<3, 6>,
            (_, true) => cut::<4, 8>,
        };
        let (any, needs_lowest) = cut(values, lowest, columns)?;
        self.len -= u32::from(self.len > 2 && !needs_lowest);
        Some((lowest << u32::from(squared), any))
    }
}

/// Digits that are multiplied must be `i32`s.
const fn top_bits(squared: bool) -> u32 {
    if squared { 31 } else { DIGIT_BITS }
}

/// Cuts each value into `N` digits from limb `lowest` up. It writes those if `M` is `N`, and else the `M` of its square.
/// Returns the bits that each column has, and whether any value has a lowest digit.
fn cut<const N: usize, const M: usize>(
    values: &[f64],
    lowest: u32,
    columns: &mut [DigitColumn],
) -> Option<([i64; MOST_DIGITS], bool)> {
    let rounders: [f64; N] =
        std::array::from_fn(|at| rounder(32 * (lowest as i32 + at as i32) - SUBNORMAL_BITS as i32));
    let (columns, bits) = (columns.first_chunk_mut::<M>().expect("there are enough columns"), top_bits(M > N));
    let values = &values[..values.len().min(TILE)];
    vectorised(
        #[inline(always)]
        move || {
            let (mut any, mut lowest_bits, mut magnitudes, mut remainders) = ([0; MOST_DIGITS], 0, 0, 0);
            for (row, &value) in values.iter().enumerate() {
                let (digits, rest) = digits_of(value, rounders);
                let bounded = if M > N { &digits[..] } else { &digits[N - 1..] };
                magnitudes = bounded.iter().fold(magnitudes, |all, digit| all | digit.wrapping_add(1 << bits));
                (lowest_bits, remainders) = (lowest_bits | digits[0], remainders | rest);
                let written: [i64; M] = if M > N { square(digits) } else { std::array::from_fn(|at| digits[at]) };
                for at in 0..M {
                    columns[at].0[row] = written[at];
                    any[at] |= written[at];
                }
            }
            (magnitudes >> (bits + 1) == 0 && remainders << 1 == 0).then_some((any, lowest_bits != 0))
        },
    )
}

/// The digits of the square of a number whose own are `i32`s.
#[inline(always)]
fn square<const N: usize, const M: usize>(digits: [i64; N]) -> [i64; M] {
    let mut square = [0; M];
    for a in 0..N {
        for b in a..N {
            let (product, twice) = (i64::from(digits[a] as i32) * i64::from(digits[b] as i32), u32::from(a < b));
            square[a + b] += (product & 0xffff_ffff) << twice;
            square[a + b + 1] += (product >> 32) << twice;
        }
    }
    square
}

#[inline(always)]
pub fn rounded_square(value: f64) -> f64 {
    value * value
}

/// What rounding took from the square. Where that might underflow it is NaN, which no digits hold.
#[inline(always)]
pub fn square_error(value: f64) -> f64 {
    let rounded = rounded_square(value);
    if (rounded < 1e-250) & (value != 0.0) { f64::NAN } else { value.mul_add(value, -rounded) }
}
