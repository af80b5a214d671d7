"""Windows of the rows whose key lies between two bounds."""

import bisect
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import windows
from support.compare import assert_same


def expected(name, values, by, lower, upper, min_samples=1):
    starts = [bisect.bisect_left(by, bound) for bound in lower]
    spans = [(start, max(start, bisect.bisect_right(by, bound))) for start, bound in zip(starts, upper, strict=True)]
    if name in ("min", "max"):
        return windows.extremes(values, min if name == "min" else max, spans, min_samples)
    return windows.moments(values, name, spans, min_samples=min_samples)


def doubles(rng, length):
    numbers = rng.normal(size=length)
    numbers[[3, 40]] = [np.inf, np.nan]
    return pa.array(numbers, mask=rng.random(length) < 0.1)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "min", "max"])
def test_windows_that_trail_lead_and_jump_about(run, rng, name):
    values, by = doubles(rng, 900), rng.choice([0, 0, 1, 3, 40], 900).cumsum() - 500
    anywhere = rng.integers(by[0] - 9, by[-1] + 9, (2, 900))
    for lower, upper in [(by - 20, by), (by + 1, by + 3000), (by + 2, by + 2), anywhere]:
        actual = run(getattr(tc, f"range_{name}"), values, *map(pa.array, (by, lower, upper)), min_samples=2)
        assert_same(actual, pa.array(expected(name, values.to_pylist(), by, lower, upper, 2), pa.float64()))


@pytest.mark.parametrize("name", ["sum", "min"])
def test_windows_end_with_their_groups(run, rng, name):
    keys, values, by = rng.integers(0, 30, 700) ** 2 // 200, doubles(rng, 700), rng.integers(0, 3, 700).cumsum()
    frame, time = ta.table({"k": keys, "v": values, "t": by}).lazy(), ta.col("t")

    def of_group(rows):
        listed, times = [value for value, _ in rows], np.array([time for _, time in rows])
        return expected(name, listed, times, times - 400, times + 5)

    actual = run(frame.select(getattr(ta.col("v"), f"range_{name}")(time, time - 400, time + 5).over("k")).collect)
    wanted = windows.within(keys, list(zip(values.to_pylist(), by, strict=True)), of_group)
    assert_same(actual["v"], pa.array(wanted, pa.float64()))


def test_times_other_values_and_empty_windows():
    times = [datetime(2024, 3, 1) + timedelta(hours=hours) for hours in (0, 1, 1, 5)]
    earlier = [None, *[time - timedelta(hours=2) for time in times[1:]]]
    bounds = [pa.array(times), pa.array(earlier, pa.timestamp("s")), pa.array(times)]
    with ta.device("cpu"):
        assert tc.range_sum(pa.array([1, 2, 3, 4], pa.int8()), *bounds, min_samples=0).to_pylist() == [0, 6, 6, 4]
        assert tc.range_max(pa.array(["b", "c", "a", None]), *bounds).to_pylist() == [None, "c", "c", None]
        prices = pa.array(map(Decimal, ["0.10", "0.20", "0.30", "7.00"]))
        assert tc.range_mean(prices, *bounds).to_pylist() == [None, 0.2, 0.2, 7.0]
        assert tc.range_min(prices[:0], *[bound[:0] for bound in bounds]).to_pylist() == []


def test_bad_keys_are_refused(run):
    ones = pa.array([1, 1, 1])
    for by in ([1, 3, 2], [1, 2, None]):
        with pytest.raises(pa.ArrowInvalid, match=r"'by' of 'range_sum' must ascend, with no nulls at row 2$"):
            run(tc.range_sum, ones, pa.array(by), ones, ones)
    with pytest.raises(pa.ArrowNotImplementedError):
        run(tc.range_sum, ones, pa.array([1.0, 2.0, 3.0]), ones, ones)
    with pytest.raises(pa.ArrowInvalid, match="length"):
        run(tc.range_sum, ones, ones[:2], ones, ones)
