//! Casts to and from decimals.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Float, Type, with_float};
use twinarrow_kernels::{Builder, Form, Lane, Lanes, row};

use super::float::{decimal_to_float, far_decimal_to_float, float_to_decimal, float_to_far_decimal};
use super::{Digits, Layout, power_of_ten, words_for};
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
            let digits = rescale(call, operand, [from, layout], allow)?;
            if let Some(target) = target.filter(|_| to.is_integer()) {
                return Ok(Form::Plain(to_integer(call, digits, target, allow)));
            }
            if digits.count() > layout.precision {
                let overflow = digits.exceed(call.builder, layout.precision);
                call.fail(overflow, format_args!("Decimal value does not fit in precision {}", layout.precision));
            }
            Ok(digits.stored(call.builder, to))
        }
        (Some(from), None, Some(target)) => {
            let digits = Digits::of(call, operand)?;
            Ok(Form::Plain(to_float(call.builder, digits, from, target)))
        }
        (None, Some(layout), _) => {
            let float = call.vector(operand)?.form.lanes()[0];
            let (digits, misfit) = from_float(call.builder, float, layout);
            if !allow.decimal_truncate {
                call.fail(misfit, format_args!("Cannot convert a float to {}: overflow or NaN", TypeName(to)));
            }
            Ok(digits.stored(call.builder, to))
        }
        _ => unreachable!("one side is a decimal and the other a number"),
    }
}

fn rescale(call: &mut Call, operand: &Operand, [from, to]: [Layout; 2], allow: Allow) -> Result<Digits> {
    let (digits, places) = (Digits::of(call, operand)?.beside(to), to.scale - from.scale);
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
        let past_type = outside(builder, word, range(target));
        let upper_words = digits.words(builder, digits.long_enough(digits)).into_iter().skip(1);
        let overflow = upper_words.fold(past_type, |so_far, upper| {
            let past_word = differ(builder, upper, extension);
            builder.or(so_far, past_word)
        });
        call.fail(overflow, "Integer value out of bounds");
    }
    wrap(call.builder, digits.word(), target)
}

fn to_float(builder: &mut Builder, digits: Digits, layout: Layout, target: Type) -> Lane {
    let (significand_bits, exact_divisor) =
        with_float!(target, T => (T::FRACTION_BITS + 1, exact_power::<T>(layout.scale)));
    let divisor = builder.constant_bits(target, exact_divisor.unwrap_or(0));
    if exact_divisor.is_some() && 10i128.saturating_pow(digits.count() as u32) <= 1 << significand_bits {
        let exact = integer_to_float(builder, digits.word(), target);
        return unchecked(builder, Operator::Divide, exact, divisor);
    }
    if layout.scale.abs() > layout.room {
        let lanes = [&digits.words(builder, 4)[..], &[builder.literal(-layout.scale)]].concat();
        return builder.map(with_float!(target, T => row!(far_decimal_to_float::<T>)), &lanes);
    }
    let factor = factor(builder, layout, -layout.scale);
    let words = factor.len() - 1;
    let lanes = [&digits.words(builder, words)[..], &factor, &[divisor]].concat();
    let function = with_float!(target, T => match words {
        2 => row!(decimal_to_float::<T, 2, 4>),
        _ => row!(decimal_to_float::<T, 4, 8>),
    });
    builder.map(function, &lanes)
}

/// The bits of `10^exponent`, if a `T` holds it.
fn exact_power<T: Float>(exponent: i32) -> Option<u64> {
    let exponent = u32::try_from(exponent).ok()?;
    let odd_part = 5u64.checked_pow(exponent).filter(|odd_part| odd_part >> T::FRACTION_BITS <= 1)?;
    Some(T::from_u64(odd_part).times(T::from_u64(1 << exponent)).to_word())
}

fn from_float(builder: &mut Builder, float: Lane, layout: Layout) -> (Digits, Lane) {
    let double = resize_float(builder, float, Type::F64);
    let limit = power_of_ten(layout.precision).map(|word| builder.constant(word));
    if layout.scale.abs() > layout.room {
        let lanes = [&[double, builder.literal(layout.scale)], &limit[..]].concat();
        let [digits @ .., misfit] = builder.apply::<5>(row!(float_to_far_decimal), &lanes);
        return (Digits::new(Form::Quad(digits), layout), misfit);
    }
    let factor = factor(builder, layout, layout.scale);
    let words = factor.len() - 1;
    let lanes = [&[double], &factor[..], &limit[..words]].concat();
    let (form, misfit) = if words == 2 {
        let [digits @ .., misfit] = builder.apply::<3>(row!(float_to_decimal::<2, 4>), &lanes);
        (Form::Wide(digits), misfit)
    } else {
        let [digits @ .., misfit] = builder.apply::<5>(row!(float_to_decimal::<4, 8>), &lanes);
        (Form::Quad(digits), misfit)
    };
    (Digits::new(form, layout), misfit)
}

/// The lanes of `10^exponent` as a factor for the digits of `layout`: two or four words, and whether they divide.
fn factor(builder: &mut Builder, layout: Layout, exponent: i32) -> Lanes {
    let words = layout.words().max(words_for(exponent.abs())).max(2);
    let power = power_of_ten(exponent.abs()).map(|word| builder.constant(word));
    power[..words].iter().copied().chain([builder.constant(exponent < 0)]).collect()
}
