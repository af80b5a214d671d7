"""The other libraries as contenders. Each works on its own native copy of the data, loaded before timing."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from shutil import which
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.contender import Contender, in_fresh_interpreter
from bench.data import Data, Files, Generated, keep_loaded, others, read_is_timed, scanner
from bench.gpu_peers import GPU_PEERS
from bench.row import Row
from bench.tpch import columns_read
from bench.written import write


def _polars(row: Row, data: Data) -> Iterator[Contender]:
    if row.lazy is None:
        return
    query = partial(polars_query, row, polars_sources(data))

    def collect(engine: str) -> Any:
        return query().collect(engine=engine)

    if sink := row.sink:
        yield Contender("polars", lambda: write(query(), sink))
        return
    for engine in ("streaming", "in-memory"):
        yield Contender("polars", partial(collect, engine), variant=engine)


def polars_sources(data: Data) -> list[Callable[[], Any]]:
    """For each of a row's tables, what starts a Polars query on it."""
    polars = import_module("polars")
    return [scanner(polars, each) if read_is_timed(data) else polars_frame(each).lazy for each in (data, *others(data))]


def polars_query(row: Row, sources: list[Callable[[], Any]]) -> Any:
    if row.lazy is None:
        raise ValueError(f"{row.name} has no idiom for Polars")
    return row.lazy(import_module("polars"), *(source() for source in sources))


def polars_frame(data: Data) -> Any:
    if isinstance(data, Files):
        return import_module("polars").DataFrame([_polars_column(data.pattern, name) for name in data.columns])
    return _generated_polars_frame(data)


@cache
def _polars_column(pattern: str, name: str) -> Any:
    return import_module("polars").read_parquet(pattern, columns=[name])[name]


@keep_loaded
def _generated_polars_frame(data: Generated) -> Any:
    return import_module("polars").from_arrow(data.read())


def _duckdb(row: Row, data: Data) -> Iterator[Contender]:
    if row.sql:
        database = _duckdb_of_files(data) if isinstance(data, Files) else _duckdb_of_generated(data)
        yield Contender("duckdb", lambda: database.sql(row.sql).to_arrow_table())


def _connect() -> Any:
    database = import_module("duckdb").connect()
    database.execute("set enable_progress_bar = false")
    return database


@cache
def _duckdb_of_scale(scale_factor: float, read_is_timed: bool) -> Any:
    """The queries of one scale factor share their tables, which take seconds to load."""
    return _connect()


def _duckdb_of_files(data: Files) -> Any:
    database = _duckdb_of_scale(data.scale_factor, data.read_is_timed)
    present = {name for (name,) in database.sql("show tables").fetchall()}
    for files in (data, *data.joined):
        if files.table not in present:
            source = database.read_parquet(files.pattern)
            if data.read_is_timed:
                source.create_view(files.table)
            else:
                source.select(*columns_read(files.table)).create(files.table)
    return database


@keep_loaded
def _duckdb_of_generated(data: Generated) -> Any:
    database = _connect()
    # DuckDB scans a batch on one thread, so a table of one batch would load slowly.
    for name, each in zip("tu", (data, *others(data)), strict=False):
        database.from_arrow(pa.Table.from_batches(each.read().to_batches(max_chunksize=1 << 20))).create(name)
    return database


def _pyarrow(row: Row, data: Data) -> Iterator[Contender]:
    if row.script:
        yield in_fresh_interpreter("pyarrow", row.script)
    if row.compute:
        call = partial(row.compute, pc, *(column.chunk(0) for column in _arrow_table(data).columns))
        yield Contender("pyarrow", lambda: _unboxed(call()))
    if plan := row.acero or (row.table and partial(row.table, pc)):
        tables = map(_arrow_table, (data, *others(data)))
        run = (lambda: plan(data.read())) if read_is_timed(data) else partial(plan, *tables)
        yield Contender("pyarrow", run, variant="acero" if row.acero else "table")


@keep_loaded
def _arrow_table(data: Data) -> pa.Table:
    return data.read()


def _unboxed(result: Any) -> Any:
    return result.as_py() if hasattr(result, "as_py") else result


Peer = Callable[[Row, Data], Iterator[Contender]]

# The first exact answer in this order is the one that all others must match.
CPU_PEERS: dict[str, Peer] = {"polars": _polars, "duckdb": _duckdb, "pyarrow": _pyarrow}
PEERS: dict[str, Peer] = {**CPU_PEERS, **GPU_PEERS}


def installed(names: list[str]) -> list[str]:
    return [name for name in names if (find_spec("cupy") and which("nvcc") if name == "cub" else find_spec(name))]
