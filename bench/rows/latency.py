"""Small calls, where the cost of a call outweighs the work."""

from dataclasses import replace

from bench.columns import INTS, keys
from bench.matrix import LATENCY_SIZES
from bench.row import Row
from bench.rows.group_by import torch_sum_by_key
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
        grouped(f"small-group-sum-{label}", "sum", INTS, {"k": keys(1000)}, torch=torch_sum_by_key, max_size=size),
    ]


_PLAIN = [row for label, size in LATENCY_SIZES.items() for row in _rows(label, size)]
ROWS = [*_PLAIN, *(replace(row, name=f"{row.name}-batched", batched=True) for row in _PLAIN)]
