"""Polars' casts."""

import math

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._types import (
    CODED,
    DAY,
    FLOAT64,
    INT64,
    INTEGERS,
    MACHINE_NUMBERS,
    MAX_DIGITS,
    STRING,
    TIMES,
    DType,
    Unsupported,
    arrow_type,
    categories,
    children,
    integer_range,
    kind_of,
    physical_type,
    tick,
)
from twinarrow.polars._values import Literal, Value, as_type, choose

STRICT, LENIENT, WRAPPING = range(3)
FAILED = "a conversion failed"


def convert(value: Value, to: DType, mode: int = LENIENT) -> Value:
    """What does not fit is an error, a null or wrapped, by `mode`."""
    if mode not in (STRICT, LENIENT, WRAPPING):
        raise Unsupported(f"the cast option {mode}")
    source, target = value.kind, kind_of(to)
    if source == target and value.dtype == to:
        return value
    if isinstance(value, Literal) and value.constant is None:
        return Literal(None, to)
    if isinstance(value, Literal) and source in INTEGERS and type(to) is pl.Float64:
        return Literal(float(value.constant), to)
    if source == "null":
        return value.like(value.expr.cast(arrow_type(to)), to)
    if source in CODED and target in {"string", *CODED}:
        return convert(value.spelled(), to, mode)
    if source == target == "list" and _widens(children(value.dtype)[0], children(to)[0]):
        return value.like(as_type(value.expr, to), to)
    if source == "string" and target == "categorical":
        return value
    converted = _converted(value, to, mode)
    if converted is None:
        raise Unsupported(f"a cast from {value.dtype} to {to}")
    return value.like(converted, to)


def _converted(value: Value, to: DType, mode: int) -> Expr | None:
    source, target, x = value.kind, kind_of(to), value.expr
    if target == "string":
        return _printed(value)
    if source == "string":
        return _parsed(x, to, mode)
    if source in TIMES and target in TIMES:
        return _retimed(value, to)
    if source in TIMES and target in MACHINE_NUMBERS:
        return convert(value.like(value.physical, physical_type(value.dtype)), to, mode).expr
    if source in INTEGERS and target in TIMES - {"time"}:
        return convert(value, physical_type(to), mode).expr.cast(arrow_type(to))
    if target == "decimal":
        return _as_decimal(value, to, mode)
    if target == "boolean" and source in {"decimal", *MACHINE_NUMBERS}:
        return x != 0
    if target not in MACHINE_NUMBERS:
        return None
    if source == "decimal" and target == "float":
        return as_type(as_type(x, FLOAT64), to)
    if source == "boolean" or (target == "float" and source in MACHINE_NUMBERS):
        return as_type(x, to)
    if source in INTEGERS and (mode == WRAPPING or _holds(to, value.dtype)):
        return as_type(x, to)
    if source == "decimal":
        x = x.cast(f"decimal128({MAX_DIGITS}, 0)", allow_decimal_truncate=True)
    return _fitted(x, to, mode) if source in {"decimal", *MACHINE_NUMBERS} else None


def _holds(wide: DType, narrow: DType) -> bool:
    outer, inner = integer_range(wide), integer_range(narrow)
    return outer.start <= inner.start and inner.stop <= outer.stop


def _widens(narrow: DType, wide: DType) -> bool:
    source, target = kind_of(narrow), kind_of(wide)
    return _holds(wide, narrow) if {source, target} <= INTEGERS else source in MACHINE_NUMBERS and target == "float"


def _fitted(x: Expr, to: DType, mode: int) -> Expr:
    """Polars saturates some of what it is told to wrap, so there a misfit raises and is left to it."""
    return x.try_cast(arrow_type(to)) if mode == LENIENT else x.cast(arrow_type(to), allow_float_truncate=True)


def checked(result: Expr, source: Expr, mode: int) -> Expr:
    """In a strict cast, only a null may give a null."""
    return result.ensure(result.is_valid() | source.is_null(), FAILED) if mode == STRICT else result


def _as_decimal(value: Value, to: DType, mode: int) -> Expr | None:
    x = value.expr
    if value.kind in INTEGERS:
        digits = math.ceil(math.log10(integer_range(value.dtype).stop)) + to.scale
        if digits <= to.precision:
            return x.cast(f"decimal128({digits}, {to.scale})")
    elif value.kind == "float":
        whole = as_type(x, FLOAT64).multiply(10.0**to.scale).round()
        x = _fitted(whole, type(to)(MAX_DIGITS, 0), mode).divide_rounded(10**to.scale, scale=to.scale)
    elif value.kind != "decimal":
        return None
    elif value.dtype.scale != to.scale:
        x = x.multiply_rounded(1, scale=to.scale)
    return x if to.precision == MAX_DIGITS and value.kind not in INTEGERS else _fitted(x, to, mode)


def floor_divide(x: Expr, divisor: int) -> Expr:
    """Of signed integers, by a positive one."""
    return x if divisor == 1 else x.divide(divisor).subtract((x.remainder(divisor) < 0).cast("int8"))


def in_ticks(value: Value, nanoseconds: int) -> Expr:
    """A time as an int64 count of another unit. An instant is rounded down, and a duration towards zero."""
    count, own = as_type(value.physical, INT64), tick(value.dtype)
    if own >= nanoseconds:
        return count if own == nanoseconds else count.multiply_checked(own // nanoseconds)
    return count.divide(nanoseconds // own) if value.kind == "duration" else floor_divide(count, nanoseconds // own)


def from_ticks(count: Expr, dtype: DType) -> Expr:
    return as_type(count, physical_type(dtype)).cast(arrow_type(dtype))


def _retimed(value: Value, to: DType) -> Expr | None:
    pair = {value.kind, kind_of(to)}
    if pair <= {"date", "datetime"} or pair == {"duration"}:
        return from_ticks(in_ticks(value, tick(to)), to)
    if value.kind == "datetime" and kind_of(to) == "time" and value.dtype.time_zone is None:
        unit = tick(value.dtype)
        return from_ticks(value.physical.modulo(DAY // unit).multiply(unit), to)
    return None


def _printed(value: Value) -> Expr | None:
    x = value.expr
    if value.kind in {"boolean", "binary", *INTEGERS}:
        return x.cast(arrow_type(STRING))
    if value.kind == "date" or (value.kind == "datetime" and value.dtype.time_zone is None):
        return x.cast(arrow_type(STRING)).ensure(x.year() <= 9999, "a year cannot be printed as Polars does")
    if value.kind == "decimal" and value.dtype.scale <= 6:  # Smaller values get exponents in Arrow.
        return x.cast(arrow_type(STRING))
    if value.kind != "float":
        return None
    is_plain = (x == 0) | ~x.is_finite() | x.abs().is_between(1.0001e-5, 1e10, closed="left")
    text = x.cast(arrow_type(STRING)).ensure(is_plain, "a float with an exponent cannot be printed as Polars does")
    pointed = choose(x.is_finite() & (x == x.trunc()), text.binary_join_element_wise(".0", ""), text)
    return choose(x.is_nan(), ta.lit("NaN"), pointed)


def _parsed(x: Expr, to: DType, mode: int) -> Expr | None:
    target = kind_of(to)
    if target in INTEGERS:
        signs = "+-" if target == "signed" else "+"
        digits = choose(x.match_substring_regex(f"^[{signs}]?[0-9]+$"), x.utf8_ltrim("+"))
        return checked(digits.try_cast(arrow_type(to)), x, mode)
    if target == "float":
        return checked(choose(~x.ends_with(")"), x).try_cast(arrow_type(to)), x, mode)
    if target == "enum":
        return checked(as_type(x.index_in(categories(to)), to), x, mode)
    # Text with more digits than the scale raises, which leaves its rounding to Polars.
    return x.cast(arrow_type(to)) if target in ("decimal", "binary") else None
