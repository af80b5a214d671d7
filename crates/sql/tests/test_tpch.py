"""The 22 TPC-H queries against plain DataFusion, digit for digit."""

import re
import subprocess
import sys

import pytest

from bench.cluster import cluster
from bench.sql import AS_IF_LARGE, QUERIES, tables
from twinarrow._tpch import find_generator

pytestmark = pytest.mark.skipif(find_generator() is None, reason="needs tpchgen-cli")

SCALE_FACTOR = 0.01


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tpch")


@pytest.fixture(scope="module")
def answers(program, folder):
    def answers(*options, setup="", prefix=""):
        script = setup + tables(SCALE_FACTOR, folder) + "".join(f"{prefix} {query};" for query in QUERIES.values())
        return subprocess.check_output([program, "--format=csv", *options, "-c", script], text=True).splitlines()

    return answers


@pytest.fixture(scope="module")
def expected(answers):
    lines = answers("--plain")
    assert len(lines) > 500
    return lines


def operators(lines):
    return set(re.findall(r"(\w+)Exec\b", "\n".join(lines)))


def test_on_one_machine(answers, expected):
    assert answers() == expected
    used = operators(answers(prefix="explain format indent"))
    assert {"Twinarrow", "DataSource"} <= used <= {"Twinarrow", "DataSource", "ScalarSubquery"}


def test_on_two_executors(program, answers, expected):
    setup = "set datafusion.execution.target_partitions = 3;" + AS_IF_LARGE
    with cluster(program, 2) as running:
        assert answers("--cluster", running.url, setup=setup) == expected
        used = operators(answers("--cluster", running.url, setup=setup, prefix="explain format indent"))
    assert "Twinarrow" in used
    assert not any(re.search("Join|Aggregate|^Sort$", name) for name in used), used


def test_the_benchmark_times_both_engines(program, folder):
    options = ["q6", "--program", program, f"--scale-factor={SCALE_FACTOR}", "--data", folder, "--repeats=1"]
    output = subprocess.check_output([sys.executable, "-m", "bench.sql", *options], text=True)
    assert re.search(r"^\| q6 \| [\d.]+ \| [\d.]+ \([\d.]+x\) \|$", output, re.M)
