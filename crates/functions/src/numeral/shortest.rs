//! The fewest digits that read back as a float, by Giulietti's Schubfach method.

use twinarrow_ir::{Machine, V, Wide};

use super::float::{Format, least_unit};
use super::powers::{Powers, binary_exponent, scaled};

/// The place that marks an infinity, whose digits are zero, or a NaN.
pub(super) const NOT_FINITE: i32 = i32::MAX;

/// Whether a float is negative, its digits, which may end in zeros, and the power of ten of the last.
#[inline(always)]
pub(super) fn shortest<M: Machine>(
    bits: V<M, u64>,
    format: Format<M>,
    powers: V<M, u64>,
) -> (V<M, bool>, V<M, u64>, V<M, i32>) {
    const FIXED_POINT: f64 = (1 << 22) as f64;
    const LOG10_2: i32 = (std::f64::consts::LOG10_2 * FIXED_POINT) as i32;
    const LOG10_FOUR_THIRDS: i32 = (0.124_938_736_608_3 * FIXED_POINT) as i32;

    let (hidden, greatest) = (V::lit(1u64) << format.0, (V::lit(1u32) << format.1) - 1);
    let (fraction, biased) = (bits & (hidden - 1), (bits >> format.0).cast::<u32>() & greatest);
    let whole = fraction | biased.eq(0).select(0, hidden);
    let unit = least_unit(format) + biased.max(1).cast::<i32>() - 1;
    // Below a power of two, floats are twice as dense.
    let lopsided = fraction.eq(0) & biased.gt(1);
    // The numbers that round to this float span at least one step of this place, and less than ten.
    let place = (unit * LOG10_2 - lopsided.select(LOG10_FOUR_THIRDS, 0)) >> 22;
    let power = Powers::at(powers).leading(-place) + Wide::lit(1);
    let shift = (unit + binary_exponent(-place) + 1).cast::<u32>();

    // In quarters of a step. A bound reads back as this float only if ties go its way.
    let value = in_steps((whole * 4) << shift, power);
    let lower = in_steps((whole * 4 - 2 + lopsided.count::<u64>()) << shift, power) + (whole & 1);
    let upper = in_steps((whole * 4 + 2) << shift, power) - (whole & 1);
    let below = value >> 2;
    let nearer_above = (value & 3) + (below & 1);
    let takes_above = (below * 4 + 4).le(upper) & (lower.gt(below * 4) | nearer_above.gt(2));
    let round = upper / 40 * 10;
    let digits = (lower.le(round * 4) & below.ge(10)).select(round, below + takes_above.count::<u64>());

    let (finite, negative) = (biased.ne(greatest), (bits >> (format.0 + format.1)).ne(0));
    let digits = (finite & whole.ne(0)).select(digits, fraction);
    (negative, digits, finite.select(whole.eq(0).select(0, place), NOT_FINITE))
}

/// The high word of a product, made odd if a fraction was dropped.
#[inline(always)]
fn in_steps<M: Machine>(quarters: V<M, u64>, power: Wide<M>) -> V<M, u64> {
    let product = scaled(quarters, power);
    product.high | product.low.gt(1).count::<u64>()
}
