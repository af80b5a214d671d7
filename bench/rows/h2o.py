"""The group-by and join questions of H2O's db-benchmark, as Polars queries, on data of the shape that it specifies."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.columns import Column, integers
from bench.row import Right, Row

# The benchmark's smallest size. Its join has a category for each row.
MOST_JOINED = 10_000_000


def _labels(codes: np.ndarray, digits: int) -> pa.Array:
    """Categories such as `id007`."""
    numbers = pa.array(np.arange(codes.max(initial=0) + 1)).cast(pa.string())
    names = pc.binary_join_element_wise("id", pc.utf8_lpad(numbers, digits, "0"), "")
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), names)


def _few(random: np.random.Generator, size: int) -> np.ndarray:
    return random.integers(1, 101, size, np.int32)


def _many(random: np.random.Generator, size: int) -> np.ndarray:
    return random.integers(1, max(size // 100, 1) + 1, size, np.int32)


_MEASURE = Column("six places below 100", lambda random, size: pa.array(random.uniform(0, 100, size).round(6)))
_FEW_LABELS = Column("100 labels", lambda random, size: _labels(_few(random, size), 3))
_GROUPED = {
    "id1": _FEW_LABELS,
    "id2": _FEW_LABELS.another(),
    "id3": Column("a label to 100 rows", lambda random, size: _labels(_many(random, size), 10)),
    "id4": integers(1, 101, "int32"),
    "id5": integers(1, 101, "int32").another(),
    "id6": Column("a number to 100 rows", lambda random, size: pa.array(_many(random, size))),
    "v1": integers(1, 6, "int32"),
    "v2": integers(1, 16, "int32"),
    "v3": _MEASURE,
}


def _group_by(number: int, keys: str, values: str, aggregates: Callable[[Any], Any], sql: str) -> Row:
    return Row(
        f"h2o-group-{number}",
        {name: _GROUPED[name] for name in f"{keys} {values}".split()},
        lazy=lambda pl, frame: frame.group_by(keys.split()).agg(aggregates(pl)),
        sql=f"select {', '.join(keys.split())}, {sql} from t group by all",
        keys=len(keys.split()),
        is_polars_only=True,
    )


_LARGEST_TWO = Row(
    "h2o-group-8",
    {name: _GROUPED[name] for name in ("id6", "v3")},
    lazy=lambda pl, frame: frame.drop_nulls("v3").group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3"),
    sql="select id6, unnest(max(v3, 2)) from t where v3 is not null group by id6",
    keys=2,
    is_polars_only=True,
)

GROUP_BYS = [
    _group_by(1, "id1", "v1", lambda pl: pl.sum("v1"), "sum(v1)"),
    _group_by(2, "id1 id2", "v1", lambda pl: pl.sum("v1"), "sum(v1)"),
    _group_by(3, "id3", "v1 v3", lambda pl: [pl.sum("v1"), pl.mean("v3")], "sum(v1), avg(v3)"),
    _group_by(4, "id4", "v1 v2 v3", lambda pl: pl.mean("v1", "v2", "v3"), "avg(v1), avg(v2), avg(v3)"),
    _group_by(5, "id6", "v1 v2 v3", lambda pl: pl.sum("v1", "v2", "v3"), "sum(v1), sum(v2), sum(v3)"),
    _group_by(6, "id4 id5", "v3", lambda pl: [pl.median("v3"), pl.std("v3").alias("sd")], "median(v3), stddev(v3)"),
    _group_by(7, "id3", "v1 v2", lambda pl: pl.max("v1") - pl.min("v2"), "max(v1) - min(v2)"),
    _LARGEST_TWO,
    _group_by(9, "id2 id4", "v1 v2", lambda pl: pl.corr("v1", "v2") ** 2, "pow(corr(v1, v2), 2)"),
    _group_by(10, "id1 id2 id3 id4 id5 id6", "v3", lambda pl: [pl.sum("v3"), pl.len()], "sum(v3), count(*)"),
]

# The rows of the left table for each value of `id1`, `id2` and `id3`. The three right tables have a row for each value.
_REPEATS = (10**6, 10**3, 1)


def _join_keys(level: int, is_right: bool) -> dict[str, Column]:
    """The keys of a table that has a row for each value of key `level`: as integers, and then as labels."""

    def draw(key: int, size: int) -> np.ndarray:
        distinct = max(size * _REPEATS[level] // _REPEATS[key], 1)
        # A tenth of each side's values are not on the other.
        first = 1 + is_right * (distinct // 10)
        return (np.random.default_rng([level, is_right, key]).permutation(size) % distinct + first).astype(np.int32)

    def column(key: int, form: Callable[[np.ndarray], pa.Array]) -> Column:
        return Column(f"key {key} of {level, is_right} by {form.__name__}", lambda _, size: form(draw(key, size)))

    def labels(codes: np.ndarray) -> pa.Array:
        return _labels(codes, 1)

    forms = ((1, pa.array), (4, labels))
    return {f"id{first + key}": column(key, form) for first, form in forms for key in range(level + 1)}


def _join(number: int, level: int, key: str, how: str) -> Row:
    right = _join_keys(level, True) | {"v2": _MEASURE.another()}
    others = ", ".join(f"u.{name} as {name}_right" for name in right if name != key)
    return Row(
        f"h2o-join-{number}",
        _join_keys(2, False) | {"v1": _MEASURE},
        right=Right(right, 1 / _REPEATS[level]),
        lazy=lambda _, frame, other: frame.join(other, on=key, how=how),
        sql=f"select t.*, {others} from t {how} join u using ({key})",
        keys=3,
        max_size=MOST_JOINED,
        is_polars_only=True,
    )


JOINS = [
    _join(1, 0, "id1", "inner"),
    _join(2, 1, "id2", "inner"),
    _join(3, 1, "id2", "left"),
    _join(4, 1, "id5", "inner"),
    _join(5, 2, "id3", "inner"),
]

ROWS = [*GROUP_BYS, *JOINS]
