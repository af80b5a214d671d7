//! Numbers rows by the place of their keys among the distinct ones.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V};

use super::{Groups, few};
use crate::join::{Index, Need};
use crate::selection::{drop_null, take};
use crate::{Builder, Lane, Measure, Memo, Projection, Shapes, Source, Vector, row};

/// Each row's group, as a `uint32`.
pub(super) fn find(keys: &[Column], first_rows: &Column, rows: usize) -> Result<Column> {
    let groups = first_rows.len();
    if groups > u32::MAX as usize {
        return Err(Error::NotImplemented(format!("at most {} groups can be numbered", u32::MAX)));
    }
    if groups == rows {
        let own_numbers = Projection::apply(&(), slice::from_ref(first_rows), rows, |(), builder| {
            let row = builder.row();
            vec![id(builder, row)]
        });
        return Ok(own_numbers?.remove(0));
    }
    if groups <= few::most_groups()
        && let Some([_, ids]) = few::number(keys)?
    {
        return Ok(ids);
    }
    look_up(keys, &Index::new(&take(keys, first_rows)?, groups, true, Need::Rows, first_rows.device())?)
}

fn look_up(keys: &[Column], distinct: &Index) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let (layout, inputs) = (distinct.layout(), [keys, distinct.parts()].concat());
    let projection = PREPARED.get(&(layout, Shapes(&inputs), keys.len()), || {
        let mut builder = Shapes(&inputs).builder();
        let keys: Vec<Vector> = (0..keys.len()).map(|key| builder.decoded(Source::Input(key), None)).collect();
        let place = layout.probe(&mut builder, keys.len(), &keys)?.row;
        let output = id(&mut builder, place);
        Ok(Projection::new(builder, vec![output]))
    })?;
    Ok(projection.run(&inputs, keys[0].len(), keys[0].device())?.remove(0))
}

/// `values` as `int32` codes and a dictionary in order of first appearance. A null has a code if `encodes_nulls`.
pub fn dictionary_encode(values: &Column, encodes_nulls: bool) -> Result<Column> {
    let groups = Groups::by(slice::from_ref(values), values.len(), values.device())?;
    if groups.len() > 1 << 31 {
        return Err(Error::Invalid(format!("{} distinct values are too many for int32 codes", groups.len())));
    }
    let (first_rows, mut codes) = groups.first_rows().zip(groups.ids()?.cloned()).expect("there is a key");
    let mut dictionary = take(slice::from_ref(values), first_rows)?;
    if !encodes_nulls && (values.is_nullable() || values.inherits_nulls()) {
        codes = masked(codes, &dictionary)?;
        dictionary = drop_null(&dictionary)?;
    }
    let data_type = DataType::Dictionary(DataType::Int32.into(), values.data_type().clone().into());
    Ok(Column::new(data_type, Storage::Fixed(Type::I32), codes.chunks().to_vec(), dictionary))
}

/// The codes once any null has left the dictionary.
fn masked(codes: Column, dictionary: &[Column]) -> Result<Column> {
    let entries = Groups::whole(dictionary[0].len(), codes.device());
    let mut inputs = entries.measure(&(), dictionary, |(), builder| {
        let valid = builder.decoded(Source::Input(0), None).valid;
        let null = builder.not(valid);
        Ok(vec![Measure::row(builder, false, null)])
    })?;
    let rows = codes.len();
    inputs.push(codes);
    let masked = Projection::apply(&(), &inputs, rows, |(), builder| {
        let (only_row, beyond) = (builder.constant(0u64), builder.constant(u32::MAX));
        let [null, code] = [builder.moved(Source::Input(0), Some(only_row)), builder.moved(Source::Input(1), None)];
        let null_code = id(builder, null.form.lanes()[0]).form.lanes()[0];
        let arguments = [code.form.lanes()[0], builder.select(null.valid, null_code, beyond)];
        let [code, valid] = builder.apply(row!(without_code), &arguments);
        vec![Vector::plain(DataType::UInt32, code, valid)]
    });
    Ok(masked?.remove(0))
}

fn id(builder: &mut Builder, place: Lane) -> Vector {
    Vector::plain(DataType::UInt32, builder.map(row!(narrowed), &[place]), Lane::TRUE)
}

#[inline(always)]
fn narrowed<M: Machine>(place: V<M, u64>) -> V<M, u32> {
    place.cast()
}

#[inline(always)]
fn without_code<M: Machine>(code: V<M, u32>, removed: V<M, u32>) -> (V<M, u32>, V<M, bool>) {
    (code.eq(removed).select(0, code - code.gt(removed).count::<u32>()), code.ne(removed))
}
