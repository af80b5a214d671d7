//! Row logic on decimals of two words.

use twinarrow_ir::{Machine, V, Wide};

use super::MAX_DIGITS;
use super::quad::{Flagged, Quad, choose};

/// The least magnitude that no decimal has.
const LIMIT: i128 = 10i128.pow(MAX_DIGITS as u32);

#[inline(always)]
pub(crate) fn word_product<M: Machine>(a: V<M, i64>, b: V<M, i64>) -> Wide<M> {
    Wide::product(a, b)
}

/// `a * b + c`, and whether it has more than 38 digits.
#[inline(always)]
pub(super) fn multiply_add_checked<M: Machine>(a: Wide<M>, b: Wide<M>, c: Wide<M>) -> Flagged<M> {
    let (magnitude, negative) = (Quad::wide_product(a.abs(), b.abs()), a.is_negative() ^ b.is_negative());
    // As `c` is a decimal, the sum can leave the range only on the product's side, and the room there is unsigned.
    let room = Wide::lit(LIMIT) - c.negated_if(negative);
    let fits = magnitude.high().eq(Wide::lit(0)) & magnitude.low().unsigned_lt(room);
    (magnitude.low().negated_if(negative) + c, !fits)
}

/// `a * b`, and whether it has more than 38 digits. Values are mostly far smaller than their types, and then this is
/// one instruction.
#[inline(always)]
pub(super) fn multiply_by_word_checked<M: Machine>(a: Wide<M>, b: V<M, i64>) -> Flagged<M> {
    let small = || (Wide::product(a.low.cast(), b), V::lit(false));
    choose(a.fits_i64(), small, || multiply_large_by_word(a, b))
}

/// Out of line, so that the common case stays small enough to be inlined into its loop.
#[cold]
#[inline(never)]
fn multiply_large_by_word<M: Machine>(a: Wide<M>, b: V<M, i64>) -> Flagged<M> {
    multiply_add_checked(a, Wide::from_i64(b), Wide::lit(0))
}

/// `a * factor / b` rounded towards zero, whether it was rounded, and whether it has more than 38 digits.
#[inline(always)]
pub(super) fn divide_scaled<M: Machine>(a: Wide<M>, factor: Wide<M>, b: Wide<M>) -> (Wide<M>, V<M, bool>, V<M, bool>) {
    let dividend = Quad::wide_product(a.abs(), factor);
    let divisor = Wide::select(b.eq(Wide::lit(0)), Wide::lit(1), b.abs());
    let (magnitude, inexact) = dividend.divide_by_wide(divisor);
    let fits = dividend.high().unsigned_lt(divisor) & magnitude.unsigned_lt(Wide::lit(LIMIT));
    (magnitude.negated_if(a.is_negative() ^ b.is_negative()), inexact, !fits)
}

#[cfg(test)]
pub(super) mod tests {
    use arrow_buffer::i256;
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};
    use twinarrow_ir::Native;

    use super::*;

    /// Decimals of every length, many of them beside a power of two or ten, where carries and estimates go wrong.
    pub fn decimals(seed: u64) -> impl Iterator<Item = i128> {
        let mut rng = SmallRng::seed_from_u64(seed);
        let candidates = std::iter::repeat_with(move || {
            let magnitude = match rng.random_range(0..4) {
                0 => (1 << rng.random_range(0..127)) + rng.random_range(-2..=2),
                1 => 10i128.pow(rng.random_range(0..=38)) + rng.random_range(-2..=2),
                2 => (1 << rng.random_range(0..127)) - (1 << rng.random_range(0..127)),
                _ => rng.random::<i128>() >> rng.random_range(0..128),
            };
            if rng.random() { magnitude } else { magnitude.wrapping_neg() }
        });
        candidates.filter(|value| value.unsigned_abs() < LIMIT as u128).take(300_000)
    }

    fn triples() -> impl Iterator<Item = [i128; 3]> {
        decimals(1).zip(decimals(2)).zip(decimals(3)).map(|((a, b), c)| [a, b, c])
    }

    fn if_it_fits(exact: i256) -> Option<i128> {
        exact.to_i128().filter(|value| value.unsigned_abs() < LIMIT as u128)
    }

    fn unless_flagged((value, overflow): Flagged<Native>) -> Option<i128> {
        (!overflow.get()).then(|| value.get())
    }

    #[test]
    fn products_are_exact_or_flagged() {
        for values in triples() {
            let ([a, b, c], [x, y, z]) = (values.map(Wide::<Native>::lit), values.map(i256::from_i128));
            assert_eq!(unless_flagged(multiply_add_checked(a, b, c)), if_it_fits(x * y + z), "{values:?}");
            let word = values[1] as i64;
            let product = multiply_by_word_checked(a, V::lit(word));
            assert_eq!(unless_flagged(product), if_it_fits(x * i256::from(word)), "{values:?}");
        }
    }

    #[test]
    fn quotients_are_truncated_or_flagged() {
        for values in triples().map(|[a, factor, b]| [a, factor.abs(), b]).filter(|values| values[2] != 0) {
            let ([a, factor, b], [x, y, z]) = (values.map(Wide::<Native>::lit), values.map(i256::from_i128));
            let (quotient, inexact, overflow) = divide_scaled(a, factor, b);
            assert_eq!(unless_flagged((quotient, overflow)), if_it_fits(x * y / z), "{values:?}");
            assert!(overflow.get() || inexact.get() == (x * y % z != i256::ZERO), "{values:?}");
        }
    }
}
