"""Calendars, time zones and formats, on twenty years of microsecond timestamps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from bench.columns import Column
from bench.row import Row
from bench.rows.shapes import per_row

NEW_YORK = "America/New_York"
FORMAT = "%Y-%m-%d %H:%M:%S"
HOUR = pa.scalar(3_600_000_000, pa.duration("us"))


def _timestamps(first: int, zone: str | None = None) -> Column:
    return Column(
        f"timestamp[us, {zone}] from {first}",
        lambda random, size: pa.array(first + random.integers(0, 631 * 10**12, size), pa.timestamp("us", zone)),
    )


def _printed(time_format: str) -> Column:
    def draw(random: np.random.Generator, size: int) -> pa.Array:
        seconds = NAIVE.draw(random, size).cast(pa.timestamp("s"), safe=False)
        # A cast prints the same, many times sooner.
        return seconds.cast(pa.string()) if time_format == FORMAT else arrow.strftime(seconds, time_format)

    return Column(f"timestamps as {time_format}", draw)


def _strptime(name: str, time_format: str) -> Row:
    return per_row(
        name,
        {"s": _printed(time_format)},
        lambda pc, s: pc.strptime(s, time_format, "us"),
        lambda s: s.str.to_datetime(time_format, time_unit="us", cache=False),
        f"strptime(s, '{time_format}')",
    )


def _strftime(name: str, time_format: str) -> Row:
    return per_row(
        name,
        {"v": NAIVE},
        lambda pc, v: pc.strftime(v, time_format),
        lambda v: v.dt.strftime(time_format),
        f"strftime(v, '{time_format}')",
    )


NAIVE = _timestamps(11 * 10**14)
ZONED = _timestamps(11 * 10**14, NEW_YORK)

ROWS = [
    per_row("year", {"v": NAIVE}, lambda pc, v: pc.year(v), lambda v: v.dt.year(), "year(v)"),
    per_row("month", {"v": NAIVE}, lambda pc, v: pc.month(v), lambda v: v.dt.month(), "month(v)"),
    per_row("day", {"v": NAIVE}, lambda pc, v: pc.day(v), lambda v: v.dt.day(), "day(v)"),
    per_row("week", {"v": NAIVE}, lambda pc, v: pc.iso_week(v), lambda v: v.dt.week(), "week(v)"),
    per_row("hour-zoned", {"v": ZONED}, lambda pc, v: pc.hour(v), lambda v: v.dt.hour()),
    *(
        per_row(
            f"floor-{unit}",
            {"v": NAIVE},
            lambda pc, v, unit=unit: pc.floor_temporal(v, unit=unit),
            lambda v, every=every: v.dt.truncate(every),
            f"date_trunc('{unit}', v)",
        )
        for unit, every in [("day", "1d"), ("month", "1mo")]
    ),
    per_row(
        "add-duration",
        {"v": NAIVE},
        lambda pc, v: pc.add(v, HOUR),
        lambda v: v + HOUR.as_py(),
        "v + interval 1 hour",
    ),
    per_row(
        "days-between",
        {"a": NAIVE, "b": _timestamps(14 * 10**14)},
        lambda pc, a, b: pc.days_between(a, b),
        lambda a, b: b.dt.date().to_physical() - a.dt.date().to_physical(),
        "date_diff('day', a, b)",
    ),
    _strftime("strftime", "%Y-%m-%d"),
    _strftime("strftime-names", "%a, %d %B %Y %H:%M"),
    _strptime("strptime", FORMAT),
    _strptime("strptime-names", "%d %b %Y %H:%M"),
    per_row(
        "parse-timestamp",
        {"s": _printed(FORMAT)},
        lambda pc, s: s.cast(pa.timestamp("us")),
        lambda s: s.str.to_datetime(time_unit="us", cache=False),
        "s::timestamp",
    ),
    per_row(
        "assume-timezone",
        {"v": NAIVE},
        lambda pc, v: pc.assume_timezone(v, NEW_YORK, ambiguous="earliest", nonexistent="latest"),
        # Polars cannot move a skipped time to the change, so it gives null there.
        lambda v: v.dt.replace_time_zone(NEW_YORK, ambiguous="earliest", non_existent="null").fill_null(
            v.dt.truncate("1h").dt.offset_by("1h").dt.replace_time_zone(NEW_YORK, ambiguous="null", non_existent="null")
        ),
    ),
    per_row(
        "local-timestamp", {"v": ZONED}, lambda pc, v: pc.local_timestamp(v), lambda v: v.dt.replace_time_zone(None)
    ),
    per_row("is-dst", {"v": ZONED}, lambda pc, v: pc.is_dst(v), lambda v: v.dt.dst_offset().dt.total_seconds() != 0),
]
