//! Dates, timestamps, times of day and durations.

pub(crate) mod arithmetic;
pub(crate) mod between;
pub(crate) mod calendar;
pub(crate) mod cast;
pub(crate) mod fields;
pub(crate) mod integers;
pub(crate) mod local;
mod moment;
pub(crate) mod round;
pub(crate) mod text;
mod transitions;
mod zone;

use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Form, row};

use crate::call::Call;
use crate::decimal::wide::word_product;
use crate::{Operand, TypeName};

/// Nanoseconds in a second, and in a day.
pub(crate) const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

/// The types whose values can be converted into one another by a factor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    /// A date or a timestamp.
    Instant,
    TimeOfDay,
    Duration,
}

/// What the integers of a temporal type count.
#[derive(Clone, Copy)]
pub(crate) struct Clock<'a> {
    pub family: Family,
    /// The coarsest unit that holds its values.
    pub unit: TimeUnit,
    /// Nanoseconds from one integer to the next.
    pub tick: i64,
    pub zone: Option<&'a Arc<str>>,
}

impl<'a> Clock<'a> {
    pub fn of(data_type: &'a DataType) -> Option<Self> {
        let clock = |family, unit| Self { family, unit, tick: nanoseconds(unit), zone: None };
        Some(match data_type {
            DataType::Date32 => Self { tick: DAY, ..clock(Family::Instant, TimeUnit::Second) },
            DataType::Date64 => clock(Family::Instant, TimeUnit::Millisecond),
            DataType::Timestamp(unit, zone) => Self { zone: zone.as_ref(), ..clock(Family::Instant, *unit) },
            DataType::Time32(unit) | DataType::Time64(unit) => clock(Family::TimeOfDay, *unit),
            DataType::Duration(unit) => clock(Family::Duration, *unit),
            _ => return None,
        })
    }

    /// The clocks of two types of one family.
    pub fn of_both(x: &'a DataType, y: &'a DataType) -> Option<[Self; 2]> {
        Some([Self::of(x)?, Self::of(y)?]).filter(|[x, y]| x.family == y.family)
    }

    /// The type of this family and zone that counts `unit`s.
    fn in_unit(self, unit: TimeUnit) -> DataType {
        match self.family {
            Family::Instant => DataType::Timestamp(unit, self.zone.cloned()),
            Family::TimeOfDay if unit <= TimeUnit::Millisecond => DataType::Time32(unit),
            Family::TimeOfDay => DataType::Time64(unit),
            Family::Duration => DataType::Duration(unit),
        }
    }
}

fn nanoseconds(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The type that holds the values of two different types of one family.
pub(crate) fn common_type(x: &DataType, y: &DataType, [a, b]: [Clock; 2]) -> Result<DataType> {
    match (x, y) {
        (DataType::Date32 | DataType::Date64, DataType::Date32 | DataType::Date64) => Ok(DataType::Date64),
        (DataType::Timestamp(..), DataType::Timestamp(..)) if a.zone != b.zone => {
            let (x, y) = (TypeName(x), TypeName(y));
            Err(Error::Type(format!("All types must be compatible, expected: {x}, but got: {y}")))
        }
        _ => Ok(Clock { zone: a.zone.or(b.zone), ..a }.in_unit(a.unit.max(b.unit))),
    }
}

/// Refuses to order a zoned timestamp and a naive one.
pub(crate) fn require_comparable(x: &DataType, y: &DataType) -> Result<()> {
    match (x, y) {
        (DataType::Timestamp(_, a), DataType::Timestamp(_, b)) if a.is_some() != b.is_some() => {
            let (x, y) = (TypeName(x), TypeName(y));
            let cause = "Cannot compare timestamp with timezone to timestamp without timezone";
            Err(Error::Invalid(format!("{cause}, got: {x} and {y}")))
        }
        _ => Ok(()),
    }
}

/// Two operands of one family in one form, with their order. Different units meet in 128 bits, which cannot overflow.
pub(crate) fn comparable(call: &mut Call, [x, y]: &[Operand; 2], [a, b]: [Clock; 2]) -> Result<[Form; 2]> {
    let mut align = |operand: &Operand, clock: Clock| -> Result<Form> {
        let form = call.vector(operand)?.form;
        if a.tick == b.tick {
            return Ok(form);
        }
        let ticks = call.builder.widen(form.lanes()[0]);
        Ok(Form::Wide(match clock.tick / a.tick.min(b.tick) {
            1 => call.builder.to_wide(ticks),
            factor => {
                let factor = call.builder.constant(factor);
                call.builder.apply(row!(word_product), &[ticks, factor])
            }
        }))
    };
    Ok([align(x, a)?, align(y, b)?])
}
