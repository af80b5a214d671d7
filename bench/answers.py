"""Compares answers across libraries, which differ in container, column names and types."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.written import Written

# The peers' float aggregates round at every step, and in no fixed order.
FLOAT_TOLERANCE = 1e-9
# Elementary functions differ between libraries in the last place, which in a float32 is larger than that.
SINGLE_TOLERANCE = 2**-22

_PART_ROWS = 1 << 19
_POOL = ThreadPoolExecutor()


class WrongAnswer(Exception):
    """Two contenders disagree."""


def as_table(answer: Any) -> tuple[pa.Table, int]:
    """Any library's table, column, scalar or tuple of these, with its columns named by position, and its own size."""
    table = pa.table({str(position): column for position, column in enumerate(_columns(answer))})
    return table, table.nbytes


def _in_parts(function: Callable[..., Any], *columns: Any) -> list[Any]:
    """Its result for each stretch of rows. On one core, checking takes longer than all the timing."""

    def part(start: int) -> Any:
        return function(*(column.slice(start, _PART_ROWS) for column in columns))

    return list(_POOL.map(part, range(0, max(1, len(columns[0])), _PART_ROWS)))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """With no dictionary, and one layout for text, since the libraries have three."""
    if pa.types.is_dictionary(column.type):
        values = pa.large_string() if _is_text(column.type.value_type) else column.type.value_type
        return column.cast(pa.dictionary(column.type.index_type, values)).cast(values)
    return column.cast(pa.large_string()) if _is_text(column.type) else column


def _is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.string_view())


def _columns(answer: Any) -> list[Any]:
    if answer is None:
        return []
    if isinstance(answer, Written):
        answer = answer.read()
    if isinstance(answer, dict):
        answer = tuple(answer.values())
    if isinstance(answer, tuple):
        return [column for part in answer for column in _columns(part)]
    if hasattr(answer, "column_names") or hasattr(answer, "columns"):
        return list(pa.table(answer).columns)
    if hasattr(answer, "__arrow_c_array__") or hasattr(answer, "__arrow_c_stream__"):
        return [pa.chunked_array(answer) if hasattr(answer, "__arrow_c_stream__") else pa.array(answer)]
    if hasattr(answer, "cpu"):  # PyTorch
        answer = answer.cpu().numpy()
    elif hasattr(answer, "get"):  # CuPy
        answer = answer.get()
    return [pa.array(np.atleast_1d(answer))]


def _fingerprint(table: pa.Table, null: int) -> int | None:
    """A sum of 64-bit hashes of the rows, which no order changes, if all are numbers. It takes far less than a sort."""

    def of_part(part: pa.Table) -> int:
        hashes = np.zeros(part.num_rows, np.uint64)
        for column in part.columns:
            if pa.types.is_floating(column.type):
                column = column.cast(pa.float64()).combine_chunks().view(pa.int64())
            hashes ^= column.cast(pa.int64()).fill_null(null).to_numpy().view(np.uint64)
            for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                hashes *= factor
                hashes ^= hashes >> 29
        return int(hashes.sum())

    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    if not all(any(is_kind(dtype) for is_kind in kinds) for dtype in table.schema.types):
        return None
    try:
        return int(sum(_in_parts(of_part, table)) % 2**64)
    except pa.ArrowInvalid:  # A cast would have changed a value.
        return None


class Expected:
    """The answer that all others must match. See `Row.keys` and `Row.is_bag`."""

    def __init__(self, table: pa.Table, keys: int, is_bag: bool = False) -> None:
        self.table, self.keys, self.is_bag = table, keys, is_bag
        self._last_exact = table
        self._fingerprint = cache(partial(_fingerprint, table))

    def check(self, actual: pa.Table, tolerance: float | None = None) -> None:
        """Raises `WrongAnswer` unless the tables agree. See `Row.approximate` for the tolerance."""
        if actual.shape != self.table.shape:
            raise WrongAnswer(f"its shape is {actual.shape}, not {self.table.shape}")
        # twinarrow gives the same rows in the same order on every device, so one sort serves them all.
        if tolerance == math.inf or all(_in_parts(pa.Table.equals, actual, self._last_exact)):
            return
        if not ((self.keys or self.is_bag) and self._has_same_rows(actual, tolerance)):
            self._compare_in_order(actual, tolerance)
        if tolerance is None:
            self._last_exact = actual

    def _has_same_rows(self, actual: pa.Table, tolerance: float | None) -> bool:
        null = -(2**63) if tolerance is None else 0
        return self._fingerprint(null) is not None and self._fingerprint(null) == _fingerprint(actual, null)

    def _compare_in_order(self, actual: pa.Table, tolerance: float | None) -> None:
        if self.is_bag:
            raise WrongAnswer("its rows differ")
        for position, (ours, theirs) in enumerate(zip(_in_order(actual, self.keys), self._ordered, strict=True)):
            if position < self.keys and not all(_in_parts(_equal, ours, theirs)):
                raise WrongAnswer("its keys differ")
            if position >= self.keys and not all(_in_parts(partial(_agree, tolerance), ours, theirs)):
                raise WrongAnswer(f"column {position} differs")

    @cached_property
    def _ordered(self) -> list[pa.ChunkedArray]:
        return _in_order(self.table, self.keys)


def _in_order(table: pa.Table, keys: int) -> list[pa.ChunkedArray]:
    """The columns, with the rows in order of the first `keys`."""
    if not keys:
        return list(table.columns)
    plain = [_plain(column) for column in table.columns[:keys]]
    by = pa.table(plain, names=table.column_names[:keys])
    if find_spec("polars"):  # It sorts on all cores.
        polars = import_module("polars")
        order = polars.from_arrow(by).select(polars.arg_sort_by(by.column_names)).to_series().to_arrow()
    else:
        order = pc.sort_indices(by, [(name, "ascending") for name in by.column_names])

    def taken(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.chunked_array(_in_parts(_plain(column).combine_chunks().take, order))

    return [taken(column) for column in plain + table.columns[keys:]]


def _agree(tolerance: float | None, actual: pa.ChunkedArray, expected: pa.ChunkedArray) -> bool:
    actual, expected = _plain(actual), _plain(expected)
    if actual.equals(expected):
        return True
    if tolerance is not None and actual.type != pa.large_string():
        return _close(actual, expected, max(tolerance, FLOAT_TOLERANCE))
    if pa.types.is_floating(expected.type):
        tolerance = SINGLE_TOLERANCE if expected.type == pa.float32() else FLOAT_TOLERANCE
        return pc.is_null(actual).equals(pc.is_null(expected)) and _close(actual, expected, tolerance)
    return _equal(actual, expected)


def _equal(actual: pa.ChunkedArray, expected: pa.ChunkedArray) -> bool:
    try:
        return bool(actual.cast(expected.type).equals(expected))
    except pa.ArrowInvalid:  # The cast would have changed a value.
        return False


def _close(actual: pa.ChunkedArray, expected: pa.ChunkedArray, tolerance: float) -> bool:
    left, right = (column.cast(pa.float64(), safe=False).fill_null(0).to_numpy() for column in (actual, expected))
    # A result near zero may be the difference of large terms, so its error scales with the column.
    scale = np.abs(np.nan_to_num(right, posinf=0, neginf=0)).mean()
    return np.allclose(left, right, rtol=tolerance, atol=FLOAT_TOLERANCE * scale, equal_nan=True)
