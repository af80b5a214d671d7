"""Bit operations, integer powers, remainders and signs, against pyarrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import FLOATS, INTEGERS, all_pairs, boundaries, column, hide, integer_range
from support.reference import assert_calls_match_pyarrow


def operands(rng, dtype):
    return [pa.concat_arrays([edges, column(rng, dtype, 2000)]) for edges in all_pairs(boundaries(dtype), dtype)]


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_match_pyarrow(run, rng, dtype):
    a, b = operands(rng, dtype)
    columns = {"a": a, "b": b, "small": column(rng, dtype, len(a), nulls=0, within=(0, 70))}
    columns["divisor"] = hide(b, [value in (0, None) for value in b.to_pylist()])
    calls = [(f"bit_wise_{name}", "a", "b") for name in ["and", "or", "xor"]] + [("bit_wise_not", "a"), ("sign", "a")]
    calls += [(name, "a", amount) for name in ["shift_left", "shift_right"] for amount in ["b", "small"]]
    calls += [("power", "a", "small"), ("modulo", "a", "divisor"), ("remainder", "a", "divisor")]
    assert_calls_match_pyarrow(run, columns, calls)


@pytest.mark.parametrize("dtype", [pa.int32(), pa.uint32(), pa.int64()], ids=str)
def test_a_literal_divides_as_a_column_does(run, rng, dtype):
    values = pa.concat_arrays([pa.array(boundaries(dtype), dtype), column(rng, dtype, 500)])
    for divisor in sorted({*boundaries(dtype), 3, 7, 60, 86_400} - {0, -1}):
        for name in ["divide", "remainder", "modulo"]:
            expected = getattr(pc, name)(values, pa.array([divisor] * len(values), dtype))
            assert_same(run(getattr(tc, name), values, pa.scalar(divisor, dtype)), expected, f"{name} by {divisor}")


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_remainders_are_exact_at_any_distance(run, rng, dtype):
    a, b = operands(rng, dtype)
    calls = [("modulo", "a", "b"), ("remainder", "a", "b"), ("sign", "a"), ("is_finite", "a"), ("is_inf", "a")]
    assert_calls_match_pyarrow(run, {"a": a, "b": b}, calls)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_checked_power_raises_exactly_when_it_does_not_fit(dtype):
    low, high = integer_range(dtype)
    for base in {*boundaries(dtype), 3, 10}:
        for exponent in [0, 1, 2, 3, 5, dtype.bit_width - 1, dtype.bit_width]:
            arguments = pa.array([base], dtype), pa.array([exponent], dtype)
            if low <= base**exponent <= high:
                assert tc.power_checked(*arguments).to_pylist() == [base**exponent]
            else:
                with pytest.raises(pa.ArrowInvalid, match="overflow"):
                    tc.power_checked(*arguments)


@pytest.mark.parametrize(
    ("name", "a", "b", "cause"),
    [
        ("power", 2, -1, "negative integer powers"),
        ("modulo", 1, 0, "divide by zero"),
        ("remainder_checked", -128, -1, "overflow"),
        ("shift_left_checked", 1, 7, "shift amount"),
        ("shift_right_checked", 1, -1, "shift amount"),
    ],
)
def test_the_first_bad_row_that_is_not_null_raises(name, a, b, cause):
    left = hide(pa.array(np.int8([1, a, a])), [False, True, False])
    with pytest.raises(pa.ArrowInvalid, match=f"{cause}.* at row 2"):
        tc.call_function(name, [left, pa.array(np.int8([1, b, b]))])
