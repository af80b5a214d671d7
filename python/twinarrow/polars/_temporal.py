"""Functions of dates, times and durations."""

import re
from collections.abc import Callable
from functools import partial, reduce

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars import _calendar as calendar
from twinarrow.polars._calendar import local, on_clocks, parsed_span, zone_of
from twinarrow.polars._casts import FAILED, STRICT, convert, floor_divide, from_ticks, in_ticks
from twinarrow.polars._table import Call, Choice, translates
from twinarrow.polars._types import (
    DAY,
    FLOAT64,
    INSTANTS,
    INT64,
    INTEGERS,
    NANOSECONDS,
    STRING,
    TIMES,
    DType,
    Unsupported,
    kind_of,
    tick,
)
from twinarrow.polars._values import Literal, Value, as_type, choose

_SECOND = 10**9
_CLOCK_UNITS = {
    "Days": DAY,
    "Hours": 3600 * _SECOND,
    "Minutes": 60 * _SECOND,
    "Seconds": _SECOND,
    "Milliseconds": 10**6,
    "Microseconds": 10**3,
    "Nanoseconds": 1,
}


temporal = partial(translates, family="TemporalFunction")


def time_arithmetic(operator: str, x: Value, y: Value, dtype: DType) -> Expr:
    kinds, combine = {x.kind, y.kind}, {"Plus": Expr.add, "Minus": Expr.subtract}.get(operator)
    if combine and kinds <= TIMES and kind_of(dtype) in TIMES - {"time"}:
        # A date moves by the whole of a duration, and is then rounded down.
        unit = min(tick(x.dtype), tick(y.dtype)) if kind_of(dtype) == "date" else tick(dtype)
        return from_ticks(floor_divide(combine(in_ticks(x, unit), in_ticks(y, unit)), tick(dtype) // unit), dtype)
    if operator == "Multiply" and "duration" in kinds and kinds & INTEGERS:
        span, times = (x, y) if x.kind == "duration" else (y, x)
        return from_ticks(span.physical.multiply(convert(times, INT64).expr), dtype)
    if operator in ("TrueDivide", "FloorDivide") and x.kind == "duration" and y.kind in INTEGERS:
        divisor = convert(y, INT64).expr
        divisor = choose(divisor != 0, divisor)
        return from_ticks(x.physical.subtract(x.physical.modulo(divisor)).divide(divisor), dtype)
    if operator == "TrueDivide" and kinds == {"duration"} and x.dtype == y.dtype:
        return as_type(x.physical, dtype).divide(as_type(y.physical, dtype))
    raise Unsupported(f"{x.dtype} and {y.dtype}")


def _field(take: Callable[[Expr], Expr], kinds: set[str], call: Call, x: Value) -> Expr:
    return as_type(take(x.among(kinds)), call.dtype)


_DATE_FIELDS: dict[str, Callable[[Expr], Expr]] = {
    "Millennium": lambda x: floor_divide(x.year().subtract(1), 1000).add(1),
    "Century": lambda x: floor_divide(x.year().subtract(1), 100).add(1),
    "Year": Expr.year,
    "IsLeapYear": Expr.is_leap_year,
    "IsoYear": Expr.iso_year,
    "Quarter": Expr.quarter,
    "Month": Expr.month,
    "Week": Expr.iso_week,
    "WeekDay": lambda x: x.day_of_week(count_from_zero=False),
    "Day": Expr.day,
    "OrdinalDay": Expr.day_of_year,
}
_TIME_FIELDS: dict[str, Callable[[Expr], Expr]] = {
    "Hour": Expr.hour,
    "Minute": Expr.minute,
    "Second": Expr.second,
    "Millisecond": Expr.millisecond,
    "Microsecond": lambda x: x.millisecond().multiply(1000).add(x.microsecond()),
    "Nanosecond": lambda x: _TIME_FIELDS["Microsecond"](x).multiply(1000).add(x.nanosecond()),
}
for _fields, _kinds in ((_DATE_FIELDS, {"date", "datetime"}), (_TIME_FIELDS, {"datetime", "time"})):
    for _name, _take in _fields.items():
        temporal(_name)(partial(_field, _take, _kinds))


def _total(unit: int, _: Call, x: Value, is_fractional: bool) -> Expr:
    x.among("duration")
    if not is_fractional:
        return in_ticks(x, unit)
    real, own = as_type(x.physical, FLOAT64), tick(x.dtype)
    return real.divide(unit / own) if unit > own else real.multiply(own / unit)


for _name, _unit in _CLOCK_UNITS.items():
    temporal(f"Total{_name}")(partial(_total, _unit))

temporal("Date")(lambda call, x: convert(local(x), call.dtype))
temporal("Time")(lambda call, x: x if x.kind == "time" else convert(local(x), call.dtype))
temporal("CastTimeUnit")(lambda call, x, _unit: convert(x, call.dtype))
temporal("TimeStamp")(lambda _, x, unit: in_ticks(x.like(x.among(INSTANTS)), NANOSECONDS[unit]))
temporal("ConvertTimeZone")(lambda call, x, _zone: from_ticks(x.like(x.among("datetime")).physical, call.dtype))
temporal("DaysInMonth")(lambda call, x: as_type(calendar.days_in_month(calendar.month_number(local(x))), call.dtype))
temporal("OffsetBy", "A literal span")(lambda _, x, by: calendar.offset_by(x, parsed_span(by.constant)))
temporal("Truncate", "A literal step")(lambda _, x, every: calendar.truncated(x, parsed_span(every.constant)))


@temporal("Round", "A literal step, of weeks at most, in no zone")
def _round(_: Call, x: Value, every: Value) -> Expr:
    step = parsed_span(every.constant)
    if step.months or x.kind != "datetime" or zone_of(x.dtype):
        raise Unsupported("months, dates or a zone")
    return calendar.truncated(x, step, lead=calendar.whole_ticks(step.fixed, x.dtype) // 2)


def _month_edge(ahead: int, _: Call, x: Value) -> Expr:
    def edge(shown: Value) -> Expr:
        return calendar.on_day(shown, calendar.first_day(calendar.month_number(shown).add(ahead)).subtract(ahead))

    return on_clocks(x, edge)


temporal("MonthStart")(partial(_month_edge, 0))
temporal("MonthEnd")(partial(_month_edge, 1))


def _in_zone(shown: Expr, zone: str | None, ambiguous: Value) -> Expr:
    """What Polars would make null raises, and is left to it."""
    choice: Choice = "raise" if ambiguous.constant == "null" else ambiguous.constant
    return shown if zone is None else shown.assume_timezone(zone, ambiguous=choice)


@temporal("ReplaceTimeZone")
def _replace_time_zone(_: Call, x: Value, ambiguous: Value, zone: str | None, _nonexistent: str) -> Expr:
    return _in_zone(local(x).among("datetime"), zone, ambiguous)


@temporal("DatetimeFunction", variadic=True)
def _datetime(_: Call, arguments: list[Value], unit: str, zone: str | None) -> Expr:
    *parts, ambiguous = arguments
    year, month, day, hour, minute, second, microsecond = (convert(part, INT64, STRICT).expr for part in parts)
    months = year.subtract(1970).multiply(12).add(month).subtract(1)
    bounds = [(year, 1678, 2261) if unit == "ns" else (year, -9999, 9999), (month, 1, 12)]
    bounds += [(hour, 0, 23), (minute, 0, 59), (second, 0, 59), (microsecond, 0, 999_999)]
    is_valid = reduce(Expr.and_, (part.is_between(least, greatest) for part, least, greatest in bounds))
    seconds = calendar.first_day(months).add(day).subtract(1)
    for part, count in ((hour, 24), (minute, 60), (second, 60)):
        seconds = seconds.multiply(count).add(part)
    fraction = microsecond.multiply(1000).divide(NANOSECONDS[unit])
    shown = from_ticks(seconds.multiply(_SECOND // NANOSECONDS[unit]).add(fraction), pl.Datetime(unit))
    is_valid = is_valid.and_(day.is_between(1, calendar.days_in_month(months)))
    return _in_zone(shown.ensure(is_valid, "the parts of a date or a time are out of range"), zone, ambiguous)


@temporal("Duration", "Of integers", variadic=True)
def _duration(call: Call, parts: list[Value], unit: str) -> Expr:
    terms = [ta.lit(0, "int64")]
    for part, size in zip(parts, [7 * DAY, *_CLOCK_UNITS.values()], strict=True):
        if not (isinstance(part, Literal) and part.constant == 0):
            terms.append(part.among(INTEGERS).cast("int64").multiply(calendar.whole_ticks(size, call.dtype)))
    return from_ticks(reduce(Expr.add, terms), call.dtype)


# The directives that chrono and the C library share.
_DATE_DIRECTIVES, _TIME_DIRECTIVES = "YymdbBaAjeFu%", "HIMSTRp"


def _checked_format(text: str, has_time: bool) -> str:
    for directive in re.findall(r"%(.?)", text, re.DOTALL):
        if not directive or directive not in _DATE_DIRECTIVES + _TIME_DIRECTIVES * has_time:
            raise Unsupported(f"the directive %{directive}")
    return text


def _formatted(x: Value, text: str) -> Expr:
    """In seconds, since `%S` would write any fraction."""
    return in_ticks(local(x), _SECOND).cast("timestamp[s]").strftime(_checked_format(text, x.kind == "datetime"))


@temporal("ToString", "Of dates and datetimes, with the usual directives")
def _to_string(_: Call, x: Value, text: str) -> Expr:
    if text in ("iso", "iso:strict", "polars"):
        if text != "iso" and x.kind != "date":
            raise Unsupported(f"the format {text}")
        return convert(x, STRING).expr
    return _formatted(x, text).ensure(x.expr.year().is_between(0, 9999), "a year cannot be printed as Polars does")


@translates("StringFunction.Strptime", limits="Dates and datetimes in no zone, with the usual directives")
def _strptime(
    call: Call, x: Value, _ambiguous: Value, text: str | None, strict: bool, exact: bool, _cache: bool
) -> Expr:
    dtype = call.dtype
    is_date = kind_of(dtype) == "date"
    if not exact or kind_of(dtype) not in INSTANTS or zone_of(dtype) or not (text or is_date):
        raise Unsupported(f"parsing as {dtype} in this way")
    pattern = _checked_format(text or "%Y-%m-%d", not is_date)
    has_date = re.search("%F|%Y", pattern) and re.search("%F|%d|%j", pattern)
    has_hour = "%H" in pattern or "%I" in pattern
    if not has_date or has_hour != ("%M" in pattern) or ("%I" in pattern) != ("%p" in pattern):
        raise Unsupported("a format with part of a date or of a time")
    seconds = x.text.strptime(pattern, "s", error_is_null=True)
    # The two parsers forgive different things. They agree on text that prints back as it was, or has no digit.
    is_exact = (seconds.strftime(pattern) == x.text).coalesce(x.text.is_null())
    is_agreed = is_exact if strict or not text else is_exact | ~x.text.match_substring_regex("[0-9]")
    counted = seconds.ensure(is_agreed, FAILED).cast("int64")
    return from_ticks(
        floor_divide(counted, 86_400) if is_date else counted.multiply_checked(_SECOND // tick(dtype)), dtype
    )
