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

/// Whether arithmetic takes a type. As in pyarrow, it takes every number but a float16.
pub(crate) fn is_computable(data_type: &DataType) -> bool {
    data_type.is_numeric() && *data_type != DataType::Float16
}

/// The type in which a function of floats takes these numbers: float32 only if they all are.
pub(crate) fn common_float(operands: &[Operand]) -> Option<DataType> {
    let all = |test: fn(&DataType) -> bool| operands.iter().map(Operand::data_type).all(test);
    all(is_computable)
        .then(|| if all(|side| *side == DataType::Float32) { DataType::Float32 } else { DataType::Float64 })
}

/// The integer or float type of two numbers. A decimal has one only with a float.
pub(crate) fn common_number(x: &DataType, y: &DataType) -> Option<DataType> {
    use DataType as D;
    if !is_computable(x) || !is_computable(y) {
        return None;
    }
    let either = |test: fn(&DataType) -> bool| test(x) || test(y);
    if either(D::is_floating) {
        return Some(if either(|side| *side == D::Float64 || side.is_decimal()) { D::Float64 } else { D::Float32 });
    }
    if either(D::is_decimal) {
        return None;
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
    let is_bytes = |side: &DataType| is_text(side) || matches!(side, D::FixedSizeBinary(_));
    (is_bytes(x) && is_bytes(y)).then_some(if x.is_string() && y.is_string() { string } else { binary })
}
