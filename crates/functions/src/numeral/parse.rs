//! Row logic that reads booleans, integers and decimals. Each function also tells whether its text is malformed.

use twinarrow_ir::{Machine, Text, V, Var, Wide, repeat, repeat_while};

use super::figures::WORD;
use super::powers::Powers;
use super::scan::{Numeral, ZEROS, is_named, spelled, strays};

type Flag<M> = V<M, bool>;

#[inline(always)]
pub(super) fn parse_boolean<M: Machine>(text: Text<M>) -> (Flag<M>, Flag<M>) {
    let is = |digit: u8, name| (text.len().eq(1) & text.word(0).eq(u64::from(digit))) | is_named(text, name);
    let truth = is(b'1', b"true");
    (truth, !(truth | is(b'0', b"false")))
}

/// An integer's first and last words of text, what the digits before the last word add, and whether those are
/// malformed. A hexadecimal number is all in what is added.
type Started<M> = (V<M, u64>, V<M, u64>, V<M, u64>, Flag<M>);

/// The part of reading an integer that touches memory, so that [`finish_integer`] can be vectorised.
/// `hexadecimal` is how many such digits one may have.
#[inline(always)]
pub(super) fn start_integer<M: Machine>(text: Text<M>, hexadecimal: V<M, u32>) -> Started<M> {
    let first = text.word(0);
    let (last, upper, malformed) = (Var::new(first), Var::new(0), Var::new(false));
    is_hexadecimal(first).branch(
        #[inline(always)]
        || {
            let (bits, wrong) = parse_hexadecimal(text.skip(2), hexadecimal);
            upper.set(bits);
            malformed.set(wrong);
        },
        #[inline(always)]
        || {
            let odd = ((text.len() - 1) & 7) + 1;
            let digits = Var::new(leading_digits(first, odd));
            repeat(
                odd,
                text.len(),
                8,
                #[inline(always)]
                |at| {
                    let sum = upper.get() + spelled(digits.get());
                    malformed.set(
                        malformed.get() | sum.gt(u64::MAX / WORD) | sum.lt(upper.get()) | strays(digits.get()).ne(0),
                    );
                    upper.set(sum * WORD);
                    last.set(text.word(at));
                    digits.set(last.get() ^ ZEROS);
                },
            );
        },
    );
    (first, last.get(), upper.get(), malformed.get())
}

/// An integer from `-least` to `greatest`, in two's complement.
#[inline(always)]
pub(super) fn finish_integer<M: Machine>(
    (first, last, upper, malformed): Started<M>,
    len: V<M, u64>,
    least: V<M, u64>,
    greatest: V<M, u64>,
) -> (V<M, u64>, Flag<M>) {
    let digits = len.gt(8).select(last ^ ZEROS, leading_digits(first, len));
    let (negative, magnitude) = (is_negative(first), upper + spelled(digits));
    let beyond = magnitude.lt(upper) | magnitude.gt(negative.select(least, greatest)) | (negative & least.eq(0));
    let wrong = beyond | strays(digits).ne(0) | len.eq(negative.count::<u64>());
    let hexadecimal = is_hexadecimal(first);
    (hexadecimal.select(upper, negative.select(-magnitude, magnitude)), malformed | (wrong & !hexadecimal))
}

#[inline(always)]
fn is_negative<M: Machine>(first: V<M, u64>) -> Flag<M> {
    (first & 0xff).eq(u64::from(b'-'))
}

#[inline(always)]
fn is_hexadecimal<M: Machine>(first: V<M, u64>) -> Flag<M> {
    (first & 0xdfff).eq(u64::from(u16::from_le_bytes(*b"0X")))
}

/// The first 1 to 8 bytes of an integer as the last digits of a word. A minus counts as a zero.
#[inline(always)]
fn leading_digits<M: Machine>(first: V<M, u64>, count: V<M, u64>) -> V<M, u64> {
    (first ^ is_negative(first).select(ZEROS ^ u64::from(b'-' ^ b'0'), ZEROS)) << (-count * 8).cast::<u32>()
}

/// The bit pattern that up to `most` digits give.
#[cold]
fn parse_hexadecimal<M: Machine>(text: Text<M>, most: V<M, u32>) -> (V<M, u64>, Flag<M>) {
    let (value, malformed) = (Var::<M, u64>::new(0), Var::new((text.len() - 1).ge(most.cast::<u64>())));
    repeat(0, text.len().min(16), 1, |at| {
        let byte = text.byte(at).cast::<u32>();
        let (digit, letter) = (byte - u32::from(b'0'), (byte | 0x20) - u32::from(b'a'));
        malformed.set(malformed.get() | (digit.ge(10) & letter.ge(6)));
        value.set((value.get() << 4) | digit.lt(10).select(digit, letter + 10).cast::<u64>());
    });
    (value.get(), malformed.get())
}

/// Four words of a decimal, then whether it is malformed, lost digits after the point, and has too many before it.
type Decimal<M> = ((Wide<M>, Wide<M>), (Flag<M>, Flag<M>, Flag<M>));

/// `limit` is `10^precision`, if that fits.
#[inline(always)]
pub(super) fn parse_decimal<M: Machine>(
    text: Text<M>,
    (precision, scale): (V<M, i64>, V<M, i64>),
    limit: Wide<M>,
    powers: V<M, u64>,
) -> Decimal<M> {
    let powers = Powers::at(powers);
    let numeral = Numeral::scan(text, powers);
    let zeros = numeral.last_place() + scale;
    let short = Wide::unsigned_product(numeral.digits, powers.exact(zeros.cast()));
    let is_rare = numeral.is_long() | zeros.cast::<u64>().ge(20);
    let words = [short.low, short.high, V::lit(0), V::lit(0)].map(Var::new);
    let (inexact, overflow) = (Var::new(false), Var::new(!short.unsigned_lt(limit)));
    (numeral.well_formed & is_rare).then(|| {
        let (highest, end) = (numeral.highest_place(), precision - scale);
        inexact.set(numeral.has_digits_below(-scale));
        overflow.set(highest.ge(end) & numeral.digit(highest).ne(0));
        read_places(numeral, highest.min(end), -scale, &words);
    });
    let (mut carry, flip) = (numeral.negative, numeral.negative.select(u64::MAX, 0));
    let [a, b, c, d] = words.map(|word| {
        let signed = (word.get() ^ flip) + carry.count::<u64>();
        carry = carry & signed.eq(0);
        signed
    });
    ((Wide { low: a, high: b }, Wide { low: c, high: d }), (!numeral.well_formed, inexact.get(), overflow.get()))
}

/// Sets `words` to the digits from one place down to another.
#[inline(always)]
fn read_places<M: Machine>(numeral: Numeral<M>, highest: V<M, i64>, lowest: V<M, i64>, words: &[Var<M, u64>; 4]) {
    words.iter().for_each(|word| word.set(0));
    let place = Var::new(highest);
    repeat_while(
        || place.get().ge(lowest),
        || {
            words.iter().fold(numeral.digit(place.get()).cast::<u64>(), |carry, word| {
                let sum = Wide::unsigned_product(word.get(), V::lit(10)) + Wide::from_u64(carry);
                word.set(sum.low);
                sum.high
            });
            place.set(place.get() - 1);
        },
    );
}
