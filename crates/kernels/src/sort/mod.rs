//! Stable sorts.
//!
//! Row programs turn the key columns into [`fields`], measure their [ranges](range) and [`pack`] them into
//! a few [`parts`], the same way for every device. Only the sort of those parts differs between the CPU and a GPU.

mod cpu;
mod dictionary;
mod fields;
mod gpu;
mod keys;
mod pack;
mod parts;
mod presorted;
mod range;

use arrow_schema::DataType;
use keys::Keys;
use parts::Part;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Error, Result};

/// A column to sort by.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The values. A dictionary sorts by what its codes stand for.
    pub column: Column,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether nulls come before the values, in either direction. NaNs lie between the two.
    pub nulls_first: bool,
}

impl SortKey {
    /// Least first and nulls last.
    pub fn ascending(column: Column) -> Self {
        Self { column, descending: false, nulls_first: false }
    }
}

/// The `uint64` row numbers, on `device`, that put `keys` in order. Rows that tie keep their order, and `0.0` ties
/// with `-0.0`.
pub fn sort_indices(keys: &[SortKey], device: Device) -> Result<Column> {
    let len = keys.first().ok_or_else(|| Error::Invalid("a sort needs at least one key".into()))?.column.len();
    if let Some(SortKey { column, .. }) = keys.iter().find(|key| key.column.len() != len) {
        return Err(Error::Invalid(format!("sort keys have unequal lengths: {len} and {}", column.len())));
    }
    for SortKey { column, .. } in keys {
        let values = column.dictionary().unwrap_or(column).data_type();
        if values.is_nested() || matches!(values, DataType::Float16 | DataType::Interval(_)) {
            return Err(Error::NotImplemented(format!("sorting by values of type {values} is not supported")));
        }
    }
    let keys = Keys::new(keys, device)?;
    let rows = match device {
        Device::Cpu => presorted::order(&keys)?.map_or_else(|| cpu::sort(&keys.parts()?, len), Ok)?,
        Device::Gpu(gpu) => gpu::sort(gpu, &keys.parts()?, len)?,
    };
    Column::from_buffer(DataType::UInt64, len, rows)
}

/// The stable permutation, as `u64`s, that sorts `len` `u64` keys below `2^bits`. It does not wait for the device.
pub fn sort_pairs(keys: Buffer, len: usize, bits: u32) -> Result<Buffer> {
    let device = keys.device();
    let parts = [Part::Word { words: keys, bits: bits.clamp(1, 64) }];
    match device {
        Device::Cpu => cpu::sort(&parts, len),
        Device::Gpu(gpu) => gpu::sort_without_waiting(gpu, &parts, len),
    }
}
