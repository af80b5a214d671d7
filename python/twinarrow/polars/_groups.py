"""`group_by`, `rolling`, and `group_by_dynamic` where its windows tile the time."""

from collections.abc import Hashable
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._aggregates import listed
from twinarrow.polars._calendar import parsed_span, truncated, viewed_span, zone_of
from twinarrow.polars._expressions import Scope
from twinarrow.polars._format import known
from twinarrow.polars._frame import Frame, named, types_of
from twinarrow.polars._node import Node, in_place
from twinarrow.polars._sequences import arranged, kept
from twinarrow.polars._types import Unsupported, host_array
from twinarrow.polars._values import Sequence, Value


def group_by(node: Node) -> Frame:
    view, scope, options = node.view, node.scope(), node.view.options
    known("options", options)
    if view.apply:
        raise Unsupported("map_groups")
    keys = dict(zip((key.output_name for key in view.keys), in_place(scope, view.keys), strict=True))
    if options.rolling is not None:
        return _rolled(node, scope, keys).sliced(options.slice)
    if options.dynamic is not None:
        keys |= _tile(scope, options.dynamic, [key.expr for key in keys.values()])
    if not keys:
        raise Unsupported("a group_by with no keys")
    aggregates: dict[str, Value] = {}
    lists: dict[Hashable, dict[str, Value]] = {}
    for expression in view.aggs:
        name, items = expression.output_name, _items_of_list(scope, expression.node)
        if items is not None and items.sequence is not None:
            lists.setdefault(items.sequence.key, {})[name] = items
        else:
            aggregates[name] = value = scope.value(expression.node)
            if not value.is_scalar:
                raise Unsupported("an aggregation with a value for each row")
    # The keys get names of their own, since aggregates read the columns that they would replace.
    own = {f"#by{place}": value for place, value in enumerate(keys.values())}
    rows = node.input.lazy.with_columns(named(own))
    parts = [_lists(scope, rows, own, items) for items in lists.values()]
    is_complete = len(parts) == 1 and not (aggregates or view.maintain_order) and _has_every_group(*lists.values())
    grouped = parts.pop() if is_complete else _aggregated(rows, own, aggregates)
    for part in parts:
        grouped = _with_lists(grouped, part, list(own))
    if options.dynamic is not None and len(keys) > 1:
        grouped = _gathered(grouped, list(own)[:-1])
    names = dict(zip(keys, own, strict=True))
    return grouped.select({name: grouped.column(names.get(name, name)) for name in node.schema}).sliced(options.slice)


def _aggregated(rows: ta.LazyFrame, keys: dict[str, Value], aggregates: dict[str, Value]) -> Frame:
    return Frame(rows.group_by(list(keys)).agg(named(aggregates)), types_of(keys | aggregates))


def _items_of_list(scope: Scope, node: int) -> Value | None:
    kind, view = scope.look(node)
    return scope.value(view.arguments[0]) if kind == "Agg" and view.name == "implode" else None


def _sequence(items: dict[str, Value]) -> Sequence:
    sequence = next(iter(items.values())).sequence
    assert sequence is not None
    return sequence


def _has_every_group(items: dict[str, Value]) -> bool:
    _, mask, _, bounds = _sequence(items)
    return mask is None and (bounds is None or (bounds[0] == 0 and bounds[1] > 0))


def _lists(scope: Scope, rows: ta.LazyFrame, keys: dict[str, Value], items: dict[str, Value]) -> Frame:
    """Lists of one sequence of each group's rows. A group that has none of them is left out."""
    sequence, partition = _sequence(items), list(keys)
    own = {name: f"#item{place}" for place, name in enumerate(items)}
    rows = rows.with_columns([value.expr.over(partition).alias(own[name]) for name, value in items.items()])
    mask = kept(scope, sequence)
    rows = arranged(rows, Sequence(None, None if mask is None else mask.over(partition), sequence.order))
    return _aggregated(rows, keys, {name: listed(Value(ta.col(own[name]), items[name].dtype)) for name in items})


def _with_lists(groups: Frame, lists: Frame, keys: list[str]) -> Frame:
    joined = groups.lazy.join(lists.lazy, on=keys, how="left", nulls_equal=True, maintain_order="left")
    empty = {name: host_array(pl.Series([[]], dtype=dtype)) for name, dtype in lists.types.items() if name not in keys}
    filled = [ta.col(name).cast(each.type).coalesce(each[0]).alias(name) for name, each in empty.items()]
    return Frame(joined.with_columns(filled), groups.types | lists.types)


def _tile(scope: Scope, options: Any, keys: list[ta.Expr]) -> dict[str, Value]:
    """The start of each row's window, as a key."""
    known("options", options)
    every, index = viewed_span(options.every), scope.column(options.index_column)
    placing = (options.closed_window, options.label, options.start_by, options.include_boundaries)
    if placing != ("left", "left", "window_bound", False) or options.period != options.every or any(options.offset[:4]):
        raise Unsupported("group_by_dynamic with windows that are not plain tiles")
    # Polars lays shorter windows end to end, which across a change of the clocks need not be where they truncate to.
    if zone_of(index.dtype) and every.nanoseconds and (1800 * 10**9) % every.nanoseconds and every != parsed_span("1h"):
        raise Unsupported("group_by_dynamic with windows of hours in a zone")
    ticks = index.physical
    in_order = ticks.is_valid() & (ticks >= ticks.cum_max().over(keys))
    return {options.index_column: index.like(truncated(index, every).ensure(in_order, "the index is not sorted"))}


def _rolled(node: Node, scope: Scope, keys: dict[str, Value]) -> Frame:
    """A row for each row, with the aggregates of its window."""
    options, partition = node.view.options.rolling, [key.expr for key in keys.values()]
    known("options", options)
    columns = keys | {options.index_column: scope.column(options.index_column)}
    windows = scope.rolling(columns[options.index_column], options)
    for expression in node.view.aggs:
        value = windows.rolled(expression.node)
        columns[expression.output_name] = value.like(value.expr.over(partition))
    frame = node.input.select({name: columns[name] for name in node.schema})
    return _gathered(frame, list(keys)) if keys else frame


def _gathered(windows: Frame, keys: list[str]) -> Frame:
    """Polars lists all the windows of a group before those of the next. Here the groups are in order."""
    return windows.then(windows.lazy.sort([windows.column(name).ordered().expr for name in keys]))
