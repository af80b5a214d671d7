"""Every vector, aggregate and grouped function against pyarrow, for each type that pyarrow takes and each option.

The CPU answers every case. Another device repeats one of each function, since each costs it several compiles, or all of
them with TWINARROW_TEST_EVERY_CASE=1. The selftest and each family's own tests hold devices to more.
"""

import math
import os
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.columnar import SHAPES, cases
from support.compare import assert_same
from support.differences import COLUMNAR_DIFFERENCES

pytestmark = pytest.mark.filterwarnings("ignore:Specifying null_placement")

NAMES = [name for name in pc.list_functions() if pc.get_function(name).kind != "scalar"]
NAMES = [name for name in NAMES if name not in ("cast", "count_all")]
# pyarrow rounds these floats along the way. The tests of exact aggregates hold them to the last bit.
ROUNDED = re.compile(
    r"(hash_|cumulative_)?(sum|mean|prod|product|variance|stddev|skew|kurtosis)(_checked)?|rank_normal"
)

CRASHES = {
    "list_parent_indices": pa.types.is_map,
    "hash_distinct": lambda dtype: pa.types.is_dictionary(dtype) or pa.types.is_null(dtype),
}


def attempt(case, library):
    if library is pc and case.function in CRASHES and CRASHES[case.function](case.dtype):
        return NotImplementedError("it would abort the process")
    try:
        return case.call(library)
    except (pa.ArrowException, TypeError, ValueError) as error:
        return error


def compare(case, ours, theirs):
    if isinstance(theirs, Exception):
        assert isinstance(ours, type(theirs)), f"pyarrow raises {theirs!r}, and twinarrow gives {str(ours)[:60]!r}"
        return
    assert not isinstance(ours, Exception), f"raises {ours!r}"
    assert ours.type == theirs.type, f"the type is {ours.type}, not {theirs.type}"
    assert type(ours) is type(theirs), f"the class is {type(ours).__name__}, not {type(theirs).__name__}"
    ours, theirs = (settled(case, side) for side in (ours, theirs))
    tolerance = (1e-4 if case.dtype in (pa.float32(), pa.float16()) else 1e-9) * bool(ROUNDED.fullmatch(case.function))
    assert same(ours, theirs, tolerance), f"{str(ours)[:200]} is not {str(theirs)[:200]}"


def settled(case, result):
    """The result as Python's values, less what pyarrow leaves open: the order of ties, and which row is `one`."""
    values = listed(result)
    if case.function in ("select_k_unstable", "partition_nth_indices"):
        rows = listed(case.arguments[0])
        chosen = [rows[row] for row in values]
        if case.function == "select_k_unstable":
            return [row["id"] if isinstance(row, dict) else row for row in chosen]
        pivot = case.keywords["pivot"]
        return [sorted(map(repr, part)) for part in (chosen[:pivot], chosen[pivot : pivot + 1], chosen[pivot + 1 :])]
    if case.function == "hash_distinct":
        return [sorted(map(repr, group)) for group in values]
    if case.function == "hash_one":
        return [value is None for value in values]
    return values


def listed(result):
    return result.as_py() if isinstance(result, pa.Scalar) else result.to_pylist()


def same(ours, theirs, tolerance):
    if isinstance(ours, float) and isinstance(theirs, float):
        is_close = tolerance and math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance)
        return is_close or repr(ours) == repr(theirs)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return same(list(ours.values()), list(theirs.values()), tolerance)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(same(*pair, tolerance) for pair in zip(ours, theirs, strict=True))
    return ours == theirs


@cache
def survey(name):
    """The cases that both libraries answer, and the disagreements."""
    answered, disagreed = [], []
    for shapes in cases(tc.get_function(name).declaration):
        outcomes = [(case, attempt(case, pc)) for case in shapes]
        # pyarrow does not take this type or these options, though it may pass over an input with no values.
        is_refused = all(isinstance(theirs, Exception) for case, theirs in outcomes if case.shape in (*SHAPES, "full"))
        for case, theirs in outcomes:
            with ta.device("cpu"):
                ours = attempt(case, tc)
            if is_refused or isinstance(theirs, NotImplementedError):
                continue
            try:
                compare(case, ours, theirs)
            except AssertionError as difference:
                if not any(explains(case, ours, theirs) for explains in COLUMNAR_DIFFERENCES.values()):
                    disagreed.append((case, str(difference).partition("\n")[0]))
            if not isinstance(ours, Exception):
                answered.append(case)
    return answered, disagreed


@pytest.mark.parametrize("name", NAMES)
def test_a_function_agrees_with_pyarrow(name):
    answered, disagreed = survey(name)
    assert [f"{case}: {difference}" for case, difference in disagreed] == []
    assert answered, "it has no case: add samples of its options to the selftest, or its arguments to support.columnar"


def chosen(name):
    """The cases that a GPU repeats. Functions that are alike choose different types."""
    answered = [case for case in survey(name)[0] if case.shape in ("varied", "chunked")]
    answered.sort(key=lambda case: zlib.crc32(str(case).encode()))
    return answered if os.environ.get("TWINARROW_TEST_EVERY_CASE") else answered[:1]


def test_every_function_has_the_same_bits_on_every_device(device):
    def check(case):
        with ta.device(device):
            found = case.call(tc)
        with ta.device("cpu"):
            assert_same(found, case.call(tc), str(case))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check, [case for name in NAMES for case in chosen(name)]))
