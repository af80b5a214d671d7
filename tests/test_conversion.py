"""Python and NumPy values in and out, with pyarrow's conversions as the reference."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.generate import ALL_TYPES
from support.process import python

LISTS = {
    "empty": [],
    "nulls": [None, None],
    "bytes": [b"\xff", None],
    "decimals": [Decimal("1.5"), None, Decimal("-100.125"), Decimal("0.001")],
    "dates": [date(1, 1, 1), None, date(9999, 12, 31)],
    "naive": [datetime(1969, 12, 31, 23, 59, 59, 999999), None],
    "utc": [datetime(2024, 2, 29, tzinfo=UTC)],
    "offset": [datetime(2024, 2, 29, tzinfo=timezone(-timedelta(hours=3, minutes=30)))],
    "zone": [datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Paris"))],
    "times": [time(23, 59, 1, 5), None],
    "durations": [timedelta(days=-1, microseconds=1), None],
    "numpy scalars": [np.int8(1), None, np.int8(-3)],
}


@pytest.mark.parametrize("name", LISTS)
def test_lists_get_pyarrows_types_and_come_back_equal(name):
    array = ta.array(LISTS[name], device="cpu")
    assert_same(pa.array(array), pa.array(LISTS[name]))
    assert array.to_pylist() == LISTS[name]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, None], pa.uint8()),
        ([2**64 - 1, 0], pa.uint64()),
        ([0.1, 2], pa.float32()),
        ([Decimal("1.5"), 2], pa.decimal128(15, 2)),
        (["a", None, "a"], pa.dictionary(pa.int8(), pa.string())),
        (["a"], pa.string_view()),
        ([None], pa.date32()),
        ([datetime(2024, 7, 1)], pa.timestamp("ms", "Europe/Paris")),
    ],
    ids=str,
)
def test_a_type_can_be_asked_for(values, dtype):
    assert_same(pa.array(ta.array(values, dtype, device="cpu")), pa.array(values, dtype))


@pytest.mark.parametrize(
    ("values", "dtype", "words"),
    [([300], "int8", "300"), ([1.5], "int64", "would change"), ([1, "a"], None, "row 1"), ([[1], 2], None, "list")],
    ids=str,
)
def test_values_that_do_not_fit_are_refused(values, dtype, words):
    with pytest.raises((TypeError, ValueError), match=words):
        ta.array(values, dtype)


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_a_type_equals_pyarrows_and_its_own_name(dtype):
    ours = ta.array(pa.array([], dtype), device="cpu").type
    assert (ours, str(ours)) == (dtype, str(dtype))
    assert ours == str(dtype)


NUMPY = {
    "datetimes": np.array(["2024-02-29T01:02:03", "NaT"], "datetime64[ms]"),
    "dates": np.array(["1969-12-31", "NaT"], "datetime64[D]"),
    "durations": np.array([-5, "NaT"], "timedelta64[ns]"),
    "masked": np.ma.array([1, 2, 3], mask=[False, True, False]),
    "strings": np.array(["a", "é"]),
    "objects": np.array([True, None]),
    "empty": np.array([], np.int16),
    "unaligned": np.frombuffer(bytes(range(17)), np.int64, offset=1),
}


@pytest.mark.parametrize("name", NUMPY)
def test_numpy_arrays(name):
    ours, expected = ta.array(NUMPY[name], device="cpu"), pa.array(NUMPY[name].copy())
    assert_same(pa.array(ours), expected)
    np.testing.assert_array_equal(np.asarray(ours), expected.to_numpy(zero_copy_only=False), strict=True)


def test_a_matrix_is_not_a_column():
    with pytest.raises(ValueError, match=r"\[2, 3\]"):
        ta.array(np.zeros((2, 3)))


def test_indexing_and_strided_slices(device):
    values = [5, None, 7, 8]
    array = ta.array(values)
    assert [scalar.as_py() for scalar in array] == values
    assert (array[-1].as_py(), array[::-2].to_pylist()) == (8, values[::-2])
    with pytest.raises(IndexError, match="-5"):
        array[-5]


def test_polars_columns_of_the_null_type():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"nothing": [None, None], "x": [1, 2]})
    assert ta.table(frame, device="cpu").to_pydict() == frame.to_dict(as_series=False)
    assert ta.array(frame["nothing"], device="cpu").to_pylist() == [None, None]


def test_a_null_index_makes_a_required_field_nullable(device):
    table = ta.table(pa.table({"x": [1]}, pa.schema([pa.field("x", pa.int64(), nullable=False)])))
    assert pa.table(table.take([None, 0])) == pa.table({"x": [None, 1]})


def test_numpy_of_the_other_byte_order():
    assert_same(pa.array(ta.array(np.array([1, 2], ">i4"))), pa.array([1, 2], pa.int32()))


def test_a_failing_stream_gives_its_cause():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise OSError("the tape ran out")

    with pytest.raises(ValueError, match="the tape ran out"):
        ta.table(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))


def test_pandas_works_without_pyarrow():
    pytest.importorskip("pandas")
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, twinarrow as ta
table = ta.table(pd.DataFrame({"f": [0.5, None], "i": pd.array([None, 2], "Int8"), "s": ["a", None]}))
print(table.to_pydict(), table.to_pandas().shape)
"""
    assert python("-c", script).stdout.strip() == "{'f': [0.5, None], 'i': [None, 2], 's': ['a', None]} (2, 3)"
