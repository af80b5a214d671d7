//! `strptime`. Rows whose numbers have their full width are read by a template, and only the rest step by step.

use arrow_schema::{DataType, TimeUnit};
use twinarrow_device::Result;
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::{Builder, Form, Lane, Vector, row};

use super::interpret::{Matched, matched};
use super::pattern::{Field, Pattern, Step, Template, WeekKind};
use super::template::{self, Civil, Reading, field};
use crate::TypeName;
use crate::call::Call;
use crate::number::comparison::differ;
use crate::temporal::calendar::{Date, MONDAY, SUNDAY};
use crate::temporal::integers::{Given, Integers, any};
use crate::temporal::{DAY, SECOND, nanoseconds};

pub(crate) fn strptime(call: &mut Call) -> Result<Vector> {
    let ([x], settings) = (call.arguments(), call.settings);
    let (true, Form::Text(text)) = (x.data_type().is_string(), call.vector(&x)?.form) else {
        return Err(call.no_kernel());
    };
    let unit = match settings.text("unit") {
        "s" => TimeUnit::Second,
        "ms" => TimeUnit::Millisecond,
        "us" => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    };
    let pattern = Pattern::new(settings.text("format"));
    let data_type = DataType::Timestamp(unit, pattern.0.contains(&Step::Offset).then(|| "UTC".into()));

    let builder = &mut *call.builder;
    let matched = read(builder, &pattern, text, call.wanted)?;
    let [seconds, invalid] = seconds(builder, &pattern, &matched);
    let no_fraction = builder.constant(0i64);
    let [ticks, overflow] = template::to_ticks(builder, seconds, no_fraction, SECOND / nanoseconds(unit));
    let failed = any(builder, [matched.failed, invalid, overflow]);
    if settings.flag("error_is_null") {
        return Ok(Vector::plain(data_type, ticks, builder.not(failed)));
    }
    call.fail(failed, format_args!("Failed to parse string as a scalar of type {}", TypeName(&data_type)));
    Ok(Vector::plain(data_type, ticks, Lane::TRUE))
}

fn read(builder: &mut Builder, pattern: &Pattern, text: [Lane; 2], wanted: Lane) -> Result<Matched> {
    let Some(Template { expected, places, month_name }) = pattern.template() else {
        return matched(builder, pattern, text, wanted);
    };
    let (reading, len) = (Reading::new(builder, text, text[1], &expected), builder.literal(expected.len() as u64));
    let (civil, wrong_len) = (reading.civil(builder, places), differ(builder, text[1], len));
    let [quick, no_month] =
        month_name.map_or([civil, Lane::FALSE], |place| template::with_named_month(builder, civil, text, place));
    let misfit = any(builder, [reading.misfit, wrong_len, no_month]);
    let wanted = builder.and(wanted, misfit);
    let slow = matched(builder, pattern, text, wanted)?;
    Ok(Matched { words: [builder.select(misfit, slow.words[0], quick), slow.words[1]], ..slow })
}

/// The seconds since the epoch, and the rows whose fields name no time.
fn seconds(builder: &mut Builder, pattern: &Pattern, matched: &Matched) -> [Lane; 2] {
    if pattern.0.contains(&Step::SecondsSinceEpoch) {
        return [matched.seconds, Lane::FALSE];
    }
    let civil = completed(builder, pattern, matched.words[0]);
    let [mut days, second_of_day, mut invalid] = template::split_civil(builder, civil);
    let [day_of_year, week, weekday] = builder.apply(row!(other_fields), &[matched.words[1]]);
    if pattern.has(Field::DayOfYear) {
        let (new_year, elapsed) = (days, builder.minus(day_of_year, 1));
        days = builder.plus(new_year, elapsed);
        let [named, reached] = [new_year, days].map(|days| Date::new(builder, days, 1).year(builder));
        let past_the_year = differ(builder, named, reached);
        invalid = builder.or(invalid, past_the_year);
    } else if let Some(kind) = pattern.week() {
        // The first week is the one that holds this day of January.
        let (start, day) = match kind {
            WeekKind::FromSunday => (SUNDAY, 7),
            WeekKind::FromMonday => (MONDAY, 7),
            WeekKind::Iso => (MONDAY, 4),
        };
        let in_week_zero = builder.plus(days, Given(day - 8));
        let back = Date::new(builder, in_week_zero, 1).day_of_week(builder, start);
        let (week_zero, weeks) = (builder.minus(in_week_zero, back), builder.times(week, 7));
        let weekday = builder.minus(weekday, Given(i64::from(start) + 1));
        let (week_start, weekday) = (builder.plus(week_zero, weeks), builder.modulo(weekday, 7));
        days = builder.plus(week_start, weekday);
    }
    let (midnight, second_in_utc) = (builder.times(days, DAY / SECOND), builder.minus(second_of_day, matched.seconds));
    [builder.plus(midnight, second_in_utc), invalid]
}

/// A civil word with what the format leaves out or leaves open filled in.
fn completed(builder: &mut Builder, pattern: &Pattern, civil: Lane) -> Lane {
    let defaults = [(Civil::Century, 19u64), (Civil::Month, 1), (Civil::Day, 1)].into_iter();
    let defaults =
        defaults.filter(|&(field, _)| !pattern.sets(field)).map(|(field, value)| value << (8 * field as u32));
    let defaults = builder.literal(defaults.sum::<u64>());
    let has_short_year = builder.literal(pattern.sets(Civil::Year) && !pattern.sets(Civil::Century));
    let has_hour_12 = builder.literal(pattern.has(Field::Hour12));
    builder.map(row!(complete), &[civil, defaults, has_short_year, has_hour_12])
}

#[inline(always)]
fn complete<M: Machine>(
    civil: V<M, u64>,
    defaults: V<M, u64>,
    has_short_year: V<M, bool>,
    has_hour_12: V<M, bool>,
) -> V<M, u64> {
    // POSIX puts two-digit years from 1969 to 2068.
    let next_century = has_short_year & field(civil, Civil::Year).lt(69);
    let (is_twelve, afternoon) = (field(civil, Civil::Hour).eq(12), field(civil, Civil::Afternoon).ne(0));
    let half_day = 12 << (8 * Civil::Hour as u32);
    let half_days = (has_hour_12 & afternoon).select(half_day, 0) - (has_hour_12 & is_twelve).select(half_day, 0);
    civil + defaults + next_century.count::<u64>() + half_days
}

/// The day of the year, the week and the weekday.
#[inline(always)]
fn other_fields<M: Machine>(word: V<M, u64>) -> (V<M, i64>, V<M, i64>, V<M, i64>) {
    let word = word.cast::<i64>();
    (word & 0xffff, (word >> 16) & 0xff, word >> 24)
}
