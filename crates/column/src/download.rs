//! Copies a GPU column to the host.

use std::ops::Range;

use twinarrow_device::{Buffer, Device, Download, Gpu, Result};
use twinarrow_ir::Type;

use crate::repack::{byte_range, item_range, rebased_offsets};
use crate::{Bitmap, Chunk, Column, Heap, Storage};

impl Chunk {
    /// From the first to the last offset of each chunk, which have this `width`. A GPU is waited for once.
    pub fn spanned(chunks: &[&Self], width: Type) -> Result<Vec<Range<usize>>> {
        let ends = chunks.iter().flat_map(|chunk| {
            [0, chunk.len].map(|row| chunk.values.slice((chunk.offset + row) * width.bytes(), width.bytes()))
        });
        let ends: Vec<Buffer> = match chunks.first().map(|chunk| chunk.values.device()) {
            Some(Device::Gpu(gpu)) => {
                let copies = ends.map(|end| gpu.download(&end)).collect::<Result<Vec<_>>>()?;
                copies.into_iter().map(Download::wait).collect::<Result<_>>()?
            }
            _ => ends.collect(),
        };
        Ok(ends.chunks(2).map(|ends| byte_range(&ends[0], width).start..byte_range(&ends[1], width).start).collect())
    }
}

impl Column {
    /// The items of all its lists, if no copy is needed because they are in order with no null list among them.
    /// A GPU is waited for.
    pub fn items_in_place(&self) -> Result<Option<Self>> {
        let range = |chunk: &Chunk| match (self.storage(), self.device()) {
            (Storage::Lists(width), Device::Gpu(_)) => Ok(Chunk::spanned(&[chunk], width)?.remove(0)),
            (storage, _) => Ok(item_range(chunk, storage)),
        };
        if self.known_null_count() != Some(0) || self.storage() == Storage::Spans {
            return Ok(None);
        }
        Ok(Some(self.children()[0].slices(&self.chunks().iter().map(range).collect::<Result<Vec<_>>>()?)))
    }

    /// Each of the columns [on](Self::to) `device`. Copies from a GPU are queued together, so they share their waits.
    pub fn all_to<'a>(columns: impl IntoIterator<Item = &'a Self>, device: Device) -> Result<Vec<Self>> {
        let start = |column: &'a Self| match column.device() {
            Device::Gpu(gpu) if device == Device::Cpu => Ok((column, Some(column.start_download(gpu)?))),
            _ => Ok((column, None)),
        };
        let started = columns.into_iter().map(start).collect::<Result<Vec<_>>>()?;
        started
            .into_iter()
            .map(|(column, finish)| finish.map_or_else(|| column.to(device), |finish| finish()))
            .collect()
    }

    /// Queues the copies that depend on no other, and gives what completes the column.
    pub(crate) fn start_download(&self, gpu: &'static Gpu) -> Result<impl FnOnce() -> Result<Self>> {
        /// To copy this many bytes that no row uses costs less than to wait for the offsets first.
        const SMALL_HEAP: usize = 64 << 10;
        let source = &self.chunks()[0];
        let used_bits = |bits: &Buffer, offset: usize| bits.slice(offset / 8, (offset % 8 + source.len).div_ceil(8));
        let (values, offset) = match self.storage() {
            Storage::Bits => (used_bits(&source.values, source.offset), source.offset % 8),
            storage => (source.used_values(storage), 0),
        };
        let validity = source.validity.as_ref().map(|bits| gpu.download(&used_bits(&bits.buffer, bits.offset)));
        let heaps =
            source.heap_buffers().iter().filter(|heap| self.storage() == Storage::Views || heap.len() <= SMALL_HEAP);
        let heaps = heaps.map(|heap| gpu.download(heap)).collect::<Result<Vec<_>>>()?;
        let (values, validity) = (gpu.download(&values)?, validity.transpose()?);
        Ok(move || {
            let mut chunk = Chunk { offset, ..Chunk::new(source.len, values.wait()?) };
            if let Some((bits, copy)) = source.validity.as_ref().zip(validity) {
                chunk.validity = Some(Bitmap { buffer: copy.wait()?, offset: bits.offset % 8, zeros: bits.zeros });
            }
            self.finish_download(gpu, chunk, heaps.into_iter().map(Download::wait).collect::<Result<_>>()?)
        })
    }

    /// Adds to a `chunk` on the host what its rows point into, of which the `heaps` have arrived.
    fn finish_download(&self, gpu: &'static Gpu, mut chunk: Chunk, heaps: Vec<Buffer>) -> Result<Self> {
        let source = &self.chunks()[0];
        let mut children = self.children().to_vec();
        match self.storage() {
            storage @ Storage::Strided(_) => children[0] = children[0].slices(&[item_range(source, storage)]),
            storage @ Storage::Lists(width) => {
                let items = item_range(&chunk, storage);
                if items.start > 0 {
                    chunk.values = rebased_offsets(std::slice::from_ref(&chunk), width, width)?;
                }
                children[0] = children[0].slices(&[items]);
            }
            Storage::Offsets(width) => {
                let range = byte_range(&chunk.values, width);
                let bytes = match heaps.first() {
                    Some(whole) => whole.slice(range.start, range.len()),
                    None => gpu.download(&source.heap_buffers()[0].slice(range.start, range.len()))?.wait()?,
                };
                if range.start > 0 {
                    chunk.values = rebased_offsets(std::slice::from_ref(&chunk), width, width)?;
                }
                chunk.heap = Some(Heap::for_offsets(bytes));
            }
            Storage::Views => chunk.heap = Some(Heap::for_views(heaps, Device::Cpu)?),
            _ => {}
        }
        let children = Self::all_to(&children, Device::Cpu)?;
        Ok(Self::new(self.data_type().clone(), self.storage(), [chunk], children).with_label(self.label()))
    }
}
