//! Ranks, among all rows or within each group.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::sort::{FloatOrder, Ranking, SortKey, ranks};
use twinarrow_kernels::{Lane, Projection, Source, Vector, row};

use super::sort::{OVERRIDING_PLACEMENT, SORT_KEYS, key};
use crate::function::{Grouped, Request};
use crate::number::elementary::normal::normal_quantile;
use crate::{Datum, Function, OptionField, OptionsClass};

const INPUT: &[&str] = &["input"];

static RANK_OPTIONS: OptionsClass = OptionsClass {
    name: "RankOptions",
    positional: 1,
    fields: &[
        SORT_KEYS,
        OVERRIDING_PLACEMENT,
        OptionField::choice("tiebreaker", &["first", "min", "max", "dense"], "How equal values are ranked."),
    ],
};

static RANK_QUANTILE_OPTIONS: OptionsClass =
    OptionsClass { name: "RankQuantileOptions", positional: 1, fields: &[SORT_KEYS, OVERRIDING_PLACEMENT] };

static RANK_VALUES_OPTIONS: OptionsClass = OptionsClass {
    name: "RankValuesOptions",
    positional: 1,
    fields: &[
        OptionField::choice("method", &["average", "min", "max", "dense", "ordinal"], "How equal values are ranked."),
        OptionField::flag("descending", false, "Whether the greatest value has rank 1."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::window("rank", INPUT, "Number the rows from 1 in sorted order, nulls included.", |call| {
        rank_rows(call, ranking(call.settings.text("tiebreaker")))
    })
    .with_options(&RANK_OPTIONS)
    .with_special(arrays_only),
    Function::window(
        "rank_quantile",
        INPUT,
        "Find the share of rows that sort earlier, counting ties as half.",
        |call| rank_rows(call, Ranking::Quantile),
    )
    .with_options(&RANK_QUANTILE_OPTIONS)
    .with_special(arrays_only),
    Function::window("rank_normal", INPUT, "Find the standard normal value at each row's quantile rank.", rank_normal)
        .with_options(&RANK_QUANTILE_OPTIONS)
        .with_special(arrays_only),
    Function::window("rank_values", INPUT, "Rank as Polars does: null stays null, and NaN is greatest.", rank_values)
        .with_options(&RANK_VALUES_OPTIONS)
        .with_special(arrays_only),
];

fn arrays_only(request: Request) -> Result<Option<Datum>> {
    if let [Datum::Column(_)] = request.arguments { Ok(None) } else { Err(request.no_kernel()) }
}

fn ranking(name: &str) -> Ranking {
    match name {
        "min" => Ranking::Min,
        "max" => Ranking::Max,
        "dense" => Ranking::Dense,
        "average" => Ranking::Average,
        _ => Ranking::First,
    }
}

fn rank_rows(call: Grouped, ranking: Ranking) -> Result<Column> {
    ranks(call.groups, &[key(call.settings, &call.arguments[0], call.settings.sort_keys("sort_keys").first())], ranking)
}

fn rank_normal(call: Grouped) -> Result<Column> {
    let shares = rank_rows(call, Ranking::Quantile)?;
    let mut normal = Projection::apply(&(), from_ref(&shares), shares.len(), |(), builder| {
        let share = builder.moved(Source::Input(0), None).form.lanes();
        vec![Vector::plain(DataType::Float64, builder.map(row!(normal_quantile), &share), Lane::TRUE)]
    })?;
    Ok(normal.remove(0))
}

fn rank_values(call: Grouped) -> Result<Column> {
    let (values, descending) = (call.arguments[0].clone(), call.settings.flag("descending"));
    let key = SortKey { descending, floats: FloatOrder::NanGreatest, ..SortKey::ascending(values.clone()) };
    let ranks = ranks(call.groups, &[key], ranking(call.settings.text("method")))?;
    if !values.is_nullable() && !values.inherits_nulls() {
        return Ok(ranks);
    }
    let mut ranks = Projection::apply(&(), &[ranks, values], call.groups.rows(), |(), builder| {
        vec![Vector { valid: builder.decoded(Source::Input(1), None).valid, ..builder.moved(Source::Input(0), None) }]
    })?;
    Ok(ranks.remove(0))
}
