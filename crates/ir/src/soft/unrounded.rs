//! Magnitudes between unpacking and rounding, in one form for every format.

use super::{Soft, Word, unless};
use crate::{Float, Machine, V, Var};

/// Where a significand's leading one stands. The bit above is room for rounding to carry.
pub(super) const LEAD: u32 = 62;

/// `significand * 2^(exponent - 62)`.
#[derive(Clone, Copy)]
pub struct Unrounded<M: Machine> {
    /// That of the leading one.
    pub exponent: V<M, i32>,
    /// Its leading one is bit 62. Bit 0 is sticky: it is set if any bit at or below it is.
    pub significand: Word<M>,
}

impl<M: Machine> Unrounded<M> {
    /// Raises a leading one that may be one place low, as that of a product or quotient is.
    pub fn raised_once(self) -> Self {
        self.raised(self.significand.lt(1 << LEAD).count())
    }

    /// Raises a leading one from anywhere below its place.
    pub fn normalised(self) -> Self {
        self.raised(self.significand.leading_zeros() - 1)
    }

    fn raised(self, places: V<M, u32>) -> Self {
        Self { exponent: self.exponent - places.cast::<i32>(), significand: self.significand << places }
    }
}

/// `word >> places` for any distance, with bit 0 set if a one fell off.
#[inline(always)]
pub(super) fn shift_right_sticky<M: Machine>(word: Word<M>, places: V<M, u32>) -> Word<M> {
    let places = places.min(63);
    let kept = word >> places;
    (kept << places).eq(word).select(kept, kept | 1)
}

impl<M: Machine, F: Float> Soft<M, F> {
    /// The bits of a significand that rounding drops.
    pub(super) const DROPPED: u32 = LEAD - F::FRACTION_BITS;

    /// Takes a magnitude apart. A special one gives a number that is harmless to compute with.
    pub(super) fn unpack(magnitude: Word<M>) -> Unrounded<M> {
        // A subnormal is rewritten as a normal number whose exponent field is zero or negative.
        let normal = unless(Self::field(magnitude).eq(0), magnitude, || {
            let places = magnitude.leading_zeros() - (63 - F::FRACTION_BITS);
            (magnitude << places) - (places.cast::<u64>() << F::FRACTION_BITS)
        });
        Unrounded {
            exponent: (normal.cast::<i64>() >> F::FRACTION_BITS).cast::<i32>() - F::BIAS as i32,
            significand: ((normal & Self::FRACTION) | Self::LEAST_NORMAL) << Self::DROPPED,
        }
    }

    /// The nearest magnitude, which may be subnormal, zero or infinite.
    #[inline(always)]
    pub fn round(number: Unrounded<M>) -> Word<M> {
        let base = Self::base(number.exponent);
        let (clamped_base, significand) = (Var::new(base), Var::new(number.significand));
        base.ge(2 * F::BIAS).then(|| {
            let underflows = number.exponent.lt(0);
            clamped_base.set(underflows.select(0, 2 * F::BIAS + 1));
            significand.set(underflows.select(shift_right_sticky(number.significand, -base), 0));
        });
        Self::pack(clamped_base.get(), Self::rounded(significand.get()))
    }

    /// The nearest magnitude to a number that is known to be in the normal range.
    pub(super) fn round_normal(number: Unrounded<M>) -> Word<M> {
        Self::pack(Self::base(number.exponent), Self::rounded(number.significand))
    }

    /// One less than the exponent field: see [`pack`](Self::pack).
    #[inline(always)]
    pub(super) fn base(exponent: V<M, i32>) -> V<M, u32> {
        (exponent + (F::BIAS as i32 - 1)).cast()
    }

    /// Drops the low bits of a significand, to nearest with ties to even.
    #[inline(always)]
    pub(super) fn rounded(significand: Word<M>) -> Word<M> {
        let odd = (significand >> Self::DROPPED) & 1;
        (significand + ((1 << (Self::DROPPED - 1)) - 1) + odd) >> Self::DROPPED
    }

    /// Adds the leading one of `digits` into the exponent field. So a subnormal, which has none, and a carry out of
    /// rounding both come out right.
    #[inline(always)]
    pub(super) fn pack(base: V<M, u32>, digits: Word<M>) -> Word<M> {
        (base.cast::<u64>() << F::FRACTION_BITS) + digits
    }
}
