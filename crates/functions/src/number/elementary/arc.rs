//! The inverse circular functions, each as the direction of a point.

use std::f64::consts::SQRT_2;

use twinarrow_ir::{Machine, V};

use super::pair::Pair;
use super::{Real, at_least, at_most, normaliser, polynomial, real, times_sign, tiny};

/// The angle of a point of moderate size above the x axis. It lies at `-x` if `leftward`.
///
/// Turning the point by eighths of a circle brings its slope within tan π/8.
#[inline(always)]
fn direction<M: Machine, T: Real>(y: Pair<M, T>, x: Pair<M, T>, leftward: V<M, bool>) -> V<M, T> {
    let greatest_slope = real::<T>(SQRT_2 - 1.0);
    let (flat, steep) = (y.high.le(x.high * greatest_slope), x.high.le(y.high * greatest_slope));
    let rise = Pair::select(flat, y, Pair::select(steep, -x, y + -x));
    let run = Pair::select(flat, x, Pair::select(steep, y, y + x));
    let Pair { high: slope, low } = rise / run;
    let square = slope * slope;
    let tail = (slope * square).mul_add(polynomial(square, T::ATAN), (-low).mul_add(square, low));
    let rest = Pair { high: slope, low: tail };
    let quarters = flat.select(T::ZERO, steep.select(T::ONE, real::<T>(0.5)));
    let quarters = leftward.select(-quarters + real::<T>(2.0), quarters);
    Pair::constant(T::HALF_PI).times(quarters).plus_lesser(Pair::select(leftward, -rest, rest)).rounded()
}

/// `sqrt(1 - x²)`
#[inline(always)]
fn other_leg<M: Machine, T: Real>(x: V<M, T>) -> Pair<M, T> {
    Pair::of(T::ONE).plus_lesser(-Pair::product(x, x)).normalised().sqrt()
}

#[inline(always)]
pub(crate) fn asin<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    times_sign(direction(Pair::of(x.abs()), other_leg(x), V::lit(false)), x).canonical()
}

#[inline(always)]
pub(crate) fn acos<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    direction(other_leg(x), Pair::of(x.abs()), x.lt(T::ZERO)).canonical()
}

#[inline(always)]
pub(crate) fn atan<M: Machine, T: Real>(x: V<M, T>) -> V<M, T> {
    let vertical = T::ONE.over(tiny::<T>().times(tiny()));
    times_sign(direction(Pair::of(at_most(x.abs(), vertical)), Pair::of(T::ONE), V::lit(false)), x).canonical()
}

#[inline(always)]
pub(crate) fn atan2<M: Machine, T: Real>(y: V<M, T>, x: V<M, T>) -> V<M, T> {
    let (height, width) = (y.abs(), x.abs());
    let leftward = times_sign(V::lit(T::ONE), x).lt(T::ZERO);
    // An infinity has no scale: it becomes 1, and what is finite beside it becomes 0.
    let scale = normaliser(at_least(height, width));
    let rise = height.eq(T::INFINITY).select(T::ONE, height * scale);
    let run = (width.eq(T::INFINITY) | (height + width).eq(T::ZERO)).select(T::ONE, width * scale);
    let angle = direction(Pair::of(rise), Pair::of(run), leftward);
    // Scaling may have cost a subnormal slope some bits.
    let grazing = !leftward & rise.lt(run * tiny::<T>()) & width.gt(T::ZERO);
    times_sign(grazing.select(height / width, angle), y).canonical()
}
