//! Cuts a long row at bytes that no match contains, so that a GPU's threads can search its parts independently.
//!
//! A part keeps the barrier at each of its ends. That is all the context that an anchor needs, and no match can touch
//! the false ends of the text beyond them.

use std::ops::Range;

use regex_syntax::hir::{Class, Hir, HirKind};
use regex_syntax::utf8::Utf8Sequences;
use twinarrow_ir::gpu;
use twinarrow_ir::{Machine, Text, Trace, V, Var, repeat_while};
use twinarrow_kernels::together::Direction;

use super::{Table, entries};

/// The bytes at the start of a table that have a bit for each barrier.
pub(super) const LEN: u64 = 32;

/// Those bytes. A pattern that can match nothing at all has no barriers.
pub(super) fn of(hir: &Hir) -> [u8; LEN as usize] {
    fn remove(hir: &Hir, barriers: &mut [u8]) {
        let mut clear =
            |low: u8, high: u8| (low..=high).for_each(|at| barriers[usize::from(at / 8)] &= !(1 << (at % 8)));
        match hir.kind() {
            HirKind::Literal(text) => text.0.iter().for_each(|&byte| clear(byte, byte)),
            HirKind::Class(Class::Bytes(class)) => class.iter().for_each(|range| clear(range.start(), range.end())),
            HirKind::Class(Class::Unicode(class)) => {
                for sequence in class.iter().flat_map(|range| Utf8Sequences::new(range.start(), range.end())) {
                    sequence.as_slice().iter().for_each(|range| clear(range.start, range.end));
                }
            }
            other => other.subs().iter().for_each(|part| remove(part, barriers)),
        }
    }
    let mut barriers = [if hir.properties().minimum_len() > Some(0) { u8::MAX } else { 0 }; _];
    remove(hir, &mut barriers);
    barriers
}

/// The place of the first barrier from `start`, or the end.
pub(super) fn next<M: Machine>(table: Table<M>, text: Text<M>, start: V<M, u64>) -> V<M, u64> {
    let is_barrier = |byte: V<M, u32>| ((entries::<M, u32>(table).load((byte / 32).cast::<u64>()) >> byte) & 1).ne(0);
    let at = Var::new(start);
    repeat_while(|| at.get().lt(text.len()) & !is_barrier(text.byte(at.get()).cast()), || at.set(at.get() + 1));
    at.get()
}

/// One of some ranges that tile a text, with its bounds moved on to barriers.
pub(super) fn aligned<M: Machine>(table: Table<M>, text: Text<M>, range: Range<V<M, u64>>) -> Range<V<M, u64>> {
    let moved = |bound: V<M, u64>| bound.eq(0).choose(|| bound, || next(table, text, bound));
    moved(range.start)..moved(range.end)
}

/// An [`aligned`] part with the barrier after it.
#[inline(always)]
pub(super) fn searched<M: Machine>(text: Text<M>, part: &Range<V<M, u64>>) -> Text<M> {
    text.slice(part.start, part.end + part.end.ne(0).count::<u64>())
}

/// Gives `search` this thread's part of a text that its whole subgroup has, and where that starts, unless it is empty.
/// The threads' parts follow one another in `direction`.
pub(super) fn in_own_part(
    table: Table<Trace>,
    text: Text<Trace>,
    direction: Direction,
    search: impl FnOnce(Text<Trace>, V<Trace, u64>),
) {
    let part = aligned(table, text, direction.piece(text, gpu::own_part(text.len())));
    part.start.lt(part.end).then(|| search(searched(text, &part), part.start));
}
