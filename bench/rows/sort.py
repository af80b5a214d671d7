"""Sorting. Every idiom that returns indices is stable, as twinarrow's is."""

from collections.abc import Mapping
from typing import Any

from bench.columns import CUSTOMERS, WIDE_FLOATS, WIDE_INTS, Column, keys
from bench.row import Row

STRING_ROWS = 10_000_000


def _argsort(name: str, inputs: Mapping[str, Column], **more: Any) -> Row:
    return Row(
        name,
        inputs,
        lazy=lambda pl, frame: frame.select(pl.arg_sort_by(list(inputs), maintain_order=True)),
        sql=f"select rowid from t order by {', '.join(inputs)}, rowid",
        **more,
    )


def _argsort_column(name: str, values: Column, **more: Any) -> Row:
    return _argsort(name, {"v": values}, compute=lambda pc, v: pc.array_sort_indices(v), **more)


def _sort(name: str, values: Column, **more: Any) -> Row:
    return Row(
        name,
        {"v": values},
        table=lambda pc, table: table.sort_by("v"),
        lazy=lambda pl, frame: frame.sort("v"),
        sql="select v from t order by v",
        **more,
    )


def _lexsort(pc: Any, table: Any) -> Any:
    return pc.sort_indices(table, sort_keys=[("a", "ascending"), ("b", "ascending")])


ROWS = [
    _argsort_column("argsort-int", WIDE_INTS, torch=lambda torch, v: v.argsort(stable=True)),
    _argsort_column("argsort-float", WIDE_FLOATS, torch=lambda torch, v: v.argsort(stable=True)),
    _sort("sort-float", WIDE_FLOATS, torch=lambda torch, v: v.sort().values, cupy=lambda cupy, v: cupy.sort(v)),
    _argsort_column("argsort-string", CUSTOMERS, max_size=STRING_ROWS),
    _sort("sort-string", CUSTOMERS, max_size=STRING_ROWS),
    _argsort("argsort-two-keys", {"a": keys(1000), "b": keys(100_000)}, table=_lexsort),
]
