"""Shifts of columns that are large enough for a GPU to move no values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from twinarrow._native import read_memory

ROWS = 140_001


def shifted(values, by):
    nulls = pa.nulls(abs(by), values.type)
    return pa.concat_arrays([nulls, values[: len(values) - by]] if by > 0 else [values[-by:], nulls])


@pytest.mark.parametrize("null_share", [0, 0.2])
def test_shifts_near_and_far_of_slices_and_of_shifts(device, rng, null_share):
    values = pa.array(rng.integers(1, 100, ROWS), mask=rng.random(ROWS) < null_share if null_share else None)
    resident = ta.array(values, device=device) + 0
    for part in [slice(None), slice(5, None), slice(70, -3)]:
        for by in [1, -1, 33, -64, 512, -512, 513, -5000]:
            once, expected = tc.shift(resident[part], by), shifted(values[part], by)
            assert pa.chunked_array(once).equals(pa.chunked_array([expected])), (part, by)
            for again in [2, -2]:
                assert pa.chunked_array(tc.shift(once, again)).equals(pa.chunked_array([shifted(expected, again)]))
    assert tc.sum(tc.shift(resident, 3)).as_py() == pc.sum(values[:-3]).as_py()


@pytest.mark.parametrize("by", [1, -100])
def test_a_shift_copies_no_values_and_shows_no_old_memory(device, by):
    resident = ta.array(np.ones(ROWS, np.int64), device=device) + 0
    before, _ = read_memory(device)
    result = tc.shift(resident, by)
    assert read_memory(device)[0] - before < ROWS
    assert sum(
        np.frombuffer(chunk.buffers()[1], np.int64)[: len(chunk)].sum() for chunk in pa.chunked_array(result).chunks
    ) == ROWS - abs(by)
