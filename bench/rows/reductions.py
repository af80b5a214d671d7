"""Aggregates of a whole column."""

from bench.columns import FLOATS, INTS, NULLABLE_FLOATS, NULLABLE_INTS, WIDE_FLOATS
from bench.row import Row
from bench.rows.shapes import reduction

ROWS = [
    reduction("sum", "sum", NULLABLE_INTS),
    reduction("mean", "mean", NULLABLE_INTS),
    reduction("min", "min", NULLABLE_INTS),
    reduction("max", "max", NULLABLE_INTS),
    Row(
        "min-max",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: pc.min_max(v),
        lazy=lambda pl, frame: frame.select(low=pl.col("v").min(), high=pl.col("v").max()),
        sql="select min(v), max(v) from t",
    ),
    reduction("count", "count", NULLABLE_INTS, reads_input=False),
    reduction("sum-no-nulls", "sum", INTS, torch=lambda torch, v: v.sum(), cupy=lambda cupy, v: v.sum()),
    reduction("sum-float", "sum", FLOATS, torch=lambda torch, v: v.sum(), cupy=lambda cupy, v: v.sum()),
    reduction("sum-float-signed", "sum", WIDE_FLOATS, torch=lambda torch, v: v.sum()),
    reduction("sum-float-nulls", "sum", NULLABLE_FLOATS),
    reduction("variance", "variance", NULLABLE_FLOATS),
    reduction("stddev", "stddev", NULLABLE_FLOATS),
]
