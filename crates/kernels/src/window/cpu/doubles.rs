//! Rounds a block's sums and quotients in vector loops, by writing each sum as two doubles.

use super::Block;

#[inline(always)]
pub fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// An integer below 2^52 as a double. Before AVX-512 there is no instruction for it.
#[inline(always)]
pub fn to_double(integer: u64) -> f64 {
    f64::from_bits(power_of_two(52).to_bits() | integer) - power_of_two(52)
}

/// Whether sums that count in this power of two, and their quotients by up to `divisor`, are rounded rightly here.
/// Divisors must be short, no quotient subnormal, and each unit a double.
#[inline(always)]
pub fn can_round(lowest_bit: i32, divisor: u64) -> bool {
    divisor < 1 << 34 && (f64::MIN_EXP + 34..f64::MAX_EXP - 104).contains(&lowest_bit)
}

/// A sum for each row of a block.
pub trait Split {
    /// A sum as two integers that do not overlap and span at most 104 bits, and the power of two that they count in.
    fn split(&self, place: usize, lowest_bit: i32) -> (f64, f64, f64);

    #[inline(always)]
    fn round(&self, lowest_bit: i32, results: &mut Block) {
        for (place, result) in results.iter_mut().enumerate() {
            let (upper, lower, unit) = self.split(place, lowest_bit);
            *result = ((upper + lower) * unit).to_bits();
        }
    }

    /// Divides each by its divisor times `factor`. A divisor of zero gives junk.
    #[inline(always)]
    fn divide(&self, lowest_bit: i32, (divisors, factor): (&Block, u64), results: &mut Block) {
        for (place, (result, &divisor)) in results.iter_mut().zip(divisors).enumerate() {
            let ((upper, lower, unit), divisor) = (self.split(place, lowest_bit), to_double(divisor) * factor as f64);
            let sum = upper + lower;
            let estimate = sum / divisor;
            // This is exact. Dividing it can be inexact, but lands on a tie only when the quotient is one.
            let remainder = (-estimate).mul_add(divisor, sum) + (lower - (sum - upper));
            *result = ((estimate + remainder / divisor) * unit).to_bits();
        }
    }
}
