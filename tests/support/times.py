"""Temporal columns, and Python's calendar stretched over any range by its period of 400 years."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import twinarrow as ta
from support.compare import assert_same
from support.generate import hide
from support.reference import select

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY = 86_400
ERA = 146_097 * DAY
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def seconds_at(year, month=1, day=1):
    return (dt.date(year, month, day) - EPOCH.date()).days * DAY


def stored(ticks, dtype):
    return pa.array(ticks, pa.int64() if dtype.bit_width == 64 else pa.int32()).view(dtype)


def integers(array):
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()).to_pylist()


def times(rng, dtype, years=(1850, 2037), length=1500):
    """A slice with extremes under its nulls. Many of its values are at or beside a midnight around the new year."""
    new_years = np.array([seconds_at(year) for year in range(years[0] + 1, years[1])])
    seconds = rng.integers(seconds_at(years[0]), seconds_at(years[1]), length)
    is_edge = rng.random(length) < 0.4
    seconds = np.where(is_edge, rng.choice(new_years, length) + rng.integers(-8, 8, length) * DAY, seconds)
    if pa.types.is_date(dtype):
        ticks = seconds // DAY * (1 if dtype == pa.date32() else DAY * 1000)
    else:
        scale = PER_SECOND[dtype.unit]
        ticks = seconds * scale + np.where(is_edge, rng.integers(-1, 2, length), rng.integers(0, scale, length))
        ticks = ticks % (DAY * scale) if pa.types.is_time(dtype) else ticks
    is_null = rng.random(length) < 0.1
    extreme = 2 ** (dtype.bit_width - 1) - 1
    return hide(stored(np.where(is_null, rng.choice([~extreme, extreme], length), ticks), dtype), is_null).slice(3)


def clock_at(seconds, zone=None):
    """The clocks at a second after the epoch, as a datetime, and the years by which that was moved into its range."""
    eras = max(seconds // ERA - 2, 0) + min(seconds // ERA + 2, 0)
    moment = EPOCH + dt.timedelta(seconds=seconds - eras * ERA)
    return moment.astimezone(ZoneInfo(zone or "UTC")), 400 * eras


def offset_at(seconds, zone):
    return int(clock_at(seconds, zone)[0].utcoffset().total_seconds())


def clock_changes(zone, years):
    """The seconds at which a zone's offset changes within some years."""
    changes = []
    for start in (seconds_at(year) + week * 7 * DAY for year in years for week in range(53)):
        low, high = start, start + 7 * DAY
        if offset_at(low, zone) != offset_at(high, zone):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset_at(middle, zone) == offset_at(start, zone) else (low, middle)
            changes.append(high)
    return changes


def assert_fused_calls_match_pyarrow(run, columns, calls):
    """Runs every call, written `(function, column names, options)`, in one `select`."""
    expressions = {
        str(index): getattr(ta.col(first), function)(*map(ta.col, others), **options)
        for index, (function, (first, *others), options) in enumerate(calls)
    }
    result = run(select, columns, **expressions)
    for actual, (function, names, options) in zip(result.columns, calls, strict=True):
        expected = getattr(pc, function)(*(columns[name] for name in names), **options)
        assert_same(actual, expected, f"{function}{names} with {options}")
