"""Selection and search. Each has one right answer, which follows from the stable sort."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, chunked, column, few_distinct
from support.order import LENGTHS, SAMPLED, on_cpu, rows_to_sample
from support.reference import expect

DIRECTIONS = [(order, placement) for order in ["ascending", "descending"] for placement in ["at_end", "at_start"]]


def assert_selects(run, data, keys, counts):
    order = expect("sort_indices", data, sort_keys=keys)
    for k in counts:
        assert_same(run(tc.select_k_unstable, data, k, keys), order[:k], f"{k} by {keys}")


def partitioned(values, pivot, placement):
    """The stable sort, with the values on each side of the pivot back in their own order."""
    order = expect("array_sort_indices", values, null_placement=placement).to_numpy().copy()
    places = np.flatnonzero(~np.asarray(expect("is_null", values, nan_is_null=True))[order])
    pivot = min(pivot, len(order) - 1)
    for side in [places[places < pivot], places[places > pivot]]:
        order[side] = np.sort(order[side])
    return pa.array(order)


def assert_partitions(run, values, pivots):
    for placement in ["at_end", "at_start"]:
        for pivot in pivots:
            actual = run(tc.partition_nth_indices, values, pivot, null_placement=placement)
            assert_same(actual, partitioned(values, pivot, placement), f"{pivot} of {len(values)}, {placement}")


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_type(rng, dtype):
    pool = column(rng, dtype, 2000)
    values = chunked(rng, on_cpu(tc.take, pool, pa.array(rng.integers(0, len(pool), SAMPLED))))
    for direction in DIRECTIONS:
        assert_selects(on_cpu, values, [("", *direction)], [1, 9000])
    assert_partitions(on_cpu, values, [0, SAMPLED // 2])


def test_every_length(run, rng):
    for length in LENGTHS:
        values = column(rng, pa.float64(), length)
        assert_selects(run, values, [("", "descending")], [0, 1, length // 9, length + 1])
        assert_partitions(run, values, {length // 2, length})


def test_many_rows(run, rng, device):
    rows = rows_to_sample(device)
    values = pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.1)
    assert_selects(run, values, [("", "descending")], [100])
    pivot = rows // 2
    assert_same(run(tc.partition_nth_indices, values, pivot), partitioned(values, pivot, "at_end"))


def test_sorted_periodic_and_constant_rows():
    rows = np.arange(SAMPLED)
    for values in map(pa.array, [rows, -rows, rows % 16, rows * 0]):
        assert_selects(on_cpu, values, [("", "ascending")], [1, 5000])
        assert_partitions(on_cpu, values, [SAMPLED // 3, SAMPLED - 1])


def test_several_keys(run, rng):
    dtypes = [pa.bool_(), pa.string_view(), pa.decimal128(38, 10)]
    table = pa.table({str(dtype): few_distinct(rng, dtype, 3000) for dtype in dtypes})
    keys = [(name, *direction) for name, direction in zip(table.column_names, DIRECTIONS[1:], strict=True)]
    assert_selects(run, table, keys, [10, 600])
    assert_selects(on_cpu, pa.concat_tables([table] * 14), keys, [10, 6000])


def test_each_chunk_is_not_partitioned_on_its_own(run):
    assert run(tc.partition_nth_indices, pa.chunked_array([[7, 9], [8, 1]]), 1).to_pylist() == [3, 0, 1, 2]


@pytest.mark.parametrize("pivot", [-1, 3])
def test_a_pivot_out_of_bounds_raises(run, pivot):
    with pytest.raises(pa.ArrowIndexError, match="out of bound"):
        run(tc.partition_nth_indices, pa.array([1, 2]), pivot)


def assert_finds(run, values, needles):
    for placement in ["at_end", "at_start"]:
        ordered = on_cpu(tc.take, values, expect("array_sort_indices", values, null_placement=placement))
        for side in ["left", "right"]:
            expected = expect("search_sorted", ordered, needles, side=side)
            assert_same(run(tc.search_sorted, ordered, needles, side), expected, f"{side} of {len(values)} {placement}")


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_TYPES if not pa.types.is_decimal(dtype)], ids=str)
def test_search_sorted_of_every_type(rng, dtype):
    assert_finds(on_cpu, chunked(rng, column(rng, dtype)), chunked(rng, column(rng, dtype, 300)))


@pytest.mark.parametrize("dtype", [pa.float32(), pa.string()], ids=str)
def test_search_sorted_of_every_length(run, rng, dtype):
    needles = column(rng, dtype, 300)
    for length in [0, 1, 2, 15, 16, 17, 255]:
        assert_finds(run, column(rng, dtype, length), needles)


def test_search_sorted_of_decimals_and_scalars(run):
    values = pa.array([-(10**30), 1, 1, 10**30], pa.decimal256(40, 2))
    assert run(tc.search_sorted, values, values, "right").to_pylist() == [1, 3, 3, 4]
    assert run(tc.search_sorted, pa.array([1, 3]), 2) == pa.scalar(1, pa.uint64())
    with pytest.raises(pa.ArrowTypeError, match="matching logical types"):
        run(tc.search_sorted, pa.array([1, 3]), pa.array([2.0]))
