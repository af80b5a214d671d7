"""Eager `group_by`: pyarrow's values, in order of first appearance."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support import exact
from support.compare import assert_same, canonical_nans
from support.generate import ALL_TYPES, FLOATS, LENGTHS, MANY_BLOCKS, column, few_distinct
from support.groups import aggregate, rows_by_group, values_by_group
from support.reference import plain, take_rows

SUM_AND_COUNT = [("v", "sum"), ([], "count_all")]


def assert_matches_pyarrow(run, table, keys, aggregations):
    result = run(aggregate, table, keys, aggregations)

    groups = rows_by_group(table, keys)
    group_of_row = np.empty(len(table), np.int64)
    for group, rows in enumerate(groups):
        group_of_row[rows] = group
    numbered = plain(table.drop_columns(keys)).append_column("group", pa.array(group_of_row))
    values = numbered.group_by("group").aggregate(aggregations).sort_by("group").drop_columns("group")
    first_rows = take_rows(table.select(keys), pa.array([rows[0] for rows in groups], pa.int64()))

    assert result.column_names == keys + values.column_names
    assert_same(result.select(values.column_names), values, f"{len(table)} rows")
    for name in keys:
        assert_same(as_key(result[name]), as_key(first_rows[name]), f"key {name!r} of {len(table)} rows")


def as_key(values):
    """Either zero may stand for the group of both, and any NaN for the group of all."""
    return canonical_nans(pc.add(values, pa.scalar(0, values.type))) if values.type in FLOATS else values


def with_values(rng, **keys):
    length = len(next(iter(keys.values())))
    return pa.table({**keys, "v": column(rng, pa.int32(), length)})


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_key_type(run, rng, dtype):
    assert_matches_pyarrow(run, with_values(rng, k=column(rng, dtype)), ["k"], SUM_AND_COUNT)


@pytest.mark.parametrize("dtype", [pa.int16(), pa.int64(), pa.string()], ids=str)
def test_every_length(run, rng, dtype):
    for length in LENGTHS:
        assert_matches_pyarrow(run, with_values(rng, k=few_distinct(rng, dtype, length)), ["k"], SUM_AND_COUNT)


KEY_SHAPES = {
    "one group": lambda rng, size: np.full(size, -3),
    "small range": lambda rng, size: rng.integers(-500, 500, size),
    "small range at the top": lambda rng, size: 2**63 - 1 - rng.integers(0, 10, size),
    "larger than shared memory": lambda rng, size: rng.integers(0, 100_000, size),
    "all distinct": lambda rng, size: rng.permutation(size) * 1_000_003,
    "equal low bits": lambda rng, size: rng.integers(-2000, 2000, size) << 40,
    "both extremes": lambda rng, size: rng.choice([-(2**63), -1, 0, 2**63 - 1], size),
    "one hot key": lambda rng, size: np.where(rng.random(size) < 0.95, 7, rng.integers(0, 2**62, size)),
    "one late outlier": lambda rng, size: np.append(rng.integers(0, 10, size - 1), 2**50),
    "sorted runs": lambda rng, size: np.arange(size) // 100,
}


@pytest.mark.parametrize("shape", KEY_SHAPES)
def test_key_distributions(run, rng, shape):
    assert_matches_pyarrow(run, with_values(rng, k=KEY_SHAPES[shape](rng, MANY_BLOCKS)), ["k"], SUM_AND_COUNT)


@pytest.mark.parametrize(
    "dtypes",
    [
        [pa.int8(), pa.bool_()],
        [pa.int64(), pa.int64()],
        [pa.string_view(), pa.string_view()],
        [pa.date32(), pa.string(), pa.float64(), pa.decimal128(38, 10)],
    ],
    ids=lambda dtypes: "-".join(map(str, dtypes)),
)
def test_several_keys(run, rng, dtypes):
    keys = {f"k{position}": few_distinct(rng, dtype, 5000, distinct=6) for position, dtype in enumerate(dtypes)}
    assert_matches_pyarrow(run, with_values(rng, **keys), list(keys), SUM_AND_COUNT)


def test_keys_do_not_run_together(run):
    table = pa.table({"a": ["ab", "a", "", None, "ab"], "b": ["c", "bc", None, "", "c"]})
    assert run(aggregate, table, ["a", "b"], [([], "count_all")])["count_all"].to_pylist() == [2, 1, 1, 1]


def test_both_zeros_are_one_key_and_so_are_all_nans(run):
    other_nan = np.uint64(0xFFF8_0000_0000_0123).view(np.float64)
    table = pa.table({"k": np.array([0.0, -0.0, np.nan, -0.0, 7.0, other_nan])})
    assert run(aggregate, table, ["k"], [([], "count_all")])["count_all"].to_pylist() == [3, 2, 1]


def test_no_aggregates_gives_the_distinct_keys(run):
    assert run(aggregate, pa.table({"k": [3, None, 1, 3, None]}), "k", []).to_pydict() == {"k": [3, None, 1]}


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_TYPES if dtype not in [*FLOATS, pa.string_view()]], ids=str)
def test_extremes_and_count_of_every_type(run, rng, dtype):
    table = pa.table({"k": rng.integers(0, 300, 1025), "v": column(rng, dtype)})
    assert_matches_pyarrow(run, table, ["k"], [("v", "min"), ("v", "max"), ("v", "count")])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_extremes(run, rng, dtype):
    table = pa.table({"k": rng.integers(0, 2000, 5000), "v": column(rng, dtype, 5000)})
    result = run(aggregate, table, ["k"], [("v", "min"), ("v", "max")])
    for function in ["min", "max"]:
        expected = pa.array(map(exact.BY_NAME[function], values_by_group(table, ["k"], "v")), dtype)
        assert_same(canonical_nans(result[f"v_{function}"]), expected, function)


@pytest.mark.parametrize("dtype", [pa.int8(), pa.uint32(), pa.decimal128(15, 2), pa.decimal128(30, 10)], ids=str)
def test_sum_mean_and_min_max(run, rng, dtype):
    table = pa.table({"k": rng.integers(0, 300, 1025), "v": column(rng, dtype)})
    assert_matches_pyarrow(run, table, ["k"], [("v", "sum"), ("v", "mean"), ("v", "min_max")])


@pytest.mark.parametrize(
    "aggregation",
    [
        ("v", "sum", pc.ScalarAggregateOptions(min_count=0)),
        ("v", "sum", pc.ScalarAggregateOptions(min_count=3)),
        ("v", "max", pc.ScalarAggregateOptions(skip_nulls=False)),
        ("v", "count", pc.CountOptions("only_null")),
        ("v", "count", pc.CountOptions("all")),
    ],
    ids=lambda aggregation: f"{aggregation[1]}-{aggregation[2]}",
)
def test_options(run, rng, aggregation):
    assert_matches_pyarrow(run, with_values(rng, k=rng.integers(0, 400, 1025)), ["k"], [aggregation])


def test_only_a_groups_own_final_sum_has_to_fit(run):
    high = 2**63 - 1
    table = pa.table({"k": [0, 1, 0, 0], "v": [high, high, high, -high]})
    assert run(aggregate, table, ["k"], [("v", "sum")])["v_sum"].to_pylist() == [high, high]
    with pytest.raises(pa.ArrowInvalid, match=r"(?i)overflow"):
        run(aggregate, table.slice(0, 3), ["k"], [("v", "sum")])
