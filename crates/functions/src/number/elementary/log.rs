//! Logarithms, and the inverse hyperbolic functions made from them.

use std::f64::consts::FRAC_1_SQRT_2;

use twinarrow_ir::{Machine, V};

use super::pair::Pair;
use super::{Lanes, Real, polynomial, power_of_two, real, rounder, times_sign, tiny, two_to, word};

/// A positive number as `2^exponent * (1 + u/2) / (1 - u/2)`, whose logarithm is `exponent * ln 2 + 2 atanh(u/2)`.
#[derive(Clone, Copy)]
struct Reduced<M: Machine, T: Real> {
    exponent: V<M, T>,
    u: Pair<M, T>,
}

/// A positive normal number as `2^exponent * (1 + excess)`, with the second factor between √½ and √2.
#[inline(always)]
fn split<M: Machine, T: Real>(x: V<M, T>) -> (V<M, T>, V<M, T>) {
    let least = real::<T>(FRAC_1_SQRT_2).to_word();
    let shifted = x.bits::<T::Word>() + word::<T>(T::ONE.to_word() - least);
    let biased = (shifted >> T::FRACTION_BITS) | word::<T>(rounder::<T>(0).to_word());
    let factor = (shifted & word::<T>((1 << T::FRACTION_BITS) - 1)) + word::<T>(least);
    (biased.bits::<T>() - rounder::<T>(T::BIAS), factor.bits::<T>() - T::ONE)
}

impl<M: Machine, T: Real> Reduced<M, T> {
    #[inline(always)]
    fn new(exponent: V<M, T>, excess: V<M, T>) -> Self {
        let half = excess * real::<T>(0.5);
        let inverse = V::lit(T::ONE) / (half + T::ONE);
        let high = excess * inverse;
        Self { exponent, u: Pair { high, low: (-high).mul_add(half, excess - high) * inverse } }
    }

    #[inline(always)]
    fn of(x: V<M, T>) -> Self {
        let (subnormal, lift) = (x.lt(two_to::<T>(1 - T::BIAS as i32)), T::FRACTION_BITS as i32);
        let (exponent, excess) = split(subnormal.select(x * two_to::<T>(lift), x));
        Self::new(exponent - subnormal.select(real::<T>(lift.into()), T::ZERO), excess)
    }

    /// The pair must be normal.
    #[inline(always)]
    fn of_pair(x: Pair<M, T>) -> Self {
        let (exponent, excess) = split(x.high);
        // Halved apart, since the greatest exponent has no normal inverse.
        let low = x.low * power_of_two(-exponent + T::ONE) * real::<T>(0.5);
        let excess = Pair::ordered_sum(excess, low);
        let Self { u, .. } = Self::new(exponent, excess.high);
        let root_of_slope = u.high.mul_add(real::<T>(-0.5), T::ONE);
        Self { exponent, u: u.nudged(excess.low * root_of_slope * root_of_slope) }
    }

    #[inline(always)]
    fn with_exponent(self, series: Pair<M, T>) -> Pair<M, T> {
        let sum = Pair::ordered_sum(self.exponent * T::LN_2[0], series.high);
        sum.nudged(self.exponent.mul_add(T::LN_2[1], series.low))
    }

    /// The logarithm, with some bits to spare.
    #[inline(always)]
    fn ln(self) -> Pair<M, T> {
        let Pair { high, low } = self.u;
        let square = high * high;
        self.with_exponent(Pair { high, low: (high * square).mul_add(polynomial(square, T::LOG), low) })
    }
}

/// The first step of a logarithm of the magnitude.
#[inline(always)]
pub(crate) fn reduce_logarithm<M: Machine, T: Real>(x: V<M, T>) -> Lanes<M, T> {
    let Reduced { exponent, u } = Reduced::of(x.abs());
    (exponent, u.high, u.low)
}

impl<M: Machine, T: Real> From<Lanes<M, T>> for Reduced<M, T> {
    #[inline(always)]
    fn from((exponent, high, low): Lanes<M, T>) -> Self {
        Self { exponent, u: Pair { high, low } }
    }
}

/// The logarithm of a positive number, fine enough to be multiplied up to the greatest argument of `exp`.
#[inline(always)]
pub(crate) fn fine_ln<M: Machine, T: Real>(reduced: Lanes<M, T>) -> (V<M, T>, V<M, T>) {
    let reduced = Reduced::from(reduced);
    let square = reduced.u * reduced.u;
    let rest = square.high * polynomial(square.high, T::LOG_FINE);
    let fifth = Pair::constant(T::EIGHTIETH).plus_lesser(Pair::of(rest));
    let third = Pair::constant(T::TWELFTH).plus_lesser(square * fifth);
    let Pair { high, low } = reduced.with_exponent(reduced.u.plus_lesser(square * reduced.u * third)).normalised();
    (high, low)
}

/// `logarithm` where `x` is positive and finite, and what any logarithm of `x` is elsewhere.
#[inline(always)]
pub(super) fn within_domain<M: Machine, T: Real>(x: V<M, T>, logarithm: V<M, T>) -> V<M, T> {
    let positive = x.lt(T::INFINITY).select(logarithm, x);
    let other = x.eq(T::ZERO).select(word::<T>(T::INFINITY.negated().to_word()), word::<T>(T::NAN.to_word()));
    x.gt(T::ZERO).select(positive.bits::<T::Word>(), other).bits()
}

#[inline(always)]
pub(crate) fn ln<M: Machine, T: Real>(x: V<M, T>, reduced: Lanes<M, T>) -> V<M, T> {
    within_domain(x, Reduced::from(reduced).ln().rounded())
}

#[inline(always)]
pub(crate) fn log2<M: Machine, T: Real>(x: V<M, T>, reduced: Lanes<M, T>) -> V<M, T> {
    within_domain(x, (Reduced::from(reduced).ln() * Pair::constant(T::LOG2_E)).rounded())
}

#[inline(always)]
pub(crate) fn log10<M: Machine, T: Real>(x: V<M, T>, reduced: Lanes<M, T>) -> V<M, T> {
    within_domain(x, (Reduced::from(reduced).ln() * Pair::constant(T::LOG10_E)).rounded())
}

#[inline(always)]
pub(crate) fn log1p<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let sum = Pair::sum(T::ONE, x);
    let negligible = x.abs().lt(tiny::<T>().times(tiny()));
    within_domain(sum.high, negligible.select(x, Reduced::of_pair(sum).ln().rounded()))
}

/// As in pyarrow, zero has the logarithm -∞ in any base but zero and below.
#[inline(always)]
pub(crate) fn logb<M: Machine, T: Real>(x: V<M, T>, base: V<M, T>) -> V<M, T> {
    let (above, below) = (Reduced::of(x).ln().normalised(), Reduced::of(base).ln().normalised());
    let rough = within_domain(x, above.high) / within_domain(base, below.high);
    let ordinary = rough.abs().gt(T::ZERO) & rough.abs().lt(T::INFINITY);
    let special = (x.eq(T::ZERO) & !base.le(T::ZERO)).select(T::INFINITY.negated(), rough);
    ordinary.select((above / below).rounded(), special).canonical()
}

/// `ln(x + sqrt(x² + addend))` for an `x` that is not negative. Where it is large, that is `ln 2x`.
#[inline(always)]
fn area<M: Machine, T: Real>(x: V<M, T>, addend: T) -> V<M, T> {
    let large = x.gt(T::ONE.over(tiny()));
    let root = (Pair::product(x, x) + Pair::of(addend)).normalised().sqrt();
    let Reduced { exponent, u } = Reduced::of_pair(Pair::select(large, Pair::of(x), (root + Pair::of(x)).normalised()));
    x.lt(T::INFINITY).select(Reduced { exponent: exponent + large.count::<T>(), u }.ln().rounded(), x)
}

#[inline(always)]
pub(crate) fn asinh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    x.abs().lt(tiny::<T>()).select(x, times_sign(area(x.abs(), T::ONE), x)).canonical()
}

#[inline(always)]
pub(crate) fn acosh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    x.ge(T::ONE).select(area(x, T::ONE.negated()), T::NAN).canonical()
}

/// `ln((1 + x) / (1 - x)) / 2`
#[inline(always)]
pub(crate) fn atanh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let magnitude = x.abs();
    let ratio = Pair::ordered_sum(T::ONE, magnitude) / Pair::ordered_sum(T::ONE, -magnitude);
    let inside = Reduced::of_pair(ratio.normalised()).ln().rounded() * real::<T>(0.5);
    let result = magnitude.lt(T::ONE).select(inside, magnitude.eq(T::ONE).select(T::INFINITY, T::NAN));
    magnitude.lt(tiny::<T>()).select(x, times_sign(result, x)).canonical()
}
