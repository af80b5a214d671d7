//! Pieces from which aggregates put their results together.

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::{Lane, Measure, Projection, Source, Statistic, Vector};

use crate::options::Settings;

/// A struct with no nulls of its own.
pub(crate) fn structure<'a>(
    names: impl IntoIterator<Item = &'a str>,
    columns: Vec<Column>,
    len: usize,
    device: Device,
) -> Result<Column> {
    let fields = names.into_iter().zip(&columns).map(|(name, column)| column.field(name)).collect();
    Ok(Column::new(DataType::Struct(fields), Storage::Fields, [Chunk::new(len, device.allocate(0)?)], columns))
}

/// The number of `valid` rows, which is null where `skip_nulls` and `min_count` leave a group no result.
pub(crate) fn enough(settings: Settings, valid: Lane) -> Result<Measure> {
    let min_count = settings.integer("min_count");
    let out_of_range = |_| Error::Invalid(format!("min_count must be from 0 to {}, not {min_count}", u32::MAX));
    Ok(Measure {
        skip_nulls: settings.flag("skip_nulls"),
        min_count: min_count.try_into().map_err(out_of_range)?,
        ..Measure::of(Statistic::Sum, Vector::plain(DataType::Boolean, Lane::TRUE, valid))
    })
}

/// `values`, made null wherever `other` is.
pub(crate) fn where_valid(values: &Column, other: &Column) -> Result<Column> {
    let masked = Projection::apply(&(), &[values.clone(), other.clone()], values.len(), |(), builder| {
        let [values, other] = [0, 1].map(|input| builder.moved(Source::Input(input), None));
        vec![Vector { valid: builder.and(values.valid, other.valid), ..values }]
    });
    Ok(masked?.remove(0))
}
