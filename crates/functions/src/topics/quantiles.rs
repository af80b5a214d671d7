//! Order statistics, all exact: quantiles, modes and winsorizing, of a whole column or of each group.

use std::slice::from_ref;

use arrow_schema::{DataType, Field};
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::selection::take;
use twinarrow_kernels::sort::{Neighbours, Rounding, SortKey, neighbours, sort_indices, top_k};
use twinarrow_kernels::{Aggregation, Builder, Key, Lane, Measure, Projection, Shapes, Source, Statistic, Vector, row};

use super::aggregate::{SCALAR_AGGREGATE_OPTIONS, SKIP_NULLS, least_count, min_count};
use super::sort::decoded_type;
use crate::function::{Grouped, Request};
use crate::{Datum, Function, Operand, OptionField, OptionKind, Options, OptionsClass, Rules, Scalar, Scope, lookup};

const ARRAY: &[&str] = &["array"];
const QUANTILES: OptionField = OptionField::floats("q", 0.5, "One or more shares, from 0 to 1.");
const UNUSED: &str = "Accepted for pyarrow's sake. The result is exact.";

static QUANTILE_OPTIONS: OptionsClass = OptionsClass {
    name: "QuantileOptions",
    positional: 1,
    fields: &[
        QUANTILES,
        OptionField::choice(
            "interpolation",
            &["linear", "lower", "higher", "nearest", "midpoint"],
            "What a quantile between two values is.",
        ),
        SKIP_NULLS,
        min_count(0),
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
    fields: &[OptionField::integer("n", 1, "How many values to find. Each group has one."), SKIP_NULLS, min_count(0)],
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
    Function::grouped("tdigest", ARRAY, "Find quantiles exactly, by linear interpolation.", |call| {
        lists(tdigest(call)?, call.settings.numbers("q")?.len(), call.groups)
    })
    .with_options(&TDIGEST_OPTIONS)
    .with_eager(|request| of_whole(request, tdigest)),
    Function::grouped("median", ARRAY, "Find the median, leaving out NaN.", median)
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::grouped("approximate_median", ARRAY, "Find the median exactly.", median)
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::grouped("mode", ARRAY, "Find the most common values. Of those that tie, the least is first.", mode)
        .with_options(&MODE_OPTIONS)
        .with_eager(|request| of_whole(request, modes_with_counts)),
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

fn quantile(call: Grouped) -> Result<Column> {
    numbers(call)?;
    let shares = call.settings.numbers("q")?;
    if shares.is_empty() {
        return Err(Error::Invalid("Requires quantile argument".into()));
    }
    if let Some(share) = shares.iter().find(|share| !(0.0..=1.0).contains(*share)) {
        return Err(Error::Invalid(format!("Quantile must be between 0 and 1, not {share}")));
    }
    let rounding = match call.settings.text("interpolation") {
        "lower" => Rounding::Down,
        "higher" => Rounding::Up,
        "nearest" => Rounding::Nearest,
        between => return interpolated(call, &shares, between == "midpoint"),
    };
    keep_counted(call, rounded(call, &shares, rounding)?, shares.len())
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
    let rows = neighbours(values, call.groups, shares, &[rounding])?.rows.remove(0);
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
    let values = numbers(call)?;
    let Neighbours { rows, fractions } = neighbours(values, call.groups, shares, &[Rounding::Down, Rounding::Up])?;
    let inputs = [from_ref(values), &rows, from_ref(&fractions)].concat();
    let mut scope = Scope::new(Shapes(&inputs).builder(), Rules::Arrow);
    let to_double = Options::default().with("target_type", DataType::Float64).with("allow_float_truncate", true);
    let mut double_at = |rows| {
        let value = Operand::Rows(value_at(&mut scope.builder, Source::Input(rows)));
        lookup("cast")?.lower(&mut scope, &[value], &to_double).map(|(double, _)| double)
    };
    let (below, above, mut builder) = (double_at(1)?, double_at(2)?, scope.builder);
    let fraction = builder.moved(Source::Input(3), None).form.lanes()[0];
    let arguments = [below.form.lanes()[0], above.form.lanes()[0], fraction, builder.literal(is_midpoint)];
    let between = Vector::plain(DataType::Float64, builder.map(row!(interpolate), &arguments), below.valid);
    let found = Projection::new(builder, vec![between]).run(&inputs, fractions.len(), call.groups.device())?.remove(0);
    keep_counted(call, found, shares.len())
}

/// Weighing each end, where taking a difference would not, keeps infinities and cannot overflow.
#[inline(always)]
fn interpolate<M: Machine>(
    below: V<M, f64>,
    above: V<M, f64>,
    fraction: V<M, f64>,
    is_midpoint: V<M, bool>,
) -> V<M, f64> {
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

/// The keys that put each group's distinct values in order: any group number, how often the value occurs, and the
/// value. Null counts as occurring no times.
fn tallies(call: Grouped) -> Result<Vec<SortKey>> {
    if decoded_type(&call.arguments[0]).is_nested() {
        return Err(call.no_kernel());
    }
    if call.settings.integer("n") <= 0 {
        return Err(Error::Invalid("ModeOptions::n must be strictly positive".into()));
    }
    let inputs: Vec<Column> = call.groups.ids()?.into_iter().chain(call.arguments).cloned().collect();
    let mut builder = Shapes(&inputs).builder();
    let keys: Vec<_> = (0..inputs.len()).map(|input| builder.decoded(Source::Input(input), None)).collect();
    let count = Measure::count(keys[keys.len() - 1].valid);
    let keys = keys.into_iter().map(|key| Key { decoded: key.clone(), moved: key }).collect();
    let aggregation = Aggregation::new(builder, keys, vec![count], call.groups.device())?;
    let mut tallies: Vec<_> =
        aggregation.run(&inputs, call.groups.rows())?.into_iter().map(SortKey::ascending).collect();
    tallies[inputs.len()].descending = true;
    tallies.swap(inputs.len() - 1, inputs.len());
    Ok(tallies)
}

fn mode(call: Grouped) -> Result<Column> {
    let (tallies, device) = (tallies(call)?, call.groups.device());
    if call.settings.integer("n") > 1 {
        return Err(Error::NotImplemented("'mode' finds one value for each group, so n must be 1".into()));
    }
    let modes = match &tallies[..] {
        [ids, _, values] => {
            let order = sort_indices(&tallies, device)?;
            let runs = Groups::by(&take(from_ref(&ids.column), &order)?, order.len(), device)?;
            take(from_ref(&values.column), &take(&[order], runs.first_rows().expect("there is a key"))?[0])?.remove(0)
        }
        [_, values] if call.groups.rows() > 0 => {
            take(from_ref(&values.column), &top_k(&tallies, 1, device)?)?.remove(0)
        }
        _ => Scalar::null(tallies[1].column.data_type().clone()).to_column()?.to(device)?,
    };
    keep_counted(call, modes, 1)
}

fn modes_with_counts(call: Grouped) -> Result<Column> {
    let (tallies, device) = (tallies(call)?, call.groups.device());
    let is_counted =
        counted(call)?.map_or(Ok(true), |gate| Scalar::from_column(&gate).map(|gate| gate.value().is_some()))?;
    let best = top_k(&tallies, if is_counted { call.settings.integer("n") as usize } else { 0 }, device)?;
    let best = take(&[tallies[1].column.clone(), tallies[0].column.clone()], &best)?;
    let mut modes = Projection::apply(&(), &best, best[0].len(), |(), builder| {
        let fields = [0, 1].map(|input| builder.moved(Source::Input(input), None));
        builder.filter(fields[0].valid);
        let types = ["mode", "count"]
            .into_iter()
            .zip(&fields)
            .map(|(name, field)| Field::new(name, field.data_type.clone(), true));
        let data_type = DataType::Struct(types.collect());
        let form = builder.structure(fields.map(|field| Vector { valid: Lane::TRUE, ..field }));
        vec![Vector { data_type, form, valid: Lane::TRUE }]
    })?;
    Ok(modes.remove(0))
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
    let bounds = rounded(call, &limits, Rounding::Nearest)?;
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
