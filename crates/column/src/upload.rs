//! Copies a host column to a GPU, as one chunk.

use std::sync::atomic::{AtomicBool, Ordering};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::DataType;
use twinarrow_device::{Buffer, Device, Gpu, Result};
use twinarrow_ir::{Native, Type, V, Wide};

use crate::repack::{convert, item_range, rebased_offsets, string_bytes};
use crate::{Bitmap, Chunk, Column, Heap, NARROW_DIGITS, Storage, ViewWords};

impl Column {
    pub(crate) fn upload(&self, gpu: &'static Gpu) -> Result<Self> {
        let chunks = self.chunks();
        let used = || chunks.iter().map(|chunk| chunk.used_values(self.storage())).collect::<Vec<_>>();
        let mut children = self.children().to_vec();
        if let storage @ (Storage::Lists(_) | Storage::Strided(_)) = self.storage() {
            children[0] =
                children[0].slices(&chunks.iter().map(|chunk| item_range(chunk, storage)).collect::<Vec<_>>());
        }
        let (storage, values, heap) = match self.storage() {
            Storage::Bits => {
                let bits = |chunk: &Chunk| BooleanBuffer::new(chunk.values.host().clone(), chunk.offset, chunk.len);
                (Storage::Bits, vec![join_bits(chunks, |chunk| Some(bits(chunk)))], None)
            }
            Storage::Wide if let Some(narrow) = narrowed(self.data_type(), &used())? => {
                (Storage::Fixed(Type::I64), vec![narrow], None)
            }
            Storage::Lists(from) => {
                let to = if i32::try_from(children[0].len()).is_ok() { from } else { Type::I64 };
                (Storage::Lists(to), vec![rebased_offsets(chunks, from, to)?], None)
            }
            Storage::Offsets(from) => {
                let bytes = send(gpu, &chunks.iter().map(|chunk| string_bytes(chunk, from)).collect::<Vec<_>>())?;
                let to = if i32::try_from(bytes.len()).is_ok() { from } else { Type::I64 };
                (Storage::Offsets(to), vec![rebased_offsets(chunks, from, to)?], Some(Heap::for_offsets(bytes)))
            }
            Storage::Views => {
                let (buffers, earlier) = self.view_buffers();
                let views = if chunks.len() == 1 { used() } else { vec![rebased_views(&used(), &earlier)?] };
                (Storage::Views, views, Some(Heap::for_views(send_apart(gpu, &buffers)?, Device::Gpu(gpu))?))
            }
            storage => (storage, used(), None),
        };
        let mut validity = None;
        if self.is_nullable() {
            let bits = join_bits(chunks, |chunk| chunk.nulls().map(|nulls| nulls.into_inner()));
            validity = Some(Bitmap { buffer: send(gpu, &[bits])?, offset: 0, zeros: self.known_null_count() });
        }
        let chunk = Chunk { validity, heap, ..Chunk::new(self.len(), send(gpu, &values)?) };
        let children = children.iter().map(|child| child.upload(gpu)).collect::<Result<Vec<_>>>()?;
        Ok(Self::new(self.data_type().clone(), storage, [chunk], children))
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

/// Uploads many buffers in one transfer.
fn send_apart(gpu: &'static Gpu, buffers: &[Buffer]) -> Result<Vec<Buffer>> {
    let joined = send(gpu, buffers)?;
    let mut start = 0;
    let mut next = |len| {
        start += len;
        joined.slice(start - len, len)
    };
    Ok(buffers.iter().map(|buffer| next(buffer.len())).collect())
}

/// Joins the chunks' bits. A chunk without any counts as all set.
fn join_bits(chunks: &[Chunk], bits: impl Fn(&Chunk) -> Option<BooleanBuffer>) -> Buffer {
    let mut joined = BooleanBufferBuilder::new(chunks.iter().map(|chunk| chunk.len).sum());
    for chunk in chunks {
        match bits(chunk) {
            Some(bits) => joined.append_buffer(&bits),
            None => joined.append_n(chunk.len, true),
        }
    }
    joined.finish().into_inner().into()
}

/// Decimals of few digits in 64 bits, which halves what crosses the link and what kernels read.
fn narrowed(data_type: &DataType, pieces: &[Buffer]) -> Result<Option<Buffer>> {
    if !matches!(data_type, DataType::Decimal128(..=NARROW_DIGITS, _)) {
        return Ok(None);
    }
    let lost = AtomicBool::new(false);
    let narrow = convert(pieces, |_, value: i128| {
        if i64::try_from(value).is_err() {
            lost.store(true, Ordering::Relaxed);
        }
        value as i64
    })?;
    Ok((!lost.into_inner()).then_some(narrow))
}

fn rebased_views(pieces: &[Buffer], earlier: &[u64]) -> Result<Buffer> {
    convert(pieces, |piece, view: i128| ViewWords(Wide::<Native>::lit(view)).after(V::lit(earlier[piece])).get())
}
