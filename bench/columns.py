"""Recipes for seeded input columns."""

import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Column:
    """How to make a column of any size. Equal recipes give the same values, which are generated once."""

    description: str
    draw: Callable[[np.random.Generator, int], pa.Array] = field(compare=False, repr=False)
    null_share: float = 0.0
    variant: int = 0

    def with_nulls(self, share: float = 0.1) -> "Column":
        return replace(self, null_share=share)

    def another(self) -> "Column":
        """The same distribution, drawn independently."""
        return replace(self, variant=self.variant + 1)


_GENERATED: dict[tuple[Column, int], pa.Array] = {}


def generate(column: Column, size: int) -> pa.Array:
    if (column, size) not in _GENERATED:
        _GENERATED[column, size] = _draw(column, size)
    return _GENERATED[column, size]


def keep_only(columns: Collection[tuple[Column, int]]) -> None:
    for unwanted in _GENERATED.keys() - columns:
        del _GENERATED[unwanted]


def _draw(column: Column, size: int) -> pa.Array:
    random = np.random.default_rng(zlib.crc32(repr(column).encode()))
    values = column.draw(random, size)
    if not column.null_share:
        return values
    validity = pa.array(random.random(size, np.float32) >= column.null_share).buffers()[1]
    return pa.Array.from_buffers(values.type, size, [validity, *values.buffers()[1:]])


def integers(low: int, high: int, dtype: str = "int64") -> Column:
    """Uniform over [low, high)."""
    return Column(
        f"{dtype} in [{low}, {high})", lambda random, size: pa.array(random.integers(low, high, size, np.dtype(dtype)))
    )


def floats(low: float, high: float) -> Column:
    """float64, uniform over [low, high)."""
    return Column(f"float64 in [{low}, {high})", lambda random, size: pa.array(random.uniform(low, high, size)))


def booleans(true_share: float) -> Column:
    return Column(f"{true_share:.0%} true", lambda random, size: pa.array(random.random(size, np.float32) < true_share))


def row_numbers(share: float = 1.0) -> Column:
    """int32 indices into the first `share` of the rows."""
    return Column(
        f"indices into {share:.0%}",
        lambda random, size: pa.array(random.integers(0, max(1, int(size * share)), size, np.int32)),
    )


def decimals(high: int) -> Column:
    """decimal128(18, 4) whose unscaled value is uniform over [0, high)."""

    def draw(random: np.random.Generator, size: int) -> pa.Array:
        words = np.zeros((size, 2), np.int64)
        words[:, 0] = random.integers(0, high, size)
        return pa.Array.from_buffers(pa.decimal128(18, 4), size, [None, pa.py_buffer(words)])

    return Column(f"decimals below {high}", draw)


def hex_keys(distinct: int) -> Column:
    """Strings of 12 bytes: "k", then a code uniform over [0, distinct) in 11 hexadecimal digits."""

    def draw(random: np.random.Generator, size: int) -> pa.Array:
        codes = random.integers(0, distinct, size)
        fours = np.array([f"{number:04x}" for number in range(min(distinct, 1 << 16))], "S4")
        text = np.stack([fours[(codes >> shift).astype(np.uint16)] for shift in (32, 16, 0)], axis=1).view(np.uint8)
        text[:, 0] = ord("k")
        return pa.Array.from_buffers(pa.binary(12), size, [None, pa.py_buffer(text)]).cast(pa.string())

    return Column(f"{distinct} hex keys", draw)


def _draw_customers(random: np.random.Generator, size: int) -> pa.Array:
    regions = ("north", "south", "east", "west")
    names = pa.array([f"cust_{number:03}_{regions[number % 4]}" for number in range(1000)])
    return names.take(random.integers(0, len(names), size))


INTS = integers(-1000, 1001)
NULLABLE_INTS = INTS.with_nulls()
POSITIVE_INTS = integers(1, 1001)
WIDE_INTS = integers(-(2**62), 2**62)
FLOATS = floats(0, 1000)
NULLABLE_FLOATS = FLOATS.with_nulls()
POSITIVE_FLOATS = floats(1, 1001)
WIDE_FLOATS = floats(-1e9, 1e9)
CUSTOMERS = Column("1000 customer names", _draw_customers)


def keys(distinct: int) -> Column:
    return integers(0, distinct, "int32")
