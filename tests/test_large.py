"""Inputs long enough to be split among threads and to fill a GPU, against NumPy."""

import math

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.groups import aggregate


@pytest.fixture
def rows(device):
    return 100_003 if device == "metal-emulated" else 2_000_003


def test_arithmetic_filter_and_sum(run, rng, rows):
    a, b = rng.normal(size=(2, rows))
    missing = rng.random(rows) < 0.1
    table = pa.table({"a": pa.array(a, mask=missing), "b": b})
    kept = (a * b)[(a > b) & ~missing]

    def products():
        return ta.table(table).lazy().filter(ta.col("a") > ta.col("b")).select(p=ta.col("a") * ta.col("b"))

    np.testing.assert_array_equal(run(lambda: products().collect())["p"], kept)
    assert run(lambda: products().select(ta.col("p").sum()).collect())["p"].to_pylist() == [math.fsum(kept)]


def test_a_long_sum_loses_no_carry(run, rows):
    value = math.nextafter(2, 0)
    assert run(tc.sum, pa.array(np.full(rows, value))).as_py() == value * rows


@pytest.mark.parametrize("distinct", [1000, 2**62])
def test_sort_and_take(run, rng, rows, distinct):
    values = rng.integers(0, distinct, rows)
    indices = run(tc.sort_indices, pa.array(values))
    np.testing.assert_array_equal(indices, np.argsort(values, kind="stable"))
    np.testing.assert_array_equal(run(tc.take, pa.array(values), indices), np.sort(values))


@pytest.mark.parametrize("stride", [1, 2**33 + 1], ids=["dense", "sparse"])
@pytest.mark.parametrize("groups", [4, 1000, 500_000])
def test_group_by(run, rng, rows, groups, stride):
    codes, values = rng.integers(0, groups, rows), rng.integers(-1000, 1000, rows)
    table = pa.table({"k": codes * stride, "integer": values, "float": values / 8})
    result = run(aggregate, table, ["k"], [("integer", "sum"), ("float", "sum")])
    in_order = codes[np.sort(np.unique(codes, return_index=True)[1])]
    np.testing.assert_array_equal(result["k"], in_order * stride)
    np.testing.assert_array_equal(result["integer_sum"], np.bincount(codes, values)[in_order])
    np.testing.assert_array_equal(result["float_sum"], np.bincount(codes, values / 8)[in_order])


def test_the_first_bad_row_wins_whichever_thread_meets_it(run, rows):
    first = rows // 2 - 1
    with pytest.raises(pa.ArrowInvalid, match=rf"\brow {first}\b"):
        run(tc.add_checked, pa.array(np.where(np.arange(rows) < first, 0, 2**63 - 1)), 1)
