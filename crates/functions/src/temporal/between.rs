//! Counts the boundaries of a unit that lie between two times, by their zone's clocks.

use arrow_schema::{DataType, IntervalUnit};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Machine, Type, V};
use twinarrow_kernels::{Builder, Form, Lane, Vector, row};

use super::fields::week_start;
use super::integers::{Given, Integers};
use super::moment::{Moment, ticks};
use super::zone::Zone;
use super::{Clock, Family};
use crate::call::{Call, plain, result};
use crate::number::arithmetic::{Mode, Operator, combine};
use crate::number::cast::{outside, range, wrap};

const DATES: &[Family] = &[Family::Instant];
const TIMES: &[Family] = &[Family::Instant, Family::TimeOfDay];

/// The start and the end of a call, which have one type.
struct Ends {
    ticks: [Lane; 2],
    tick: i64,
    zone: Option<Zone>,
}

impl Ends {
    fn of(call: &mut Call, families: &[Family]) -> Result<Self> {
        let [start, end] = call.arguments();
        let clocks = Clock::of_both(start.data_type(), end.data_type());
        let Some([a, b]) = clocks.filter(|[a, b]| a.tick == b.tick && families.contains(&a.family)) else {
            return Err(call.no_kernel());
        };
        if a.zone != b.zone {
            let [a, b] = [a, b].map(|clock| clock.zone.map_or("", |zone| zone));
            return Err(Error::Type(format!("Got differing time zone '{b}' for argument 2; expected '{a}'")));
        }
        if start.data_type() != end.data_type() {
            return Err(call.no_kernel());
        }
        Ok(Self { ticks: [ticks(call, &start)?, ticks(call, &end)?], tick: a.tick, zone: Zone::of(call.builder, a)? })
    }

    /// How much greater something is at the end than at the start.
    fn gain(&self, builder: &mut Builder, measure: impl Fn(Moment, &mut Builder) -> Lane) -> Lane {
        let [start, end] =
            self.ticks.map(|ticks| measure(Moment::new(builder, ticks, self.tick, self.zone.as_ref()), builder));
        builder.minus(end, start)
    }

    /// The gain in the time of day, in `unit`s of nanoseconds.
    fn gain_in_time(&self, builder: &mut Builder, unit: i64) -> Lane {
        self.gain(builder, |moment, builder| {
            let ticks = moment.time_of_day(builder);
            moment.in_unit(builder, ticks, unit)
        })
    }
}

fn count(call: &mut Call, measure: impl Fn(Moment, &mut Builder) -> Lane) -> Result<Vector> {
    Ok(plain(DataType::Int64, Ends::of(call, DATES)?.gain(call.builder, measure)))
}

fn months(moment: Moment, builder: &mut Builder) -> Lane {
    moment.date.months(builder)
}

pub(crate) fn years(call: &mut Call) -> Result<Vector> {
    count(call, |moment, builder| moment.date.year(builder))
}

pub(crate) fn quarters(call: &mut Call) -> Result<Vector> {
    count(call, |moment, builder| {
        let months = months(moment, builder);
        builder.over(months, 3)
    })
}

pub(crate) fn weeks(call: &mut Call) -> Result<Vector> {
    // The epoch is a Thursday.
    let before_epoch = 3 - i64::from(week_start(call.settings)?);
    count(call, |moment, builder| {
        let days = builder.plus(moment.days, Given(before_epoch));
        builder.over(days, 7)
    })
}

pub(crate) fn days(call: &mut Call) -> Result<Vector> {
    count(call, |moment, _| moment.days)
}

/// For a unit of this many nanoseconds, shorter than a day.
pub(crate) fn clock_units(call: &mut Call, unit: i64) -> Result<Vector> {
    let Ends { ticks, tick, zone } = Ends::of(call, TIMES)?;
    let [start, end] = ticks.map(|ticks| {
        let local = zone.as_ref().map_or(ticks, |zone| zone.local(call, ticks, tick));
        call.builder.over(local, (unit / tick).max(1))
    });
    let mut count = combine(call, Operator::Subtract, Mode::Checked, end, start);
    if tick > unit {
        let factor = tick / unit;
        let overflow = outside(call.builder, count, (i64::MIN / factor).into()..=(i64::MAX / factor).into());
        call.fail(overflow, "overflow");
        count = call.builder.times(count, factor);
    }
    Ok(plain(DataType::Int64, count))
}

pub(crate) fn month_interval(call: &mut Call) -> Result<Vector> {
    let months = Ends::of(call, DATES)?.gain(call.builder, months);
    Ok(plain(DataType::Interval(IntervalUnit::YearMonth), narrowed(call, months)))
}

pub(crate) fn day_time_interval(call: &mut Call) -> Result<Vector> {
    let ends = Ends::of(call, TIMES)?;
    let (days, milliseconds) =
        (ends.gain(call.builder, |moment, _| moment.days), ends.gain_in_time(call.builder, 1_000_000));
    Ok(plain(DataType::Interval(IntervalUnit::DayTime), packed(call, days, milliseconds)))
}

pub(crate) fn month_day_nano_interval(call: &mut Call) -> Result<Vector> {
    let ends = Ends::of(call, TIMES)?;
    let months = ends.gain(call.builder, months);
    let days = ends.gain(call.builder, |moment, builder| moment.date.day_of_month(builder));
    let words = [packed(call, months, days), ends.gain_in_time(call.builder, 1)];
    Ok(result(DataType::Interval(IntervalUnit::MonthDayNano), Form::Wide(words.map(|it| it.reinterpret(Type::U64)))))
}

fn narrowed(call: &mut Call, count: Lane) -> Lane {
    let overflow = outside(call.builder, count, range(Type::I32));
    call.fail(overflow, "overflow");
    wrap(call.builder, count, Type::I32)
}

/// Two 32-bit fields of an interval, of which only the first can overflow.
fn packed(call: &mut Call, low: Lane, high: Lane) -> Lane {
    let low = narrowed(call, low);
    call.builder.map(row!(join), &[low, high])
}

#[inline(always)]
fn join<M: Machine>(low: V<M, i32>, high: V<M, i64>) -> V<M, i64> {
    low.cast::<u32>().cast::<i64>() | (high << 32)
}
