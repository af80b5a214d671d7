//! The casts that the engine can do as DataFusion does.

use datafusion::arrow::datatypes::DataType;
use twinarrow::{Expr, Options};

use super::{call_with, decimal, is_same_type, unknown};
use crate::Result;

pub fn cast(value: Expr, from: &DataType, to: &DataType) -> Result<Expr> {
    use DataType::{Boolean, Date32, Float32, Float64, Timestamp};
    let is_float = |data_type: &DataType| matches!(data_type, Float32 | Float64);
    Ok(match (decimal::layout(from), decimal::layout(to)) {
        _ if is_same_type(from, to) => value,
        (Some(from), Some(to)) => decimal::rescaled(value, from, to)?,
        (Some(from), None) if *to == Float64 => decimal::to_double(value, from)?,
        (Some(_), None) if to.is_integer() => allowing("allow_decimal_truncate", value, to)?,
        (None, Some(to)) if is_float(from) => decimal::of_double(value.cast(Float64, false), to)?,
        (None, Some(_)) if from.is_integer() => value.cast(to.clone(), true),
        _ if (from.is_integer() || *from == Boolean) && to.is_integer() => value.cast(to.clone(), true),
        _ if (from.is_integer() || is_float(from)) && is_float(to) => value.cast(to.clone(), false),
        _ if is_float(from) && to.is_integer() => allowing("allow_float_truncate", value, to)?,
        _ if matches!((from, to), (Date32, Timestamp(_, None))) => value.cast(to.clone(), true),
        _ => return unknown(format_args!("a cast from {from} to {to}")),
    })
}

/// A cast that may change values in one way.
pub fn allowing(change: &'static str, value: Expr, to: &DataType) -> Result<Expr> {
    call_with("cast", [value], Options::default().with("target_type", to.clone()).with(change, true))
}
