"""Scans of CSV and NDJSON, and the CSV sink."""

from typing import Any

import numpy as np
import pyarrow as pa

from bench.columns import CUSTOMERS, FLOATS, INTS, NULLABLE_INTS, Column, hex_keys, integers
from bench.row import Idiom, Row, Sink

_MOST_ROWS = 4_000_000
_PRICES = Column("prices in cents", lambda random, size: pa.array(random.integers(0, 10**7, size) / 100))
_DAYS = Column("dates", lambda random, size: pa.array(random.integers(8000, 20000, size, np.int32), pa.date32()))
_NOTES = Column(
    "notes that need quotes",
    lambda random, size: pa.array(['one, "two"', "a line\nand another", "plain words"]).take(
        random.integers(0, 3, size)
    ),
)
_MIXED = {
    "id": integers(0, 10**9),
    "count": NULLABLE_INTS,
    "change": INTS,
    "price": _PRICES,
    "weight": FLOATS,
    "customer": CUSTOMERS,
    "key": hex_keys(1000),
    "day": _DAYS,
}


def _everything(library: Any, frame: Any) -> Any:
    return frame


def _totals(library: Any, frame: Any) -> Any:
    return frame.group_by("customer").agg(library.col("price").sum())


def _scan(name: str, saved_as: str, lazy: Idiom, columns: dict[str, Column] = _MIXED, keys: int = 0) -> Row:
    return Row(name, columns, saved_as=saved_as, lazy=lazy, fused=True, keys=keys, max_size=_MOST_ROWS)


ROWS = [
    _scan("scan-csv", "csv", _everything),
    _scan("scan-csv-group", "csv", _totals, keys=1),
    _scan("scan-csv-quoted", "csv", _everything, {"id": INTS, "note": _NOTES, "other": _NOTES.another()}),
    _scan("scan-csv-numbers", "csv", _everything, {"change": INTS, "price": _PRICES, "weight": FLOATS}),
    _scan("scan-csv-strings", "csv", _everything, {"customer": CUSTOMERS, "key": hex_keys(1000), "day": _DAYS}),
    _scan("scan-ndjson", "ndjson", _everything),
    _scan("scan-ndjson-group", "ndjson", _totals, keys=1),
    Row("sink-csv", _MIXED, lazy=_everything, fused=True, sink=Sink("csv", {}), max_size=_MOST_ROWS),
]
