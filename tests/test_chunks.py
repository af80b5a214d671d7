"""How a column is cut into chunks never changes a result."""

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import LAYOUTS, chunked, column, few_distinct, mask
from support.groups import aggregate

CALLS = {
    "add": lambda t: tc.add(t["integer"], t["key"]),
    "less": lambda t: tc.less(t["text"], t["view"]),
    "if_else": lambda t: tc.if_else(t["mask"], t["float"], 0.5),
    "filter": lambda t: tc.filter(t["text"], t["mask"]),
    "take": lambda t: tc.take(t["view"], t["index"]),
    "drop_null": lambda t: tc.drop_null(t["integer"]),
    "sort_indices": lambda t: tc.sort_indices(t, sort_keys=[("key", "descending"), ("text", "ascending")]),
    "sum": lambda t: tc.sum(t["float"]),
    "sum of booleans": lambda t: tc.sum(t["mask"]),
    "variance": lambda t: tc.variance(t["float"]),
    "min_max": lambda t: tc.min_max(t["integer"]),
    "group_by": lambda t: aggregate(t, ["key", "view"], [("float", "mean"), ("integer", "max")]),
    "plan": lambda t: ta.table(t).lazy().filter(ta.col("mask")).select(out=ta.col("float") * ta.col("key")).collect(),
}


@pytest.fixture
def table(rng):
    return pa.table(
        {
            "key": few_distinct(rng, pa.int16(), 1025),
            "integer": column(rng, pa.int64()),
            "float": column(rng, pa.float64(), within=(-1e9, 1e9)),
            "text": column(rng, pa.string()),
            "view": column(rng, pa.string_view()),
            "mask": mask(rng, 1025),
            "index": column(rng, pa.int32(), within=(0, 1024)),
        }
    )


@pytest.mark.parametrize("call", CALLS)
def test_columns_cut_at_different_rows(run, rng, table, call):
    expected = run(CALLS[call], table)
    for pieces in [2, 40]:
        cut = pa.table({name: chunked(rng, table[name].chunk(0), pieces) for name in table.column_names})
        assert_same(run(CALLS[call], cut), expected, f"{pieces} pieces")


@pytest.mark.parametrize("call", CALLS)
def test_no_chunks_at_all(run, table, call):
    assert_same(run(CALLS[call], pa.Table.from_batches([], table.schema)), run(CALLS[call], table.schema.empty_table()))


@pytest.mark.parametrize("dtype", LAYOUTS, ids=str)
def test_a_resident_chunked_column_slices_across_its_chunks(run, rng, dtype):
    values = column(rng, dtype)
    pieces = chunked(rng, values, 20)
    assert_same(run(lambda: ta.array(pieces)[100:900]), values[100:900])


def test_only_some_chunks_have_nulls(run):
    x = pa.chunked_array([[False], [None] * 5000, [True, None], [True]], pa.bool_())
    assert run(tc.sum, x).as_py() == 2
    assert run(tc.invert, x).to_pylist() == [True, *[None] * 5000, False, None, False]


def test_merging_chunks_does_not_overflow_a_variance(run):
    table = pa.table({"k": [0, 0], "v": pa.chunked_array([[1.5e308], [1.5e308]])})
    result = run(lambda: ta.table(table).group_by("k", use_threads=False).aggregate([("v", "variance")]))
    assert result["v_variance"].to_pylist() == [0.0]


@pytest.mark.parametrize("rows", [slice(1, None), slice(None, -1), slice(70, -9), slice(5000, 5003), slice(3, 3)])
def test_a_slice_has_the_null_count_of_its_rows(rng, rows):
    values = column(rng, pa.int32(), 9000)[5:]
    sliced = ta.array(values, device="cpu")[rows]
    assert sliced.null_count == pa.array(sliced).null_count == values[rows].null_count
