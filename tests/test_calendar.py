"""The fields of dates and times, and the differences between them."""

import calendar
import datetime as dt
import itertools

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import acero

import twinarrow as ta
import twinarrow.compute as tc
from support.reference import select
from support.times import DAY, PER_SECOND, assert_fused_calls_match_pyarrow, clock_at, integers, stored, times

OF_DATE = ["year", "quarter", "month", "day", "day_of_year", "day_of_week", "is_leap_year"]
OF_DATE += ["iso_year", "iso_week", "us_year", "us_week", "week", "iso_calendar"]
OF_TIME = ["hour", "minute", "second", "millisecond", "microsecond", "nanosecond", "subsecond"]
CALENDAR_UNITS = ["years", "quarters", "weeks", "days"]
CLOCK_UNITS = ["hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"]

DATES = [pa.date32(), pa.date64()]
TIMESTAMPS = [pa.timestamp("s", "America/St_Johns"), pa.timestamp("ms", "+05:30"), pa.timestamp("us")]
TIMESTAMPS += [pa.timestamp("ns", "Pacific/Apia")]
TIMES = [pa.time32("s"), pa.time64("ns")]


@pytest.mark.parametrize("dtype", DATES + TIMESTAMPS + TIMES, ids=str)
def test_fields_and_differences_match_pyarrow(run, rng, dtype):
    names = OF_DATE * (dtype not in TIMES) + OF_TIME * (dtype not in DATES)
    calls = [(name, "a", {}) for name in names]
    calls += [(f"{unit}_between", "ab", {}) for unit in CALENDAR_UNITS * (dtype not in TIMES) + CLOCK_UNITS]
    years = (1940, 2037) if getattr(dtype, "tz", None) else (1850, 2037)
    assert_fused_calls_match_pyarrow(run, {name: times(rng, dtype, years) for name in "ab"}, calls)


def test_year_month_day_holds_the_three_fields(run, rng):
    # pyarrow's own crashes on a long array.
    values, names = times(rng, pa.timestamp("us", "Asia/Tokyo")), ["year", "month", "day"]
    expected = pa.StructArray.from_arrays([getattr(pc, name)(values) for name in names], names, mask=values.is_null())
    assert run(tc.year_month_day, values).equals(expected)


def test_the_second_is_local_too(run):
    assert run(tc.second, pa.array([0], pa.timestamp("s", "Africa/Monrovia"))).to_pylist() == [30]


def test_every_way_to_number_weeks(run, rng):
    flags = ["week_starts_monday", "count_from_zero", "first_week_is_fully_in_year"]
    calls = [("week", "a", dict(zip(flags, on, strict=True))) for on in itertools.product([False, True], repeat=3)]
    for start in range(1, 8):
        options = {"week_start": start, "count_from_zero": start % 2 == 0}
        calls += [("day_of_week", "a", options), ("weeks_between", "ab", options)]
    assert_fused_calls_match_pyarrow(run, {name: times(rng, pa.date32()) for name in "ab"}, calls)


def test_every_day_of_an_era(run):
    days = stored(range(-100_000, 50_000), pa.date32())
    assert_fused_calls_match_pyarrow(run, {"a": days}, [(name, "a", {}) for name in OF_DATE])


@pytest.mark.parametrize(
    "dtype", [pa.date32(), pa.timestamp("s", "Australia/Sydney"), *map(pa.timestamp, PER_SECOND)], ids=str
)
def test_fields_are_right_over_the_whole_range(run, rng, dtype):
    end = 2 ** (dtype.bit_width - 1)
    ticks = [-end, 1 - end, end - 2, end - 1, *(rng.integers(-end, end, 500) >> rng.integers(0, 30, 500)).tolist()]
    names = ["year", "month", "day", "day_of_year", "is_leap_year", "iso_year", "iso_week", "day_of_week"]
    names += ["hour", "second"] * (dtype != pa.date32())
    result = run(select, {"a": stored(ticks, dtype)}, **{name: getattr(ta.col("a"), name)() for name in names})
    for tick, row in zip(ticks, result.to_pylist(), strict=True):
        seconds = tick * DAY if dtype == pa.date32() else tick // PER_SECOND[dtype.unit]
        at, years = clock_at(seconds, getattr(dtype, "tz", None))
        iso_year, week, weekday = at.isocalendar()
        expected = [at.year + years, at.month, at.day, at.timetuple().tm_yday, calendar.isleap(at.year)]
        expected += [iso_year + years, week, weekday - 1, at.hour, at.second]
        assert list(row.values()) == expected[: len(names)], tick


@pytest.mark.parametrize("dtype", [pa.date32(), pa.timestamp("ns", "Europe/Madrid"), pa.time64("us")], ids=str)
def test_intervals_match_pyarrow(device, rng, dtype):
    # pyarrow's Python has no array class for two of these types, so they are compared inside tables.
    names = ["day_time", "month_day_nano"] + ["month"] * (not pa.types.is_time(dtype))
    columns = {name: times(rng, dtype) for name in "ab"}
    ours = {name: getattr(ta.col("a"), f"{name}_interval_between")(ta.col("b")) for name in names}
    theirs = [getattr(pc, f"{name}_interval_between")(pc.field("a"), pc.field("b")) for name in names]
    source = acero.Declaration("table_source", acero.TableSourceNodeOptions(pa.table(columns)))
    expected = acero.Declaration("project", acero.ProjectNodeOptions(theirs, names), [source]).to_table()
    assert pa.table(select(columns, **ours)).equals(expected)


@pytest.mark.parametrize(
    ("function", "dtype", "end"),
    [
        ("nanoseconds_between", pa.date32(), 106_752),
        ("seconds_between", pa.timestamp("s"), 2**63 - 1),
        ("month_interval_between", pa.timestamp("s"), 2**53),
    ],
)
def test_a_difference_that_does_not_fit_raises(run, function, dtype, end):
    with pytest.raises(pa.ArrowInvalid, match=f"overflow in '{function}' at row 1"):
        run(getattr(tc, function), stored([0, -1], dtype), stored([5, end], dtype))


def test_zoned_casts_take_the_local_date_and_time(run, rng):
    columns = {"a": times(rng, pa.timestamp("us", "America/Sao_Paulo"))}
    targets = [pa.date32(), pa.date64(), pa.time32("s"), pa.time64("ns"), pa.timestamp("s")]
    assert_fused_calls_match_pyarrow(
        run, columns, [("cast", "a", {"target_type": to, "safe": False}) for to in targets]
    )


def test_a_time_before_1970_is_in_the_day_that_began_before_it(run):
    dates = run(tc.cast, pa.array([-1, -86_400_001], pa.timestamp("ms")), pa.date32())
    assert dates.to_pylist() == [dt.date(1969, 12, 31), dt.date(1969, 12, 30)]
    assert integers(run(tc.hour, pa.array([-1], pa.timestamp("ms")))) == [23]


NAIVE, TOKYO = (pa.array([0], pa.timestamp("s", zone)) for zone in [None, "Asia/Tokyo"])


@pytest.mark.parametrize(
    ("function", "arguments", "options"),
    [
        ("year", [pa.array([0], pa.time32("s"))], {}),
        ("hour", [pa.array([0], pa.date64())], {}),
        ("hour", [pa.array([0], pa.duration("s"))], {}),
        ("day_of_week", [NAIVE], {"week_start": 0}),
        ("weeks_between", [NAIVE, NAIVE], {"week_start": 8}),
        ("days_between", [NAIVE, TOKYO], {}),
        ("days_between", [NAIVE, pa.array([0], pa.timestamp("ms"))], {}),
        ("is_dst", [NAIVE], {}),
        ("assume_timezone", [TOKYO], {"timezone": "UTC"}),
        *(("assume_timezone", [NAIVE], {"timezone": name}) for name in ["Mars/Olympus", "utc", "+05", "+24:00"]),
        ("floor_temporal", [NAIVE], {"multiple": 0}),
        ("ceil_temporal", [pa.array([0], pa.duration("s"))], {"unit": "month"}),
        ("ceil_temporal", [pa.array([0], pa.duration("s"))], {"calendar_based_origin": True}),
        ("strftime", [NAIVE], {"format": "%z"}),
        ("strftime", [NAIVE], {"locale": "xx_YY"}),
        ("strptime", [pa.array([b"1"])], {"format": "%d", "unit": "s"}),
    ],
)
def test_bad_calls_raise_what_pyarrow_does(function, arguments, options):
    with pytest.raises(pa.ArrowException) as expected:
        getattr(pc, function)(*arguments, **options)
    with pytest.raises(expected.type):
        getattr(tc, function)(*arguments, **options)
