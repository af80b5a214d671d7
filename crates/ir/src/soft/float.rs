//! The software float: its layout, classes and order.

use std::marker::PhantomData;
use std::ops::Neg;

use super::{Ieee, Word};
use crate::{Float, Int, Machine, V};

/// An `F` computed with integers, correctly rounded.
#[derive(Clone, Copy)]
pub struct Soft<M: Machine, F: Float> {
    pub(super) bits: Word<M>,
    format: PhantomData<F>,
}

/// A magnitude is a float's bits without the sign. Magnitudes order as integers, with NaNs above infinity.
impl<M: Machine, F: Float> Soft<M, F> {
    pub(super) const SIGN: u64 = 1 << (F::Word::BITS - 1);
    pub(super) const LEAST_NORMAL: u64 = 1 << F::FRACTION_BITS;
    pub(super) const FRACTION: u64 = Self::LEAST_NORMAL - 1;
    pub(super) const ONE: u64 = F::BIAS as u64 * Self::LEAST_NORMAL;
    pub(super) const INFINITY: u64 = Self::SIGN - Self::LEAST_NORMAL;
    pub(super) const NAN: u64 = Self::INFINITY + Self::LEAST_NORMAL / 2;

    pub(super) fn new(bits: Word<M>) -> Self {
        Self { bits, format: PhantomData }
    }

    pub(super) fn sign(self) -> Word<M> {
        self.bits & Self::SIGN
    }

    pub(super) fn magnitude(self) -> Word<M> {
        self.bits & (Self::SIGN - 1)
    }

    pub(super) fn is_negative(self) -> V<M, bool> {
        self.bits.ge(Self::SIGN)
    }

    /// The biased exponent.
    pub(super) fn field(magnitude: Word<M>) -> V<M, u32> {
        (magnitude >> F::FRACTION_BITS).cast()
    }

    /// Whether this is zero, infinity or a NaN.
    pub(super) fn is_special(magnitude: Word<M>) -> V<M, bool> {
        (magnitude - 1).ge(Self::INFINITY - 1)
    }

    /// Applies `holds` to integers that order as the floats do. Nothing holds of a NaN.
    fn compare(self, other: Self, holds: impl FnOnce(V<M, i64>, V<M, i64>) -> V<M, bool>) -> V<M, bool> {
        let (a, b) = (self.magnitude(), other.magnitude());
        let (a_rank, b_rank) = (self.is_negative().select(-a, a), other.is_negative().select(-b, b));
        holds(a_rank.cast(), b_rank.cast()) & a.le(Self::INFINITY) & b.le(Self::INFINITY)
    }
}

impl<M: Machine, F: Float> Neg for Soft<M, F> {
    type Output = Self;
    fn neg(self) -> Self {
        Self::new(self.bits ^ Self::SIGN)
    }
}

impl<M: Machine, F: Float> Ieee<M, F> for Soft<M, F> {
    fn from_bits(bits: V<M, F::Word>) -> Self {
        Self::new(bits.cast())
    }

    fn to_bits(self) -> V<M, F::Word> {
        self.bits.cast()
    }

    fn from_int<T: Int>(value: V<M, T>) -> Self {
        Self::nearest_to_int(value)
    }

    fn to_int<T: Int>(self) -> V<M, T> {
        self.saturated_int()
    }

    fn sqrt(self) -> Self {
        self.root()
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.fused(factor, addend)
    }

    fn trunc(self) -> Self {
        self.toward_zero()
    }

    fn floor(self) -> Self {
        self.away_from_zero_if(self.is_negative())
    }

    fn ceil(self) -> Self {
        self.away_from_zero_if(!self.is_negative())
    }

    fn round_ties_even(self) -> Self {
        self.nearest_integer()
    }

    fn is_nan(self) -> V<M, bool> {
        self.magnitude().gt(Self::INFINITY)
    }

    fn eq(self, other: Self) -> V<M, bool> {
        let both_zero = Self::new(self.bits | other.bits).magnitude().eq(0);
        (self.bits.eq(other.bits) & !self.is_nan()) | both_zero
    }

    fn lt(self, other: Self) -> V<M, bool> {
        self.compare(other, V::lt)
    }

    fn le(self, other: Self) -> V<M, bool> {
        self.compare(other, V::le)
    }
}
