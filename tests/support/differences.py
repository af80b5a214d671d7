"""The differences from pyarrow that the generated cases meet. Each is keyed by words from docs/differences.md."""

import numpy as np
import pyarrow as pa
from pyarrow import types

CHOICES = ("if_else", "case_when", "coalesce")


def _raises(outcome, words):
    return isinstance(outcome, Exception) and words in str(outcome)


def _gives(outcome, kind):
    return isinstance(outcome, pa.Array) and kind(outcome.type)


def _rounds_times(case):
    return case.function.endswith("_temporal")


def _close(ours, theirs):
    return np.allclose(*(side.to_numpy(zero_copy_only=False) for side in (ours, theirs)), rtol=1e-6, equal_nan=True)


def _same_values(ours, theirs):
    return isinstance(ours, pa.Array) and ours.to_pylist() == theirs.to_pylist()


DIFFERENCES = {
    "`cast` between a decimal and a float": lambda case, ours, theirs: (
        any(map(types.is_decimal, case.types))
        and _gives(ours, types.is_floating)
        and (case.flavour == "varied" or _close(ours, theirs))
    ),
    "Unsafe `cast` of a float that is NaN or out of an integer's range": lambda case, ours, theirs: (
        case.flavour == "varied"
        and case.keywords.get("safe") is False
        and types.is_floating(case.types[0])
        and _gives(ours, types.is_integer)
    ),
    "Unsafe `cast` of a decimal to one with too few whole digits": lambda case, ours, theirs: (
        case.keywords.get("safe") is False and _raises(ours, "does not fit in precision")
    ),
    "`cast` of a list view to a list": lambda case, ours, theirs: (
        case.function == "cast" and types.is_list_view(case.types[0]) and isinstance(ours, pa.Array)
    ),
    "`cast` of a dictionary to the null type": lambda case, ours, theirs: _raises(ours, "from string to null"),
    "Comparing a `uint64` past 2^63 with a signed integer": lambda case, ours, theirs: (
        case.types[0] == pa.uint64() and _raises(theirs, "not in range") and _gives(ours, types.is_boolean)
    ),
    "A time of day rounded up to midnight": lambda case, ours, theirs: (
        _rounds_times(case) and types.is_time(case.types[0]) and ours.equals(pa.array(theirs.to_pylist(), theirs.type))
    ),
    "Rounding to a local time that the clocks showed twice": lambda case, ours, theirs: (
        _rounds_times(case) and _raises(theirs, "ambiguous") and isinstance(ours, pa.Array)
    ),
    "`round_temporal` to months or years in a zone": lambda case, ours, theirs: (
        case.function == "round_temporal"
        and getattr(case.types[0], "tz", None)
        and case.keywords.get("unit") in ("month", "quarter", "year")
    ),
    "`ceil_temporal` of the first instant of a month": lambda case, ours, theirs: (
        case.function == "ceil_temporal"
        and types.is_date(case.types[0])
        and case.keywords.get("unit") in ("month", "quarter", "year")
    ),
    "skips nulls, of a row with only nulls": lambda case, ours, theirs: (
        case.keywords.get("null_handling") == "skip"
        and [row for row in ours.to_pylist() if row] == [row for row in theirs.to_pylist() if row]
    ),
    "that cuts a string's character": lambda case, ours, theirs: _raises(ours, "cut in two"),
    "`coalesce` of dictionary arrays": lambda case, ours, theirs: (
        case.function in CHOICES and _gives(theirs, types.is_dictionary) and _same_values(ours, theirs)
    ),
    "A dictionary scalar": lambda case, ours, theirs: (
        case.ends_in_scalar and types.is_dictionary(case.types[-1]) and _same_values(ours, theirs)
    ),
    "`coalesce` of two decimal32 or decimal64": lambda case, ours, theirs: (
        case.function in CHOICES and _gives(theirs, types.is_decimal128) and _same_values(ours, theirs)
    ),
    "`round_binary` of the null type": lambda case, ours, theirs: _raises(
        ours, "'round_binary' has no kernel matching input types (null"
    ),
}


def is_documented(case, ours, theirs):
    return any(explains(case, ours, theirs) for explains in DIFFERENCES.values())
