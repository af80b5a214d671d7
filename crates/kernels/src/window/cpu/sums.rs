//! A block's running 128-bit sums. Only the additions are done row by row: values become integers, and sums become
//! doubles, in vector loops that leave the rounding to the hardware.

use twinarrow_ir::{Native, V, Wide};

use super::Block;
use crate::window::floats::Format;

/// What enters and leaves the window at each row of a block, with zero for a null.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub entering: &'a Block,
    pub leaving: Option<&'a Block>,
}

/// A 128-bit integer for each row of a block.
pub struct Totals {
    pub low: Block,
    high: Block,
}

const FRACTION: u64 = (1 << 52) - 1;

#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// An integer below 2^52 as a double. Before AVX-512 there is no instruction for it.
#[inline(always)]
fn to_double(integer: u64) -> f64 {
    f64::from_bits(power_of_two(52).to_bits() | integer) - power_of_two(52)
}

impl Totals {
    pub const ZERO: Self = Self { low: [0; _], high: [0; _] };

    /// Whether sums that count in this power of two, of up to `rows` rows, are rounded rightly here. Counts must be
    /// short, and no mean subnormal.
    #[inline(always)]
    pub fn can_round(lowest_bit: i32, rows: u64) -> bool {
        rows < 1 << 34 && lowest_bit > f64::MIN_EXP + 34
    }

    #[inline(always)]
    fn get(&self, place: usize) -> Wide<Native> {
        Wide { low: V::lit(self.low[place]), high: V::lit(self.high[place]) }
    }

    #[inline(always)]
    fn set(&mut self, place: usize, value: i128) {
        (self.low[place], self.high[place]) = (value as u64, (value >> 64) as u64);
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Wide<Native>> {
        (0..self.low.len()).map(|place| self.get(place))
    }

    #[inline(always)]
    pub fn last(&self) -> Wide<Native> {
        self.get(self.low.len() - 1)
    }

    /// Becomes the sums after each row.
    #[inline(always)]
    pub fn add_integers(&mut self, before: Wide<Native>, Change { entering, leaving }: Change, is_signed: bool) {
        let (mut sum, leaving) = (before.get(), leaving.unwrap_or(&[0; _]));
        let value = |word: u64| if is_signed { i128::from(word as i64) } else { i128::from(word) };
        for (place, (&entering, &leaving)) in entering.iter().zip(leaving).enumerate() {
            sum = sum.wrapping_add(value(entering) - value(leaving));
            self.set(place, sum);
        }
    }

    /// Becomes the sums after each row, and tells whether all the values were finite. If not, they are junk.
    #[inline(always)]
    pub fn add_floats(&mut self, before: Wide<Native>, change: Change, format: Format, least_exponent: u64) -> bool {
        let (mut sum, mut left) = (before.get(), Self::ZERO);
        let is_finite = self.set_to_floats(change.entering, format, least_exponent);
        if let Some(leaving) = change.leaving {
            // Each of these is finite, unless it entered in this block.
            left.set_to_floats(leaving, format, least_exponent);
        }
        for place in 0..self.low.len() {
            sum = sum.wrapping_add(self.get(place).get().wrapping_sub(left.get(place).get()));
            self.set(place, sum);
        }
        is_finite
    }

    #[inline(always)]
    fn set_to_floats(&mut self, words: &Block, format: Format, least_exponent: u64) -> bool {
        let mut special = 0;
        for (place, &word) in words.iter().enumerate() {
            let float = format.unpack::<Native>(V::lit(word));
            let (sign, digits) = (u64::from(float.is_negative.get()).wrapping_neg(), float.digits.get());
            let position = float.exponent.get().wrapping_sub(least_exponent);
            let shifted = digits << (position % 64);
            let (low, high) = if position < 64 { (shifted, digits >> 1 >> (63 - position)) } else { (0, shifted) };
            self.low[place] = (low ^ sign).wrapping_sub(sign);
            self.high[place] = (high ^ sign).wrapping_add(sign & u64::from(low == 0));
            special |= u64::from(float.is_special.get());
        }
        special == 0
    }

    /// A sum as two doubles that do not overlap, and the power of two that they count in.
    ///
    /// They hold 104 bits. A longer sum keeps at least 90, and a last one that stands for all the rest.
    #[inline(always)]
    fn split(&self, place: usize, lowest_bit: i32) -> (f64, f64, f64) {
        let (low, high) = (self.low[place], self.high[place]);
        let sign = (high >> 63).wrapping_neg();
        let size = (high ^ sign) as i64;
        let dropped: u64 = if size >= 1 << 51 { 24 } else { u64::from(size >= 1 << 39) * 12 };
        let lower = (low >> dropped | high << 1 << (63 - dropped)) & FRACTION;
        let lower = lower | u64::from(low >> dropped << dropped != low);
        // Adding 2^51 makes the signed upper part natural.
        let upper = ((high << 12 | low >> 52) >> dropped | high >> 52 << 1 << (63 - dropped)) & FRACTION ^ 1 << 51;
        let upper = (to_double(upper) - power_of_two(51)) * power_of_two(52);
        (upper, to_double(lower), power_of_two(i64::from(lowest_bit) + dropped as i64))
    }

    #[inline(always)]
    pub fn round(&self, lowest_bit: i32, results: &mut Block) {
        for (place, result) in results.iter_mut().enumerate() {
            let (upper, lower, unit) = self.split(place, lowest_bit);
            *result = ((upper + lower) * unit).to_bits();
        }
    }

    #[inline(always)]
    pub fn means(&self, lowest_bit: i32, counts: &Block, results: &mut Block) {
        for (place, (result, &count)) in results.iter_mut().zip(counts).enumerate() {
            let ((upper, lower, unit), count) =
                (self.split(place, lowest_bit), to_double(count | u64::from(count == 0)));
            let sum = upper + lower;
            let estimate = sum / count;
            // This is exact. Dividing it can be inexact, but lands on a tie only when the mean is one.
            let remainder = (-estimate).mul_add(count, sum) + (lower - (sum - upper));
            *result = ((estimate + remainder / count) * unit).to_bits();
        }
    }
}
