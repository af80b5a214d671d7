//! Row logic on decimals of any number of words, which are signed.

use twinarrow_ir::{Machine, V};

use super::long::Long;
use crate::number::round::Gap;

#[inline(always)]
pub(crate) fn long_equal<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> V<M, bool> {
    a.eq(b)
}

#[inline(always)]
pub(crate) fn long_less<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> V<M, bool> {
    a.lt(b) ^ a.is_negative() ^ b.is_negative()
}

#[inline(always)]
pub(crate) fn long_negate<M: Machine, const N: usize>(a: Long<M, N>) -> Long<M, N> {
    -a
}

#[inline(always)]
pub(crate) fn long_abs<M: Machine, const N: usize>(a: Long<M, N>) -> Long<M, N> {
    a.abs()
}

#[inline(always)]
pub(super) fn long_sign<M: Machine, const N: usize>(a: Long<M, N>) -> V<M, i64> {
    a.is_negative().select(-1, (!a.is_zero()).count::<i64>())
}

#[inline(always)]
pub(super) fn long_add<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> Long<M, N> {
    a + b
}

#[inline(always)]
pub(super) fn long_subtract<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> Long<M, N> {
    a - b
}

#[inline(always)]
pub(super) fn long_multiply<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> Long<M, N> {
    Long::product(a, b)
}

/// Whether the magnitude of `a` reaches `limit`. A sum of two decimals that wrapped reaches any.
#[inline(always)]
pub(super) fn exceeds<M: Machine, const N: usize>(a: Long<M, N>, limit: Long<M, N>) -> V<M, bool> {
    !a.abs().lt(limit)
}

/// `a / b` rounded towards zero, and whether it was rounded.
#[inline(always)]
pub(super) fn long_divide<M: Machine, const N: usize>(a: Long<M, N>, b: Long<M, N>) -> (Long<M, N>, V<M, bool>) {
    let (quotient, rest) = a.abs().divide(b.abs());
    (quotient.negated_if(a.is_negative() ^ b.is_negative()), !rest.is_zero())
}

/// What `a / b` leaves, with the sign of `b` if the quotient `floors` and of `a` if not.
#[inline(always)]
pub(super) fn long_remainder<M: Machine, const N: usize>(
    a: Long<M, N>,
    b: Long<M, N>,
    floors: V<M, bool>,
) -> Long<M, N> {
    let rest = a.abs().divide(b.abs()).1.negated_if(a.is_negative());
    Long::select(floors & !rest.is_zero() & (a.is_negative() ^ b.is_negative()), rest + b, rest)
}

/// `a` as a multiple of a positive value.
#[inline(always)]
pub(super) fn long_to_multiple<M: Machine, const N: usize>(
    a: Long<M, N>,
    multiple: Long<M, N>,
    rule: V<M, u32>,
) -> Long<M, N> {
    let (quotient, rest) = a.abs().divide(multiple);
    let ahead = multiple - rest;
    let progress = [!rest.is_zero(), !rest.lt(ahead), ahead.lt(rest)];
    let gap = Gap { negative: a.is_negative(), odd: quotient.is_odd(), progress };
    a + Long::select(gap.is_crossed(rule), ahead, -rest).negated_if(a.is_negative())
}

#[cfg(test)]
pub(super) mod tests {
    use arrow_buffer::i256;
    use twinarrow_ir::Native;

    use super::super::wide::tests::decimals;
    use super::*;

    pub fn long<const N: usize>(value: i256) -> Long<Native, N> {
        let bytes = value.to_le_bytes();
        Long(std::array::from_fn(|index| V::lit(u64::from_le_bytes(bytes.as_chunks().0[index]))))
    }

    #[test]
    fn a_sum_that_wraps_is_still_flagged() {
        let limit = 10i128.pow(38);
        for (a, b) in decimals(1).zip(decimals(2)) {
            let [x, y, bound] = [a, b, limit].map(|value| long::<2>(i256::from_i128(value)));
            let fits = a.checked_add(b).is_some_and(|sum| sum.unsigned_abs() < limit as u128);
            assert_eq!(exceeds(x + y, bound).get(), !fits, "{a} + {b}");
        }
    }

    #[test]
    fn four_words_agree_with_arrow() {
        let products = |seed| {
            decimals(seed).zip(decimals(seed + 1)).map(|(a, b)| i256::from_i128(a) * i256::from_i128(b) + i256::ONE)
        };
        for (a, b) in products(1).zip(products(3)).filter(|(_, b)| *b != i256::ZERO) {
            let (x, y) = (long::<4>(a), long::<4>(b));
            let actual = [x + y, x - y, long_multiply(x, y), long_divide(x, y).0, long_remainder(x, y, V::lit(false))];
            let expected = [a + b, a - b, a.wrapping_mul(b), a / b, a % b].map(long);
            assert!(actual.into_iter().zip(expected).all(|(left, right)| left.eq(right).get()), "{a} and {b}");
            assert_eq!(long_less(x, y).get(), a < b, "{a} and {b}");
        }
    }
}
