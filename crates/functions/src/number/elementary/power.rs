//! Powers and norms.

use twinarrow_ir::{Machine, V};

use super::exp::reduce_pair;
use super::log::within_domain;
use super::pair::Pair;
use super::{Lanes, Real, normaliser, real, times_sign};

/// The reduced argument of `exp` that gives a power's magnitude, from the [`fine_ln`](super::log::fine_ln) of the base.
#[inline(always)]
pub(crate) fn reduce_power<M: Machine, T: Real>(
    base: V<M, T>,
    exponent: V<M, T>,
    (high, low): (V<M, T>, V<M, T>),
) -> Lanes<M, T> {
    reduce_pair(Pair { high: within_domain(base.abs(), high), low }.times(exponent))
}

/// Gives a power its sign and its special values. A square is the rounded product, so a caller that knows the exponent
/// to be 2 may multiply instead.
#[inline(always)]
pub(crate) fn power<M: Machine, T: Real>(base: V<M, T>, exponent: V<M, T>, magnitude: V<M, T>) -> V<M, T> {
    let half = exponent * real::<T>(0.5);
    let whole = exponent.trunc().eq(exponent);
    let magnitude = (whole & base.abs().eq(T::ONE)).select(T::ONE, magnitude);
    let signed = (whole & half.trunc().ne(half)).select(times_sign(magnitude, base), magnitude);
    let complex = !whole & base.lt(T::ZERO) & base.gt(T::INFINITY.negated());
    let result = exponent.eq(real::<T>(2.0)).select(base * base, complex.select(T::NAN, signed));
    (exponent.eq(T::ZERO) | base.eq(T::ONE)).select(T::ONE, result).canonical()
}

#[inline(always)]
pub(crate) fn hypot<M: Machine, T: Real>(x: V<M, T>, y: V<M, T>) -> V<M, T> {
    let swap = x.abs().lt(y.abs());
    let (long, short) = (swap.select(y, x).abs(), swap.select(x, y).abs());
    let scale = normaliser(long);
    let (a, b) = (long * scale, short * scale);
    let norm = Pair::product(a, a).plus_lesser(Pair::product(b, b)).sqrt().rounded() / scale;
    (long.eq(T::INFINITY) | short.eq(T::INFINITY)).select(T::INFINITY, norm).canonical()
}
