//! Row logic that reads booleans, integers and decimals. Each function also tells whether its text is malformed.

use twinarrow_ir::{Machine, Text, V, Var, Wide, repeat, repeat_while};

use super::powers::Powers;
use super::scan::{Numeral, ZEROS, extended, is_named, spelled, strays};

type Flag<M> = V<M, bool>;

#[inline(always)]
pub(super) fn parse_boolean<M: Machine>(text: Text<M>) -> (Flag<M>, Flag<M>) {
    let is = |digit: u8, name| (text.len().eq(1) & text.word(0).eq(u64::from(digit))) | is_named(text, name);
    let truth = is(b'1', b"true");
    (truth, !(truth | is(b'0', b"false")))
}

/// An integer from `-least` to `greatest`, in two's complement.
#[inline(always)]
pub(super) fn parse_integer<M: Machine>(text: Text<M>, least: V<M, u64>, greatest: V<M, u64>) -> (V<M, u64>, Flag<M>) {
    let first = text.word(0);
    let negative = (first & 0xff).eq(u64::from(b'-')) & least.ne(0);
    // The first word takes the odd bytes, so that the others are full. A minus counts as a zero.
    let odd = ((text.len() - 1) & 7) + 1;
    let digits = (first ^ ZEROS ^ negative.select(u64::from(b'-' ^ b'0'), 0)) << (-odd.cast::<u32>() * 8);
    let (value, malformed) = (Var::new(spelled(digits)), Var::new(strays(digits).ne(0)));
    repeat(odd, text.len(), 8, |at| {
        let digits = text.word(at) ^ ZEROS;
        let (sum, overflow) = extended(value.get(), V::lit(100_000_000), spelled(digits));
        value.set(sum);
        malformed.set(malformed.get() | overflow | strays(digits).ne(0));
    });
    let beyond = value.get().gt(negative.select(least, greatest));
    malformed.set(malformed.get() | beyond | text.len().eq(negative.count::<u64>()));
    (first & 0xdfff).eq(u64::from(u16::from_le_bytes(*b"0X"))).then(|| {
        let (bits, wrong) = parse_hexadecimal(text.skip(2), (least | greatest).count_ones() / 4);
        value.set(bits);
        malformed.set(wrong);
    });
    (negative.select(-value.get(), value.get()), malformed.get())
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
    let words = [short.low, short.high, V::lit(0), V::lit(0)].map(Var::new);
    let (inexact, overflow) = (Var::new(false), Var::new(!short.unsigned_lt(limit)));
    (numeral.well_formed & (numeral.long | (zeros.cast::<u64>().ge(20) & numeral.digits.ne(0)))).then(|| {
        let (highest, end) = (numeral.highest_place(), precision - scale);
        inexact.set(numeral.has_digits_below(-scale));
        overflow.set(highest.ge(end));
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
