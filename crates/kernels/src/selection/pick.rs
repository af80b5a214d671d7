//! Picks rows by index or by mask. Values move as they are stored.

use std::slice::from_ref;

use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;

use super::sift::{can_sift, sift};
use crate::primitives::is_below;
use crate::program::{Builder, Check, Lane, Source, Vector};
use crate::project::unsigned;
use crate::{Projection, row, stress};

/// With fewer rows, one program for all columns is quicker than [sifting](sift) each.
const SIFTED_FROM: usize = 8 << 10;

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

/// The first row of a column, `rows` times.
pub fn repeat(column: &Column, rows: usize) -> Result<Column> {
    let mut repeated = Projection::apply(&(), from_ref(column), rows, |(), builder| {
        let first = builder.constant(0u64);
        vec![builder.moved(Source::Input(0), Some(first))]
    })?;
    Ok(repeated.remove(0).with_label(column.label()))
}

impl Pick {
    fn run(self, columns: &[Column], selector: Option<&Column>) -> Result<Vec<Column>> {
        let Some(first) = columns.first() else { return Ok(Vec::new()) };
        let inputs: Vec<Column> = columns.iter().chain(selector).cloned().collect();
        let rows = selector.unwrap_or(first).len();
        let may_sift =
            matches!(self, Self::Filter { emit_null: false } | Self::DropNull) && rows >= stress::size(SIFTED_FROM, 64);
        let is_sifted = |input: usize| may_sift && can_sift(&columns[input]);
        let projected: Vec<usize> = (0..columns.len()).filter(|&input| !is_sifted(input)).collect();
        let (spec, mut mask, mut outputs) = ((self, columns.len(), projected), None, Vec::new().into_iter());
        if !spec.2.is_empty() {
            outputs = Projection::apply(&spec, &inputs, rows, Self::outputs)?.into_iter();
        }
        if spec.2.len() < columns.len() {
            let kept = Projection::apply(&(self, columns.len()), &inputs, rows, |&(pick, width), builder| {
                vec![unsigned(pick.kept(builder, width).0)]
            })?;
            mask = Some(kept[0].chunks()[0].values.clone());
        }
        let output = |(input, column): (usize, &Column)| {
            let output = match &mask {
                Some(mask) if is_sifted(input) => sift(column, mask, !matches!(self, Self::DropNull))?,
                _ => outputs.next().expect("it was projected"),
            };
            Ok(output.with_label(column.label()))
        };
        columns.iter().enumerate().map(output).collect()
    }

    /// Picks from these of the first `width` inputs. The selector, if any, comes after them.
    fn outputs((pick, width, inputs): &(Self, usize, Vec<usize>), builder: &mut Builder) -> Vec<Vector> {
        let (index, valid) = if let Self::Take { checked } = *pick {
            let (index, valid) = index(builder, Source::Input(*width), checked);
            (Some(index), valid)
        } else {
            let (kept, valid) = pick.kept(builder, *width);
            builder.filter(kept);
            (None, valid)
        };
        let output = |&input| {
            let vector = builder.moved(Source::Input(input), index);
            let valid = if let Self::DropNull = pick { Lane::TRUE } else { builder.and(vector.valid, valid) };
            Vector { valid, ..vector }
        };
        inputs.iter().map(output).collect()
    }

    /// The rows that a filter keeps, and those that it does not make null.
    fn kept(self, builder: &mut Builder, width: usize) -> (Lane, Lane) {
        let Self::Filter { emit_null } = self else {
            let complete = (0..width).fold(Lane::TRUE, |complete, input| {
                let stored = builder.moved(Source::Input(input), None);
                let valid = builder.decode(stored).valid;
                builder.and(complete, valid)
            });
            return (complete, Lane::TRUE);
        };
        let Vector { form, valid, .. } = builder.decoded(Source::Input(width), None);
        let (value, null) = (form.lanes()[0], builder.not(valid));
        if emit_null { (builder.or(value, null), valid) } else { (builder.and(value, valid), Lane::TRUE) }
    }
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
