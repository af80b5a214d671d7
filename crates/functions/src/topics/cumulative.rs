//! Running results: pyarrow's `cumulative_` functions, Polars' `cum_` ones, and null filling.

pub(super) mod operands;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::window::{Accumulation, Running, accumulate, count_valid, fill_nulls};

use self::operands::{as_numbers, cast_scalar, decoded, result_type};
use crate::function::Grouped;
use crate::{Function, OptionField, OptionKind, OptionsClass, Scalar};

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
    let running = Running {
        data_type,
        start: start.transpose()?.as_ref().map_or(Ok(None), bits_of)?,
        skip_nulls: call.settings.flag("skip_nulls"),
        reversed: false,
        checked: checked.then_some(call.function.name),
    };
    accumulate(accumulation, &values, &running, call.groups)
}

/// A number's bits, unless it is null.
fn bits_of(number: &Scalar) -> Result<Option<u64>> {
    if number.value().is_some() && *number.data_type() == DataType::Float16 {
        let column = number.to_column()?;
        return Ok(Some(column.chunks()[0].used_values(column.storage()).host().typed_data::<u16>()[0].into()));
    }
    Ok(number.value().map(|value| value.bits() as u64))
}

fn as_polars(call: Grouped, accumulation: Accumulation) -> Result<Column> {
    let checked = matches!(accumulation, Accumulation::Sum | Accumulation::Product).then_some(call.function.name);
    let reversed = call.settings.flag("reverse");
    as_numbers(call, accumulation, &|values, data_type| {
        let running = Running { data_type, start: None, skip_nulls: true, reversed, checked };
        accumulate(accumulation, values, &running, call.groups)
    })
}
