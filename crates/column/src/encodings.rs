//! Rewrites the layouts in which a row cannot be found from its number alone: runs and dense unions.
//!
//! A run-end encoded column is held as a dictionary with a code for each row. A union is held as a struct of its
//! tags and its members, which is Arrow's sparse layout.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Int8Array, Int32Array, Int64Array, UnionArray, make_array};
use arrow_buffer::BooleanBuffer;
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::{DataType, UnionFields, UnionMode};
use arrow_select::{filter::filter, nullif::nullif, take::take};
use rayon::prelude::*;
use twinarrow_device::{Device, Result};

use crate::Chunk;

/// Rows that one thread takes at a time.
const TASK: usize = 1 << 16;

/// The run of each row, counting on through the arrays, and each array's values.
pub(crate) fn expand_runs(arrays: &[ArrayRef]) -> Result<(Chunk, Vec<ArrayRef>)> {
    let len: usize = arrays.iter().map(Array::len).sum();
    let buffer = Device::Cpu.allocate(len.saturating_mul(8))?;
    // SAFETY: the buffer is fresh and has this many words.
    let mut rest = unsafe { std::slice::from_raw_parts_mut(buffer.address() as *mut i64, len) };
    let (mut values, mut earlier) = (Vec::new(), 0);
    for data in arrays.iter().map(Array::to_data) {
        let ends = cast(&make_array(data.child_data()[0].clone()), &DataType::Int64)?;
        let ends = ends.as_primitive::<Int64Type>().values();
        let codes = rest.split_off_mut(..data.len()).expect("the lengths were summed");
        codes.par_chunks_mut(TASK).enumerate().for_each(|(task, codes)| {
            let first = (data.offset() + task * TASK) as i64;
            let mut run = ends.partition_point(|&end| end <= first);
            for (row, code) in (first..).zip(codes) {
                *code = (earlier + run) as i64;
                run += usize::from(ends.get(run) == Some(&(row + 1)));
            }
        });
        earlier += ends.len();
        values.push(make_array(data.child_data()[1].clone()));
    }
    Ok((Chunk::new(len, buffer), values))
}

/// The inverse of [`expand_runs`], for codes that may be null.
pub(crate) fn collapse_runs(data_type: &DataType, codes: &Int64Array, values: &ArrayRef) -> Result<ArrayRef> {
    let DataType::RunEndEncoded(ends_field, _) = data_type else { unreachable!("the caller matched the type") };
    let (code, len) = (|row| codes.is_valid(row).then(|| codes.value(row)), codes.len());
    let ending_in = |task: usize| {
        let rows = task * TASK..len.min((task + 1) * TASK);
        let is_last = |at: usize| rows.start + at + 1 == len || code(rows.start + at) != code(rows.start + at + 1);
        BooleanBuffer::collect_bool(rows.len(), is_last).set_indices().map(|at| rows.start + at).collect::<Vec<_>>()
    };
    let last_rows = (0..len.div_ceil(TASK)).into_par_iter().map(ending_in).collect::<Vec<_>>().concat();
    let ends = Int64Array::from_iter_values(last_rows.iter().map(|row| *row as i64 + 1));
    let ends = cast_with_options(&ends, ends_field.data_type(), &CastOptions { safe: false, ..Default::default() })?;
    let is_in_order = last_rows.iter().zip(0..).all(|(&row, run)| code(row) == Some(run));
    let values = if is_in_order {
        values.slice(0, last_rows.len())
    } else {
        take(values, &last_rows.into_iter().map(code).collect::<Int64Array>(), None)?
    };
    let data =
        ArrayData::builder(data_type.clone()).len(codes.len()).child_data(vec![ends.to_data(), values.to_data()]);
    Ok(make_array(data.build()?))
}

/// A union's tags, then each member with a value for every row.
pub(crate) fn spread_union(union: &UnionArray, members: &UnionFields) -> Result<Vec<ArrayRef>> {
    let mut arrays: Vec<ArrayRef> = vec![Arc::new(Int8Array::new(union.type_ids().clone(), None))];
    for (tag, _) in members.iter() {
        let Some(offsets) = union.offsets() else {
            arrays.push(union.child(tag).clone());
            continue;
        };
        let places = union.type_ids().iter().zip(offsets).map(|(&own, &offset)| (own == tag).then_some(offset));
        arrays.push(take(union.child(tag), &places.collect::<Int32Array>(), None)?);
    }
    Ok(arrays)
}

/// The inverse of [`spread_union`]. A union has no validity, so `null` rows become nulls of its first member.
pub(crate) fn gather_union(
    members: &UnionFields,
    mode: UnionMode,
    mut arrays: Vec<ArrayRef>,
    null: Option<BooleanArray>,
) -> Result<ArrayRef> {
    let mut tags = arrays.remove(0).as_primitive::<Int8Type>().values().clone();
    if let (Some(null), Some((first, _))) = (null, members.iter().next()) {
        tags = tags.iter().zip(null.values()).map(|(&tag, null)| if null { first } else { tag }).collect();
        arrays[0] = nullif(&arrays[0], &null)?;
    }
    let mut offsets = None;
    if mode == UnionMode::Dense {
        for ((tag, _), array) in members.iter().zip(&mut arrays) {
            *array = filter(array, &tags.iter().map(|&own| Some(own == tag)).collect())?;
        }
        let mut counts = [0; 128];
        let mut next = |tag: usize| {
            counts[tag] += 1;
            counts[tag] - 1
        };
        offsets = Some(tags.iter().map(|&tag| next(tag as usize)).collect());
    }
    Ok(Arc::new(UnionArray::try_new(members.clone(), tags, offsets, arrays)?))
}
