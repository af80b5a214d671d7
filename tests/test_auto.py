"""`auto` on host data. Under the stress settings it uses a GPU for small work too, or else the emulator.

Which route is quickest is tested in Rust, as a function of given times.
"""

import sys

import pytest

from support.process import python

PRELUDE = """
import os, signal, sys, time
import numpy as np, pyarrow as pa, pyarrow.compute as pc
import twinarrow as ta, twinarrow.compute as tc

numbers = pa.array(np.arange(1000))
table = ta.table({"k": np.arange(1000) % 7, "v": numbers})
totals = table.lazy().filter(ta.col("v") > 9).group_by("k").agg(ta.col("v").sum())

def places(frame):
    return [line.partition(" on ")[2] for line in frame.explain().splitlines() if line.startswith("@")]

def prepare(call):
    for _ in range(3):
        call()
        ta.warm_up()
    print("prepared", file=sys.stderr, flush=True)
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run(script, stress="slow-cpu", status=0, **environment):
    settings = {"TWINARROW_DEVICE": "auto", "TWINARROW_STRESS": stress, "TWINARROW_DEBUG": "1"}
    return python("-W", "ignore::DeprecationWarning", "-c", PRELUDE + script, status=status, **settings | environment)


def launches_once_prepared(process):
    return process.stderr.partition("prepared\n")[2].count(" ran ")


@on_linux
def test_small_work_starts_nothing():
    script = """
for _ in range(100):
    tc.sum(numbers), totals.collect()
threads = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
assert "twinarrow-prep\\n" not in threads and "libcuda" not in open("/proc/self/maps").read()
assert places(totals) == ["cpu"]
"""
    assert run(script, stress="").stderr == ""


def test_a_prepared_call_runs_on_the_gpu_and_comes_back():
    script = """
prepare(lambda: tc.add(numbers, numbers))
assert tc.add(numbers, numbers).equals(pc.add(numbers, numbers))
with ta.batch():
    result = tc.add(table["v"], table["v"])
assert str(result.device) == "cpu" and result.to_pylist()[-1] == 1998
"""
    assert launches_once_prepared(run(script)) == 2


def test_a_prepared_pipeline_leaves_the_cpu_and_is_explained():
    # A median cannot be shared, so the CPU cannot take all its pieces first.
    script = """
totals = table.lazy().select(ta.col("v").median())
assert places(totals) == ["cpu"]
expected = pa.table(totals.collect())
prepare(totals.collect)
assert places(totals) != ["cpu"]
result = totals.collect()
assert str(result.device) == "cpu" and pa.table(result) == expected
with ta.device("cpu"):
    assert places(totals) == ["cpu"]
with ta.memory_limit("1GB"):
    assert places(totals) == ["cpu"]
"""
    assert launches_once_prepared(run(script)) > 0


def test_a_prepared_scan_is_decoded_on_the_gpu(tmp_path):
    script = f"""
import pyarrow.parquet as pq
pq.write_table(pa.table({{"v": np.arange(70_000) // 1000}}), "{tmp_path}/t")
total = ta.scan_parquet("{tmp_path}/t").select(ta.col("v").sum())
assert "scan on cpu" in total.explain()
prepare(total.collect)
assert "scan on cpu" not in total.explain()
result = total.collect()
assert str(result.device) == "cpu" and result.to_pydict() == {{"v": [1000 * sum(range(70))]}}
"""
    assert "ran   parquet_dictionary" in run(script).stderr.partition("prepared\n")[2]


def test_a_bad_row_is_reported_and_not_held_against_the_gpu():
    script = """
prepare(lambda: tc.add_checked(numbers, 1))
messages = []
for name in ("auto", "cpu"):
    try:
        with ta.device(name):
            tc.add_checked(numbers, 2**63 - 500)
    except pa.ArrowInvalid as error:
        messages.append(str(error))
assert len(messages) == 2 and messages[0] == messages[1], messages
tc.add_checked(numbers, 1)
"""
    assert launches_once_prepared(run(script)) == 2


def test_a_gpu_that_fails_leaves_the_work_to_the_cpu():
    script = """
prepare(lambda: (tc.add(numbers, numbers), totals.collect()))
assert tc.add(numbers, numbers).equals(pc.add(numbers, numbers))
assert pc.sum(pa.table(totals.collect())["v"]).as_py() == sum(range(10, 1000))
"""
    # No compiler knows this architecture, so the emulator can build nothing.
    assert "metal-emulated ran" not in run(script, TWINARROW_CHECK_CUDA="sm_1").stderr


def test_a_gpu_that_fails_at_any_step_leaves_the_work_to_the_cpu():
    script = """
from twinarrow._native import fail_attempt
for number in range(1, 6):
    # A failure rests the GPU for that kind of call, and another length is another kind.
    names = pa.array(["a", "bc"] * 2**number)
    prepare(lambda: tc.utf8_lpad(names, 3))
    fail_attempt(number)
    assert tc.utf8_lpad(names, 3).equals(pc.utf8_lpad(names, 3))
    assert not fail_attempt(0)
"""
    assert launches_once_prepared(run(script)) > 0


def test_a_pipeline_is_shared_between_two_devices():
    script = """
print("prepared", file=sys.stderr, flush=True)
shared = pa.table(totals.collect())
(place,) = places(totals)
assert place.startswith("cpu and ")
with ta.device("cpu"):
    assert shared == pa.table(totals.collect())
"""
    assert launches_once_prepared(run(script, stress="two-devices")) > 0


def test_the_cpu_answers_and_the_process_ends_while_kernels_are_built(tmp_path):
    script = """
for _ in range(3):
    assert tc.sort_indices(numbers).equals(pc.sort_indices(numbers))
sys.exit(7)
"""
    assert " ran " not in run(script, status=7, TWINARROW_CACHE_DIR=str(tmp_path)).stderr


def test_a_child_that_is_forked_while_kernels_are_built_still_computes(tmp_path):
    script = """
many = pa.array(np.arange(300_000))
for _ in range(8):
    assert tc.sum(many) == pc.sum(many)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if tc.sum(many).as_py() == 44_999_850_000 and str(ta.devices()[-1]) == "cpu" else 1)
    assert os.waitpid(child, 0)[1] == 0
"""
    run(script, TWINARROW_CACHE_DIR=str(tmp_path))


def test_pieces_from_two_devices_keep_dictionaries_labels_and_the_order_of_a_join():
    script = """
rows = np.arange(300)
words = pa.array([f"w{word}" for word in range(100, 0, -1)])
left = ta.table(pa.table({
    "k": rows % 50,
    "d": pa.DictionaryArray.from_arrays(pa.array(rows % 90, pa.int8()), words, ordered=True),
    "j": pa.array(map(str, rows)).cast(pa.json_()),
    "s": pa.array([f"a string in a heap, {row}" for row in rows], pa.string_view()),
})).lazy()
right = ta.table({"k": np.arange(5000) % 2500, "v": np.arange(5000)}).lazy()
for frame in (
    left.filter(ta.col("k") > 3),
    left.group_by("d", "j").agg(ta.col("k").sum()),
    left.select("k").join(right, on="k", how="left"),
    right.join(left.select("k", "d"), on="k"),
):
    shared = pa.table(frame.collect())
    with ta.device("cpu"):
        assert shared.combine_chunks().equals(pa.table(frame.collect()), check_metadata=True), frame.explain()
"""
    run(script, stress="two-devices")
