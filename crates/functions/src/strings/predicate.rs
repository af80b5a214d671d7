//! Tests of all a string's characters, eight at a time while they are ASCII.

use twinarrow_ir::utf8::{self, HIGH_BITS};
use twinarrow_ir::{Machine, Text, Trace, V, Var, repeat_while};
use twinarrow_kernels::together::{self, Sharing};
use twinarrow_kernels::{RowFunction, row};

use super::classes::{CASED, LOWER, PRINTABLE, bytes_in, is};
use super::code_map::Codes;

/// Whether any character is marked: by `in_word` with the top bit of its byte, or by `by_entry`. They see every
/// character in order until then.
#[inline(always)]
fn any<M: Machine>(
    text: Text<M>,
    table: Codes<M>,
    in_word: impl Fn(V<M, u64>) -> V<M, u64>,
    by_entry: impl Fn(V<M, u32>) -> V<M, bool>,
) -> V<M, bool> {
    let (at, found) = (Var::<M, u64>::new(0), Var::<M, bool>::new(false));
    repeat_while(
        || !found.get() & at.get().lt(text.len()),
        #[inline(always)]
        || {
            let word = text.word(at.get());
            let eight = || {
                let absent = V::lit(8) - (text.len() - at.get()).min(8).cast::<u32>();
                found.set((in_word(word) << (absent * 8)).ne(0));
                at.set(at.get() + 8);
            };
            let one = || {
                let (code, len) = utf8::decode(word.cast::<u32>());
                found.set(by_entry(table.get(code)));
                at.set(at.get() + len.cast::<u64>());
            };
            (word & HIGH_BITS).eq(0).branch(eight, one);
        },
    );
    found.get()
}

#[inline(always)]
fn has<M: Machine>(text: Text<M>, table: Codes<M>, classes: u32) -> V<M, bool> {
    any(
        text,
        table,
        #[inline(always)]
        |word| bytes_in(word, classes),
        |entry| is(entry, classes),
    )
}

fn has_together(text: Text<Trace>, table: Codes<Trace>, classes: u32) -> V<Trace, bool> {
    together::any(text, |piece| has(text.slice(piece.start, piece.end), table, classes))
}

/// Whether every character is in one of the `CLASSES`. The empty string is printable, and nothing else.
pub fn test_of_classes<const CLASSES: u32>() -> RowFunction {
    row!(consists_of::<CLASSES>).sharing(Sharing::Outliers, |text: Text<Trace>, table: Codes<Trace>| {
        !together::any(text, |piece| has_stray::<Trace, CLASSES>(text.slice(piece.start, piece.end), table))
    })
}

#[inline(always)]
fn has_stray<M: Machine, const CLASSES: u32>(text: Text<M>, table: Codes<M>) -> V<M, bool> {
    any(text, table, |word| bytes_in(word, CLASSES) ^ HIGH_BITS, |entry| !is(entry, CLASSES))
}

#[inline(always)]
fn consists_of<M: Machine, const CLASSES: u32>(text: Text<M>, table: Codes<M>) -> V<M, bool> {
    !has_stray::<M, CLASSES>(text, table) & (text.len().gt(0) | (CLASSES == PRINTABLE))
}

/// Whether there are cased characters, and all are in `CASE`.
pub fn test_of_case<const CASE: u32>() -> RowFunction {
    row!(is_in_case::<CASE>).sharing(Sharing::Outliers, |text: Text<Trace>, table: Codes<Trace>| {
        has_together(text, table, CASED & !CASE).choose(|| V::lit(false), || has_together(text, table, CASE))
    })
}

#[inline(always)]
fn is_in_case<M: Machine, const CASE: u32>(text: Text<M>, table: Codes<M>) -> V<M, bool> {
    has(text, table, CASED & !CASE).choose(
        || V::lit(false),
        #[inline(always)]
        || has(text, table, CASE),
    )
}

/// Whether there are cased characters, and just those that follow another are in lower case.
pub fn test_of_title() -> RowFunction {
    row!(is_title).sharing(Sharing::Outliers, |text: Text<Trace>, table: Codes<Trace>| {
        let misplaced = together::any(text, |piece| {
            let (previous, _) = text.character(text.character_start(piece.start - 1));
            has_misplaced_case(text.slice(piece.start, piece.end), table, is(table.get(previous), CASED))
        });
        misplaced.choose(|| V::lit(false), || has_together(text, table, CASED))
    })
}

#[inline(always)]
fn is_title<M: Machine>(text: Text<M>, table: Codes<M>) -> V<M, bool> {
    has_misplaced_case(text, table, V::lit(false)).choose(
        || V::lit(false),
        #[inline(always)]
        || has(text, table, CASED),
    )
}

#[inline(always)]
fn has_misplaced_case<M: Machine>(text: Text<M>, table: Codes<M>, after_cased: V<M, bool>) -> V<M, bool> {
    let after_cased = Var::new(after_cased);
    let misplaced = |entry: V<M, u32>| {
        let follows = after_cased.get();
        after_cased.set(is(entry, CASED));
        is(entry, CASED) & (is(entry, LOWER) ^ follows)
    };
    let misplaced_bytes = |word: V<M, u64>| {
        let cased = bytes_in(word, CASED);
        let follows = (cased << 8) | after_cased.get().select(0x80, 0);
        after_cased.set((cased >> 63).ne(0));
        cased & (bytes_in(word, LOWER) ^ follows)
    };
    any(text, table, misplaced_bytes, misplaced)
}

/// Whether all bytes are ASCII.
pub fn test_of_ascii() -> RowFunction {
    row!(is_ascii).sharing(Sharing::Long, |text: Text<Trace>| {
        !together::any(text, |piece| !is_ascii(text.slice(piece.start, piece.end)))
    })
}

#[inline(always)]
pub fn is_ascii<M: Machine>(text: Text<M>) -> V<M, bool> {
    let (at, high) = (Var::<M, u64>::new(0), Var::<M, u64>::new(0));
    repeat_while(
        || high.get().eq(0) & at.get().lt(text.len()),
        || {
            high.set(text.word(at.get()) & HIGH_BITS);
            at.set(at.get() + 8);
        },
    );
    high.get().eq(0)
}
