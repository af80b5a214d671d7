"""Arithmetic, logic and casts: one value out for each row in."""

import pyarrow as pa

from bench.columns import FLOATS, INTS, NULLABLE_FLOATS, NULLABLE_INTS, POSITIVE_FLOATS, POSITIVE_INTS, booleans
from bench.row import Row
from bench.rows.shapes import per_row

ONE_INT = {"a": NULLABLE_INTS}
TWO_INTS = {"a": NULLABLE_INTS, "b": POSITIVE_INTS}
ONE_FLOAT = {"a": NULLABLE_FLOATS}
TWO_FLOATS = {"a": FLOATS, "b": POSITIVE_FLOATS}
FLAGS = booleans(0.5).with_nulls()
TWO_FLAGS = {"a": FLAGS, "b": FLAGS.another()}

ROWS = [
    per_row("add-scalar", ONE_INT, lambda pc, a: pc.add(a, 1), lambda a: a + 1, "a + 1"),
    per_row("multiply-scalar", ONE_INT, lambda pc, a: pc.multiply(a, 3), lambda a: a * 3, "a * 3"),
    per_row("negate", ONE_INT, lambda pc, a: pc.negate(a), lambda a: -a, "-a"),
    per_row("compare-scalar", ONE_INT, lambda pc, a: pc.greater(a, 0), lambda a: a > 0, "a > 0"),
    per_row("is-null", ONE_INT, lambda pc, a: pc.is_null(a), lambda a: a.is_null(), "a is null", reads_input=False),
    Row(
        "cast-to-float",
        ONE_INT,
        compute=lambda pc, a: pc.cast(a, pa.float64()),
        lazy=lambda pl, frame: frame.select(pl.col("a").cast(pl.Float64)),
        sql="select a::double from t",
    ),
    per_row("add", TWO_INTS, lambda pc, a, b: pc.add(a, b), lambda a, b: a + b, "a + b"),
    per_row("add-checked", TWO_INTS, lambda pc, a, b: pc.add_checked(a, b), lambda a, b: a + b, "a + b"),
    per_row("subtract", TWO_INTS, lambda pc, a, b: pc.subtract(a, b), lambda a, b: a - b, "a - b"),
    per_row("multiply", TWO_INTS, lambda pc, a, b: pc.multiply(a, b), lambda a, b: a * b, "a * b"),
    per_row("compare", TWO_INTS, lambda pc, a, b: pc.greater(a, b), lambda a, b: a > b, "a > b"),
    per_row(
        "add-no-nulls",
        {"a": INTS, "b": POSITIVE_INTS},
        lambda pc, a, b: pc.add(a, b),
        lambda a, b: a + b,
        "a + b",
        torch=lambda torch, a, b: a + b,
    ),
    Row(
        "if-else",
        {"mask": booleans(0.3), **TWO_INTS},
        compute=lambda pc, mask, a, b: pc.if_else(mask, a, b),
        lazy=lambda pl, frame: frame.select(pl.when("mask").then("a").otherwise("b")),
        sql="select if(mask, a, b) from t",
    ),
    per_row(
        "add-float",
        TWO_FLOATS,
        lambda pc, a, b: pc.add(a, b),
        lambda a, b: a + b,
        "a + b",
        torch=lambda torch, a, b: a + b,
    ),
    per_row(
        "multiply-float",
        TWO_FLOATS,
        lambda pc, a, b: pc.multiply(a, b),
        lambda a, b: a * b,
        "a * b",
        torch=lambda torch, a, b: a * b,
    ),
    per_row(
        "divide-float",
        {"a": NULLABLE_FLOATS, "b": POSITIVE_FLOATS},
        lambda pc, a, b: pc.divide(a, b),
        lambda a, b: a / b,
        "a / b",
    ),
    per_row(
        "sqrt",
        {"a": POSITIVE_FLOATS},
        lambda pc, a: pc.sqrt(a),
        lambda a: a.sqrt(),
        "sqrt(a)",
        torch=lambda torch, a: a.sqrt(),
    ),
    per_row("abs", ONE_FLOAT, lambda pc, a: pc.abs(a), lambda a: a.abs(), "abs(a)"),
    per_row("is-nan", ONE_FLOAT, lambda pc, a: pc.is_nan(a), lambda a: a.is_nan(), "isnan(a)"),
    per_row("and-kleene", TWO_FLAGS, lambda pc, a, b: pc.and_kleene(a, b), lambda a, b: a & b, "a and b"),
    per_row("or-kleene", TWO_FLAGS, lambda pc, a, b: pc.or_kleene(a, b), lambda a, b: a | b, "a or b"),
    per_row("invert", {"a": FLAGS}, lambda pc, a: pc.invert(a), lambda a: ~a, "not a"),
]
