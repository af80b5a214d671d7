//! A DFA from `regex-automata` as a table, and the loops that walk it.
//!
//! A table is a preamble with a map of columns, a header, and a row of next states for each state. A state is the index
//! of its row's first word, so a step is an addition and a load. State 0 is dead, and the accepting states come last.
//! They are entered one byte after their match ends, since `\b` and `$` need that byte.

use foldhash::{HashMap, HashSet};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::Hir;
use twinarrow_ir::gpu::Val;
use twinarrow_ir::{Machine, Text, Trace, V, Var, repeat_while};
use twinarrow_kernels::together::{self, Direction, Piece};

use super::host::Search;
use super::{Finder, NOWHERE, PREAMBLE, Span, Table, entries, graph, mapped, preamble, take_found};

/// The most bytes that a DFA, or building it, may take. It bounds the time spent on one that would explode.
pub(super) const SIZE_LIMIT: usize = 4 << 20;

/// More states than building a DFA within that limit can reach.
pub(super) const MAX_STATES: usize = 96 << 10;

// The words of the header.
/// The column for either end of the text. The next column leaves each state as it is.
const EDGE: u64 = PREAMBLE;
const FIRST_ACCEPTING: u64 = PREAMBLE + 1;
/// The length of every match, or [`VARIES`].
const MATCH_LEN: u64 = PREAMBLE + 2;
/// The word at which the table that finds starts follows, if lengths vary.
const BACKWARD: u64 = PREAMBLE + 3;
/// [`MATCH_LEN`] for a count, which need only know whether a match is empty. It is 1 if none can be.
const COUNTED_LEN: u64 = PREAMBLE + 4;
const ROWS: u64 = PREAMBLE + 5;

const VARIES: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Whether there is a match, so an accepting state is never left.
    Verdict,
    /// Where the leftmost match ends.
    End,
    /// Where a match starts, going backward from its end.
    Start,
}

/// The table for [`matches`], unless it is too large.
pub(super) fn testing_table(hir: &Hir) -> Option<Vec<u32>> {
    table(hir, Goal::Verdict)
}

/// The table for [`Dfa`], unless it is too large.
pub(super) fn finding_table(hir: &Hir) -> Option<Vec<u32>> {
    let mut words = table(hir, Goal::End)?;
    match (hir.properties().minimum_len(), hir.properties().maximum_len()) {
        (Some(least), Some(most)) if least == most => words[MATCH_LEN as usize] = least as u32,
        _ => {
            words[BACKWARD as usize] = words.len() as u32;
            words.extend(table(hir, Goal::Start)?);
        }
    }
    words[COUNTED_LEN as usize] = if hir.properties().minimum_len() > Some(0) { 1 } else { words[MATCH_LEN as usize] };
    Some(words)
}

/// Whether, by a [`finding_table`], a search that reads on past its match in vain may pass over a later match.
/// Only then can repeated searches read a byte more than a few times.
pub(super) fn may_overrun_matches(words: &[u32]) -> bool {
    const MOST_PAIRS: usize = 1 << 16;
    let (edge, first_accepting) = (words[EDGE as usize], words[FIRST_ACCEPTING as usize]);
    let next = |state: u32, column: u32| words[ROWS as usize + (state + column) as usize];
    let accepts = |state: u32| state >= first_accepting;
    let past_states = if words[BACKWARD as usize] == 0 { words.len() as u32 } else { words[BACKWARD as usize] };
    let width = edge + 2;
    let starts: HashSet<u32> = (0..=edge).map(|before| next(width, before)).collect();

    // The states of a search after its match and of the next search, which starts at the match's end or a byte later.
    let mut seen = HashSet::default();
    for state in (2 * width..past_states - ROWS as u32).step_by(width as usize) {
        for column in (0..edge).filter(|&column| accepts(next(state, column))) {
            let later = starts.iter().flat_map(|&start| [start, next(start, column)]);
            seen.extend(later.map(|later| (next(state, column), later)));
        }
    }
    let mut pending: Vec<(u32, u32)> = seen.iter().copied().collect();
    while let Some((earlier, later)) = pending.pop() {
        let pairs = (0..edge).map(|column| (next(earlier, column), next(later, column)));
        for pair in pairs.filter(|&(earlier, later)| earlier != 0 && !accepts(earlier) && later != 0) {
            if accepts(pair.1) || seen.len() > MOST_PAIRS {
                return true;
            }
            pending.extend(seen.insert(pair).then_some(pair));
        }
    }
    false
}

fn determinize(hir: &Hir, backward: bool) -> Option<dense::DFA<Vec<u32>>> {
    let nfa = graph::nfa(hir, thompson::Config::new().reverse(backward).which_captures(WhichCaptures::None))?;
    let config = dense::Config::new()
        .start_kind(if backward { StartKind::Anchored } else { StartKind::Unanchored })
        .match_kind(if backward { MatchKind::All } else { MatchKind::LeftmostFirst })
        .accelerate(false)
        .dfa_size_limit(Some(SIZE_LIMIT))
        .determinize_size_limit(Some(SIZE_LIMIT));
    dense::Builder::new().configure(config).build_from_nfa(&nfa).ok()
}

fn table(hir: &Hir, goal: Goal) -> Option<Vec<u32>> {
    let dfa = determinize(hir, goal == Goal::Start)?;
    let classes = dfa.byte_classes();
    // A byte of each class, and then `None` for the edge.
    let columns: Vec<Option<u8>> = classes.representatives(..).map(|unit| unit.as_u8()).collect();
    let anchored = if goal == Goal::Start { Anchored::Yes } else { Anchored::No };
    let start = |&before| dfa.start_state(&start::Config::new().anchored(anchored).look_behind(before)).ok();
    let starts: Vec<StateID> = columns.iter().map(start).collect::<Option<_>>()?;
    let next = |state, column: &Option<u8>| match *column {
        _ if goal == Goal::Verdict && dfa.is_match_state(state) => state,
        Some(byte) => dfa.next_state(state, byte),
        None => dfa.next_eoi_state(state),
    };

    let (mut seen, mut states, mut pending) = (HashSet::default(), Vec::new(), starts.clone());
    while let Some(state) = pending.pop() {
        if seen.insert(state) && !dfa.is_dead_state(state) {
            states.push(state);
            pending.extend(columns.iter().map(|column| next(state, column)));
        }
    }
    if 2 + states.len() > MAX_STATES {
        return None;
    }
    states.sort_by_key(|&state| dfa.is_match_state(state));
    // The dead row is first. The second gives the start state for each byte that may come before the search.
    let width = columns.len() + 1;
    let offset = |rank: usize| ((2 + rank) * width) as u32;
    let offsets: HashMap<StateID, u32> =
        states.iter().enumerate().map(|(rank, &state)| (state, offset(rank))).collect();
    let entry = |state| offsets.get(&state).copied().unwrap_or(0);

    let first_accepting = offset(states.partition_point(|&state| !dfa.is_match_state(state)));
    let mut words = preamble(|byte| classes.get(byte));
    words.extend([columns.len() as u32 - 1, first_accepting, VARIES, 0, VARIES]);
    words.extend(std::iter::repeat_n(0, width).chain(starts.into_iter().map(entry)).chain([0]));
    for &state in &states {
        words.extend(columns.iter().map(|column| next(state, column)).chain([state]).map(entry));
    }
    Some(words)
}

/// A table with its header read.
#[derive(Clone, Copy)]
pub(super) struct Walker<M: Machine> {
    table: Table<M>,
    edge: V<M, u32>,
    first_accepting: V<M, u32>,
}

impl<M: Machine> Walker<M> {
    #[inline(always)]
    pub fn new(table: Table<M>) -> Self {
        let words = entries::<M, u32>(table);
        Self { table, edge: words.load(EDGE), first_accepting: words.load(FIRST_ACCEPTING) }
    }

    #[inline(always)]
    fn next(self, state: V<M, u32>, column: V<M, u32>) -> V<M, u32> {
        entries::<M, u32>(self.table).skip(ROWS).load((state + column).cast::<u64>())
    }

    #[inline(always)]
    fn start(self, column_before: V<M, u32>) -> V<M, u32> {
        self.next(self.width(), column_before)
    }

    /// The column of the byte at `at`, which may be just outside the text.
    #[inline(always)]
    fn column(self, text: Text<M>, at: V<M, u64>) -> V<M, u32> {
        at.lt(text.len()).choose(|| mapped(self.table, text.byte(at)), || self.edge)
    }

    /// Whether a state of a [`testing_table`] is dead or accepting.
    #[inline(always)]
    fn is_settled(self, state: V<M, u32>) -> V<M, bool> {
        (state - 1).ge(self.first_accepting - 1)
    }

    /// The state of a [`testing_table`] after some text.
    #[inline(always)]
    fn advance(self, state: V<M, u32>, text: Text<M>) -> V<M, u32> {
        let (state, at) = (Var::new(state), Var::<M, u64>::new(0));
        repeat_while(
            || at.get().lt(text.len()) & !self.is_settled(state.get()),
            #[inline(always)]
            || {
                let (word, len) = (text.word(at.get()), (text.len() - at.get()).min(8).cast::<u32>());
                for index in 0..8 {
                    let column = mapped(self.table, (word >> (8 * index)).cast());
                    state.set(self.next(state.get(), len.gt(index).select(column, self.edge + 1)));
                }
                at.set(at.get() + 8);
            },
        );
        state.get()
    }

    #[inline(always)]
    fn accepts_at_end(self, state: V<M, u32>) -> V<M, bool> {
        self.next(state, self.edge).ge(self.first_accepting)
    }

    /// Starts a walk whose first byte is at `first`, and which goes by `step`.
    #[inline(always)]
    pub fn begin(self, text: Text<M>, first: V<M, u64>, step: i64) -> Walk<M> {
        Walk::new(self.start(self.column(text, first - step as u64)), first)
    }

    /// Walks on by `step` until the state is dead, or short of `past`.
    #[inline(always)]
    pub fn go(self, walk: &Walk<M>, text: Text<M>, past: V<M, u64>, step: i64) {
        let Walk { state, at, accepted } = walk;
        repeat_while(
            || state.get().ne(0) & at.get().ne(past),
            #[inline(always)]
            || {
                state.set(self.next(state.get(), self.column(text, at.get())));
                accepted.set(state.get().ge(self.first_accepting).select(at.get(), accepted.get()));
                at.set(at.get() + step as u64);
            },
        );
    }

    /// The words from one state to the next.
    #[inline(always)]
    pub fn width(self) -> V<M, u32> {
        self.edge + 2
    }

    /// The table that finds where matches start.
    #[inline(always)]
    fn backward(self) -> Self {
        let words = entries::<M, u32>(self.table);
        Self::new(words.skip(words.load(BACKWARD).cast::<u64>()).address())
    }
}

impl Walker<Trace> {
    /// Where a walk over all of `text` and its edge last accepts, by a whole subgroup. It starts after `column_before`.
    fn accepted_together(self, text: Text<Trace>, direction: Direction, column_before: Val<u32>) -> Val<u64> {
        let bounds = |Piece { start, end }| match direction {
            Direction::Forward => (start, end, 1),
            Direction::Backward => (end - 1, start - 1, -1),
        };
        let advance = |state, piece| {
            let (first, past, step) = bounds(piece);
            let walk = Walk::new(state, first);
            self.go(&walk, text, past, step);
            (walk.state.get(), [walk.accepted.get()])
        };
        let (state, [last]) =
            together::follow(text, direction, self.start(column_before), |state| state.eq(0), advance);
        self.accepts_at_end(state).select(bounds(V::lit(0)..text.len()).1, last)
    }
}

/// A search under way.
pub(super) struct Walk<M: Machine> {
    pub state: Var<M, u32>,
    /// The place of the next byte.
    pub at: Var<M, u64>,
    /// The last place at which a byte led to an accepting state.
    pub accepted: Var<M, u64>,
}

impl<M: Machine> Walk<M> {
    #[inline(always)]
    pub fn new(state: V<M, u32>, at: V<M, u64>) -> Self {
        Self { state: Var::new(state), at: Var::new(at), accepted: Var::new(NOWHERE) }
    }
}

/// Whether the text has a match.
#[inline(always)]
pub(super) fn matches<M: Machine>(text: Text<M>, table: Table<M>) -> V<M, bool> {
    if let Some(verdict) = Search::run_if_skipping(table, text, V::lit(0), |search| search.matches()) {
        return verdict;
    }
    let dfa = Walker::new(table);
    dfa.accepts_at_end(dfa.advance(dfa.start(dfa.edge), text))
}

/// [`matches`] by a whole subgroup.
pub(super) fn matches_together(text: Text<Trace>, table: Table<Trace>) -> V<Trace, bool> {
    let dfa = Walker::new(table);
    let advance = |state, piece: Piece| (dfa.advance(state, text.slice(piece.start, piece.end)), []);
    let (state, []) =
        together::follow(text, Direction::Forward, dfa.start(dfa.edge), |state| dfa.is_settled(state), advance);
    dfa.accepts_at_end(state)
}

/// [`Finder::find`] by the table alone, and how far it read.
#[inline(always)]
pub(super) fn walk<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> (Span<M>, V<M, u64>) {
    walk_with(MATCH_LEN, table, text, from)
}

/// [`walk`] with the length that is in one word of the header.
#[inline(always)]
fn walk_with<M: Machine>(len: u64, table: Table<M>, text: Text<M>, from: V<M, u64>) -> (Span<M>, V<M, u64>) {
    let dfa = Walker::new(table);
    let walk = dfa.begin(text, from, 1);
    dfa.go(&walk, text, text.len() + 1, 1);
    (ending_with(len, table, text, from, walk.accepted.get()), walk.at.get())
}

/// The match that a search from `from` has found to stop at `end`, which may be nowhere.
#[inline(always)]
pub(super) fn ending_at<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>, end: V<M, u64>) -> Span<M> {
    ending_with(MATCH_LEN, table, text, from, end)
}

#[inline(always)]
fn ending_with<M: Machine>(len: u64, table: Table<M>, text: Text<M>, from: V<M, u64>, end: V<M, u64>) -> Span<M> {
    span_to(
        end,
        entries::<M, u32>(table).load(len),
        #[inline(always)]
        || {
            let backward = Walker::new(table).backward();
            let walk = backward.begin(text, end - 1, -1);
            backward.go(&walk, text, from - 2, -1);
            walk.accepted.get()
        },
    )
}

/// A match of `len` bytes or, if that varies, one that starts after the place that a backward walk last accepts.
#[inline(always)]
fn span_to<M: Machine>(end: V<M, u64>, len: V<M, u32>, accepted: impl FnOnce() -> V<M, u64>) -> Span<M> {
    let start = Var::<M, u64>::new(NOWHERE);
    end.ne(NOWHERE).then(
        #[inline(always)]
        || {
            start.set(len.eq(VARIES).choose(
                #[inline(always)]
                || accepted() + 1,
                || end - len.cast::<u64>(),
            ));
        },
    );
    Span { start: start.get(), end }
}

#[inline(always)]
fn find_with<M: Machine>(len: u64, table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
    if let Some(found) = Search::run_if_skipping(table, text, from, |search| search.find(from)) {
        return found;
    }
    walk_with(len, table, text, from).0
}

pub(super) struct Dfa;

impl Finder for Dfa {
    #[inline(always)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        find_with(MATCH_LEN, table, text, from)
    }

    fn first_together(table: Table<Trace>, text: Text<Trace>) -> Span<Trace> {
        let dfa = Walker::new(table);
        let end = dfa.accepted_together(text, Direction::Forward, dfa.edge);
        span_to(end, entries::<Trace, u32>(table).load(MATCH_LEN), || {
            let backward = dfa.backward();
            backward.accepted_together(text.slice(0, end), Direction::Backward, backward.column(text, end))
        })
    }

    #[inline(always)]
    fn count<M: Machine>(table: Table<M>, text: Text<M>) -> V<M, u64> {
        take_found(
            text,
            V::lit(u64::MAX),
            #[inline(always)]
            |from| find_with(COUNTED_LEN, table, text, from),
            |_| V::lit(true),
        )
    }
}
