//! Arrays with no children, straight between columns and the C data interface.
//!
//! arrow-rs's forms in between would cost a small call more than its work does.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use twinarrow::{Device, Result};
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage};
use twinarrow_ir::Type;

use super::capsule::import_chunk;

/// A boolean, numeric or string array as a column.
pub fn import(array: FFI_ArrowArray, data_type: &DataType) -> Result<Column> {
    let storage = Storage::of(data_type)?;
    let is_aligned = |width: usize| !array.buffer(1).is_null() && array.buffer(1).addr().is_multiple_of(width);
    let Some(nulls) = array.null_count_opt().filter(|_| !array.is_empty() && is_aligned(storage.width().unwrap_or(1)))
    else {
        return Column::from_arrow(data_type, import_chunk(array, data_type)?.as_slice());
    };
    let (len, offset, array) = (array.len(), array.offset(), Arc::new(array));
    let buffer = |index: usize, bytes: usize| match NonNull::new(array.buffer(index).cast_mut()) {
        // SAFETY: the producer vouches for the bytes of its rows, which live until the array is released.
        Some(start) => unsafe { Buffer::from_custom_allocation(start, bytes, array.clone()) },
        None => Buffer::default(),
    };
    let end = offset + len;
    let entries = end + usize::from(matches!(storage, Storage::Offsets(_)));
    let values = buffer(1, storage.width().map_or(end.div_ceil(8), |width| entries * width));
    let heap = match storage {
        Storage::Offsets(Type::I32) => Some(values.typed_data::<i32>()[end] as usize),
        Storage::Offsets(_) => Some(values.typed_data::<i64>()[end] as usize),
        _ => None,
    };
    let heap = heap.map(|bytes| Heap::for_offsets(buffer(2, bytes).into()));
    let validity =
        (nulls > 0).then(|| Bitmap { buffer: buffer(0, end.div_ceil(8)).into(), offset, zeros: Some(nulls) });
    let chunk = Chunk { offset, validity, heap, ..Chunk::new(len, values.into()) };
    Ok(Column::new(data_type.clone(), storage, [chunk], None))
}

/// What an exported array keeps.
struct Kept {
    buffers: [*const c_void; 3],
    _column: Column,
}

/// A host column of one chunk, if it lies as Arrow prescribes. Its nulls are left uncounted.
pub fn export(column: &Column) -> Option<FFI_ArrowArray> {
    let ([chunk], storage) = (column.chunks(), column.storage()) else { return None };
    let is_flat = matches!(storage, Storage::Bits | Storage::Fixed(_) | Storage::Wide | Storage::Offsets(_))
        && column.children().is_empty()
        && *column.data_type() != DataType::Null;
    let starts_a_byte = |offset: usize| offset.is_multiple_of(8);
    let is_exportable = is_flat
        && column.device() == Device::Cpu
        && Storage::of(column.data_type()).ok() == Some(storage)
        && chunk.validity.as_ref().is_none_or(|validity| starts_a_byte(validity.offset))
        && (storage != Storage::Bits || starts_a_byte(chunk.offset));
    if !is_exportable {
        return None;
    }
    let at = |buffer: &twinarrow_device::Buffer, skipped: usize| buffer.host().as_ptr().wrapping_add(skipped).cast();
    let buffers = [
        chunk.validity.as_ref().map_or(ptr::null(), |validity| at(&validity.buffer, validity.offset / 8)),
        at(&chunk.values, storage.width().map_or(chunk.offset / 8, |width| chunk.offset * width)),
        chunk.heap_buffers().first().map_or(ptr::null(), |bytes| at(bytes, 0)),
    ];
    let kept = Box::into_raw(Box::new(Kept { buffers, _column: column.clone() }));
    let mut array = FFI_ArrowArray::empty();
    array.length = chunk.len as i64;
    array.null_count = column.known_null_count().map_or(-1, |nulls| nulls as i64);
    array.n_buffers = if matches!(storage, Storage::Offsets(_)) { 3 } else { 2 };
    // SAFETY: the box was made just now, and only `release` frees it.
    array.buffers = unsafe { (*kept).buffers.as_mut_ptr() };
    array.private_data = kept.cast();
    array.release = Some(release);
    Some(array)
}

unsafe extern "C" fn release(array: *mut FFI_ArrowArray) {
    // SAFETY: the consumer calls this once, with an array that `export` made.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Kept>()));
        (*array).release = None;
    }
}
