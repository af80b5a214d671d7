//! A key column as unsigned words that compare as its values do.

use arrow_schema::DataType;
use twinarrow_ir::{Int, Machine, Text, Type, V, Wide, with_int, with_type};

use super::FloatOrder;
use super::parts::suffix;
use super::range::Range;
use crate::order::{from_ordered, ordered};
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::row;

/// The bytes of a string that become words. No more of a string this short is ever read.
const HEAD_BYTES: u64 = 24;

/// Runs `$body` with `T` as the unsigned type that holds a float's bits.
macro_rules! with_float_bits {
    ($element:expr, $T:ident => $body:expr) => {
        with_type!($element.unsigned(), $T => $body, U16 u16, U32 u32, U64 u64)
    };
}

/// A `u64` lane, and the range that its type allows.
#[derive(Clone, Copy)]
pub struct Field {
    pub word: Lane,
    pub widest: Range,
}

impl Field {
    /// A word below `2^bits`.
    pub fn new(word: Lane, bits: usize) -> Self {
        Self { word, widest: Range { greatest: u64::MAX >> (64 - bits), ..Range::CONSTANT } }
    }
}

/// The lanes of one key.
#[derive(Clone)]
pub struct KeyLanes {
    /// Most significant first. A string's last is its length.
    pub fields: Vec<Field>,
    pub valid: Lane,
    /// The rows that are neither null nor a NaN that is set apart. In others the fields are junk.
    pub present: Lane,
    /// A string, which is empty where it is null.
    pub text: Option<[Lane; 2]>,
}

impl KeyLanes {
    /// Reads an input, at this row or at the one that `index` names.
    pub fn read(builder: &mut Builder, input: usize, index: Option<Lane>, floats: FloatOrder) -> Self {
        let vector = builder.decoded(Source::Input(input), index);
        let valid = vector.valid;
        let mut key = Self { fields: Vec::new(), valid, present: valid, text: None };
        let whole = |word| Field::new(word, 64);
        match vector.form {
            Form::Plain(lane) if lane.element == Type::Bool => key.fields.push(Field::new(builder.widen(lane), 1)),
            Form::Plain(lane) if vector.data_type.is_floating() => key.read_float(builder, lane, floats),
            Form::Plain(lane) => {
                let word = builder.map(with_int!(lane.element, T => row!(ordered::<T>)), &[lane]);
                key.fields.push(Field::new(word, 8 * lane.element.bytes()));
            }
            Form::Wide(lanes) => key.fields.extend(builder.apply::<2>(row!(decimal_words), &lanes).map(whole)),
            Form::Quad([a, b, c, d]) => {
                let [first, second] = builder.apply(row!(decimal_words), &[c, d]);
                key.fields.extend([first, second, b, a].map(whole));
            }
            Form::Text([address, len]) => {
                let len = builder.or_zero(valid, len);
                key.set_text(builder, [address, len]);
            }
            Form::Struct(_) | Form::List(..) => unreachable!("nested keys are taken apart or refused"),
            Form::View(..) | Form::Code(..) => unreachable!("decoding leaves neither views nor codes"),
        }
        key
    }

    fn read_float(&mut self, builder: &mut Builder, lane: Lane, floats: FloatOrder) {
        let bits = lane.reinterpret(lane.element.unsigned());
        if floats == FloatOrder::Total {
            let word = builder.map(with_float_bits!(lane.element, T => row!(total_word::<T>)), &[bits]);
            return self.fields.push(Field::new(word, 8 * lane.element.bytes()));
        }
        let (function, sign, infinity) =
            with_float_bits!(lane.element, T => (row!(float_word::<T>), sign::<T>(), infinity::<T>()));
        let [word, is_nan] = builder.apply(function, &[bits]);
        self.fields.push(Field { word, widest: Range { least: sign - infinity, greatest: sign + infinity, shift: 0 } });
        self.present = builder.and_not(self.valid, is_nan);
    }

    fn set_text(&mut self, builder: &mut Builder, text: [Lane; 2]) {
        let head = (0..HEAD_BYTES).step_by(8).map(|start| {
            let start = builder.constant(start);
            builder.map(row!(text_word), &[text[0], text[1], start])
        });
        self.fields = head.chain([text[1]]).map(|word| Field::new(word, 64)).collect();
        self.text = Some(text);
    }

    /// Whether some valid rows may not be present.
    pub fn has_nans(&self) -> bool {
        self.present != self.valid
    }

    /// Whether it is a string that, given its fields' ranges, may be longer than its words.
    pub fn is_long_text(&self, ranges: &[Range]) -> bool {
        self.text.is_some() && ranges[ranges.len() - 1].greatest > HEAD_BYTES
    }

    /// Leaves out the first `bytes` of each string.
    pub fn skip_prefix(&mut self, builder: &mut Builder, bytes: u64) {
        let ([address, len], bytes) = (self.text.expect("only strings have prefixes"), builder.literal(bytes));
        let text = builder.apply(row!(suffix), &[address, len, bytes]);
        self.set_text(builder, text);
    }

    /// Makes no words of a string, which does not pay for one that is compared only once.
    pub fn without_head(mut self, builder: &mut Builder) -> Self {
        if self.text.is_some() {
            let nothing = Field { word: builder.constant(0u64), widest: Range::CONSTANT };
            self.fields.splice(..self.fields.len() - 1, [nothing]);
        }
        self
    }
}

/// A type whose values can be rebuilt from their only field.
#[derive(Clone)]
pub struct Invertible {
    data_type: DataType,
    element: Type,
    floats: Option<FloatOrder>,
}

impl Invertible {
    /// The type of `values` if it is one, and the rows whose bits its field loses: `-0.0` and unusual NaNs.
    pub fn of(builder: &mut Builder, values: Vector, floats: FloatOrder) -> Option<(Self, Lane)> {
        let Form::Plain(lane) = values.form else { return None };
        let floats = values.data_type.is_floating().then_some(floats);
        let is_lossy = match floats {
            None | Some(FloatOrder::Total) => Lane::FALSE,
            Some(_) => {
                let bits = lane.reinterpret(lane.element.unsigned());
                builder.map(with_float_bits!(lane.element, T => row!(is_lossy::<T>)), &[bits])
            }
        };
        let invertible = Self { data_type: values.data_type, element: lane.element, floats };
        (lane.element != Type::Bool).then_some((invertible, is_lossy))
    }

    /// The values whose field is `word`, with the canonical NaN where `is_nan` holds.
    pub fn rebuild(self, builder: &mut Builder, word: Lane, is_nan: Lane, valid: Lane) -> Vector {
        let Self { data_type, element, floats } = self;
        let value = match floats {
            None => builder.map(with_int!(element, T => row!(from_ordered::<T>)), &[word]),
            Some(FloatOrder::Total) => builder.map(with_float_bits!(element, T => row!(from_total_word::<T>)), &[word]),
            Some(_) => builder.map(with_float_bits!(element, T => row!(from_float_word::<T>)), &[word, is_nan]),
        };
        Vector::plain(data_type, value.reinterpret(element), valid)
    }
}

const fn sign<T: Int>() -> u64 {
    1 << (T::BITS - 1)
}

const fn fraction_bits<T: Int>() -> u32 {
    match T::BITS {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

const fn infinity<T: Int>() -> u64 {
    sign::<T>() - (1 << fraction_bits::<T>())
}

const fn canonical_nan<T: Int>() -> u64 {
    sign::<T>() - (1 << (fraction_bits::<T>() - 1))
}

/// The word for a float's bits, and whether it is NaN. Negating the magnitude, where [`total_word`] inverts it, makes
/// the zeros tie and keeps the trailing zeros of round numbers.
#[inline(always)]
fn float_word<M: Machine, T: Int>(bits: V<M, T>) -> (V<M, u64>, V<M, bool>) {
    let (bits, sign) = (bits.cast::<u64>(), sign::<T>());
    let magnitude = bits & (sign - 1);
    (bits.lt(sign).select(magnitude, -magnitude) + sign, magnitude.gt(infinity::<T>()))
}

#[inline(always)]
fn from_float_word<M: Machine, T: Int>(word: V<M, u64>, is_nan: V<M, bool>) -> V<M, T> {
    let offset = word - sign::<T>();
    is_nan.select(canonical_nan::<T>(), word.lt(sign::<T>()).select(-offset | sign::<T>(), offset)).cast()
}

#[inline(always)]
fn is_lossy<M: Machine, T: Int>(bits: V<M, T>) -> V<M, bool> {
    let word = bits.cast::<u64>();
    word.eq(sign::<T>()) | (float_word(bits).1 & word.ne(canonical_nan::<T>()))
}

#[inline(always)]
fn total_word<M: Machine, T: Int>(bits: V<M, T>) -> V<M, u64> {
    let (bits, sign) = (bits.cast::<u64>(), sign::<T>());
    bits ^ bits.lt(sign).select(sign, sign | (sign - 1))
}

#[inline(always)]
fn from_total_word<M: Machine, T: Int>(word: V<M, u64>) -> V<M, T> {
    word.lt(sign::<T>()).select(!word, word ^ sign::<T>()).cast()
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
