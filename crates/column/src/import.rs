//! Columns over arrow-rs arrays, without a copy.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, new_empty_array};
use arrow_buffer::{MutableBuffer, NullBuffer};
use arrow_schema::DataType;
use twinarrow_device::{Buffer, Device, Error, Result};
use twinarrow_ir::Type;

use crate::{Bitmap, Chunk, Column, Heap, NARROW_DIGITS, Storage};

impl Column {
    /// A host column whose chunks are `arrays`.
    ///
    /// The arrays may all have another layout of the same values: `Decimal64` for a `Decimal128` of few digits, or
    /// any string layout for another. Only chunks with different dictionaries are copied.
    pub fn from_arrow(data_type: &DataType, arrays: &[ArrayRef]) -> Result<Self> {
        let Some(first) = arrays.first() else {
            Storage::of(data_type)?;
            return Self::from_arrow(data_type, &[new_empty_array(data_type)]);
        };
        let storage = storage_as(data_type, first.data_type())?;
        if let Some(other) = arrays.iter().find(|array| array.data_type() != first.data_type()) {
            return Err(mismatch(first.data_type(), other.data_type()));
        }
        let mut dictionary = None;
        if let DataType::Dictionary(_, value_type) = data_type {
            let values = first.as_any_dictionary().values();
            let shared = values.to_data();
            if !arrays[1..].iter().all(|array| array.as_any_dictionary().values().to_data().ptr_eq(&shared)) {
                let arrays: Vec<&dyn Array> = arrays.iter().map(Arc::as_ref).collect();
                return Self::from_arrow(data_type, &[arrow_select::concat::concat(&arrays)?]);
            }
            dictionary = Some(Self::from_arrow(value_type, std::slice::from_ref(values))?);
        }
        let chunks = arrays.iter().map(|array| chunk(array, storage)).collect::<Result<Vec<_>>>()?;
        Ok(Self::new(data_type.clone(), storage, chunks, dictionary))
    }
}

fn mismatch(expected: &DataType, found: &DataType) -> Error {
    Error::Type(format!("a column of type {expected} cannot have a chunk of type {found}"))
}

/// The storage of a column of type `meant` whose arrays have type `stored`.
fn storage_as(meant: &DataType, stored: &DataType) -> Result<Storage> {
    match (meant, stored) {
        (DataType::Decimal128(digits, scale), _)
            if *digits <= NARROW_DIGITS && *stored == DataType::Decimal64(*digits, *scale) =>
        {
            Ok(Storage::Fixed(Type::I64))
        }
        _ if meant == stored || (meant.is_string() && stored.is_string()) => Storage::of(stored),
        _ => Err(mismatch(meant, stored)),
    }
}

fn chunk(array: &ArrayRef, storage: Storage) -> Result<Chunk> {
    let (data_type, len, nulls, offset, buffers, _) = array.to_data().into_parts();
    let mut buffers = buffers.into_iter().map(Buffer::from);
    if data_type == DataType::Null {
        let zeros = Buffer::from(arrow_buffer::Buffer::from(MutableBuffer::new_null(len)));
        let validity = Bitmap { buffer: zeros.clone(), offset: 0, zeros: Some(len) };
        return Ok(Chunk { validity: Some(validity), ..Chunk::new(len, zeros) });
    }
    let values = buffers.next().expect("every other supported type has a buffer");
    let heap = match storage {
        Storage::Offsets(_) => buffers.next().map(Heap::for_offsets),
        Storage::Views => Some(Heap::for_views(buffers.collect(), Device::Cpu)?),
        _ => None,
    };
    Ok(Chunk { len, values, offset, validity: nulls.filter(|nulls| nulls.null_count() > 0).map(bitmap), heap })
}

fn bitmap(nulls: NullBuffer) -> Bitmap {
    Bitmap { buffer: nulls.buffer().clone().into(), offset: nulls.offset(), zeros: Some(nulls.null_count()) }
}
