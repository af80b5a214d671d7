//! The fields of a date or a time of day.

use arrow_schema::{DataType, Field};
use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Lane, Vector};

use super::calendar::{Date, MONDAY, SUNDAY, Weeks};
use super::integers::{Given, Integers};
use super::moment::Moment;
use super::{Clock, Family};
use crate::call::{Call, boolean, plain, result};
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::cast::{integer_to_float, wrap};
use crate::options::Settings;

/// The date of a call's argument.
fn date(call: &mut Call) -> Result<Date> {
    let [x] = call.arguments();
    let clock = Clock::of(x.data_type()).filter(|clock| clock.family == Family::Instant);
    Ok(Moment::of(call, &x, clock.ok_or_else(|| call.no_kernel())?)?.date)
}

/// A call's argument, which must have a time of day.
fn time(call: &mut Call) -> Result<Moment> {
    let [x] = call.arguments();
    let has_time = matches!(x.data_type(), DataType::Timestamp(..) | DataType::Time32(_) | DataType::Time64(_));
    let clock = Clock::of(x.data_type()).filter(|_| has_time);
    Moment::of(call, &x, clock.ok_or_else(|| call.no_kernel())?)
}

pub(crate) fn of_date(call: &mut Call, field: impl FnOnce(Date, &mut Builder) -> Lane) -> Result<Vector> {
    Ok(plain(DataType::Int64, field(date(call)?, call.builder)))
}

pub(crate) fn year_month_day(call: &mut Call) -> Result<Vector> {
    let (date, builder) = (date(call)?, &mut *call.builder);
    let fields = [("year", date.year(builder)), ("month", date.month(builder)), ("day", date.day_of_month(builder))];
    Ok(structure(builder, fields))
}

pub(crate) fn iso_calendar(call: &mut Call) -> Result<Vector> {
    let (date, builder) = (date(call)?, &mut *call.builder);
    let since_monday = date.day_of_week(builder, MONDAY);
    let fields = [
        ("iso_year", date.week_year(builder, Weeks::ISO)),
        ("iso_week", date.week(builder, Weeks::ISO)),
        ("iso_day_of_week", builder.plus(since_monday, 1)),
    ];
    Ok(structure(builder, fields))
}

fn structure(builder: &mut Builder, fields: [(&str, Lane); 3]) -> Vector {
    let data_type = DataType::Struct(fields.iter().map(|(name, _)| Field::new(*name, DataType::Int64, true)).collect());
    result(data_type, builder.structure(fields.map(|(_, lane)| plain(DataType::Int64, lane))))
}

pub(crate) fn is_leap_year(call: &mut Call) -> Result<Vector> {
    Ok(boolean(date(call)?.is_leap_year(call.builder)))
}

pub(crate) fn quarter(date: Date, builder: &mut Builder) -> Lane {
    let month = date.month(builder);
    let month = builder.plus(month, 2);
    builder.over(month, 3)
}

/// The option `week_start`, from Monday as 0.
pub(super) fn week_start(settings: Settings) -> Result<u32> {
    match settings.integer("week_start") {
        start @ 1..=7 => Ok(start as u32 - 1),
        other => Err(Error::Invalid(format!(
            "week_start must follow ISO convention (Monday=1, Sunday=7). Got week_start={other}"
        ))),
    }
}

pub(crate) fn day_of_week(call: &mut Call) -> Result<Vector> {
    let (start, first) = (week_start(call.settings)?, !call.settings.flag("count_from_zero"));
    of_date(call, |date, builder| {
        let day = date.day_of_week(builder, start);
        builder.plus(day, Given(first.into()))
    })
}

pub(crate) fn week(call: &mut Call) -> Result<Vector> {
    let flag = |name| call.settings.flag(name);
    let start = if flag("week_starts_monday") { MONDAY } else { SUNDAY };
    let weeks = if flag("first_week_is_fully_in_year") { Weeks::fully_in_year } else { Weeks::mostly_in_year }(start);
    let number = if flag("count_from_zero") { Date::week_in_year } else { Date::week };
    of_date(call, |date, builder| number(date, builder, weeks))
}

/// The hour, the minute or the second, by its place among these.
pub(crate) fn of_clock(call: &mut Call, place: usize) -> Result<Vector> {
    let field = time(call)?.clock(call.builder)[place];
    Ok(plain(DataType::Int64, wrap(call.builder, field, Type::I64)))
}

/// The three digits of the second's fraction that count `unit`s of nanoseconds.
pub(crate) fn of_fraction(call: &mut Call, unit: i64) -> Result<Vector> {
    let moment = time(call)?;
    let count = moment.in_unit(call.builder, moment.fraction, unit);
    Ok(plain(DataType::Int64, call.builder.modulo(count, 1000)))
}

pub(crate) fn subsecond(call: &mut Call) -> Result<Vector> {
    let (moment, builder) = (time(call)?, &mut *call.builder);
    let fraction = wrap(builder, moment.fraction, Type::I32);
    let (fraction, whole) =
        (integer_to_float(builder, fraction, Type::F64), builder.constant(moment.per_second as f64));
    Ok(plain(DataType::Float64, unchecked(builder, Operator::Divide, fraction, whole)))
}
