//! The fewest digits that read back as a float, by Giulietti's Schubfach method.

use twinarrow_ir::{Machine, V, Var, Wide};

use super::figures::WORD;
use super::float::least_unit;
use super::powers::{Powers, binary_exponent, scaled};

/// The exponent that marks an infinity, whose first digit is zero, or a NaN.
pub(super) const NOT_FINITE: i32 = i32::MAX;

/// Whether a float is negative, the power of ten of its first digit, and 17 digits as one, eight and eight.
pub(super) type Scientific<M, Eight> = (V<M, bool>, V<M, i32>, (V<M, u32>, V<M, Eight>, V<M, Eight>));

#[inline(always)]
pub(super) fn shortest<M: Machine, const FRACTION: u32, const EXPONENT: u32>(
    bits: V<M, u64>,
    powers: V<M, u64>,
) -> Scientific<M, u32> {
    const FIXED_POINT: f64 = (1 << 22) as f64;
    const LOG10_2: i32 = (std::f64::consts::LOG10_2 * FIXED_POINT) as i32;
    const LOG10_FOUR_THIRDS: i32 = (0.124_938_736_608_3 * FIXED_POINT) as i32;

    let (hidden, greatest, powers) = (1u64 << FRACTION, (1u32 << EXPONENT) - 1, Powers::at(powers));
    let (fraction, biased) = (bits & (hidden - 1), (bits >> FRACTION).cast::<u32>() & greatest);
    let whole = fraction | biased.eq(0).select(0, hidden);
    let unit = biased.max(1).cast::<i32>() + (least_unit((FRACTION, EXPONENT)) - 1);
    // Below a power of two, floats are twice as dense.
    let lopsided = fraction.eq(0) & biased.gt(1);
    // The numbers that round to this float span at least one step of this place, and less than ten.
    let place = (unit * LOG10_2 - lopsided.select(LOG10_FOUR_THIRDS, 0)) >> 22;
    let power = powers.leading(-place) + Wide::lit(1);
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

    // A normal double has 16 or 17 digits here.
    let full = digits.ge(WORD * WORD);
    let (padded, exponent) = (Var::new(full.select(digits, digits * 10)), Var::new(place + full.select(16, 15)));
    digits.lt(WORD * WORD / 10).then(
        #[inline(always)]
        || {
            // The bit length gives the number of digits, or one fewer.
            let fewest = ((V::lit(64) - digits.leading_zeros()) * (LOG10_2 as u32)) >> 22;
            let count = fewest + digits.ge(powers.exact(fewest)).count::<u32>();
            padded.set(digits * powers.exact(V::lit(17) - count));
            exponent.set(place + count.cast::<i32>() - 1);
        },
    );
    (biased.eq(greatest) | whole.eq(0)).then(|| {
        padded.set(fraction.min(1) * (WORD * WORD));
        exponent.set(whole.eq(0).select(0, NOT_FINITE));
    });
    let upper = (padded.get() / WORD).cast::<u32>();
    let lower = padded.get().cast::<u32>() - upper * WORD as u32;
    ((bits >> (FRACTION + EXPONENT)).ne(0), exponent.get(), (upper / WORD as u32, upper % WORD as u32, lower))
}

/// The high word of a product, made odd if a fraction was dropped.
#[inline(always)]
fn in_steps<M: Machine>(quarters: V<M, u64>, power: Wide<M>) -> V<M, u64> {
    let product = scaled(quarters, power);
    product.high | product.low.gt(1).count::<u64>()
}
