"""The other libraries as contenders. Each works on its own native copy of the data, loaded before timing."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.contender import Contender, in_fresh_interpreter
from bench.data import Data, Files, keep_loaded, others, read_is_timed, scanner
from bench.row import Idiom, Row
from bench.written import write


def _polars(row: Row, data: Data) -> Iterator[Contender]:
    if row.lazy is None:
        return
    plan, polars = row.lazy, import_module("polars")
    source = scanner(polars, data) if read_is_timed(data) else _polars_frame(data).lazy
    rest = [_polars_frame(other).lazy() for other in others(data)]

    def collect(engine: str) -> Any:
        return plan(polars, source(), *rest).collect(engine=engine)

    if sink := row.sink:
        yield Contender("polars", lambda: write(plan(polars, source(), *rest), sink))
        return
    for engine in ("streaming", "in-memory"):
        yield Contender("polars", partial(collect, engine), variant=engine)


@keep_loaded
def _polars_frame(data: Data) -> Any:
    polars = import_module("polars")
    if isinstance(data, Files):
        return polars.read_parquet(data.pattern, columns=list(data.columns))
    return polars.from_arrow(data.read())


def _duckdb(row: Row, data: Data) -> Iterator[Contender]:
    if row.sql:
        database = _duckdb_database(data)
        yield Contender("duckdb", lambda: database.sql(row.sql).to_arrow_table())


@keep_loaded
def _duckdb_database(data: Data) -> Any:
    database = import_module("duckdb").connect()
    database.execute("set enable_progress_bar = false")
    if isinstance(data, Files):
        for files in (data, *data.joined):
            source = database.read_parquet(files.pattern).select(*files.columns)
            (source.create_view if data.read_is_timed else source.create)(files.table)
    else:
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


def _torch(row: Row, data: Data) -> Iterator[Contender]:
    if row.torch:
        torch = import_module("torch")
        tensors = [torch.tensor(values, device="cuda") for values in _numpy_columns(data)]
        yield _on_gpu("torch", partial(row.torch, torch, *tensors), torch.cuda.synchronize)


def _cupy(row: Row, data: Data) -> Iterator[Contender]:
    if row.cupy:
        cupy = import_module("cupy")
        arrays = [cupy.asarray(values) for values in _numpy_columns(data)]
        yield _on_gpu("cupy", partial(row.cupy, cupy, *arrays), cupy.cuda.runtime.deviceSynchronize)


def _numpy_columns(data: Data) -> list[Any]:
    return [column.to_numpy() for column in data.read().columns]


def _on_gpu(library: str, call: Idiom, synchronize: Callable[[], None]) -> Contender:
    def run() -> Any:
        result = call()
        synchronize()
        return result

    return Contender(library, run, device="cuda", mode="resident")


Peer = Callable[[Row, Data], Iterator[Contender]]

# The first exact answer in this order is the one that all others must match.
CPU_PEERS: dict[str, Peer] = {"polars": _polars, "duckdb": _duckdb, "pyarrow": _pyarrow}
GPU_PEERS: dict[str, Peer] = {"torch": _torch, "cupy": _cupy}
PEERS = CPU_PEERS | GPU_PEERS


def installed(names: list[str]) -> list[str]:
    return [name for name in names if find_spec(name)]
