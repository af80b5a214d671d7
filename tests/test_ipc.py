"""`scan_ipc` and `scan_arrow`."""

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.files import nested_table
from support.generate import ALL_TYPES, column

X = ta.col("x")
WRITERS = pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream], ids=["file", "stream"])


def write(path, table, writer=pa.ipc.new_file, rows=70, **options):
    with writer(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(table, rows)
    return path


@WRITERS
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_every_type(rng, tmp_path, writer, compression):
    flat = pa.table({str(dtype): column(rng, dtype) for dtype in ALL_TYPES})
    frame = ta.scan_ipc(write(tmp_path / "flat", flat, writer, compression=compression))
    assert_same(pa.table(frame.collect()), flat)
    nested = nested_table()
    frame = ta.scan_ipc(write(tmp_path / "nested", nested, writer, compression=compression))
    assert pa.table(frame.collect()).equals(nested)
    some = frame.filter(ta.col("row") >= 100).select("map", "dictionary").head(9).collect()
    assert pa.table(some).to_pylist() == nested.select(["map", "dictionary"]).slice(100, 9).to_pylist()


@pytest.mark.parametrize("version", [pa.ipc.MetadataVersion.V4, pa.ipc.MetadataVersion.V5])
def test_each_column_is_found_among_the_buffers_of_the_others(tmp_path, version):
    numbers, words = pa.array([1, None, 3]), pa.array(["a", None, "a word too long to be inline"])
    kinds, places = pa.array([0, 1, 0], pa.int8()), pa.array([0, 2, 2], pa.int32())
    columns = [
        words.cast(pa.string_view()),
        pa.UnionArray.from_sparse(kinds, [numbers, words]),
        pa.UnionArray.from_dense(kinds, places, [numbers, words.cast(pa.string_view())]),
        pa.array([[1], None, []], pa.list_view(pa.int8())),
        pa.nulls(3),
        pa.array([True, None, False]),
        *([pa.RunEndEncodedArray.from_arrays([1, 2, 3], words)] if version == pa.ipc.MetadataVersion.V5 else []),
        numbers,
    ]
    table = pa.table({str(place): values for place, values in enumerate(columns)})
    frame = ta.scan_ipc(write(tmp_path / "t", table, metadata_version=version))
    for name in table.column_names:
        assert pa.table(frame.select(name).collect())[name].to_pylist() == table[name].to_pylist()


@WRITERS
def test_a_query_over_several_files(run, tmp_path, writer):
    for number, rows in enumerate([1000, 0, 10]):
        write(tmp_path / f"{number}.arrow", pa.table({"x": pa.array(range(rows), pa.int64())}), writer)
    frame = ta.scan_ipc(tmp_path / "*.arrow")
    assert run(frame.filter(X < 20).select(X.sum()).collect).to_pydict() == {"x": [190 + 45]}
    assert frame.select(ta.len()).collect().to_pydict() == {"len": [1010]}


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_whose_dictionary_changes(tmp_path, deltas):
    chunks = [pa.array(words).dictionary_encode() for words in (["a"], ["a", "b"], ["c", "a"])]
    table = pa.table({"x": pa.chunked_array(chunks)})
    path = write(tmp_path / "t", table, pa.ipc.new_stream, emit_dictionary_deltas=deltas)
    assert ta.scan_ipc(path).collect().to_pydict() == table.to_pydict()


def test_other_writers(tmp_path):
    frame = pl.DataFrame({"x": [1, None], "text": ["a long string, held apart", None], "list": [[1], []]})
    frame.write_ipc(tmp_path / "file", compression="lz4")
    frame.write_ipc_stream(tmp_path / "stream")
    write(tmp_path / "legacy", frame.to_arrow(), pa.ipc.new_stream, use_legacy_format=True)
    for name in ["file", "stream", "legacy"]:
        assert ta.scan_ipc(tmp_path / name).collect().to_pydict() == frame.to_dict(as_series=False)


def test_a_table_outlives_its_file(tmp_path):
    table = nested_table()
    frame = ta.scan_ipc(write(tmp_path / "t", table))
    result = frame.collect()
    (tmp_path / "t").write_bytes(b"")
    assert pa.table(result).equals(table)
    with pytest.raises(OSError, match="has changed"):
        frame.collect()


@WRITERS
@pytest.mark.parametrize("keep", [0, 3, 20, -50])
def test_a_file_that_is_cut_short_is_named(tmp_path, writer, keep):
    path = write(tmp_path / "short.arrow", pa.table({"x": range(100)}), writer)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"short\.arrow is not a whole Arrow IPC file"):
        ta.scan_ipc(path)


def test_a_damaged_length_is_an_error(tmp_path):
    path = write(tmp_path / "damaged.arrow", pa.table({"x": [7] * 1000}), rows=1000, compression="lz4")
    length, lz4_magic = (8000).to_bytes(8, "little"), b"\x04\x22\x4d\x18"
    path.write_bytes(path.read_bytes().replace(length + lz4_magic, (2**60).to_bytes(8, "little") + lz4_magic))
    with pytest.raises(OSError, match=r"damaged\.arrow.*claims to hold"):
        ta.scan_ipc(path).collect()


def counting(taken, batches=50, fail_at=None):
    """A stream of ten numbers a batch, which adds each batch's number to `taken`."""

    def generate():
        for number in range(batches):
            if number == fail_at:
                raise RuntimeError("the source broke")
            taken.append(number)
            yield pa.record_batch({"x": range(number * 10, number * 10 + 10)})

    return pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), generate())


def test_a_duckdb_result(run):
    def query():
        result = duckdb.sql("select range as x, (range % 3)::varchar as key from range(9000)")
        return ta.scan_arrow(result).filter(X > 0).group_by("key").agg(X.max()).collect()

    assert run(query).to_pydict() == {"key": ["1", "2", "0"], "x": [8998, 8999, 8997]}


def test_a_stream_is_read_only_as_far_as_it_is_needed():
    taken = []
    query = ta.scan_arrow(counting(taken)).filter(X > 14).head(7)
    assert "an Arrow stream" in query.explain()
    assert taken == []
    assert (query.collect().to_pydict(), taken) == ({"x": list(range(15, 22))}, [0, 1, 2])
    with pytest.raises(ValueError, match="has been read"):
        query.collect()


def test_one_query_can_use_a_stream_twice():
    frame = ta.scan_arrow(counting([]))
    joined = frame.select(X + 498).join(frame, on="x").sort("x")
    assert joined.collect().to_pydict() == {"x": [498, 499]}


def test_a_stream_that_is_empty_or_fails():
    assert ta.scan_arrow(counting([], batches=0)).select(X.sum(), ta.len()).collect().to_pydict() == {
        "x": [None],
        "len": [0],
    }
    with pytest.raises(ValueError, match="the source broke"):
        ta.scan_arrow(counting([], fail_at=3)).select(X.sum()).collect()
    for wrong in [[1, 2], pa.chunked_array([[1]])]:
        with pytest.raises(TypeError, match="expected"):
            ta.scan_arrow(wrong)


def test_batches_are_computed_as_they_are_taken(device):
    taken = []
    batches = ta.scan_arrow(counting(taken, fail_at=4)).filter(X >= 15).select(y=X * 2).collect_batches()
    assert (list(batches.schema), taken) == (["y"], [])
    first = next(batches)
    assert (first.to_pydict(), taken) == ({"y": [30, 32, 34, 36, 38]}, [0, 1])
    assert first.device == ta.device(device)
    assert [len(next(batches)), len(next(batches))] == [10, 10]
    with pytest.raises(ValueError, match="the source broke"):
        next(batches)
    assert list(batches) == []
