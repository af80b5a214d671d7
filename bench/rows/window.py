"""Cumulative and rolling functions. A name that ends with a number of groups runs within them."""

from typing import Any

from bench.columns import NULLABLE_FLOATS, NULLABLE_INTS, WIDE_FLOATS, WIDE_INTS, Column, decimals, floats, keys
from bench.row import Idiom, Row

# Factors whose product stays far from overflow and underflow, so that the check compares every digit.
RATES = floats(0.999, 1.001)


def _select(expression: Idiom) -> Idiom:
    return lambda library, frame: frame.select(expression(library.col("v")))


def _expression(name: str, values: Column, expression: Idiom, **more: Any) -> Row:
    """A row that twinarrow spells as Polars does, unless it is given pyarrow's spelling too."""
    return Row(name, {"v": values}, lazy=_select(expression), fused="compute" not in more, **more)


def _within_groups(label: str, groups: int) -> list[Row]:
    def row(name: str, values: Column, expression: Idiom) -> Row:
        lazy = _select(lambda v: expression(v).over("k"))
        return Row(f"{name}-over-{label}", {"k": keys(groups), "v": values}, lazy=lazy, fused=True)

    return [
        row("cumulative-sum", WIDE_FLOATS, lambda v: v.cum_sum()),
        row("shift", NULLABLE_INTS, lambda v: v.shift(1)),
        row("rolling-mean", WIDE_FLOATS, lambda v: v.rolling_mean(8)),
        row("mean", WIDE_FLOATS, lambda v: v.mean()),
    ]


ROWS = [
    _expression(
        "cumulative-sum",
        WIDE_FLOATS,
        lambda v: v.cum_sum(),
        compute=lambda pc, v: pc.cumulative_sum(v),
        torch=lambda torch, v: v.cumsum(0),
    ),
    _expression(
        "cumulative-sum-int",
        NULLABLE_INTS,
        lambda v: v.cum_sum(),
        compute=lambda pc, v: pc.cumulative_sum(v, skip_nulls=True),
    ),
    _expression(
        "cumulative-prod",
        RATES,
        lambda v: v.cum_prod(),
        compute=lambda pc, v: pc.cumulative_prod(v),
        torch=lambda torch, v: v.cumprod(0),
    ),
    _expression(
        "cumulative-max",
        WIDE_INTS,
        lambda v: v.cum_max(),
        compute=lambda pc, v: pc.cumulative_max(v),
        torch=lambda torch, v: v.cummax(0).values,
    ),
    _expression(
        "fill-null-forward", NULLABLE_INTS, lambda v: v.forward_fill(), compute=lambda pc, v: pc.fill_null_forward(v)
    ),
    _expression("shift", NULLABLE_INTS, lambda v: v.shift(1), reads_input=False),
    _expression("pairwise-diff", WIDE_FLOATS, lambda v: v.diff(), compute=lambda pc, v: pc.pairwise_diff(v)),
    _expression("rolling-sum", WIDE_FLOATS, lambda v: v.rolling_sum(64)),
    _expression("rolling-sum-int", NULLABLE_INTS, lambda v: v.rolling_sum(64, min_samples=1)),
    _expression("rolling-sum-long", WIDE_FLOATS, lambda v: v.rolling_sum(100_000, min_samples=1)),
    _expression("rolling-mean", WIDE_FLOATS, lambda v: v.rolling_mean(64)),
    _expression("rolling-mean-nulls", NULLABLE_FLOATS, lambda v: v.rolling_mean(64, min_samples=1)),
    _expression("rolling-mean-decimal", decimals(10**9), lambda v: v.rolling_mean(64)),
    _expression("rolling-min", WIDE_FLOATS, lambda v: v.rolling_min(64)),
    _expression("rolling-variance", WIDE_FLOATS, lambda v: v.rolling_var(64)),
    *_within_groups("1k", 1000),
    *_within_groups("1M", 1_000_000),
]
