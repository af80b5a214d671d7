//! Functions that pick rows of a column or a table. Values move as they are stored.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::{Column, Table};
use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Check, Lane, Memo, Projection, Source, Vector};

use crate::function::Request;
use crate::number::comparison::{Relation, relate};
use crate::{Datum, Function, OptionField, OptionsClass, Shapes, TypeName};

static FILTER_OPTIONS: OptionsClass = OptionsClass {
    name: "FilterOptions",
    positional: 1,
    fields: &[OptionField::choice(
        "null_selection_behavior",
        &["drop", "emit_null"],
        "Whether a null in the filter drops its row or makes it null.",
    )],
};

static TAKE_OPTIONS: OptionsClass = OptionsClass {
    name: "TakeOptions",
    positional: 0,
    fields: &[OptionField::flag("boundscheck", true, "Accepted for pyarrow's sake. Indices are always checked.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole("filter", &["input", "selection_filter"], "Keep the rows where the filter is true.", filter)
        .with_options(&FILTER_OPTIONS),
    Function::whole(
        "array_filter",
        &["array", "selection_filter"],
        "Keep the values where the filter is true.",
        filter,
    )
    .with_options(&FILTER_OPTIONS),
    Function::whole("take", &["input", "indices"], "Pick rows by position. A null index gives a null.", take)
        .with_options(&TAKE_OPTIONS),
    Function::whole("array_take", &["array", "indices"], "Pick values by position. A null index gives a null.", take)
        .with_options(&TAKE_OPTIONS),
    Function::whole("drop_null", &["input"], "Keep the rows that have no null.", drop_null),
];

#[derive(Clone, Copy, Hash)]
enum Selection {
    Filter { emit_null: bool },
    Take,
    DropNull,
}

fn filter(request: Request) -> Result<Datum> {
    let (name, (_, rows)) = (request.function.name, values(request)?);
    let Datum::Column(mask) = &request.arguments[1] else {
        return Err(Error::Type(format!("Filter should be array-like in '{name}'")));
    };
    if *mask.data_type() != DataType::Boolean {
        let found = TypeName(mask.data_type());
        return Err(Error::NotImplemented(format!("Filter argument must be boolean type in '{name}', not {found}")));
    }
    if mask.len() != rows {
        let len = mask.len();
        return Err(Error::Invalid(format!("Inputs of '{name}' must all be the same length, not {rows} and {len}")));
    }
    let emit_null = request.settings.text("null_selection_behavior") == "emit_null";
    select(request, Selection::Filter { emit_null }, Some(mask))
}

fn take(request: Request) -> Result<Datum> {
    match &request.arguments[1] {
        Datum::Column(indices) if indices.data_type().is_integer() => select(request, Selection::Take, Some(indices)),
        _ => Err(request.no_kernel()),
    }
}

fn drop_null(request: Request) -> Result<Datum> {
    let has_no_nulls = |column: &Column| column.known_null_count() == Some(0) && !column.inherits_nulls();
    if values(request)?.0.iter().all(has_no_nulls) {
        return Ok(request.arguments[0].clone());
    }
    select(request, Selection::DropNull, None)
}

/// The columns of the first argument, and their length.
fn values(request: Request<'_>) -> Result<(&[Column], usize)> {
    match &request.arguments[0] {
        Datum::Column(column) => Ok((slice::from_ref(column), column.len())),
        Datum::Table(table) => Ok((table.columns(), table.rows())),
        _ => Err(request.no_kernel()),
    }
}

fn select(request: Request, selection: Selection, selector: Option<&Column>) -> Result<Datum> {
    static PREPARED: Memo<Projection> = Memo::new();
    let (columns, rows) = values(request)?;
    // A table with no columns still has rows to count and indices to check, so it borrows a column.
    let stand_in = if columns.is_empty() { Some(nulls(rows)?) } else { None };
    let inputs = columns.iter().chain(&stand_in).chain(selector).map(|column| column.to(request.device));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let projection = PREPARED.get(&(selection, Shapes(&inputs)), || {
        let mut builder = Shapes(&inputs).builder();
        let outputs = selection.outputs(&mut builder, columns.len().max(1));
        Ok(Projection::new(builder, outputs))
    })?;
    let mut outputs = projection.run(&inputs, selector.map_or(rows, Column::len), request.device)?;
    let Datum::Table(table) = &request.arguments[0] else {
        return Ok(Datum::Column(outputs.remove(0).with_label(columns[0].label())));
    };
    let rows = outputs[0].len();
    outputs.truncate(columns.len());
    Ok(Datum::Table(Table::new(table.schema().clone(), outputs, rows)?))
}

fn nulls(rows: usize) -> Result<Column> {
    Column::from_arrow(&DataType::Null, &[arrow_array::new_null_array(&DataType::Null, rows)])
}

impl Selection {
    /// Selects from the first `width` inputs. The selector, if any, comes after them.
    fn outputs(self, builder: &mut Builder, width: usize) -> Vec<Vector> {
        let sources = (0..width).map(Source::Input);
        let (index, valid) = match self {
            Self::Filter { emit_null } => (None, keep_true(builder, Source::Input(width), emit_null)),
            Self::Take => {
                let (index, valid) = checked_index(builder, Source::Input(width));
                (Some(index), valid)
            }
            Self::DropNull => {
                let complete = sources.clone().fold(Lane::TRUE, |complete, source| {
                    let valid = builder.decoded(source, None).valid;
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
    let Vector { form, valid, .. } = builder.moved(mask, None);
    let (value, null) = (form.lanes()[0], builder.not(valid));
    let keep = if emit_null { builder.or(value, null) } else { builder.and(value, valid) };
    builder.filter(keep);
    if emit_null { valid } else { Lane::TRUE }
}

/// Indices into the first input, and the rows where they are not null.
fn checked_index(builder: &mut Builder, indices: Source) -> (Lane, Lane) {
    let Vector { form, valid, .. } = builder.moved(indices, None);
    let index = builder.widen(form.lanes()[0]).reinterpret(Type::U64);
    let length = builder.length(Source::Input(0));
    let within = relate(builder, Relation::Less, index, length);
    let outside = builder.and_not(valid, within);
    builder.check(outside, Check::new(Error::Index, "Index out of bounds"));
    // Past the end reads as zeros, so the junk under a null index copies no string.
    (builder.select(valid, index, length), valid)
}
