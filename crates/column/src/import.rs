//! Columns over arrow-rs arrays, without a copy.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, OffsetSizeTrait, PrimitiveArray, make_array, new_empty_array};
use arrow_buffer::{MutableBuffer, NullBuffer};
use arrow_schema::DataType;
use twinarrow_device::{Buffer, Device, Error, Result};
use twinarrow_ir::Type;

use crate::encodings::{expand_runs, spread_union};
use crate::{Bitmap, Chunk, Column, Heap, NARROW_DIGITS, Storage, child_types};

impl Column {
    /// A host column whose chunks are `arrays`.
    ///
    /// The arrays may all have another layout of the same values: `Decimal64` for a `Decimal128` of few digits, or
    /// any string layout for another. Only these are copied: chunks with different dictionaries, chunks of list
    /// views, run ends and dense unions.
    pub fn from_arrow(data_type: &DataType, arrays: &[ArrayRef]) -> Result<Self> {
        let Some(first) = arrays.first() else {
            Storage::of(data_type)?;
            return Self::from_arrow(data_type, &[new_empty_array(data_type)]);
        };
        let storage = storage_as(data_type, first.data_type())?;
        if let Some(other) = arrays.iter().find(|array| array.data_type() != first.data_type()) {
            return Err(mismatch(first.data_type(), other.data_type()));
        }
        if let DataType::RunEndEncoded(_, field) = data_type {
            let (codes, values) = expand_runs(arrays)?;
            let values = Self::from_arrow(field.data_type(), &values)?;
            return Ok(Self::new(data_type.clone(), storage, [codes], [values]));
        }
        let shares_dictionary = |array: &ArrayRef| {
            let values = |array: &ArrayRef| array.as_any_dictionary_opt().map(|array| array.values().to_data());
            values(array).zip(values(first)).is_none_or(|(own, first)| own.ptr_eq(&first))
        };
        if !arrays[1..].iter().all(|array| storage != Storage::Spans && shares_dictionary(array)) {
            let arrays: Vec<&dyn Array> = arrays.iter().map(Arc::as_ref).collect();
            return Self::from_arrow(data_type, &[arrow_select::concat::concat(&arrays)?]);
        }
        let mut chunks = arrays.iter().map(|array| chunk(array, storage)).collect::<Result<Vec<_>>>()?;
        let types = child_types(data_type);
        let parents = if matches!(storage, Storage::Fixed(_)) { &arrays[..1] } else { arrays };
        let mut children = vec![Vec::new(); types.len()];
        let mut first_item = 0;
        for (array, chunk) in parents.iter().zip(&mut chunks).filter(|_| !types.is_empty()) {
            let own = child_arrays(array)?;
            if storage.is_list() {
                chunk.first_item = first_item;
                first_item += own[0].len();
            }
            children.iter_mut().zip(own).for_each(|(arrays, array)| arrays.push(array));
        }
        let children = types.iter().zip(&children).map(|(data_type, arrays)| Self::from_arrow(data_type, arrays));
        Ok(Self::new(data_type.clone(), storage, chunks, children.collect::<Result<Vec<_>>>()?))
    }
}

/// The arrays that have the [`child_types`].
fn child_arrays(array: &ArrayRef) -> Result<Vec<ArrayRef>> {
    fn spans<T: ArrowPrimitiveType<Native: OffsetSizeTrait>>(array: &ArrayRef) -> Vec<ArrayRef> {
        let lists = array.as_list_view::<T::Native>();
        let [starts, lens] =
            [lists.offsets(), lists.sizes()].map(|words| PrimitiveArray::<T>::new(words.clone(), None));
        vec![lists.values().clone(), Arc::new(starts), Arc::new(lens)]
    }
    Ok(match array.data_type() {
        DataType::Union(members, _) => spread_union(array.as_union(), members)?,
        DataType::ListView(_) => spans::<Int32Type>(array),
        DataType::LargeListView(_) => spans::<Int64Type>(array),
        _ => array.to_data().child_data().iter().cloned().map(make_array).collect(),
    })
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
    let values = buffers.next().filter(|_| storage.width() != Some(0)).map_or_else(|| Device::Cpu.allocate(0), Ok)?;
    let heap = match storage {
        Storage::Offsets(_) => buffers.next().map(Heap::for_offsets),
        Storage::Views => Some(Heap::for_views(buffers.collect(), Device::Cpu)?),
        _ => None,
    };
    let validity = nulls.filter(|nulls| nulls.null_count() > 0).map(bitmap);
    Ok(Chunk { offset, validity, heap, ..Chunk::new(len, values) })
}

fn bitmap(nulls: NullBuffer) -> Bitmap {
    Bitmap { buffer: nulls.buffer().clone().into(), offset: nulls.offset(), zeros: Some(nulls.null_count()) }
}
