"""Windows, nested and filtered aggregates, and Polars' spellings, against Polars."""

import pyarrow as pa
import pytest

import twinarrow as ta
from support.generate import column

pl = pytest.importorskip("polars")

# Each takes the library, two integer columns and a float column.
AGGREGATES = {
    "mean": lambda lib, a, b, x: x.mean(),
    "len": lambda lib, a, b, x: lib.len(),
    "first": lambda lib, a, b, x: a.first(),
    "last_valid": lambda lib, a, b, x: a.last(ignore_nulls=True),
    "n_unique": lambda lib, a, b, x: a.n_unique(),
    "median": lambda lib, a, b, x: x.median(),
    "quantile": lambda lib, a, b, x: x.quantile(0.5),
    "linear_quantile": lambda lib, a, b, x: x.quantile(0.3, "linear"),
    "arg_max": lambda lib, a, b, x: x.arg_max(),
    "any": lambda lib, a, b, x: (a > 8).any(),
    "all": lambda lib, a, b, x: (a > 0).all(ignore_nulls=False),
    "skew": lambda lib, a, b, x: x.skew(bias=False),
    "kurtosis": lambda lib, a, b, x: x.kurtosis(fisher=False),
    "cov": lambda lib, a, b, x: lib.cov(a, x),
    "corr": lambda lib, a, b, x: lib.corr("b", "x"),
    "squares": lambda lib, a, b, x: (x - x.mean()).pow(2).sum(),
    "twice_nested": lambda lib, a, b, x: (x * (x - x.min()).max()).mean() + a.max(),
    "of_a_window": lambda lib, a, b, x: a.cum_sum().max(),
    "filtered": lambda lib, a, b, x: (a.filter(b > 3) * 2).max(),
    "filtered_by_an_aggregate": lambda lib, a, b, x: x.filter(a == a.max()).mean(),
    "filtered_twice": lambda lib, a, b, x: (x.filter(b > 3) - x.filter(b > 3).mean()).abs().max(),
    "filtered_len": lambda lib, a, b, x: a.filter(b > 8).len(),
    "filtered_first": lambda lib, a, b, x: a.filter(b > 3).first(),
    "filtered_n_unique": lambda lib, a, b, x: a.filter(b > 8).n_unique(),
    "filtered_arg_min": lambda lib, a, b, x: x.filter(b > 3).arg_min(),
    "without_nulls": lambda lib, a, b, x: a.drop_nulls().last(),
}

WINDOWS = {
    "cum_sum": lambda lib, a, b, x: a.cum_sum(),
    "reverse": lambda lib, a, b, x: x.cum_max(reverse=True),
    "diff": lambda lib, a, b, x: a.diff(2),
    "shift": lambda lib, a, b, x: a.shift(-1),
    "rolling": lambda lib, a, b, x: x.rolling_mean(3, min_samples=1),
    "rank": lambda lib, a, b, x: a.rank(),
    "dense_rank": lambda lib, a, b, x: a.rank("dense", descending=True),
    "forward_fill": lambda lib, a, b, x: a.forward_fill(),
    "backward_fill": lambda lib, a, b, x: a.backward_fill(),
    "is_first_distinct": lambda lib, a, b, x: a.is_first_distinct(),
    "is_last_distinct": lambda lib, a, b, x: a.is_last_distinct(),
    "is_duplicated": lambda lib, a, b, x: (a * b).is_duplicated(),
    "mixed": lambda lib, a, b, x: (a.cum_sum() - a.mean()).shift() + b,
}

CONTEXTS = {
    "select": lambda frame, expr: frame.select(out=expr),
    "over": lambda frame, expr: frame.select(out=expr.over("k")),
    "over_in_order": lambda frame, expr: frame.select(out=expr.over("k", order_by="turn", descending=True)),
    "agg": lambda frame, expr: frame.group_by("k", maintain_order=True).agg(out=expr),
}


def make_table(rng, length=400):
    columns = {name: column(rng, pa.int64(), length, within=(0, 9)) for name in ["k", "a", "b"]}
    return pa.table({**columns, "x": column(rng, pa.float64(), length, within=(0, 1)), "turn": rng.permutation(length)})


def assert_matches_polars(table, context, build, collect=lambda frame: pa.table(frame().collect())):
    def query(lib, frame):
        return CONTEXTS[context](frame.filter(lib.col("turn") > 20), build(lib, *map(lib.col, "abx")))

    expected = query(pl, pl.from_arrow(table).lazy()).collect()["out"].to_list()
    assert collect(lambda: query(ta, ta.table(table).lazy()))["out"].to_pylist() == pytest.approx(expected), context


@pytest.mark.parametrize("name", AGGREGATES)
def test_aggregates_in_every_context(rng, name):
    for context in CONTEXTS:
        assert_matches_polars(make_table(rng), context, AGGREGATES[name])


@pytest.mark.parametrize("name", WINDOWS)
def test_windows_in_every_context(rng, name):
    for context in ["select", "over", "over_in_order"]:
        assert_matches_polars(make_table(rng), context, WINDOWS[name])


@pytest.mark.parametrize(("context", "build"), [("agg", AGGREGATES["squares"]), ("over_in_order", WINDOWS["mixed"])])
def test_every_device_gives_the_same_bits(run, rng, context, build):
    assert_matches_polars(make_table(rng), context, build, lambda frame: run(lambda: frame().collect()))


def test_a_filtered_aggregate_fuses_and_cannot_fail_on_the_rows_that_it_drops(device):
    x = ta.col("x")
    query = ta.table({"k": [1, 1, 2], "x": [2, 0, 3]}).lazy().group_by("k").agg((6 / x.filter(x != 0)).sum())
    assert query.explain().count("pipeline") == 1
    assert query.collect().columns[1].to_pylist() == [3, 2]


def test_calls_with_one_window_share_a_pass():
    x = ta.col("x")
    query = ta.table({"k": [1], "x": [2]}).lazy().select(((x - x.mean()) / x.std()).over("k"), top=x.max().over("k"))
    assert query.explain().split("\n@")[0].count("window") == 3


def test_a_function_of_whole_columns_is_refused_within_groups():
    frame, distinct = ta.table({"k": [1], "x": [2]}).lazy(), ta.col("x").sort_indices().max()
    some = ta.col("x").drop_nulls().implode()
    for query in [frame.group_by("k").agg(distinct), frame.select(distinct.over("k")), frame.group_by("k").agg(some)]:
        with pytest.raises(NotImplementedError, match="within groups"):
            query.collect()
