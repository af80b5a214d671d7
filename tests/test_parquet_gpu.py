"""Parquet that a GPU decodes, against the host's reader. A scan needs `LEAST_VALUES` to be given to a GPU."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.files import nested_table
from support.generate import ALL_TYPES, column, few_distinct
from twinarrow._native import read_memory

LEAST_VALUES = 1 << 16
TYPES = [*ALL_TYPES, pa.decimal128(7, 1), pa.decimal128(20, 0)]
ENCODINGS = {
    "DELTA_BINARY_PACKED": [pa.int8(), pa.int32(), pa.uint32(), pa.int64()],
    "DELTA_LENGTH_BYTE_ARRAY": [pa.string()],
    "DELTA_BYTE_ARRAY": [pa.string(), pa.decimal128(15, 2), pa.decimal128(38, 10)],
    "BYTE_STREAM_SPLIT": [pa.float32(), pa.int64(), pa.decimal128(15, 2), pa.decimal128(30, 2)],
    "RLE": [pa.bool_()],
    "PLAIN": [pa.bool_(), pa.int16(), pa.string()],
}


@pytest.fixture(autouse=True)
def gpu(device):
    if device in ("cpu", "auto"):
        pytest.skip("the host's reader has tests of its own")


def write(path, table, **options):
    pq.write_table(table, path, **options)
    return path


def padded(path):
    """A file of one column, and another with enough nulls for a GPU to be given both."""
    (field,) = pq.read_schema(path)
    return [path, write(path.with_name("padding"), pa.table({field.name: pa.nulls(LEAST_VALUES, field.type)}))]


def check(query, decoders="gpu"):
    """Requires the CPU's bits, and that the first scan of files was decoded on the GPU, the host or both."""
    result, steps = query.profile()
    devices = next(step["device"] for step in pa.table(steps).to_pylist() if step["step"].startswith("scan"))
    assert decoders == ("host" if devices.startswith("cpu") else "both" if "cpu" in devices else "gpu")
    with ta.device("cpu"):
        assert_same(pa.table(result), pa.table(query.collect()))
    return pa.table(steps)


def read_bits(paths):
    """The one column of some files. Damage can give a decimal too many digits, so that is given as bytes."""
    values = pa.table(ta.scan_parquet(paths).collect())[0].combine_chunks()
    return values.view(pa.binary(16)) if pa.types.is_decimal(values.type) else values


def encoded(rng, length, nulls):
    columns = {
        f"{encoding} {dtype}": pa.concat_arrays([column(rng, dtype, length, nulls=nulls)])
        for encoding, dtypes in ENCODINGS.items()
        for dtype in dtypes
    }
    columns["DELTA_BINARY_PACKED ascending"] = pa.array(np.cumsum(rng.integers(3, size=length)))
    columns["DELTA_BYTE_ARRAY sorted"] = pa.array([f"{'é' * (row % 50)}{row // 7}" for row in range(length)])
    options = {"use_dictionary": ["dictionary"], "column_encoding": {name: name.split()[0] for name in columns}}
    return pa.table({**columns, "dictionary": few_distinct(rng, pa.string(), length)}), options


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "snappy", "dictionary_pagesize_limit": 2000},
        {"compression": "lz4", "use_dictionary": False, "data_page_version": "2.0", "store_decimal_as_integer": True},
        {"compression": "zstd", "data_page_version": "2.0"},
        {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True},
    ],
    ids=lambda options: options["compression"],
)
def test_every_type(rng, tmp_path, options):
    columns = {str(dtype): pa.concat_arrays([column(rng, dtype, 2500)]) for dtype in TYPES}
    columns["binary"] = columns["string"].cast(pa.binary())
    columns["half"] = pa.array(rng.random(2500).astype(np.float16))
    columns["time"] = pa.array(rng.integers(86_400_000, size=2500), pa.int32()).cast(pa.time32("ms"))
    columns["duration"] = columns["int64"].cast(pa.duration("us"))
    columns["late nulls"] = pa.array([None if row > 1500 else row // 100 for row in range(2500)])
    columns["required"] = pa.array(range(2500))
    schema = pa.schema(pa.field(name, values.type, name != "required") for name, values in columns.items())
    pages = {"row_group_size": 1500, "write_batch_size": 300, "max_rows_per_page": 900}
    check(ta.scan_parquet(write(tmp_path / "t", pa.table(columns, schema), **pages, **options)))


@pytest.mark.parametrize(("version", "nulls"), [("1.0", 0), ("2.0", 0.3), ("1.0", 1)])
def test_every_encoding(rng, tmp_path, version, nulls):
    table, options = encoded(rng, 3500, nulls)
    check(ta.scan_parquet(write(tmp_path / "t", table, data_page_version=version, row_group_size=3499, **options)))


@pytest.mark.parametrize("compression", ["snappy", "lz4"])
def test_literals_and_copies_of_every_length(rng, tmp_path, compression):
    noise = rng.bytes(70_000)
    pieces = [noise[start : start + size] for start, size in rng.integers(400, size=(300, 2))]
    values = [
        noise,
        b"a" * 20_000,
        b"abc" * 3000,
        b"\xff" * 5000,
        *pieces,
        noise[:9000],
        b"",
        np.arange(3000).tobytes(),
    ]
    table = pa.table({"x": pa.array(values, pa.binary())})
    check(ta.scan_parquet(padded(write(tmp_path / "t", table, compression=compression, use_dictionary=False))))


def test_files_of_other_writers(rng, tmp_path):
    types = [pa.bool_(), pa.int32(), pa.int64(), pa.float64(), pa.decimal128(15, 2), pa.string()]
    table = pa.table({str(dtype): few_distinct(rng, dtype, 3000, distinct=400) for dtype in types})
    pl.from_arrow(table).write_parquet(tmp_path / "polars", compression="lz4")
    for version in ["v1", "v2"]:
        duckdb.from_arrow(table).query(
            "t", f"copy t to '{tmp_path / version}' (format parquet, parquet_version {version})"
        )
    with ta.device("cpu"):
        ta.table(table).lazy().sink_parquet(tmp_path / "ours", compression="snappy")
    check(ta.scan_parquet(tmp_path))


def test_a_column_that_only_some_files_allow_nulls_in(tmp_path):
    write(tmp_path / "a", pa.table({"x": [1, None, 3]}))
    write(tmp_path / "b", pa.table([np.zeros(LEAST_VALUES, int)], pa.schema([pa.field("x", pa.int64(), False)])))
    check(ta.scan_parquet(tmp_path))


@pytest.fixture
def sales(tmp_path):
    row = np.arange(24_000)
    table = pa.table({"row": row, "shop": row % 7, "price": (row != 17_777) * 5})
    pages = {"row_group_size": 5000, "write_page_index": True, "max_rows_per_page": 500}
    return ta.scan_parquet(write(tmp_path / "sales", table, **pages))


def test_filters_run_where_pages_are_decoded(sales):
    query = sales.filter(ta.col("row") >= 1200).filter(ta.col("shop") == 3).select(ta.col("price").sum())
    assert "on cpu" not in query.explain()
    steps = check(query)
    assert sum(steps["bytes_uploaded"].to_pylist()) < steps["bytes_read"][0].as_py() / 2


def test_an_error_names_its_row_of_the_files(run, sales):
    query = sales.filter(ta.col("row") >= 1200).filter(ta.lit(1).divide_checked(ta.col("price")) > ta.col("shop"))
    with pytest.raises(ValueError, match="at row 17777"):
        run(query.collect)


@pytest.mark.parametrize(("keys", "decoders"), [([3, 9000, 23_999], "gpu"), ([9000, 9007], "both")])
def test_the_keys_of_a_join_narrow_a_scan(sales, keys, decoders):
    every = np.arange(24_000)
    wanted = ta.table({"row": every, "wanted": np.isin(every, keys)}, device="cpu").lazy().filter(ta.col("wanted"))
    query = sales.join(wanted, on="row").select(ta.len(), ta.col("shop").sum(), ta.col("price").sum())
    assert "narrowed by" in query.explain()
    check(query, decoders)


def test_the_host_decodes_the_columns_that_a_gpu_cannot(tmp_path):
    table = nested_table(2000).select(["list", "struct", "fixed", "row"])
    for number in range(33):
        table = table.add_column(1, f"x{number}", pa.array([number] * 2000))
    (tmp_path / "key=1").mkdir()
    write(tmp_path / "key=1" / "t", table, row_group_size=700)
    scan = ta.scan_parquet(tmp_path, hive_partitioning=True)
    assert "decode on cpu: list, struct, fixed, key\n" in scan.explain()
    check(scan, "both")


def test_the_host_takes_few_values_first_rows_and_a_huge_page(sales, tmp_path):
    check(sales.select("row"), "host")
    check(sales.head(5), "host")
    pages = {"use_dictionary": False, "data_page_size": 1 << 30, "max_rows_per_page": 1 << 30}
    check(ta.scan_parquet(write(tmp_path / "t", pa.table({"x": range(LEAST_VALUES)}), **pages)), "both")


def test_batches_come_in_order_and_within_a_memory_limit(device, tmp_path):
    limit, row = 96 << 20, np.arange(240_000)
    text = pa.array(["short", "a string that is longer than a view"]).take(row // 1000 % 2)
    scan = ta.scan_parquet(write(tmp_path / "t", pa.table({"x": row // 100, "text": text}), row_group_size=20_000))
    query, before = scan.filter(ta.col("x").bit_wise_and(63) == 0), read_memory(device)[0]
    with ta.memory_limit(limit):
        check(query)
        batches = list(map(pa.table, query.collect_batches()))
    assert read_memory(device)[1] - before <= limit / 4
    assert len(batches) > 1
    assert pa.concat_tables(batches)["text"].combine_chunks() == text.filter(row // 100 % 64 == 0)


def test_a_file_that_has_changed_is_refused(sales, tmp_path):
    with open(tmp_path / "sales", "ab") as file:
        file.write(b"more")
    with pytest.raises(OSError, match="has changed"):
        sales.collect()


@pytest.mark.parametrize("size", [3, 20, 2000])
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_text_must_be_utf8(run, tmp_path, size, use_dictionary):
    table = pa.table({"x": ["é" * size, "a" * size + "é!", None]})
    path = write(
        tmp_path / "malformed", table, compression="none", use_dictionary=use_dictionary, write_statistics=False
    )
    check(ta.scan_parquet(padded(path)))
    path.write_bytes(path.read_bytes().replace("é!".encode(), b"\xc3!!"))
    with pytest.raises(OSError, match="malformed"):
        run(ta.scan_parquet(padded(path)).collect)


@pytest.mark.parametrize(
    ("compression", "version"), [("none", "1.0"), ("none", "2.0"), ("snappy", "1.0"), ("lz4", "2.0")]
)
def test_damage_gives_what_it_does_on_the_host(run, rng, tmp_path, compression, version):
    table, options = encoded(rng, 150, 0.1)
    refused = 0
    for name in table.column_names:
        chosen = {key: value for key, value in options["column_encoding"].items() if key == name}
        own = {**options, "column_encoding": chosen, "compression": compression, "data_page_version": version}
        path = write(tmp_path / "damaged", table.select([name]), write_statistics=False, **own)
        sound, size = path.read_bytes(), pq.read_metadata(path).row_group(0).column(0).total_compressed_size
        paths = padded(path)
        for reach in [min(size, 80), size]:
            damaged = np.frombuffer(sound, np.uint8).copy()
            damaged[4 + rng.integers(reach)] = rng.choice([0, 0xFF, rng.integers(256)])
            path.write_bytes(damaged.tobytes())
            try:
                run(read_bits, paths)
            except OSError as error:
                assert "damaged" in str(error)
                refused += 1
    assert refused > 3
