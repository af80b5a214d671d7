//! Decimal arithmetic, with pyarrow's result types.

use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Form, Lane, Vector, row};

use super::digits::is_narrow;
use super::wide::{divide_scaled, multiply_add_checked, wide_add, wide_equal, wide_negate, wide_subtract};
use super::{Digits, Layout, MAX_DIGITS};
use crate::call::{Call, result};
use crate::number::arithmetic::{Operator, unchecked};
use crate::number::comparison::{Relation, relate_to_zero};
use crate::{Operand, Rules, TypeName};

/// The scale that a capped quotient keeps, even where its whole digits might then not fit.
const LEAST_CAPPED_SCALE: i32 = 6;

/// Combines two decimals, or a decimal and an integer. A quotient is truncated. Any other result is exact, or fails.
pub(crate) fn combine(
    call: &mut Call,
    operator: Operator,
    operands: &[Operand; 2],
    [x, y]: [Layout; 2],
) -> Result<Vector> {
    if [x, y].iter().any(|side| !(0..=MAX_DIGITS).contains(&side.scale)) {
        return Err(Error::NotImplemented("Decimals with negative scales or scales past 38 not supported".into()));
    }
    let layout = match operator {
        Operator::Add | Operator::Subtract => Layout { precision: x.union(y).precision + 1, ..x.union(y) },
        Operator::Multiply => Layout { precision: x.precision + y.precision + 1, scale: x.scale + y.scale },
        Operator::Divide => quotient_layout(x, y, call.rules),
    };
    let data_type = layout.data_type(call.rules)?;
    let (digits, overflow) = match operator {
        Operator::Add | Operator::Subtract => sum(call, operator, operands, [x, y], layout)?,
        Operator::Multiply => {
            let (a, b) = (Digits::of(call, &operands[0])?, Digits::of(call, &operands[1])?);
            a.times(call.builder, b)
        }
        Operator::Divide => quotient(call, operands, layout.scale + y.scale - x.scale)?,
    };
    call.fail(overflow, format_args!("overflow of {}", TypeName(&data_type)));
    Ok(result(data_type, digits.form(call.builder, layout.precision)))
}

fn quotient_layout(x: Layout, y: Layout, rules: Rules) -> Layout {
    let whole_digits = x.whole_digits() + y.scale;
    let mut scale = (x.scale + y.whole_digits() + 1).max(4);
    if rules == Rules::Expression {
        scale = scale.min((MAX_DIGITS - whole_digits).clamp(LEAST_CAPPED_SCALE, MAX_DIGITS));
    }
    Layout { precision: whole_digits + scale, scale }
}

fn sum(
    call: &mut Call,
    operator: Operator,
    operands: &[Operand; 2],
    [x, y]: [Layout; 2],
    layout: Layout,
) -> Result<(Digits, Lane)> {
    let (a, a_overflow) = Digits::at_scale(call, &operands[0], layout.scale)?;
    let (b, b_overflow) = Digits::at_scale(call, &operands[1], layout.scale)?;
    if is_narrow(layout.precision) {
        let word = unchecked(call.builder, operator, a.word(), b.word());
        return Ok((Digits::new(Form::Plain(word), layout.precision), Lane::FALSE));
    }
    if [a_overflow, b_overflow] == [Lane::FALSE; 2] {
        let function = if operator == Operator::Add { row!(wide_add) } else { row!(wide_subtract) };
        let lanes = [a, b].map(|digits| digits.wide(call.builder));
        let sum = Digits::new(Form::Wide(call.builder.apply(function, lanes.as_flattened())), layout.precision);
        let capped = layout.precision > MAX_DIGITS;
        return Ok((sum, if capped { sum.exceed(call.builder, MAX_DIGITS) } else { Lane::FALSE }));
    }
    // A term that overflows when scaled may still have a sum that fits, so the two steps are one.
    let a = Digits::of(call, &operands[0])?.wide(call.builder);
    let mut b = Digits::of(call, &operands[1])?.wide(call.builder);
    if operator == Operator::Subtract {
        b = call.builder.apply(row!(wide_negate), &b);
    }
    let factor = Digits::power_of_ten(call.builder, (x.scale - y.scale).abs()).wide(call.builder);
    let lanes = if x.scale < y.scale { [a, factor, b] } else { [b, factor, a] };
    let [low, high, overflow] = call.builder.apply(row!(multiply_add_checked), lanes.as_flattened());
    Ok((Digits::new(Form::Wide([low, high]), MAX_DIGITS), overflow))
}

/// `a * 10^places / b`
fn quotient(call: &mut Call, operands: &[Operand; 2], places: i32) -> Result<(Digits, Lane)> {
    let (a, b) = (Digits::of(call, &operands[0])?, Digits::of(call, &operands[1])?);
    let count = a.count() + places;
    if is_narrow(count) && is_narrow(b.count()) {
        let by_zero = relate_to_zero(call.builder, Relation::Equal, b.word());
        call.fail(by_zero, "Divide by zero");
        let (dividend, _) = a.scaled_up(call.builder, places);
        let word = unchecked(call.builder, Operator::Divide, dividend.word(), b.word());
        return Ok((Digits::new(Form::Plain(word), count), Lane::FALSE));
    }
    let (b, zero) = (b.wide(call.builder), [call.builder.constant(0u64); 2]);
    let by_zero = call.builder.map(row!(wide_equal), [b, zero].as_flattened());
    call.fail(by_zero, "Divide by zero");
    // A factor holds 38 zeros. If the dividend cannot take the rest, no divisor brings the quotient back in range.
    let (a, early_overflow) = a.scaled_up(call.builder, places - MAX_DIGITS);
    let lanes = [a.wide(call.builder), Digits::power_of_ten(call.builder, places).wide(call.builder), b];
    let [low, high, _, overflow] = call.builder.apply(row!(divide_scaled), lanes.as_flattened());
    let overflow = if count > MAX_DIGITS { call.builder.or(early_overflow, overflow) } else { Lane::FALSE };
    Ok((Digits::new(Form::Wide([low, high]), count), overflow))
}
