//! Row functions from a group's record to its statistics. Each does exact arithmetic, then rounds once.
//!
//! They take the address of the record and a [`locator`] for each field.

use twinarrow_ir::{Float, Machine, Native, Ptr, V, Var, Wide, repeat_while};

use super::accumulator::special;
use super::layout::Field;
use crate::exact::{Format, Leading, Long, reciprocal};
use crate::primitives::negated_if;

/// A field as one word. `exponent` is that of the accumulator's bit 0.
pub fn locator(field: Field, exponent: i32, has_flags: bool) -> u64 {
    let lowest = (exponent + 32 * field.first_limb as i32) as i16;
    u64::from(field.at) | u64::from(field.len) << 32 | u64::from(has_flags) << 47 | u64::from(lowest as u16) << 48
}

/// Half the words that the numerator of a variance of these fields has, without and with its [`padding`].
pub fn variance_words(sum: Field, squares: Field, scale: i8) -> [u32; 2] {
    let lowest = sum.first_limb.min(squares.first_limb / 2);
    let limbs = (2 * (sum.first_limb + sum.len)).max(squares.first_limb + squares.len + 2) - 2 * lowest;
    let words = limbs.div_ceil(4) + (7 * u32::from(scale.min(0).unsigned_abs())).div_ceil(128);
    [words, words + padding::<Native>(V::lit(scale.into())).get()]
}

/// Half the zero words to put below a numerator, so that 128 bits outlast division by a count and by `100^scale`.
#[inline(always)]
fn padding<M: Machine>(scale: V<M, i32>) -> V<M, u32> {
    (scale.max(0).cast::<u32>() * 7 + (64 + 128 + 127)) >> 7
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

    /// Its limbs from `first`, which may lie below its own, as a number of `len` words.
    #[inline(always)]
    fn long<const N: usize>(self, first: V<M, i32>, len: V<M, u32>) -> Long<M, N> {
        let (number, carry) = (Long::zero(len), Var::<M, i64>::new(0));
        number.add(
            V::lit(false),
            #[inline(always)]
            |word| {
                let Wide { low, high } = self.two_limbs(first.cast::<u32>() + word * 2) + Wide::from_i64(carry.get());
                carry.set(high.cast::<i64>());
                low
            },
        );
        number
    }

    /// The magnitude of the [`long`](Self::long) number, and whether it is negative.
    #[inline(always)]
    fn magnitude<const N: usize>(self, first: V<M, i32>, len: V<M, u32>) -> (Long<M, N>, V<M, bool>) {
        let (number, magnitude) = (self.long(first, len), Long::zero(len));
        magnitude.set_to_magnitude(&number);
        (magnitude, number.is_negative())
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
    /// The start of its magnitude. Zero has no digits set.
    #[inline(always)]
    fn leading(self) -> Leading<M> {
        let Wide { low, high } = self.magnitude;
        let words = Wide { low: high.eq(0).select(0, low), high: high.eq(0).select(low, high) };
        let bits = words.high.leading_zeros().cast::<u32>() & 63;
        let exponent = self.exponent + 127 - (bits + high.eq(0).select(64, 0)).cast::<i32>();
        Leading { digits: shifted(words, bits), inexact: self.inexact, exponent }
    }
}

/// The bits of the double nearest to a number, which may be zero, over a positive one.
#[inline(always)]
fn rounded_quotient<M: Machine>(dividend: Leading<M>, divisor: V<M, u64>) -> V<M, u64> {
    dividend.digits.high.eq(0).select(0, Format::DOUBLE.round(dividend.divided(divisor, reciprocal(divisor))))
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
    let (quotient, negative) = Total::at(record, sum).magnitude::<5>(V::lit(0), V::lit(5));
    let remainder = count.gt(1).choose(|| quotient.divide(count, reciprocal(count)), || V::lit(0));
    let rounds_up = remainder.ge(count.max(1) - remainder);
    let low = quotient.low_words() + Wide::from_u64(rounds_up.count());
    let high = Wide { low: quotient.word(2), high: quotient.word(3) }
        + Wide::from_u64((rounds_up & (low.low | low.high).eq(0)).count());
    let is_below = high.unsigned_lt(limit.1) | (high.eq(limit.1) & low.unsigned_lt(limit.0));
    let (low, high) = negated_if(negative, low, high);
    (low, high, !is_below | quotient.word(4).ne(0))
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
    let leading = head.leading();
    sum.signed(leading.digits.high.eq(0).select(0, Format::DOUBLE.round(leading)), head.negative)
}

#[inline(always)]
pub fn mean<M: Machine>(record: V<M, u64>, sum: V<M, u64>, count: V<M, u64>) -> V<M, f64> {
    let sum = Total::at(record, sum);
    let head = sum.head();
    let double = |integer: V<M, u64>| integer.cast::<i64>().cast::<f64>();
    // Most sums of integers are doubles, and IEEE 754 rounds their quotient once.
    let is_double =
        !sum.has_flags & head.exponent.eq(0) & (head.magnitude.high | ((head.magnitude.low | count) >> 53)).eq(0);
    let divided = || rounded_quotient(head.leading(), count.max(1));
    let magnitude = is_double.choose(|| (double(head.magnitude.low) / double(count)).bits(), divided);
    count.eq(0).select(<f64 as Float>::NAN, sum.signed(magnitude, head.negative))
}

/// `(n Σx² - (Σx)²) / (n (n - ddof) 100^scale)`. `N` is twice `HALF`, and `half` is the first of the [`variance_words`].
#[inline(always)]
pub fn variance<M: Machine, const HALF: usize, const N: usize>(
    record: V<M, u64>,
    (sum, squares): (V<M, u64>, V<M, u64>),
    count: V<M, u64>,
    (ddof, scale, half): (V<M, i64>, V<M, i32>, V<M, u32>),
) -> V<M, f64> {
    let (sum, squares) = (Total::at(record, sum), Total::at(record, squares));
    let variance = count.gt(1).choose(
        #[inline(always)]
        || rounded_variance::<M, HALF, N>(sum, squares, count, (ddof, scale, half)),
        || V::lit(0),
    );
    sum.flags().eq(0).select(variance.bits::<f64>(), <f64 as Float>::NAN)
}

/// The bits of the [`variance`] of two or more finite values.
#[inline(always)]
fn rounded_variance<M: Machine, const HALF: usize, const N: usize>(
    sum: Total<M>,
    squares: Total<M>,
    n: V<M, u64>,
    (ddof, scale, half): (V<M, i64>, V<M, i32>, V<M, u32>),
) -> V<M, u64> {
    let freedom = (n.cast::<i64>() - ddof).max(1).cast::<u64>();
    let is_one_word = n.mul_high(freedom).eq(0) & scale.le(0);
    let padding = is_one_word.select(0, padding(scale));
    let first = ((squares.exponent - sum.exponent * 2) >> 6).min(0) - (padding * 2).cast::<i32>();
    let (exponent, half) = ((sum.exponent + first * 32) * 2, half + padding);
    let spread = Long::<M, N>::zero(half * 2);
    let squares_total = squares.long((exponent - squares.exponent) >> 5, half * 2);
    spread.set_to_excess(n, &squares_total, &sum.magnitude::<HALF>(first, half).0);

    let scale = Var::new(scale);
    repeat_while(
        || scale.get().lt(0),
        || {
            spread.multiply(V::lit(100));
            scale.set(scale.get() + 1);
        },
    );
    // Floor divisions compose, and the whole is exact only if each is.
    let (divisor, remainders) = (Var::new(is_one_word.select(1, n)), Var::<M, u64>::new(0));
    repeat_while(
        || divisor.get().gt(1) | scale.get().gt(0),
        || {
            remainders.set(remainders.get() | spread.divide(divisor.get(), reciprocal(divisor.get())));
            let step = scale.get().ge(4).select(4, scale.get().min(1));
            divisor.set(step.eq(4).select(100_000_000, step.eq(1).select(100, 1)));
            scale.set(scale.get() - step);
        },
    );
    let leading = spread.leading(exponent);
    let leading = Leading { inexact: leading.inexact | remainders.get().ne(0), ..leading };
    rounded_quotient(leading, is_one_word.select(n, 1) * freedom)
}
