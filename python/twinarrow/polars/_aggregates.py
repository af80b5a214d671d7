"""Aggregates, of all rows, of groups or of windows."""

from collections.abc import Callable
from functools import partial

import polars as pl

import twinarrow as ta
import twinarrow.compute as tc
from twinarrow import Expr
from twinarrow.polars._casts import convert, from_ticks
from twinarrow.polars._logic import equal
from twinarrow.polars._sequences import along, filtered, kept, present, require_in_place, sliced
from twinarrow.polars._table import Call, Choice, translates
from twinarrow.polars._types import (
    BOOLEAN,
    FLOAT64,
    INT64,
    MACHINE_NUMBERS,
    NUMBERS,
    ORDERED,
    TIMES,
    Unsupported,
    arrow_type,
    kind_of,
    tick,
)
from twinarrow.polars._values import Value, as_type, choose, narrowed

aggregate = partial(translates, shape="aggregate")


def _of(call: Call, x: Value, expr: Expr) -> Expr:
    """Some row-wise function of `x`, for the rows that `x` has."""
    return present(call, x.like(expr))


def _real(call: Call, x: Value) -> Expr:
    x.among(NUMBERS, "boolean")
    return _of(call, x, x.expr if x.kind in MACHINE_NUMBERS else convert(x, FLOAT64).expr)


@aggregate("Agg.sum")
def _sum(call: Call, x: Value, null_if_empty: bool) -> Expr:
    x.among(NUMBERS, "boolean", "duration")
    total = _of(call, x, x.physical if x.kind == "duration" else x.expr).sum(min_count=int(null_if_empty))
    if x.kind == "decimal":
        return total
    return (narrowed if x.kind == kind_of(call.dtype) else as_type)(total, call.dtype)


def _centre(call: Call, x: Value, statistic: Callable[[Expr], Expr]) -> Expr:
    """A mean or a quantile. That of times is cut to a whole unit."""
    if x.kind not in TIMES:
        return narrowed(statistic(_real(call, x)), call.dtype)
    centre = statistic(_of(call, x, x.physical)).multiply(float(tick(x.dtype) // tick(call.dtype)))
    return from_ticks(as_type(centre, INT64), call.dtype)


@aggregate("Agg.mean")
def _mean(call: Call, x: Value, _: None) -> Expr:
    if x.kind != "decimal":
        return _centre(call, x, Expr.mean)
    values = present(call, x)
    return as_type(values.sum(), FLOAT64).divide(as_type(values.count(), FLOAT64))


aggregate("Agg.median")(lambda call, x, _: _centre(call, x, Expr.median))


@aggregate("quantile", limits="A literal quantile, and not `equiprobable`")
def _quantile(call: Call, x: Value, share: Value, method: Choice) -> Expr:
    return _centre(call, x, lambda values: values.quantile_value(share.constant, method))


def _extreme(function: str, call: Call, x: Value, with_nans: bool) -> Value:
    x = x.ordered()
    is_duration = x.kind == "duration"
    extreme: Expr = getattr(_of(call, x, x.physical if is_duration else x.among(ORDERED)), function)()
    if with_nans and x.kind == "float":
        extreme = choose(_of(call, x, x.expr.is_nan()).any(), ta.lit(float("nan"), arrow_type(x.dtype)), extreme)
    return x.like(from_ticks(extreme, x.dtype) if is_duration else extreme)


aggregate("Agg.min")(partial(_extreme, "min"))
aggregate("Agg.max")(partial(_extreme, "max"))


def _count(call: Call, x: Value, mode: Choice) -> Expr:
    return as_type(present(call, x).count(mode), call.dtype)


aggregate("Agg.count")(lambda call, x, with_nulls: _count(call, x, "all" if with_nulls else "only_valid"))
aggregate("null_count")(lambda call, x: as_type(_of(call, x, x.expr.is_null()).sum(min_count=0), call.dtype))
aggregate("BooleanFunction.HasNulls")(lambda call, x: _of(call, x, x.expr.is_null()).any())
aggregate("BooleanFunction.IsEmpty")(lambda call, x, skip: present(call, x).count("only_valid" if skip else "all") == 0)


@aggregate("Agg.n_unique")
def _n_unique(call: Call, x: Value, _: None) -> Expr:
    if x.sequence is None:
        return as_type(x.expr.n_unique(), call.dtype)
    has_null = _of(call, x, x.expr.is_null()).any()
    return as_type(present(call, x).count_distinct().add(has_null.cast("int64")), call.dtype)


def _logical(function: str, call: Call, x: Value, ignore_nulls: bool) -> Expr:
    result: Expr = getattr(_of(call, x, x.among("boolean")), function)(ignore_nulls=ignore_nulls)
    return result


aggregate("BooleanFunction.Any")(partial(_logical, "any"))
aggregate("BooleanFunction.All")(partial(_logical, "all"))
aggregate("Agg.var")(lambda call, x, ddof: narrowed(_real(call, x).var(ddof), call.dtype))
aggregate("Agg.std")(lambda call, x, ddof: narrowed(_real(call, x).std(ddof), call.dtype))
aggregate("skew")(lambda call, x, bias: narrowed(_real(call, x).skew(bias=bias), call.dtype))
aggregate("kurtosis")(
    lambda call, x, fisher, bias: narrowed(_real(call, x).kurtosis(fisher=fisher, bias=bias), call.dtype)
)


@aggregate("product", limits="Not of decimals")
def _product(call: Call, x: Value) -> Expr:
    x.among(MACHINE_NUMBERS, "boolean")
    return as_type(_of(call, x, convert(x, call.dtype).expr).product(min_count=0), call.dtype)


@aggregate("corr", limits="Pearson's, and the covariance")
def _corr(call: Call, x: Value, y: Value, method: str, ddof: int | None = None) -> Expr:
    pair = _real(call, x), _real(call, y)
    if method == "covariance" and ddof is not None:
        return narrowed(ta.cov(*pair, ddof=ddof), call.dtype)
    if (method, ddof) != ("pearson", None):
        raise Unsupported(f"the method {method}")
    return narrowed(ta.corr(*pair), call.dtype)


def _end(function: Callable[..., Expr], skip_nulls: bool, call: Call, x: Value, _: None = None) -> Value:
    pick = partial(function, skip_nulls=skip_nulls)
    if x.sequence is None or not x.sequence.order:
        return x.like(pick(present(call, x)))
    # Each row of the sequence gets the answer, and any of them gives it.
    answers, mask = along(call, x, pick), kept(call.scope, x.sequence)
    return x.like(tc.first(answers if mask is None else choose(mask, answers)))


aggregate("Agg.first")(partial(_end, tc.first, False))
aggregate("Agg.last")(partial(_end, tc.last, False))
aggregate("Agg.first_non_null")(partial(_end, tc.first, True))
aggregate("Agg.last_non_null")(partial(_end, tc.last, True))


@aggregate("Agg.item")
def _item(call: Call, x: Value, allow_empty: bool) -> Value:
    count = present(call, x).count("all")
    is_single = count <= 1 if allow_empty else count == 1
    return x.like(_end(tc.first, False, call, x).expr.ensure(is_single, "an aggregation needs a single value"))


@aggregate("gather", limits="`get` of one literal position")
def _gather(call: Call, x: Value, index: Value, is_scalar: bool) -> Value:
    if not is_scalar:
        raise Unsupported("several positions")
    place = index.constant
    picked = _end(tc.first, False, call, sliced(call.scope, x, place, 1)).expr
    is_inside = present(call, x).count("all") > (place if place >= 0 else -place - 1)
    return x.like(picked.ensure(is_inside, "a position is out of bounds"))


def _arg_extreme(function: str, call: Call, x: Value) -> Expr:
    require_in_place(x)
    return as_type(getattr(x.ordered().among(ORDERED), function)(), call.dtype)


aggregate("arg_min")(partial(_arg_extreme, "arg_min"))
aggregate("arg_max")(partial(_arg_extreme, "arg_max"))


def _by_extreme(function: str, call: Call, x: Value, by: Value) -> Value:
    by = by.ordered()
    is_extreme = by.like(equal(by, _extreme(function, call, by, with_nans=False)), BOOLEAN)
    return _end(tc.first, False, call, filtered(call.scope, x, is_extreme, call.node))


aggregate("min_by")(partial(_by_extreme, "min"))
aggregate("max_by")(partial(_by_extreme, "max"))


@aggregate("Agg.implode", limits="After a filter, a sort or a slice, only as a whole aggregate of `group_by`")
def _implode(call: Call, x: Value, _maintain_order: bool) -> Value:
    require_in_place(x)
    return listed(x)


def listed(x: Value) -> Value:
    x = x.spelled()
    return x.like(x.expr.implode(), pl.List(x.dtype))


@aggregate("StringFunction.ConcatVertical")
def _join(call: Call, x: Value, separator: str, ignore_nulls: bool) -> Expr:
    require_in_place(x)
    if not ignore_nulls:
        return x.text.implode().binary_join(separator)
    # Each string brings its own separator, and the first one is cut off.
    pieces = ta.lit("").binary_join_element_wise(x.text, separator).fill_null("")
    return pieces.implode().binary_join("").utf8_slice_codeunits(len(separator))
