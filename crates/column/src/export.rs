//! Columns as arrow-rs arrays, without a copy where the storage is Arrow's own.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use twinarrow_device::{Buffer, Device, Error, Result};
use twinarrow_ir::Type;

use crate::encodings::{collapse_runs, gather_union};
use crate::repack::{convert, item_range, rebased_offsets, string_bytes};
use crate::{Chunk, Column, Heap, Storage};

impl Column {
    /// The rows as host arrays, at least one. Strings or lists too long for their type's offsets come in several.
    pub fn to_arrow(&self) -> Result<Vec<ArrayRef>> {
        let column = self.to(Device::Cpu)?;
        let data_type = column.data_type();
        let dictionary = column.dictionary().map(Self::to_single_array).transpose()?;
        let mut arrays = Vec::with_capacity(column.chunks().len());
        let mut start = 0;
        for chunk in column.chunks() {
            let rows = start..start + chunk.len;
            start = rows.end;
            match (column.storage(), Storage::of(data_type)?) {
                // A code with no value to stand for is null, or lies inside a null.
                _ if *data_type == DataType::Null || dictionary.as_ref().is_some_and(Array::is_empty) => {
                    arrays.push(new_null_array(data_type, chunk.len));
                }
                (Storage::Lists(Type::I64), Storage::Lists(Type::I32)) => {
                    for piece in with_short_offsets(chunk)? {
                        arrays.push(column.lists(Storage::Lists(Type::I32), &piece)?);
                    }
                }
                (Storage::Lists(_), Storage::Spans) => arrays.push(column.lists_as_views(chunk)?),
                (stored @ (Storage::Lists(_) | Storage::Strided(_)), _) => arrays.push(column.lists(stored, chunk)?),
                (Storage::Fields | Storage::Spans, _) => arrays.push(column.slices(&[rows]).of_children(chunk)?),
                (stored, _) if let (DataType::RunEndEncoded(..), Some(values)) = (data_type, &dictionary) => {
                    let codes = array(DataType::Int64, stored, chunk, &[]);
                    arrays.push(collapse_runs(data_type, codes.as_primitive(), values)?);
                }
                (stored, wanted) if stored == wanted => {
                    arrays.push(array(data_type.clone(), stored, chunk, dictionary.as_slice()));
                }
                (Storage::Fixed(_), _) => arrays.push(array(data_type.clone(), Storage::Wide, &widened(chunk)?, &[])),
                (Storage::Offsets(width), wanted @ Storage::Bytes(size)) => {
                    arrays.push(array(data_type.clone(), wanted, &fixed_size(size as usize, width, chunk)?, &[]));
                }
                (Storage::Offsets(Type::I64), _) => {
                    for piece in with_short_offsets(chunk)? {
                        arrays.push(strings(data_type, Storage::Offsets(Type::I32), &piece)?);
                    }
                }
                (stored, _) => arrays.push(strings(data_type, stored, chunk)?),
            }
        }
        Ok(arrays)
    }

    /// The same host column, with decimals as wide as Arrow has them.
    pub fn with_wide_decimals(self) -> Result<Self> {
        if self.storage() != Storage::Fixed(Type::I64) || Storage::of(self.data_type())? != Storage::Wide {
            return Ok(self);
        }
        let chunks = self.chunks().iter().map(widened).collect::<Result<Vec<_>>>()?;
        Ok(Self::new(self.data_type().clone(), Storage::Wide, chunks, None).with_label(self.label()))
    }

    /// The rows as one host array. Several chunks are copied together.
    pub fn to_single_array(&self) -> Result<ArrayRef> {
        let arrays = self.to_arrow()?;
        Ok(arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }

    fn lists(&self, storage: Storage, chunk: &Chunk) -> Result<ArrayRef> {
        let mut items = item_range(chunk, storage);
        if let Storage::Lists(_) = storage {
            // Offsets count from here, so they need no change.
            items.start = chunk.first_item;
        }
        Ok(array(self.data_type().clone(), storage, chunk, &[self.children()[0].slices(&[items]).to_single_array()?]))
    }

    fn lists_as_views(&self, chunk: &Chunk) -> Result<ArrayRef> {
        let (DataType::ListView(item) | DataType::LargeListView(item)) = self.data_type() else {
            unreachable!("only list views have spans")
        };
        let large =
            Self::new(DataType::LargeList(item.clone()), self.storage(), [chunk.clone()], self.children().to_vec());
        Ok(arrow_cast::cast(&large.to_single_array()?, self.data_type())?)
    }

    /// The one chunk of a column whose children hold all its values.
    fn of_children(&self, chunk: &Chunk) -> Result<ArrayRef> {
        let mut children = self.children().iter().map(Self::to_single_array).collect::<Result<Vec<_>>>()?;
        let mut data = ArrayData::builder(self.data_type().clone()).len(chunk.len).nulls(chunk.nulls());
        if let DataType::Union(members, mode) = self.data_type() {
            let null = chunk.nulls().map(|nulls| BooleanArray::new(!nulls.inner(), None));
            return gather_union(members, *mode, children, null);
        } else if self.storage() == Storage::Spans {
            data = data.buffers(children.drain(1..).map(|words| words.to_data().buffers()[0].clone()).collect());
        }
        // SAFETY: as in `array`.
        Ok(make_array(unsafe { data.child_data(children.iter().map(Array::to_data).collect()).build_unchecked() }))
    }
}

impl Chunk {
    /// The validity of a host chunk.
    pub(crate) fn nulls(&self) -> Option<NullBuffer> {
        let validity = self.validity.as_ref()?;
        let bits = BooleanBuffer::new(validity.buffer.host().clone(), validity.offset, self.len);
        Some(match validity.zeros {
            // SAFETY: the count came with these very bits.
            Some(zeros) => unsafe { NullBuffer::new_unchecked(bits, zeros) },
            None => NullBuffer::new(bits),
        })
    }
}

fn array(data_type: DataType, storage: Storage, chunk: &Chunk, children: &[ArrayRef]) -> ArrayRef {
    let (values, offset) = match storage {
        Storage::Bits => (chunk.values.clone(), chunk.offset),
        _ => (chunk.used_values(storage), 0),
    };
    let values = (!matches!(storage, Storage::Strided(_))).then_some(values);
    let data = ArrayData::builder(data_type)
        .len(chunk.len)
        .offset(offset)
        .nulls(chunk.nulls())
        .buffers(values.iter().chain(chunk.heap_buffers()).map(|buffer| buffer.host().clone()).collect())
        .child_data(children.iter().map(Array::to_data).collect());
    // SAFETY: a chunk holds valid Arrow data: it was imported as such or written by a kernel.
    make_array(unsafe { data.build_unchecked() })
}

/// Strings with short offsets or views, as `data_type`.
fn strings(data_type: &DataType, storage: Storage, chunk: &Chunk) -> Result<ArrayRef> {
    let stored_type = match (data_type.is_string(), storage) {
        (true, Storage::Views) => DataType::Utf8View,
        (true, _) => DataType::Utf8,
        (false, Storage::Views) => DataType::BinaryView,
        (false, _) => DataType::Binary,
    };
    crate::in_layout(array(stored_type, storage, chunk, &[]), data_type)
}

/// Strings with offsets, as `size` bytes each. Only those that are null, or inside a null, can have another length.
fn fixed_size(size: usize, width: Type, chunk: &Chunk) -> Result<Chunk> {
    let offsets = rebased_offsets(std::slice::from_ref(chunk), width, Type::I64)?;
    let rows = || offsets.host().typed_data::<i64>().array_windows().map(|&[start, end]| start as usize..end as usize);
    let mut values = string_bytes(chunk, width);
    if rows().any(|row| row.len() != size) {
        let mut padded = vec![0u8; chunk.len * size];
        for (index, row) in rows().enumerate().filter(|(_, row)| row.len() == size) {
            padded[index * size..][..size].copy_from_slice(&values.host()[row]);
        }
        values = arrow_buffer::Buffer::from_vec(padded).into();
    }
    Ok(Chunk { values, offset: 0, heap: None, ..chunk.clone() })
}

fn widened(chunk: &Chunk) -> Result<Chunk> {
    let narrow = chunk.used_values(Storage::Fixed(Type::I64));
    let values = convert(&[narrow], |_, value: i64| i128::from(value))?;
    Ok(Chunk { values, offset: 0, ..chunk.clone() })
}

/// Cuts a chunk with 64-bit offsets into chunks with 32-bit ones.
fn with_short_offsets(chunk: &Chunk) -> Result<Vec<Chunk>> {
    let offsets: Buffer = chunk.used_values(Storage::Offsets(Type::I64));
    let offsets = offsets.host().typed_data::<i64>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < chunk.len || pieces.is_empty() {
        let len = offsets[start + 1..].partition_point(|end| end - offsets[start] <= i32::MAX.into());
        if len == 0 && start < chunk.len {
            return Err(Error::Invalid(format!("row {start} has over 2^31 bytes or items and needs a large type")));
        }
        let piece = [chunk.slice(start..start + len)];
        let values = rebased_offsets(&piece, Type::I64, Type::I32)?;
        let heap = chunk.heap.as_ref().map(|_| Heap::for_offsets(string_bytes(&piece[0], Type::I64)));
        let first_item = chunk.first_item + offsets[start] as usize;
        pieces.push(Chunk { values, offset: 0, heap, first_item, ..piece[0].clone() });
        start += len;
    }
    Ok(pieces)
}
