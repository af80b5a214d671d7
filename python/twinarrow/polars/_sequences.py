"""Expressions that drop or reorder rows. They become masks and orders, so they stay in step with the keys of groups."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from twinarrow import Expr, LazyFrame
from twinarrow.polars._table import Call, translates
from twinarrow.polars._types import BOOLEAN, ORDERED, Unsupported
from twinarrow.polars._values import Literal, Sequence, SortKey, Value, conjunction

if TYPE_CHECKING:
    from twinarrow.polars._expressions import Scope

ALL_ROWS = Sequence(None)


def require_in_place(*values: Value) -> None:
    for value in values:
        if value.sequence is not None:
            raise Unsupported("an expression that drops or reorders rows, beside others that do not")


def have_same_rows(one: Value, other: Value) -> bool:
    return (one.sequence or ALL_ROWS).key == (other.sequence or ALL_ROWS).key


def kept(scope: Scope, sequence: Sequence) -> Expr | None:
    """Which rows are in a sequence."""
    if sequence.slice is None:
        return sequence.mask
    offset, length = sequence.slice
    place = _within(scope.every_row.cum_count(reverse=offset < 0), sequence)
    first, last = (offset + 1, offset + length) if offset >= 0 else (max(-offset - length, 0) + 1, -offset)
    return conjunction([sequence.mask, place.is_between(first, min(last, 2**63 - 1))])


def _unsliced(scope: Scope, sequence: Sequence) -> Sequence:
    return Sequence(sequence.key, kept(scope, sequence), sequence.order)


def _within(window: Expr, sequence: Sequence) -> Expr:
    for key in sequence.order:
        window = window.over(order_by=key.by, descending=key.descending, nulls_last=key.nulls_last)
    return window if sequence.mask is None else window.over(sequence.mask)


def along(call: Call, value: Value, window: Callable[[Expr], Expr]) -> Expr:
    """A window function of the rows that a value has, in their order."""
    if value.sequence is None:
        return window(value.expr)
    if not value.is_local:
        raise Unsupported("a window function of another, after rows are dropped or reordered")
    return _within(window(value.expr), _unsliced(call.scope, value.sequence))


def present(call: Call, value: Value) -> Expr:
    """The argument of an aggregate to which order does not matter."""
    mask = None if value.sequence is None else kept(call.scope, value.sequence)
    return value.expr if mask is None else value.expr.filter(mask)


def arranged(frame: LazyFrame, sequence: Sequence) -> LazyFrame:
    """The rows of a frame that are in a sequence, in its order."""
    keys = {f"#key{place}": key.by for place, key in enumerate(sequence.order)}
    if keys:
        frame = frame.with_columns(**keys)
    if sequence.mask is not None:
        frame = frame.filter(sequence.mask)
    if keys:
        _, descending, nulls_last = zip(*sequence.order, strict=True)
        frame = frame.sort(*keys, descending=list(descending), nulls_last=list(nulls_last))
    return frame if sequence.slice is None else frame.slice(*sequence.slice)


def _rows_of(value: Value, *beside: Value) -> Sequence:
    if value.is_scalar or not all(other.is_scalar or have_same_rows(value, other) for other in beside):
        raise Unsupported("filtering, sorting or slicing by something with other rows")
    return value.sequence or ALL_ROWS


def _in(value: Value, sequence: Sequence) -> Value:
    return Value(value.expr, value.dtype, False, value.is_local, sequence)


def filtered(scope: Scope, value: Value, keep: Value, name: Hashable) -> Value:
    before = _unsliced(scope, _rows_of(value, keep))
    mask = conjunction([before.mask, keep.among("boolean").fill_null(False)])
    return _in(value, Sequence((before.key, "filter", name), mask, before.order))


def sorted_by(scope: Scope, value: Value, nodes: list[int], descending: list[bool], nulls_last: list[bool]) -> Value:
    keys = [scope.value(node).ordered() for node in nodes]
    before = _unsliced(scope, _rows_of(value, *keys))
    if not all(key.is_local and not key.is_scalar for key in keys):
        raise Unsupported("sorting an expression by an aggregate or a window function")
    descending, nulls_last = (flags * len(keys) if len(flags) == 1 else flags for flags in (descending, nulls_last))
    order = tuple(map(SortKey, (key.among(ORDERED) for key in keys), descending, nulls_last))
    name = (before.key, "sort", *map(scope.signature, nodes), *descending, *nulls_last)
    return _in(value, Sequence(name, before.mask, order + before.order))


def sliced(scope: Scope, value: Value, offset: int, length: int | None) -> Value:
    if length is not None and length < 0:
        raise Unsupported("a negative length")
    before = _rows_of(value)
    if before.slice is not None:
        before = _unsliced(scope, before)
    bounds = (offset, 2**62 if length is None else min(length, 2**62))
    return _in(value, Sequence((before.key, "slice", bounds), before.mask, before.order, bounds))


def _where(call: Call, value: Value, keep: Expr) -> Value:
    return filtered(call.scope, value, value.like(keep, BOOLEAN), call.scope.signature(call.node))


@translates("drop_nulls", shape="sequence")
def _drop_nulls(call: Call, x: Value) -> Value:
    return _where(call, x, x.expr.is_valid())


@translates("drop_nans", shape="sequence")
def _drop_nans(call: Call, x: Value) -> Value:
    return _where(call, x, ~x.among("float").is_nan().fill_null(False))


@translates("unique", shape="sequence")
def _unique(call: Call, x: Value, _maintain_order: bool) -> Value:
    require_plain(x)
    return _where(call, x, along(call, x, Expr.is_first_distinct))


def require_plain(*values: Value) -> None:
    """For a function that partitions or pairs the rows, and so would change what a window function inside it sees."""
    if not all(value.is_local for value in values):
        raise Unsupported("an argument with an aggregate or a window function in it")


@translates("top_k", shape="sequence", limits="A literal `k`")
def _top_k(call: Call, x: Value, k: Literal, least: bool) -> Value:
    return sliced(call.scope, sorted_by(call.scope, x, call.inputs[:1], [not least], [True]), 0, k.constant)


@translates("top_k_by", shape="sequence", variadic=True, limits="A literal `k`")
def _top_k_by(call: Call, arguments: list[Value], least: list[bool]) -> Value:
    x, k, *_ = arguments
    descending = [not each for each in least]
    return sliced(call.scope, sorted_by(call.scope, x, call.inputs[2:], descending, [True]), 0, k.constant)
