//! DataFusion orders floats by sign and payload, NaNs included, so they are compared as integers with that order.

use datafusion::arrow::datatypes::DataType;
use twinarrow::{Expr, Options, lit, when};

use super::{call, call_with};
use crate::Result;

/// The type of the [`ordered`] form of values.
pub fn ordered_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Float32 => DataType::Int32,
        DataType::Float64 => DataType::Int64,
        other => other.clone(),
    }
}

/// Values that the engine orders as DataFusion's sorts, windows and extremes order these.
pub fn ordered(value: Expr, data_type: &DataType) -> Result<Expr> {
    if !data_type.is_floating() {
        return Ok(value);
    }
    flip_negatives(reinterpret(value, ordered_type(data_type))?, data_type)
}

/// The same, where the two zeros are one, as they are in comparisons, groups and joins.
pub fn key(value: Expr, data_type: &DataType) -> Result<Expr> {
    let order = ordered(value, data_type)?;
    Ok(if data_type.is_floating() { when(order.clone().eq(-1)).then(0).otherwise(order) } else { order })
}

/// Undoes [`ordered`].
pub fn restored(order: Expr, data_type: &DataType) -> Result<Expr> {
    if !data_type.is_floating() {
        return Ok(order);
    }
    reinterpret(flip_negatives(order, data_type)?, data_type.clone())
}

pub fn reinterpret(value: Expr, data_type: DataType) -> Result<Expr> {
    call_with("reinterpret", [value], Options::default().with("target_type", data_type))
}

fn flip_negatives(bits: Expr, float: &DataType) -> Result<Expr> {
    let magnitude = if *float == DataType::Float32 { lit(i32::MAX) } else { lit(i64::MAX) };
    Ok(when(bits.clone().lt(0)).then(call("bit_wise_xor", [bits.clone(), magnitude])?).otherwise(bits))
}
