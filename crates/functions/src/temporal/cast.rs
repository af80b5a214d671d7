//! Casts among times.

use arrow_schema::DataType;
use twinarrow_ir::{Machine, V};
use twinarrow_kernels::{Lane, row};

use super::{Clock, DAY, Family};
use crate::TypeName;
use crate::call::Call;
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::cast::{outside, range, wrap};
use crate::number::comparison::differ;
use crate::topics::cast::Allow;
use crate::types::element;

/// A time as another, or `None` if there is no such cast.
pub(crate) fn convert(call: &mut Call, lane: Lane, from: &DataType, to: &DataType, allow: Allow) -> Option<Lane> {
    let (source, target, stored) = (Clock::of(from)?, Clock::of(to)?, element(to)?);
    let (mut ticks, mut tick) = (call.builder.widen(lane), source.tick);
    let is_date = matches!(to, DataType::Date32 | DataType::Date64);
    if matches!(from, DataType::Timestamp(..)) && (is_date || target.family == Family::TimeOfDay) {
        // Any other zone needs its table of offsets to find midnight.
        if source.zone.is_some_and(|zone| !matches!(&**zone, "UTC" | "+00:00")) {
            return None;
        }
        let day = call.builder.constant(DAY / tick);
        let [days, rest] = call.builder.apply(row!(divide_flooring), &[ticks, day]);
        (ticks, tick) = if is_date { (days, DAY) } else { (rest, tick) };
    } else if source.family != target.family {
        return None;
    }
    let what = format!("Casting from {} to {}", TypeName(from), TypeName(to));
    if tick < target.tick {
        let factor = call.builder.constant(target.tick / tick);
        let exact = ticks;
        ticks = unchecked(call.builder, Operator::Divide, exact, factor);
        if !allow.time_truncate {
            let restored = unchecked(call.builder, Operator::Multiply, ticks, factor);
            let lost = differ(call.builder, restored, exact);
            call.fail(lost, format_args!("{what} would lose data"));
        }
    }
    let factor = (tick / target.tick).max(1);
    if !allow.time_overflow {
        let (low, high) = range(stored).into_inner();
        let overflow = outside(call.builder, ticks, low / i128::from(factor)..=high / i128::from(factor));
        call.fail(overflow, format_args!("{what} would result in out of bounds timestamp"));
    }
    if factor > 1 {
        let factor = call.builder.constant(factor);
        ticks = unchecked(call.builder, Operator::Multiply, ticks, factor);
    }
    Some(wrap(call.builder, ticks, stored))
}

/// The quotient rounded down, and the remainder, for a positive divisor.
#[inline(always)]
fn divide_flooring<M: Machine>(a: V<M, i64>, b: V<M, i64>) -> (V<M, i64>, V<M, i64>) {
    let b = b.max(1);
    let quotient = a / b - (a % b).lt(0).count::<i64>();
    (quotient, a - quotient * b)
}
