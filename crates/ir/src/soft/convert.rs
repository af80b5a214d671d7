//! Conversions, with the meaning of Rust's `as`, and rounding to whole numbers.

use super::unrounded::{LEAD, Unrounded};
use super::{Soft, Word, unless};
use crate::{Float, Int, Machine, V};

impl<M: Machine, F: Float> Soft<M, F> {
    /// The nearest float of another format.
    pub fn to_float<G: Float>(self) -> Soft<M, G> {
        let magnitude = self.magnitude();
        let number = Self::unpack(magnitude);
        let converted = if G::FRACTION_BITS > F::FRACTION_BITS {
            Soft::<M, G>::pack(Soft::<M, G>::base(number.exponent), number.significand >> Soft::<M, G>::DROPPED)
        } else {
            Soft::<M, G>::round(number)
        };
        let converted = unless(Self::is_special(magnitude), converted, || {
            magnitude.eq(0).select(0, magnitude.eq(Self::INFINITY).select(Soft::<M, G>::INFINITY, Soft::<M, G>::NAN))
        });
        Soft::new(self.is_negative().select(Soft::<M, G>::SIGN, 0) | converted)
    }

    pub(super) fn nearest_to_int<T: Int>(value: V<M, T>) -> Self {
        if !T::SIGNED {
            return Self::new(Self::nearest_magnitude(value));
        }
        let is_negative = value.lt(T::ZERO);
        let size = is_negative.select(-value, value).cast::<T::Unsigned>();
        Self::new(is_negative.select(Self::SIGN, 0) | Self::nearest_magnitude(size))
    }

    fn nearest_magnitude<T: Int>(size: V<M, T>) -> Word<M> {
        let zeros = size.leading_zeros();
        let exponent = (V::lit(T::BITS - 1) - zeros).cast::<i32>();
        let digits = (size << zeros).cast::<u64>();
        let magnitude = if T::BITS <= F::FRACTION_BITS {
            Self::pack(Self::base(exponent), digits << (F::FRACTION_BITS + 1 - T::BITS))
        } else if T::BITS <= LEAD {
            Self::round_normal(Unrounded { exponent, significand: digits << (LEAD + 1 - T::BITS) })
        } else {
            Self::round_normal(Unrounded { exponent, significand: (digits >> 1) | (digits & 1) })
        };
        size.eq(T::ZERO).select(0, magnitude)
    }

    pub(super) fn saturated_int<T: Int>(self) -> V<M, T> {
        let (magnitude, is_negative) = (self.magnitude(), self.is_negative());
        let exponent = Self::field(magnitude) - F::BIAS;
        let digits = (magnitude << (63 - F::FRACTION_BITS)) | (1 << 63);
        let size = (digits >> (V::lit(63) - exponent)).cast::<T>();
        let whole = is_negative.select(if T::SIGNED { -size } else { V::lit(T::ZERO) }, size);
        // The exponent of a number below one has wrapped, so one test finds both ends of the range.
        unless(exponent.ge(T::BITS - u32::from(T::SIGNED)), whole, || {
            (magnitude.lt(Self::ONE) | magnitude.gt(Self::INFINITY)).select(T::ZERO, is_negative.select(T::MIN, T::MAX))
        })
    }

    pub(super) fn toward_zero(self) -> Self {
        let magnitude = self.magnitude();
        Self::new(self.bits & magnitude.lt(Self::ONE).select(Self::SIGN, !Self::fractional_bits(magnitude)))
    }

    pub(super) fn away_from_zero_if(self, away: V<M, bool>) -> Self {
        let magnitude = self.magnitude();
        let fractional = Self::fractional_bits(magnitude);
        self.whole(magnitude, (magnitude + away.select(fractional, 0)) & !fractional, away & magnitude.gt(0))
    }

    pub(super) fn nearest_integer(self) -> Self {
        let magnitude = self.magnitude();
        let fractional = Self::fractional_bits(magnitude);
        // In `1..2` the units bit is the lowest of the exponent field, and the bias is odd.
        let odd = (magnitude & (fractional + 1)).gt(0).count::<u64>();
        let increment = ((fractional >> 1) + odd) & fractional;
        self.whole(magnitude, (magnitude + increment) & !fractional, magnitude.gt(Self::ONE - Self::LEAST_NORMAL))
    }

    /// The mask of the bits after the binary point, for a magnitude of one or more.
    fn fractional_bits(magnitude: Word<M>) -> Word<M> {
        V::lit(Self::FRACTION) >> (Self::field(magnitude) - F::BIAS).min(63)
    }

    /// `rounded` with this number's sign. A `magnitude` below one has no units bit, and goes by `reaches_one` instead.
    fn whole(self, magnitude: Word<M>, rounded: Word<M>, reaches_one: V<M, bool>) -> Self {
        Self::new(self.sign() | magnitude.lt(Self::ONE).select(reaches_one.select(Self::ONE, 0), rounded))
    }
}
