//! Arithmetic on times, in the finer of the two units.

use arrow_schema::{DataType, TimeUnit};
use twinarrow_device::{Error, Result};
use twinarrow_ir::Type;
use twinarrow_kernels::{Lane, Vector};

use super::{Clock, DAY, Family, nanoseconds};
use crate::call::{Call, plain};
use crate::number::arithmetic::{self as number, Mode, Operator};
use crate::number::cast::{integer_to_float, outside, wrap};
use crate::types::element;
use crate::{Operand, TypeName};

/// Combines two times, or a duration and an integer.
pub(crate) fn combine(call: &mut Call, operator: Operator, mode: Mode, [x, y]: &[Operand; 2]) -> Result<Vector> {
    let is_duration = |operand: &Operand| matches!(operand.data_type(), DataType::Duration(_));
    let (duration, count) = match (Clock::of(x.data_type()), Clock::of(y.data_type()), operator) {
        (Some(a), Some(b), _) => return combine_times(call, operator, mode, [x, y], [a, b]),
        (_, _, Operator::Multiply | Operator::Divide) if is_duration(x) && y.data_type().is_integer() => (x, y),
        (_, _, Operator::Multiply) if is_duration(y) && x.data_type().is_integer() => (y, x),
        _ => return Err(call.no_kernel()),
    };
    let (ticks, count) = (call.lane(duration, duration.data_type())?, call.lane(count, &DataType::Int64)?);
    Ok(plain(duration.data_type().clone(), number::combine(call, operator, mode, ticks, count)))
}

fn combine_times(
    call: &mut Call,
    operator: Operator,
    mode: Mode,
    [x, y]: [&Operand; 2],
    [a, b]: [Clock; 2],
) -> Result<Vector> {
    let unit = a.unit.max(b.unit);
    let data_type = match (a.family, operator, b.family) {
        (_, Operator::Add | Operator::Subtract, Family::Duration) => a.in_unit(unit),
        (Family::Duration, Operator::Add, _) => b.in_unit(unit),
        (Family::Duration, Operator::Divide, Family::Duration) => DataType::Float64,
        (_, Operator::Subtract, _) if a.family == b.family && a.zone.is_some() != b.zone.is_some() => {
            let (x, y) = (TypeName(x.data_type()), TypeName(y.data_type()));
            return Err(Error::Invalid(format!("Subtraction of zoned and non-zoned times is ambiguous: {x} and {y}")));
        }
        (_, Operator::Subtract, _) if a.family == b.family => DataType::Duration(unit),
        _ => return Err(call.no_kernel()),
    };
    let mut lanes = [ticks(call, x, a, unit)?, ticks(call, y, b, unit)?];
    if data_type == DataType::Float64 {
        lanes = lanes.map(|lane| integer_to_float(call.builder, lane, Type::F64));
    }
    let mut value = number::combine(call, operator, mode, lanes[0], lanes[1]);
    if let (DataType::Time32(_) | DataType::Time64(_), Some(stored)) = (&data_type, element(&data_type)) {
        let day = DAY / nanoseconds(unit);
        let outside_the_day = outside(call.builder, value, 0..=i128::from(day) - 1);
        call.fail(outside_the_day, format_args!("a time is not within the acceptable range of [0, {day})"));
        value = wrap(call.builder, value, stored);
    }
    Ok(plain(data_type, value))
}

/// An operand as an `i64` count of `unit`s.
fn ticks(call: &mut Call, operand: &Operand, clock: Clock, unit: TimeUnit) -> Result<Lane> {
    let lane = call.lane(operand, &clock.in_unit(unit))?;
    Ok(call.builder.widen(lane))
}
