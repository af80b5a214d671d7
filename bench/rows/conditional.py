"""Choices among columns, set lookups and the row hash."""

import math
from typing import Any

import pyarrow as pa

from bench.columns import CUSTOMERS, NULLABLE_INTS, POSITIVE_INTS, Column, booleans, integers
from bench.row import Row
from bench.rows.shapes import per_row

ONE_INT = {"a": NULLABLE_INTS}
TWO_INTS = {"a": NULLABLE_INTS, "b": POSITIVE_INTS}
TENS = list(range(0, 1000, 10))
SPARSE = list(range(0, 10**6, 10**4))
NAMES = [f"cust_{number:03}_{('north', 'south', 'east', 'west')[number % 4]}" for number in range(100)]


def _is_in(name: str, inputs: dict[str, Column], members: list[int] | list[str]) -> Row:
    value_set = pa.array(members)
    return per_row(
        name,
        inputs,
        lambda pc, a: pc.is_in(a, value_set),
        lambda a: a.is_in(members, nulls_equal=True),
        # With IN, DuckDB runs a join, which reorders the rows.
        f"list_position({members}, a) is not null",
    )


def _hash64(pc: Any, a: Any) -> Any:
    """pyarrow has no hash, so it spells out twinarrow's."""
    if hasattr(pc, "hash64"):
        return pc.hash64(a)

    def word(bits: int) -> pa.Scalar:
        return pa.scalar(bits, pa.uint64())

    x = pc.add(pc.coalesce(a.cast(pa.uint64(), safe=False), word(0x243F6A8885A308D3)), word(0x9E3779B97F4A7C15))
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        x = pc.multiply(pc.bit_wise_xor(x, pc.shift_right(x, word(shift))), word(factor))
    return pc.bit_wise_xor(x, pc.shift_right(x, word(31)))


ROWS = [
    per_row("coalesce", TWO_INTS, lambda pc, a, b: pc.coalesce(a, b), lambda a, b: a.fill_null(b), "coalesce(a, b)"),
    per_row("fill-null", ONE_INT, lambda pc, a: pc.coalesce(a, 0), lambda a: a.fill_null(0), "coalesce(a, 0)"),
    Row(
        "case-when",
        {"c1": booleans(0.3), "c2": booleans(0.9), **TWO_INTS},
        compute=lambda pc, c1, c2, a, b: pc.case_when(pc.make_struct(c1, c2), a, b, b),
        lazy=lambda pl, frame: frame.select(pl.when("c1").then("a").when("c2").then("b").otherwise("b")),
        sql="select case when c1 then a when c2 then b else b end from t",
    ),
    Row(
        "min-element-wise",
        TWO_INTS,
        compute=lambda pc, a, b: pc.min_element_wise(a, b),
        lazy=lambda pl, frame: frame.select(pl.min_horizontal("a", "b")),
        sql="select least(a, b) from t",
    ),
    _is_in("is-in", ONE_INT, TENS),
    _is_in("is-in-sparse", {"a": integers(0, 10**6)}, SPARSE),
    _is_in("is-in-strings", {"a": CUSTOMERS}, NAMES),
    per_row(
        "index-in",
        ONE_INT,
        lambda pc, a: pc.index_in(a, pa.array(TENS)),
        lambda a: a.replace_strict(TENS, range(len(TENS)), default=None),
        f"list_position({TENS}, a) - 1",
    ),
    # Polars and DuckDB use hashes of their own.
    per_row(
        "hash64",
        ONE_INT,
        _hash64,
        lambda a: a.hash(),
        "hash(a)",
        approximate=dict.fromkeys(("polars", "duckdb"), math.inf),
    ),
]
