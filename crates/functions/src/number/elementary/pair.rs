//! Numbers of about twice a float's precision.

use std::ops::{Add, Div, Mul, Neg};

use twinarrow_ir::{Float, Machine, Operand, V};

/// The unrounded sum of two floats. Arithmetic neglects the square of `low / high`, and does not normalise.
#[derive(Clone, Copy)]
pub(super) struct Pair<M: Machine, T: Float> {
    pub high: V<M, T>,
    pub low: V<M, T>,
}

impl<M: Machine, T: Float> Pair<M, T> {
    #[inline(always)]
    pub fn of(value: impl Operand<M, T>) -> Self {
        // Adding this zero changes nothing, so compilers drop the addition.
        Self { high: value.value(), low: V::lit(T::ZERO.negated()) }
    }

    #[inline(always)]
    pub fn constant(parts: &[T]) -> Self {
        Self { high: V::lit(parts[0]), low: V::lit(parts[1]) }
    }

    /// The exact sum.
    #[inline(always)]
    pub fn sum(a: impl Operand<M, T>, b: impl Operand<M, T>) -> Self {
        let (a, b) = (a.value(), b.value());
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// The exact sum, if `large` is zero or has the greater exponent.
    #[inline(always)]
    pub fn ordered_sum(large: impl Operand<M, T>, small: V<M, T>) -> Self {
        let high = large.value() + small;
        Self { high, low: (large.value() - high) + small }
    }

    /// The exact product.
    #[inline(always)]
    pub fn product(a: V<M, T>, b: impl Operand<M, T>) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    pub fn select(condition: V<M, bool>, then: Self, otherwise: Self) -> Self {
        Self { high: condition.select(then.high, otherwise.high), low: condition.select(then.low, otherwise.low) }
    }

    #[inline(always)]
    pub fn rounded(self) -> V<M, T> {
        self.high + self.low
    }

    /// The same number with `low` within half an ulp of `high`.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        Self::ordered_sum(self.high, self.low)
    }

    /// Adds a term that is small enough for `low` to take.
    #[inline(always)]
    pub fn nudged(self, term: V<M, T>) -> Self {
        Self { high: self.high, low: self.low + term }
    }

    /// Adds a pair of no greater exponent.
    #[inline(always)]
    pub fn plus_lesser(self, other: Self) -> Self {
        Self::ordered_sum(self.high, other.high).nudged(self.low + other.low)
    }

    /// Times a power of two or its negative.
    #[inline(always)]
    pub fn scaled(self, factor: impl Operand<M, T>) -> Self {
        Self { high: self.high * factor, low: self.low * factor }
    }

    #[inline(always)]
    pub fn times(self, factor: V<M, T>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        let residue = (-high).mul_add(high, self.high) + self.low;
        Self { high, low: high.eq(T::ZERO).select(T::ZERO, residue / (high + high)) }
    }
}

impl<M: Machine, T: Float> Neg for Pair<M, T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<M: Machine, T: Float> Add for Pair<M, T> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::sum(self.high, other.high).nudged(self.low + other.low)
    }
}

impl<M: Machine, T: Float> Mul for Pair<M, T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { high, low } = self.times(other.high);
        Self { high, low: self.high.mul_add(other.low, low) }
    }
}

/// The divisor must be normalised.
impl<M: Machine, T: Float> Div for Pair<M, T> {
    type Output = Self;
    #[inline(always)]
    fn div(self, divisor: Self) -> Self {
        let inverse = V::lit(T::ONE) / divisor.high;
        let high = self.high * inverse;
        let residue = (-high).mul_add(divisor.high, self.high) + self.low;
        Self { high, low: (-high).mul_add(divisor.low, residue) * inverse }
    }
}
