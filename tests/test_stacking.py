"""Concatenation and `explode`, for every way in which a column can be stored."""

from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

import twinarrow as ta
from support.nested import assert_holds, chunked, sample

RECORD = pa.struct([("flag", pa.bool_()), ("tags", pa.list_(pa.dictionary(pa.int8(), pa.string())))])
MEMBERS = [pa.field("n", pa.int64()), pa.field("s", pa.string())]
GROUPS = {
    "flat": [pa.null(), pa.bool_(), pa.int8(), pa.float64(), pa.decimal256(70, 3), pa.binary(5), pa.uuid()],
    "strings": [pa.string(), pa.large_binary(), pa.string_view()],
    "lists": [pa.list_(pa.int16()), pa.list_view(pa.int16()), pa.list_(pa.int16(), 3), pa.map_(pa.int8(), pa.string())],
    "encoded": [RECORD, pa.dense_union(MEMBERS), pa.run_end_encoded(pa.int16(), pa.string())],
}


def assert_stacks(pieces, expected):
    __tracebackhide__ = True
    stacked = pa.table(ta.concat_tables(pieces))
    for field in expected[0].schema:
        rows = [row for table in expected for row in table[field.name].to_pylist()]
        assert_holds(stacked[field.name], field.type, rows, field.name)


@pytest.mark.parametrize("types", GROUPS.values(), ids=GROUPS)
def test_slices_of_every_type_are_stacked(device, rng, types):
    tables = [pa.table({str(dtype): chunked(rng, dtype, 90) for dtype in types}) for _ in range(3)]
    cuts = [(0, 3, 33), (1, 0, 0), (1, 7, 1), (2, 0, 90), (0, 9, 70)]
    resident = [ta.table(table) for table in tables]
    assert_stacks(*[[source[which].slice(start, rows) for which, start, rows in cuts] for source in (resident, tables)])


def test_pieces_that_are_stored_differently_are_stacked(device, rng):
    types = [pa.string_view(), pa.binary(2), pa.list_(pa.int8()), pa.decimal128(9, 2)]
    table = pa.table({str(dtype): sample(rng, dtype, 40) for dtype in types})
    imported = ta.table(table)
    computed = imported.lazy().select(**{name: ta.col(name).coalesce(ta.col(name)) for name in table.column_names})
    assert_stacks([imported, computed.collect(), ta.table(table, device="cpu")], [table] * 3)


def test_a_decimal_too_long_for_its_type_survives_stacking(device):
    fitting = pa.table({"d": pa.array([Decimal(1)], pa.decimal128(9, 0))})
    long = pa.table({"d": pa.array([Decimal(2**70)], pa.decimal128(30, 0)).view(pa.decimal128(9, 0))})
    stacked = pa.table(ta.concat_tables([ta.table(fitting), ta.table(long)]))["d"].combine_chunks()
    assert stacked.view(pa.decimal128(30, 0)).to_pylist() == [1, 2**70]


def coded(values):
    return ta.table({"k": pa.array(values).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string()))})


def test_different_dictionaries_become_one(device):
    stacked = pa.table(ta.concat_tables([coded(["b", None, "a"]), coded(["a", "c"])]))["k"]
    assert stacked.to_pylist() == ["b", None, "a", "a", "c"]
    assert all(chunk.dictionary.to_pylist() == ["b", "a", "c"] for chunk in stacked.chunks)
    with pytest.raises(pa.ArrowInvalid, match="too many"):
        ta.concat_tables([coded([f"{side}{number}" for number in range(100)]) for side in "xy"])


def test_the_cpu_stacks_without_a_copy(rng):
    table = pa.table({"n": range(50), "s": pa.array(["x"] * 50)})
    with ta.device("cpu"):
        stacked = pa.table(ta.concat_tables([ta.table(table)] * 2))
    for name in table.column_names:
        assert [chunk.buffers()[-1].address for chunk in stacked[name].chunks] == [
            table[name].chunk(0).buffers()[-1].address
        ] * 2


@pytest.mark.parametrize(("empty_as_null", "keep_nulls"), [(False, True), (True, True), (True, False), (False, False)])
def test_explode_is_polars(rng, empty_as_null, keep_nulls):
    options = {"empty_as_null": empty_as_null, "keep_nulls": keep_nulls}
    for dtype in (pa.list_(pa.string()), pa.list_(pa.int8(), 2), pa.large_list(pa.list_(pa.int64()))):
        lists = chunked(rng, dtype, 300)
        table = pa.table({"a": lists, "name": sample(rng, pa.string(), 300), "b": lists})
        with ta.device("cpu"):
            exploded = pa.table(ta.table(table).explode("b", "a", **options))
        assert exploded.to_pydict() == pl.DataFrame(table).explode("b", "a", **options).to_dict(as_series=False)


def test_explode_on_every_device(run):
    table = pa.table({"a": [[1, 2], None, [], [3]], "b": [[4, 5], [], None, [None]], "row": range(4)})
    exploded = run(lambda: ta.table(table).explode("a", "b"))
    assert exploded.to_pydict() == {"a": [1, 2, None, 3], "b": [4, 5, None, None], "row": [0, 0, 1, 3]}
    with pytest.raises(pa.ArrowInvalid, match="matching element counts at row 1"):
        run(lambda: ta.table(table.set_column(1, "b", [[[4, 5], [6], None, [None]]])).explode("a", "b"))
