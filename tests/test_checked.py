"""Checked functions fail exactly when they must, and name the first row that counts."""

import operator

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.generate import INTEGERS, MANY_BLOCKS, SIGNED, all_pairs, boundaries, hide, integer_range
from support.reference import select

HUGE = 2**63 - 1
EXACT = {"add_checked": operator.add, "subtract_checked": operator.sub, "multiply_checked": operator.mul}


def ones_except(rows, value, length=MANY_BLOCKS):
    values = np.ones(length, type(value))
    values[rows] = value
    return pa.array(values)


def raises_at(row, cause):
    return pytest.raises(pa.ArrowInvalid, match=rf"(?is)(?=.*{cause})(?=.*\brow {row}\b)")


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("function", EXACT)
def test_overflow_is_exact_at_the_boundaries(run, function, dtype):
    low, high = integer_range(dtype)
    a, b = all_pairs(boundaries(dtype), dtype)
    exact = list(map(EXACT[function], a.to_pylist(), b.to_pylist()))
    overflows = np.array([not low <= value <= high for value in exact])

    result = run(getattr(tc, function), hide(a, overflows), b)
    assert result.to_pylist() == [None if bad else value for value, bad in zip(exact, overflows, strict=True)]

    for row in np.flatnonzero(overflows):
        with raises_at(row, "overflow"):
            run(getattr(tc, function), hide(a, overflows & (np.arange(len(a)) != row)), b)


@pytest.mark.parametrize("dtype", SIGNED, ids=str)
def test_the_lowest_integer_has_no_opposite(run, dtype):
    x = pa.array([1, integer_range(dtype)[0]], dtype)
    for call in [tc.negate_checked, tc.abs_checked, lambda x: tc.divide_checked(x, pa.scalar(-1, dtype))]:
        with raises_at(1, "overflow"):
            run(call, x)


@pytest.mark.parametrize(("function", "zero"), [("divide", 0), ("divide_checked", 0), ("divide_checked", -0.0)])
def test_division_by_zero(run, function, zero):
    divisor = ones_except([70, 900], zero)
    with raises_at(70, "divide by zero"):
        run(getattr(tc, function), divisor, divisor)


def test_square_root_of_a_negative_number(run):
    with raises_at(3, "square root of negative"):
        run(tc.sqrt_checked, pa.array([4.0, -0.0, float("nan"), -5e-324, -1.0]))


@pytest.mark.parametrize("first", [0, 31, 64, 4097, MANY_BLOCKS - 1])
def test_the_first_of_many_bad_rows_is_reported(run, first):
    with raises_at(first, "overflow"):
        run(tc.add_checked, ones_except(slice(first, None), HUGE), 1)


def test_rows_count_from_the_start_of_a_slice(run):
    with raises_at(63, "overflow"):
        run(tc.add_checked, ones_except([2, 70], HUGE).slice(7), 1)


def test_rows_count_across_chunks(run):
    x = pa.chunked_array([ones_except([], HUGE, 100), ones_except([11], HUGE, 100), ones_except([0], HUGE, 100)])
    with raises_at(111, "overflow"):
        run(tc.add_checked, x, 1)


def test_the_earliest_row_wins_among_fused_expressions(run):
    columns = {"a": ones_except([5000], HUGE), "b": ones_except([40], 0)}
    with raises_at(40, "divide by zero"):
        run(select, columns, total=ta.col("a") + ta.col("b"), ratio=ta.col("a").divide(ta.col("b")))


def test_a_null_row_is_never_reported(run):
    x = hide(ones_except([10, 20], HUGE), np.arange(MANY_BLOCKS) == 10)
    with raises_at(20, "overflow"):
        run(tc.add_checked, x, 1)


def test_a_null_in_the_other_operand_hides_the_row(run):
    assert run(tc.divide, pa.array([None, 6]), pa.array([0, 3])).to_pylist() == [None, 2]


def test_a_filtered_row_is_never_reported(run):
    table = pa.table({"x": ones_except([10, 9000], HUGE)})
    x = ta.col("x")
    kept = run(lambda: ta.table(table).lazy().filter(x < 5).select(y=x + x).collect())
    assert kept["y"].to_pylist() == [2] * (MANY_BLOCKS - 2)
    total = run(lambda: ta.table(table).lazy().filter(x < 5).select(y=(x + x).sum()).collect())
    assert total["y"].to_pylist() == [2 * (MANY_BLOCKS - 2)]


def test_a_filter_guards_the_filter_after_it(run):
    table = pa.table({"a": [6, 6, 6], "b": [0, 2, 6]})
    a, b = ta.col("a"), ta.col("b")
    result = run(lambda: ta.table(table).lazy().filter(b != 0).filter(a.divide(b) > 1).collect())
    assert result.to_pydict() == {"a": [6], "b": [2]}


def test_a_branch_not_taken_is_never_reported(run):
    a, b = ta.col("a"), ta.col("b")
    result = run(
        select,
        {"a": [6, 7, 8], "b": [0, 2, 0]},
        first=ta.when(b != 0).then(a.divide(b)).otherwise(-1),
        second=(b == 0).if_else(a, a.divide(b)),
    )
    assert result.to_pydict() == {"first": [-1, 3, -1], "second": [6, 3, 8]}


def test_an_expression_shared_with_an_untaken_branch_is_still_checked(run):
    a, b = ta.col("a"), ta.col("b")
    with raises_at(1, "divide by zero"):
        run(select, {"a": [6, 7], "b": [2, 0]}, guarded=(b == 0).if_else(a, a.divide(b)), bare=a.divide(b))


def test_the_device_works_after_an_error(run):
    with raises_at(0, "overflow"):
        run(tc.add_checked, pa.array([HUGE]), 1)
    assert run(tc.add_checked, pa.array([1]), 1).to_pylist() == [2]
