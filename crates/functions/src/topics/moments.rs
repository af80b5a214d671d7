//! Statistics of the distances from the mean, and products.
//!
//! A first pass finds each group's exact mean and its range. A second adds up, exactly, powers or products of the
//! distances from that mean, scaled by the range so that none overflows. No order of the rows can change a result.

mod formulas;
mod product;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::{Builder, Lane, Measure, Projection, Source, Statistic, Vector, row};

use self::formulas::{correlation, covariance, cross_terms, distance, kurtosis, powers, scale, skew};
use super::aggregate::{ARRAY, SCALAR_AGGREGATE_OPTIONS, SKIP_NULLS, VARIANCE_OPTIONS, min_count};
use super::cast::{Allow, convert};
use crate::call::Call;
use crate::function::{Grouped, enough};
use crate::number::comparison::{Relation, relate};
use crate::{Function, Operand, OptionField, OptionsClass};

const XY: &[&str] = &["x", "y"];

static SKEW_OPTIONS: OptionsClass = OptionsClass {
    name: "SkewOptions",
    positional: 0,
    fields: &[
        SKIP_NULLS,
        OptionField::flag("biased", true, "Whether to leave out the correction for the size of a sample."),
        min_count(0),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::staged("skew", ARRAY, "Take the skewness.", centres, |grouped, centres| shape(grouped, centres, 3))
        .with_options(&SKEW_OPTIONS),
    Function::staged("kurtosis", ARRAY, "Take the excess kurtosis.", centres, |grouped, centres| {
        shape(grouped, centres, 4)
    })
    .with_options(&SKEW_OPTIONS),
    Function::staged(
        "covariance",
        XY,
        "Take the covariance of the pairs with no null.",
        centres,
        |grouped, centres| association(grouped, centres, Some(grouped.settings.integer("ddof"))),
    )
    .with_options(&VARIANCE_OPTIONS),
    Function::staged(
        "correlation",
        XY,
        "Take Pearson's correlation of the pairs with no null.",
        centres,
        |grouped, centres| association(grouped, centres, None),
    )
    .with_options(&SCALAR_AGGREGATE_OPTIONS),
    Function::staged("product", ARRAY, "Multiply the values. Integers wrap.", product::count, product::multiply)
        .with_options(&SCALAR_AGGREGATE_OPTIONS),
];

/// The arguments as doubles, and the rows where none is null.
fn doubles(call: &mut Call) -> Result<(Vec<Lane>, Lane)> {
    let arguments = call.all_arguments();
    if !arguments.iter().all(|argument| argument.data_type().is_numeric()) {
        return Err(call.no_kernel());
    }
    call.skip_nulls();
    let rounding = Allow { float_truncate: true, ..Allow::default() };
    let double = |argument: &Operand| Ok(convert(call, argument, &DataType::Float64, rounding)?.form.lanes()[0]);
    Ok((arguments.iter().map(double).collect::<Result<_>>()?, call.wanted))
}

fn double(lane: Lane, valid: Lane) -> Vector {
    Vector::plain(DataType::Float64, lane, valid)
}

/// The count, then each argument's mean, least and greatest value.
fn centres(call: &mut Call) -> Result<Vec<Measure>> {
    let (lanes, valid) = doubles(call)?;
    let statistics = [Statistic::Mean, Statistic::Min, Statistic::Max];
    let measures = lanes.into_iter().flat_map(|lane| statistics.map(|of| Measure::of(of, double(lane, valid))));
    Ok([enough(call.settings, valid)?].into_iter().chain(measures).collect())
}

/// Each argument's mean and [`scale`], from its [`centres`].
fn frames(centres: &[Column]) -> Result<Vec<Column>> {
    Projection::apply(&(), &centres[1..], centres[0].len(), |(), builder| {
        let frame = |&[mean, least, greatest]: &[Lane; 3], builder: &mut Builder| {
            [mean, builder.map(row!(scale), &[least, greatest])].map(|lane| double(lane, Lane::TRUE))
        };
        inputs(builder).as_chunks().0.iter().flat_map(|centre| frame(centre, builder)).collect()
    })
}

/// Each argument's scaled distance from its group's mean, or zero where any is null.
fn distances(call: &mut Call, frames: &[Vector]) -> Result<Vec<Lane>> {
    let (mut lanes, valid) = doubles(call)?;
    for (lane, [mean, scale]) in lanes.iter_mut().zip(frames.as_chunks().0) {
        let distance = call.builder.map(row!(distance), &[*lane, mean.form.lanes()[0], scale.form.lanes()[0]]);
        *lane = call.builder.or_zero(valid, distance);
    }
    Ok(lanes)
}

fn sums(terms: &[Lane]) -> Vec<Measure> {
    terms.iter().map(|&term| Measure::of(Statistic::Sum, double(term, Lane::TRUE))).collect()
}

/// The one lane of each of a program's inputs.
fn inputs(builder: &mut Builder) -> Vec<Lane> {
    (0..builder.shapes().len()).map(|input| builder.moved(Source::Input(input), None).form.lanes()[0]).collect()
}

/// A result that is null where the count, which is the first input, is null or below `least`.
fn result(builder: &mut Builder, value: Lane, least: u64) -> Vec<Vector> {
    let (count, least) = (builder.moved(Source::Input(0), None), builder.literal(least));
    let reaches = relate(builder, Relation::LessEqual, least, count.form.lanes()[0]);
    vec![double(value, builder.and(count.valid, reaches))]
}

/// The standardised moment of this order.
fn shape(grouped: Grouped, centres: &[Column], order: usize) -> Result<Column> {
    fn power_sums<const ORDER: usize>(call: &mut Call, frames: &[Vector]) -> Result<Vec<Measure>> {
        let distance = distances(call, frames)?;
        Ok(sums(&call.builder.apply::<4>(row!(powers), &distance)[..ORDER]))
    }
    let sums = grouped.measure(&frames(centres)?, if order == 3 { power_sums::<3> } else { power_sums::<4> })?;
    let (totals, biased) = ([&centres[..1], &sums].concat(), grouped.settings.flag("biased"));
    let moments = Projection::apply(&(order, biased), &totals, grouped.groups.len(), |&(order, biased), builder| {
        let arguments = [inputs(builder), vec![builder.constant(biased)]].concat();
        let moment = builder.map(if order == 3 { row!(skew) } else { row!(kurtosis) }, &arguments);
        result(builder, moment, if biased { 1 } else { order as u64 })
    });
    Ok(moments?.remove(0))
}

/// The covariance with this `ddof`, or else the correlation.
fn association(grouped: Grouped, centres: &[Column], ddof: Option<i64>) -> Result<Column> {
    fn cross_sums<const TERMS: usize>(call: &mut Call, frames: &[Vector]) -> Result<Vec<Measure>> {
        let distances = distances(call, frames)?;
        Ok(sums(&call.builder.apply::<5>(row!(cross_terms), &distances)[..TERMS]))
    }
    let frames = frames(centres)?;
    let sums = grouped.measure(&frames, if ddof.is_some() { cross_sums::<3> } else { cross_sums::<5> })?;
    let mut totals = [&centres[..1], &sums].concat();
    totals.extend(frames.into_iter().skip(1).step_by(2).filter(|_| ddof.is_some()));
    let results = Projection::apply(&ddof, &totals, grouped.groups.len(), |&ddof, builder| {
        let mut arguments = inputs(builder);
        arguments.extend(ddof.map(|ddof| builder.literal(ddof)));
        let value = builder.map(if ddof.is_some() { row!(covariance) } else { row!(correlation) }, &arguments);
        result(builder, value, ddof.unwrap_or(0).max(0) as u64 + 1)
    });
    Ok(results?.remove(0))
}
