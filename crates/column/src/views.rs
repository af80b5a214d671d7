//! Copies string views, most of which are short, into one buffer.

use std::borrow::Cow;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType};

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
pub fn in_layout(array: ArrayRef, layout: &DataType) -> Result<ArrayRef, ArrowError> {
    match (array.as_string_view_opt(), layout) {
        (Some(views), DataType::Utf8) => Ok(Arc::new(joined::<i32>(views)?)),
        (Some(views), DataType::LargeUtf8) => Ok(Arc::new(joined::<i64>(views)?)),
        _ => arrow_cast::cast(&array, layout),
    }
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
