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
    let (rows, samples) = (keys[0].len(), [stress::size(4 << 10, 8), stress::size(64 << 10, 16)]);
    if rows <= samples[1] || rows >= u32::MAX as usize {
        return Ok(None);
    }
    let packer = Packer::of(keys)?;
    let Some(packer) = Option::as_ref(&packer).filter(|packer| !packer.has_texts) else { return Ok(None) };
    for len in samples {
        let marks = among_first(len, packer, keys)?.to(Device::Cpu)?;
        let marks = &marks.chunks()[0];
        if marks.values.host().count_set_bits_offset(marks.offset, len) > len / 4 {
            return Ok(None);
        }
    }
    among_first(rows, packer, keys).map(Some)
}

fn among_first(rows: usize, packer: &Packer, keys: &[Column]) -> Result<Column> {
    let bits = match keys[0].device() {
        Device::Gpu(gpu) => gpu::mark(gpu, &packer.pack(keys, 0..rows)?, rows),
        Device::Cpu => with_words!(packer.words, cpu::mark(packer, keys, rows)),
    };
    Column::from_buffer(DataType::Boolean, rows, bits?)
}
