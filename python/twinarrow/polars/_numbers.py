"""Arithmetic and maths. Integers wrap, and a division of them by zero is null."""

import math
from collections.abc import Callable
from functools import partial, reduce

from twinarrow import Expr
from twinarrow.polars._casts import STRICT, convert
from twinarrow.polars._table import Call, Choice, translates
from twinarrow.polars._temporal import time_arithmetic
from twinarrow.polars._types import (
    CODED,
    FLOAT64,
    INT64,
    INTEGERS,
    MACHINE_NUMBERS,
    NUMBERS,
    TIMES,
    DType,
    Unsupported,
    kind_of,
    physical_type,
)
from twinarrow.polars._values import Literal, Value, as_type, choose, number


def _nonzero(divisor: Value) -> Expr:
    is_known = isinstance(divisor, Literal) and divisor.constant
    return divisor.expr if is_known else choose(divisor.expr != 0, divisor.expr)


def _is_positive(divisor: Value) -> bool:
    return isinstance(divisor, Literal) and (divisor.constant or 0) > 0


def _truncated(x: Value, y: Value) -> Expr:
    """The least integer over -1 wraps."""
    quotient = x.expr.divide(_nonzero(y))
    return choose(y.expr == -1, x.expr.negate(), quotient) if x.kind == "signed" and not _is_positive(y) else quotient


def _floored(x: Value, y: Value) -> Expr:
    if x.kind == "unsigned":
        return _truncated(x, y)
    rest = x.expr.remainder(_nonzero(y))
    is_rounded_up = rest < 0 if _is_positive(y) else (rest != 0) & ((rest < 0) ^ (y.expr < 0))
    return _truncated(x, y).subtract(as_type(is_rounded_up, x.dtype))


def _quotient(x: Value, y: Value) -> Expr:
    """Polars multiplies a column by a literal's reciprocal, and a floor or a comparison can show the difference."""
    if isinstance(y, Literal) and not x.is_scalar:
        return x.expr.multiply(number(1, x.dtype).divide(y.expr))
    return x.expr.divide(y.expr)


def _decimal_product(x: Value, y: Value, scale: int) -> Expr:
    is_exact = sum(side.dtype.scale for side in (x, y) if side.kind == "decimal") == scale
    return x.expr.multiply(y.expr) if is_exact else x.expr.multiply_rounded(y.expr, scale=scale)


def _decimal_floor(x: Value, y: Value, scale: int) -> Expr:
    return x.expr.subtract(x.expr.modulo(y.expr)).divide_rounded(y.expr, scale=scale)


_ON_INTEGERS: dict[str, Callable[[Value, Value], Expr]] = {
    "Plus": lambda x, y: x.expr.add(y.expr),
    "Minus": lambda x, y: x.expr.subtract(y.expr),
    "Multiply": lambda x, y: x.expr.multiply(y.expr),
    "Divide": _floored,
    "FloorDivide": _floored,
    "TruncDivide": _truncated,
    "Modulus": lambda x, y: x.expr.modulo(_nonzero(y)),
    "trunc_rem": lambda x, y: x.expr.remainder(_nonzero(y)),
}
_ON_FLOATS: dict[str, Callable[[Value, Value], Expr]] = {
    **{name: _ON_INTEGERS[name] for name in ("Plus", "Minus", "Multiply")},
    "Divide": _quotient,
    "TrueDivide": _quotient,
    "FloorDivide": lambda x, y: _quotient(x, y).floor(),
    "TruncDivide": lambda x, y: _quotient(x, y).trunc(),
    "Modulus": lambda x, y: x.expr.subtract(y.expr.multiply(_quotient(x, y).floor())),
    "trunc_rem": lambda x, y: x.expr.remainder(y.expr),
}
_ON_DECIMALS: dict[str, Callable[[Value, Value, int], Expr]] = {
    "Plus": lambda x, y, _: x.expr.add(y.expr),
    "Minus": lambda x, y, _: x.expr.subtract(y.expr),
    "Multiply": _decimal_product,
    "TrueDivide": lambda x, y, scale: x.expr.divide_rounded(y.expr, scale=scale),
    "FloorDivide": _decimal_floor,
    "Modulus": lambda x, y, _: x.expr.modulo(y.expr),
    "trunc_rem": lambda x, y, _: x.expr.remainder(y.expr),
}


def arithmetic(operator: str, x: Value, y: Value, dtype: DType) -> Value:
    kind = kind_of(dtype)
    if x.kind in TIMES or y.kind in TIMES:
        return Value(time_arithmetic(operator, x, y, dtype), dtype)
    if operator == "Plus" and x.kind == y.kind == "string":
        return x.like(x.expr.binary_join_element_wise(y.expr, ""))
    if kind == "decimal" and {x.kind, y.kind} <= {"decimal", *INTEGERS} and operator in _ON_DECIMALS:
        return Value(_ON_DECIMALS[operator](x, y, dtype.scale), dtype)
    table = _ON_FLOATS if kind == "float" else _ON_INTEGERS if kind in INTEGERS else {}
    if operator not in table or not {x.kind, y.kind} <= {"boolean", *MACHINE_NUMBERS}:
        raise Unsupported(f"{x.dtype} and {y.dtype}")
    return Value(table[operator](convert(x, dtype), convert(y, dtype)), dtype)


def _operator(operator: str, call: Call, x: Value, y: Value) -> Value:
    return arithmetic(operator, x, y, call.dtype)


for _name in _ON_FLOATS:
    translates(_name if _name.islower() else f"Operator.{_name}")(partial(_operator, _name))

translates("decimal_mul")(lambda call, x, y, _scale: _operator("Multiply", call, x, y))
translates("decimal_div")(lambda call, x, y, _scale: _operator("TrueDivide", call, x, y))


@translates("fused")
def _fused(call: Call, a: Value, b: Value, c: Value, form: str) -> Value:
    """Polars rounds each of the two steps."""
    step = partial(arithmetic, dtype=call.dtype)
    if form == "fsm":
        return step("Minus", a, step("Multiply", b, c))
    return step({"fma": "Plus", "fms": "Minus"}[form], step("Multiply", a, b), c)


@translates("negate")
def _negate(_: Call, x: Value) -> Value:
    return x.like(x.among("signed", "float", "decimal", "duration").negate())


@translates("abs")
def _abs(_: Call, x: Value) -> Value:
    return x.like(x.among(NUMBERS, "duration").abs())


@translates("sign")
def _sign(_: Call, x: Value) -> Value:
    if x.kind == "float":
        return x.like(choose(x.expr == 0, x.expr, x.expr.sign()))
    return x.like(as_type(x.among(NUMBERS).sign(), x.dtype))


def _rounded(x: Value, digits: int, mode: Choice) -> Value:
    if x.kind == "decimal":
        # One more digit before the point has room for a carry.
        return x.like(x.expr.add(0).round(digits, mode))
    if x.kind in INTEGERS:
        return x
    real = x.among("float")
    if digits == 0:
        return x.like(real.round(0, mode))
    scaled = as_type(real, FLOAT64).multiply(10.0**digits).round(0, mode).divide(10.0**digits)
    return x.like(choose(scaled.is_finite(), as_type(scaled, x.dtype), real))


_MODES = {"half_to_even": "half_to_even", "half_away_from_zero": "half_towards_infinity", "to_zero": "towards_zero"}

translates("round")(lambda _, x, digits, mode: _rounded(x, digits, _MODES[mode]))
translates("truncate")(lambda _, x, digits: _rounded(x, digits, "towards_zero"))
translates("floor")(lambda _, x: _rounded(x, 0, "down"))
translates("ceil")(lambda _, x: _rounded(x, 0, "up"))


@translates("clip", variadic=True)
def _clip(_: Call, arguments: list[Value], has_least: bool, has_greatest: bool) -> Value:
    x, *bounds = arguments
    clipped = own = x.among(NUMBERS, TIMES)
    limits = [convert(bound, x.dtype, STRICT).expr for bound in bounds]
    if has_greatest:
        clipped = choose(own > limits[-1], limits[-1], clipped)
    return x.like(choose(own < limits[0], limits[0], clipped) if has_least else clipped)


def _real(call: Call, x: Value) -> Expr:
    x.among(NUMBERS, "boolean")
    if kind_of(call.dtype) != "float":
        raise Unsupported(f"a result of type {call.dtype}")
    return convert(x, call.dtype).expr


def _elementary(function: str, call: Call, x: Value) -> Expr:
    result: Expr = getattr(_real(call, x), function)()
    return result


for _name in ("sqrt", "exp", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"):
    translates(_name)(partial(_elementary, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    translates(f"arc{_name}")(partial(_elementary, f"a{_name}"))

translates("cot")(lambda call, x: number(1, call.dtype).divide(_real(call, x).tan()))
translates("degrees")(lambda call, x: _real(call, x).multiply(number(180 / math.pi, call.dtype)))
translates("radians")(lambda call, x: _real(call, x).multiply(number(math.pi / 180, call.dtype)))
translates("atan2")(lambda call, y, x: _real(call, y).atan2(_real(call, x)))


@translates("cbrt")
def _cbrt(call: Call, x: Value) -> Expr:
    real = as_type(_real(call, x), FLOAT64)
    rough = real.abs().power(1 / 3).multiply(real.sign())
    # A third is not a double, so the power is some ulps out. One of Newton's steps mends that.
    exact = rough.add(real.divide(rough.multiply(rough)).subtract(rough).divide(3.0))
    return as_type(choose(exact.is_finite(), exact, real), call.dtype)


@translates("log")
def _log(call: Call, x: Value, base: Value) -> Expr:
    natural = _real(call, x).ln()
    is_natural = isinstance(base, Literal) and base.constant == math.e
    return natural if is_natural else natural.divide(_real(call, base).ln())


@translates("pow")
def _pow(call: Call, x: Value, exponent: Value) -> Expr:
    dtype = call.dtype
    if kind_of(dtype) == "float":
        base, constant = convert(x, dtype).among("float"), exponent.constant if isinstance(exponent, Literal) else None
        x.among(MACHINE_NUMBERS)
        if constant in (2, 0.5):
            return base.multiply(base) if constant == 2 else base.sqrt()
        return base.power(_real(call, exponent))
    # The low bits of a power depend only on those of its base.
    times = exponent.among(INTEGERS).cast("uint32").cast("int64")
    return as_type(as_type(x.among(INTEGERS), INT64).power(times), dtype)


def _total(values: list[Value], dtype: DType, ignore_nulls: bool) -> Expr:
    if kind_of(dtype) not in NUMBERS:
        raise Unsupported(f"a result of type {dtype}")
    terms = [convert(value, dtype).expr for value in values]
    return reduce(Expr.add, (term.fill_null(0) if ignore_nulls else term for term in terms))


@translates("sum_horizontal", variadic=True, limits="Of numbers")
def _sum_horizontal(call: Call, values: list[Value], ignore_nulls: bool) -> Expr:
    return _total(values, call.dtype, ignore_nulls)


@translates("mean_horizontal", variadic=True, limits="Of numbers")
def _mean_horizontal(call: Call, values: list[Value], ignore_nulls: bool) -> Expr:
    count = reduce(Expr.add, (as_type(value.expr.is_valid(), call.dtype) for value in values))
    return _total(values, call.dtype, ignore_nulls).divide(choose(count != 0, count))


@translates("to_physical", limits="Not of decimals or nested types")
def _to_physical(call: Call, x: Value) -> Value:
    if x.kind in TIMES | CODED:
        return x.like(x.physical, physical_type(x.dtype))
    if x.dtype != call.dtype:
        raise Unsupported(f"an argument of type {x.dtype}")
    return x


translates("set_sorted")(lambda _, x, _descending, _nulls_last: x)
translates("rechunk")(lambda _, x: x)
