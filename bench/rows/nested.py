"""Lists and structs."""

import numpy as np
import pyarrow as pa

from bench.columns import Column, booleans, hex_keys
from bench.row import Row
from bench.rows.shapes import per_row


def _lists(lengths: np.ndarray, items: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), items)


def _draw_fours(random: np.random.Generator, size: int) -> pa.Array:
    return _lists(np.full(size, 4), pa.array(random.integers(0, 1000, 4 * size)))


def _draw_uneven(random: np.random.Generator, size: int) -> pa.Array:
    lengths = random.geometric(0.25, size) - 1
    return _lists(lengths, pa.array(random.integers(0, 1000, lengths.sum())))


def _draw_words(random: np.random.Generator, size: int) -> pa.Array:
    lengths = random.integers(0, 7, size)
    return _lists(lengths, hex_keys(1000).draw(random, lengths.sum()))


def _draw_points(random: np.random.Generator, size: int) -> pa.Array:
    return pa.StructArray.from_arrays([random.integers(0, 1000, size), random.random(size)], ["x", "y"])


FOURS = Column("list<int64> of 4 items in [0, 1000)", _draw_fours)
UNEVEN = Column("list<int64> of 3 items on average", _draw_uneven)
WORDS = Column("list<string> of up to 6 hex keys", _draw_words)
POINTS = Column("struct<x: int64, y: float64>", _draw_points)

ROWS = [
    per_row("list-length", {"v": FOURS}, lambda pc, v: pc.list_value_length(v), lambda v: v.list.len(), "len(v)"),
    Row(
        "list-flatten",
        {"v": FOURS},
        compute=lambda pc, v: pc.list_flatten(v),
        lazy=lambda pl, frame: frame.select(pl.col("v").explode()),
        sql="select unnest(v) from t",
        reads_input=False,
    ),
    per_row("list-element", {"v": FOURS}, lambda pc, v: pc.list_element(v, 1), lambda v: v.list.get(1), "v[2]"),
    per_row("list-slice", {"v": UNEVEN}, lambda pc, v: pc.list_slice(v, 1, 3), lambda v: v.list.slice(1, 2), "v[2:3]"),
    Row(
        "list-filter",
        {"v": UNEVEN, "keep": booleans(0.5)},
        compute=lambda pc, v, keep: pc.filter(v, keep),
        lazy=lambda pl, frame: frame.filter("keep").select("v"),
        sql="select v from t where keep",
    ),
    per_row("list-join", {"v": WORDS}, lambda pc, v: pc.binary_join(v, ", "), lambda v: v.list.join(", ")),
    per_row(
        "struct-field",
        {"v": POINTS},
        lambda pc, v: pc.struct_field(v, "y"),
        lambda v: v.struct.field("y"),
        "v.y",
        reads_input=False,
    ),
]
