"""A translated node."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import twinarrow as ta
from twinarrow.polars._types import BOOLEAN, Types
from twinarrow.polars._values import Value

# A column that stands for the rows of a frame that has none.
PLACEHOLDER = "#rows"


class Frame(NamedTuple):
    lazy: ta.LazyFrame
    types: Types
    """The type that each column is held in, in the columns' order."""

    def column(self, name: str) -> Value:
        return Value(ta.col(name), self.types[name])

    def then(self, lazy: ta.LazyFrame) -> Frame:
        """Other rows of the same columns."""
        return Frame(lazy, self.types)

    def sliced(self, bounds: tuple[int, int] | None) -> Frame:
        return self if bounds is None else self.then(self.lazy.slice(bounds[0], min(bounds[1], 2**62)))

    def select(self, values: dict[str, Value]) -> Frame:
        """These columns alone, each with a value for every row."""
        if not values:
            values = {PLACEHOLDER: Value(ta.col(next(iter(self.types))).is_null(), BOOLEAN)}
        lazy = self.lazy.with_columns(named(values)).select(list(values))
        return Frame(lazy, types_of(values))

    def keep(self, names: Iterable[str]) -> Frame:
        names = list(names)
        if names == list(self.types):
            return self
        return Frame(self.lazy.select(names), {name: self.types[name] for name in names}) if names else self.select({})


def named(values: dict[str, Value]) -> list[ta.Expr]:
    return [value.expr.alias(name) for name, value in values.items()]


def types_of(values: dict[str, Value]) -> Types:
    return {name: value.dtype for name, value in values.items()}
