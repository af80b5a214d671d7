//! Plain text, compared eight bytes at a time.

use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::utf8::HIGH_BITS;
use twinarrow_ir::{Machine, Text, V, Var, repeat_while};

use super::{Finder, NOWHERE, Span, Table, entries, host};

const LOW_BITS: u64 = HIGH_BITS >> 7;

// The words of a table, after those of `host::text_table`.
const LEN: u64 = host::SEARCHER + 1;
/// The first byte, eight times.
const FIRST: u64 = LEN + 1;
/// The last byte, eight times.
const LAST: u64 = LEN + 2;
const BYTES: u64 = LEN + 3;

pub(super) struct Literal;

/// The table for a needle that is not empty.
pub(super) fn table(needle: &[u8]) -> Result<Column> {
    let [first, last] = [0, needle.len() - 1].map(|at| LOW_BITS * u64::from(needle[at]));
    let words = needle.chunks(8).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    host::text_table(needle, [needle.len() as u64, first, last].into_iter().chain(words))
}

#[inline(always)]
pub(super) fn needle<M: Machine>(table: Table<M>) -> Text<M> {
    let words = entries::<M, u64>(table);
    // SAFETY: the table holds that many bytes.
    unsafe { Text::new(words.skip(BYTES).address(), words.load(LEN)) }
}

/// Whether `text` is the needle.
#[inline(always)]
pub(super) fn equals<M: Machine>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    let needle = needle(table);
    // The branch is the same for all rows, which leaves a short needle none that depends on the text.
    needle.len().le(8).choose(
        #[inline(always)]
        || text.len().eq(needle.len()) & text.word(0).eq(entries::<M, u64>(table).load(BYTES)),
        #[inline(always)]
        || text.eq(needle),
    )
}

#[inline(always)]
pub(super) fn starts<M: Machine>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    equals(text.slice(0, needle(table).len()), table)
}

#[inline(always)]
pub(super) fn ends<M: Machine>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    equals(text.skip(text.len() - needle(table).len()), table)
}

/// The needle's first byte, eight times.
#[inline(always)]
pub(super) fn first_bytes<M: Machine>(table: Table<M>) -> V<M, u64> {
    entries::<M, u64>(table).load(FIRST)
}

/// The top bit of each byte at which two words have the needle's first and last bytes, and perhaps of some others.
#[inline(always)]
pub(super) fn agreement<M: Machine>(table: Table<M>) -> impl Fn(V<M, u64>, V<M, u64>) -> V<M, u64> {
    let wanted = (first_bytes(table), entries::<M, u64>(table).load(LAST));
    #[inline(always)]
    move |first, last| {
        let differences = (first ^ wanted.0) | (last ^ wanted.1);
        (differences - LOW_BITS) & !differences & HIGH_BITS
    }
}

/// The top bit of each place among the eight from `at` that has the needle's first and last bytes, and perhaps of some
/// others. The needle must fit at `at`.
#[inline(always)]
fn candidates<M: Machine>(table: Table<M>, text: Text<M>, at: V<M, u64>) -> V<M, u64> {
    let (agreeing, reach) = (agreement(table), needle(table).len() - 1);
    (reach + 8).le(text.len()).choose(
        #[inline(always)]
        || {
            // Stepping back at the end keeps both words whole, which makes each one load.
            let start = at.min(text.len() - reach - 8);
            // SAFETY: the later word ends within the text.
            let word = |at: V<M, u64>| unsafe { Text::new(text.address() + at, V::lit(8)) }.word(0);
            agreeing(word(start), word(start + reach)) >> ((at - start).cast::<u32>() * 8)
        },
        #[inline(always)]
        || agreeing(text.word(at), text.word(at + reach)),
    )
}

/// Which byte of a word has the lowest set bit.
#[inline(always)]
pub(super) fn lowest_place<M: Machine>(flags: V<M, u64>) -> V<M, u64> {
    (flags.trailing_zeros() >> 3).cast()
}

impl Finder for Literal {
    #[inline(always)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        let len = needle(table).len();
        // Calling `memchr` pays only once the match has proved to be more than two words away.
        let near = if host::is_long(text.skip(from)) { text.slice(0, from + len + 15) } else { text };
        let (at, start) = (Var::<M, u64>::new(from), Var::<M, u64>::new(NOWHERE));
        repeat_while(
            || start.get().eq(NOWHERE) & (at.get() + len).le(near.len()),
            #[inline(always)]
            || {
                let candidates = candidates(table, text, at.get());
                candidates.eq(0).branch(
                    || at.set(at.get() + 8),
                    #[inline(always)]
                    || {
                        let place = at.get() + lowest_place(candidates);
                        start.set(equals(text.slice(place, place + len), table).select(place, NOWHERE));
                        at.set(place + 1);
                    },
                );
            },
        );
        if (start.get().eq(NOWHERE) & near.len().lt(text.len())).known() == Some(true)
            && let Some(distance) = host::find_text(table, text.skip(at.get()))
        {
            start.set(at.get() + distance);
        }
        span(start.get(), len)
    }
}

/// The rightmost match.
#[inline(always)]
pub(super) fn find_last<M: Machine>(table: Table<M>, text: Text<M>) -> Span<M> {
    let len = needle(table).len();
    // The number of places that are yet to be tried.
    let (left, start) = (Var::<M, u64>::new((text.len() + 1).max(len) - len), Var::<M, u64>::new(NOWHERE));
    repeat_while(
        || start.get().eq(NOWHERE) & left.get().gt(0),
        || {
            let places = left.get().min(8);
            let candidates = candidates(table, text, left.get() - places) << (V::lit(64) - places.cast::<u32>() * 8);
            candidates.eq(0).branch(
                || left.set(left.get() - places),
                || {
                    left.set(left.get() - 1 - (candidates.leading_zeros() >> 3).cast::<u64>());
                    start.set(equals(text.slice(left.get(), left.get() + len), table).select(left.get(), NOWHERE));
                },
            );
        },
    );
    span(start.get(), len)
}

#[inline(always)]
fn span<M: Machine>(start: V<M, u64>, len: V<M, u64>) -> Span<M> {
    Span { start, end: start.eq(NOWHERE).select(NOWHERE, start + len) }
}
