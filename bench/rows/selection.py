"""Moving rows: filter, take, slice, scatter, replacement and runs."""

from typing import Any

import numpy as np
import pyarrow as pa

from bench.columns import CUSTOMERS, INTS, NULLABLE_INTS, POSITIVE_INTS, Column, booleans, integers, row_numbers
from bench.row import Idiom, Row

PERMUTATION = Column("a permutation", lambda random, size: pa.array(random.permutation(size).astype(np.int32)))
RUNS = Column("int64 in runs of 8 on average", lambda random, size: pa.array(np.cumsum(random.random(size) < 1 / 8)))


def _filter(name: str, values: Column, kept: float, torch: Idiom | None = None) -> Row:
    return Row(
        name,
        {"v": values, "mask": booleans(kept)},
        compute=lambda pc, v, mask: pc.filter(v, mask),
        lazy=lambda pl, frame: frame.filter("mask").select("v"),
        sql="select v from t where mask",
        torch=torch,
    )


def _take(name: str, values: Column, torch: Idiom | None = None) -> Row:
    return Row(
        name,
        {"v": values, "i": row_numbers()},
        compute=lambda pc, v, i: pc.take(v, i[: len(i) // 2]),
        lazy=lambda pl, frame: frame.select(pl.col("v").gather(pl.col("i").head(pl.len() // 2))),
        torch=torch,
    )


def _replace_in_turn(pl: Any, frame: Any) -> Any:
    turn = (pl.col("mask").cum_sum().cast(pl.Int64) - 1).clip(0)
    return frame.select(pl.when("mask").then(pl.col("r").gather(turn)).otherwise("v"))


ROWS = [
    _filter("filter-30", NULLABLE_INTS, 0.3),
    _filter("filter-90", NULLABLE_INTS, 0.9),
    _filter("filter-50-no-nulls", INTS, 0.5, torch=lambda torch, v, mask: v[mask]),
    _filter("filter-strings", CUSTOMERS, 0.5),
    _take("take", NULLABLE_INTS),
    _take("take-no-nulls", INTS, torch=lambda torch, v, i: v[i[: len(i) // 2]]),
    _take("take-strings", CUSTOMERS),
    Row(
        "drop-null",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: pc.drop_null(v),
        lazy=lambda pl, frame: frame.drop_nulls(),
        sql="select v from t where v is not null",
    ),
    Row(
        "slice-view",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: v[1000:-1000],
        lazy=lambda pl, frame: frame.select(pl.col("v").slice(1000, pl.len().clip(2000) - 2000)),
        reads_input=False,
    ),
    Row(
        "replace-with-mask",
        {"v": POSITIVE_INTS, "mask": booleans(0.3), "r": integers(0, 1)},
        compute=lambda pc, v, mask, r: pc.replace_with_mask(v, mask, r),
        lazy=_replace_in_turn,
        torch=lambda torch, v, mask, r: v.masked_scatter(mask, r),
    ),
    Row(
        "indices-nonzero",
        {"mask": booleans(0.3)},
        compute=lambda pc, mask: pc.indices_nonzero(mask),
        lazy=lambda pl, frame: frame.select(pl.col("mask").arg_true().cast(pl.UInt64)),
        torch=lambda torch, mask: mask.nonzero().flatten(),
    ),
    Row("scatter", {"v": INTS, "i": PERMUTATION}, compute=lambda pc, v, i: pc.scatter(v, i)),
    Row("run-end-round-trip", {"v": RUNS}, compute=lambda pc, v: pc.run_end_decode(pc.run_end_encode(v))),
]
