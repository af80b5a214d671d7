"""Skew, kurtosis, covariance and correlation against rational arithmetic, and products."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow.compute as tc
from support import generate
from support.compare import assert_same
from support.groups import aggregate, values_by_group

SAMPLES = {
    "uniform": lambda rng: rng.uniform(0, 1000, 300),
    "far from zero": lambda rng: 1e15 + rng.integers(0, 9, 300) / 8,
    "heavy tail": lambda rng: rng.lognormal(0, 9, 300),
    "largest": lambda rng: rng.uniform(-1, 1, 300) * 1.7e308,
    "subnormal": lambda rng: rng.integers(0, 99, 300) * 5e-324,
}


def distances(values):
    exact = list(map(Fraction, values))
    mean = sum(exact) / len(exact)
    return [value - mean for value in exact]


def standardised(numerator, square):
    """`numerator / sqrt(square)`, whatever their size."""
    return math.sqrt(numerator**2 / square) * (1 if numerator > 0 else -1)


def close(value):
    return pytest.approx(value, rel=1e-14, abs=1e-15)


@pytest.mark.parametrize("sample", SAMPLES)
def test_moments_are_accurate_over_the_whole_range(run, rng, sample):
    x, y = SAMPLES[sample](rng), rng.uniform(-1, 1, 300)
    dx, dy = distances(x), distances(y)
    second, third, fourth = (sum(distance**power for distance in dx) / 300 for power in (2, 3, 4))
    cross = sum(a * b for a, b in zip(dx, dy, strict=True)) / 300
    x, y = pa.array(x), pa.array(y)
    assert run(tc.skew, x).as_py() == close(standardised(third, second**3))
    assert run(tc.kurtosis, x).as_py() == close(float(fourth / second**2 - 3))
    assert run(tc.covariance, x, y).as_py() == pytest.approx(float(cross), rel=1e-13, abs=5e-324)
    assert run(tc.correlation, x, y).as_py() == close(standardised(cross, second * sum(b * b for b in dy) / 300))


@pytest.mark.parametrize("name", ["skew", "kurtosis"])
def test_options_and_types_match_pyarrow(rng, name):
    for dtype in [*generate.NUMBERS, *generate.DECIMALS]:
        values = generate.column(rng, dtype, 200, nulls=0.1, within=generate.small(dtype))
        table = pa.table({"k": np.sort(rng.integers(0, 50, 200)), "v": values})
        for rules in ({}, {"biased": False}, {"skip_nulls": False}, {"min_count": 4}):
            groups = [pa.array(group, dtype) for group in values_by_group(table, ["k"], "v")]
            expected = [getattr(pc, name)(group, **rules).as_py() for group in groups]
            grouped = pa.table(aggregate(table, ["k"], [("v", name, pc.SkewOptions(**rules))]))[1].to_pylist()
            assert grouped == pytest.approx(expected, abs=1e-9, nan_ok=True)
            assert_same(pa.array([getattr(tc, name)(group, **rules) for group in groups]), pa.array(grouped, "double"))


def test_groups_give_the_bits_of_their_rows_alone_in_any_order(run, rng):
    x, y = (generate.column(rng, pa.float64(), within=(-5, 900)) for _ in range(2))
    table = pa.table({"k": rng.integers(0, 5, 1025), "x": x, "y": y})
    calls = [("x", "kurtosis"), (("x", "y"), "covariance", pc.VarianceOptions(ddof=1)), (("x", "y"), "correlation")]
    for row in run(aggregate, table, ["k"], calls).to_pylist():
        group = table.filter(pc.field("k") == row["k"])[::-1]
        pairs = group.drop_null()
        assert row["x_kurtosis"] == tc.kurtosis(group["x"]).as_py()
        assert row["x_y_covariance"] == tc.covariance(pairs["x"], pairs["y"], ddof=1).as_py()
        assert row["x_y_covariance"] == pytest.approx(np.cov(pairs["x"], pairs["y"])[0, 1])
        assert row["x_y_correlation"] == pytest.approx(np.corrcoef(pairs["x"], pairs["y"])[0, 1])


@pytest.mark.parametrize("values", [[1.0], [0.1] * 3, [1.0, math.inf], [1.0, math.nan, 2.0]], ids=str)
def test_no_spread_or_no_finite_one_gives_nan(run, values):
    x = pa.array(values)
    for result in (run(tc.skew, x), run(tc.kurtosis, x), run(tc.correlation, x, x)):
        assert_same(result, pa.scalar(math.nan))


def test_too_few_values_give_null(run):
    none, one = pa.array([], pa.float64()), pa.array([1.0])
    results = [run(tc.skew, none), run(tc.correlation, none, none), run(tc.covariance, one, one, ddof=1)]
    assert [result.as_py() for result in results] == [None] * 3


def test_integer_products_wrap_as_pyarrows_do(run, device, rng):
    for dtype in [pa.bool_(), *generate.INTEGERS] if device == "cpu" else [pa.int16(), pa.uint64()]:
        table = pa.table({"k": np.sort(rng.integers(0, 300, 1025)), "v": generate.column(rng, dtype)})
        for rules in ({}, {"min_count": 0}, {"skip_nulls": False, "min_count": 2}):
            calls = [("v", "product", pc.ScalarAggregateOptions(**rules))]
            expected = table.group_by("k", use_threads=False).aggregate(calls).sort_by("k")
            assert_same(run(aggregate, table, ["k"], calls), expected)
            for length in (0, 3, 1025):
                assert_same(run(tc.product, table["v"][:length], **rules), pc.product(table["v"][:length], **rules))


def test_a_float_product_ends_its_cumulative_product(run, rng):
    values = generate.column(rng, pa.float64(), generate.MANY_BLOCKS, within=(0.9, 1.1))
    product = run(tc.product, generate.chunked(rng, values)).as_py()
    assert product == tc.cumulative_prod(values, skip_nulls=True).drop_null()[-1].as_py()
    assert product == pytest.approx(pc.product(values).as_py(), rel=1e-11, abs=0)


@pytest.mark.parametrize("dtype", [pa.decimal128(12, 2), pa.decimal256(60, 5)], ids=str)
def test_decimal_products_round_at_each_step_and_raise_on_overflow(run, rng, dtype):
    factors = [None if digits % 7 == 0 else Decimal(int(digits)).scaleb(-2) for digits in rng.integers(-300, 300, 200)]
    table = pa.table({"k": np.arange(200) % 31, "v": pa.array(factors, dtype)})
    expected = table.group_by("k", use_threads=False).aggregate([("v", "product")]).sort_by("k")
    assert_same(run(aggregate, table, ["k"], [("v", "product")]), expected)
    assert run(tc.product, table["v"][:0], min_count=0).as_py() == 1
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        run(tc.product, pa.array([Decimal(10**9)] * 20, dtype))
