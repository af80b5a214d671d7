"""Columns that are long enough to be packed on their way to a GPU, and slices that take only part of their heap."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same

ROWS = 2**20 + 77
UNSAMPLED_ROW = 5


def assert_round_trip(column):
    chunked = pa.chunked_array([column[:3], column[3:3], column[3:]])
    assert_same(pa.array(ta.array(chunked)), column)


@pytest.mark.parametrize(
    ("dtype", "extremes"),
    [("int64", [-128, 127]), ("uint64", [128, 2**64 - 1]), ("int64", [-(2**31), 2**31 - 1]), ("int32", [-129, 0])],
)
def test_small_integers(device, dtype, extremes):
    assert_round_trip(pa.array(np.resize(np.array([*extremes, 1], dtype), ROWS)))


@pytest.mark.parametrize("outlier", [128, -129, -(2**63)])
def test_one_integer_that_does_not_fit(device, outlier):
    values = np.ones(ROWS, "int64")
    values[UNSAMPLED_ROW] = outlier
    assert_round_trip(pa.array(values))


def with_one_other(usual, other, data_type):
    codes = np.arange(ROWS) % len(usual)
    codes[UNSAMPLED_ROW] = len(usual)
    return pa.array([*usual, other]).take(codes).cast(data_type)


@pytest.mark.parametrize("other", ["0.02", "9999999999999.99"])
def test_decimals(device, other):
    assert_round_trip(with_one_other([Decimal("-300.00"), None, Decimal("1.25")], Decimal(other), pa.decimal128(15, 2)))


@pytest.mark.parametrize(
    ("usual", "other"),
    [(["A", "", None], "R"), (["RAIL", "é\0"], "abcdeé"), (["A"], "é"), (["REG AIR"], "8 bytes!"), (["A"], "x" * 256)],
)
def test_short_views(device, usual, other):
    assert_round_trip(with_one_other(usual, other, pa.string_view()))


def test_a_slice_of_views_keeps_its_strings(device):
    parts = [
        pa.array([f"string {part} of {row}, in a heap" for row in range(50)], pa.string_view()) for part in range(4)
    ]
    views = pa.concat_arrays(parts)
    for start, stop in [(0, 200), (60, 130), (199, 200), (7, 7)]:
        expected = views[start:stop].to_pylist()
        resident = ta.array(views[start:stop])
        assert resident.to_pylist() == expected
        assert tc.utf8_length(resident).to_pylist() == list(map(len, expected))
