"""The benchmark harness runs, and every row's idioms agree on the answer. No time is looked at."""

import csv
import os
import sys
from collections import Counter
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from bench.answers import Expected, WrongAnswer
from bench.contender import Contender, Timing
from bench.matrix import MATRIX
from bench.measure import Outcome, Result, hopeless
from bench.page import CAUSES, DOCS, RESULTS, render
from bench.page.figures import Figures
from bench.page.targets import scores
from bench.results import Recorder, Run, records
from bench.rows import FAMILIES
from bench.schedule import schedule, waves
from support.process import python
from twinarrow._tpch import find_generator

pytest.importorskip("polars")
pytest.importorskip("duckdb")

ROWS = [(family, row) for family, rows in FAMILIES.items() for row in rows]
MATRIX_ROWS = [(family, row) for family, row in ROWS if row.name in {entry.row for entry in MATRIX}]


@pytest.mark.skipif(find_generator() is None, reason="needs tpchgen-cli")
def test_every_row_agrees_with_every_peer(tmp_path):
    names = {line.split()[1] for line in python("-m", "bench", "--list").stdout.splitlines()}
    small = ["--size=3k", "--scale-factor=0.01", "--seconds=0", "--runs=1", "--device=cpu"]
    timed = set()
    for rows in ([], ["--family=h2o", "--interface=polars"]):
        python("-m", "bench", *rows, *small, "--data", tmp_path, "--csv", tmp_path / "out.csv")
        timed |= {record["row"] for record in records(tmp_path / "out.csv") if "twinarrow" in record["contender"]}
    assert timed == names


def test_one_run_covers_several_modes():
    options = ["--size=3k", "--seconds=0", "--no-peers", "--device=metal-emulated", "--mode=resident,host,auto"]
    options += ["--precompile"]
    output = python("-m", "bench", "add", "filter-sum", "group-sum-1k", *options).stdout
    assert [output.count(mode) for mode in ("emulated resident", "emulated host", "auto host")] == [3, 3, 3]


WRONG_ADD = """
import sys
import twinarrow.compute as tc
from bench.__main__ import main

tc.add = tc.subtract
sys.exit(main(["add", "multiply", "--size=3k", "--seconds=0", "--device=cpu"]))
"""


def test_a_wrong_answer_fails_its_row_and_the_rest_still_run():
    add, multiply = python("-c", WRONG_ADD, status=1).stdout.splitlines()[-2:]
    assert add.split()[:2] == ["add", "FAILED"]
    assert multiply.split()[:2] == ["multiply", "3k"]


def test_an_unknown_row_is_named():
    assert "frobnicate" in python("-m", "bench", "frobnicate", status=1).stderr


def test_peak_memory_is_the_answer_of_a_row_that_needs_no_more(tmp_path):
    python(
        "-m", "bench", "add", "--size=1M", "--seconds=0", "--no-peers", "--device=cpu", "--csv", tmp_path / "out.csv"
    )
    (record,) = records(tmp_path / "out.csv")
    assert 8e6 <= int(record["peak_bytes"]) < 10e6


OLDER_PYARROW = """
import sys
import pyarrow.compute as pc
from bench.__main__ import main

del pc.multiply
sys.exit(main(["multiply", "--size=3k", "--seconds=0", "--device=cpu"]))
"""


def test_a_peer_that_lacks_a_function_is_skipped():
    timed, *_, skipped = python("-c", OLDER_PYARROW).stdout.splitlines()[3:]
    assert timed.split()[:2] == ["multiply", "3k"]
    assert skipped.split()[:2] == ["multiply", "skipped"]
    assert skipped.endswith("has no multiply")


def test_unordered_rows_are_paired_by_their_keys():
    def table(keys, values):
        return pa.table({"0": keys, "1": values})

    expected = Expected(table([2, None, 1], [20, 0, 10]), keys=1)
    expected.check(table([1, 2, None], [10, 20, 0]))
    with pytest.raises(WrongAnswer, match="column 1"):
        expected.check(table([1, 2, None], [20, 10, 0]))
    with pytest.raises(WrongAnswer, match="keys"):
        expected.check(table([1, 1, None], [10, 20, 0]))


def test_a_bag_must_have_each_row_as_often():
    expected = Expected(pa.table({"0": [1, 1, 2, None], "1": [5, 5, 6, 0]}), keys=0, is_bag=True)
    expected.check(pa.table({"0": pa.array([None, 1, 2, 1], "int8"), "1": [0, 5, 6, 5]}))
    for wrong in ([1, 2, 2, None], [5, 6, 6, 0]), ([1, 1, 2, None], [5, 6, 5, 0]), ([1, 1, 2, 0], [5, 5, 6, 0]):
        with pytest.raises(WrongAnswer):
            expected.check(pa.table(wrong, ["0", "1"]))


def test_the_matrix_is_339_rows_that_the_harness_has():
    assert len({row.name for _, row in ROWS}) == len(ROWS)
    jobs = schedule(MATRIX_ROWS, ["matrix"], done=(), is_spread=False)
    assert sorted((job.row.name, job.size) for job in jobs if not job.is_trial) == sorted(
        entry[1:3] for entry in MATRIX
    )
    assert len(MATRIX) == 339


def test_a_run_cut_short_covers_every_family():
    jobs = schedule(MATRIX_ROWS, ["largest"], done=(), is_spread=True)
    early, every = (Counter(job.family for job in some) for some in (jobs[: len(jobs) // 2], jobs))
    assert early.keys() == every.keys()
    assert {job.row.name.split("-")[-1] for job in jobs[: len(jobs) // 2]} >= {"1k", "100k", "10M"}


def test_waves_keep_every_job_and_bound_the_inputs():
    jobs = schedule(MATRIX_ROWS, ["matrix"], done=(), is_spread=True)
    cut = list(waves(jobs, budget=6 * 10**9))
    assert [job for wave in cut for job in wave] == jobs
    assert all(sum(size for _, size in set().union(*(job.columns for job in wave))) <= 5 * 10**8 for wave in cut)


def test_a_run_stops_at_its_deadline_and_resumes(tmp_path):
    path = tmp_path / "out.csv"
    command = ["-m", "bench", "add", "sum", "year", "--size=3k", "--seconds=0", "--no-peers", "--device=cpu"]
    command += ["--csv", path, "--resume"]
    assert "2 left" in python(*command, "--deadline=0").stderr
    python(*command)
    assert sorted(record["row"] for record in records(path)) == ["add", "sum", "year"]
    assert len(Run.of(path).commands) == 2
    assert "cannot be resumed" in python(*command, "--scale-factor=2", status=1).stderr


def result(library, milliseconds, device="cpu", mode="cpu"):
    return Result(Contender(library, list, device=device, mode=mode), Timing(milliseconds / 1e3, 0, runs=3))


@pytest.mark.parametrize(
    ("size", "times", "dropped"),
    [(10**6, (10, 35, 45), {"pyarrow"}), (10**7, (10, 20, 30), {"pyarrow"}), (10**7, (1, 5, 14), set())],
)
def test_only_a_peer_that_is_far_behind_and_slow_is_dropped(size, times, dropped):
    peers = [*map(result, ("polars", "duckdb", "pyarrow"), times), result("torch", 0.1, "cuda", "resident")]
    assert hopeless(Outcome(size, peers=peers)) == dropped


def test_the_page_gives_means_coverage_and_misses_with_their_causes(tmp_path):
    recorder = Recorder(tmp_path / "a.csv", Run("2000-01-01", "A processor", 4, "", {}, 1), "a command", False)
    for name, size, on_gpu, on_cpu in ("skew", 50, 1, 200), ("sum", 50, 25, 400), ("sum", 5, 1, 50), ("any", 50, 1, 1):
        ours = [result("twinarrow", on_gpu, "cuda:0", "resident"), result("twinarrow", on_cpu)]
        recorder.add("reductions", name, Outcome(size * 10**6, ours, [result("polars", 100), result("duckdb", 300)]))
    files = render(tmp_path)
    for line in [
        "| reductions | 20 (4) | 0.354 (0.25) |",
        "| Rows measured, at every size | 3 of 339 | 3 of 339 |",
        "| GPU resident, largest size | 2 | **20** | ≥ 60 | **4** | ≥ 10 | 1 |",
        "| GPU resident: time for ten times the rows | 1 | 25 |  | **25** | ≤ 12 | 1 |",
        "| `sum` 50M (4) | Not profiled |",
        "| `skew` 50M (0.5) | It takes two passes |",
    ]:
        assert line in files["benchmarks.md"].splitlines()
    assert {"20", "0.354"} < {element.text for element in ElementTree.fromstring(files["benchmarks.svg"])}
    keys = {score.key for score in scores(Figures([tmp_path / "a.csv"]))}
    assert {key for cause in CAUSES for key in cause["targets"]} <= keys


@pytest.mark.skipif(not any(RESULTS.glob("*.csv")), reason="needs results")
def test_the_page_is_current():
    for name, text in render(RESULTS).items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run python -m bench.page"


def test_the_sweep_times_each_kind_of_function_beside_pyarrow():
    names = ["utf8_upper", "hash_count_all", "indices_nonzero"]
    path = os.pathsep.join(["tests", *sys.path])
    lines = python("-m", "bench.sweep", *names, "--size=30000", PYTHONPATH=path).stdout.splitlines()
    compared = {(record["function"], int(record["rows"])) for record in csv.DictReader(lines) if record["speedup"]}
    assert compared == {(name, rows) for name in names for rows in (100, 20_000, 30_000)}
