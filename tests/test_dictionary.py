"""A dictionary column means its decoded values, however they are encoded."""

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import column, mask
from support.groups import aggregate
from support.reference import expect

# Unsorted, with a repeated value and a null.
FRUIT = pa.array(["yam", "fig", None, "a pomegranate, quartered", "fig", ""])


def encoded(rng, dictionary, index_type=None):
    indices = column(rng, index_type or pa.int32(), within=(0, len(dictionary) - 1))
    return pa.DictionaryArray.from_arrays(indices, dictionary)


def decoded(values):
    return values.cast(values.type.value_type)


@pytest.mark.parametrize("index_type", [pa.int8(), pa.uint16(), pa.int32(), pa.int64()], ids=str)
def test_round_trip_and_comparison(run, rng, index_type):
    x = encoded(rng, FRUIT, index_type)
    assert_same(run(ta.array, x), x)
    assert_same(run(tc.equal, x, "fig"), expect("equal", decoded(x), "fig"))


def test_two_different_dictionaries_compare_by_value(run, rng):
    a, b = encoded(rng, FRUIT), encoded(rng, pa.array(["fig", "zucchini", "yam"]))
    assert_same(run(tc.less, a, b), expect("less", decoded(a), decoded(b)))


def test_arithmetic_decodes(run, rng):
    x = encoded(rng, pa.array([5, None, -7]))
    assert_same(run(tc.multiply, x, 3), expect("multiply", decoded(x), 3))


def test_an_unused_entry_cannot_overflow(run):
    x = pa.DictionaryArray.from_arrays([1, 1], [2**63 - 1, 4])
    assert run(tc.add_checked, x, 1).to_pylist() == [5, 5]


def test_filter_and_take_keep_the_encoding(run, rng):
    x, keep, indices = encoded(rng, FRUIT), mask(rng, 1025), column(rng, pa.int32(), within=(0, 1024))
    assert_same(run(tc.filter, x, keep), expect("filter", x, keep))
    assert_same(run(tc.take, x, indices), expect("take", x, indices))


def test_sorting_goes_by_value(run, rng):
    x = encoded(rng, FRUIT)
    assert_same(run(tc.sort_indices, x), expect("sort_indices", decoded(x)))


def test_grouping_goes_by_value_across_chunks(run, rng):
    keys = pa.chunked_array([encoded(rng, FRUIT), encoded(rng, pa.array(["kale", "fig"]))])
    values = column(rng, pa.int32(), len(keys))
    result = run(aggregate, pa.table({"k": keys, "v": values}), ["k"], [("v", "sum")])
    expected = run(aggregate, pa.table({"k": decoded(keys), "v": values}), ["k"], [("v", "sum")])
    assert result.to_pydict() == expected.to_pydict()


@pytest.mark.parametrize("values", [["yam", "fig", "unused", ""], ["fig", "yam", "unused", "fig"], FRUIT.to_pylist()])
def test_many_rows_group_by_value_and_keep_their_dictionary(run, rng, values):
    size = 33_000
    codes = pa.array(rng.choice([3, 0, 1], size), pa.int8(), mask=rng.random(size) < 0.1)
    keys = pa.DictionaryArray.from_arrays(codes, values, ordered=True).slice(5)
    table = pa.table({"k": keys, "v": rng.integers(0, 99, len(keys))})
    plain = table.set_column(0, "k", decoded(keys))
    for calls in [("v", "sum")], [("v", "count_distinct")]:
        result = run(aggregate, table, ["k"], calls)
        assert result.to_pydict() == run(aggregate, plain, ["k"], calls).to_pydict()
        assert (result["k"].type, result["k"].chunk(0).dictionary) == (keys.type, keys.dictionary)
    assert run(tc.unique, keys).equals(result["k"].chunk(0))
    assert run(tc.value_counts, keys).to_pylist() == expect("value_counts", decoded(keys)).to_pylist()


def test_a_null_among_the_values_is_a_null(run):
    x = pa.DictionaryArray.from_arrays([1, 1, 0, 2, 1], ["fig", None, "yam"])
    assert run(tc.count, x).as_py() == 2
    assert run(tc.is_null, x).to_pylist() == [True, True, False, False, True]


def test_a_dictionary_of_the_null_type_has_nothing_to_count(run):
    x = pa.DictionaryArray.from_arrays(pa.array([1, None, 0, 1], pa.int8()), pa.nulls(2))
    assert run(tc.count, x).as_py() == 0
