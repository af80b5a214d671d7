//! Row functions from a group's record to its statistics. Each does exact arithmetic, then rounds once.
//!
//! They take the address of the record and a [`locator`] for each field.

use twinarrow_ir::{Float, Machine, Ptr, V, Var, Wide, repeat, repeat_while};

use super::accumulator::special;
use super::big::{Big, nearest_double};
use super::layout::Field;
use crate::primitives::negated_if;

/// Limbs above a numerator for a factor of up to 10^256, from a negative scale.
const SCALE_ROOM: u32 = 27;

/// A field as one word. `exponent` is that of the accumulator's bit 0.
pub fn locator(field: Field, exponent: i32, has_flags: bool) -> u64 {
    let lowest = (exponent + 32 * field.first_limb as i32) as i16;
    u64::from(field.at) | u64::from(field.len) << 32 | u64::from(has_flags) << 47 | u64::from(lowest as u16) << 48
}

/// The most limbs that a variance of these fields needs.
pub fn variance_limbs(sum: Field, squares: Field, scale: i8) -> u32 {
    let top = (2 * (sum.first_limb + sum.len)).max(squares.first_limb + squares.len + 2);
    top - (2 * sum.first_limb).min(squares.first_limb) + if scale < 0 { SCALE_ROOM } else { 0 }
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
    fn magnitude<const N: usize>(self) -> (Big<M, N>, V<M, bool>) {
        Big::from_sum(self.words, self.len)
    }

    /// Reads only as many limbs as it takes, since the first that is not zero outweighs all below it.
    #[inline(always)]
    fn head(self) -> Head<M> {
        let (low, high, left) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0), Var::new(self.len));
        let sum = || Wide { low: low.get(), high: high.get() };
        let next = || {
            left.set(left.get() - 1);
            self.words.load(left.get().cast::<u64>()).cast::<i64>()
        };
        let append = |bits: V<M, u32>, digit: V<M, i64>| {
            let Wide { low: new_low, high: new_high } = shifted(sum(), bits) + Wide::from_i64(digit);
            low.set(new_low);
            high.set(new_high);
        };
        let spare_bits = || (high.get() ^ (high.get().cast::<i64>() >> 63).cast()).leading_zeros().cast::<u32>();
        repeat_while(|| left.get().gt(0) & spare_bits().ge(34), || append(V::lit(32), next()));
        let (exponent, tail) = (Var::new(self.exponent + (left.get() * 32).cast::<i32>()), Var::<M, i64>::new(0));
        left.get().gt(0).then(|| {
            let (bits, limb) = (spare_bits().max(2) - 2, next());
            append(bits, limb >> (V::lit(32) - bits));
            exponent.set(exponent.get() - bits.cast::<i32>());
            tail.set(limb & ((V::lit(1i64) << (V::lit(32) - bits)) - 1));
            repeat_while(|| left.get().gt(0) & tail.get().eq(0), || tail.set(next()));
        });
        let (negative, inexact) = (sum().is_negative(), tail.get().ne(0));
        let magnitude = sum().abs() - Wide::from_u64((inexact & (tail.get().lt(0) ^ negative)).count());
        Head { magnitude, exponent: exponent.get(), negative, inexact }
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

    /// The value of the two limbs from `first`. Those that it lacks are zeros.
    #[inline(always)]
    fn two_limbs(self, first: V<M, u32>) -> Wide<M> {
        let limb =
            |at: V<M, u32>| at.lt(self.len).choose(|| self.words.load(at.cast::<u64>()), || V::lit(0)).cast::<i64>();
        Wide::from_i64(limb(first)) + Wide::from_i64(limb(first + 1) << 32)
    }

    /// The first word and, if there is one, the second.
    #[inline(always)]
    fn pair(self) -> (V<M, i32>, V<M, u64>) {
        (self.words.load(0), self.len.gt(1).choose(|| self.words.load(1), || V::lit(0)).cast::<u64>() << 32)
    }
}

/// `magnitude * 2^exponent`, or a little more if it is `inexact`. It then has at least 124 bits.
#[derive(Clone, Copy)]
struct Head<M: Machine> {
    magnitude: Wide<M>,
    exponent: V<M, i32>,
    negative: V<M, bool>,
    inexact: V<M, bool>,
}

impl<M: Machine> Head<M> {
    /// The same number with its top bit set, unless it is zero.
    #[inline(always)]
    fn normalised(self) -> Self {
        let Wide { low, high } = self.magnitude;
        let words = Wide { low: high.eq(0).select(0, low), high: high.eq(0).select(low, high) };
        let bits = words.high.leading_zeros().cast::<u32>() & 63;
        let exponent = self.exponent - (bits + high.eq(0).select(64, 0)).cast::<i32>();
        Self { magnitude: shifted(words, bits), exponent, ..self }
    }

    /// The bits of the nearest double to its magnitude.
    #[inline(always)]
    fn rounded(self) -> V<M, u64> {
        let Self { magnitude: Wide { low, high }, exponent, inexact, .. } = self.normalised();
        high.eq(0).select(0, nearest_double(high, exponent + 128, inexact | low.ne(0)))
    }
}

/// `value << bits`, for `bits` below 64.
#[inline(always)]
fn shifted<M: Machine>(value: Wide<M>, bits: V<M, u32>) -> Wide<M> {
    Wide { low: value.low << bits, high: (value.high << bits) | ((value.low >> 1) >> (bits ^ 63)) }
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

/// The signed word of a sum that starts at `limb`, and what it carries to the next. Limbs beyond either end are zeros.
#[inline(always)]
pub fn balanced_word<M: Machine>(
    record: V<M, u64>,
    sum: V<M, u64>,
    limb: V<M, u32>,
    carry: V<M, i64>,
) -> (V<M, i64>, V<M, i64>) {
    let Wide { low, high } = Total::at(record, sum).two_limbs(limb) + Wide::from_i64(carry);
    (low.cast(), (high + (low >> 63)).cast())
}

/// Whether a float sum met a NaN or positive infinity, and whether it met a NaN or negative infinity.
#[inline(always)]
pub fn specials<M: Machine>(record: V<M, u64>, sum: V<M, u64>) -> (V<M, bool>, V<M, bool>) {
    let flags = Total::at(record, sum).flags();
    ((flags & !special::NEGATIVE_INFINITY).ne(0), (flags & !special::INFINITY).ne(0))
}

/// A sum over a count, rounded half away from zero, and whether its magnitude reaches `limit`.
#[inline(always)]
pub fn decimal_quotient<M: Machine>(
    record: V<M, u64>,
    sum: V<M, u64>,
    count: V<M, u64>,
    limit: (Wide<M>, Wide<M>),
) -> (Wide<M>, Wide<M>, V<M, bool>) {
    let (quotient, negative) = Total::at(record, sum).magnitude::<10>();
    let remainder = count.gt(1).choose(|| quotient.divide(count), || V::lit(0));
    let rounds_up = remainder.ge(count.max(1) - remainder);
    let low = quotient.wide_at(0) + Wide::from_u64(rounds_up.count());
    let high = quotient.wide_at(4) + Wide::from_u64((rounds_up & (low.low | low.high).eq(0)).count());
    let is_below = high.unsigned_lt(limit.1) | (high.eq(limit.1) & low.unsigned_lt(limit.0));
    let (low, high) = negated_if(negative, low, high);
    (low, high, !is_below | quotient.significant_limbs().gt(8))
}

/// A sum of words, whose limbs together fit 128 bits, and whether it is outside `least..=greatest`.
/// It has no loop, so cache misses overlap.
#[inline(always)]
pub fn word_sum<M: Machine>(
    record: V<M, u64>,
    sum: V<M, u64>,
    least: Wide<M>,
    greatest: Wide<M>,
) -> (Wide<M>, V<M, bool>) {
    let sum = Total::at(record, sum);
    let sum = sum.two_limbs(V::lit(0)) + Wide { low: V::lit(0), high: sum.two_limbs(V::lit(2)).low };
    (sum, sum.lt(least) | greatest.lt(sum))
}

#[inline(always)]
pub fn float_sum<M: Machine>(record: V<M, u64>, sum: V<M, u64>) -> V<M, f64> {
    let sum = Total::at(record, sum);
    let head = sum.head();
    sum.signed(head.rounded(), head.negative)
}

#[inline(always)]
pub fn mean<M: Machine>(record: V<M, u64>, sum: V<M, u64>, count: V<M, u64>) -> V<M, f64> {
    let sum = Total::at(record, sum);
    let head = sum.head();
    let double = |integer: V<M, u64>| integer.cast::<i64>().cast::<f64>();
    // Most sums of integers are doubles, and IEEE 754 rounds their quotient once.
    let is_double =
        !sum.has_flags & head.exponent.eq(0) & (head.magnitude.high | ((head.magnitude.low | count) >> 53)).eq(0);
    let divided = || {
        let head = head.normalised();
        let quotient = Big::<M, 4>::from_wide(head.magnitude);
        let inexact = head.inexact | quotient.divide(count.max(1)).ne(0);
        Head { magnitude: quotient.wide_at(0), inexact, ..head }.rounded()
    };
    let magnitude = is_double.choose(|| (double(head.magnitude.low) / double(count)).bits(), divided);
    count.eq(0).select(<f64 as Float>::NAN, sum.signed(magnitude, head.negative))
}

/// `(n Σx² - (Σx)²) / (n (n - ddof) 10^(2 scale))`, by way of numbers of at most `N` limbs.
#[inline(always)]
pub fn variance<M: Machine, const N: usize>(
    record: V<M, u64>,
    (sum, squares): (V<M, u64>, V<M, u64>),
    count: V<M, u64>,
    (ddof, scale, len): (V<M, i64>, V<M, i32>, V<M, u32>),
) -> V<M, f64> {
    let (sum_field, squares_field) = (Total::at(record, sum), Total::at(record, squares));
    let (sum, squares) = (sum_field.magnitude::<N>().0, squares_field.magnitude::<N>().0);
    let exponent = (sum_field.exponent * 2).min(squares_field.exponent);
    let offset = |of: V<M, i32>| ((of - exponent) >> 5).cast::<u32>();

    let result = Big::<M, N>::zero(len);
    repeat(0, sum.len, 1, |index| {
        result.add_product(&sum, sum.limb(index), offset(sum_field.exponent * 2) + index);
    });
    result.negate();
    repeat::<M, u32>(0, 2, 1, |half| {
        result.add_product(&squares, (count >> (half * 32)).cast(), offset(squares_field.exponent) + half);
    });

    let scale = Var::new(scale);
    repeat_while(
        || scale.get().lt(0),
        || {
            result.multiply(V::lit(100));
            scale.set(scale.get() + 1);
        },
    );
    let divisors = [count.max(1), (count.cast::<i64>() - ddof).max(1).cast()];
    let divisor_bits = V::lit(128) - (divisors[0].leading_zeros() + divisors[1].leading_zeros()).cast::<u32>();
    // These limbs leave a quotient of 64 bits. Floor divisions compose, and the whole is exact only if each is.
    let (result, dropped, inexact) = result.leading((divisor_bits + scale.get().cast::<u32>() * 7 + 127) >> 5);
    let remainders = Var::<M, u64>::new(inexact.count());
    repeat_while(
        || scale.get().gt(0),
        || {
            let long = scale.get().ge(4);
            remainders.set(remainders.get() | result.divide(long.select(100_000_000, 100)));
            scale.set(scale.get() - long.select(4, 1));
        },
    );
    let at_once = divisor_bits.le(32);
    repeat::<M, u32>(0, at_once.select(1, 2), 1, |step| {
        let divisor = at_once.select(divisors[0] * divisors[1], step.eq(0).select(divisors[0], divisors[1]));
        remainders.set(remainders.get() | result.divide(divisor));
    });
    let variance = result.to_double(exponent + dropped * 32, remainders.get().ne(0));
    sum_field.flags().eq(0).select(variance.bits::<f64>(), <f64 as Float>::NAN)
}
