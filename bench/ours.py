"""twinarrow as a contender, on each device and in each mode."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

import twinarrow as ta
import twinarrow.compute as tc
from bench.contender import Contender, in_fresh_interpreter
from bench.data import Data, Files, keep_loaded, others, read_is_timed, scanner
from bench.row import Row
from bench.written import write

MODES = ("resident", "cpu", "host")


class Target(NamedTuple):
    device: str
    mode: str


def targets(devices: list[str], modes: list[str]) -> list[Target]:
    """The pairs that make sense: the CPU has the `cpu` mode, and a GPU the other two."""
    return [Target(device, mode) for device in devices for mode in modes if (device == "cpu") == (mode == "cpu")]


def contenders(row: Row, data: Data, chosen: list[Target]) -> Iterator[Contender]:
    if row.script:
        yield in_fresh_interpreter("twinarrow", row.script)
        return
    if read_is_timed(data):  # Files are on the host, so no such run counts as resident.
        chosen = list(dict.fromkeys(Target(device, "cpu" if mode == "cpu" else "host") for device, mode in chosen))
    for device, mode in chosen:
        call = _from_host(row, data, device) if mode == "host" or read_is_timed(data) else _in_place(row, data, device)
        if row.batched:
            call = partial(_batched, call)
        finish = _to_host if mode == "host" else _wait
        yield Contender("twinarrow", _then(call, finish), device=device, mode=mode, scope=partial(ta.device, device))


def _in_place(row: Row, data: Data, device: str) -> Callable[[], Any]:
    table = _load(data, device)
    if row.compute and not row.fused:
        return partial(row.compute, tc, *(table[name] for name in table.column_names))
    return partial(_on_table, row, table, *(_load(other, device) for other in others(data)))


def _from_host(row: Row, data: Data, device: str) -> Callable[[], Any]:
    if read_is_timed(data):
        scan = scanner(ta, data)
        return lambda: _collect(row, scan())
    table = data.read()
    if row.compute and not row.fused:
        return partial(row.compute, tc, *(column.chunk(0) for column in table.columns))
    tables = [table, *(other.read() for other in others(data))]
    return lambda: _on_table(row, *(ta.table(each, device=device) for each in tables))


@keep_loaded
def _load(data: Data, device: str) -> Any:
    with ta.device(device):
        if isinstance(data, Files):
            return ta.scan_parquet(data.pattern).select(*data.columns).collect()
        return ta.table(data.read(), device=device)


def _on_table(row: Row, *tables: Any) -> Any:
    if row.table and not row.fused:
        return row.table(tc, *tables)
    return _collect(row, *(table.lazy() for table in tables))


def _collect(row: Row, *frames: Any) -> Any:
    if row.lazy is None:
        raise ValueError(f"{row.name} has no idiom for twinarrow")
    frame = row.lazy(ta, *frames)
    return write(frame, row.sink) if row.sink else frame.collect()


def _batched(call: Callable[[], Any]) -> Any:
    with ta.batch():
        return call()


def _then(call: Callable[[], Any], finish: Callable[[Any], Any]) -> Callable[[], Any]:
    return lambda: finish(call())


def _wait(result: Any) -> Any:
    if hasattr(result, "as_py"):
        return result.as_py()
    ta.synchronize()
    return result


def _to_host(result: Any) -> Any:
    if isinstance(result, ta.Table):
        return pa.table(result)
    return result.as_py() if hasattr(result, "as_py") else result
