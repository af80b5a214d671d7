"""decimal128(18, 4)."""

from decimal import Decimal

from bench.columns import decimals
from bench.rows.shapes import per_row, reduction

PRICES = decimals(10**10)
MEDIAN = Decimal("500000.0000")

ROWS = [
    per_row(
        "decimal-add", {"a": PRICES, "b": decimals(10**8)}, lambda pc, a, b: pc.add(a, b), lambda a, b: a + b, "a + b"
    ),
    per_row("decimal-multiply", {"v": PRICES}, lambda pc, v: pc.multiply(v, Decimal(3)), lambda v: v * 3, "v * 3"),
    per_row(
        "decimal-compare", {"v": PRICES}, lambda pc, v: pc.greater(v, MEDIAN), lambda v: v > MEDIAN, f"v > {MEDIAN}"
    ),
    per_row("decimal-round", {"v": PRICES}, lambda pc, v: pc.round(v, 2), lambda v: v.round(2)),
    reduction("decimal-sum", "sum", PRICES),
]
