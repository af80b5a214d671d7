//! `f32` on hardware that may flush subnormals.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Ieee, Soft, unless};
use crate::{Int, Machine, V};

const SIGN: u32 = 1 << 31;
const LEAST_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();
const INFINITY: u32 = f32::INFINITY.to_bits();

/// An `f32` computed by the hardware, and again by [`Soft`] where a subnormal may have been lost.
///
/// The hardware may flush operands, results, both or neither, to a zero of either sign.
#[derive(Clone, Copy)]
pub struct Guarded<M: Machine>(V<M, u32>);

impl<M: Machine> Guarded<M> {
    fn hardware(self) -> V<M, f32> {
        self.0.bits()
    }

    fn soft(self) -> Soft<M, f32> {
        Soft::from_bits(self.0)
    }

    fn magnitude(self) -> V<M, u32> {
        self.0 & !SIGN
    }

    fn is_nonzero_below(self, bound: u32) -> V<M, bool> {
        (self.magnitude() - 1).lt(bound - 1)
    }

    fn is_subnormal(self) -> V<M, bool> {
        self.is_nonzero_below(LEAST_NORMAL)
    }

    /// Whether both magnitudes are below `bound`, a power of two, and are not both zero.
    fn both_tiny(self, other: Self, bound: u32) -> V<M, bool> {
        Self(self.0 | other.0).is_nonzero_below(bound)
    }

    /// Whether `result`, made from the product or quotient of `self` and `other`, may have lost a subnormal.
    fn may_have_flushed(self, other: Self, result: V<M, f32>) -> V<M, bool> {
        let vanished = Self(result.bits()).magnitude().eq(0) & self.magnitude().gt(0) & other.magnitude().gt(0);
        self.is_subnormal() | other.is_subnormal() | vanished
    }

    fn checked(result: V<M, f32>, doubtful: V<M, bool>, exact: impl FnOnce() -> Soft<M, f32>) -> Self {
        Self(unless(doubtful, result.bits(), || exact().to_bits()))
    }

    /// A subnormal rounds to the same whole number as a tiny normal number of its sign.
    fn whole(self, round: impl FnOnce(V<M, f32>) -> V<M, f32>) -> Self {
        Self(round(self.is_subnormal().select(self.0 | LEAST_NORMAL, self.0).bits()).bits())
    }

    /// Flushing cannot reorder a subnormal and a normal number.
    fn compared(self, other: Self, result: V<M, bool>, exact: impl FnOnce() -> V<M, bool>) -> V<M, bool> {
        unless(self.both_tiny(other, LEAST_NORMAL), result, exact)
    }
}

impl<M: Machine> Add for Guarded<M> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        // A term of 2^-95 or more is not moved by a subnormal, and cannot cancel down to one.
        let doubtful = self.both_tiny(other, 32 * LEAST_NORMAL);
        Self::checked(self.hardware() + other.hardware(), doubtful, || self.soft() + other.soft())
    }
}

impl<M: Machine> Sub for Guarded<M> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<M: Machine> Mul for Guarded<M> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = self.hardware() * other.hardware();
        Self::checked(product, self.may_have_flushed(other, product), || self.soft() * other.soft())
    }
}

impl<M: Machine> Div for Guarded<M> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let quotient = self.hardware() / other.hardware();
        Self::checked(quotient, self.may_have_flushed(other, quotient), || self.soft() / other.soft())
    }
}

impl<M: Machine> Neg for Guarded<M> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl<M: Machine> Ieee<M, f32> for Guarded<M> {
    fn from_bits(bits: V<M, u32>) -> Self {
        Self(bits)
    }

    fn to_bits(self) -> V<M, u32> {
        self.0
    }

    fn from_int<T: Int>(value: V<M, T>) -> Self {
        Self(value.cast::<f32>().bits())
    }

    fn to_int<T: Int>(self) -> V<M, T> {
        self.hardware().cast()
    }

    fn sqrt(self) -> Self {
        Self(unless(self.is_subnormal(), self.hardware().sqrt().bits(), || {
            // A subnormal is its fraction times 2^-149, and so twice its fraction times (2^-75)².
            let root = (self.0 << 1).cast::<f32>().sqrt().bits::<u32>() - 75 * LEAST_NORMAL;
            self.0.lt(SIGN).select(root, f32::NAN.to_bits())
        }))
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let result = self.hardware().mul_add(factor.hardware(), addend.hardware());
        let doubtful = self.may_have_flushed(factor, result) | addend.is_subnormal();
        Self::checked(result, doubtful, || self.soft().mul_add(factor.soft(), addend.soft()))
    }

    fn trunc(self) -> Self {
        self.whole(V::trunc)
    }

    fn floor(self) -> Self {
        self.whole(V::floor)
    }

    fn ceil(self) -> Self {
        self.whole(V::ceil)
    }

    fn round_ties_even(self) -> Self {
        self.whole(V::round_ties_even)
    }

    fn is_nan(self) -> V<M, bool> {
        self.magnitude().gt(INFINITY)
    }

    fn eq(self, other: Self) -> V<M, bool> {
        self.compared(other, self.hardware().eq(other.hardware()), || self.0.eq(other.0))
    }

    fn lt(self, other: Self) -> V<M, bool> {
        self.compared(other, self.hardware().lt(other.hardware()), || self.soft().lt(other.soft()))
    }

    fn le(self, other: Self) -> V<M, bool> {
        self.compared(other, self.hardware().le(other.hardware()), || self.soft().le(other.soft()))
    }
}
