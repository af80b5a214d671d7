//! Reads plain values as the `N` bytes that Arrow has for each. A string becomes a view.

use arrow_buffer::Buffer;
use arrow_data::MAX_INLINE_VIEW_LEN;
use bytes::{Buf, Bytes};
use twinarrow_device::byte_masks::block;

use crate::parquet::form::Form;

/// Takes values from the start of `page`. Views point into `heap`, which gains the page if they need it.
pub(super) fn read<const N: usize>(
    form: Form,
    page: &mut Bytes,
    count: usize,
    values: &mut Vec<[u8; N]>,
    heap: &mut Vec<Buffer>,
) -> Option<()> {
    let stored = page.get(..count * form.width())?;
    match form {
        Form::LittleEndian(width) if width == N => values.extend_from_slice(stored.as_chunks().0),
        Form::LittleEndian(4) => {
            values.extend(stored.as_chunks().0.iter().map(|&bytes| cut(i32::from_le_bytes(bytes).into())));
        }
        Form::LittleEndian(8) => {
            values.extend(stored.as_chunks().0.iter().map(|&bytes| cut(i64::from_le_bytes(bytes).into())));
        }
        Form::BigEndian(width) => {
            let value = |place: usize| i128::from_be_bytes(block(&stored[place * width..])) >> (128 - 8 * width);
            values.extend((0..count).map(|place| cut(value(place))));
        }
        Form::Bytes { .. } if N == size_of::<u128>() => return views(page, count, values, heap),
        _ => return None,
    }
    skip(form, page, count)
}

pub(super) fn skip(form: Form, page: &mut Bytes, count: usize) -> Option<()> {
    let end = match form {
        Form::Bytes { .. } => (0..count).try_fold(0, |start, _| Some(start + 4 + string(page, start)?.len()))?,
        _ => count * form.width(),
    };
    (end <= page.len()).then(|| page.advance(end))
}

#[inline(always)]
fn cut<const N: usize>(value: i128) -> [u8; N] {
    block(&value.to_le_bytes())
}

/// The string whose length lies at `start`.
#[inline(always)]
fn string(page: &[u8], start: usize) -> Option<&[u8]> {
    let (&len, rest) = page.get(start..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(len) as usize)
}

fn views<const N: usize>(
    page: &mut Bytes,
    count: usize,
    views: &mut Vec<[u8; N]>,
    heap: &mut Vec<Buffer>,
) -> Option<()> {
    let is_of_page = |buffer: &&Buffer| buffer.as_ptr_range().end == page.as_ptr_range().end;
    let held = heap.last().filter(is_of_page).and_then(|buffer| buffer.len().checked_sub(page.len()));
    let (index, offset) = (heap.len() - usize::from(held.is_some()), held.unwrap_or(0));
    u32::try_from(offset + page.len()).ok()?;
    let (bytes, mut end, mut longest) = (&page[..], 0, 0);
    for _ in 0..count {
        // A length and the bytes after it are a short view already.
        let (len, start) = (string(bytes, end)?.len(), u128::from_le_bytes(block(&bytes[end..])));
        let long = u128::from(start as u64) | (index as u128) << 64 | ((offset + end + 4) as u128) << 96;
        let view = if len <= MAX_INLINE_VIEW_LEN as usize { start & u128::MAX >> (96 - 8 * len) } else { long };
        views.push(cut(view as i128));
        (end, longest) = (end + 4 + len, longest.max(len));
    }
    // A length below 128 is ASCII, so no character can span it.
    let is_text = |bytes| simdutf8::basic::from_utf8(bytes).is_ok();
    let checked = |start, _| string(bytes, start).filter(|text| is_text(text)).map(|text| start + 4 + text.len());
    if longest < 128 { is_text(&bytes[..end]).then_some(end) } else { (0..count).try_fold(0, checked) }?;
    if held.is_none() && longest > MAX_INLINE_VIEW_LEN as usize {
        heap.push(page.clone().into());
    }
    page.advance(end);
    Some(())
}
