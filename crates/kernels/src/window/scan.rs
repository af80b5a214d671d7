//! The segmented scan: a running fold that starts afresh in each segment.

use std::hash::Hash;
use std::ops::Range;

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Native, Ptr, V, Var};

use super::cpu::{Block, load_present, store_rows};
use super::frame::{BLOCK, Frame, Word, pointer};
use super::job::Nulls;
use super::starts::Starts;
use super::totals::Summary;
use super::walk::{Job, Outcome, Pass, Walker, store_nulls, walk};

/// An associative way to combine values, by way of a state of `N` words.
pub trait Fold<const N: usize>: Copy + Hash + Sync {
    /// A state that changes none after it.
    const EMPTY: [u64; N];
    fn lift<M: Machine>(self, word: Word<M>) -> [Word<M>; N];
    fn combine<M: Machine>(self, earlier: [Word<M>; N], later: [Word<M>; N]) -> [Word<M>; N];
    fn finish<M: Machine>(self, state: [Word<M>; N]) -> Outcome<M>;

    /// Whether a state depends on the last value alone, so that a block's total needs no other to be read.
    const FORGETS: bool = false;

    /// Whether each step waits so long for the last that the CPU should try [`fold_pair`](Self::fold_pair).
    const IS_SLOW: bool = false;

    /// Folds two blocks with no nulls into their states at once, unless it declines their words. If it `finishes`, it
    /// also replaces them by their results, none of which may fail.
    #[inline(always)]
    fn fold_pair(self, _states: [[u64; N]; 2], _words: &mut [Block; 2], _finishes: bool) -> Option<[[u64; N]; 2]> {
        None
    }
}

/// Flags for what a stretch of rows has held since the last fresh start.
const HAS_START: u64 = 1;
const HAS_NULL: u64 = 2;
const HAS_VALUE: u64 = 4;

#[derive(Clone, Copy, Hash)]
pub struct Scan<F, const N: usize> {
    pub fold: F,
    pub reversed: bool,
    /// Whether it also starts afresh at the multiples of `period`.
    pub periodic: bool,
}

pub struct Running<M: Machine, const N: usize> {
    state: [Var<M, u64>; N],
    flags: Var<M, u64>,
}

impl<M: Machine, const N: usize> Running<M, N> {
    #[inline(always)]
    fn get(&self) -> [Word<M>; N] {
        std::array::from_fn(|index| self.state[index].get())
    }

    #[inline(always)]
    fn set_if(&self, condition: V<M, bool>, state: [Word<M>; N]) {
        for (own, word) in self.state.iter().zip(state) {
            own.set(condition.select(word, own.get()));
        }
    }
}

impl<F: Fold<N>, const N: usize> Scan<F, N> {
    /// Stores each row's result, for which the job must have room.
    pub fn run(self, job: &mut Job, nulls: Nulls) -> Result<()> {
        self.find_totals(job)?;
        job.run(Rows { scan: self, nulls }, 0..job.blocks())
    }

    /// Stores each segment's last result, as a word. It must run forward.
    pub fn reduce(self, job: &mut Job) -> Result<()> {
        self.find_totals(job)?;
        job.run(Ends(self), if job.layout.segmented { 0 } else { job.blocks().saturating_sub(1) }..job.blocks())
    }

    fn find_totals(self, job: &mut Job) -> Result<()> {
        let memory = if self.periodic { job.with.period } else { job.with.len };
        if job.blocks() > 1 { job.find_totals(self, N as u64 + 1, memory) } else { Ok(()) }
    }

    /// How many blocks the scan meets before this one.
    #[inline(always)]
    fn turn<M: Machine>(self, frame: &Frame<M>, block: Word<M>) -> Word<M> {
        if self.reversed { frame.blocks() - 1 - block } else { block }
    }

    /// The total on entering a block.
    #[inline(always)]
    fn carried<M: Machine>(self, frame: &Frame<M>, block: Word<M>) -> Running<M, N> {
        let (total, turn) = (self.empty(frame), self.turn(frame, block));
        (turn.gt(0) & block.lt(frame.blocks())).then(
            #[inline(always)]
            || self.absorb(&total, frame.record(turn - 1)),
        );
        total
    }

    /// Loads a block in the scan's order and returns its validity, if it is plain: whole, and with no fresh start.
    #[inline(always)]
    fn load_plain(self, frame: &Frame<Native>, block: Word<Native>, words: &mut Block) -> Option<u64> {
        let (first, start) = (block.get() * BLOCK, Starts::new(frame, block, self.reversed, self.periodic).next.get());
        let is_plain = if self.reversed { start.get() <= first } else { start.get() >= first + BLOCK };
        if !is_plain || first + BLOCK > frame.with.len.get() {
            return None;
        }
        let validity = load_present(frame, first, words);
        if self.reversed {
            words.reverse();
            return Some(validity.reverse_bits());
        }
        Some(validity)
    }

    /// Loads this block and the next, and tells whether both are plain with no nulls.
    #[inline(always)]
    fn load_pair(self, frame: &Frame<Native>, block: Word<Native>, [first, second]: &mut [Block; 2]) -> bool {
        self.load_plain(frame, block, first) == Some(u64::MAX)
            && self.load_plain(frame, block + 1, second) == Some(u64::MAX)
    }

    /// Folds a plain block into `state`, and lets `each` replace each word once it is taken in.
    #[inline(always)]
    fn fold_plain(
        self,
        mut state: [Word<Native>; N],
        (words, validity): (&mut Block, u64),
        mut each: impl FnMut([Word<Native>; N], &mut u64),
    ) -> [Word<Native>; N] {
        if validity == u64::MAX {
            for word in words {
                state = self.fold.combine(state, self.fold.lift(V::lit(*word)));
                each(state, word);
            }
            return state;
        }
        for (place, word) in words.iter_mut().enumerate() {
            let (folded, is_valid) =
                (self.fold.combine(state, self.fold.lift(V::lit(*word))), validity >> place & 1 == 1);
            state = std::array::from_fn(|index| V::lit(is_valid).select(folded[index], state[index]));
            each(state, word);
        }
        state
    }

    /// Stores the total of a plain block.
    #[inline(always)]
    fn store_plain(self, frame: &Frame<Native>, block: Word<Native>, state: [Word<Native>; N], validity: u64) {
        let flags = (u64::from(validity != 0) * HAS_VALUE) | (u64::from(validity != u64::MAX) * HAS_NULL);
        let total = Running { state: state.map(Var::new), flags: Var::new(flags) };
        self.store(&total, frame.record(self.turn(frame, block)));
    }

    #[inline(always)]
    fn needs_only_last<M: Machine>(self, frame: &Frame<M>) -> bool {
        F::FORGETS && !self.periodic && !frame.layout.segmented
    }

    /// Folds the last value of a block into an empty `total`.
    #[inline(always)]
    fn fold_last<M: Machine>(self, frame: &Frame<M>, block: Word<M>, total: &Running<M, N>) {
        let first = block * BLOCK;
        let rows = V::lit(u64::MAX) >> -(frame.with.len - first).min(BLOCK).cast::<u32>();
        let validity = frame.validity_from(first) & rows;
        total.flags.set(validity.ne(0).select(HAS_VALUE, 0) | validity.ne(rows).select(HAS_NULL, 0));
        validity.ne(0).then(
            #[inline(always)]
            || {
                let place = if self.reversed { validity.trailing_zeros() } else { validity.leading_zeros() ^ 63 };
                total.set_if(V::lit(true), self.fold.lift(frame.word(first + place.cast::<u64>())));
            },
        );
    }

    /// Folds a block into `total`. After each row, `report` is given whether that is valid, and the segment that it
    /// ends, if it ends one on the way forward.
    #[inline(always)]
    fn fold_block<M: Walker>(
        self,
        frame: &Frame<M>,
        block: Word<M>,
        total: &Running<M, N>,
        mut report: impl FnMut(V<M, bool>, (V<M, bool>, Word<M>)) -> Outcome<M>,
    ) {
        let starts = Starts::new(frame, block, self.reversed, self.periodic);
        walk(
            frame,
            block,
            self.reversed,
            #[inline(always)]
            |step| {
                (step.row + u64::from(self.reversed)).eq(starts.next.get()).then(
                    #[inline(always)]
                    || {
                        total.set_if(V::lit(true), self.fold.lift(frame.with.start));
                        total.flags.set(HAS_START);
                        starts.advance(frame);
                    },
                );
                total.set_if(step.valid, self.fold.combine(total.get(), self.fold.lift(step.word)));
                total.flags.set(total.flags.get() | step.valid.select(HAS_VALUE, HAS_NULL));
                report(step.valid, ((step.row + 1).eq(starts.next.get()), starts.segment.get() - 1))
            },
        );
    }
}

impl<F: Fold<N>, const N: usize> Summary for Scan<F, N> {
    type Total<M: Machine> = Running<M, N>;

    #[inline(always)]
    fn empty<M: Machine>(self, _: &Frame<M>) -> Running<M, N> {
        Running { state: F::EMPTY.map(Var::new), flags: Var::new(0) }
    }

    #[inline(always)]
    fn absorb<M: Machine>(self, total: &Running<M, N>, record: Ptr<M, u64>) {
        let (later, flags) = (std::array::from_fn(|index| record.load(index as u64)), record.load(N as u64));
        let is_fresh = (flags & HAS_START).ne(0);
        total.set_if((flags & HAS_VALUE).ne(0), self.fold.combine(total.get(), later));
        total.set_if(is_fresh, later);
        total.flags.set(is_fresh.select(0, total.flags.get()) | flags);
    }

    #[inline(always)]
    fn store<M: Machine>(self, total: &Running<M, N>, record: Ptr<M, u64>) {
        (0u64..).zip(total.get()).for_each(|(index, word)| record.store(index, word));
        record.store(N as u64, total.flags.get());
    }

    #[inline(always)]
    fn sum_up<M: Walker>(self, frame: &Frame<M>, block: Word<M>) {
        let total = self.empty(frame);
        match self.needs_only_last(frame) {
            true => block.lt(frame.blocks()).then(|| self.fold_last(frame, block, &total)),
            false => self.fold_block(frame, block, &total, |_, _| Outcome::of(V::lit(0))),
        }
        block.lt(frame.blocks()).then(|| self.store(&total, frame.record(self.turn(frame, block))));
    }

    #[inline(always)]
    fn sum_up_on_cpu(self, frame: &Frame<Native>, blocks: Range<u64>) {
        if self.needs_only_last(frame) {
            return blocks.for_each(|block| self.sum_up(frame, V::lit(block)));
        }
        let mut words = [[0; _]; 2];
        for pair in pairs(blocks) {
            if F::IS_SLOW
                && pair.end - pair.start == 2
                && self.load_pair(frame, V::lit(pair.start), &mut words)
                && let Some(states) = self.fold.fold_pair([F::EMPTY; 2], &mut words, false)
            {
                pair.zip(states)
                    .for_each(|(block, state)| self.store_plain(frame, V::lit(block), state.map(V::lit), u64::MAX));
                continue;
            }
            for block in pair.map(V::lit) {
                match self.load_plain(frame, block, &mut words[0]) {
                    Some(validity) => {
                        let state = self.fold_plain(F::EMPTY.map(V::lit), (&mut words[0], validity), |_, _| {});
                        self.store_plain(frame, block, state, validity);
                    }
                    None => self.sum_up(frame, block),
                }
            }
        }
    }
}

/// The last may have one block.
#[inline(always)]
fn pairs(blocks: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    blocks.clone().step_by(2).map(move |first| first..blocks.end.min(first + 2))
}

#[derive(Clone, Copy, Hash)]
struct Rows<F, const N: usize> {
    scan: Scan<F, N>,
    nulls: Nulls,
}

impl<F: Fold<N>, const N: usize> Pass for Rows<F, N> {
    const NAME: &'static str = "scan_rows";

    fn run<M: Walker>(self, frame: &Frame<M>, blocks: Range<Word<M>>) {
        M::for_each(blocks, |block| self.walk(frame, block));
    }

    #[inline(always)]
    fn run_on_cpu(self, frame: &Frame<Native>, blocks: Range<Word<Native>>) {
        for pair in pairs(blocks.start.get()..blocks.end.get()) {
            if F::IS_SLOW && pair.end - pair.start == 2 && self.leap_twice(frame, V::lit(pair.start)) {
                continue;
            }
            for block in pair.map(V::lit) {
                if !self.leap(frame, block) {
                    self.walk(frame, block);
                }
            }
        }
    }
}

impl<F: Fold<N>, const N: usize> Rows<F, N> {
    #[inline(always)]
    fn walk<M: Walker>(self, frame: &Frame<M>, block: Word<M>) {
        let (Self { scan, nulls }, total) = (self, self.scan.carried(frame, block));
        let flag = |rule: Nulls, flag: u64| if nulls == rule { flag } else { 0 };
        let (wanted, unwanted) = (flag(Nulls::Scarce, HAS_VALUE), flag(Nulls::Contagious, HAS_NULL));
        scan.fold_block(
            frame,
            block,
            &total,
            #[inline(always)]
            |own, _| {
                let valid = (own | (nulls != Nulls::Own)) & (total.flags.get() & (wanted | unwanted)).eq(wanted);
                Outcome { valid, ..scan.fold.finish(total.get()) }
            },
        );
    }

    /// Does a plain block in which nothing fails, and finds its nulls all at once.
    #[inline(always)]
    fn leap(self, frame: &Frame<Native>, block: Word<Native>) -> bool {
        let (scan, mut words) = (self.scan, [0; _]);
        let Some(validity) = scan.load_plain(frame, block, &mut words) else { return false };
        let total = scan.carried(frame, block);
        let mut failed = false;
        scan.fold_plain(
            total.get(),
            (&mut words, validity),
            #[inline(always)]
            |state, word| {
                let outcome = scan.fold.finish(state);
                (*word, failed) = (outcome.word.get(), failed | outcome.failed.get());
            },
        );
        if !failed {
            self.store(frame, block, (&mut words, validity), total.flags.get().get());
        }
        !failed
    }

    /// The same for this block and the next, if they have no nulls and the fold agrees.
    #[inline(always)]
    fn leap_twice(self, frame: &Frame<Native>, block: Word<Native>) -> bool {
        let (scan, mut words) = (self.scan, [[0; _]; 2]);
        if !scan.load_pair(frame, block, &mut words) {
            return false;
        }
        let totals = [scan.carried(frame, block), scan.carried(frame, block + 1)];
        if scan.fold.fold_pair(totals.each_ref().map(|total| total.get().map(V::get)), &mut words, true).is_none() {
            return false;
        }
        for ((step, words), total) in (0..).zip(&mut words).zip(totals) {
            self.store(frame, block + V::lit(step), (words, u64::MAX), total.flags.get().get());
        }
        true
    }

    /// Stores a plain block's results, given its validity and the flags of the rows before it.
    #[inline(always)]
    fn store(self, frame: &Frame<Native>, block: Word<Native>, (words, validity): (&mut Block, u64), flags: u64) {
        let from_first = |bits: u64, flag: u64| if flags & flag == 0 { bits | bits.wrapping_neg() } else { u64::MAX };
        let mut nulls = match self.nulls {
            Nulls::Never => 0,
            Nulls::Own => !validity,
            Nulls::Contagious => from_first(!validity, HAS_NULL),
            Nulls::Scarce => !from_first(validity, HAS_VALUE),
        };
        if self.scan.reversed {
            words.reverse();
            nulls = nulls.reverse_bits();
        }
        store_rows(frame, block.get() * BLOCK, words);
        store_nulls(frame, block, V::lit(nulls));
    }
}

#[derive(Clone, Copy, Hash)]
struct Ends<F, const N: usize>(Scan<F, N>);

impl<F: Fold<N>, const N: usize> Pass for Ends<F, N> {
    const NAME: &'static str = "scan_to_ends";

    #[inline(always)]
    fn run<M: Walker>(self, frame: &Frame<M>, blocks: Range<Word<M>>) {
        M::for_each(
            blocks,
            #[inline(always)]
            |block| {
                let total = self.0.carried(frame, block);
                self.0.fold_block(frame, block, &total, |_, (is_last, segment)| {
                    is_last.then(|| pointer(frame.with.results).store(segment, self.0.fold.finish(total.get()).word));
                    Outcome::of(V::lit(0))
                });
            },
        );
    }
}
