//! The quickest form of a block's running sums: two signed digits that carry only at the end. It holds 102 bits.

use twinarrow_ir::{Native, Wide};

use super::doubles::{Split, power_of_two, to_double};
use super::{Block, Change};

const DIGIT_BITS: u32 = 51;
const DIGIT: u64 = (1 << DIGIT_BITS) - 1;

pub struct Digits {
    /// In a sum it has 2^51 added, so that it is natural and below 2^52.
    upper: Block,
    lower: Block,
}

impl Digits {
    pub const ZERO: Self = Self { upper: [0; _], lower: [0; _] };

    /// Becomes each row's change in doubles that count in `2^lowest_bit`, and tells whether they are short and finite.
    #[inline(always)]
    pub fn cut_doubles(&mut self, change: Change, lowest_bit: i32) -> bool {
        // Adding one of these to a smaller double leaves that in the low bits of the sum, in whole units of a digit.
        let [upper, lower] = [DIGIT_BITS, 0].map(|bit| 1.5 * power_of_two(i64::from(lowest_bit) + i64::from(bit) + 52));
        let limit = power_of_two(i64::from(lowest_bit) + 2 * i64::from(DIGIT_BITS));
        self.cut(
            change,
            #[inline(always)]
            |word| {
                let value = f64::from_bits(word);
                let head = value + upper;
                (head.to_bits(), (value - (head - upper) + lower).to_bits(), value.abs() < limit)
            },
        )
    }

    /// The same for integers.
    #[inline(always)]
    pub fn cut_integers(&mut self, change: Change, is_signed: bool) -> bool {
        let to_natural = u64::from(is_signed) << 63;
        self.cut(change, |word| ((word ^ to_natural) >> DIGIT_BITS, word & DIGIT, true))
    }

    /// `cut` gives a value's digits, each plus some constant, and whether they hold it.
    #[inline(always)]
    fn cut(&mut self, change: Change, cut: impl Fn(u64) -> (u64, u64, bool)) -> bool {
        let (mut excess, zero) = (0, cut(0));
        let mut set = |place: usize, new: (u64, u64, bool), old: (u64, u64, bool)| {
            (self.upper[place], self.lower[place]) = (new.0.wrapping_sub(old.0), new.1.wrapping_sub(old.1));
            excess |= u64::from(!(new.2 & old.2));
        };
        if let Some(leaving) = change.leaving {
            for (place, (&entering, &leaving)) in change.entering.iter().zip(leaving).enumerate() {
                set(place, cut(entering), cut(leaving));
            }
        } else {
            for (place, &entering) in change.entering.iter().enumerate() {
                set(place, cut(entering), zero);
            }
        }
        excess == 0
    }

    /// All the changes together.
    #[inline(always)]
    pub fn total(&self) -> Wide<Native> {
        let total =
            |digits: &Block| i128::from(digits.iter().fold(0, |total, &digit| digit.wrapping_add(total)) as i64);
        Wide::lit((total(&self.upper) << DIGIT_BITS) + total(&self.lower))
    }

    /// Turns the changes into the sums after each row, and tells whether those fit.
    #[inline(always)]
    pub fn accumulate(&mut self, before: Wide<Native>) -> bool {
        let before = before.get().wrapping_add(1 << (2 * DIGIT_BITS));
        if before >> (2 * DIGIT_BITS + 1) != 0 {
            return false;
        }
        let mut excess = 0;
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
