"""Generated from the function registry by scripts/generate.py."""

from typing import Any, Literal, Self

from twinarrow._native import Function as Function
from twinarrow._native import call_function as call_function
from twinarrow._options import FunctionOptions as FunctionOptions
from twinarrow._typing import OptionsLike, SortKeys, TypeLike

def list_functions() -> list[str]: ...
def get_function(name: str) -> Function: ...

class ArraySortOptions(FunctionOptions):
    def __init__(
        self,
        /,
        order: Literal["ascending", "descending"] = "ascending",
        *,
        null_placement: Literal["at_end", "at_start"] = "at_end",
    ) -> None: ...

class CastOptions(FunctionOptions):
    def __init__(
        self,
        /,
        target_type: TypeLike = None,
        *,
        allow_int_overflow: bool = False,
        allow_time_truncate: bool = False,
        allow_time_overflow: bool = False,
        allow_decimal_truncate: bool = False,
        allow_float_truncate: bool = False,
        allow_invalid_utf8: bool = False,
    ) -> None: ...
    @classmethod
    def safe(cls, target_type: TypeLike = None) -> Self: ...
    @classmethod
    def unsafe(cls, target_type: TypeLike = None) -> Self: ...

class CountOptions(FunctionOptions):
    def __init__(self, /, mode: Literal["only_valid", "only_null", "all"] = "only_valid") -> None: ...

class FilterOptions(FunctionOptions):
    def __init__(self, /, null_selection_behavior: Literal["drop", "emit_null"] = "drop") -> None: ...

class NullOptions(FunctionOptions):
    def __init__(self, /, *, nan_is_null: bool = False) -> None: ...

class ScalarAggregateOptions(FunctionOptions):
    def __init__(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> None: ...

class SortOptions(FunctionOptions):
    def __init__(
        self, /, sort_keys: SortKeys = (), *, null_placement: Literal["at_end", "at_start"] = "at_end"
    ) -> None: ...

class TakeOptions(FunctionOptions):
    def __init__(self, /, *, boundscheck: bool = True) -> None: ...

class VarianceOptions(FunctionOptions):
    def __init__(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> None: ...

def abs(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the magnitude, wrapping on integer overflow."""

def abs_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the magnitude, raising on integer overflow."""

def add(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Add, wrapping on integer overflow."""

def add_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Add, raising on integer overflow."""

def and_(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical and, which is null if either side is."""

def and_kleene(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical and, where false and null is false."""

def and_not(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """x and not y, which is null if either side is."""

def and_not_kleene(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """x and not y, where a false x or a true y gives false."""

def array_filter(
    array: object,
    selection_filter: object,
    /,
    null_selection_behavior: Literal["drop", "emit_null"] = "drop",
    *,
    options: FilterOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Keep the values where the filter is true."""

def array_sort_indices(
    array: object,
    /,
    order: Literal["ascending", "descending"] = "ascending",
    *,
    null_placement: Literal["at_end", "at_start"] = "at_end",
    options: ArraySortOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the positions that sort an array, stably."""

def array_take(
    array: object,
    indices: object,
    /,
    *,
    boundscheck: bool = True,
    options: TakeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pick values by position. A null index gives a null."""

def cast(
    input: object,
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
    options: CastOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Convert to another type."""

def count(
    array: object,
    /,
    mode: Literal["only_valid", "only_null", "all"] = "only_valid",
    *,
    options: CountOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the values, the nulls or both."""

def count_all(*, memory_pool: object = None) -> Any:
    """Count the rows."""

def divide(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Divide. Integers and decimals truncate, and raise on a zero divisor."""

def divide_checked(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Divide, raising on any zero divisor and on overflow."""

def drop_null(input: object, /, *, memory_pool: object = None) -> Any:
    """Keep the rows that have no null."""

def equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x == y."""

def filter(
    input: object,
    selection_filter: object,
    /,
    null_selection_behavior: Literal["drop", "emit_null"] = "drop",
    *,
    options: FilterOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Keep the rows where the filter is true."""

def greater(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x > y."""

def greater_equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x >= y."""

def if_else(cond: object, left: object, right: object, /, *, memory_pool: object = None) -> Any:
    """Choose left where cond is true, right where it is false, and null where it is null."""

def invert(values: object, /, *, memory_pool: object = None) -> Any:
    """Logical not."""

def is_nan(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which numbers are NaN."""

def is_null(
    values: object,
    /,
    *,
    nan_is_null: bool = False,
    options: NullOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which values are null."""

def is_valid(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which values are not null."""

def less(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x < y."""

def less_equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x <= y."""

def max(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the greatest value."""

def mean(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the exact mean, rounded once."""

def min(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the least value."""

def min_max(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the least and the greatest value."""

def multiply(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Multiply, wrapping on integer overflow."""

def multiply_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Multiply, raising on integer overflow."""

def negate(x: object, /, *, memory_pool: object = None) -> Any:
    """Negate, wrapping on integer overflow."""

def negate_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Negate, raising on integer overflow."""

def not_equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x != y."""

def or_(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical or, which is null if either side is."""

def or_kleene(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical or, where true or null is true."""

def sort_indices(
    input: object,
    /,
    sort_keys: SortKeys = (),
    *,
    null_placement: Literal["at_end", "at_start"] = "at_end",
    options: SortOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the positions that sort an array or a table, stably."""

def sqrt(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the square root, which is NaN below zero."""

def sqrt_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the square root, raising below zero."""

def stddev(
    array: object,
    /,
    *,
    ddof: int = 0,
    skip_nulls: bool = True,
    min_count: int = 0,
    options: VarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the square root of the variance."""

def subtract(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Subtract, wrapping on integer overflow."""

def subtract_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Subtract, raising on integer overflow."""

def sum(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Add up exactly, then round a float once or raise on overflow."""

def take(
    input: object,
    indices: object,
    /,
    *,
    boundscheck: bool = True,
    options: TakeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pick rows by position. A null index gives a null."""

def true_unless_null(values: object, /, *, memory_pool: object = None) -> Any:
    """Give true for a value and null for a null."""

def variance(
    array: object,
    /,
    *,
    ddof: int = 0,
    skip_nulls: bool = True,
    min_count: int = 0,
    options: VarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the exact variance, rounded once."""

def xor(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical exclusive or."""
