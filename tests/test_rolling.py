"""Rolling statistics, shifts and differences."""

import itertools
import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import generate, windows
from support.compare import assert_same, canonical_nans

# One row, part of a block of rows, more than is added up row by row, and more than the column.
SIZES = [1, 7, 64, 150, 10**18]
STATISTICS = ["sum", "mean", "var", "std", "min", "max"]


def expected(name, values, size, min_samples, center):
    spans = windows.spans(len(values), size, center)
    if name in ("min", "max"):
        return windows.extremes(values, min if name == "min" else max, spans, min_samples)
    return windows.moments(values, name, spans, min_samples=min_samples)


def doubles(rng, length, span, nulls=0.1):
    lowest = int(rng.integers(max(-1074, -500 - span), min(500, 1025 - span)))
    numbers = np.ldexp(rng.uniform(-1, 1, length + 3), rng.integers(lowest, lowest + span + 1, length + 3))
    numbers[[5, 12, 13, 20, 21, 22]] = [math.inf, -math.inf, math.inf, -math.nan, 0.0, -0.0]
    return generate.hide(pa.array(numbers), rng.random(length + 3) < nulls).slice(3)


@pytest.mark.parametrize("name", STATISTICS)
def test_windows_of_doubles_are_exact(run, rng, device, name):
    spans = [0, 90, 2098] if device == "cpu" or name == "var" else [0]
    for span, size in itertools.product(spans, SIZES if device == "cpu" else [7, 64]):
        values = doubles(rng, 330, span)
        for center, min_samples in [(False, size), (True, min(size, 2)), (False, 0)]:
            actual = run(getattr(tc, f"rolling_{name}"), values, size, min_samples=min_samples, center=center)
            assert_same(actual, pa.array(expected(name, values.to_pylist(), size, min_samples, center), pa.float64()))


@pytest.mark.parametrize("name", STATISTICS)
def test_every_number_type_rolls(rng, name):
    with ta.device("cpu"):
        for dtype, nulls in itertools.product(generate.NUMBERS, [0, 0.3]):
            within = (0, 2**60) if name == "sum" and dtype in (pa.int64(), pa.uint64()) else None
            values = generate.column(rng, dtype, 200, nulls=nulls, within=within)
            actual = getattr(tc, f"rolling_{name}")(generate.chunked(rng, values), 4, min_samples=2, center=True)
            listed, spans = values.to_pylist(), windows.spans(200, 4, center=True)
            if name == "sum" and dtype != pa.float64():
                rounded = windows.round_to_single if dtype == pa.float32() else int
                wide = pa.int64() if dtype in generate.SIGNED else pa.uint64() if dtype in generate.UNSIGNED else dtype
                wanted = pa.array(windows.moments(listed, name, spans, min_samples=2, rounded=rounded), wide)
            else:
                wanted = pa.array(expected(name, listed, 4, 2, True), dtype if name in ("min", "max") else pa.float64())
            assert_same(actual, wanted)


@pytest.mark.parametrize("gap", [0, 47, 52, 60, 68])
def test_sums_and_means_break_ties_exactly(rng, gap):
    """Large values put many results on or beside a tie, which only the small ones among them decide."""
    large = rng.integers(2**52, 2**52 + 8, 1500) * 2.0**gap
    numbers = np.where(rng.random(1500) < 0.25, rng.choice([-1, 0, 1], 1500) * (2.0**52 + 1), large)
    with ta.device("cpu"):
        for name, size, sign in itertools.product(["sum", "mean"], [3, 6, 8], [1, -1]):
            wanted = expected(name, (sign * numbers).tolist(), size, size, False)
            assert_same(getattr(tc, f"rolling_{name}")(pa.array(sign * numbers), size), pa.array(wanted))


@pytest.mark.parametrize("spread", [0, 2**20, 2**62])
def test_blocks_of_ordinary_values_are_exact(rng, spread):
    """Values that hardly differ cancel in a variance, and a few that are far larger lengthen it."""
    integers = rng.integers(-spread, spread, 700, endpoint=True) + np.where(rng.random(700) < 0.01, 2**61, 2**40)
    with ta.device("cpu"):
        for numbers, nulls in itertools.product([integers, integers * 0.1, integers.astype("f4")], [0, 0.2]):
            values = generate.hide(pa.array(numbers), rng.random(700) < nulls)
            for name, size in itertools.product(["mean", "var", "std"], [2, 200]):
                wanted = pa.array(expected(name, values.to_pylist(), size, size // 2, True), pa.float64())
                assert_same(getattr(tc, f"rolling_{name}")(values, size, min_samples=size // 2, center=True), wanted)


def test_decimals_sum_exactly(run, rng, device):
    types = [pa.decimal128(35, 10), pa.decimal128(18, 2)]
    for dtype in types if device == "cpu" else types[:1]:
        values = generate.column(rng, dtype, 300)
        digits = [None if value is None else int(f"{value:f}".replace(".", "")) for value in values.to_pylist()]
        sums = windows.moments(digits, "sum", windows.spans(300, 70), rounded=lambda x, s=dtype.scale: f"{x}e-{s}")
        wanted = pa.array([total and Decimal(total) for total in sums], pa.decimal128(38, dtype.scale))
        assert_same(run(tc.rolling_sum, values, 70, min_samples=1), wanted)
    with ta.device("cpu"):
        assert tc.cum_sum(pa.array([-99, None, 1], pa.decimal32(3, 1))).to_pylist() == [-99, None, -98]
        for large in (10**38 - 1, 1 - 10**38, 5 * 10**37):
            with pytest.raises(pa.ArrowInvalid, match=r"overflow in 'cum_sum' at row 2$"):
                tc.cum_sum(pa.array([Decimal(large), None, Decimal(large)], pa.decimal128(38, 0)))


def test_extremes_of_any_ordered_type(rng):
    with ta.device("cpu"):
        for dtype in [pa.bool_(), *generate.DECIMALS, *generate.STRINGS]:
            values = generate.column(rng, dtype, 200)
            present = [values[start:end].to_pylist() for start, end in windows.spans(200, 3)]
            wanted = [min((value for value in window if value is not None), default=None) for window in present]
            assert_same(tc.rolling_min(generate.chunked(rng, values), 3, min_samples=1), pa.array(wanted, dtype))
        assert tc.cum_max(pa.array(["b", None, "a", "c"])).to_pylist() == ["b", None, "b", "c"]
        assert_same(tc.cum_min(pa.array([2, -1, 1], pa.decimal32(3, 1))), pa.array([2, -1, -1], pa.decimal32(3, 1)))


def test_long_windows_cross_morsels(run, rng):
    numbers = rng.integers(-1000, 1000, 140_000)
    totals = np.concatenate([[0], np.cumsum(numbers)])
    for size in (1000, 40_001):
        starts, ends = np.array(windows.spans(len(numbers), size, center=True)).T
        actual = run(tc.rolling_sum, pa.array(numbers), size, min_samples=1, center=True)
        assert_same(actual, pa.array(totals[ends] - totals[starts]))
    with ta.device("cpu"):
        falling = pa.array(np.arange(140_000, 0, -1))
        for size in (1000, 40_001):
            assert_same(tc.rolling_max(falling, size)[size - 1 :], falling[: 1 - size])


def test_a_large_value_leaves_no_trace(run):
    values = pa.array([1e300, None, 1.0, 1.0, 1.0, 1 + 2**-52])
    assert run(tc.rolling_var, values, 2).to_pylist()[3:] == [0.0, 0.0, 2**-105]
    assert run(tc.rolling_var, pa.array([1.5e308, 1.5e308, None]), 2, ddof=0).to_pylist() == [None, 0.0, None]


def test_a_sum_that_does_not_fit_raises():
    with ta.device("cpu"):
        assert tc.rolling_sum(pa.array([2**62, 2**62, -(2**62)]), 3).to_pylist() == [None, None, 2**62]
        with pytest.raises(pa.ArrowInvalid, match=r"overflow in 'rolling_sum' at row 2$"):
            tc.rolling_sum(pa.array([1, 2**62, 2**62]), 2)


@pytest.mark.parametrize("options", [{"window_size": 0}, {"min_samples": 3}, {"min_samples": -1}, {"ddof": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(pa.ArrowInvalid, match=f"{next(iter(options))} of 'rolling_var'"):
        tc.rolling_var(pa.array([1.0]), **{"window_size": 2} | options)


def test_periods_of_any_length_carry_across_blocks(run):
    falling = pa.array(np.arange(5000.0, 0, -1))
    for size in (64, 65, 1024, 1025):
        assert_same(run(tc.rolling_max, falling, size)[size - 1 :], falling[: 1 - size])


def test_empty_columns_keep_their_types(run):
    assert_same(run(tc.rolling_min, pa.array([], pa.date32()), 3), pa.array([], pa.date32()))
    assert_same(run(tc.rolling_std, pa.array([], pa.float32()), 3), pa.array([], pa.float64()))


@pytest.mark.parametrize("name", ["mean", "min"])
def test_windows_end_where_their_groups_do(run, rng, name):
    for groups, size, center in [(3, 150, True), (3, 200, False), (400, 4, True), (40, 2, False)]:
        keys, values = rng.integers(0, groups, 1200), doubles(rng, 1200, 0)
        rolled = getattr(ta.col("v"), f"rolling_{name}")(size, min_samples=2, center=center).over("k")
        actual = run(ta.table({"k": keys, "v": values}).lazy().select(rolled).collect)["v"]
        wanted = windows.within(keys, values.to_pylist(), lambda v, s=size, c=center: expected(name, v, s, 2, c))
        assert_same(actual, pa.array(wanted, pa.float64()))


def test_shifts_move_every_layout(run, rng, device):
    for dtype in generate.ALL_TYPES if device == "cpu" else [pa.int64(), pa.string_view()]:
        values = generate.column(rng, dtype, 100)
        fill = tc.drop_null(values)[0]
        for by in (0, 1, -3, 100, -(2**63), 2**63 - 1):
            rows = pa.array(windows.shifted(range(100), by), pa.int64())
            assert_same(run(tc.shift, generate.chunked(rng, values), by), tc.take(values, rows))
            filled = tc.take(pa.concat_arrays([values, pa.repeat(fill, 1)]), rows.fill_null(100))
            assert_same(run(tc.shift, values, by, fill_value=fill), filled)


def test_shifts_move_nested_and_encoded_values():
    with ta.device("cpu"):
        coded = pa.array(["a", None, "b"]).dictionary_encode()
        for values in (pa.array([[1], None, [2, 3]]), pa.array([{"a": "x"}, None, {"a": None}]), coded):
            listed = values.to_pylist()
            for by in (1, -2):
                assert tc.shift(values, by).type == values.type
                assert tc.shift(values, by).to_pylist() == windows.shifted(listed, by)
                assert tc.shift(values, by, fill_value=values[2]).to_pylist() == windows.shifted(listed, by, listed[2])


def test_a_shift_on_the_cpu_copies_nothing():
    values = pa.chunked_array([np.arange(1000)])
    with ta.device("cpu"):
        assert tc.shift(values, 2).chunk(1).buffers()[1].address == values.chunk(0).buffers()[1].address


def test_shifts_and_differences_stay_within_groups(run, rng):
    keys, values = rng.integers(0, 200, 1000), generate.column(rng, pa.int64(), 1000, within=(-99, 99))
    frame, listed = ta.table({"k": keys, "v": values}).lazy(), values.to_pylist()
    for by in (1, -2, 5000):
        moved = frame.select(s=ta.col("v").shift(by, fill_value=7).over("k"), d=ta.col("v").pairwise_diff(by).over("k"))
        actual = run(moved.collect)
        assert actual["s"].to_pylist() == windows.within(keys, listed, lambda v, by=by: windows.shifted(v, by, 7))
        earlier = windows.within(keys, listed, lambda v, by=by: windows.shifted(v, by))
        assert_same(actual["d"], pc.subtract(values, pa.array(earlier, pa.int64())))


def test_differences_match_pyarrow(run, rng, device):
    every = [*generate.NUMBERS, generate.DECIMALS[0], *generate.TEMPORAL]
    for dtype in every if device == "cpu" else [pa.uint8()]:
        for length, period in itertools.product([0, 1, 1025], [1, 0, -3, 2000]):
            values = generate.column(rng, dtype, length)
            # An unsliced copy, so that the reference does not depend on how pyarrow treats offsets.
            wanted = canonical_nans(pc.pairwise_diff(pa.concat_arrays([values]), period))
            assert_same(run(tc.pairwise_diff, generate.chunked(rng, values), period), wanted)
    with pytest.raises(pa.ArrowInvalid, match=r"overflow in 'pairwise_diff_checked' at row 3$"):
        run(tc.pairwise_diff_checked, pa.array([5, None, 4, 3, 2], pa.uint8()))
