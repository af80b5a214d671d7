"""Schedulers and executors as processes of their own, on the loopback interface."""

import math
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.cluster import cluster, main
from bench.sql import answer, quoted

GROUPS = 7
SPREAD = "select k, sum(v) as total, var(v) as spread, avg(v) as mean, min(v) as least from t group by k order by k"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(9)
    values = rng.normal(size=24_000) * 10.0 ** rng.integers(-30, 30, 24_000)
    return pa.table({"k": rng.integers(0, GROUPS, 24_000), "v": values})


@pytest.fixture(scope="module")
def script(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("cluster") / "t.parquet"
    pq.write_table(rows, path, row_group_size=1000)

    def script(partitions, query=SPREAD):
        return f"""set datafusion.execution.target_partitions = {partitions};
            set datafusion.optimizer.repartition_file_min_size = 1;
            create external table t stored as parquet location {quoted(path)}; {query}"""

    return script


@pytest.fixture(scope="module")
def alone(program, script):
    return answer([program], script(1))


def test_floats_have_one_machines_bits_with_any_number_of_executors(program, rows, script, alone):
    keys, values = rows["k"].to_numpy(), rows["v"].to_numpy()
    assert alone["total"].to_pylist() == [math.fsum(values[keys == key]) for key in range(GROUPS)]
    with cluster(program, 0) as running:
        command = [program, "--cluster", running.url]
        for executors in (1, 2, 3):
            running.add_executor()
            with running.watching_files() as written:
                assert answer(command, script(3 * executors)) == alone
            assert len({path.parts[0] for path in written}) == executors
        report = answer(command, script(2, f"explain analyze {SPREAD}"))["plan"][0].as_py()
    # Totals crossed the shuffle, and not rows.
    assert int(re.search(r"TwinarrowExec.*output_rows=(\d+),.*fused_scans=2", report)[1]) < 200


def test_the_answer_outlives_an_executor(program, script, alone):
    with cluster(program, 0, ["--executor-timeout=3"]) as running, ThreadPoolExecutor() as pool:
        doomed = running.add_executor("--tasks=1")
        result = pool.submit(answer, [program, "--cluster", running.url], script(12))
        with running.watching_files() as written:
            while len(written) < 3 and not result.done():
                time.sleep(0.002)
        doomed.kill()
        assert not result.done()
        running.add_executor()
        assert result.result() == alone


def test_a_failed_query_names_its_cause(program, sql, script):
    with cluster(program, 1) as running:
        for query, cause in [
            ("select sum(1 / k) from t", "zero"),
            ("select lag(k) ignore nulls over (order by v) from t", "IGNORE NULLS"),
        ]:
            assert cause in sql("--cluster", running.url, "-c", script(2, query), status=1).stderr


def test_services_listen_on_loopback_and_say_what_stops_them(program, sql):
    with cluster(program, 0) as running:
        assert running.url.startswith("http://127.0.0.1:")
        assert " at 127.0.0.1:" in running.start("executor", "--cluster", running.url)
        assert "cannot listen" in sql("scheduler", "--port", running.url.rpartition(":")[2], status=1).stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "no scheduler" in sql("--cluster", url, "-c", "select 1", status=1).stderr
        assert "scheduler" in sql("executor", "--cluster", url, status=1).stderr


def test_the_demo_shows_one_answer_twice(program, capfd):
    main(program)
    _, on_cluster, alone = (part.partition("\n")[2] for part in capfd.readouterr().out.split("On "))
    assert "40000" in alone
    assert on_cluster == alone
