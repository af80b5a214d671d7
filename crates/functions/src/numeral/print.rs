//! Row logic that writes booleans and numbers as pyarrow does.

use twinarrow_ir::{Machine, V, Var, Wide, Writer};
use twinarrow_kernels::primitives::negated_if;

use super::figures::{Figures, groups, spread_four, write_short};
use super::scan::ZEROS;
use super::shortest::NOT_FINITE;

/// A number whose first digit stands for a lower power of ten is written with an exponent.
const LEAST_PLAIN: i32 = -6;

/// Up to this scale, no decimal is that small.
pub(super) const PLAIN_SCALE: i8 = -LEAST_PLAIN as i8;

/// A float is also written with an exponent if its first digit stands for a higher power than this.
const GREATEST_PLAIN: i32 = 9;

#[inline(always)]
pub(super) fn print_boolean<M: Machine>(truth: V<M, bool>, out: &impl Writer<M>) {
    let [yes, no] = [*b"true    ", *b"false   "].map(u64::from_le_bytes);
    out.word(truth.select(yes, no), truth.select(4, 5));
}

/// Whether an integer is negative, and the [`groups`] of its magnitude, perhaps [`spread`](super::figures::spread).
type Grouped<M, T> = (V<M, bool>, V<M, T>, V<M, T>, V<M, T>);

/// `sign` has the bit that marks a negative number, if the type has any.
#[inline(always)]
pub(super) fn signed_groups<M: Machine>(word: V<M, u64>, sign: V<M, u64>) -> Grouped<M, u32> {
    let negative = (word & sign).ne(0);
    let (top, middle, last) = groups(negative.select(-word, word));
    (negative, top, middle, last)
}

/// [`signed_groups`] for a number of one group that is not negative.
#[inline(always)]
pub(super) fn one_group<M: Machine>(word: V<M, u64>, _: V<M, u64>) -> Grouped<M, u32> {
    (V::lit(false), V::lit(0), V::lit(0), word.cast())
}

/// [`spread`](super::figures::spread) for a number of four digits, as the first of the [`groups`] is.
#[inline(always)]
pub(super) fn spread_top<M: Machine>(top: V<M, u32>) -> V<M, u64> {
    spread_four(top).cast::<u64>() << 32
}

#[inline(always)]
pub(super) fn print_integer<M: Machine>((negative, top, middle, last): Grouped<M, u64>, out: &impl Writer<M>) {
    write_sign(negative, out);
    Figures([top, middle, last]).write_whole(V::lit(0), out);
}

/// A float's sign, exponent and first digit, and the sixteen digits after that.
type Scientific<M> = (V<M, bool>, V<M, i32>, V<M, u32>, (V<M, u64>, V<M, u64>));

/// Takes what [`shortest`](super::shortest::shortest) gives, with the later digits [`spread`](super::figures::spread).
#[inline(always)]
pub(super) fn print_float<M: Machine>(
    (negative, exponent, first, (middle, last)): Scientific<M>,
    out: &impl Writer<M>,
) {
    exponent.eq(NOT_FINITE).branch(
        #[inline(always)]
        || {
            let [nan, infinity] = [*b"nan     ", *b"inf     "].map(u64::from_le_bytes);
            write_sign(negative & first.eq(0), out);
            out.word(first.eq(0).select(infinity, nan), 3);
        },
        #[inline(always)]
        || {
            let plain = exponent.ge(LEAST_PLAIN) & exponent.le(GREATEST_PLAIN);
            let below_one = plain & exponent.lt(0);
            write_sign(negative, out);
            below_one.then(|| out.word(u64::from_le_bytes(*b"0.000000"), (V::lit(1) - exponent).cast::<u32>()));
            out.word(first.cast::<u64>() | ZEROS, 1);
            // Of the sixteen later digits, how many come before the point, and those that follow it.
            let whole = (plain & !below_one).select(exponent.cast::<u32>(), 0);
            let (near, far) = (Var::new(middle >> (whole * 8)), Var::new(last));
            let near_len = V::lit(8) - whole.min(8);
            out.word(middle | ZEROS, whole.min(8));
            whole.ge(8).then(|| {
                out.word(last | ZEROS, whole - 8);
                near.set(0);
                far.set(last >> ((whole - 8) * 8));
            });
            let significant = |digits: V<M, u64>| V::lit(8) - (digits.leading_zeros() >> 3);
            let (near, far) = (near.get(), far.get());
            out.word(u64::from(b'.'), ((near | far).ne(0) & !below_one).count::<u32>());
            out.word(near | ZEROS, far.eq(0).select(significant(near), near_len));
            out.word(far | ZEROS, significant(far));
            (!plain).then(|| write_exponent(b'e', exponent, out));
        },
    );
}

/// A decimal whose scale is from 1 to [`PLAIN_SCALE`].
#[inline(always)]
pub(super) fn print_fixed_point<M: Machine>(
    ((negative, top, middle, last), scale): (Grouped<M, u64>, V<M, u32>),
    out: &impl Writer<M>,
) {
    write_sign(negative, out);
    Figures([top, middle, last]).write_whole(scale, out);
    out.word(((last | ZEROS) >> (-scale * 8) << 8) | u64::from(b'.'), scale + 1);
}

#[inline(always)]
pub(super) fn print_decimal<M: Machine>(
    ((negative, top, middle, last), scale): (Grouped<M, u64>, V<M, i32>),
    out: &impl Writer<M>,
) {
    write_decimal(negative, Figures([top, middle, last]), scale, out);
}

#[inline(always)]
pub(super) fn print_wide<M: Machine>((value, scale): (Wide<M>, V<M, i32>), out: &impl Writer<M>) {
    let Wide { low, high } = value.abs();
    write_decimal(value.is_negative(), Figures::<M, 6>::of_words([high, low]), scale, out);
}

#[inline(always)]
pub(super) fn print_quad<M: Machine>((low, high, scale): (Wide<M>, Wide<M>, V<M, i32>), out: &impl Writer<M>) {
    let negative = high.is_negative();
    let (low, high) = negated_if(negative, low, high);
    write_decimal(negative, Figures::<M, 11>::of_words([high.high, high.low, low.high, low.low]), scale, out);
}

/// The figures must start with as many zeros as can come before a plain number's first digit.
#[inline(always)]
fn write_decimal<M: Machine, const WORDS: usize>(
    negative: V<M, bool>,
    figures: Figures<M, WORDS>,
    scale: V<M, i32>,
    out: &impl Writer<M>,
) {
    let (first, end) = (figures.first(), V::lit(Figures::<M, WORDS>::END));
    let exponent = end - scale - first - 1;
    let plain = scale.ge(0) & exponent.ge(LEAST_PLAIN);
    let point = plain.select(end - scale, first + 1);
    write_sign(negative, out);
    figures.write(first.min(point - 1), point, end, out);
    (!plain).then(|| write_exponent(b'E', exponent, out));
}

#[inline(always)]
fn write_sign<M: Machine>(negative: V<M, bool>, out: &impl Writer<M>) {
    out.word(u64::from(b'-'), negative.count::<u32>());
}

#[inline(always)]
fn write_exponent<M: Machine>(mark: u8, exponent: V<M, i32>, out: &impl Writer<M>) {
    let [minus, plus] = [b'-', b'+'].map(|sign| u64::from(u16::from_le_bytes([mark, sign])));
    out.word(exponent.lt(0).select(minus, plus), 2);
    write_short(spread_four(exponent.max(-exponent).cast()).cast(), V::lit(4), out);
}
