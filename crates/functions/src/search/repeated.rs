//! Keeps the time to find all of a row's matches linear in its text.
//!
//! A search may read far past its match before it gives up a preferred one, as `a*b|a` does in a run of `a`, and the
//! next search then reads the same bytes. The NFA can remember what was in vain, but it is slow. So a row starts with
//! the DFA or the CPU's library, and goes over to the NFA once they have wasted too much.

use twinarrow_ir::{Machine, Text, V, Var};

use super::host::Search;
use super::{NOWHERE, PREAMBLE, Span, Table, dfa, entries};

// The words of the header in an NFA's table.
/// 1 if repeated searches could take quadratic time.
const IS_GUARDED: u64 = PREAMBLE;
/// The word at which a DFA's table follows, or 0.
const DFA: u64 = PREAMBLE + 1;
pub(super) const PAST_HEADER: u64 = PREAMBLE + 2;

/// The DFA may read in vain this many times the length of the text, which costs about what the NFA would.
const DFA_PASSES: u64 = 8;
/// The library does not tell how far it read, so it gets this many searches.
const LIBRARY_SEARCHES: u64 = 32;

/// The table of an NFA that takes over from `dfa`, or from the library.
pub(super) fn guarded(mut nfa: Vec<u32>, dfa: Option<Vec<u32>>) -> Vec<u32> {
    nfa[IS_GUARDED as usize] = 1;
    if let Some(dfa) = dfa {
        nfa[DFA as usize] = nfa.len() as u32;
        nfa.extend(dfa);
    }
    nfa
}

/// One row's searches by an NFA's table.
pub(super) struct Searches<M: Machine> {
    table: Table<M>,
    text: Text<M>,
    by_library: Var<M, u64>,
    /// The bytes that the DFA has read past its matches.
    wasted: Var<M, u64>,
}

impl<M: Machine> Searches<M> {
    #[inline(always)]
    pub fn new(table: Table<M>, text: Text<M>) -> Self {
        Self { table, text, by_library: Var::new(0), wasted: Var::new(0) }
    }

    /// As [`Finder::find`](super::Finder::find). Once it has had to `simulate` the NFA, it does so for the rest of the row.
    #[inline(never)]
    pub fn find(&self, from: V<M, u64>, simulate: &dyn Fn(V<M, u64>) -> Span<M>) -> Span<M> {
        if let Some(found) = self.find_by_library(from) {
            return found;
        }
        let words = entries::<M, u32>(self.table);
        let (dfa, start, end) = (words.load(DFA).cast::<u64>(), Var::new(NOWHERE), Var::new(NOWHERE));
        let keep = |found: Span<M>| {
            start.set(found.start);
            end.set(found.end);
        };
        let walk = || {
            let (found, reached) = dfa::walk(words.skip(dfa).address(), self.text, from);
            self.wasted.set(self.wasted.get() + (reached - found.end));
            keep(found);
        };
        (dfa.ne(0) & self.wasted.get().le(self.text.len() * DFA_PASSES)).branch(walk, || keep(simulate(from)));
        Span { start: start.get(), end: end.get() }
    }

    #[inline(always)]
    fn find_by_library(&self, from: V<M, u64>) -> Option<Span<M>> {
        let searches = self.by_library.get().known()?;
        let is_set = |word: u64| entries::<M, u32>(self.table).load(word).known() != Some(0);
        if searches >= LIBRARY_SEARCHES && is_set(IS_GUARDED) {
            return None;
        }
        self.by_library.set(searches + 1);
        if is_set(DFA) {
            Search::run_if_skipping(self.table, self.text, from, |search| search.find(from))
        } else {
            Search::run(self.table, self.text, |search| search.find(from))
        }
    }
}
