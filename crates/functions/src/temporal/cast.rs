//! Casts among times.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::Lane;

use super::integers::Integers;
use super::moment::Moment;
use super::zone::Zone;
use super::{Clock, DAY, Family};
use crate::TypeName;
use crate::call::Call;
use crate::number::cast::{outside, range, wrap};
use crate::topics::cast::Allow;
use crate::types::element;

/// A time as another, or `None` if there is no such cast.
pub(crate) fn convert(
    call: &mut Call,
    lane: Lane,
    from: &DataType,
    to: &DataType,
    allow: Allow,
) -> Result<Option<Lane>> {
    let (Some(source), Some(target), Some(stored)) = (Clock::of(from), Clock::of(to), element(to)) else {
        return Ok(None);
    };
    let (mut ticks, mut tick) = (call.builder.widen(lane), source.tick);
    let is_date = matches!(to, DataType::Date32 | DataType::Date64);
    if matches!(from, DataType::Timestamp(..)) && (is_date || target.family == Family::TimeOfDay) {
        let zone = Zone::of(call.builder, source)?;
        let moment = Moment::new(call.builder, ticks, tick, zone.as_ref());
        (ticks, tick) = if is_date { (moment.days, DAY) } else { (moment.time_of_day(call.builder), tick) };
    } else if source.family != target.family {
        return Ok(None);
    }
    let what = format!("Casting from {} to {}", TypeName(from), TypeName(to));
    if tick < target.tick {
        let [whole, rest] = call.builder.split(ticks, target.tick / tick);
        let lost = call.builder.less(0, rest);
        ticks = if allow.time_truncate {
            let negative = call.builder.less(whole, 0);
            let (rounded_away, toward_zero) = (call.builder.and(lost, negative), call.builder.plus(whole, 1));
            call.builder.select(rounded_away, toward_zero, whole)
        } else {
            call.fail(lost, format_args!("{what} would lose data"));
            whole
        };
    }
    let factor = (tick / target.tick).max(1);
    if !allow.time_overflow {
        let (low, high) = range(stored).into_inner();
        let overflow = outside(call.builder, ticks, low / i128::from(factor)..=high / i128::from(factor));
        call.fail(overflow, format_args!("{what} would result in out of bounds timestamp"));
    }
    let ticks = call.builder.times(ticks, factor);
    Ok(Some(wrap(call.builder, ticks, stored)))
}
