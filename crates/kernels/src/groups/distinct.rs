//! Picks one row for each distinct combination of keys.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, V};

use super::reduce;
use crate::selection::take;
use crate::sort::sort_pairs;
use crate::{Lane, Measure, Projection, Source, Vector, row};

/// Which of the rows with equal keys is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keep {
    /// The earliest.
    First,
    /// The latest.
    Last,
    /// None, unless it is the only one.
    None,
}

/// The distinct rows of one or more columns, in order of first appearance.
pub fn distinct(keys: &[Column]) -> Result<Vec<Column>> {
    reduce(&(), &[], keys, keys[0].len(), keys[0].device(), |(), _| Ok(Vec::new()))
}

/// [`distinct`], followed by how many times each occurs as an `int64`.
pub fn value_counts(keys: &[Column]) -> Result<Vec<Column>> {
    reduce(&(), &[], keys, keys[0].len(), keys[0].device(), |(), _| Ok(vec![Measure::count(Lane::TRUE)]))
}

/// The rows that are kept, as ascending `uint64`s. There must be at least one key.
pub fn distinct_rows(keys: &[Column], rows: usize, keep: Keep, device: Device) -> Result<Column> {
    let keys = keys.iter().map(|key| key.to(device)).collect::<Result<Vec<_>>>()?;
    let mut found = reduce(&keep, &[], &keys, rows, device, |&keep, builder| {
        let count = (keep == Keep::None).then(|| Measure::count(Lane::TRUE));
        Ok([Measure::row(builder, keep == Keep::Last, Lane::TRUE)].into_iter().chain(count).collect())
    })?
    .split_off(keys.len());
    let len = found[0].len();
    match keep {
        Keep::First => {}
        Keep::Last => {
            let copy = Projection::apply(&(), &found, len, |(), builder| vec![builder.moved(Source::Input(0), None)])?;
            let order = sort_pairs(copy[0].chunks()[0].values.clone(), len, usize::BITS - rows.leading_zeros())?;
            found = take(&found, &Column::from_buffer(DataType::UInt64, len, order)?)?;
        }
        Keep::None => {
            found = Projection::apply(&(), &found, len, |(), builder| {
                let [first_row, count]: [Vector; 2] = [0, 1].map(|input| builder.moved(Source::Input(input), None));
                let is_alone = builder.map(row!(is_one), &count.form.lanes());
                builder.filter(is_alone);
                vec![first_row]
            })?;
        }
    }
    Ok(found.remove(0))
}

#[inline(always)]
fn is_one<M: Machine>(count: V<M, i64>) -> V<M, bool> {
    count.eq(1)
}
