"""The table from Polars' nodes to their translations."""

from collections.abc import Callable

import polars as pl

import twinarrow as ta
from twinarrow.polars._casts import STRICT, convert
from twinarrow.polars._exchange import imported
from twinarrow.polars._files import scanned
from twinarrow.polars._frame import Frame, named, types_of
from twinarrow.polars._groups import group_by
from twinarrow.polars._joins import join
from twinarrow.polars._nested import field, taken_out
from twinarrow.polars._node import Node, in_place, values, where
from twinarrow.polars._resident import resident
from twinarrow.polars._sequences import arranged, have_same_rows, require_in_place
from twinarrow.polars._types import INT64, ORDERED, STRING, Unsupported, children, has_codes
from twinarrow.polars._values import Literal, Value, alike


def _data_frame_scan(node: Node) -> Frame:
    frame, names = pl.DataFrame._from_pydf(node.view.df), node.view.projection
    if node.view.selection is not None:
        raise Unsupported("a frame with a selection")
    if names is not None:
        frame = pl.DataFrame._from_pydf(node.view.df.select(names)) if names else pl.DataFrame(height=frame.height)
    table, types = imported(frame)
    return Frame(table.lazy(), types)


def _file_scan(node: Node) -> Frame:
    frame, predicate = scanned(node.view, node.schema), node.view.predicate
    return frame if predicate is None else where(frame, node.own_scope(frame.types).value(predicate.node))


def _python_scan(node: Node) -> Frame:
    source, (_, _, _, predicate, rows) = resident(node.view), node.view.options
    if source is None:
        raise Unsupported("a source in Python")
    frame = source.frame.keep(node.schema).sliced(None if rows is None else (0, rows))
    if predicate is None:
        return frame
    if predicate[0] != "polars":
        raise Unsupported(f"a predicate for {predicate[0]}")
    return where(frame, node.own_scope(frame.types).value(predicate[1]))


def _select(node: Node) -> Frame:
    frame, scope = node.input, node.scope()
    if len(node.view.expr) == 1:
        name, (kind, view) = node.view.expr[0].output_name, scope.look(node.view.expr[0].node)
        if kind == "Explode":
            return _exploded(node, _selected(frame, {name: scope.value(view.expr)}), [name], *view.options)
    return _selected(frame, values(scope, node.view.expr))


def _selected(frame: Frame, columns: dict[str, Value]) -> Frame:
    of_rows = [value for value in columns.values() if not value.is_scalar]
    if columns and not of_rows:
        return Frame(frame.lazy.select(named(columns)), types_of(columns))
    if not all(have_same_rows(of_rows[0], value) for value in of_rows):
        raise Unsupported("columns that have different rows")
    if not of_rows or (sequence := of_rows[0].sequence) is None:
        return frame.select(columns)
    own = {name: f"#item{place}" for place, name in enumerate(columns)}
    rows = arranged(frame.lazy.with_columns(named({own[name]: columns[name] for name in own})), sequence)
    return Frame(rows.select([ta.col(own[name]).alias(name) for name in own]), types_of(columns))


def _with_columns(node: Node) -> Frame:
    frame, columns = node.input, values(node.scope(), node.view.exprs)
    if not node.view.should_broadcast and any(value.is_scalar or value.sequence for value in columns.values()):
        raise Unsupported("a shared subexpression that does not have a value for each row")
    require_in_place(*columns.values())
    return Frame(frame.lazy.with_columns(named(columns)), frame.types | types_of(columns)).keep(node.schema)


def _sort(node: Node) -> Frame:
    frame, (_, nulls_last, descending) = node.input, node.view.sort_options
    scope, keys = node.scope(), []
    for key, expression in zip(in_place(scope, node.view.by_column), node.view.by_column, strict=True):
        if key.kind == "list" and has_codes(scope.dtype(expression.node)):
            raise Unsupported("sorting by lists of categories")
        keys.append(key.ordered().among(ORDERED, "list", "null"))
    nulls_last, descending = (flags[0] if len(flags) == 1 else flags for flags in (nulls_last, descending))
    bounds = node.view.slice
    if bounds is not None:
        offset, length, _hint = bounds
        bounds = (offset, length)
    return frame.then(frame.lazy.sort(keys, descending=descending, nulls_last=nulls_last)).sliced(bounds)


def _distinct(node: Node) -> Frame:
    keep, subset, _maintain_order, bounds = node.view.options
    return node.input.then(node.input.lazy.unique(subset, keep=keep)).sliced(bounds)


def _stacked(frames: list[Frame]) -> Frame:
    columns = {name: alike(frame.column(name) for frame in frames) for name in frames[0].types}
    frames = [frame.select({name: each[place] for name, each in columns.items()}) for place, frame in enumerate(frames)]
    return frames[0].then(ta.concat([frame.lazy for frame in frames], how="vertical_relaxed"))


def _union(node: Node) -> Frame:
    return _stacked([node.inputs[number].keep(node.schema) for number in node.view.inputs]).sliced(node.view.slice)


def _merge_sorted(node: Node) -> Frame:
    sides = [node.inputs[node.view.input_left], node.inputs[node.view.input_right]]
    # Polars merges sides whose nulls come last too, and keeps them there.
    key = ta.col(node.view.key[0])
    checked = key.ensure(key.is_valid() | (key.cum_count() == 0), "the keys of a merge are not sorted with nulls first")
    both = _stacked([side.then(side.lazy.with_columns(checked.alias(node.view.key[0]))) for side in sides])
    return both.then(both.lazy.sort([both.column(name).ordered().among(ORDERED) for name in node.view.key]))


def _side_by_side(node: Node) -> Frame:
    _parallel, is_strict, broadcasts = node.view.options
    frames = [node.inputs[number] for number in node.view.inputs]
    if broadcasts:
        raise Unsupported("a horizontal concat that repeats single rows")
    marks = [f"#has{place}" for place in range(len(frames))]
    sides = [
        frame.lazy.with_row_index("#place").with_columns(ta.lit(True).alias(mark))
        for frame, mark in zip(frames, marks, strict=True)
    ]
    lazy = sides[0]
    for side in sides[1:]:
        lazy = lazy.join(side, on="#place", how="full", coalesce=True, maintain_order="left")
    for mark in marks if is_strict else ():
        lazy = lazy.filter(ta.col(mark).ensure(ta.col(mark).is_valid(), "frames side by side have different heights"))
    types = {name: dtype for frame in frames for name, dtype in frame.types.items()}
    return Frame(lazy, {"#place": INT64} | types).keep(node.schema)


def _row_index(node: Node, name: str, offset: int) -> Frame:
    numbered = Frame(node.input.lazy.with_row_index(name, offset), {name: INT64} | node.input.types)
    schema = node.schema
    index = convert(numbered.column(name), schema[name], STRICT)
    return numbered.select({each: index if each == name else numbered.column(each) for each in schema})


def _exploded(node: Node, frame: Frame, names: list[str], empty_as_null: bool, keep_nulls: bool) -> Frame:
    for name in names:
        frame.column(name).among("list", "array")
    lazy = frame.lazy.explode(names, empty_as_null=empty_as_null, keep_nulls=keep_nulls)
    schema = node.schema
    items = {name: taken_out(Value(ta.col(name), children(frame.types[name])[0]), schema[name]) for name in names}
    return Frame(lazy.with_columns(named(items)), frame.types | types_of(items))


def _unnest(node: Node, names: list[str], separator: str | None) -> Frame:
    frame, schema, columns = node.input, node.schema, {}
    for name, dtype in frame.types.items():
        if name not in names:
            columns[name] = frame.column(name)
            continue
        for each in dtype.fields:
            own = each.name if separator is None else name + separator + each.name
            columns[own] = taken_out(field(frame.column(name), each.name), schema[own])
    return frame.select(columns)


def _unpivot(node: Node, index: list[str], on: list[str], variable: str, value: str) -> Frame:
    if not on:
        raise Unsupported("an unpivot of no columns")
    frame, dtype = node.input, node.schema[value]
    kept = {name: frame.column(name) for name in index}
    pieces = (kept | {variable: Literal(name, STRING), value: convert(frame.column(name), dtype)} for name in on)
    return _stacked([frame.select(piece) for piece in pieces])


MAP_FUNCTIONS: dict[str, Callable[..., Frame]] = {
    "explode": lambda node, *options: _exploded(node, node.input, *options),
    "hint_sorted": lambda node, _keys: node.input,
    "rechunk": lambda node: node.input,
    "row_index": _row_index,
    "unnest": _unnest,
    "unpivot": _unpivot,
}


def _map_function(node: Node) -> Frame:
    name, *options = node.view.function
    if name not in MAP_FUNCTIONS:
        raise Unsupported(name)
    return MAP_FUNCTIONS[name](node, *options)


NODES: dict[str, Callable[[Node], Frame]] = {
    "Cache": lambda node: node.input,
    "DataFrameScan": _data_frame_scan,
    "Distinct": _distinct,
    "Filter": lambda node: where(node.input, node.scope().value(node.view.predicate.node)),
    "GroupBy": group_by,
    "HConcat": _side_by_side,
    "HStack": _with_columns,
    "Join": join,
    "MapFunction": _map_function,
    "MergeSorted": _merge_sorted,
    "PythonScan": _python_scan,
    "Scan": _file_scan,
    "Select": _select,
    "SimpleProjection": lambda node: node.input.keep(node.schema),
    "Slice": lambda node: node.input.sliced((node.view.offset, node.view.len)),
    "Sort": _sort,
    "Union": _union,
}
