"""Generated from the function registry by scripts/generate.py."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from twinarrow._options import FunctionOptions as FunctionOptions
from twinarrow._registry import Function as Function
from twinarrow._registry import HashAggregateFunction as HashAggregateFunction
from twinarrow._registry import ScalarAggregateFunction as ScalarAggregateFunction
from twinarrow._registry import ScalarFunction as ScalarFunction
from twinarrow._registry import VectorFunction as VectorFunction
from twinarrow._registry import call_function as call_function
from twinarrow._registry import get_function as get_function
from twinarrow._registry import list_functions as list_functions
from twinarrow._typing import OptionsLike, SortKeys, TypeLike
from twinarrow._wrappers import bottom_k_unstable as bottom_k_unstable
from twinarrow._wrappers import cast as cast
from twinarrow._wrappers import index as index
from twinarrow._wrappers import take as take
from twinarrow._wrappers import top_k_unstable as top_k_unstable

Expression: Any
field: Any
scalar: Any
FunctionRegistry: Any
function_registry: Any
UdfContext: Any
call_tabular_function: Any
register_scalar_function: Any
register_vector_function: Any
register_aggregate_function: Any
register_tabular_function: Any
Kernel: Any
ScalarKernel: Any
VectorKernel: Any
ScalarAggregateKernel: Any
HashAggregateKernel: Any

class ArraySortOptions(FunctionOptions):
    def __init__(
        self,
        /,
        order: Literal["ascending", "descending"] = "ascending",
        *,
        null_placement: Literal["at_end", "at_start"] = "at_end",
    ) -> None: ...

class AssumeTimezoneOptions(FunctionOptions):
    def __init__(
        self,
        /,
        timezone: str,
        *,
        ambiguous: Literal["raise", "earliest", "latest"] = "raise",
        nonexistent: Literal["raise", "earliest", "latest"] = "raise",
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

class CumulativeOptions(FunctionOptions):
    def __init__(self, /, start: object | None = None, *, skip_nulls: bool = False) -> None: ...

class DayOfWeekOptions(FunctionOptions):
    def __init__(self, /, *, count_from_zero: bool = True, week_start: int = 1) -> None: ...

class DictionaryEncodeOptions(FunctionOptions):
    def __init__(self, /, null_encoding: Literal["mask", "encode"] = "mask") -> None: ...

class ElementWiseAggregateOptions(FunctionOptions):
    def __init__(self, /, *, skip_nulls: bool = True) -> None: ...

class EnsureOptions(FunctionOptions):
    def __init__(self, /, message: str) -> None: ...

class ExtractRegexOptions(FunctionOptions):
    def __init__(self, /, pattern: str | bytes) -> None: ...

class ExtractRegexSpanOptions(FunctionOptions):
    def __init__(self, /, pattern: str | bytes) -> None: ...

class FilterOptions(FunctionOptions):
    def __init__(self, /, null_selection_behavior: Literal["drop", "emit_null"] = "drop") -> None: ...

class IndexOptions(FunctionOptions):
    def __init__(self, /, value: object) -> None: ...

class InversePermutationOptions(FunctionOptions):
    def __init__(self, /, max_index: int = -1, output_type: TypeLike | None = None) -> None: ...

class JoinOptions(FunctionOptions):
    def __init__(
        self,
        /,
        null_handling: Literal["emit_null", "skip", "replace"] = "emit_null",
        null_replacement: str | bytes = "",
    ) -> None: ...

class ListFlattenOptions(FunctionOptions):
    def __init__(self, /, recursive: bool = False) -> None: ...

class ListSliceOptions(FunctionOptions):
    def __init__(
        self, /, start: int, stop: int | None = None, step: int = 1, return_fixed_size_list: bool | None = None
    ) -> None: ...

class MakeStructOptions(FunctionOptions):
    def __init__(
        self,
        /,
        field_names: Sequence[str] | str = (),
        *,
        field_nullability: Sequence[bool] | bool = (),
        field_metadata: Sequence[object] | object = (),
    ) -> None: ...

class MapLookupOptions(FunctionOptions):
    def __init__(self, /, query_key: object, occurrence: Literal["first", "last", "all"]) -> None: ...

class MatchSubstringOptions(FunctionOptions):
    def __init__(self, /, pattern: str | bytes, *, ignore_case: bool = False) -> None: ...

class ModeOptions(FunctionOptions):
    def __init__(self, /, n: int = 1, *, skip_nulls: bool = True, min_count: int = 0) -> None: ...

class NullOptions(FunctionOptions):
    def __init__(self, /, *, nan_is_null: bool = False) -> None: ...

class PadOptions(FunctionOptions):
    def __init__(self, /, width: int, padding: str | bytes = " ", lean_left_on_odd_padding: bool = True) -> None: ...

class PairwiseOptions(FunctionOptions):
    def __init__(self, /, period: int = 1) -> None: ...

class PartitionNthOptions(FunctionOptions):
    def __init__(self, /, pivot: int, *, null_placement: Literal["at_end", "at_start"] = "at_end") -> None: ...

class PivotWiderOptions(FunctionOptions):
    def __init__(
        self, /, key_names: Sequence[str] | str = (), *, unexpected_key_behavior: Literal["ignore", "raise"] = "ignore"
    ) -> None: ...

class QuantileOptions(FunctionOptions):
    def __init__(
        self,
        /,
        q: Sequence[object] | object = 0.5,
        *,
        interpolation: Literal["linear", "lower", "higher", "nearest", "midpoint"] = "linear",
        skip_nulls: bool = True,
        min_count: int = 0,
    ) -> None: ...

class QuantileValueOptions(FunctionOptions):
    def __init__(
        self, /, q: object = 0.5, interpolation: Literal["nearest", "lower", "higher", "midpoint", "linear"] = "nearest"
    ) -> None: ...

class RandomOptions(FunctionOptions):
    def __init__(self, /, *, initializer: int | str = "system") -> None: ...

class RangeOptions(FunctionOptions):
    def __init__(self, /, *, min_samples: int = 1) -> None: ...

class RangeVarianceOptions(FunctionOptions):
    def __init__(self, /, *, min_samples: int = 1, ddof: int = 1) -> None: ...

class RankOptions(FunctionOptions):
    def __init__(
        self,
        /,
        sort_keys: SortKeys = "ascending",
        *,
        null_placement: Literal["at_end", "at_start"] | None = None,
        tiebreaker: Literal["first", "min", "max", "dense"] = "first",
    ) -> None: ...

class RankQuantileOptions(FunctionOptions):
    def __init__(
        self, /, sort_keys: SortKeys = "ascending", *, null_placement: Literal["at_end", "at_start"] | None = None
    ) -> None: ...

class RankValuesOptions(FunctionOptions):
    def __init__(
        self, /, method: Literal["average", "min", "max", "dense", "ordinal"] = "average", *, descending: bool = False
    ) -> None: ...

class ReinterpretOptions(FunctionOptions):
    def __init__(self, /, target_type: TypeLike = None) -> None: ...

class ReplaceSliceOptions(FunctionOptions):
    def __init__(self, /, start: int, stop: int, replacement: str | bytes) -> None: ...

class ReplaceSubstringOptions(FunctionOptions):
    def __init__(
        self, /, pattern: str | bytes, replacement: str | bytes, *, max_replacements: int | None = None
    ) -> None: ...

class RollingOptions(FunctionOptions):
    def __init__(self, /, window_size: int, *, min_samples: int | None = None, center: bool = False) -> None: ...

class RollingVarianceOptions(FunctionOptions):
    def __init__(
        self, /, window_size: int, *, min_samples: int | None = None, center: bool = False, ddof: int = 1
    ) -> None: ...

class RoundBinaryOptions(FunctionOptions):
    def __init__(
        self,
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
    ) -> None: ...

class RoundOptions(FunctionOptions):
    def __init__(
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
    ) -> None: ...

class RoundTemporalOptions(FunctionOptions):
    def __init__(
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
    ) -> None: ...

class RoundToMultipleOptions(FunctionOptions):
    def __init__(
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
    ) -> None: ...

class RunEndEncodeOptions(FunctionOptions):
    def __init__(self, /, run_end_type: TypeLike = "int32") -> None: ...

class RunningOptions(FunctionOptions):
    def __init__(self, /, *, reverse: bool = False) -> None: ...

class ScalarAggregateOptions(FunctionOptions):
    def __init__(self, /, *, skip_nulls: bool = True, min_count: int = 1) -> None: ...

class ScaleOptions(FunctionOptions):
    def __init__(self, /, scale: int) -> None: ...

class ScatterOptions(FunctionOptions):
    def __init__(self, /, max_index: int = -1) -> None: ...

class SearchSortedOptions(FunctionOptions):
    def __init__(self, /, side: Literal["left", "right"] = "left") -> None: ...

class SelectKOptions(FunctionOptions):
    def __init__(self, /, k: int, sort_keys: SortKeys) -> None: ...

class SetLookupOptions(FunctionOptions):
    def __init__(self, /, value_set: object, *, skip_nulls: bool = False) -> None: ...

class ShiftOptions(FunctionOptions):
    def __init__(self, /, n: int = 1, *, fill_value: object | None = None) -> None: ...

class SkewOptions(FunctionOptions):
    def __init__(self, /, *, skip_nulls: bool = True, biased: bool = True, min_count: int = 0) -> None: ...

class SliceOptions(FunctionOptions):
    def __init__(self, /, start: int, stop: int | None = None, step: int = 1) -> None: ...

class SortOptions(FunctionOptions):
    def __init__(
        self, /, sort_keys: SortKeys = (), *, null_placement: Literal["at_end", "at_start"] | None = None
    ) -> None: ...

class SplitOptions(FunctionOptions):
    def __init__(self, /, *, max_splits: int | None = None, reverse: bool = False) -> None: ...

class SplitPatternOptions(FunctionOptions):
    def __init__(self, /, pattern: str | bytes, *, max_splits: int | None = None, reverse: bool = False) -> None: ...

class StrftimeOptions(FunctionOptions):
    def __init__(self, /, format: str = "%Y-%m-%dT%H:%M:%S", locale: str = "C") -> None: ...

class StrptimeOptions(FunctionOptions):
    def __init__(self, /, format: str, unit: Literal["s", "ms", "us", "ns"], error_is_null: bool = False) -> None: ...

class StructFieldOptions(FunctionOptions):
    def __init__(self, /, indices: Sequence[int | str] | int | str) -> None: ...

class TDigestOptions(FunctionOptions):
    def __init__(
        self,
        /,
        q: Sequence[object] | object = 0.5,
        *,
        delta: int = 100,
        buffer_size: int = 500,
        skip_nulls: bool = True,
        min_count: int = 0,
    ) -> None: ...

class TakeOptions(FunctionOptions):
    def __init__(self, /, *, boundscheck: bool = True) -> None: ...

class TrimOptions(FunctionOptions):
    def __init__(self, /, characters: str | bytes) -> None: ...

class TryCastOptions(FunctionOptions):
    def __init__(self, /, target_type: TypeLike = None) -> None: ...

class Utf8NormalizeOptions(FunctionOptions):
    def __init__(self, /, form: Literal["NFC", "NFKC", "NFD", "NFKD"]) -> None: ...

class ValueAtOptions(FunctionOptions):
    def __init__(self, /, value_set: object) -> None: ...

class VarianceOptions(FunctionOptions):
    def __init__(self, /, *, ddof: int = 0, skip_nulls: bool = True, min_count: int = 0) -> None: ...

class WeekOptions(FunctionOptions):
    def __init__(
        self,
        /,
        *,
        week_starts_monday: bool = True,
        count_from_zero: bool = False,
        first_week_is_fully_in_year: bool = False,
    ) -> None: ...

class WinsorizeOptions(FunctionOptions):
    def __init__(self, /, lower_limit: object, upper_limit: object) -> None: ...

class ZeroFillOptions(FunctionOptions):
    def __init__(self, /, width: int, padding: str | bytes = "0") -> None: ...

def abs(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the magnitude, wrapping on integer overflow."""

def abs_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the magnitude, raising on integer overflow."""

def acos(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse cosine."""

def acos_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse cosine, raising outside [-1, 1]."""

def acosh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse hyperbolic cosine."""

def acosh_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse hyperbolic cosine, raising below 1."""

def add(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Add, wrapping on integer overflow."""

def add_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Add, raising on integer overflow."""

def all(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell whether every value is true."""

def and_(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical and, which is null if either side is."""

def and_kleene(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical and, where false and null is false."""

def and_not(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """x and not y, which is null if either side is."""

def and_not_kleene(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """x and not y, where a false x or a true y gives false."""

def any(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell whether any value is true."""

def approximate_median(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the median exactly."""

def arg_max(array: object, /, *, memory_pool: object = None) -> Any:
    """Find where the greatest value first is. NaNs count only if there is nothing else."""

def arg_min(array: object, /, *, memory_pool: object = None) -> Any:
    """Find where the least value first is. NaNs count only if there is nothing else."""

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

def ascii_capitalize(strings: object, /, *, memory_pool: object = None) -> Any:
    """Raise the first ASCII character, and lower the rest."""

def ascii_center(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad both ends to a width in bytes."""

def ascii_is_alnum(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all ASCII letters and digits, and not empty."""

def ascii_is_alpha(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all ASCII letters, and not empty."""

def ascii_is_decimal(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all ASCII decimal digits, and not empty."""

def ascii_is_lower(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have cased ASCII letters, all in lower case."""

def ascii_is_printable(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have only printable ASCII characters."""

def ascii_is_space(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all ASCII whitespace, and not empty."""

def ascii_is_title(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have ASCII words, each with one leading capital."""

def ascii_is_upper(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have cased ASCII letters, all in upper case."""

def ascii_lower(strings: object, /, *, memory_pool: object = None) -> Any:
    """Put ASCII letters in lower case."""

def ascii_lpad(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad the start to a width in bytes."""

def ascii_ltrim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given bytes from the start."""

def ascii_ltrim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop ASCII whitespace from the start."""

def ascii_reverse(strings: object, /, *, memory_pool: object = None) -> Any:
    """Reverse strings, which must be ASCII."""

def ascii_rpad(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad the end to a width in bytes."""

def ascii_rtrim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given bytes from the end."""

def ascii_rtrim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop ASCII whitespace from the end."""

def ascii_split_whitespace(
    strings: object,
    /,
    *,
    max_splits: int | None = None,
    reverse: bool = False,
    options: SplitOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Cut strings at runs of ASCII whitespace."""

def ascii_swapcase(strings: object, /, *, memory_pool: object = None) -> Any:
    """Swap the case of ASCII letters."""

def ascii_title(strings: object, /, *, memory_pool: object = None) -> Any:
    """Raise each ASCII word's first letter, and lower the rest."""

def ascii_trim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given bytes from both ends."""

def ascii_trim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop ASCII whitespace from both ends."""

def ascii_upper(strings: object, /, *, memory_pool: object = None) -> Any:
    """Put ASCII letters in upper case."""

def asin(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse sine."""

def asin_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse sine, raising outside [-1, 1]."""

def asinh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse hyperbolic sine."""

def assume_timezone(
    timestamps: object,
    /,
    timezone: str,
    *,
    ambiguous: Literal["raise", "earliest", "latest"] = "raise",
    nonexistent: Literal["raise", "earliest", "latest"] = "raise",
    options: AssumeTimezoneOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find when a zone's clocks show these times."""

def atan(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse tangent."""

def atan2(y: object, x: object, /, *, memory_pool: object = None) -> Any:
    """Take the angle of the point (x, y)."""

def atanh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse hyperbolic tangent."""

def atanh_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the inverse hyperbolic tangent, raising outside (-1, 1)."""

def binary_join(strings: object, separator: object, /, *, memory_pool: object = None) -> Any:
    """Join each list's strings with a separator. A null among them gives a null."""

def binary_join_element_wise(
    *strings: object,
    null_handling: Literal["emit_null", "skip", "replace"] = "emit_null",
    null_replacement: str | bytes = "",
    options: JoinOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Join each row's strings, with the last argument between them."""

def binary_length(strings: object, /, *, memory_pool: object = None) -> Any:
    """Count each string's bytes."""

def binary_repeat(strings: object, num_repeats: object, /, *, memory_pool: object = None) -> Any:
    """Repeat each string."""

def binary_replace_slice(
    strings: object,
    /,
    start: int,
    stop: int,
    replacement: str | bytes,
    *,
    options: ReplaceSliceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Replace a slice of bytes."""

def binary_reverse(strings: object, /, *, memory_pool: object = None) -> Any:
    """Reverse the order of bytes."""

def binary_slice(
    strings: object,
    /,
    start: int,
    stop: int | None = None,
    step: int = 1,
    *,
    options: SliceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Slice by bytes, as Python does."""

def bit_wise_and(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Keep the bits that both integers have."""

def bit_wise_not(x: object, /, *, memory_pool: object = None) -> Any:
    """Flip every bit of an integer."""

def bit_wise_or(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Keep the bits that either integer has."""

def bit_wise_xor(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Keep the bits in which two integers differ."""

def case_when(cond: object, /, *cases: object, memory_pool: object = None) -> Any:
    """Choose the case of the first true field of cond, or else one more case, or else null."""

def ceil(x: object, /, *, memory_pool: object = None) -> Any:
    """Round up to a whole number."""

def ceil_temporal(
    timestamps: object,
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
    options: RoundTemporalOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round up to a step."""

def choose(indices: object, /, *values: object, memory_pool: object = None) -> Any:
    """Choose the argument that each index counts to."""

def coalesce(*values: object, memory_pool: object = None) -> Any:
    """Choose the first argument that is not null."""

def correlation(
    x: object,
    y: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take Pearson's correlation of the pairs with no null."""

def cos(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the cosine."""

def cos_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the cosine, raising on an infinity."""

def cosh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the hyperbolic cosine."""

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

def count_distinct(
    array: object,
    /,
    mode: Literal["only_valid", "only_null", "all"] = "only_valid",
    *,
    options: CountOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the distinct values."""

def count_substring(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the occurrences of a text that do not overlap."""

def count_substring_regex(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the matches of a regex that do not overlap."""

def covariance(
    x: object,
    y: object,
    /,
    *,
    ddof: int = 0,
    skip_nulls: bool = True,
    min_count: int = 0,
    options: VarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the covariance of the pairs with no null."""

def cum_count(
    values: object,
    /,
    *,
    reverse: bool = False,
    options: RunningOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the values so far that are not null."""

def cum_max(
    values: object,
    /,
    *,
    reverse: bool = False,
    options: RunningOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the greatest value so far, skipping nulls and NaN."""

def cum_min(
    values: object,
    /,
    *,
    reverse: bool = False,
    options: RunningOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the least value so far, skipping nulls and NaN."""

def cum_prod(
    values: object,
    /,
    *,
    reverse: bool = False,
    options: RunningOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Multiply the values so far, skipping nulls. Integers widen to 64 bits and are checked."""

def cum_sum(
    values: object,
    /,
    *,
    reverse: bool = False,
    options: RunningOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Sum the values so far, skipping nulls. Integers widen to 64 bits and are checked."""

def cumulative_max(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the greatest value so far, ignoring NaN."""

def cumulative_mean(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the exact mean of the values so far."""

def cumulative_min(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the least value so far, ignoring NaN."""

def cumulative_prod(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Multiply the values so far. Integers wrap."""

def cumulative_prod_checked(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Multiply the values so far, and raise on overflow."""

def cumulative_sum(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Sum the values so far. Integers wrap, and floats are exact."""

def cumulative_sum_checked(
    values: object,
    /,
    start: object | None = None,
    *,
    skip_nulls: bool = False,
    options: CumulativeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Sum the values so far, and raise on overflow."""

def day(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the day of the month."""

def day_of_week(
    values: object,
    /,
    *,
    count_from_zero: bool = True,
    week_start: int = 1,
    options: DayOfWeekOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the day of the week."""

def day_of_year(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the day of the year, from 1."""

def day_time_interval_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Take the differences in days and in milliseconds of the day, as an interval."""

def days_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the midnights between two dates."""

def dictionary_decode(dictionary_array: object, /, *, memory_pool: object = None) -> Any:
    """Give each row of a dictionary its value. Any other input is returned as it is."""

def dictionary_encode(
    array: object,
    /,
    null_encoding: Literal["mask", "encode"] = "mask",
    *,
    options: DictionaryEncodeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Replace each value by its place among the distinct ones."""

def divide(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Divide. Integers and decimals truncate, and raise on a zero divisor."""

def divide_checked(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Divide, raising on any zero divisor and on overflow."""

def divide_rounded(
    dividend: object,
    divisor: object,
    /,
    scale: int,
    *,
    options: ScaleOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Divide decimals or integers, rounding to a scale with ties to even."""

def drop_null(input: object, /, *, memory_pool: object = None) -> Any:
    """Keep the rows that have no null."""

def ends_with(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which strings end with a text."""

def ensure(
    values: object,
    condition: object,
    /,
    message: str,
    *,
    options: EnsureOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Give the values, raising where a condition is false."""

def equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x == y."""

def exp(exponent: object, /, *, memory_pool: object = None) -> Any:
    """Raise e to a power."""

def expm1(exponent: object, /, *, memory_pool: object = None) -> Any:
    """Raise e to a power and subtract 1, keeping the digits of a small result."""

def extract_regex(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    options: ExtractRegexOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the text of each named group of a regex."""

def extract_regex_span(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    options: ExtractRegexSpanOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the start and length of each named group of a regex."""

def fill_null(values: object, fill_value: object, /, *, memory_pool: object = None) -> Any:
    """Replace nulls, keeping the type."""

def fill_null_backward(values: object, /, *, memory_pool: object = None) -> Any:
    """Replace each null by the first value after it."""

def fill_null_forward(values: object, /, *, memory_pool: object = None) -> Any:
    """Replace each null by the last value before it."""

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

def find_substring(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the byte at which a text first occurs, or -1."""

def find_substring_regex(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the byte at which a regex first matches, or -1."""

def first(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pick the first value."""

def first_last(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pick the first and the last value."""

def floor(x: object, /, *, memory_pool: object = None) -> Any:
    """Round down to a whole number."""

def floor_temporal(
    timestamps: object,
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
    options: RoundTemporalOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round down to a step."""

def greater(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x > y."""

def greater_equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x >= y."""

def hash64(*values: object, memory_pool: object = None) -> Any:
    """Hash each row's values, nulls included, to a uint64."""

def hour(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the hour."""

def hours_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of hours between two times."""

def hypot(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Take the square root of x * x + y * y, with no overflow on the way."""

def if_else(cond: object, left: object, right: object, /, *, memory_pool: object = None) -> Any:
    """Choose left where cond is true, right where it is false, and null where it is null."""

def index_in(
    values: object,
    /,
    value_set: object,
    *,
    skip_nulls: bool = False,
    options: SetLookupOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Give each value's first position in a set, or null."""

def index_in_meta_binary(values: object, value_set: object, /, *, memory_pool: object = None) -> Any:
    """Give each value's first position in a set that is an argument, or null."""

def indices_nonzero(values: object, /, *, memory_pool: object = None) -> Any:
    """List the rows that are not zero, false or null."""

def inverse_permutation(
    indices: object,
    /,
    max_index: int = -1,
    output_type: TypeLike | None = None,
    *,
    options: InversePermutationOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Give each position the last row that has it as its index, or null."""

def invert(values: object, /, *, memory_pool: object = None) -> Any:
    """Logical not."""

def is_dst(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which timestamps are in daylight saving time."""

def is_finite(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which numbers are neither infinite nor NaN."""

def is_in(
    values: object,
    /,
    value_set: object,
    *,
    skip_nulls: bool = False,
    options: SetLookupOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which values are in a set."""

def is_in_meta_binary(values: object, value_set: object, /, *, memory_pool: object = None) -> Any:
    """Tell which values are in a set that is an argument."""

def is_inf(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which numbers are infinite."""

def is_leap_year(values: object, /, *, memory_pool: object = None) -> Any:
    """Tell which dates are in a leap year."""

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

def iso_calendar(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the ISO year, week and weekday, as a struct."""

def iso_week(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the ISO week, which starts on Monday."""

def iso_year(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the year that holds most of the ISO week."""

def kurtosis(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    biased: bool = True,
    min_count: int = 0,
    options: SkewOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the excess kurtosis."""

def last(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pick the last value."""

def less(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x < y."""

def less_equal(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Tell where x <= y."""

def list_contains(lists: object, value: object, /, *, memory_pool: object = None) -> Any:
    """Tell which lists hold a value. A null matches a null, and a NaN a NaN."""

def list_element(lists: object, index: object, /, *, memory_pool: object = None) -> Any:
    """Take one item of each list, or raise if it has none."""

def list_flatten(
    lists: object,
    /,
    recursive: bool = False,
    *,
    options: ListFlattenOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Put the items of all lists in one column."""

def list_parent_indices(lists: object, /, *, memory_pool: object = None) -> Any:
    """Give the row of the list that holds each item."""

def list_slice(
    lists: object,
    /,
    start: int,
    stop: int | None = None,
    step: int = 1,
    return_fixed_size_list: bool | None = None,
    *,
    options: ListSliceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Keep some positions of each list."""

def list_value_length(lists: object, /, *, memory_pool: object = None) -> Any:
    """Count each list's items."""

def ln(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the natural logarithm."""

def ln_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the natural logarithm, raising at zero and below."""

def local_timestamp(values: object, /, *, memory_pool: object = None) -> Any:
    """Take what the zone's clocks show."""

def log10(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base 10."""

def log10_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base 10, raising at zero and below."""

def log1p(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the natural logarithm of 1 + x."""

def log1p_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the natural logarithm of 1 + x, raising at -1 and below."""

def log2(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base 2."""

def log2_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base 2, raising at zero and below."""

def logb(x: object, b: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base b."""

def logb_checked(x: object, b: object, /, *, memory_pool: object = None) -> Any:
    """Take the logarithm in base b, raising if x or b is zero or below."""

def make_struct(
    *args: object,
    field_names: Sequence[str] | str = (),
    field_nullability: Sequence[bool] | bool = (),
    field_metadata: Sequence[object] | object = (),
    options: MakeStructOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Make a struct of the arguments."""

def map_lookup(
    container: object,
    /,
    query_key: object,
    occurrence: Literal["first", "last", "all"],
    *,
    options: MapLookupOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Give a key's value in each map, or null."""

def match_like(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which strings match a pattern of SQL's LIKE."""

def match_substring(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which strings contain a text."""

def match_substring_regex(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which strings contain a match of a regex."""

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

def max_element_wise(
    *args: object,
    skip_nulls: bool = True,
    options: ElementWiseAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Choose the greatest argument. Any number beats a NaN."""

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

def median(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the median, leaving out NaN."""

def microsecond(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the microseconds since the last millisecond."""

def microseconds_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of microseconds between two times."""

def millisecond(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the milliseconds since the last second."""

def milliseconds_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of milliseconds between two times."""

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

def min_element_wise(
    *args: object,
    skip_nulls: bool = True,
    options: ElementWiseAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Choose the least argument. Any number beats a NaN."""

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

def minute(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the minute."""

def minutes_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of minutes between two times."""

def mode(
    array: object,
    /,
    n: int = 1,
    *,
    skip_nulls: bool = True,
    min_count: int = 0,
    options: ModeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the most common values. Of those that tie, the least is first."""

def modulo(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Take the remainder that has the divisor's sign."""

def modulo_checked(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Take the modulo, raising on any zero divisor and on overflow."""

def month(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the month, from 1."""

def month_day_nano_interval_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Take the differences in months, in days of the month and in nanoseconds of the day, as an interval."""

def month_interval_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of months between two dates, as an interval."""

def multiply(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Multiply, wrapping on integer overflow."""

def multiply_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Multiply, raising on integer overflow."""

def multiply_rounded(
    x: object, y: object, /, scale: int, *, options: ScaleOptions | OptionsLike = None, memory_pool: object = None
) -> Any:
    """Multiply decimals or integers, rounding to a scale with ties to even."""

def nanosecond(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the nanoseconds since the last microsecond."""

def nanoseconds_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the nanoseconds between two times."""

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

def pairwise_diff(
    input: object, /, period: int = 1, *, options: PairwiseOptions | OptionsLike = None, memory_pool: object = None
) -> Any:
    """Subtract an earlier value from each. Integers wrap."""

def pairwise_diff_checked(
    input: object, /, period: int = 1, *, options: PairwiseOptions | OptionsLike = None, memory_pool: object = None
) -> Any:
    """Subtract an earlier value from each, and raise on overflow."""

def partition_nth_indices(
    array: object,
    /,
    pivot: int,
    *,
    null_placement: Literal["at_end", "at_start"] = "at_end",
    options: PartitionNthOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find positions that put one value in its sorted place, with the lesser ones before it."""

def pivot_wider(
    pivot_keys: object,
    pivot_values: object,
    /,
    key_names: Sequence[str] | str = (),
    *,
    unexpected_key_behavior: Literal["ignore", "raise"] = "ignore",
    options: PivotWiderOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Make a struct with each value in the field that its key names."""

def power(base: object, exponent: object, /, *, memory_pool: object = None) -> Any:
    """Raise to a power, wrapping on integer overflow."""

def power_checked(base: object, exponent: object, /, *, memory_pool: object = None) -> Any:
    """Raise to a power, raising on integer overflow."""

def product(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    min_count: int = 1,
    options: ScalarAggregateOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Multiply the values. Integers wrap."""

def quantile(
    array: object,
    /,
    q: Sequence[object] | object = 0.5,
    *,
    interpolation: Literal["linear", "lower", "higher", "nearest", "midpoint"] = "linear",
    skip_nulls: bool = True,
    min_count: int = 0,
    options: QuantileOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find quantiles, leaving out NaN."""

def quantile_value(
    array: object,
    /,
    q: object = 0.5,
    interpolation: Literal["nearest", "lower", "higher", "midpoint", "linear"] = "nearest",
    *,
    options: QuantileValueOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find a quantile as Polars does, with NaN greatest."""

def quarter(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the quarter, from 1."""

def quarters_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of quarters between two dates."""

def random(
    n: object,
    *,
    initializer: int | str = "system",
    options: RandomOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Draw n doubles evenly from 0 up to 1."""

def range_max(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    options: RangeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the greatest value of the rows whose `by` is from `lower` to `upper`."""

def range_mean(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    options: RangeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the exact mean of the rows whose `by` is from `lower` to `upper`."""

def range_min(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    options: RangeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the least value of the rows whose `by` is from `lower` to `upper`."""

def range_std(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    ddof: int = 1,
    options: RangeVarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the square root of `range_var`."""

def range_sum(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    options: RangeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Sum exactly the rows whose `by` is from `lower` to `upper`."""

def range_var(
    values: object,
    by: object,
    lower: object,
    upper: object,
    /,
    *,
    min_samples: int = 1,
    ddof: int = 1,
    options: RangeVarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the exact variance of the rows whose `by` is from `lower` to `upper`."""

def rank(
    input: object,
    /,
    sort_keys: SortKeys = "ascending",
    *,
    null_placement: Literal["at_end", "at_start"] | None = None,
    tiebreaker: Literal["first", "min", "max", "dense"] = "first",
    options: RankOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Number the rows from 1 in sorted order, nulls included."""

def rank_normal(
    input: object,
    /,
    sort_keys: SortKeys = "ascending",
    *,
    null_placement: Literal["at_end", "at_start"] | None = None,
    options: RankQuantileOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the standard normal value at each row's quantile rank."""

def rank_quantile(
    input: object,
    /,
    sort_keys: SortKeys = "ascending",
    *,
    null_placement: Literal["at_end", "at_start"] | None = None,
    options: RankQuantileOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the share of rows that sort earlier, counting ties as half."""

def rank_values(
    input: object,
    /,
    method: Literal["average", "min", "max", "dense", "ordinal"] = "average",
    *,
    descending: bool = False,
    options: RankValuesOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Rank as Polars does: null stays null, and NaN is greatest."""

def reinterpret(
    input: object,
    /,
    target_type: TypeLike = None,
    *,
    options: ReinterpretOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the same bits, or a decimal's digits, as another type."""

def remainder(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Take the remainder that has the dividend's sign."""

def remainder_checked(dividend: object, divisor: object, /, *, memory_pool: object = None) -> Any:
    """Take the remainder, raising on any zero divisor and on overflow."""

def replace_substring(
    strings: object,
    /,
    pattern: str | bytes,
    replacement: str | bytes,
    *,
    max_replacements: int | None = None,
    options: ReplaceSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Replace the occurrences of a text."""

def replace_substring_regex(
    strings: object,
    /,
    pattern: str | bytes,
    replacement: str | bytes,
    *,
    max_replacements: int | None = None,
    options: ReplaceSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Replace the matches of a regex, perhaps by groups."""

def replace_with_mask(values: object, mask: object, replacements: object, /, *, memory_pool: object = None) -> Any:
    """Put the next replacement where the mask is true, and null where it is null."""

def rolling_max(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    options: RollingOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find each window's greatest value, or NaN if it has one."""

def rolling_mean(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    options: RollingOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find each window's exact mean."""

def rolling_min(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    options: RollingOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find each window's least value, or NaN if it has one."""

def rolling_std(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    ddof: int = 1,
    options: RollingVarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the square root of each window's exact variance."""

def rolling_sum(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    options: RollingOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Sum each window exactly. Integers widen to 64 bits and are checked."""

def rolling_var(
    values: object,
    /,
    window_size: int,
    *,
    min_samples: int | None = None,
    center: bool = False,
    ddof: int = 1,
    options: RollingVarianceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find each window's exact variance."""

def round(
    x: object,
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
    *,
    options: RoundOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round to a number of digits after the point."""

def round_binary(
    x: object,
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
    *,
    options: RoundBinaryOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round to s digits after the point."""

def round_temporal(
    timestamps: object,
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
    options: RoundTemporalOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round to the nearest step, with ties going up."""

def round_to_multiple(
    x: object,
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
    *,
    options: RoundToMultipleOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Round to a multiple of a number."""

def run_end_decode(array: object, /, *, memory_pool: object = None) -> Any:
    """Give each row of a run its value."""

def run_end_encode(
    array: object,
    /,
    run_end_type: TypeLike = "int32",
    *,
    options: RunEndEncodeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Store each run of identical values once."""

def scatter(
    values: object,
    indices: object,
    /,
    max_index: int = -1,
    *,
    options: ScatterOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Put each value at its index. The last of several wins, and other positions are null."""

def search_sorted(
    values: object,
    needles: object,
    /,
    side: Literal["left", "right"] = "left",
    *,
    options: SearchSortedOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find where needles belong in ascending values."""

def second(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the second."""

def seconds_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of seconds between two times."""

def select_k_unstable(
    input: object,
    /,
    k: int,
    sort_keys: SortKeys,
    *,
    options: SelectKOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the first k positions of the stable sort."""

def shift(
    values: object,
    /,
    n: int = 1,
    *,
    fill_value: object | None = None,
    options: ShiftOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Move the values to later or earlier rows."""

def shift_left(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Shift left by y bits, or not at all if y is out of range."""

def shift_left_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Shift left by y bits, raising if y is out of range."""

def shift_right(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Shift right by y bits, or not at all if y is out of range."""

def shift_right_checked(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Shift right by y bits, raising if y is out of range."""

def sign(x: object, /, *, memory_pool: object = None) -> Any:
    """Give -1, 0 or 1 as a number is negative, zero or positive."""

def sin(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the sine."""

def sin_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the sine, raising on an infinity."""

def sinh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the hyperbolic sine."""

def skew(
    array: object,
    /,
    *,
    skip_nulls: bool = True,
    biased: bool = True,
    min_count: int = 0,
    options: SkewOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the skewness."""

def sort_indices(
    input: object,
    /,
    sort_keys: SortKeys = (),
    *,
    null_placement: Literal["at_end", "at_start"] | None = None,
    options: SortOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find the positions that sort an array or a table, stably."""

def split_pattern(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    max_splits: int | None = None,
    reverse: bool = False,
    options: SplitPatternOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Cut strings at a separator."""

def split_pattern_regex(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    max_splits: int | None = None,
    reverse: bool = False,
    options: SplitPatternOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Cut strings at the matches of a regex."""

def sqrt(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the square root, which is NaN below zero."""

def sqrt_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the square root, raising below zero."""

def starts_with(
    strings: object,
    /,
    pattern: str | bytes,
    *,
    ignore_case: bool = False,
    options: MatchSubstringOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Tell which strings start with a text."""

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

def strftime(
    timestamps: object,
    /,
    format: str = "%Y-%m-%dT%H:%M:%S",
    locale: str = "C",
    *,
    options: StrftimeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Write times by a format."""

def string_is_ascii(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have only ASCII characters."""

def strptime(
    strings: object,
    /,
    format: str,
    unit: Literal["s", "ms", "us", "ns"],
    error_is_null: bool = False,
    *,
    options: StrptimeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Read timestamps by a format."""

def struct_field(
    values: object,
    /,
    indices: Sequence[int | str] | int | str,
    *,
    options: StructFieldOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take a field, which is null where its struct is."""

def subsecond(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the fraction of the second."""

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

def tan(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the tangent."""

def tan_checked(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the tangent, raising on an infinity."""

def tanh(x: object, /, *, memory_pool: object = None) -> Any:
    """Take the hyperbolic tangent."""

def tdigest(
    array: object,
    /,
    q: Sequence[object] | object = 0.5,
    *,
    delta: int = 100,
    buffer_size: int = 500,
    skip_nulls: bool = True,
    min_count: int = 0,
    options: TDigestOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Find quantiles exactly, by linear interpolation."""

def true_unless_null(values: object, /, *, memory_pool: object = None) -> Any:
    """Give true for a value and null for a null."""

def trunc(x: object, /, *, memory_pool: object = None) -> Any:
    """Round towards zero to a whole number."""

def try_cast(
    input: object,
    /,
    target_type: TypeLike = None,
    *,
    options: TryCastOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Convert to another type, with null for what does not fit."""

def unique(array: object, /, *, memory_pool: object = None) -> Any:
    """List the distinct values, in order of first appearance."""

def us_week(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the US week, which starts on Sunday."""

def us_year(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the year that holds most of the US week."""

def utf8_capitalize(strings: object, /, *, memory_pool: object = None) -> Any:
    """Raise the first character, and lower the rest."""

def utf8_center(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad both ends to a width in code points."""

def utf8_is_alnum(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all letters and numbers, and not empty."""

def utf8_is_alpha(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all letters, and not empty."""

def utf8_is_decimal(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all decimal digits, and not empty."""

def utf8_is_digit(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all digits, such as 7 or ², and not empty."""

def utf8_is_lower(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have cased letters, all in lower case."""

def utf8_is_numeric(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all numbers, such as 7, ½ or Ⅻ, and not empty."""

def utf8_is_printable(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have only printable characters."""

def utf8_is_space(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings are all whitespace, and not empty."""

def utf8_is_title(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have words, each with one leading capital."""

def utf8_is_upper(strings: object, /, *, memory_pool: object = None) -> Any:
    """Tell which strings have cased letters, all in upper case."""

def utf8_length(strings: object, /, *, memory_pool: object = None) -> Any:
    """Count each string's code points."""

def utf8_lower(strings: object, /, *, memory_pool: object = None) -> Any:
    """Put letters in lower case."""

def utf8_lpad(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad the start to a width in code points."""

def utf8_ltrim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given code points from the start."""

def utf8_ltrim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop whitespace from the start."""

def utf8_normalize(
    strings: object,
    /,
    form: Literal["NFC", "NFKC", "NFD", "NFKD"],
    *,
    options: Utf8NormalizeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Put strings in one of Unicode's normal forms."""

def utf8_replace_slice(
    strings: object,
    /,
    start: int,
    stop: int,
    replacement: str | bytes,
    *,
    options: ReplaceSliceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Replace a slice of code points."""

def utf8_reverse(strings: object, /, *, memory_pool: object = None) -> Any:
    """Reverse the order of code points."""

def utf8_rpad(
    strings: object,
    /,
    width: int,
    padding: str | bytes = " ",
    lean_left_on_odd_padding: bool = True,
    *,
    options: PadOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad the end to a width in code points."""

def utf8_rtrim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given code points from the end."""

def utf8_rtrim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop whitespace from the end."""

def utf8_slice_codeunits(
    strings: object,
    /,
    start: int,
    stop: int | None = None,
    step: int = 1,
    *,
    options: SliceOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Slice by code points, as Python does."""

def utf8_split_whitespace(
    strings: object,
    /,
    *,
    max_splits: int | None = None,
    reverse: bool = False,
    options: SplitOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Cut strings at runs of Unicode whitespace."""

def utf8_swapcase(strings: object, /, *, memory_pool: object = None) -> Any:
    """Swap the case of letters."""

def utf8_title(strings: object, /, *, memory_pool: object = None) -> Any:
    """Raise each word's first letter, and lower the rest."""

def utf8_trim(
    strings: object,
    /,
    characters: str | bytes,
    *,
    options: TrimOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Drop the given code points from both ends."""

def utf8_trim_whitespace(strings: object, /, *, memory_pool: object = None) -> Any:
    """Drop whitespace from both ends."""

def utf8_upper(strings: object, /, *, memory_pool: object = None) -> Any:
    """Put letters in upper case."""

def utf8_zero_fill(
    strings: object,
    /,
    width: int,
    padding: str | bytes = "0",
    *,
    options: ZeroFillOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Pad the start to a width, after any sign."""

def value_at(
    indices: object, /, value_set: object, *, options: ValueAtOptions | OptionsLike = None, memory_pool: object = None
) -> Any:
    """Pick from a set by position, with null outside it."""

def value_counts(array: object, /, *, memory_pool: object = None) -> Any:
    """Count each distinct value, in order of first appearance."""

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

def week(
    values: object,
    /,
    *,
    week_starts_monday: bool = True,
    count_from_zero: bool = False,
    first_week_is_fully_in_year: bool = False,
    options: WeekOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Take the week of the year."""

def weeks_between(
    start: object,
    end: object,
    /,
    *,
    count_from_zero: bool = True,
    week_start: int = 1,
    options: DayOfWeekOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Count the starts of weeks between two dates."""

def winsorize(
    array: object,
    /,
    lower_limit: object,
    upper_limit: object,
    *,
    options: WinsorizeOptions | OptionsLike = None,
    memory_pool: object = None,
) -> Any:
    """Clip values to the nearest ones at two quantiles."""

def xor(x: object, y: object, /, *, memory_pool: object = None) -> Any:
    """Logical exclusive or."""

def year(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the year."""

def year_month_day(values: object, /, *, memory_pool: object = None) -> Any:
    """Take the year, month and day, as a struct."""

def years_between(start: object, end: object, /, *, memory_pool: object = None) -> Any:
    """Count the starts of years between two dates."""

utf8_zfill = utf8_zero_fill
