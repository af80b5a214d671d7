//! Marks the rows whose keys an earlier row has, where most keys are distinct.
//!
//! An aggregation would make a record for each key, and then put the records in order. This leaves a bit for each row.

mod cpu;
mod gpu;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::words::{Packer, with_words};
use crate::stress;

/// A boolean for each row, unless an aggregation would be quicker, as it is while its table stays in cache.
pub(super) fn find(keys: &[Column]) -> Result<Option<Column>> {
    find_if(keys, |sample, repeats| repeats <= sample / 4)
}

/// [`find`], for a caller whose memory should follow the distinct keys: it seems that one row in 16 brings a new one.
pub(super) fn find_if_dense(keys: &[Column]) -> Result<Option<Column>> {
    // Among `n` equally likely keys, a sample has about `sample² / 2n` repeats.
    let likely = |sample: usize| 8 * sample * sample / keys[0].len();
    find_if(keys, |sample, repeats| repeats <= (likely(sample) + 8).min(sample / 4))
}

/// Whether host columns prove to have no two rows alike. It looks only if the first rows have none, and are not in
/// order: an aggregation then has no need to know.
pub(crate) fn are_distinct(keys: &[Column]) -> Result<bool> {
    let Some(first) = keys.first() else { return Ok(false) };
    let Some(packer) = &*Packer::of(keys)? else { return Ok(false) };
    if packer.pack(keys, 0..first.len().min(64))?[0].host().typed_data::<u64>().is_sorted() {
        return Ok(false);
    }
    find_if(keys, |_, repeats| repeats == 0)?.map_or(Ok(false), |marks| Ok(count(&marks)? == 0))
}

/// The marks, if the repeats in ever longer samples at the start show that finding them `pays`.
fn find_if(keys: &[Column], pays: impl Fn(usize, usize) -> bool) -> Result<Option<Column>> {
    let (rows, samples) = (keys[0].len(), [stress::size(4 << 10, 8), stress::size(64 << 10, 16)]);
    if rows <= samples[1] || rows >= u32::MAX as usize {
        return Ok(None);
    }
    let packer = Packer::of(keys)?;
    let Some(packer) = Option::as_ref(&packer).filter(|packer| !packer.has_texts) else { return Ok(None) };
    for len in samples {
        if !pays(len, count(&among_first(len, packer, keys)?)?) {
            return Ok(None);
        }
    }
    among_first(rows, packer, keys).map(Some)
}

fn count(marks: &Column) -> Result<usize> {
    let marks = marks.to(Device::Cpu)?;
    let marks = &marks.chunks()[0];
    Ok(marks.values.host().count_set_bits_offset(marks.offset, marks.len))
}

fn among_first(rows: usize, packer: &Packer, keys: &[Column]) -> Result<Column> {
    let bits = match keys[0].device() {
        Device::Gpu(gpu) => gpu::mark(gpu, &packer.pack(keys, 0..rows)?, rows),
        Device::Cpu => with_words!(packer.words, cpu::mark(packer, keys, rows)),
    };
    Column::from_buffer(DataType::Boolean, rows, bits?)
}
