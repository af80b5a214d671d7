//! Arrays of the commonest layouts, straight between columns and the C data interface.
//!
//! arrow-rs's forms in between would cost a small call more than its work does.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use twinarrow::{Device, Result};
use twinarrow_column::{Bitmap, Chunk, Column, Heap, Storage, child_types};
use twinarrow_ir::Type;

use super::capsule::import_chunk;

/// The layout of a type that has only its validity, its values or offsets, the bytes of strings, and children.
fn simple_storage(data_type: &DataType) -> Option<Storage> {
    use DataType as D;
    if matches!(data_type, D::Null | D::Dictionary(..) | D::RunEndEncoded(..) | D::Union(..) | D::Map(..)) {
        return None;
    }
    use Storage::*;
    Storage::of(data_type).ok().filter(|own| matches!(own, Bits | Fixed(_) | Wide | Offsets(_) | Lists(_) | Fields))
}

/// An array as a column.
pub fn import(array: FFI_ArrowArray, data_type: &DataType) -> Result<Column> {
    let owner = Arc::new(array);
    if let Some(column) = borrowed(&owner, &owner, data_type) {
        return Ok(column);
    }
    let array = Arc::into_inner(owner).expect("nothing that borrowed from it is left");
    Column::from_arrow(data_type, import_chunk(array, data_type)?.as_slice())
}

/// The rows of `array`, which is `owner` or lies inside it.
fn borrowed(array: &FFI_ArrowArray, owner: &Arc<FFI_ArrowArray>, data_type: &DataType) -> Option<Column> {
    let (storage, nulls) = (simple_storage(data_type)?, array.null_count_opt()?);
    let (len, offset) = (Some(array.len()).filter(|&len| len > 0)?, array.offset());
    let buffer = |index: usize, bytes: usize, alignment: usize| {
        let start = NonNull::new(array.buffer(index).cast_mut()).filter(|start| start.addr().get() % alignment == 0)?;
        // SAFETY: the producer vouches for the bytes of its rows, which live until the owner is released.
        Some(unsafe { Buffer::from_custom_allocation(start, bytes, owner.clone()) })
    };
    let end = offset + len;
    let values = match (storage, storage.width()) {
        (Storage::Fields, _) => (offset == 0).then(Buffer::default)?,
        (Storage::Offsets(_) | Storage::Lists(_), Some(width)) => buffer(1, (end + 1) * width, width)?,
        (_, Some(width)) => buffer(1, end * width, width)?,
        (_, None) => buffer(1, end.div_ceil(8), 1)?,
    };
    let heap = match storage {
        Storage::Offsets(Type::I32) => Some(buffer(2, values.typed_data::<i32>()[end] as usize, 1)?),
        Storage::Offsets(_) => Some(buffer(2, values.typed_data::<i64>()[end] as usize, 1)?),
        _ => None,
    };
    let mut chunk =
        Chunk { offset, heap: heap.map(|bytes| Heap::for_offsets(bytes.into())), ..Chunk::new(len, values.into()) };
    if nulls > 0 {
        chunk.validity = Some(Bitmap { buffer: buffer(0, end.div_ceil(8), 1)?.into(), offset, zeros: Some(nulls) });
    }
    let child = |(index, child_type): (usize, &DataType)| {
        borrowed(array.child(index), owner, child_type).filter(|child| storage != Storage::Fields || child.len() == len)
    };
    let children = child_types(data_type).iter().enumerate().map(child).collect::<Option<Vec<_>>>()?;
    Some(Column::new(data_type.clone(), storage, [chunk], children))
}

/// What an exported array keeps.
struct Kept {
    buffers: [*const c_void; 3],
    children: Vec<FFI_ArrowArray>,
    child_addresses: Vec<*mut FFI_ArrowArray>,
    _column: Column,
}

/// A host column of one chunk, if it lies as Arrow prescribes. Its nulls are left uncounted.
pub fn export(column: &Column) -> Option<FFI_ArrowArray> {
    let ([chunk], storage) = (column.chunks(), column.storage()) else { return None };
    let is_exportable = column.device() == Device::Cpu
        && simple_storage(column.data_type()) == Some(storage)
        && chunk.first_item == 0
        && chunk.validity.as_ref().is_none_or(|validity| validity.offset.is_multiple_of(8))
        && (storage != Storage::Bits || chunk.offset.is_multiple_of(8));
    let children = is_exportable.then(|| column.children().iter().map(export).collect::<Option<_>>())??;
    let at = |buffer: &twinarrow_device::Buffer, skipped: usize| buffer.host().as_ptr().wrapping_add(skipped).cast();
    let buffers = [
        chunk.validity.as_ref().map_or(ptr::null(), |validity| at(&validity.buffer, validity.offset / 8)),
        at(&chunk.values, storage.width().map_or(chunk.offset / 8, |width| chunk.offset * width)),
        chunk.heap_buffers().first().map_or(ptr::null(), |bytes| at(bytes, 0)),
    ];
    let kept = Box::leak(Box::new(Kept { buffers, children, child_addresses: Vec::new(), _column: column.clone() }));
    kept.child_addresses.extend(kept.children.iter_mut().map(ptr::from_mut));
    let mut array = FFI_ArrowArray::empty();
    array.length = chunk.len as i64;
    array.null_count = column.known_null_count().map_or(-1, |nulls| nulls as i64);
    array.n_buffers = match storage {
        Storage::Fields => 1,
        Storage::Offsets(_) => 3,
        _ => 2,
    };
    (array.n_children, array.children) = (kept.children.len() as i64, kept.child_addresses.as_mut_ptr());
    let kept = ptr::from_mut(kept);
    // SAFETY: the box was made just now, and only `release` frees it.
    array.buffers = unsafe { (&raw mut (*kept).buffers).cast() };
    array.private_data = kept.cast();
    array.release = Some(release);
    Some(array)
}

unsafe extern "C" fn release(array: *mut FFI_ArrowArray) {
    // SAFETY: the consumer calls this once, with an array that `export` made. A child that it has moved out is released.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Kept>()));
        (*array).release = None;
    }
}
