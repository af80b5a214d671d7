//! Row logic that writes booleans and numbers as pyarrow does.

use twinarrow_ir::{Machine, V, Wide, Writer};

use super::figures::{Figures, WORD, spread, write_short};
use super::scan::ZEROS;
use super::shortest::NOT_FINITE;

/// A number whose first digit stands for a lower power of ten is written with an exponent.
const LEAST_PLAIN: i32 = -6;

/// So is a float whose first digit stands for a higher one.
const GREATEST_PLAIN: i32 = 9;

#[inline(always)]
pub(super) fn print_boolean<M: Machine>(truth: V<M, bool>, out: &impl Writer<M>) {
    let [yes, no] = [*b"true    ", *b"false   "].map(u64::from_le_bytes);
    out.word(truth.select(yes, no), truth.select(4, 5));
}

/// `sign` has the bit that marks a negative number, if the type has any.
#[inline(always)]
pub(super) fn print_integer<M: Machine>((word, sign): (V<M, u64>, V<M, u64>), out: &impl Writer<M>) {
    let negative = (word & sign).ne(0);
    let magnitude = negative.select(-word, word);
    write_sign(negative, out);
    magnitude.lt(WORD).branch(
        #[inline(always)]
        || write_short(magnitude.cast(), out),
        #[inline(always)]
        || {
            let (upper, top) = (magnitude / WORD, magnitude / (WORD * WORD));
            write_short(top.eq(0).select(upper, top).cast(), out);
            top.ne(0).then(|| out.word(spread((upper - top * WORD).cast()) | ZEROS, 8));
            out.word(spread((magnitude - upper * WORD).cast()) | ZEROS, 8);
        },
    );
}

/// Takes what [`shortest`](super::shortest::shortest) gives.
#[inline(always)]
pub(super) fn print_float<M: Machine>(
    (negative, digits, place): (V<M, bool>, V<M, u64>, V<M, i32>),
    out: &impl Writer<M>,
) {
    let is_nan = place.eq(NOT_FINITE) & digits.ne(0);
    write_sign(negative & !is_nan, out);
    let [nan, infinity] = [*b"nan     ", *b"inf     "].map(u64::from_le_bytes);
    place.eq(NOT_FINITE).branch(
        || out.word(is_nan.select(nan, infinity), 3),
        #[inline(always)]
        || {
            let figures = Figures::of_word(digits);
            let (first, point) = (figures.first(), place + Figures::<M, 3>::END);
            let exponent = point - first - 1;
            let plain = exponent.ge(LEAST_PLAIN) & exponent.le(GREATEST_PLAIN);
            let point = plain.select(point, first + 1);
            figures.write(first.min(point - 1), point, figures.significant_end(), out);
            plain.branch(|| out.word(ZEROS, place.max(0).cast::<u32>()), || write_exponent(b'e', exponent, out));
        },
    );
}

#[inline(always)]
pub(super) fn print_decimal<M: Machine>((word, scale): (V<M, i64>, V<M, i32>), out: &impl Writer<M>) {
    write_decimal(word.lt(0), Figures::of_word(word.max(-word).cast()), scale, out);
}

#[inline(always)]
pub(super) fn print_wide<M: Machine>((value, scale): (Wide<M>, V<M, i32>), out: &impl Writer<M>) {
    let Wide { low, high } = value.abs();
    write_decimal(value.is_negative(), Figures::<M, 6>::of_words([high, low]), scale, out);
}

#[inline(always)]
pub(super) fn print_quad<M: Machine>((low, high, scale): (Wide<M>, Wide<M>, V<M, i32>), out: &impl Writer<M>) {
    let negative = high.is_negative();
    let borrow = Wide::from_u64((!low.eq(Wide::lit(0))).count());
    let (low, high) = (Wide::select(negative, -low, low), Wide::select(negative, -high - borrow, high));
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
    write_short(exponent.max(-exponent).cast(), out);
}
