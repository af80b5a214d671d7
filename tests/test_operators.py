"""Python's operators on arrays and expressions: checked arithmetic, and literals of the narrowest type."""

import operator

import pyarrow as pa
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.generate import column
from support.reference import expect, select

NUMERIC = {
    "add_checked": operator.add,
    "subtract_checked": operator.sub,
    "multiply_checked": operator.mul,
    "divide_checked": operator.truediv,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
LOGICAL = {"and_kleene": operator.and_, "or_kleene": operator.or_, "xor": operator.xor}


@pytest.mark.parametrize("function", NUMERIC | LOGICAL)
def test_binary_operators_on_arrays(run, rng, function):
    a, b = (column(rng, pa.bool_()) if function in LOGICAL else column(rng, pa.float64(), within=(1, 9)) for _ in "ab")
    assert_same(run(lambda: (NUMERIC | LOGICAL)[function](ta.array(a), ta.array(b))), expect(function, a, b))


def test_operators_on_expressions_with_the_literal_on_either_side(run):
    x = pa.array([1.0, 2.5, None, 4.0])
    right = run(select, {"x": x}, **{name: apply(ta.col("x"), 2.5) for name, apply in NUMERIC.items()})
    left = run(select, {"x": x}, **{name: apply(2.5, ta.col("x")) for name, apply in NUMERIC.items()})
    for name in NUMERIC:
        assert_same(right[name], expect(name, x, 2.5), name)
        assert_same(left[name], expect(name, 2.5, x), f"reflected {name}")


def test_unary_and_reflected_operators_on_arrays(run):
    assert run(lambda: -ta.array([1, None, -3])).to_pylist() == [-1, None, 3]
    assert run(lambda: abs(ta.array([1, None, -3]))).to_pylist() == [1, None, 3]
    assert run(lambda: ~ta.array([True, None])).to_pylist() == [False, None]
    assert run(lambda: 10 - ta.array([1, None])).to_pylist() == [9, None]


def test_operators_chain(run):
    def positive_product():
        x = ta.array([-3, -1, None, 0, 2])
        return (x + 1) * x > 0

    assert run(positive_product).to_pylist() == [True, False, None, False, True]


@pytest.mark.parametrize(
    ("dtype", "literal", "result"),
    [
        (pa.int8(), 1, pa.int8()),
        (pa.int8(), 1000, pa.int16()),
        (pa.int32(), -1, pa.int32()),
        (pa.int32(), 2**40, pa.int64()),
        (pa.float32(), 2, pa.float32()),
    ],
    ids=str,
)
def test_a_literal_takes_the_narrowest_type_that_holds_it(run, dtype, literal, result):
    x, expected = pa.array([5], dtype), pa.array([5 + literal], result)
    assert_same(run(lambda: ta.array(x) + literal), expected)
    assert_same(run(select, {"x": x}, y=ta.col("x") + literal)["y"], expected)


def test_arithmetic_is_checked(run):
    x = pa.array([1, 127], pa.int8())
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        run(lambda: ta.array(x) + 1)
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        run(select, {"x": x}, y=ta.col("x") * 2)


def test_an_expression_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(ta.col("x") > 0)
