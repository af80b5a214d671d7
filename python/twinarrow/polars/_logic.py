"""Comparisons, logic, sets and choices."""

import math
from collections.abc import Callable
from functools import partial, reduce

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._casts import convert
from twinarrow.polars._table import Call, translates
from twinarrow.polars._types import (
    BOOLEAN,
    CODED,
    FLOAT64,
    INTEGERS,
    MACHINE_NUMBERS,
    NESTED,
    NUMBERS,
    ORDERED,
    TIMES,
    Unsupported,
    host_array,
    kind_of,
)
from twinarrow.polars._values import Literal, Value, alike, as_type, choose


def comparable(x: Value, y: Value, by_order: bool) -> tuple[Value, Value]:
    """Two values that twinarrow compares as Polars does, but for NaN."""
    if x.kind in CODED or y.kind in CODED:
        x, y = _coded_like(x, y, by_order), _coded_like(y, x, by_order)
        if x.dtype == y.dtype and x.kind == "enum":
            return x, y
        if (by_order and "enum" in (x.kind, y.kind)) or ({x.kind, y.kind} <= CODED and x.dtype != y.dtype):
            raise Unsupported(f"a comparison of {x.dtype} and {y.dtype}")
        is_spelled = by_order or x.dtype != y.dtype or isinstance(x, Literal) or isinstance(y, Literal)
        return (x.spelled(), y.spelled()) if is_spelled else (x, y)
    kinds = {x.kind, y.kind}
    if len(kinds) > 1 and "float" in kinds and kinds <= NUMBERS:
        return convert(x, FLOAT64), convert(y, FLOAT64)
    if len(kinds) > 1 and not kinds <= {"decimal", *INTEGERS}:
        raise Unsupported(f"a comparison of {x.dtype} and {y.dtype}")
    x.among(ORDERED)
    if x.kind in ("datetime", "duration") and x.dtype != y.dtype:
        raise Unsupported(f"a comparison of {x.dtype} and {y.dtype}")
    return x, y


def _coded_like(value: Value, other: Value, by_order: bool) -> Value:
    """A literal string as the code that it has in another value's type."""
    if not (isinstance(value, Literal) and value.kind == "string" and value.constant is not None):
        return value
    if other.kind == "enum":
        if value.constant not in other.dtype.categories:
            raise Unsupported("a string that is not in the enum")
        return Literal(value.constant, other.dtype)
    if other.kind != "categorical" or by_order:
        return value
    try:
        return Value(ta.lit(other.dtype.categories[value.constant]), other.dtype, is_scalar=True)
    except KeyError:
        return value


def _may_be_nan(value: Value) -> bool:
    is_known = isinstance(value, Literal) and isinstance(value.constant, float) and not math.isnan(value.constant)
    return value.kind == "float" and not is_known


def equal(x: Value, y: Value) -> Expr:
    """NaN equals itself."""
    x, y = comparable(x, y, by_order=False)
    a, b = x.expr, y.expr
    return (a == b).or_(a.is_nan().and_(b.is_nan())) if _may_be_nan(x) and _may_be_nan(y) else a == b


def less(x: Value, y: Value) -> Expr:
    """NaN is above every number."""
    x, y = comparable(x, y, by_order=True)
    a, b = x.expr, y.expr
    if not _may_be_nan(y):
        return a < b
    return (~(a >= b)).and_not(a.is_nan()) if _may_be_nan(x) else ~(a >= b)


def at_most(x: Value, y: Value) -> Expr:
    x, y = comparable(x, y, by_order=True)
    return (x.expr <= y.expr).or_(y.expr.is_nan()) if _may_be_nan(y) else x.expr <= y.expr


def _unequal(x: Value, y: Value) -> Expr:
    x, y = comparable(x, y, by_order=False)
    return ~equal(x, y) if x.kind == "float" else x.expr != y.expr


def _same(x: Value, y: Value) -> Expr:
    """A null equals a null, and nothing else."""
    return equal(x, y).coalesce(x.expr.is_null() & y.expr.is_null())


COMPARISONS: dict[str, Callable[[Value, Value], Expr]] = {
    "Operator.Eq": equal,
    "Operator.NotEq": _unequal,
    "Operator.Lt": less,
    "Operator.LtEq": at_most,
    "Operator.Gt": lambda x, y: less(y, x),
    "Operator.GtEq": lambda x, y: at_most(y, x),
    "Operator.EqValidity": _same,
    "Operator.NotEqValidity": lambda x, y: ~_same(x, y),
}


def _compare(comparison: Callable[[Value, Value], Expr], _: Call, x: Value, y: Value) -> Value:
    return Value(comparison(x, y), BOOLEAN)


for _name, _comparison in COMPARISONS.items():
    translates(_name, limits="Not of nested types")(partial(_compare, _comparison))


@translates("BooleanFunction.IsBetween")
def _is_between(_: Call, x: Value, low: Value, high: Value, closed: str) -> Value:
    ends = {"both": (at_most, at_most), "left": (at_most, less), "right": (less, at_most), "none": (less, less)}
    above, below = ends[closed]
    return Value(above(low, x) & below(x, high), BOOLEAN)


def is_always_true(value: Value) -> bool:
    return isinstance(value, Literal) and value.constant is True


@translates("dynamic_pred")
def _dynamic_predicate(_: Call, _x: Value, _id: int) -> Value:
    """A hint from a later node, which may let any row through."""
    return Literal(True, BOOLEAN)


def _logic(on_booleans: str, on_integers: str | None, _: Call, x: Value, y: Value) -> Value:
    if on_integers and x.kind in INTEGERS and x.dtype == y.dtype:
        return x.like(getattr(x.expr, on_integers)(y.expr))
    if on_booleans == "and_kleene" and x.kind == y.kind == "boolean" and (is_always_true(x) or is_always_true(y)):
        return y if is_always_true(x) else x
    return x.like(getattr(x.among("boolean"), on_booleans)(y.among("boolean")))


translates("Operator.And")(partial(_logic, "and_kleene", "bit_wise_and"))
translates("Operator.Or")(partial(_logic, "or_kleene", "bit_wise_or"))
translates("Operator.Xor")(partial(_logic, "xor", "bit_wise_xor"))
translates("Operator.LogicalAnd")(partial(_logic, "and_kleene", None))
translates("Operator.LogicalOr")(partial(_logic, "or_kleene", None))


@translates("BooleanFunction.Not")
def _not(_: Call, x: Value) -> Value:
    return x.like(x.expr.bit_wise_not() if x.kind in INTEGERS else ~x.among("boolean"))


def _horizontal(combine: Callable[[Expr, Expr], Expr], _: Call, values: list[Value]) -> Expr:
    return reduce(combine, (convert(value, BOOLEAN).expr for value in values))


translates("BooleanFunction.AllHorizontal", variadic=True)(partial(_horizontal, Expr.and_kleene))
translates("BooleanFunction.AnyHorizontal", variadic=True)(partial(_horizontal, Expr.or_kleene))
translates("BooleanFunction.IsNull")(lambda _, x: x.expr.is_null())
translates("BooleanFunction.IsNotNull")(lambda _, x: x.expr.is_valid())
translates("BooleanFunction.IsNan")(lambda _, x: x.among(MACHINE_NUMBERS).is_nan())
translates("BooleanFunction.IsNotNan")(lambda _, x: ~x.among(MACHINE_NUMBERS).is_nan())
translates("BooleanFunction.IsFinite")(lambda _, x: x.among(NUMBERS).is_finite())
translates("BooleanFunction.IsInfinite")(lambda _, x: x.among(NUMBERS).is_inf())


@translates("BooleanFunction.IsClose")
def _is_close(_: Call, x: Value, y: Value, absolute: float, relative: float, nans_equal: bool) -> Expr:
    a, b = (convert(value, FLOAT64).expr for value in (x, y))
    tolerance = a.abs().max_element_wise(b.abs(), skip_nulls=False).multiply(relative)
    is_near = a.subtract(b).abs() <= tolerance.max_element_wise(absolute, skip_nulls=False)
    close = is_near.and_(a.is_finite()).and_(b.is_finite()).or_(a == b)
    return close.or_(a.is_nan().and_(b.is_nan())) if nans_equal else close


def looked_up(x: Value, members: pl.Series) -> tuple[Expr, ta.Array]:
    """A value, and a set that twinarrow searches for it as Polars does."""
    kind = kind_of(members.dtype)
    if x.kind in CODED or kind in CODED:
        return x.spelled().text, host_array(members.cast(pl.String))
    is_exact = x.kind == kind and (x.dtype == members.dtype or kind not in {"float", *TIMES})
    if x.kind in NESTED or not (is_exact or {x.kind, kind} <= INTEGERS):
        raise Unsupported(f"a search for {x.dtype} among {members.dtype}")
    return x.expr, host_array(members)


@translates("BooleanFunction.IsIn")
def _is_in(_: Call, x: Value, lists: Value, nulls_equal: bool) -> Expr:
    if isinstance(lists, Literal):
        expr, members = looked_up(x, lists.members)
        return expr.is_in(members) if nulls_equal else expr.is_in(members).and_(expr.true_unless_null())
    return list_contains(lists, x, nulls_equal)


def list_contains(lists: Value, x: Value, nulls_equal: bool) -> Expr:
    if lists.kind != "list" or lists.dtype.inner != x.dtype or lists.is_scalar:
        raise Unsupported(f"a search for {x.dtype} in {'one list' if lists.is_scalar else lists.dtype}")
    found = lists.expr.list_contains(x.among(ORDERED - {"enum"}))
    return found if nulls_equal else found.and_(x.expr.true_unless_null())


def _replaced(x: Value, old: Value, new: Value, to: pl.DataType) -> tuple[Expr, Expr]:
    """Whether each value is among the `old`, and if so the new one."""
    keys, values = old.members, new.members.cast(to)
    if x.kind not in CODED:
        keys = keys.cast(x.dtype)
    if len(values) == 1:
        values = values.new_from_index(0, len(keys))
    if len(values) != len(keys) or keys.n_unique() != len(keys) or kind_of(to) in CODED:
        raise Unsupported("a mapping that is not one to one, or is to categories")
    expr, members = looked_up(x, keys)
    place = expr.index_in(members)
    return place.is_valid(), place.value_at(host_array(values))


@translates("replace", limits="Literal mappings")
def _replace(_: Call, x: Value, old: Value, new: Value) -> Value:
    return x.like(choose(*_replaced(x, old, new, x.dtype), x.expr))


@translates("replace_strict", limits="Literal mappings")
def _replace_strict(call: Call, x: Value, old: Value, new: Value, default: Value | None = None) -> Expr:
    is_found, replacement = _replaced(x, old, new, call.dtype)
    if default is None:
        return replacement.ensure(is_found | x.expr.is_null(), "a conversion failed: the mapping is incomplete")
    return choose(is_found, replacement, convert(default, call.dtype).expr)


def in_result_type(call: Call, values: list[Value]) -> list[Value]:
    dtype = call.dtype
    if kind_of(dtype) in NESTED:
        return alike(values)
    return alike(convert(value, dtype) for value in values)


@translates("coalesce", variadic=True)
@translates("fill_null", variadic=True)
def _coalesce(call: Call, values: list[Value]) -> Value:
    first, *rest = in_result_type(call, values)
    return first.like(first.expr.coalesce(*(value.expr for value in rest)))


def _extreme(function: str, call: Call, values: list[Value]) -> Value:
    first, *rest = (value.ordered() for value in in_result_type(call, values))
    return first.like(getattr(first.among(ORDERED), function)(*(value.expr for value in rest)))


translates("min_horizontal", variadic=True)(partial(_extreme, "min_element_wise"))
translates("max_horizontal", variadic=True)(partial(_extreme, "max_element_wise"))


@translates("cut", limits="Without the breaks")
def _cut(call: Call, x: Value, breaks: list[float], _labels: object, left_closed: bool, with_breaks: bool) -> Value:
    if with_breaks or kind_of(call.dtype) != "enum" or not breaks:
        raise Unsupported("its breaks")
    real = convert(x, FLOAT64).expr
    passed = ((real >= bound if left_closed else real > bound).cast("int32") for bound in sorted(breaks))
    code = choose(~real.is_nan(), reduce(Expr.add, passed))
    return x.like(as_type(code, call.dtype), call.dtype)
