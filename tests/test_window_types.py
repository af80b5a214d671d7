"""Windows of decimals and of float16, against exact arithmetic."""

import itertools
import math
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import windows
from support.compare import assert_same
from support.exact import round_once

DECIMALS = [
    pa.decimal128(38, 10),
    pa.decimal64(18, 4),
    pa.decimal32(9, 0),
    pa.decimal128(15, 2),
    pa.decimal128(20, -30),
    pa.decimal256(76, 76),
    pa.decimal256(50, 19),
]


def digits_of(rng, precision, length):
    """Of every length, with runs of equal values and of the greatest."""
    digits = [int.from_bytes(rng.bytes(32)) % 10 ** int(rng.integers(1, precision + 1)) for _ in range(length)]
    digits = [None if rng.random() < 0.1 else number * int(rng.choice([-1, 1])) for number in digits]
    digits[10:40] = [1] * 9 + [2] + [10**precision - 1] * 10 + [1 - 10**precision] * 10
    return digits


def decimals(digits, dtype):
    data = b"".join((number or 0).to_bytes(dtype.byte_width, "little", signed=True) for number in digits)
    validity = pa.array([number is not None for number in digits]).buffers()[1]
    return pa.Array.from_buffers(dtype, len(digits), [validity, pa.py_buffer(data)])


def scaled_moments(digits, scale, name, spans):
    factor = Fraction(10) ** (-scale * (1 if name == "mean" else 2))
    return windows.moments(digits, name, spans, rounded=lambda exact: round_once(exact * factor))


@pytest.mark.parametrize("name", ["mean", "var", "std"])
def test_moments_of_decimals_are_rounded_once(run, rng, device, name):
    for dtype in DECIMALS if device == "cpu" else DECIMALS[: {"mean": 2, "var": 1, "std": 0}[name]]:
        digits = digits_of(rng, dtype.precision, 300)
        for size in (7, 150) if device == "cpu" else (7,):
            actual = run(getattr(tc, f"rolling_{name}"), decimals(digits, dtype)[3:], size, min_samples=1)
            wanted = scaled_moments(digits[3:], dtype.scale, name, windows.spans(297, size))
            assert_same(actual, pa.array(wanted, pa.float64()), f"{dtype} in windows of {size}")


@pytest.mark.parametrize("name", ["mean", "var"])
def test_short_digits_in_wide_decimals(run, rng, device, name):
    """They are summed as integers, unless the scale is too great for one divisor."""
    types = [pa.decimal128(38, 2), pa.decimal128(18, 4), pa.decimal128(38, 8), pa.decimal256(60, 17)]
    for dtype in types if device == "cpu" else types[:1]:
        digits = digits_of(rng, 18, 700)
        actual = run(getattr(tc, f"rolling_{name}"), decimals(digits, dtype), 20, min_samples=1)
        wanted = scaled_moments(digits, dtype.scale, name, windows.spans(700, 20))
        assert_same(actual, pa.array(wanted, pa.float64()), str(dtype))


def test_running_means_of_decimals_within_groups(run, rng):
    digits, keys = digits_of(rng, 38, 600), rng.integers(0, 3, 600)
    frame = ta.table({"k": keys, "v": decimals(digits, DECIMALS[0])}).lazy()

    def means(group):
        every = scaled_moments(group, 10, "mean", windows.spans(len(group), len(group)))
        return [None if number is None else mean for number, mean in zip(group, every, strict=True)]

    actual = run(frame.select(ta.col("v").cumulative_mean(skip_nulls=True).over("k")).collect)["v"]
    assert actual.to_pylist() == windows.within(keys, digits, means)


def test_the_widest_decimals_sum_exactly(run, rng):
    digits = digits_of(rng, 74, 200)
    sums = windows.moments(digits, "sum", windows.spans(200, 9), rounded=int)
    actual = run(tc.rolling_sum, decimals(digits, pa.decimal256(74, 3)), 9, min_samples=1)
    assert_same(actual, decimals(sums, pa.decimal256(76, 3)))
    with ta.device("cpu"), pytest.raises(pa.ArrowInvalid, match=r"overflow in 'cum_sum' at row 2$"):
        tc.cum_sum(decimals([1 - 10**76, None, -1], pa.decimal256(76, 0)))


def test_decimals_multiply_as_doubles(run):
    rates = pa.array([Decimal("1.05"), None, Decimal("-0.10"), Decimal("1.01")], pa.decimal128(5, 2))
    products = [round_once(exact) for exact in itertools.accumulate(map(Fraction, [1.05, -0.1, 1.01]), operator.mul)]
    assert_same(run(tc.cum_prod, rates), pa.array([products[0], None, *products[1:]]))


def to_half(exact):
    """A double holds these sums exactly, and a product is all but never within its error of a tie."""
    with np.errstate(over="ignore"):
        return float(np.float16(round_once(exact)))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "min", "max"])
def test_windows_of_halves(run, rng, device, name):
    for greatest in (0x7C10, 0x0500) if device == "cpu" else (0x7C10,):
        bits = rng.integers(0, greatest, 400, np.uint16) | rng.integers(0, 2, 400, np.uint16) << 15
        values = pa.array(bits.view(np.float16), mask=rng.random(400) < 0.1)
        listed, spans = values.cast(pa.float64()).to_pylist(), windows.spans(400, 5)
        if name in ("min", "max"):
            wanted = windows.extremes(listed, min if name == "min" else max, spans)
        else:
            wanted = windows.moments(listed, name, spans, rounded=to_half if name == "sum" else round_once)
        actual = run(getattr(tc, f"rolling_{name}"), values, 5, min_samples=1)
        assert actual.type == (pa.float64() if name in ("mean", "var") else pa.float16())
        assert_same(actual.cast(pa.float64()), pa.array(wanted, pa.float64()))


def test_running_results_of_halves(run):
    values = pa.array(np.array([2048, 1, 1, 65504, -65504, math.nan], np.float16))
    sums = run(tc.cumulative_sum, values, pa.scalar(np.float16(2)))
    assert_same(sums.cast(pa.float64()), pa.array([2050, 2052, 2052, math.inf, 2052, math.nan]))
    assert run(tc.cum_min, values).cast(pa.float64()).to_pylist() == [2048, 1, 1, 1, -65504, -65504]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_long_products_pass_through_the_whole_range(run, rng, dtype):
    """They fall past the subnormals, rise past the greatest float, and come back."""
    reach = np.finfo(dtype).maxexp * 2
    exponents = np.repeat([0, -reach / 200, reach / 100, -reach / 200], 200) + rng.uniform(-0.2, 0.2, 800)
    factors = (2**exponents * rng.choice([-1, 1], 800)).astype(dtype)
    rounded = {np.float16: to_half, np.float32: windows.round_to_single, np.float64: round_once}[dtype]
    exact = itertools.accumulate(map(Fraction, factors.tolist()), operator.mul)
    wanted = [math.copysign(rounded(abs(product)), -1 if product < 0 else 1) for product in exact]
    assert_same(run(tc.cumulative_prod, pa.array(factors)), pa.array(np.array(wanted, dtype)))
