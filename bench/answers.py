"""Compares answers across libraries, which differ in container, column names and types."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The peers' float aggregates round at every step, and in no fixed order.
FLOAT_TOLERANCE = 1e-9
# Elementary functions differ between libraries in the last place, which in a float32 is larger than that.
SINGLE_TOLERANCE = 2**-22


class WrongAnswer(Exception):
    """Two contenders disagree."""


def as_table(answer: Any) -> pa.Table:
    """Any library's table, column, scalar or tuple of these, with its columns named by position."""
    columns = [column.cast(pa.large_string()) if _is_text(column.type) else column for column in _columns(answer)]
    return pa.table({str(position): column for position, column in enumerate(columns)})


def _is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.string_view())


def _columns(answer: Any) -> list[Any]:
    if answer is None:
        return []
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


def check(actual: pa.Table, expected: pa.Table, keys: int, tolerance: float | None = None) -> None:
    """Raises `WrongAnswer` unless the tables agree. See `Row.keys`, and `Row.approximate` for the tolerance."""
    if actual.shape != expected.shape:
        raise WrongAnswer(f"its shape is {actual.shape}, not {expected.shape}")
    names = expected.column_names
    if keys:
        # A join pairs the rows on all cores, where sorting both sides would use one.
        paired = expected.join(actual, names[:keys], join_type="inner", left_suffix="e", right_suffix="a")
        if paired.num_rows != expected.num_rows or actual.group_by(names[:keys]).aggregate([]).num_rows != len(actual):
            raise WrongAnswer("its keys differ")
        pairs = {name: (paired[name + "a"], paired[name + "e"]) for name in names[keys:]}
    else:
        pairs = {name: (actual[name], expected[name]) for name in names}
    for name, (ours, theirs) in pairs.items():
        if not _agree(ours, theirs, tolerance):
            raise WrongAnswer(f"column {name} differs")


def _agree(actual: pa.ChunkedArray, expected: pa.ChunkedArray, tolerance: float | None) -> bool:
    if actual.equals(expected):
        return True
    if tolerance is not None and actual.type != pa.large_string():
        return _close(actual, expected, max(tolerance, FLOAT_TOLERANCE))
    if pa.types.is_floating(expected.type):
        tolerance = SINGLE_TOLERANCE if expected.type == pa.float32() else FLOAT_TOLERANCE
        return pc.is_null(actual).equals(pc.is_null(expected)) and _close(actual, expected, tolerance)
    try:
        return bool(actual.cast(expected.type).equals(expected))
    except pa.ArrowInvalid:  # The cast would have changed a value.
        return False


def _close(actual: pa.ChunkedArray, expected: pa.ChunkedArray, tolerance: float) -> bool:
    left, right = (column.cast(pa.float64(), safe=False).fill_null(0).to_numpy() for column in (actual, expected))
    # A result near zero may be the difference of large terms, so its error scales with the column.
    return np.allclose(left, right, rtol=tolerance, atol=FLOAT_TOLERANCE * np.abs(right).mean(), equal_nan=True)
