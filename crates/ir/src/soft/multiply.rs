//! Multiplication, plain and fused.

use std::ops::Mul;

use super::unrounded::Unrounded;
use super::{Ieee, Soft, Word, unless};
use crate::{Float, Machine, V, Wide};

impl<M: Machine, F: Float> Mul for Soft<M, F> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self.magnitude(), other.magnitude());
        let (x, y) = (Self::unpack(a), Self::unpack(b));
        let product = Wide::unsigned_product(x.significand << 1, y.significand);
        let significand = product.low.eq(0).select(product.high, product.high | 1);
        let magnitude = Self::round(Unrounded { exponent: x.exponent + y.exponent + 1, significand }.raised_once());
        let magnitude = unless(Self::is_special(a) | Self::is_special(b), magnitude, || Self::special_product(a, b));
        Self::new(((self.bits ^ other.bits) & Self::SIGN) | magnitude)
    }
}

impl<M: Machine, F: Float> Soft<M, F> {
    /// The product of magnitudes of which at least one is special.
    fn special_product(a: Word<M>, b: Word<M>) -> Word<M> {
        let larger = a.max(b);
        (a.eq(0) | b.eq(0)).select(larger.lt(Self::INFINITY).select(0, Self::NAN), larger)
    }

    /// `self * factor + addend`, summed in 128 bits and rounded once.
    pub(super) fn fused(self, factor: Self, addend: Self) -> Self {
        let (a, b, c) = (self.magnitude(), factor.magnitude(), addend.magnitude());
        let (x, y, z) = (Self::unpack(a), Self::unpack(b), Self::unpack(c));
        let product_sign = (self.bits ^ factor.bits) & Self::SIGN;

        // Both terms have their units at bit 124, so their signed sum fits.
        let has_addend = c.gt(0);
        let product = Wide::unsigned_product(x.significand, y.significand);
        let term = Wide { low: V::lit(0), high: has_addend.select(z.significand >> 2, 0) };
        let product_exponent = x.exponent + y.exponent;
        let gap = has_addend.select(product_exponent - z.exponent, 0);
        let swap = gap.lt(0);
        let (large, small) = (Wide::select(swap, term, product), Wide::select(swap, product, term));
        let small = shift_wide_right_sticky(small, swap.select(-gap, gap).cast());
        let sum = large + Wide::select((product_sign ^ addend.bits).ge(Self::SIGN), -small, small);

        let sign = swap.select(addend.sign(), product_sign) ^ sum.is_negative().select(Self::SIGN, 0);
        let number = narrow(sum.abs(), swap.select(z.exponent, product_exponent) + 2);
        let result = number.significand.eq(0).select(0, sign | Self::round(number));

        let is_special_product = Self::is_special(a) | Self::is_special(b);
        Self::new(unless(is_special_product | c.ge(Self::INFINITY), result, || {
            let magnitude = is_special_product.select(Self::special_product(a, b), 0);
            let product = product_sign | magnitude;
            let is_nan = addend.is_nan() | product.eq((-addend).bits);
            magnitude
                .eq(0)
                .select(has_addend.select(addend.bits, product & addend.bits), is_nan.select(Self::NAN, product))
        }))
    }
}

/// `wide >> places` for any distance, with bit 0 set if a one fell off.
fn shift_wide_right_sticky<M: Machine>(wide: Wide<M>, places: V<M, u32>) -> Wide<M> {
    let places = places.min(127);
    let far = places.ge(64);
    let (high, low, lost) = (far.select(0, wide.high), far.select(wide.high, wide.low), far.select(wide.low, 0));
    // Shifts are modulo 64, and this one is by 64 when nothing falls off.
    let falling = |word: Word<M>| (word << 1) << !places;
    let kept = (low >> places) | falling(high);
    Wide { low: (lost | falling(low)).eq(0).select(kept, kept | 1), high: high >> places }
}

/// The top of `wide`, whose high word has the scale of a significand with this `exponent`.
fn narrow<M: Machine>(wide: Wide<M>, exponent: V<M, i32>) -> Unrounded<M> {
    let places = wide.high.leading_zeros() - 1;
    let top = (wide.high << places) | ((wide.low >> 1) >> !places);
    let significand = (wide.low << places).eq(0).select(top, top | 1);
    // Where the whole high word cancelled, the result is exact and has further to go.
    Unrounded { exponent: exponent - places.cast::<i32>(), significand }.normalised()
}
