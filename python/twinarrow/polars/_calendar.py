"""Polars' spans of time, and arithmetic on what clocks show."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import polars as pl

from twinarrow import Expr
from twinarrow.polars._casts import floor_divide, from_ticks, in_ticks
from twinarrow.polars._types import DAY, INSTANTS, INT64, DType, Unsupported, tick
from twinarrow.polars._values import Value, as_type

_SECOND = 10**9
_UNITS = {
    "y": (12, 0, 0, 0),
    "q": (3, 0, 0, 0),
    "mo": (1, 0, 0, 0),
    "w": (0, 1, 0, 0),
    "d": (0, 0, 1, 0),
    "h": (0, 0, 0, 3600 * _SECOND),
    "m": (0, 0, 0, 60 * _SECOND),
    "s": (0, 0, 0, _SECOND),
    "ms": (0, 0, 0, 10**6),
    "us": (0, 0, 0, 10**3),
    "ns": (0, 0, 0, 1),
}

SpanView: TypeAlias = tuple[int, int, int, int, bool, bool]


class Span(NamedTuple):
    """All parts have one sign."""

    months: int
    weeks: int
    days: int
    nanoseconds: int

    @property
    def fixed(self) -> int:
        """The nanoseconds in all but the months, on a clock that never changes."""
        return (7 * self.weeks + self.days) * DAY + self.nanoseconds


def parsed_span(text: object) -> Span:
    """From text such as `-1mo2d`."""
    part = rf"(\d+)({'|'.join(sorted(_UNITS, key=len, reverse=True))})"
    if not isinstance(text, str) or not re.fullmatch(rf"[-+]?({part})+", text):
        raise Unsupported(f"the span {text!r}")
    sign = -1 if text[0] == "-" else 1
    parts = [[sign * int(count) * each for each in _UNITS[unit]] for count, unit in re.findall(part, text)]
    return Span(*map(sum, zip(*parts, strict=True)))


def viewed_span(view: SpanView) -> Span:
    """From the form that a plan has. One that counts integers has them as its nanoseconds."""
    months, weeks, days, nanoseconds, _counts_integers, is_negative = view
    return Span(*(-part if is_negative else part for part in (months, weeks, days, nanoseconds)))


def counts_integers(view: SpanView) -> bool:
    """Whether it is written like `3i`, or is empty."""
    return view[4] or not any(view[:4])


def zone_of(dtype: DType) -> str | None:
    return getattr(dtype, "time_zone", None)


def local(x: Value) -> Value:
    """What the clocks of its zone show."""
    x.among(INSTANTS)
    return x if zone_of(x.dtype) is None else x.like(x.expr.local_timestamp(), pl.Datetime(x.dtype.time_unit))


def on_clocks(x: Value, change: Callable[[Value], Expr]) -> Expr:
    """`change` gives ticks of local time. One that clocks skipped or showed twice raises, and is left to Polars."""
    shown = local(x)
    changed, zone = from_ticks(change(shown), shown.dtype), zone_of(x.dtype)
    return changed if zone is None else changed.assume_timezone(zone)


def whole_ticks(nanoseconds: int, dtype: DType) -> int:
    if nanoseconds % tick(dtype):
        raise Unsupported(f"a span that is finer than {dtype}")
    return nanoseconds // tick(dtype)


def month_number(x: Value) -> Expr:
    """Months since January 1970."""
    return x.expr.year().subtract(1970).multiply(12).add(x.expr.month()).subtract(1)


def first_day(months: Expr) -> Expr:
    """The day, from 1970, on which a month begins. Years start in March here, so that a leap day ends one."""
    from_march = months.add(1970 * 12 - 2)
    year, month = floor_divide(from_march, 12), from_march.modulo(12)
    leap_days = floor_divide(year, 4).subtract(floor_divide(year, 100)).add(floor_divide(year, 400))
    return year.multiply(365).add(leap_days).add(month.multiply(153).add(2).divide(5)).subtract(719_468)


def days_in_month(months: Expr) -> Expr:
    return first_day(months.add(1)).subtract(first_day(months))


def on_day(x: Value, day: Expr) -> Expr:
    """The ticks of the same time on another day."""
    per_day = DAY // tick(x.dtype)
    return day.multiply(per_day).add(in_ticks(x, tick(x.dtype)).modulo(per_day))


def offset_by(x: Value, span: Span) -> Expr:
    def by_calendar(shown: Value) -> Expr:
        ticks = in_ticks(shown, tick(x.dtype))
        if span.months:
            month = month_number(shown).add(span.months)
            day = shown.expr.day().min_element_wise(days_in_month(month), skip_nulls=False)
            ticks = on_day(shown, first_day(month).add(day).subtract(1))
        return ticks.add(whole_ticks(span.fixed - span.nanoseconds, x.dtype))

    x.among(INSTANTS)
    moved = x.like(on_clocks(x, by_calendar)) if any(span[:3]) else x
    return from_ticks(as_type(moved.physical, INT64).add(whole_ticks(span.nanoseconds, x.dtype)), x.dtype)


def truncated(x: Value, every: Span, lead: int = 0) -> Expr:
    """Steps count from 1970, or for weeks from its first Monday. `lead` ticks are added first."""
    if sum(map(bool, (every.months, every.weeks, every.days or every.nanoseconds))) != 1 or min(every) < 0:
        raise Unsupported("a step that mixes months, weeks and shorter units")

    def floored(shown: Value) -> Expr:
        if every.months:
            month = month_number(shown)
            return first_day(month.subtract(month.modulo(every.months))).multiply(DAY // tick(x.dtype))
        ticks = in_ticks(shown, tick(x.dtype)).add(lead)
        origin = whole_ticks(4 * DAY, x.dtype) if every.weeks else 0
        return ticks.subtract(ticks.subtract(origin).modulo(whole_ticks(every.fixed, x.dtype)))

    return on_clocks(x, floored)
