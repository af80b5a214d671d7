"""Generated from the function registry by scripts/generate.py."""

from typing import Literal

from twinarrow._native import Expr
from twinarrow._typing import SortKeys, TypeLike

class FunctionMethods:
    def abs(self, /) -> Expr:
        """Take the magnitude, wrapping on integer overflow."""
    def abs_checked(self, /) -> Expr:
        """Take the magnitude, raising on integer overflow."""
    def add(self, y: object, /) -> Expr:
        """Add, wrapping on integer overflow."""
    def add_checked(self, y: object, /) -> Expr:
        """Add, raising on integer overflow."""
    def and_(self, y: object, /) -> Expr:
        """Logical and, which is null if either side is."""
    def and_kleene(self, y: object, /) -> Expr:
        """Logical and, where false and null is false."""
    def and_not(self, y: object, /) -> Expr:
        """x and not y, which is null if either side is."""
    def and_not_kleene(self, y: object, /) -> Expr:
        """x and not y, where a false x or a true y gives false."""
    def array_filter(
        self, selection_filter: object, /, null_selection_behavior: Literal["drop", "emit_null"] = "drop"
    ) -> Expr:
        """Keep the values where the filter is true."""
    def array_sort_indices(
        self,
        /,
        order: Literal["ascending", "descending"] = "ascending",
        *,
        null_placement: Literal["at_end", "at_start"] = "at_end",
    ) -> Expr:
        """Find the positions that sort an array, stably."""
    def array_take(self, indices: object, /, *, boundscheck: bool = True) -> Expr:
        """Pick values by position. A null index gives a null."""
    def cast(
        self,
        /,
        target_type: TypeLike = None,
        safe: bool = True,
        *,
        allow_int_overflow: bool = False,
        allow_time_truncate: bool = False,
        allow_time_overflow: bool = False,
        allow_decimal_truncate: bool = False,
        allow_float_truncate: bool = False,
        allow_invalid_utf8: bool = False,
    ) -> Expr:
        """Convert to another type."""
    def count(self, /, mode: Literal["only_valid", "only_null", "all"] = "only_valid") -> Expr:
        """Count the values, the nulls or both."""
    def divide(self, divisor: object, /) -> Expr:
        """Divide. Integers and decimals truncate, and raise on a zero divisor."""
    def divide_checked(self, divisor: object, /) -> Expr:
        """Divide, raising on any zero divisor and on overflow."""
    def drop_null(self, /) -> Expr:
        """Keep the rows that have no null."""
    def equal(self, y: object, /) -> Expr:
        """Tell where x == y."""
    def filter(
        self, selection_filter: object, /, null_selection_behavior: Literal["drop", "emit_null"] = "drop"
    ) -> Expr:
        """Keep the rows where the filter is true."""
    def greater(self, y: object, /) -> Expr:
        """Tell where x > y."""
    def greater_equal(self, y: object, /) -> Expr:
        """Tell where x >= y."""
    def if_else(self, left: object, right: object, /) -> Expr:
        """Choose left where cond is true, right where it is false, and null where it is null."""
    def invert(self, /) -> Expr:
        """Logical not."""
    def is_nan(self, /) -> Expr:
        """Tell which numbers are NaN."""
    def is_null(self, /, *, nan_is_null: bool = False) -> Expr:
        """Tell which values are null."""
    def is_valid(self, /) -> Expr:
        """Tell which values are not null."""
    def less(self, y: object, /) -> Expr:
        """Tell where x < y."""
    def less_equal(self, y: object, /) -> Expr:
        """Tell where x <= y."""
    def max(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the greatest value."""
    def mean(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Take the exact mean, rounded once."""
    def min(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the least value."""
    def min_max(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the least and the greatest value."""
    def multiply(self, y: object, /) -> Expr:
        """Multiply, wrapping on integer overflow."""
    def multiply_checked(self, y: object, /) -> Expr:
        """Multiply, raising on integer overflow."""
    def negate(self, /) -> Expr:
        """Negate, wrapping on integer overflow."""
    def negate_checked(self, /) -> Expr:
        """Negate, raising on integer overflow."""
    def not_equal(self, y: object, /) -> Expr:
        """Tell where x != y."""
    def or_(self, y: object, /) -> Expr:
        """Logical or, which is null if either side is."""
    def or_kleene(self, y: object, /) -> Expr:
        """Logical or, where true or null is true."""
    def sort_indices(
        self, /, sort_keys: SortKeys = (), *, null_placement: Literal["at_end", "at_start"] = "at_end"
    ) -> Expr:
        """Find the positions that sort an array or a table, stably."""
    def sqrt(self, /) -> Expr:
        """Take the square root, which is NaN below zero."""
    def sqrt_checked(self, /) -> Expr:
        """Take the square root, raising below zero."""
    def stddev(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Take the square root of the variance."""
    def subtract(self, y: object, /) -> Expr:
        """Subtract, wrapping on integer overflow."""
    def subtract_checked(self, y: object, /) -> Expr:
        """Subtract, raising on integer overflow."""
    def sum(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Add up exactly, then round a float once or raise on overflow."""
    def take(self, indices: object, /, *, boundscheck: bool = True) -> Expr:
        """Pick rows by position. A null index gives a null."""
    def true_unless_null(self, /) -> Expr:
        """Give true for a value and null for a null."""
    def variance(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Take the exact variance, rounded once."""
    def xor(self, y: object, /) -> Expr:
        """Logical exclusive or."""
