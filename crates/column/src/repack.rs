//! Rewrites host buffers in parallel, where a transfer or an export changes their layout.

use std::ops::Range;

use arrow_buffer::ArrowNativeType;
use rayon::prelude::*;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Number, Type, with_type};

use crate::{Chunk, Storage};

/// Values that one task converts.
const TASK: usize = 1 << 16;

/// Joins the pieces, passing each value through `map` with the index of its piece.
pub(crate) fn convert<T: ArrowNativeType, U: Send>(
    pieces: &[Buffer],
    map: impl Fn(usize, T) -> U + Sync,
) -> Result<Buffer> {
    let len = pieces.iter().map(Buffer::len).sum::<usize>() / size_of::<T>();
    let output = Device::Cpu.allocate(len * size_of::<U>())?;
    let mut tasks = Vec::new();
    let mut address = output.address();
    for (index, piece) in pieces.iter().enumerate() {
        for values in piece.host().typed_data::<T>().chunks(TASK) {
            tasks.push((index, values, address));
            address += (values.len() * size_of::<U>()) as u64;
        }
    }
    tasks.into_par_iter().with_min_len(2).for_each(|(index, values, address)| {
        for (row, &value) in values.iter().enumerate() {
            // SAFETY: tasks have disjoint ranges of the fresh buffer.
            unsafe { (address as *mut U).add(row).write(map(index, value)) };
        }
    });
    Ok(output)
}

/// The part of its heap that a chunk with these host offsets uses.
pub(crate) fn byte_range(offsets: &Buffer, width: Type) -> Range<usize> {
    with_type!(width, T => {
        let offsets = offsets.host().typed_data::<T>();
        offsets[0] as usize..offsets[offsets.len() - 1] as usize
    }, I32 i32, I64 i64)
}

/// The rows of its column's child that a chunk of lists uses. Any offsets must be on the host.
pub(crate) fn item_range(chunk: &Chunk, storage: Storage) -> Range<usize> {
    let own = match storage {
        Storage::Lists(width) => byte_range(&chunk.used_values(storage), width),
        Storage::Strided(size) => chunk.offset * size as usize..(chunk.offset + chunk.len) * size as usize,
        _ => unreachable!("only these keep their items in order"),
    };
    chunk.first_item + own.start..chunk.first_item + own.end
}

/// The bytes of a host chunk's strings.
pub(crate) fn string_bytes(chunk: &Chunk, width: Type) -> Buffer {
    let range = byte_range(&chunk.used_values(Storage::Offsets(width)), width);
    chunk.heap_buffers()[0].slice(range.start, range.len())
}

/// Offsets of type `to` into the joined [`string_bytes`] of the chunks.
pub(crate) fn rebased_offsets(chunks: &[Chunk], from: Type, to: Type) -> Result<Buffer> {
    let (pieces, shifts) = offset_pieces(chunks, from);
    with_type!(from, T => with_type!(to, U => {
        convert(&pieces, |piece, offset: T| (offset.cast::<i64>() + shifts[piece]).cast::<U>())
    }, I32 i32, I64 i64), I32 i32, I64 i64)
}

/// The parts of the chunks' offsets that [`rebased_offsets`] joins, and what it adds to each.
pub(crate) fn offset_pieces(chunks: &[Chunk], from: Type) -> (Vec<Buffer>, Vec<i64>) {
    let (mut pieces, mut shifts, mut end) = (Vec::new(), Vec::new(), 0);
    for chunk in chunks {
        let offsets = chunk.used_values(Storage::Offsets(from));
        let range = byte_range(&offsets, from);
        // A chunk starts where the one before it ends.
        let repeated = if pieces.is_empty() { 0 } else { from.bytes() };
        pieces.push(offsets.slice(repeated, offsets.len() - repeated));
        shifts.push(end - range.start as i64);
        end += range.len() as i64;
    }
    (pieces, shifts)
}
