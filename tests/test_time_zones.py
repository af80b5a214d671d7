"""Time zones, against pyarrow up to 2037 and against zoneinfo at any time."""

import datetime as dt
import itertools
import zoneinfo

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.reference import select
from support.times import (
    ERA,
    assert_fused_calls_match_pyarrow,
    clock_at,
    clock_changes,
    integers,
    offset_at,
    seconds_at,
    stored,
    times,
)

# Changes of half an hour, at midnight, of a whole day, to a lower offset in winter, and a week apart.
ZONES = ["America/New_York", "Australia/Lord_Howe", "America/Havana", "Pacific/Apia", "Europe/Dublin", "Asia/Gaza"]
NEARBY = [-86_400, -3601, -3600, -1801, -1, 0, 1, 1799, 1800, 3599, 3600, 86_400]


@pytest.mark.parametrize("zone", [*ZONES, "Asia/Kolkata", "UTC", "-03:30", "+0545"])
def test_zones_match_pyarrow(run, rng, zone):
    changes = clock_changes(zone, [1883, 1918, 1945, 1969, 2011, 2036]) if "/" in zone else [0]
    seconds = [change + step for change in changes for step in NEARBY]
    walls = [second + offset_at(second - 7200, zone) for second in seconds] if "/" in zone else seconds
    columns = {
        name: pa.concat_arrays([times(rng, dtype), stored([second * 1000 + 7 for second in values], dtype)])
        for name, dtype, values in [("z", pa.timestamp("ms", zone), seconds), ("n", pa.timestamp("ms"), walls)]
    }
    calls = [("local_timestamp", "z", {}), ("is_dst", "z", {}), ("strftime", "z", {"format": "%z %Z"})]
    for ambiguous, nonexistent in itertools.product(["earliest", "latest"], repeat=2):
        calls.append(("assume_timezone", "n", {"timezone": zone, "ambiguous": ambiguous, "nonexistent": nonexistent}))
    assert_fused_calls_match_pyarrow(run, columns, calls)


def test_every_zone_matches_zoneinfo(rng):
    seconds = rng.integers(seconds_at(1840), seconds_at(2120), 300).tolist()
    with ta.device("cpu"):
        for zone in sorted(zoneinfo.available_timezones() - {"localtime"}):
            local = tc.local_timestamp(stored(seconds, pa.timestamp("s", zone)))
            assert integers(local) == [second + offset_at(second, zone) for second in seconds], zone


@pytest.mark.parametrize("zone", ZONES)
def test_the_yearly_rule_holds_however_far(run, zone):
    changes = clock_changes(zone, [2038, 2073, 2099, 2100, 2499, 2500])
    seconds = [change + step + eras * ERA for change in changes for step in NEARBY for eras in [0, 1, 700_000_000]]
    expressions = {
        "local": ta.col("z").local_timestamp(),
        **{
            side: ta.col("z").local_timestamp().assume_timezone(zone, ambiguous=side) for side in ["earliest", "latest"]
        },
    }
    result = run(select, {"z": stored(seconds, pa.timestamp("s", zone))}, **expressions)
    assert integers(result["local"]) == [second + offset_at(second, zone) for second in seconds]
    is_second_pass = [clock_at(second, zone)[0].fold for second in seconds]
    assert np.where(is_second_pass, integers(result["latest"]), integers(result["earliest"])).tolist() == seconds


def test_daylight_saving_holds_after_2037(run):
    july_2044 = pa.array([2_351_412_000_000], pa.timestamp("ms", "Europe/Madrid"))
    assert run(tc.hour, july_2044).to_pylist() == [12]
    assert run(tc.is_dst, july_2044).to_pylist() == [True]


@pytest.mark.parametrize(
    ("wall", "cause"),
    [(dt.datetime(2021, 11, 7, 1, 30), "is ambiguous"), (dt.datetime(2021, 3, 14, 2), "doesn't exist")],
)
def test_a_time_inside_a_change_raises_by_default(run, wall, cause):
    walls = pa.array([dt.datetime(2021, 1, 1), None, wall, wall])
    with pytest.raises(pa.ArrowInvalid, match=f"{cause} in timezone 'America/New_York' .* at row 2"):
        run(tc.assume_timezone, walls, "America/New_York")


def test_a_local_time_that_does_not_fit_raises(run):
    with pytest.raises(pa.ArrowInvalid, match="overflow in 'local_timestamp' at row 0"):
        run(tc.local_timestamp, stored([2**63 - 1], pa.timestamp("ns", "Asia/Tokyo")))
