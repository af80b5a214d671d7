//! Row logic between decimals and floats, rounded once, to nearest with ties to even.

use twinarrow_ir::{Float, Machine, V, Wide};

use super::quad::{Flagged, Quad, choose};
use super::wide::negated_if;

/// A power of ten as a numerator and a denominator.
type Fraction<M> = (Wide<M>, Wide<M>);

/// `value * up / down`, or zero and a flag if its magnitude is not below `limit`.
#[inline(always)]
pub(super) fn float_to_decimal<M: Machine>(value: V<M, f64>, (up, down): Fraction<M>, limit: Wide<M>) -> Flagged<M> {
    const HIDDEN_BIT: u64 = 1 << f64::FRACTION_BITS;
    let bits = value.bits::<u64>();
    let biased = ((bits >> f64::FRACTION_BITS) & 0x7ff).cast::<i32>();
    let significand = (bits & (HIDDEN_BIT - 1)) | biased.eq(0).select(0, HIDDEN_BIT);
    // Counts halves, so that the last bit says which way to round. Infinities and NaNs come out as too large.
    let exponent = biased.max(1) - (f64::BIAS + f64::FRACTION_BITS - 1) as i32;
    let product = Quad::product(Wide::from_u64(significand), up);
    let (scaled, shifted_out) = product.times_power_of_two(exponent);
    let (halves, remainder) = choose(down.eq(Wide::lit(1)), || (scaled.low(), V::lit(false)), || scaled.divide(down));
    let whole = Quad::from(halves).shifted_right(V::lit(1)).low();
    let round_up = (halves.low & 1).eq(1) & (shifted_out | remainder | (whole.low & 1).eq(1));
    let magnitude = whole + Wide::from_u64(round_up.count());
    let fits =
        (product.bit_length() + exponent).le(256) & scaled.high().unsigned_lt(down) & magnitude.unsigned_lt(limit);
    (Wide::select(fits, negated_if(bits.cast::<i64>().lt(0), magnitude), Wide::lit(0)), !fits)
}

/// `value * up / down`. `divisor` is `down / up` if a `T` holds that exactly, and zero if not.
#[inline(always)]
pub(super) fn decimal_to_float<M: Machine, T: Float>(
    value: Wide<M>,
    (up, down): Fraction<M>,
    divisor: V<M, T>,
) -> V<M, T> {
    let magnitude = value.abs();
    let both_exact = magnitude.unsigned_lt(Wide::lit(2 << T::FRACTION_BITS)) & divisor.ne(T::ZERO);
    let in_integers = || {
        let dividend = Quad::product(magnitude, up);
        // The quotient gets at least three bits more than a `T` keeps. The last stands for all that follow.
        let exponent = Quad::from(down).bit_length() - dividend.bit_length() + (T::FRACTION_BITS + 4) as i32;
        let (scaled, shifted_out) = dividend.times_power_of_two(exponent);
        let (quotient, remainder) = scaled.divide(down);
        let sticky = quotient.low | (shifted_out | remainder).count::<u64>();
        let unscale = (V::lit(f64::BIAS as i32) - exponent).cast::<u64>() << f64::FRACTION_BITS;
        // A double rounds in the first cast. A float is exact until the second.
        let float = (sticky.cast::<i64>().cast::<f64>() * unscale.bits::<f64>()).cast::<T>();
        value.is_negative().select(-float, float)
    };
    both_exact.choose(|| value.low.cast::<i64>().cast::<T>() / divisor, in_integers)
}

#[cfg(test)]
mod tests {
    use twinarrow_ir::Native;

    use super::super::wide::tests::decimals;
    use super::*;

    fn power_of_ten(exponent: i32) -> Fraction<Native> {
        let power = |exponent: i32| Wide::lit(10i128.pow(exponent.max(0) as u32));
        (power(exponent), power(-exponent))
    }

    #[test]
    fn a_decimal_becomes_the_float_that_its_text_parses_to() {
        for (digits, scale) in decimals(4).zip((-38..=38).cycle()) {
            let (text, value, fraction) = (format!("{digits}e{}", -scale), Wide::lit(digits), power_of_ten(-scale));
            assert_eq!(decimal_to_float(value, fraction, V::lit(0f64)).get(), text.parse::<f64>().unwrap(), "{text}");
            assert_eq!(decimal_to_float(value, fraction, V::lit(0f32)).get(), text.parse::<f32>().unwrap(), "{text}");
        }
    }

    fn convert(float: f64, scale: i32) -> Option<i128> {
        let (digits, misfit) = float_to_decimal(V::lit(float), power_of_ten(scale), Wide::lit(10i128.pow(38)));
        (!misfit.get()).then(|| digits.get())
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
