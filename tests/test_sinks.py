"""Sinks and `collect_batches`."""

import os
import subprocess
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.files import nested_table
from support.generate import ALL_TYPES, chunked, column

X = ta.col("x")
READERS = {"parquet": pq.read_table, "ipc": lambda path: pa.ipc.open_file(path.read_bytes()).read_all()}
CODECS = {
    "parquet": ["uncompressed", "snappy", "lz4", "zstd", "gzip", "brotli"],
    "ipc": ["uncompressed", "lz4", "zstd"],
}


@pytest.fixture(params=READERS)
def kind(request):
    return request.param


def sink(kind, frame, path, **options):
    getattr(frame, f"sink_{kind}")(path, **options)
    return path


def numbers(folder, rows=3000):
    pq.write_table(pa.table({"x": range(rows)}), folder / "numbers.parquet", row_group_size=250)
    return ta.scan_parquet(folder / "numbers.parquet")


def test_every_type_with_every_codec(rng, tmp_path, kind):
    table = pa.table({str(dtype): chunked(rng, column(rng, dtype)) for dtype in ALL_TYPES})
    for codec in CODECS[kind]:
        path = sink(kind, ta.table(table).lazy(), tmp_path / codec, compression=codec)
        assert_same(READERS[kind](path), table, codec)
        assert_same(pa.table(getattr(ta, f"scan_{kind}")(path).collect()), table, codec)


def test_nested_types_from_a_scan(tmp_path, kind):
    table = nested_table(1000)
    pq.write_table(table, tmp_path / "in", row_group_size=300)
    path = sink(kind, ta.scan_parquet(tmp_path / "in").filter(ta.col("row") > 4), tmp_path / "out")
    assert READERS[kind](path).to_pylist() == table.slice(5).to_pylist()


def test_a_query_on_each_device(device, tmp_path, kind):
    streamed = numbers(tmp_path).filter(X > 9).select(X * 2)
    assert READERS[kind](sink(kind, streamed, tmp_path / "out"))["x"].to_pylist() == list(range(20, 6000, 2))
    assert READERS[kind](sink(kind, streamed.select(X.max()), tmp_path / "out"))["x"].to_pylist() == [5998]


def test_no_rows_keep_their_schema(tmp_path, kind):
    table = nested_table().select(["list", "dictionary", "row"])
    found = READERS[kind](sink(kind, ta.table(table).lazy().head(0), tmp_path / "out"))
    assert (found.num_rows, found.schema.types) == (0, table.schema.types)


def test_other_readers(tmp_path):
    frame = ta.table({"x": [1, None], "text": ["a", None]}).lazy()
    expected = [(1, "a"), (None, None)]
    assert pl.read_ipc(sink("ipc", frame, tmp_path / "t.arrow", compression="zstd")).rows() == expected
    assert pl.read_parquet(sink("parquet", frame, tmp_path / "t.parquet")).rows() == expected
    assert duckdb.read_parquet(str(tmp_path / "t.parquet")).fetchall() == expected


def test_types_that_parquet_lacks(tmp_path):
    seconds = pa.array([1, None], pa.timestamp("s", "UTC"))
    table = pa.table(
        {
            "seconds": seconds,
            "listed": pa.ListArray.from_arrays([0, 1, 2], seconds),
            "time": pa.array([1, None], pa.time32("s")),
            "date": pa.array([86_400_000, None], pa.date64()),
            "runs": pa.RunEndEncodedArray.from_arrays([2], ["a"]),
            "coded": pa.array([1.5, None]).dictionary_encode(),
        }
    )
    assert pq.read_table(sink("parquet", ta.table(table).lazy(), tmp_path / "t")).to_pylist() == table.to_pylist()
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(NotImplementedError, match="'either'"):
        ta.table({"either": union}).lazy().sink_parquet(tmp_path / "union")
    assert os.listdir(tmp_path) == ["t"]


def test_parquet_options(tmp_path):
    frame = numbers(tmp_path)
    footer = pq.read_metadata(sink("parquet", frame, tmp_path / "out", row_group_size=1100, statistics=False))
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    assert [(group.num_rows, group.column(0).statistics) for group in groups] == [
        (1100, None),
        (1100, None),
        (800, None),
    ]
    wrong = [
        ({"compression": "rar"}, "compression"),
        ({"compression_level": 99}, "compression"),
        ({"compression": "snappy", "compression_level": 1}, "levels"),
        ({"row_group_size": 0}, "row_group_size"),
    ]
    for options, message in wrong:
        with pytest.raises(ValueError, match=message):
            frame.sink_parquet(tmp_path / "out", **options)


def test_a_failed_query_leaves_the_target_whole(tmp_path, kind):
    failing = numbers(tmp_path).select(X + (2**63 - 2900))
    (tmp_path / "old").write_bytes(b"old")
    for name in ["old", "new"]:
        with pytest.raises(ValueError, match="overflow"):
            sink(kind, failing, tmp_path / name)
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "old").read_bytes()) == (["numbers.parquet", "old"], b"old")


@pytest.mark.parametrize("rows", [300, 300_000], ids=["at the end", "midway"])
def test_a_full_disk_leaves_the_target_whole(tmp_path, kind, rows):
    (tmp_path / "old").write_bytes(b"old")
    script = (
        "import resource, twinarrow as ta;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500));"
        f"ta.table({{'x': range({rows})}}).lazy().sink_{kind}({str(tmp_path / 'old')!r})"
    )
    outcome = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True, check=False)
    assert f"OSError: {tmp_path / 'old'}: File too large" in outcome.stderr
    assert (os.listdir(tmp_path), (tmp_path / "old").read_bytes()) == (["old"], b"old")


def test_a_query_can_replace_its_source_through_a_link(tmp_path):
    frame, source = numbers(tmp_path), tmp_path / "numbers.parquet"
    source.chmod(0o640)
    (tmp_path / "link").symlink_to(source)
    frame.filter(X < 2).sink_parquet(tmp_path / "link")
    assert (pq.read_table(source).to_pydict(), source.stat().st_mode & 0o777) == ({"x": [0, 1]}, 0o640)
    assert (tmp_path / "link").is_symlink()


def test_a_target_that_cannot_be_a_file_is_named(tmp_path, kind):
    frame = ta.table({"x": [1]}).lazy()
    with pytest.raises(FileNotFoundError, match="absent"):
        sink(kind, frame, tmp_path / "absent" / "out")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        sink(kind, frame, tmp_path)


@pytest.mark.parametrize("chunk_size", [None, 1000, 333, 10_000])
def test_batches_hold_the_rows_of_collect(tmp_path, chunk_size):
    frame = numbers(tmp_path)
    for query in [frame, frame.filter(X > 600).with_columns(y=X + 1).filter(ta.col("y") != 900), frame.sort(-X)]:
        batches = [pa.table(batch) for batch in query.collect_batches(chunk_size=chunk_size)]
        assert_same(pa.concat_tables(batches), pa.table(query.collect()))
        assert all(len(batch) == chunk_size if chunk_size else len(batch) > 0 for batch in batches[:-1])
    assert list(frame.filter(X < 0).collect_batches(chunk_size=chunk_size)) == []


def test_an_error_comes_after_the_batches_before_it(tmp_path):
    batches = numbers(tmp_path).filter(X + (2**63 - 1000) > 0).collect_batches(chunk_size=500)
    assert [len(next(batches)), len(next(batches))] == [500, 500]
    with pytest.raises(ValueError, match="overflow"):
        next(batches)


def test_batches_are_an_arrow_stream(tmp_path):
    frame = numbers(tmp_path)
    assert duckdb.from_arrow(frame.collect_batches()).sum("x").fetchall() == [(sum(range(3000)),)]
    assert len(ta.scan_arrow(frame.collect_batches()).collect()) == 3000
    with pytest.raises(pa.ArrowInvalid, match="overflow"):
        pa.RecordBatchReader.from_stream(frame.select(X * 2**62).collect_batches()).read_all()
