//! 128-bit integers as two words.

use std::ops::{Add, Neg, Sub};

use crate::{Machine, Native, V};

/// A two's complement 128-bit integer, whose arithmetic wraps.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Wide<M: Machine> {
    pub low: V<M, u64>,
    pub high: V<M, u64>,
}

#[allow(missing_docs)]
impl<M: Machine> Wide<M> {
    #[inline(always)]
    pub fn lit(value: i128) -> Self {
        Self { low: V::lit(value as u64), high: V::lit((value >> 64) as u64) }
    }

    #[inline(always)]
    pub fn from_i64(value: V<M, i64>) -> Self {
        Self { low: value.cast(), high: (value >> 63).cast() }
    }

    #[inline(always)]
    pub fn from_u64(value: V<M, u64>) -> Self {
        Self { low: value, high: V::lit(0) }
    }

    /// The full product of two signed words.
    #[inline(always)]
    pub fn product(a: V<M, i64>, b: V<M, i64>) -> Self {
        Self { low: (a * b).cast(), high: a.mul_high(b).cast() }
    }

    /// The full product of two unsigned words, to be read as unsigned.
    #[inline(always)]
    pub fn unsigned_product(a: V<M, u64>, b: V<M, u64>) -> Self {
        Self { low: a * b, high: a.mul_high(b) }
    }

    #[inline(always)]
    pub fn select(condition: V<M, bool>, then: Self, otherwise: Self) -> Self {
        Self { low: condition.select(then.low, otherwise.low), high: condition.select(then.high, otherwise.high) }
    }

    #[inline(always)]
    pub fn is_negative(self) -> V<M, bool> {
        self.high.cast::<i64>().lt(0)
    }

    #[inline(always)]
    pub fn fits_i64(self) -> V<M, bool> {
        self.high.cast::<i64>().eq(self.low.cast::<i64>() >> 63)
    }

    #[inline(always)]
    pub fn negated_if(self, condition: V<M, bool>) -> Self {
        Self::select(condition, -self, self)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    #[inline(always)]
    pub fn eq(self, other: Self) -> V<M, bool> {
        self.low.eq(other.low) & self.high.eq(other.high)
    }

    #[inline(always)]
    pub fn lt(self, other: Self) -> V<M, bool> {
        self.high.cast::<i64>().lt(other.high.cast::<i64>()) | (self.high.eq(other.high) & self.low.lt(other.low))
    }

    #[inline(always)]
    pub fn unsigned_lt(self, other: Self) -> V<M, bool> {
        self.high.lt(other.high) | (self.high.eq(other.high) & self.low.lt(other.low))
    }
}

impl Wide<Native> {
    /// The Rust value.
    #[inline(always)]
    pub fn get(self) -> i128 {
        (i128::from(self.high.get()) << 64) | i128::from(self.low.get())
    }
}

impl<M: Machine> Add for Wide<M> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { low, high: self.high + other.high + low.lt(other.low).count::<u64>() }
    }
}

impl<M: Machine> Sub for Wide<M> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { low: self.low - other.low, high: self.high - other.high - self.low.lt(other.low).count::<u64>() }
    }
}

impl<M: Machine> Neg for Wide<M> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::lit(0) - self
    }
}
