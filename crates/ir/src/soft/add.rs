//! Addition and subtraction.

use std::ops::{Add, Sub};

use super::unrounded::shift_right_sticky;
use super::{Soft, Word, unless};
use crate::{Float, Machine, V};

impl<M: Machine, F: Float> Soft<M, F> {
    /// The exponent field and the significand, one place low so that a sum fits. Subnormals need no normalising here:
    /// they are numbers of field 1 with no leading one.
    fn term(magnitude: Word<M>) -> (V<M, u32>, Word<M>) {
        let field = Self::field(magnitude).max(1);
        let digits = magnitude - ((field - 1).cast::<u64>() << F::FRACTION_BITS);
        (field, digits << (Self::DROPPED - 1))
    }
}

/// Like and unlike signs share one path, since the threads of a subgroup would otherwise run both.
impl<M: Machine, F: Float> Add for Soft<M, F> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let (a, b) = (self.magnitude(), other.magnitude());
        let swap = a.lt(b);
        let (larger, smaller) = (swap.select(b, a), swap.select(a, b));
        let sign = swap.select(other.bits, self.bits) & Self::SIGN;

        let ((field, large), (small_field, small)) = (Self::term(larger), Self::term(smaller));
        let small = shift_right_sticky(small, field - small_field);
        let sum = large + (self.bits ^ other.bits).ge(Self::SIGN).select(-small, small);

        // Normalising stops at the subnormals' exponent.
        let places = (sum.leading_zeros() - 1).min(field);
        let magnitude = Self::pack(field - places, Self::rounded(sum << places)).min(Self::INFINITY);

        let (is_zero, is_infinite_or_nan) = (sum.eq(0), field.gt(2 * F::BIAS));
        Self::new(unless(is_zero | is_infinite_or_nan, sign | magnitude, || {
            is_infinite_or_nan.select(is_zero.select(Self::NAN, sign | larger), self.sign() & other.bits)
        }))
    }
}

impl<M: Machine, F: Float> Sub for Soft<M, F> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
