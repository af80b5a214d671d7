//! What the selftest runs. A function's cases come from its declaration, so a new one needs no entry here.

use arrow_schema::DataType;

use super::samples::{self, INDEX, MASK, RANGES, Range};
use crate::{Expr, Function, Kind, LazyFrame, OptionKind, Options, Result, SortKey, Table, cast_options, col, len};

/// A query that any table of samples can answer.
pub type Query = Box<dyn Fn(LazyFrame) -> LazyFrame>;

/// The queries that exercise a function. None if it accepts no sample. `samples` are on the CPU, which is named.
pub fn of_function(function: &'static Function, samples: &Table) -> Vec<Query> {
    let (mut passing, mut failing) = (Vec::new(), None);
    for (variant, options) in option_sets(function).into_iter().enumerate() {
        let accepted =
            samples::types().into_iter().filter_map(|data_type| calls(function, &data_type, &options, samples));
        // Options seldom bear on more than one type, and each distinct kernel takes a compiler's time.
        let wanted = if variant == 0 || function.name == "cast" { usize::MAX } else { 1 };
        for by_range in accepted.take(wanted) {
            let runs = |call: &Expr| samples.lazy().select([call.clone()]).collect().is_ok();
            let (good, bad): (Vec<_>, Vec<_>) = by_range.into_iter().partition(runs);
            // One NaN decides a sum of the hardest values, so an aggregate takes the next range too.
            passing.extend(good.into_iter().take(if function.kind() == Kind::Aggregate { 2 } else { 1 }));
            failing = failing.or(bad.into_iter().next());
        }
    }
    if passing.is_empty() {
        return Vec::new();
    }
    let calls: Vec<Expr> = passing.into_iter().zip(0..).map(|(call, number)| labelled(call, number)).collect();
    let fused = calls.chunks(if function.kind() == Kind::Whole { 1 } else { 12 }).map(<[Expr]>::to_vec);
    let mut queries: Vec<Query> = Vec::new();
    for calls in fused.chain(failing.map(|call| vec![call])) {
        if function.kind() == Kind::Aggregate {
            let calls = calls.clone();
            queries.push(Box::new(move |frame| frame.group_by([col(INDEX)]).agg(calls.clone())));
        }
        queries.push(Box::new(move |frame| frame.select(calls.clone())));
    }
    queries
}

/// The queries that exercise what is not a function.
pub fn of_operators() -> Vec<(&'static str, Vec<Query>)> {
    let wild = || samples::types().into_iter().map(|data_type| col(samples::name(&data_type, Range::Wild, 0)));
    let [x, y] = [0, 1].map(|argument| col(samples::name(&DataType::Float64, Range::Finite, argument)));
    let (product, positive) = (x.clone() * y.clone() + x.clone(), x.gt(0.0));
    let total = product.clone().sum();
    let fused: Vec<Query> = vec![
        Box::new(move |frame| frame.filter(col(MASK)).select(wild().chain([product.clone()]))),
        Box::new(move |frame| frame.filter(positive.clone()).select([total.clone(), len()])),
    ];
    let key_sets = || wild().map(|key| vec![key]).chain([wild().skip(7).chain([col(INDEX)]).collect()]);
    let group_by =
        |keys: Vec<Expr>| Box::new(move |frame: LazyFrame| frame.group_by(keys.clone()).agg([len()])) as Query;
    let keys = [SortKey { by: col(INDEX), descending: true, nulls_last: true }, y.into()];
    let sort: Query = Box::new(move |frame| frame.sort(keys.clone()).slice(7, 1000).select(wild()));
    vec![("fused pipeline", fused), ("group_by", key_sets().map(group_by).collect()), ("sort", vec![sort])]
}

fn labelled(call: Expr, number: usize) -> Expr {
    let label = format!("{number}: {call}");
    call.alias(label)
}

/// The defaults, then each other setting of one option. A type, which has no default, takes several.
fn option_sets(function: &Function) -> Vec<Options> {
    let fields = function.options.map_or(&[][..], |class| class.fields);
    if fields.iter().any(|field| field.kind == OptionKind::Type) {
        let targets = samples::types().into_iter().filter(|target| target.is_numeric());
        return targets.map(|target| cast_options(target, false)).chain([cast_options(DataType::Int8, true)]).collect();
    }
    let mut sets = vec![Options::default()];
    for field in fields {
        let values = match field.kind {
            OptionKind::Bool => vec![false.into(), true.into()],
            OptionKind::Int => vec![2.into()],
            OptionKind::Choice(choices) => choices.iter().map(|&choice| choice.into()).collect(),
            _ => Vec::new(),
        };
        let changed = values.into_iter().filter(|value| Some(value) != field.default.as_ref());
        sets.extend(changed.map(|value| Options::default().with(field.name, value)));
    }
    sets
}

/// A call for each range, if the function takes this type: alone, after a condition, or before a mask or indices.
fn calls(function: &'static Function, data_type: &DataType, options: &Options, samples: &Table) -> Option<Vec<Expr>> {
    let arity = function.arguments.len();
    let call = |special: Option<(usize, &str)>, range| -> Result<Expr> {
        let argument = |place| match special {
            Some((special_place, name)) if special_place == place => col(name),
            _ => col(samples::name(data_type, range, place)),
        };
        Expr::apply(function, (0..arity).map(argument).collect(), options.clone())
    };
    let specials = match function.kind() {
        Kind::Whole if arity > 1 => [Some((1, MASK)), Some((1, INDEX))],
        _ => [None, Some((0, MASK)).filter(|_| arity > 2)],
    };
    specials.into_iter().find_map(|special| {
        let calls = RANGES.into_iter().map(|range| call(special, range)).collect::<Result<Vec<_>>>().ok()?;
        samples.lazy().select([calls[0].clone()]).collect_schema().is_ok().then_some(calls)
    })
}
