"""floor_temporal, ceil_temporal and round_temporal."""

import datetime as dt
import itertools
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.reference import select
from support.times import (
    DAY,
    PER_SECOND,
    assert_fused_calls_match_pyarrow,
    clock_changes,
    integers,
    offset_at,
    stored,
    times,
)

FUNCTIONS = ["floor_temporal", "ceil_temporal", "round_temporal"]
MONTHS = ["year", "quarter", "month"]
NANOSECONDS = {"day": DAY * 10**9, "hour": 3600 * 10**9, "minute": 60 * 10**9, "second": 10**9}
NANOSECONDS |= {"millisecond": 10**6, "microsecond": 10**3, "nanosecond": 1}
UNITS = [*MONTHS, "week", *NANOSECONDS]
TYPES = [pa.date32(), pa.date64(), pa.timestamp("s"), pa.timestamp("ms", "-03:30"), pa.timestamp("ns")]
TYPES += [pa.duration("us")]


def rounded(run, values, **options):
    """The floor, the ceiling and the nearest."""
    result = run(select, {"a": values}, **{name: getattr(ta.col("a"), name)(**options) for name in FUNCTIONS})
    return [column.combine_chunks() for column in result.columns]


def pyarrow_is_wrong(function, dtype, unit, multiple, from_calendar, strict):
    tick = NANOSECONDS["day"] if dtype == pa.date32() else 10**9 // PER_SECOND[getattr(dtype, "unit", "ms")]
    return (
        (unit in MONTHS and function == "ceil_temporal" and not strict)
        or (unit in MONTHS and function == "round_temporal" and getattr(dtype, "tz", None))
        or (unit == "week" and from_calendar and multiple > 1)
        or (unit in NANOSECONDS and multiple * NANOSECONDS[unit] % tick and function != "floor_temporal")
    )


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_option_matches_pyarrow(rng, dtype):
    values, flags = times(rng, dtype, length=300), [False, True]
    units, origins = (UNITS[3:], [False]) if pa.types.is_duration(dtype) else (UNITS, flags)
    for case in itertools.product(FUNCTIONS, [dtype], units, [1, 2, 7, 48], origins, flags):
        function, _, unit, multiple, from_calendar, strict = case
        for monday in flags if unit == "week" else [True]:
            if not pyarrow_is_wrong(*case):
                options = pc.RoundTemporalOptions(
                    multiple,
                    unit,
                    week_starts_monday=monday,
                    ceil_is_strictly_greater=strict,
                    calendar_based_origin=from_calendar,
                )
                with ta.device("cpu"):
                    actual = getattr(tc, function)(values, options=options)
                assert actual.equals(getattr(pc, function)(values, options=options)), (case, monday)


def test_each_kind_of_step_on_each_device(run, rng):
    calls = [("round_temporal", "a", {"multiple": 5, "unit": unit}) for unit in UNITS[:8]]
    calls += [("floor_temporal", "a", {"multiple": 300, "unit": "microsecond"})]
    calls += [
        ("ceil_temporal", "a", {"multiple": 7, "unit": unit, "calendar_based_origin": True})
        for unit in ["day", "minute"]
    ]
    assert_fused_calls_match_pyarrow(run, {"a": times(rng, pa.timestamp("ms"))}, calls)


@pytest.mark.parametrize("unit", MONTHS)
def test_the_first_of_a_month_is_its_own_ceiling(run, unit):
    values = pa.array([dt.datetime(2021, 1, 1), dt.datetime(2020, 12, 31, 23)], pa.timestamp("s"))
    assert rounded(run, values, unit=unit)[1].to_pylist() == [dt.datetime(2021, 1, 1)] * 2


def test_the_nearest_year_is_nearest_in_the_zone(run):
    zone = dt.timezone(-dt.timedelta(hours=3, minutes=30))
    values = pa.array([dt.datetime(2001, 7, 2, hour, tzinfo=zone) for hour in [11, 13]])
    assert tc.year(rounded(run, values, unit="year")[2]).to_pylist() == [2001, 2002]


def test_weeks_from_the_calendar_count_from_the_first_iso_week(run):
    dates = [dt.date(2019, 12, 1) + dt.timedelta(days) for days in range(800)]
    floors = rounded(run, pa.array(dates), multiple=3, unit="week", calendar_based_origin=True)[0]
    weeks = (date.isocalendar() for date in dates)
    assert floors.to_pylist() == [dt.date.fromisocalendar(year, week - (week - 1) % 3, 1) for year, week, _ in weeks]


def test_a_step_between_ticks_never_gives_a_ceiling_below_the_time(run):
    floor, ceil, _ = rounded(run, stored([1, 2, 3], pa.timestamp("s")), multiple=300, unit="millisecond")
    assert (integers(floor), integers(ceil)) == ([0, 1, 3], [1, 2, 3])


def test_a_time_of_day_goes_round_midnight(run):
    results = rounded(run, pa.array([dt.time(23, 40)], pa.time32("s")), unit="hour")
    assert [integers(result) for result in results] == [[23 * 3600], [0], [0]]


def test_years_before_the_year_zero_round_down(run):
    floor = rounded(run, stored([-719_529], pa.date32()), multiple=400, unit="year")[0]
    assert tc.year(floor).to_pylist() == [-400]


@pytest.mark.parametrize(("unit", "multiple"), [("second", 1), ("day", 1), ("month", 1), ("year", 1000)])
def test_only_a_result_that_does_not_fit_raises(run, unit, multiple):
    first, last = (stored([tick], pa.timestamp("ns")) for tick in [-(2**63), 2**63 - 1])
    for fits, fails, values in [
        (tc.ceil_temporal, tc.floor_temporal, first),
        (tc.floor_temporal, tc.ceil_temporal, last),
    ]:
        assert abs(integers(run(fits, values, multiple, unit))[0]) < 2**63 - 1
        with pytest.raises(pa.ArrowInvalid, match="overflow"):
            run(fails, values, multiple, unit)


def test_a_step_that_does_not_fit_raises():
    with pytest.raises(pa.ArrowInvalid, match="too long"):
        tc.floor_temporal(pa.array([5], pa.timestamp("ns")), 2**31 - 1, "hour")


@pytest.mark.parametrize("zone", ["America/New_York", "America/Havana", "America/Sao_Paulo"])
@pytest.mark.parametrize("minutes", [20, 60])
def test_around_a_clock_change_the_nearest_steps_of_the_clock_are_found(run, zone, minutes):
    step = 60 * minutes
    seconds = [change + shift for change in clock_changes(zone, [2017, 2050]) for shift in range(-7500, 7500, 300)]
    floor, ceil, nearest = rounded(run, stored(seconds, pa.timestamp("s", zone)), multiple=minutes, unit="minute")
    # These zones are whole hours from UTC, so their clocks are on a step when those of UTC are.
    assert integers(floor) == [second // step * step for second in seconds]
    assert integers(ceil) == [-(-second // step) * step for second in seconds]
    assert integers(nearest) == [(second + step // 2) // step * step for second in seconds]


@pytest.mark.parametrize("zone", ["America/Havana", "America/Sao_Paulo", "Asia/Jerusalem", "Pacific/Apia"])
@pytest.mark.parametrize("unit", ["day", "week"])
def test_a_day_starts_at_its_first_instant(run, zone, unit):
    def number(second):
        days = (second + offset_at(second, zone)) // DAY
        return days if unit == "day" else (days + 3) // 7

    shifts = [*range(-7200, 7201, 1800), *range(-8 * DAY, 8 * DAY, 40_000)]
    seconds = [change + shift for change in clock_changes(zone, [2011, 2017]) for shift in shifts]
    values = stored(seconds, pa.timestamp("s", zone))
    floors, ceilings, _ = map(integers, rounded(run, values, unit=unit, ceil_is_strictly_greater=True))
    for second, floor, ceil in zip(seconds, floors, ceilings, strict=True):
        assert floor <= second < ceil
        assert number(floor - 1) < number(floor) == number(second) == number(ceil - 1) < number(ceil)


def test_a_step_that_the_clocks_skipped_is_the_change(run):
    zone = ZoneInfo("America/New_York")
    values = pa.array([dt.datetime(2021, 3, 14, hour, 30, tzinfo=zone) for hour in [1, 3]])
    floor, ceil, _ = rounded(run, values, multiple=2, unit="hour")
    assert ceil[0].as_py() == floor[1].as_py() == dt.datetime(2021, 3, 14, 3, tzinfo=zone)
