"""strftime, strptime, and casts between times and text."""

import datetime as dt

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.times import assert_fused_calls_match_pyarrow, integers, stored, times

DIRECTIVES = [*"aAbBcCdDeFgGhHIjmMnpqQrRStTuUVwWxXyY%", "Ec", "EC", "Ey", "EY", "Ez", "Od", "OS", "OV"]
UNKNOWN = "%f %k %-d %Ed %E% %é and a long literal 年\0%"
TYPES = [pa.date32(), pa.date64(), pa.time32("ms"), pa.timestamp("s", "UTC"), pa.timestamp("us")]
TYPES += [pa.timestamp("ns", "Asia/Kathmandu")]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_directive_matches_pyarrow(rng, dtype):
    values = times(rng, dtype)
    for time_format in [*(f"%{name}" for name in DIRECTIVES), "%Y%m%d%H%M%S", ""]:
        with ta.device("cpu"):
            assert_same(tc.strftime(values, time_format), pc.strftime(values, time_format), time_format)


def test_a_format_may_have_any_number_of_fields(run, rng):
    calls = [("strftime", "a", {"format": "|".join(f"%{name}" for name in DIRECTIVES)})]
    assert_fused_calls_match_pyarrow(run, {"a": times(rng, TYPES[-1])}, calls)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_casts_to_text_match_pyarrow(run, rng, dtype):
    calls = [("strftime", "a", {}), ("cast", "a", {"target_type": pa.string()})]
    assert_fused_calls_match_pyarrow(run, {"a": times(rng, dtype)}, calls)


def test_an_unknown_directive_is_written_as_it_is(run):
    assert run(tc.strftime, pa.array([0, None], pa.date32()), UNKNOWN).to_pylist() == [UNKNOWN, None]


def test_an_escaped_percent_sign_asks_for_no_zone(run):
    assert run(tc.strftime, pa.array([0], pa.date32()), "%%z").to_pylist() == ["%z"]


def test_a_time_outside_the_day_goes_round_the_clock(run):
    assert run(tc.cast, stored([90_000, -1], pa.time32("s")), pa.string()).to_pylist() == ["01:00:00", "23:59:59"]


def test_any_year_is_written(run):
    values = stored([-(2**63), -(10**11), -62_167_219_201, -62_135_596_800, 2**63 - 1], pa.timestamp("s"))
    assert run(tc.cast, values, pa.large_string()).to_pylist() == [
        "-292277022657-01-27 08:29:52",
        "-1199-02-15 14:13:20",
        "-0001-12-31 23:59:59",
        "0001-01-01 00:00:00",
        "292277026596-12-04 15:30:07",
    ]
    assert run(tc.strftime, values.slice(1, 2), "%C %y").to_pylist() == ["-12 01", "-01 99"]


def test_a_duration_is_written_as_its_count(run):
    assert run(tc.cast, pa.array([-5, None], pa.duration("ms")), pa.string()).to_pylist() == ["-5", None]


def damaged(rng, strings, alphabet="0123456789 -:+TZ.aMé"):
    """The strings, and a copy of each with a character dropped, added or replaced, or with its end cut off."""

    def damage(text):
        place, letter = rng.integers(len(text) + 1), str(rng.choice(list(alphabet)))
        tails = [text[place + 1 :], letter + text[place:], letter + text[place + 1 :], ""]
        return text[:place] + tails[rng.integers(4)]

    return [*strings, *(damage(text) for text in strings if text)]


@pytest.mark.parametrize(
    "time_format",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y%m%d%H%M",
        "%d/%m/%y",
        "%d %b %Y %H:%M",
        "%Y %bil",
        "year %C%y, day %e.%m, at %R",
        "%a, %d %b %Y %T %z",
        "%A %B %d %Y %r %Z",
        "%FT%X%Ez%%",
        "%c",
        "%Y %j",
        "%H%n%M",
    ],
)
def test_strptime_matches_pyarrow(run, rng, time_format):
    written = pc.strftime(times(rng, pa.timestamp("s", "America/St_Johns")), time_format).to_pylist()
    strings = pa.array(damaged(rng, [*written, *(text.upper().replace("0", "", 1) for text in written if text)]))
    options = {"format": time_format.replace("%Ez", "%z"), "unit": "ns", "error_is_null": True}
    assert_same(run(tc.strptime, strings, **options), pc.strptime(strings, **options))


@pytest.mark.parametrize("time_format", ["%Y %U %w", "%Y %W %a", "%G-W%V-%u", "%a %Y %j"])
def test_a_date_is_found_from_its_week_or_its_day_of_the_year(run, rng, time_format):
    dates = times(rng, pa.date32())
    parsed = run(tc.strptime, pc.strftime(dates, time_format), time_format, "s")
    assert_same(parsed, dates.cast(pa.timestamp("s")))


@pytest.mark.parametrize(
    ("text", "time_format", "expected"),
    [
        ("60", "%j", dt.datetime(1900, 3, 1)),
        ("12 am", "%I %p", dt.datetime(1900, 1, 1)),
        ("1 PM", "%H %p", dt.datetime(1900, 1, 1, 1)),
        ("19", "%C", dt.datetime(1900, 1, 1)),
        ("2020 05", "%Y %y", dt.datetime(2005, 1, 1)),
        ("1234567", "%s", dt.datetime(1970, 1, 15, 6, 56, 7)),
        ("9223372036854775808", "%s", None),
        ("5", "%-d", dt.datetime(1900, 1, 5)),
        ("1.5", "%S.%f", None),
        ("%", "%", None),
        ("", "", dt.datetime(1900, 1, 1)),
    ],
)
def test_odd_formats(run, text, time_format, expected):
    assert run(tc.strptime, pa.array([text]), time_format, "s", error_is_null=True).to_pylist() == [expected]


def test_the_first_string_that_does_not_parse_is_reported(run):
    strings = pa.array(["2020-02-29", None, "2021-02-29", "x"], pa.string_view())
    with pytest.raises(pa.ArrowInvalid, match=r"Failed to parse string .* in 'strptime' at row 2"):
        run(tc.strptime, strings, "%F", "s")
    with pytest.raises(pa.ArrowInvalid, match=r"Failed to parse string .* in 'cast' at row 2"):
        run(tc.cast, strings, pa.date32())


def _cast_or_none(module, text, dtype):
    try:
        return module.cast(pa.array([text]), dtype)[0].value
    except pa.ArrowInvalid:
        return None


@pytest.mark.parametrize(
    "dtype",
    [pa.date32(), pa.date64(), pa.timestamp("s"), pa.timestamp("ms", "Asia/Tokyo"), pa.timestamp("ns")],
    ids=str,
)
def test_casts_take_the_text_that_pyarrow_takes(run, rng, dtype):
    full = pc.strftime(times(rng, pa.timestamp("ns"), length=700), "%FT%T").drop_null().to_pylist()
    lengths = [10] if pa.types.is_date(dtype) else [10, 13, 16, 19, 19, 21, 23, 28, 29]
    zones = ["Z", "+01", "-0330", "+23:59", ""] if getattr(dtype, "tz", None) else ["", "", "", "Z"]
    strings = damaged(rng, [text[: rng.choice(lengths)].replace("T", rng.choice(["T", " "])) for text in full])
    strings = damaged(rng, [text + rng.choice(zones) for text in strings])
    expected = [_cast_or_none(pc, text, dtype) for text in strings]
    with ta.device("cpu"):
        assert [_cast_or_none(tc, text, dtype) for text in strings] == expected
    good = [text for text, value in zip(strings, expected, strict=True) if value is not None]
    assert integers(run(tc.cast, pa.array(good), dtype)) == [value for value in expected if value is not None]


def test_the_ends_of_a_type_survive_a_trip_through_text(run):
    ends = stored([-(2**63), 2**63 - 1], pa.timestamp("ns"))
    assert_same(run(tc.cast, tc.cast(ends, pa.string()), ends.type), ends)
    with pytest.raises(pa.ArrowInvalid):
        run(tc.cast, pa.array(["2262-04-11 23:47:16.854775808"]), ends.type)
