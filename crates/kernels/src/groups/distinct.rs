//! Picks one row for each distinct combination of keys.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, V};

use super::codes::{by_codes, simplest};
use super::{reduce, repeats};
use crate::selection::take;
use crate::sort::sort_pairs;
use crate::{Builder, Lane, Measure, Projection, Source, Vector, row};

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
    by_codes(keys, distinct_values)
}

fn distinct_values(keys: &[Column]) -> Result<Vec<Column>> {
    let Some(repeats) = repeats::find_if_dense(keys)? else { return few_distinct(keys) };
    let kept = Projection::apply(&keys.len(), &[keys, &[repeats]].concat(), keys[0].len(), |&width, builder| {
        drop_marked(builder, Source::Input(width));
        (0..width).map(|key| builder.moved(Source::Input(key), None)).collect()
    })?;
    Ok(kept.into_iter().zip(keys).map(|(kept, key)| kept.with_label(key.label())).collect())
}

/// [`distinct`], for a caller that has found no use for [`repeats`].
pub(super) fn few_distinct(keys: &[Column]) -> Result<Vec<Column>> {
    reduce(&(), &[], keys, keys[0].len(), keys[0].device(), |(), _| Ok(Vec::new()))
}

/// The rows where a source of booleans is false.
pub(super) fn unmarked(builder: &mut Builder, marks: Source) -> Lane {
    let marked = builder.moved(marks, None).form.lanes()[0];
    builder.not(marked)
}

fn drop_marked(builder: &mut Builder, marks: Source) {
    let keep = unmarked(builder, marks);
    builder.filter(keep);
}

/// [`distinct`], followed by how many times each occurs as an `int64`.
pub fn value_counts(keys: &[Column]) -> Result<Vec<Column>> {
    by_codes(keys, |keys| {
        reduce(&(), &[], keys, keys[0].len(), keys[0].device(), |(), _| Ok(vec![Measure::count(Lane::TRUE)]))
    })
}

/// The rows that are kept, as ascending `uint64`s. There must be at least one key.
pub fn distinct_rows(keys: &[Column], rows: usize, keep: Keep, device: Device) -> Result<Column> {
    let keys = Column::all_to(simplest(keys)?.iter(), device)?;
    if keep == Keep::First
        && let Some(repeats) = repeats::find(&keys)?
    {
        let first_rows = Projection::apply(&(), &[repeats], rows, |(), builder| {
            drop_marked(builder, Source::Input(0));
            vec![Vector::plain(DataType::UInt64, builder.row(), Lane::TRUE)]
        });
        return Ok(first_rows?.remove(0));
    }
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
