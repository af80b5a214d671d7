"""Columns of every Arrow type: they arrive, move between devices, are selected from, and leave unchanged."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.nested import assert_equivalent, assert_holds, chunked, sample

MEMBERS = [pa.field("n", pa.int64()), pa.field("s", pa.string())]
RECORD = pa.struct([("flag", pa.bool_()), ("price", pa.decimal128(9, 2)), pa.field("code", pa.binary(2), False)])
GROUPS = {
    "flat": [
        *[pa.float16(), pa.decimal32(7, 2), pa.decimal64(15, 2), pa.decimal256(70, 3)],
        *[pa.month_day_nano_interval(), pa.binary(5), pa.uuid(), pa.json_()],
    ],
    "lists": [
        *[pa.list_(pa.int64()), pa.large_list(pa.int64()), pa.list_view(pa.int64()), pa.large_list_view(pa.int64())],
        *[pa.list_(pa.int64(), 3), pa.list_(pa.int64(), 0), pa.list_(pa.string_view())],
    ],
    "deep": [
        *[pa.list_(pa.list_(pa.string())), pa.map_(pa.string(), RECORD), pa.struct([]), pa.list_(pa.null())],
        pa.struct([("tags", pa.list_(pa.dictionary(pa.int8(), pa.string()))), ("inner", RECORD)]),
    ],
    "encoded": [
        *[pa.sparse_union(MEMBERS, [5, 2]), pa.dense_union(MEMBERS, [5, 2])],
        pa.run_end_encoded(pa.int16(), pa.string()),
    ],
}
TYPES = [dtype for group in GROUPS.values() for dtype in group]


def table_of(rng, types, rows):
    return pa.table({"row": np.arange(rows), **{str(dtype): chunked(rng, dtype, rows) for dtype in types}})


def assert_has_rows(result, table, rows):
    __tracebackhide__ = True
    result = pa.table(result)
    for name in table.column_names:
        values = table[name].to_pylist()
        assert_holds(result[name], table[name].type, [None if row is None else values[row] for row in rows], name)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_round_trip_and_slices(device, rng, dtype):
    for source in (sample(rng, dtype, 70), chunked(rng, dtype, 70), pa.chunked_array([], dtype)):
        resident = ta.array(source)
        for rows in (slice(None), slice(9, 41), slice(50, 50)):
            assert_holds(pa.chunked_array(resident[rows]), dtype, source.to_pylist()[rows])
            assert_holds(pa.array(ta.array(source[rows])), dtype, source.to_pylist()[rows])


@pytest.mark.parametrize("dtype", [dtype for dtype in TYPES if not isinstance(dtype, pa.BaseExtensionType)], ids=str)
def test_python_values_and_type_names(rng, dtype):
    source = sample(rng, dtype, 30)
    resident = ta.array(source, device="cpu")
    assert resident.to_pylist() == source.to_pylist()
    assert [resident[row].as_py() for row in range(30)] == source.to_pylist()
    assert len(resident.to_numpy()) == 30
    assert str(resident.type) == str(dtype).replace(", ordered=0", "")


@pytest.mark.parametrize("dtype", [pa.list_(RECORD), pa.list_view(pa.int64()), pa.map_(pa.string(), pa.float16())])
def test_the_cpu_shares_memory(rng, dtype):
    source = pa.concat_arrays([sample(rng, dtype, 50)])
    result = pa.array(ta.array(source, device="cpu"))
    addresses = [[buffer.address for buffer in array.buffers() if buffer] for array in (result, source)]
    assert addresses[0] == addresses[1]


@pytest.mark.parametrize("group", GROUPS)
def test_filter(device, rng, group):
    for rows in (1200, 7):
        table = table_of(rng, GROUPS[group], rows)
        for mask in (rng.random(rows) < 0.4, np.zeros(rows, bool)):
            assert_has_rows(ta.table(table).filter(pa.array(mask)), table, np.flatnonzero(mask))


@pytest.mark.parametrize("group", GROUPS)
def test_take(device, rng, group):
    table = table_of(rng, GROUPS[group], 90)
    rows = [None, *(None if row < 0 else int(row) for row in rng.integers(-9, 80, 150))]
    assert_has_rows(ta.table(table)[10:].take(pa.array(rows)), table[10:], rows)


def test_drop_null_sorting_and_grouping_carry_nested_columns(device, rng):
    table = table_of(rng, [pa.list_(pa.int64()), RECORD, pa.uuid()], 200)
    complete = [row["row"] for row in table.to_pylist() if None not in row.values()]
    assert_has_rows(ta.table(table).drop_null(), table, complete)
    assert_has_rows(ta.table(table).sort_by([("row", "descending")]), table, range(199, -1, -1))
    key, counted = table.column_names[3], table.column_names[1]
    groups = pa.table(ta.table(table).group_by(key).aggregate([(counted, "count")]))
    assert groups[key].type == pa.uuid()
    assert pc.sum(groups[1]) == pc.count(table[counted])


def test_if_else(device, rng):
    types = [pa.decimal256(70, 3), pa.binary(5), pa.list_(pa.string_view()), pa.list_(pa.int64(), 3), RECORD]
    types += [pa.map_(pa.string(), pa.list_(pa.int64())), pa.struct([("d", pa.dictionary(pa.int8(), pa.string()))])]
    condition = sample(rng, pa.bool_(), 150)
    for dtype in types:
        left, right = chunked(rng, dtype, 150), sample(rng, dtype, 150)
        arms = zip(condition.to_pylist(), left.to_pylist(), right.to_pylist(), strict=True)
        expected = [{True: a, False: b, None: None}[truth] for truth, a, b in arms]
        assert_holds(tc.if_else(condition, left, right), dtype, expected, dtype)


def test_nested_scalars_are_arguments(device):
    lists = pa.array([[1], None, []])
    assert tc.fill_null(lists, pa.scalar([7, None])).to_pylist() == [[1], [7, None], []]
    assert tc.if_else(pa.array([True, True, False]), lists, None).to_pylist() == [[1], None, None]
    assert tc.list_value_length(pa.scalar([7, None])) == pa.scalar(2, pa.int32())


def test_a_union_is_null_where_its_member_is(device, rng):
    union = sample(rng, pa.dense_union(MEMBERS, [5, 2]), 60)
    assert tc.is_null(union).to_pylist() == [value is None for value in union.to_pylist()]
    assert tc.count(union).as_py() == len(tc.drop_null(union)) == 60 - union.to_pylist().count(None)


def test_extension_types_and_ordered_dictionaries_survive_moves(device):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12).reshape(3, 2, 2))
    sizes = pa.DictionaryArray.from_arrays([1, 0, 1], ["S", "L"], ordered=True)
    table = pa.table({"tensor": tensors, "size": sizes, "n": [1, 2, 3]})
    assert pa.table(ta.table(table).lazy().filter(ta.col("n") > 1).collect()).equals(table[1:])
    assert_equivalent(tc.take(tensors, [2, 0]), tensors.take([2, 0]))
    assert pa.table(ta.table({"size": ta.table(table)["size"]})).schema.types == [sizes.type]


def test_a_map_keeps_its_promise_of_sorted_keys():
    table = pa.table({"map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8(), keys_sorted=True))})
    assert pa.table(ta.table(table)).equals(table)
    assert pa.array(ta.table(table)["map"]).type.keys_sorted


def test_a_null_index_into_no_rows(device):
    inner = pa.struct([("label", pa.dictionary(pa.int8(), pa.string()))])
    for dtype in (inner, pa.list_(inner, 2)):
        assert_holds(tc.take(pa.array([], dtype), pa.array([None], pa.int8())), dtype, [None])


def test_a_slice_reaches_a_struct_inside_another():
    rows = [{"outer": {"inner": {"n": n}}, "pair": [{"n": n}, None]} for n in range(9)]
    point = pa.struct([("n", pa.int64())])
    dtype = pa.struct([("outer", pa.struct([("inner", point)])), ("pair", pa.list_(point, 2))])
    assert ta.array(pa.array(rows, dtype)[2:4]).to_pylist() == rows[2:4]


def test_parquet(device, rng, tmp_path):
    types = [pa.float16(), pa.decimal256(70, 3), pa.uuid(), pa.list_(pa.int64()), pa.map_(pa.string(), RECORD)]
    table = table_of(rng, types, 300)
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=16)
    scan, stored = ta.scan_parquet(str(tmp_path / "t.parquet")), pq.read_table(tmp_path / "t.parquet")
    result = pa.table(scan.filter(ta.col("row") >= 20).collect())
    assert result.to_pylist() == stored[20:].to_pylist()
    assert result.schema.types[:5] == stored.schema.types[:5]
    items = scan.select(n=ta.col(str(types[3])).list_value_length().sum()).collect()
    assert items["n"].to_pylist() == [len(pc.list_flatten(table[str(types[3])]))]


@pytest.mark.parametrize(
    "values", [[[1, None], None, []], [[], []], [{"a": 1}, None, {"b": ["x"]}], [[{"a": [0.5]}], [None]]]
)
def test_nested_python_values(values):
    assert_equivalent(pa.array(ta.array(values)), pa.array(values))


def test_polars_nested_columns():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"list": [[1], None], "empty": [[], [None]], "struct": [{"s": "x"}, None]})
    assert pl.DataFrame(ta.table(frame).take([1, 0])).equals(frame.reverse())
    assert tc.struct_field(frame["struct"], "s").to_pylist() == ["x", None]


def test_float16_keys_have_one_zero_and_one_nan(device):
    keys = pa.array(np.array([0, 0x8000, 0x7E00, 0xFC01, 0x3C00], np.uint16).view(np.float16))
    assert ta.table({"k": keys}).group_by("k").aggregate([([], "count_all")])["count_all"].to_pylist() == [2, 2, 1]


def test_wide_decimals_and_fixed_size_binary_sort(device, rng):
    for dtype in (pa.decimal256(70, 3), pa.binary(5)):
        values = sample(rng, dtype, 200)
        assert tc.sort_indices(values).equals(pc.sort_indices(values))


@pytest.mark.parametrize("function", ["sort_indices", "min", "sum"])
def test_types_with_no_order_or_sum_are_refused(rng, function):
    intervals = pa.month_day_nano_interval()
    for dtype in (intervals, pa.list_(intervals if function == "sort_indices" else pa.int64())):
        with pytest.raises(NotImplementedError):
            tc.call_function(function, [sample(rng, dtype, 3)])
