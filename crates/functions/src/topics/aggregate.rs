//! Aggregates, of a whole column or of each group.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Lane, Measure, Statistic, Vector};

use crate::call::Call;
use crate::options::Settings;
use crate::{Function, OptionField, OptionsClass};

const ARRAY: &[&str] = &["array"];

const SKIP_NULLS: OptionField =
    OptionField::flag("skip_nulls", true, "Whether nulls are left out. If not, one makes the result null.");

const fn min_count(default: i64) -> OptionField {
    OptionField::integer("min_count", default, "With fewer values than this, the result is null.")
}

static SCALAR_AGGREGATE_OPTIONS: OptionsClass =
    OptionsClass { name: "ScalarAggregateOptions", positional: 0, fields: &[SKIP_NULLS, min_count(1)] };

static VARIANCE_OPTIONS: OptionsClass = OptionsClass {
    name: "VarianceOptions",
    positional: 0,
    fields: &[OptionField::integer("ddof", 0, "The divisor is the count less this."), SKIP_NULLS, min_count(0)],
};

static COUNT_OPTIONS: OptionsClass = OptionsClass {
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
    if !statistics.iter().all(|&statistic| takes(statistic, array.data_type())) {
        return Err(call.no_kernel());
    }
    let (input, skip_nulls) = (call.vector(&array)?, call.settings.flag("skip_nulls"));
    let min_count = call.settings.integer("min_count");
    let out_of_range = |_| Error::Invalid(format!("min_count must be from 0 to {}, not {min_count}", u32::MAX));
    let min_count = min_count.try_into().map_err(out_of_range)?;
    Ok(statistics.map(|statistic| Measure { statistic, input: input.clone(), skip_nulls, min_count }).into())
}

fn takes(statistic: Statistic, input: &DataType) -> bool {
    use DataType as D;
    match statistic {
        Statistic::Count => true,
        _ if input.is_nested() || matches!(input, D::Float16 | D::Decimal256(..) | D::Interval(_)) => false,
        Statistic::Min | Statistic::Max => true,
        _ if matches!(input, D::Decimal32(..) | D::Decimal64(..)) => false,
        Statistic::Sum | Statistic::Mean => input.is_numeric() || matches!(input, D::Boolean | D::Null),
        Statistic::Variance { .. } | Statistic::Stddev { .. } => input.is_numeric(),
    }
}

fn count_where(rows: Lane) -> Vec<Measure> {
    let input = Vector::plain(DataType::Boolean, Lane::TRUE, rows);
    vec![Measure { statistic: Statistic::Count, input, skip_nulls: true, min_count: 0 }]
}

fn by_mode<T>(settings: Settings, [valid, null, all]: [T; 3]) -> T {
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
