"""Frames on their way in and out. Nothing is copied but categoricals that must be spelled out."""

from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._types import (
    CODED,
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

# A column that stands for the rows of a frame that has none.
PLACEHOLDER = "#rows"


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


def finished(value: Value, wanted: DType) -> Expr:
    """A result in the Arrow type that Polars takes as `wanted`, or as near as Arrow has."""
    kind = kind_of(wanted)
    if value.dtype != wanted and not has_codes(wanted) and not (kind == value.kind and kind in {"decimal", *NESTED}):
        raise Unsupported(f"a result of type {value.dtype} where Polars has {wanted}")
    is_loose = kind in {"decimal", "string", *NESTED} and not has_codes(wanted)
    return value.expr.cast(arrow_type(wanted)) if is_loose else value.expr


def exported(table: ta.Table, schema: Types) -> Any:
    frame = pl.DataFrame(table)
    columns = frame.get_columns()
    if [column.dtype for column in columns] == list(schema.values()):
        return frame
    return pl.DataFrame([_restored(column, dtype) for column, dtype in zip(columns, schema.values(), strict=True)])


def _restored(series: Any, dtype: DType) -> Any:
    if series.dtype == dtype:
        return series
    if not has_codes(dtype):
        raise Unsupported(f"a result of type {series.dtype} where Polars has {dtype}")
    return series.cat.to(dtype) if series.dtype.is_integer() else series.cast(dtype)
