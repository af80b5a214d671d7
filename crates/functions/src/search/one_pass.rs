//! Finds groups by one walk over a known match, for a pattern in which each byte has one way forward.
//!
//! Anchors need no test: the match is known to hold them, and no other path reads its bytes.
//!
//! A table is a preamble with a map of columns, the column for the end of the match, and a row for each node. An entry
//! is two words: the index of the next row, and the marks on the way there.

use twinarrow_ir::{Machine, Text, V, Var, repeat};

use super::dfa::SIZE_LIMIT;
use super::graph::{Edge, Graph, MATCH};
use super::{Groups, NOWHERE, PREAMBLE, Span, Table, entries, mapped, preamble};

const END_COLUMN: u64 = PREAMBLE;
const ROWS: u64 = PREAMBLE + 1;

pub(super) struct OnePass;

/// The table for an anchored graph, if it has one that is small enough.
pub(super) fn table(Graph { nodes, classes }: &Graph) -> Option<Vec<u32>> {
    let width = classes.alphabet_len();
    if nodes.len() * width * size_of::<[u32; 2]>() > SIZE_LIMIT {
        return None;
    }
    let mut words = preamble(|byte| classes.get(byte));
    words.push(width as u32 - 1);
    for edges in nodes {
        let mut row = vec![None; width];
        for &Edge { low, high, target, marks, .. } in edges {
            let column = |symbol: u32| usize::from(classes.get(symbol as u8));
            let columns = if target == MATCH { width - 1..=width - 1 } else { column(low)..=column(high) };
            let entry = [target * width as u32, marks];
            if row[columns].iter_mut().any(|known| *known.get_or_insert(entry) != entry) {
                return None;
            }
        }
        words.extend(row.into_iter().flat_map(Option::unwrap_or_default));
    }
    Some(words)
}

impl Groups for OnePass {
    #[inline(always)]
    fn group<M: Machine>(table: Table<M>, text: Text<M>, whole: Span<M>, index: V<M, u32>) -> Span<M> {
        let words = entries::<M, u32>(table);
        let (row, start, end) = (Var::<M, u32>::new(0), Var::<M, u64>::new(NOWHERE), Var::<M, u64>::new(NOWHERE));
        let step = |column: V<M, u32>, at: V<M, u64>| {
            let entry = words.skip(ROWS).skip((row.get() + column).cast::<u64>() * 2);
            let marks = entry.load(1) >> (index * 2);
            start.set((marks & 1).ne(0).select(at, start.get()));
            end.set((marks & 2).ne(0).select(at, end.get()));
            row.set(entry.load(0));
        };
        repeat(whole.start, whole.end, 1, |at| step(mapped(table, text.byte(at)), at));
        step(words.load(END_COLUMN), whole.end);
        Span { start: start.get(), end: end.get() }
    }
}
