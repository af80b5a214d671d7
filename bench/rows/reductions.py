"""Aggregates of a whole column."""

from bench.columns import FLOATS, INTS, NULLABLE_FLOATS, NULLABLE_INTS, WIDE_FLOATS, booleans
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
    reduction("count-distinct", "count_distinct", NULLABLE_INTS),
    reduction("product", "product", NULLABLE_INTS),
    *(reduction(name, name, booleans(0.5).with_nulls(), reads_input=False) for name in ("any", "all")),
    reduction("any-of-none", "any", booleans(0).with_nulls()),
    *(reduction(name, name, NULLABLE_INTS, reads_input=False) for name in ("first", "last")),
    reduction("skew", "skew", NULLABLE_FLOATS),
    # Acero's merge of batches is off in the sixth digit at 50M rows, where pyarrow's own function is not.
    reduction("kurtosis", "kurtosis", NULLABLE_FLOATS, approximate={"pyarrow": 1e-4}),
]
