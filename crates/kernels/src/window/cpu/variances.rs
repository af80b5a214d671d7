//! A block's variances, from sums of 128 bits and sums of squares of 256.

use twinarrow_ir::{Native, Wide};

use super::doubles::{Split, can_round};
use super::{Block, Totals};

/// A two's complement 256-bit integer, whose arithmetic wraps.
#[derive(Clone, Copy)]
pub struct Quad {
    low: u128,
    high: u128,
}

impl Quad {
    #[inline(always)]
    pub fn from_words([a, b, c, d]: [u64; 4]) -> Self {
        Self { low: u128::from(b) << 64 | u128::from(a), high: u128::from(d) << 64 | u128::from(c) }
    }

    #[inline(always)]
    pub fn words(self) -> [u64; 4] {
        [self.low as u64, (self.low >> 64) as u64, self.high as u64, (self.high >> 64) as u64]
    }

    #[inline(always)]
    fn product(a: i128, b: i128) -> Self {
        let (low, high) = (a as u128).carrying_mul(b as u128, 0);
        Self { low, high: high.wrapping_sub((a >> 127 & b) as u128).wrapping_sub((b >> 127 & a) as u128) }
    }

    #[inline(always)]
    fn times(self, factor: u64) -> Self {
        let (low, carry) = self.low.carrying_mul(factor.into(), 0);
        Self { low, high: self.high.wrapping_mul(factor.into()).wrapping_add(carry) }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self { low, high: self.high.wrapping_add(other.high).wrapping_add(carry.into()) }
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        let (low, borrow) = self.low.overflowing_sub(other.low);
        Self { low, high: self.high.wrapping_sub(other.high).wrapping_sub(borrow.into()) }
    }
}

/// `count * squares - sum^2` for each row of a block, by word. The fifth words are zeros.
pub struct Spreads([Block; 5]);

impl Spreads {
    pub const ZERO: Self = Self([[0; _]; 5]);

    /// Becomes those after each row, and returns the last sum and sum of squares.
    #[inline(always)]
    pub fn accumulate(
        &mut self,
        (sum, mut squares): (Wide<Native>, Quad),
        [entering, leaving]: [&Totals; 2],
        counts: &Block,
    ) -> (Wide<Native>, Quad) {
        let mut sum = sum.get();
        for (place, &count) in counts.iter().enumerate() {
            let (new, old) = (entering.get(place).get(), leaving.get(place).get());
            sum = sum.wrapping_add(new - old);
            squares = squares.plus(Quad::product(new - old, new + old));
            let spread = squares.times(count).minus(Quad::product(sum, sum));
            self.0.iter_mut().zip(spread.words()).for_each(|(words, word)| words[place] = word);
        }
        (Wide::lit(sum), squares)
    }

    /// Divides them by `count * (count - ddof) * unit`, unless they are too unlike in size to be shortened alike.
    #[inline(always)]
    pub fn variances(&self, lowest_bit: i32, counts: &Block, [ddof, unit]: [u64; 2], results: &mut Block) -> bool {
        let all = Quad::from_words(std::array::from_fn(|word| self.0[word].iter().fold(0, |all, word| all | word)));
        let dropped = if all.high > 0 { 129 - all.high.leading_zeros() } else { (all.low >> 127) as u32 };
        let (skipped, by, lowest_bit) = (dropped as usize / 64, dropped % 64, lowest_bit + dropped as i32);
        let (kept, lesser) =
            (&self.0[skipped..][..3], [0, 1].map(|word| &self.0[if word < skipped { word } else { 4 }]));

        let (mut shortened, mut divisors, mut too_short) = (Totals::ZERO, *counts, 0);
        for place in 0..counts.len() {
            let word = |index: usize| kept[index][place] >> by | kept[index + 1][place] << 1 << (63 - by);
            let inexact = u64::from(kept[0][place] << 1 << (63 - by) | lesser[0][place] | lesser[1][place] != 0);
            (shortened.low[place], shortened.high[place]) = (word(0) | inexact, word(1));
            too_short |= inexact & u64::from(word(1) >> (Totals::KEPT_BITS - 64) == 0);
            divisors[place] = counts[place].wrapping_mul(counts[place].wrapping_sub(ddof));
        }
        let most = counts[0] + counts.len() as u64;
        if too_short != 0 || !can_round(lowest_bit, most.saturating_mul(most).saturating_mul(unit)) {
            return false;
        }
        shortened.divide(lowest_bit, (&divisors, unit), results);
        true
    }
}
