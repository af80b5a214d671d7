"""Polars' types, and the Arrow types that hold their values while a plan runs.

A decimal is held at its scale, with as few digits as are known to be enough. An enum is held as its codes. So is a
categorical from a Polars frame, and any other as its strings, with `String` for its type until it is handed back.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import polars as pl

import twinarrow as ta
from twinarrow._native import trusted_array

DType: TypeAlias = Any
Types: TypeAlias = dict[str, DType]

MAX_DIGITS = 38

_KINDS = {
    **dict.fromkeys((pl.Int8, pl.Int16, pl.Int32, pl.Int64), "signed"),
    **dict.fromkeys((pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64), "unsigned"),
    **dict.fromkeys((pl.Float32, pl.Float64), "float"),
    pl.Decimal: "decimal",
    pl.Boolean: "boolean",
    pl.String: "string",
    pl.Binary: "binary",
    pl.Date: "date",
    pl.Datetime: "datetime",
    pl.Duration: "duration",
    pl.Time: "time",
    pl.Categorical: "categorical",
    pl.Enum: "enum",
    pl.List: "list",
    pl.Array: "array",
    pl.Struct: "struct",
    pl.Null: "null",
}

INTEGERS = frozenset({"signed", "unsigned"})
MACHINE_NUMBERS = INTEGERS | {"float"}
NUMBERS = MACHINE_NUMBERS | {"decimal"}
INSTANTS = frozenset({"date", "datetime"})
TIMES = INSTANTS | {"duration", "time"}
CODED = frozenset({"categorical", "enum"})
NESTED = frozenset({"list", "array", "struct"})
ORDERED = NUMBERS | TIMES | {"boolean", "string", "binary", "enum"}

BITS = {pl.Int8: 8, pl.Int16: 16, pl.Int32: 32, pl.Int64: 64, pl.UInt8: 8, pl.UInt16: 16, pl.UInt32: 32, pl.UInt64: 64}
NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9

BOOLEAN, STRING, INT32, INT64, FLOAT64 = pl.Boolean(), pl.String(), pl.Int32(), pl.Int64(), pl.Float64()


class Unsupported(NotImplementedError):
    """Part of a plan cannot run on twinarrow."""


def kind_of(dtype: DType) -> str:
    kind = _KINDS.get(type(dtype))
    if kind is None:
        raise Unsupported(f"the type {dtype}")
    return kind


def children(dtype: DType) -> list[DType]:
    kind = kind_of(dtype)
    if kind not in NESTED:
        return []
    inner = [field.dtype for field in dtype.fields] if kind == "struct" else [dtype.inner]
    return [each() if isinstance(each, type) else each for each in inner]


def has_codes(dtype: DType) -> bool:
    return kind_of(dtype) in CODED or any(map(has_codes, children(dtype)))


def physical_type(dtype: DType) -> DType:
    """The integer type that stores a time, a categorical or an enum."""
    kind = kind_of(dtype)
    if kind == "categorical":
        physical = dtype.categories.physical()
        return physical() if isinstance(physical, type) else physical
    if kind == "enum":
        return pl.Series(dtype=dtype).to_physical().dtype
    return INT32 if kind == "date" else INT64


def arrow_type(dtype: DType) -> ta.DataType:
    return _exported_type(physical_type(dtype) if kind_of(dtype) in CODED else dtype)


@lru_cache(maxsize=256)
def _exported_type(dtype: DType) -> ta.DataType:
    if has_codes(dtype):
        raise Unsupported(f"the type {dtype}")
    return host_array(pl.Series(dtype=dtype)).type


def host_array(series: Any) -> ta.Array:
    """Shares the series' memory, chunk by chunk."""
    return trusted_array(series)


def categories(dtype: DType) -> ta.Array:
    """The string of each code."""
    return host_array(dtype.categories if kind_of(dtype) == "enum" else dtype.categories.to_series())


def tick(dtype: DType) -> int:
    """The nanoseconds in one unit of a type of time."""
    kind = kind_of(dtype)
    return DAY if kind == "date" else 1 if kind == "time" else NANOSECONDS[dtype.time_unit]


def integer_range(dtype: DType) -> range:
    bits = BITS[type(dtype)]
    return range(-(1 << bits - 1), 1 << bits - 1) if kind_of(dtype) == "signed" else range(1 << bits)
