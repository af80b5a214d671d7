"""The memory limit: how it is set, that it is kept, and what is left on the disk."""

import os
import resource
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support.compare import assert_same
from twinarrow._native import read_memory

LIMIT = 4 << 20
linux = pytest.mark.skipif(sys.platform != "linux", reason="open files are listed by /proc")


@pytest.fixture(scope="module")
def wide():
    """Ten times the limit in few rows, since an emulated GPU sorts slowly."""
    keys = np.random.default_rng(1).permutation(10 * LIMIT // 8000)
    return pa.table({"k": keys, "text": [f"{key:08}" * 1000 for key in keys]})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where rows are spilled."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with ta.device("cpu"), ta.memory_limit("256KiB"):
        yield tmp_path


def frame(columns):
    return ta.table(columns, device="cpu").lazy()


def shuffled():
    return frame({"v": np.random.default_rng(2).permutation(50_000)})


def spills(query):
    return sum(pa.table(query.profile()[1])["bytes_spilled"].to_pylist()) > 0


def open_files(folder, process="self"):
    return [link for link in Path(f"/proc/{process}/fd").iterdir() if str(folder) in os.path.realpath(link)]


def check_within_limit(device, query, expected):
    """Reads the result a batch at a time, so that none of it is held."""
    before, done = read_memory(device)[0], 0
    with ta.memory_limit(LIMIT):
        for batch in map(pa.table, query.collect_batches()):
            assert_same(batch, expected.slice(done, len(batch)))
            done += len(batch)
    assert read_memory(device)[1] - before <= 1.25 * LIMIT
    assert done == len(expected)


def test_a_sort_of_ten_times_the_limit(device, wide):
    check_within_limit(device, frame(wide).sort("k"), wide.sort_by("k"))


def test_a_grouping_of_ten_times_the_limit(device, wide):
    half = wide[: len(wide) // 2]
    check_within_limit(device, frame(pa.concat_tables([half, half])).group_by("k").agg(ta.col("text").last()), half)


def test_a_join_of_ten_times_the_limit(device, wide):
    keys = frame({"k": np.arange(len(wide))})
    check_within_limit(device, keys.join(frame(wide), on="k", maintain_order="left"), wide.sort_by("k"))


def test_many_narrow_groups_of_ten_times_the_limit():
    keys = np.random.default_rng(3).permutation(10 * LIMIT // 16)
    with ta.device("cpu"):
        query = frame({"k": keys, "x": keys / 8}).group_by("k").agg(ta.col("x").sum())
        check_within_limit("cpu", query, pa.table({"k": keys, "x": keys / 8}))


def test_one_group_of_ten_times_the_limit():
    values = np.arange(10 * LIMIT // 16)
    query = (
        frame({"k": values * 0, "v": values}).group_by("k").agg(ta.col("v").median(), n=ta.col("v").count_distinct())
    )
    with ta.device("cpu"):
        check_within_limit("cpu", query, pa.table({"k": [0], "v": [np.median(values)], "n": [len(values)]}))


def test_a_result_larger_than_the_limit_stays_on_the_host(device):
    with ta.memory_limit("256KiB"):
        assert shuffled().sort("v").collect().device == "cpu"
        assert shuffled().limit(5).collect().device == device


def test_limits_nest_and_belong_to_a_thread():
    query, elsewhere = shuffled().sort("v"), []
    with ta.device("cpu"), ta.memory_limit("0.3 MB"):
        with ta.memory_limit(None):
            assert not spills(query)
        with ta.memory_limit(1 << 30):
            assert not spills(query)
        thread = threading.Thread(target=lambda: elsewhere.append(spills(query)))
        thread.start()
        thread.join()
        assert spills(query)
    assert elsewhere == [False]
    assert not spills(query)


@pytest.mark.parametrize("size", ["", "lots", "2 GB each", "-1GB", 0, -5, 2**70])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="a memory limit is a size above zero"):
        ta.memory_limit(size)


@pytest.mark.parametrize("size", [1.5, True, b"2GB"])
def test_a_size_of_the_wrong_type_is_refused(size):
    with pytest.raises(TypeError, match="a size such as '2GB'"):
        ta.memory_limit(size)


SORT = """
import sys, twinarrow as ta
batches = ta.table({"v": range(50_000, 0, -1)}).lazy().sort("v").collect_batches()
print(next(batches).num_rows, flush=True)
sys.stdin.read()
"""


def start_sort(limit, folder):
    environment = {**os.environ, "TWINARROW_DEVICE": "cpu", "TWINARROW_MEMORY_LIMIT": limit, "TMPDIR": str(folder)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", SORT], env=environment, text=True, **pipes)


def test_a_bad_variable_is_reported(tmp_path):
    assert "TWINARROW_MEMORY_LIMIT: a memory limit is" in start_sort("plenty", tmp_path).communicate()[1]


@linux
def test_spill_files_are_private_and_do_not_outlive_a_kill(tmp_path):
    with start_sort("300kB", tmp_path) as child:
        assert int(child.stdout.readline()) < 50_000
        modes = {stat.S_IMODE(link.stat().st_mode) for link in open_files(tmp_path, child.pid)}
        child.kill()
    assert modes == {0o600}
    assert not list(tmp_path.iterdir())


@linux
def test_spill_files_are_closed_however_a_query_ends(folder):
    batches = shuffled().sort("v").collect_batches()
    next(batches)
    assert open_files(folder)
    del batches
    with pytest.raises(ValueError, match="overflow"):
        shuffled().sort("v").select(ta.col("v") * 2**48).collect()
    result = shuffled().select(ta.col("v").cumulative_sum()).collect()
    assert not open_files(folder)
    assert str(folder) not in Path("/proc/self/maps").read_text()
    assert result.num_rows == 50_000


def test_what_fits_needs_no_folder(folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder / "missing"))
    stream = ta.scan_arrow(pa.table({"v": [3, None, 2]}).to_reader())
    assert stream.select(ta.col("v").drop_null()).collect()["v"].to_pylist() == [3, 2]
    with pytest.raises(FileNotFoundError, match="missing: cannot spill"):
        shuffled().sort("v").collect()


def test_a_full_disk_is_an_error_that_leaves_the_output_whole(folder):
    target = folder / "out.parquet"
    target.write_text("as it was")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"{folder}: cannot spill"):
            shuffled().sort("v").sink_parquet(target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [path.read_text() for path in folder.iterdir()] == ["as it was"]


def test_a_row_that_cannot_fit_is_an_error_with_the_sizes(device):
    words = frame({"s": pa.array(["x"] * 100, pa.large_string())})
    with ta.memory_limit(LIMIT):
        with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes"):
            words.select(ta.col("s").binary_repeat(2**40)).collect()
        assert words.select(ta.col("s").binary_repeat(2)).collect()["s"].to_pylist() == ["xx"] * 100


def test_a_stream_of_dictionaries_is_let_go_as_it_is_totalled():
    key = pa.array(["a", "b"]).dictionary_encode()
    rows, count, held = 1 << 17, 800, []
    keys = key.take(np.arange(rows) % 2)

    def batches():
        for number in range(count):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({"k": keys, "v": pa.repeat(number, rows)})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"k": key.type, "v": pa.int64()}), batches())
    with ta.device("cpu"):
        totals = ta.scan_arrow(stream).group_by("k").agg(ta.col("v").sum()).collect()
    assert totals["v"].to_pylist() == [sum(range(count)) * rows // 2] * 2
    assert max(held) - held[0] < count * rows * 8 / 2
