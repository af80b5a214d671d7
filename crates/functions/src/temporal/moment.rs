//! A time as the calendar and the clocks of its zone show it.

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Type, V};
use twinarrow_kernels::{Builder, Lane, row};

use super::calendar::Date;
use super::integers::{Integers, small_quotient};
use super::zone::Zone;
use super::{Clock, DAY, SECOND};
use crate::Operand;
use crate::call::Call;
use crate::number::cast::wrap;

const SECONDS_IN_DAY: i32 = (DAY / SECOND) as i32;

/// The parts of a date, a timestamp or a time of day. Those that go unused cost nothing.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// Local days since the epoch.
    pub days: Lane,
    pub date: Date,
    /// Local seconds since midnight, a `u32`.
    pub second_of_day: Lane,
    /// Ticks since the second began.
    pub fraction: Lane,
    /// Seconds since the epoch in UTC.
    pub seconds: Lane,
    /// The seconds that local time is ahead.
    pub offset: Lane,
    /// Ticks in a second, or 1 for a type that counts days.
    pub per_second: i64,
}

/// The integers that store a time, as `i64`.
pub(super) fn ticks(call: &mut Call, operand: &Operand) -> Result<Lane> {
    let lane = call.vector(operand)?.form.lanes()[0];
    Ok(call.builder.widen(lane))
}

impl Moment {
    pub fn of(call: &mut Call, operand: &Operand, clock: Clock) -> Result<Self> {
        let (ticks, zone) = (ticks(call, operand)?, Zone::of(call.builder, clock)?);
        Ok(Self::new(call.builder, ticks, clock.tick, zone.as_ref()))
    }

    /// The moment that many `tick`s of nanoseconds after the epoch.
    pub fn new(builder: &mut Builder, ticks: Lane, tick: i64, zone: Option<&Zone>) -> Self {
        let per_second = (SECOND / tick).max(1);
        let [seconds, fraction] = builder.split(ticks, per_second);
        let seconds = builder.times(seconds, (tick / SECOND).max(1));
        let mut days = builder.over(ticks, DAY / tick);
        let mut second_of_day = builder.map(row!(second_of_day), &[seconds, days]);
        let mut offset = builder.constant(0i64);
        if let Some(zone) = zone {
            // Shifting the parts cannot overflow, as shifting the ticks could.
            offset = zone.offset(builder, seconds);
            [days, second_of_day] = builder.apply(row!(shifted), &[days, second_of_day, offset]);
        }
        Self { days, date: Date::new(builder, days, tick), second_of_day, fraction, seconds, offset, per_second }
    }

    /// The hour, the minute and the second, as `u32`.
    pub fn clock(self, builder: &mut Builder) -> [Lane; 3] {
        builder.apply(row!(hour_minute_second), &[self.second_of_day])
    }

    /// Ticks since midnight.
    pub fn time_of_day(self, builder: &mut Builder) -> Lane {
        let seconds = wrap(builder, self.second_of_day, Type::I64);
        let whole = builder.times(seconds, self.per_second);
        builder.plus(whole, self.fraction)
    }

    /// A count of ticks as a count of `unit` nanoseconds, rounded down.
    pub fn in_unit(self, builder: &mut Builder, ticks: Lane, unit: i64) -> Lane {
        let tick = SECOND / self.per_second;
        if tick < unit { builder.over(ticks, unit / tick) } else { builder.times(ticks, tick / unit) }
    }
}

#[inline(always)]
fn second_of_day<M: Machine>(seconds: V<M, i64>, days: V<M, i64>) -> V<M, u32> {
    (seconds.cast::<i32>() - days.cast::<i32>() * SECONDS_IN_DAY).cast()
}

#[inline(always)]
fn shifted<M: Machine>(days: V<M, i64>, second: V<M, u32>, offset: V<M, i64>) -> (V<M, i64>, V<M, u32>) {
    let second = second.cast::<i32>() + offset.cast::<i32>();
    let carry = second.ge(SECONDS_IN_DAY).count::<i32>() + (second >> 31);
    (days + carry.cast::<i64>(), (second - carry * SECONDS_IN_DAY).cast())
}

#[inline(always)]
pub(super) fn hour_minute_second<M: Machine>(second_of_day: V<M, u32>) -> (V<M, u32>, V<M, u32>, V<M, u32>) {
    let minutes = second_of_day / 60;
    let hour = small_quotient(minutes, 60);
    (hour, minutes - hour * 60, second_of_day - minutes * 60)
}
