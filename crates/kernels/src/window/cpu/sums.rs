//! A block's running 128-bit sums. Only the additions are done row by row.

use twinarrow_ir::{Native, V, Wide};

use super::Block;
use super::doubles::{Split, power_of_two, to_double};
use crate::exact::Format;

/// What enters and leaves the window at each row of a block, with zero for a null.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub entering: &'a Block,
    pub leaving: Option<&'a Block>,
}

/// A 128-bit integer for each row of a block.
pub struct Totals {
    pub low: Block,
    pub high: Block,
}

const FRACTION: u64 = (1 << 52) - 1;

impl Totals {
    pub const ZERO: Self = Self { low: [0; _], high: [0; _] };

    /// The bits that a sum must keep, if a last one is to stand for all the rest.
    pub const KEPT_BITS: u32 = 91;

    #[inline(always)]
    pub fn get(&self, place: usize) -> Wide<Native> {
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

    /// Becomes the sums after each row, from the values that enter.
    #[inline(always)]
    pub fn accumulate(&mut self, before: Wide<Native>, leaving: &Self) {
        let mut sum = before.get();
        for place in 0..self.low.len() {
            sum = sum.wrapping_add(self.get(place).get().wrapping_sub(leaving.get(place).get()));
            self.set(place, sum);
        }
    }

    #[inline(always)]
    pub fn set_to_integers(&mut self, words: &Block, is_signed: bool) {
        self.low = *words;
        for (high, word) in self.high.iter_mut().zip(words) {
            *high = (word >> 63 & u64::from(is_signed)).wrapping_neg();
        }
    }

    /// Tells whether they are all finite. If not, it is junk.
    #[inline(always)]
    pub fn set_to_floats(&mut self, words: &Block, format: Format, least_exponent: u64) -> bool {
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
}

impl Split for Totals {
    /// A sum that is too long keeps at least [`KEPT_BITS`](Self::KEPT_BITS).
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
}
