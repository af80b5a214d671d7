//! An `ArrowArray` over the buffers of a column, on any device.

use std::ffi::c_void;
use std::ptr;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_buffer::BooleanBufferBuilder;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use smallvec::SmallVec;
use twinarrow::{Array, Device, Result};
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Buffer, Gpu};

use crate::layout::rewritten;

/// A host column, if it lies as Arrow prescribes. Its nulls are left uncounted.
pub fn export_in_place(column: &Column) -> Option<FFI_ArrowArray> {
    let offset = arrow_offset(column).filter(|&offset| offset == 0 && column.device() == Device::Cpu)?;
    let children = children(column, offset).iter().map(export_in_place).collect::<Option<_>>()?;
    Some(Parts::of(column, offset, column.known_null_count(), children).into())
}

/// A GPU column. Only what does not lie as Arrow prescribes is copied.
pub(crate) fn export_on_gpu(column: &Column, gpu: &'static Gpu) -> Result<FFI_ArrowArray> {
    let placed = |column: Column| arrow_offset(&column).map(|offset| (column, offset));
    let in_layout = match placed(column.clone()) {
        None => rewritten(column, gpu)?.and_then(placed),
        same => same,
    };
    let Some((column, offset)) = in_layout else { return uploaded(&column.to_single_array()?.to_data(), gpu) };
    let children = children(&column, offset).iter().map(|child| export_on_gpu(child, gpu)).collect::<Result<_>>()?;
    // Not every consumer can count on a GPU.
    let nulls = Array::from(column.clone()).null_count()?;
    Ok(Parts::of(&column, offset, Some(nulls), children).into())
}

/// The one offset that Arrow has for all of an array's buffers, if the column's can be described so.
fn arrow_offset(column: &Column) -> Option<usize> {
    use DataType as D;
    let ([chunk], storage) = (column.chunks(), column.storage()) else { return None };
    let is_arrows = !matches!(column.data_type(), D::Null | D::RunEndEncoded(..) | D::Union(..))
        && storage != Storage::Spans
        && Storage::of(column.data_type()).is_ok_and(|prescribed| prescribed == storage)
        && column.dictionary().is_none_or(|values| !values.is_empty());
    // Libraries on a GPU read bitmaps by the word.
    let alignment = if column.device() == Device::Cpu { 8 } else { 32 };
    let validity = chunk.validity.as_ref().map(|bits| (&bits.buffer, bits.offset));
    let bitmaps = [validity, (storage == Storage::Bits).then_some((&chunk.values, chunk.offset))];
    let suits = |&offset: &usize| {
        bitmaps.iter().flatten().all(|&(buffer, first)| {
            first >= offset && (buffer.address() as usize % 4 * 8 + first - offset).is_multiple_of(alignment)
        })
    };
    // A struct's offset has already been applied to its children.
    let own = (storage != Storage::Fields).then_some(chunk.offset);
    [0].into_iter().chain(own).find(suits).filter(|_| is_arrows)
}

/// Its children, as an array with this offset counts their rows.
fn children(column: &Column, offset: usize) -> SmallVec<[Column; 1]> {
    let chunk = &column.chunks()[0];
    let child = |child: &Column| match column.storage() {
        Storage::Lists(_) if chunk.first_item > 0 => child.slice(chunk.first_item, usize::MAX),
        Storage::Strided(size) => {
            let size = size as usize;
            child.slice(chunk.first_item + (chunk.offset - offset) * size, (offset + chunk.len) * size)
        }
        _ => child.clone(),
    };
    column.children().iter().map(child).collect()
}

/// For the rare layouts that only the host can make.
fn uploaded(data: &ArrayData, gpu: &'static Gpu) -> Result<FFI_ArrowArray> {
    let layout = arrow_data::layout(data.data_type());
    let validity = data.nulls().map(|nulls| {
        let mut bits = BooleanBufferBuilder::new(data.offset() + data.len());
        bits.append_n(data.offset(), false);
        bits.append_buffer(nulls.inner());
        bits.finish().into_inner()
    });
    let on_host = layout.can_contain_null_mask.then_some(validity.as_ref()).into_iter();
    let on_host = on_host.chain(data.buffers().iter().map(Some));
    let upload = |bytes: Option<&arrow_buffer::Buffer>| bytes.map(|bytes| gpu.upload(&[bytes])).transpose();
    let parts = Parts {
        data_type: data.data_type(),
        len: data.len(),
        offset: data.offset(),
        nulls: Some(if *data.data_type() == DataType::Null { data.len() } else { data.null_count() }),
        buffers: on_host.map(upload).collect::<Result<_>>()?,
        children: data.child_data().iter().map(|child| uploaded(child, gpu)).collect::<Result<_>>()?,
    };
    Ok(parts.into())
}

type Buffers = SmallVec<[Option<Buffer>; 3]>;

struct Parts<'a> {
    data_type: &'a DataType,
    len: usize,
    offset: usize,
    nulls: Option<usize>,
    buffers: Buffers,
    /// Or its dictionary.
    children: Vec<FFI_ArrowArray>,
}

impl<'a> Parts<'a> {
    fn of(column: &'a Column, offset: usize, nulls: Option<usize>, children: Vec<FFI_ArrowArray>) -> Self {
        let chunk @ Chunk { len, values, validity, .. } = &column.chunks()[0];
        let after = |buffer: &Buffer, bytes: usize| Some(buffer.slice(bytes, buffer.len() - bytes));
        let mut buffers = Buffers::new();
        buffers.push(validity.as_ref().and_then(|bits| after(&bits.buffer, (bits.offset - offset) / 8)));
        match column.storage() {
            Storage::Fields | Storage::Strided(_) => {}
            storage => {
                let rows = chunk.offset - offset;
                buffers.push(after(values, storage.width().map_or(rows / 8, |width| rows * width)));
            }
        }
        buffers.extend(chunk.heap_buffers().iter().cloned().map(Some));
        Self { data_type: column.data_type(), len: *len, offset, nulls, buffers, children }
    }
}

/// What an exported array keeps.
struct Kept {
    addresses: SmallVec<[*const c_void; 3]>,
    children: Vec<FFI_ArrowArray>,
    child_addresses: Vec<*mut FFI_ArrowArray>,
    _buffers: Buffers,
}

impl From<Parts<'_>> for FFI_ArrowArray {
    fn from(Parts { data_type, len, offset, nulls, mut buffers, children }: Parts<'_>) -> Self {
        if let DataType::Utf8View | DataType::BinaryView = data_type {
            // Arrow's own library reads these sizes on the host, wherever the buffers are.
            let sizes = buffers[2..].iter().flatten().map(|bytes| bytes.len() as i64);
            buffers.push(Some(arrow_buffer::Buffer::from_iter(sizes).into()));
        }
        let addresses = buffers.iter().map(|buffer| buffer.as_ref().map_or(0, Buffer::lend) as *const _).collect();
        let private = Box::into_raw(Box::new(Kept { addresses, children, child_addresses: vec![], _buffers: buffers }));
        // SAFETY: the box was made just now, and only `release` frees it.
        let kept = unsafe { &mut *private };
        kept.child_addresses.extend(kept.children.iter_mut().map(ptr::from_mut));
        let dictionary = matches!(data_type, DataType::Dictionary(..)).then(|| kept.child_addresses.remove(0));
        Self {
            length: len as i64,
            null_count: nulls.map_or(-1, |nulls| nulls as i64),
            offset: offset as i64,
            n_buffers: kept.addresses.len() as i64,
            n_children: kept.child_addresses.len() as i64,
            buffers: kept.addresses.as_mut_ptr(),
            children: kept.child_addresses.as_mut_ptr(),
            dictionary: dictionary.unwrap_or_default(),
            release: Some(release),
            private_data: private.cast(),
        }
    }
}

unsafe extern "C" fn release(array: *mut FFI_ArrowArray) {
    // SAFETY: the consumer calls this once, with an array of ours. A child that it has moved out is marked released.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Kept>()));
        (*array).release = None;
    }
}
