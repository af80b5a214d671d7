//! Exponentials, logarithms, powers, and the circular and hyperbolic functions, each within one ulp.
//!
//! One body serves `f32` and `f64`, in that type's own arithmetic. Each reduces its argument to a short interval,
//! carries the leading terms of a series as a [`Pair`](pair::Pair), and takes the rest from a polynomial. There are no
//! tables and no branches, so the loops vectorise. Special values are those of C99, and every NaN is canonical.

pub(crate) mod arc;
pub(crate) mod circular;
mod constants;
pub(crate) mod exp;
pub(crate) mod log;
pub(crate) mod normal;
mod pair;
pub(crate) mod power;

use twinarrow_ir::{Float, Machine, Operand, Scalar, V};

/// The constants of a float type. A number is given as parts that add up to it, and a polynomial as its coefficients,
/// constant first.
pub(crate) trait Real: Float {
    /// The first part is short enough that its product with any exponent is exact.
    const LN_2: &[Self];
    const LOG2_E: &[Self];
    const LOG10_E: &[Self];
    const HALF_PI: &[Self];
    const TWELFTH: &[Self];
    const EIGHTIETH: &[Self];
    /// `e^r = 1 + r + r²/2 + r³ EXP(r)`
    const EXP: &[Self];
    /// `2 atanh(u/2) = u + u³ LOG(u²)`
    const LOG: &[Self];
    /// `2 atanh(u/2) = u + u³/12 + u⁵/80 + u⁷ LOG_FINE(u²)`
    const LOG_FINE: &[Self];
    /// `sin r = r + r³ SIN(r²)`
    const SIN: &[Self];
    /// `cos r = 1 - r²/2 + r⁴ COS(r²)`
    const COS: &[Self];
    /// `atan t = t + t³ ATAN(t²)`
    const ATAN: &[Self];
}

/// A reduced argument between two steps of a function: a count of doublings, and a pair. The most used functions take
/// several steps because a CPU overlaps more rows of short loops than of one long one.
type Lanes<M, T> = (V<M, T>, V<M, T>, V<M, T>);

/// A constant of either float type.
#[inline(always)]
fn real<T: Float>(value: f64) -> T {
    T::from_f64(value)
}

/// A constant of a float's bits.
#[inline(always)]
fn word<T: Float>(bits: u64) -> T::Word {
    T::Word::from_word(bits)
}

/// The constant `2^exponent`, which must be normal.
#[inline(always)]
fn two_to<T: Float>(exponent: i32) -> T {
    T::from_word(u64::from(T::BIAS.wrapping_add_signed(exponent)) << T::FRACTION_BITS)
}

/// A magnitude whose square is lost beside 1.
#[inline(always)]
fn tiny<T: Float>() -> T {
    two_to(-(T::FRACTION_BITS as i32) / 2 - 2)
}

/// Adding this to a small number rounds it to an integer, and leaves that plus `offset` in the sum's lowest bits.
#[inline(always)]
fn rounder<T: Float>(offset: u32) -> T {
    T::from_u64((3 << (T::FRACTION_BITS - 1)) + u64::from(offset))
}

/// `2^exponent` for a whole exponent, which must be normal.
#[inline(always)]
fn power_of_two<M: Machine, T: Float>(exponent: V<M, T>) -> V<M, T> {
    ((exponent + rounder::<T>(T::BIAS)).bits::<T::Word>() << T::FRACTION_BITS).bits()
}

/// The power of two that takes a normal magnitude into `2..4`, and a subnormal one as far as the least normal.
#[inline(always)]
fn normaliser<M: Machine, T: Float>(magnitude: V<M, T>) -> V<M, T> {
    let normal = at_least(magnitude, two_to::<T>(1 - T::BIAS as i32));
    (!normal.bits::<T::Word>() & word::<T>(T::INFINITY.to_word())).bits()
}

/// A NaN stays a NaN.
#[inline(always)]
fn at_most<M: Machine, T: Float>(x: V<M, T>, limit: impl Operand<M, T>) -> V<M, T> {
    x.gt(limit).select(limit, x)
}

/// A NaN stays a NaN.
#[inline(always)]
fn at_least<M: Machine, T: Float>(x: V<M, T>, limit: impl Operand<M, T>) -> V<M, T> {
    x.lt(limit).select(limit, x)
}

#[inline(always)]
fn sign_bit<M: Machine, T: Float>(x: V<M, T>) -> V<M, T::Word> {
    x.bits::<T::Word>() & word::<T>(T::ZERO.negated().to_word())
}

/// `x`, negated if the sign bit of `sign` is set.
#[inline(always)]
pub(super) fn times_sign<M: Machine, T: Float>(x: V<M, T>, sign: V<M, T>) -> V<M, T> {
    (x.bits::<T::Word>() ^ sign_bit(sign)).bits()
}

/// Horner's rule. Past the constant, the odd and even terms form two chains that overlap in time.
#[inline(always)]
fn polynomial<M: Machine, T: Float>(x: V<M, T>, coefficients: &[T]) -> V<M, T> {
    let last = coefficients.len() - 1;
    let (mut ahead, mut behind) = (V::lit(coefficients[last]), V::lit(coefficients[last - 1]));
    let square = x * x;
    for index in (1..last - 1).rev() {
        (ahead, behind) = (behind, ahead.mul_add(square, coefficients[index]));
    }
    let rest = ahead.mul_add(x, behind);
    if last == 1 { rest } else { rest.mul_add(x, coefficients[0]) }
}
