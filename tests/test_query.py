"""`ta.query`, and what a plan promises beyond its values."""

import math
import sys

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support.generate import MANY_BLOCKS
from support.process import python


def test_query_filters_and_aggregates(run, rng):
    a, b = rng.normal(size=(2, MANY_BLOCKS))
    product = (ta.col("a") * ta.col("b")).sum()
    assert run(lambda: ta.query(ta.table({"a": a, "b": b}), product)).as_py() == math.fsum(a * b)
    filtered = run(lambda: ta.query(ta.table({"a": a, "b": b}), product, where=ta.col("a") > 0))
    assert filtered.as_py() == math.fsum((a * b)[a > 0])


def test_a_plan_can_be_extended_and_collected_again(device):
    base = ta.table({"x": [1, 2, 3]}).lazy().filter(ta.col("x") > 1)
    extended = base.select(total=ta.col("x").sum())
    for _ in range(2):
        assert extended.collect()["total"].to_pylist() == [5]
        assert base.collect()["x"].to_pylist() == [2, 3]


def test_an_open_row_order_is_the_same_on_every_device_and_run(run, rng):
    table = pa.table({"k": rng.integers(0, 2**62, 3000)[rng.integers(0, 3000, MANY_BLOCKS)]})

    def count():
        return ta.table(table).lazy().group_by("k").agg(rows=ta.len()).collect()

    first = run(count)
    assert first.num_rows == len(np.unique(table["k"]))
    assert run(count).equals(first)


def test_explain_describes_a_plan_without_running_it(device):
    text = ta.table({"price": [2**63 - 1]}).lazy().select(doubled=ta.col("price") * 2).explain()
    assert "price" in text
    assert "doubled" in text


PEAK_GROWTH = """
import numpy as np
import twinarrow as ta

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024

def query(table):
    a = ta.col("a")
    return ta.query(table, ((a + 1) * (a - 1)).sum(), where=a > 5).as_py()

values = np.arange(2**24, dtype=np.float64)
query(ta.table({"a": values[: 2**20]}))
before = peak()
query(ta.table({"a": values}))
print((peak() - before) / values.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_fused_query_allocates_no_whole_intermediate_column():
    assert float(python("-c", PEAK_GROWTH, TWINARROW_DEVICE="cpu").stdout) < 0.25
