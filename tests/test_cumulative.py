"""Running totals, products and extremes, and null filling."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import generate, windows
from support.compare import assert_same
from support.exact import round_once


def prefixes(values):
    return [(0, end + 1) for end in range(len(values))]


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod", "cumulative_min", "cumulative_max"])
def test_integers_match_pyarrow(run, rng, device, name):
    for dtype in generate.INTEGERS if device == "cpu" else [pa.int16()]:
        for length in generate.LENGTHS:
            values = generate.column(rng, dtype, length)
            if name == "cumulative_prod":
                values = pc.bit_wise_or(values, pa.scalar(1, dtype))
            for start in (None, 3):
                expected = getattr(pc, name)(values, start, skip_nulls=True)
                assert_same(run(getattr(tc, name), values, start, skip_nulls=True), expected)
                assert_same(run(getattr(tc, name), generate.chunked(rng, values), start, skip_nulls=True), expected)


def test_a_null_ends_the_results_unless_it_is_skipped(run):
    for row in (0, 63, 64, 5000):
        values = generate.hide(pa.array(np.arange(6000, dtype=np.int16)), np.arange(6000) == row)
        for function in ("cumulative_sum", "cumulative_mean"):
            assert_same(run(getattr(tc, function), values), getattr(pc, function)(values))


def test_float_extremes_ignore_nan(run, rng, device):
    for dtype in generate.FLOATS if device == "cpu" else [pa.float32()]:
        values = generate.column(rng, dtype, 3000, within=(-9, -1), nulls=0)
        values = pc.if_else(rng.random(3000) < 0.7, pa.scalar(-math.nan, dtype), values)
        for name, start in itertools.product(["cumulative_min", "cumulative_max"], [None, -5.0]):
            assert_same(run(getattr(tc, name), values, start), getattr(pc, name)(values, start))
    signed = pa.array([math.nan, -0.0, 0.0, -0.0], pa.float32())
    assert_same(run(tc.cumulative_max, signed), pa.array([-math.inf, -0.0, 0.0, 0.0], pa.float32()))
    assert tc.cumulative_max(pa.array([-8.5, -9.0, -0.25], pa.float32())).to_pylist() == [-8.5, -8.5, -0.25]


@pytest.mark.parametrize("span", [0, 8, 45, 56, 90, 150, 2098])
def test_float_sums_and_means_are_rounded_once(run, rng, span):
    """Each span of exponents needs a sum of another length."""
    lowest = int(rng.integers(-1074, 1025 - span))
    numbers = np.ldexp(rng.uniform(-1, 1, 700), rng.integers(lowest, lowest + span + 1, 700))
    # The second half cancels the first, and so brings back the digits that rounding would have lost.
    values = generate.hide(pa.array(np.concatenate([numbers, -rng.permutation(numbers)])), rng.random(1400) < 0.003)
    listed = values.to_pylist()
    for name in ("sum", "mean"):
        expected = pa.array(windows.moments(listed, name, prefixes(listed)), mask=np.array(values.is_null()))
        assert_same(run(getattr(tc, f"cumulative_{name}"), values, skip_nulls=True), expected)


def test_every_type_has_exact_means_and_sums(rng):
    with ta.device("cpu"):
        for dtype in generate.NUMBERS:
            values = generate.column(rng, dtype, 300, nulls=0)
            values = values.filter(pc.is_finite(values))
            listed = values.to_pylist()
            assert_same(tc.cumulative_mean(values), pa.array(windows.moments(listed, "mean", prefixes(listed))))
        singles = pa.array([1, 2**-24, 2**-60, -(2**-59), 3e38, 3e38, -3e38, -3e38, -1, 1e-45], pa.float32())
        listed = singles.to_pylist()
        expected = windows.moments(listed, "sum", prefixes(listed), rounded=windows.round_to_single)
        assert_same(tc.cumulative_sum(singles), pa.array(expected, pa.float32()))


@pytest.mark.parametrize("specials", [[math.nan], [math.inf], [-math.inf, -math.inf, math.inf], [math.inf, math.nan]])
def test_what_is_not_finite_lasts_to_the_end_of_its_group(run, rng, specials):
    values = rng.integers(-99, 99, 140_000).astype(float)
    values[[1000, 1500, 66_000][: len(specials)]] = specials
    with np.errstate(invalid="ignore"):
        sums = np.concatenate([np.cumsum(part) for part in np.split(values, 2)])
    table = ta.table({"k": np.arange(len(values)) // 70_000, "v": values}, device="cpu")
    found = run(lambda: table.lazy().select(ta.col("v").cumulative_sum().over("k")).collect())
    assert_same(found["v"], pa.array(np.where(np.isnan(sums), math.nan, sums)))
    assert_same(run(tc.cumulative_sum, values)[:70_000], found["v"][:70_000])


def test_sums_pass_through_overflow_but_keep_infinities(run):
    values = pa.array([1.5e308, 1.5e308, -1.5e308, None, -1.5e308, 5e-324, -math.inf, 1.0, math.inf, 1.0])
    expected = [1.5e308, math.inf, 1.5e308, None, 0.0, 5e-324, -math.inf, -math.inf, math.nan, math.nan]
    assert_same(run(tc.cumulative_sum, values, skip_nulls=True), pa.array(expected))
    from_start = run(tc.cumulative_sum, pa.array([1.0, None, -1.0]), 1e-300, skip_nulls=True)
    assert from_start.to_pylist() == [1.0, None, 1e-300]


def test_float_products_are_rounded_once(run, rng):
    numbers = np.ldexp(rng.uniform(-2, 2, 600), rng.integers(-300, 301, 600)).tolist()
    exact = itertools.accumulate(map(Fraction, numbers), operator.mul)
    assert_same(run(tc.cumulative_prod, pa.array(numbers)), pa.array(map(round_once, exact)))
    special = pa.array([-1e200, 1e200, 1e-300, 5e-324, -math.inf, 2.0, 0.0, 1.0])
    assert_same(run(tc.cumulative_prod, special)[4:], pa.array([math.inf, math.inf, math.nan, math.nan]))
    assert_same(run(tc.cumulative_prod, pa.array([-2.0, 0.0, -3.0]), 0.5), pa.array([-1.0, -0.0, 0.0]))
    near_one = pa.array(rng.uniform(0.99, 1.01, 70_000))
    assert_same(run(tc.cumulative_prod, generate.chunked(rng, near_one)), run(tc.cumulative_prod, near_one))
    with ta.device("cpu"):
        assert tc.cumulative_prod(pa.array([3, 2**-149, 2.0**100, 2.0**100], pa.float32()))[3].as_py() == 3 * 2**51


@pytest.mark.parametrize(("name", "combine"), [("sum", operator.add), ("prod", operator.mul)])
def test_checked_functions_name_the_first_bad_row(run, rng, device, name, combine):
    function = getattr(tc, f"cumulative_{name}_checked")
    for dtype in generate.INTEGERS if device == "cpu" else [pa.int64()]:
        (low, high), idle = generate.integer_range(dtype), int(name == "prod")
        for picks in rng.choice(np.array(generate.boundaries(dtype), object), (60, 3)):
            listed = [None, *[idle] * 70, picks[0], *[idle] * 200, picks[1], None, picks[2]]
            exact = list(itertools.accumulate((idle if value is None else value for value in listed), combine))
            values, bad = pa.array(listed, dtype), [row for row, total in enumerate(exact) if not low <= total <= high]
            if bad:
                with pytest.raises(pa.ArrowInvalid, match=f"overflow in 'cumulative_{name}_checked' at row {bad[0]}$"):
                    run(function, values, skip_nulls=True)
            else:
                assert_same(run(function, values, skip_nulls=True), pa.array(exact, dtype, mask=values.is_null()))
    with ta.device("cpu"):
        assert function(pa.array([100, None, 100], pa.int8())).to_pylist() == [100, None, None]


def test_the_start_is_cast_to_the_values_type():
    assert tc.cumulative_sum(pa.array([1, 2], pa.int8()), "-4").to_pylist() == [-3, -1]
    assert tc.cumulative_mean(pa.array([1, 2]), 10).to_pylist() == [1.0, 1.5]
    for start in (1.5, 300):
        with pytest.raises(pa.ArrowInvalid):
            tc.cumulative_sum(pa.array([1, 2], pa.int8()), start)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sums_of_stretches_with_unlike_magnitudes(run, rng, dtype):
    scales = np.repeat([1e6, 0, 1e-3, 1], 2300)
    values = pa.array((rng.normal(size=len(scales)) * scales).astype(dtype), mask=rng.random(len(scales)) < 0.1)[5:]
    listed, rounded = values.to_pylist(), round_once if dtype == np.float64 else windows.round_to_single
    sums = windows.moments(listed, "sum", prefixes(listed), rounded=rounded)
    wanted = [None if value is None else total for value, total in zip(listed, sums, strict=True)]
    assert_same(run(tc.cum_sum, values), pa.array(wanted, values.type))


def test_sums_round_ties_to_even_on_both_sides_of_zero(run):
    for sign, nudge in itertools.product([1, -1], [0.0, 2.0**-10, -(2.0**-10)]):
        values = [sign * value for value in [2.0**54, 2.0, nudge, 4.0, -(2.0**54), -6.0, -nudge]]
        wanted = [math.fsum(values[:end]) + 0.0 for _, end in prefixes(values)]
        assert_same(run(tc.cumulative_sum, pa.array(values)), pa.array(wanted))


def test_times_and_encoded_values_accumulate():
    with ta.device("cpu"):
        days = pa.array([5, 3, None, 9], pa.date32())
        assert_same(tc.cumulative_min(days, skip_nulls=True), pa.array([5, 3, None, 3], pa.date32()))
        assert_same(tc.cumulative_sum(pa.array([1, 2], pa.duration("s"))), pa.array([1, 3], pa.duration("s")))
        assert tc.cumulative_sum(pa.array([4, 4, 1]).dictionary_encode()).to_pylist() == [4, 8, 9]
        assert_same(tc.cum_sum(pa.array([True, None, False, True])), pa.array([1, None, 1, 2], pa.uint64()))
        assert_same(tc.cum_prod(pa.array([-100, 100], pa.int8())), pa.array([-100, -10_000]))
        for refused in (days, pa.array(["a"]), pa.array([True])):
            with pytest.raises(pa.ArrowNotImplementedError):
                tc.cumulative_sum(refused)


@pytest.mark.parametrize("name", ["fill_null_forward", "fill_null_backward"])
def test_nulls_are_filled_in_every_layout(run, rng, device, name):
    fill = windows.filled_forward if name == "fill_null_forward" else windows.backward(windows.filled_forward)
    for dtype in generate.ALL_TYPES if device == "cpu" else [pa.string()]:
        for length, nulls in [(0, 0), (1, 1), (65, 0.5), (3000, 0.999)]:
            values = generate.column(rng, dtype, length, nulls=nulls)
            rows = fill([row if valid else None for row, valid in enumerate(values.is_valid().to_pylist())])
            expected = tc.take(values, pa.array(rows, pa.int64()))
            assert_same(run(getattr(tc, name), generate.chunked(rng, values)), expected)
    with ta.device("cpu"):
        coded = pa.DictionaryArray.from_arrays([1, 0, 1, None, 2], ["fig", None, "yam"])
        for values in (coded, pa.array([None, [1], None, []]), pa.array([None, {"a": None}, None]), pa.nulls(2)):
            filled = getattr(tc, name)(values)
            assert (filled.type, filled.to_pylist()) == (values.type, fill(values.to_pylist()))


def test_filling_crosses_chunks_of_booleans():
    chunks = pa.chunked_array([[False], [None] * 5000, [True, None]], pa.bool_())
    with ta.device("cpu"):
        assert tc.sum(tc.fill_null_forward(chunks)).as_py() == 2


@pytest.mark.parametrize("reverse", [False, True])
def test_running_results_start_afresh_in_each_group(run, rng, device, reverse):
    def skipping(combine):
        def running(values):
            totals = itertools.accumulate((value for value in values if value is not None), combine)
            return [value if value is None else next(totals) for value in values]

        return running

    v = ta.col("v")
    cases = [(v.cum_sum(reverse=reverse), skipping(operator.add)), (v.cum_max(reverse=reverse), skipping(max))]
    if device == "cpu":
        cases += [
            (v.cum_min(reverse=reverse), skipping(min)),
            (v.cum_count(reverse=reverse), lambda values: list(itertools.accumulate(x is not None for x in values))),
            (v.fill_null_backward() if reverse else v.fill_null_forward(), windows.filled_forward),
        ]
    for groups in (1, 3, 2500) if device == "cpu" else (3, 2500):
        keys, values = rng.integers(0, groups, 4000), generate.column(rng, pa.int64(), 4000, within=(-999, 999))
        frame = ta.table({"k": keys, "v": values}).lazy()
        for expression, function in cases:
            expected = windows.within(keys, values.to_pylist(), windows.backward(function) if reverse else function)
            assert run(frame.select(expression.over("k")).collect)["v"].to_pylist() == expected


def test_a_group_that_overflows_names_its_own_row(run):
    frame = ta.table({"k": [0, 1, 1, 0, 1, 0], "v": [2**62, None, 2**62, 1, 2**62, 2**62]}).lazy()
    with pytest.raises(pa.ArrowInvalid, match=r"overflow in 'cum_sum' at row 4$"):
        run(frame.select(ta.col("v").cum_sum().over("k")).collect)
