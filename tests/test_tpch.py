"""The TPC-H queries against DuckDB, digit for digit."""

from types import SimpleNamespace

import pytest

import twinarrow as ta
from bench.tpch import JOIN_QUERIES
from support.compare import assert_same
from support.process import python
from twinarrow._tpch import QUERIES, find_generator, lineitem_files, table_files

pytestmark = pytest.mark.skipif(find_generator() is None, reason="needs tpchgen-cli")
each_query = pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.name)

SCALE_FACTOR = 0.01


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tpch")


@pytest.fixture(scope="module")
def files(folder):
    return lineitem_files(SCALE_FACTOR, folder)


def digits(table):
    return {
        name: [f"{value:.12g}" if isinstance(value, float) else str(value) for value in values]
        for name, values in table.to_pydict().items()
    }


@each_query
def test_from_parquet_equals_duckdb(run, files, query):
    database = pytest.importorskip("duckdb").connect()
    database.read_parquet(files).create_view("lineitem")
    result = run(lambda: query.plan(ta, ta.scan_parquet(files)).collect())
    assert digits(result) == digits(database.sql(query.sql).to_arrow_table())


@each_query
def test_resident_equals_from_parquet(run, files, query):
    resident = run(lambda: query.plan(ta, ta.scan_parquet(files).select(*query.columns).collect().lazy()).collect())
    assert_same(resident, run(lambda: query.plan(ta, ta.scan_parquet(files)).collect()))


@pytest.mark.parametrize("query", JOIN_QUERIES, ids=lambda query: query.name)
def test_a_join_query_equals_duckdb(run, device, folder, query):
    if device == "metal-emulated" and query.name != "q3":
        pytest.skip("each kernel costs a C++ compile")
    database, frames = pytest.importorskip("duckdb").connect(), SimpleNamespace()
    for table in query.columns:
        files = table_files(table, SCALE_FACTOR, folder)
        database.read_parquet(files).create_view(table)
        setattr(frames, table, ta.scan_parquet(files))
    result = run(lambda: query.plan(ta, frames).collect())
    assert digits(result) == digits(database.sql(query.sql).to_arrow_table())


def test_the_demo_shows_each_answer_with_its_digest(folder):
    output = python("-m", "twinarrow", "demo", "--scale-factor", SCALE_FACTOR, "--data", folder).stdout
    assert "sum_disc_price" in output
    assert "1193053.2253" in output
    assert output.count("digest") == len(QUERIES) * len(ta.devices())
