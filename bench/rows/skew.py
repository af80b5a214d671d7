"""Grouping by keys that are not uniform. Each has as many possible groups as a row of the group-by family."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bench.columns import NULLABLE_INTS, Column
from bench.rows.shapes import grouped

Keys = npt.NDArray[np.integer]


def _zipf(random: np.random.Generator, size: int, groups: int) -> Keys:
    """The key of rank r has a share in proportion to 1 / r."""
    ranks = (float(groups + 1) ** random.random(size)).astype(np.int64) - 1
    return random.permutation(groups).astype(np.int32)[ranks]


def _hot(random: np.random.Generator, size: int, groups: int) -> Keys:
    """One key has nine rows in ten."""
    return np.where(random.random(size, np.float32) < 0.9, groups // 2, random.integers(0, groups, size, np.int32))


def _sorted(_: np.random.Generator, size: int, groups: int) -> Keys:
    return (np.arange(size) * groups // size).astype(np.int32)


def _sparse(random: np.random.Generator, size: int, groups: int) -> Keys:
    return random.integers(-(2**62), 2**62, groups)[random.integers(0, groups, size)]


def _keys(name: str, draw: Callable[[np.random.Generator, int, int], Keys], groups: int) -> Column:
    return Column(f"{groups} {name} keys", lambda random, size: pa.array(draw(random, size, groups)))


ROWS = [
    grouped(f"group-sum-{name}-{label}", "sum", NULLABLE_INTS, {"k": _keys(name, draw, groups)})
    for label, groups in {"1k": 1000, "100k": 100_000, "10M": 10_000_000}.items()
    for name, draw in {"zipf": _zipf, "hot": _hot, "sorted": _sorted, "sparse": _sparse}.items()
]
