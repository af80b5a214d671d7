"""Sorts against pyarrow. Both are stable, so the indices must be identical."""

import itertools

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, LAYOUTS, LENGTHS, MANY_BLOCKS, column, few_distinct
from support.order import on_cpu
from support.reference import expect, take_rows

ORDERS = ["ascending", "descending"]


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_type_in_every_direction(run, rng, dtype):
    values = column(rng, dtype)
    for order in ORDERS:
        for placement in ["at_end", "at_start"]:
            options = {"order": order, "null_placement": placement}
            expected = expect("array_sort_indices", values, **options)
            assert_same(run(tc.array_sort_indices, values, **options), expected, str(options))


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize("dtype", [pa.int64(), pa.float64(), pa.string()], ids=str)
def test_every_length(run, rng, dtype, nulls):
    for length in LENGTHS:
        values = column(rng, dtype, length, nulls=nulls)
        assert_same(run(tc.sort_indices, values), expect("sort_indices", values), f"length {length}")


SHAPES = {
    "sorted": lambda rows, rng: rows,
    "reversed": lambda rows, rng: -rows,
    "constant": lambda rows, rng: rows * 0 + 7,
    "one hot key": lambda rows, rng: np.where(
        rng.random(len(rows)) < 0.95, 7, rng.integers(-(2**62), 2**62, len(rows))
    ),
    "only high bits differ": lambda rows, rng: rng.integers(-4, 4, len(rows)) << 60,
    "evenly spread": lambda rows, rng: rng.integers(-(2**62), 2**62, len(rows)),
    "sparse repeats": lambda rows, rng: rng.choice(rng.integers(-(2**62), 2**62, 150), len(rows)),
    "every magnitude": lambda rows, rng: rng.integers(0, 2**62, len(rows)) >> rng.integers(0, 62, len(rows)),
    "one outlier": lambda rows, rng: np.where(rows == 5000, -(2**63), rng.integers(0, 3000, len(rows))),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_skewed_inputs(run, rng, shape):
    values = pa.array(SHAPES[shape](np.arange(MANY_BLOCKS), rng))
    for order in ORDERS:
        assert_same(run(tc.array_sort_indices, values, order=order), expect("array_sort_indices", values, order=order))


@pytest.mark.parametrize(
    "dtypes",
    [
        [pa.int32(), pa.int32()],
        [pa.bool_(), pa.float64(), pa.int64()],
        [pa.string(), pa.float32()],
        [pa.date32(), pa.string_view(), pa.decimal128(38, 10), pa.uint8()],
    ],
    ids=lambda dtypes: "-".join(map(str, dtypes)),
)
def test_several_keys(run, rng, dtypes):
    table = pa.table({f"k{position}": few_distinct(rng, dtype, 5000) for position, dtype in enumerate(dtypes)})
    for first in range(2):
        keys = [(name, ORDERS[(first + position) % 2]) for position, name in enumerate(table.column_names)]
        assert_same(run(tc.sort_indices, table, sort_keys=keys), expect("sort_indices", table, sort_keys=keys))


def test_each_key_has_its_own_null_placement(run):
    table = pa.table({"a": [1, None, 1, None, 0], "b": [None, 2, 3, None, 1]})
    keys = [("a", "ascending", "at_start"), ("b", "descending", "at_end")]
    assert run(tc.sort_indices, table, sort_keys=keys).to_pylist() == [1, 3, 4, 2, 0]


def test_zeros_tie_and_nans_sit_beside_the_nulls(run):
    values = pa.array([0.0, float("nan"), -0.0, None, float("inf"), -float("nan"), 0.0])
    assert run(tc.array_sort_indices, values).to_pylist() == [0, 2, 6, 4, 1, 5, 3]
    assert run(tc.array_sort_indices, values, order="descending").to_pylist() == [4, 0, 2, 6, 1, 5, 3]


def test_sort_by_carries_every_column(run, rng):
    table = pa.table({str(dtype): column(rng, dtype) for dtype in LAYOUTS})
    keys = [("int8", "descending"), ("string", "ascending")]
    expected = take_rows(table, expect("sort_indices", table, sort_keys=keys))
    assert_same(run(lambda: ta.table(table).sort_by(keys)), expected)


def test_sort_by_keeps_the_bits_of_zeros_and_nans(run, rng):
    table = pa.table({"x": column(rng, pa.float64(), 5000)})
    assert_same(run(lambda: ta.table(table).sort_by("x")), take_rows(table, expect("sort_indices", table["x"])))


STRUCTS = pa.array(
    [{"a": 1, "b": 2.0}, None, {"a": None, "b": 1.0}, {"a": 0, "b": None}, {"a": 1, "b": np.nan}, {"a": 5, "b": 0.0}]
)


def test_a_null_struct_sorts_as_a_struct_of_nulls(run):
    table = pa.table({"s": STRUCTS})
    for keys in [[("s", "ascending")], [("s", "descending", "at_start")], [(".s.b", "ascending")]]:
        assert_same(run(tc.sort_indices, table, keys), expect("sort_indices", table, sort_keys=keys), str(keys))
    assert_same(run(tc.array_sort_indices, STRUCTS[1:]), expect("array_sort_indices", STRUCTS[1:]))
    keys = [("b", "descending")]
    assert_same(run(tc.sort_indices, STRUCTS, keys), expect("sort_indices", STRUCTS, sort_keys=keys))


def test_float16_sorts_as_float32_does(run, rng):
    halves = pa.array(rng.integers(0, 2**16, 5000, np.uint16).view(np.float16))
    assert_same(run(tc.sort_indices, halves), expect("sort_indices", halves.cast(pa.float32())))


@pytest.mark.parametrize("depth", [70, 5000])
def test_long_strings_with_common_prefixes(run, rng, depth):
    hosts = ["https://example.org/" + "a" * depth, "https://example.org/" + "a" * (depth - 1) + "b/", "https://e"]
    values = pa.array([f"{hosts[number % 3]}/{number}" for number in rng.integers(0, 900, 1500)])
    table = pa.table({"k": rng.random(len(values)) < 0.5, "v": values})
    for keys in [[("v", "ascending")], [("k", "ascending"), ("v", "descending")]]:
        assert_same(run(tc.sort_indices, table, keys), expect("sort_indices", table, sort_keys=keys))


def assert_values_sort(run, values, directions):
    """As a lazy plan does, which has Polars' order."""
    frame = ta.table({"v": values}).lazy()
    for descending, nulls_last in directions:
        options = {"descending": descending, "nulls_last": nulls_last}
        rows = pl.DataFrame({"v": values}).select(pl.arg_sort_by("v", maintain_order=True, **options))["v"].to_arrow()
        actual = run(lambda options=options: frame.sort("v", **options).collect())
        assert_same(actual["v"], expect("take", values, rows), str(options))


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_values_of_every_type_keep_their_bits(rng, dtype):
    pool = column(rng, dtype, 3000)
    values = on_cpu(tc.take, pool, pa.array(rng.integers(0, len(pool), 60_000)))
    assert_values_sort(on_cpu, values, itertools.product([False, True], repeat=2))


VALUES = {
    **SHAPES,
    "floats": lambda rows, rng: np.where(rows % 50, rng.normal(size=len(rows)), np.nan),
    "round floats": lambda rows, rng: rng.integers(0, 100, len(rows)).astype(np.float32),
}


@pytest.mark.parametrize("shape", VALUES)
def test_values_are_rebuilt_from_their_keys(run, rng, device, shape):
    rows = np.arange(150_000 if device == "cpu" else MANY_BLOCKS)
    values = VALUES[shape](rows, rng)
    assert_values_sort(run, pa.array(values), [(False, True)])
    assert_values_sort(run, pa.array(values, mask=rows % 11 == 0), [(False, True), (True, False)])
