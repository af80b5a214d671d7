"""`python -m twinarrow demo`: TPC-H Q1 and Q6 from Parquet on every device, beside Polars."""

import argparse
import hashlib
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import twinarrow as ta
from twinarrow._tpch import QUERIES, Query, lineitem_files

T = TypeVar("T")
Answer = dict[str, list[Any]]

_TIMED_RUNS = 3


def main(argv: list[str]) -> int:
    """Runs the demo. The exit status is 1 if the data cannot be generated or two devices disagree."""
    options = _parse(argv)
    devices = options.device or [str(device) for device in ta.devices()]
    try:
        files = lineitem_files(options.scale_factor, options.data)
    except OSError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"TPC-H at scale factor {options.scale_factor:g}, from {files}")
    print(f"Each time is the median of {_TIMED_RUNS} runs after a first, and includes reading the files.")
    agreed = [_show(query, files, devices) for query in QUERIES]
    if not all(agreed):
        print("\nThe devices disagree. This is a bug in twinarrow.", file=sys.stderr)
        return 1
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m twinarrow demo", description="Run TPC-H Q1 and Q6 from Parquet on every device, beside Polars."
    )
    parser.add_argument("--scale-factor", type=_positive, default=1.0, help="1 is 6 million rows (default: 1)")
    parser.add_argument("--data", type=Path, help="folder for the generated files (default: the user's cache)")
    parser.add_argument("--device", action="append", help="a device to run on; may be repeated (default: all)")
    return parser.parse_args(argv)


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return float(text)


def _show(query: Query, files: str, devices: list[str]) -> bool:
    """Prints the query's answer, then a line for each engine. Returns whether all devices gave the same answer."""
    print(f"\n{query.name.upper()}: {query.title}\n")
    digests: set[str] = set()
    for device in devices:
        with ta.device(device):
            answer, seconds = _timed(partial(_answer, query, files))
        if not digests:
            print(_format_table(answer), end="\n\n")
        digest = hashlib.sha256(repr(answer).encode()).hexdigest()[:16]
        digests.add(digest)
        _print_time(f"twinarrow {device}", seconds, f"digest {digest}")
    _show_polars(query, files)
    return len(digests) == 1


def _answer(query: Query, files: str) -> Answer:
    table = query.plan(ta, ta.scan_parquet(files)).collect()
    return {name: table[name].to_pylist() for name in table.column_names}


def _show_polars(query: Query, files: str) -> None:
    if find_spec("polars") is None:
        print("  (pip install polars to see its time here)")
        return
    import polars as pl

    def collect(engine: str) -> object:
        return query.plan(pl, pl.scan_parquet(files)).collect(engine=engine)

    for engine in ("streaming", "in-memory"):
        _, seconds = _timed(partial(collect, engine))
        _print_time(f"Polars {engine}", seconds)


def _timed(run: Callable[[], T]) -> tuple[T, float]:
    result = run()  # Untimed: it compiles kernels and fills the page cache.
    seconds = []
    for _ in range(_TIMED_RUNS):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def _print_time(engine: str, seconds: float, note: str = "") -> None:
    print(f"  {engine:<26}{seconds * 1e3:>9.1f} ms   {note}".rstrip(), flush=True)


def _format_table(answer: Answer) -> str:
    columns = [[name, *map(str, values)] for name, values in answer.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  " + "  ".join(line) for line in zip(*padded, strict=True))
