"""Functions that give each row a value from other rows."""

from collections.abc import Callable
from functools import partial

from twinarrow import Expr
from twinarrow.polars._casts import STRICT, convert
from twinarrow.polars._logic import COMPARISONS, in_result_type
from twinarrow.polars._numbers import arithmetic
from twinarrow.polars._sequences import along, require_in_place, require_plain
from twinarrow.polars._table import Call, Choice, translates
from twinarrow.polars._types import MACHINE_NUMBERS, NUMBERS, ORDERED, TIMES, Unsupported, arrow_type
from twinarrow.polars._values import Value, as_type, choose

window = partial(translates, shape="window")

# These make a value for each row from single values, one of which is the number of rows.
OF_LENGTH = frozenset({"RangeFunction.IntRange", "repeat"})


def _typed(call: Call, x: Value, result: Expr) -> Expr:
    return result if x.kind in ("decimal", "duration") else as_type(result, call.dtype)


@window("cum_sum")
def _cum_sum(call: Call, x: Value, reverse: bool) -> Expr:
    x.among(NUMBERS, "boolean", "duration")
    return _typed(call, x, along(call, x, lambda values: values.cum_sum(reverse=reverse)))


@window("cum_prod")
def _cum_prod(call: Call, x: Value, reverse: bool) -> Expr:
    x.among(MACHINE_NUMBERS, "boolean")
    return as_type(along(call, x, lambda values: values.cum_prod(reverse=reverse)), call.dtype)


@window("cum_count")
def _cum_count(call: Call, x: Value, reverse: bool) -> Expr:
    return as_type(along(call, x, lambda values: values.cum_count(reverse=reverse)), call.dtype)


def _running_extreme(function: str, call: Call, x: Value, reverse: bool) -> Value:
    def running(values: Expr) -> Expr:
        extreme: Expr = getattr(values, function)(reverse=reverse)
        if x.kind != "float":
            return extreme
        # Until the first number, Polars has NaN where twinarrow has an infinity.
        return choose(choose(~values.is_nan(), values).cum_count(reverse=reverse) > 0, extreme, values)

    x.among(NUMBERS, TIMES, "boolean")
    return x.like(along(call, x, running))


window("cum_min")(partial(_running_extreme, "cum_min"))
window("cum_max")(partial(_running_extreme, "cum_max"))


def _shifted(call: Call, x: Value, by: int | None) -> Value:
    if by is None:
        raise Unsupported("a null distance")
    return x.like(along(call, x, lambda values: values.shift(by)))


window("shift", limits="A literal distance")(lambda call, x, by: _shifted(call, x, by.constant))


@window("shift_and_fill", limits="A literal distance")
def _shift_and_fill(call: Call, x: Value, by: Value, fill: Value) -> Value:
    if not fill.is_scalar:
        raise Unsupported("a column to fill with")
    x, fill = in_result_type(call, [x, fill])
    is_filled = _shifted(call, x.like(x.expr.is_null()), by.constant).expr.is_null()
    return x.like(choose(is_filled, fill.expr, _shifted(call, x, by.constant).expr))


@window("diff", limits="A literal distance, and not `null_behavior='drop'`")
def _diff(call: Call, x: Value, by: Value, nulls: str) -> Value:
    if nulls != "ignore":
        raise Unsupported(f"null_behavior={nulls!r}")
    if x.kind == "unsigned":
        x = convert(x, call.dtype, STRICT)
    return arithmetic("Minus", x, _shifted(call, x, by.constant), call.dtype)


@window("pct_change", limits="A literal distance")
def _pct_change(call: Call, x: Value, by: Value) -> Expr:
    x.among(MACHINE_NUMBERS)
    x = convert(x, call.dtype)
    before = _shifted(call, x, by.constant).expr
    return x.expr.subtract(before).divide(before)


@window("rank", limits="Not `random`")
def _rank(call: Call, x: Value, method: Choice, descending: bool, _seed: int | None) -> Expr:
    x = x.ordered()
    x.among(ORDERED)
    return as_type(along(call, x, lambda values: values.rank_values(method, descending=descending)), call.dtype)


def _distinctness(test: Callable[[Expr], Expr], call: Call, x: Value) -> Expr:
    require_plain(x)
    return along(call, x, test)


window("BooleanFunction.IsFirstDistinct")(partial(_distinctness, Expr.is_first_distinct))
window("BooleanFunction.IsLastDistinct")(partial(_distinctness, Expr.is_last_distinct))
window("BooleanFunction.IsUnique")(partial(_distinctness, Expr.is_unique))
window("BooleanFunction.IsDuplicated")(partial(_distinctness, Expr.is_duplicated))


@window("rle_id")
def _rle_id(call: Call, x: Value) -> Expr:
    require_in_place(x)
    changes = COMPARISONS["Operator.NotEqValidity"](x, _shifted(call, x, 1)) & x.expr.is_null().shift(1).is_valid()
    return as_type(changes.cum_sum(), call.dtype)


def _carried(values: Expr, is_forward: bool, limit: int | None) -> Expr:
    carry = Expr.fill_null_forward if is_forward else Expr.fill_null_backward
    if limit is None:
        return carry(values)
    place = values.is_null().cum_count(reverse=not is_forward)
    return choose(place.subtract(carry(choose(values.is_valid(), place))) <= limit, carry(values))


@window("fill_null_with_strategy")
def _fill_null(call: Call, x: Value, strategy: str, limit: int | None) -> Value:
    if strategy in ("forward", "backward"):
        return x.like(along(call, x, lambda values: _carried(values, strategy == "forward", limit)))
    x.among(MACHINE_NUMBERS)
    if strategy in ("zero", "one"):
        return x.like(x.expr.fill_null(int(strategy == "one")))
    statistic = {"min": Expr.min, "max": Expr.max, "mean": Expr.mean}[strategy]
    return x.like(along(call, x, lambda values: values.coalesce(as_type(statistic(values), x.dtype))))


@window("interpolate", limits="Linear, of integers and floats")
def _interpolate(call: Call, x: Value, method: str) -> Expr:
    def line(values: Expr) -> Expr:
        place = values.is_null().cum_count()
        known = choose(values.is_valid(), place)
        start, end = known.fill_null_forward(), known.fill_null_backward()
        low, high = values.fill_null_forward(), values.fill_null_backward()
        slope = high.subtract(low).divide(as_type(end.subtract(start), call.dtype))
        return values.coalesce(low.add(slope.multiply(as_type(place.subtract(start), call.dtype))))

    if method != "linear":
        raise Unsupported(f"the method {method}")
    x.among(MACHINE_NUMBERS)
    return along(call, convert(x, call.dtype), line)


def _rolling(
    function: str, call: Call, x: Value, size: int, least: int, weights: object, center: bool, more: tuple[int, ...]
) -> Expr:
    if weights is not None:
        raise Unsupported("weights")
    is_extreme = function in ("rolling_min", "rolling_max")
    x.among(MACHINE_NUMBERS, {"decimal", "boolean", *TIMES} if is_extreme else {"boolean"})
    options = {"min_samples": least, "center": center, **dict(zip(["ddof"][: len(more)], more, strict=True))}
    result = along(call, x, lambda values: getattr(values, function)(size, **options))
    return result if is_extreme else as_type(result, call.dtype)


for _name in ("Sum", "Mean", "Min", "Max", "Var", "Std"):
    window(f"RollingFunction.{_name}", limits="No weights")(partial(_rolling, f"rolling_{_name.lower()}"))


def _require_length(call: Call, node: int) -> None:
    kind, view = call.scope.look(node)
    if kind == "Cast":
        _require_length(call, view.expr)
    elif kind != "Len":
        raise Unsupported("another length than `pl.len()`")


@window("RangeFunction.IntRange", limits="From 0 to `pl.len()`")
def _int_range(call: Call, start: Value, _stop: Value, step: int, _dtype: object) -> Expr:
    _require_length(call, call.inputs[1])
    if (start.constant, step) != (0, 1):
        raise Unsupported("another start or step")
    return call.scope.every_row.cum_count().subtract(1).cast(arrow_type(call.dtype))


@window("repeat", limits="`pl.len()` times")
def _repeat(call: Call, x: Value, _times: Value) -> Value:
    _require_length(call, call.inputs[1])
    if not x.is_scalar:
        raise Unsupported("a column")
    return x.like(choose(call.scope.every_row.is_valid(), x.expr))
