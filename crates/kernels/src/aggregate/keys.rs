//! Packs a row's keys into words that are equal exactly when the keys are, long strings aside.

use twinarrow_ir::{Float, Machine, Number, Text, Type, V, Var, repeat, with_float};

use super::Key;
use crate::program::{Builder, Form, Lane};
use crate::row;

/// A string this long or shorter is its own key word. A longer one has a hash there, and must be compared.
pub const SHORT_TEXT: u64 = 7;

/// A `u64` lane, of which only the low `bits` are ever set.
#[derive(Clone, Copy, Debug, Hash)]
pub struct KeyWord {
    pub lane: Lane,
    pub bits: u32,
}

/// The words for `keys`, and the strings that they may not tell apart, which are empty where null.
pub fn pack(builder: &mut Builder, keys: &[Key]) -> (Vec<KeyWord>, Vec<[Lane; 2]>) {
    let (mut fields, mut texts) = (Vec::new(), Vec::new());
    for Key { decoded, .. } in keys {
        let valid = decoded.valid;
        match decoded.form {
            Form::Text(text) => {
                let text = own_text(builder, text, valid);
                fields.push(builder.map(row!(text_word), &text));
                texts.push(text);
            }
            Form::Plain(lane) if lane.element.is_float() => {
                let lane = builder.map(with_float!(lane.element, T => row!(float_key::<T>)), &[lane]);
                fields.push(builder.or_zero(valid, lane));
            }
            Form::Plain(lane) if decoded.data_type.is_floating() => {
                let lane = builder.map(row!(half_key), &[lane]);
                fields.push(builder.or_zero(valid, lane));
            }
            form => fields.extend(form.lanes().into_iter().map(|lane| builder.or_zero(valid, lane))),
        }
        fields.extend((valid != Lane::TRUE).then_some(valid));
    }
    let mut words: Vec<KeyWord> = Vec::new();
    for field in fields {
        let (lane, bits) = match field.element {
            Type::Bool => (builder.widen(field), 1),
            element => (builder.widen(field.reinterpret(element.unsigned())), element.bytes() as u32 * 8),
        };
        match words.iter_mut().find(|word| word.bits + bits <= 64) {
            Some(word) => {
                let shift = builder.constant(word.bits);
                *word = KeyWord { lane: builder.map(row!(insert), &[word.lane, lane, shift]), bits: word.bits + bits };
            }
            None => words.push(KeyWord { lane, bits }),
        }
    }
    (words, texts)
}

/// The text, empty unless `valid`, with an address lane that no other text has, so that a copy can take its place.
pub fn own_text(builder: &mut Builder, [address, len]: [Lane; 2], valid: Lane) -> [Lane; 2] {
    let len = builder.or_zero(valid, len);
    [builder.map(row!(address_of), &[address, len]), len]
}

#[inline(always)]
fn address_of<M: Machine>(text: Text<M>) -> V<M, u64> {
    text.address()
}

#[inline(always)]
fn insert<M: Machine>(word: V<M, u64>, field: V<M, u64>, shift: V<M, u32>) -> V<M, u64> {
    word | (field << shift)
}

/// Both zeros are one key, and so are all NaNs.
#[inline(always)]
fn float_key<M: Machine, T: Float>(value: V<M, T>) -> V<M, T::Word> {
    let (bits, magnitude) = (value.bits::<T::Word>(), value.abs().bits::<T::Word>());
    let nan = magnitude.gt(V::lit(T::INFINITY).bits());
    nan.select(T::Word::MAX, magnitude.eq(T::Word::ZERO).select(magnitude, bits))
}

/// [`float_key`] for the bits of a float16.
#[inline(always)]
fn half_key<M: Machine>(bits: V<M, u16>) -> V<M, u16> {
    let magnitude = bits & 0x7fff;
    magnitude.gt(0x7c00).select(u16::MAX, magnitude.eq(0).select(magnitude, bits))
}

/// A short string and its length, or the hash of a long one with the top bit set.
#[inline(always)]
fn text_word<M: Machine>(text: Text<M>) -> V<M, u64> {
    let hashed = || {
        let hash = Var::<M, u64>::new(text.len());
        let add = |at: V<M, u64>| {
            // SAFETY: the text has 8 bytes there.
            let word = V::<M, u64>(unsafe { M::load_bytes((text.address() + at).0, V::<M, u32>::lit(8).0) });
            let mixed = (hash.get() ^ word) * 0x9e37_79b9_7f4a_7c15;
            hash.set(mixed ^ (mixed >> 29));
        };
        // The last word may overlap the one before.
        repeat(0, text.len() - 8, 8, add);
        add(text.len() - 8);
        hash.get() | (1 << 63)
    };
    text.len().le(SHORT_TEXT).choose(
        #[inline(always)]
        || text.word(0) | (text.len() << 56),
        hashed,
    )
}
