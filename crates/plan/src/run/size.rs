//! About how much memory a column's rows take. A slice counts for its own rows, and no device is waited for.

use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Buffer, Device};

/// How many string views stand for all of a column's.
const SAMPLED_VIEWS: usize = 256;
/// A longer string lies outside its view.
const INLINE_BYTES: usize = 12;

pub(super) fn bytes(column: &Column) -> usize {
    let (storage, len, children) = (column.storage(), column.len(), column.children());
    let bits = storage.width().map_or(1, |width| 8 * width) + usize::from(column.is_nullable());
    let of_items = |items: usize| share(bytes(&children[0]), items, children[0].len());
    let further = match storage {
        Storage::Offsets(_) | Storage::Views if column.device() != Device::Cpu => {
            evenly(column, column.chunks()[0].heap_buffers().iter().map(Buffer::len).sum())
        }
        Storage::Lists(_) if column.device() != Device::Cpu => evenly(column, bytes(&children[0])),
        Storage::Offsets(_) => spanned(column),
        Storage::Views => long_strings(column),
        Storage::Lists(_) => of_items(spanned(column)),
        Storage::Strided(size) => of_items(len * size as usize),
        Storage::Fields => children.iter().map(bytes).sum(),
        Storage::Spans => of_items(len) + children[1..].iter().map(bytes).sum::<usize>(),
        _ if column.dictionary().is_some() => of_items(len),
        _ => 0,
    };
    (len * bits).div_ceil(8) + further
}

/// What `part` of `whole` takes of `bytes`.
pub(super) fn share(bytes: usize, part: usize, whole: usize) -> usize {
    (bytes as u128 * part.min(whole) as u128 / whole.max(1) as u128) as usize
}

/// A GPU column's share of the `bytes` that all the rows of its buffer point to.
fn evenly(column: &Column, bytes: usize) -> usize {
    share(bytes, column.len(), column.chunks()[0].values.len() / column.storage().width().unwrap_or(1))
}

/// The bytes or items between a host column's offsets.
fn spanned(column: &Column) -> usize {
    let (Storage::Offsets(width) | Storage::Lists(width)) = column.storage() else { return 0 };
    let spans = Chunk::spanned(&Vec::from_iter(column.chunks()), width);
    spans.map_or(0, |spans| spans.iter().map(ExactSizeIterator::len).sum())
}

fn long_strings(column: &Column) -> usize {
    let length = |row| {
        let (chunk, row) = column.locate(row);
        let Chunk { values, offset, .. } = &column.chunks()[chunk];
        values.host().typed_data::<u32>()[4 * (offset + row)] as usize
    };
    let stride = column.len().div_ceil(SAMPLED_VIEWS).max(1);
    (0..column.len()).step_by(stride).map(length).filter(|&len| len > INLINE_BYTES).sum::<usize>() * stride
}
