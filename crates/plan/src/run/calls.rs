//! Calls that need all the rows before any can go on.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_exec::{Output, Select};
use twinarrow_functions::{Datum, Kind, Scalar};
use twinarrow_kernels::selection::{invert, take};
use twinarrow_kernels::sort::{self, FloatOrder};

use super::Rows;
use super::flow::Pending;
use crate::logical::Definition;
use crate::{Expr, SortKey};

/// Aggregates of all the rows, as literals.
pub(super) fn broadcast(
    rows: &Rows,
    pending: &Pending,
    calls: &[Definition],
    device: Device,
) -> Result<Vec<Definition>> {
    let results = pending.clone().over(rows.clone(), device).aggregate(&[], calls)?;
    as_literals(calls, &results)
}

/// The one row of each call's result.
pub(super) fn as_literals(calls: &[Definition], results: &[Column]) -> Result<Vec<Definition>> {
    calls.iter().zip(results).map(|((id, _), result)| Ok((*id, Expr::typed(Scalar::from_column(result)?)))).collect()
}

/// A column for each of `calls`, which have one window. `pending` has no filters.
pub(super) fn window(rows: &Rows, pending: &Pending, calls: &[Definition], device: Device) -> Result<Vec<Column>> {
    let window = calls[0].1.window();
    let (mut lowering, _) = pending.lowering(Vec::new());
    let operator = lowering.aggregate(Vec::new(), window.keys, calls.iter().map(|call| &call.1));
    let (inputs, len) = rows.pick(&lowering.inputs)?;
    let key = |key: SortKey| Ok(sort_key(evaluate(rows, pending, &key.by, device)?, key.descending, key.nulls_last));
    let order = window.order().map(key).collect::<Result<Vec<_>>>()?;
    if order.is_empty() {
        return operator.over(&inputs, len, device);
    }
    if let Some(key) = order.iter().find(|key| key.column.len() != len) {
        return Err(Error::Invalid(format!("{len} rows cannot be ordered by {} values", key.column.len())));
    }
    let sorted = sort::sort_indices(&order, device)?;
    let inputs = if inputs.is_empty() { inputs } else { take(&inputs, &sorted)? };
    take(&operator.over(&inputs, len, device)?, &invert(&sorted, len, &DataType::Int64)?)
}

/// The `outputs` of calls whose results have lengths of their own.
pub(super) fn reshape(mut rows: Rows, calls: &[Definition], outputs: &[Definition], device: Device) -> Result<Rows> {
    let mut pending = Pending::default();
    for definition @ (id, call) in calls {
        let alone = std::slice::from_ref(definition);
        let column = match call.kind() {
            Kind::Aggregate => {
                pending.computed.extend(broadcast(&rows, &pending, alone, device)?);
                continue;
            }
            Kind::Window => window(&rows, &pending, alone, device)?.remove(0),
            _ => {
                // A pass for each argument, since their lengths may differ.
                let arguments = call.arguments().iter().map(|argument| evaluate(&rows, &pending, argument, device));
                call_whole(call, arguments.collect::<Result<_>>()?, device)?
            }
        };
        rows.columns.insert(*id, column);
    }
    pending.computed.extend_from_slice(outputs);
    // Outputs that read no column are aggregates, which have one row.
    pending.over(Rows { len: 1, ..rows }, device).store(&outputs.iter().map(|output| output.0).collect::<Vec<_>>())
}

/// Calls the function of whole columns at the root of `call`.
pub(crate) fn call_whole(call: &Expr, arguments: Vec<Column>, device: Device) -> Result<Column> {
    let (function, options) = call.function().expect("it is a call");
    match twinarrow_exec::call(
        function,
        &arguments.into_iter().map(Datum::Column).collect::<Vec<_>>(),
        options,
        device,
    )? {
        Output::Column(column) => Ok(column),
        Output::Scalar(answer) => answer.get()?[0].to(device),
        Output::Table(_) => Err(Error::NotImplemented(format!("'{}' gives a table, not a column", function.name))),
    }
}

/// A key in Polars' order, in which NaN is above every number.
fn sort_key(column: Column, descending: bool, nulls_last: bool) -> sort::SortKey {
    sort::SortKey { column, descending, nulls_first: !nulls_last, floats: FloatOrder::NanGreatest }
}

fn evaluate(rows: &Rows, pending: &Pending, value: &Expr, device: Device) -> Result<Column> {
    let (mut lowering, filters) = pending.lowering(Vec::new());
    let outputs = vec![lowering.value(value)];
    let (inputs, len) = rows.pick(&lowering.inputs)?;
    Ok(Select { graph: lowering.graph, filters, outputs }.run(&inputs, len, device)?.remove(0))
}
