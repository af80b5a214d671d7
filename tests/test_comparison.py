"""The six comparisons against pyarrow."""

from datetime import date, datetime

import pyarrow as pa
import pytest

import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, LENGTHS, NUMBERS, STRINGS, all_pairs, boundaries, column
from support.reference import assert_calls_match_pyarrow, expect

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ALL_SIX = [(function, "a", "b") for function in COMPARISONS]


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_type(run, rng, dtype):
    values = column(rng, dtype, 50).to_pylist() + (boundaries(dtype) if dtype in NUMBERS else [])
    a, b = all_pairs([None, *values], dtype)
    assert_calls_match_pyarrow(run, {"a": a.slice(3), "b": b.slice(3)}, ALL_SIX)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (pa.timestamp("s"), pa.timestamp("ms")),
        (pa.timestamp("us", "UTC"), pa.timestamp("us", "Asia/Tokyo")),
        (pa.date32(), pa.timestamp("ms")),
        (pa.string(), pa.string_view()),
        (pa.large_string(), pa.string()),
    ],
    ids=str,
)
def test_two_representations_of_one_kind(run, rng, left, right):
    assert_calls_match_pyarrow(run, {"a": column(rng, left), "b": column(rng, right)}, ALL_SIX)


@pytest.mark.parametrize("dtype", [pa.int32(), pa.float64(), pa.string()], ids=str)
def test_eager_calls_at_every_length(run, rng, dtype):
    for length in LENGTHS:
        a, b = column(rng, dtype, length), column(rng, dtype, length, nulls=0)
        assert_same(run(tc.less, a, b), expect("less", a, b), f"length {length}")


@pytest.mark.parametrize(
    ("dtype", "scalar"),
    [
        (pa.int8(), 1000),
        (pa.uint32(), -1),
        (pa.float32(), 0.1),
        (pa.float64(), float("nan")),
        (pa.bool_(), True),
        (pa.date32(), date(1969, 12, 31)),
        (pa.timestamp("ms"), datetime(1970, 1, 2, 3, 4, 5, 678901)),
    ],
    ids=str,
)
def test_against_a_python_scalar(run, rng, dtype, scalar):
    x = column(rng, dtype)
    assert_same(run(tc.greater_equal, x, scalar), expect("greater_equal", x, scalar))


@pytest.mark.parametrize("dtype", STRINGS, ids=str)
def test_against_a_string(run, rng, dtype):
    x = column(rng, dtype)
    for text in ["", "a", "lane b", "twelve bytes", "twelve bytes!", "x" * 40, "é"]:
        assert_same(run(tc.equal, x, text), expect("equal", x, text), repr(text))
        assert_same(run(tc.less, text, x), expect("less", text, x), repr(text))


def test_short_views_compare_past_their_prefix(run):
    lanes = pa.array(["lane az", "lane by", "lane a"], pa.string_view())
    assert run(tc.less, lanes, pa.scalar("lane ba", pa.string_view())).to_pylist() == [True, False, True]
