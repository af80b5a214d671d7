//! Marks the rows whose keys an earlier row has, where most keys are distinct.
//!
//! An aggregation would make a record for each key, and then put the records in order. This leaves a bit for each row.

mod cpu;
mod gpu;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Machine, V};

use super::count_marked;
use crate::aggregate::keys::pack;
use crate::{Key, Lane, Memo, Projection, Shapes, Source, Vector, stress};

/// Longer keys are left to an aggregation.
const MAX_WORDS: usize = 3;

/// A boolean for each row, unless an aggregation would be quicker, as it is while its table stays in cache.
pub(super) fn find(keys: &[Column]) -> Result<Option<Column>> {
    static PREPARED: Memo<Option<Packer>> = Memo::new();
    let (rows, samples) = (keys[0].len(), [stress::size(4 << 10, 8), stress::size(64 << 10, 16)]);
    if rows <= samples[1] || rows >= u32::MAX as usize {
        return Ok(None);
    }
    let packer = PREPARED.get(&Shapes(keys), || Ok(Packer::new(keys)))?;
    let Some(packer) = &*packer else { return Ok(None) };
    for len in samples {
        if count_marked(&packer.repeats(keys, len)?)? > len / 4 {
            return Ok(None);
        }
    }
    packer.repeats(keys, rows).map(Some)
}

/// Turns keys into words that are equal exactly when they are.
struct Packer {
    projection: Projection,
    words: usize,
}

impl Packer {
    fn new(keys: &[Column]) -> Option<Self> {
        let mut builder = Shapes(keys).builder();
        let decoded = (0..keys.len()).map(|key| builder.decoded(Source::Input(key), None));
        let keys: Vec<Key> = decoded.map(|decoded| Key { moved: decoded.clone(), decoded }).collect();
        if keys.iter().any(|key| key.decoded.form.is_nested()) {
            return None;
        }
        let (words, texts) = pack(&mut builder, &keys);
        let outputs = words.iter().map(|word| Vector::plain(DataType::UInt64, word.lane, Lane::TRUE)).collect();
        (texts.is_empty() && (1..=MAX_WORDS).contains(&words.len()))
            .then(|| Self { projection: Projection::new(builder, outputs), words: words.len() })
    }

    /// The words of `len` rows from `start`, as a buffer of `u64`s for each.
    fn words(&self, keys: &[Column], start: usize, len: usize) -> Result<Vec<Buffer>> {
        let keys: Vec<Column> = keys.iter().map(|key| key.slice(start, len)).collect();
        let words = self.projection.run(&keys, len, keys[0].device())?;
        Ok(words.iter().map(|words| words.chunks()[0].used_values(words.storage())).collect())
    }

    /// The repeats among the first `rows` rows.
    fn repeats(&self, keys: &[Column], rows: usize) -> Result<Column> {
        let words = |start, len| self.words(keys, start, len);
        let bits = match (keys[0].device(), self.words) {
            (Device::Gpu(gpu), _) => gpu::mark(gpu, &words(0, rows)?, rows),
            (Device::Cpu, 1) => cpu::mark::<1>(&words, rows),
            (Device::Cpu, 2) => cpu::mark::<2>(&words, rows),
            (Device::Cpu, _) => cpu::mark::<MAX_WORDS>(&words, rows),
        };
        Column::from_buffer(DataType::Boolean, rows, bits?)
    }
}

/// The high bits are the best mixed.
#[inline(always)]
fn hash<M: Machine>(words: impl IntoIterator<Item = V<M, u64>>, is_constant: bool) -> V<M, u64> {
    let mix = |word: V<M, u64>| (word ^ (word >> 32)) * 0x9e37_79b9_7f4a_7c15;
    if is_constant { V::lit(0) } else { mix(words.into_iter().fold(V::lit(0), |hash, word| mix(hash ^ word))) }
}
