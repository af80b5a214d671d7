"""`profile()`: what each step did."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same

ROWS = 3000
SALES = pa.table({"shop": np.arange(ROWS) % 7, "price": np.arange(ROWS) / 4, "unused": np.zeros(ROWS)})


def totals(frame):
    return frame.filter(ta.col("price") >= 1).group_by("shop").agg(ta.col("price").sum()).sort("shop")


def test_steps_are_those_of_explain_with_their_rows(device):
    query = totals(ta.table(SALES, device="cpu").lazy())
    result, steps = query.profile()
    assert_same(pa.table(result), pa.table(query.collect()))
    steps = pa.table(steps).to_pylist()
    assert [step["step"].split()[0] for step in steps] == ["table", "filter", "group", "sort"]
    assert [step["pipeline"] for step in steps] == [0, 0, 0, 1]
    assert [step["rows"] for step in steps[1:]] == [None, 7, 7]
    assert steps[2]["device"].startswith(device)
    assert all(step["ms"] >= step["compile_ms"] >= 0 for step in steps)
    assert steps[2]["ms"] > 0


def test_only_the_columns_used_are_uploaded(device):
    _, steps = totals(ta.table(SALES, device="cpu").lazy()).profile()
    uploaded = sum(steps["bytes_uploaded"].to_pylist())
    assert uploaded == 0 if device == "cpu" else 2 * 8 * ROWS <= uploaded < 3 * 8 * ROWS


def test_reading_is_charged_to_the_scan_on_the_host(device, tmp_path):
    pq.write_table(SALES, tmp_path / "sales.parquet")
    _, steps = ta.scan_parquet(tmp_path / "sales.parquet").select(ta.col("price") + 1).profile()
    scan, *rest = pa.table(steps).to_pylist()
    assert "cpu" in scan["device"]
    assert scan["bytes_read"] >= 8 * ROWS
    assert not any(step["bytes_read"] for step in rest)


def test_a_kernel_is_charged_once():
    with ta.device("metal-emulated"):
        query = ta.table({"x": pa.array([1], pa.uint16())}).lazy().select(ta.col("x").bit_wise_not().sign().abs())
        first, second = (sum(query.profile()[1]["compile_ms"].to_pylist()) for _ in range(2))
    assert first > second == 0


def test_the_trace_is_chromes_format(device, tmp_path):
    name = 'say "</script>"'
    ta.table({name: [1, 2]}, device="cpu").lazy().select(ta.col(name).sum()).profile(trace=tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert all(event["ph"] == "X" and event["ts"] >= 0 and event["dur"] >= 0 for event in events)
    assert any(name in event["name"] for event in events if event["cat"] == "step")


def test_a_trace_that_cannot_be_written_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        ta.table(SALES).lazy().profile(trace=tmp_path / "absent" / "trace.json")
