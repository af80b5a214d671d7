"""Corners of the Parquet format that other writers use, and where arrow-rs alone would misread them."""

from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same

ROWS = 1 << 17


def read(path):
    return pa.table(ta.scan_parquet(path).collect())


def test_an_interval_is_refused_and_the_other_columns_are_read(tmp_path):
    path = tmp_path / "t.parquet"
    duckdb.sql(f"copy (select interval '14 months 2 days' x, 7 n) to '{path}'")
    with pytest.raises(NotImplementedError, match=r"column 'x' .* holds Parquet intervals"):
        read(path)
    assert ta.scan_parquet(path).select("n").collect().to_pydict() == {"n": [7]}


@pytest.mark.parametrize("nest", [lambda time: time, lambda time: [time], lambda time: {"n": 1, "t": time}])
@pytest.mark.parametrize("year", [1, 1677, 2263, 9999])
def test_an_int96_time_beyond_nanoseconds_is_refused(tmp_path, nest, year):
    def written(last):
        table = pa.table({"x": [nest(datetime(1969, 12, 31, 1, 2, 3, 4)), None] * 3000 + [nest(last)]})
        pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
        return table

    table = written(datetime(2262, 1, 1))
    assert_same(read(tmp_path / "t").cast(table.schema), table)
    written(datetime(year, 1, 1))
    with pytest.raises(pa.ArrowInvalid, match="INT96 time outside 1677 to 2262"):
        read(tmp_path / "t")


def test_a_zone_outlives_a_change_of_unit(tmp_path):
    times = pa.array([0, None, 86400], pa.timestamp("s", "Asia/Tokyo"))
    lists = pa.ListArray.from_arrays([0, 1, 1, 3], times)
    pq.write_table(pa.table({"t": times, "n": pa.StructArray.from_arrays([lists], ["l"])}), tmp_path / "t")
    assert read(tmp_path / "t")["t"].type == pa.timestamp("ms", "Asia/Tokyo")
    assert_same(read(tmp_path / "t"), pq.read_table(tmp_path / "t"))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_page_is_held_to_its_checksum(device, tmp_path, version):
    path, table = tmp_path / "t", pa.table({"x": range(0x1122334455, 0x1122334455 + ROWS)})
    options = {"use_dictionary": False, "compression": "none", "write_statistics": False, "max_rows_per_page": 5000}
    pq.write_table(table, path, write_page_checksum=True, data_page_version=version, **options)
    with ta.device(device):
        result, steps = ta.scan_parquet(path).profile()
        assert_same(pa.table(result).cast(table.schema), table)
        assert device == "auto" or pa.table(steps)["device"][0].as_py().startswith(device)
        path.write_bytes(path.read_bytes().replace(b"\x55\x44\x33\x22", b"\x56\x44\x33\x22", 1))
        with pytest.raises(OSError, match="checksum"):
            read(path)


def test_a_dictionary_offset_of_zero_means_the_first_page(tmp_path):
    path = tmp_path / "t"
    pq.write_table(pa.table({"x": [1, 2, 1]}), path, store_schema=False, compression="none")
    # In Thrift: the offset of the data, and then that of the dictionary, which is 4.
    offsets = bytes([0x26, 2 * pq.read_metadata(path).row_group(0).column(0).data_page_offset, 0x26, 8])
    assert offsets in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(offsets, b"\x26\x08\x26\x00"))
    assert read(path).to_pydict() == {"x": [1, 2, 1]}


@pytest.mark.parametrize(("values", "levels"), [([1, None], (8, 6)), ([[1], None], (8, 6)), ([[1], None], (6, 8))])
def test_bit_packed_levels_are_refused_only_where_a_page_has_them(tmp_path, values, levels):
    def replace(old, new):
        assert path.read_bytes().count(old) == 1
        path.write_bytes(path.read_bytes().replace(old, new))

    path, options = tmp_path / "t", {"use_dictionary": False, "write_statistics": False, "data_page_version": "1.0"}
    pq.write_table(pa.table({"x": values}), path, **options)
    # In Thrift, RLE is 6 and BIT_PACKED is 8. First the footer's list of encodings, and then the page's two of levels.
    replace(b"\x19\x25\x06\x00", b"\x19\x25\x08\x00")
    assert read(path).to_pydict() == {"x": values}
    replace(b"\x15\x00\x15\x06\x15\x06", b"\x15\x00\x15%c\x15%c" % levels)
    with pytest.raises(NotImplementedError, match=r"column 'x.* has BIT_PACKED levels"):
        read(path)


def test_a_page_in_an_encoding_that_the_footer_leaves_out_is_read(tmp_path):
    path, table = tmp_path / "t", pa.table({"x": range(1000)})
    pq.write_table(table, path, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
    # In Thrift, the list of RLE and DELTA_BINARY_PACKED becomes one of RLE and PLAIN.
    assert path.read_bytes().count(b"\x19\x25\x06\x0a") == 1
    path.write_bytes(path.read_bytes().replace(b"\x19\x25\x06\x0a", b"\x19\x25\x06\x00"))
    assert read(path).to_pydict() == table.to_pydict()


def test_levels_are_held_to_the_count_of_nulls_in_their_header(tmp_path):
    path, options = tmp_path / "t", {"compression": "none", "data_page_version": "2.0", "write_statistics": False}
    pq.write_table(pa.table({"x": [True, None, True]}), path, **options)
    # One group of packed levels, and then the length of the values.
    assert path.read_bytes().count(b"\x03\x05\x02\x00\x00\x00") == 1
    path.write_bytes(path.read_bytes().replace(b"\x03\x05\x02\x00\x00\x00", b"\x03\x07\x02\x00\x00\x00"))
    with pytest.raises(OSError, match="values read"):
        read(path)


def test_a_summary_of_other_files_is_refused(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "part")
    summary = pq.read_metadata(tmp_path / "part")
    summary.set_file_path("part")
    summary.write_metadata_file(tmp_path / "summary")
    with pytest.raises(pa.ArrowInvalid, match="only describes part"):
        read(tmp_path / "summary")


def test_lists_and_maps_have_the_formats_names_and_any_names_are_read(tmp_path):
    maps = pa.array([[("k", [2])]], pa.map_(pa.string(), pa.list_(pa.int64())))
    table = pa.table({"l": [[1, None]], "m": maps, "s": [{"l": [[3]]}]})
    ta.table(table).lazy().sink_parquet(tmp_path / "a.parquet")
    pq.write_table(table, tmp_path / "b.parquet")
    pq.write_table(table, tmp_path / "c.parquet", use_compliant_nested_type=False)
    ours, theirs = ([leaf.path for leaf in pq.read_metadata(tmp_path / f"{name}.parquet").schema] for name in "ab")
    assert ours == theirs
    assert read(tmp_path).to_pylist() == table.to_pylist() * 3
    pq.write_table(table.set_column(2, "s", [[{"other": [[3]]}]]), tmp_path / "d.parquet")
    with pytest.raises(pa.ArrowInvalid, match="the schemas differ"):
        read(tmp_path)
