//! `any` and `all` of a long column, which take each byte of its bitmaps as one row.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Result};
use twinarrow_ir::{Machine, V};

use super::reduce;
use crate::{Measure, Source, Statistic, Vector, row};

/// [`Statistic::Any`] or [`Statistic::All`] of the booleans that are not null, which is null if there are fewer than
/// `min_count`. Nothing, unless that is at most 1 and they are one chunk that starts at a byte.
pub fn any_or_all(booleans: &Column, statistic: Statistic, min_count: u32) -> Result<Option<Column>> {
    let [chunk] = booleans.chunks() else { return Ok(None) };
    let validity = chunk.validity.as_ref().map(|bits| (&bits.buffer, bits.offset));
    let bitmaps: Vec<(&Buffer, usize)> = [(&chunk.values, chunk.offset)].into_iter().chain(validity).collect();
    if min_count > 1 || bitmaps.iter().any(|(_, offset)| offset % 8 != 0) {
        return Ok(None);
    }
    let len = chunk.len.div_ceil(8);
    let bytes =
        |(bits, offset): (&Buffer, usize)| Column::from_buffer(DataType::UInt8, len, bits.slice(offset / 8, len));
    let inputs = bitmaps.into_iter().map(bytes).collect::<Result<Vec<_>>>()?;
    let spec = (statistic, min_count, chunk.len % 8);
    let mut results =
        reduce(&spec, &inputs, &[], len, booleans.device(), |&(statistic, min_count, spare), builder| {
            let inputs = 0..builder.shapes().len();
            let bytes: Vec<_> = inputs.map(|input| builder.moved(Source::Input(input), None).form.lanes()[0]).collect();
            let mut valid = bytes.get(1).copied().unwrap_or_else(|| builder.constant(u8::MAX));
            if spare > 0 {
                let arguments =
                    [valid, builder.row(), builder.length(Source::Input(0)), builder.literal(!(u8::MAX << spare))];
                valid = builder.map(row!(masked_if_last), &arguments);
            }
            let is_any = statistic == Statistic::Any;
            let arguments = [bytes[0], valid, builder.constant(if is_any { 0 } else { u8::MAX })];
            let [decides, valid] = builder.apply(row!(decides), &arguments);
            let input = Vector::plain(DataType::Boolean, if is_any { decides } else { builder.not(decides) }, valid);
            Ok(vec![Measure { min_count, ..Measure::of(statistic, input) }])
        })?;
    Ok(results.pop())
}

#[inline(always)]
fn masked_if_last<M: Machine>(bits: V<M, u8>, row: V<M, u64>, rows: V<M, u64>, mask: V<M, u8>) -> V<M, u8> {
    (row + 1).eq(rows).select(bits & mask, bits)
}

/// Whether any valid bit differs from `usual`, and whether any is valid.
#[inline(always)]
fn decides<M: Machine>(values: V<M, u8>, valid: V<M, u8>, usual: V<M, u8>) -> (V<M, bool>, V<M, bool>) {
    (((values ^ usual) & valid).ne(0), valid.ne(0))
}
