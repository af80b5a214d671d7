"""Joins. twinarrow keeps every column of both sides, and Polars' names are then picked from those."""

from typing import Any

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._casts import convert
from twinarrow.polars._frame import Frame
from twinarrow.polars._logic import COMPARISONS
from twinarrow.polars._node import Node, in_place
from twinarrow.polars._sequences import require_in_place, require_plain
from twinarrow.polars._types import NUMBERS, TIMES, Unsupported
from twinarrow.polars._values import Value, alike, conjunction

_KINDS = {"Inner": "inner", "Left": "left", "Right": "right", "Full": "full", "Semi": "semi", "Anti": "anti"}
_KINDS |= {"Cross": "inner", "IEJoin": "inner"}


class _Join:
    def __init__(self, node: Node) -> None:
        self.node, view = node, node.view
        how, self.nulls_equal, self.slice, self.suffix, self.coalesce, self.order = view.options
        self.kind, *self.details = [how] if isinstance(how, str) else how
        self.left, self.right = node.inputs[view.input_left], node.inputs[view.input_right]
        self.own_suffix = f"#{node.number}"
        self.renamed = {name: name + self.own_suffix * (name in self.left.types) for name in self.right.types}
        self.types = self.left.types | {self.renamed[name]: dtype for name, dtype in self.right.types.items()}
        self.sources = {name: self._source(name) for name in node.schema}

    def _source(self, name: str) -> str:
        """Our name for a column of the result."""
        is_dropped = self.kind == "Right" and self.coalesce and name in self._key_names(self.node.view.left_on)
        if name in self.left.types and not is_dropped:
            return name
        if name in self.right.types and (name not in self.left.types or is_dropped):
            # It may also be the suffixed name of another, if both are there.
            if not (
                name.endswith(self.suffix)
                and name.removesuffix(self.suffix) in self.left.types.keys() & self.right.types
            ):
                return self.renamed[name]
            raise Unsupported(f"a join with two sources for the name {name}")
        return self.renamed[name.removesuffix(self.suffix)]

    @staticmethod
    def _key_names(keys: list[Any]) -> list[str]:
        return [key.output_name for key in keys]

    def keys(self, is_joined: bool = False) -> list[list[Value]]:
        """Each pair of keys, as expressions of their own sides or else of the joined rows."""
        node, view = self.node, self.node.view
        right = node.scope(view.input_right, self.renamed if is_joined else None)
        pairs = zip(in_place(node.scope(view.input_left), view.left_on), in_place(right, view.right_on), strict=True)
        return [list(pair) for pair in pairs]

    def predicate(self) -> Value:
        types = {name: self.types[source] for name, source in self.sources.items()}
        predicate = self.node.own_scope(types, self.sources).value(self.node.view.predicate.node)
        require_in_place(predicate)
        require_plain(predicate)
        return predicate

    def on_predicate(self, predicate: Expr) -> ta.LazyFrame:
        if self.order != "none":
            raise Unsupported("a join on a predicate that keeps an order")
        return self.left.lazy.join_where(self.right.lazy, predicate, how=_KINDS[self.kind], suffix=self.own_suffix)

    def on_inequalities(self) -> ta.LazyFrame:
        operators = [COMPARISONS[str(operator)] for operator in self.details if operator is not None]
        pairs = self.keys(is_joined=True)
        for key in (key for pair in pairs for key in pair):
            require_plain(key)
        return self.on_predicate(conjunction(compare(*pair) for compare, pair in zip(operators, pairs, strict=True)))

    def on_keys(self, predicate: Expr | None) -> ta.LazyFrame:
        if self.kind not in ("Cross", "Semi", "Anti") and self.node.hidden.validates_a_join:
            raise Unsupported("a join in a plan that has one with validate=")
        pairs = [alike(pair) for pair in self.keys()]
        keys = {"left_on": [left.expr for left, _ in pairs], "right_on": [right.expr for _, right in pairs]}
        order = "left" if self.kind in ("Semi", "Anti") and self.order != "none" else self.order
        return self.left.lazy.join(
            self.right.lazy,
            how=_KINDS[self.kind] if pairs else "cross",
            suffix=self.own_suffix,
            nulls_equal=self.nulls_equal,
            coalesce=False,
            maintain_order=order,
            predicate=predicate,
            **(keys if pairs else {}),
        )

    def as_of(self) -> ta.LazyFrame:
        strategy, tolerance, span, by_left, by_right, allow_equal, check_order = self.details
        ((left, right),) = self.keys()
        if span is not None and tolerance is None:
            raise Unsupported(f"the tolerance {span}")
        by = [
            alike([self.left.column(a), self.right.column(b)])
            for a, b in zip(by_left or [], by_right or [], strict=True)
        ]
        on = [key.physical if key.kind in TIMES else key.among(NUMBERS) for key in (left, right)]
        if check_order and not by:
            on = [key.ensure(key >= key.cum_max(), "the keys of an as-of join are not sorted") for key in on]
        groups = {"by_left": [a.expr for a, _ in by], "by_right": [b.expr for _, b in by]} if by else {}
        return self.left.lazy.join_asof(
            self.right.lazy,
            left_on=on[0],
            right_on=on[1],
            strategy=strategy,
            suffix=self.own_suffix,
            tolerance=tolerance,
            coalesce=False,
            allow_exact_matches=allow_equal,
            **groups,
        )

    def pairs(self) -> ta.LazyFrame:
        has_predicate = self.node.view.predicate is not None
        if self.kind == "AsOf" and not has_predicate:
            return self.as_of()
        if self.kind in _KINDS and self.kind not in ("Semi", "Anti") and has_predicate:
            if self.details == ["cross_and_filter"]:
                return self.on_predicate(self.predicate().expr)
            if self.details == ["fused_predicate"] and self.kind == "Inner":
                return self.on_keys(self.predicate().expr)
        elif self.kind in _KINDS and not has_predicate:
            return self.on_inequalities() if self.details else self.on_keys(None)
        raise Unsupported(f"a join of the kind {(self.kind, *self.details)}")

    def result(self) -> Frame:
        joined = Frame(self.pairs(), self.left.types if self.kind in ("Semi", "Anti") else self.types)
        columns = {name: joined.column(source) for name, source in self.sources.items()}
        if self.kind == "Full" and self.coalesce:
            view, schema = self.node.view, self.node.schema
            for left, right in zip(self._key_names(view.left_on), self._key_names(view.right_on), strict=True):
                if left in columns:
                    sides = (joined.column(name) for name in (left, self.renamed[right]))
                    first, second = alike(convert(side, schema[left]) for side in sides)
                    columns[left] = first.like(first.expr.coalesce(second.expr))
        return joined.select(columns).sliced(self.slice)


def join(node: Node) -> Frame:
    return _Join(node).result()
