"""Malformed Arrow data is refused on its way in, and valid data of every shape is not."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.malformed import MALFORMED, WORDS, miscounted, spoilt

MEMBERS = [pa.array([1, 2]), pa.array(["a", "b"])]
TAGS = pa.array([0, 1], pa.int8())
ON_THE_HOST = {
    "a tag of no member": lambda: spoilt(pa.UnionArray.from_sparse(TAGS, MEMBERS), 1, np.int8, 1, 5),
    "a place past its member": lambda: spoilt(
        pa.UnionArray.from_dense(TAGS, pa.array([0, 1], pa.int32()), MEMBERS), 2, np.int32, 1, 9
    ),
    "runs out of order": lambda: spoilt(pa.RunEndEncodedArray.from_arrays([2, 4, 6], WORDS), 2, np.int64, 1, 1),
}
WAYS_IN = {
    "argument": tc.is_null,
    "chunks": lambda array: tc.is_null(pa.chunked_array([array[:0], array, array])),
    "array": ta.array,
    "table": lambda array: ta.table({"a": array}),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_malformed_data_is_refused(device, way):
    # The second time, an argument's type is known and it takes a shorter way.
    for make in [*MALFORMED.values(), *ON_THE_HOST.values()] * 2:
        with pytest.raises(pa.ArrowInvalid, match="is not valid"):
            WAYS_IN[way](make())


@pytest.mark.parametrize("take", [ta.table, lambda table: ta.scan_arrow(table.to_reader()).collect()])
def test_a_malformed_batch_is_refused(device, take):
    batches = [pa.record_batch({"a": words}) for words in (WORDS, MALFORMED["offsets out of order"]())]
    with pytest.raises(pa.ArrowInvalid, match="is not valid"):
        take(pa.Table.from_batches(batches))


def test_a_wrong_null_count_is_refused():
    with pytest.raises(pa.ArrowInvalid, match="null count is 1, but it has 2"):
        ta.array(miscounted())


def test_the_first_bad_row_of_many_is_named():
    words = pa.array(["é"] * 300_000)
    for row in (250_000, 70_000):
        words = spoilt(words, 2, np.uint8, 2 * row, 255)
    with pytest.raises(pa.ArrowInvalid, match="row 70000 is not UTF-8"):
        tc.utf8_length(words)


def test_what_lies_under_a_null_is_not_judged(run):
    def hidden(array):
        return pa.Array.from_buffers(array.type, 3, [pa.py_buffer(bytes([0b101])), *array.buffers()[1:]])

    codes = pa.array(np.array([0, 99, 1], np.int32), mask=np.array([False, True, False]))
    for array in (
        hidden(spoilt(pa.array(WORDS), 2, np.uint8, 5, 255)),
        hidden(spoilt(pa.array(WORDS, pa.string_view()), 1, np.int32, 6, 5)),
        pa.DictionaryArray.from_arrays(codes, ["ab", "cd"]),
    ):
        assert run(tc.utf8_upper, array).to_pylist() == ["AB", None, "CD"]


def test_a_slice_is_judged_by_its_own_rows(run):
    lists = spoilt(pa.array([["ab"], ["cd"]]), 4, np.uint8, 0, 255)
    assert run(tc.list_flatten, lists[1:]).to_pylist() == ["cd"]
