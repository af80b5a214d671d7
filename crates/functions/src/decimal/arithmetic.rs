//! Decimal arithmetic, with pyarrow's result types.

use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Form, Lane, Vector, row};

use super::digits::{apply_long, is_narrow};
use super::wide::{divide_scaled, multiply_add_checked};
use super::words::{long_add, long_negate, long_remainder, long_subtract};
use super::{Digits, Layout, MAX_DIGITS, with_words};
use crate::call::{Call, result};
use crate::number::arithmetic::{Mode, Operator, unchecked};
use crate::number::remainder::SignOf;
use crate::{Operand, Rules, TypeName, number};

/// The scale that a capped quotient keeps, even where its whole digits might then not fit.
const LEAST_CAPPED_SCALE: i32 = 6;

/// Combines two decimals, or a decimal and an integer. A quotient is truncated. Any other result is exact, or fails.
pub(crate) fn combine(
    call: &mut Call,
    operator: Operator,
    operands: &[Operand; 2],
    [x, y]: [Layout; 2],
) -> Result<Vector> {
    let common = common_layout(x, y)?;
    let layout = match operator {
        Operator::Add | Operator::Subtract => Layout { precision: common.precision + 1, ..common },
        Operator::Multiply => Layout { precision: x.precision + y.precision + 1, scale: x.scale + y.scale, ..common },
        Operator::Divide => quotient_layout(x, y, call.rules),
    };
    let data_type = layout.data_type(call.rules)?;
    let (digits, overflow) = match operator {
        Operator::Add | Operator::Subtract => sum(call, operator, operands, [x, y], layout)?,
        Operator::Multiply => {
            let (a, b) = (Digits::of(call, &operands[0])?, Digits::of(call, &operands[1])?);
            a.beside(layout).times(call.builder, b)
        }
        Operator::Divide => quotient(call, operands, layout, layout.scale + y.scale - x.scale)?,
    };
    call.fail(overflow, format_args!("overflow of {}", TypeName(&data_type)));
    Ok(result(data_type.clone(), digits.stored(call.builder, &data_type)))
}

/// What is left when a decimal or an integer is divided a whole number of times.
pub(crate) fn remainder(call: &mut Call, sign: SignOf, operands: &[Operand; 2], [x, y]: [Layout; 2]) -> Result<Vector> {
    let layout = common_layout(x, y)?;
    let data_type = layout.data_type(call.rules)?;
    let (a, a_overflow) = Digits::at_scale(call, &operands[0], layout)?;
    let (b, b_overflow) = Digits::at_scale(call, &operands[1], layout)?;
    let overflow = call.builder.or(a_overflow, b_overflow);
    call.fail(overflow, format_args!("overflow of {}", TypeName(&data_type)));
    let form = match layout.words() {
        1 => Form::Plain(number::remainder::remainder(call, sign, Mode::Unchecked, a.word(), b.word())),
        words => {
            let by_zero = b.is_zero(call.builder);
            call.fail(by_zero, "divide by zero");
            let lanes = [a.paired(call.builder, b, words), vec![sign.floors()]].concat();
            apply_long(call.builder, with_words!(words, long_remainder), words, &lanes)
        }
    };
    Ok(result(data_type.clone(), Digits::new(form, layout).stored(call.builder, &data_type)))
}

fn common_layout(x: Layout, y: Layout) -> Result<Layout> {
    if [x, y].iter().any(|side| !(0..=side.room).contains(&side.scale)) {
        return Err(Error::NotImplemented(
            "Decimals with negative scales or scales past their width not supported".into(),
        ));
    }
    Ok(x.union(y))
}

fn quotient_layout(x: Layout, y: Layout, rules: Rules) -> Layout {
    let (whole_digits, room) = (x.whole_digits() + y.scale, x.room.max(y.room));
    let mut scale = (x.scale + y.whole_digits() + 1).max(4);
    if rules == Rules::Expression && room == MAX_DIGITS {
        scale = scale.min((MAX_DIGITS - whole_digits).clamp(LEAST_CAPPED_SCALE, MAX_DIGITS));
    }
    Layout { precision: whole_digits + scale, scale, room }
}

fn sum(
    call: &mut Call,
    operator: Operator,
    operands: &[Operand; 2],
    [x, y]: [Layout; 2],
    layout: Layout,
) -> Result<(Digits, Lane)> {
    let (a, a_overflow) = Digits::at_scale(call, &operands[0], layout)?;
    let (b, b_overflow) = Digits::at_scale(call, &operands[1], layout)?;
    // A word has room for the carry past 18 digits.
    if is_narrow(layout.precision - 1) {
        let word = unchecked(call.builder, operator, a.word(), b.word());
        return Ok((Digits::new(Form::Plain(word), layout), Lane::FALSE));
    }
    if [a_overflow, b_overflow] == [Lane::FALSE; 2] {
        let words = layout.words();
        let function =
            if operator == Operator::Add { with_words!(words, long_add) } else { with_words!(words, long_subtract) };
        let lanes = a.paired(call.builder, b, words);
        let sum = Digits::new(apply_long(call.builder, function, words, &lanes), layout);
        let capped = layout.precision > layout.room;
        return Ok((sum, if capped { sum.exceed(call.builder, MAX_DIGITS) } else { Lane::FALSE }));
    }
    // A term that overflows when scaled may still have a sum that fits, so the two steps are one.
    let factor = a.power_of_ten(call.builder, (x.scale - y.scale).abs()).wide(call.builder);
    let a = Digits::of(call, &operands[0])?.wide(call.builder);
    let mut b = Digits::of(call, &operands[1])?.wide(call.builder);
    if operator == Operator::Subtract {
        b = call.builder.apply(row!(long_negate::<2>), &b);
    }
    let lanes = if x.scale < y.scale { [a, factor, b] } else { [b, factor, a] };
    let [low, high, overflow] = call.builder.apply(row!(multiply_add_checked), lanes.as_flattened());
    Ok((Digits::new(Form::Wide([low, high]), layout), overflow))
}

/// `a * 10^places / b`
fn quotient(call: &mut Call, operands: &[Operand; 2], layout: Layout, places: i32) -> Result<(Digits, Lane)> {
    let (a, b) = (Digits::of(call, &operands[0])?.beside(layout), Digits::of(call, &operands[1])?);
    let by_zero = b.is_zero(call.builder);
    call.fail(by_zero, "Divide by zero");
    let count = a.count() + places;
    if (is_narrow(count) && is_narrow(b.count())) || layout.room > MAX_DIGITS {
        let (dividend, _) = a.scaled_up(call.builder, places);
        return Ok((dividend.over(call.builder, b).0, Lane::FALSE));
    }
    // A factor holds 38 zeros. If the dividend cannot take the rest, no divisor brings the quotient back in range.
    let (a, early_overflow) = a.scaled_up(call.builder, places - MAX_DIGITS);
    let lanes = [a.wide(call.builder), a.power_of_ten(call.builder, places).wide(call.builder), b.wide(call.builder)];
    let [low, high, _, overflow] = call.builder.apply(row!(divide_scaled), lanes.as_flattened());
    let overflow = if count > MAX_DIGITS { call.builder.or(early_overflow, overflow) } else { Lane::FALSE };
    Ok((Digits::new(Form::Wide([low, high]), layout), overflow))
}
