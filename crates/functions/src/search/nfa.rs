//! Runs all of an NFA's paths in step, as Pike's machine does, in time linear in the text.
//!
//! The CPU prefers the library's lazy DFA and bounded backtracking, which need more memory than a GPU's thread has.
//!
//! A path remembers one place only, so its memory does not grow with the groups. A group takes two runs.
//!
//! A table is a preamble with a map of neighbours, the header of [`repeated`], the word at which each node's edges
//! start, and three words for each edge.

use regex_syntax::hir::{Hir, HirKind};
use twinarrow_ir::{Local, Machine, Text, V, Var, repeat, repeat_while};

use super::graph::{END, Edge, Graph, MATCH, MAX_NODES, neighbour};
use super::host::Search;
use super::repeated::{self, Searches};
use super::{Finder, Groups, NOWHERE, Span, Table, entries, mapped, preamble, take_found};

/// A simulation with room for two lists of `PATHS / 2` paths, and a bit for each of `32 * WORDS` nodes.
pub(super) struct Nfa<const PATHS: usize, const WORDS: usize>;

const FEW_PATHS: usize = 32;
const FEW_NODES: usize = 1024;
pub(super) const MAX_PATHS: usize = 1024;

/// The room is cleared for each run, so small patterns get their own size.
pub(super) type SmallNfa = Nfa<{ 2 * FEW_PATHS }, { FEW_NODES / 32 }>;
pub(super) type LargeNfa = Nfa<{ 2 * MAX_PATHS }, { MAX_NODES / 32 }>;

#[derive(Clone, Copy)]
pub(super) enum Size {
    Small,
    Large,
}

/// A path is its node above this many bits of place.
const PLACE_BITS: u32 = 48;
const NO_PLACE: u64 = (1 << PLACE_BITS) - 1;
/// In place of a place, for a path that is [`Doomed`].
const DOOMED: u64 = NO_PLACE - 1;

const NODES: u64 = repeated::PAST_HEADER;

/// The table for the graph of `hir`, unless it is too large.
pub(super) fn table(hir: &Hir, Graph { nodes, .. }: &Graph) -> Option<(Size, Vec<u32>)> {
    // One more path waits for a match to start.
    let size = match ((widest(hir) + 1).min(nodes.len()), nodes.len()) {
        (..=FEW_PATHS, ..=FEW_NODES) => Size::Small,
        (..=MAX_PATHS, _) => Size::Large,
        _ => return None,
    };
    let mut words = preamble(neighbour);
    words.resize(NODES as usize, 0);
    let mut start = words.len() + nodes.len() + 1;
    for edges in nodes.iter().map(Vec::len).chain([0]) {
        words.push(start as u32);
        start += 3 * edges;
    }
    for &Edge { low, high, target, contexts, marks } in nodes.iter().flatten() {
        words.extend([low | (high - low) << 16, target | u32::from(contexts) << 16, marks]);
    }
    Some((size, words))
}

/// A bound on the paths that live at once. A class has one at most, even of several bytes, since no byte both starts
/// a character and continues one.
fn widest(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(_) => 1,
        HirKind::Repetition(repeated) => widest(&repeated.sub) * repeated.max.unwrap_or(repeated.min).max(1) as usize,
        other => other.subs().iter().map(widest).sum(),
    }
}

/// The paths that are being followed, and those that go on to the next byte.
struct Paths<M: Machine, const PATHS: usize, const WORDS: usize> {
    lists: Local<M, u64, PATHS>,
    /// Where the next list starts, and where it ends so far. The current one is in the other half.
    next: [Var<M, u32>; 2],
    /// The nodes of the next list.
    taken: Local<M, u32, WORDS>,
}

impl<M: Machine, const PATHS: usize, const WORDS: usize> Paths<M, PATHS, WORDS> {
    /// Adds a path to the next list, unless a preferred one has reached its node.
    #[inline(always)]
    fn add(&self, node: V<M, u32>, place: V<M, u64>) {
        let (word, bit, end) = (self.taken.get(node >> 5), V::lit(1) << (node & 31), &self.next[1]);
        (word & bit).eq(0).then(|| {
            self.taken.set(node >> 5, word | bit);
            self.lists.set(end.get(), (node.cast::<u64>() << PLACE_BITS) | place);
            end.set(end.get() + 1);
        });
    }

    /// Whether the next list has a path that may match. Doomed paths come first.
    #[inline(always)]
    fn any_go_on(&self) -> V<M, bool> {
        let [start, end] = [self.next[0].get(), self.next[1].get()];
        start.lt(end).choose(|| (self.lists.get(end - 1) & NO_PLACE).ne(DOOMED), || V::lit(false))
    }

    /// Makes the next list current, and gives its bounds.
    #[inline(always)]
    fn advance(&self) -> [V<M, u32>; 2] {
        let [start, end] = [self.next[0].get(), self.next[1].get()];
        repeat(start, end, 1, |index| self.taken.set((self.lists.get(index) >> (PLACE_BITS + 5)).cast::<u32>(), 0));
        self.next.iter().for_each(|bound| bound.set(start ^ (PATHS / 2) as u32));
        [start, end]
    }
}

/// The paths that outlived a search's match, and so were followed to their end without completing another.
///
/// The next search follows them first, which shuts its own paths out of their nodes. It then reads past its match only
/// for the sake of a node that is not yet doomed there, so all searches together read a byte at most once for each path.
struct Doomed<M: Machine, const PATHS: usize> {
    nodes: Local<M, u16, PATHS>,
    len: Var<M, u32>,
    /// The end of the match. The paths have taken the byte there.
    after: Var<M, u64>,
}

impl<M: Machine, const PATHS: usize> Doomed<M, PATHS> {
    #[inline(always)]
    fn none() -> Self {
        Self { nodes: Local::zeroed(PATHS / 2), len: Var::new(0), after: Var::new(NOWHERE) }
    }

    /// Remembers the next list, after a step that completed a match.
    #[inline(always)]
    fn remember<const WORDS: usize>(&self, paths: &Paths<M, PATHS, WORDS>, end: V<M, u64>) {
        let start = paths.next[0].get();
        self.after.set(end);
        self.len.set(paths.next[1].get() - start);
        let node = |index: V<M, u32>| (paths.lists.get(start + index) >> PLACE_BITS).cast::<u16>();
        repeat(0, self.len.get(), 1, |index| self.nodes.set(index, node(index)));
    }

    /// Starts the next list with these paths, if it is for those that have taken the byte at `at`.
    #[inline(always)]
    fn resume<const WORDS: usize>(&self, paths: &Paths<M, PATHS, WORDS>, at: V<M, u64>) {
        let len = self.after.get().eq(at).select(self.len.get(), 0);
        repeat(0, len, 1, |index| paths.add(self.nodes.get(index).cast(), V::lit(DOOMED)));
    }
}

impl<const PATHS: usize, const WORDS: usize> Nfa<PATHS, WORDS> {
    /// The preferred match within `bounds`: from where it last crossed an edge that has `mark`, to its end.
    #[inline(never)]
    fn run<M: Machine>(
        table: Table<M>,
        text: Text<M>,
        bounds: Span<M>,
        mark: V<M, u32>,
        doomed: Option<&Doomed<M, PATHS>>,
    ) -> Span<M> {
        let word = |index: V<M, u32>| entries::<M, u32>(table).load(index.cast::<u64>());
        let neighbour = |at: V<M, u64>| at.lt(text.len()).choose(|| mapped(table, text.byte(at)), || V::lit(0));
        let next = [Var::new(0), Var::new(0)];
        let paths = Paths::<M, PATHS, WORDS> { lists: Local::zeroed(PATHS), next, taken: Local::zeroed(WORDS) };
        doomed.inspect(|doomed| doomed.resume(&paths, bounds.start - 1));
        paths.add(V::lit(0), V::lit(NO_PLACE));
        let [at, marked, end] = [bounds.start, V::lit(NO_PLACE), V::lit(NOWHERE)].map(Var::<M, u64>::new);
        let step = || {
            let here = at.get();
            let symbol = here.lt(text.len()).select(text.byte(here).cast::<u32>(), END);
            let context = V::lit(1 << 16) << (neighbour(here - 1) * 4 + neighbour(here));
            let [first, past] = paths.advance();
            doomed.inspect(|doomed| doomed.resume(&paths, here));
            // A match ends the step, since all that is left is less preferred.
            let unmatched = || end.get().ne(here);
            repeat(first, past, 1, |index| {
                let path = paths.lists.get(index);
                let node = (path >> PLACE_BITS).cast::<u32>() + NODES as u32;
                repeat(word(node), word(node + 1), 3, |edge| {
                    let (range, link) = (word(edge), word(edge + 1));
                    ((symbol - (range & 0xffff)).le(range >> 16) & (link & context).ne(0) & unmatched()).then(|| {
                        let place = (word(edge + 2) & mark).ne(0).select(here, path & NO_PLACE);
                        let complete = || {
                            marked.set(place);
                            end.set(here);
                        };
                        (link & 0xffff).eq(MATCH).branch(complete, || paths.add(link & 0xffff, place));
                    });
                });
            });
            doomed.inspect(|doomed| end.get().eq(here).then(|| doomed.remember(&paths, here)));
            at.set(here + 1);
        };
        repeat_while(|| paths.any_go_on() & at.get().le(bounds.end), step);
        Span { start: marked.get().eq(NO_PLACE).select(NOWHERE, marked.get()), end: end.get() }
    }
}

/// Its graph is not anchored, and tracks the whole match.
impl<const PATHS: usize, const WORDS: usize> Finder for Nfa<PATHS, WORDS> {
    #[inline(always)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        let simulate = || Self::run(table, text, Span { start: from, end: text.len() }, V::lit(1), None);
        Search::run(table, text, |search| search.find(from)).unwrap_or_else(simulate)
    }

    #[inline(always)]
    fn take_matches<M: Machine>(
        table: Table<M>,
        text: Text<M>,
        limit: V<M, u64>,
        take: impl FnMut(Span<M>) -> V<M, bool>,
    ) -> V<M, u64> {
        let (searches, doomed) = (Searches::new(table, text), Doomed::none());
        let simulate = |start| Self::run(table, text, Span { start, end: text.len() }, V::lit(1), Some(&doomed));
        take_found(text, limit, |from| searches.find(from, &simulate), take)
    }
}

/// Its graph is anchored.
impl<const PATHS: usize, const WORDS: usize> Groups for Nfa<PATHS, WORDS> {
    #[inline(always)]
    fn group<M: Machine>(table: Table<M>, text: Text<M>, whole: Span<M>, index: V<M, u32>) -> Span<M> {
        if let Some(group) = Search::run(table, text, |search| search.group(whole, index)) {
            return group;
        }
        let [start, end] = [1, 2].map(|side| Self::run(table, text, whole, V::lit(side) << (index * 2), None).start);
        Span { start, end }
    }
}

/// Whether the text has a match.
#[inline(always)]
pub(super) fn matches<M: Machine, N: Finder>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    Search::run(table, text, |search| search.matches()).unwrap_or_else(|| N::find(table, text, V::lit(0)).is_found())
}
