"""Whole-column aggregates: types, nulls and options against pyarrow. Rounding is in test_exact_aggregates.py."""

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import exact
from support.compare import assert_same, canonical_nans
from support.generate import ALL_TYPES, FLOATS, INTEGERS, LENGTHS, column, integer_range
from support.groups import aggregate
from support.reference import expect, select

NAN = float("nan")


def assert_aggregates_match_pyarrow(run, x, functions):
    result = run(select, {"x": x}, **{function: getattr(ta.col("x"), function)() for function in functions})
    for function in functions:
        assert_same(result[function][0], expect(function, x), function)


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_TYPES if dtype not in FLOATS], ids=str)
def test_extremes_and_count_of_every_type(run, rng, dtype):
    assert_aggregates_match_pyarrow(run, column(rng, dtype), ["min", "max", "count"])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_sums_widen(run, rng, dtype):
    low, high = integer_range(dtype)
    assert_aggregates_match_pyarrow(run, column(rng, dtype, within=(max(low, -(2**40)), min(high, 2**40))), ["sum"])


@pytest.mark.parametrize("dtype", [pa.bool_(), pa.decimal128(15, 2), pa.decimal128(30, 10)], ids=str)
def test_sum_and_mean_of_booleans_and_decimals(run, rng, dtype):
    assert_aggregates_match_pyarrow(run, column(rng, dtype), ["sum", "mean"])


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize("function", ["sum", "mean", "min", "max", "min_max", "count"])
def test_eager_calls_at_every_length(run, rng, function, nulls):
    for length in LENGTHS:
        x = column(rng, pa.int32(), length, nulls=nulls)
        assert_same(run(getattr(tc, function), x), expect(function, x), f"length {length}")


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_extremes(run, rng, dtype):
    cases = [[0.0, -0.0], [-0.0, 0.0], [NAN, 2.0, -NAN, 3.0], [NAN, None, NAN], [-8.5, -9.0], [float("inf"), NAN]]
    columns = [pa.array([None, *case], dtype) for case in cases]
    for x in columns + [column(rng, dtype, length) for length in LENGTHS]:
        result = run(select, {"x": x}, min=ta.col("x").min(), max=ta.col("x").max())
        for function in ["min", "max"]:
            expected = pa.array([exact.BY_NAME[function](x.to_pylist())], dtype)
            assert_same(canonical_nans(result[function]), expected, f"{function} of {len(x)} rows")


@pytest.mark.parametrize("function", ["sum", "mean", "min_max", "variance"])
def test_skip_nulls_and_min_count(run, function):
    for values in [[1, None, 3], [1, 3]]:
        x = pa.array(values, pa.int32())
        for options in [{"skip_nulls": False}, {"min_count": 2}, {"min_count": 3}]:
            assert_same(run(getattr(tc, function), x, **options), expect(function, x, **options), f"{values} {options}")


@pytest.mark.parametrize("dtype", [pa.int32(), pa.float64(), pa.decimal128(15, 2)], ids=str)
def test_the_sum_of_nothing_is_null_unless_min_count_is_zero(run, dtype):
    for x in [pa.array([], dtype), pa.array([None], dtype)]:
        assert run(tc.sum, x).as_py() is None
        assert_same(run(tc.sum, x, min_count=0), expect("sum", x, min_count=0))


@pytest.mark.parametrize("mode", ["only_valid", "only_null", "all"])
def test_count_modes(run, rng, mode):
    x = column(rng, pa.string())
    assert_same(run(tc.count, x, mode=mode), expect("count", x, mode=mode))


def test_aggregating_with_no_keys_gives_one_row(run):
    for values, total in [([1, None, 3], 4), ([], None)]:
        table = pa.table({"x": pa.array(values, pa.int32())})
        result = run(aggregate, table, [], [([], "count_all"), ("x", "sum")])
        assert result.to_pydict() == {"count_all": [len(values)], "x_sum": [total]}


def test_a_slice_reads_its_own_part_of_the_validity_bitmap(run):
    assert run(tc.min, pa.array([-50, None, None, 12, None, 6, 30]).slice(3)).as_py() == 6


@pytest.mark.parametrize("values", [[2**63 - 5, 3, 9], [-(2**63), -1], [2**62] * 4096], ids=["high", "low", "wraps"])
def test_an_integer_sum_that_does_not_fit_raises(run, values):
    with pytest.raises(pa.ArrowInvalid, match=r"(?i)overflow"):
        run(tc.sum, pa.array(values))


def test_an_unsigned_sum_may_use_all_64_bits(run):
    assert run(tc.sum, pa.array([2**63, 2**63 - 1], pa.uint64())).as_py() == 2**64 - 1
    with pytest.raises(pa.ArrowInvalid, match=r"(?i)overflow"):
        run(tc.sum, pa.array([2**63, 2**63], pa.uint64()))


def test_only_the_final_sum_has_to_fit(run):
    assert run(tc.sum, pa.array([2**63 - 1] * 3000 + [-(2**63)] * 3000)).as_py() == -3000
