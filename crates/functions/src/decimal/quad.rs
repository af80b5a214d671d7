//! Unsigned 256-bit integers, which hold the product of two decimals on its way to a quotient.

use twinarrow_ir::{Machine, V, Var, Wide};

use super::long::Long;

pub(super) type Quad<M> = Long<M, 4>;

/// A value and a flag.
pub(super) type Flagged<M> = (Wide<M>, V<M, bool>);

/// The result of one arm. The other is not run.
#[inline(always)]
pub(super) fn choose<M: Machine>(
    condition: V<M, bool>,
    then: impl FnOnce() -> Flagged<M>,
    otherwise: impl FnOnce() -> Flagged<M>,
) -> Flagged<M> {
    let (low, high, flag) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0), Var::<M, bool>::new(false));
    let keep = |(value, raised): Flagged<M>| {
        low.set(value.low);
        high.set(value.high);
        flag.set(raised);
    };
    // An arm left out of line would force the variables into memory.
    condition.branch(
        #[inline(always)]
        || keep(then()),
        #[inline(always)]
        || keep(otherwise()),
    );
    (Wide { low: low.get(), high: high.get() }, flag.get())
}

impl<M: Machine> From<Wide<M>> for Quad<M> {
    #[inline(always)]
    fn from(value: Wide<M>) -> Self {
        Self([value.low, value.high, V::lit(0), V::lit(0)])
    }
}

impl<M: Machine> Quad<M> {
    /// The full product of two unsigned values.
    #[inline(always)]
    pub fn wide_product(a: Wide<M>, b: Wide<M>) -> Self {
        Self::product(Long([a.low, a.high]), Long([b.low, b.high]))
    }

    #[inline(always)]
    pub fn low(self) -> Wide<M> {
        Wide { low: self.0[0], high: self.0[1] }
    }

    #[inline(always)]
    pub fn high(self) -> Wide<M> {
        Wide { low: self.0[2], high: self.0[3] }
    }

    /// The quotient, and whether there is a remainder. Both are junk unless [`high`](Self::high) is below the
    /// divisor, which must not be zero.
    #[inline(always)]
    pub fn divide_by_wide(self, divisor: Wide<M>) -> Flagged<M> {
        let [first, second, third, fourth] = self.0;
        let upper_words = third | fourth | divisor.high;
        let in_one_word = || {
            let quotient = first / divisor.low;
            (Wide::from_u64(quotient), (quotient * divisor.low).ne(first))
        };
        let is_short = (upper_words | (divisor.low >> 32)).eq(0);
        let in_steps = || choose(is_short, || short_divide(self.low(), divisor.low), || self.long_divide(divisor));
        choose((upper_words | second).eq(0), in_one_word, in_steps)
    }

    /// Schoolbook division in base 2^32, by a divisor shifted until its top bit is set.
    #[inline(never)]
    fn long_divide(self, divisor: Wide<M>) -> Flagged<M> {
        let shift = (V::lit(128) - Self::from(divisor).bit_length()).cast::<u32>();
        let (dividend, divisor) = (self.shifted_left(shift), Self::from(divisor).shifted_left(shift).low());
        let mut remainder = dividend.high();
        let [high, low] = [dividend.0[1], dividend.0[0]].map(|word| {
            let upper = next_digit(&mut remainder, word >> 32, divisor);
            (upper << 32) | next_digit(&mut remainder, word & DIGIT, divisor)
        });
        (Wide { low, high }, (remainder.low | remainder.high).ne(0))
    }
}

const DIGIT: u64 = 0xffff_ffff;

/// Division by a single digit in base 2^32, which needs no estimates.
#[inline(always)]
fn short_divide<M: Machine>(dividend: Wide<M>, divisor: V<M, u64>) -> Flagged<M> {
    let high = dividend.high / divisor;
    let carried = ((dividend.high - high * divisor) << 32) | (dividend.low >> 32);
    let upper = carried / divisor;
    let carried = ((carried - upper * divisor) << 32) | (dividend.low & DIGIT);
    let lower = carried / divisor;
    (Wide { low: (upper << 32) | lower, high }, (lower * divisor).ne(carried))
}

/// Brings down one digit of the dividend, and returns one digit of the quotient.
#[inline(always)]
fn next_digit<M: Machine>(remainder: &mut Wide<M>, brought_down: V<M, u64>, divisor: Wide<M>) -> V<M, u64> {
    // With the divisor's top bit set, the leading digits overestimate by at most two.
    let mut digit = (remainder.high / (divisor.high >> 32)).min(DIGIT);
    // What is left takes three words: `top`, which is signed, and `bottom`.
    let extended = (remainder.low << 32) | brought_down;
    let taken = Wide::unsigned_product(digit, divisor.low);
    let mut bottom = extended - taken.low;
    let mut top = Wide { low: (remainder.high << 32) | (remainder.low >> 32), high: remainder.high >> 32 }
        - Wide::unsigned_product(digit, divisor.high)
        - Wide::from_u64(taken.high + extended.lt(taken.low).count::<u64>());
    for _ in 0..2 {
        let too_much = top.is_negative();
        let returned = Wide::select(too_much, divisor, Wide::lit(0));
        digit = digit - too_much.count::<u64>();
        bottom = bottom + returned.low;
        top = top + Wide::from_u64(returned.high) + Wide::from_u64(bottom.lt(returned.low).count());
    }
    *remainder = Wide { low: bottom, high: top.low };
    digit
}
