"""Distinct values. Peers that do not keep the order of first appearance are spared it."""

from typing import Any

from bench.columns import CUSTOMERS, WIDE_INTS, Column, keys
from bench.row import Idiom, Row


def _unique(name: str, values: Column, torch: Idiom | None = None) -> Row:
    return Row(
        name,
        {"v": values},
        compute=lambda pc, v: pc.unique(v),
        lazy=lambda pl, frame: frame.select(pl.col("v").unique()),
        acero=lambda table: table.group_by("v").aggregate([]),
        sql="select distinct v from t",
        torch=torch,
        keys=1,
    )


def _values_and_counts(pc: Any, v: Any) -> tuple[Any, Any]:
    pairs = pc.value_counts(v)
    return pc.struct_field(pairs, [0]), pc.struct_field(pairs, [1])


def _torch_value_counts(torch: Any, v: Any) -> tuple[Any, Any]:
    counts = torch.bincount(v)
    present = counts.nonzero().flatten()
    return present, counts[present]


def _value_counts(name: str, values: Column) -> Row:
    return Row(
        name,
        {"v": values},
        compute=_values_and_counts,
        lazy=lambda pl, frame: frame.group_by("v").len(),
        acero=lambda table: table.group_by("v").aggregate([([], "count_all")]),
        sql="select v, count(*) from t group by v",
        torch=_torch_value_counts,
        keys=1,
    )


ROWS = [
    _unique("unique", keys(1000), lambda torch, v: _torch_value_counts(torch, v)[0]),
    _unique("unique-string", CUSTOMERS),
    _unique("unique-all-distinct", WIDE_INTS, lambda torch, v: v.unique()),
    _value_counts("value-counts", keys(1000)),
    Row("dictionary-encode", {"v": keys(1000)}, compute=lambda pc, v: pc.dictionary_encode(v)),
    Row(
        "dictionary-encode-string",
        {"v": CUSTOMERS},
        compute=lambda pc, v: pc.dictionary_encode(v),
        lazy=lambda pl, frame: frame.select(pl.col("v").cast(pl.Categorical)),
    ),
]
