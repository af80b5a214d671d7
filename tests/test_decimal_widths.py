"""decimal32, decimal64 and decimal256, against Python's integers and pyarrow."""

import itertools
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.decimals import WIDTHS, digits_of, from_digits, random_digits
from support.generate import hide
from support.reference import assert_calls_match_pyarrow, expect, select

ROWS = 400
PAIRS = [
    (pa.decimal32(9, 2), pa.decimal64(12, 5)),
    (pa.decimal256(8, 2), pa.decimal32(4, 1)),
    (pa.decimal256(40, 10), pa.decimal128(30, 4)),
    (pa.decimal256(20, 0), pa.decimal256(50, 48)),
]


def values(rng, dtype):
    digits = random_digits(rng, dtype, ROWS)
    return from_digits(digits, dtype), [Fraction(value) / Fraction(10) ** dtype.scale for value in digits]


@pytest.mark.parametrize("types", PAIRS, ids=str)
def test_arithmetic_matches_pyarrow(run, rng, types):
    (a, left), (b, right) = (values(rng, dtype) for dtype in types)
    columns = {"a": a, "b": b, "divisor": hide(b, [value == 0 for value in right])}
    calls = [(name, "a", "b") for name in ["add", "subtract", "multiply", "less", "equal"]]
    assert_calls_match_pyarrow(run, columns, calls)
    # pyarrow's own division of a decimal256 is sometimes wrong, so it gives only the types.
    quotients = {"divide": operator.truediv, "modulo": operator.mod, "remainder": lambda x, y: x - int(x / y) * y}
    result = run(select, columns, **{name: getattr(ta.col("a"), name)(ta.col("divisor")) for name in quotients})
    for name, exact in quotients.items():
        dtype = expect(name, a[:0], b[:0]).type
        assert result[name].type == dtype
        expected = [int(exact(x, y) * 10**dtype.scale) if y else None for x, y in zip(left, right, strict=True)]
        assert digits_of(result[name]) == expected, name


def test_signs_change_in_every_width(run, rng):
    digits = {str(dtype): random_digits(rng, dtype, ROWS) for dtype in WIDTHS}
    columns = {str(dtype): from_digits(digits[str(dtype)], dtype) for dtype in WIDTHS}
    functions = {"negate": lambda n: -n, "abs": abs, "sign": lambda n: (n > 0) - (n < 0)}
    calls = list(itertools.product(functions, columns))
    result = run(select, columns, **{name + label: getattr(ta.col(label), name)() for name, label in calls})
    for name, label in calls:
        assert digits_of(result[name + label]) == list(map(functions[name], digits[label])), (name, label)


def test_comparisons_are_exact_however_far_apart_the_scales(rng):
    columns = [values(rng, dtype) for dtype in [*WIDTHS, pa.decimal256(76, 76), pa.decimal256(76, -30)]]
    for (a, left), (b, right) in itertools.product(columns, repeat=2):
        types = a.type, b.type
        assert tc.less(a, b).to_pylist() == [x < y for x, y in zip(left, right, strict=True)], types
        assert tc.equal(a, b).to_pylist() == [x == y for x, y in zip(left, right, strict=True)], types


def test_casts_between_widths_are_exact_or_raise(rng):
    targets = [*WIDTHS, pa.decimal256(76, 70), pa.int32(), pa.uint64()]
    for (x, exact), target in itertools.product([values(rng, dtype) for dtype in WIDTHS], targets):
        scaled = [value * 10 ** getattr(target, "scale", 0) for value in exact]
        if pa.types.is_decimal(target):
            allowed = range(1 - 10**target.precision, 10**target.precision)
        else:
            allowed = range(np.iinfo(str(target)).min, np.iinfo(str(target)).max + 1)
        misfits = [value.denominator != 1 or int(value) not in allowed for value in scaled]
        expected = [None if misfit else value for value, misfit in zip(scaled, misfits, strict=True)]
        assert digits_of(tc.cast(hide(x, misfits), target)) == expected, (x.type, target)
        for row in np.flatnonzero(misfits)[:20]:
            with pytest.raises(pa.ArrowInvalid):
                tc.cast(x[row : row + 1], target)


@pytest.mark.parametrize("dtype", [pa.decimal32(9, 2), pa.decimal256(76, 45), pa.decimal256(70, -50)], ids=str)
def test_casts_with_floats_round_once(run, rng, dtype):
    x, exact = values(rng, dtype)
    floats = [float(value) * 0.7 for value in exact]
    result = run(
        select, {"x": x, "f": pa.array(floats)}, out=ta.col("x").cast(pa.float64()), back=ta.col("f").cast(dtype)
    )
    assert result["out"].to_pylist() == [float(value) for value in exact]
    assert digits_of(result["back"]) == [round(Fraction(value) * Fraction(10) ** dtype.scale) for value in floats]


def test_literals_are_exact_beside_every_width():
    for dtype in WIDTHS[:-1]:
        prices = ta.array(pa.array([Decimal("19.99")], dtype))
        assert pa.array(prices * 0.05 + 1).to_pylist() == [Decimal("1.9995")], dtype


def test_a_result_past_76_digits_is_refused():
    longest = pa.array([Decimal(1)], pa.decimal256(76, 0))
    with pytest.raises(pa.ArrowInvalid, match=r"out of range \[1, 76\]: 77"):
        tc.add(longest, longest)


FAR_SCALES = [pa.decimal32(9, 40), pa.decimal128(38, -39), pa.decimal128(10, 127), pa.decimal256(76, -128)]


def far_casts_round_once(rng, dtype):
    digits, unit = random_digits(rng, dtype, 100), Fraction(10) ** -dtype.scale
    floats = tc.cast(from_digits(digits, dtype), pa.float64())
    assert floats.to_pylist() == [float(each * unit) for each in digits]
    back = [round(Fraction(each) / 2 / unit) for each in floats.to_pylist()]
    result = tc.cast(tc.divide(floats, 2.0), dtype)
    assert result.type == dtype
    # pyarrow cannot print these scales, so the bytes are compared.
    assert result.buffers()[1][: 100 * dtype.byte_width] == from_digits(back, dtype).buffers()[1]
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        tc.cast(pa.array([float(unit * 10**dtype.precision * 2)]), dtype)


@pytest.mark.parametrize("dtype", FAR_SCALES, ids=str)
def test_floats_at_any_scale(rng, dtype):
    with ta.device("cpu"):
        far_casts_round_once(rng, dtype)


def test_floats_at_a_far_scale_on_every_device(device, rng):
    far_casts_round_once(rng, FAR_SCALES[-1])


def test_a_far_scale_gives_subnormal_and_infinite_floats():
    tiny, huge = (from_digits([-3, 0], pa.decimal128(5, scale)) for scale in (44, -44))
    assert tc.cast(tiny, pa.float32()).to_pylist() == [float(np.float32(-3e-44)), 0]
    assert tc.cast(huge, pa.float32()).to_pylist() == [-np.inf, 0]


def test_a_choice_of_more_than_38_digits_is_a_decimal256(run):
    flags, whole = pa.array([True, False]), from_digits([10**38 - 1, 5], pa.decimal128(38, 0))
    fraction = from_digits([1, 1 - 10**38], pa.decimal128(38, 30))
    assert run(tc.if_else, flags, whole, fraction).equals(expect("if_else", flags, whole, fraction))
