"""Ranks against pyarrow and Polars, among all rows and within groups."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, MANY_BLOCKS, chunked, column, few_distinct
from support.order import LENGTHS, on_cpu
from support.reference import expect

TIEBREAKERS = ["first", "min", "max", "dense"]
METHODS = ["average", "min", "max", "dense", "ordinal"]


def assert_ranks_match(run, values, sort_keys="ascending"):
    for tiebreaker in TIEBREAKERS:
        options = {"sort_keys": sort_keys, "tiebreaker": tiebreaker}
        assert_same(run(tc.rank, values, **options), expect("rank", values, **options), f"{options} of {len(values)}")
    assert_same(run(tc.rank_quantile, values, sort_keys), expect("rank_quantile", values, sort_keys=sort_keys))


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_type_in_every_direction(rng, dtype):
    values = chunked(rng, column(rng, dtype))
    for keys in ["ascending", "descending", [("", "ascending", "at_start")], [("", "descending", "at_start")]]:
        assert_ranks_match(on_cpu, values, keys)


@pytest.mark.parametrize("dtype", [pa.float64(), pa.string()], ids=str)
def test_every_length(run, rng, dtype):
    for length in LENGTHS:
        assert_ranks_match(run, column(rng, dtype, length))


def test_runs_of_every_size(run, rng):
    distinct = rng.permutation(LENGTHS[-1])
    for values in [
        distinct,
        distinct // 3,
        distinct // 1500,
        distinct * 0,
        np.sort(distinct) // 70,
        -np.sort(distinct),
    ]:
        assert_ranks_match(run, pa.array(values, pa.float64()))


def test_dictionaries_and_structs_rank_as_their_values(run):
    codes = pa.DictionaryArray.from_arrays([2, 0, 1, 3, None], ["b", None, "b", "a"])
    assert run(tc.rank, codes, tiebreaker="min").to_pylist() == [2, 2, 4, 1, 4]
    structs = pa.array([{"a": 1, "b": 2}, None, {"a": 1, "b": 0}, {"a": 1, "b": 2}])
    assert run(tc.rank, structs, tiebreaker="dense").to_pylist() == [2, 3, 1, 2]


def test_rank_normal_is_as_near_as_the_logarithm_allows(run, rng):
    values = pa.array(rng.integers(0, MANY_BLOCKS, MANY_BLOCKS))
    np.testing.assert_allclose(run(tc.rank_normal, values), expect("rank_normal", values), rtol=2e-15, atol=0)


@pytest.mark.parametrize("groups", [1, 7, 3000])
def test_ranks_within_groups_match_polars(run, rng, groups):
    table = pa.table({"k": rng.integers(0, groups, 5000), "v": few_distinct(rng, pa.float64(), 5000, 40)})
    for descending in [False, True]:
        ours = {name: ta.col("v").rank_values(name, descending=descending).over("k") for name in METHODS}
        theirs = {name: pl.col("v").rank(name, descending=descending).over("k") for name in METHODS}
        actual = run(lambda ours=ours: ta.table(table).lazy().select(**ours).collect())
        assert actual.to_pydict() == pl.DataFrame(table).select(**theirs).to_dict(as_series=False)


def test_quantile_ranks_are_shares_of_each_group(run):
    table = ta.table({"k": [1, 2, 1, 1, 1], "v": [5.0, 5.0, None, 3.0, 5.0]})
    actual = run(lambda: table.lazy().select(r=ta.col("v").rank_quantile().over("k")).collect())
    assert actual["r"].to_pylist() == [0.5, 0.5, 0.875, 0.125, 0.5]
