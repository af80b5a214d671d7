"""Ctrl-C and the progress bar, on queries that would run for hours."""

import itertools
import os
import pty
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import twinarrow as ta

# One chunk many times over takes no memory.
LONG_QUERY = """
import pyarrow as pa, twinarrow as ta
chunk = pa.array(range(1 << 22)).cast("double")
frame = ta.table(pa.table({"x": pa.chunked_array([chunk] * 50_000)}), device="cpu").lazy()
query = frame.select((ta.col("x") * 1e300).sin().sum())
"""


class Stop(Exception):
    pass


def endless_stream():
    batch = pa.record_batch({"k": [1, 2] * 5000, "x": [0.5] * 10_000})
    return ta.scan_arrow(pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch)))


def long_query():
    names = {}
    exec(LONG_QUERY, names)
    return names["query"]


@pytest.fixture
def alarms():
    """Sets a signal handler that is called again and again."""

    def set_handler(handler):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)

    before = signal.getsignal(signal.SIGALRM)
    yield set_handler
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


def stop():
    signal.setitimer(signal.ITIMER_REAL, 0)
    raise Stop


@pytest.mark.parametrize(
    "query",
    [long_query, lambda: endless_stream().group_by("k").agg(ta.col("x").sum())],
    ids=["table", "stream"],
)
def test_a_handlers_exception_stops_a_query_and_the_next_one_works(device, alarms, query):
    query = query()
    alarms(stop)
    with pytest.raises(Stop):
        query.collect()
    assert ta.query(ta.table({"x": [1, 2]}), ta.col("x").sum()).as_py() == 3


def test_a_stopped_sink_leaves_its_target_alone(alarms, tmp_path):
    target = tmp_path / "out.parquet"
    target.write_text("before")
    alarms(stop)
    with pytest.raises(Stop):
        endless_stream().filter(ta.col("x") > 1).sink_parquet(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_a_handler_that_returns_lets_the_query_go_on(alarms):
    query, sums = long_query(), []

    def handler():
        sums.append(ta.query(ta.table({"x": [1, 2]}), ta.col("x").sum()).as_py())
        if len(sums) == 3:
            stop()

    alarms(handler)
    with ta.device("cpu"), pytest.raises(Stop):
        query.collect()
    assert sums == [3, 3, 3]


def test_other_threads_queries_go_on(alarms):
    is_stopped, batch, counts = threading.Event(), pa.record_batch({"x": [1] * 1000}), []

    def batches():
        yield batch
        is_stopped.wait()
        yield batch

    frame = ta.scan_arrow(pa.RecordBatchReader.from_batches(batch.schema, batches())).select(ta.col("x").sum())
    other, query = threading.Thread(target=lambda: counts.append(frame.collect()["x"].to_pylist())), long_query()
    other.start()
    alarms(stop)
    try:
        with ta.device("cpu"), pytest.raises(Stop):
            query.collect()
    finally:
        is_stopped.set()
        other.join()
    assert counts == [[2000]]


def test_a_terminal_shows_progress_until_ctrl_c():
    ours, theirs = pty.openpty()
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){LONG_QUERY}query.collect()"
    environment = os.environ | {"TERM": "xterm", "TWINARROW_DEVICE": "cpu"}
    with subprocess.Popen([sys.executable, "-c", script], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while b"pipeline 1 of 1" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        while b"KeyboardInterrupt" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == -signal.SIGINT
    assert b"panicked" not in shown
