//! The proleptic Gregorian calendar, in 32 bits.
//!
//! It repeats, weekdays included, every era of 400 years. So any date is an era's first year and a small count of days
//! from 1 March of that year. Years run from March inside this file, which puts the leap day last.

use twinarrow_ir::{Machine, V};
use twinarrow_kernels::{Builder, Lane, row};

use super::integers::{Integers, small_quotient, split};

pub(super) const DAYS_IN_ERA: i64 = 146_097;
/// Days from 1 March of the year 0 to 1 January 1970.
const EPOCH: i64 = 719_468;
/// Enough eras before the year 0 that every timestamp in microseconds comes after them.
const ERAS_BACK: i64 = 800;

/// Days of the week, as Monday's distance from them.
pub(super) const MONDAY: u32 = 0;
pub(super) const SUNDAY: u32 = 6;

/// A way to number weeks.
#[derive(Clone, Copy)]
pub(crate) struct Weeks {
    /// The weekday that starts them.
    pub start: u32,
    /// A week belongs to the year that holds this day of it, from 0.
    pub deciding_day: u32,
}

impl Weeks {
    pub const ISO: Self = Self::mostly_in_year(MONDAY);
    pub const US: Self = Self::mostly_in_year(SUNDAY);

    pub const fn mostly_in_year(start: u32) -> Self {
        Self { start, deciding_day: 3 }
    }

    pub const fn fully_in_year(start: u32) -> Self {
        Self { start, deciding_day: 0 }
    }
}

/// A date for each row. Its fields are `i64` lanes.
#[derive(Clone, Copy)]
pub(crate) struct Date {
    /// The year from whose March `day` counts, a multiple of 400.
    first_year: Lane,
    /// A `u32` that is at least a year from either end of its range.
    day: Lane,
}

impl Date {
    /// The date `days` after the epoch, where the days came from a count of `tick` nanoseconds.
    pub fn new(builder: &mut Builder, days: Lane, tick: i64) -> Self {
        if tick <= 1000 {
            return Self { first_year: builder.constant(-400 * ERAS_BACK), day: builder.map(row!(near_day), &[days]) };
        }
        let [first_year, day] = builder.apply(row!(far_day), &[days]);
        Self { first_year, day }
    }

    pub fn year(self, builder: &mut Builder) -> Lane {
        builder.map(row!(year), &[self.first_year, self.day])
    }

    /// From 1.
    pub fn month(self, builder: &mut Builder) -> Lane {
        builder.map(row!(month), &[self.day])
    }

    /// Months since January of the year 0.
    pub fn months(self, builder: &mut Builder) -> Lane {
        builder.map(row!(months), &[self.first_year, self.day])
    }

    /// From 1.
    pub fn day_of_month(self, builder: &mut Builder) -> Lane {
        builder.map(row!(day_of_month), &[self.day])
    }

    /// From 1.
    pub fn day_of_year(self, builder: &mut Builder) -> Lane {
        builder.map(row!(day_of_year), &[self.day])
    }

    /// Days since the weekday `start`.
    pub fn day_of_week(self, builder: &mut Builder, start: u32) -> Lane {
        let start = builder.literal(start);
        builder.map(row!(day_of_week), &[self.day, start])
    }

    /// A boolean lane.
    pub fn is_leap_year(self, builder: &mut Builder) -> Lane {
        builder.map(row!(in_leap_year), &[self.day])
    }

    /// The year that the date's week belongs to.
    pub fn week_year(self, builder: &mut Builder, weeks: Weeks) -> Lane {
        Self { day: self.deciding_day(builder, weeks), ..self }.year(builder)
    }

    /// The week's number in the [year that it belongs to](Self::week_year), from 1.
    pub fn week(self, builder: &mut Builder, weeks: Weeks) -> Lane {
        let deciding = self.deciding_day(builder, weeks);
        builder.map(row!(week), &[deciding, deciding])
    }

    /// The week's number in the date's own year, which is 0 before the first.
    pub fn week_in_year(self, builder: &mut Builder, weeks: Weeks) -> Lane {
        let deciding = self.deciding_day(builder, weeks);
        builder.map(row!(week), &[self.day, deciding])
    }

    fn deciding_day(self, builder: &mut Builder, weeks: Weeks) -> Lane {
        let [start, place] = [weeks.start, weeks.deciding_day].map(|value| builder.literal(value));
        builder.map(row!(day_in_same_week), &[self.day, start, place])
    }
}

/// The days from the epoch to the first of a month, counted as by [`Date::months`]. It is within `reach` months of a
/// date that came from a count of `tick` nanoseconds.
pub(super) fn first_of_month(builder: &mut Builder, months: Lane, tick: i64, reach: i64) -> Lane {
    let since_march = builder.minus(months, 2);
    let is_near = tick <= 1000 && reach <= 12 * 10_000;
    builder.map(if is_near { row!(near_month_start) } else { row!(far_month_start) }, &[since_march])
}

#[inline(always)]
fn near_day<M: Machine>(days: V<M, i64>) -> V<M, u32> {
    days.cast::<u32>() + (EPOCH + ERAS_BACK * DAYS_IN_ERA) as u32
}

#[inline(always)]
fn far_day<M: Machine>(days: V<M, i64>) -> (V<M, i64>, V<M, u32>) {
    let (era, day) = split::<M, DAYS_IN_ERA>(days + EPOCH);
    ((era - 1) * 400, day.cast::<u32>() + DAYS_IN_ERA as u32)
}

/// The year that began in March, and the days since then.
#[inline(always)]
fn year_and_rest<M: Machine>(day: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    // In quarters of a day, every century has one length, and so has every year of a century.
    let quarters = day * 4 + 3;
    let century = quarters / DAYS_IN_ERA as u32;
    let quarters = (quarters - century * DAYS_IN_ERA as u32) | 3;
    let year = quarters / 1461;
    (century * 100 + year, (quarters - year * 1461) >> 2)
}

/// The days from March to January.
const JANUARY: u32 = 306;

/// From March, every five months have 153 days.
#[inline(always)]
fn months_in<M: Machine>(days: V<M, u32>) -> V<M, u32> {
    small_quotient(days * 5 + 2, 153)
}

#[inline(always)]
fn days_in<M: Machine>(months: V<M, u32>) -> V<M, u32> {
    small_quotient(months * 153 + 2, 5)
}

#[inline(always)]
fn days_before<M: Machine>(year: V<M, u32>, months: V<M, u32>) -> V<M, u32> {
    let centuries = year / 100;
    year * 365 + (year >> 2) - centuries + (centuries >> 2) + days_in(months)
}

#[inline(always)]
fn is_leap<M: Machine>(year: V<M, u32>) -> V<M, bool> {
    (year & (year % 25).eq(0).select(15, 3)).eq(0)
}

#[inline(always)]
fn civil_year<M: Machine>(day: V<M, u32>) -> V<M, u32> {
    let (year, rest) = year_and_rest(day);
    year + rest.ge(JANUARY).count::<u32>()
}

#[inline(always)]
fn year<M: Machine>(first_year: V<M, i64>, day: V<M, u32>) -> V<M, i64> {
    first_year + civil_year(day).cast::<i64>()
}

#[inline(always)]
fn in_leap_year<M: Machine>(day: V<M, u32>) -> V<M, bool> {
    is_leap(civil_year(day))
}

#[inline(always)]
fn month<M: Machine>(day: V<M, u32>) -> V<M, i64> {
    let month = months_in(year_and_rest(day).1) + 3;
    month.gt(12).select(month - 12, month).cast()
}

#[inline(always)]
fn months<M: Machine>(first_year: V<M, i64>, day: V<M, u32>) -> V<M, i64> {
    let (year, rest) = year_and_rest(day);
    first_year * 12 + (year * 12 + months_in(rest) + 2).cast::<i64>()
}

#[inline(always)]
fn day_of_month<M: Machine>(day: V<M, u32>) -> V<M, i64> {
    let rest = year_and_rest(day).1;
    (rest - days_in(months_in(rest)) + 1).cast()
}

#[inline(always)]
fn days_since_new_year<M: Machine>(day: V<M, u32>) -> V<M, u32> {
    let (year, rest) = year_and_rest(day);
    rest.ge(JANUARY).select(rest - JANUARY, rest + (365 - JANUARY) + is_leap(year).count::<u32>())
}

#[inline(always)]
fn day_of_year<M: Machine>(day: V<M, u32>) -> V<M, i64> {
    (days_since_new_year(day) + 1).cast()
}

/// An era's first of March is a Wednesday.
#[inline(always)]
fn days_since_weekday<M: Machine>(day: V<M, u32>, weekday: V<M, u32>) -> V<M, u32> {
    (day + 2 - weekday) % 7
}

#[inline(always)]
fn day_of_week<M: Machine>(day: V<M, u32>, start: V<M, u32>) -> V<M, i64> {
    days_since_weekday(day, start).cast()
}

#[inline(always)]
fn day_in_same_week<M: Machine>(day: V<M, u32>, start: V<M, u32>, place: V<M, u32>) -> V<M, u32> {
    day - days_since_weekday(day, start) + place
}

/// How many of the weekday of `deciding` there are in the year of `day`, up to that one.
#[inline(always)]
fn week<M: Machine>(day: V<M, u32>, deciding: V<M, u32>) -> V<M, i64> {
    small_quotient(days_since_new_year(day) + (deciding - day) + 7, 7).cast()
}

#[inline(always)]
fn near_month_start<M: Machine>(since_march: V<M, i64>) -> V<M, i64> {
    let months = since_march.cast::<u32>() + (ERAS_BACK * 4800) as u32;
    let year = months / 12;
    (days_before(year, months - year * 12) - (EPOCH + ERAS_BACK * DAYS_IN_ERA) as u32).cast::<i32>().cast()
}

#[inline(always)]
fn far_month_start<M: Machine>(since_march: V<M, i64>) -> V<M, i64> {
    let (era, months) = split::<M, 4800>(since_march);
    let months = months.cast::<u32>();
    let year = small_quotient(months, 12);
    era * DAYS_IN_ERA + days_before(year, months - year * 12).cast::<i64>() - EPOCH
}

/// The days from the epoch to a date of at most four digits' year, and whether there is such a date.
#[inline(always)]
pub(super) fn days_of<M: Machine>(year: V<M, u32>, month: V<M, u32>, day: V<M, u32>) -> (V<M, i32>, V<M, bool>) {
    let length = month.eq(2).select(is_leap(year).count::<u32>() + 28, ((month ^ (month >> 3)) & 1) + 30);
    let early = month.le(2);
    let before = days_before(year + early.select(399, 400), early.select(month + 9, month - 3));
    ((before + day - (EPOCH + DAYS_IN_ERA + 1) as u32).cast(), (month - 1).lt(12) & (day - 1).lt(length))
}
