//! Copies a host column to a GPU, as one chunk.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use twinarrow_device::{Buffer, Device, Gpu, Result};
use twinarrow_ir::{Native, Number, Type, V, Wide, with_type};

use crate::packing::{convert_all, send_converted};
use crate::repack::{byte_range, item_range, offset_pieces, string_bytes};
use crate::{Bitmap, Chunk, Column, Heap, Storage, ViewWords};

impl Column {
    pub(crate) fn upload(&self, gpu: &'static Gpu) -> Result<Self> {
        let chunks = self.chunks();
        let (storage, values, heap) = match self.storage() {
            Storage::Bits => {
                let bits = |chunk: &Chunk| BooleanBuffer::new(chunk.values.host().clone(), chunk.offset, chunk.len);
                (Storage::Bits, send_bits(gpu, chunks, |chunk| Some(bits(chunk)))?, None)
            }
            Storage::Lists(from) => {
                let items: usize = chunks.iter().map(|chunk| item_range(chunk, self.storage()).len()).sum();
                let to = if i32::try_from(items).is_ok() { from } else { Type::I64 };
                (Storage::Lists(to), send_offsets(gpu, chunks, from, to)?, None)
            }
            Storage::Offsets(from) => {
                let bytes = send(gpu, &chunks.iter().map(|chunk| string_bytes(chunk, from)).collect::<Vec<_>>())?;
                let to = if i32::try_from(bytes.len()).is_ok() { from } else { Type::I64 };
                (Storage::Offsets(to), send_offsets(gpu, chunks, from, to)?, Some(Heap::for_offsets(bytes)))
            }
            storage => {
                let pieces = Vec::from_iter(chunks.iter().map(|chunk| chunk.used_values(storage)));
                match (storage, self.send_packed(gpu, &pieces)?) {
                    (Storage::Wide, Some(words)) => (Storage::Fixed(Type::I64), words, None),
                    (Storage::Views, Some(views)) => (storage, views, Some(Heap::for_views(vec![], Device::Gpu(gpu))?)),
                    (Storage::Views, None) => {
                        let (views, buffers) = self.send_views(gpu, &pieces)?;
                        (storage, views, Some(Heap::for_views(buffers, Device::Gpu(gpu))?))
                    }
                    (_, packed) => (storage, packed.map_or_else(|| send(gpu, &pieces), Ok)?, None),
                }
            }
        };
        let mut validity = None;
        if self.is_nullable() {
            let buffer = send_bits(gpu, chunks, Chunk::validity_bits)?;
            validity = Some(Bitmap { buffer, offset: 0, zeros: self.known_null_count() });
        }
        let chunk = Chunk { validity, heap, ..Chunk::new(self.len(), values) };
        let children = self.used_children().iter().map(|child| child.upload(gpu)).collect::<Result<Vec<_>>>()?;
        Ok(Self::new(self.data_type().clone(), storage, [chunk], children))
    }

    /// About how many bytes of a host column cross the link in an upload.
    pub fn upload_bytes(&self) -> usize {
        self.crossing_bytes(Self::packed_width)
    }

    /// About how many bytes would cross the link if a column like this host one were downloaded.
    pub fn download_bytes(&self) -> usize {
        self.crossing_bytes(|_| None)
    }

    fn crossing_bytes(&self, packed_width: fn(&Self) -> Option<usize>) -> usize {
        let width = packed_width(self);
        let heap = match self.storage() {
            Storage::Offsets(width) => {
                self.chunks().iter().map(|chunk| byte_range(&chunk.used_values(self.storage()), width).len()).sum()
            }
            Storage::Views if width.is_none() => self.view_buffers().0.iter().map(Buffer::len).sum(),
            _ => 0,
        };
        let bits = width.or(self.storage().width()).map_or(1, |bytes| 8 * bytes) + usize::from(self.is_nullable());
        let children: usize = self.used_children().iter().map(|child| child.crossing_bytes(packed_width)).sum();
        self.len() * bits / 8 + heap + children
    }

    /// The children of a host column, without the items that none of its lists holds.
    fn used_children(&self) -> Vec<Self> {
        let mut children = self.children().to_vec();
        if let storage @ (Storage::Lists(_) | Storage::Strided(_)) = self.storage() {
            children[0] =
                children[0].slices(&Vec::from_iter(self.chunks().iter().map(|chunk| item_range(chunk, storage))));
        }
        children
    }

    /// The views and their heap. A slice keeps all its array's buffers, and those that it does not reach are left empty.
    fn send_views(&self, gpu: &'static Gpu, pieces: &[Buffer]) -> Result<(Buffer, Vec<Buffer>)> {
        let (buffers, earlier) = self.view_buffers();
        if let ([only], true) = (pieces, buffers.len() <= 1 || gpu.shares_memory()) {
            return Ok((gpu.share(only.host())?, send_apart(gpu, &buffers, 0..buffers.len())?));
        }
        let (least, end) = (AtomicU64::new(u64::MAX), AtomicU64::new(0));
        let views = send_converted(gpu, pieces, |piece, views: &[i128], rebased: &mut [i128]| {
            let earlier = V::lit(earlier[piece]);
            let (own_least, own_end) = convert_all(views, rebased, (u64::MAX, 0), |(least, end), view| {
                let view = ViewWords(ViewWords(Wide::<Native>::lit(view)).after(earlier));
                let (is_inline, buffer) = (view.is_inline(), view.place().0);
                let (first, after) = (is_inline.select(u64::MAX, buffer), is_inline.select(0, buffer + 1));
                ((least.min(first.get()), end.max(after.get())), view.0.get())
            });
            least.fetch_min(own_least, Relaxed);
            end.fetch_max(own_end, Relaxed);
        })?;
        Ok((views, send_apart(gpu, &buffers, least.into_inner() as usize..end.into_inner() as usize)?))
    }

    /// The heap buffers of all chunks in one list, and how many come before each chunk's own.
    /// Neighbours that were sliced from one array share theirs.
    pub fn view_buffers(&self) -> (Vec<Buffer>, Vec<u64>) {
        let (mut buffers, mut earlier) = (Vec::<Buffer>::new(), Vec::new());
        let place = |buffer: &Buffer| (buffer.address(), buffer.len());
        let mut start = 0;
        for chunk in self.chunks() {
            if !buffers[start..].iter().map(place).eq(chunk.heap_buffers().iter().map(place)) {
                start = buffers.len();
                buffers.extend_from_slice(chunk.heap_buffers());
            }
            earlier.push(start as u64);
        }
        (buffers, earlier)
    }
}

/// One piece need not be copied where the GPU shares the host's memory.
fn send(gpu: &'static Gpu, pieces: &[Buffer]) -> Result<Buffer> {
    match pieces {
        [only] => gpu.share(only.host()),
        _ => gpu.upload(&pieces.iter().map(|piece| piece.host().as_slice()).collect::<Vec<_>>()),
    }
}

/// Uploads the `wanted` among many buffers in one transfer. The others come out empty.
fn send_apart(gpu: &'static Gpu, buffers: &[Buffer], wanted: Range<usize>) -> Result<Vec<Buffer>> {
    let kept =
        |(index, buffer): (usize, &Buffer)| buffer.slice(0, if wanted.contains(&index) { buffer.len() } else { 0 });
    let buffers = Vec::from_iter(buffers.iter().enumerate().map(kept));
    let joined = send(gpu, &buffers)?;
    let mut start = 0;
    let mut next = |len| {
        start += len;
        joined.slice(start - len, len)
    };
    Ok(buffers.iter().map(|buffer| next(buffer.len())).collect())
}

/// Offsets of type `to` that start at zero.
fn send_offsets(gpu: &'static Gpu, chunks: &[Chunk], from: Type, to: Type) -> Result<Buffer> {
    let (pieces, shifts) = offset_pieces(chunks, from);
    if from == to && shifts == [0] {
        return send(gpu, &pieces);
    }
    with_type!(from, T => with_type!(to, U => send_converted(gpu, &pieces, |piece, offsets: &[T], rebased: &mut [U]| {
        let shift = shifts[piece];
        rebased.iter_mut().zip(offsets).for_each(|(slot, offset)| *slot = (offset.cast::<i64>() + shift).cast());
    }), I32 i32, I64 i64), I32 i32, I64 i64)
}

/// Joins the chunks' bits. A chunk without any counts as all set.
fn send_bits(gpu: &'static Gpu, chunks: &[Chunk], bits: impl Fn(&Chunk) -> Option<BooleanBuffer>) -> Result<Buffer> {
    if let [only] = chunks
        && let Some(bits) = bits(only).filter(|bits| bits.offset() % 8 == 0)
    {
        return gpu.share(&bits.inner().slice_with_length(bits.offset() / 8, bits.len().div_ceil(8)));
    }
    let mut joined = BooleanBufferBuilder::new(chunks.iter().map(|chunk| chunk.len).sum());
    for chunk in chunks {
        match bits(chunk) {
            Some(bits) => joined.append_buffer(&bits),
            None => joined.append_n(chunk.len, true),
        }
    }
    gpu.share(joined.finish().inner())
}

impl Chunk {
    /// Unlike its nulls, these need not be counted.
    fn validity_bits(&self) -> Option<BooleanBuffer> {
        self.validity.as_ref().map(|bits| BooleanBuffer::new(bits.buffer.host().clone(), bits.offset, self.len))
    }
}
