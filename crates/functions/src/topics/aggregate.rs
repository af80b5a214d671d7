//! Aggregates, of a whole column or of each group.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result, batch};
use twinarrow_kernels::{Lane, Measure, Statistic, Vector, groups, stress};

use crate::call::Call;
use crate::function::{End, Request};
use crate::number::half::computable;
use crate::options::Settings;
use crate::{Datum, Function, OptionField, OptionsClass, Scalar, Value};

pub(super) const ARRAY: &[&str] = &["array"];

pub(super) const SKIP_NULLS: OptionField =
    OptionField::flag("skip_nulls", true, "Whether nulls are left out. If not, one makes the result null.");

pub(super) const fn min_count(default: i64) -> OptionField {
    OptionField::integer("min_count", default, "With fewer values than this, the result is null.")
}

pub(super) static SCALAR_AGGREGATE_OPTIONS: OptionsClass =
    OptionsClass { name: "ScalarAggregateOptions", positional: 0, fields: &[SKIP_NULLS, min_count(1)] };

pub(super) static VARIANCE_OPTIONS: OptionsClass = OptionsClass {
    name: "VarianceOptions",
    positional: 0,
    fields: &[OptionField::integer("ddof", 0, "The divisor is the count less this."), SKIP_NULLS, min_count(0)],
};

pub(super) static COUNT_OPTIONS: OptionsClass = OptionsClass {
    name: "CountOptions",
    positional: 1,
    fields: &[OptionField::choice("mode", &["only_valid", "only_null", "all"], "Which values to count.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::aggregate("sum", ARRAY, "Add up exactly, then round a float once or raise on overflow.", |call| {
        measures(call, [Statistic::Sum])
    })
    .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::aggregate("mean", ARRAY, "Take the exact mean, rounded once.", |call| measures(call, [Statistic::Mean]))
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::aggregate("min", ARRAY, "Find the least value.", |call| measures(call, [Statistic::Min]))
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::aggregate("max", ARRAY, "Find the greatest value.", |call| measures(call, [Statistic::Max]))
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::aggregate("min_max", ARRAY, "Find the least and the greatest value.", |call| {
        measures(call, [Statistic::Min, Statistic::Max])
    })
    .with_options(&SCALAR_AGGREGATE_OPTIONS)
    .with_fields(&["min", "max"]),
    Function::aggregate("variance", ARRAY, "Take the exact variance, rounded once.", |call| {
        measures(call, [Statistic::Variance { ddof: call.settings.integer("ddof") }])
    })
    .with_options(&VARIANCE_OPTIONS),
    Function::aggregate("stddev", ARRAY, "Take the square root of the variance.", |call| {
        measures(call, [Statistic::Stddev { ddof: call.settings.integer("ddof") }])
    })
    .with_options(&VARIANCE_OPTIONS),
    Function::aggregate("any", ARRAY, "Tell whether any value is true.", |call| measures(call, [Statistic::Any]))
        .with_options(&SCALAR_AGGREGATE_OPTIONS)
        .with_special(|request| by_bytes(request, Statistic::Any))
        .with_early_exit(End::First, |found| found.value() == Some(&Value::Boolean(true))),
    Function::aggregate("all", ARRAY, "Tell whether every value is true.", |call| measures(call, [Statistic::All]))
        .with_options(&SCALAR_AGGREGATE_OPTIONS)
        .with_special(|request| by_bytes(request, Statistic::All))
        .with_early_exit(End::First, |found| found.value() == Some(&Value::Boolean(false))),
    Function::aggregate("count", ARRAY, "Count the values, the nulls or both.", |call| {
        let [array] = call.arguments();
        let null = call.builder.not(array.valid());
        Ok(count_where(by_mode(call.settings, [array.valid(), null, Lane::TRUE])))
    })
    .with_options(&COUNT_OPTIONS)
    .with_shortcut(known_count),
    Function::aggregate("count_all", &[], "Count the rows.", |_| Ok(count_where(Lane::TRUE))),
];

fn measures<const N: usize>(call: &mut Call, statistics: [Statistic; N]) -> Result<Vec<Measure>> {
    let [array] = call.arguments();
    if statistics.iter().any(|statistic| statistic.result_type(array.data_type()).is_none()) {
        return Err(call.no_kernel());
    }
    let input = if *array.data_type() == DataType::Float16 && !matches!(statistics[0], Statistic::Min | Statistic::Max)
    {
        Vector::plain(DataType::Float32, computable(call, &array)?, array.valid())
    } else {
        call.vector(&array)?
    };
    let (skip_nulls, min_count) = (call.settings.flag("skip_nulls"), least_count(call.settings)?);
    Ok(statistics.map(|statistic| Measure { statistic, input: input.clone(), skip_nulls, min_count }).into())
}

/// `any` or `all` of a long column. A GPU reads it all in less time than it takes to wait for a look at its start.
fn by_bytes(Request { arguments, settings, device, .. }: Request, statistic: Statistic) -> Result<Option<Datum>> {
    let [Datum::Column(booleans)] = arguments else { return Ok(None) };
    let is_long = *booleans.data_type() == DataType::Boolean && booleans.len() > stress::size(64 << 10, 64);
    let may_wait = device == Device::Cpu || !batch::active();
    if !(is_long && booleans.device() == device && may_wait && settings.flag("skip_nulls")) {
        return Ok(None);
    }
    let decide = |rows: &Column| {
        let verdict = groups::any_or_all(rows, statistic, least_count(settings)?)?;
        verdict.as_ref().map(Scalar::from_column).transpose()
    };
    if device == Device::Cpu
        && let Some(start) = decide(&booleans.slice(0, stress::size(4096, 8)))?
        && start.value() == Some(&Value::Boolean(statistic == Statistic::Any))
    {
        return Ok(Some(Datum::Scalar(start)));
    }
    Ok(decide(booleans)?.map(Datum::Scalar))
}

/// The `min_count` option.
pub(crate) fn least_count(settings: Settings) -> Result<u32> {
    let min_count = settings.integer("min_count");
    min_count
        .try_into()
        .map_err(|_| Error::Invalid(format!("min_count must be from 0 to {}, not {min_count}", u32::MAX)))
}

fn count_where(rows: Lane) -> Vec<Measure> {
    let input = Vector::plain(DataType::Boolean, Lane::TRUE, rows);
    vec![Measure { statistic: Statistic::Count, input, skip_nulls: true, min_count: 0 }]
}

pub(super) fn by_mode<T>(settings: Settings, [valid, null, all]: [T; 3]) -> T {
    match settings.text("mode") {
        "only_valid" => valid,
        "only_null" => null,
        _ => all,
    }
}

fn known_count(array: &Column, settings: Settings) -> Option<Column> {
    let nulls = array.known_null_count().filter(|_| !array.inherits_nulls());
    let count = by_mode(settings, [nulls.map(|nulls| array.len() - nulls), nulls, Some(array.len())])?;
    Column::from_buffer(DataType::Int64, 1, arrow_buffer::Buffer::from_vec(vec![count as i64]).into()).ok()
}
