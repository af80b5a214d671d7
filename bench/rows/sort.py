"""Sorting, ranks and order statistics. Every idiom that sorts to indices is stable, as twinarrow's is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from bench.columns import CUSTOMERS, NULLABLE_FLOATS, NULLABLE_INTS, WIDE_FLOATS, WIDE_INTS, Column, keys
from bench.row import Idiom, Row

STRING_ROWS = 10_000_000
_GPU_SORTS: dict[str, Idiom] = {
    "torch": lambda torch, v: v.sort().values,
    "cupy": lambda cupy, v: cupy.sort(v),
    "cub": lambda cub, v: cub.sort(v),
}
_GPU_ARGSORTS: dict[str, Idiom] = {
    "torch": lambda torch, v: v.argsort(stable=True),
    "cub": lambda cub, v: cub.argsort(v),
}


def _draw_addresses(random: np.random.Generator, size: int) -> pa.Array:
    sites = pa.array([f"https://{name}.example.org/catalogue/items/by-number/" for name in ("shop", "static", "www")])
    numbers = pa.array(random.integers(0, 10**9, size)).cast(pa.string())
    return pyarrow.compute.binary_join_element_wise(sites.take(random.integers(0, len(sites), size)), numbers, "")


def _draw_lists(random: np.random.Generator, size: int) -> pa.Array:
    ends = np.r_[0, random.integers(0, 7, size).cumsum()]
    return pa.LargeListArray.from_arrays(ends, random.integers(0, 1000, ends[-1], np.int32))


LISTS = Column("lists of up to 6 int32 below 1000", _draw_lists)
ADDRESSES = Column("web addresses with three long prefixes", _draw_addresses)
ASCENDING = Column("ascending int64", lambda random, size: pa.array(random.integers(0, 2**30, size).cumsum()))
REPEATS = Column(
    "sparse int64, each about 100 times",
    lambda random, size: pa.array(random.choice(random.integers(0, 2**62, size // 100 + 1), size)),
)
FEW_VALUES = Column(
    "100 sparse int64", lambda random, size: pa.array(random.choice(random.integers(0, 2**62, 100), size))
)


def _argsort(name: str, inputs: Mapping[str, Column], **more: Any) -> Row:
    return Row(
        name,
        inputs,
        lazy=lambda pl, frame: frame.select(pl.arg_sort_by(list(inputs), nulls_last=True, maintain_order=True)),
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
        lazy=lambda pl, frame: frame.sort("v", nulls_last=True),
        sql="select v from t order by v",
        **more,
    )


def _lexsort(pc: Any, table: Any) -> Any:
    return pc.sort_indices(table, sort_keys=[("a", "ascending"), ("b", "ascending")])


def _top_k(k: int) -> Row:
    return Row(
        f"top-{k}",
        {"v": WIDE_INTS},
        compute=lambda pc, v: pc.take(v, pc.select_k_unstable(v, k, [("v", "descending")])),
        lazy=lambda pl, frame: frame.select(pl.col("v").top_k(k).sort(descending=True)),
        sql=f"select v from t order by v desc limit {k}",
        torch=lambda torch, v: v.topk(min(k, len(v))).values,
    )


def _rank(tiebreaker: str, torch: Idiom) -> Row:
    return Row(
        f"rank-{tiebreaker}",
        {"v": WIDE_INTS},
        compute=lambda pc, v: pc.rank(v, tiebreaker=tiebreaker),
        lazy=lambda pl, frame: frame.select(pl.col("v").rank(tiebreaker)),
        torch=torch,
    )


def _torch_rank_min(torch: Any, v: Any) -> Any:
    ordered, order = v.sort()
    return torch.empty_like(order).scatter_(0, order, torch.searchsorted(ordered, ordered) + 1)


def _partition(pc: Any, v: Any) -> Any:
    """Only the value in the middle is the same for every library."""
    middle = len(v) // 2
    return pc.take(v, pc.partition_nth_indices(v, middle)[middle : middle + 1])


def _median(name: str, compute: Idiom, sql: str, **more: Any) -> Row:
    return Row(
        name,
        {"v": NULLABLE_FLOATS},
        compute=compute,
        lazy=lambda pl, frame: frame.select(pl.col("v").median()),
        sql=f"select {sql}(v, 0.5) from t",
        **more,
    )


ROWS = [
    _argsort_column("argsort-int", WIDE_INTS, **_GPU_ARGSORTS),
    _argsort_column("argsort-float", WIDE_FLOATS, **_GPU_ARGSORTS),
    _sort("sort-float", WIDE_FLOATS, **_GPU_SORTS),
    _argsort_column("argsort-string", CUSTOMERS, max_size=STRING_ROWS),
    _sort("sort-string", CUSTOMERS, max_size=STRING_ROWS),
    _argsort(
        "argsort-two-keys",
        {"a": keys(1000), "b": keys(100_000)},
        table=_lexsort,
        torch=lambda torch, a, b: (a.long() << 32 | b).argsort(stable=True),
    ),
    _argsort_column("argsort-int-nulls", WIDE_INTS.with_nulls()),
    _argsort_column("argsort-float-nulls", NULLABLE_FLOATS),
    _sort("sort-float-nulls", NULLABLE_FLOATS),
    _sort("sort-int", WIDE_INTS, **_GPU_SORTS),
    _argsort_column("argsort-sorted", ASCENDING, **_GPU_ARGSORTS),
    _argsort_column("argsort-few-values", FEW_VALUES, **_GPU_ARGSORTS),
    _argsort_column("argsort-small-range", keys(1000), torch=_GPU_ARGSORTS["torch"]),
    _argsort_column("argsort-long-strings", ADDRESSES, max_size=STRING_ROWS),
    _argsort_column("argsort-repeats", REPEATS, **_GPU_ARGSORTS),
    Row("sort-lists", {"v": LISTS}, lazy=lambda library, frame: frame.sort("v"), fused=True, max_size=STRING_ROWS),
    _top_k(100),
    _top_k(10_000),
    _rank("min", _torch_rank_min),
    _rank("dense", lambda torch, v: v.unique(return_inverse=True)[1] + 1),
    Row(
        "partition-nth",
        {"v": WIDE_INTS},
        compute=_partition,
        # These have no partition that gives indices, so they sort.
        lazy=lambda pl, frame: frame.select(pl.col("v").gather(pl.col("v").arg_sort().gather(pl.len() // 2))),
        cub=lambda cub, v: v[cub.argsort(v)[len(v) // 2 :][:1]],
    ),
    _median("quantile", lambda pc, v: pc.quantile(v), "quantile_cont"),
    _median("tdigest", lambda pc, v: pc.tdigest(v), "approx_quantile", approximate={"pyarrow": 0.05, "duckdb": 0.05}),
    Row(
        "mode",
        {"v": NULLABLE_INTS},
        compute=lambda pc, v: pc.struct_field(pc.mode(v), "mode"),
        lazy=lambda pl, frame: frame.select(pl.col("v").drop_nulls().mode().min()),
        sql="select v from t where v is not null group by v order by count(*) desc, v limit 1",
    ),
]
