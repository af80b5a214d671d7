//! Calendars, clocks and time zones.

use crate::temporal::calendar::{Date, Weeks};
use crate::temporal::round::{Direction, UNITS, round};
use crate::temporal::text::{format, parse};
use crate::temporal::{SECOND, between, fields, local};
use crate::{Function, OptionField, OptionKind, OptionsClass};

const VALUES: &[&str] = &["values"];
const TIMESTAMPS: &[&str] = &["timestamps"];
const ENDS: &[&str] = &["start", "end"];

const WEEK_STARTS_MONDAY: OptionField =
    OptionField::flag("week_starts_monday", true, "Whether weeks start on Monday, not Sunday.");

static DAY_OF_WEEK_OPTIONS: OptionsClass = OptionsClass {
    name: "DayOfWeekOptions",
    positional: 0,
    fields: &[
        OptionField::flag("count_from_zero", true, "Whether a week's first day is 0, not 1."),
        OptionField::integer("week_start", 1, "The day that starts a week, from 1 for Monday to 7 for Sunday."),
    ],
};

static WEEK_OPTIONS: OptionsClass = OptionsClass {
    name: "WeekOptions",
    positional: 0,
    fields: &[
        WEEK_STARTS_MONDAY,
        OptionField::flag("count_from_zero", false, "Whether days before a year's first week are in week 0."),
        OptionField::flag(
            "first_week_is_fully_in_year",
            false,
            "Whether the first week has all its days in January, not just most.",
        ),
    ],
};

static ROUND_OPTIONS: OptionsClass = OptionsClass {
    name: "RoundTemporalOptions",
    positional: 2,
    fields: &[
        OptionField::integer("multiple", 1, "How many units make a step."),
        OptionField::text("unit", OptionKind::Choice(UNITS), "day", "The unit of a step."),
        WEEK_STARTS_MONDAY,
        OptionField::flag("ceil_is_strictly_greater", false, "Whether a time that is on a step goes up to the next."),
        OptionField::flag(
            "calendar_based_origin",
            false,
            "Whether steps count from the start of the next longer unit, not from 1970.",
        ),
    ],
};

const SIDES: &[&str] = &["raise", "earliest", "latest"];

static ASSUME_TIMEZONE_OPTIONS: OptionsClass = OptionsClass {
    name: "AssumeTimezoneOptions",
    positional: 1,
    fields: &[
        OptionField::required("timezone", OptionKind::Text, "A zone's name, or an offset such as +05:30."),
        OptionField::choice("ambiguous", SIDES, "What becomes of a time that the clocks showed twice."),
        OptionField::choice("nonexistent", SIDES, "What becomes of a time that the clocks skipped."),
    ],
};

static STRFTIME_OPTIONS: OptionsClass = OptionsClass {
    name: "StrftimeOptions",
    positional: 2,
    fields: &[
        OptionField::text("format", OptionKind::Text, "%Y-%m-%dT%H:%M:%S", "The format. %S has the unit's fraction."),
        OptionField::text("locale", OptionKind::Text, "C", "The locale, which must be the C locale."),
    ],
};

static STRPTIME_OPTIONS: OptionsClass = OptionsClass {
    name: "StrptimeOptions",
    positional: 3,
    fields: &[
        OptionField::required("format", OptionKind::Text, "The format, as the C library reads it."),
        OptionField::required("unit", OptionKind::Choice(&["s", "ms", "us", "ns"]), "The unit of the result."),
        OptionField::flag("error_is_null", false, "Whether a string that does not parse gives null, not an error."),
    ],
};

pub(super) static FIELDS: &[Function] = &[
    Function::rows("year", VALUES, "Take the year.", |call| fields::of_date(call, Date::year)),
    Function::rows("quarter", VALUES, "Take the quarter, from 1.", |call| fields::of_date(call, fields::quarter)),
    Function::rows("month", VALUES, "Take the month, from 1.", |call| fields::of_date(call, Date::month)),
    Function::rows("day", VALUES, "Take the day of the month.", |call| fields::of_date(call, Date::day_of_month)),
    Function::rows("day_of_year", VALUES, "Take the day of the year, from 1.", |call| {
        fields::of_date(call, Date::day_of_year)
    }),
    Function::rows("day_of_week", VALUES, "Take the day of the week.", fields::day_of_week)
        .with_options(&DAY_OF_WEEK_OPTIONS),
    Function::rows("is_leap_year", VALUES, "Tell which dates are in a leap year.", fields::is_leap_year),
    Function::rows("week", VALUES, "Take the week of the year.", fields::week).with_options(&WEEK_OPTIONS),
    Function::rows("iso_week", VALUES, "Take the ISO week, which starts on Monday.", |call| {
        fields::of_date(call, |date, builder| date.week(builder, Weeks::ISO))
    }),
    Function::rows("iso_year", VALUES, "Take the year that holds most of the ISO week.", |call| {
        fields::of_date(call, |date, builder| date.week_year(builder, Weeks::ISO))
    }),
    Function::rows("us_week", VALUES, "Take the US week, which starts on Sunday.", |call| {
        fields::of_date(call, |date, builder| date.week(builder, Weeks::US))
    }),
    Function::rows("us_year", VALUES, "Take the year that holds most of the US week.", |call| {
        fields::of_date(call, |date, builder| date.week_year(builder, Weeks::US))
    }),
    Function::rows("year_month_day", VALUES, "Take the year, month and day, as a struct.", fields::year_month_day),
    Function::rows("iso_calendar", VALUES, "Take the ISO year, week and weekday, as a struct.", fields::iso_calendar),
    Function::rows("hour", VALUES, "Take the hour.", |call| fields::of_clock(call, 0)),
    Function::rows("minute", VALUES, "Take the minute.", |call| fields::of_clock(call, 1)),
    Function::rows("second", VALUES, "Take the second.", |call| fields::of_clock(call, 2)),
    Function::rows("millisecond", VALUES, "Take the milliseconds since the last second.", |call| {
        fields::of_fraction(call, 1_000_000)
    }),
    Function::rows("microsecond", VALUES, "Take the microseconds since the last millisecond.", |call| {
        fields::of_fraction(call, 1000)
    }),
    Function::rows("nanosecond", VALUES, "Take the nanoseconds since the last microsecond.", |call| {
        fields::of_fraction(call, 1)
    }),
    Function::rows("subsecond", VALUES, "Take the fraction of the second.", fields::subsecond),
];

pub(super) static DIFFERENCES: &[Function] = &[
    Function::rows("years_between", ENDS, "Count the starts of years between two dates.", between::years),
    Function::rows("quarters_between", ENDS, "Count the starts of quarters between two dates.", between::quarters),
    Function::rows("weeks_between", ENDS, "Count the starts of weeks between two dates.", between::weeks)
        .with_options(&DAY_OF_WEEK_OPTIONS),
    Function::rows("days_between", ENDS, "Count the midnights between two dates.", between::days),
    Function::rows("hours_between", ENDS, "Count the starts of hours between two times.", |call| {
        between::clock_units(call, 3600 * SECOND)
    }),
    Function::rows("minutes_between", ENDS, "Count the starts of minutes between two times.", |call| {
        between::clock_units(call, 60 * SECOND)
    }),
    Function::rows("seconds_between", ENDS, "Count the starts of seconds between two times.", |call| {
        between::clock_units(call, SECOND)
    }),
    Function::rows("milliseconds_between", ENDS, "Count the starts of milliseconds between two times.", |call| {
        between::clock_units(call, 1_000_000)
    }),
    Function::rows("microseconds_between", ENDS, "Count the starts of microseconds between two times.", |call| {
        between::clock_units(call, 1000)
    }),
    Function::rows("nanoseconds_between", ENDS, "Count the nanoseconds between two times.", |call| {
        between::clock_units(call, 1)
    }),
    Function::rows(
        "month_interval_between",
        ENDS,
        "Count the starts of months between two dates, as an interval.",
        between::month_interval,
    ),
    Function::rows(
        "day_time_interval_between",
        ENDS,
        "Take the differences in days and in milliseconds of the day, as an interval.",
        between::day_time_interval,
    ),
    Function::rows(
        "month_day_nano_interval_between",
        ENDS,
        "Take the differences in months, in days of the month and in nanoseconds of the day, as an interval.",
        between::month_day_nano_interval,
    ),
];

pub(super) static CONVERSIONS: &[Function] = &[
    Function::rows("floor_temporal", TIMESTAMPS, "Round down to a step.", |call| round(call, Direction::Down))
        .with_options(&ROUND_OPTIONS),
    Function::rows("ceil_temporal", TIMESTAMPS, "Round up to a step.", |call| round(call, Direction::Up))
        .with_options(&ROUND_OPTIONS),
    Function::rows("round_temporal", TIMESTAMPS, "Round to the nearest step, with ties going up.", |call| {
        round(call, Direction::Nearest)
    })
    .with_options(&ROUND_OPTIONS),
    Function::rows("is_dst", VALUES, "Tell which timestamps are in daylight saving time.", local::is_dst),
    Function::rows("local_timestamp", VALUES, "Take what the zone's clocks show.", local::local_timestamp),
    Function::rows(
        "assume_timezone",
        TIMESTAMPS,
        "Find when a zone's clocks show these times.",
        local::assume_timezone,
    )
    .with_options(&ASSUME_TIMEZONE_OPTIONS),
    Function::rows("strftime", TIMESTAMPS, "Write times by a format.", format::strftime)
        .with_options(&STRFTIME_OPTIONS),
    Function::rows("strptime", &["strings"], "Read timestamps by a format.", parse::strptime)
        .with_options(&STRPTIME_OPTIONS),
];
