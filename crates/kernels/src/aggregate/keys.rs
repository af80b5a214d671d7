//! Packs a row's keys into words that are equal exactly when the keys are, long strings aside.

use twinarrow_ir::{Float, Machine, Number, Text, Type, V, Var, repeat, with_float};

use super::Key;
use super::list_keys;
use super::shown::Kept;
use crate::primitives::GOLDEN;
use crate::program::{Builder, Form, Lane, Vector};
use crate::{row, stress};

/// A string this long or shorter is its own key word. A longer one has a hash there, and must be compared.
pub const SHORT_TEXT: u64 = 7;
/// The same where each string has a second word, its tail.
pub const TAILED_TEXT: u64 = 15;

/// A `u64` lane, of which only the low `bits` are ever set.
#[derive(Clone, Copy, Debug, Hash)]
pub struct KeyWord {
    pub lane: Lane,
    pub bits: u32,
}

/// What was packed of a key, or of a field of one.
pub struct Leaf {
    /// The rows where neither it nor what holds it is null.
    pub present: Lane,
    pub valid: Option<Kept>,
    pub lanes: Vec<Kept>,
    /// Whether different bits may have been packed alike.
    pub is_float: bool,
    /// How many of the next leaves lie within it.
    pub descendants: usize,
}

/// Keys as words. The order of its strings and leaves is that of the keys, each before its fields.
#[derive(Default)]
pub struct Packing {
    pub words: Vec<KeyWord>,
    /// The strings that the words may not tell apart, which are empty where null.
    pub texts: Vec<[Lane; 2]>,
    /// The word of each, whose top byte is its length if that is the string itself, and is greater if not.
    pub text_words: Vec<Lane>,
    /// If asked for, one more word for each string, which is zero for a [short](SHORT_TEXT) one.
    pub tails: Option<Vec<Lane>>,
    pub leaves: Vec<Leaf>,
}

impl Packing {
    pub fn new(builder: &mut Builder, keys: &[Key], with_tails: bool) -> Self {
        let mut packing = Self { tails: with_tails.then(Vec::new), ..Self::default() };
        keys.iter().for_each(|key| packing.add(builder, &key.decoded, Lane::TRUE));
        if packing.words.is_empty() && !keys.is_empty() {
            packing.place(builder, Lane::FALSE);
        }
        // Words grew as fields were added, so until now a place named one by its index.
        for kept in packing.leaves.iter_mut().flat_map(|leaf| leaf.lanes.iter_mut().chain(&mut leaf.valid)) {
            (kept.pick, kept.shift) = (packing.words[kept.shift as usize / 64].lane, kept.shift % 64);
        }
        packing
    }

    fn add(&mut self, builder: &mut Builder, key: &Vector, within: Lane) {
        let (present, is_float) = (builder.and(key.valid, within), key.data_type.is_floating());
        let fields: Vec<Lane> = match key.form {
            Form::Text(text) => vec![self.add_text(builder, text, present)],
            Form::List(..) => {
                let strings = list_keys::strings(builder, key, present);
                strings.into_iter().map(|text| self.add_text(builder, text, present)).collect()
            }
            _ => comparable(builder, key, present),
        };
        let lanes = fields.into_iter().map(|field| self.place(builder, field)).collect();
        let valid = (key.valid != Lane::TRUE).then(|| self.place(builder, present));
        let own = self.leaves.len();
        self.leaves.push(Leaf { present, valid, lanes, is_float, descendants: 0 });
        if let Form::Struct(_) = key.form {
            for field in builder.fields(key.form).to_vec() {
                let field = builder.decode(field);
                self.add(builder, &field, present);
            }
            self.leaves[own].descendants = self.leaves.len() - own - 1;
        }
    }

    /// Notes a string, and returns its word.
    fn add_text(&mut self, builder: &mut Builder, text: [Lane; 2], present: Lane) -> Lane {
        let [address, len] = own_text(builder, text, present);
        self.texts.push([address, len]);
        let longest = builder.constant(if self.tails.is_some() { TAILED_TEXT } else { SHORT_TEXT });
        let function = if stress::has_constant_hash() { row!(text_words::<0>) } else { row!(text_words::<GOLDEN>) };
        let [word, tail] = builder.apply(function, &[address, len, longest]);
        self.text_words.push(word);
        self.tails.iter_mut().for_each(|tails| tails.push(tail));
        word
    }

    /// Puts a field in the first word that has room.
    fn place(&mut self, builder: &mut Builder, field: Lane) -> Kept {
        let (lane, bits) = match field.element {
            Type::Bool => (builder.widen(field), 1),
            element => (builder.widen(field.reinterpret(element.unsigned())), element.bytes() as u32 * 8),
        };
        let Some((index, word)) = (0..).zip(&mut self.words).find(|(_, word)| word.bits + bits <= 64) else {
            self.words.push(KeyWord { lane, bits });
            return Kept { pick: field, shift: 64 * (self.words.len() as u32 - 1) };
        };
        let (kept, shift) = (Kept { pick: field, shift: 64 * index + word.bits }, builder.constant(word.bits));
        *word = KeyWord { lane: builder.map(row!(insert), &[word.lane, lane, shift]), bits: word.bits + bits };
        kept
    }
}

/// The lanes of a value of fixed width, with the same bits for the same key and zeros unless it is `present`.
pub fn comparable(builder: &mut Builder, key: &Vector, present: Lane) -> Vec<Lane> {
    let canonical = |lane: Lane| {
        let lane = match lane.element {
            float if float.is_float() => builder.map(with_float!(float, T => row!(float_key::<T>)), &[lane]),
            _ if key.data_type.is_floating() => builder.map(row!(half_key), &[lane]),
            _ => lane,
        };
        builder.or_zero(present, lane)
    };
    key.form.lanes().into_iter().map(canonical).collect()
}

/// The odd number that hashes multiply by.
pub fn hash_factor() -> u64 {
    if stress::has_constant_hash() { 0 } else { GOLDEN }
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

/// The first 7 bytes with the length, and the rest. Past `longest`, a hash with the top bit set, and zero.
#[inline(always)]
fn text_words<M: Machine, const FACTOR: u64>(text: Text<M>, longest: V<M, u64>) -> (V<M, u64>, V<M, u64>) {
    // SAFETY: it is called only where the text has 8 bytes.
    let word = |at: V<M, u64>| V::<M, u64>(unsafe { M::load_bytes((text.address() + at).0, V::<M, u32>::lit(8).0) });
    let tail = Var::<M, u64>::new(0);
    let tailed = || {
        tail.set(word(text.len() - 8) >> ((V::lit(15) - text.len().cast::<u32>()) * 8));
        (word(V::lit(0)) & (u64::MAX >> 8)) | (text.len() << 56)
    };
    let hashed = || {
        let hash = Var::<M, u64>::new(text.len());
        let add = |at: V<M, u64>| {
            let mixed = (hash.get() ^ word(at)) * FACTOR;
            hash.set(mixed ^ (mixed >> 29));
        };
        // The last word may overlap the one before.
        repeat(0, text.len() - 8, 8, add);
        add(text.len() - 8);
        hash.get() | (1 << 63)
    };
    let first = text.len().le(SHORT_TEXT).choose(
        #[inline(always)]
        || text.word(0) | (text.len() << 56),
        #[inline(always)]
        || text.len().le(longest).choose(tailed, hashed),
    );
    (first, tail.get())
}
