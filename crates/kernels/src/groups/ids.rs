//! Numbers rows by the place of their keys among the distinct ones.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V};

use super::distinct;
use crate::join::{Index, Need};
use crate::selection::{drop_null, take};
use crate::{Builder, Lane, Memo, Projection, Shapes, Source, Vector, row};

/// Each row's group, as a `uint32`.
pub(super) fn find(keys: &[Column], first_rows: &Column, rows: usize) -> Result<Column> {
    if first_rows.len() > u32::MAX as usize {
        return Err(Error::NotImplemented(format!("at most {} groups can be numbered", u32::MAX)));
    }
    if first_rows.len() < rows {
        return places(&take(keys, first_rows)?, keys, true);
    }
    let own_numbers = Projection::apply(&(), slice::from_ref(first_rows), rows, |(), builder| {
        let row = builder.row();
        vec![id(builder, row, Lane::TRUE)]
    });
    Ok(own_numbers?.remove(0))
}

/// `values` as `int32` codes and a dictionary in order of first appearance. A null has a code if `encodes_nulls`.
pub fn dictionary_encode(values: &Column, encodes_nulls: bool) -> Result<Column> {
    let data_type = DataType::Dictionary(DataType::Int32.into(), values.data_type().clone().into());
    let values = slice::from_ref(values);
    let mut dictionary = distinct(values)?;
    if !encodes_nulls {
        dictionary = drop_null(&dictionary)?;
    }
    if dictionary[0].len() > 1 << 31 {
        return Err(Error::Invalid(format!("{} distinct values are too many for int32 codes", dictionary[0].len())));
    }
    let codes = places(&dictionary, values, encodes_nulls)?;
    Ok(Column::new(data_type, Storage::Fixed(Type::I32), codes.chunks().to_vec(), dictionary))
}

/// Where each row of `keys` is among `distinct`. Unless `nulls_match`, it is null where the first key is.
fn places(distinct: &[Column], keys: &[Column], nulls_match: bool) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let device = keys[0].device();
    let index = Index::new(distinct, distinct[0].len(), nulls_match, Need::Rows, device)?;
    let inputs = [keys, index.parts()].concat();
    let projection = PREPARED.get(&(index.layout(), Shapes(&inputs), keys.len(), nulls_match), || {
        let mut builder = Shapes(&inputs).builder();
        let keys: Vec<Vector> = (0..keys.len()).map(|key| builder.decoded(Source::Input(key), None)).collect();
        let place = index.layout().probe(&mut builder, keys.len(), &keys)?.row;
        let output = id(&mut builder, place, if nulls_match { Lane::TRUE } else { keys[0].valid });
        Ok(Projection::new(builder, vec![output]))
    })?;
    Ok(projection.run(&inputs, keys[0].len(), device)?.remove(0))
}

fn id(builder: &mut Builder, place: Lane, valid: Lane) -> Vector {
    let id = builder.map(row!(narrowed), &[place]);
    Vector::plain(DataType::UInt32, builder.or_zero(valid, id), valid)
}

#[inline(always)]
fn narrowed<M: Machine>(place: V<M, u64>) -> V<M, u32> {
    place.cast()
}
