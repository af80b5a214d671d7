//! IEEE 754 arithmetic on machines that lack some of it.
//!
//! Row logic never names these types: [`Trace`](crate::Trace) substitutes them for plain `f64` and `f32` as the
//! target requires. Both hold a float as an integer, so no move can flush a subnormal or quieten a NaN.

mod add;
mod convert;
mod divide;
mod float;
mod guarded;
mod multiply;
mod unrounded;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub use float::Soft;
pub use guarded::Guarded;
pub use unrounded::Unrounded;

use crate::{Float, Int, Machine, Scalar, V, Var};

/// A stand-in for `V<M, F>`, whose methods mean the same. Which NaN they yield is unspecified.
#[allow(missing_docs)]
pub trait Ieee<M: Machine, F: Float>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    fn from_bits(bits: V<M, F::Word>) -> Self;
    fn to_bits(self) -> V<M, F::Word>;
    fn from_int<T: Int>(value: V<M, T>) -> Self;
    fn to_int<T: Int>(self) -> V<M, T>;
    fn sqrt(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn trunc(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn is_nan(self) -> V<M, bool>;
    fn eq(self, other: Self) -> V<M, bool>;
    fn lt(self, other: Self) -> V<M, bool>;
    fn le(self, other: Self) -> V<M, bool>;
}

/// A float's bits, or a part of them.
type Word<M> = V<M, u64>;

/// `common`, unless `rare` holds. Only then does `instead` run.
fn unless<M: Machine, T: Scalar>(rare: V<M, bool>, common: V<M, T>, instead: impl FnOnce() -> V<M, T>) -> V<M, T> {
    let result = Var::new(common);
    rare.then(|| result.set(instead()));
    result.get()
}
