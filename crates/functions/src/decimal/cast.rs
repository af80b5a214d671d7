//! Casts to and from decimals.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Float, Type, with_float};
use twinarrow_kernels::{Builder, Form, Lane, row};

use super::float::{decimal_to_float, float_to_decimal};
use super::{Digits, Layout, MAX_DIGITS};
use crate::call::Call;
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::cast::{integer_to_float, outside, range, resize_float, wrap};
use crate::number::comparison::differ;
use crate::topics::cast::Allow;
use crate::types::element;
use crate::{Operand, TypeName};

/// Converts between a decimal and any number.
pub(crate) fn convert(call: &mut Call, operand: &Operand, to: &DataType, allow: Allow) -> Result<Form> {
    match (Layout::of(operand.data_type()), Layout::of(to), element(to)) {
        (Some(from), Some(layout), target) => {
            let digits = rescale(call, operand, layout.scale - from.scale, allow)?;
            if let Some(target) = target {
                return Ok(Form::Plain(to_integer(call, digits, target, allow)));
            }
            if digits.count() > layout.precision {
                let overflow = digits.exceed(call.builder, layout.precision);
                call.fail(overflow, format_args!("Decimal value does not fit in precision {}", layout.precision));
            }
            Ok(digits.form(call.builder, layout.precision))
        }
        (Some(from), None, Some(target)) => {
            let digits = Digits::of(call, operand)?;
            Ok(Form::Plain(to_float(call.builder, digits, from.scale, target)?))
        }
        (None, Some(layout), _) => {
            let float = call.vector(operand)?.form.lanes()[0];
            let (digits, misfit) = from_float(call.builder, float, layout)?;
            if !allow.decimal_truncate {
                call.fail(misfit, format_args!("Cannot convert a float to {}: overflow or NaN", TypeName(to)));
            }
            Ok(digits.form(call.builder, layout.precision))
        }
        _ => unreachable!("one side is a decimal and the other a number"),
    }
}

fn rescale(call: &mut Call, operand: &Operand, places: i32, allow: Allow) -> Result<Digits> {
    let digits = Digits::of(call, operand)?;
    let (digits, changed) =
        if places < 0 { digits.scaled_down(call.builder, -places) } else { digits.scaled_up(call.builder, places) };
    if places > 0 || !allow.decimal_truncate {
        call.fail(changed, "Rescaling Decimal value would cause data loss");
    }
    Ok(digits)
}

fn to_integer(call: &mut Call, digits: Digits, target: Type, allow: Allow) -> Lane {
    if !allow.int_overflow {
        let builder = &mut *call.builder;
        let word = if target.is_signed() { digits.word() } else { digits.word().reinterpret(Type::U64) };
        let extension = if target.is_signed() { builder.to_wide(word)[1] } else { builder.constant(0u64) };
        let [_, high] = digits.wide(builder);
        let (past_word, past_type) = (differ(builder, high, extension), outside(builder, word, range(target)));
        let overflow = builder.or(past_word, past_type);
        call.fail(overflow, "Integer value out of bounds");
    }
    wrap(call.builder, digits.word(), target)
}

fn to_float(builder: &mut Builder, digits: Digits, scale: i32, target: Type) -> Result<Lane> {
    let (significand_bits, exact_divisor) = with_float!(target, T => (T::FRACTION_BITS + 1, exact_power::<T>(scale)));
    let divisor = builder.constant_bits(target, exact_divisor.unwrap_or(0));
    if exact_divisor.is_some() && 10i128.pow(digits.count() as u32) <= 1 << significand_bits {
        let exact = integer_to_float(builder, digits.word(), target);
        return Ok(unchecked(builder, Operator::Divide, exact, divisor));
    }
    let ([low, high], [up, down]) = (digits.wide(builder), fraction(builder, -scale)?);
    let lanes = [low, high, up[0], up[1], down[0], down[1], divisor];
    Ok(builder.map(with_float!(target, T => row!(decimal_to_float::<T>)), &lanes))
}

/// The bits of `10^exponent`, if a `T` holds it.
fn exact_power<T: Float>(exponent: i32) -> Option<u64> {
    let exponent = u32::try_from(exponent).ok()?;
    let odd_part = 5u64.checked_pow(exponent).filter(|odd_part| odd_part >> T::FRACTION_BITS <= 1)?;
    Some(T::from_u64(odd_part).times(T::from_u64(1 << exponent)).to_word())
}

fn from_float(builder: &mut Builder, float: Lane, layout: Layout) -> Result<(Digits, Lane)> {
    let double = resize_float(builder, float, Type::F64);
    let [up, down] = fraction(builder, layout.scale)?;
    let limit = Digits::power_of_ten(builder, layout.precision).wide(builder);
    let lanes = [double, up[0], up[1], down[0], down[1], limit[0], limit[1]];
    let [low, high, misfit] = builder.apply(row!(float_to_decimal), &lanes);
    Ok((Digits::new(Form::Wide([low, high]), layout.precision), misfit))
}

/// `10^exponent` as a numerator and a denominator.
fn fraction(builder: &mut Builder, exponent: i32) -> Result<[[Lane; 2]; 2]> {
    if exponent.abs() > MAX_DIGITS {
        return Err(Error::NotImplemented("a cast between a float and a decimal needs a scale within ±38".into()));
    }
    Ok([exponent, -exponent].map(|exponent| Digits::power_of_ten(builder, exponent).wide(builder)))
}
