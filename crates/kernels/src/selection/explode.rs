//! Gives each item of a table's lists a row of its own.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use twinarrow_column::{Column, Storage, Table, child_types};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};

use super::identity::differs;
use super::take;
use crate::primitives::is_below;
use crate::program::{Builder, Check, Lane, Source, Vector};
use crate::{Projection, row};

/// What becomes of the rows that have no items. The first of the exploded columns decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Explode {
    /// Whether an empty list gives a row with a null, or else no row.
    pub empty_as_null: bool,
    /// The same for a null list.
    pub keep_nulls: bool,
}

/// The type that [`explode`] gives a column.
pub fn exploded_type(lists: &DataType) -> Result<DataType> {
    if !Storage::of(lists)?.is_list() {
        return Err(Error::Type(format!("only lists can be exploded, not {lists}")));
    }
    Ok(child_types(lists).swap_remove(0))
}

/// The table with items in place of the lists at `positions`, and its other values repeated for each.
/// In any one row, those lists must be equally long.
pub fn explode(table: &Table, positions: &[usize], options: Explode) -> Result<Table> {
    let lists: Vec<Column> = positions.iter().map(|&position| table.columns()[position].clone()).collect();
    lists.iter().try_for_each(|lists| exploded_type(lists.data_type()).map(drop))?;
    if lists.is_empty() {
        return Ok(table.clone());
    }
    let place = |position: usize| positions.iter().position(|&exploded| exploded == position);
    let others = table.columns().iter().enumerate().filter(|&(position, _)| place(position).is_none());
    let others: Vec<Column> = others.map(|(_, column)| column.clone()).collect();
    let zipped = Projection::apply(&(options, !others.is_empty()), &lists, table.rows(), zip)?.remove(0);
    let items = zipped.children()[0].children();
    let mut repeated = take(&others, &items[items.len() - 1])?.into_iter();

    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for (position, field) in table.schema().fields().iter().enumerate() {
        let exploded = place(position).map(|place| items[place].clone());
        fields.push(exploded.as_ref().map_or_else(|| Field::clone(field), |items| items.field(field.name())));
        columns.extend(exploded.or_else(|| repeated.next()));
    }
    let schema = Schema::new(fields).with_metadata(table.schema().metadata().clone());
    Table::new(Arc::new(schema), columns, items[0].len())
}

/// One list of structs that hold an item of each input, and then if asked the row that they come from.
fn zip(&(options, with_rows): &(Explode, bool), builder: &mut Builder) -> Vec<Vector> {
    let lists: Vec<Vector> =
        (0..builder.shapes().len()).map(|input| builder.moved(Source::Input(input), None)).collect();
    let lens: Vec<Lane> = lists.iter().map(|list| builder.or_zero(list.valid, list.form.lanes()[0])).collect();
    for &len in &lens[1..] {
        let differs = builder.map(row!(differs), &[lens[0], len]);
        builder.check(differs, Check::new(Error::Invalid, "exploded columns must have matching element counts"));
    }
    let [if_empty, if_null] = [options.empty_as_null, options.keep_nulls].map(|flag| builder.constant(flag));
    let (keeps_row, position) = (builder.select(lists[0].valid, if_empty, if_null), builder.position());
    let (mut len, mut present) = (lens[0], Lane::TRUE);
    if keeps_row != Lane::FALSE {
        present = builder.map(row!(is_below), &[position, len]);
        len = builder.map(row!(padded), &[len, keeps_row]);
    }
    let item = |list: &Vector| {
        let item = builder.item(list.form, position);
        Vector { valid: builder.and(item.valid, present), ..item }
    };
    let mut fields: Vec<Vector> = lists.iter().map(item).collect();
    fields.extend(with_rows.then(|| Vector::plain(DataType::UInt64, builder.row(), Lane::TRUE)));
    let data_type =
        DataType::Struct(fields.iter().map(|field| Field::new("", field.data_type.clone(), true)).collect());
    let item = Vector { data_type: data_type.clone(), form: builder.structure(fields), valid: Lane::TRUE };
    let form = builder.list(len, position, item);
    vec![Vector { data_type: DataType::new_large_list(data_type, true), form, valid: Lane::TRUE }]
}

#[inline(always)]
fn padded<M: Machine>(len: V<M, u64>, keeps_row: V<M, bool>) -> V<M, u64> {
    len.max(keeps_row.count::<u64>())
}
