//! Natural numbers of many limbs, on any machine, with just what exact statistics need.

use twinarrow_ir::{Local, Machine, Operand, Ptr, V, Var, Wide, repeat, repeat_while};

/// A natural number of at most `N` 32-bit limbs, least significant first.
pub struct Big<M: Machine, const N: usize> {
    limbs: Local<M, u32, N>,
    pub len: V<M, u32>,
}

impl<M: Machine, const N: usize> Big<M, N> {
    #[inline(always)]
    pub fn zero(len: V<M, u32>) -> Self {
        Self { limbs: Local::zeroed(N), len }
    }

    #[inline(always)]
    pub fn from_wide(value: Wide<M>) -> Self {
        let number = Self::zero(V::lit(4));
        for (index, half) in (0u32..).zip([value.low, value.low >> 32, value.high, value.high >> 32]) {
            number.limbs.set(index, half.cast::<u32>());
        }
        number
    }

    /// The magnitude of a sum of `len` signed limbs, and whether it is negative.
    #[inline(always)]
    pub fn from_sum(words: Ptr<M, i32>, len: V<M, u32>) -> (Self, V<M, bool>) {
        let number = Self::zero(len);
        let carry = Var::<M, i64>::new(0);
        repeat(0, len, 1, |index| {
            let total = carry.get() + words.load(index.cast::<u64>()).cast::<i64>();
            number.limbs.set(index, total.cast::<u32>());
            carry.set(total >> 32);
        });
        let negative = number.limbs.get(number.len - 1).cast::<i32>().lt(0);
        negative.then(|| number.negate());
        (Self { len: number.significant_limbs(), ..number }, negative)
    }

    /// Its top `len` limbs, padded with zeros if need be. Also how many limbs lie below, and whether any is not zero.
    #[inline(always)]
    pub fn leading(&self, len: V<M, u32>) -> (Self, V<M, i32>, V<M, bool>) {
        let (top, dropped) = (Self::zero(len), self.significant_limbs() - len);
        repeat(0, len, 1, |index| top.limbs.set(index, self.limb(index + dropped)));
        let below = Var::<M, u32>::new(0);
        repeat(0, dropped.cast::<i32>().max(0).cast::<u32>(), 1, |index| {
            below.set(below.get() | self.limbs.get(index))
        });
        (top, dropped.cast(), below.get().ne(0))
    }

    /// Two's complement over all its limbs.
    #[inline(always)]
    pub fn negate(&self) {
        let carry = Var::<M, u32>::new(1);
        repeat(0, self.len, 1, |index| {
            let limb = !self.limbs.get(index) + carry.get();
            self.limbs.set(index, limb);
            carry.set(carry.get() & limb.eq(0).count::<u32>());
        });
    }

    /// Limb `index`, which is zero beyond either end.
    #[inline(always)]
    pub fn limb(&self, index: impl Operand<M, u32>) -> V<M, u32> {
        index.value().lt(self.len).choose(|| self.limbs.get(index), || V::lit(0))
    }

    /// Adds `other * factor * 2^(32 * offset)`, dropping what passes the last limb.
    #[inline(always)]
    pub fn add_product(&self, other: &Self, factor: V<M, u32>, offset: V<M, u32>) {
        factor.ne(0).then(|| {
            let (carry, index) = (Var::<M, u64>::new(0), Var::new(offset));
            repeat_while(
                || index.get().lt(self.len) & ((index.get() - offset).lt(other.len) | carry.get().ne(0)),
                || {
                    let product = other.limb(index.get() - offset).cast::<u64>() * factor.cast::<u64>();
                    let total = product + self.limbs.get(index.get()).cast::<u64>() + carry.get();
                    self.limbs.set(index.get(), total.cast::<u32>());
                    carry.set(total >> 32);
                    index.set(index.get() + 1);
                },
            );
        });
    }

    /// Multiplies in place. The product must fit.
    #[inline(always)]
    pub fn multiply(&self, factor: V<M, u32>) {
        let carry = Var::<M, u64>::new(0);
        repeat(0, self.len, 1, |index| {
            let total = self.limbs.get(index).cast::<u64>() * factor.cast::<u64>() + carry.get();
            self.limbs.set(index, total.cast::<u32>());
            carry.set(total >> 32);
        });
    }

    /// Divides in place by a number from 1 to 2^63, and returns the remainder.
    #[inline(always)]
    pub fn divide(&self, divisor: V<M, u64>) -> V<M, u64> {
        let (remainder, len) = (Var::<M, u64>::new(0), self.significant_limbs());
        repeat(0, len, 1, |step| {
            let index = len - 1 - step;
            let limb = self.limbs.get(index).cast::<u64>();
            let at_once = || {
                let dividend = (remainder.get() << 32) | limb;
                let quotient = dividend / divisor;
                remainder.set(dividend - quotient * divisor);
                quotient
            };
            let bit_by_bit = || {
                let quotient = Var::<M, u64>::new(0);
                repeat::<M, u32>(0, 32, 1, |bit| {
                    let dividend = (remainder.get() << 1) | ((limb >> (bit ^ 31)) & 1);
                    let fits = dividend.ge(divisor);
                    remainder.set(dividend - fits.select(divisor, 0));
                    quotient.set((quotient.get() << 1) | fits.count::<u64>());
                });
                quotient.get()
            };
            self.limbs.set(index, remainder.get().lt(1 << 32).choose(at_once, bit_by_bit).cast::<u32>());
        });
        remainder.get()
    }

    #[inline(always)]
    pub fn significant_limbs(&self) -> V<M, u32> {
        let len = Var::new(self.len);
        repeat_while(|| len.get().gt(0) & self.limb(len.get() - 1).eq(0), || len.set(len.get() - 1));
        len.get()
    }

    /// 128 bits, from a limb up.
    #[inline(always)]
    pub fn wide_at(&self, limb: u32) -> Wide<M> {
        let word = |index: u32| self.limb(index).cast::<u64>() | (self.limb(index + 1).cast::<u64>() << 32);
        Wide { low: word(limb), high: word(limb + 2) }
    }

    /// The bits of the double nearest to `self * 2^exponent`, ties to even.
    ///
    /// `inexact` says that the true number is a little more, by less than one. It must then have 55 bits or more.
    #[inline(always)]
    pub fn to_double(&self, exponent: V<M, i32>, inexact: V<M, bool>) -> V<M, u64> {
        let len = self.significant_limbs();
        let zeros = self.limb(len - 1).leading_zeros() & 31;
        let third = self.limb(len - 3).cast::<u64>() << zeros;
        let head =
            (((self.limb(len - 1).cast::<u64>() << 32) | self.limb(len - 2).cast::<u64>()) << zeros) | (third >> 32);
        let below = Var::new(third.cast::<u32>() | inexact.count::<u32>());
        repeat(3, len, 1, |index| below.set(below.get() | self.limbs.get(index - 3)));
        let top = exponent + (len * 32 - zeros).cast::<i32>();
        len.eq(0).select(0, nearest_double(head, top, below.get().ne(0)))
    }
}

/// The bits of the double nearest to `head * 2^(top - 64)`, or to a little more if it is `inexact`. Bit 63 must be set.
#[inline(always)]
pub fn nearest_double<M: Machine>(head: V<M, u64>, top: V<M, i32>, inexact: V<M, bool>) -> V<M, u64> {
    // One less than the biased exponent, since the leading bit of a normal mantissa adds the one.
    let biased = top + 1021;
    let dropped = (-biased).max(0).cast::<u32>() + 11;
    let kept = dropped.lt(64).select(head >> dropped, 0);
    let rest = dropped.le(64).select(head << -dropped, 0) | inexact.count::<u64>() | (kept & 1);
    let rounded = (biased.max(0).cast::<u64>() << 52) + kept + rest.gt(1 << 63).count::<u64>();
    biased.gt(2045).select(f64::INFINITY.to_bits(), rounded)
}

#[cfg(test)]
mod tests {
    use twinarrow_ir::Native;

    use super::*;

    fn big(value: u128) -> Big<Native, 4> {
        Big::from_wide(Wide::lit(value as i128))
    }

    #[test]
    fn divides_by_counts_past_32_bits() {
        let dividend = 0x7234_5678_9abc_def0_0fed_cba9_8765_4321;
        for divisor in [1, 3, u32::MAX.into(), 1 << 32, 0x1_2345_6789, (1 << 63) - 25, 1 << 63] {
            let number = big(dividend);
            let remainder = number.divide(V::lit(divisor)).get();
            assert_eq!(number.wide_at(0).get() as u128, dividend / u128::from(divisor));
            assert_eq!(u128::from(remainder), dividend % u128::from(divisor));
        }
    }

    #[test]
    fn rounds_once_at_both_ends_of_the_range() {
        let double =
            |value, exponent, inexact| f64::from_bits(big(value).to_double(V::lit(exponent), V::lit(inexact)).get());
        let tie = (1 << 100) + (1 << 47);
        assert_eq!(double(tie, -100, false), 1.0);
        assert_eq!(double(tie, -100, true), 1.0 + f64::EPSILON);
        assert_eq!(double(tie + 1, -100, false), 1.0 + f64::EPSILON);
        assert_eq!(double(1 << 60, -1135, false), 0.0);
        assert_eq!(double(1 << 60, -1135, true), 5e-324);
        assert_eq!(double(3, -1075, false), 1e-323);
        assert_eq!(double((1 << 53) - 1, 971, false), f64::MAX);
        assert_eq!(double((1 << 54) - 1, 970, false), f64::INFINITY);
    }
}
