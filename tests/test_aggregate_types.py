"""Aggregates of the rarer types, and keys that are nested."""

import math
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import exact
from support.groups import aggregate, rows_by_group

DECIMALS = [pa.decimal32(9, 2), pa.decimal64(18, 4), pa.decimal128(35, 30), pa.decimal256(73, 10)]


@pytest.mark.parametrize("dtype", DECIMALS, ids=str)
def test_decimals_of_every_width(run, rng, dtype):
    digits = [
        int("".join(map(str, rng.integers(0, 10, dtype.precision)))) * int(rng.choice([1, -1])) for _ in range(60)
    ]
    with localcontext(prec=200, rounding=ROUND_HALF_UP):
        values = [Decimal(number).scaleb(-dtype.scale) for number in digits]
        table = pa.table({"k": np.arange(61) % 3, "v": pa.array([*values, None], dtype)})
        functions = ["sum", "mean", "min", "max", "variance"]
        result = run(aggregate, table, ["k"], [("v", name) for name in functions]).to_pylist()
        whole = {f"v_{name}": run(getattr(tc, name), table["v"]).as_py() for name in functions}
        for found, group in zip([*result, whole], [values[0::3], values[1::3], values[2::3], values], strict=True):
            mean = Fraction(sum(group)) / len(group)
            assert found["v_sum"] == sum(group)
            assert found["v_mean"] == (sum(group) / len(group)).quantize(group[0])
            assert (found["v_min"], found["v_max"]) == (min(group), max(group))
            assert found["v_variance"] == float(sum((Fraction(value) - mean) ** 2 for value in group) / len(group))


@pytest.mark.parametrize("dtype", [pa.decimal128(38, 0), pa.decimal256(76, 0)], ids=str)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_decimal_sum_raises_just_past_its_type(run, dtype, sign):
    largest = sign * (10**dtype.precision - 1)
    assert run(tc.sum, pa.array([largest, largest, -largest], dtype)).as_py() == largest
    for values in ([largest, sign], [largest] * 24):
        with pytest.raises(pa.ArrowInvalid, match="overflow"):
            run(tc.sum, pa.array(values, dtype))


def test_float16(run, rng):
    halves = rng.integers(0, 0x7C00, 300).astype(np.uint16).view(np.float16) * rng.choice(np.float16([1, -1]), 300)
    for values in (halves, [math.nan, -0.0, 0.0], [math.nan], [math.inf, math.nan, -2.0]):
        array = pa.array(np.float16(values))
        for name, reference in exact.BY_NAME.items():
            assert repr(float(run(getattr(tc, name), array).as_py())) == repr(reference(array.to_pylist()))


@pytest.mark.parametrize("name", ["any", "all"])
@pytest.mark.parametrize("skip_nulls", [True, False])
def test_any_and_all_treat_nulls_as_unknown(run, name, skip_nulls):
    groups = [[True], [False], [None], [True, None], [False, None], [True, False], [None, True, False]]
    table = pa.table({"k": [k for k, group in enumerate(groups) for _ in group], "v": [v for g in groups for v in g]})
    for min_count in (0, 1, 2):
        measures = [("v", name, pc.ScalarAggregateOptions(skip_nulls=skip_nulls, min_count=min_count))]
        assert run(aggregate, table, ["k"], measures).equals(table.group_by("k", use_threads=False).aggregate(measures))


def test_struct_keys(run, rng):
    def nulls():
        return rng.random(400) < 0.2

    inner = pa.StructArray.from_arrays([pa.array(rng.integers(0, 2, 400), mask=nulls())], ["n"], mask=pa.array(nulls()))
    words = pa.array(rng.choice(["", "a", "a longer string"], 400), mask=nulls())
    fields = [inner, words, words[::-1].dictionary_encode(), pa.array(rng.choice([0.5, 2.0], 400))]
    keys = pa.StructArray.from_arrays(fields, ["inner", "word", "coded", "float"], mask=pa.array(nulls()))
    result = run(aggregate, pa.table({"k": keys}), ["k"], [([], "count_all")])
    groups = rows_by_group(pa.table({"k": [repr(key) for key in keys.to_pylist()]}), ["k"])
    assert result["k"].type == keys.type
    assert result.to_pylist() == [{"k": keys[rows[0]].as_py(), "count_all": len(rows)} for rows in groups]


def test_a_struct_with_no_fields_is_one_key(run):
    table = pa.table({"k": pa.array([{}] * 3, pa.struct([]))})
    assert run(aggregate, table, ["k"], [([], "count_all")]).to_pylist() == [{"k": {}, "count_all": 3}]


LISTS = {
    "integers": ([[], None, [0], [None], [0, 0], [0, None], [1, 2], [2, 1]], pa.list_(pa.int32())),
    "strings": (
        [["ab", ""], ["a", "b"], ["", "ab"], ["ab"], ["ab\0"], [None, "ab"], ["x" * 20]],
        pa.list_(pa.string()),
    ),
    "lists": ([[[1], [2]], [[1, 2]], [[1, 2], []], [[], [1, 2]], [None, [1, 2]]], pa.list_(pa.large_list(pa.int8()))),
    "maps": ([[("a", 1.5)], [("a", None)], [], [("b", 1.5)]], pa.map_(pa.string(), pa.float64())),
    "in structs": ([{"v": [True]}, {"v": []}, {"v": None}, None], pa.struct({"v": pa.list_(pa.bool_())})),
}


@pytest.mark.parametrize("kind", LISTS)
def test_list_keys(run, kind):
    keys, dtype = LISTS[kind]
    table = pa.table({"k": pa.array([keys[1], *keys, *keys], dtype).slice(1)})
    result = run(aggregate, table, ["k"], [([], "count_all")])
    assert result.equals(pa.table({"k": pa.array(keys, dtype), "count_all": [2] * len(keys)}))


def test_a_computed_list_key_over_files(run, tmp_path):
    pq.write_table(pa.table({"s": ["a b", "c", "a b", "a"] * 32}), tmp_path / "t.parquet", row_group_size=4)
    words = ta.col("s").split_pattern(" ")
    result = run(ta.scan_parquet(tmp_path / "t.parquet").filter(ta.col("s") != "c").group_by(words).len().collect)
    assert result.to_pydict() == {"s": [["a", "b"], ["a"]], "len": [64, 32]}
