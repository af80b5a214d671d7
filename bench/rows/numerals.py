"""Numbers to text, and text to numbers."""

import pyarrow as pa
import pyarrow.compute as arrow

from bench.columns import FLOATS, WIDE_INTS, Column, decimals, integers
from bench.row import Idiom, Row

SMALL_INTS = integers(0, 10**6)
PRICES = decimals(10**10)


def _printed(column: Column, width: int = 0) -> Column:
    return Column(
        f"{column.description}, as text of {width} bytes or more",
        lambda random, size: arrow.utf8_lpad(column.draw(random, size).cast(pa.string()), width, "0"),
    )


def _cast(name: str, column: Column, dtype: pa.DataType, polars_type: Idiom, sql_type: str) -> Row:
    return Row(
        name,
        {"a": column},
        compute=lambda pc, a: pc.cast(a, dtype),
        lazy=lambda pl, frame: frame.select(pl.col("a").cast(polars_type(pl))),
        sql=f"select a::{sql_type} from t",
    )


ROWS = [
    _cast("print-int", SMALL_INTS, pa.string(), lambda pl: pl.String, "varchar"),
    _cast("print-long-int", WIDE_INTS, pa.string(), lambda pl: pl.String, "varchar"),
    _cast("print-float", FLOATS, pa.string(), lambda pl: pl.String, "varchar"),
    _cast("print-decimal", PRICES, pa.string(), lambda pl: pl.String, "varchar"),
    _cast("parse-int", _printed(SMALL_INTS, 8), pa.int64(), lambda pl: pl.Int64, "bigint"),
    _cast("parse-long-int", _printed(WIDE_INTS), pa.int64(), lambda pl: pl.Int64, "bigint"),
    _cast("parse-float", _printed(FLOATS), pa.float64(), lambda pl: pl.Float64, "double"),
    _cast("parse-decimal", _printed(PRICES), pa.decimal128(18, 4), lambda pl: pl.Decimal(18, 4), "decimal(18, 4)"),
]
