//! Stable sorts, and what else follows from order: selection, quantiles, ranks and search.
//!
//! Row programs turn the key columns into [`fields`], measure their [ranges](range) and [`pack`] them into
//! a few [`parts`], the same way for every device. Only the sort of those parts differs between the CPU and a GPU.

mod coding;
mod compare;
mod cpu;
mod dictionary;
mod fields;
mod gpu;
mod keys;
mod lists;
mod masks;
mod pack;
mod partition;
mod parts;
mod presorted;
mod quantile;
mod range;
mod rank;
mod search;
mod select;
mod values;

use arrow_schema::DataType;
use keys::Keys;
pub use keys::fields_of;
pub use partition::partition_nth;
use parts::Part;
pub use quantile::{Neighbours, Rounding, neighbours};
pub use rank::{Ranking, ranks};
pub use search::search_sorted;
pub use select::top_k;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Download, Result};
pub use values::sort_values;

/// A column to sort by.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The values. A dictionary sorts by what its codes stand for, a struct by each field in turn, and a list
    /// by each item.
    pub column: Column,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether nulls come before the values, in either direction.
    pub nulls_first: bool,
    /// Where NaNs and zeros go.
    pub floats: FloatOrder,
}

impl SortKey {
    /// Least first, then NaNs, then nulls.
    pub fn ascending(column: Column) -> Self {
        Self { column, descending: false, nulls_first: false, floats: FloatOrder::default() }
    }
}

/// The ways in which engines complete the order of floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FloatOrder {
    /// pyarrow's: NaNs lie between the values and the nulls, in either direction. NaNs tie, and so do zeros.
    #[default]
    NanBesideNulls,
    /// Polars': NaNs are above infinity. NaNs tie, and so do zeros.
    NanGreatest,
    /// DataFusion's, which is IEEE 754's total order: only equal bits tie.
    Total,
}

/// The `uint64` row numbers, on `device`, that put `keys` in order. Rows that tie keep their order.
pub fn sort_indices(keys: &[SortKey], device: Device) -> Result<Column> {
    Keys::new(keys, device)?.sort()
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

/// The `uint64` row numbers that put `parts` in order.
fn sort_parts(parts: &[Part], len: usize, device: Device) -> Result<Column> {
    let rows = match device {
        Device::Cpu => cpu::sort(parts, len)?,
        Device::Gpu(gpu) => gpu::sort(gpu, parts, len)?,
    };
    Column::from_buffer(DataType::UInt64, len, rows)
}

/// A column of numbers from the host.
pub(crate) fn column_of<T: arrow_buffer::ArrowNativeType>(
    data_type: DataType,
    values: Vec<T>,
    device: Device,
) -> Result<Column> {
    Column::from_buffer(data_type, values.len(), arrow_buffer::Buffer::from_vec(values).into())?.to(device)
}

/// The values of a short `uint64` or `int64` column of one chunk.
pub(crate) fn words_on_host(column: &Column) -> Result<Vec<u64>> {
    Ok(buffers_on_host([column.chunks()[0].used_values(column.storage())])?.remove(0))
}

/// The `u64`s of some short buffers. All are asked for before the first is waited for.
fn buffers_on_host(buffers: impl IntoIterator<Item = Buffer>) -> Result<Vec<Vec<u64>>> {
    let start = |buffer: Buffer| match buffer.device() {
        Device::Cpu => Ok((buffer, None)),
        Device::Gpu(gpu) => gpu.download(&buffer).map(|download| (buffer, Some(download))),
    };
    let started = buffers.into_iter().map(start).collect::<Result<Vec<_>>>()?;
    let finish = |(buffer, download): (Buffer, Option<Download>)| {
        Ok(download.map_or(Ok(buffer), Download::wait)?.host().typed_data().to_vec())
    };
    started.into_iter().map(finish).collect()
}
