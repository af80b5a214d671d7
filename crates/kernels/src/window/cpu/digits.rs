//! The quickest form of a block's running sums: two signed digits that carry only at the end. It holds 102 bits.

use twinarrow_ir::{Native, Wide};

use super::doubles::{Split, power_of_two, to_double};
use super::{Block, Change};

const DIGIT_BITS: u32 = 51;
const DIGIT: u64 = (1 << DIGIT_BITS) - 1;

pub struct Digits {
    /// It has 2^51 added, so that it is natural and below 2^52.
    upper: Block,
    lower: Block,
}

impl Digits {
    pub const ZERO: Self = Self { upper: [0; _], lower: [0; _] };

    /// Becomes the sums of doubles that count in `2^lowest_bit`, unless they are too long or not finite.
    #[inline(always)]
    pub fn add_doubles(&mut self, before: Wide<Native>, change: Change, lowest_bit: i32) -> bool {
        // Adding one of these to a smaller double leaves that in the low bits of the sum, in whole units of a digit.
        let [upper, lower] = [DIGIT_BITS, 0].map(|bit| 1.5 * power_of_two(i64::from(lowest_bit) + i64::from(bit) + 52));
        let limit = power_of_two(i64::from(lowest_bit) + 2 * i64::from(DIGIT_BITS));
        self.add(
            before,
            change,
            #[inline(always)]
            |word| {
                let value = f64::from_bits(word);
                let head = value + upper;
                (head.to_bits(), (value - (head - upper) + lower).to_bits(), value.abs() < limit)
            },
        )
    }

    /// Becomes the sums of integers, unless they are too long.
    #[inline(always)]
    pub fn add_integers(&mut self, before: Wide<Native>, change: Change, is_signed: bool) -> bool {
        let to_natural = u64::from(is_signed) << 63;
        self.add(before, change, |word| ((word ^ to_natural) >> DIGIT_BITS, word & DIGIT, true))
    }

    /// `cut` gives a value's digits, each plus some constant, and whether they hold it.
    #[inline(always)]
    fn add(&mut self, before: Wide<Native>, change: Change, cut: impl Fn(u64) -> (u64, u64, bool)) -> bool {
        let (before, leaving) = (before.get().wrapping_add(1 << (2 * DIGIT_BITS)), change.leaving.unwrap_or(&[0; _]));
        let mut excess = u64::from(before >> (2 * DIGIT_BITS + 1) != 0);
        for (place, (&entering, &leaving)) in change.entering.iter().zip(leaving).enumerate() {
            let (new, old) = (cut(entering), cut(leaving));
            (self.upper[place], self.lower[place]) = (new.0.wrapping_sub(old.0), new.1.wrapping_sub(old.1));
            excess |= u64::from(!(new.2 & old.2));
        }
        let (mut upper, mut lower) = ((before >> DIGIT_BITS) as u64, before as u64 & DIGIT);
        for (own_upper, own_lower) in self.upper.iter_mut().zip(&mut self.lower) {
            (upper, lower) = (upper.wrapping_add(*own_upper), lower.wrapping_add(*own_lower));
            (*own_upper, *own_lower) = (upper, lower);
        }
        for (upper, lower) in self.upper.iter_mut().zip(&mut self.lower) {
            (*upper, *lower) = (upper.wrapping_add((*lower as i64 >> DIGIT_BITS) as u64), *lower & DIGIT);
            excess |= *upper >> (DIGIT_BITS + 1);
        }
        excess == 0
    }

    #[inline(always)]
    pub fn last(&self) -> Wide<Native> {
        let ([.., upper], [.., lower]) = (self.upper, self.lower);
        Wide::lit(((i128::from(upper) - (1 << DIGIT_BITS)) << DIGIT_BITS) + i128::from(lower))
    }

    /// The sums as `i64`s, and whether they all fit.
    #[inline(always)]
    pub fn to_integers(&self, results: &mut Block) -> bool {
        let mut excess = 0;
        for ((result, &upper), &lower) in results.iter_mut().zip(&self.upper).zip(&self.lower) {
            *result = upper << DIGIT_BITS | lower;
            excess |= upper.wrapping_sub((1 << DIGIT_BITS) - (1 << (63 - DIGIT_BITS))) >> (64 - DIGIT_BITS);
        }
        excess == 0
    }
}

impl Split for Digits {
    #[inline(always)]
    fn split(&self, place: usize, lowest_bit: i32) -> (f64, f64, f64) {
        let radix = power_of_two(DIGIT_BITS.into());
        ((to_double(self.upper[place]) - radix) * radix, to_double(self.lower[place]), power_of_two(lowest_bit.into()))
    }
}
