//! Row functions from a group's record to its statistics. Each does exact arithmetic, then rounds once.
//!
//! They take the address of the record and a [`locator`] for each field, and need numbers of at most `N` limbs.

use twinarrow_ir::{Float, Machine, Ptr, V, Var, Wide, repeat, repeat_while};

use super::accumulator::special;
use super::big::Big;
use super::layout::Field;

/// Limbs below the point that leave a quotient 64 bits after one division by a count.
const MEAN_PADDING: u32 = 4;
/// The same for two divisions by counts and one by up to 10^76.
const VARIANCE_PADDING: u32 = 14;
/// Limbs above a numerator for a factor of up to 10^256, from a negative scale.
const SCALE_ROOM: u32 = 27;

/// A field as one word. `exponent` is that of the accumulator's bit 0, or zero for integers, which have no flags.
pub fn locator(field: Field, exponent: i32) -> u64 {
    let lowest = (exponent + 32 * field.first_limb as i32) as i16;
    u64::from(field.at) | u64::from(field.len) << 32 | u64::from(exponent != 0) << 47 | u64::from(lowest as u16) << 48
}

/// The most limbs that a mean of this field needs.
pub fn mean_limbs(sum: Field) -> u32 {
    sum.len + MEAN_PADDING
}

/// The most limbs that a variance of these fields needs.
pub fn variance_limbs(sum: Field, squares: Field, scale: i8) -> u32 {
    let top = (2 * (sum.first_limb + sum.len)).max(squares.first_limb + squares.len + 2);
    top - (2 * sum.first_limb).min(squares.first_limb) + VARIANCE_PADDING + if scale < 0 { SCALE_ROOM } else { 0 }
}

/// A field of one record.
#[derive(Clone, Copy)]
struct Total<M: Machine> {
    words: Ptr<M, i32>,
    len: V<M, u32>,
    has_flags: V<M, bool>,
    /// Of its lowest bit.
    exponent: V<M, i32>,
}

impl<M: Machine> Total<M> {
    #[inline(always)]
    fn at(record: V<M, u64>, locator: V<M, u64>) -> Self {
        Self {
            // SAFETY: the locator is of a field in the record.
            words: unsafe { Ptr::new(record) }.skip(locator & 0xffff_ffff),
            len: (locator >> 32).cast::<u32>() & 0x7fff,
            has_flags: (locator & (1 << 47)).ne(0),
            exponent: (locator.cast::<i64>() >> 48).cast(),
        }
    }

    #[inline(always)]
    fn magnitude<const N: usize>(self, padding: u32) -> (Big<M, N>, V<M, bool>) {
        Big::from_sum(self.words, self.len, padding)
    }

    #[inline(always)]
    fn flags(self) -> V<M, u32> {
        self.has_flags.choose(|| self.words.load(self.len.cast::<u64>()).cast(), || V::lit(0))
    }

    /// The double with this magnitude and sign, unless some value was not finite.
    #[inline(always)]
    fn signed(self, magnitude: V<M, u64>, negative: V<M, bool>) -> V<M, f64> {
        let flags = self.flags();
        let only = |flag, value: f64, otherwise| flags.eq(flag).select(value.to_bits(), otherwise);
        let special = only(special::INFINITY, f64::INFINITY, V::lit(<f64 as Float>::NAN.to_bits()));
        let special = only(special::NEGATIVE_INFINITY, f64::NEG_INFINITY, special);
        flags.eq(0).select(magnitude | (negative.count::<u64>() << 63), special).bits()
    }

    /// The first word and, if there is one, the second.
    #[inline(always)]
    fn pair(self) -> (V<M, i32>, V<M, u64>) {
        (self.words.load(0), self.len.gt(1).choose(|| self.words.load(1), || V::lit(0)).cast::<u64>() << 32)
    }
}

#[inline(always)]
pub fn count<M: Machine>(record: V<M, u64>, count: V<M, u64>) -> V<M, u64> {
    let (low, high) = Total::at(record, count).pair();
    low.cast::<u64>() + high
}

#[inline(always)]
pub fn maximum<M: Machine>(record: V<M, u64>, maximum: V<M, u64>) -> V<M, u64> {
    let (low, high) = Total::at(record, maximum).pair();
    low.cast::<u32>().cast::<u64>() | high
}

/// The sum, and whether it is outside `least..=greatest`.
#[inline(always)]
pub fn integer_sum<M: Machine>(
    record: V<M, u64>,
    sum: V<M, u64>,
    least: Wide<M>,
    greatest: Wide<M>,
) -> (Wide<M>, V<M, bool>) {
    let (magnitude, negative) = Total::at(record, sum).magnitude::<6>(0);
    let (magnitude, whole) = magnitude.to_wide();
    let sum = Wide::select(negative, -magnitude, magnitude);
    (sum, !whole | magnitude.is_negative() | sum.lt(least) | greatest.lt(sum))
}

/// [`integer_sum`] for a sum of words, whose limbs together fit 128 bits. It has no loop, so cache misses overlap.
#[inline(always)]
pub fn word_sum<M: Machine>(
    record: V<M, u64>,
    sum: V<M, u64>,
    least: Wide<M>,
    greatest: Wide<M>,
) -> (Wide<M>, V<M, bool>) {
    let Total { words, len, .. } = Total::at(record, sum);
    let limb = |index: u32| len.gt(index).choose(|| words.load(u64::from(index)), || V::lit(0)).cast::<i64>();
    let middle = Wide { low: (limb(1) << 32).cast(), high: (limb(1) >> 32).cast() };
    let sum = Wide::from_i64(limb(0)) + middle + Wide { low: V::lit(0), high: (limb(2) + (limb(3) << 32)).cast() };
    (sum, sum.lt(least) | greatest.lt(sum))
}

/// Rounds half away from zero.
#[inline(always)]
pub fn decimal_mean<M: Machine>(record: V<M, u64>, sum: V<M, u64>, count: V<M, u64>) -> Wide<M> {
    let (quotient, negative) = Total::at(record, sum).magnitude::<6>(0);
    let remainder = quotient.divide(count.max(1));
    let mean = quotient.to_wide().0 + Wide::from_u64(remainder.ge(count - remainder).count());
    Wide::select(negative, -mean, mean)
}

#[inline(always)]
pub fn float_sum<M: Machine, const N: usize>(record: V<M, u64>, sum: V<M, u64>) -> V<M, f64> {
    let sum = Total::at(record, sum);
    let (magnitude, negative) = sum.magnitude::<N>(0);
    sum.signed(magnitude.to_double(sum.exponent, V::lit(false)), negative)
}

#[inline(always)]
pub fn mean<M: Machine, const N: usize>(record: V<M, u64>, sum: V<M, u64>, count: V<M, u64>) -> V<M, f64> {
    let sum = Total::at(record, sum);
    let (quotient, negative) = sum.magnitude::<N>(MEAN_PADDING);
    let inexact = quotient.divide(count.max(1)).ne(0);
    let mean = sum.signed(quotient.to_double(sum.exponent - 32 * MEAN_PADDING as i32, inexact), negative);
    count.eq(0).select(<f64 as Float>::NAN, mean)
}

/// `(n Σx² - (Σx)²) / (n (n - ddof) 10^(2 scale))`
#[inline(always)]
pub fn variance<M: Machine, const N: usize>(
    record: V<M, u64>,
    (sum, squares): (V<M, u64>, V<M, u64>),
    count: V<M, u64>,
    (ddof, scale, len): (V<M, i64>, V<M, i32>, V<M, u32>),
) -> V<M, f64> {
    let (sum_field, squares_field) = (Total::at(record, sum), Total::at(record, squares));
    let (sum, squares) = (sum_field.magnitude::<N>(0).0, squares_field.magnitude::<N>(0).0);
    let exponent = (sum_field.exponent * 2).min(squares_field.exponent) - 32 * VARIANCE_PADDING as i32;
    let offset = |of: V<M, i32>| ((of - exponent) >> 5).cast::<u32>();

    let result = Big::<M, N>::zero(len);
    repeat(0, sum.len, 1, |index| {
        result.add_product(&sum, sum.limb(index), offset(sum_field.exponent * 2) + index);
    });
    result.negate();
    repeat::<M, u32>(0, 2, 1, |half| {
        result.add_product(&squares, (count >> (half * 32)).cast(), offset(squares_field.exponent) + half);
    });

    // Floor divisions compose, and the whole is exact only if each is.
    let (scale, remainders) = (Var::new(scale), Var::<M, u64>::new(0));
    repeat_while(
        || scale.get().lt(0),
        || {
            result.multiply(V::lit(100));
            scale.set(scale.get() + 1);
        },
    );
    repeat_while(
        || scale.get().gt(0),
        || {
            let long = scale.get().ge(4);
            remainders.set(remainders.get() | result.divide(long.select(100_000_000, 100)));
            scale.set(scale.get() - long.select(4, 1));
        },
    );
    repeat::<M, i64>(0, 2, 1, |second| {
        let divisor = (count.cast::<i64>() - ddof * second).max(1);
        remainders.set(remainders.get() | result.divide(divisor.cast()));
    });
    let variance = result.to_double(exponent, remainders.get().ne(0));
    sum_field.flags().eq(0).select(variance.bits::<f64>(), <f64 as Float>::NAN)
}
