"""The benchmark harness runs, and every row's idioms agree on the answer. No time is looked at."""

import csv

import pyarrow as pa
import pytest

from bench.answers import Expected, WrongAnswer
from support.process import python
from twinarrow._tpch import find_generator

pytest.importorskip("polars")
pytest.importorskip("duckdb")


@pytest.mark.skipif(find_generator() is None, reason="needs tpchgen-cli")
def test_every_row_agrees_with_every_peer(tmp_path):
    names = {line.split()[1] for line in python("-m", "bench", "--list").stdout.splitlines()}
    small = ["--size=3k", "--scale-factor=0.01", "--seconds=0", "--device=cpu"]
    timed = set()
    for rows in ([], ["--family=h2o", "--interface=polars"]):
        python("-m", "bench", *rows, *small, "--data", tmp_path, "--csv", tmp_path / "out.csv")
        with (tmp_path / "out.csv").open() as file:
            timed |= {record["row"] for record in csv.DictReader(file) if record["contender"].startswith("twinarrow")}
    assert timed == names


def test_one_run_covers_both_gpu_modes():
    options = ["--size=3k", "--seconds=0", "--no-peers", "--device=metal-emulated", "--mode=resident,host"]
    output = python("-m", "bench", "add", "filter-sum", "group-sum-1k", *options).stdout
    assert (output.count("metal-emulated resident"), output.count("metal-emulated host")) == (3, 3)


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
    with (tmp_path / "out.csv").open() as file:
        (record,) = csv.DictReader(file)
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
