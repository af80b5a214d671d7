//! Keeps a DFA's repeated searches linear in the text, for a pattern whose NFA is too large to take over.
//!
//! A state is doomed at a place if a walk from there never accepts. A search that reads on past its match leaves a
//! trail of such states, and a later search may stop as soon as it joins one. The trails are kept as a set of states at
//! one checkpoint, just ahead of the searches. So past their matches, no two searches reach a checkpoint in one state.

use twinarrow_ir::{Local, Machine, Text, V, Var, repeat, repeat_while};

use super::dfa::{self, Dfa, MAX_STATES, Walk, Walker};
use super::{Finder, Span, Table, take_found};

/// The bytes from one checkpoint to the next.
const STRIDE: u64 = 16;
/// Up to this many bytes, reading them again for each match is no slower than clearing the sets.
const SHORT: u64 = 128;

const WORDS: u32 = MAX_STATES as u32 / 32;

/// A [`Dfa`] that remembers where it has read in vain.
pub(super) struct MindfulDfa;

impl Finder for MindfulDfa {
    #[inline(never)]
    fn find<M: Machine>(table: Table<M>, text: Text<M>, from: V<M, u64>) -> Span<M> {
        Dfa::find(table, text, from)
    }

    #[inline(never)]
    fn take_matches<M: Machine>(
        table: Table<M>,
        text: Text<M>,
        limit: V<M, u64>,
        mut take: impl FnMut(Span<M>) -> V<M, bool>,
    ) -> V<M, u64> {
        let (taken, is_short) = (Var::new(0), text.len().le(SHORT));
        is_short.then(|| taken.set(take_found(text, limit, |from| Self::find(table, text, from), &mut take)));
        (!is_short).then(|| {
            let trails = Trails::new(table, text);
            let find = |from| dfa::ending_at(table, text, from, trails.end_of_match(from));
            taken.set(take_found(text, limit, find, take));
        });
        taken.get()
    }
}

/// A set of states, as the first word of its room among the [`Trails::bits`], and the checkpoint that they are at.
struct Set<M: Machine> {
    room: Var<M, u32>,
    at: Var<M, u64>,
    /// Its words that may have a bit set are from the first of these to before the second.
    used: [Var<M, u32>; 2],
}

impl<M: Machine> Set<M> {
    fn empty(room: u32) -> Self {
        Self { room: Var::new(room * WORDS), at: Var::new(0), used: [Var::new(WORDS), Var::new(0)] }
    }
}

struct Trails<M: Machine> {
    dfa: Walker<M>,
    text: Text<M>,
    bits: Local<M, u32, { 3 * WORDS as usize }>,
    doomed: Set<M>,
    /// A copy of the doomed states that goes on with a search. It is empty between searches.
    ahead: Set<M>,
    /// The room that neither has, which is clear.
    spare: Var<M, u32>,
}

impl<M: Machine> Trails<M> {
    fn new(table: Table<M>, text: Text<M>) -> Self {
        let (bits, spare) = (Local::zeroed(3 * WORDS as usize), Var::new(2 * WORDS));
        Self { dfa: Walker::new(table), text, bits, doomed: Set::empty(0), ahead: Set::empty(1), spare }
    }

    /// Where the leftmost match from `from` ends, if anywhere.
    #[inline(never)]
    fn end_of_match(&self, from: V<M, u64>) -> V<M, u64> {
        let (search, doomed, ahead) = (self.dfa.begin(self.text, from, 1), &self.doomed, &self.ahead);
        self.bring_past(from);
        self.go(&search, doomed.at.get());
        // The search as it was at the copy's checkpoint.
        let shadow = Walk::new(search.state.get(), search.at.get());
        let goes_on = |set: &Set<M>| {
            search.state.get().ne(0) & search.at.get().le(self.text.len()) & !self.has(set, shadow.state.get())
        };
        goes_on(doomed).then(|| {
            ahead.at.set(doomed.at.get());
            self.for_each(doomed, doomed.room.get(), false, |state| self.add(ahead, state));
            repeat_while(
                || goes_on(ahead),
                || {
                    // The search gets as many steps as the copy takes, so a large set cannot hold it up.
                    self.go(&search, search.at.get() + (self.step(ahead) + 1) * STRIDE);
                    self.go(&shadow, ahead.at.get());
                },
            );
            self.for_each(ahead, ahead.room.get(), true, |_| ());
        });
        let found = Span { start: from, end: search.accepted.get() };
        found.is_found().then(|| {
            self.bring_past(found.end);
            let trail = self.dfa.begin(self.text, from, 1);
            self.go(&trail, doomed.at.get());
            self.add(doomed, trail.state.get());
        });
        found.end
    }

    fn go(&self, walk: &Walk<M>, past: V<M, u64>) {
        self.dfa.go(walk, self.text, past.min(self.text.len() + 1), 1);
    }

    /// Moves the doomed states on to the first checkpoint after `place`.
    fn bring_past(&self, place: V<M, u64>) {
        repeat_while(|| self.doomed.at.get().le(place), || _ = self.step(&self.doomed));
    }

    /// Moves a set on to the next checkpoint, and tells how many states it had.
    fn step(&self, set: &Set<M>) -> V<M, u64> {
        let (room, at, count) = (set.room.get(), set.at.get(), Var::new(0));
        set.room.set(self.spare.get());
        set.at.set(at + STRIDE);
        self.spare.set(room);
        self.for_each(set, room, true, |state| {
            let walk = Walk::new(state, at);
            self.go(&walk, at + STRIDE);
            self.add(set, walk.state.get());
            count.set(count.get() + 1);
        });
        count.get()
    }

    /// Visits the states that a set has in `room`, and `empties` it of them if asked.
    fn for_each(&self, set: &Set<M>, room: V<M, u32>, empties: bool, visit: impl Fn(V<M, u32>)) {
        let [first, past] = [set.used[0].get(), set.used[1].get()];
        if empties {
            set.used[0].set(WORDS);
            set.used[1].set(0);
        }
        repeat(first, past, 1, |word| {
            let left = Var::new(self.bits.get(room + word));
            if empties {
                self.bits.set(room + word, 0);
            }
            repeat_while(
                || left.get().ne(0),
                || {
                    visit((word * 32 + left.get().trailing_zeros()) * self.dfa.width());
                    left.set(left.get() & (left.get() - 1));
                },
            );
        });
    }

    /// The word and the bit of a state.
    fn place(&self, state: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
        let number = state / self.dfa.width();
        (number / 32, V::lit(1) << (number % 32))
    }

    fn has(&self, set: &Set<M>, state: V<M, u32>) -> V<M, bool> {
        let (word, bit) = self.place(state);
        (self.bits.get(set.room.get() + word) & bit).ne(0)
    }

    /// Adds a state, unless it is dead.
    fn add(&self, set: &Set<M>, state: V<M, u32>) {
        state.ne(0).then(|| {
            let (word, bit) = self.place(state);
            self.bits.set(set.room.get() + word, self.bits.get(set.room.get() + word) | bit);
            set.used[0].set(set.used[0].get().min(word));
            set.used[1].set(set.used[1].get().max(word + 1));
        });
    }
}
