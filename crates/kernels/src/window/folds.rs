//! What scans compute.

use arrow_schema::DataType;
use twinarrow_ir::{Machine, Native, Type, V, Var, Wide};

use super::cpu::Block;
use super::frame::Word;
use super::job::element;
use super::scan::Fold;
use super::walk::Outcome;
use crate::exact::{Format, Leading};

/// Declares a fold whose state is the value itself.
macro_rules! plain_fold {
    ($(#[$doc:meta])* $name:ident, $empty:expr, |$earlier:pat_param, $later:ident| $combined:expr $(, $setting:item)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Hash)]
        pub struct $name;

        impl Fold<1> for $name {
            const EMPTY: [u64; 1] = [$empty];
            $($setting)?

            #[inline(always)]
            fn lift<M: Machine>(self, word: Word<M>) -> [Word<M>; 1] {
                [word]
            }

            #[inline(always)]
            fn combine<M: Machine>(self, [$earlier]: [Word<M>; 1], [$later]: [Word<M>; 1]) -> [Word<M>; 1] {
                [$combined]
            }

            #[inline(always)]
            fn finish<M: Machine>(self, [word]: [Word<M>; 1]) -> Outcome<M> {
                Outcome::of(word)
            }
        }
    };
}

plain_fold!(WrappingSum, 0, |earlier, later| earlier + later);
plain_fold!(WrappingProduct, 1, |earlier, later| earlier * later);
plain_fold!(
    /// The last value that is not null.
    Latest, 0, |_, later| later, const FORGETS: bool = true;
);

/// The least or greatest value, as the greatest of keys. `-0.0` is below `0.0`.
#[derive(Clone, Copy, Hash)]
pub struct Extreme {
    /// Keys start at the top of a word, so that one loop serves every type.
    spare_bits: u32,
    flipped: u64,
    /// The bits of a float's magnitude, which order the other way when it is negative. None for an integer.
    magnitude: u64,
    /// The greatest magnitude that is not a NaN, and the NaN that results are.
    infinity: u64,
    nan: u64,
    key_of_nan: u64,
    yields_keys: bool,
}

impl Extreme {
    /// One that ignores NaN.
    pub fn new(data_type: &DataType, greatest: bool) -> Self {
        let (element, format) = (element(data_type), Format::of(data_type));
        let spare_bits = 64 - 8 * element.bytes() as u32;
        let sign = u64::from(element.is_signed() || format.is_some()) << 63;
        Self {
            spare_bits,
            flipped: if greatest { sign } else { !sign },
            magnitude: format.map_or(0, |_| u64::MAX >> 1 >> spare_bits << spare_bits),
            infinity: format.map_or(0, |format| format.infinity() << spare_bits),
            nan: format.map_or(0, Format::nan),
            key_of_nan: 0,
            yields_keys: false,
        }
    }

    /// One in which a NaN wins, and whose results are keys for [`value`](Self::value).
    pub fn keyed(self) -> Self {
        Self { key_of_nan: u64::MAX, yields_keys: true, ..self }
    }

    /// The value that loses to every other.
    pub fn loser(self) -> u64 {
        self.value::<Native>(V::lit(self.magnitude - self.infinity)).get()
    }

    #[inline(always)]
    pub fn value<M: Machine>(self, key: Word<M>) -> Word<M> {
        let bits = self.mirrored(key ^ self.flipped);
        self.is_nan(bits).select(self.nan, bits >> self.spare_bits)
    }

    #[inline(always)]
    fn mirrored<M: Machine>(self, bits: Word<M>) -> Word<M> {
        bits ^ ((bits.cast::<i64>() >> 63).cast::<u64>() & self.magnitude)
    }

    #[inline(always)]
    fn is_nan<M: Machine>(self, bits: Word<M>) -> V<M, bool> {
        (bits & self.magnitude).gt(self.infinity)
    }
}

impl Fold<1> for Extreme {
    const EMPTY: [u64; 1] = [0];

    #[inline(always)]
    fn lift<M: Machine>(self, word: Word<M>) -> [Word<M>; 1] {
        let bits = word << self.spare_bits;
        [self.is_nan(bits).select(self.key_of_nan, self.mirrored(bits) ^ self.flipped)]
    }

    #[inline(always)]
    fn combine<M: Machine>(self, [earlier]: [Word<M>; 1], [later]: [Word<M>; 1]) -> [Word<M>; 1] {
        [earlier.max(later)]
    }

    #[inline(always)]
    fn finish<M: Machine>(self, [key]: [Word<M>; 1]) -> Outcome<M> {
        Outcome::of(if self.yields_keys { key } else { self.value(key) })
    }
}

/// Flags of a product. The sign is the only one that a second factor can undo.
const NEGATIVE: u64 = 1;
const ZERO: u64 = 2;
const INFINITE: u64 = 4;

#[inline(always)]
fn multiply_flags<M: Machine>(a: Word<M>, b: Word<M>) -> Word<M> {
    (a | b) ^ (a & b & NEGATIVE)
}

/// A product of integers as a magnitude and flags, which fails where it does not fit this type.
#[derive(Clone, Copy, Hash)]
pub struct CheckedProduct(pub Type);

impl Fold<2> for CheckedProduct {
    const EMPTY: [u64; 2] = [1, 0];

    #[inline(always)]
    fn lift<M: Machine>(self, word: Word<M>) -> [Word<M>; 2] {
        let negative = word.cast::<i64>().lt(0) & self.0.is_signed();
        [negative.select(-word, word), negative.count::<u64>() | word.eq(0).select(ZERO, 0)]
    }

    #[inline(always)]
    fn combine<M: Machine>(self, [a, a_flags]: [Word<M>; 2], [b, b_flags]: [Word<M>; 2]) -> [Word<M>; 2] {
        [a * b, multiply_flags(a_flags, b_flags) | a.mul_high(b).ne(0).select(INFINITE, 0)]
    }

    #[inline(always)]
    fn finish<M: Machine>(self, [magnitude, flags]: [Word<M>; 2]) -> Outcome<M> {
        let greatest = u64::MAX >> (64 - 8 * self.0.bytes() + usize::from(self.0.is_signed()));
        let failed = (flags & (ZERO | INFINITE)).eq(INFINITE) | magnitude.gt((flags & NEGATIVE) + greatest);
        Outcome { failed, ..Outcome::of((flags & NEGATIVE).ne(0).select(-magnitude, magnitude)) }
    }
}

/// A product of floats as 128 leading bits, an exponent that never overflows, and flags. NaN is zero times infinity.
#[derive(Clone, Copy, Hash)]
pub struct FloatProduct(pub Format);

impl Fold<4> for FloatProduct {
    const EMPTY: [u64; 4] = [0, 1 << 63, 0, 0];
    const IS_SLOW: bool = true;

    #[inline(always)]
    fn lift<M: Machine>(self, word: Word<M>) -> [Word<M>; 4] {
        let (format, float) = (self.0, self.0.unpack(word));
        let (zeros, flags) = (Var::new(64 - format.digits()), Var::new(float.is_negative.count::<u64>()));
        (float.is_special | (float.digits >> (format.digits() - 1)).eq(0)).then(
            #[inline(always)]
            || {
                let special = float.is_special.select(float.is_nan().select(ZERO | INFINITE, INFINITE), 0);
                flags.set(flags.get() | float.digits.eq(0).select(ZERO, special));
                zeros.set(float.digits.leading_zeros());
            },
        );
        let exponent = format.lowest_bit(float.exponent) + 63 - zeros.get().cast::<i32>();
        [V::lit(0), float.digits << zeros.get(), exponent.cast(), flags.get()]
    }

    #[inline(always)]
    fn combine<M: Machine>(self, a: [Word<M>; 4], b: [Word<M>; 4]) -> [Word<M>; 4] {
        let [left, right] = [a[0].mul_high(b[1]), a[1].mul_high(b[0])].map(Wide::from_u64);
        let product = Wide::unsigned_product(a[1], b[1]) + left + right;
        let Wide { low, high } = Wide::select(product.is_negative(), product, product + product);
        [low, high, a[2] + b[2] + (product.high >> 63), multiply_flags(a[3], b[3])]
    }

    #[inline(always)]
    fn finish<M: Machine>(self, [low, high, exponent, flags]: [Word<M>; 4]) -> Outcome<M> {
        let (format, kind) = (self.0, flags & (ZERO | INFINITE));
        let exponent = exponent.cast::<i64>().max(i16::MIN as i64).min(i16::MAX as i64).cast();
        let finite = format.round(Leading { digits: Wide { low, high }, inexact: V::lit(false), exponent });
        let magnitude = kind.eq(0).select(finite, kind.eq(ZERO).select(0, format.infinity()));
        let signed = format.with_sign(magnitude, (flags & NEGATIVE).ne(0));
        Outcome::of(kind.eq(ZERO | INFINITE).select(format.nan(), signed))
    }

    #[inline(always)]
    fn fold_pair(self, states: [[u64; 4]; 2], words: &mut [Block; 2], finishes: bool) -> Option<[[u64; 4]; 2]> {
        self.multiply_pair(states, words, finishes)
    }
}
