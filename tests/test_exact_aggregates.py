"""Sum, mean, variance and stddev are the exact result rounded once, over the whole range of doubles."""

import math
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import exact
from support.compare import assert_same
from support.generate import INTEGERS, LENGTHS, MANY_BLOCKS, column, hide
from support.groups import aggregate, values_by_group
from support.reference import select

FUNCTIONS = ["sum", "mean", "variance", "stddev"]
MAX, TINY, INF, NAN = sys.float_info.max, 5e-324, math.inf, math.nan


def spread(rng, size, low, high):
    """Either sign, with binary exponents uniform over [low, high)."""
    return np.ldexp(rng.uniform(-1, 1, size), rng.integers(low, high, size))


def cancelling(rng, size):
    """Huge values and their opposites, so that the sum is decided by the few small ones."""
    huge = spread(rng, size * 9 // 20, -1000, 1024)
    return rng.permutation(np.concatenate([huge, -huge, spread(rng, size - 2 * len(huge), -1074, 0)]))


def with_outliers(rng, size):
    return np.where(rng.random(size) < 0.001, spread(rng, size, -500, 500), rng.uniform(0, 1000, size))


DISTRIBUTIONS = {
    "uniform": lambda rng, size: rng.uniform(0, 1000, size),
    "far from zero": lambda rng, size: 1e15 + rng.normal(size=size),
    "wide": lambda rng, size: spread(rng, size, -500, 500),
    "whole range": lambda rng, size: spread(rng, size, -1074, 1025),
    "subnormal": lambda rng, size: spread(rng, size, -1074, -1020),
    "subnormal variance": lambda rng, size: spread(rng, size, -540, -520),
    "near overflow": lambda rng, size: spread(rng, size, 1020, 1025),
    "growing": lambda rng, size: np.ldexp(rng.uniform(0.5, 1, size), np.linspace(-500, 500, size).astype(int)),
    "all ones": lambda rng, size: np.full(size, math.nextafter(2, 0)),
    "cancelling": cancelling,
    "outliers": with_outliers,
}

CORNERS = [
    [1.0, 2.0**-53],  # A tie, which rounds to even.
    [1.0 + 2.0**-52, 2.0**-53],
    [1.0, 2.0**-53, TINY],  # The tie is broken a thousand bits further down.
    [1.0, 2.0**-53, -TINY],
    [-1.0, -(2.0**-53), -TINY],
    [1.0, -(2.0**-54), -TINY],
    [1e308, 1.0, -1e308],
    [MAX, MAX, -MAX],
    [MAX, MAX],
    [-MAX, -MAX],
    [MAX, -MAX],
    [MAX, 2.0**970],  # Half of the last place: just enough to overflow.
    [MAX, 2.0**970, -TINY],
    [1.5e308, 1.5e308],
    [TINY, 0.0],
    [TINY, TINY, 0.0],
    [-TINY, 0.0, 0.0],
    [sys.float_info.min, -TINY],
    [0.1] * 10,
    [-0.0],
    [0.0, -0.0],
    [1.0, -1.0],
    [INF, 1.0],
    [-INF, MAX, MAX],
    [INF, -INF],
    [-NAN, 1.0],
    [INF, NAN],
    [None],
]


def expected(function, groups, **options):
    return pa.array([exact.BY_NAME[function](values, **options) for values in groups], pa.float64())


def assert_whole_is_exact(run, x, functions=FUNCTIONS):
    result = run(select, {"x": x}, **{function: getattr(ta.col("x"), function)() for function in functions})
    values = x.to_pylist()
    for function in functions:
        assert_same(result[function], expected(function, [values]), f"{function} of {values[:4]}, {len(x)} rows")


def assert_grouped_is_exact(run, keys, x, functions=FUNCTIONS):
    table = pa.table({"k": keys, "x": x})
    result = run(aggregate, table, ["k"], [("x", function) for function in functions])
    groups = values_by_group(table, ["k"], "x")
    for function in functions:
        assert_same(result[f"x_{function}"], expected(function, groups), function)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_whole_column(run, rng, distribution):
    for length in LENGTHS:
        assert_whole_is_exact(run, pa.array(DISTRIBUTIONS[distribution](rng, length)))


@pytest.mark.parametrize("groups", [3, 1500])
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_grouped(run, rng, distribution, groups):
    assert_grouped_is_exact(run, rng.integers(0, groups, 5000), DISTRIBUTIONS[distribution](rng, 5000))


def test_corner_cases(run):
    for values in CORNERS:
        assert_whole_is_exact(run, pa.array(values, pa.float64()))


def test_corner_cases_as_interleaved_groups(run, rng):
    rows = [(key, value) for key, values in enumerate(CORNERS) for value in values]
    keys, values = zip(*(rows[row] for row in rng.permutation(len(rows))), strict=True)
    assert_grouped_is_exact(run, pa.array(keys), pa.array(values))


def test_values_that_are_not_finite_spoil_only_their_groups(run, rng):
    keys, values = rng.integers(0, 8, 12_000), rng.uniform(0, 1000, 12_000)
    for key, special, rows in (0, NAN, slice(None)), (1, INF, slice(11_000, None)), (2, -INF, slice(9000, None)):
        values[rows][keys[rows] == key] = special
    assert_grouped_is_exact(run, keys, values)
    for last in INF, -INF, 1.0:
        assert_whole_is_exact(run, pa.array([INF, *rng.uniform(0, 1000, 3000), last]))


def test_groups_of_very_different_magnitude(run, rng):
    keys = rng.integers(-50, 51, 5000)
    assert_grouped_is_exact(run, keys, np.ldexp(rng.uniform(-1, 1, 5000), keys * 20))


def test_one_hot_key(run, rng):
    keys = np.where(rng.random(MANY_BLOCKS) < 0.98, 17, rng.integers(0, 1000, MANY_BLOCKS))
    assert_grouped_is_exact(run, keys, with_outliers(rng, MANY_BLOCKS))


@pytest.mark.parametrize("dtype", [pa.float32(), pa.float64()], ids=str)
def test_junk_under_nulls_is_ignored(run, rng, dtype):
    x = column(rng, dtype, 5000, within=(-1000, 1000))
    assert_whole_is_exact(run, x)
    assert_grouped_is_exact(run, rng.integers(0, 1000, 5000), x)


def test_float32_subnormals_count(run, rng):
    assert_whole_is_exact(run, pa.array(spread(rng, 5000, -149, -120).astype(np.float32)))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_are_not_rounded_on_the_way(run, rng, dtype):
    x = column(rng, dtype)
    assert_whole_is_exact(run, x, FUNCTIONS[1:])
    assert_grouped_is_exact(run, rng.integers(0, 100, len(x)), x, FUNCTIONS[1:])


def test_the_variance_of_large_close_integers(run):
    assert run(tc.variance, pa.array([2**62 + 1, 2**62 + 3])).as_py() == 1.0


def test_eager_sum_equals_fsum_in_any_order(run, rng):
    values = spread(rng, MANY_BLOCKS, -300, 300)
    for ordering in [values, np.sort(values), rng.permutation(values)]:
        assert run(tc.sum, pa.array(ordering)).as_py() == math.fsum(values)


@pytest.mark.parametrize("function", ["variance", "stddev"])
def test_degrees_of_freedom(run, rng, function):
    table = pa.table({"k": rng.integers(0, 100, 300), "x": hide(pa.array(rng.normal(size=300)), rng.random(300) < 0.2)})
    for ddof in [1, 3]:
        for x in [table["x"], table["x"].drop_null()[:ddof]]:
            assert_same(run(getattr(tc, function), x, ddof=ddof), expected(function, [x.to_pylist()], ddof=ddof)[0])
        result = run(aggregate, table, ["k"], [("x", function, pc.VarianceOptions(ddof=ddof))])
        assert_same(result[f"x_{function}"], expected(function, values_by_group(table, ["k"], "x"), ddof=ddof))
