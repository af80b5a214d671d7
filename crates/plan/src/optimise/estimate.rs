//! Guesses at numbers of rows and at costs, from what was [measured](super::measure) of the sources, or else from
//! their lengths and the forms of predicates.

use crate::catalog::Catalog;
use crate::expr::Fold;
use crate::logical::{Id, Ids, Join, Node, Op};
use crate::{Expr, JoinKind, recurse};

/// The share of its rows that a grouping by keys that were not measured is taken to leave.
const GROUPS: f64 = 0.25;

/// A sample of distinct keys shows at least this many values for each row.
const NEARLY_ALL: f64 = 0.9;

/// The length of a list.
const ITEMS: f64 = 4.0;

/// How many times as long a call on a string takes as one on a number.
const TEXT_COST: f64 = 8.0;

/// The rows of `node`, given those of the shared subplans.
pub(super) fn rows_of(node: &Node, shared: &[f64], catalog: &Catalog) -> f64 {
    let inputs: Vec<f64> = recurse(|| node.inputs.iter().map(|input| rows_of(input, shared, catalog)).collect());
    rows(&node.op, &inputs, shared, catalog)
}

/// The rows of `op`, from those of its inputs and of the shared subplans.
pub(super) fn rows(op: &Op, inputs: &[f64], shared: &[f64], catalog: &Catalog) -> f64 {
    let rows = match op {
        Op::Scan { source, .. } => source.rows() as f64,
        Op::Shared { index, .. } => shared[*index],
        Op::Filter(predicates) => inputs[0] * selectivity(predicates, catalog),
        Op::Aggregate { keys, .. } if keys.is_empty() => 1.0,
        Op::Aggregate { keys, .. } => groups(keys.iter().map(|key| key.0), inputs[0], catalog),
        Op::Unique { keys, .. } => groups(keys.iter().copied(), inputs[0], catalog),
        Op::Sort { limit: Some(limit), .. } => inputs[0].min(*limit as f64),
        Op::Slice(slice) => inputs[0].min(slice.len as f64),
        Op::Explode { .. } => inputs[0] * ITEMS,
        Op::Concat(_) => inputs.iter().sum(),
        Op::Join(join) => joined(join, [inputs[0], inputs[1]], catalog),
        _ => inputs[0],
    };
    rows.max(1.0)
}

fn groups(keys: impl Iterator<Item = Id>, rows: f64, catalog: &Catalog) -> f64 {
    keys.map(|key| catalog.distinct(key)).product::<Option<f64>>().map_or(rows * GROUPS, |groups| groups.min(rows))
}

fn joined(join: &Join, [left, right]: [f64; 2], catalog: &Catalog) -> f64 {
    let values =
        join.keys.iter().map(|&(one, other)| shared_values([(one, left), (other, right)].into_iter(), catalog));
    let pairs = matches(&join.keys, values.product(), [left, right], catalog) * selectivity(&join.predicates, catalog);
    match join.kind {
        JoinKind::Inner => pairs,
        JoinKind::Left => pairs.max(left),
        JoinKind::Right => pairs.max(right),
        JoinKind::Full => pairs.max(left).max(right),
        JoinKind::Semi => pairs.min(left),
        JoinKind::Anti => (left - pairs).max(left * 0.2),
    }
}

/// The pairs of rows whose keys match, if the keys together can take this many `values`.
///
/// Keys are taken to identify the rows of the smaller of their sources, so they have no more values than that has rows.
pub(super) fn matches(keys: &[(Id, Id)], values: f64, [left, right]: [f64; 2], catalog: &Catalog) -> f64 {
    let [of_left, of_right] = key_sources(keys, [left, right], catalog);
    left * right / values.min(of_left).min(of_right).max(1.0)
}

/// Whether the keys of each of a join's inputs, which have these `rows`, seem to be distinct.
pub(super) fn distinct_sides(join: &Join, inputs: &[Node], rows: [f64; 2], catalog: &Catalog) -> [bool; 2] {
    let sources = key_sources(&join.keys, rows, catalog);
    let keys: [Ids; 2] = join.keys.iter().copied().collect::<(Ids, Ids)>().into();
    [0, 1].map(|side| {
        let values: f64 = keys[side].iter().map(|&key| values(key, rows[side], catalog)).product();
        let (own, other) = (sources[side], sources[1 - side]);
        (own < other && rows[side] <= own && values >= own * NEARLY_ALL) || is_grouped_by(&inputs[side], &keys[side])
    })
}

/// Whether no two rows of a node have the same `keys`, because of how it ends.
fn is_grouped_by(mut node: &Node, keys: &Ids) -> bool {
    loop {
        match &node.op {
            Op::Filter(_) | Op::Compute(_) => node = &node.inputs[0],
            Op::Aggregate { keys: own, .. } => return own.iter().all(|(key, _)| keys.contains(key)),
            Op::Unique { keys: own, .. } => return own.iter().all(|key| keys.contains(key)),
            _ => return false,
        }
    }
}

/// For each side, the rows of the largest source that its keys come from.
fn key_sources(keys: &[(Id, Id)], [left, right]: [f64; 2], catalog: &Catalog) -> [f64; 2] {
    keys.iter().fold([1.0; 2], |[one, other], &(left_key, right_key)| {
        [one.max(source_rows(left_key, left, catalog)), other.max(source_rows(right_key, right, catalog))]
    })
}

/// The rows of a column's source, or else those that it has now.
fn source_rows(column: Id, rows: f64, catalog: &Catalog) -> f64 {
    catalog.source_rows(column).map_or(rows, |rows| rows.max(1) as f64)
}

/// The different values that a column has before any filter. It has this many `rows` now.
pub(super) fn values(column: Id, rows: f64, catalog: &Catalog) -> f64 {
    catalog.distinct(column).unwrap_or_else(|| source_rows(column, rows, catalog))
}

/// The values from which some keys that are joined draw theirs. Each comes with its rows.
pub(super) fn shared_values(keys: impl Iterator<Item = (Id, f64)> + Clone, catalog: &Catalog) -> f64 {
    let most_measured = keys.clone().filter_map(|(key, _)| catalog.distinct(key)).reduce(f64::max);
    keys.map(|(key, rows)| source_rows(key, rows, catalog)).fold(most_measured.unwrap_or(f64::MAX), f64::min)
}

/// The work that a predicate which passes this `share` takes for each row that it drops. Filters are quickest in this
/// order. Reading a column is one unit of work, and so is a call on numbers.
pub(super) fn cost_of_dropping(predicate: &Expr, share: f64, catalog: &Catalog) -> f64 {
    let is_text = |id| catalog.data_type(id).is_ok_and(|found| found.is_string() || found.is_binary());
    let mut cost = 0.0;
    Fold::default().run(predicate, |expr, _| match expr.arguments() {
        [] => cost += f64::from(expr.id().is_some()),
        arguments => cost += if arguments.iter().filter_map(Expr::id).any(is_text) { TEXT_COST } else { 1.0 },
    });
    cost / (1.0 - share)
}

/// The share of rows that pass.
pub(super) fn selectivity(predicates: &[Expr], catalog: &Catalog) -> f64 {
    let mut fold = Fold::down_to(|expr| !["and_kleene", "or_kleene", "invert"].iter().any(|name| expr.calls(name)));
    let share = |expr: &Expr, of: Vec<f64>| match expr.function().map_or("", |(function, _)| function.name) {
        "and_kleene" => of[0] * of[1],
        "or_kleene" => of[0] + of[1] - of[0] * of[1],
        "invert" => 1.0 - of[0],
        "equal"
        | "is_null"
        | "match_like"
        | "match_substring"
        | "match_substring_regex"
        | "starts_with"
        | "ends_with" => 0.1,
        "is_in" => 0.2,
        "not_equal" | "is_valid" => 0.9,
        _ => 0.4,
    };
    predicates.iter().map(|predicate| catalog.share(predicate).unwrap_or_else(|| fold.run(predicate, share))).product()
}
