"""twinarrow as a contender, on each device and in each mode."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

import twinarrow as ta
import twinarrow.compute as tc
from bench.contender import Contender, in_fresh_interpreter
from bench.data import Data, Files, Generated, keep_loaded, others, read_is_timed, scanner
from bench.peers import polars_frame, polars_query, polars_sources
from bench.row import Row
from bench.written import write

MODES = ("resident", "cpu", "host", "auto")
INTERFACES = ("native", "polars")
# `auto` times a kind of work on each route before it settles on one.
_TRIALS_OF_AUTO = 6


class Target(NamedTuple):
    device: str
    mode: str
    interface: str = "native"


def targets(devices: list[str], modes: list[str], interfaces: list[str]) -> list[Target]:
    """Those that make sense: every device has the `host` mode, the CPU has `cpu` too, and a GPU `resident`."""
    allowed = {"cpu": ["cpu", "host"], "auto": ["host"]}
    places = list(product(devices, modes))
    if "auto" in modes and ("auto", "host") not in places:
        places.append(("auto", "host"))
    chosen = (Target(device, mode, interface) for (device, mode), interface in product(places, interfaces))
    return [target for target in chosen if target.mode in allowed.get(target.device, ["resident", "host"])]


def contenders(row: Row, data: Data, chosen: list[Target]) -> Iterator[Contender]:
    if row.script:
        for device in dict.fromkeys(target.device for target in chosen):
            yield in_fresh_interpreter("twinarrow", row.script, device)
        return
    if read_is_timed(data):  # Files are on the host, so no such run counts as resident.
        chosen = list(dict.fromkeys(t._replace(mode="host") if t.mode == "resident" else t for t in chosen))
    for target in chosen:
        device, mode, interface = target
        if interface == "polars" and row.lazy and not row.sink:
            run, variant = _through_polars(row, data, target), "polars"
        elif interface == "native" and not row.is_polars_only:
            run, variant = _native(row, data, target), ""
        else:
            continue
        settle = partial(_settle_auto, run) if device == "auto" else None
        yield Contender("twinarrow", run, variant, device, mode, partial(ta.device, device), settle)


def _native(row: Row, data: Data, target: Target) -> Callable[[], Any]:
    start = _from_host if target.mode == "host" or read_is_timed(data) else _in_place
    call = start(row, data, target.device)
    return _then(partial(_batched, call) if row.batched else call, _to_host if target.mode == "host" else _wait)


def _through_polars(row: Row, data: Data, target: Target) -> Callable[[], Any]:
    """The answer is a Polars frame, so it is on the host in every mode."""
    front = import_module("twinarrow.polars")
    engine = front.Engine(device=target.device, raise_on_fail=True)
    if target.mode == "resident":
        sources = [_resident_for_polars(each, target.device).lazy for each in (data, *others(data))]
    else:
        sources = polars_sources(data)
    return lambda: polars_query(row, sources).collect(engine=engine)


def _resident_for_polars(data: Data, device: str) -> Any:
    """A Polars frame brings the codes of its categories. An Arrow dictionary would get them anew in each result."""
    held = _load(data, device) if isinstance(data, Files) else polars_frame(data)
    return import_module("twinarrow.polars").scan(held, device=device)


def _settle_auto(run: Callable[[], Any]) -> None:
    for _ in range(_TRIALS_OF_AUTO):
        run()
        ta.warm_up()


def _in_place(row: Row, data: Data, device: str) -> Callable[[], Any]:
    table = _load(data, device)
    if row.compute and not row.fused:
        return partial(row.compute, tc, *(table[name] for name in table.column_names))
    return partial(_on_table, row, table, *(_load(other, device) for other in others(data)))


def _from_host(row: Row, data: Data, device: str) -> Callable[[], Any]:
    if read_is_timed(data):
        scans = [scanner(ta, each) for each in (data, *others(data))]
        return lambda: _collect(row, *(scan() for scan in scans))
    table = data.read()
    if row.compute and not row.fused:
        return partial(row.compute, tc, *(column.chunk(0) for column in table.columns))
    tables = [table, *(other.read() for other in others(data))]
    return lambda: _on_table(row, *(ta.table(each, device=device) for each in tables))


def _load(data: Data, device: str) -> Any:
    if isinstance(data, Files):
        return ta.table({name: _load_column(data.pattern, name, device) for name in data.columns}, device=device)
    return _load_generated(data, device)


@cache
def _load_column(pattern: str, name: str, device: str) -> Any:
    with ta.device(device):
        return ta.scan_parquet(pattern).select(name).collect()[name]


@keep_loaded
def _load_generated(data: Generated, device: str) -> Any:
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
    if isinstance(result, ta.Array):
        return pa.chunked_array(result)
    return result.as_py() if hasattr(result, "as_py") else result
