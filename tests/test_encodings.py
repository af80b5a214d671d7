"""Runs and dictionaries: coding, decoding, and the functions that return them."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import ALL_TYPES, LENGTHS, chunked, column, mask
from support.nested import assert_equivalent, assert_holds, sample
from support.reference import plain

RECORD = pa.struct([("flag", pa.bool_()), ("sizes", pa.list_(pa.float32()))])
RICH = [
    *[pa.float16(), pa.decimal128(30, 2), pa.decimal256(70, 3), pa.month_day_nano_interval(), pa.binary(1), pa.null()],
    *[pa.list_(pa.int8()), pa.list_(pa.bool_(), 2), pa.list_view(pa.string()), pa.list_(RECORD), RECORD],
    *[
        pa.map_(pa.int8(), pa.string()),
        pa.struct([]),
        pa.sparse_union([pa.field("a", pa.int8()), pa.field("b", pa.int8())]),
    ],
]
WORDS = pa.DictionaryArray.from_arrays(pa.array([3, 0, None, 3, 1], pa.int8()), ["b", "c", "unused", "a"])


def in_runs(rng, values, length):
    return values.take(np.cumsum(rng.random(length) < 0.3) % len(values))


def assert_same_runs(actual, expected):
    assert actual.type == expected.type
    assert_same(actual.run_ends, expected.run_ends)
    assert_same(actual.values, expected.values)


@pytest.mark.parametrize("dtype", [pa.float64(), pa.string()], ids=str)
def test_runs_at_every_length(device, rng, dtype):
    for length in LENGTHS:
        values = in_runs(rng, column(rng, dtype), length)
        runs = tc.run_end_encode(ta.array(values), pa.int16())
        assert_same_runs(pa.array(runs), pc.run_end_encode(values, pa.int16()))
        assert_same(pa.array(tc.run_end_decode(runs[length // 3 :])), values[length // 3 :])


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_runs_go_on_across_chunks(rng, dtype):
    values = in_runs(rng, plain(column(rng, dtype)), 2000)
    with ta.device("cpu"):
        [runs] = tc.run_end_encode(chunked(rng, values.cast(dtype))).chunks
        assert_same(runs.run_ends, pc.run_end_encode(values).run_ends)
        assert_same(tc.run_end_decode(runs), values.cast(dtype))


def test_long_sliced_runs_are_imported_and_exported(rng):
    runs = pc.run_end_encode(in_runs(rng, pa.array([1, None, 2]), 300_000))
    pieces = pa.chunked_array([runs[70_001:], runs[5:5], runs[:140_000]])
    with ta.device("cpu"):
        assert_same(tc.run_end_decode(pieces), pc.run_end_decode(pieces))
        assert_same(pc.run_end_decode(pa.chunked_array(ta.array(pieces))), pc.run_end_decode(pieces))


def codes_match_python(rng, dtype):
    pool = sample(rng, dtype, 40)
    values = pa.concat_arrays([pool.slice(row, 1) for row in np.cumsum(rng.random(200) < 0.3) % 40])
    rows = values.to_pylist()
    runs, coded = tc.run_end_encode(values), tc.cast(values, pa.dictionary(pa.int8(), dtype))
    assert_holds(tc.run_end_decode(runs), dtype, rows)
    assert_holds(tc.dictionary_decode(coded), dtype, rows)
    if not pa.types.is_union(dtype):
        assert runs.values.to_pylist() == [row for row, _ in itertools.groupby(rows)]
        assert coded.dictionary.to_pylist() == list({repr(row): row for row in rows if row is not None}.values())


@pytest.mark.parametrize("dtype", RICH, ids=str)
def test_any_type_is_coded(rng, dtype):
    with ta.device("cpu"):
        codes_match_python(rng, dtype)


def test_lists_are_coded_on_every_device(device, rng):
    codes_match_python(rng, pa.list_(pa.int8()))


def test_floats_are_the_same_if_their_bits_are(run):
    values = pa.array([0.0, -0.0, -0.0, float("nan"), float("nan"), None, None, 0.0])
    assert tc.run_end_encode(values).run_ends.to_pylist() == [1, 3, 5, 7, 8]
    assert run(tc.cast, values, pa.dictionary(pa.int8(), pa.float64())).indices.to_pylist() == [
        0,
        1,
        1,
        2,
        2,
        None,
        None,
        0,
    ]


def test_the_run_end_type_must_hold_the_length():
    values = pa.array(np.zeros(2**15, np.int8))
    assert tc.run_end_encode(values[1:], pa.int16()).run_ends.to_pylist() == [2**15 - 1]
    for too_short in (pa.int16(), pa.int8()):
        with pytest.raises(pa.ArrowInvalid, match="run end type"):
            tc.run_end_encode(values, too_short)


def test_only_its_own_encoding_is_decoded():
    runs = pc.run_end_encode(pa.array([1, 1]))
    assert_equivalent(tc.dictionary_decode(runs), runs)
    assert_equivalent(tc.dictionary_decode(WORDS), WORDS.dictionary_decode())
    with pytest.raises(pa.ArrowNotImplementedError):
        tc.run_end_decode(WORDS)


def test_a_filter_may_be_run_end_encoded(run, rng):
    values, keep = column(rng, pa.int64()), in_runs(rng, mask(rng, 50), 1025)
    assert_same(run(tc.filter, values, pc.run_end_encode(keep)), pc.filter(values, keep))


CHOICES = {
    "if_else": lambda f, flags: f.if_else(flags, WORDS, WORDS[::-1]),
    "if_else null": lambda f, flags: f.if_else(flags, None, WORDS),
    "if_else scalar": lambda f, flags: f.if_else(flags, WORDS, WORDS[1]),
    "case_when": lambda f, flags: f.case_when(pc.make_struct(flags), WORDS[::-1], WORDS),
    "coalesce": lambda f, flags: f.coalesce(WORDS, WORDS[4]),
    "fill_null": lambda f, flags: f.fill_null(WORDS, "z"),
    "cast": lambda f, flags: f.cast(WORDS, pa.dictionary(pa.uint16(), pa.large_string())),
}


@pytest.mark.parametrize("call", CHOICES.values(), ids=CHOICES)
def test_dictionary_results_are_pyarrows(rng, call):
    flags = pa.array([False, True, True, None, False])
    with ta.device("cpu"):
        assert call(tc, flags).equals(call(pc, flags))


@pytest.mark.parametrize("name", ["if_else", "cast"])
def test_dictionary_results_on_every_device(run, name):
    flags = pa.array([False, True, True, None, False])
    assert run(CHOICES[name], tc, flags).equals(CHOICES[name](pc, flags))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f.if_else(pa.array([True] * 5), WORDS, "z"),
        lambda f: f.coalesce(WORDS, WORDS.cast(pa.dictionary(pa.int32(), pa.string()))),
        lambda f: f.choose(pa.array([0] * 5), WORDS),
        lambda f: f.make_struct(WORDS[0], WORDS[2], WORDS),
        lambda f: f.cast(WORDS, pa.null()),
        lambda f: f.cast(pa.nulls(2), pa.dictionary(pa.int8(), pa.list_(pa.int8()))),
        lambda f: pa.repeat(f.if_else(False, WORDS[0], WORDS[1]), 1),
        lambda f: pa.repeat(f.cast(WORDS[0], pa.dictionary(pa.int64(), pa.binary())), 1),
    ],
)
def test_result_types_beside_dictionaries(call):
    with ta.device("cpu"):
        assert_equivalent(call(tc), call(pc))


def test_a_dictionary_cast_fails_only_for_a_value_in_use(run):
    digits, target = pa.DictionaryArray.from_arrays([2, 0, 1], ["7", "x", "9"]), pa.dictionary(pa.int8(), pa.int8())
    assert_holds(run(tc.cast, digits[:2], target), target, [9, 7])
    with pytest.raises(pa.ArrowInvalid, match="at row 2"):
        run(tc.cast, digits, target)
