//! Order statistics, all exact: quantiles, modes and winsorizing, of a whole column or of each group.

mod mode;

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::sort::{FloatOrder, Neighbours, Rounding, neighbours};
use twinarrow_kernels::{Builder, Measure, Memo, Projection, RowFunction, Shapes, Source, Statistic, Vector, row};

use super::aggregate::{SCALAR_AGGREGATE_OPTIONS, SKIP_NULLS, least_count, min_count};
use super::sort::decoded_type;
use crate::function::{Grouped, Request};
use crate::{Datum, Function, Operand, OptionField, OptionKind, Options, OptionsClass, Rules, Scalar, Scope, lookup};

const ARRAY: &[&str] = &["array"];
const QUANTILES: OptionField = OptionField::floats("q", 0.5, "One or more shares, from 0 to 1.");
const EITHER_SIDE: [Rounding; 2] = [Rounding::Down, Rounding::Up];
const BETWEEN: &str = "What a quantile between two values is.";
const UNUSED: &str = "Accepted for pyarrow's sake. The result is exact.";

static QUANTILE_OPTIONS: OptionsClass = OptionsClass {
    name: "QuantileOptions",
    positional: 1,
    fields: &[
        QUANTILES,
        OptionField::choice("interpolation", &["linear", "lower", "higher", "nearest", "midpoint"], BETWEEN),
        SKIP_NULLS,
        min_count(0),
    ],
};

static QUANTILE_VALUE_OPTIONS: OptionsClass = OptionsClass {
    name: "QuantileValueOptions",
    positional: 2,
    fields: &[
        OptionField::float("q", 0.5, "A share, from 0 to 1."),
        OptionField::choice("interpolation", &["nearest", "lower", "higher", "midpoint", "linear"], BETWEEN),
    ],
};

static TDIGEST_OPTIONS: OptionsClass = OptionsClass {
    name: "TDigestOptions",
    positional: 1,
    fields: &[
        QUANTILES,
        OptionField::integer("delta", 100, UNUSED),
        OptionField::integer("buffer_size", 500, UNUSED),
        SKIP_NULLS,
        min_count(0),
    ],
};

static MODE_OPTIONS: OptionsClass = OptionsClass {
    name: "ModeOptions",
    positional: 1,
    fields: &[
        OptionField::integer("n", 1, "How many values to find. Above 1, each group has a list of them."),
        SKIP_NULLS,
        min_count(0),
    ],
};

static WINSORIZE_OPTIONS: OptionsClass = OptionsClass {
    name: "WinsorizeOptions",
    positional: 2,
    fields: &[
        OptionField::required("lower_limit", OptionKind::Scalar, "The quantile that lesser values are raised to."),
        OptionField::required("upper_limit", OptionKind::Scalar, "The quantile that greater values are lowered to."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::grouped("quantile", ARRAY, "Find quantiles, leaving out NaN.", |call| {
        let (found, each) = (quantile(call)?, call.settings.numbers("q")?.len());
        if each == 1 { Ok(found) } else { lists(found, each, call.groups) }
    })
    .with_options(&QUANTILE_OPTIONS)
    .with_eager(|request| of_whole(request, quantile)),
    Function::grouped("quantile_value", ARRAY, "Find a quantile as Polars does, with NaN greatest.", quantile_value)
        .with_options(&QUANTILE_VALUE_OPTIONS),
    Function::grouped("tdigest", ARRAY, "Find quantiles exactly, by linear interpolation.", |call| {
        lists(tdigest(call)?, call.settings.numbers("q")?.len(), call.groups)
    })
    .with_options(&TDIGEST_OPTIONS)
    .with_eager(|request| of_whole(request, tdigest)),
    Function::grouped("median", ARRAY, "Find the median, leaving out NaN.", median)
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::grouped("approximate_median", ARRAY, "Find the median exactly.", median)
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::grouped(
        "mode",
        ARRAY,
        "Find the most common values. Of those that tie, the least is first.",
        mode::of_each_group,
    )
    .with_options(&MODE_OPTIONS)
    .with_eager(|request| of_whole(request, mode::with_counts)),
    Function::window("winsorize", ARRAY, "Clip values to the nearest ones at two quantiles.", winsorize)
        .with_options(&WINSORIZE_OPTIONS)
        .with_eager(|request| of_whole(request, winsorize)),
];

/// Runs `body` on one group. A scalar is an array of one value.
fn of_whole(request: Request, body: fn(Grouped) -> Result<Column>) -> Result<Datum> {
    let values = request.column(0)?;
    body(request.grouped(from_ref(&values), &Groups::whole(values.len(), request.device))).map(Datum::Column)
}

fn numbers(call: Grouped<'_>) -> Result<&Column> {
    Some(&call.arguments[0]).filter(|values| decoded_type(values).is_numeric()).ok_or_else(|| call.no_kernel())
}

fn shares(call: Grouped) -> Result<Vec<f64>> {
    numbers(call)?;
    let shares = call.settings.numbers("q")?;
    match shares.iter().find(|share| !(0.0..=1.0).contains(*share)) {
        Some(share) => Err(Error::Invalid(format!("Quantile must be between 0 and 1, not {share}"))),
        None if shares.is_empty() => Err(Error::Invalid("Requires quantile argument".into())),
        None => Ok(shares),
    }
}

/// The rounding that a call asks for, unless it asks for a value between the two rows.
fn rounding(call: Grouped, nearest: Rounding) -> Option<Rounding> {
    match call.settings.text("interpolation") {
        "lower" => Some(Rounding::Down),
        "higher" => Some(Rounding::Up),
        "nearest" => Some(nearest),
        _ => None,
    }
}

fn quantile(call: Grouped) -> Result<Column> {
    let shares = shares(call)?;
    match rounding(call, Rounding::NearestEven) {
        Some(rounding) => keep_counted(call, rounded(call, &shares, rounding)?, shares.len()),
        None => interpolated(call, &shares, call.settings.text("interpolation") == "midpoint"),
    }
}

fn quantile_value(call: Grouped) -> Result<Column> {
    let roundings = rounding(call, Rounding::NearestUp).map_or(EITHER_SIDE, |rounding| [rounding; 2]);
    let found = neighbours(numbers(call)?, FloatOrder::NanGreatest, call.groups, &shares(call)?, &roundings)?;
    blended(call, found, row!(advance), call.settings.text("interpolation") == "midpoint")
}

fn tdigest(call: Grouped) -> Result<Column> {
    interpolated(call, &call.settings.numbers("q")?, false)
}

fn median(call: Grouped) -> Result<Column> {
    interpolated(call, &[0.5], false)
}

/// One of each group's own values for each share.
fn rounded(call: Grouped, shares: &[f64], rounding: Rounding) -> Result<Column> {
    let values = numbers(call)?;
    let rows = neighbours(values, FloatOrder::default(), call.groups, shares, &[rounding])?.rows.remove(0);
    let mut found = Projection::apply(&(), &[values.clone(), rows.clone()], rows.len(), |(), builder| {
        vec![value_at(builder, Source::Input(1))]
    })?;
    Ok(found.remove(0))
}

/// The first input's value in the row that `rows` names.
fn value_at(builder: &mut Builder, rows: Source) -> Vector {
    let row = builder.moved(rows, None);
    let stored = builder.moved(Source::Input(0), Some(row.form.lanes()[0]));
    Vector { valid: row.valid, ..builder.decode(stored) }
}

/// A double for each group and share.
fn interpolated(call: Grouped, shares: &[f64], is_midpoint: bool) -> Result<Column> {
    let found = neighbours(numbers(call)?, FloatOrder::default(), call.groups, shares, &EITHER_SIDE)?;
    keep_counted(call, blended(call, found, row!(weigh), is_midpoint)?, shares.len())
}

/// Applies `blend` to the values of two neighbours as doubles, their fraction and `is_midpoint`.
fn blended(
    call: Grouped,
    Neighbours { rows, fractions }: Neighbours,
    blend: RowFunction,
    is_midpoint: bool,
) -> Result<Column> {
    static PREPARED: Memo<Projection> = Memo::new();
    let inputs = [call.arguments, &rows, from_ref(&fractions)].concat();
    let projection = PREPARED.get(&(Shapes(&inputs), blend, is_midpoint), || {
        let mut scope = Scope::new(Shapes(&inputs).builder(), Rules::Arrow);
        let to_double = Options::default().with("target_type", DataType::Float64).with("allow_float_truncate", true);
        let mut double_at = |rows| {
            let value = Operand::Rows(value_at(&mut scope.builder, Source::Input(rows)));
            lookup("cast")?.lower(&mut scope, &[value], &to_double).map(|(double, _)| double)
        };
        let (below, above, mut builder) = (double_at(1)?, double_at(2)?, scope.builder);
        let fraction = builder.moved(Source::Input(3), None).form.lanes()[0];
        let arguments = [below.form.lanes()[0], above.form.lanes()[0], fraction, builder.literal(is_midpoint)];
        let between = Vector::plain(DataType::Float64, builder.map(blend, &arguments), below.valid);
        Ok(Projection::new(builder, vec![between]))
    })?;
    Ok(projection.run(&inputs, fractions.len(), call.groups.device())?.remove(0))
}

/// Polars' arithmetic, which goes part of the way from one end.
#[inline(always)]
fn advance<M: Machine>(below: V<M, f64>, above: V<M, f64>, fraction: V<M, f64>, is_midpoint: V<M, bool>) -> V<M, f64> {
    let between = is_midpoint.select((below + above) * 0.5, fraction * (above - below) + below);
    below.eq(above).select(below, between.canonical())
}

/// pyarrow's arithmetic. Weighing each end keeps infinities, and cannot overflow.
#[inline(always)]
fn weigh<M: Machine>(below: V<M, f64>, above: V<M, f64>, fraction: V<M, f64>, is_midpoint: V<M, bool>) -> V<M, f64> {
    let weight = is_midpoint.select(0.5, fraction);
    fraction.eq(0.0).select(below, (weight * above + (-weight + 1.0) * below).canonical())
}

/// A value for each group that is null if the group fails `skip_nulls` or `min_count`, unless none with values can.
fn counted(call: Grouped) -> Result<Option<Column>> {
    let rules = (call.settings.flag("skip_nulls"), least_count(call.settings)?);
    if let (true, 0 | 1) = rules {
        return Ok(None);
    }
    let mut gates = call.groups.measure(&rules, call.arguments, |&(skip_nulls, min_count), builder| {
        let input =
            Vector::plain(DataType::UInt8, builder.constant(0u8), builder.decoded(Source::Input(0), None).valid);
        Ok(vec![Measure { statistic: Statistic::Max, input, skip_nulls, min_count }])
    })?;
    Ok(gates.pop())
}

/// Makes null the results, of which every group has `each`, of the groups that are not [`counted`].
fn keep_counted(call: Grouped, results: Column, each: usize) -> Result<Column> {
    let (Some(gates), len) = (counted(call)?, results.len()) else { return Ok(results) };
    let mut kept = Projection::apply(&each, &[results, gates], len, |&each, builder| {
        let arguments = [builder.row(), builder.literal(each.max(1) as u64)];
        let group = builder.map(row!(quotient), &arguments);
        let (result, gate) = (builder.moved(Source::Input(0), None), builder.moved(Source::Input(1), Some(group)));
        vec![Vector { valid: builder.and(result.valid, gate.valid), ..result }]
    })?;
    Ok(kept.remove(0))
}

#[inline(always)]
fn quotient<M: Machine>(dividend: V<M, u64>, divisor: V<M, u64>) -> V<M, u64> {
    dividend / divisor.max(1)
}

/// A list of `each` items for every group.
fn lists(items: Column, each: usize, groups: &Groups) -> Result<Column> {
    let data_type = DataType::new_fixed_size_list(items.data_type().clone(), each as i32, true);
    let chunk = Chunk::new(groups.len(), groups.device().allocate(0)?);
    Ok(Column::new(data_type, Storage::Strided(each as u32), [chunk], [items]))
}

fn winsorize(call: Grouped) -> Result<Column> {
    let (values, groups) = (numbers(call)?, call.groups);
    let limits = [call.settings.number("lower_limit")?, call.settings.number("upper_limit")?];
    if !limits.iter().all(|limit| (0.0..=1.0).contains(limit)) {
        return Err(Error::Invalid("winsorize limits must be between 0 and 1".into()));
    }
    if limits[0] > limits[1] {
        return Err(Error::Invalid("winsorize upper limit must be equal or greater than lower limit".into()));
    }
    let bounds = rounded(call, &limits, Rounding::NearestEven)?;
    let inputs: Vec<Column> = [values, &bounds].into_iter().chain(groups.ids()?).cloned().collect();
    let mut scope = Scope::new(Shapes(&inputs).builder(), Rules::Arrow);
    let mut clipped = scope.builder.decoded(Source::Input(0), None);
    for (side, beyond) in ["less", "greater"].into_iter().enumerate() {
        let bound = if groups.is_whole() {
            scope.vector(&Operand::Literal(Scalar::from_column(&bounds.slice(side, 1))?))?
        } else {
            let builder = &mut scope.builder;
            let arguments = [builder.moved(Source::Input(2), None).form.lanes()[0], builder.constant(side as u64)];
            let place = builder.map(row!(place_in_pairs), &arguments);
            builder.decoded(Source::Input(1), Some(place))
        };
        let operands = [&clipped, &bound].map(|vector| Operand::Rows(vector.clone()));
        let (is_beyond, _) = lookup(beyond)?.lower(&mut scope, &operands, &Options::default())?;
        let is_beyond = scope.builder.and(is_beyond.form.lanes()[0], bound.valid);
        clipped.form = scope.builder.select_form(is_beyond, bound.form, clipped.form);
    }
    Ok(Projection::new(scope.builder, vec![clipped]).run(&inputs, groups.rows(), groups.device())?.remove(0))
}

#[inline(always)]
fn place_in_pairs<M: Machine>(pair: V<M, u32>, side: V<M, u64>) -> V<M, u64> {
    pair.cast::<u64>() * 2 + side
}
