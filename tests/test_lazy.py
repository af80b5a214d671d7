"""Lazy plans against Polars. Each is written once, for either library."""

from datetime import date

import pyarrow as pa
import pytest

import twinarrow as ta
from support.generate import MANY_BLOCKS, column, few_distinct
from support.reference import plain

pl = pytest.importorskip("polars")

PLANS = {}


def plan(function):
    PLANS[function.__name__] = function
    return function


@plan
def untouched(lib, frame):
    return frame


@plan
def select_reorders_and_names(lib, frame):
    return frame.select("name", lib.col("a"), (lib.col("a") - lib.col("b")).alias("gap"), lib.col("b") * 2)


@plan
def with_columns_reads_the_old_values(lib, frame):
    return frame.with_columns(a=lib.col("b"), b=lib.col("a"), total=lib.col("a") + lib.col("b"))


@plan
def with_columns_in_sequence(lib, frame):
    return frame.with_columns(a=lib.col("a") + 1).with_columns(a=lib.col("a") * lib.col("a")).select("row", "a")


@plan
def literals_broadcast(lib, frame):
    return frame.select("row", seven=lib.lit(7), label=lib.lit("x"))


@plan
def filter_with_kleene_logic(lib, frame):
    return frame.filter(((lib.col("a") > 0) | ~(lib.col("x") < 0.5)) & lib.col("name").is_null()).select("row", "x")


@plan
def filter_on_strings_and_dates(lib, frame):
    return frame.filter((lib.col("name") >= "lane") & (lib.col("day") < date(1970, 2, 1))).select("row", "name")


@plan
def filter_sees_a_replaced_column(lib, frame):
    return frame.with_columns(a=-lib.col("a")).filter(lib.col("a") > 10).select("row", "a")


@plan
def filter_keeps_nothing(lib, frame):
    return frame.filter(lib.col("row") < 0).select("row", "name")


@plan
def when_then_otherwise(lib, frame):
    row = lib.col("row")
    return frame.select(out=lib.when(row < 10).then(lib.col("a")).when(row < 40).then(-1).otherwise(lib.col("b")))


@plan
def filter_then_aggregate(lib, frame):
    return frame.filter(lib.col("a") > 0).select(
        low=lib.col("x").min(), high=(lib.col("a") * lib.col("b")).max(), present=lib.col("b").count(), rows=lib.len()
    )


@plan
def arithmetic_on_aggregates(lib, frame):
    return frame.select(width=lib.col("a").max() - lib.col("a").min())


@plan
def group_by(lib, frame):
    aggregates = {"total": lib.col("row").sum(), "mean": lib.col("a").mean(), "rows": lib.len()}
    return frame.group_by("key").agg(**aggregates).sort("key", nulls_last=True)


@plan
def group_by_computed_and_string_keys(lib, frame):
    grouped = frame.with_columns(late=lib.col("row") > 30).group_by("late", "name").agg(lib.col("b").max())
    return grouped.sort(["late", "name"], nulls_last=True)


@plan
def filter_after_group_by(lib, frame):
    return frame.group_by("a").agg(rows=lib.len()).filter(lib.col("rows") > 1).sort("a", nulls_last=True)


@plan
def group_by_twice(lib, frame):
    sizes = frame.group_by("a").agg(size=lib.len())
    return sizes.group_by("size").agg(groups=lib.len()).sort("size")


@plan
def sort_by_columns_that_are_then_dropped(lib, frame):
    return frame.sort(["key", "row"], descending=[False, True], nulls_last=True).select("x")


@plan
def limit_then_filter(lib, frame):
    return frame.limit(40).filter(lib.col("a") > 0).select("row")


@plan
def filter_then_limit(lib, frame):
    return frame.filter(lib.col("a") > 0).limit(40).select("row")


@plan
def sort_then_limit(lib, frame):
    return frame.sort(["a", "row"], descending=True, nulls_last=True).limit(5).select("a", "row")


def make_table(rng, length):
    return pa.table(
        {
            "row": pa.array(range(length), pa.int64()),
            "key": few_distinct(rng, pa.int16(), length),
            "name": few_distinct(rng, pa.string(), length),
            "day": column(rng, pa.date32(), length, within=(-100, 100)),
            "a": column(rng, pa.int64(), length, within=(-100, 100)),
            "b": column(rng, pa.int64(), length, within=(-100, 100)),
            "x": column(rng, pa.float64(), length, within=(0, 1)),
        }
    )


@pytest.mark.parametrize("name", PLANS)
def test_plans_match_polars(run, rng, name):
    for length in [0, 65, MANY_BLOCKS]:
        table = make_table(rng, length)
        result = run(lambda table: PLANS[name](ta, ta.table(table).lazy()).collect(), table)
        expected = PLANS[name](pl, pl.from_arrow(plain(table)).lazy()).collect()
        assert result.column_names == expected.columns
        assert result.to_pydict() == expected.to_dict(as_series=False), f"{length} rows"
