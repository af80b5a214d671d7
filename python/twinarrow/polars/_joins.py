"""Joins. twinarrow keeps every column of both sides, and Polars' names are then picked from those."""

from functools import reduce
from typing import Any

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._casts import convert
from twinarrow.polars._frame import Frame
from twinarrow.polars._logic import COMPARISONS
from twinarrow.polars._node import Node, in_place
from twinarrow.polars._sequences import require_in_place, require_plain
from twinarrow.polars._table import Choice
from twinarrow.polars._types import NUMBERS, TIMES, Unsupported
from twinarrow.polars._values import Value, alike

_PAIRING: dict[str, Choice] = {
    "Inner": "inner",
    "Left": "left",
    "Right": "right",
    "Full": "full",
    "Cross": "inner",
    "IEJoin": "inner",
}
_FILTERING: dict[str, Choice] = {"Semi": "semi", "Anti": "anti"}


def join(node: Node) -> Frame:
    return _Join(node).result()


class _Join:
    def __init__(self, node: Node) -> None:
        self.node, self.view, self.schema = node, node.view, node.schema
        how, self.nulls_equal, self.slice, self.suffix, self.coalesce, self.order = self.view.options
        self.kind: str = how if isinstance(how, str) else how[0]
        self.details: list[Any] = [] if isinstance(how, str) else list(how[1:])
        self.left, self.right = node.inputs[self.view.input_left], node.inputs[self.view.input_right]
        self.own_suffix = f"#{node.number}"
        self.renamed = {name: name + self.own_suffix * (name in self.left.types) for name in self.right.types}
        self.types = self.left.types | {self.renamed[name]: dtype for name, dtype in self.right.types.items()}
        self.sources = {name: self._source(name) for name in self.schema}

    def _source(self, name: str) -> str:
        """Our name for a column of the result."""
        is_dropped = self.kind == "Right" and self.coalesce and name in _names(self.view.left_on)
        if name in self.left.types and not is_dropped:
            return name
        bare = name.removesuffix(self.suffix)
        if name not in self.right.types:
            return self.renamed[bare]
        if bare != name and bare in self.left.types and bare in self.right.types:
            raise Unsupported(f"a join with two sources for the name {name}")
        return self.renamed[name]

    def result(self) -> Frame:
        joined = Frame(self._rows(), self.left.types if self.kind in _FILTERING else self.types)
        columns = {name: joined.column(source) for name, source in self.sources.items()}
        if self.kind == "Full" and self.coalesce:
            # A left key that is in several pairs is filled from the first.
            for left, right in zip(_names(self.view.left_on)[::-1], _names(self.view.right_on)[::-1], strict=True):
                if left in columns:
                    sides = (joined.column(name) for name in (left, self.renamed[right]))
                    first, second = alike(convert(side, self.schema[left]) for side in sides)
                    columns[left] = first.like(first.expr.coalesce(second.expr))
        elif all(name == source for name, source in self.sources.items()):
            return joined.keep(self.sources).sliced(self.slice)
        return joined.select(columns).sliced(self.slice)

    def _rows(self) -> ta.LazyFrame:
        if self.view.predicate is not None:
            if self.kind in _PAIRING and self.details == ["cross_and_filter"]:
                return self._on_predicate(self._predicate())
            if self.kind == "Inner" and self.details == ["fused_predicate"]:
                return self._on_keys(self._predicate())
        elif self.kind == "AsOf":
            return self._as_of()
        elif self.kind in _PAIRING and self.details:
            return self._on_inequalities()
        elif self.kind in _PAIRING | _FILTERING and not self.details:
            return self._on_keys(None)
        raise Unsupported(f"a join of the kind {(self.kind, *self.details)}")

    def _keys(self, is_joined: bool = False) -> list[tuple[Value, Value]]:
        """Each pair of keys, as expressions of their own sides or else of the joined rows."""
        left = self.node.scope(self.view.input_left)
        right = self.node.scope(self.view.input_right, self.renamed if is_joined else None)
        return list(zip(in_place(left, self.view.left_on), in_place(right, self.view.right_on), strict=True))

    def _predicate(self) -> Expr:
        types = {name: self.types[source] for name, source in self.sources.items()}
        predicate = self.node.own_scope(types, self.sources).value(self.view.predicate.node)
        require_in_place(predicate)
        require_plain(predicate)
        return predicate.among("boolean")

    def _on_predicate(self, predicate: Expr) -> ta.LazyFrame:
        if self.order != "none":
            raise Unsupported("a join on a predicate that keeps an order")
        return self.left.lazy.join_where(self.right.lazy, predicate, how=_PAIRING[self.kind], suffix=self.own_suffix)

    def _on_inequalities(self) -> ta.LazyFrame:
        operators, terms = [operator for operator in self.details if operator is not None], []
        for operator, pair in zip(operators, self._keys(is_joined=True), strict=True):
            require_plain(*pair)
            terms.append(COMPARISONS[str(operator)](*pair))
        return self._on_predicate(reduce(Expr.and_kleene, terms))

    def _on_keys(self, predicate: Expr | None) -> ta.LazyFrame:
        left_on, right_on = _sides(self._keys())
        if left_on and self.kind in _PAIRING and self.node.hidden.validates_a_join:
            raise Unsupported("a join in a plan that has one with validate=")
        return self.left.lazy.join(
            self.right.lazy,
            how=(_PAIRING | _FILTERING)[self.kind] if left_on else "cross",
            left_on=left_on,
            right_on=right_on,
            suffix=self.own_suffix,
            nulls_equal=self.nulls_equal,
            coalesce=False,
            maintain_order="left" if self.kind in _FILTERING and self.order != "none" else self.order,
            predicate=predicate,
        )

    def _as_of(self) -> ta.LazyFrame:
        strategy, tolerance, span, left_names, right_names, allow_equal, checks_order = self.details
        if span is not None and tolerance is None:
            raise Unsupported(f"the tolerance {span}")
        by = zip(map(self.left.column, left_names or []), map(self.right.column, right_names or []), strict=True)
        (by_left, by_right), (pair,) = _sides(list(by)), self._keys()
        on = [key.physical if key.kind in TIMES else key.among(NUMBERS, "string") for key in pair]
        if checks_order and by_left is None:
            on = [key.ensure(key >= key.cum_max(), "the keys of an as-of join are not sorted") for key in on]
        return self.left.lazy.join_asof(
            self.right.lazy,
            left_on=on[0],
            right_on=on[1],
            by_left=by_left,
            by_right=by_right,
            strategy=strategy,
            suffix=self.own_suffix,
            tolerance=tolerance,
            coalesce=False,
            allow_exact_matches=allow_equal,
        )


def _names(keys: list[Any]) -> list[str]:
    return [key.output_name for key in keys]


def _sides(pairs: list[tuple[Value, Value]]) -> tuple[list[Expr] | None, list[Expr] | None]:
    """The left keys and the right keys, if there are any."""
    matched = [alike(pair) for pair in pairs]
    return [left.expr for left, _ in matched] or None, [right.expr for _, right in matched] or None
