//! The exponential, and the hyperbolic functions made from it.

use twinarrow_ir::{Machine, V};

use super::pair::Pair;
use super::{Lanes, Real, at_least, at_most, polynomial, power_of_two, real, rounder, times_sign, tiny};

/// Past this many doublings, adding 1 changes nothing.
const DOUBLINGS_PAST_ONE: f64 = 80.0;

/// An argument as `doublings * ln 2 + rest`.
#[derive(Clone, Copy)]
struct Reduced<M: Machine, T: Real> {
    doublings: V<M, T>,
    rest: Pair<M, T>,
}

impl<M: Machine, T: Real> Reduced<M, T> {
    #[inline(always)]
    fn new(x: V<M, T>) -> Self {
        let x = at_least(at_most(x, beyond_range::<T>()), beyond_range::<T>().negated());
        let doublings = x.mul_add(T::LOG2_E[0], rounder::<T>(0)) - rounder::<T>(0);
        let high = doublings.mul_add(T::LN_2[0].negated(), x);
        Self { doublings, rest: Pair { high, low: doublings * T::LN_2[1].negated() } }
    }

    /// `e^rest - 1`, with some bits to spare.
    #[inline(always)]
    fn growth(self) -> Pair<M, T> {
        let Pair { high: r, low } = Pair::sum(self.rest.high, self.rest.low);
        let square = Pair::product(r, r);
        let tail = (r * square.high).mul_add(polynomial(r, T::EXP), low.mul_add(r, low));
        Pair::of(r).plus_lesser(square.scaled(real::<T>(0.5))).nudged(tail)
    }

    /// `2^-doublings`, or a stand-in where that is too small to matter.
    #[inline(always)]
    fn unit(self) -> V<M, T> {
        power_of_two(-at_most(self.doublings, real::<T>(DOUBLINGS_PAST_ONE)))
    }

    /// `(e^x - 1) / 2^doublings`
    #[inline(always)]
    fn less_one(self) -> Pair<M, T> {
        Pair::sum(T::ONE, -self.unit()).plus_lesser(self.growth())
    }

    /// `(e^x + sign * e^-x) / 2` for an `x` that is not negative.
    #[inline(always)]
    fn mean_with_inverse(self, sign: T) -> V<M, T> {
        let rising = Pair::of(T::ONE).plus_lesser(self.growth()).normalised();
        let unit = at_least(self.unit(), tiny::<T>());
        let falling = Pair::of(unit * unit * sign) / rising;
        doubled(rising.plus_lesser(falling).rounded(), self.doublings - T::ONE)
    }
}

/// An argument whose exponential overflows, while that of its negative underflows.
#[inline(always)]
fn beyond_range<T: Real>() -> T {
    T::from_u64(T::BIAS.into())
}

/// `x * 2^doublings`. Two factors reach both the subnormals and infinity.
#[inline(always)]
fn doubled<M: Machine, T: Real>(x: V<M, T>, doublings: V<M, T>) -> V<M, T> {
    let both = (doublings + rounder::<T>(2 * T::BIAS)).bits::<T::Word>();
    let first = both >> 1;
    x * (first << T::FRACTION_BITS).bits::<T>() * ((both - first) << T::FRACTION_BITS).bits::<T>()
}

/// The first step of [`exp`].
#[inline(always)]
pub(crate) fn reduce_exponent<M: Machine, T: Real>(x: V<M, T>) -> Lanes<M, T> {
    let Reduced { doublings, rest } = Reduced::new(x);
    (doublings, rest.high, rest.low)
}

#[inline(always)]
pub(super) fn reduce_pair<M: Machine, T: Real>(x: Pair<M, T>) -> Lanes<M, T> {
    let (doublings, high, low) = reduce_exponent(x.high);
    (doublings, high, low + x.high.abs().lt(beyond_range::<T>()).select(x.low, T::ZERO))
}

#[inline(always)]
pub(crate) fn exp<M: Machine, T: Real>((doublings, high, low): Lanes<M, T>) -> V<M, T> {
    let r = high + low;
    let curve = r.mul_add(polynomial(r, T::EXP), real::<T>(0.5));
    doubled(Pair::ordered_sum(T::ONE, high).nudged((r * r).mul_add(curve, low)).rounded(), doublings).canonical()
}

#[inline(always)]
pub(crate) fn expm1<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let reduced = Reduced::new(at_least(x, real::<T>(-DOUBLINGS_PAST_ONE / 2.0)));
    x.eq(T::ZERO).select(x, doubled(reduced.less_one().rounded(), reduced.doublings)).canonical()
}

#[inline(always)]
pub(crate) fn sinh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let magnitude = Reduced::new(x.abs()).mean_with_inverse(T::ONE.negated());
    x.abs().lt(tiny::<T>()).select(x, times_sign(magnitude, x)).canonical()
}

#[inline(always)]
pub(crate) fn cosh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    Reduced::new(x.abs()).mean_with_inverse(T::ONE).canonical()
}

/// `(e^2x - 1) / (e^2x + 1)`
#[inline(always)]
pub(crate) fn tanh<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let reduced = Reduced::new(x.abs() + x.abs());
    let above = reduced.less_one();
    let below = (above + Pair::of(reduced.unit() + reduced.unit())).normalised();
    x.abs().lt(tiny::<T>()).select(x, times_sign((above / below).rounded(), x)).canonical()
}
