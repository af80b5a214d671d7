//! The type in which two arguments meet.

use arrow_schema::DataType;

use crate::types::{element, is_text};
use crate::{Operand, Scalar, literal};

/// Two arguments once a weak literal or an untyped null among them has taken its type from the other.
pub(crate) fn peers([x, y]: [Operand; 2]) -> [Operand; 2] {
    let settle = |operand: &Operand, sibling: &Operand| match (operand, sibling) {
        _ if operand.data_type().is_null() => Operand::Literal(Scalar::null(sibling.data_type().clone())),
        (Operand::Weak(scalar), Operand::Rows(_) | Operand::Literal(_)) => {
            Operand::Literal(literal::beside(scalar, sibling.data_type()))
        }
        _ => operand.clone(),
    };
    [settle(&x, &y), settle(&y, &x)]
}

/// The integer or float type of two numbers. A decimal has one only with a float.
pub(crate) fn common_number(x: &DataType, y: &DataType) -> Option<DataType> {
    use DataType as D;
    if !x.is_numeric() || !y.is_numeric() {
        return None;
    }
    let either = |test: fn(&DataType) -> bool| test(x) || test(y);
    if either(D::is_floating) {
        return Some(if either(|side| matches!(side, D::Float64 | D::Decimal128(..))) {
            D::Float64
        } else {
            D::Float32
        });
    }
    let signed = either(D::is_signed_integer);
    let bytes = |side: &DataType| Some(element(side)?.bytes() << usize::from(signed && side.is_unsigned_integer()));
    let [as_signed, as_unsigned] = match bytes(x)?.max(bytes(y)?) {
        1 => [D::Int8, D::UInt8],
        2 => [D::Int16, D::UInt16],
        4 => [D::Int32, D::UInt32],
        _ => [D::Int64, D::UInt64],
    };
    Some(if signed { as_signed } else { as_unsigned })
}

/// The type of two strings or binary values.
pub(crate) fn common_text(x: &DataType, y: &DataType) -> Option<DataType> {
    use DataType as D;
    let [binary, string] = match [x, y].map(|side| matches!(side, D::LargeUtf8 | D::LargeBinary)) {
        [false, false] if [x, y].iter().any(|side| matches!(side, D::Utf8View | D::BinaryView)) => {
            [D::BinaryView, D::Utf8View]
        }
        [false, false] => [D::Binary, D::Utf8],
        _ => [D::LargeBinary, D::LargeUtf8],
    };
    (is_text(x) && is_text(y)).then_some(if x.is_string() && y.is_string() { string } else { binary })
}
