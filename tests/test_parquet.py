"""`scan_parquet` against pyarrow's reader."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.files import nested_table
from support.generate import ALL_TYPES, column


def write(path, table, **options):
    pq.write_table(table, path, **options)
    return str(path)


def read(path):
    return ta.scan_parquet(path).collect()


def assert_same_values(actual, expected):
    """Strings may arrive in any of their layouts."""
    assert_same(actual.cast(expected.schema), expected)


@pytest.mark.parametrize("dictionary", [True, False], ids=["dictionary", "plain"])
def test_every_type_over_several_row_groups(run, rng, tmp_path, dictionary):
    table = pa.table({str(dtype): pa.concat_arrays([column(rng, dtype)]) for dtype in ALL_TYPES})
    path = write(tmp_path / "t.parquet", table, row_group_size=300, use_dictionary=dictionary)
    assert_same_values(run(read, path), pq.read_table(path))


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])
def test_compression(tmp_path, compression):
    table = pa.table({"x": range(1000)})
    assert_same(pa.table(read(write(tmp_path / "t.parquet", table, compression=compression))), table)


def test_a_glob_reads_its_files_in_order_of_name(run, tmp_path):
    for name, values in [("b", [3, 4]), ("c", []), ("a", [1, 2]), ("d", [None])]:
        write(tmp_path / f"{name}.parquet", pa.table({"x": pa.array(values, pa.int64())}))
    assert run(read, str(tmp_path / "*.parquet"))["x"].to_pylist() == [1, 2, 3, 4, None]


def test_a_file_with_no_rows_keeps_its_schema(run, tmp_path):
    table = pa.table({"x": pa.array([], pa.int16())})
    assert_same(run(read, Path(write(tmp_path / "t.parquet", table))), table)


def test_counting_rows_needs_no_column(run, tmp_path):
    path = write(tmp_path / "t.parquet", pa.table({"x": range(1000)}), row_group_size=300)
    assert run(lambda: ta.scan_parquet(path).select(rows=ta.len()).collect()).to_pydict() == {"rows": [1000]}


def test_only_the_columns_needed_are_read(run, tmp_path):
    path = write(tmp_path / "t.parquet", pa.table({"good": range(1000), "bad": range(1000)}), use_dictionary=False)
    damaged = pq.read_metadata(path).row_group(0).column(1)
    with open(path, "r+b") as file:
        file.seek(damaged.data_page_offset)
        file.write(b"\xff" * damaged.total_compressed_size)

    result = run(lambda: ta.scan_parquet(path).filter(ta.col("good") < 5).select(ta.col("good").sum()).collect())
    assert result.to_pydict() == {"good": [10]}
    with pytest.raises((OSError, ValueError), match=r"t\.parquet"):
        read(path)


def test_statistics_that_leave_nan_out_lose_no_rows(run, tmp_path):
    path = write(tmp_path / "t.parquet", pa.table({"x": [1.0, float("nan"), 1.0], "row": [0, 1, 2]}))
    result = run(lambda: ta.scan_parquet(path).filter(ta.col("x") != 1.0).select("row").collect())
    assert result.to_pydict() == {"row": [1]}


@pytest.mark.parametrize("name", ["absent.parquet", "absent-*.parquet"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match="absent"):
        read(str(tmp_path / name))


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n" * 10], ids=["empty", "csv"])
def test_a_file_that_is_not_parquet_is_named(tmp_path, content):
    (tmp_path / "impostor.parquet").write_bytes(content)
    with pytest.raises((OSError, ValueError), match="impostor"):
        read(str(tmp_path / "impostor.parquet"))


def test_a_file_whose_schema_differs_is_named(tmp_path):
    write(tmp_path / "first.parquet", pa.table({"x": [1]}))
    write(tmp_path / "second.parquet", pa.table({"x": ["one"]}))
    with pytest.raises((OSError, TypeError, ValueError), match="second"):
        read(str(tmp_path / "*.parquet"))


def assert_finds_scattered_rows(folder, table, **options):
    """Where few rows pass, the other columns are decoded for those alone."""
    rows = [0, 1, 63, 64, 399, 400, 402, 777, 1024]
    table = table.append_column("found", pa.array([int(row in rows) for row in range(len(table))]))
    for has_index in [False, True]:
        pages = {"row_group_size": 400, "data_page_size": 1, "write_batch_size": 30, "write_page_index": has_index}
        scan = ta.scan_parquet(write(folder / "scattered.parquet", table, **pages, **options))
        found = pa.table(scan.filter(ta.col("found") == 1).collect())
        assert repr(found.to_pylist()) == repr([table.slice(row, 1).to_pylist()[0] for row in rows])


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_every_encoding(rng, tmp_path, version):
    encodings = {
        "DELTA_BINARY_PACKED": [pa.int32(), pa.int64()],
        "DELTA_LENGTH_BYTE_ARRAY": [pa.string()],
        "DELTA_BYTE_ARRAY": [pa.string(), pa.decimal128(15, 2), pa.decimal128(38, 10)],
        "BYTE_STREAM_SPLIT": [pa.float32(), pa.float64(), pa.int64(), pa.decimal128(15, 2)],
        "RLE": [pa.bool_()],
    }
    columns = {(name, dtype): column(rng, dtype) for name, dtypes in encodings.items() for dtype in dtypes}
    table = pa.table({f"{name} {dtype}": pa.concat_arrays([values]) for (name, dtype), values in columns.items()})
    chosen = {name: name.split()[0] for name in table.column_names}
    options = {"use_dictionary": False, "column_encoding": chosen, "data_page_version": version}
    path = write(tmp_path / "t.parquet", table, row_group_size=300, **options)
    assert_same(pa.table(read(path)), table)
    filtered = ta.scan_parquet(path).filter(ta.col("RLE bool")).collect()
    assert_same(pa.table(filtered), table.filter(table["RLE bool"]))
    assert_finds_scattered_rows(tmp_path, table, **options)


@pytest.mark.parametrize("encoding", ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_strings_may_not_share_a_character(tmp_path, encoding):
    table = pa.table({"x": pa.array([b"a\xc3", b"\xa9b"]).view(pa.string())})
    options = {"use_dictionary": False, "column_encoding": encoding, "write_statistics": False}
    with pytest.raises(OSError, match=r"halves.*(?i:utf-?8)"):
        read(write(tmp_path / "halves", table, **options))


def test_nested_and_rarer_types(tmp_path):
    path = write(tmp_path / "t.parquet", nested_table(), row_group_size=70)
    expected = pq.read_table(path)
    assert pa.table(read(path)).to_pylist() == expected.to_pylist()
    filtered = ta.scan_parquet(path).filter(ta.col("row").is_between(65, 150)).collect()
    assert pa.table(filtered).to_pylist() == expected.slice(65, 86).to_pylist()
    assert_finds_scattered_rows(tmp_path, nested_table(1025).drop_columns("dictionary"))


def test_int96_timestamps_are_read_and_skip_nothing(tmp_path):
    table = pa.table({"t": pa.array([-5, None, 10**18], pa.timestamp("ns"))})
    path = write(tmp_path / "t.parquet", table, use_deprecated_int96_timestamps=True, row_group_size=1)
    result = ta.scan_parquet(path).filter(ta.col("t") <= table["t"][0]).collect()
    assert_same(pa.table(result), table.slice(0, 1))


@pytest.mark.parametrize("rows", [0, 1, 299, 300, 301, 5000])
def test_a_limit_with_and_without_a_filter(tmp_path, rows):
    scan = ta.scan_parquet(write(tmp_path / "t.parquet", pa.table({"x": range(2000)}), row_group_size=300))
    assert scan.head(rows).collect().to_pydict() == {"x": list(range(2000))[:rows]}
    assert scan.filter(ta.col("x") > 449).head(rows).collect().to_pydict() == {"x": list(range(450, 2000))[:rows]}


def test_a_plan_says_that_the_host_filters_a_scan(device, tmp_path):
    pq.write_table(pa.table({"x": [1, 9]}), tmp_path / "t.parquet")
    plan = ta.scan_parquet(tmp_path / "t.parquet").filter(ta.col("x") < 5).select(ta.col("x").sum()).explain()
    assert ("filter (x < 5)\n" if device == "cpu" else "filter (x < 5) on cpu\n") in plan


def test_an_error_names_its_row_of_the_files(tmp_path):
    for name in "ab":
        x = range(1000 * (name == "b"), 1000 * (1 + (name == "b")))
        table = pa.table({"x": x, "y": [int(row != 1777) for row in x], "z": x, "w": x})
        write(tmp_path / name, table, row_group_size=400, write_page_index=True, max_rows_per_page=50)
    late, ratio = ta.scan_parquet(tmp_path).filter(ta.col("x") > 1500), ta.lit(1).divide_checked(ta.col("y"))
    for query in (late.filter(ratio > 1), ta.scan_parquet(tmp_path).select(ratio.sum())):
        with pytest.raises(ValueError, match="at row 1777"):
            query.collect()


@pytest.mark.parametrize("has_index", [False, True])
def test_columns_that_are_read_and_written_in_pieces(rng, tmp_path, has_index):
    numbers = rng.integers(2**62, size=150_000)
    table = pa.table({"x": range(len(numbers)), "y": numbers, "text": pa.array(numbers).cast(pa.string())})
    path = write(tmp_path / "t", table, data_page_size=30_000, write_page_index=has_index)
    with ta.memory_limit("4MB"):
        ta.scan_parquet(path).filter(ta.col("x") >= 50_000).sink_parquet(tmp_path / "out")
    assert pq.read_table(tmp_path / "out") == table.slice(50_000)
    assert pq.read_metadata(tmp_path / "out").num_row_groups > 1
