//! Shifts a GPU column without moving its values. The rows that come in are null, and lie in the buffer's margins.

use twinarrow_column::{Bitmap, Chunk, Column, Storage};
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::V;
use twinarrow_ir::gpu::{self, Val};

use crate::gpu::bitmaps::{low_bits, read};

/// A buffer grows in steps of this many bytes, which keep it aligned.
const STEP: usize = 256;

/// The column with its values `by` rows later, if they are of a fixed width and their buffer has room for that.
pub fn displace(column: &Column, by: i64) -> Result<Option<Column>> {
    let (Device::Gpu(gpu), [chunk]) = (column.device(), column.chunks()) else { return Ok(None) };
    let distance = by.unsigned_abs() as usize;
    let is_plain = matches!(column.storage(), Storage::Fixed(_) | Storage::Wide | Storage::Quad);
    let Some(width) = column.storage().width().filter(|_| is_plain && distance < chunk.len) else { return Ok(None) };
    let missing = match by {
        0.. => [distance.saturating_sub(chunk.offset), 0],
        // Later bytes of the buffer may never have been written.
        _ if (chunk.offset + chunk.len) * width < chunk.values.len() => return Ok(None),
        _ => [0, distance],
    };
    let [before, after] = missing.map(|rows| (rows * width).next_multiple_of(STEP));
    let Some(values) = chunk.values.widened([before, after]) else { return Ok(None) };
    let margin = values.slice(if after > 0 { chunk.values.len() } else { 0 }, before + after);
    let offset = (chunk.offset + before / width).wrapping_sub(by as usize);
    let validity = Some(shifted_validity(gpu, chunk, by, &margin)?);
    let chunk = Chunk { values, offset, validity, ..chunk.clone() };
    let displaced = Column::new(column.data_type().clone(), column.storage(), [chunk], column.children().to_vec());
    Ok(Some(displaced.with_label(column.label())))
}

/// Also clears `margin`, so that what memory held before never shows under a null.
fn shifted_validity(gpu: &'static Gpu, chunk: &Chunk, by: i64, margin: &Buffer) -> Result<Bitmap> {
    let shifted = Device::Gpu(gpu).allocate(chunk.len.div_ceil(64) * 8)?;
    let given = (chunk.validity.as_ref()).map(|bits| (bits.buffer.typed::<u8>(), bits.offset as u64));
    gpu.launch(
        Launch::per_thread("shift_validity", chunk.len.div_ceil(32) as u64),
        &(),
        (given, chunk.len as u64, by as u64, shifted.typed::<u32>(), (margin.typed::<u8>(), margin.len() as u64)),
        |(), (given, len, by, shifted, (margin, margin_len))| {
            gpu::for_each_thread(margin_len, |byte| margin.store(byte, 0));
            gpu::for_each_thread((len + 31) / 32, |word| {
                // The rows that this word's come from, and those of them that exist.
                let origins = [word * 32, (word * 32 + 32).min(len)].map(|row| (row - by).cast::<i64>());
                let [first, past] = origins.map(|row: Val<i64>| row.max(0).cast::<u64>().min(len));
                let count = (past - first).cast::<u32>();
                // SAFETY: the bitmap has a bit for each row.
                let valid = given
                    .map_or(V::lit(u32::MAX), |(bits, offset)| unsafe { read(bits.address(), offset + first, count) });
                shifted.store(word, (valid & low_bits(count)) << (first - origins[0].cast::<u64>()).cast::<u32>());
            });
        },
    )?;
    Ok(shifted.into())
}
