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
use twinarrow_kernels::{Builder, Form, Lane, Vector, row, writing};

use self::float::parse_float;
use self::parse::{parse_boolean, parse_decimal, parse_integer};
use self::print::{print_boolean, print_decimal, print_float, print_integer, print_quad, print_wide};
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
            let [fraction, exponent] = float_format(builder, element);
            let arguments = and(&[fraction, exponent, powers::address(builder)?]);
            builder.apply(row!(parse_float), &arguments)
        } else if to.is_integer() {
            let (least, greatest) = range(element).into_inner();
            let limits = [-least, greatest].map(|limit| builder.constant(limit as u64));
            builder.apply(row!(parse_integer), &and(&limits))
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
        let scale = builder.constant(i32::from(scale));
        match form {
            Form::Plain(lane) => (writing!(print_decimal), vec![builder.widen(lane), scale]),
            Form::Wide(_) => (writing!(print_wide), [&lanes[..], &[scale]].concat()),
            _ => (writing!(print_quad), [&lanes[..], &[scale]].concat()),
        }
    } else if data_type.is_floating() {
        let element = lanes[0].element;
        let bits = builder.widen(lanes[0].reinterpret(element.unsigned()));
        let ([fraction, exponent], powers) = (float_format(builder, element), powers::address(builder)?);
        (writing!(print_float), builder.apply::<3>(row!(shortest), &[bits, fraction, exponent, powers]).into())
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

/// The bits in the fraction and in the exponent of a float of this width.
fn float_format(builder: &mut Builder, element: Type) -> [Lane; 2] {
    let widths: [u32; 2] = match element.bytes() {
        2 => [10, 5],
        4 => [23, 8],
        _ => [52, 11],
    };
    widths.map(|bits| builder.constant(bits))
}
