"""Every rounding mode on floats, integers and decimals."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.decimals import WIDTHS, digits_of, from_digits, random_digits
from support.generate import FLOATS, INTEGERS, boundaries, column, hide, integer_range
from support.reference import expect, select

DIRECTED = ["down", "up", "towards_zero", "towards_infinity"]
MODES = DIRECTED + [f"half_{direction}" for direction in [*DIRECTED, "to_even", "to_odd"]]


def to_multiple(value, multiple, mode):
    ratio = Fraction(value) / multiple
    candidates = [math.floor(ratio), math.ceil(ratio)]
    preference = {
        "down": lambda n: n,
        "up": lambda n: -n,
        "towards_zero": abs,
        "towards_infinity": lambda n: -abs(n),
        "to_even": lambda n: n % 2,
        "to_odd": lambda n: 1 - n % 2,
    }[mode.removeprefix("half_")]
    return multiple * min(candidates, key=lambda n: (mode.startswith("half") and abs(n - ratio), preference(n)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_round_as_in_pyarrow(run, rng, dtype):
    edges = [value for value in boundaries(dtype) if not 1e30 < abs(value) < math.inf]
    x = pa.array([*edges, None, *np.arange(-40, 40) / 8, *rng.normal(size=500) * 10 ** rng.uniform(-3, 18, 500)], dtype)
    places = pa.array(rng.integers(-6, 7, len(x)), pa.int32())
    calls = {mode: ("round", {"round_mode": mode}) for mode in MODES}
    calls |= {name: (name, {}) for name in ["floor", "ceil", "trunc"]}
    calls |= {
        "cents": ("round", {"ndigits": 2}),
        "tens": ("round", {"ndigits": -1, "round_mode": "half_up"}),
        "thirds": ("round_to_multiple", {"multiple": 0.3, "round_mode": "down"}),
    }
    expressions = {label: getattr(ta.col("x"), name)(**options) for label, (name, options) in calls.items()}
    result = run(select, {"x": x, "s": places}, per_row=ta.col("x").round_binary(ta.col("s")), **expressions)
    for label, (name, options) in calls.items():
        assert_same(result[label], canonical_nans(expect(name, x, **options)), label)
    assert_same(result["per_row"], canonical_nans(expect("round_binary", x, places)))


def test_floats_round_correctly_where_pyarrow_does_not():
    assert tc.round(pa.array([1.5]), -12, "up").to_pylist() == [1e12]
    assert tc.round(pa.array([math.nextafter(-0.5, 0)]), 0, "half_down").to_pylist() == [0]


@pytest.mark.parametrize(("value", "ndigits"), [(1e300, 20), (1.7e308, -308), (1.5, 2**62)])
def test_a_float_that_overflows_raises(value, ndigits):
    with pytest.raises(pa.ArrowInvalid, match="overflow occurred during rounding in 'round' at row 2"):
        tc.round(pa.array([math.inf, None, value]), ndigits)


def assert_exact_or_raises(function, values, expected, fits, **options):
    """Rows whose result does not fit are hidden, and then each kind is shown to raise."""
    misfits = np.array([not fits(value) for value in expected])
    actual = function(hide(values, misfits), **options)
    assert digits_of(actual) == [None if misfit else value for value, misfit in zip(expected, misfits, strict=True)]
    for row in np.flatnonzero(misfits)[:4]:
        with pytest.raises(pa.ArrowInvalid, match=r"overflow|does not fit"):
            function(values[row : row + 1], **options)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_round_exactly_or_raise(rng, dtype):
    low, high = integer_range(dtype)
    values = boundaries(dtype) + list(range(max(low, -30), 30)) + column(rng, dtype, 50, nulls=0).to_pylist()
    x, fits = pa.array(values, dtype), range(low, high + 1).__contains__
    for mode in MODES:
        for places in [0, 1, len(str(high)) - 1]:
            expected = [to_multiple(value, 10**places, mode) for value in values]
            assert_exact_or_raises(tc.round, x, expected, fits, ndigits=-places, round_mode=mode)
        for multiple in [3, 4, high]:
            expected = [to_multiple(value, multiple, mode) for value in values]
            options = {"multiple": pa.scalar(multiple, dtype), "round_mode": mode}
            assert_exact_or_raises(tc.round_to_multiple, x, expected, fits, **options)
    with pytest.raises(pa.ArrowInvalid, match="does not fit"):
        tc.round(x, -len(str(high)))


@pytest.mark.parametrize("dtype", WIDTHS, ids=str)
def test_decimals_round_exactly_or_raise(rng, dtype):
    values = [*range(-30, 30), 10**dtype.precision - 1, *random_digits(rng, dtype, 100)]
    x, fits = from_digits(values, dtype), lambda value: abs(value) < 10**dtype.precision
    for mode in MODES:
        for places in [0, 1, dtype.precision // 2, dtype.precision - 1]:
            expected = [to_multiple(value, 10**places, mode) for value in values]
            assert_exact_or_raises(tc.round, x, expected, fits, ndigits=dtype.scale - places, round_mode=mode)
        for multiple in [6, 7 * 10 ** (dtype.precision - 1) + 1]:
            expected = [to_multiple(value, multiple, mode) for value in values]
            options = {"multiple": from_digits([multiple], dtype)[0], "round_mode": mode}
            assert_exact_or_raises(tc.round_to_multiple, x, expected, fits, **options)


def test_each_row_may_have_its_own_digits(run, rng):
    places = rng.integers(-12, 25, 300).tolist()
    digits = {pa.int64(): rng.integers(-(10**17), 10**17, 300).tolist()}
    for dtype in [pa.decimal128(18, 4), pa.decimal128(38, 10), pa.decimal256(76, 20)]:
        digits[dtype] = [value // 100 for value in random_digits(rng, dtype, 300)]
    columns = {str(dtype): from_digits(values, dtype) for dtype, values in digits.items()}
    result = run(select, {**columns, "s": places}, **{name: ta.col(name).round_binary(ta.col("s")) for name in columns})
    for dtype, values in digits.items():
        multiples = [10 ** max(0, getattr(dtype, "scale", 0) - kept) for kept in places]
        expected = [to_multiple(*row, "half_to_even") for row in zip(values, multiples, strict=True)]
        assert digits_of(result[str(dtype)]) == expected, dtype


@pytest.mark.parametrize("multiple", [0, -1.0, math.nan, pa.scalar(None, pa.float64())], ids=str)
def test_a_multiple_must_be_positive(multiple):
    with pytest.raises(pa.ArrowInvalid, match="Rounding multiple must be"):
        tc.round_to_multiple(pa.array([1.5]), multiple)


def test_a_multiple_takes_the_type_of_the_values():
    prices = pa.array([Decimal("1.25"), Decimal("-3.37")], pa.decimal128(5, 2))
    assert tc.round_to_multiple(prices, 0.1).to_pylist() == [Decimal("1.2"), Decimal("-3.4")]
    assert tc.round_to_multiple(prices, 2).to_pylist() == [2, -4]
    with pytest.raises(pa.ArrowInvalid, match="truncated"):
        tc.round_to_multiple(pa.array([15]), 2.5)


@pytest.mark.parametrize("ndigits", [1, 2, 7, 15, 22])
def test_rounded_doubles_are_the_nearest_to_their_quotients(run, rng, ndigits):
    power = float(10**ndigits)
    values = rng.uniform(-1, 1, 4000) * 2.0 ** rng.integers(-2, 52, 4000) / power
    scaled = values * power
    expected = np.where(scaled == np.rint(scaled), values, np.rint(scaled) / power)
    assert_same(run(tc.round, pa.array(values), ndigits), pa.array(expected))
