//! Takes floats of any width apart, and rounds long numbers to them, with integer arithmetic alone.

use arrow_schema::DataType;
use twinarrow_ir::soft::{Soft, Unrounded};
use twinarrow_ir::{Float, Machine, V, Wide};

use super::Word;

/// The layout of a float's bits. It is a value, not a type, so that one loop serves all widths.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    fraction_bits: u32,
    bias: u32,
    sign_bit: u32,
}

/// `digits` times a power of two. An infinity or a NaN is taken apart like any other float.
#[derive(Clone, Copy)]
pub struct Unpacked<M: Machine> {
    pub digits: Word<M>,
    /// Biased, and 1 for a subnormal.
    pub exponent: Word<M>,
    pub is_negative: V<M, bool>,
    pub is_special: V<M, bool>,
}

impl<M: Machine> Unpacked<M> {
    /// Of one that is special.
    #[inline(always)]
    pub fn is_nan(self) -> V<M, bool> {
        (self.digits & (self.digits - 1)).ne(0)
    }
}

impl Format {
    pub const HALF: Self = Self { fraction_bits: 10, bias: 15, sign_bit: 15 };
    pub const DOUBLE: Self = Self::new::<f64>();

    pub const fn new<F: Float>() -> Self {
        Self { fraction_bits: F::FRACTION_BITS, bias: F::BIAS, sign_bit: 8 * size_of::<F>() as u32 - 1 }
    }

    pub fn of(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Float16 => Some(Self::HALF),
            DataType::Float32 => Some(Self::new::<f32>()),
            DataType::Float64 => Some(Self::DOUBLE),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn bias(self) -> u32 {
        self.bias
    }

    #[inline(always)]
    pub fn digits(self) -> u32 {
        self.fraction_bits + 1
    }

    #[inline(always)]
    pub fn one(self) -> u64 {
        u64::from(self.bias) << self.fraction_bits
    }

    #[inline(always)]
    pub fn infinity(self) -> u64 {
        u64::from(2 * self.bias + 1) << self.fraction_bits
    }

    #[inline(always)]
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    #[inline(always)]
    pub fn with_sign<M: Machine>(self, magnitude: Word<M>, is_negative: V<M, bool>) -> Word<M> {
        magnitude | (is_negative.count::<u64>() << self.sign_bit)
    }

    #[inline(always)]
    pub fn unpack<M: Machine>(self, bits: Word<M>) -> Unpacked<M> {
        let magnitude = bits & ((1 << self.sign_bit) - 1);
        let exponent = magnitude >> self.fraction_bits;
        let exponent = exponent + exponent.eq(0).count::<u64>();
        Unpacked {
            digits: magnitude - ((exponent - 1) << self.fraction_bits),
            exponent,
            is_negative: bits.ne(magnitude),
            is_special: magnitude.ge(self.infinity()),
        }
    }

    /// The power of two that the digits of a float with this biased exponent count in.
    #[inline(always)]
    pub fn lowest_bit<M: Machine>(self, exponent: Word<M>) -> V<M, i32> {
        (exponent.cast::<u32>() - (self.bias + self.fraction_bits)).cast()
    }

    /// The bits of the nearest float, with ties to even.
    #[inline(always)]
    pub fn round<M: Machine>(self, Leading { digits, inexact, exponent }: Leading<M>) -> Word<M> {
        let sticky = (digits.high & 1) | (digits.low.ne(0) | inexact).count::<u64>();
        let number = Unrounded { exponent, significand: (digits.high >> 1) | sticky };
        match self.bias {
            f64::BIAS => Soft::<M, f64>::round(number),
            f32::BIAS => Soft::<M, f32>::round(number),
            _ => self.round_short(number),
        }
    }

    /// Its digits are those of the subnormal double that has as many.
    #[inline(always)]
    fn round_short<M: Machine>(self, number: Unrounded<M>) -> Word<M> {
        let base = number.exponent + (self.bias as i32 - 1);
        let exponent = base.min(0) + (f64::MIN_EXP - f64::MANTISSA_DIGITS as i32 + self.fraction_bits as i32);
        let digits = Soft::<M, f64>::round(Unrounded { exponent, ..number });
        ((base.max(0).cast::<u64>() << self.fraction_bits) + digits).min(self.infinity())
    }
}

/// The first 128 bits of a positive number, the first of which is worth `2^exponent`.
#[derive(Clone, Copy)]
pub struct Leading<M: Machine> {
    pub digits: Wide<M>,
    /// Whether any later bit is set.
    pub inexact: V<M, bool>,
    pub exponent: V<M, i32>,
}

impl<M: Machine> Leading<M> {
    /// Enough of the quotient to round it, given the divisor's [`reciprocal`].
    #[inline(always)]
    pub fn divided(self, divisor: Word<M>, reciprocal: Word<M>) -> Self {
        let Wide { low, high } = self.digits;
        let (zeros, half) = (divisor.leading_zeros(), Wide { low: (high << 63) | (low >> 1), high: high >> 1 });
        let (quotient, remainder) = divide_words(half, divisor << zeros, reciprocal);
        let short = (!quotient >> 63).cast::<u32>();
        Self {
            digits: Wide { low: V::lit(0), high: quotient << short },
            inexact: self.inexact | (low & 1).ne(0) | remainder.ne(0),
            exponent: self.exponent + (zeros - short - 63).cast::<i32>(),
        }
    }
}

/// The quotient and remainder of two words by a greater one whose top bit is set, given its [`reciprocal`].
///
/// Möller and Granlund's estimate is one too large, right, or one too small.
#[inline(always)]
pub fn divide_words<M: Machine>(dividend: Wide<M>, divisor: Word<M>, reciprocal: Word<M>) -> (Word<M>, Word<M>) {
    let estimate = Wide::unsigned_product(reciprocal, dividend.high) + dividend;
    let remainder = dividend.low - (estimate.high + 1) * divisor;
    let too_large = remainder.gt(estimate.low);
    let remainder = remainder + too_large.select(divisor, 0);
    let too_small = remainder.ge(divisor);
    let quotient = estimate.high + (!too_large).count::<u64>() + too_small.count::<u64>();
    (quotient, remainder - too_small.select(divisor, 0))
}

/// `(2^128 - 1) / d - 2^64`, where `d` is a positive `divisor` moved to the top of its word.
///
/// Each of Möller and Granlund's Newton steps about doubles the good bits: 11, 21, 34, then all but the last.
#[inline(always)]
pub fn reciprocal<M: Machine>(divisor: Word<M>) -> Word<M> {
    let d = divisor << divisor.leading_zeros();
    let (head, odd) = ((d >> 24) + 1, d & 1);
    let v = (V::lit(0x7fd00u32) / (d >> 55).cast::<u32>()).cast::<u64>();
    let v = (v << 11) - ((v * v * head) >> 40) - 1;
    let v = (v << 13) + ((v * (V::lit(1 << 60) - v * head)) >> 47);
    let error = ((v >> 1) & -odd) - v * ((d >> 1) + odd);
    let v = (v << 31) + (v.mul_high(error) >> 1);
    v - (Wide::unsigned_product(v, d) + Wide::from_u64(d)).high - d
}

#[cfg(test)]
mod tests {
    use twinarrow_ir::Native;

    use super::*;

    #[test]
    fn divides_by_divisors_of_every_length() {
        let words = || std::iter::successors(Some(u64::MAX), |word| Some(word.wrapping_mul(0x2545_f491_4f6c_dd1d) ^ 1));
        let divisors =
            words().take(200).chain([1 << 63]).flat_map(|word| (0..64).map(move |by| (word | 1 << 63) >> by));
        for (divisor, word) in divisors.zip(words()) {
            let digits = u128::from(word | 1 << 63) << 64 | u128::from(word % 3 * (word >> 2));
            let number =
                Leading::<Native> { digits: Wide::lit(digits as i128), inexact: V::lit(false), exponent: V::lit(0) };
            let quotient = number.divided(V::lit(divisor), reciprocal(V::lit(divisor)));
            let twice = 2 * u128::from(divisor << divisor.leading_zeros());
            let expected = (digits / twice) as u64;
            assert_eq!(quotient.digits.high.get(), expected << expected.leading_zeros());
            assert_eq!(quotient.inexact.get(), !digits.is_multiple_of(twice));
        }
    }
}
