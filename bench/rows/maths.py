"""Elementary functions, rounding and bit operations."""

from typing import Any

import numpy as np
import pyarrow as pa

from bench.columns import NULLABLE_FLOATS, NULLABLE_INTS, POSITIVE_FLOATS, POSITIVE_INTS, Column, floats
from bench.row import Row
from bench.rows.shapes import per_row

SINGLES = Column("float32 in [-1, 1)", lambda random, size: pa.array(random.uniform(-1, 1, size).astype(np.float32)))
UNIT = floats(-1, 1)


def function(name: str, compute: str, values: Column, polars: str | None = None, **more: Any) -> Row:
    """A function of one column, which pyarrow and SQL both call `compute`."""
    return per_row(
        name,
        {"a": values},
        lambda pc, a: getattr(pc, compute)(a),
        lambda a: getattr(a, polars or compute)(),
        f"{compute}(a)",
        **more,
    )


ROWS = [
    per_row(
        "square-float32",
        {"a": SINGLES},
        lambda pc, a: pc.power(a, 2),
        lambda a: a**2,
        "a ** 2",
        torch=lambda torch, a: a**2,
    ),
    per_row("power", {"a": POSITIVE_FLOATS, "b": UNIT}, lambda pc, a, b: pc.power(a, b), lambda a, b: a**b, "a ** b"),
    function("exp-float32", "exp", SINGLES, torch=lambda torch, a: a.exp()),
    function("exp", "exp", UNIT, torch=lambda torch, a: a.exp()),
    function("ln", "ln", POSITIVE_FLOATS, "log", torch=lambda torch, a: a.log()),
    function("sin", "sin", NULLABLE_FLOATS),
    function("sin-huge", "sin", floats(1e20, 1e22)),
    function("atan", "atan", UNIT, "arctan"),
    function("tanh", "tanh", UNIT),
    per_row("round", {"a": NULLABLE_FLOATS}, lambda pc, a: pc.round(a), lambda a: a.round(), "round_even(a, 0)"),
    per_row("round-to-cents", {"a": NULLABLE_FLOATS}, lambda pc, a: pc.round(a, 2), lambda a: a.round(2)),
    per_row("modulo", {"a": NULLABLE_INTS, "b": POSITIVE_INTS}, lambda pc, a, b: pc.modulo(a, b), lambda a, b: a % b),
    per_row(
        "bit-wise-and",
        {"a": NULLABLE_INTS, "b": POSITIVE_INTS},
        lambda pc, a, b: pc.bit_wise_and(a, b),
        lambda a, b: a & b,
        "a & b",
    ),
    per_row("shift-left", {"a": NULLABLE_INTS}, lambda pc, a: pc.shift_left(a, 2), lambda a: a * 4, "a * 4"),
]
