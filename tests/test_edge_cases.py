"""Inputs on which Arrow engines have given wrong answers, and then the kinds of fault that cut across functions.

Slice offsets and chunks are shapes in `support.columnar`, and each row-wise kind is in the tests of its own family.
"""

import math
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import to_arrow

NULL_AMONG_VALUES = pa.DictionaryArray.from_arrays([1, 1, 0, 2, 1], ["fig", None, "yam"])
NULL_DICTIONARY = pa.DictionaryArray.from_arrays(pa.array([1, None, 0, 1], pa.int8()), pa.nulls(2))
SPARSE_FLAGS = pa.chunked_array([[False], [None] * 5000, [True, None]], pa.bool_())
VIEWS = pa.array(["lane az", "lane by", "lane a"], pa.string_view())
TRUNCATING = {"target_type": pa.decimal128(20, 4), "allow_decimal_truncate": True}


def grouped(values, function, keys=None):
    table = ta.table({"k": [0] * len(values) if keys is None else keys, "v": values})
    return table.group_by("k").aggregate([("v", function)])[f"v_{function}"]


def self_join(keys):
    table = ta.table({"k": keys})
    return table.join(table, "k", join_type="inner").num_rows


def decimals(scale, *texts):
    return pa.array(map(Decimal, texts), pa.decimal128(5, scale))


CASES = {
    "slice offset under winsorize": (
        lambda: tc.winsorize(pa.array([None, 9.0, None, 3.0, None, 5.0, 8.0])[3:], lower_limit=0.0, upper_limit=1.0),
        [3.0, None, 5.0, 8.0],
    ),
    "slice offset under min": (lambda: tc.min(pa.array([-50, None, None, 12, None, 6, 30])[3:]), 6),
    "chunked booleans": (lambda: tc.sum(tc.fill_null_forward(SPARSE_FLAGS)), 2),
    "no chunks": (lambda: tc.indices_nonzero(pa.chunked_array([], pa.int16())), []),
    "null among a dictionary's values": (lambda: tc.count(NULL_AMONG_VALUES), 2),
    "dictionary of the null type": (lambda: tc.count(NULL_DICTIONARY), 0),
    "inline views": (lambda: tc.less(VIEWS, pa.scalar("lane ba", pa.string_view())), [True, False, True]),
    "negative zero as a key": (lambda: ta.table({"k": [0.0, -0.0, -0.0, 7.0]}).group_by("k").aggregate([]).num_rows, 2),
    "identity of max": (lambda: tc.cumulative_max(pa.array([-8.5, -9.0, -0.25])), [-8.5, -8.5, -0.25]),
    "two casts": (lambda: tc.cast(tc.cast(pa.array([512, 0, -300]), pa.bool_()), pa.int8()), [1, 0, 1]),
    "float to decimal": (lambda: tc.cast(pa.array([123456792.0], pa.float32()), pa.decimal128(38, 20)), [123456792]),
    "long decimal text": (
        lambda: tc.cast(pa.array(["2." + "1" * 60]), options=tc.CastOptions(**TRUNCATING)),
        [Decimal("2.1111")],
    ),
    "decimals of two scales": (
        lambda: tc.greater(decimals(1, "2.5", "0.3"), decimals(3, "1.125", "1.125")),
        [True, False],
    ),
    "before 1970": (
        lambda: tc.cast(pa.array([-1, -86400001], pa.timestamp("ms")), pa.date32()),
        [date(1969, 12, 31), date(1969, 12, 30)],
    ),
    "unit of time": (
        lambda: tc.floor_temporal(pa.array([datetime(2011, 5, 19, 7, 8, 9)], pa.timestamp("ms")), unit="month"),
        [datetime(2011, 5, 1)],
    ),
    "daylight saving after 2037": (
        lambda: tc.hour(pa.array([2351412000000], pa.timestamp("ms", "Europe/Madrid"))),
        [12],
    ),
    "slice of wide characters": (
        lambda: tc.utf8_slice_codeunits(pa.array(["x\U0001f332yéz中w"]), 1, None, 2),
        ["\U0001f332é中"],
    ),
    "regex on empty text": (lambda: tc.match_substring_regex(pa.array(["", "k", None]), "q*"), [True, True, None]),
    "regex anchor and newline": (lambda: tc.replace_substring_regex(pa.array(["up\nup"]), "^up", "_"), ["_\nup"]),
    "regex word boundary": (lambda: tc.match_substring_regex(pa.array(["café"]), r"caf\b"), [True]),
    "variance of huge values": (lambda: grouped(pa.chunked_array([[1.5e308], [1.5e308]]), "variance"), [0.0]),
    "quantile on a tie": (lambda: tc.quantile(pa.array([10.0, 70.0]), 0.5, interpolation="nearest"), [10.0]),
    "null struct as a join key": (lambda: self_join(pa.array([None, {"p": 3}, None])), 1),
}


def listed(result):
    result = to_arrow(result)
    return (
        result.as_py() if isinstance(result, pa.Scalar) else result if isinstance(result, int) else result.to_pylist()
    )


@pytest.mark.parametrize("name", CASES)
def test_an_input_gives_its_right_value(device, name):
    call, expected = CASES[name]
    assert listed(call()) == expected


@pytest.mark.parametrize("total", [tc.sum, tc.cumulative_sum_checked, lambda values: grouped(values, "sum")])
def test_a_total_that_does_not_fit_raises(device, total):
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        total(pa.array([2**63 - 5, 3, 9]))


COUNTS_OF_KEYS = {
    "unique": lambda keys: len(tc.unique(keys)),
    "value_counts": lambda keys: len(tc.value_counts(keys)),
    "dictionary_encode": lambda keys: len(tc.dictionary_encode(keys).dictionary),
    "count_distinct": lambda keys: tc.count_distinct(keys).as_py(),
    "mode": lambda keys: len(tc.mode(keys, n=9)),
    "rank": lambda keys: tc.max(tc.rank(keys, tiebreaker="dense")).as_py(),
    "group_by": lambda keys: len(grouped(keys, "count", keys)),
    "grouped count_distinct": lambda keys: grouped(keys, "count_distinct").to_pylist()[0],
    "join": lambda keys: len(keys) ** 2 // self_join(keys),
}


@pytest.mark.parametrize("name", COUNTS_OF_KEYS)
def test_both_zeros_are_one_key_and_so_are_all_nans(name):
    assert COUNTS_OF_KEYS[name](pa.array([0.0, math.nan, -0.0, -math.nan])) == 2


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", [pa.int8(), pa.int64(), pa.float32(), pa.float64()], ids=str)
def test_no_extreme_starts_from_zero(dtype, sign):
    values = pa.array([8 * sign, None, 9 * sign], dtype)
    for name, expected in (("min", min(8 * sign, 9 * sign)), ("max", max(8 * sign, 9 * sign))):
        running = tc.call_function(f"cumulative_{name}", [values], {"skip_nulls": True})
        rolling = tc.call_function(f"rolling_{name}", [values], {"window_size": 3, "min_samples": 1})
        found = [tc.call_function(name, [values]), running[-1], rolling[-1], pa.array(grouped(values, name))[0]]
        assert [value.as_py() for value in found] == [expected] * 4


OF_ONE_ARRAY = """count count_distinct drop_null fill_null_backward fill_null_forward first_last is_null min_max rank
sort_indices unique value_counts"""


@pytest.mark.parametrize("name", OF_ONE_ARRAY.split())
@pytest.mark.parametrize("values", [NULL_AMONG_VALUES, NULL_DICTIONARY], ids=["strings", "nulls"])
def test_a_null_among_a_dictionarys_values_is_a_null(values, name):
    assert listed(tc.call_function(name, [values])) == listed(tc.call_function(name, [values.dictionary_decode()]))


@pytest.mark.parametrize(
    "keys", [NULL_AMONG_VALUES[:4], pa.array([None, None, {"p": 3}, {"p": 4}])], ids=["dictionary", "struct"]
)
def test_null_keys_group_together_and_join_nothing(keys):
    assert (grouped([1, 1, 1, 1], "sum", keys).to_pylist(), self_join(keys)) == ([2, 1, 1], 2)
