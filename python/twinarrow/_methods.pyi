"""Generated from the function registry by scripts/generate.py."""

from collections.abc import Sequence
from typing import Literal

from twinarrow._native import Expr
from twinarrow._typing import SortKeys, TypeLike

class FunctionMethods:
    def abs(self, /) -> Expr:
        """Take the magnitude, wrapping on integer overflow."""
    def abs_checked(self, /) -> Expr:
        """Take the magnitude, raising on integer overflow."""
    def acos(self, /) -> Expr:
        """Take the inverse cosine."""
    def acos_checked(self, /) -> Expr:
        """Take the inverse cosine, raising outside [-1, 1]."""
    def acosh(self, /) -> Expr:
        """Take the inverse hyperbolic cosine."""
    def acosh_checked(self, /) -> Expr:
        """Take the inverse hyperbolic cosine, raising below 1."""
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
    def approximate_median(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the median exactly."""
    def arg_max(self, /) -> Expr:
        """Find where the greatest value first is. NaNs count only if there is nothing else."""
    def arg_min(self, /) -> Expr:
        """Find where the least value first is. NaNs count only if there is nothing else."""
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
    def ascii_capitalize(self, /) -> Expr:
        """Raise the first ASCII character, and lower the rest."""
    def ascii_center(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad both ends to a width in bytes."""
    def ascii_is_alnum(self, /) -> Expr:
        """Tell which strings are all ASCII letters and digits, and not empty."""
    def ascii_is_alpha(self, /) -> Expr:
        """Tell which strings are all ASCII letters, and not empty."""
    def ascii_is_decimal(self, /) -> Expr:
        """Tell which strings are all ASCII decimal digits, and not empty."""
    def ascii_is_lower(self, /) -> Expr:
        """Tell which strings have cased ASCII letters, all in lower case."""
    def ascii_is_printable(self, /) -> Expr:
        """Tell which strings have only printable ASCII characters."""
    def ascii_is_space(self, /) -> Expr:
        """Tell which strings are all ASCII whitespace, and not empty."""
    def ascii_is_title(self, /) -> Expr:
        """Tell which strings have ASCII words, each with one leading capital."""
    def ascii_is_upper(self, /) -> Expr:
        """Tell which strings have cased ASCII letters, all in upper case."""
    def ascii_lower(self, /) -> Expr:
        """Put ASCII letters in lower case."""
    def ascii_lpad(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad the start to a width in bytes."""
    def ascii_ltrim(self, /, characters: str | bytes) -> Expr:
        """Drop the given bytes from the start."""
    def ascii_ltrim_whitespace(self, /) -> Expr:
        """Drop ASCII whitespace from the start."""
    def ascii_reverse(self, /) -> Expr:
        """Reverse strings, which must be ASCII."""
    def ascii_rpad(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad the end to a width in bytes."""
    def ascii_rtrim(self, /, characters: str | bytes) -> Expr:
        """Drop the given bytes from the end."""
    def ascii_rtrim_whitespace(self, /) -> Expr:
        """Drop ASCII whitespace from the end."""
    def ascii_split_whitespace(self, /, *, max_splits: int | None = None, reverse: bool = False) -> Expr:
        """Cut strings at runs of ASCII whitespace."""
    def ascii_swapcase(self, /) -> Expr:
        """Swap the case of ASCII letters."""
    def ascii_title(self, /) -> Expr:
        """Raise each ASCII word's first letter, and lower the rest."""
    def ascii_trim(self, /, characters: str | bytes) -> Expr:
        """Drop the given bytes from both ends."""
    def ascii_trim_whitespace(self, /) -> Expr:
        """Drop ASCII whitespace from both ends."""
    def ascii_upper(self, /) -> Expr:
        """Put ASCII letters in upper case."""
    def asin(self, /) -> Expr:
        """Take the inverse sine."""
    def asin_checked(self, /) -> Expr:
        """Take the inverse sine, raising outside [-1, 1]."""
    def asinh(self, /) -> Expr:
        """Take the inverse hyperbolic sine."""
    def assume_timezone(
        self,
        /,
        timezone: str,
        *,
        ambiguous: Literal["raise", "earliest", "latest"] = "raise",
        nonexistent: Literal["raise", "earliest", "latest"] = "raise",
    ) -> Expr:
        """Find when a zone's clocks show these times."""
    def atan(self, /) -> Expr:
        """Take the inverse tangent."""
    def atan2(self, x: object, /) -> Expr:
        """Take the angle of the point (x, y)."""
    def atanh(self, /) -> Expr:
        """Take the inverse hyperbolic tangent."""
    def atanh_checked(self, /) -> Expr:
        """Take the inverse hyperbolic tangent, raising outside (-1, 1)."""
    def binary_join(self, separator: object, /) -> Expr:
        """Join each list's strings with a separator. A null among them gives a null."""
    def binary_join_element_wise(
        self,
        /,
        *strings: object,
        null_handling: Literal["emit_null", "skip", "replace"] = "emit_null",
        null_replacement: str | bytes = "",
    ) -> Expr:
        """Join each row's strings, with the last argument between them."""
    def binary_length(self, /) -> Expr:
        """Count each string's bytes."""
    def binary_repeat(self, num_repeats: object, /) -> Expr:
        """Repeat each string."""
    def binary_replace_slice(self, /, start: int, stop: int, replacement: str | bytes) -> Expr:
        """Replace a slice of bytes."""
    def binary_reverse(self, /) -> Expr:
        """Reverse the order of bytes."""
    def binary_slice(self, /, start: int, stop: int | None = None, step: int = 1) -> Expr:
        """Slice by bytes, as Python does."""
    def bit_wise_and(self, y: object, /) -> Expr:
        """Keep the bits that both integers have."""
    def bit_wise_not(self, /) -> Expr:
        """Flip every bit of an integer."""
    def bit_wise_or(self, y: object, /) -> Expr:
        """Keep the bits that either integer has."""
    def bit_wise_xor(self, y: object, /) -> Expr:
        """Keep the bits in which two integers differ."""
    def case_when(self, /, *cases: object) -> Expr:
        """Choose the case of the first true field of cond, or else one more case, or else null."""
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
    def ceil(self, /) -> Expr:
        """Round up to a whole number."""
    def ceil_temporal(
        self,
        /,
        multiple: int = 1,
        unit: Literal[
            "year",
            "quarter",
            "month",
            "week",
            "day",
            "hour",
            "minute",
            "second",
            "millisecond",
            "microsecond",
            "nanosecond",
        ] = "day",
        *,
        week_starts_monday: bool = True,
        ceil_is_strictly_greater: bool = False,
        calendar_based_origin: bool = False,
    ) -> Expr:
        """Round up to a step."""
    def choose(self, /, *values: object) -> Expr:
        """Choose the argument that each index counts to."""
    def coalesce(self, /, *values: object) -> Expr:
        """Choose the first argument that is not null."""
    def correlation(self, y: object, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Take Pearson's correlation of the pairs with no null."""
    def cos(self, /) -> Expr:
        """Take the cosine."""
    def cos_checked(self, /) -> Expr:
        """Take the cosine, raising on an infinity."""
    def cosh(self, /) -> Expr:
        """Take the hyperbolic cosine."""
    def count(self, /, mode: Literal["only_valid", "only_null", "all"] = "only_valid") -> Expr:
        """Count the values, the nulls or both."""
    def count_distinct(self, /, mode: Literal["only_valid", "only_null", "all"] = "only_valid") -> Expr:
        """Count the distinct values."""
    def count_substring(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Count the occurrences of a text that do not overlap."""
    def count_substring_regex(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Count the matches of a regex that do not overlap."""
    def covariance(self, y: object, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Take the covariance of the pairs with no null."""
    def cum_count(self, /, *, reverse: bool = False) -> Expr:
        """Count the values so far that are not null."""
    def cum_max(self, /, *, reverse: bool = False) -> Expr:
        """Find the greatest value so far, skipping nulls and NaN."""
    def cum_min(self, /, *, reverse: bool = False) -> Expr:
        """Find the least value so far, skipping nulls and NaN."""
    def cum_prod(self, /, *, reverse: bool = False) -> Expr:
        """Multiply the values so far, skipping nulls. Integers widen to 64 bits and are checked."""
    def cum_sum(self, /, *, reverse: bool = False) -> Expr:
        """Sum the values so far, skipping nulls. Integers widen to 64 bits and are checked."""
    def cumulative_max(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Find the greatest value so far, ignoring NaN."""
    def cumulative_mean(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Find the exact mean of the values so far."""
    def cumulative_min(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Find the least value so far, ignoring NaN."""
    def cumulative_prod(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Multiply the values so far. Integers wrap."""
    def cumulative_prod_checked(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Multiply the values so far, and raise on overflow."""
    def cumulative_sum(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Sum the values so far. Integers wrap, and floats are exact."""
    def cumulative_sum_checked(self, /, start: object | None = None, *, skip_nulls: bool = False) -> Expr:
        """Sum the values so far, and raise on overflow."""
    def day(self, /) -> Expr:
        """Take the day of the month."""
    def day_of_week(self, /, *, count_from_zero: bool = True, week_start: int = 1) -> Expr:
        """Take the day of the week."""
    def day_of_year(self, /) -> Expr:
        """Take the day of the year, from 1."""
    def day_time_interval_between(self, end: object, /) -> Expr:
        """Take the differences in days and in milliseconds of the day, as an interval."""
    def days_between(self, end: object, /) -> Expr:
        """Count the midnights between two dates."""
    def dictionary_decode(self, /) -> Expr:
        """Give each row of a dictionary its value. Any other input is returned as it is."""
    def dictionary_encode(self, /, null_encoding: Literal["mask", "encode"] = "mask") -> Expr:
        """Replace each value by its place among the distinct ones."""
    def divide(self, divisor: object, /) -> Expr:
        """Divide. Integers and decimals truncate, and raise on a zero divisor."""
    def divide_checked(self, divisor: object, /) -> Expr:
        """Divide, raising on any zero divisor and on overflow."""
    def divide_rounded(self, divisor: object, /, scale: int) -> Expr:
        """Divide decimals or integers, rounding to a scale with ties to even."""
    def drop_null(self, /) -> Expr:
        """Keep the rows that have no null."""
    def ends_with(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Tell which strings end with a text."""
    def ensure(self, condition: object, /, message: str) -> Expr:
        """Give the values, raising where a condition is false."""
    def equal(self, y: object, /) -> Expr:
        """Tell where x == y."""
    def exp(self, /) -> Expr:
        """Raise e to a power."""
    def expm1(self, /) -> Expr:
        """Raise e to a power and subtract 1, keeping the digits of a small result."""
    def extract_regex(self, /, pattern: str | bytes) -> Expr:
        """Take the text of each named group of a regex."""
    def extract_regex_span(self, /, pattern: str | bytes) -> Expr:
        """Find the start and length of each named group of a regex."""
    def fill_null(self, fill_value: object, /) -> Expr:
        """Replace nulls, keeping the type."""
    def fill_null_backward(self, /) -> Expr:
        """Replace each null by the first value after it."""
    def fill_null_forward(self, /) -> Expr:
        """Replace each null by the last value before it."""
    def filter(
        self, selection_filter: object, /, null_selection_behavior: Literal["drop", "emit_null"] = "drop"
    ) -> Expr:
        """Keep the rows where the filter is true."""
    def find_substring(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Find the byte at which a text first occurs, or -1."""
    def find_substring_regex(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Find the byte at which a regex first matches, or -1."""
    def first_last(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Pick the first and the last value."""
    def floor(self, /) -> Expr:
        """Round down to a whole number."""
    def floor_temporal(
        self,
        /,
        multiple: int = 1,
        unit: Literal[
            "year",
            "quarter",
            "month",
            "week",
            "day",
            "hour",
            "minute",
            "second",
            "millisecond",
            "microsecond",
            "nanosecond",
        ] = "day",
        *,
        week_starts_monday: bool = True,
        ceil_is_strictly_greater: bool = False,
        calendar_based_origin: bool = False,
    ) -> Expr:
        """Round down to a step."""
    def greater(self, y: object, /) -> Expr:
        """Tell where x > y."""
    def greater_equal(self, y: object, /) -> Expr:
        """Tell where x >= y."""
    def hash64(self, /, *values: object) -> Expr:
        """Hash each row's values, nulls included, to a uint64."""
    def hour(self, /) -> Expr:
        """Take the hour."""
    def hours_between(self, end: object, /) -> Expr:
        """Count the starts of hours between two times."""
    def hypot(self, y: object, /) -> Expr:
        """Take the square root of x * x + y * y, with no overflow on the way."""
    def if_else(self, left: object, right: object, /) -> Expr:
        """Choose left where cond is true, right where it is false, and null where it is null."""
    def index(self, /, value: object) -> Expr:
        """Find where a value first is, or -1."""
    def index_in(self, /, value_set: object, *, skip_nulls: bool = False) -> Expr:
        """Give each value's first position in a set, or null."""
    def index_in_meta_binary(self, value_set: object, /) -> Expr:
        """Give each value's first position in a set that is an argument, or null."""
    def indices_nonzero(self, /) -> Expr:
        """List the rows that are not zero, false or null."""
    def inverse_permutation(self, /, max_index: int = -1, output_type: TypeLike | None = None) -> Expr:
        """Give each position the last row that has it as its index, or null."""
    def invert(self, /) -> Expr:
        """Logical not."""
    def is_dst(self, /) -> Expr:
        """Tell which timestamps are in daylight saving time."""
    def is_finite(self, /) -> Expr:
        """Tell which numbers are neither infinite nor NaN."""
    def is_in(self, /, value_set: object, *, skip_nulls: bool = False) -> Expr:
        """Tell which values are in a set."""
    def is_in_meta_binary(self, value_set: object, /) -> Expr:
        """Tell which values are in a set that is an argument."""
    def is_inf(self, /) -> Expr:
        """Tell which numbers are infinite."""
    def is_leap_year(self, /) -> Expr:
        """Tell which dates are in a leap year."""
    def is_nan(self, /) -> Expr:
        """Tell which numbers are NaN."""
    def is_null(self, /, *, nan_is_null: bool = False) -> Expr:
        """Tell which values are null."""
    def is_valid(self, /) -> Expr:
        """Tell which values are not null."""
    def iso_calendar(self, /) -> Expr:
        """Take the ISO year, week and weekday, as a struct."""
    def iso_week(self, /) -> Expr:
        """Take the ISO week, which starts on Monday."""
    def iso_year(self, /) -> Expr:
        """Take the year that holds most of the ISO week."""
    def less(self, y: object, /) -> Expr:
        """Tell where x < y."""
    def less_equal(self, y: object, /) -> Expr:
        """Tell where x <= y."""
    def list_contains(self, value: object, /) -> Expr:
        """Tell which lists hold a value. A null matches a null, and a NaN a NaN."""
    def list_element(self, index: object, /) -> Expr:
        """Take one item of each list, or raise if it has none."""
    def list_flatten(self, /, recursive: bool = False) -> Expr:
        """Put the items of all lists in one column."""
    def list_parent_indices(self, /) -> Expr:
        """Give the row of the list that holds each item."""
    def list_slice(
        self, /, start: int, stop: int | None = None, step: int = 1, return_fixed_size_list: bool | None = None
    ) -> Expr:
        """Keep some positions of each list."""
    def list_value_length(self, /) -> Expr:
        """Count each list's items."""
    def ln(self, /) -> Expr:
        """Take the natural logarithm."""
    def ln_checked(self, /) -> Expr:
        """Take the natural logarithm, raising at zero and below."""
    def local_timestamp(self, /) -> Expr:
        """Take what the zone's clocks show."""
    def log10(self, /) -> Expr:
        """Take the logarithm in base 10."""
    def log10_checked(self, /) -> Expr:
        """Take the logarithm in base 10, raising at zero and below."""
    def log1p(self, /) -> Expr:
        """Take the natural logarithm of 1 + x."""
    def log1p_checked(self, /) -> Expr:
        """Take the natural logarithm of 1 + x, raising at -1 and below."""
    def log2(self, /) -> Expr:
        """Take the logarithm in base 2."""
    def log2_checked(self, /) -> Expr:
        """Take the logarithm in base 2, raising at zero and below."""
    def logb(self, b: object, /) -> Expr:
        """Take the logarithm in base b."""
    def logb_checked(self, b: object, /) -> Expr:
        """Take the logarithm in base b, raising if x or b is zero or below."""
    def make_struct(
        self,
        /,
        *args: object,
        field_names: Sequence[str] | str = (),
        field_nullability: Sequence[bool] | bool = (),
        field_metadata: Sequence[object] | object = (),
    ) -> Expr:
        """Make a struct of the arguments."""
    def map_lookup(self, /, query_key: object, occurrence: Literal["first", "last", "all"]) -> Expr:
        """Give a key's value in each map, or null."""
    def match_like(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Tell which strings match a pattern of SQL's LIKE."""
    def match_substring(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Tell which strings contain a text."""
    def match_substring_regex(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Tell which strings contain a match of a regex."""
    def max(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the greatest value."""
    def max_element_wise(self, /, *args: object, skip_nulls: bool = True) -> Expr:
        """Choose the greatest argument. Any number beats a NaN."""
    def mean(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Take the exact mean, rounded once."""
    def microsecond(self, /) -> Expr:
        """Take the microseconds since the last millisecond."""
    def microseconds_between(self, end: object, /) -> Expr:
        """Count the starts of microseconds between two times."""
    def millisecond(self, /) -> Expr:
        """Take the milliseconds since the last second."""
    def milliseconds_between(self, end: object, /) -> Expr:
        """Count the starts of milliseconds between two times."""
    def min(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the least value."""
    def min_element_wise(self, /, *args: object, skip_nulls: bool = True) -> Expr:
        """Choose the least argument. Any number beats a NaN."""
    def min_max(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Find the least and the greatest value."""
    def minute(self, /) -> Expr:
        """Take the minute."""
    def minutes_between(self, end: object, /) -> Expr:
        """Count the starts of minutes between two times."""
    def mode(self, /, n: int = 1, *, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Find the most common values. Of those that tie, the least is first."""
    def modulo(self, divisor: object, /) -> Expr:
        """Take the remainder that has the divisor's sign."""
    def modulo_checked(self, divisor: object, /) -> Expr:
        """Take the modulo, raising on any zero divisor and on overflow."""
    def month(self, /) -> Expr:
        """Take the month, from 1."""
    def month_day_nano_interval_between(self, end: object, /) -> Expr:
        """Take the differences in months, in days of the month and in nanoseconds of the day, as an interval."""
    def month_interval_between(self, end: object, /) -> Expr:
        """Count the starts of months between two dates, as an interval."""
    def multiply(self, y: object, /) -> Expr:
        """Multiply, wrapping on integer overflow."""
    def multiply_checked(self, y: object, /) -> Expr:
        """Multiply, raising on integer overflow."""
    def multiply_rounded(self, y: object, /, scale: int) -> Expr:
        """Multiply decimals or integers, rounding to a scale with ties to even."""
    def nanosecond(self, /) -> Expr:
        """Take the nanoseconds since the last microsecond."""
    def nanoseconds_between(self, end: object, /) -> Expr:
        """Count the nanoseconds between two times."""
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
    def pairwise_diff(self, /, period: int = 1) -> Expr:
        """Subtract an earlier value from each. Integers wrap."""
    def pairwise_diff_checked(self, /, period: int = 1) -> Expr:
        """Subtract an earlier value from each, and raise on overflow."""
    def partition_nth_indices(self, /, pivot: int, *, null_placement: Literal["at_end", "at_start"] = "at_end") -> Expr:
        """Find positions that put one value in its sorted place, with the lesser ones before it."""
    def pivot_wider(
        self,
        pivot_values: object,
        /,
        key_names: Sequence[str] | str = (),
        *,
        unexpected_key_behavior: Literal["ignore", "raise"] = "ignore",
    ) -> Expr:
        """Make a struct with each value in the field that its key names."""
    def power(self, exponent: object, /) -> Expr:
        """Raise to a power, wrapping on integer overflow."""
    def power_checked(self, exponent: object, /) -> Expr:
        """Raise to a power, raising on integer overflow."""
    def product(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Multiply the values. Integers wrap."""
    def quantile_value(
        self, /, q: object = 0.5, interpolation: Literal["nearest", "lower", "higher", "midpoint", "linear"] = "nearest"
    ) -> Expr:
        """Find a quantile as Polars does, with NaN greatest."""
    def quarter(self, /) -> Expr:
        """Take the quarter, from 1."""
    def quarters_between(self, end: object, /) -> Expr:
        """Count the starts of quarters between two dates."""
    def random(self, /, *, initializer: int | str = "system") -> Expr:
        """Draw n doubles evenly from 0 up to 1."""
    def range_max(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1) -> Expr:
        """Find the greatest value of the rows whose `by` is from `lower` to `upper`."""
    def range_mean(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1) -> Expr:
        """Find the exact mean of the rows whose `by` is from `lower` to `upper`."""
    def range_min(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1) -> Expr:
        """Find the least value of the rows whose `by` is from `lower` to `upper`."""
    def range_std(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1, ddof: int = 1) -> Expr:
        """Find the square root of `range_var`."""
    def range_sum(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1) -> Expr:
        """Sum exactly the rows whose `by` is from `lower` to `upper`."""
    def range_var(self, by: object, lower: object, upper: object, /, *, min_samples: int = 1, ddof: int = 1) -> Expr:
        """Find the exact variance of the rows whose `by` is from `lower` to `upper`."""
    def rank_normal(
        self, /, sort_keys: SortKeys = "ascending", *, null_placement: Literal["at_end", "at_start"] | None = None
    ) -> Expr:
        """Find the standard normal value at each row's quantile rank."""
    def rank_quantile(
        self, /, sort_keys: SortKeys = "ascending", *, null_placement: Literal["at_end", "at_start"] | None = None
    ) -> Expr:
        """Find the share of rows that sort earlier, counting ties as half."""
    def rank_values(
        self, /, method: Literal["average", "min", "max", "dense", "ordinal"] = "average", *, descending: bool = False
    ) -> Expr:
        """Rank as Polars does: null stays null, and NaN is greatest."""
    def reinterpret(self, /, target_type: TypeLike = None) -> Expr:
        """Take the same bits, or a decimal's digits, as another type."""
    def remainder(self, divisor: object, /) -> Expr:
        """Take the remainder that has the dividend's sign."""
    def remainder_checked(self, divisor: object, /) -> Expr:
        """Take the remainder, raising on any zero divisor and on overflow."""
    def replace_substring(
        self, /, pattern: str | bytes, replacement: str | bytes, *, max_replacements: int | None = None
    ) -> Expr:
        """Replace the occurrences of a text."""
    def replace_substring_regex(
        self, /, pattern: str | bytes, replacement: str | bytes, *, max_replacements: int | None = None
    ) -> Expr:
        """Replace the matches of a regex, perhaps by groups."""
    def replace_with_mask(self, mask: object, replacements: object, /) -> Expr:
        """Put the next replacement where the mask is true, and null where it is null."""
    def rolling_max(self, /, window_size: int, *, min_samples: int | None = None, center: bool = False) -> Expr:
        """Find each window's greatest value, or NaN if it has one."""
    def rolling_mean(self, /, window_size: int, *, min_samples: int | None = None, center: bool = False) -> Expr:
        """Find each window's exact mean."""
    def rolling_min(self, /, window_size: int, *, min_samples: int | None = None, center: bool = False) -> Expr:
        """Find each window's least value, or NaN if it has one."""
    def rolling_std(
        self, /, window_size: int, *, min_samples: int | None = None, center: bool = False, ddof: int = 1
    ) -> Expr:
        """Find the square root of each window's exact variance."""
    def rolling_sum(self, /, window_size: int, *, min_samples: int | None = None, center: bool = False) -> Expr:
        """Sum each window exactly. Integers widen to 64 bits and are checked."""
    def rolling_var(
        self, /, window_size: int, *, min_samples: int | None = None, center: bool = False, ddof: int = 1
    ) -> Expr:
        """Find each window's exact variance."""
    def round(
        self,
        /,
        ndigits: int = 0,
        round_mode: Literal[
            "half_to_even",
            "half_to_odd",
            "half_down",
            "half_up",
            "half_towards_zero",
            "half_towards_infinity",
            "down",
            "up",
            "towards_zero",
            "towards_infinity",
        ] = "half_to_even",
    ) -> Expr:
        """Round to a number of digits after the point."""
    def round_binary(
        self,
        s: object,
        /,
        round_mode: Literal[
            "half_to_even",
            "half_to_odd",
            "half_down",
            "half_up",
            "half_towards_zero",
            "half_towards_infinity",
            "down",
            "up",
            "towards_zero",
            "towards_infinity",
        ] = "half_to_even",
    ) -> Expr:
        """Round to s digits after the point."""
    def round_temporal(
        self,
        /,
        multiple: int = 1,
        unit: Literal[
            "year",
            "quarter",
            "month",
            "week",
            "day",
            "hour",
            "minute",
            "second",
            "millisecond",
            "microsecond",
            "nanosecond",
        ] = "day",
        *,
        week_starts_monday: bool = True,
        ceil_is_strictly_greater: bool = False,
        calendar_based_origin: bool = False,
    ) -> Expr:
        """Round to the nearest step, with ties going up."""
    def round_to_multiple(
        self,
        /,
        multiple: object = 1.0,
        round_mode: Literal[
            "half_to_even",
            "half_to_odd",
            "half_down",
            "half_up",
            "half_towards_zero",
            "half_towards_infinity",
            "down",
            "up",
            "towards_zero",
            "towards_infinity",
        ] = "half_to_even",
    ) -> Expr:
        """Round to a multiple of a number."""
    def run_end_decode(self, /) -> Expr:
        """Give each row of a run its value."""
    def run_end_encode(self, /, run_end_type: TypeLike = "int32") -> Expr:
        """Store each run of identical values once."""
    def scatter(self, indices: object, /, max_index: int = -1) -> Expr:
        """Put each value at its index. The last of several wins, and other positions are null."""
    def search_sorted(self, needles: object, /, side: Literal["left", "right"] = "left") -> Expr:
        """Find where needles belong in ascending values."""
    def second(self, /) -> Expr:
        """Take the second."""
    def seconds_between(self, end: object, /) -> Expr:
        """Count the starts of seconds between two times."""
    def select_k_unstable(self, /, k: int, sort_keys: SortKeys) -> Expr:
        """Find the first k positions of the stable sort."""
    def shift(self, /, n: int = 1, *, fill_value: object | None = None) -> Expr:
        """Move the values to later or earlier rows."""
    def shift_left(self, y: object, /) -> Expr:
        """Shift left by y bits, or not at all if y is out of range."""
    def shift_left_checked(self, y: object, /) -> Expr:
        """Shift left by y bits, raising if y is out of range."""
    def shift_right(self, y: object, /) -> Expr:
        """Shift right by y bits, or not at all if y is out of range."""
    def shift_right_checked(self, y: object, /) -> Expr:
        """Shift right by y bits, raising if y is out of range."""
    def sign(self, /) -> Expr:
        """Give -1, 0 or 1 as a number is negative, zero or positive."""
    def sin(self, /) -> Expr:
        """Take the sine."""
    def sin_checked(self, /) -> Expr:
        """Take the sine, raising on an infinity."""
    def sinh(self, /) -> Expr:
        """Take the hyperbolic sine."""
    def sort_indices(
        self, /, sort_keys: SortKeys = (), *, null_placement: Literal["at_end", "at_start"] | None = None
    ) -> Expr:
        """Find the positions that sort an array or a table, stably."""
    def split_pattern(self, /, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False) -> Expr:
        """Cut strings at a separator."""
    def split_pattern_regex(
        self, /, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False
    ) -> Expr:
        """Cut strings at the matches of a regex."""
    def sqrt(self, /) -> Expr:
        """Take the square root, which is NaN below zero."""
    def sqrt_checked(self, /) -> Expr:
        """Take the square root, raising below zero."""
    def starts_with(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> Expr:
        """Tell which strings start with a text."""
    def stddev(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Take the square root of the variance."""
    def strftime(self, /, format: str = "%Y-%m-%dT%H:%M:%S", locale: str = "C") -> Expr:
        """Write times by a format."""
    def string_is_ascii(self, /) -> Expr:
        """Tell which strings have only ASCII characters."""
    def strptime(self, /, format: str, unit: Literal["s", "ms", "us", "ns"], error_is_null: bool = False) -> Expr:
        """Read timestamps by a format."""
    def struct_field(self, /, indices: Sequence[int | str] | int | str) -> Expr:
        """Take a field, which is null where its struct is."""
    def subsecond(self, /) -> Expr:
        """Take the fraction of the second."""
    def subtract(self, y: object, /) -> Expr:
        """Subtract, wrapping on integer overflow."""
    def subtract_checked(self, y: object, /) -> Expr:
        """Subtract, raising on integer overflow."""
    def sum(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> Expr:
        """Add up exactly, then round a float once or raise on overflow."""
    def take(self, indices: object, /, *, boundscheck: bool = True) -> Expr:
        """Pick rows by position. A null index gives a null."""
    def tan(self, /) -> Expr:
        """Take the tangent."""
    def tan_checked(self, /) -> Expr:
        """Take the tangent, raising on an infinity."""
    def tanh(self, /) -> Expr:
        """Take the hyperbolic tangent."""
    def tdigest(
        self,
        /,
        q: Sequence[object] | object = 0.5,
        *,
        delta: int = 100,
        buffer_size: int = 500,
        skip_nulls: bool = True,
        min_count: int = 0,
    ) -> Expr:
        """Find quantiles exactly, by linear interpolation."""
    def true_unless_null(self, /) -> Expr:
        """Give true for a value and null for a null."""
    def trunc(self, /) -> Expr:
        """Round towards zero to a whole number."""
    def try_cast(self, /, target_type: TypeLike = None) -> Expr:
        """Convert to another type, with null for what does not fit."""
    def unique(self, /) -> Expr:
        """List the distinct values, in order of first appearance."""
    def us_week(self, /) -> Expr:
        """Take the US week, which starts on Sunday."""
    def us_year(self, /) -> Expr:
        """Take the year that holds most of the US week."""
    def utf8_capitalize(self, /) -> Expr:
        """Raise the first character, and lower the rest."""
    def utf8_center(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad both ends to a width in code points."""
    def utf8_is_alnum(self, /) -> Expr:
        """Tell which strings are all letters and numbers, and not empty."""
    def utf8_is_alpha(self, /) -> Expr:
        """Tell which strings are all letters, and not empty."""
    def utf8_is_decimal(self, /) -> Expr:
        """Tell which strings are all decimal digits, and not empty."""
    def utf8_is_digit(self, /) -> Expr:
        """Tell which strings are all digits, such as 7 or ², and not empty."""
    def utf8_is_lower(self, /) -> Expr:
        """Tell which strings have cased letters, all in lower case."""
    def utf8_is_numeric(self, /) -> Expr:
        """Tell which strings are all numbers, such as 7, ½ or Ⅻ, and not empty."""
    def utf8_is_printable(self, /) -> Expr:
        """Tell which strings have only printable characters."""
    def utf8_is_space(self, /) -> Expr:
        """Tell which strings are all whitespace, and not empty."""
    def utf8_is_title(self, /) -> Expr:
        """Tell which strings have words, each with one leading capital."""
    def utf8_is_upper(self, /) -> Expr:
        """Tell which strings have cased letters, all in upper case."""
    def utf8_length(self, /) -> Expr:
        """Count each string's code points."""
    def utf8_lower(self, /) -> Expr:
        """Put letters in lower case."""
    def utf8_lpad(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad the start to a width in code points."""
    def utf8_ltrim(self, /, characters: str | bytes) -> Expr:
        """Drop the given code points from the start."""
    def utf8_ltrim_whitespace(self, /) -> Expr:
        """Drop whitespace from the start."""
    def utf8_normalize(self, /, form: Literal["NFC", "NFKC", "NFD", "NFKD"]) -> Expr:
        """Put strings in one of Unicode's normal forms."""
    def utf8_replace_slice(self, /, start: int, stop: int, replacement: str | bytes) -> Expr:
        """Replace a slice of code points."""
    def utf8_reverse(self, /) -> Expr:
        """Reverse the order of code points."""
    def utf8_rpad(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> Expr:
        """Pad the end to a width in code points."""
    def utf8_rtrim(self, /, characters: str | bytes) -> Expr:
        """Drop the given code points from the end."""
    def utf8_rtrim_whitespace(self, /) -> Expr:
        """Drop whitespace from the end."""
    def utf8_slice_codeunits(self, /, start: int, stop: int | None = None, step: int = 1) -> Expr:
        """Slice by code points, as Python does."""
    def utf8_split_whitespace(self, /, *, max_splits: int | None = None, reverse: bool = False) -> Expr:
        """Cut strings at runs of Unicode whitespace."""
    def utf8_swapcase(self, /) -> Expr:
        """Swap the case of letters."""
    def utf8_title(self, /) -> Expr:
        """Raise each word's first letter, and lower the rest."""
    def utf8_trim(self, /, characters: str | bytes) -> Expr:
        """Drop the given code points from both ends."""
    def utf8_trim_whitespace(self, /) -> Expr:
        """Drop whitespace from both ends."""
    def utf8_upper(self, /) -> Expr:
        """Put letters in upper case."""
    def utf8_zero_fill(self, /, width: int, padding: str | bytes = "0") -> Expr:
        """Pad the start to a width, after any sign."""
    def value_at(self, /, value_set: object) -> Expr:
        """Pick from a set by position, with null outside it."""
    def value_counts(self, /) -> Expr:
        """Count each distinct value, in order of first appearance."""
    def variance(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> Expr:
        """Take the exact variance, rounded once."""
    def week(
        self,
        /,
        *,
        week_starts_monday: bool = True,
        count_from_zero: bool = False,
        first_week_is_fully_in_year: bool = False,
    ) -> Expr:
        """Take the week of the year."""
    def weeks_between(self, end: object, /, *, count_from_zero: bool = True, week_start: int = 1) -> Expr:
        """Count the starts of weeks between two dates."""
    def winsorize(self, /, lower_limit: object, upper_limit: object) -> Expr:
        """Clip values to the nearest ones at two quantiles."""
    def xor(self, y: object, /) -> Expr:
        """Logical exclusive or."""
    def year(self, /) -> Expr:
        """Take the year."""
    def year_month_day(self, /) -> Expr:
        """Take the year, month and day, as a struct."""
    def years_between(self, end: object, /) -> Expr:
        """Count the starts of years between two dates."""
