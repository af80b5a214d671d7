//! Folds over one long string by a whole subgroup, for [`RowFunction::sharing`](crate::RowFunction::sharing).
//!
//! The subgroup goes through the text in rounds. In each, its threads take consecutive short pieces, so their loads
//! coalesce and a fold can stop early. Pieces do not split the characters of UTF-8. Every thread of the subgroup must
//! call these with the same text, and all get the same answer.

use std::ops::Range;

use twinarrow_ir::gpu::{self, Global, Val, Variable, of_previous};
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

/// Up to this many bytes, a row is quicker on one thread.
pub fn longest_alone() -> u64 {
    stress::size(384, 8) as u64
}

impl Sharing {
    /// Whether this thread's row, of `len` bytes, is one. The whole subgroup must call it.
    pub(super) fn selects(self, len: Val<u64>) -> Val<bool> {
        const MOST_OUTLIERS: u64 = 8;
        let is_long = len.gt(longest_alone());
        if self == Self::Long {
            return is_long;
        }
        let is_outlier = || is_long & (len * MOST_OUTLIERS).gt(gpu::subgroup_reduce(len, |a, b| a + b));
        gpu::any(is_long).choose(is_outlier, || V::lit(false))
    }
}

/// The way that a fold goes through a text.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The bytes between two distances from the end at which it starts.
    pub fn piece(self, text: Text<Trace>, distances: Range<Val<u64>>) -> Piece {
        match self {
            Self::Forward => distances,
            Self::Backward => text.len() - distances.end..text.len() - distances.start,
        }
    }

    /// A distance within the text, and less than four from this one, that splits no character.
    fn boundary(self, text: Text<Trace>, distance: Val<u64>) -> Val<u64> {
        let next_start = |at: Val<u64>| {
            let starts = (continuations(text.word(at)) ^ HIGH_BITS).cast::<u32>() | 1 << 31;
            at + (starts.trailing_zeros() / 8).cast::<u64>()
        };
        let within = || match self {
            Self::Forward => next_start(distance),
            Self::Backward => text.len() - next_start(text.len() - distance),
        };
        distance.lt(text.len()).choose(within, || text.len())
    }
}

/// Runs `round` on each thread's two distances. It gives the number of threads that are done with, or zero to stop.
fn rounds(text: Text<Trace>, direction: Direction, mut round: impl FnMut(Range<Val<u64>>) -> Val<u32>) {
    const MOST_WORDS: u64 = 4;
    let at = Variable::<u64>::new(0);
    repeat_while(
        || at.get().lt(text.len()),
        || {
            let words = ((text.len() - at.get() - 1) / u64::from(8 * SUBGROUP) + 1).min(MOST_WORDS);
            let end = direction.boundary(text, at.get() + words * ((gpu::lane() + 1) * 8).cast::<u64>());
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
    rounds(text, Direction::Forward, |piece| {
        found.set(gpu::any(test(piece)));
        found.get().select(0, SUBGROUP)
    });
    found.get()
}

/// The words that each thread has in flight in one round over [`Words`].
const LOADS: u32 = 4;
const ROUND_BYTES: u64 = (8 * LOADS * SUBGROUP) as u64;

/// The aligned words that hold a text, which is not empty.
#[derive(Clone, Copy)]
struct Words(Text<Trace>);

impl Words {
    /// This thread's part of a round's bytes from `start`, where the text may begin up to 7 bytes later. Those outside
    /// the text may be anything. No load takes a branch, and where `is_aligned` each word takes only one.
    fn round(self, start: Val<u64>, is_aligned: bool) -> Vec<Val<u64>> {
        let (address, last) = (self.0.address() + start, (self.0.address() + self.0.len() - 1) & !7);
        let (first, shift) = ((address & !7).min(last), address.cast::<u32>() % 8 * 8);
        // SAFETY: each word that is read holds a byte of the text.
        let (words, most) = (unsafe { Global::<u64>::new(first) }, ((last - first).min(ROUND_BYTES) / 8).cast::<u32>());
        let load = |index: Val<u32>| words.load(index.min(most).cast::<u64>());
        let word = |index: Val<u32>| match is_aligned {
            true => load(index),
            false => (load(index) >> shift) | ((load(index + 1) << 1) << (shift ^ 63)),
        };
        (0..LOADS).map(|step| word(gpu::lane() + step * SUBGROUP)).collect()
    }

    /// A bit for each pair of this thread's words that `mark` makes something of.
    fn marks(a: Vec<Val<u64>>, b: Vec<Val<u64>>, mark: impl Fn(Val<u64>, Val<u64>) -> Val<u64>) -> Val<u32> {
        a.into_iter().zip(b).rev().fold(V::lit(0), |marks, (a, b)| marks * 2 + mark(a, b).ne(0).count::<u32>())
    }

    /// Where in its round the first marked word is.
    fn first_marked(marks: Val<u32>) -> Val<u32> {
        (gpu::lane() + marks.trailing_zeros() * SUBGROUP) * 8
    }
}

/// Whether `test` holds of a piece of up to 8 bytes, which may split characters. It is asked only if `mark` makes
/// something of a word that holds the piece and of the word `reach` bytes later. Bytes outside the text may be anything.
pub fn any_marked(
    text: Text<Trace>,
    reach: Val<u64>,
    mark: impl Fn(Val<u64>, Val<u64>) -> Val<u64>,
    test: impl Fn(Piece) -> Val<bool>,
) -> Val<bool> {
    let (skipped, found, at) = (text.address() & 7, Variable::new(false), Variable::<u64>::new(0));
    repeat_while(
        || !found.get() & (at.get() + reach).lt(text.len() + skipped),
        || {
            let (near, far) = (Words(text).round(at.get() - skipped, true), at.get() - skipped + reach);
            let marks = Variable::new(Words::marks(near, Words(text).round(far, false), &mark));
            let holds = Variable::new(false);
            repeat_while(
                || marks.get().ne(0) & !holds.get(),
                || {
                    let start = at.get() + Words::first_marked(marks.get()).cast::<u64>();
                    holds.set(test(start.max(skipped) - skipped..start + 8 - skipped));
                    marks.set(marks.get() & (marks.get() - 1));
                },
            );
            found.set(gpu::any(holds.get()));
            at.set(at.get() + ROUND_BYTES);
        },
    );
    found.get()
}

/// A place up to which two texts are alike, and within a word of which they differ or one of them ends.
pub fn alike(a: Text<Trace>, b: Text<Trace>) -> Val<u64> {
    let (len, at, found) = (a.len().min(b.len()), Variable::<u64>::new(0), Variable::new(false));
    repeat_while(
        || !found.get() & at.get().lt(len),
        || {
            let [a, b] = [a, b].map(|text| Words(text).round(at.get(), false));
            let first = Words::first_marked(Words::marks(a, b, |a, b| a ^ b)).min(ROUND_BYTES as u32);
            let first = gpu::subgroup_reduce(first, |a, b| a.min(b)).cast::<u64>();
            found.set(first.lt(ROUND_BYTES));
            at.set(at.get() + first);
        },
    );
    at.get().min(len)
}

/// How many bytes are passed before the first stop. `pass` tells that of one piece, and the whole subgroup calls it.
pub fn passed(text: Text<Trace>, direction: Direction, pass: impl Fn(Piece) -> Val<u64>) -> Val<u64> {
    let total = Variable::new(text.len());
    rounds(text, direction, |distances| {
        let reached = distances.start + pass(direction.piece(text, distances.clone()));
        let stopped = gpu::ballot(reached.lt(distances.end));
        total.set(stopped.eq(0).select(text.len(), gpu::shuffle(reached, stopped.trailing_zeros() % SUBGROUP)));
        stopped.eq(0).select(SUBGROUP, 0)
    });
    total.get()
}

/// An automaton's state, and the places at which it last met each of `N` events, or all ones.
pub type Progress<const N: usize> = (Val<u32>, [Val<u64>; N]);

/// Runs an automaton, which never leaves a state that `is_settled`.
///
/// A thread guesses the state at its piece by running the few bytes before it from the last state that is known.
/// Most automata forget the rest by then. A round is kept as far as the guesses prove right.
pub fn follow<const N: usize>(
    text: Text<Trace>,
    direction: Direction,
    first: Val<u32>,
    is_settled: impl Fn(Val<u32>) -> Val<bool>,
    advance: impl Fn(Val<u32>, Piece) -> Progress<N>,
) -> Progress<N> {
    const RUN_UP: u64 = 8;
    let (known, latest) = (Variable::new(first), [(); N].map(|()| Variable::new(u64::MAX)));
    rounds(text, direction, |Range { start, end }| {
        let run_up = gpu::lane().eq(0).select(start, direction.boundary(text, start - RUN_UP).min(start));
        let (guess, _) = advance(known.get(), direction.piece(text, run_up..start));
        let (reached, places) = advance(guess, direction.piece(text, start..end));
        let right = gpu::ballot(guess.ne(of_previous(reached, guess))).trailing_zeros();
        for (latest, place) in latest.iter().zip(places) {
            latest.set((gpu::lane().lt(right) & place.ne(u64::MAX)).select(place, latest.get()));
        }
        known.set(gpu::shuffle(reached, right - 1));
        is_settled(known.get()).select(0, right)
    });
    let later = |a: Val<u64>, b: Val<u64>| match direction {
        Direction::Forward => (a + 1).max(b + 1) - 1,
        Direction::Backward => a.min(b),
    };
    (known.get(), latest.map(|place| gpu::subgroup_reduce(place.get(), later)))
}
