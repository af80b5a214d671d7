"""Polars' names and defaults for functions that pyarrow spells otherwise. They become methods of expressions.

Where a name is pyarrow's too, the method has Polars' meaning, and `twinarrow.compute` keeps pyarrow's.
"""

from __future__ import annotations

from typing import Literal, cast

from twinarrow._native import Expr, call_function, col


def _call(name: str, *arguments: object, **options: object) -> Expr:
    return cast(Expr, call_function(name, arguments, options or None))


def _column(value: Expr | str) -> Expr:
    return col(value) if isinstance(value, str) else value


def cov(a: Expr | str, b: Expr | str, *, ddof: int = 1) -> Expr:
    """The covariance of the rows where neither is null. Its divisor is their number less `ddof`."""
    return _call("covariance", _column(a), _column(b), ddof=ddof)


def corr(a: Expr | str, b: Expr | str) -> Expr:
    """Pearson's correlation of the rows where neither is null."""
    return _call("correlation", _column(a), _column(b))


class Spellings:
    def first(self, *, ignore_nulls: bool = False) -> Expr:
        """The first value."""
        return _call("first", self, skip_nulls=ignore_nulls)

    def last(self, *, ignore_nulls: bool = False) -> Expr:
        """The last value."""
        return _call("last", self, skip_nulls=ignore_nulls)

    def any(self, *, ignore_nulls: bool = True) -> Expr:
        """Whether any value is true."""
        return _call("any", self, skip_nulls=ignore_nulls, min_count=0)

    def all(self, *, ignore_nulls: bool = True) -> Expr:
        """Whether every value is true."""
        return _call("all", self, skip_nulls=ignore_nulls, min_count=0)

    def n_unique(self) -> Expr:
        """The number of distinct values, of which null is one."""
        return _call("count_distinct", self, mode="all")

    def quantile(
        self, quantile: float, interpolation: Literal["nearest", "higher", "lower", "midpoint", "linear"] = "nearest"
    ) -> Expr:
        """The exact quantile, with NaN above every number."""
        return _call("quantile_value", self, q=quantile, interpolation=interpolation)

    def median(self) -> Expr:
        """The middle value, or the mean of the two there."""
        return self.quantile(0.5, "linear")

    def skew(self, *, bias: bool = True) -> Expr:
        """The skewness, which is corrected for the size of the sample unless `bias`."""
        return _call("skew", self, biased=bias)

    def kurtosis(self, *, fisher: bool = True, bias: bool = True) -> Expr:
        """The kurtosis, less 3 if `fisher`. It is corrected for the size of the sample unless `bias`."""
        excess = _call("kurtosis", self, biased=bias)
        return excess if fisher else excess + 3.0

    def implode(self) -> Expr:
        """The values as one list."""
        return _call("hash_list", self)

    def rank(
        self, method: Literal["average", "min", "max", "dense", "ordinal"] = "average", *, descending: bool = False
    ) -> Expr:
        """Each value's place in order, from 1. That of a null is null."""
        return _call("rank_values", self, method=method, descending=descending)

    def diff(self, n: int = 1) -> Expr:
        """Each value less the one `n` rows before it."""
        return _call("pairwise_diff_checked", self, period=n)

    def forward_fill(self) -> Expr:
        """The values, with the last one before it in place of each null."""
        return _call("fill_null_forward", self)

    def backward_fill(self) -> Expr:
        """The values, with the next one after it in place of each null."""
        return _call("fill_null_backward", self)

    def is_first_distinct(self) -> Expr:
        """Whether each value appears here for the first time."""
        return _call("cum_count", _call("is_null", self)).over(self) == 1

    def is_last_distinct(self) -> Expr:
        """Whether each value appears here for the last time."""
        return _call("cum_count", _call("is_null", self), reverse=True).over(self) == 1

    def is_unique(self) -> Expr:
        """Whether each value appears once."""
        return _call("count", self, mode="all").over(self) == 1

    def is_duplicated(self) -> Expr:
        """Whether each value appears more than once."""
        return ~self.is_unique()

    def drop_nulls(self) -> Expr:
        """The values that are not null."""
        return _call("drop_null", self)

    def pow(self, exponent: object) -> Expr:
        """Each value to a power, raising on integer overflow."""
        return _call("power_checked", self, exponent)

    def __pow__(self, exponent: object, /) -> Expr:
        return self.pow(exponent)


for _name, _method in vars(Spellings).items():
    if callable(_method):
        setattr(Expr, _name, _method)
