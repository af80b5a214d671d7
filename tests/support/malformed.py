"""Arrays that break Arrow's rules, as pyarrow lets through unless it is asked to validate."""

import ctypes

import numpy as np
import pyarrow as pa


def spoilt(array, buffer, dtype, place, value):
    """A copy of the array, with one element of one of its buffers changed."""
    copy = pa.concat_arrays([array, array[:0]])
    elements = np.frombuffer(copy.buffers()[buffer], dtype)
    ctypes.memmove(elements[place:].ctypes.data, np.array(value, dtype).tobytes(), elements.itemsize)
    return copy


WORDS = ["ab", "a string too long to inline", "cd"]


def miscounted():
    return pa.Array.from_buffers(pa.int64(), 3, pa.array([1, None, None]).buffers(), null_count=1)


def _views(place, value, dtype=np.int32):
    return spoilt(pa.array(WORDS, pa.string_view()), 1, dtype, place, value)


MALFORMED = {
    "offsets out of order": lambda: spoilt(pa.array(WORDS), 1, np.int32, 1, 99),
    "large offsets out of order": lambda: spoilt(pa.array(WORDS, pa.large_binary()), 1, np.int64, 2, 1),
    "a negative offset": lambda: spoilt(pa.array(WORDS), 1, np.int32, 1, -1),
    "a negative last offset": lambda: spoilt(pa.array(WORDS), 1, np.int32, 3, -1),
    "bytes that are no text": lambda: spoilt(pa.array(WORDS), 2, np.uint8, 0, 255),
    "an offset inside a character": lambda: spoilt(pa.array(["é", "é"]), 1, np.int32, 1, 1),
    "a view of no buffer": lambda: _views(6, 5),
    "a view past its buffer": lambda: _views(7, 2**20),
    "a view of negative length": lambda: _views(4, -1),
    "a view with a wrong prefix": lambda: _views(5, 0),
    "a view with bytes after its end": lambda: _views(3, 1),
    "a view that is no text": lambda: _views(4, 255, np.uint8),
    "lists past their items": lambda: spoilt(pa.array([[1], [2]]), 1, np.int32, 2, 9),
    "lists out of order": lambda: spoilt(pa.array([[1], [2]]), 1, np.int32, 1, 9),
    "a list view past its items": lambda: spoilt(pa.array([[1], [2]], pa.list_view(pa.int8())), 2, np.int32, 1, 9),
    "no text inside a list": lambda: spoilt(pa.array([WORDS]), 4, np.uint8, 0, 255),
    "no text inside a struct": lambda: spoilt(pa.array([{"a": "b"}]), 3, np.uint8, 0, 255),
    "a code past its dictionary": lambda: pa.DictionaryArray.from_arrays([0, 7], ["a"], safe=False),
    "a negative code": lambda: pa.DictionaryArray.from_arrays([0, -1], ["a"], safe=False),
}
