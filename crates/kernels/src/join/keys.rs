//! A row's keys as words that both sides of a join agree on, and as one code.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Ptr, Text, V};

use super::ABSENT;
use super::columns::decoded;
use crate::aggregate::keys::Packing;
use crate::primitives::difference;
use crate::program::{Builder, Form, Lane, Source, Vector};
use crate::{Key, row, stress};

/// What both sides must know of a key to pack it alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyShape {
    data_type: DataType,
    /// Whether null is a value that the build side may have. If not, a null matches nothing.
    has_null: bool,
}

impl KeyShape {
    pub fn new(build: &Vector, nulls_match: bool) -> Self {
        Self { data_type: build.data_type.clone(), has_null: nulls_match && build.valid != Lane::TRUE }
    }
}

/// The first inputs of a program over the build side.
#[derive(Clone, Hash)]
pub struct BuildKeys {
    pub shapes: Vec<KeyShape>,
    /// Whether the keys are followed by a column that orders the rows of each key. Its nulls match nothing.
    pub are_ordered_within: bool,
}

impl BuildKeys {
    /// The place of the input after these.
    pub fn end(&self) -> usize {
        self.shapes.len() + usize::from(self.are_ordered_within)
    }

    pub fn packed(&self, builder: &mut Builder) -> Result<Packed> {
        let vectors = decoded(builder, self.end());
        let (keys, within) = vectors.split_at(self.shapes.len());
        let packed = Packed::new(builder, &self.shapes, keys)?;
        let present = within.iter().fold(packed.present, |present, within| builder.and(present, within.valid));
        Ok(Packed { present, ..packed })
    }
}

/// Refuses keys that the two sides would not pack alike.
pub fn check_types(probe: &DataType, build: &DataType) -> Result<()> {
    let is_text = |data_type: &DataType| data_type.is_string() || data_type.is_binary();
    if probe == build || (is_text(probe) && is_text(build)) {
        return Ok(());
    }
    Err(Error::Invalid(format!("cannot join a key of type {probe} to one of type {build}")))
}

/// The keys of one side.
pub struct Packed {
    /// `u64`s that are equal where the keys are, long strings aside.
    pub words: Vec<Lane>,
    pub texts: Vec<[Lane; 2]>,
    /// The words that say more than the texts do.
    rest: Vec<Lane>,
    /// The rows that can match.
    pub present: Lane,
}

impl Packed {
    /// Packs decoded keys, each into words of its own so that each has its own range.
    pub fn new(builder: &mut Builder, shapes: &[KeyShape], keys: &[Vector]) -> Result<Self> {
        assert_eq!(shapes.len(), keys.len(), "both sides have as many keys");
        let mut packed = Self { words: Vec::new(), texts: Vec::new(), rest: Vec::new(), present: Lane::TRUE };
        for (shape, key) in shapes.iter().zip(keys) {
            check_types(&key.data_type, &shape.data_type)?;
            let mut decoded = nullable_throughout(builder, key.clone());
            if !shape.has_null {
                packed.present = builder.and(packed.present, key.valid);
                decoded.valid = Lane::TRUE;
            }
            let Packing { words, texts, tails, .. } =
                Packing::new(builder, &[Key { moved: decoded.clone(), decoded }], true);
            let words = words.iter().map(|word| word.lane);
            packed.rest.extend(words.clone().skip(matches!(key.form, Form::Text(_)).into()));
            packed.words.extend(words.chain(tails.into_iter().flatten()));
            packed.texts.extend(texts);
        }
        Ok(packed)
    }

    /// The rows in which two sides have the same keys. The other's may lie anywhere, and a byte at `spare` is readable.
    pub fn equals(&self, builder: &mut Builder, other: &Self, spare: Lane) -> Lane {
        let mut same = all_equal(builder, &self.rest, &other.rest);
        for (&own, &other) in self.texts.iter().zip(&other.texts) {
            // A step with no branches lets the CPU overlap the misses of a whole tile.
            let first = builder.map(row!(first_byte), &[other[0], other[1], spare]);
            let is_equal = builder.map(row!(is_same_text), &[own[0], own[1], other[0], other[1], first]);
            same = builder.and(same, is_equal);
        }
        same
    }

    /// The words as the digits of one number. `ranges` has each one's least value and then its number of values.
    /// Keys outside those ranges get a code that none within them has.
    pub fn exact_code(&self, builder: &mut Builder, ranges: Source) -> Lane {
        let mut code = builder.constant(0u64);
        for (index, &word) in (0..).zip(&self.words) {
            let [least, span] = [0, 1].map(|field| parameter(builder, ranges, 2 * index + field));
            code = match self.words.len() {
                1 => builder.map(row!(difference), &[word, least]),
                _ => builder.map(row!(append_digit), &[code, word, least, span]),
            };
        }
        self.where_present(builder, code)
    }

    /// A hash of the words, for keys that one number cannot hold.
    pub fn hashed_code(&self, builder: &mut Builder) -> Lane {
        let words = if stress::has_constant_hash() { &[] } else { &self.words[..] };
        let code = words.iter().fold(builder.constant(0u64), |hash, &word| builder.map(row!(absorb), &[hash, word]));
        self.where_present(builder, code)
    }

    fn where_present(&self, builder: &mut Builder, code: Lane) -> Lane {
        let absent = builder.constant(ABSENT);
        builder.select(self.present, code, absent)
    }
}

/// The rows in which each word equals the other's.
pub fn all_equal(builder: &mut Builder, words: &[Lane], others: &[Lane]) -> Lane {
    words.iter().zip(others).fold(Lane::TRUE, |same, (&word, &other)| {
        let is_equal = builder.map(row!(is_same_word), &[word, other]);
        builder.and(same, is_equal)
    })
}

/// The same values with a validity lane in every field, so that their words do not depend on which side has nulls.
fn nullable_throughout(builder: &mut Builder, vector: Vector) -> Vector {
    let form = match vector.form {
        Form::Struct(_) => {
            let mut fields = builder.fields(vector.form).to_vec();
            for field in &mut fields {
                let decoded = builder.decode(field.clone());
                *field = nullable_throughout(builder, decoded);
            }
            builder.structure(fields)
        }
        form => form,
    };
    let valid = if vector.valid == Lane::TRUE { builder.literal(true) } else { vector.valid };
    Vector { form, valid, ..vector }
}

/// One of the `u64`s of a source, for all rows. Unlike a literal it may differ between runs of one program.
pub fn parameter(builder: &mut Builder, source: Source, index: u64) -> Lane {
    let arguments = [builder.address(source), builder.constant(index)];
    builder.map(row!(word_at), &arguments)
}

#[inline(always)]
fn word_at<M: Machine>(words: V<M, u64>, index: V<M, u64>) -> V<M, u64> {
    // SAFETY: `parameter` is asked only for words that its source has.
    unsafe { Ptr::new(words) }.load(index)
}

#[inline(always)]
fn is_same_word<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, bool> {
    a.eq(b)
}

#[inline(always)]
fn first_byte<M: Machine>(text: Text<M>, spare: V<M, u64>) -> V<M, u8> {
    // SAFETY: either the text has a byte, or the spare one is read.
    unsafe { Ptr::new(text.len().eq(0).select(spare, text.address())) }.load(0)
}

#[inline(always)]
fn is_same_text<M: Machine>(a: Text<M>, b: Text<M>, first_of_b: V<M, u8>) -> V<M, bool> {
    (a.len().eq(0) | a.byte(0).eq(first_of_b)) & a.eq(b)
}

#[inline(always)]
fn append_digit<M: Machine>(code: V<M, u64>, word: V<M, u64>, least: V<M, u64>, span: V<M, u64>) -> V<M, u64> {
    (code.ne(ABSENT) & (word - least).lt(span)).select(code * span + (word - least), ABSENT)
}

/// Never [`ABSENT`].
#[inline(always)]
fn absorb<M: Machine>(hash: V<M, u64>, word: V<M, u64>) -> V<M, u64> {
    let mixed = hash ^ word;
    let mixed = (mixed ^ (mixed >> 32)) * 0xd6e8_feb8_6659_fd93;
    let mixed = (mixed ^ (mixed >> 32)) * 0xd6e8_feb8_6659_fd93;
    (mixed ^ (mixed >> 32)).min(ABSENT - 1)
}
