//! Copies chunks together.

use std::ops::Range;
use std::slice::from_ref;

use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage};
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val};
use twinarrow_ir::{Text, Trace, Type, V, repeat, with_type};

use super::concat::{append, appended_children};
use crate::Projection;
use crate::program::Source;

/// The column with one chunk at every depth.
pub fn rechunk(column: &Column) -> Result<Column> {
    let mut joined = column.clone();
    if column.chunks().len() > 1 {
        joined = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
            vec![builder.moved(Source::Input(0), None)]
        })?
        .remove(0);
    }
    if !joined.children().is_empty() {
        let children = joined.children().iter().map(rechunk).collect::<Result<Vec<_>>>()?;
        joined = Column::new(joined.data_type().clone(), joined.storage(), joined.chunks().to_vec(), children);
    }
    Ok(joined.with_label(column.label()))
}

/// The chunks of GPU columns as one. They have one storage, which is neither views nor spans, and one dictionary.
pub(super) fn join_chunks(pieces: &[Column]) -> Result<Column> {
    let (first, device) = (&pieces[0], pieces[0].device());
    let Device::Gpu(gpu) = device else { unreachable!("the CPU keeps its chunks") };
    let chunks: Vec<&Chunk> = pieces.iter().flat_map(Column::chunks).collect();
    let (mut storage, len) = (first.storage(), chunks.iter().map(|chunk| chunk.len).sum());
    let (mut heap, mut children) = (None, first.children().to_vec());
    let join_items = |ranges: &[Range<usize>]| {
        let items = |(piece, range): (&Column, &Range<usize>)| {
            piece.children()[0].slice(piece.chunks()[0].first_item + range.start, range.len())
        };
        append(&pieces.iter().zip(ranges).map(items).collect::<Vec<_>>())
    };
    let values = match storage {
        Storage::Bits => join_bits(gpu, &chunks, |chunk| Some((&chunk.values, chunk.offset)))?,
        Storage::Offsets(width) | Storage::Lists(width) => {
            let ranges = Chunk::spanned(&chunks, width)?;
            let total: usize = ranges.iter().map(Range::len).sum();
            let joined_width = if i32::try_from(total).is_ok() { width } else { Type::I64 };
            if storage.is_list() {
                (storage, children) = (Storage::Lists(joined_width), vec![join_items(&ranges)?]);
            } else {
                let bytes =
                    chunks.iter().zip(&ranges).map(|(chunk, at)| chunk.heap_buffers()[0].slice(at.start, at.len()));
                (storage, heap) = (Storage::Offsets(joined_width), Some(Heap::for_offsets(join_bytes(gpu, bytes)?)));
            }
            join_offsets(gpu, &chunks, &ranges, [width, joined_width])?
        }
        Storage::Strided(size) => {
            let range = |chunk: &&Chunk| chunk.offset * size as usize..(chunk.offset + chunk.len) * size as usize;
            children = vec![join_items(&chunks.iter().map(range).collect::<Vec<_>>())?];
            device.allocate(0)?
        }
        Storage::Fields => {
            children = appended_children(pieces)?;
            device.allocate(0)?
        }
        _ => join_bytes(gpu, chunks.iter().map(|chunk| chunk.used_values(storage)))?,
    };
    let mut validity = None;
    if pieces.iter().any(Column::is_nullable) {
        let buffer = join_bits(gpu, &chunks, |chunk| chunk.validity.as_ref().map(|bits| (&bits.buffer, bits.offset)))?;
        validity = Some(Bitmap { buffer, offset: 0, zeros: pieces.iter().map(Column::known_null_count).sum() });
    }
    Ok(Column::new(first.data_type().clone(), storage, [Chunk { validity, heap, ..Chunk::new(len, values) }], children))
}

fn join_bytes(gpu: &'static Gpu, pieces: impl Iterator<Item = Buffer> + Clone) -> Result<Buffer> {
    let (joined, mut start) = (Device::Gpu(gpu).allocate(pieces.clone().map(|piece| piece.len()).sum())?, 0);
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        let len = piece.len() as u64;
        let launch = Launch::per_thread("join_bytes", len / 8 + 2);
        gpu.launch(launch, &(), (&piece, len, &joined, start), |(), (piece, len, joined, start)| {
            // SAFETY: the piece has this many bytes.
            place_bytes(unsafe { Text::new(piece.address(), len) }, joined, start);
        })?;
        start += len;
    }
    Ok(joined)
}

/// A thread fills one word of `joined`, or at either end the bytes of it that are the piece's.
fn place_bytes(piece: Text<Trace>, joined: Global<u8>, start: Val<u64>) {
    let end = start + piece.len();
    gpu::for_each_thread((end + 7) / 8 - start / 8, |index| {
        let word = start / 8 + index;
        let (from, to) = ((word * 8).max(start), (word * 8 + 8).min(end));
        (to - from).eq(8).branch(
            || joined.cast::<u64>().store(word, piece.word(from - start)),
            || repeat(from, to, 1, |byte| joined.store(byte, piece.byte(byte - start))),
        );
    });
}

/// Joins the buffer and first bit that `bits` gives for each chunk. A chunk without any counts as all set.
fn join_bits(
    gpu: &'static Gpu,
    chunks: &[&Chunk],
    bits: impl Fn(&Chunk) -> Option<(&Buffer, usize)>,
) -> Result<Buffer> {
    let rows: usize = chunks.iter().map(|chunk| chunk.len).sum();
    let (joined, mut start) = (Device::Gpu(gpu).allocate_zeroed(rows.div_ceil(64) * 8)?, 0);
    for chunk in chunks {
        let (len, piece) = (chunk.len as u64, bits(chunk).map(|(buffer, first)| (buffer, first as u64)));
        let launch = Launch::per_thread("join_bits", len / 32 + 2);
        gpu.launch(launch, &(), (piece, len, joined.typed::<u32>(), start), |(), (piece, len, joined, start)| {
            let end: Val<u64> = start + len;
            gpu::for_each_thread((end + 31) / 32 - start / 32, |index| {
                let word: Val<u64> = start / 32 + index;
                let (from, to) = ((word * 32).max(start), (word * 32 + 32).min(end));
                let own = piece.map_or(V::lit(u64::MAX), |(bytes, first)| {
                    // SAFETY: these bytes hold the chunk's bits.
                    let bytes = unsafe { Text::new(bytes.address(), (first + len + 7) / 8) };
                    let bit = first + (from - start);
                    bytes.word(bit / 8) >> (bit % 8).cast::<u32>()
                });
                let own = own & ((V::lit(1) << (to - from).cast::<u32>()) - 1);
                joined.at(word).atomic_or((own << (from % 32).cast::<u32>()).cast::<u32>());
            });
        })?;
        start += len;
    }
    Ok(joined)
}

/// Offsets into the `ranges` once they lie end to end. `widths` are those of the chunks' offsets and of the result.
fn join_offsets(gpu: &'static Gpu, chunks: &[&Chunk], ranges: &[Range<usize>], widths: [Type; 2]) -> Result<Buffer> {
    let rows: usize = chunks.iter().map(|chunk| chunk.len).sum();
    let (joined, mut row, mut end) = (Device::Gpu(gpu).allocate((rows + 1) * widths[1].bytes())?, 0, 0u64);
    for (chunk, range) in chunks.iter().zip(ranges) {
        let (piece, count) = (chunk.used_values(Storage::Offsets(widths[0])), chunk.len as u64 + 1);
        let arguments = (&piece, count, end.wrapping_sub(range.start as u64), &joined, row);
        let launch = Launch::per_thread("join_offsets", count);
        gpu.launch(launch, &widths, arguments, |&[from, to], (piece, count, shift, joined, row)| {
            gpu::for_each_thread(count, |index| {
                let offset = with_type!(from, T => piece.cast::<T>().load(index).cast::<u64>(), I32 u32, I64 u64);
                with_type!(to, T => joined.cast().store(row + index, (offset + shift).cast::<T>()), I32 u32, I64 u64);
            });
        })?;
        (row, end) = (row + chunk.len as u64, end + range.len() as u64);
    }
    Ok(joined)
}
