//! Folds over one long string by a whole subgroup, for [`RowFunction::sharing`](crate::RowFunction::sharing).
//!
//! The subgroup goes through the text in rounds. In each, its threads take consecutive short pieces, so their loads
//! coalesce and a fold can stop early. Pieces do not split the characters of UTF-8. Every thread of the subgroup must
//! call these with the same text, and all get the same answer.

use std::ops::Range;

use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::utf8::{HIGH_BITS, continuations};
use twinarrow_ir::{SUBGROUP, Text, Trace, V, repeat, repeat_while};

use crate::stress;

/// Some bytes of the text, by their places. There may be none.
pub type Piece = Range<Val<u64>>;

/// Which rows a subgroup takes together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// All that are long, for a fold that always keeps the threads busy.
    Long,
    /// Those that are also far longer than their neighbours, for a fold that may have to go one piece at a time.
    Outliers,
}

impl Sharing {
    /// Whether this thread's row, of `len` bytes, is one. The whole subgroup must call it.
    pub(super) fn selects(self, len: Val<u64>) -> Val<bool> {
        const MOST_OUTLIERS: u64 = 8;
        let is_long = len.gt(stress::size(384, 8) as u64);
        if self == Self::Long {
            return is_long;
        }
        let is_outlier = || is_long & (len * MOST_OUTLIERS).gt(gpu::subgroup_reduce(len, |a, b| a + b));
        gpu::any(is_long).choose(is_outlier, || V::lit(false))
    }
}

/// Runs `body` on the whole subgroup for each thread in which `is_owner` holds.
pub(super) fn for_each_owner(is_owner: Val<bool>, mut body: impl FnMut(Val<u32>)) {
    let waiting = Variable::new(gpu::ballot(is_owner));
    repeat_while(
        || waiting.get().ne(0),
        || {
            let owner = V::lit(31) - waiting.get().leading_zeros();
            waiting.set(waiting.get() ^ (V::lit(1) << owner));
            body(owner);
        },
    );
}

/// The first place from `at` at which a character starts, if that is among the next four.
fn next_start(text: Text<Trace>, at: Val<u64>) -> Val<u64> {
    let starts = (continuations(text.word(at)) ^ HIGH_BITS).cast::<u32>() | 1 << 31;
    at.min(text.len()) + (starts.trailing_zeros() / 8).cast::<u64>()
}

/// `value` as the thread before this one has it, or else `first`.
fn of_previous<T: twinarrow_ir::Int>(value: Val<T>, first: Val<T>) -> Val<T> {
    gpu::lane().eq(0).select(first, gpu::shuffle(value, (gpu::lane() - 1) % SUBGROUP))
}

/// Runs `round`, which gives the number of threads whose pieces are done with, or zero to stop.
fn rounds(text: Text<Trace>, mut round: impl FnMut(Piece) -> Val<u32>) {
    const MOST_WORDS: u64 = 4;
    let at = Variable::<u64>::new(0);
    repeat_while(
        || at.get().lt(text.len()),
        || {
            let words = ((text.len() - at.get() - 1) / u64::from(8 * SUBGROUP) + 1).min(MOST_WORDS);
            let end = next_start(text, at.get() + words * ((gpu::lane() + 1) * 8).cast::<u64>());
            let done = round(of_previous(end, at.get())..end);
            at.set(done.eq(0).select(text.len(), gpu::shuffle(end, (done - 1) % SUBGROUP)));
        },
    );
}

/// How many bytes are marked, each by one bit of what `mark` makes of its word. A zero byte must never be.
///
/// It needs no pieces, so each thread has several aligned loads in flight.
pub fn count_bytes(text: Text<Trace>, mark: impl Fn(Val<u64>) -> Val<u64>) -> Val<u64> {
    const LOADS: u32 = 6;
    let count = |word| mark(word).count_ones();
    let head = text.slice(0, -text.address() & 7);
    let (body, own) = (text.skip(head.len()), Variable::<u64>::new(0));
    // SAFETY: only whole words of the text are read, and they are aligned.
    let (words, len) = (unsafe { Global::<u64>::new(body.address()) }, body.len() / 8);
    repeat(gpu::lane().cast::<u64>(), len, u64::from(LOADS * SUBGROUP), |first| {
        let load = |step| {
            let index = first + u64::from(step * SUBGROUP);
            index.lt(len).choose(|| words.load(index), || V::lit(0))
        };
        let loaded: Vec<_> = (0..LOADS).map(load).collect();
        own.set(own.get() + loaded.into_iter().map(count).fold(V::lit(0), |sum, ones| sum + ones).cast::<u64>());
    });
    let ends = count(head.word(0)) + count(body.word(len * 8));
    gpu::subgroup_reduce(own.get(), |a, b| a + b) + ends.cast::<u64>()
}

/// Whether `test` holds of any piece.
pub fn any(text: Text<Trace>, test: impl Fn(Piece) -> Val<bool>) -> Val<bool> {
    let found = Variable::new(false);
    rounds(text, |piece| {
        found.set(gpu::any(test(piece)));
        found.get().select(0, SUBGROUP)
    });
    found.get()
}

/// The state in which an automaton ends, which it never leaves once it `is_settled`.
///
/// A thread guesses the state at its piece by running the few bytes before it from the last state that is known.
/// Most automata forget the rest by then. A round is kept as far as the guesses prove right.
pub fn final_state(
    text: Text<Trace>,
    first: Val<u32>,
    is_settled: impl Fn(Val<u32>) -> Val<bool>,
    advance: impl Fn(Val<u32>, Text<Trace>) -> Val<u32>,
) -> Val<u32> {
    const RUN_UP: u64 = 8;
    let known = Variable::new(first);
    rounds(text, |Piece { start, end }| {
        let run_up = gpu::lane().eq(0).select(start, next_start(text, start - RUN_UP));
        let guess = advance(known.get(), text.slice(run_up, start));
        let reached = advance(guess, text.slice(start, end));
        let right = gpu::ballot(guess.ne(of_previous(reached, guess))).trailing_zeros();
        known.set(gpu::shuffle(reached, right - 1));
        is_settled(known.get()).select(0, right)
    });
    known.get()
}
