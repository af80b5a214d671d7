//! Finds groups by one walk over a known match, for a pattern in which each byte has one way forward.
//!
//! Anchors need no test: the match is known to hold them, and no other path reads its bytes.
//!
//! A table is a preamble with a map of columns, the column for the end of the match, and a row for each node. An entry
//! is two words: the index of the next row, and the marks on the way there.

use twinarrow_ir::gpu::Val;
use twinarrow_ir::{Machine, Text, Trace, V, Var, repeat};
use twinarrow_kernels::together::{self, Direction, Piece};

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

/// A walk that notes where one group opens and closes.
struct Walk<M: Machine> {
    table: Table<M>,
    index: V<M, u32>,
    row: Var<M, u32>,
    bounds: [Var<M, u64>; 2],
}

impl<M: Machine> Walk<M> {
    #[inline(always)]
    fn new(table: Table<M>, index: V<M, u32>, row: V<M, u32>, [start, end]: [V<M, u64>; 2]) -> Self {
        Self { table, index, row: Var::new(row), bounds: [Var::new(start), Var::new(end)] }
    }

    #[inline(always)]
    fn step(&self, column: V<M, u32>, at: V<M, u64>) {
        let entry = entries::<M, u32>(self.table).skip(ROWS).skip((self.row.get() + column).cast::<u64>() * 2);
        let (marks, [start, end]) = (entry.load(1) >> (self.index * 2), &self.bounds);
        start.set((marks & 1).ne(0).select(at, start.get()));
        end.set((marks & 2).ne(0).select(at, end.get()));
        self.row.set(entry.load(0));
    }

    /// Starts from `row`, and goes over some of the text.
    #[inline(always)]
    fn over(table: Table<M>, index: V<M, u32>, row: V<M, u32>, text: Text<M>, part: Span<M>) -> Self {
        let walk = Self::new(table, index, row, [V::lit(NOWHERE); 2]);
        repeat(part.start, part.end, 1, |at| walk.step(mapped(table, text.byte(at)), at));
        walk
    }

    /// The group, if the match ends here.
    #[inline(always)]
    fn finish(self, end: V<M, u64>) -> Span<M> {
        self.step(entries::<M, u32>(self.table).load(END_COLUMN), end);
        Span { start: self.bounds[0].get(), end: self.bounds[1].get() }
    }
}

impl Groups for OnePass {
    #[inline(always)]
    fn group<M: Machine>(table: Table<M>, text: Text<M>, whole: Span<M>, index: V<M, u32>) -> Span<M> {
        Walk::over(table, index, V::lit(0), text, whole).finish(whole.end)
    }
}

/// [`Groups::group`] by a whole subgroup.
pub(super) fn group_together(
    table: Table<Trace>,
    text: Text<Trace>,
    whole: Span<Trace>,
    index: Val<u32>,
) -> Span<Trace> {
    let advance = |row, Piece { start, end }| {
        let walk = Walk::over(table, index, row, text, Span { start: whole.start + start, end: whole.start + end });
        (walk.row.get(), walk.bounds.map(|bound| bound.get()))
    };
    let matched = text.slice(whole.start, whole.end);
    let (row, bounds) = together::follow(matched, Direction::Forward, V::lit(0), |_| V::lit(false), advance);
    Walk::new(table, index, row, bounds).finish(whole.end)
}
