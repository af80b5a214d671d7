//! float16, which is kept as its bits and computed on as a float32.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Float, Machine, Scalar, V, with_float};
use twinarrow_kernels::{Builder, Lane, row};

use crate::Operand;
use crate::call::Call;

const FRACTION_BITS: u32 = 10;
const BIAS: u32 = 15;
const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7c00;
const NAN: u32 = 0x7e00;
const LEAST_NORMAL: f64 = 1.0 / (1 << (BIAS - 1)) as f64;
const LEAST: f64 = LEAST_NORMAL / (1 << FRACTION_BITS) as f64;

/// Any float as a lane that machines compute on.
pub(crate) fn computable(call: &mut Call, float: &Operand) -> Result<Lane> {
    call.lane(float, if *float.data_type() == DataType::Float16 { &DataType::Float32 } else { float.data_type() })
}

/// A float16 as a float32.
pub(crate) fn widen(builder: &mut Builder, half: Lane) -> Lane {
    builder.map(row!(to_single), &[half])
}

/// A float as the nearest float16.
pub(crate) fn narrow(builder: &mut Builder, float: Lane) -> Lane {
    builder.map(with_float!(float.element, T => row!(to_half::<T>)), &[float])
}

#[inline(always)]
fn to_single<M: Machine>(half: V<M, u16>) -> V<M, f32> {
    let bits = half.cast::<u32>();
    let magnitude = bits & (SIGN - 1);
    let subnormal = (magnitude.cast::<i32>().cast::<f32>() * LEAST as f32).bits::<u32>();
    let normal = (magnitude << (f32::FRACTION_BITS - FRACTION_BITS)) + ((f32::BIAS - BIAS) << f32::FRACTION_BITS);
    let finite = magnitude.lt(1 << FRACTION_BITS).select(subnormal, normal);
    let signed = magnitude.lt(INFINITY).select(finite, f32::INFINITY.to_bits()) | ((bits & SIGN) << 16);
    magnitude.gt(INFINITY).select(<f32 as Float>::NAN.to_bits(), signed).bits()
}

#[inline(always)]
fn to_half<M: Machine, T: Float>(float: V<M, T>) -> V<M, u16> {
    let (word, dropped) = (T::Word::from_word, T::FRACTION_BITS - FRACTION_BITS);
    let bits = float.abs().bits::<T::Word>();
    // The last place of the sum is that of a subnormal, so the addition does the rounding.
    let rounder = T::from_f64(LEAST * (1u64 << T::FRACTION_BITS) as f64);
    let subnormal = (float.abs() + rounder).bits::<T::Word>() - word(rounder.to_word());
    let rounded = (bits + word((1 << (dropped - 1)) - 1) + ((bits >> dropped) & word(1))) >> dropped;
    let normal = (rounded - word(u64::from(T::BIAS - BIAS) << FRACTION_BITS)).min(word(INFINITY.into()));
    let magnitude = bits.lt(word(T::from_f64(LEAST_NORMAL).to_word())).select(subnormal, normal);
    let sign = (float.bits::<T::Word>() >> (8 * size_of::<T>() as u32 - 16)) & word(SIGN.into());
    bits.gt(word(T::INFINITY.to_word())).select(word(NAN.into()), magnitude | sign).cast()
}
