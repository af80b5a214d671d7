//! Turns columns into dictionaries and runs, and back.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V, with_int};

use super::identity::{identical_rows, run_starts};
use super::{Ranks, filter, take};
use crate::program::{Lane, Source, Vector};
use crate::project::{narrow, unsigned};
use crate::{Projection, row};

/// `values` as `data_type`, which is a dictionary or a run-end encoding of their type.
///
/// Values are the same if their bits are. A dictionary lists them in order of first appearance, and has no null.
pub fn encode(values: &Column, data_type: &DataType) -> Result<Column> {
    let storage = Storage::of(data_type)?;
    let (codes, values) = match (data_type, storage) {
        (DataType::RunEndEncoded(ends, _), _) => runs(values, ends.data_type())?,
        (_, Storage::Fixed(code_type)) => dictionary(values, code_type)?,
        _ => unreachable!("codes are integers"),
    };
    if !has_codes_for(data_type, values.len()) {
        return Err(Error::Invalid(format!("{} distinct values are too many for {data_type}", values.len())));
    }
    Ok(Column::new(data_type.clone(), storage, codes.chunks().to_vec(), [values]))
}

/// The value of each row of a dictionary or run-end encoded column. Any other is as given.
pub fn decode(column: &Column) -> Result<Column> {
    column
        .dictionary()
        .map_or_else(|| Ok(column.clone()), |values| Ok(take(from_ref(values), &column.codes())?.remove(0)))
}

/// Whether a dictionary or run-end encoded type can tell so many values apart.
pub fn has_codes_for(data_type: &DataType, values: usize) -> bool {
    matches!(Storage::of(data_type), Ok(Storage::Fixed(code)) if values as u128 <= with_int!(code, T => T::MAX as u128) + 1)
}

fn dictionary(values: &Column, code_type: Type) -> Result<(Column, Column)> {
    let groups = identical_rows(values)?;
    let (first_rows, ids) = groups.first_rows().zip(groups.ids()?).expect("there are keys");
    let distinct = take(from_ref(values), first_rows)?;
    // The group of the nulls takes no code.
    let is_value = Projection::apply(&(), &distinct, groups.len(), |(), builder| {
        vec![unsigned(builder.decoded(Source::Input(0), None).valid)]
    })?;
    let ranks = Ranks::of(&is_value[0])?;
    let spec = (code_type, ranks.total < groups.len());
    let codes = Projection::apply(&spec, &ranks.inputs, groups.len(), |&(code_type, has_null), builder| {
        let [is_value, rank] = Ranks::lanes(builder, 0);
        vec![Vector { valid: if has_null { is_value } else { Lane::TRUE }, ..narrow(builder, rank, code_type) }]
    })?;
    Ok((take(&codes, ids)?.remove(0), filter(&distinct, &is_value[0])?.remove(0)))
}

fn runs(values: &Column, end_type: &DataType) -> Result<(Column, Column)> {
    let most = u64::MAX >> (65 - 8 * end_type.primitive_width().expect("run ends are integers"));
    if values.len() as u64 > most {
        let cause = "Cannot run-end encode Arrays with more elements than the run end type can hold";
        return Err(Error::Invalid(format!("{cause}: {most}")));
    }
    let starts = run_starts(values)?;
    let mut codes = Projection::apply(&(), &Ranks::of(&starts)?.inputs, values.len(), |(), builder| {
        let lanes = Ranks::lanes(builder, 0);
        vec![unsigned(builder.map(row!(run_of), &lanes))]
    })?;
    Ok((codes.remove(0), filter(from_ref(values), &starts)?.remove(0)))
}

#[inline(always)]
fn run_of<M: Machine>(is_start: V<M, bool>, earlier_starts: V<M, u64>) -> V<M, u64> {
    earlier_starts - (!is_start).count::<u64>()
}
