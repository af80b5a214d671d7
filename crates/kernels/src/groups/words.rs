//! Stores keys as words, for the hash tables of this module.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Result};
use twinarrow_ir::{Machine, Native, V};

use crate::aggregate::keys::Packing;
use crate::{Key, Lane, Memo, Projection, Shapes, Source, Vector};

/// The CPU's tables are compiled for each number of words up to this.
pub(super) const MAX_WORDS: usize = 4;

/// Calls a function whose one generic parameter is a number of words.
macro_rules! with_words {
    ($words:expr, $($function:ident)::+($($argument:expr),*)) => {
        match $words {
            1 => $($function)::+::<1>($($argument),*),
            2 => $($function)::+::<2>($($argument),*),
            3 => $($function)::+::<3>($($argument),*),
            _ => $($function)::+::<{ $crate::groups::words::MAX_WORDS }>($($argument),*),
        }
    };
}
pub(super) use with_words;

/// Turns keys into words that are equal exactly when they are, long strings aside.
pub(super) struct Packer {
    projection: Projection,
    pub words: usize,
    pub has_texts: bool,
}

impl Packer {
    /// Nothing for keys that are nested or have too many words.
    pub fn of(keys: &[Column]) -> Result<Arc<Option<Self>>> {
        static PREPARED: Memo<Option<Packer>> = Memo::new();
        PREPARED.get(&Shapes(keys), || Ok(Self::new(keys)))
    }

    fn new(keys: &[Column]) -> Option<Self> {
        let mut builder = Shapes(keys).builder();
        let decoded = (0..keys.len()).map(|key| builder.decoded(Source::Input(key), None));
        let keys: Vec<Key> = decoded.map(|decoded| Key { moved: decoded.clone(), decoded }).collect();
        if keys.iter().any(|key| key.decoded.form.is_nested()) {
            return None;
        }
        let Packing { words, texts, tails, .. } = Packing::new(&mut builder, &keys, true);
        let words: Vec<Lane> = words.iter().map(|word| word.lane).chain(tails.into_iter().flatten()).collect();
        let lanes = words.iter().chain(texts.iter().flatten());
        let outputs = lanes.map(|&lane| Vector::plain(DataType::UInt64, lane, Lane::TRUE)).collect();
        let (words, has_texts) = (words.len(), !texts.is_empty());
        (words <= MAX_WORDS).then(|| Self { projection: Projection::new(builder, outputs), words, has_texts })
    }

    /// A buffer of `u64`s for each word of these rows, and then for each string's address and length in `keys`.
    pub fn pack(&self, keys: &[Column], rows: Range<usize>) -> Result<Vec<Buffer>> {
        let keys: Vec<Column> = keys.iter().map(|key| key.slice(rows.start, rows.len())).collect();
        let words = self.projection.run(&keys, rows.len(), keys[0].device())?;
        Ok(words.iter().map(|words| words.chunks()[0].used_values(words.storage())).collect())
    }
}

/// The high bits are the best mixed. `factor` is the [`hash_factor`](crate::aggregate::keys::hash_factor).
#[inline(always)]
pub(super) fn hash<M: Machine>(words: impl IntoIterator<Item = V<M, u64>>, factor: u64) -> V<M, u64> {
    let mix = |word: V<M, u64>| (word ^ (word >> 32)) * factor;
    mix(words.into_iter().fold(V::lit(0), |hash, word| mix(hash ^ word)))
}

/// [`hash`] on the host.
#[inline(always)]
pub(super) fn hash_of<const W: usize>(key: [u64; W], factor: u64) -> u64 {
    hash::<Native>(key.map(V), factor).get()
}
