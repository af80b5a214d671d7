"""Distinct values, of a whole column and within groups."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import generate
from support.compare import assert_same
from support.groups import aggregate, rows_by_group, values_by_group

MODES = ["only_valid", "only_null", "all"]


def types_on(device):
    return generate.ALL_TYPES if device == "cpu" else [pa.float64(), pa.string()]


def rows_of(array, rows):
    """pyarrow cannot take from views."""
    return pa.concat_arrays([array[:0], *(array[row : row + 1] for row in rows)])


def test_distinct_values_come_in_order_of_first_appearance(run, device, rng):
    for dtype in types_on(device):
        for length in (0, 1, 1025):
            array = generate.few_distinct(rng, dtype, length, 40)
            groups = rows_by_group(pa.table({"v": array}), ["v"])
            expected, chunks = rows_of(array, [rows[0] for rows in groups]), generate.chunked(rng, array)
            assert_same(run(tc.unique, chunks), expected)
            counts = run(tc.value_counts, chunks)
            assert_same(counts.field("values"), expected)
            assert counts.field("counts").to_pylist() == list(map(len, groups))
            for mode, count in zip(
                MODES, [len(groups) - expected.null_count, expected.null_count, len(groups)], strict=True
            ):
                assert run(tc.count_distinct, chunks, mode).as_py() == count


@pytest.mark.parametrize("null_encoding", ["mask", "encode"])
def test_codes_are_places_among_the_distinct_values(run, device, rng, null_encoding):
    for dtype in types_on(device):
        for length in (0, 1, 1025):
            array = generate.few_distinct(rng, dtype, length, 40)
            groups = rows_by_group(pa.table({"v": array}), ["v"])
            groups = [rows for rows in groups if null_encoding == "encode" or array[rows[0]].is_valid]
            codes = {row: code for code, rows in enumerate(groups) for row in rows}
            encoded = run(tc.dictionary_encode, array, null_encoding)
            assert encoded.indices == pa.array(map(codes.get, range(length)), pa.int32())
            assert_same(encoded.dictionary, rows_of(array, [rows[0] for rows in groups]))


def test_zeros_are_one_value_and_so_are_nans_with_the_bits_that_come_first(run):
    floats = pa.array(np.array([-0.0, -np.nan, 0.0, np.nan, 1.0]))
    assert_same(run(tc.unique, floats), floats.take([0, 1, 4]))
    assert run(tc.dictionary_encode, floats).indices.to_pylist() == [0, 1, 0, 1, 2]


def test_a_dictionary_is_distinct_by_its_values_and_stays_one(run):
    coded = pa.DictionaryArray.from_arrays(pa.array([2, 1, None, 0, 3, 2], pa.int8()), ["a", None, "b", "a"])
    unique = run(tc.unique, coded)
    assert (unique.type, unique.to_pylist()) == (coded.type, ["b", None, "a"])
    assert run(tc.value_counts, coded).field("counts").to_pylist() == [2, 2, 2]
    assert run(tc.count_distinct, coded).as_py() == 2
    assert_same(run(tc.dictionary_encode, coded), coded)


@pytest.mark.parametrize(
    "values", [[None, None], [{"a": 1}, None, {"a": None}, {"a": 1}], [[1], [], None, [1, 2], [1], []]], ids=str
)
def test_null_and_nested_values(values):
    expected = [value for row, value in enumerate(values) if value not in values[:row]]
    assert tc.unique(pa.array(values)).to_pylist() == expected
    assert tc.dictionary_encode(pa.array(values)).to_pylist() == values
    assert tc.count_distinct(pa.array(values), "all").as_py() == len(expected)


def numbered(table, calls):
    result = pa.table(aggregate(table, ["k"], calls))
    return result.rename_columns(list(map(str, range(result.num_columns))))


@pytest.mark.parametrize("groups", [1, 7, 1500])
def test_values_and_distinct_values_within_groups(run, device, rng, groups):
    for dtype in [pa.string()] if device != "cpu" else [pa.bool_(), *generate.INTEGERS, pa.string()]:
        keys = generate.few_distinct(rng, pa.int64(), 3001, 4 * groups)
        table = pa.table({"k": generate.chunked(rng, keys), "v": generate.few_distinct(rng, dtype, 3001, 5)})
        calls = [("v", name, pc.CountOptions(mode)) for mode in MODES for name in ("distinct", "count_distinct")]
        result = run(numbered, table, [("v", "list"), ("v", "count"), *calls])
        lists = values_by_group(table, ["k"], "v")
        assert result[1].type == pa.list_(dtype)
        assert result[1].to_pylist() == lists
        assert result[2].to_pylist() == [len(values) - values.count(None) for values in lists]
        for place, nulls in enumerate([{False}, {True}, {False, True}]):
            expected = [[value for value in dict.fromkeys(values) if (value is None) in nulls] for values in lists]
            assert result[3 + 2 * place].to_pylist() == expected
            assert result[4 + 2 * place].to_pylist() == list(map(len, expected))


@pytest.mark.parametrize("keys", [[], [5], [5, 5, 5], [3, 1, 2], [1, 1, 2, 3, 3], [1, 2, 1]], ids=str)
def test_keys_that_need_no_reordering_and_some_that_do(run, keys):
    table = pa.table({"k": pa.array(keys, pa.int64()), "v": pa.array(range(len(keys)), pa.int64())})
    assert run(aggregate, table, ["k"], [("v", "hash_list")])["v_list"].to_pylist() == values_by_group(
        table, ["k"], "v"
    )


def test_a_grouped_name_cannot_be_called_directly():
    with pytest.raises(NotImplementedError, match="Direct execution"):
        tc.call_function("hash_list", [ta.array([1])])


@pytest.mark.parametrize("prefix", ["", "a prefix that no two words hold "])
@pytest.mark.parametrize("distinct", [60, 600])
def test_keys_that_the_first_rows_lack_still_get_their_codes(rng, prefix, distinct):
    keys = rng.integers(0, 5, 60_000)
    keys[rng.integers(40_000, 60_000, 2 * distinct)] = rng.integers(0, distinct, 2 * distinct)
    array = generate.hide(pa.array([f"{prefix}{key}" for key in keys]), keys == 3)
    with ta.device("cpu"):
        for null_encoding in ("mask", "encode"):
            assert tc.dictionary_encode(array, null_encoding) == pc.dictionary_encode(array, null_encoding)


@pytest.mark.parametrize("dtype", [pa.int32(), pa.float64(), pa.decimal128(38, 0)], ids=str)
def test_mostly_distinct_rows_with_one_frequent_value(run, rng, dtype):
    # With a constant hash, the time grows with the square of the distinct keys.
    rows = 2000 if os.environ.get("TWINARROW_STRESS") else 70_001
    values = np.where(rng.random(rows) < 0.05, 7, rng.integers(0, 4 * rows, rows))
    array = generate.hide(pa.array(values).cast(dtype), rng.random(rows) < 0.02)
    assert_same(run(tc.unique, generate.chunked(rng, array)), pc.unique(array))
    table, calls = pa.table({"k": rng.integers(0, 3, rows, np.int8), "v": array}), [("v", "count_distinct")]
    assert_same(run(aggregate, table, ["k"], calls).sort_by("k"), table.group_by("k").aggregate(calls).sort_by("k"))
    lists = run(aggregate, table, ["v"], [("k", "list")])["k_list"]
    assert lists.to_pylist() == values_by_group(table, ["v"], "k")


@pytest.mark.parametrize("keys", [["k"], []])
@pytest.mark.parametrize("options", [{"n": 2}, {"n": 9}, {"n": 3, "min_count": 25}])
def test_each_group_has_a_list_of_its_modes(run, rng, keys, options):
    codes, values = rng.integers(0, 7, 200), rng.integers(0, 6, 200)
    table = pa.table({"k": codes, "v": pa.array(values, mask=(values == 5) | (codes == 3))})
    result = run(aggregate, table, keys, [("v", "mode", pc.ModeOptions(**options))])
    for modes, group in zip(
        result["v_mode"], values_by_group(table, keys, "v") or [table["v"].to_pylist()], strict=True
    ):
        own = pa.array(group, pa.int64())
        is_counted = pc.count(own).as_py() >= options.get("min_count", 0)
        assert modes.as_py() == (pc.mode(own, options["n"]).field("mode").to_pylist() if is_counted else None)


def test_distinct_values_of_groups_with_long_names(run, device, rng):
    rows = 500 if device == "metal-emulated" or os.environ.get("TWINARROW_STRESS") else 70_000
    names = pa.array([f"a name that is too long for key words {group}" for group in range(40)])
    table = pa.table({"k": names.take(rng.integers(0, 40, rows)), "v": rng.integers(0, rows, rows)})
    counts = [len(set(group)) for group in values_by_group(table, ["k"], "v")]
    assert run(aggregate, table, ["k"], [("v", "count_distinct")])["v_count_distinct"].to_pylist() == counts
