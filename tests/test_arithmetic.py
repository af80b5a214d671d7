"""Integer and float arithmetic against pyarrow."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.generate import (
    FLOATS,
    INTEGERS,
    LENGTHS,
    MANY_BLOCKS,
    NUMBERS,
    UNSIGNED,
    all_pairs,
    boundaries,
    column,
    hide,
    small,
)
from support.reference import assert_calls_match_pyarrow, expect, select

BINARY = ["add", "subtract", "multiply", "divide"]


def operands(rng, dtype):
    """Every pair of boundary values, then random ones."""
    return [pa.concat_arrays([edges, column(rng, dtype, 5000)]) for edges in all_pairs(boundaries(dtype), dtype)]


def null_where_zero(values):
    return hide(values, [value in (0, None) for value in values.to_pylist()])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_wrap(run, rng, dtype):
    a, b = operands(rng, dtype)
    calls = [("add", "a", "b"), ("subtract", "a", "b"), ("multiply", "a", "b"), ("divide", "a", "divisor")]
    calls += [("negate", "a"), ("abs", "a")]
    assert_calls_match_pyarrow(run, {"a": a, "b": b, "divisor": null_where_zero(b)}, calls)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_follow_ieee_754(run, rng, dtype):
    a, b = operands(rng, dtype)
    calls = [(function, "a", "b") for function in [*BINARY, "add_checked", "subtract_checked", "multiply_checked"]]
    calls += [(function, "a") for function in ["negate", "abs", "sqrt", "negate_checked", "abs_checked"]]
    calls += [("divide_checked", "a", "divisor")]
    assert_calls_match_pyarrow(run, {"a": a, "b": b, "divisor": null_where_zero(b)}, calls)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_results_round_correctly_among_subnormals(run, rng, dtype):
    limits = np.finfo(dtype.to_pandas_dtype())
    tiny = (rng.normal(size=(2, 5000)) * 2.0 ** rng.integers(-limits.nmant, 4, (2, 5000))) * limits.smallest_normal
    columns = {"a": pa.array(tiny[0]).cast(dtype), "b": pa.array(tiny[1]).cast(dtype)}
    columns["factor"] = column(rng, dtype, 5000, nulls=0, within=(-4, 4))
    calls = [("add", "a", "b"), ("subtract", "a", "b"), ("multiply", "a", "factor"), ("divide", "a", "factor")]
    assert_calls_match_pyarrow(run, columns, [*calls, ("divide", "a", "b"), ("sqrt", "a"), ("less", "a", "b")])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_product_is_rounded_before_it_is_added(run, rng, dtype):
    columns = {name: column(rng, dtype, within=(-1, 1)) for name in "abc"}
    result = run(select, columns, out=ta.col("a") * ta.col("b") + ta.col("c"))
    assert_same(result["out"], expect("add", expect("multiply", columns["a"], columns["b"]), columns["c"]))


def test_float_identities_are_not_simplified(run):
    x = pa.array(boundaries(pa.float64()))
    result = run(select, {"x": x}, times=ta.col("x") * 0.0, plus=ta.col("x") + 0.0, minus=ta.col("x") - ta.col("x"))
    assert_same(result["times"], canonical_nans(expect("multiply", x, 0.0)))
    assert_same(result["plus"], canonical_nans(expect("add", x, 0.0)))
    assert_same(result["minus"], canonical_nans(expect("subtract", x, x)))


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_checked_forms_pass_values_that_fit(run, rng, dtype):
    columns = {
        "a": column(rng, dtype, within=(5, 11) if dtype in UNSIGNED else small(dtype)),
        "positive": column(rng, dtype, within=(1, 5)),
    }
    calls = [(f"{function}_checked", "a", "positive") for function in BINARY]
    calls += [("abs_checked", "a"), ("sqrt_checked", "positive"), ("sqrt", "a")]
    calls += [] if dtype in UNSIGNED else [("negate_checked", "a")]
    assert_calls_match_pyarrow(run, columns, calls)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_mixed_types_promote_as_in_pyarrow(run, rng, dtype):
    others = {str(other): column(rng, other, within=(1, 100)) for other in NUMBERS if other != dtype}
    calls = [call for name in others for call in [("subtract", "x", name), ("less", name, "x")]]
    assert_calls_match_pyarrow(run, {"x": column(rng, dtype, within=small(dtype)), **others}, calls)


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize(
    ("function", "dtype"), [("add", pa.int64()), ("subtract", pa.uint8()), ("multiply", pa.float64())], ids=str
)
def test_eager_calls_at_every_length(run, rng, function, dtype, nulls):
    for length in LENGTHS:
        a, b = column(rng, dtype, length, nulls=nulls), column(rng, dtype, length, nulls=nulls)
        assert_same(run(getattr(tc, function), a, b), canonical_nans(expect(function, a, b)), f"length {length}")


@pytest.mark.parametrize("scalar", [3, -2.5, pa.scalar(3, pa.int8()), pa.scalar(None, pa.int16()), None], ids=repr)
def test_a_scalar_on_either_side(run, rng, scalar):
    x = column(rng, pa.int16(), MANY_BLOCKS)
    assert_same(run(tc.subtract, x, scalar), expect("subtract", x, scalar))
    assert_same(run(tc.subtract, scalar, x), expect("subtract", scalar, x))


def test_two_scalars_give_a_scalar(run):
    assert_same(run(tc.multiply, pa.scalar(6, pa.int32()), pa.scalar(7, pa.int8())), pa.scalar(42, pa.int32()))


def test_integer_division_truncates_towards_zero(run):
    assert run(tc.divide, pa.array([-7, 7, -7, 7]), pa.array([2, -2, -2, 2])).to_pylist() == [-3, -3, 3, 3]
