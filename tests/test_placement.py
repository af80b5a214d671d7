"""`scatter`, `inverse_permutation`, `replace_with_mask` and `indices_nonzero`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import nested
from support.compare import assert_same
from support.generate import DECIMALS, INTEGERS, LAYOUTS, LENGTHS, MANY_BLOCKS, NUMBERS, chunked, column, mask
from support.reference import expect, plain

NESTED = [
    pa.list_(pa.string()),
    pa.struct([("n", pa.int8()), ("tag", pa.dictionary(pa.int8(), pa.string()))]),
    pa.dictionary(pa.int16(), pa.string()),
    pa.dense_union([pa.field("n", pa.int64()), pa.field("s", pa.string())]),
    pa.run_end_encoded(pa.int32(), pa.int64()),
    pa.uuid(),
    pa.null(),
]


def test_the_last_row_with_an_index_wins(run, rng):
    for length in LENGTHS:
        indices = column(rng, pa.int32(), length, within=(0, max(length - 1, 0)))
        assert_same(run(tc.inverse_permutation, indices), expect("inverse_permutation", indices), f"length {length}")


@pytest.mark.parametrize("positions", [7, 200_000], ids=["crowded", "permutation"])
def test_threads_agree_on_the_last_row(rng, positions):
    indices = pa.array(rng.permutation(200_000) % positions)
    with ta.device("cpu"):
        assert_same(tc.inverse_permutation(chunked(rng, indices)), pc.inverse_permutation(indices))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_inverse_permutation_of_and_to_every_integer(rng, dtype):
    indices = column(rng, dtype, 127, within=(0, 120))
    for options in ({}, {"max_index": 120}, {"max_index": 300, "output_type": pa.uint16()}):
        with ta.device("cpu"):
            assert_same(tc.inverse_permutation(indices, **options), expect("inverse_permutation", indices, **options))


@pytest.mark.parametrize("bad", [-1, 1500])
def test_an_index_out_of_bounds_names_the_first_row(run, bad):
    indices = pa.array([None, *range(1200), bad, bad], pa.int32())
    with pytest.raises(pa.ArrowIndexError, match="Index out of bounds at row 1201"):
        run(tc.inverse_permutation, indices)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda f: f.inverse_permutation(pa.array([0] * 128, pa.int8())), pa.ArrowInvalid),
        (lambda f: f.inverse_permutation(pa.array([0]), output_type=pa.float32()), pa.ArrowTypeError),
        (lambda f: f.inverse_permutation(pa.array([0.0])), pa.ArrowNotImplementedError),
        (lambda f: f.scatter(pa.array([1, 2]), pa.array([0])), pa.ArrowInvalid),
        (lambda f: f.scatter(pa.array([1]), pa.array([0.0])), pa.ArrowTypeError),
        (lambda f: f.scatter(pa.table({"a": [1]}), pa.array([0])), pa.ArrowNotImplementedError),
        (lambda f: f.replace_with_mask(pa.array([1, 2]), pa.array([True, True]), pa.array([7])), pa.ArrowInvalid),
        (lambda f: f.replace_with_mask(pa.array([1, 2]), True, pa.array([7])), pa.ArrowInvalid),
        (lambda f: f.replace_with_mask(pa.array([1, 2]), pa.array([True]), 7), pa.ArrowInvalid),
        (
            lambda f: f.replace_with_mask(pa.array([1], "timestamp[s]"), True, pa.array([1], "timestamp[ms]")),
            pa.ArrowInvalid,
        ),
        (lambda f: f.replace_with_mask(pa.array([1]), True, 0.5), pa.ArrowNotImplementedError),
        (lambda f: f.indices_nonzero(pa.array(["a"])), pa.ArrowNotImplementedError),
    ],
)
def test_bad_calls_raise_as_in_pyarrow(call, error):
    for functions in (pc, tc):
        with pytest.raises(error):
            call(functions)


def test_a_result_too_large_for_memory_raises():
    for max_index in (2**55, 2**63 - 1):
        with ta.device("cpu"), pytest.raises(MemoryError):
            tc.inverse_permutation(pa.array([0]), max_index=max_index)


@pytest.mark.parametrize("dtype", [pa.int64(), pa.string()], ids=str)
def test_scatter(run, rng, dtype):
    values, indices = column(rng, dtype), column(rng, pa.int32(), within=(0, 1999))
    assert_same(run(tc.scatter, values, indices, 1999), expect("scatter", values, indices, max_index=1999))


def test_replace_with_mask_at_every_length(run, rng):
    for length in LENGTHS:
        arguments = column(rng, pa.float64(), length), mask(rng, length), column(rng, pa.float64(), length)
        assert_same(run(tc.replace_with_mask, *arguments), expect("replace_with_mask", *arguments), f"length {length}")


@pytest.mark.parametrize("dtype", [*LAYOUTS, pa.large_string(), DECIMALS[0]], ids=str)
def test_replace_with_mask_takes_scalars_and_chunks(rng, dtype):
    values, replacements = column(rng, dtype), column(rng, dtype)
    for flags in (mask(rng, 1025), True, False, pa.scalar(None, pa.bool_())):
        for others in (replacements, plain(replacements).drop_null().cast(dtype)[0], pa.scalar(None, dtype)):
            cut = [chunked(rng, each) if isinstance(each, pa.Array) else each for each in (values, flags, others)]
            with ta.device("cpu"):
                assert_same(tc.replace_with_mask(*cut), expect("replace_with_mask", values, flags, others))


def moves_match_python(run, rng, dtype):
    values, others, flags = nested.chunked(rng, dtype, 90), nested.sample(rng, dtype, 90), mask(rng, 90)
    rows, turns = values.to_pylist(), iter(others.to_pylist())
    replaced = [
        flag and next(turns) if flag is not False else row for flag, row in zip(flags.to_pylist(), rows, strict=True)
    ]
    nested.assert_holds(run(tc.replace_with_mask, values, flags, others), dtype, replaced)
    nested.assert_holds(run(tc.scatter, values, pa.array(range(90, 0, -1)), 90), dtype, [None, *rows[::-1]])


@pytest.mark.parametrize("dtype", NESTED, ids=str)
def test_nested_values_are_placed(rng, dtype):
    with ta.device("cpu"):
        moves_match_python(lambda function, *arguments: function(*arguments), rng, dtype)


def test_lists_are_placed_alike_on_every_device(run, rng):
    moves_match_python(run, rng, NESTED[0])


def test_indices_nonzero_at_every_length(run, rng):
    for length in LENGTHS:
        flags = mask(rng, length)
        assert_same(run(tc.indices_nonzero, flags), expect("indices_nonzero", flags), f"length {length}")


@pytest.mark.parametrize("dtype", [*NUMBERS, *DECIMALS, pa.decimal256(60, 2)], ids=str)
def test_indices_nonzero_of_every_number(rng, dtype):
    values = pa.array(rng.integers(0, 3, MANY_BLOCKS, np.int8), mask=rng.random(MANY_BLOCKS) < 0.2).cast(dtype)
    with ta.device("cpu"):
        assert_same(tc.indices_nonzero(chunked(rng, values)), pc.indices_nonzero(values))


def test_only_the_zeros_are_zero(run):
    values = pa.array([0.0, -0.0, 1e-45, float("nan"), None], pa.float32())
    assert run(tc.indices_nonzero, values).to_pylist() == [2, 3]
