"""Small calls, where the cost of a call outweighs the work, and the cost of starting up."""

from bench.columns import INTS, keys
from bench.row import Row
from bench.rows.shapes import grouped


def _rows(label: str, size: int) -> list[Row]:
    return [
        Row(
            f"small-sum-{label}",
            {"v": INTS},
            compute=lambda pc, v: pc.sum(v),
            lazy=lambda pl, frame: frame.select(pl.col("v").sum()),
            torch=lambda torch, v: v.sum().item(),
            max_size=size,
        ),
        Row(
            f"small-filter-{label}",
            {"v": INTS},
            fused=True,
            lazy=lambda pl, frame: frame.filter(pl.col("v") > 0),
            compute=lambda pc, v: pc.filter(v, pc.greater(v, 0)),
            torch=lambda torch, v: v[v > 0],
            max_size=size,
        ),
        grouped(f"small-group-sum-{label}", "sum", INTS, {"k": keys(1000)}, max_size=size),
    ]


ROWS = [
    *_rows("1k", 1000),
    *_rows("100k", 100_000),
    *_rows("1M", 1_000_000),
    Row("import", {}, script="import {library}"),
]
