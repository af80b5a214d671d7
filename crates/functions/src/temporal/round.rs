//! Rounds times to a grid, which a zoned timestamp reads from its zone's clocks.

use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Lane, Vector};

use super::calendar::{Date, MONDAY, SUNDAY, Weeks, first_of_month};
use super::integers::{Given, Integers, any};
use super::moment::ticks;
use super::zone::Zone;
use super::{Clock, DAY, Family, SECOND};
use crate::call::{Call, plain};
use crate::number::cast::{outside, range, wrap};
use crate::number::comparison::{Relation, relate, relate_to_zero};
use crate::options::Settings;
use crate::types::element;

/// The names of the units, longest first.
pub(crate) const UNITS: &[&str] = &[
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
    "nanosecond",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Down,
    Up,
    /// Ties go up.
    Nearest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Year,
    Months(i64),
    Week,
    Day,
    /// Its nanoseconds, and those of the next longer unit.
    Clock(i64, i64),
}

/// The times that may be rounded to.
#[derive(Clone, Copy)]
struct Grid {
    unit: Unit,
    multiple: i64,
    /// Whether the count of units starts afresh with each longer unit.
    restarts: bool,
    week_start: u32,
}

/// A time on the grid.
#[derive(Clone, Copy)]
struct Point {
    /// Right but for wrapping.
    ticks: Lane,
    /// The rows where it is so far away that even its distance has wrapped.
    remote: Lane,
}

pub(crate) fn round(call: &mut Call, direction: Direction) -> Result<Vector> {
    let [x] = call.arguments();
    let data_type = x.data_type();
    let (Some(clock), Some(stored)) = (Clock::of(data_type), element(data_type)) else { return Err(call.no_kernel()) };
    let grid = Grid::new(call.settings, clock)?;
    let (ticks, zone) = (ticks(call, &x)?, Zone::of(call.builder, clock)?);
    let local = zone.as_ref().map_or(ticks, |zone| zone.local(call, ticks, clock.tick));
    let strict = call.settings.flag("ceil_is_strictly_greater");

    let builder = &mut *call.builder;
    let mut points = grid.around(builder, local, clock.tick)?;
    let mut lost = wrapped(builder, points, local);
    if let Some(zone) = &zone {
        points = grid.instants(builder, zone, points, [ticks, local], clock.tick);
        let more = wrapped(builder, points, ticks);
        lost = [0, 1].map(|side| builder.or(lost[side], more[side]));
    }
    let [below, above] = points;
    let mut remote = Lane::FALSE;
    let stay = match direction {
        Direction::Down => Lane::TRUE,
        Direction::Up if strict => Lane::FALSE,
        Direction::Up => relate(builder, Relation::Equal, below.ticks, ticks),
        Direction::Nearest => {
            remote = builder.or(below.remote, above.remote);
            let [back, on] = [builder.minus(ticks, below.ticks), builder.minus(above.ticks, ticks)];
            relate(builder, Relation::Less, back.reinterpret(Type::U64), on.reinterpret(Type::U64))
        }
    };
    let mut rounded = builder.select(stay, below.ticks, above.ticks);
    if clock.family == Family::TimeOfDay {
        rounded = builder.modulo(rounded, DAY / clock.tick);
    }
    let failures = [builder.select(stay, lost[0], lost[1]), remote, outside(builder, rounded, range(stored))];
    let overflow = any(builder, failures);
    call.fail(overflow, "overflow");
    Ok(plain(data_type.clone(), wrap(call.builder, rounded, stored)))
}

/// Where the points below and above `ticks` do not fit. One that has wrapped is on the wrong side.
fn wrapped(builder: &mut Builder, [below, above]: [Point; 2], ticks: Lane) -> [Lane; 2] {
    let crossed = [builder.less(ticks, below.ticks), builder.less(above.ticks, ticks)];
    [builder.or(crossed[0], below.remote), builder.or(crossed[1], above.remote)]
}

impl Grid {
    fn new(settings: Settings, clock: Clock) -> Result<Self> {
        let unit = match settings.text("unit") {
            "year" => Unit::Year,
            "quarter" => Unit::Months(3),
            "month" => Unit::Months(1),
            "week" => Unit::Week,
            "day" => Unit::Day,
            "hour" => Unit::Clock(3600 * SECOND, DAY),
            "minute" => Unit::Clock(60 * SECOND, 3600 * SECOND),
            "second" => Unit::Clock(SECOND, 60 * SECOND),
            "millisecond" => Unit::Clock(1_000_000, SECOND),
            "microsecond" => Unit::Clock(1000, 1_000_000),
            _ => Unit::Clock(1, 1000),
        };
        let multiple = settings.integer("multiple");
        if !(1..=i32::MAX.into()).contains(&multiple) {
            return Err(Error::Invalid(format!("Rounding multiple must be positive and below 2^31, not {multiple}")));
        }
        let from_calendar = settings.flag("calendar_based_origin");
        let (unit, multiple) = match (clock.family, unit) {
            (Family::Duration, Unit::Year | Unit::Months(_)) => {
                let cause = "Duration values can only be rounded using units from nanoseconds through weeks";
                return Err(Error::Invalid(cause.into()));
            }
            (Family::Duration, _) if from_calendar => {
                return Err(Error::Invalid("calendar_based_origin is not supported for duration inputs".into()));
            }
            (Family::Duration, Unit::Week) => (Unit::Day, 7 * multiple),
            _ => (unit, multiple),
        };
        let restarts = from_calendar && multiple > 1;
        let week_start = if settings.flag("week_starts_monday") { MONDAY } else { SUNDAY };
        Ok(Self { unit, multiple, restarts, week_start })
    }

    /// The last point at or before a local time, and the point one step after that.
    fn around(self, builder: &mut Builder, local: Lane, tick: i64) -> Result<[Point; 2]> {
        if let Unit::Clock(unit, longer) = self.unit {
            let points = self.clock_points(builder, local, tick, [unit, longer])?;
            return Ok(points.map(|ticks| Point { ticks, remote: Lane::FALSE }));
        }
        let (per_day, days) = (DAY / tick, builder.over(local, DAY / tick));
        let (points, longest_step) = self.calendar_points(builder, days, tick);
        Ok(points.map(|days| {
            let remote = match longest_step.checked_mul(per_day) {
                Some(_) => Lane::FALSE,
                None => outside(builder, days, (i64::MIN / per_day).into()..=(i64::MAX / per_day).into()),
            };
            Point { ticks: builder.times(days, per_day), remote }
        }))
    }

    /// The points in days, and a bound on the days between them.
    fn calendar_points(self, builder: &mut Builder, days: Lane, tick: i64) -> ([Lane; 2], i64) {
        let date = Date::new(builder, days, tick);
        let (months, step) = (date.months(builder), self.multiple);
        // A position on the grid's scale, its distance from the grid's origin, and the step.
        let (position, elapsed, step) = match self.unit {
            Unit::Year => (months, months, 12 * step),
            Unit::Months(length) if self.restarts => (months, builder.modulo(months, 12), length * step),
            Unit::Months(length) => (months, builder.minus(months, 1970 * 12), length * step),
            Unit::Week if self.restarts => {
                let week = date.week(builder, Weeks::mostly_in_year(self.week_start));
                let (whole, weekday) = (builder.times(week, 7), date.day_of_week(builder, self.week_start));
                let whole = builder.minus(whole, 7);
                (days, builder.plus(whole, weekday), 7 * step)
            }
            // The epoch is a Thursday.
            Unit::Week => (days, builder.plus(days, if self.week_start == MONDAY { 3 } else { 4 }), 7 * step),
            _ if self.restarts => {
                let day = date.day_of_month(builder);
                (days, builder.minus(day, 1), step)
            }
            _ => (days, days, step),
        };
        let back = builder.modulo(elapsed, Given(step));
        let below = if step == 1 { position } else { builder.minus(position, back) };
        let points = [below, builder.plus(below, Given(step))];
        match self.unit {
            Unit::Year | Unit::Months(_) => {
                (points.map(|months| first_of_month(builder, months, tick, step)), 31 * step)
            }
            _ => (points, step),
        }
    }

    fn clock_points(
        self,
        builder: &mut Builder,
        local: Lane,
        tick: i64,
        [unit, longer]: [i64; 2],
    ) -> Result<[Lane; 2]> {
        // The step is `step / parts` ticks.
        let too_long = || Error::Invalid(format!("Rounding multiple {} is too long for the type", self.multiple));
        let (step, parts) =
            (self.multiple.checked_mul((unit / tick).max(1)).ok_or_else(too_long)?, (tick / unit).max(1));
        let elapsed = if self.restarts { builder.modulo(local, (longer / tick).max(1)) } else { local };
        if step % parts == 0 {
            let back = builder.modulo(elapsed, Given(step / parts));
            let below = builder.minus(local, back);
            return Ok([below, builder.plus(below, Given(step / parts))]);
        }
        // Points fall between ticks. As in pyarrow, the one below and the step are each cut toward zero.
        let rest = builder.modulo(elapsed, Given(step));
        let rest = builder.times(rest, Given(parts % step));
        let back = builder.modulo(rest, Given(step));
        let (positive, almost_a_tick) = (builder.less(0, local), builder.constant(parts - 1));
        let bias = builder.or_zero(positive, almost_a_tick);
        let back = builder.plus(back, bias);
        let back = builder.over(back, parts);
        let (below, step) = (builder.minus(local, back), builder.literal(step / parts));
        let falls_short = builder.less(step, back);
        let step = builder.select(falls_short, back, step);
        Ok([below, builder.plus(below, step)])
    }

    /// The instants at which the clocks show two points around `local`, which is what they show at `ticks`.
    fn instants(
        self,
        builder: &mut Builder,
        zone: &Zone,
        [below, above]: [Point; 2],
        [ticks, local]: [Lane; 2],
        tick: i64,
    ) -> [Point; 2] {
        let [[mut floor, second_floor], [first_ceil, second_ceil]] = [below, above].map(|point| {
            let readings = zone.readings(builder, point.ticks, tick);
            [readings.earliest, readings.latest].map(|ahead| builder.minus(point.ticks, ahead))
        });
        let is_ahead = builder.less(ticks, first_ceil);
        let mut ceil = builder.select(is_ahead, first_ceil, second_ceil);
        // A repeated midnight does not start another day, but a repeated hour is another hour.
        if let Unit::Clock(unit, _) = self.unit {
            let is_ahead = builder.less(ticks, second_floor);
            floor = builder.select(is_ahead, floor, second_floor);
            // Clocks that go back by whole steps meet the grid when they would have anyway.
            let distance = builder.minus(above.ticks, local);
            let undisturbed = builder.plus(ticks, distance);
            let step = (i128::from(self.multiple) * i128::from(unit) / i128::from(tick)).max(1) as i64;
            let (delay, delayed) = (builder.minus(ceil, undisturbed), builder.less(undisturbed, ceil));
            let rest = builder.modulo(delay, Given(step));
            let whole_steps = relate_to_zero(builder, Relation::Equal, rest);
            let sooner = builder.and(delayed, whole_steps);
            ceil = builder.select(sooner, undisturbed, ceil);
        }
        [Point { ticks: floor, ..below }, Point { ticks: ceil, ..above }]
    }
}
