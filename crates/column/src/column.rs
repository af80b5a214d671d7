//! A typed, chunked column of buffers that are all on one device.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::DataType;
use smallvec::{SmallVec, smallvec};
use twinarrow_device::{Buffer, Device, Result};

use crate::Storage;

/// Bits in a buffer, least significant first.
#[derive(Clone, Debug)]
pub struct Bitmap {
    /// The bytes.
    pub buffer: Buffer,
    /// The first bit.
    pub offset: usize,
    /// How many bits are clear, where that came with the data.
    pub zeros: Option<usize>,
}

impl From<Buffer> for Bitmap {
    fn from(buffer: Buffer) -> Self {
        Self { buffer, offset: 0, zeros: None }
    }
}

/// The buffers that offsets or views point into.
#[derive(Debug)]
pub struct Heap {
    /// One buffer for offsets, any number for views.
    pub buffers: Vec<Buffer>,
    /// For views, the buffers' addresses as `u64`s on their device, and a spare entry so that it is never empty.
    pub addresses: Option<Buffer>,
}

impl Heap {
    /// The heap of a column with offsets.
    pub fn for_offsets(bytes: Buffer) -> Arc<Self> {
        Arc::new(Self { buffers: vec![bytes], addresses: None })
    }

    /// The heap of a column with views.
    pub fn for_views(buffers: Vec<Buffer>, device: Device) -> Result<Arc<Self>> {
        let addresses: Vec<u64> = buffers.iter().map(Buffer::address).chain([0]).collect();
        let addresses = match device {
            Device::Cpu => arrow_buffer::Buffer::from_vec(addresses).into(),
            Device::Gpu(gpu) => gpu.upload(&[bytemuck::cast_slice(&addresses)])?,
        };
        Ok(Arc::new(Self { buffers, addresses: Some(addresses) }))
    }
}

/// Consecutive rows of a column.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// The number of rows.
    pub len: usize,
    /// Bits, values, offsets or views.
    pub values: Buffer,
    /// The first row's place in `values`, in rows.
    pub offset: usize,
    /// Which rows are not null. `None` means all.
    pub validity: Option<Bitmap>,
    /// The bytes of strings.
    pub heap: Option<Arc<Heap>>,
}

impl Chunk {
    /// A chunk with no nulls and no heap.
    pub fn new(len: usize, values: Buffer) -> Self {
        Self { len, values, offset: 0, validity: None, heap: None }
    }

    /// The buffers of its heap, if any.
    pub fn heap_buffers(&self) -> &[Buffer] {
        self.heap.as_ref().map_or(&[], |heap| &heap.buffers)
    }

    /// The part of `values` that its rows use, for any storage but bits.
    pub(crate) fn used_values(&self, storage: Storage) -> Buffer {
        let width = storage.width().expect("bits are not byte-aligned");
        let entries = self.len + usize::from(matches!(storage, Storage::Offsets(_)));
        self.values.slice(self.offset * width, entries * width)
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let mut chunk = Self { len: rows.len(), offset: self.offset + rows.start, ..self.clone() };
        if let Some(validity) = chunk.validity.as_mut().filter(|_| rows.len() < self.len) {
            validity.offset += rows.start;
            validity.zeros = None;
        }
        chunk
    }
}

/// An immutable column. Cloning and slicing copy no data.
///
/// It has at least one chunk, and exactly one on a GPU. All chunks of a dictionary column share one dictionary.
#[derive(Clone, Debug)]
pub struct Column(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    data_type: DataType,
    storage: Storage,
    chunks: SmallVec<[Chunk; 1]>,
    /// The row after each chunk.
    ends: SmallVec<[usize; 1]>,
    nullable: bool,
    dictionary: Option<Column>,
}

impl Column {
    /// Assembles a column from chunks that really have this storage.
    pub fn new(
        data_type: DataType,
        storage: Storage,
        chunks: impl IntoIterator<Item = Chunk>,
        dictionary: Option<Column>,
    ) -> Self {
        let chunks: SmallVec<[Chunk; 1]> = chunks.into_iter().collect();
        assert!(!chunks.is_empty(), "a column has at least one chunk");
        let mut ends: SmallVec<_> = smallvec![0; chunks.len()];
        let mut end = 0;
        for (slot, chunk) in ends.iter_mut().zip(&chunks) {
            end += chunk.len;
            *slot = end;
        }
        let nullable = chunks.iter().any(|chunk| chunk.validity.is_some());
        Self(Arc::new(Parts { data_type, storage, chunks, ends, nullable, dictionary }))
    }

    /// A column with no nulls over the first `len` values of a buffer.
    pub fn from_buffer(data_type: DataType, len: usize, values: Buffer) -> Result<Self> {
        let storage = Storage::of(&data_type)?;
        Ok(Self::new(data_type, storage, [Chunk::new(len, values)], None))
    }

    /// What the values mean.
    pub fn data_type(&self) -> &DataType {
        &self.0.data_type
    }

    /// How the values are stored.
    pub fn storage(&self) -> Storage {
        self.0.storage
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.ends[self.0.ends.len() - 1]
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the buffers are.
    pub fn device(&self) -> Device {
        self.0.chunks[0].values.device()
    }

    /// The chunks, in order.
    pub fn chunks(&self) -> &[Chunk] {
        &self.0.chunks
    }

    /// The values that a dictionary column's codes stand for.
    pub fn dictionary(&self) -> Option<&Column> {
        self.0.dictionary.as_ref()
    }

    /// Whether the two are one column. Equal values do not make them so.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether any chunk has a validity bitmap.
    pub fn is_nullable(&self) -> bool {
        self.0.nullable
    }

    /// The number of clear validity bits, where that is known without reading them.
    pub fn known_null_count(&self) -> Option<usize> {
        self.chunks().iter().map(|chunk| chunk.validity.as_ref().map_or(Some(0), |validity| validity.zeros)).sum()
    }

    /// Visits every buffer that a kernel reading this column's rows may touch.
    pub fn for_each_buffer(&self, visit: &mut dyn FnMut(&Buffer)) {
        for chunk in self.chunks() {
            visit(&chunk.values);
            chunk.validity.iter().for_each(|validity| visit(&validity.buffer));
            chunk.heap.iter().flat_map(|heap| heap.buffers.iter().chain(&heap.addresses)).for_each(&mut *visit);
        }
        self.dictionary().into_iter().for_each(|values| values.for_each_buffer(visit));
    }

    /// The chunk that holds a row, and the row's place in it.
    #[inline]
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let chunk = self.0.ends.partition_point(|&end| end <= row);
        (chunk, row - chunk.checked_sub(1).map_or(0, |previous| self.0.ends[previous]))
    }

    /// Up to `len` rows from `offset`.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        let (start, end) = (offset.min(self.len()), offset.saturating_add(len).min(self.len()));
        if start == end {
            return self.with_chunks([self.chunks()[0].slice(0..0)]);
        }
        let ((first, skipped), (last, final_row)) = (self.locate(start), self.locate(end - 1));
        self.with_chunks((first..=last).map(|index| {
            let chunk = &self.chunks()[index];
            chunk.slice(if index == first { skipped } else { 0 }..if index == last { final_row + 1 } else { chunk.len })
        }))
    }

    /// This column on `device`. Nothing is copied if it is there already.
    pub fn to(&self, device: Device) -> Result<Self> {
        match (self.device(), device) {
            (from, to) if from == to => Ok(self.clone()),
            (Device::Gpu(gpu), _) => self.download(gpu)?.to(device),
            (Device::Cpu, Device::Gpu(gpu)) => self.upload(gpu),
            (Device::Cpu, Device::Cpu) => unreachable!("the first arm takes equal devices"),
        }
    }

    fn with_chunks(&self, chunks: impl IntoIterator<Item = Chunk>) -> Self {
        Self::new(self.data_type().clone(), self.storage(), chunks, self.dictionary().cloned())
    }
}
