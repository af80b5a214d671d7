"""Functions that choose among their arguments."""

import math

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import LAYOUTS, column, mask
from support.reference import expect, select

A, B, C = map(ta.col, "abc")


@pytest.mark.parametrize("dtype", LAYOUTS, ids=str)
def test_choices_match_pyarrow(run, rng, dtype):
    a, b, c = (column(rng, dtype, nulls=0.5) for _ in range(3))
    index, flags = column(rng, pa.int8(), within=(0, 2)), pc.make_struct(mask(rng, 1025), mask(rng, 1025))
    result = run(
        select,
        {"a": a, "b": b, "c": c, "index": index, "flags": flags},
        coalesce=A.coalesce(B, C),
        choose=ta.col("index").choose(A, B, C),
        case=ta.col("flags").case_when(A, B),
        case_else=ta.col("flags").case_when(A, B, C),
    )
    assert_same(result["coalesce"], expect("coalesce", a, b, c))
    assert_same(result["choose"], expect("choose", index, a, b, c))
    assert_same(result["case"], expect("case_when", flags, a, b))
    assert_same(result["case_else"], expect("case_when", flags, a, b, c))


def test_an_argument_fails_only_where_it_is_taken(run):
    columns = {"a": [4, None, 8], "b": [0, 1, 0], "c": [0, 6, 0]}
    risky = C / B
    result = run(
        select,
        columns,
        coalesce=A.coalesce(risky),
        fill=tc.fill_null(A, risky),
        choose=B.choose(A, risky),
        case=tc.case_when(tc.make_struct(B == 0, C > 1), A, risky),
    )
    assert result.to_pydict() == {name: [4, 6, 8] for name in result.column_names}
    with pytest.raises(pa.ArrowInvalid, match=r"divide by zero.* row 0"):
        run(select, columns, bad=risky.coalesce(A))


@pytest.mark.parametrize("index", [2, -1])
def test_an_index_past_the_choices_is_an_error(run, index):
    with pytest.raises(pa.ArrowIndexError, match="row 2"):
        run(tc.choose, pa.array([0, None, index]), 10, 20)


def test_conditions_are_checked(run):
    with pytest.raises(pa.ArrowTypeError, match="struct of booleans"):
        run(tc.case_when, pa.array([True]), 1, 2)
    with pytest.raises(pa.ArrowInvalid, match="a case for each condition"):
        run(tc.case_when, pa.array([{"a": True}]), 1, 2, 3)
    with pytest.raises(pa.ArrowInvalid, match=r"null.* row 1"):
        run(tc.case_when, pa.array([{"a": True}, None]), 1, 2)


def test_a_number_beats_a_nan_and_the_first_of_equals_wins(run):
    a, b = pa.array([0.0, -0.0, math.nan, 1, None, None]), pa.array([-0.0, 0.0, 1, math.nan, math.nan, None])
    for function in (tc.min_element_wise, tc.max_element_wise):
        assert_same(run(function, a, b), pa.array([0.0, -0.0, 1, 1, math.nan, None]))
        assert_same(run(function, a, b, skip_nulls=False), pa.array([0.0, -0.0, 1, 1, None, None]))


def test_fill_null_keeps_the_type_except_as_an_expressions_method(run):
    values = pa.array([1, None], pa.int8())
    assert_same(run(tc.fill_null, values, 5), pc.fill_null(values, 5))
    assert_same(run(lambda: ta.array(values).fill_null(5)), pc.fill_null(values, 5))
    with pytest.raises(pa.ArrowInvalid):
        run(tc.fill_null, values, 0.5)
    assert run(select, {"a": values}, a=A.fill_null(0.5))["a"].to_pylist() == [1, 0.5]


def test_literals_take_their_type_from_the_columns(run):
    result = run(select, {"a": pa.array([1, None], pa.int8())}, a=tc.coalesce(None, A, 7), b=tc.max_element_wise(0, A))
    assert_same(result, pa.table({"a": pa.array([1, 7], pa.int8()), "b": pa.array([1, 0], pa.int8())}))
