"""Sorts, ranks and top-k by lists, which order as in Polars."""

import itertools

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import nested
from support.order import on_cpu

PAIRS = pa.struct([("a", pa.bool_()), ("b", pa.list_(pa.string()))])
ON_EVERY_DEVICE = [pa.list_(pa.int16()), pa.list_(PAIRS)]
ON_CPU = [
    pa.large_list(pa.int64()),
    pa.list_(pa.float64()),
    pa.list_(pa.bool_()),
    pa.list_(pa.null()),
    pa.list_(pa.string()),
    pa.list_(pa.decimal128(38, 2)),
    pa.list_(pa.int32(), 2),
    pa.list_(pa.list_(pa.int8())),
]


def assert_orders_as_polars(run, lists, reference=None):
    ours = ta.table({"v": lists, "row": np.arange(len(lists))}).lazy()
    theirs = pl.DataFrame({"v": lists if reference is None else reference}).with_row_index("row")
    for descending, nulls_last in itertools.product([False, True], repeat=2):
        options = {"descending": descending, "nulls_last": nulls_last}
        rows = theirs.sort("v", maintain_order=True, **options)["row"].to_list()
        ordered = ours.sort("v", **options).select("row")
        assert run(ordered.collect)["row"].to_pylist() == rows, options
        assert run(ordered.limit(9).collect)["row"].to_pylist() == rows[:9], options
    ranks = run(ours.select(ta.col("v").rank("min", descending=True)).collect)["v"]
    assert ranks.to_pylist() == theirs["v"].rank("min", descending=True).to_list()


@pytest.mark.parametrize("dtype", ON_EVERY_DEVICE, ids=str)
def test_lists_order_by_their_items(run, rng, dtype):
    assert_orders_as_polars(run, nested.chunked(rng, dtype, 200))


@pytest.mark.parametrize("dtype", ON_CPU, ids=str)
def test_every_kind_of_item(rng, dtype):
    for rows in (0, 1, 500):
        assert_orders_as_polars(on_cpu, nested.sample(rng, dtype, rows))


def test_other_layouts_order_as_plain_lists(rng):
    entries = pa.list_(pa.struct([("key", pa.string()), ("value", pa.int8())]))
    for dtype, plain in [
        (pa.list_view(pa.int32()), pa.list_(pa.int32())),
        (pa.list_(pa.dictionary(pa.int8(), pa.string())), pa.list_(pa.string())),
        (pa.map_(pa.string(), pa.int8()), entries),
    ]:
        lists = nested.sample(rng, dtype, 300)
        assert_orders_as_polars(on_cpu, lists, pa.array(lists.to_pylist(), plain))


def test_many_wide_items_and_unusual_floats(rng):
    ends = pa.array(np.r_[0, rng.integers(0, 4, 40_000).cumsum()], pa.int32())
    for pool in ([-(2**63), -1, 0, 255, 256, 2**63 - 1], [0.0, -0.0, np.nan, -np.nan, np.inf, -1.5], [7, 300, 70_000]):
        items = rng.choice(pool, ends[-1].as_py())
        for mask in (None, rng.random(len(items)) < 0.1):
            assert_orders_as_polars(on_cpu, pa.ListArray.from_arrays(ends, pa.array(items, mask=mask)))


def test_lists_among_other_keys_and_within_groups():
    table = pa.table({"k": [1, 0, 1, 0, 1], "v": [[2], [2], [1, 9], None, [2]], "w": [5, 4, 3, 2, 1]})
    with ta.device("cpu"):
        frame = ta.table(table).lazy()
        assert frame.sort("k", "v", "w").collect()["w"].to_pylist() == [2, 4, 3, 1, 5]
        assert frame.top_k(2, by=["v", "w"]).collect()["w"].to_pylist() == [5, 4]
        assert frame.select(ta.col("v").rank("dense").over("k")).collect()["v"].to_pylist() == [2, 1, 1, None, 2]
        assert tc.sort_indices(table["v"]).to_pylist() == [2, 0, 1, 4, 3]
        with pytest.raises(pa.ArrowNotImplementedError, match="sorting by values of type"):
            tc.sort_indices(pa.array([[pa.MonthDayNano([1, 2, 3])]]))
