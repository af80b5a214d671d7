//! Separators whose matches are dense and can be read off a word's bits: one byte, and runs of whitespace.

use twinarrow_ir::utf8::HIGH_BITS;
use twinarrow_ir::{Machine, Text, V, Var, repeat, repeat_while};

use super::dfa::Dfa;
use super::literal::{self, Literal, lowest_place};
use super::{Finder, NOWHERE, Span, Table, host};
use crate::strings::classes::{SPACE, UNICODE_SPACE, bytes_in};
use crate::strings::predicate::is_ascii;

/// Gives `visit` each place, the end included, whose byte has its top bit set in what `flags` makes of its word.
/// It stops once `visit` has returned true `limit` times, and tells how often it did.
#[inline(always)]
fn visit_flagged<M: Machine>(
    text: Text<M>,
    limit: V<M, u64>,
    flags: impl Fn(V<M, u64>) -> V<M, u64>,
    mut visit: impl FnMut(V<M, u64>) -> V<M, bool>,
) -> V<M, u64> {
    let (at, taken) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0));
    repeat_while(
        || at.get().le(text.len()) & taken.get().lt(limit),
        #[inline(always)]
        || {
            let left = Var::<M, u64>::new(flags(text.word(at.get())));
            repeat_while(
                || left.get().ne(0) & taken.get().lt(limit),
                #[inline(always)]
                || {
                    taken.set(taken.get() + visit(at.get() + lowest_place(left.get())).count::<u64>());
                    left.set(left.get() & (left.get() - 1));
                },
            );
            at.set(at.get() + 8);
        },
    );
    taken.get()
}

/// The number of places that [`visit_flagged`] would visit.
#[inline(always)]
fn count_flagged<M: Machine>(text: Text<M>, flags: impl Fn(V<M, u64>) -> V<M, u64>) -> V<M, u64> {
    let count = Var::<M, u64>::new(0);
    repeat(
        0,
        text.len() + 1,
        8,
        #[inline(always)]
        |at| count.set(count.get() + flags(text.word(at)).count_ones().cast::<u64>()),
    );
    count.get()
}

/// A [`Literal`] of one byte other than zero, with which words are padded.
pub(super) struct Byte;

#[inline(always)]
fn equal_bytes<M: Machine>(table: Table<M>) -> impl Fn(V<M, u64>) -> V<M, u64> {
    let wanted = literal::first_bytes(table);
    #[inline(always)]
    move |word| !((((word ^ wanted) & !HIGH_BITS) + !HIGH_BITS) | (word ^ wanted)) & HIGH_BITS
}

impl Finder for Byte {
    const IS_WORDWISE: bool = true;

    #[inline(always)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        Literal::find(table, text, from)
    }

    #[inline(always)]
    fn take_matches<M: Machine>(
        table: Table<M>,
        text: Text<M>,
        limit: V<M, u64>,
        mut take: impl FnMut(Span<M>) -> V<M, bool>,
    ) -> V<M, u64> {
        visit_flagged(
            text,
            limit,
            equal_bytes(table),
            #[inline(always)]
            |start| take(Span { start, end: start + 1 }),
        )
    }

    #[inline(always)]
    fn count<M: Machine>(table: Table<M>, text: Text<M>) -> V<M, u64> {
        host::count_byte(text, literal::first_bytes(table).cast()).unwrap_or_else(
            #[inline(always)]
            || count_flagged(text, equal_bytes(table)),
        )
    }
}

/// Runs of whitespace. Its table is the [`Dfa`] that finds the same, for text that is not ASCII.
pub(super) struct Spaces<const UNICODE: bool>;

impl<const UNICODE: bool> Spaces<UNICODE> {
    /// Flags the first byte of each run, and the byte after it. It must be given consecutive words.
    #[inline(always)]
    fn run_bounds<M: Machine>() -> impl Fn(V<M, u64>) -> V<M, u64> {
        let previous = Var::<M, u64>::new(0);
        #[inline(always)]
        move |word| {
            let spaces = bytes_in(word, if UNICODE { UNICODE_SPACE } else { SPACE });
            let bounds = spaces ^ ((spaces << 8) | (previous.get() >> 56));
            previous.set(spaces);
            bounds
        }
    }
}

impl<const UNICODE: bool> Finder for Spaces<UNICODE> {
    const IS_WORDWISE: bool = true;

    #[inline(always)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        Dfa::find(table, text, from)
    }

    #[inline(always)]
    fn take_matches<M: Machine>(
        table: Table<M>,
        text: Text<M>,
        limit: V<M, u64>,
        mut take: impl FnMut(Span<M>) -> V<M, bool>,
    ) -> V<M, u64> {
        let (taken, run_start) = (Var::<M, u64>::new(0), Var::<M, u64>::new(NOWHERE));
        let by_words = if UNICODE { is_ascii(text) } else { V::lit(true) };
        by_words.then(
            #[inline(always)]
            || {
                taken.set(visit_flagged(
                    text,
                    limit,
                    Self::run_bounds(),
                    #[inline(always)]
                    |bound| {
                        let start = run_start.get();
                        run_start.set(start.eq(NOWHERE).select(bound, NOWHERE));
                        start.ne(NOWHERE).choose(|| take(Span { start, end: bound }), || V::lit(false))
                    },
                ));
            },
        );
        if UNICODE {
            (!by_words).then(|| taken.set(Dfa::take_matches(table, text, limit, take)));
        }
        taken.get()
    }

    #[inline(always)]
    fn count<M: Machine>(table: Table<M>, text: Text<M>) -> V<M, u64> {
        let by_words = || count_flagged(text, Self::run_bounds()) >> 1;
        if UNICODE { is_ascii(text).choose(by_words, || Dfa::count(table, text)) } else { by_words() }
    }
}
