"""Quantiles of short rolling windows, by a sorting network over the shifted values."""

import math
from collections.abc import Iterator
from functools import reduce

from twinarrow import Expr
from twinarrow.polars._casts import convert
from twinarrow.polars._sequences import along
from twinarrow.polars._table import Call, translates
from twinarrow.polars._types import FLOAT64, MACHINE_NUMBERS, Unsupported
from twinarrow.polars._values import Value, as_type, choose, number

# The network grows faster than the window, and Polars' own cost hardly does.
LONGEST = 32


def _exchanges(size: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort."""
    for run in (1 << power for power in range((size - 1).bit_length())):
        for gap in (run >> power for power in range(run.bit_length())):
            for start in range(gap % run, size - gap, 2 * gap):
                for low in range(start, min(start + gap, size - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap


def _count(flags: Iterator[Expr]) -> Expr:
    return reduce(Expr.add, (flag.cast("int8") for flag in flags))


def _quantile(window: list[Expr], share: float, method: str, least: int) -> Expr:
    # NaNs and nulls sort last as infinities, and the counts tell them apart.
    are_numbers = [(value == value).fill_null(False) for value in window]
    values, numbers = _count(value.is_valid() for value in window), _count(iter(are_numbers))
    ordered = [choose(flag, value, number(math.inf, FLOAT64)) for flag, value in zip(are_numbers, window, strict=True)]
    for low, high in _exchanges(len(window)):
        is_ordered, a, b = ordered[low] <= ordered[high], ordered[low], ordered[high]
        ordered[low], ordered[high] = is_ordered.if_else(a, b), is_ordered.if_else(b, a)

    def at(place: Expr) -> Expr:
        return choose(place < numbers, place.cast("int8").choose(*ordered), number(math.nan, FLOAT64))

    place = as_type(values, FLOAT64).subtract(1.0).multiply(float(share))
    below, above = at(place.floor()), at(place.ceil())
    results = {
        "lower": below,
        "higher": above,
        "nearest": at(place.round(0, "half_towards_infinity")),
        "midpoint": choose(below == above, below, below.add(above).divide(2.0)),
        "linear": choose(
            place == place.floor(), below, above.subtract(below).multiply(place.subtract(place.floor())).add(below)
        ),
    }
    return choose(values >= max(least, 1), results[method])


@translates("RollingFunction.Quantile", f"No weights, and windows of up to {LONGEST} rows", shape="window")
def _rolling_quantile(
    call: Call, x: Value, size: int, least: int, weights: object, center: bool, options: tuple[float, str]
) -> Expr:
    if weights is not None or size > LONGEST or not 0 <= options[0] <= 1 or not 0 <= least <= size:
        raise Unsupported(f"weights, or a window of more than {LONGEST} rows")
    lead = (size - 1) // 2 if center else 0

    def quantile(values: Expr) -> Expr:
        return _quantile([values.shift(back - lead) for back in range(size)], *options, least)

    x.among(MACHINE_NUMBERS)
    return as_type(along(call, convert(x, FLOAT64), quantile), call.dtype)
