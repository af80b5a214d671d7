//! Decimal quotients and conversions, which DataFusion does on the digits as integers.

pub use datafusion::arrow::datatypes::DECIMAL128_MAX_PRECISION as MAX_DIGITS;
use datafusion::arrow::datatypes::DataType;
use twinarrow::{Expr, Literal, Options, lit};

use super::float::reinterpret;
use super::{call, call_with, unknown};
use crate::Result;

/// Integers of up to this many digits, and the powers of ten that scale them, are exact as doubles.
const DOUBLE_DIGITS: u8 = 15;

/// A precision and a scale.
pub type Layout = (u8, i8);

pub fn layout(data_type: &DataType) -> Option<Layout> {
    match *data_type {
        DataType::Decimal128(precision, scale @ 0..) if scale as u8 <= precision => Some((precision, scale)),
        _ => None,
    }
}

/// A decimal's digits as a whole number.
pub fn digits(value: Expr, (precision, _): Layout) -> Result<Expr> {
    reinterpret(value, DataType::Decimal128(precision, 0))
}

/// The decimal that has a whole number as its digits.
fn of_digits(digits: Expr, (precision, scale): Layout) -> Result<Expr> {
    reinterpret(digits.cast(DataType::Decimal128(precision, 0), true), DataType::Decimal128(precision, scale))
}

/// The decimal whose digits are `dividend * 10^places / divisor`, truncated. Both are whole numbers.
pub fn quotient(dividend: Expr, places: i8, divisor: Expr, result: Layout) -> Result<Expr> {
    if !(0..MAX_DIGITS as i8).contains(&places) {
        return unknown("a quotient of this scale");
    }
    let dividend = dividend * Expr::typed(Literal::decimal(10i128.pow(places as u32), 0)?);
    let multiple = dividend.clone() - call("remainder", [dividend, divisor.clone()])?;
    of_digits(call_with("divide_rounded", [multiple, divisor], Options::default().with("scale", 0))?, result)
}

pub fn rescaled(value: Expr, (precision, scale): Layout, to: Layout) -> Result<Expr> {
    let value = match to.1 < scale {
        // Rounding up can take one more digit.
        true => half_away(value.cast(DataType::Decimal128(MAX_DIGITS.min(precision + 1), scale), true), to.1)?,
        false => value,
    };
    Ok(value.cast(DataType::Decimal128(to.0, to.1), true))
}

/// DataFusion rounds the digits, and then their quotient.
pub fn to_double(value: Expr, from: Layout) -> Result<Expr> {
    if from.0 <= DOUBLE_DIGITS {
        return Ok(value.cast(DataType::Float64, false));
    }
    call("divide", [digits(value, from)?.cast(DataType::Float64, false), lit(10f64.powi(from.1.into()))])
}

pub fn of_double(value: Expr, to: Layout) -> Result<Expr> {
    of_digits(half_away(call("multiply", [value, lit(10f64.powi(to.1.into()))])?, 0)?, to)
}

fn half_away(value: Expr, places: i8) -> Result<Expr> {
    let options = Options::default().with("ndigits", i64::from(places)).with("round_mode", "half_towards_infinity");
    call_with("round", [value], options)
}
