"""Scans of Parquet and sinks, on TPC-H's `lineitem`. Their size is set by `--scale-factor`."""

from datetime import date
from typing import Any

from bench.row import Idiom, Lineitem, Row, Sink

_COLUMNS = ("l_orderkey", "l_partkey", "l_extendedprice", "l_discount", "l_shipdate", "l_shipmode", "l_comment")


def _everything(library: Any, frame: Any) -> Any:
    return frame


def _scan(name: str, rows: Idiom, where: str) -> Row:
    return Row(
        name,
        Lineitem(_COLUMNS, from_parquet=True),
        fused=True,
        lazy=lambda library, frame: rows(library, frame).select(*_COLUMNS),
        sql=f"select {', '.join(_COLUMNS)} from lineitem where {where}",
    )


def _sink(name: str, sink: Sink) -> Row:
    return Row(name, Lineitem(_COLUMNS), fused=True, lazy=_everything, sink=sink)


ROWS = [
    _scan("scan-parquet", _everything, "true"),
    # These rows are spread over every page.
    _scan(
        "scan-parquet-scattered",
        lambda library, frame: frame.filter(library.col("l_shipdate").is_between(date(1995, 3, 1), date(1995, 3, 31))),
        "l_shipdate between date '1995-03-01' and date '1995-03-31'",
    ),
    # The files are in order of this column.
    _scan(
        "scan-parquet-clustered",
        lambda library, frame: frame.filter(library.col("l_orderkey").is_between(10_000, 50_000)),
        "l_orderkey between 10000 and 50000",
    ),
    _sink("sink-parquet", Sink("parquet", {"compression": "zstd", "compression_level": 1})),
    _sink("sink-ipc", Sink("ipc", {"compression": "lz4"})),
]
