//! The queries that exercise what is not one function.

use arrow_schema::DataType;

use super::cases::Query;
use super::samples::{self, CHOICE, INDEX, MASK, Range};
use crate::{
    AsofOptions, ConcatOptions, Direction, Explode, Expr, JoinKind, JoinOptions, Keep, LazyFrame, SortKey, col, concat,
    len,
};

/// Each operator's name and queries.
pub fn all() -> Vec<(&'static str, Vec<Query>)> {
    vec![
        ("fused pipeline", fused()),
        ("group_by", group_by()),
        ("sort", sort()),
        ("numbers as text", vec![numbers_as_text()]),
        ("join", joins()),
        ("join_asof", asof_joins()),
        ("over", windows()),
        ("unique", unique()),
        ("concat and explode", vec![concat_and_explode()]),
    ]
}

fn query(build: impl Fn(LazyFrame) -> LazyFrame + Sync + 'static) -> Query {
    Box::new(move |frame| build(frame).collect())
}

fn wild(data_type: &DataType) -> Expr {
    col(samples::name(data_type, Range::Wild, 0))
}

fn finite(argument: usize) -> Expr {
    col(samples::name(&DataType::Float64, Range::Finite, argument))
}

fn everything() -> Vec<Expr> {
    samples::types().iter().map(wild).collect()
}

/// Each key type alone, and then several together.
fn key_sets() -> Vec<Vec<Expr>> {
    let keys: Vec<Expr> = samples::key_types().iter().map(wild).collect();
    keys.iter().map(|key| vec![key.clone()]).chain([[&keys[7..], &[col(INDEX)]].concat()]).collect()
}

fn fused() -> Vec<Query> {
    let product = || finite(0) * finite(1) + finite(0);
    vec![
        query(move |frame| frame.filter(col(MASK)).select(everything().into_iter().chain([product()]))),
        query(move |frame| frame.filter(finite(0).gt(0.0)).select([product().sum(), len()])),
    ]
}

fn group_by() -> Vec<Query> {
    key_sets().into_iter().map(|keys| query(move |frame| frame.group_by(keys.clone()).agg([len()]))).collect()
}

fn sort() -> Vec<Query> {
    let order = || [SortKey { by: col(INDEX), descending: true, nulls_last: true }, finite(1).into()];
    vec![
        query(move |frame| frame.sort(order()).select(everything())),
        query(move |frame| frame.sort(order()).slice(7, 100).select([finite(0)])),
    ]
}

fn numbers_as_text() -> Query {
    let numbers = samples::types().into_iter().filter(DataType::is_numeric);
    let reread: Vec<Expr> = numbers.map(|number| wild(&number).cast(DataType::Utf8, true).cast(number, true)).collect();
    query(move |frame| frame.select(reread.clone()))
}

/// The two sides of a join, which share some keys. The right one is short, since its keys repeat.
fn sides(frame: LazyFrame, keys: &[Expr]) -> (LazyFrame, LazyFrame) {
    let side = |value: Expr| frame.clone().select(keys.iter().cloned().chain([value]));
    (side(finite(0).alias("left")).slice(20, usize::MAX), side(finite(1).alias("right")).limit(50))
}

fn joins() -> Vec<Query> {
    use JoinKind::{Anti, Full, Inner, Left, Right, Semi};
    let kinds = [Inner, Left, Right, Full, Semi, Anti];
    let join = |(turn, keys): (usize, Vec<Expr>)| {
        let options = JoinOptions {
            nulls_equal: turn % 5 == 0,
            predicate: (turn % 4 == 1).then(|| col("left").lt(col("right"))),
            ..JoinOptions::new(kinds[turn % kinds.len()], keys.clone())
        };
        query(move |frame| {
            let (left, right) = sides(frame, &keys);
            left.join(right, options.clone())
        })
    };
    let fused = query(|frame| {
        let (left, right) = sides(frame, &[col(INDEX)]);
        let pairs = left.join(right, JoinOptions::new(Inner, [col(INDEX)]));
        pairs.filter(col("left").gt(col("right"))).group_by([col(INDEX)]).agg([col("right").sum()])
    });
    let cross = query(|frame| {
        let (left, right) = sides(frame, &[]);
        left.join_where(right, col("left").lt(col("right")))
    });
    key_sets().into_iter().enumerate().map(join).chain([fused, cross]).collect()
}

fn asof_joins() -> Vec<Query> {
    let join = |direction| {
        query(move |frame| {
            let (left, right) = sides(frame, &[col(INDEX), col(CHOICE)]);
            let (on, by) = (col(INDEX), vec![(col(CHOICE), col(CHOICE))]);
            let options =
                AsofOptions { by, direction, tolerance: Some(2i64.into()), ..AsofOptions::new(on.clone(), on) };
            left.sort([col(INDEX)]).join_asof(right.sort([col(INDEX)]), options)
        })
    };
    [Direction::Backward, Direction::Forward, Direction::Nearest].map(join).into()
}

fn windows() -> Vec<Query> {
    let centred = || finite(0) - finite(0).mean();
    let keys = || [wild(&DataType::Utf8), col(CHOICE)];
    vec![query(move |frame| frame.select([centred().over(keys()), len().over([col(INDEX)])]))]
}

fn unique() -> Vec<Query> {
    let keys = || vec![wild(&DataType::Utf8), col(INDEX)];
    let unique = |keep| query(move |frame| frame.unique(Some(keys()), keep).select([finite(0)]));
    [Keep::First, Keep::Last, Keep::None].map(unique).into()
}

fn concat_and_explode() -> Query {
    query(|frame| {
        let lists =
            samples::types().iter().filter(|data_type| matches!(data_type, DataType::List(_))).map(wild).next_back();
        let rows = frame.select([lists.expect("there is a list among the types").alias("items"), col(INDEX)]);
        let both = concat([rows.clone().filter(col(INDEX).gt(30)), rows], ConcatOptions::default());
        both.explode(["items"], Explode { empty_as_null: true, keep_nulls: true })
    })
}
