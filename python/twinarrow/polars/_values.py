"""A translated expression, with what Polars knows of it and twinarrow does not."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow.polars._types import (
    CODED,
    STRING,
    DType,
    Unsupported,
    arrow_type,
    categories,
    children,
    kind_of,
    physical_type,
)


class SortKey(NamedTuple):
    by: Expr
    descending: bool
    nulls_last: bool


class Sequence(NamedTuple):
    """Which rows an expression has, and in what order. Its values are still computed for all, where they stand."""

    key: Hashable
    """Equal for sequences that were made alike."""
    mask: Expr | None = None
    order: tuple[SortKey, ...] = ()
    slice: tuple[int, int] | None = None
    """An offset and a length, among the rows that the mask and the order give."""


class Value:
    __slots__ = ("_expr", "dtype", "is_local", "is_scalar", "kind", "sequence")

    def __init__(
        self,
        expr: Expr,
        dtype: DType,
        is_scalar: bool = False,
        is_local: bool = True,
        sequence: Sequence | None = None,
    ) -> None:
        self._expr, self.dtype, self.kind = expr, dtype, kind_of(dtype)
        self.is_scalar = is_scalar
        # Whether it has no aggregate or window function, which an `over` around it would also partition.
        self.is_local = is_local
        self.sequence = sequence

    @property
    def expr(self) -> Expr:
        return self._expr

    def like(self, expr: Expr, dtype: DType = None) -> Value:
        """A row-wise function of this value, by default of the same type."""
        return Value(expr, self.dtype if dtype is None else dtype, self.is_scalar, self.is_local, self.sequence)

    def among(self, *kinds: str | Collection[str]) -> Expr:
        """The expression, if its type is of one of these kinds."""
        for each in kinds:
            if self.kind == each or (not isinstance(each, str) and self.kind in each):
                return self.expr
        raise Unsupported(f"an argument of type {self.dtype}")

    @property
    def constant(self) -> Any:
        raise Unsupported("an argument that is not a literal")

    @property
    def members(self) -> Any:
        """The items of a literal list, as a series."""
        raise Unsupported("a list that is not a literal")

    @property
    def physical(self) -> Expr:
        """A time as its integer."""
        return self.expr.cast(arrow_type(physical_type(self.dtype)))

    def spelled(self) -> Value:
        """With strings in place of any codes."""
        return self.like(self.expr.value_at(categories(self.dtype)), STRING) if self.kind in CODED else self

    def ordered(self) -> Value:
        """In a form that sorts as it does in Polars, where only a categorical sorts by its strings."""
        return self.spelled() if self.kind == "categorical" else self

    @property
    def text(self) -> Expr:
        return self.among("string")


class Literal(Value):
    """Most are options of a function, so the expression is made on demand."""

    __slots__ = ("_value",)

    def __init__(self, value: Any, dtype: DType) -> None:
        self._value, self.dtype, self.kind = value, dtype, kind_of(dtype)
        self.is_scalar, self.is_local, self.sequence = True, True, None

    @property
    def constant(self) -> Any:
        return self._value

    @property
    def expr(self) -> Expr:
        value = self._value
        if isinstance(value, pl.Series):
            raise Unsupported("a series as a literal")
        if value is not None and self.kind in ("string", "boolean", "date"):  # Each has only one type to take.
            return ta.lit(value)
        if value is not None and self.kind == "enum":
            value = self.dtype.categories.index_of(value)
        elif value is not None and self.kind == "categorical":
            raise Unsupported("a categorical literal")
        elif isinstance(value, Decimal):
            digits = max(value.adjusted() + 1, 0) + self.dtype.scale
            return ta.lit(value, f"decimal128({max(digits, 1)}, {self.dtype.scale})")
        elif isinstance(value, int) and self.kind == "duration":
            return ta.lit(value, "int64").cast(arrow_type(self.dtype))
        return ta.lit(value, arrow_type(self.dtype))

    @property
    def members(self) -> Any:
        self_contained = isinstance(self._value, pl.Series)
        if self.kind != "list" or self._value is None or (self_contained and len(self._value) != 1):
            return super().members
        members = self._value[0] if self_contained else pl.Series(self._value, dtype=children(self.dtype)[0])
        return super().members if members is None else members

    def spelled(self) -> Value:
        return Literal(self._value, STRING) if self.kind in CODED else self


def alike(values: Iterable[Value]) -> list[Value]:
    """Values to choose between. Categoricals stay codes only if all are codes of one type."""
    values = list(values)
    if not any(value.kind in CODED for value in values):
        return values
    first = values[0]
    is_spelled = any(isinstance(value, Literal) and value.kind == "categorical" for value in values)
    if not is_spelled and all(value.dtype == first.dtype for value in values):
        return values
    if any(value.kind == "enum" for value in values):
        raise Unsupported("an enum beside another type")
    return [value.spelled() for value in values]


def choose(condition: Expr, then: Expr, otherwise: Expr | None = None) -> Expr:
    """A null condition takes `otherwise`, which is null by default."""
    chosen = ta.when(condition).then(then)
    return chosen if otherwise is None else chosen.otherwise(otherwise)


def conjunction(terms: Iterable[Expr | None]) -> Expr | None:
    present = [term for term in terms if term is not None]
    return reduce(Expr.and_kleene, present) if present else None


def as_type(expr: Expr, dtype: DType) -> Expr:
    """Between numbers this wraps or rounds, and so never fails."""
    return expr.cast(arrow_type(dtype), allow_int_overflow=True, allow_float_truncate=True)


def narrowed(expr: Expr, dtype: DType) -> Expr:
    """A result of 64 bits as a type of its own kind. A needless cast after an aggregate would cost a pass."""
    return expr if type(dtype) in (pl.Int64, pl.UInt64, pl.Float64) else as_type(expr, dtype)


def number(value: float, dtype: DType) -> Expr:
    return ta.lit(value, arrow_type(dtype))
