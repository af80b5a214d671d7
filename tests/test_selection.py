"""`filter`, `take`, `drop_null` and `slice` against pyarrow."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, INTEGERS, LAYOUTS, LENGTHS, MANY_BLOCKS, chunked, column, mask
from support.reference import expect, take_rows


def table_of(rng, dtypes, length=1025):
    return pa.table({str(dtype): column(rng, dtype, length) for dtype in dtypes})


@pytest.mark.parametrize("dtype", LAYOUTS, ids=str)
def test_filter_at_every_length(run, rng, dtype):
    for length in LENGTHS:
        values, keep = column(rng, dtype, length), mask(rng, length)
        assert_same(run(tc.filter, values, keep), expect("filter", values, keep), f"length {length}")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
def test_filter_at_every_selectivity(run, rng, share):
    values, keep = column(rng, pa.float64(), MANY_BLOCKS, nulls=0), mask(rng, MANY_BLOCKS, share, nulls=0)
    assert_same(run(tc.filter, values, keep), expect("filter", values, keep))


@pytest.mark.parametrize("dtype", [pa.int64(), pa.string()], ids=str)
def test_filter_can_emit_a_null_for_a_null_in_the_mask(run, rng, dtype):
    values, keep = column(rng, dtype, nulls=0), mask(rng, 1025)
    options = {"null_selection_behavior": "emit_null"}
    assert_same(run(tc.filter, values, keep, **options), expect("filter", values, keep, **options))


def test_filter_a_table_of_every_type(run, rng):
    table, keep = table_of(rng, ALL_TYPES), mask(rng, 1025)
    expected = take_rows(table, expect("indices_nonzero", keep))
    assert_same(run(lambda: ta.table(table).filter(keep)), expected)
    assert_same(run(tc.filter, table, keep), expected)


@pytest.mark.parametrize("dtype", LAYOUTS, ids=str)
def test_take_at_every_length(run, rng, dtype):
    values = column(rng, dtype, 300)
    for length in LENGTHS:
        indices = column(rng, pa.int32(), length, within=(0, 299))
        assert_same(run(tc.take, values, indices), expect("take", values, indices), f"length {length}")


@pytest.mark.parametrize("index_type", INTEGERS, ids=str)
def test_take_with_every_index_type(run, rng, index_type):
    values, indices = column(rng, pa.float64(), 128, nulls=0), column(rng, index_type, nulls=0, within=(0, 127))
    assert_same(run(tc.take, values, indices), expect("take", values, indices))


def test_take_from_a_table_of_every_type(run, rng):
    table, indices = table_of(rng, ALL_TYPES), column(rng, pa.int32(), within=(0, 1024))
    assert_same(run(lambda: ta.table(table).take(indices)), take_rows(table, indices))
    assert_same(run(tc.take, table, indices), take_rows(table, indices))


def test_null_indices_need_no_values(run):
    assert run(tc.take, pa.array([], pa.int64()), pa.array([None, None], pa.int32())).to_pylist() == [None, None]


@pytest.mark.parametrize("values", [[10, 20, 30], ["a", "b", "c"]], ids=["numbers", "strings"])
def test_an_index_out_of_bounds_raises(run, values):
    for index in [3, -1, 2**32, -(2**63)]:
        with pytest.raises(pa.ArrowIndexError, match="out of bounds"):
            run(tc.take, pa.array(values), pa.array([0, index, 1]))


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize("dtype", [pa.int64(), pa.string()], ids=str)
def test_drop_null_at_every_length(run, rng, dtype, nulls):
    for length in LENGTHS:
        values = column(rng, dtype, length, nulls=nulls)
        assert_same(run(tc.drop_null, values), expect("drop_null", values), f"length {length}")


def test_drop_null_drops_a_tables_row_for_a_null_in_any_column(run, rng):
    table = table_of(rng, [pa.int8(), pa.int64(), pa.string()])
    assert_same(run(tc.drop_null, table), expect("drop_null", table))


@pytest.mark.parametrize("dtype", LAYOUTS, ids=str)
def test_slices_of_resident_arrays(device, rng, dtype):
    values = column(rng, dtype, 200)
    resident = ta.array(values)
    for rows in [slice(2, 9), slice(67, None), slice(None, -13), slice(-65, -1), slice(50, 50), slice(190, 999)]:
        assert_same(pa.array(resident[rows]), values[rows], str(rows))
        assert resident[rows].null_count == values[rows].null_count
    assert_same(pa.array(resident[3:][5:][:70]), values[8:78])


def test_kernels_honour_the_offsets_of_resident_slices(run, rng):
    values = column(rng, pa.int64())
    for left, right in [(1, 0), (7, 64), (33, 131)]:
        a, b = slice(left, left + 800), slice(right, right + 800)
        result = run(lambda a, b: tc.add(ta.array(values)[a], ta.array(values)[b]), a, b)
        assert_same(result, expect("add", values[a], values[b]))


def test_slices_of_resident_tables(run, rng):
    table = table_of(rng, LAYOUTS)
    assert_same(run(lambda: ta.table(table).slice(13, 100)), table.slice(13, 100))
    assert_same(run(lambda: ta.table(table).slice(1000)), table.slice(1000))


def long_table(rng):
    """Enough rows for several threads, drawn from a few."""
    return take_rows(table_of(rng, [*LAYOUTS, pa.large_string()]), pa.array(rng.integers(0, 1025, 150_000)))


@pytest.mark.parametrize("share", [0.02, 0.3, 0.97])
def test_filter_long_chunked_columns_on_the_cpu(rng, share):
    table, keep = long_table(rng), mask(rng, 150_000, share)
    cut = pa.table({name: chunked(rng, table[name].chunk(0)) for name in table.column_names})
    with ta.device("cpu"):
        assert_same(tc.filter(cut, chunked(rng, keep)), take_rows(table, expect("indices_nonzero", keep)))
        for name in ("string", "int64"):
            assert_same(tc.drop_null(cut[name]), expect("drop_null", table[name]))
            assert_same(
                tc.filter(cut[name], keep, "emit_null"),
                expect("filter", table[name], keep, null_selection_behavior="emit_null"),
            )


def test_take_from_long_columns_on_the_cpu(rng):
    table, indices = long_table(rng), column(rng, pa.int64(), 5000, within=(0, 149_999))
    cut = pa.table({name: chunked(rng, table[name].chunk(0)) for name in table.column_names})
    with ta.device("cpu"):
        for source in (table, cut):
            assert_same(tc.take(source, indices), take_rows(table, indices))


@pytest.mark.parametrize("share", [0.01, 0.2, 0.9])
def test_filters_in_turn_keep_what_they_keep_together(run, rng, share):
    names = ("first", "second", "third")
    flags = {
        name: chunked(rng, mask(rng, MANY_BLOCKS, kept)) for name, kept in zip(names, (share, 0.5, 0.7), strict=True)
    }
    table = pa.table({**flags, "v": column(rng, pa.int64(), MANY_BLOCKS)})
    kept = run(lambda: ta.table(table).lazy().filter("first").filter("second").filter("third").select("v").collect())
    assert_same(kept["v"], table["v"].filter(pc.and_(pc.and_(table["first"], table["second"]), table["third"])))


def test_bits_past_the_end_of_a_mask_keep_nothing(device):
    values, keep = ta.array(range(70)), ta.array([True] * 70)
    for rows in (1, 31, 33, 64, 69):
        assert tc.filter(values[:rows], keep[:rows]).to_pylist() == list(range(rows))


@pytest.mark.parametrize(
    "members", [["ab", None, "", "twelve bytes", "ab"], ["ab", "thirteen bytes"]], ids=["short", "long"]
)
def test_views_are_looked_up_as_strings_are(run, members):
    values = pa.array(["ab", "ab\0", "", None, "twelve bytes", "twelve bytez", "twelve bytes!", "thirteen bytes", "a"])
    views = values.cast(pa.string_view())
    assert_same(run(tc.index_in, views, members), pc.index_in(values, pa.array(members)))
    cut = ta.table({"v": views}).lazy().select(ta.col("v").utf8_slice_codeunits(0, 2).index_in(members)).collect()
    assert cut["v"].to_pylist() == pc.index_in(pc.utf8_slice_codeunits(values, 0, 2), pa.array(members)).to_pylist()
