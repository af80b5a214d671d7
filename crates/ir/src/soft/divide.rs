//! Division and square root.
//!
//! Each takes an `f32` estimate of a reciprocal to 30 bits by one Newton step in fixed point. Every approximation errs
//! low, so the result is short by at most one unit, which its exact remainder reveals.

use std::ops::Div;

use super::unrounded::{LEAD, Unrounded};
use super::{Soft, Word, unless};
use crate::{Float, Machine, V};

/// Pulls an estimate down by more than its `f32` roundings can have raised it.
const JUST_UNDER_ONE: f32 = 1.0 - 4.0 * f32::EPSILON;

/// Takes a significand to a 53-bit integer, which loses nothing in either format.
const TO_INTEGER: u32 = LEAD - 52;

impl<M: Machine, F: Float> Div for Soft<M, F> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let (a, b) = (self.magnitude(), other.magnitude());
        let (x, y) = (Self::unpack(a), Self::unpack(b));
        let significand = quotient(x.significand >> TO_INTEGER, y.significand >> TO_INTEGER);
        let magnitude = Self::round(Unrounded { exponent: x.exponent - y.exponent, significand }.raised_once());
        let magnitude = unless(Self::is_special(a) | Self::is_special(b), magnitude, || {
            (a.eq(b) | a.max(b).gt(Self::INFINITY)).select(Self::NAN, a.lt(b).select(0, Self::INFINITY))
        });
        Self::new(((self.bits ^ other.bits) & Self::SIGN) | magnitude)
    }
}

impl<M: Machine, F: Float> Soft<M, F> {
    pub(super) fn root(self) -> Self {
        let magnitude = self.magnitude();
        let x = Self::unpack(magnitude);
        let radicand = x.significand << (x.exponent & 1).cast::<u32>();
        let root = Self::round_normal(Unrounded { exponent: x.exponent >> 1, significand: root(radicand) });
        // With its sign bit, a negative number counts as special too.
        Self::new(unless(Self::is_special(self.bits), root, || {
            (magnitude.eq(0) | self.bits.eq(Self::INFINITY)).select(self.bits, Self::NAN)
        }))
    }
}

/// The full product of two 32-bit numbers: one instruction on a GPU.
fn widening_mul<M: Machine>(a: V<M, u32>, b: V<M, u32>) -> Word<M> {
    a.cast::<u64>() * b.cast::<u64>()
}

/// `estimate * (1 + shortfall / 2^63)`, rounded down.
fn improved<M: Machine>(estimate: V<M, u32>, shortfall: Word<M>) -> V<M, u32> {
    estimate + estimate.mul_high((shortfall >> 31).cast::<u32>())
}

/// The significand of `dividend / divisor`, both of 53 bits, by long division in two digits.
fn quotient<M: Machine>(dividend: Word<M>, divisor: Word<M>) -> Word<M> {
    const DIGIT_BITS: u32 = 27;

    // Just under 2^84 / divisor.
    let top = (divisor >> 21).cast::<u32>();
    let estimate = (V::lit(JUST_UNDER_ONE * (1u64 << 63) as f32) / top.cast::<f32>()).cast::<u32>();
    let reciprocal = improved(estimate, V::lit(1 << 63) - widening_mul(top, estimate) - estimate.cast::<u64>());

    // A digit is short by less than 1.5, so a remainder stays under 2^54 and wrapping arithmetic finds it.
    let next_digit = |remainder: Word<M>| {
        let digit = ((remainder >> 22).cast::<u32>().mul_high(reciprocal) >> (30 - DIGIT_BITS)).cast::<u64>();
        (digit, (remainder << DIGIT_BITS) - digit * divisor)
    };
    let (high, remainder) = next_digit(dividend);
    let (low, remainder) = next_digit(remainder);
    corrected((high << DIGIT_BITS) + low, remainder, divisor, LEAD - 2 * DIGIT_BITS)
}

/// The significand of the root of `x = radicand / 2^62`, which is in `1..4`.
fn root<M: Machine>(radicand: Word<M>) -> Word<M> {
    // Just under 2^32 / √x.
    let top = (radicand >> 32).cast::<u32>();
    let estimate = (V::lit(JUST_UNDER_ONE * (1u64 << 47) as f32) / top.cast::<f32>().sqrt()).cast::<u32>();
    let reciprocal = improved(estimate, V::lit(1 << 62) - widening_mul(estimate, estimate).mul_high(radicand));

    // 2^30 √x, short by less than 4. Its remainder over 2√x gives 23 bits more.
    let high = top.mul_high(reciprocal);
    let remainder = (radicand >> 2) - widening_mul(high, high);
    let low = (remainder >> 3).cast::<u32>().mul_high(reciprocal) >> 5;
    let root = (high.cast::<u64>() << 23) + low.cast::<u64>();
    corrected(root, (radicand << 44) - root * root, (root << 1) | 1, LEAD - 53)
}

/// Adds the last unit to `result` if its `remainder` covers the `cost` of one, and makes a significand of it.
fn corrected<M: Machine>(result: Word<M>, remainder: Word<M>, cost: Word<M>, places: u32) -> Word<M> {
    let significand = remainder.lt(cost).select(result, result + 1) << places;
    (remainder.eq(0) | remainder.eq(cost)).select(significand, significand | 1)
}
