"""`twinarrow.compute` stands in for `pyarrow.compute`."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow.compute as tc
from support.compare import assert_same

ARITHMETIC = ["add", "subtract", "multiply", "divide", "negate", "abs", "sqrt"]
FUNCTIONS = [
    *ARITHMETIC,
    *(f"{name}_checked" for name in ARITHMETIC),
    *["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"],
    *["and", "or", "xor", "and_not", "invert", "and_kleene", "or_kleene", "and_not_kleene"],
    *["is_null", "is_valid", "is_nan", "true_unless_null", "if_else", "cast"],
    *["filter", "take", "drop_null", "sort_indices", "array_sort_indices"],
    *["sum", "mean", "min", "max", "min_max", "count", "variance", "stddev"],
]


def test_functions_are_listed_under_pyarrows_names():
    assert set(FUNCTIONS) - set(tc.list_functions()) == set()


def test_every_function_has_a_documented_wrapper():
    wrappers = {"and": "and_", "or": "or_"}
    assert [name for name in FUNCTIONS if not getattr(tc, wrappers.get(name, name)).__doc__] == []


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("negate", None),
        ("sum", pc.ScalarAggregateOptions(skip_nulls=False)),
        ("count", pc.CountOptions("only_null")),
        ("variance", pc.VarianceOptions(ddof=1)),
        ("is_null", pc.NullOptions(nan_is_null=True)),
        ("array_sort_indices", pc.ArraySortOptions("descending", null_placement="at_start")),
        ("cast", pc.CastOptions(pa.int8(), allow_float_truncate=True)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pyarrows_options_objects_are_accepted(run, function, options):
    x = pa.array([1.5, None, 3.5])
    expected = pc.call_function(function, [x], options)
    assert_same(run(tc.call_function, function, [x], options), expected)
    if options is not None:
        assert_same(run(getattr(tc, function), x, options=options), expected)
