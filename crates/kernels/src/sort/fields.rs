//! A key column as unsigned words that compare as its values do.

use twinarrow_ir::{Float, Machine, Text, Type, V, Wide, with_float, with_int};

use super::parts::suffix;
use crate::order::ordered;
use crate::program::{Builder, Form, Lane, Source};
use crate::row;

/// The bytes of a string that become words. No more of a string this short is ever read.
pub const HEAD_BYTES: u64 = 24;

/// A `u64` lane below `2^bits`.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: Lane,
    pub bits: u32,
}

/// The lanes of one key.
pub struct KeyLanes {
    /// Most significant first. A string's last is its length.
    pub fields: Vec<Field>,
    pub valid: Lane,
    /// The rows that are neither null nor NaN. In others the fields are junk.
    pub present: Lane,
    pub is_float: bool,
    /// A string, which is empty where it is null.
    pub text: Option<[Lane; 2]>,
}

impl KeyLanes {
    /// Reads an input, leaving out the first `skipped` bytes of strings.
    pub fn read(builder: &mut Builder, input: usize, skipped: u64) -> Self {
        let vector = builder.decoded(Source::Input(input), None);
        let valid = vector.valid;
        let mut key = Self { fields: Vec::new(), valid, present: valid, is_float: false, text: None };
        let whole = |word| Field { word, bits: 64 };
        match vector.form {
            Form::Plain(lane) if lane.element == Type::Bool => {
                key.fields.push(Field { word: builder.widen(lane), bits: 1 });
            }
            Form::Plain(lane) if lane.element.is_float() => {
                let bits = lane.reinterpret(lane.element.unsigned());
                let [word, is_nan] = builder.apply(with_float!(lane.element, T => row!(float_word::<T>)), &[bits]);
                key.fields.push(Field { word, bits: 8 * lane.element.bytes() as u32 });
                (key.present, key.is_float) = (builder.and_not(valid, is_nan), true);
            }
            Form::Plain(lane) => {
                let word = builder.map(with_int!(lane.element, T => row!(ordered::<T>)), &[lane]);
                key.fields.push(Field { word, bits: 8 * lane.element.bytes() as u32 });
            }
            Form::Wide(lanes) => key.fields.extend(builder.apply::<2>(row!(decimal_words), &lanes).map(whole)),
            Form::Quad([a, b, c, d]) => {
                let [first, second] = builder.apply(row!(decimal_words), &[c, d]);
                key.fields.extend([first, second, b, a].map(whole));
            }
            Form::Text([address, len]) => {
                let mut text = [address, builder.or_zero(valid, len)];
                if skipped > 0 {
                    let skipped = builder.literal(skipped);
                    text = builder.apply(row!(suffix), &[text[0], text[1], skipped]);
                }
                for start in (0..HEAD_BYTES).step_by(8) {
                    let start = builder.constant(start);
                    key.fields.push(whole(builder.map(row!(text_word), &[text[0], text[1], start])));
                }
                key.fields.push(whole(text[1]));
                key.text = Some(text);
            }
            Form::Struct(_) | Form::List(..) => unreachable!("nested keys are refused"),
            Form::View(..) | Form::Code(..) => unreachable!("decoding leaves neither views nor codes"),
        }
        key
    }
}

/// The word for a float's bits, and whether it is NaN. Negating the magnitude, where [`ordered`] inverts it, makes the
/// zeros tie and keeps the trailing zeros of round numbers.
#[inline(always)]
fn float_word<M: Machine, T: Float>(bits: V<M, T::Word>) -> (V<M, u64>, V<M, bool>) {
    let (bits, sign) = (bits.cast::<u64>(), 1 << (8 * size_of::<T>() - 1));
    let magnitude = bits & (sign - 1);
    (bits.lt(sign).select(magnitude, -magnitude) + sign, magnitude.gt(T::INFINITY.to_word()))
}

/// The high and low words of a decimal, offset so that all values which fit an `i64` share the high one.
#[inline(always)]
fn decimal_words<M: Machine>(value: Wide<M>) -> (V<M, u64>, V<M, u64>) {
    let offset = value + Wide::lit(i128::MIN + (1 << 63));
    (offset.high, offset.low)
}

#[inline(always)]
fn text_word<M: Machine>(text: Text<M>, start: V<M, u64>) -> V<M, u64> {
    start.lt(text.len()).choose(|| text.ordered_word(start), || V::lit(0))
}
