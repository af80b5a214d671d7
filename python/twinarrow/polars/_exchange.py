"""Frames on their way in and out. On the CPU they share their memory."""

from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow._native import with_string_views
from twinarrow.polars._frame import PLACEHOLDER, Frame
from twinarrow.polars._types import (
    CODED,
    MAX_DIGITS,
    NESTED,
    STRING,
    DType,
    Types,
    Unsupported,
    arrow_type,
    categories,
    has_codes,
    host_array,
    kind_of,
)
from twinarrow.polars._values import Value, as_type

# These may be held with other numbers of digits.
_LOOSE = NESTED | {"decimal"}
_FEW_ROWS = 100_000


def imported(frame: Any) -> tuple[ta.Table, Types]:
    """Column by column, since Polars would join a whole frame's chunks first."""
    columns, types = {}, {}
    for series in frame.get_columns() or [pl.Series(PLACEHOLDER, dtype=pl.Null).clear(frame.height)]:
        name, dtype = series.name, series.dtype
        kind = kind_of(dtype)
        if kind in NESTED and has_codes(dtype):
            raise Unsupported(f"the type {dtype}")
        columns[name], types[name] = host_array(series.to_physical() if kind in CODED else series), dtype
    return ta.table(columns, device="cpu"), types


def adopted(name: str, stored: ta.DataType, dtype: DType) -> Value:
    """A column that Polars did not make, in the form that its type is held in."""
    column, kind = ta.col(name), kind_of(dtype)
    if kind == "enum":
        return Value(as_type(column.index_in(categories(dtype)), dtype), dtype)
    if kind in ("string", "categorical"):
        return Value(column, STRING)
    wanted = arrow_type(dtype)
    return Value(column if stored == wanted else column.cast(wanted), dtype)


def finished(frame: Frame, schema: Types) -> ta.LazyFrame:
    """A result in the Arrow types that Polars takes as `schema`, or as near as Arrow has."""
    if not schema:
        raise Unsupported("a result with no columns")
    widened = []
    for name, wanted in schema.items():
        held, kind = frame.types[name], kind_of(wanted)
        if kind == "decimal" and wanted.precision == MAX_DIGITS:
            widened.append(ta.col(name).cast(arrow_type(wanted)).alias(name))
        if held != wanted and not has_codes(wanted) and not (kind in _LOOSE and kind == kind_of(held)):
            raise Unsupported(f"a result of type {held} where Polars has {wanted}")
    return frame.keep(schema).lazy.with_columns(widened)


def exported(table: ta.Table, schema: Types) -> Any:
    frame = pl.DataFrame(with_string_views(table) if table.num_rows > _FEW_ROWS else _compacted(table))
    changes = [
        _restored(pl.nth(place), found, wanted)
        for place, (found, wanted) in enumerate(zip(frame.dtypes, schema.values(), strict=True))
        if found != wanted
    ]
    if not changes:
        return frame
    # Polars checks each code, and only its streaming engine shares a column among threads.
    return frame.lazy().with_columns(changes).collect(engine="streaming" if frame.height > _FEW_ROWS else "in-memory")


def _compacted(table: ta.Table) -> ta.Table:
    """A few views may point into all of a source's strings, which a GPU would then have to send with them."""
    if str(table.device) == "cpu":
        return table
    views = [name for name, stored in table.schema.items() if str(stored) == "string_view"]
    if not views:
        return table
    return table.lazy().with_columns([ta.col(name).cast("large_string").alias(name) for name in views]).collect()


def _restored(column: Any, found: DType, wanted: DType) -> Any:
    if not (has_codes(wanted) or has_codes(found) or kind_of(wanted) in _LOOSE):
        raise Unsupported(f"a result of type {found} where Polars has {wanted}")
    return column.cat.to(wanted) if found.is_integer() else column.cast(wanted)
