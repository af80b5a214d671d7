//! Gives literals their types, converts them on the host, and puts them in programs.

use arrow_schema::DataType;
use twinarrow_column::{NARROW_DIGITS, Storage};
use twinarrow_device::Result;
use twinarrow_ir::Type;
use twinarrow_kernels::{Builder, Form, Lane, Vector};

use crate::temporal::Clock;
use crate::{Scalar, Value, decimal};

/// A literal's lanes, which are kernel arguments.
pub(crate) fn emit(builder: &mut Builder, scalar: &Scalar) -> Result<Vector> {
    let data_type = scalar.data_type().clone();
    let bits = scalar.value().map(Value::bits);
    let is_row = matches!(scalar.value(), Some(Value::Row(_)));
    let mut word = |element: Type, shift: u32| match bits {
        Some(bits) => builder.literal_bits(element, (bits >> shift) as u64 & (u64::MAX >> (64 - 8 * element.bytes()))),
        None => builder.constant_bits(element, 0),
    };
    let form = match (Storage::of(&data_type)?, &data_type) {
        _ if is_row => looked_up(builder, scalar)?,
        (Storage::Bits, _) => Form::Plain(word(Type::Bool, 0)),
        (Storage::Fixed(element), _) => Form::Plain(word(element, 0)),
        (_, DataType::Decimal128(..=NARROW_DIGITS, _)) => Form::Plain(word(Type::I64, 0)),
        (Storage::Wide, _) => Form::Wide([word(Type::U64, 0), word(Type::U64, 64)]),
        (Storage::Offsets(_) | Storage::Views, _) if bits.is_none() => Form::Text([word(Type::U64, 0); 2]),
        _ => looked_up(builder, scalar)?,
    };
    Ok(Vector { data_type, form, valid: bits.map_or(Lane::FALSE, |_| Lane::TRUE) })
}

/// A literal as the one row of a table.
fn looked_up(builder: &mut Builder, scalar: &Scalar) -> Result<Form> {
    let (table, first) = (builder.table(scalar.to_column()?), builder.constant(0u64));
    Ok(builder.decoded(table, Some(first)).form)
}

/// The same value as a type of the same family, if that holds it exactly.
pub(crate) fn exactly(scalar: &Scalar, to: &DataType) -> Option<Scalar> {
    let from = scalar.data_type();
    let value = match (scalar.value()?, to) {
        (Value::Integer(integer), DataType::Float32 | DataType::Float64) if from.is_integer() => {
            let float = *integer as f64;
            return exactly(&float.into(), to).filter(|_| float as i128 == *integer);
        }
        (Value::Float32(float), DataType::Float64) if !float.is_nan() => Value::Float64((*float).into()),
        (Value::Float64(float), DataType::Float32) if f64::from(*float as f32) == *float => {
            Value::Float32(*float as f32)
        }
        (Value::Integer(integer), _) => {
            let (times, over) = ratio(from, to)?;
            Value::Integer(integer.checked_mul(times).filter(|product| product % over == 0)? / over)
        }
        (value, _) => value.clone(),
    };
    Scalar::new(to.clone(), value).ok()
}

/// The fraction that turns integers of one scale or unit into those of another.
fn ratio(from: &DataType, to: &DataType) -> Option<(i128, i128)> {
    if let Some([source, target]) = Clock::of_both(from, to) {
        // A timestamp's date depends on its zone.
        let takes_date = matches!((from, to), (DataType::Timestamp(..), DataType::Date32 | DataType::Date64));
        return (!takes_date).then_some((source.tick.into(), target.tick.into()));
    }
    let shift = decimal::Layout::of(to)?.scale - decimal::Layout::of(from)?.scale;
    let power = 10i128.checked_pow(shift.unsigned_abs())?;
    Some(if shift < 0 { (1, power) } else { (power, 1) })
}

/// A weak literal as the type that disturbs its sibling least: the sibling's own where that holds it, or else the
/// narrowest that does. Beside a decimal it has only the digits that it needs, since digits add up.
pub(crate) fn beside(literal: &Scalar, sibling: &DataType) -> Scalar {
    use DataType as D;
    let own = literal.data_type();
    let adapted = match (literal.value(), own, sibling) {
        (Some(&Value::Float64(float)), _, _) if sibling.is_decimal() => written_decimal(float),
        (Some(&Value::Integer(digits)), _, _) if own.is_numeric() && sibling.is_floating() => {
            let scale = decimal::Layout::of(own).map_or(0, |layout| layout.scale);
            format!("{digits}e{}", -scale).parse::<f64>().ok().map(|float| beside(&float.into(), sibling))
        }
        (Some(&Value::Integer(digits)), &D::Decimal128(_, scale), _) => shortest_decimal(digits, scale.into()),
        (Some(&Value::Integer(integer)), _, _) if own.is_integer() && sibling.is_decimal() => {
            shortest_decimal(integer, 0)
        }
        _ if own.is_integer() && sibling.is_integer() => {
            let unsigned = [D::UInt8, D::UInt16, D::UInt32, D::UInt64];
            let signed = [D::Int8, D::Int16, D::Int32, D::Int64];
            let alike = unsigned.iter().filter(|_| sibling.is_unsigned_integer());
            [sibling].into_iter().chain(alike).chain(&signed).find_map(|candidate| exactly(literal, candidate))
        }
        _ => match (Clock::of(own), Clock::of(sibling)) {
            (Some(_), Some(other)) if matches!(own, D::Duration(_)) => exactly(literal, &D::Duration(other.unit)),
            (Some(own), Some(other)) if own.zone.is_some() != other.zone.is_some() => None,
            _ => exactly(literal, sibling),
        },
    };
    adapted.unwrap_or_else(|| literal.clone())
}

fn shortest_decimal(digits: i128, scale: i32) -> Option<Scalar> {
    let digits = digits.checked_mul(10i128.checked_pow(scale.min(0).unsigned_abs())?)?;
    Scalar::decimal(digits, scale.max(0).try_into().ok()?).ok()
}

/// The decimal that was written to get this float. Up to 15 digits survive the trip, so more were computed.
fn written_decimal(float: f64) -> Option<Scalar> {
    let text = float.to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = format!("{whole}{fraction}");
    let written = digits.trim_start_matches(['-', '0']).len() <= f64::DIGITS as usize;
    shortest_decimal(digits.parse().ok().filter(|_| written)?, fraction.len() as i32)
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::*;

    use super::*;

    #[test]
    fn a_weak_literal_disturbs_its_sibling_least() {
        let decimal = |digits, scale| Scalar::decimal(digits, scale).unwrap();
        let cases: [(Scalar, DataType, Scalar); 11] = [
            (1i64.into(), UInt64, 1u64.into()),
            (300i64.into(), UInt8, 300u16.into()),
            ((-1i64).into(), UInt8, (-1i8).into()),
            (0.5.into(), Int64, 0.5.into()),
            (0.5.into(), Float32, 0.5f32.into()),
            (0.1.into(), Float32, 0.1.into()),
            (16_777_217i64.into(), Float32, 16_777_217.0.into()),
            (24i64.into(), Decimal128(15, 2), decimal(24, 0)),
            ((-0.05).into(), Decimal128(15, 2), decimal(-5, 2)),
            ((1.0 / 3.0).into(), Decimal128(15, 2), (1.0 / 3.0).into()),
            (decimal(25, 2), Float32, 0.25f32.into()),
        ];
        for (literal, sibling, expected) in cases {
            assert_eq!(beside(&literal, &sibling), expected, "beside {sibling}");
        }
    }
}
