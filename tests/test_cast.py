"""Casts among booleans, integers and floats against pyarrow. Casts of decimals are in test_decimal.py."""

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.generate import FLOATS, INTEGERS, LENGTHS, NUMBERS, boundaries, column, integer_range
from support.reference import expect, select

TARGETS = [pa.bool_(), *NUMBERS]


def assert_casts_match_pyarrow(run, x, targets, safe):
    targets = [target for target in targets if target != x.type]
    result = run(select, {"x": x}, **{str(target): ta.col("x").cast(target, safe=safe) for target in targets})
    for target in targets:
        assert_same(result[str(target)], canonical_nans(expect("cast", x, target, safe=safe)), f"cast to {target}")


@pytest.mark.parametrize("source", TARGETS, ids=str)
def test_safe_casts_of_values_that_fit(run, rng, source):
    x = column(rng, source) if source == pa.bool_() else column(rng, source, within=(0, 127))
    assert_casts_match_pyarrow(run, expect("floor", x) if source in FLOATS else x, TARGETS, safe=True)


@pytest.mark.parametrize("source", INTEGERS, ids=str)
def test_unsafe_casts_of_integers_wrap_or_round(run, rng, source):
    assert_casts_match_pyarrow(run, column(rng, source, 5000), TARGETS, safe=False)


@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_unsafe_casts_of_floats_truncate(run, rng, source):
    assert_casts_match_pyarrow(run, column(rng, source, within=(0, 127)), INTEGERS, safe=False)
    assert_casts_match_pyarrow(run, column(rng, source, within=(-1e9, 1e9)), [pa.int32(), pa.int64()], safe=False)


@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_floats_change_width_over_their_whole_range(run, rng, source):
    x = pa.concat_arrays([column(rng, source, 5000), column(rng, source, within=(-1e-38, 1e-38))])
    assert_casts_match_pyarrow(run, x, [pa.bool_(), *FLOATS], safe=True)


@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_floats_out_of_range_give_the_same_integers_on_every_device(run, rng, source):
    # C++ leaves these undefined, so pyarrow is no reference. `run` holds each device to the CPU.
    x = column(rng, source, 5000)
    result = run(select, {"x": x}, **{str(target): ta.col("x").cast(target, safe=False) for target in INTEGERS})
    assert [values.null_count for values in result.columns] == [x.null_count] * len(INTEGERS)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (pa.int64(), pa.int8()),
        (pa.int64(), pa.uint64()),
        (pa.uint64(), pa.int64()),
        (pa.int8(), pa.uint32()),
        (pa.uint32(), pa.int32()),
        (pa.int32(), pa.uint16()),
    ],
    ids=str,
)
def test_a_safe_cast_accepts_exactly_the_targets_range(run, source, target):
    (low, high), (source_low, source_high) = integer_range(target), integer_range(source)
    for value in {*boundaries(source), low - 1, low, high, high + 1}:
        if not source_low <= value <= source_high:
            continue
        x = pa.array([0, value], source)
        if low <= value <= high:
            assert_same(run(tc.cast, x, target), pa.array([0, value], target))
        else:
            with pytest.raises(pa.ArrowInvalid, match=r"\brow 1\b"):
                run(tc.cast, x, target)


@pytest.mark.parametrize(
    ("value", "source", "target"),
    [
        (1.5, pa.float64(), pa.int64()),
        (5e-324, pa.float64(), pa.int64()),
        (float("nan"), pa.float64(), pa.int64()),
        (float("inf"), pa.float64(), pa.int64()),
        (2.0**63, pa.float64(), pa.int64()),
        (-1.0, pa.float32(), pa.uint8()),
        (256.0, pa.float32(), pa.uint8()),
        (2**53 + 1, pa.int64(), pa.float64()),
        (2**24 + 1, pa.int32(), pa.float32()),
    ],
    ids=str,
)
def test_a_safe_cast_refuses_to_change_a_value(run, value, source, target):
    with pytest.raises(pa.ArrowInvalid, match=r"\brow 1\b"):
        run(tc.cast, pa.array([0, value], source), target)


def test_eager_casts_at_every_length(run, rng):
    for length in LENGTHS:
        x = column(rng, pa.int32(), length)
        assert_same(run(tc.cast, x, pa.float64()), expect("cast", x, pa.float64()), f"length {length}")


def test_a_type_may_be_named_by_a_string(run):
    assert_same(run(tc.cast, pa.array([1, None]), "float32"), pa.array([1, None], pa.float32()))


def test_a_chain_of_casts_keeps_every_step(run):
    x = pa.array([512, 0, -300])
    assert run(lambda: tc.cast(tc.cast(x, pa.bool_()), pa.int8())).to_pylist() == [1, 0, 1]
    assert run(select, {"x": x}, y=ta.col("x").cast(pa.bool_()).cast(pa.int8()))["y"].to_pylist() == [1, 0, 1]
