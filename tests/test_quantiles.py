"""Quantiles, modes and winsorizing against pyarrow, of whole columns and of each group."""

import math

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.generate import NUMBERS, chunked, column, few_distinct
from support.order import LENGTHS, SAMPLED, on_cpu, rows_to_sample
from support.reference import expect

INTERPOLATIONS = ["linear", "lower", "higher", "nearest", "midpoint"]
SHARES = [0, 0.1, 0.5, 0.999, 1]
TYPES = [*NUMBERS, pa.decimal128(15, 0), pa.decimal128(38, 0)]


def assert_equal(actual, expected, where=""):
    """Which of two zeros pyarrow picks depends on its selection algorithm."""
    assert actual.type == expected.type
    if pa.types.is_floating(expected.type):
        actual, expected = (canonical_nans(pc.add(side, pa.scalar(0, side.type))) for side in (actual, expected))
    assert_same(actual, expected, where)


def assert_quantiles_match(run, values, shares=SHARES, **options):
    for interpolation in INTERPOLATIONS:
        given = {"q": shares, "interpolation": interpolation, **options}
        assert_equal(run(tc.quantile, values, **given), expect("quantile", values, **given), f"{given} {len(values)}")


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_type(rng, dtype):
    small = column(rng, dtype, within=(0, 10**9) if pa.types.is_decimal(dtype) else None)
    for values in [small, chunked(rng, small.take(rng.integers(0, len(small), SAMPLED)))]:
        assert_quantiles_match(on_cpu, values)
        assert_equal(
            on_cpu(tc.winsorize, values, 0.2, 0.9), expect("winsorize", values, lower_limit=0.2, upper_limit=0.9)
        )
        actual, expected = on_cpu(tc.mode, values, 5), expect("mode", values, n=5)
        assert_equal(actual.field("mode"), expected.field("mode"))
        assert_same(actual.field("count"), expected.field("count"))


@pytest.mark.parametrize("nulls", [0.2, 1])
def test_every_length(run, rng, nulls):
    for length in LENGTHS:
        assert_quantiles_match(run, column(rng, pa.float64(), length, nulls=nulls))


def test_many_rows(run, rng, device):
    rows = rows_to_sample(device)
    values = pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.1)
    assert_same(run(tc.quantile, values, [0.3, 1]), pc.quantile(values, [0.3, 1]))


def test_many_quantiles_and_few_values(rng):
    assert_quantiles_match(on_cpu, column(rng, pa.float64(), SAMPLED), np.linspace(0, 1, 41).tolist())
    for nulls in [0.9999, 1]:
        assert_quantiles_match(on_cpu, column(rng, pa.float64(), SAMPLED, nulls=nulls))


def test_nearest_takes_the_even_place_on_a_tie(run):
    assert run(tc.quantile, pa.array([10.0, 70.0]), 0.5, interpolation="nearest").to_pylist() == [10.0]
    assert run(tc.quantile, pa.array([1.0, 2.0, 3.0, 4.0]), 0.5, interpolation="nearest").to_pylist() == [3.0]


@pytest.mark.parametrize("options", [{"skip_nulls": False}, {"min_count": 4}, {"min_count": 5}], ids=str)
def test_null_rules(run, options):
    for values in [pa.array([1.0, math.nan, None, 2.0, 2.0]), pa.array([1.0, math.nan, 2.0, 2.0])]:
        assert_quantiles_match(run, values, **options)
        assert_same(run(tc.mode, values, **options), pc.mode(values, **options))
        assert_same(run(tc.approximate_median, values, **options), pc.approximate_median(values, **options))


def test_tdigest_and_the_medians_are_exact(run, rng):
    values = column(rng, pa.float64(), within=(-5, 5))
    assert_same(run(tc.tdigest, values, SHARES), expect("quantile", values, q=SHARES))
    for median in [tc.median, tc.approximate_median]:
        assert_same(run(median, values), expect("quantile", values)[0])


@pytest.mark.parametrize("share", [-0.1, 1.5, math.nan])
def test_a_share_out_of_range_raises(run, share):
    with pytest.raises(pa.ArrowInvalid, match="between 0 and 1"):
        run(tc.quantile, pa.array([1.0]), share)


def test_modes_go_by_count_and_then_by_value(run):
    values = pa.array([3.0, None, math.nan, None, None, -1.0, 3.0, math.nan, 7.0, -1.0])
    assert_same(run(tc.mode, values, 9), pc.mode(values, 9))
    assert_same(run(tc.mode, values[:0]), pc.mode(values[:0]))
    assert run(tc.mode, pa.array(["b", "a", "b"]).dictionary_encode()).to_pylist() == [{"mode": "b", "count": 2}]


def test_winsorize_keeps_the_nulls_of_a_slice(run):
    values = pa.array([None, 9.0, None, 3.0, None, 5.0, 8.0]).slice(3)
    assert run(tc.winsorize, values, 0.0, 1.0).to_pylist() == [3.0, None, 5.0, 8.0]
    assert run(tc.winsorize, values[1:2], 0.0, 1.0).to_pylist() == [None]


@pytest.mark.parametrize("groups", [1, 9, 700])
def test_each_group_is_as_if_alone(run, rng, groups):
    keys, values = rng.integers(0, groups, 1000), few_distinct(rng, pa.int32(), 1000, 30)
    frame, v = ta.table({"k": keys, "v": values}).lazy(), ta.col("v")
    aggregates = {"t": v.tdigest([0.2, 0.7]), "m": v.mode()}
    actual = run(lambda: frame.group_by("k").agg(**aggregates, median=v.approximate_median(skip_nulls=False)).collect())
    clipped = run(lambda: frame.select(w=v.winsorize(0.25, 0.8).over("k")).collect())["w"]
    assert actual["k"].to_pylist() == list(dict.fromkeys(keys))
    for row in actual.to_pylist():
        is_own = pa.array(keys == row["k"])
        own = values.filter(is_own)
        assert row["t"] == pc.quantile(own, [0.2, 0.7]).to_pylist()
        assert row["median"] == pc.quantile(own, skip_nulls=False)[0].as_py()
        assert row["m"] == next((mode["mode"] for mode in pc.mode(own).to_pylist()), None)
        assert_same(clipped.filter(is_own), pc.winsorize(own, 0.25, 0.8))


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_quantile_value_matches_polars(run, rng, interpolation):
    numbers = np.where(rng.random(SAMPLED) < 0.05, np.nan, rng.integers(0, 1000, SAMPLED))
    table = pa.table({"k": rng.integers(0, 9000, SAMPLED), "v": pa.array(numbers, mask=rng.random(SAMPLED) < 0.1)})
    ours, theirs = ta.col("v").quantile_value(0.5, interpolation), pl.col("v").quantile(0.5, interpolation)
    actual = run(lambda: ta.table(table[:5000]).lazy().group_by("k").agg(v=ours).collect())
    expected = pl.DataFrame(table[:5000]).group_by("k", maintain_order=True).agg(theirs).to_arrow()
    assert_equal(actual["v"], expected["v"])
    whole = on_cpu(tc.quantile_value, table["v"], 0.5, interpolation)
    assert whole.as_py() == pl.DataFrame(table).select(theirs).item()
