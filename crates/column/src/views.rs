//! Turns string views, most of which are short, into offsets and back.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringArray, StringViewArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType};
use rayon::prelude::*;
use twinarrow_device::byte_masks::block;
use twinarrow_device::{Device, Result};

use crate::string_builder::{SHORT_BYTES, append_start};

/// A buffer with room after its last string, if it is so short that many strings would lack that.
fn padded(buffer: &Buffer) -> Cow<'_, [u8]> {
    if buffer.len() < 64 * SHORT_BYTES {
        [buffer.as_slice(), &[0; SHORT_BYTES][..]].concat().into()
    } else {
        buffer.as_slice().into()
    }
}

/// The same strings or bytes in another layout, as `arrow_cast` would give them.
pub fn in_layout(array: ArrayRef, layout: &DataType) -> Result<ArrayRef> {
    Ok(match (array.data_type(), layout) {
        (DataType::Utf8View, DataType::Utf8) => Arc::new(joined::<i32>(array.as_string_view())?),
        (DataType::Utf8View, DataType::LargeUtf8) => Arc::new(joined::<i64>(array.as_string_view())?),
        (DataType::Utf8, DataType::Utf8View) => Arc::new(viewed(array.as_string())?),
        _ => arrow_cast::cast(&array, layout)?,
    })
}

/// The same strings, as views of their bytes.
fn viewed(strings: &StringArray) -> Result<StringViewArray> {
    const TASK_ROWS: usize = 32 << 10;
    let (bytes, views) = (strings.values(), Device::Cpu.allocate(strings.len() * size_of::<u128>())?);
    let view = |&[start, end]: &[i32; 2]| {
        let (len, first) = ((end - start) as u32, u128::from_le_bytes(block(&bytes[start as usize..])) << 32);
        let [short, long] =
            [first & u128::MAX >> (96 - 8 * len.min(12)), u128::from(first as u64) | (start as u128) << 96];
        select_unpredictable(len <= MAX_INLINE_VIEW_LEN, short, long) | u128::from(len)
    };
    // SAFETY: the buffer is fresh, and has room for so many.
    let room = unsafe { std::slice::from_raw_parts_mut(views.address() as *mut MaybeUninit<u128>, strings.len()) };
    room.par_chunks_mut(TASK_ROWS).enumerate().for_each(|(task, room)| {
        let spans = strings.value_offsets()[task * TASK_ROWS..].array_windows();
        room.iter_mut().zip(spans).for_each(|(slot, span)| _ = slot.write(view(span)));
    });
    // SAFETY: each view is of a valid string in the one buffer.
    Ok(unsafe {
        StringViewArray::new_unchecked(views.host().clone().into(), [bytes.clone()], strings.nulls().cloned())
    })
}

/// The same strings, with offsets.
fn joined<O: OffsetSizeTrait>(views: &StringViewArray) -> Result<GenericStringArray<O>, ArrowError> {
    let (mut offsets, mut end) = (vec![O::zero(); views.len() + 1], 0);
    let nulls = views.nulls();
    for (row, (offset, &view)) in offsets[1..].iter_mut().zip(views.views()).enumerate() {
        end += view as u32 as usize * usize::from(nulls.is_none_or(|nulls| nulls.is_valid(row)));
        *offset = O::usize_as(end);
    }
    if O::from_usize(end).is_none() {
        return Err(ArrowError::OffsetOverflowError(end));
    }
    let sources = std::iter::once(views.views().inner()).chain(views.data_buffers().iter());
    let (mut bytes, sources) = (Vec::with_capacity(end + SHORT_BYTES), Vec::from_iter(sources.map(padded)));
    for (row, (&[start, end], &view)) in offsets.array_windows().zip(views.views()).enumerate() {
        let (len, view) = ((end - start).as_usize(), ByteView::from(view));
        let is_inline = len <= MAX_INLINE_VIEW_LEN as usize;
        let source = select_unpredictable(is_inline, 0, view.buffer_index as usize + 1);
        let start = select_unpredictable(is_inline, row * size_of::<u128>() + size_of::<u32>(), view.offset as usize);
        append_start(&mut bytes, &sources[source][start..], len);
    }
    // SAFETY: the offsets ascend from zero, and each string is a copy of a valid one.
    Ok(unsafe {
        GenericStringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), bytes.into(), nulls.cloned())
    })
}
