//! A number's digits in registers, eight to a word, and the ways to lay them out.

use twinarrow_ir::{Machine, V, Writer};

use super::scan::ZEROS;
use crate::temporal::integers::{small_quotient, split};

/// What one word of digits counts up to.
pub(super) const WORD: u64 = 100_000_000;

/// A number below [`WORD`] as eight bytes from 0 to 9, with the lowest byte most significant.
#[inline(always)]
pub(crate) fn spread<M: Machine>(number: V<M, u32>) -> V<M, u64> {
    let upper = number / 10_000;
    spread_four(upper).cast::<u64>() | (spread_four(number - upper * 10_000).cast::<u64>() << 32)
}

/// [`spread`] for four digits.
#[inline(always)]
pub(crate) fn spread_four<M: Machine>(number: V<M, u32>) -> V<M, u32> {
    let hundreds = small_quotient(number, 100);
    spread_pairs(hundreds, number - hundreds * 100)
}

/// [`spread`] for two numbers below 100.
#[inline(always)]
pub(crate) fn spread_pairs<M: Machine>(first: V<M, u32>, second: V<M, u32>) -> V<M, u32> {
    let pairs = first | (second << 16);
    let tens = ((pairs * 103) >> 10) & 0x000f_000f;
    tens | ((pairs - tens * 10) << 8)
}

/// The first four, middle eight and last eight of a number's twenty digits.
#[inline(always)]
pub(super) fn groups<M: Machine>(number: V<M, u64>) -> (V<M, u32>, V<M, u32>, V<M, u32>) {
    let (upper, _) = split::<M, { WORD as i64 / 2 }>((number >> 1).cast());
    let top = (upper >> 8).cast::<u32>() / (WORD >> 8) as u32;
    (top, upper.cast::<u32>() - top * WORD as u32, number.cast::<u32>() - upper.cast::<u32>() * WORD as u32)
}

/// How many zeros a [`spread`] number starts with.
#[inline(always)]
fn zeros_before<M: Machine>(digits: V<M, u64>) -> V<M, u32> {
    digits.trailing_zeros() >> 3
}

/// Writes the number that the first `len` of some [`spread`] digits make.
#[inline(always)]
pub(super) fn write_short<M: Machine>(digits: V<M, u64>, len: V<M, u32>, out: &impl Writer<M>) {
    let zeros = zeros_before(digits).min(len - 1);
    out.word((digits | ZEROS) >> (zeros * 8), len - zeros);
}

/// The [`spread`] words of a number, most significant first. Positions count bytes from the first.
#[derive(Clone, Copy)]
pub(super) struct Figures<M: Machine, const WORDS: usize>(pub [V<M, u64>; WORDS]);

impl<M: Machine> Figures<M, 3> {
    /// Writes the number that all but the last `dropped` digits make, which are fewer than eight.
    #[inline(always)]
    pub fn write_whole(self, dropped: V<M, u32>, out: &impl Writer<M>) {
        let ([top, middle, last], kept) = (self.0, V::lit(8) - dropped);
        (top | middle).eq(0).branch(
            #[inline(always)]
            || write_short(last, kept, out),
            #[inline(always)]
            || {
                write_short(top.eq(0).select(middle, top), V::lit(8), out);
                top.ne(0).then(|| out.word(middle | ZEROS, 8));
                out.word(last | ZEROS, kept);
            },
        );
    }
}

impl<M: Machine, const WORDS: usize> Figures<M, WORDS> {
    /// The position past the last digit.
    pub const END: i32 = 8 * WORDS as i32;

    /// The digits of a number in several words, most significant first.
    #[inline(always)]
    pub fn of_words<const N: usize>(mut number: [V<M, u64>; N]) -> Self {
        let mut figures = [V::lit(0); WORDS];
        for (done, figure) in figures.iter_mut().rev().enumerate() {
            let mut rest = V::lit(0);
            // Each division clears more than 26 bits.
            for word in number.iter_mut().skip(done * 26 / 64) {
                let upper = (rest << 32) | (*word >> 32);
                let lower = ((upper % WORD) << 32) | (*word & 0xffff_ffff);
                (*word, rest) = (((upper / WORD) << 32) | (lower / WORD), lower % WORD);
            }
            *figure = spread(rest.cast());
        }
        Self(figures)
    }

    /// The position of the first digit that is not zero, or else of the last.
    #[inline(always)]
    pub fn first(self) -> V<M, i32> {
        let mut first = V::lit(Self::END - 1);
        for (index, &word) in self.0.iter().enumerate().rev() {
            first = word.eq(0).select(first, zeros_before(word).cast::<i32>() + 8 * index as i32);
        }
        first
    }

    /// Writes the digits from one position to another, with a point before the position `point` if that is between.
    #[inline(always)]
    pub fn write(self, start: V<M, i32>, point: V<M, i32>, end: V<M, i32>, out: &impl Writer<M>) {
        self.write_range(start, point, out);
        out.word(u64::from(b'.'), point.lt(end).count::<u32>());
        self.write_range(point, end, out);
    }

    #[inline(always)]
    fn write_range(self, start: V<M, i32>, end: V<M, i32>, out: &impl Writer<M>) {
        for (index, word) in self.0.into_iter().enumerate() {
            let from = (start - 8 * index as i32).max(0);
            let len = ((end - 8 * index as i32).min(8) - from).max(0);
            out.word((word | ZEROS) >> (from.cast::<u32>() * 8), len.cast::<u32>());
        }
    }
}
