"""Translates the expressions of one node of a plan."""

from collections.abc import Callable, Hashable
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars import _ranges, _windows
from twinarrow.polars._casts import convert, from_ticks
from twinarrow.polars._format import fields, known
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._sequences import filtered, have_same_rows, require_in_place, sliced, sorted_by
from twinarrow.polars._table import FUNCTIONS, Call
from twinarrow.polars._types import CODED, NESTED, DType, Types, Unsupported, children, has_codes, kind_of
from twinarrow.polars._values import Literal, SortKey, Value, alike, as_type, choose

# What Polars makes of `sort().first()` and its kin, and then cannot show.
_FROM_SORTS = ("total order", "min with", "max with")


class Simplified(Unsupported):
    """Polars' optimiser made something that cannot be translated, so a plainer plan may do."""


class Scope:
    """The columns of a node. `renamed` gives those that twinarrow knows by other names."""

    def __init__(self, view: Any, hidden: Hidden, node: int, types: Types, renamed: dict[str, str] | None = None):
        self._view, self._hidden, self._node, self._types, self._renamed = view, hidden, node, types, renamed or {}
        self._values: dict[int, Value] = {}
        self._range: _ranges.Range | None = None

    def rolling(self, index: Value, options: Any) -> "Scope":
        """The same columns, where an aggregate is that of the window that `options` give each row."""
        scope = Scope(self._view, self._hidden, self._node, self._types, self._renamed)
        scope._range = _ranges.around(index, options.offset, options.period, options.closed_window)
        return scope

    def rolled(self, node: int) -> Value:
        value = self.value(node)
        if not value.is_scalar:
            raise Unsupported("a rolling window that is not aggregated")
        return Value(value.expr, value.dtype, is_local=False)

    def dtype(self, node: int) -> DType:
        self._view.set_node(self._node)
        return self._view.get_dtype(node)

    def column(self, name: str) -> Value:
        return Value(ta.col(self._renamed.get(name, name)), self._types[name])

    @property
    def every_row(self) -> Expr:
        """Something that is never null, and has a value for each row."""
        return self.column(next(iter(self._types))).expr.is_null()

    def look(self, node: int) -> tuple[str, Any]:
        """The kind of an expression, and its fields."""
        try:
            view = self._view.view_expression(node)
        except NotImplementedError as error:
            raise (Simplified if str(error).startswith(_FROM_SORTS) else Unsupported)(str(error)) from None
        return known("_expr_nodes", view), view

    def value(self, node: int) -> Value:
        value = self._values.get(node)
        if value is None:
            kind, view = self.look(node)
            value = self._values[node] = _TRANSLATIONS[kind](self, node, view)
        return value

    def signature(self, node: int) -> Hashable:
        """Equal for expressions that are written alike."""

        def part(name: str, field: Any) -> Hashable:
            if type(field) in (int, list) and name not in ("options", "value"):  # The nodes of operands.
                return tuple(map(self.signature, field if isinstance(field, list) else [field]))
            return node if type(field).__name__ == "PySeries" else repr(getattr(field, "kind", field))

        kind, view = self.look(node)
        return kind, *(part(name, getattr(view, name)) for name in fields(view))

    def call(self, name: str, node: int, inputs: list[int], *options: object) -> Value:
        entry = FUNCTIONS.get(name)
        if entry is None:
            raise Unsupported(name)
        call, arguments = Call(self, node, inputs), [self.value(each) for each in inputs]
        shape = entry.shape
        try:
            if shape != "rows" and arguments and arguments[0].is_scalar and name not in _windows.OF_LENGTH:
                raise Unsupported("a single value")
            if self._range is not None:
                entry = _ranges.within(self._range, name, entry, arguments)
            result = entry.translate(call, *([arguments] if entry.is_variadic else arguments), *options)
            return _shaped(result, call, shape, arguments)
        except (Unsupported, TypeError, ValueError) as error:
            raise Unsupported(f"{name}: {error}") from None

    def _literal(self, _: int, view: Any) -> Value:
        value, dtype = view.value, view.dtype
        if type(value).__name__ == "PySeries":
            return Literal(pl.Series._from_pyseries(value), dtype)
        literal = Literal(value, dtype)
        if value is None or isinstance(value, int) or not _has_nanoseconds(dtype):
            return literal
        if literal.kind in NESTED:
            raise Unsupported("a nested literal with nanoseconds")
        lost = self._hidden.nanoseconds(value)
        return literal.like(from_ticks(literal.physical.add(lost), dtype)) if lost else literal

    def _len(self, node: int, _: Any) -> Value:
        dtype, window = self.dtype(node), self._range
        count = ta.len() if window is None else window.of("sum", self.every_row.is_valid(), 0)
        return Value(as_type(count, dtype), dtype, is_scalar=True, is_local=False)

    def _rolling(self, _: int, view: Any) -> Value:
        if self._range is not None:
            raise Unsupported("a rolling window within another")
        return self.rolling(self.value(view.index_column), view).rolled(view.function)

    def _function(self, node: int, view: Any) -> Value:
        name, *options = view.function_data
        return self.call(str(name), node, view.input, *options)

    def _ternary(self, node: int, view: Any) -> Value:
        condition, *branches = values = [self.value(each) for each in (view.predicate, view.truthy, view.falsy)]
        then, otherwise = alike(branches)
        chosen = choose(condition.among("boolean"), then.expr, otherwise.expr)
        return _shaped(then.like(chosen), Call(self, node, []), "rows", values)

    def _window(self, _: int, view: Any) -> Value:
        if view.options.kind != "groups_to_rows" or self._range is not None:
            raise Unsupported(f"over with the mapping {view.options.kind}, or within a rolling window")
        body, keys = self.value(view.function), [self.value(key) for key in view.partition_by]
        order = [] if view.order_by is None else self._window_order(view)
        require_in_place(body, *keys)
        if body.is_local and body.is_scalar:
            raise Unsupported("over of a literal")
        partition = [key.expr for key in keys if not isinstance(key, Literal)]
        direction = {"descending": order[0].descending, "nulls_last": order[0].nulls_last} if order else {}
        windowed = body.expr.over(partition, order_by=[key.by for key in order], **direction)
        return Value(windowed, body.dtype, is_local=False)

    def _window_order(self, view: Any) -> list[SortKey]:
        nodes, descending, nulls_last = [view.order_by], view.order_by_descending, view.order_by_nulls_last
        kind, key = self.look(view.order_by)
        if kind == "Function" and key.function_data[0] == "row_encode_ordered" and not (descending or nulls_last):
            _, descendings, nulls_lasts, _, _, _ = key.function_data
            if len({*zip(descendings, nulls_lasts, strict=True)}) > 1:
                raise Unsupported("over with keys in different orders")
            nodes, descending, nulls_last = key.input, descendings[0], nulls_lasts[0]
        values = [self.value(node).ordered() for node in nodes]
        require_in_place(*values)
        return [SortKey(value.expr, descending, nulls_last) for value in values]

    def _sort(self, _: int, view: Any) -> Value:
        _, nulls_last, descending = view.options
        return sorted_by(self, self.value(view.expr), [view.expr], [descending], [nulls_last])

    def _sort_by(self, _: int, view: Any) -> Value:
        _, nulls_last, descending = view.sort_options
        return sorted_by(self, self.value(view.expr), view.by, descending, nulls_last)

    def _slice(self, _: int, view: Any) -> Value:
        return sliced(self, self.value(view.input), self.value(view.offset).constant, self.value(view.length).constant)


def _explode(*_: object) -> Value:
    raise Unsupported("explode, but as all that a select does")


def _has_nanoseconds(dtype: DType) -> bool:
    kind = kind_of(dtype)
    is_fine = kind == "time" or (kind in ("datetime", "duration") and dtype.time_unit == "ns")
    return is_fine or any(map(_has_nanoseconds, children(dtype)))


def _shaped(result: Expr | Value, call: Call, shape: str, arguments: list[Value]) -> Value:
    """A call's result, with the rows that its arguments give it."""
    if isinstance(result, Value):
        if shape == "sequence" or isinstance(result, Literal):
            return result
        expr, dtype = result.expr, result.dtype
    else:
        expr, dtype = result, call.dtype
        if kind_of(dtype) in CODED or (children(dtype) and has_codes(dtype)):
            raise Unsupported(f"a result of type {dtype}")
    is_local, column = shape == "rows", None
    for argument in arguments:
        is_local &= argument.is_local
        if argument.is_scalar:
            continue
        if column is not None and not have_same_rows(column, argument):
            raise Unsupported("arguments that have different rows")
        column = argument
    if shape == "aggregate" or column is None:
        return Value(expr, dtype, is_scalar=shape != "window", is_local=is_local)
    return Value(expr, dtype, False, is_local, column.sequence)


_TRANSLATIONS: dict[str, Callable[[Scope, int, Any], Value]] = {
    "Column": lambda scope, _, view: scope.column(view.name),
    "Literal": Scope._literal,
    "Len": Scope._len,
    "Rolling": Scope._rolling,
    "Cast": lambda scope, _, view: convert(scope.value(view.expr), view.dtype, view.options),
    "BinaryExpr": lambda scope, node, view: scope.call(str(view.op), node, [view.left, view.right]),
    "Agg": lambda scope, node, view: scope.call(f"Agg.{view.name}", node, view.arguments, view.options),
    "Gather": lambda scope, node, view: scope.call("gather", node, [view.expr, view.idx], view.scalar),
    "Function": Scope._function,
    "Ternary": Scope._ternary,
    "Window": Scope._window,
    "Filter": lambda scope, _, view: filtered(
        scope, scope.value(view.input), scope.value(view.by), scope.signature(view.by)
    ),
    "Explode": _explode,
    "Sort": Scope._sort,
    "SortBy": Scope._sort_by,
    "Slice": Scope._slice,
}
