//! Casts between text and booleans, integers, floats and decimals.

mod figures;
mod float;
mod parse;
mod powers;
mod print;
mod scan;
mod shortest;

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::Type;
use twinarrow_kernels::{Form, Lane, Vector, row, writing};

use self::figures::spread;
use self::float::{parse_float, scan_float};
use self::parse::{finish_integer, parse_boolean, parse_decimal, start_integer};
use self::print::{
    PLAIN_SCALE, print_boolean, print_decimal, print_fixed_point, print_float, print_integer, print_quad, print_wide,
};
use self::shortest::shortest;
use crate::call::Call;
use crate::number::cast::{range, wrap};
use crate::{Operand, Scalar, TypeName};

/// Whether this module parses and prints the type.
pub(crate) fn covers(data_type: &DataType) -> bool {
    data_type.is_numeric() || *data_type == DataType::Boolean
}

/// Text as a type that is [covered](covers). With `truncate`, a decimal may lose digits after the point.
pub(crate) fn parse(call: &mut Call, text: Form, to: &DataType, truncate: bool) -> Result<Form> {
    let target = call.vector(&Operand::Literal(Scalar::null(to.clone())))?.form;
    let (text, element) = (text.lanes(), target.lanes()[0].element);
    let and = |lanes: &[Lane]| [&text[..], lanes].concat();
    let builder = &mut *call.builder;
    let (form, malformed, [inexact, overflow]) = if let Some((precision, scale)) = precision_and_scale(to) {
        let limit = 10u128.saturating_pow(precision.into());
        let [low, high] = [limit, limit >> 64].map(|word| builder.constant(word as u64));
        let [precision, scale] = [precision.into(), i64::from(scale)].map(|digits| builder.constant(digits));
        let arguments = and(&[precision, scale, low, high, powers::address(builder)?]);
        let [a, b, c, d, malformed, inexact, overflow] = builder.apply(row!(parse_decimal), &arguments);
        let mut words = [a, b, c, d].into_iter();
        let form = target.map(|lane| wrap(builder, words.next().expect("no decimal is wider"), lane.element));
        (form, malformed, [if truncate { Lane::FALSE } else { inexact }, overflow])
    } else {
        let [word, malformed] = if to.is_floating() {
            let function = match element.bytes() {
                2 => row!(parse_float::<10, 5>),
                4 => row!(parse_float::<23, 8>),
                _ => row!(parse_float::<52, 11>),
            };
            let powers = powers::address(builder)?;
            let [negative, digits, place] = builder.apply(row!(scan_float), &and(&[powers]));
            builder.apply(function, &and(&[negative, digits, place, powers]))
        } else if to.is_integer() {
            let (least, greatest) = range(element).into_inner();
            let [least, greatest] = [-least, greatest].map(|limit| builder.constant(limit as u64));
            let hexadecimal = builder.constant(2 * element.bytes() as u32);
            let started = builder.apply::<4>(row!(start_integer), &and(&[hexadecimal]));
            builder.apply(row!(finish_integer), &[&started[..], &[text[1], least, greatest]].concat())
        } else {
            builder.apply(row!(parse_boolean), &text)
        };
        (Form::Plain(wrap(builder, word, element)), malformed, [Lane::FALSE; 2])
    };
    call.fail(malformed, format_args!("Failed to parse string as a scalar of type {}", TypeName(to)));
    call.fail(inexact, "Rescaling Decimal value would cause data loss");
    call.fail(overflow, format_args!("Decimal value does not fit in {}", TypeName(to)));
    Ok(form)
}

/// An operand of a type that is [covered](covers), as text.
pub(crate) fn print(call: &mut Call, operand: &Operand) -> Result<Form> {
    let Vector { data_type, form, valid } = match operand.data_type() {
        DataType::Float16 => call.cast(operand, &DataType::Float64)?,
        _ => call.vector(operand)?,
    };
    let builder = &mut *call.builder;
    let (lanes, wanted) = (form.lanes(), builder.and(valid, call.wanted));
    let (function, arguments) = if let Some((_, scale)) = precision_and_scale(&data_type) {
        let scale_lane = builder.constant(i32::from(scale));
        match form {
            Form::Plain(lane) if (1..=PLAIN_SCALE).contains(&scale) => {
                let unit = builder.constant(10u64.pow(scale as u32));
                (writing!(print_fixed_point), vec![builder.widen(lane), scale_lane.reinterpret(Type::U32), unit])
            }
            Form::Plain(lane) => (writing!(print_decimal), vec![builder.widen(lane), scale_lane]),
            Form::Wide(_) => (writing!(print_wide), [&lanes[..], &[scale_lane]].concat()),
            _ => (writing!(print_quad), [&lanes[..], &[scale_lane]].concat()),
        }
    } else if data_type.is_floating() {
        let element = lanes[0].element;
        let function = if element == Type::F32 { row!(shortest::<23, 8>) } else { row!(shortest::<52, 11>) };
        let arguments = [builder.widen(lanes[0].reinterpret(element.unsigned())), powers::address(builder)?];
        let [negative, exponent, first, middle, last] = builder.apply(function, &arguments);
        let [middle, last] = [middle, last].map(|eight| builder.map(row!(spread), &[eight]));
        (writing!(print_float), vec![negative, exponent, first, middle, last])
    } else if data_type.is_integer() {
        let word = builder.widen(lanes[0]).reinterpret(Type::U64);
        (writing!(print_integer), vec![word, builder.constant(u64::from(data_type.is_signed_integer()) << 63)])
    } else {
        (writing!(print_boolean), lanes.to_vec())
    };
    Ok(builder.write(function, &arguments, wanted))
}

fn precision_and_scale(data_type: &DataType) -> Option<(u8, i8)> {
    use DataType as D;
    match *data_type {
        D::Decimal32(precision, scale)
        | D::Decimal64(precision, scale)
        | D::Decimal128(precision, scale)
        | D::Decimal256(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}
