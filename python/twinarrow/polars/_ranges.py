"""Windows that reach a span of time, or of an integer index, from each row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from twinarrow import Expr
from twinarrow.polars._calendar import Span, SpanView, counts_integers, offset_by, viewed_span
from twinarrow.polars._casts import STRICT, convert
from twinarrow.polars._sequences import require_in_place, require_plain
from twinarrow.polars._table import Call, Entry, translates
from twinarrow.polars._types import INSTANTS, INT64, INTEGERS, MACHINE_NUMBERS, NUMBERS, TIMES, Unsupported
from twinarrow.polars._values import Value, as_type, choose

_OPEN_ENDS = {"both": (0, 0), "left": (0, 1), "right": (1, 0), "none": (1, 1)}


class Range(NamedTuple):
    """Each row's window has the rows whose `by` is from its `lower` to its `upper`."""

    by: Expr
    lower: Expr
    upper: Expr

    def of(self, statistic: str, values: Expr, least: int = 1, **options: int) -> Expr:
        result: Expr = getattr(values, f"range_{statistic}")(*self, min_samples=least, **options)
        return result


def around(index: Value, shift: SpanView | None, size: SpanView, closed: str) -> Range:
    """Windows of `size` that start `shift` from each row. With no shift, they end at it."""
    period = viewed_span(size)
    back = Span(*(-part for part in period))
    offset = back if shift is None else viewed_span(shift)
    require_in_place(index)
    require_plain(index)
    index.among(INSTANTS, INTEGERS)
    if min(period) < 0 or not any(period):
        raise Unsupported("a period that is not positive")
    if index.kind in INTEGERS and not all(counts_integers(span) for span in (size, shift or size)):
        raise Unsupported("a span of time on an index of integers")
    if index.kind != "datetime":
        index = convert(index, pl.Datetime("us") if index.kind == "date" else INT64, STRICT)

    def moved(value: Value, span: Span) -> Value:
        if value.kind == "datetime":
            bound = offset_by(value, span)
            # The ends of months can make a bound step back, where Polars' stays.
            return value.like(bound.cum_max() if span.months else bound)
        return value.like(value.expr.add_checked(span.nanoseconds))

    start = moved(index, offset)
    end = index if offset == back else moved(index.like(offset_by(index, offset)) if any(offset[:3]) else start, period)
    after_start, before_end = _OPEN_ENDS[closed]
    return Range(index.physical, start.physical.add(after_start), end.physical.subtract(before_end))


def _rolling_by(
    statistic: str, call: Call, x: Value, by: Value, size: SpanView, least: int, closed: str, more: tuple[int, ...]
) -> Expr:
    require_in_place(x)
    require_plain(x)
    is_extreme, window = statistic in ("min", "max"), around(by, None, size, closed)
    values = x.among(MACHINE_NUMBERS, {"decimal", *TIMES} if is_extreme else {"boolean"})
    options = dict(zip(["ddof"][: len(more)], more, strict=True))
    result = window.of(statistic, values, least, **options).over(order_by=window.by)
    return result if is_extreme else as_type(result, call.dtype)


for _name in ("Sum", "Mean", "Min", "Max", "Var", "Std"):
    translates(f"RollingFunctionBy.{_name}By", shape="window")(partial(_rolling_by, _name.lower()))


def _sum(window: Range, call: Call, x: Value, null_if_empty: bool) -> Expr:
    total = window.of("sum", x.among(NUMBERS, "boolean", "duration"), int(null_if_empty))
    return total if x.kind in ("decimal", "duration") else as_type(total, call.dtype)


def _moment(statistic: str, window: Range, call: Call, x: Value, ddof: int | None) -> Expr:
    options = {} if ddof is None else {"ddof": ddof}
    return as_type(window.of(statistic, x.among(NUMBERS, "boolean"), **options), call.dtype)


def _extreme(statistic: str, window: Range, _: Call, x: Value, with_nans: bool) -> Value:
    extreme = window.of(statistic, x.among(NUMBERS, TIMES, "string"))
    if x.kind == "float" and not with_nans:
        extreme = window.of(statistic, choose(~x.expr.is_nan(), x.expr)).coalesce(extreme)
    return x.like(extreme)


def count(window: Range, call: Call, x: Value, with_nulls: bool) -> Expr:
    counted = x.expr.is_null().is_valid() if with_nulls else x.expr.is_valid()
    return as_type(window.of("sum", counted, 0), call.dtype)


AGGREGATES: dict[str, Callable[..., Expr | Value]] = {
    "Agg.count": count,
    "Agg.sum": _sum,
    **{f"Agg.{name}": partial(_moment, name) for name in ("mean", "var", "std")},
    **{f"Agg.{name}": partial(_extreme, name) for name in ("min", "max")},
}


def within(window: Range, name: str, entry: Entry, arguments: list[Value]) -> Entry:
    """The translation of a function inside `rolling`, where an aggregate is that of each row's window."""
    if entry.shape == "rows":
        return entry
    if name not in AGGREGATES:
        raise Unsupported("not within a rolling window")
    require_in_place(*arguments)
    require_plain(*arguments)
    return entry._replace(translate=partial(AGGREGATES[name], window))
