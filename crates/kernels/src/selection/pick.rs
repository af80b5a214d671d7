//! Picks rows by index or by mask. Values move as they are stored.

use std::slice::from_ref;

use twinarrow_column::{Column, Storage};
use twinarrow_device::{Device, Error, Result};
use twinarrow_ir::Type;

use super::sift::sift;
use crate::program::{Builder, Check, Lane, Source, Vector};
use crate::project::{is_below, unsigned};
use crate::{Projection, row, stress};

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
        let sifts =
            first.device() == Device::Cpu && !matches!(self, Self::Take { .. }) && rows >= stress::size(1 << 12, 64);
        let mut outputs = Projection::apply(&(self, columns.len(), sifts), &inputs, rows, Self::outputs)?;
        let is_sifted = |column: &Column| sifts && matches!(column.storage(), Storage::Offsets(_));
        if columns.iter().any(is_sifted) {
            let kept = Projection::apply(&(self, columns.len()), &inputs, rows, |&(pick, width), builder| {
                vec![unsigned(pick.kept(builder, width).0)]
            })?;
            for (output, column) in outputs.iter_mut().zip(columns).filter(|(_, column)| is_sifted(column)) {
                *output = sift(column, &kept[0].chunks()[0].values, output.chunks()[0].validity.clone())?;
            }
        }
        Ok(outputs.into_iter().zip(columns).map(|(output, column)| output.with_label(column.label())).collect())
    }

    /// Picks from the first `width` inputs. The selector, if any, comes after them. Strings that will be
    /// [sifted](sift) give only their validity.
    fn outputs(&(pick, width, sifts): &(Self, usize, bool), builder: &mut Builder) -> Vec<Vector> {
        let (index, valid) = if let Self::Take { checked } = pick {
            let (index, valid) = index(builder, Source::Input(width), checked);
            (Some(index), valid)
        } else {
            let (kept, valid) = pick.kept(builder, width);
            builder.filter(kept);
            (None, valid)
        };
        let output = |input| {
            let vector = builder.moved(Source::Input(input), index);
            let valid = if let Self::DropNull = pick { Lane::TRUE } else { builder.and(vector.valid, valid) };
            match builder.shapes()[input].storage {
                Storage::Offsets(_) if sifts => Vector { valid, ..unsigned(valid) },
                _ => Vector { valid, ..vector },
            }
        };
        (0..width).map(output).collect()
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
