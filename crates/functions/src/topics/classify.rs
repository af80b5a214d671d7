//! The sign of a number, and whether it is finite.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Float, Machine, Number, Type, V, with_float, with_int};
use twinarrow_kernels::{Lane, RowFunction, Vector, row};

use crate::call::{Call, boolean, plain};
use crate::decimal::Digits;
use crate::number::half;
use crate::{Function, Operand};

const VALUES: &[&str] = &["values"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("sign", &["x"], "Give -1, 0 or 1 as a number is negative, zero or positive.", sign),
    Function::rows("is_finite", VALUES, "Tell which numbers are neither infinite nor NaN.", |call| {
        test(call, Lane::TRUE, |element| with_float!(element, T => row!(is_finite::<T>)))
    }),
    Function::rows("is_inf", VALUES, "Tell which numbers are infinite.", |call| {
        test(call, Lane::FALSE, |element| with_float!(element, T => row!(is_infinite::<T>)))
    }),
];

fn number(call: &Call) -> Result<Operand> {
    let [x] = call.arguments();
    let accepted = x.data_type().is_numeric() || matches!(x.data_type(), DataType::Null | DataType::Duration(_));
    if accepted { Ok(x) } else { Err(call.no_kernel()) }
}

fn test(call: &mut Call, unless_float: Lane, function: fn(Type) -> RowFunction) -> Result<Vector> {
    let x = number(call)?;
    if !x.data_type().is_floating() {
        return Ok(boolean(unless_float));
    }
    let float = half::computable(call, &x)?;
    Ok(boolean(call.builder.map(function(float.element), &[float])))
}

fn sign(call: &mut Call) -> Result<Vector> {
    let x = number(call)?;
    let data_type = x.data_type();
    if data_type.is_null() {
        call.vector(&x)
    } else if data_type.is_floating() {
        let float = half::computable(call, &x)?;
        let sign = call.builder.map(with_float!(float.element, T => row!(float_sign::<T>)), &[float]);
        Ok(plain(
            data_type.clone(),
            if *data_type == DataType::Float16 { half::narrow(call.builder, sign) } else { sign },
        ))
    } else if data_type.is_decimal() {
        Ok(plain(DataType::Int64, Digits::of(call, &x)?.sign(call.builder)))
    } else {
        let lane = call.lane(&x, data_type)?;
        Ok(plain(DataType::Int8, call.builder.map(with_int!(lane.element, T => row!(signum::<T, i8>)), &[lane])))
    }
}

#[inline(always)]
fn signum<M: Machine, T: Number, U: Number>(x: V<M, T>) -> V<M, U> {
    x.lt(T::ZERO).select(U::ONE.negated(), x.gt(T::ZERO).count::<U>())
}

#[inline(always)]
fn float_sign<M: Machine, T: Float>(x: V<M, T>) -> V<M, T> {
    x.is_nan().select(T::NAN, signum::<M, T, T>(x))
}

#[inline(always)]
fn is_finite<M: Machine, T: Float>(x: V<M, T>) -> V<M, bool> {
    x.abs().lt(T::INFINITY)
}

#[inline(always)]
fn is_infinite<M: Machine, T: Float>(x: V<M, T>) -> V<M, bool> {
    x.abs().eq(T::INFINITY)
}
