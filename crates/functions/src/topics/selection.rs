//! Functions that pick rows of a column or a table. Values move as they are stored.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, Table, value_type};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Lane, Projection, Source, Vector, selection};

use crate::function::Request;
use crate::number::comparison::{Relation, relate_to_zero};
use crate::{Datum, Function, OptionField, OptionsClass, Scalar, TypeName};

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
    Function::whole("drop_null", &["input"], "Keep the rows that have no null.", |request| {
        select(request, selection::drop_null)
    }),
    Function::whole("indices_nonzero", &["values"], "List the rows that are not zero, false or null.", indices_nonzero),
];

fn filter(request: Request) -> Result<Datum> {
    let (name, (_, rows)) = (request.function.name, values(request)?);
    let Datum::Column(mask) = &request.arguments[1] else {
        return Err(Error::Type(format!("Filter should be array-like in '{name}'")));
    };
    if *value_type(mask.data_type()).unwrap_or(mask.data_type()) != DataType::Boolean {
        let found = TypeName(mask.data_type());
        return Err(Error::NotImplemented(format!("Filter argument must be boolean type in '{name}', not {found}")));
    }
    if mask.len() != rows {
        let len = mask.len();
        return Err(Error::Invalid(format!("Inputs of '{name}' must all be the same length, not {rows} and {len}")));
    }
    let emit_null = request.settings.text("null_selection_behavior") == "emit_null";
    let keep = if emit_null { selection::filter_emitting_nulls } else { selection::filter };
    select(request, |columns| keep(columns, &mask.to(request.device)?))
}

fn take(request: Request) -> Result<Datum> {
    match &request.arguments[1] {
        Datum::Column(indices) if indices.data_type().is_integer() => {
            select(request, |columns| selection::take_checked(columns, &indices.to(request.device)?))
        }
        _ => Err(request.no_kernel()),
    }
}

fn indices_nonzero(request: Request) -> Result<Datum> {
    let values = request.column(0)?;
    let data_type = value_type(values.data_type()).unwrap_or(values.data_type());
    if !(data_type.is_numeric() || *data_type == DataType::Boolean) || *data_type == DataType::Float16 {
        return Err(request.no_kernel());
    }
    let mut indices = Projection::apply(&(), from_ref(&values), values.len(), |(), builder| {
        let Vector { form, valid, .. } = builder.decoded(Source::Input(0), None);
        let is_zero = form.lanes().into_iter().fold(Lane::TRUE, |so_far, lane| {
            let is_zero = relate_to_zero(builder, Relation::Equal, lane);
            builder.and(so_far, is_zero)
        });
        let keep = builder.and_not(valid, is_zero);
        builder.filter(keep);
        vec![Vector::plain(DataType::UInt64, builder.row(), Lane::TRUE)]
    })?;
    Ok(Datum::Column(indices.remove(0)))
}

/// The columns of the first argument, and their length.
fn values(request: Request<'_>) -> Result<(&[Column], usize)> {
    match &request.arguments[0] {
        Datum::Column(column) => Ok((from_ref(column), column.len())),
        Datum::Table(table) => Ok((table.columns(), table.rows())),
        _ => Err(request.no_kernel()),
    }
}

/// The first argument with what `pick` makes of its columns.
fn select(request: Request, pick: impl FnOnce(&[Column]) -> Result<Vec<Column>>) -> Result<Datum> {
    let (columns, rows) = values(request)?;
    let mut inputs = columns.iter().map(|column| column.to(request.device)).collect::<Result<Vec<_>>>()?;
    if inputs.is_empty() {
        // A table with no columns still has rows to count and indices to check, so it borrows a column.
        inputs.push(selection::repeat(&Scalar::from(true).to_column()?.to(request.device)?, rows)?);
    }
    let mut outputs = pick(&inputs)?;
    let Datum::Table(table) = &request.arguments[0] else { return Ok(Datum::Column(outputs.remove(0))) };
    let rows = outputs[0].len();
    outputs.truncate(columns.len());
    Ok(Datum::Table(Table::new(table.schema().clone(), outputs, rows)?))
}
