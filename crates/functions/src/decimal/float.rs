//! Row logic between decimals and floats, rounded once, to nearest with ties to even.

use twinarrow_ir::{Float, Machine, V, Var, repeat};

use super::long::{Long, LongVar};
use crate::number::remainder::significand_and_exponent;

/// A power of ten, and whether it divides rather than multiplies.
type Factor<M, const N: usize> = (Long<M, N>, V<M, bool>);

/// A factor as a numerator and a denominator.
#[inline(always)]
fn fraction<M: Machine, const N: usize>((power, divides): Factor<M, N>) -> [Long<M, N>; 2] {
    [Long::select(divides, Long::one(), power), Long::select(divides, power, Long::one())]
}

/// `value * factor`, or zero and a flag if its magnitude is not below `limit`. The work takes `W` words, twice `N`.
#[inline(always)]
pub(super) fn float_to_decimal<M: Machine, const N: usize, const W: usize>(
    value: V<M, f64>,
    factor: Factor<M, N>,
    limit: Long<M, N>,
) -> (Long<M, N>, V<M, bool>) {
    let ([up, down], (significand, biased)) = (fraction(factor), significand_and_exponent(value));
    // Counts halves, so that the last bit says which way to round. Infinities and NaNs come out as too large.
    let exponent = biased.cast::<i32>() - (f64::BIAS + f64::FRACTION_BITS - 1) as i32;
    let product = Long::<M, W>::product(up, Long([significand]));
    let (scaled, shifted_out) = product.times_power_of_two(exponent);
    let (halves, rest) = (LongVar::new(scaled), LongVar::new(Long::zero()));
    factor.1.then(|| {
        let (quotient, remainder) = scaled.divide(down.resized());
        halves.set(quotient);
        rest.set(remainder);
    });
    let whole = halves.get().shifted_right(V::lit(1));
    let round_up = halves.get().is_odd() & (shifted_out | !rest.get().is_zero() | whole.is_odd());
    let magnitude = whole + Long::from_word(round_up.count());
    let fits = (product.bit_length() + exponent).le(64 * W as i32) & magnitude.lt(limit.resized());
    (Long::select(fits, magnitude.resized().negated_if(value.bits::<i64>().lt(0)), Long::zero()), !fits)
}

/// `value * factor`. `divisor` is the factor's inverse if a `T` holds that exactly, and zero if not.
#[inline(always)]
pub(super) fn decimal_to_float<M: Machine, T: Float, const N: usize, const W: usize>(
    value: Long<M, N>,
    factor: Factor<M, N>,
    divisor: V<M, T>,
) -> V<M, T> {
    let bound = Long::from_word(V::lit(2 << T::FRACTION_BITS));
    let both_exact = (value + bound).lt(bound + bound) & divisor.ne(T::ZERO);
    let result = Var::new(value.0[0].cast::<i64>().cast::<T>() / divisor);
    (!both_exact).then(
        #[inline(always)]
        || result.set(to_float_in_integers::<M, T, N, W>(value, factor)),
    );
    result.get()
}

#[inline(never)]
fn to_float_in_integers<M: Machine, T: Float, const N: usize, const W: usize>(
    value: Long<M, N>,
    factor: Factor<M, N>,
) -> V<M, T> {
    let [up, down] = fraction(factor);
    let dividend = Long::<M, W>::product(value.abs(), up);
    // The quotient gets at least three bits more than a `T` keeps. The last stands for all that follow.
    let exponent = down.bit_length() - dividend.bit_length() + (T::FRACTION_BITS + 4) as i32;
    let (scaled, shifted_out) = dividend.times_power_of_two(exponent);
    let (quotient, rest) = scaled.divide(down.resized());
    let sticky = quotient.0[0] | (shifted_out | !rest.is_zero()).count::<u64>();
    let unscale = (V::lit(f64::BIAS as i32) - exponent).cast::<u64>() << f64::FRACTION_BITS;
    // A double rounds in the first cast. A float is exact until the second.
    let float = (sticky.cast::<i64>().cast::<f64>() * unscale.bits::<f64>()).cast::<T>();
    value.is_negative().select(-float, float)
}

/// `10^exponent` for any scale that a type can have. Its product with four words fits in eleven.
#[inline(always)]
fn far_factor<M: Machine>(exponent: V<M, i32>) -> Factor<M, 7> {
    let power = LongVar::new(Long::one());
    repeat(0, exponent.max(-exponent), 1, |_| power.set(Long::product(power.get(), Long([V::lit(10)]))));
    (power.get(), exponent.lt(0))
}

/// [`float_to_decimal`] for a scale past a decimal's own digits, which is rare enough to be slow.
#[inline(never)]
pub(super) fn float_to_far_decimal<M: Machine>(
    value: V<M, f64>,
    exponent: V<M, i32>,
    limit: Long<M, 4>,
) -> (Long<M, 4>, V<M, bool>) {
    let (digits, misfit) = float_to_decimal::<M, 7, 11>(value, far_factor(exponent), limit.resized());
    (digits.resized(), misfit)
}

/// The same for [`decimal_to_float`].
#[inline(never)]
pub(super) fn far_decimal_to_float<M: Machine, T: Float>(value: Long<M, 4>, exponent: V<M, i32>) -> V<M, T> {
    to_float_in_integers::<M, T, 7, 11>(value.abs().resized().negated_if(value.is_negative()), far_factor(exponent))
}

#[cfg(test)]
mod tests {
    use arrow_buffer::i256;
    use twinarrow_ir::Native;

    use super::super::wide::tests::decimals;
    use super::super::words::tests::long;
    use super::*;

    fn power_of_ten(exponent: i32) -> Factor<Native, 2> {
        (long(i256::from(10).wrapping_pow(exponent.unsigned_abs())), V::lit(exponent < 0))
    }

    #[test]
    fn a_decimal_becomes_the_float_that_its_text_parses_to() {
        for (digits, scale) in decimals(4).zip((-38..=38).cycle()) {
            let (text, value, fraction) =
                (format!("{digits}e{}", -scale), long(i256::from_i128(digits)), power_of_ten(-scale));
            assert_eq!(
                decimal_to_float::<_, _, 2, 4>(value, fraction, V::lit(0f64)).get(),
                text.parse::<f64>().unwrap(),
                "{text}"
            );
            assert_eq!(
                decimal_to_float::<_, _, 2, 4>(value, fraction, V::lit(0f32)).get(),
                text.parse::<f32>().unwrap(),
                "{text}"
            );
        }
    }

    fn convert(float: f64, scale: i32) -> Option<i128> {
        let (Long([low, high]), misfit) =
            float_to_decimal::<_, 2, 4>(V::lit(float), power_of_ten(scale), power_of_ten(38).0);
        (!misfit.get()).then(|| i128::from(high.get()) << 64 | i128::from(low.get()))
    }

    #[test]
    fn a_float_becomes_the_decimal_that_it_prints_as() {
        for ((digits, exponent), scale) in decimals(5).zip((-160..40).cycle()).zip((0..=38).cycle()) {
            let float = digits as f64 * 2f64.powi(exponent);
            let printed = format!("{float:.*}", scale as usize).replace('.', "").parse::<i128>().ok();
            assert_eq!(
                convert(float, scale),
                printed.filter(|digits| digits.unsigned_abs() < 10u128.pow(38)),
                "{float}"
            );
        }
    }

    #[test]
    fn extreme_floats_and_negative_scales() {
        assert_eq!(
            [f64::NAN, f64::INFINITY, f64::MIN, 5e-324].map(|float| convert(float, 0)),
            [None, None, None, Some(0)]
        );
        assert_eq!([250.0, 250.5, -350.0, 1e41].map(|float| convert(float, -2)), [Some(2), Some(3), Some(-4), None]);
    }
}
