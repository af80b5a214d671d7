//! Picks rows by index or by mask. Values move as they are stored.

use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;

use crate::program::{Builder, Check, Lane, Source, Vector};
use crate::project::is_below;
use crate::{Projection, row};

#[derive(Clone, Copy, Hash)]
enum Pick {
    Filter { emit_null: bool },
    Take { checked: bool },
    DropNull,
}

/// The rows of `columns` that `indices` name, which are integers within bounds. A null index gives a null row.
pub fn take(columns: &[Column], indices: &Column) -> Result<Vec<Column>> {
    Pick::Take { checked: false }.run(columns, Some(indices))
}

/// [`take`] that raises for an index out of bounds.
pub fn take_checked(columns: &[Column], indices: &Column) -> Result<Vec<Column>> {
    Pick::Take { checked: true }.run(columns, Some(indices))
}

/// The rows of `columns` where a boolean `mask` is true.
pub fn filter(columns: &[Column], mask: &Column) -> Result<Vec<Column>> {
    Pick::Filter { emit_null: false }.run(columns, Some(mask))
}

/// [`filter`] with a null row wherever the mask is null.
pub fn filter_emitting_nulls(columns: &[Column], mask: &Column) -> Result<Vec<Column>> {
    Pick::Filter { emit_null: true }.run(columns, Some(mask))
}

/// The rows in which no column is null.
pub fn drop_null(columns: &[Column]) -> Result<Vec<Column>> {
    if columns.iter().all(|column| column.known_null_count() == Some(0) && !column.inherits_nulls()) {
        return Ok(columns.to_vec());
    }
    Pick::DropNull.run(columns, None)
}

impl Pick {
    fn run(self, columns: &[Column], selector: Option<&Column>) -> Result<Vec<Column>> {
        let Some(first) = columns.first() else { return Ok(Vec::new()) };
        let inputs: Vec<Column> = columns.iter().chain(selector).cloned().collect();
        let rows = selector.unwrap_or(first).len();
        let outputs = Projection::apply(&(self, columns.len()), &inputs, rows, |&(pick, width), builder| {
            pick.outputs(builder, width)
        })?;
        Ok(outputs.into_iter().zip(columns).map(|(output, column)| output.with_label(column.label())).collect())
    }

    /// Picks from the first `width` inputs. The selector, if any, comes after them.
    fn outputs(self, builder: &mut Builder, width: usize) -> Vec<Vector> {
        let (sources, selector) = ((0..width).map(Source::Input), Source::Input(width));
        let (index, valid) = match self {
            Self::Filter { emit_null } => (None, keep_true(builder, selector, emit_null)),
            Self::Take { checked } => {
                let (index, valid) = index(builder, selector, checked);
                (Some(index), valid)
            }
            Self::DropNull => {
                let complete = sources.clone().fold(Lane::TRUE, |complete, source| {
                    let stored = builder.moved(source, None);
                    let valid = builder.decode(stored).valid;
                    builder.and(complete, valid)
                });
                builder.filter(complete);
                return sources.map(|source| Vector { valid: Lane::TRUE, ..builder.moved(source, None) }).collect();
            }
        };
        let output = |source| {
            let vector = builder.moved(source, index);
            Vector { valid: builder.and(vector.valid, valid), ..vector }
        };
        sources.map(output).collect()
    }
}

/// Filters by a mask, and returns the rows that it does not make null.
fn keep_true(builder: &mut Builder, mask: Source, emit_null: bool) -> Lane {
    let Vector { form, valid, .. } = builder.decoded(mask, None);
    let (value, null) = (form.lanes()[0], builder.not(valid));
    let keep = if emit_null { builder.or(value, null) } else { builder.and(value, valid) };
    builder.filter(keep);
    if emit_null { valid } else { Lane::TRUE }
}

/// Indices into the first input, and the rows where they are not null.
fn index(builder: &mut Builder, indices: Source, checked: bool) -> (Lane, Lane) {
    let Vector { form, valid, .. } = builder.decoded(indices, None);
    let index = builder.widen(form.lanes()[0]).reinterpret(Type::U64);
    let length = builder.length(Source::Input(0));
    if checked {
        let within = builder.map(row!(is_below), &[index, length]);
        let outside = builder.and_not(valid, within);
        builder.check(outside, Check::new(Error::Index, "Index out of bounds"));
    }
    // Past the end reads as zeros, so the junk under a null index copies no string.
    (builder.select(valid, index, length), valid)
}
