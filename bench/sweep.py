"""`make sweep`: times every registered function beside pyarrow, on types and shapes that no benchmark row has.

The calls are those of the differential tests, which check their answers. All are timed at a middling size, and each
function's worst again when small and when large.
"""

import argparse
import csv
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import twinarrow as ta
import twinarrow.compute as tc
from bench.contender import Contender
from support import cases, columnar

SMALL, MIDDLING = 100, 20_000
SHAPES = ("plain", "sliced", "chunked", "null-heavy", "dictionary")
# Seconds within which two calls count as alike, so that the worst is not one that does no work.
TRIFLE = 20e-6
CHUNK_ROWS = 1000
GROUPS = 1000
# How many types each option is tried with. The least options are tried with all.
TYPES_PER_OPTION = 2
# pyarrow ends the process on some of their inputs.
CRASH_PYARROW = ("year_month_day", "list_parent_indices", "hash_distinct")
REFUSALS = (pa.ArrowException, TypeError, ValueError)


@dataclass(frozen=True)
class Timed:
    """The CPU seconds of one call. pyarrow has none if it refuses the call."""

    case: Any
    shape: str
    rows: int
    ours: float
    theirs: float | None

    @property
    def slowness(self) -> tuple[float, float]:
        return self.ours / (self.theirs + TRIFLE) if self.theirs else 0, self.ours


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME", help="functions, wildcards allowed")
    parser.add_argument("--size", type=int, default=10**6, help="the large size (default: 1000000)")
    options = parser.parse_args(argv)
    warnings.filterwarnings("ignore", "Specifying null_placement")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["function", "call", "shape", "rows", "cpu_us", "pyarrow_cpu_us", "speedup"])
    for name in tc.list_functions():
        if any(fnmatchcase(name, pattern) for pattern in options.names):
            with ta.device("cpu"):
                timings = sweep(name, options.size)
            if not timings:
                print(f"{name} has no call that succeeds at {MIDDLING} rows", file=sys.stderr)
            for timed in timings:
                peer = [f"{timed.theirs * 1e6:.1f}", f"{timed.theirs / timed.ours:.3g}"] if timed.theirs else ["", ""]
                writer.writerow([name, timed.case, timed.shape, timed.rows, f"{timed.ours * 1e6:.1f}", *peer])
            sys.stdout.flush()


def sweep(name: str, large: int) -> list[Timed]:
    timings = list(_screen(tc.get_function(name).declaration))
    if not timings:
        return []
    # Calls on the null type lose by much, and matter little.
    worst = max(timings, key=lambda timed: ("(null" not in str(timed.case), timed.slowness))
    again = (_time(worst.case, worst.shape, rows) for rows in (SMALL, large))
    return [*timings, *filter(None, again)]


def _screen(function: Any) -> Iterator[Timed]:
    """Each type and each option on the plain shape, and the least options on the other shapes."""
    variants: list[int] = []
    for flavours in (cases if function.kind == "Rows" else columnar).cases(function):
        variant = flavours[0].variant
        if variant and function.name != "cast" and variants.count(variant) >= TYPES_PER_OPTION:
            continue
        for case in flavours[: len(cases.FLAVOURS) if function.kind == "Rows" else len(columnar.SHAPES)]:
            if _accepts(case) and (timed := _time(case, "plain", MIDDLING)):
                variants.append(variant)
                yield timed
                # Types take the other shapes in turn, and the first type takes them all.
                turn = 1 + len(variants) % len(SHAPES[1:])
                for shape in SHAPES[1:] if len(variants) == 1 else SHAPES[turn : turn + (not variant)]:
                    yield from filter(None, [_time(case, shape, MIDDLING)])
                break


def _accepts(case: Any) -> bool:
    try:
        call(tc, case, "plain", SMALL)()
    except REFUSALS:
        return False
    # It reads no column, so one type is enough.
    return bool(case.function != "random" or case.dtype == pa.int64())


def _time(case: Any, shape: str, rows: int) -> Timed | None:
    def seconds(library: Any) -> float | None:
        try:
            contender = Contender(library.__name__, call(library, case, shape, rows))
            return min(contender.run_once()[1].cpu for _ in range(10 if rows == SMALL else 2))
        except REFUSALS:
            return None

    if (ours := seconds(tc)) is None:
        return None
    has_peer = case.function in _pyarrows_functions() and case.function not in CRASH_PYARROW
    return Timed(case, shape, rows, ours, seconds(pc) if has_peer else None)


@cache
def _pyarrows_functions() -> set[str]:
    return set(pc.list_functions())


def call(library: Any, case: Any, shape: str, rows: int) -> Callable[[], Any]:
    """A case's call of `twinarrow.compute` or `pyarrow.compute`, on that many rows drawn from its own few."""
    declared = tc.get_function(case.function).declaration
    if case.function == "random":
        return partial(library.random, rows, **case.keywords)
    if declared.kind == "Rows":
        arguments = [_grown(values, shape, rows, place) for place, values in enumerate(case.columns.values())]
        if case.ends_in_scalar:
            arguments[-1] = next((value for value in arguments[-1][:SMALL] if value.is_valid), arguments[-1][0])
    else:
        named = enumerate(zip(declared.arguments, case.arguments, strict=True))
        arguments = [_argument(case.function, name, values, shape, rows, place) for place, (name, values) in named]
    if case.function == "cast":
        return partial(library.cast, *arguments, **case.keywords)
    options = getattr(library, declared.options[0])(**case.keywords) if declared.options else None
    if not case.function.startswith("hash_"):
        return partial(library.call_function, case.function, arguments, options)
    names = [f"x{place}" for place in range(len(arguments))]
    table = pa.table([_picks(GROUPS, rows, -1), *arguments], ["key", *names])
    aggregates = [(names[0] if len(names) == 1 else names, case.function, options)]
    grouped = (ta.table(table) if library is tc else table).group_by("key", use_threads=False)
    return partial(grouped.aggregate, aggregates)


def _argument(function: str, name: str, values: pa.Array, shape: str, rows: int, place: int) -> Any:
    match name:
        case "value_set":
            return values
        case "indices":
            return _permutation(rows).cast(values.type)
        case "by" | "upper" | "lower":  # Ranges of ten rows.
            return pa.array(np.arange(rows) - 9 * (name == "lower"))
        case "pivot_keys":  # A key that is asked for must not repeat.
            return pa.concat_arrays([values, pa.repeat(values[0], rows - len(values))])
        case "values" if function == "search_sorted":
            return tc.take(values, np.sort(_picks(len(values), rows, place)))
    return _grown(values, shape, rows, place)


def _grown(values: pa.Array, shape: str, rows: int, place: int) -> Any:
    picks = _picks(len(values), rows + 3, place)
    # pyarrow crashes on a dictionary of conditions.
    if shape == "dictionary" and values.type not in (pa.bool_(), cases.CONDITIONS):
        return pa.DictionaryArray.from_arrays(picks[:rows], values)
    is_null = _picks(10, rows + 3, place + 1) > 0 if shape == "null-heavy" else None
    indices = pa.array(picks, mask=is_null)
    if shape == "sliced":
        return tc.take(values, indices)[3:]
    if shape == "chunked":
        starts = range(0, rows, CHUNK_ROWS)
        return pa.chunked_array(tc.take(values, indices[start : min(rows, start + CHUNK_ROWS)]) for start in starts)
    return tc.take(values, indices[:rows])


@cache
def _picks(among: int, rows: int, place: int) -> np.ndarray:
    return np.random.default_rng(place + 1).integers(0, among, rows, np.int32)


@cache
def _permutation(rows: int) -> pa.Array:
    return pa.array(np.random.default_rng(0).permutation(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
