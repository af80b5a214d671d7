//! Running results: pyarrow's `cumulative_` functions, Polars' `cum_` ones, and null filling.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_kernels::window::{Accumulation, Running, accumulate, count_valid, fill_nulls};
use twinarrow_kernels::{Builder, Projection, Source, Vector};

use crate::function::Grouped;
use crate::{Function, Operand, OptionField, OptionKind, Options, OptionsClass, Rules, Scalar, Scope, Value, lookup};

static CUMULATIVE_OPTIONS: OptionsClass = OptionsClass {
    name: "CumulativeOptions",
    positional: 1,
    fields: &[
        OptionField::optional("start", OptionKind::Scalar, "A value that comes before the first. A mean ignores it."),
        OptionField::flag("skip_nulls", false, "Whether results go on after a null. If not, they are all null."),
    ],
};

static RUNNING_OPTIONS: OptionsClass = OptionsClass {
    name: "RunningOptions",
    positional: 0,
    fields: &[OptionField::flag("reverse", false, "Whether to run from the last row to the first.")],
};

const fn cumulative(name: &'static str, doc: &'static str, body: fn(Grouped) -> Result<Column>) -> Function {
    Function::window(name, &["values"], doc, body).with_options(&CUMULATIVE_OPTIONS)
}

const fn running(name: &'static str, doc: &'static str, body: fn(Grouped) -> Result<Column>) -> Function {
    Function::window(name, &["values"], doc, body).with_options(&RUNNING_OPTIONS)
}

pub(super) static FUNCTIONS: &[Function] = &[
    cumulative("cumulative_sum", "Sum the values so far. Integers wrap, and floats are exact.", |call| {
        as_arrow(call, Accumulation::Sum, false)
    }),
    cumulative("cumulative_sum_checked", "Sum the values so far, and raise on overflow.", |call| {
        as_arrow(call, Accumulation::Sum, true)
    }),
    cumulative("cumulative_prod", "Multiply the values so far. Integers wrap.", |call| {
        as_arrow(call, Accumulation::Product, false)
    }),
    cumulative("cumulative_prod_checked", "Multiply the values so far, and raise on overflow.", |call| {
        as_arrow(call, Accumulation::Product, true)
    }),
    cumulative("cumulative_min", "Find the least value so far, ignoring NaN.", |call| {
        as_arrow(call, Accumulation::Min, false)
    }),
    cumulative("cumulative_max", "Find the greatest value so far, ignoring NaN.", |call| {
        as_arrow(call, Accumulation::Max, false)
    }),
    cumulative("cumulative_mean", "Find the exact mean of the values so far.", |call| {
        as_arrow(call, Accumulation::Mean, false)
    }),
    running("cum_sum", "Sum the values so far, skipping nulls. Integers widen to 64 bits and are checked.", |call| {
        as_polars(call, Accumulation::Sum)
    }),
    running(
        "cum_prod",
        "Multiply the values so far, skipping nulls. Integers widen to 64 bits and are checked.",
        |call| as_polars(call, Accumulation::Product),
    ),
    running("cum_min", "Find the least value so far, skipping nulls and NaN.", |call| {
        as_polars(call, Accumulation::Min)
    }),
    running("cum_max", "Find the greatest value so far, skipping nulls and NaN.", |call| {
        as_polars(call, Accumulation::Max)
    }),
    running("cum_count", "Count the values so far that are not null.", |call| {
        count_valid(&call.arguments[0], call.settings.flag("reverse"), call.groups)
    }),
    Function::window("fill_null_forward", &["values"], "Replace each null by the last value before it.", |call| {
        fill_nulls(&call.arguments[0], false, call.groups)
    }),
    Function::window("fill_null_backward", &["values"], "Replace each null by the first value after it.", |call| {
        fill_nulls(&call.arguments[0], true, call.groups)
    }),
];

fn as_arrow(call: Grouped, accumulation: Accumulation, checked: bool) -> Result<Column> {
    let values = decoded(&call.arguments[0])?;
    let own = values.data_type();
    let data_type = result_type(call, accumulation, own)?;
    let start = call.settings.optional("start", |settings, name| cast_scalar(settings.scalar(name), own));
    let start = start.transpose()?.and_then(|start| start.value().map(Value::bits));
    let running = Running {
        data_type,
        start: start.map(|bits| bits as u64),
        skip_nulls: call.settings.flag("skip_nulls"),
        reversed: false,
        checked: checked.then_some(call.function.name),
    };
    accumulate(accumulation, &values, &running, call.groups)
}

fn as_polars(call: Grouped, accumulation: Accumulation) -> Result<Column> {
    let (values, data_type) = operands(call, accumulation)?;
    let checked = matches!(accumulation, Accumulation::Sum | Accumulation::Product).then_some(call.function.name);
    let running =
        Running { data_type, start: None, skip_nulls: true, reversed: call.settings.flag("reverse"), checked };
    accumulate(accumulation, &values, &running, call.groups)
}

/// The argument and the type of its results, where totals of integers widen and booleans add up as integers.
pub(super) fn operands(call: Grouped, accumulation: Accumulation) -> Result<(Column, DataType)> {
    let mut values = decoded(&call.arguments[0])?;
    if matches!(accumulation, Accumulation::Min | Accumulation::Max) {
        return result_type(call, accumulation, values.data_type()).map(|data_type| (values, data_type));
    }
    if *values.data_type() == DataType::Boolean {
        let mut bytes = Projection::apply(&(), from_ref(&values), values.len(), |(), builder| {
            let (Vector { form, valid, .. }, one) = (builder.moved(Source::Input(0), None), builder.constant(1u8));
            vec![Vector::plain(DataType::UInt8, builder.or_zero(form.lanes()[0], one), valid)]
        })?;
        values = bytes.remove(0);
    }
    let data_type = match result_type(call, accumulation, values.data_type())? {
        signed if signed.is_signed_integer() => DataType::Int64,
        unsigned if unsigned.is_unsigned_integer() => DataType::UInt64,
        other => other,
    };
    Ok((values, data_type))
}

fn result_type(call: Grouped, accumulation: Accumulation, values: &DataType) -> Result<DataType> {
    use DataType as D;
    let is_number = values.is_integer() || matches!(values, D::Float32 | D::Float64);
    match (accumulation, values) {
        (Accumulation::Mean, _) if is_number => Ok(D::Float64),
        _ if is_number => Ok(values.clone()),
        (Accumulation::Sum | Accumulation::Min | Accumulation::Max, D::Duration(_))
        | (
            Accumulation::Min | Accumulation::Max,
            D::Date32 | D::Date64 | D::Time32(_) | D::Time64(_) | D::Timestamp(..),
        ) => Ok(values.clone()),
        _ => Err(call.no_kernel()),
    }
}

/// The values of a dictionary or run-end encoded column. Any other is as it was.
pub(super) fn decoded(column: &Column) -> Result<Column> {
    if column.dictionary().is_none() {
        return Ok(column.clone());
    }
    let mut values = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        vec![builder.decoded(Source::Input(0), None)]
    })?;
    Ok(values.remove(0))
}

/// An option's value as another type, which must hold it.
pub(super) fn cast_scalar(scalar: &Scalar, to: &DataType) -> Result<Scalar> {
    if scalar.data_type() == to {
        return Ok(scalar.clone());
    }
    let (scope, options) =
        (Scope::new(Builder::new([]), Rules::Arrow), Options::default().with("target_type", to.clone()));
    let projection = project(scope, lookup("cast")?, &[Operand::Literal(scalar.clone())], &options)?;
    Scalar::from_column(&projection.run(&[], 1, Device::Cpu)?[0])
}

/// The operator that stores the result of one row-wise call.
pub(super) fn project(
    mut scope: Scope,
    function: &Function,
    arguments: &[Operand],
    options: &Options,
) -> Result<Projection> {
    let (result, effects) = function.lower(&mut scope, arguments, options)?;
    effects.failures.into_iter().for_each(|(failed, check)| scope.builder.check(failed, check));
    Ok(Projection::new(scope.builder, vec![result]))
}
