//! A typed, chunked column of buffers that are all on one device.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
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

impl Bitmap {
    /// The clear bits among some `rows` of all `len`, if that follows from a few bits outside them.
    fn zeros_in(&self, rows: Range<usize>, len: usize) -> Option<usize> {
        const FEW: usize = 4096;
        let zeros = self.zeros.filter(|_| len - rows.len() <= FEW && self.buffer.device() == Device::Cpu)?;
        let ones = |bits: Range<usize>| self.buffer.host().count_set_bits_offset(self.offset + bits.start, bits.len());
        Some(zeros + ones(0..rows.start) + ones(rows.end..len) - (len - rows.len()))
    }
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
    /// For lists, the row of the column's child from which this chunk counts its items.
    pub first_item: usize,
}

impl Chunk {
    /// A chunk with no nulls and no heap.
    pub fn new(len: usize, values: Buffer) -> Self {
        Self { len, values, offset: 0, validity: None, heap: None, first_item: 0 }
    }

    /// The buffers of its heap, if any.
    pub fn heap_buffers(&self) -> &[Buffer] {
        self.heap.as_ref().map_or(&[], |heap| &heap.buffers)
    }

    /// The part of `values` that its rows use, for any storage but bits.
    pub fn used_values(&self, storage: Storage) -> Buffer {
        let width = storage.width().expect("bits are not byte-aligned");
        let entries = self.len + usize::from(matches!(storage, Storage::Offsets(_) | Storage::Lists(_)));
        self.values.slice(self.offset * width, entries * width)
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let mut chunk = Self { len: rows.len(), offset: self.offset + rows.start, ..self.clone() };
        if let Some(validity) = chunk.validity.as_mut().filter(|_| rows.len() < self.len) {
            validity.zeros = validity.zeros_in(rows.clone(), self.len);
            validity.offset += rows.start;
        }
        chunk
    }
}

/// An immutable column. Cloning and slicing copy no data.
///
/// It has at least one chunk, and exactly one on a GPU. All chunks share its children, which have chunks of their own.
#[derive(Clone, Debug)]
pub struct Column(Arc<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    data_type: DataType,
    storage: Storage,
    chunks: SmallVec<[Chunk; 1]>,
    /// The row after each chunk.
    ends: SmallVec<[usize; 1]>,
    nullable: bool,
    children: Vec<Column>,
    label: Option<FieldRef>,
}

impl Column {
    /// Assembles a column from chunks that really have this storage.
    pub fn new(
        data_type: DataType,
        storage: Storage,
        chunks: impl IntoIterator<Item = Chunk>,
        children: impl IntoIterator<Item = Column>,
    ) -> Self {
        let chunks: SmallVec<[Chunk; 1]> = chunks.into_iter().collect();
        assert!(!chunks.is_empty(), "a column has at least one chunk");
        let mut ends: SmallVec<_> = smallvec![0; chunks.len()];
        let mut end = 0;
        for (slot, chunk) in ends.iter_mut().zip(&chunks) {
            end += chunk.len;
            *slot = end;
        }
        let children = children.into_iter().collect();
        let nullable = chunks.iter().any(|chunk| chunk.validity.is_some());
        Self(Arc::new(Parts { data_type, storage, chunks, ends, nullable, children, label: None }))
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

    /// The field that it came with, if that says more of its type than a [`DataType`] can: that it is an extension
    /// type, or an ordered dictionary. Moving rows keeps it, and computing on them does not.
    pub fn label(&self) -> Option<&FieldRef> {
        self.0.label.as_ref()
    }

    /// The same rows with this field as their [label](Self::label), if it makes one.
    pub fn with_label(mut self, field: Option<&FieldRef>) -> Self {
        let label = field.filter(|field| Self::is_label(field));
        if label != self.label() {
            Arc::make_mut(&mut self.0).label = label.cloned();
        }
        self
    }

    /// Whether a field makes a [label](Self::label).
    pub fn is_label(field: &Field) -> bool {
        field.extension_type_name().is_some() || field.dict_is_ordered() == Some(true)
    }

    /// A nullable field for it.
    pub fn field(&self, name: impl Into<String>) -> Field {
        match self.label() {
            Some(label) => Field::clone(label).with_name(name).with_nullable(true),
            None => Field::new(name, self.data_type().clone(), true),
        }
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

    /// A struct's fields, a list's items or a dictionary's values. [`Storage`] says how rows find theirs.
    pub fn children(&self) -> &[Column] {
        &self.0.children
    }

    /// The values that the codes of a dictionary or run-end encoded column stand for.
    pub fn dictionary(&self) -> Option<&Column> {
        self.children().first().filter(|_| matches!(self.storage(), Storage::Fixed(_)))
    }

    /// The same buffers as another type, for which their storage must be possible.
    pub fn with_type(&self, data_type: DataType) -> Self {
        Self(Arc::new(Parts { data_type, label: None, ..Parts::clone(&self.0) }))
    }

    /// The codes of a column that has a [dictionary](Self::dictionary), as integers.
    pub fn codes(&self) -> Self {
        let data_type = if let DataType::Dictionary(codes, _) = self.data_type() { codes } else { &DataType::Int64 };
        Self::new(data_type.clone(), self.storage(), self.chunks().to_vec(), None)
    }

    /// Whether the two are one column. Equal values do not make them so.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether any chunk has a validity bitmap.
    pub fn is_nullable(&self) -> bool {
        self.0.nullable
    }

    /// Whether a row may be null by way of its dictionary's values or its union's members, whatever its own bit says.
    pub fn inherits_nulls(&self) -> bool {
        (self.dictionary().is_some() || matches!(self.data_type(), DataType::Union(..)))
            && self.children().iter().any(|child| child.is_nullable() || child.inherits_nulls())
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
        self.children().iter().for_each(|child| child.for_each_buffer(visit));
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
        self.slices(std::slice::from_ref(&(start..end)))
    }

    /// The rows in these ranges, one after another. On a GPU there must be one range.
    pub fn slices(&self, ranges: &[Range<usize>]) -> Self {
        let mut chunks = SmallVec::<[Chunk; 1]>::new();
        for rows in ranges.iter().filter(|rows| !rows.is_empty()) {
            let ((first, skipped), (last, final_row)) = (self.locate(rows.start), self.locate(rows.end - 1));
            chunks.extend((first..=last).map(|index| {
                let (chunk, start) = (&self.chunks()[index], if index == first { skipped } else { 0 });
                chunk.slice(start..if index == last { final_row + 1 } else { chunk.len })
            }));
        }
        if chunks.is_empty() {
            chunks.push(self.chunks()[0].slice(0..0));
        }
        let child = |(index, child): (usize, &Self)| {
            if self.storage().is_aligned(index) { child.slices(ranges) } else { child.clone() }
        };
        Self::new(self.data_type().clone(), self.storage(), chunks, self.children().iter().enumerate().map(child))
            .with_label(self.label())
    }

    /// This column on `device`. Nothing is copied if it is there already.
    pub fn to(&self, device: Device) -> Result<Self> {
        match (self.device(), device) {
            (from, to) if from == to => Ok(self.clone()),
            (Device::Gpu(gpu), _) => self.start_download(gpu)?()?.to(device),
            (Device::Cpu, Device::Gpu(gpu)) => Ok(self.upload(gpu)?.with_label(self.label())),
            (Device::Cpu, Device::Cpu) => unreachable!("the first arm takes equal devices"),
        }
    }
}
