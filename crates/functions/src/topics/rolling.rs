//! Statistics of the rows near each row.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::Statistic;
use twinarrow_kernels::window::{Accumulation, Bounds, Rolling, ranged, rolling};

use super::cumulative::operands::{as_numbers, cast, decoded};
use crate::function::Grouped;
use crate::options::Settings;
use crate::{Function, OptionField, OptionKind, OptionsClass};

const WINDOW_SIZE: OptionField = OptionField::required("window_size", OptionKind::Int, "The rows in a window.");
const MIN_SAMPLES: OptionField = OptionField::optional(
    "min_samples",
    OptionKind::Int,
    "A window with fewer values than this gives a null. The default is its size.",
);
const CENTER: OptionField =
    OptionField::flag("center", false, "Whether a row is in the middle of its window, and not at the end.");
const DDOF: OptionField = OptionField::integer("ddof", 1, "What to take from the count before dividing by it.");
const MIN_IN_RANGE: OptionField =
    OptionField::integer("min_samples", 1, "A window with fewer values than this gives a null.");

static ROLLING_OPTIONS: OptionsClass =
    OptionsClass { name: "RollingOptions", positional: 1, fields: &[WINDOW_SIZE, MIN_SAMPLES, CENTER] };

static ROLLING_VARIANCE_OPTIONS: OptionsClass =
    OptionsClass { name: "RollingVarianceOptions", positional: 1, fields: &[WINDOW_SIZE, MIN_SAMPLES, CENTER, DDOF] };

static RANGE_OPTIONS: OptionsClass = OptionsClass { name: "RangeOptions", positional: 0, fields: &[MIN_IN_RANGE] };

static RANGE_VARIANCE_OPTIONS: OptionsClass =
    OptionsClass { name: "RangeVarianceOptions", positional: 0, fields: &[MIN_IN_RANGE, DDOF] };

const fn statistic(name: &'static str, doc: &'static str, body: fn(Grouped) -> Result<Column>) -> Function {
    Function::window(name, &["values"], doc, body).with_options(&ROLLING_OPTIONS)
}

const fn in_range(name: &'static str, doc: &'static str, body: fn(Grouped) -> Result<Column>) -> Function {
    Function::window(name, &["values", "by", "lower", "upper"], doc, body).with_options(&RANGE_OPTIONS)
}

pub(super) static FUNCTIONS: &[Function] = &[
    statistic("rolling_sum", "Sum each window exactly. Integers widen to 64 bits and are checked.", |call| {
        roll(call, Statistic::Sum, Accumulation::Sum)
    }),
    statistic("rolling_mean", "Find each window's exact mean.", |call| roll(call, Statistic::Mean, Accumulation::Mean)),
    statistic("rolling_min", "Find each window's least value, or NaN if it has one.", |call| {
        roll(call, Statistic::Min, Accumulation::Min)
    }),
    statistic("rolling_max", "Find each window's greatest value, or NaN if it has one.", |call| {
        roll(call, Statistic::Max, Accumulation::Max)
    }),
    statistic("rolling_var", "Find each window's exact variance.", |call| {
        roll(call, Statistic::Variance { ddof: at_least(0, "ddof", call)? }, Accumulation::Mean)
    })
    .with_options(&ROLLING_VARIANCE_OPTIONS),
    statistic("rolling_std", "Find the square root of each window's exact variance.", |call| {
        roll(call, Statistic::Stddev { ddof: at_least(0, "ddof", call)? }, Accumulation::Mean)
    })
    .with_options(&ROLLING_VARIANCE_OPTIONS),
    in_range("range_sum", "Sum exactly the rows whose `by` is from `lower` to `upper`.", |call| {
        range(call, Statistic::Sum, Accumulation::Sum)
    }),
    in_range("range_mean", "Find the exact mean of the rows whose `by` is from `lower` to `upper`.", |call| {
        range(call, Statistic::Mean, Accumulation::Mean)
    }),
    in_range("range_min", "Find the least value of the rows whose `by` is from `lower` to `upper`.", |call| {
        range(call, Statistic::Min, Accumulation::Min)
    }),
    in_range("range_max", "Find the greatest value of the rows whose `by` is from `lower` to `upper`.", |call| {
        range(call, Statistic::Max, Accumulation::Max)
    }),
    in_range("range_var", "Find the exact variance of the rows whose `by` is from `lower` to `upper`.", |call| {
        range(call, Statistic::Variance { ddof: at_least(0, "ddof", call)? }, Accumulation::Mean)
    })
    .with_options(&RANGE_VARIANCE_OPTIONS),
    in_range("range_std", "Find the square root of `range_var`.", |call| {
        range(call, Statistic::Stddev { ddof: at_least(0, "ddof", call)? }, Accumulation::Mean)
    })
    .with_options(&RANGE_VARIANCE_OPTIONS),
];

fn at_least(least: i64, option: &str, call: Grouped) -> Result<i64> {
    match call.settings.integer(option) {
        value if value >= least => Ok(value),
        value => {
            Err(Error::Invalid(format!("{option} of '{}' must be {least} or more, not {value}", call.function.name)))
        }
    }
}

/// The statistic takes and returns the types that `typed_as` does.
fn roll(call: Grouped, statistic: Statistic, typed_as: Accumulation) -> Result<Column> {
    let (name, size) = (call.function.name, at_least(1, "window_size", call)?);
    let min_count = call.settings.optional("min_samples", Settings::integer).unwrap_or(size);
    if !(0..=size).contains(&min_count) {
        return Err(Error::Invalid(format!("min_samples of '{name}' must be from 0 to {size}, not {min_count}")));
    }
    let (others, min_count) = (size as u64 - 1, min_count as u64);
    let lead = if call.settings.flag("center") { others / 2 } else { 0 };
    as_numbers(call, typed_as, &|values, data_type| {
        rolling(statistic, values, &Rolling { name, data_type, back: others - lead, lead, min_count }, call.groups)
    })
}

/// [`roll`] over windows between bounds, which are cast to the type of the keys.
fn range(call: Grouped, statistic: Statistic, typed_as: Accumulation) -> Result<Column> {
    let (name, min_count, keys) =
        (call.function.name, at_least(0, "min_samples", call)? as u64, decoded(&call.arguments[1])?);
    let key_type = keys.data_type().clone();
    if !(key_type.is_integer() || key_type.is_temporal()) || matches!(key_type, DataType::Interval(_)) {
        return Err(call.no_kernel());
    }
    let bounds = [keys, cast(&call.arguments[2], &key_type)?, cast(&call.arguments[3], &key_type)?];
    let bounds = Bounds::new(name, bounds, call.groups)?;
    as_numbers(call, typed_as, &|values, data_type| {
        ranged(statistic, values, &Rolling { name, data_type, back: 0, lead: 0, min_count }, &bounds, call.groups)
    })
}
