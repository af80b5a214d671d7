"""Boolean logic, null tests and `if_else` against pyarrow."""

import pyarrow as pa
import pytest

import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, FLOATS, LENGTHS, column, mask
from support.reference import assert_calls_match_pyarrow, expect

BINARY = ["and_", "or_", "xor", "and_not", "and_kleene", "or_kleene", "and_not_kleene"]


@pytest.mark.parametrize(("left_nulls", "right_nulls"), [(0, 0), (0.3, 0), (0, 0.3), (0.3, 0.3)])
def test_fused_logic(run, rng, left_nulls, right_nulls):
    columns = {"a": column(rng, pa.bool_(), nulls=left_nulls), "b": column(rng, pa.bool_(), nulls=right_nulls)}
    assert_calls_match_pyarrow(run, columns, [("invert", "a"), *((function, "a", "b") for function in BINARY)])


@pytest.mark.parametrize("function", BINARY)
def test_eager_logic_at_every_length(run, rng, function):
    for length in LENGTHS:
        a, b = column(rng, pa.bool_(), length), column(rng, pa.bool_(), length)
        assert_same(run(getattr(tc, function), a, b), expect(function, a, b), f"length {length}")


@pytest.mark.parametrize("function", ["and_", "and_kleene", "or_kleene"])
def test_logic_with_a_scalar(run, rng, function):
    x = column(rng, pa.bool_())
    for value in [True, False, None]:
        scalar = pa.scalar(value, pa.bool_())
        assert_same(run(getattr(tc, function), x, scalar), expect(function, x, scalar), str(value))


@pytest.mark.parametrize("function", ["is_null", "is_valid", "true_unless_null"])
def test_null_tests_on_every_type(run, rng, function):
    columns = {str(dtype): column(rng, dtype) for dtype in ALL_TYPES}
    assert_calls_match_pyarrow(run, columns, [(function, name) for name in columns])


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize("function", ["is_null", "is_valid", "true_unless_null", "is_nan"])
def test_null_tests_at_every_length(run, rng, function, nulls):
    for length in LENGTHS:
        x = column(rng, pa.float64(), length, nulls=nulls)
        assert_same(run(getattr(tc, function), x), expect(function, x), f"length {length}")


def test_is_nan_on_other_numbers(run, rng):
    columns = {str(dtype): column(rng, dtype) for dtype in [pa.float32(), pa.int64(), pa.decimal128(15, 2)]}
    assert_calls_match_pyarrow(run, columns, [("is_nan", name) for name in columns])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_can_count_as_null(run, rng, dtype):
    x = column(rng, dtype)
    assert_same(run(tc.is_null, x, nan_is_null=True), expect("is_null", x, nan_is_null=True))


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_if_else_moves_values_unchanged(run, rng, dtype):
    arguments = mask(rng, 1025), column(rng, dtype), column(rng, dtype)
    assert_same(run(tc.if_else, *arguments), expect("if_else", *arguments))


def test_if_else_at_every_length(run, rng):
    for length in LENGTHS:
        arguments = mask(rng, length, nulls=0), column(rng, pa.int64(), length), 7
        assert_same(run(tc.if_else, *arguments), expect("if_else", *arguments), f"length {length}")


def test_if_else_promotes_its_branches(run, rng):
    columns = {str(dtype): column(rng, dtype, within=(0, 100)) for dtype in [pa.int8(), pa.uint16(), pa.float32()]}
    calls = [("if_else", "mask", "int8", "uint16"), ("if_else", "mask", "float", "int8")]
    assert_calls_match_pyarrow(run, {"mask": mask(rng, 1025), **columns}, calls)


@pytest.mark.parametrize("condition", [True, False, None])
def test_if_else_with_a_scalar_condition(run, rng, condition):
    arguments = pa.scalar(condition, pa.bool_()), column(rng, pa.int32()), column(rng, pa.int32())
    assert_same(run(tc.if_else, *arguments), expect("if_else", *arguments))
