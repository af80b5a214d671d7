//! Arithmetic on numbers, decimals and times.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_kernels::{Form, Lane, RowFunction, Vector, row};

use crate::call::{Call, plain};
use crate::decimal::Layout;
use crate::decimal::words::{long_abs, long_negate};
use crate::number::arithmetic as number;
use crate::number::arithmetic::Mode::{self, Checked, Unchecked};
use crate::number::arithmetic::Operator::{self, Add, Divide, Multiply, Subtract};
use crate::number::half;
use crate::promotion::{common_float, common_number, is_computable, peers};
use crate::{Function, decimal, temporal};

const X: &[&str] = &["x"];
const XY: &[&str] = &["x", "y"];
const QUOTIENT: &[&str] = &["dividend", "divisor"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("add", XY, "Add, wrapping on integer overflow.", |call| binary(call, Add, Unchecked)),
    Function::rows("add_checked", XY, "Add, raising on integer overflow.", |call| binary(call, Add, Checked)),
    Function::rows("subtract", XY, "Subtract, wrapping on integer overflow.", |call| binary(call, Subtract, Unchecked)),
    Function::rows("subtract_checked", XY, "Subtract, raising on integer overflow.", |call| {
        binary(call, Subtract, Checked)
    }),
    Function::rows("multiply", XY, "Multiply, wrapping on integer overflow.", |call| binary(call, Multiply, Unchecked)),
    Function::rows("multiply_checked", XY, "Multiply, raising on integer overflow.", |call| {
        binary(call, Multiply, Checked)
    }),
    Function::rows(
        "divide",
        QUOTIENT,
        "Divide. Integers and decimals truncate, and raise on a zero divisor.",
        |call| binary(call, Divide, Unchecked),
    ),
    Function::rows("divide_checked", QUOTIENT, "Divide, raising on any zero divisor and on overflow.", |call| {
        binary(call, Divide, Checked)
    }),
    Function::rows("negate", X, "Negate, wrapping on integer overflow.", |call| negate(call, Unchecked)),
    Function::rows("negate_checked", X, "Negate, raising on integer overflow.", |call| negate(call, Checked)),
    Function::rows("abs", X, "Take the magnitude, wrapping on integer overflow.", |call| abs(call, Unchecked)),
    Function::rows("abs_checked", X, "Take the magnitude, raising on integer overflow.", |call| abs(call, Checked)),
    Function::rows("sqrt", X, "Take the square root, which is NaN below zero.", |call| sqrt(call, Unchecked)),
    Function::rows("sqrt_checked", X, "Take the square root, raising below zero.", |call| sqrt(call, Checked)),
];

fn binary(call: &mut Call, operator: Operator, mode: Mode) -> Result<Vector> {
    let operands = peers(call.arguments());
    let [x, y] = &operands;
    if x.data_type().is_null() {
        call.vector(x)
    } else if let Some(data_type) = common_number(x.data_type(), y.data_type()) {
        let (a, b) = (call.lane(x, &data_type)?, call.lane(y, &data_type)?);
        Ok(plain(data_type, number::combine(call, operator, mode, a, b)))
    } else if let Some(layouts) = Layout::of_both(x.data_type(), y.data_type()) {
        decimal::arithmetic::combine(call, operator, &operands, layouts)
    } else {
        temporal::arithmetic::combine(call, operator, mode, &operands)
    }
}

fn negate(call: &mut Call, mode: Mode) -> Result<Vector> {
    let [x] = call.arguments();
    if mode == Checked && x.data_type().is_unsigned_integer() {
        return Err(call.no_kernel());
    }
    if *x.data_type() == DataType::Float16 {
        let float = half::computable(call, &x)?;
        let negated = number::negate(call, mode, float);
        return Ok(plain(DataType::Float16, half::narrow(call.builder, negated)));
    }
    change_sign(call, mode, number::negate, [row!(long_negate::<2>), row!(long_negate::<4>)])
}

fn abs(call: &mut Call, mode: Mode) -> Result<Vector> {
    change_sign(call, mode, number::abs, [row!(long_abs::<2>), row!(long_abs::<4>)])
}

fn change_sign(
    call: &mut Call,
    mode: Mode,
    narrow: fn(&mut Call, Mode, Lane) -> Lane,
    [wide, quad]: [RowFunction; 2],
) -> Result<Vector> {
    let [x] = call.arguments();
    let x = call.vector(&x)?;
    let form = match (&x.data_type, x.form) {
        (DataType::Null, form) => form,
        (DataType::Decimal128(..), Form::Wide(lanes)) => Form::Wide(call.builder.apply(wide, &lanes)),
        (_, Form::Quad(lanes)) => Form::Quad(call.builder.apply(quad, &lanes)),
        // A decimal's range is symmetric.
        (data_type, Form::Plain(lane)) if data_type.is_decimal() => Form::Plain(narrow(call, Unchecked, lane)),
        (data_type, Form::Plain(lane)) if is_computable(data_type) || matches!(data_type, DataType::Duration(_)) => {
            Form::Plain(narrow(call, mode, lane))
        }
        _ => return Err(call.no_kernel()),
    };
    Ok(Vector { form, ..x })
}

fn sqrt(call: &mut Call, mode: Mode) -> Result<Vector> {
    let [x] = call.arguments();
    if x.data_type().is_null() {
        return call.vector(&x);
    }
    let data_type = common_float(std::slice::from_ref(&x)).ok_or_else(|| call.no_kernel())?;
    let lane = call.lane(&x, &data_type)?;
    Ok(plain(data_type, number::sqrt(call, mode, lane)))
}
