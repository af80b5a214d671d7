//! The row logic of moments. Distances are from a rounded mean, so each formula corrects for their own mean.

use twinarrow_ir::{Machine, V};

type Double<M> = V<M, f64>;
type Three<M> = (Double<M>, Double<M>, Double<M>);
type Two<M> = (Double<M>, Double<M>);

/// Scaled distances are below `2^BITS`, and the largest is at least an eighth of that.
const BITS: i32 = 13;
/// The bits that a term keeps below the largest that it could be. Sums of so few take the quickest path.
const TERM_BITS: i32 = 80;

/// The power of two whose square scales the distances within this range. The square itself may not be a double.
#[inline(always)]
pub fn scale<M: Machine>(least: Double<M>, greatest: Double<M>) -> Double<M> {
    let range = (greatest - least).abs().bits::<u64>();
    let subnormal = V::lit(63 - 1074) - range.leading_zeros().cast::<i32>();
    let exponent = (range >> 52).eq(0).select(subnormal, (range >> 52).cast::<i32>() - 1023);
    let half = range.eq(0).select(0, (V::lit(BITS - 1) - exponent) >> 1);
    ((half + 1023).cast::<u64>() << 52).bits()
}

/// Scaling comes first, since the difference of the largest doubles is not one.
#[inline(always)]
pub fn distance<M: Machine>(value: Double<M>, mean: Double<M>, scale: Double<M>) -> Double<M> {
    value * scale * scale - mean * scale * scale
}

/// A product of `degree` distances, to [`TERM_BITS`]. Adding a constant rounds off what lies below its last place.
#[inline(always)]
fn term<M: Machine>(product: Double<M>, degree: i32) -> Double<M> {
    let small = f64::from_bits(((1023 + BITS * degree - TERM_BITS + 51) as u64) << 52);
    (product + 3.0 * small) - 3.0 * small
}

#[inline(always)]
pub fn powers<M: Machine>(x: Double<M>) -> (Two<M>, Two<M>) {
    let square = x * x;
    ((term(x, 1), term(square, 2)), (term(square * x, 3), term(square * square, 4)))
}

/// `x`, `y`, `xy`, `x²` and `y²`.
#[inline(always)]
pub fn cross_terms<M: Machine>(x: Double<M>, y: Double<M>) -> (Three<M>, Two<M>) {
    ((term(x, 1), term(y, 1), term(x * y, 2)), (term(x * x, 2), term(y * y, 2)))
}

/// The sum of products about the true means, from the sums of `x`, `y` and `xy`.
#[inline(always)]
fn centred<M: Machine>(n: Double<M>, (x, y, product): Three<M>) -> Double<M> {
    product - x * y / n
}

#[inline(always)]
pub fn skew<M: Machine>(count: V<M, u64>, (first, second, third): Three<M>, biased: V<M, bool>) -> Double<M> {
    let n = count.cast::<f64>();
    let (shift, variance) = (first / n, centred(n, (first, first, second)) / n);
    let moment = (third - shift * (second * 3.0 - shift * first * 2.0)) / n;
    let correction = biased.select(1.0, (n * (n - 1.0)).sqrt() / (n - 2.0));
    (correction * moment / (variance * variance.sqrt())).canonical()
}

#[inline(always)]
pub fn kurtosis<M: Machine>(
    count: V<M, u64>,
    ((first, second), (third, fourth)): (Two<M>, Two<M>),
    biased: V<M, bool>,
) -> Double<M> {
    let n = count.cast::<f64>();
    let (shift, variance) = (first / n, centred(n, (first, first, second)) / n);
    let moment = (fourth - shift * (third * 4.0 - shift * (second * 6.0 - shift * first * 3.0))) / n;
    let excess = moment / (variance * variance) - 3.0;
    biased.select(excess, ((n + 1.0) * excess + 6.0) * (n - 1.0) / ((n - 2.0) * (n - 3.0))).canonical()
}

#[inline(always)]
pub fn covariance<M: Machine>(
    count: V<M, u64>,
    sums: Three<M>,
    (x_scale, y_scale): Two<M>,
    ddof: V<M, i64>,
) -> Double<M> {
    let (n, scale) = (count.cast::<f64>(), x_scale * y_scale);
    (centred(n, sums) / (n - ddof.cast::<f64>()) / scale / scale).canonical()
}

#[inline(always)]
pub fn correlation<M: Machine>(count: V<M, u64>, sums: Three<M>, (x_squares, y_squares): Two<M>) -> Double<M> {
    let (n, (x, y, _)) = (count.cast::<f64>(), sums);
    let ratio = centred(n, sums) / (centred(n, (x, x, x_squares)) * centred(n, (y, y, y_squares))).sqrt();
    ratio.gt(1.0).select(1.0, ratio.lt(-1.0).select(-1.0, ratio)).canonical()
}
