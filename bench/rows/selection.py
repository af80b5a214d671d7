"""Choosing rows: filter, take and slice."""

from bench.columns import INTS, NULLABLE_INTS, Column, booleans, row_numbers
from bench.row import Idiom, Row


def _filter(name: str, values: Column, kept: float, torch: Idiom | None = None) -> Row:
    return Row(
        name,
        {"v": values, "mask": booleans(kept)},
        compute=lambda pc, v, mask: pc.filter(v, mask),
        lazy=lambda pl, frame: frame.filter("mask").select("v"),
        sql="select v from t where mask",
        torch=torch,
    )


ROWS = [
    _filter("filter-30", NULLABLE_INTS, 0.3),
    _filter("filter-90", NULLABLE_INTS, 0.9),
    _filter("filter-50-no-nulls", INTS, 0.5, torch=lambda torch, v, mask: v[mask]),
    Row(
        "take",
        {"v": NULLABLE_INTS, "i": row_numbers()},
        compute=lambda pc, v, i: pc.take(v, i[: len(i) // 2]),
        lazy=lambda pl, frame: frame.select(pl.col("v").gather(pl.col("i").head(pl.len() // 2))),
    ),
    Row(
        "drop-null",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: pc.drop_null(v),
        lazy=lambda pl, frame: frame.drop_nulls(),
        sql="select v from t where v is not null",
    ),
    Row(
        "slice",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: v[1000:-1000],
        lazy=lambda pl, frame: frame.select(pl.col("v").slice(1000, pl.len().clip(2000) - 2000)),
        reads_input=False,
    ),
]
