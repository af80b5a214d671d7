//! Slides a window over each segment, adding the row that enters and taking away the row that leaves.
//!
//! That is sound because the arithmetic is exact. A thread finds its first window as the difference of two running
//! totals, so the time does not grow with the window.

use std::hash::Hash;
use std::ops::Range;

use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, Native, Ptr, V, Var, repeat};

use super::cpu::{Block, Change, load_present, store_rows};
use super::frame::{BLOCK, Frame, Word};
use super::job::Nulls;
use super::ranges::Ranges;
use super::totals::Summary;
use super::walk::{Job, Outcome, Pass, Step, Walker, store_nulls, walk};
use crate::cpu::workers::morsel_len;

/// A window of more rows than this is quicker to find from totals than row by row.
pub const NEAR: u64 = 2 * BLOCK;

/// A row's window, clipped to its segment.
pub struct Reach<M: Machine> {
    pub row: Word<M>,
    pub rows: Range<Word<M>>,
    pub segment_start: Word<M>,
    /// The rows in it that are not null.
    pub count: Word<M>,
    /// The leading and trailing words of its [`Step`].
    pub words: [Word<M>; 2],
}

/// Totals from which rows can be taken away again. A zero word must change nothing.
pub trait Tally: Copy + Hash + Sync {
    type Sums<M: Machine>;
    fn zero<M: Machine>(self, frame: &Frame<M>) -> Self::Sums<M>;
    fn clear<M: Machine>(self, sums: &Self::Sums<M>);
    fn add<M: Machine>(self, frame: &Frame<M>, sums: &Self::Sums<M>, word: Word<M>, subtract: bool);
    fn add_record<M: Machine>(self, sums: &Self::Sums<M>, record: Ptr<M, u64>, subtract: bool);
    fn store<M: Machine>(self, sums: &Self::Sums<M>, record: Ptr<M, u64>);
    fn finish<M: Machine>(self, frame: &Frame<M>, sums: &Self::Sums<M>, reach: Reach<M>) -> Outcome<M>;

    /// Whether the CPU should try [`slide_block`](Self::slide_block).
    fn has_vector_form(self, frame: &Frame<Native>) -> bool;

    /// Whether the results of [`slide_block`](Self::slide_block) depend on its counts.
    fn reads_counts(self, frame: &Frame<Native>) -> bool;

    /// Slides over a whole block. Given each window's count and room for its result, it finishes them too.
    /// It declines a block with anything unusual in it, and then leaves `sums` alone.
    fn slide_block(
        self,
        frame: &Frame<Native>,
        sums: &Self::Sums<Native>,
        change: Change,
        results: Option<(&Block, &mut Block)>,
    ) -> bool;
}

impl Job {
    /// Stores each window's result, for which the job must have room. A record of the tally has `words` words.
    pub fn slide(&mut self, tally: impl Tally, words: u64, nulls: Nulls) -> Result<()> {
        if words > 0 && self.with.back < self.with.len {
            (self.layout.trails, self.with.trailing, self.with.trail) = (true, self.with.values, self.with.back + 1);
        }
        let is_idle = words == 0 && !self.layout.nullable;
        // A CPU thread pays for its first window once in a morsel.
        let affordable = if self.device == Device::Cpu { NEAR.max(morsel_len() as u64 / 4) } else { NEAR };
        let has_totals = !is_idle && (self.with.back + self.with.lead).min(self.with.len) > affordable;
        if has_totals {
            self.find_totals(Counted(tally), words + 1, self.with.len)?;
        }
        let slide = Slide { tally: Counted(tally), nulls, has_totals, is_idle };
        if self.layout.ranged { self.run(Ranges(slide), 0..self.blocks()) } else { self.run(slide, 0..self.blocks()) }
    }
}

/// A tally, after the number of its values.
#[derive(Clone, Copy, Hash)]
struct Counted<T>(T);

type Total<M, T> = (Var<M, u64>, <T as Tally>::Sums<M>);

#[inline(always)]
pub fn change<M: Machine>(counter: &Var<M, u64>, by: Word<M>, subtract: bool) {
    counter.set(if subtract { counter.get() - by } else { counter.get() + by });
}

impl<T: Tally> Counted<T> {
    #[inline(always)]
    fn add<M: Machine>(
        self,
        frame: &Frame<M>,
        (count, sums): &Total<M, T>,
        word: Word<M>,
        valid: V<M, bool>,
        subtract: bool,
    ) {
        change(count, valid.count(), subtract);
        self.0.add(frame, sums, valid.select(word, 0), subtract);
    }

    #[inline(always)]
    fn add_record<M: Machine>(self, (count, sums): &Total<M, T>, record: Ptr<M, u64>, subtract: bool) {
        change(count, record.load(0), subtract);
        self.0.add_record(sums, record.skip(1), subtract);
    }
}

impl<T: Tally> Summary for Counted<T> {
    type Total<M: Machine> = Total<M, T>;

    #[inline(always)]
    fn empty<M: Machine>(self, frame: &Frame<M>) -> Total<M, T> {
        (Var::new(0), self.0.zero(frame))
    }

    #[inline(always)]
    fn absorb<M: Machine>(self, total: &Total<M, T>, record: Ptr<M, u64>) {
        self.add_record(total, record, false);
    }

    #[inline(always)]
    fn store<M: Machine>(self, (count, sums): &Total<M, T>, record: Ptr<M, u64>) {
        record.store(0, count.get());
        self.0.store(sums, record.skip(1));
    }

    #[inline(always)]
    fn sum_up<M: Walker>(self, frame: &Frame<M>, block: Word<M>) {
        let total = self.empty(frame);
        walk(
            frame,
            block,
            false,
            #[inline(always)]
            |step| {
                self.add(frame, &total, step.word, step.valid, false);
                Outcome::of(step.word)
            },
        );
        block.lt(frame.blocks()).then(
            #[inline(always)]
            || self.store(&total, frame.record(block)),
        );
    }

    #[inline(always)]
    fn sum_up_on_cpu(self, frame: &Frame<Native>, blocks: Range<u64>) {
        for block in blocks.map(V::lit) {
            let (first, total, mut entering) = (block.get() * BLOCK, self.empty(frame), [0; _]);
            if self.0.has_vector_form(frame) && first + BLOCK <= frame.with.len.get() {
                total.0.set(u64::from(load_present(frame, first, &mut entering).count_ones()));
                if self.0.slide_block(frame, &total.1, Change { entering: &entering, leaving: None }, None) {
                    self.store(&total, frame.record(block));
                    continue;
                }
            }
            self.sum_up(frame, block);
        }
    }
}

#[derive(Clone, Copy, Hash)]
pub struct Slide<T> {
    tally: Counted<T>,
    nulls: Nulls,
    pub has_totals: bool,
    /// Whether there is nothing to add up, since every row counts and no value does.
    pub is_idle: bool,
}

impl<T: Tally> Slide<T> {
    #[inline(always)]
    pub fn empty<M: Machine>(self, frame: &Frame<M>) -> Total<M, T> {
        self.tally.empty(frame)
    }

    #[inline(always)]
    pub fn add_row<M: Machine>(self, frame: &Frame<M>, total: &Total<M, T>, row: Word<M>, subtract: bool) {
        self.tally.add(frame, total, frame.word(row), frame.is_valid(row), subtract);
    }

    #[inline(always)]
    pub fn finish<M: Machine>(self, frame: &Frame<M>, total: &Total<M, T>, reach: Reach<M>) -> Outcome<M> {
        self.tally.0.finish(frame, &total.1, reach)
    }

    /// Makes `total` that of `rows`.
    #[inline(always)]
    pub fn seek<M: Machine>(self, frame: &Frame<M>, total: &Total<M, T>, rows: Range<Word<M>>) {
        let (tally, len) = (self.tally, rows.end - rows.start);
        if self.is_idle {
            return total.0.set(len);
        }
        total.0.set(0);
        tally.0.clear(&total.1);
        tally.0.add(frame, &total.1, frame.with.start, false);
        let is_far = len.gt(NEAR) & self.has_totals;
        self.add_rows_before(frame, total, rows.end, (is_far, rows.start), false);
        if self.has_totals {
            self.add_rows_before(frame, total, rows.start, (is_far, rows.start), true);
        }
    }

    /// Adds all the rows before `end` if it `is_far`, and otherwise those from `start`.
    #[inline(always)]
    fn add_rows_before<M: Machine>(
        self,
        frame: &Frame<M>,
        total: &Total<M, T>,
        end: Word<M>,
        (is_far, start): (V<M, bool>, Word<M>),
        subtract: bool,
    ) {
        if self.has_totals {
            (is_far & end.ge(BLOCK)).then(
                #[inline(always)]
                || self.tally.add_record(total, frame.record(end / BLOCK - 1), subtract),
            );
        }
        repeat(
            is_far.select(end / BLOCK * BLOCK, start),
            end,
            1,
            #[inline(always)]
            |row| self.add_row(frame, total, row, subtract),
        );
    }

    #[inline(always)]
    fn step<M: Machine>(
        self,
        frame: &Frame<M>,
        total: &Total<M, T>,
        segment: &Segment<M>,
        step: Step<M>,
    ) -> Outcome<M> {
        let (with, row, Segment { start, end, .. }) = (frame.with, step.row, segment);
        row.eq(end.get()).then(
            #[inline(always)]
            || {
                segment.advance(frame);
                let behind = (row - start.get()).min(with.back + 1);
                self.seek(frame, total, row - behind..(row + with.lead).min(end.get()));
            },
        );
        let enters = (row + with.lead).lt(end.get());
        self.tally.add(frame, total, step.word, step.valid & enters, false);
        (row - start.get()).gt(with.back).then(
            #[inline(always)]
            || self.tally.add(frame, total, step.trailing, frame.is_valid(row - with.back - 1), true),
        );

        let (rows, count) = (segment.window(frame, row), total.0.get());
        let valid = match self.nulls {
            Nulls::Never | Nulls::Scarce => count.ge(with.min_count),
            Nulls::Own => frame.is_valid(row),
            Nulls::Contagious => count.eq(rows.end - rows.start),
        };
        let reach = Reach { row, rows, segment_start: start.get(), count, words: [step.word, step.trailing] };
        let outcome = self.finish(frame, total, reach);
        Outcome { valid: valid & outcome.valid, ..outcome }
    }

    #[inline(always)]
    fn walk<M: Walker>(self, frame: &Frame<M>, total: &Total<M, T>, segment: &Segment<M>, block: Word<M>) {
        walk(
            frame,
            block,
            false,
            #[inline(always)]
            |step| self.step(frame, total, segment, step),
        );
    }

    /// Does a block with vector instructions, if its rows all take the same kind of step and the tally agrees.
    #[inline(always)]
    fn leap(self, frame: &Frame<Native>, total: &Total<Native, T>, segment: &Segment<Native>, block: u64) -> bool {
        let (with, start, end) = (frame.with.map(V::get), segment.start.get().get(), segment.end.get().get());
        let (first, last) = (block * BLOCK, block * BLOCK + BLOCK - 1);
        let step_of = |row: u64| (row + with.lead < end, row - start > with.back);
        if last >= end || step_of(first) != step_of(last) {
            return false;
        }
        let ((enters, leaves), [mut entering, mut leaving, mut counts, mut results]) = (step_of(first), [[0; _]; 4]);
        let entered = if enters { load_present(frame, first + with.lead, &mut entering) } else { 0 };
        let left = if leaves { load_present(frame, first - with.back - 1, &mut leaving) } else { 0 };
        let before = total.0.get().get();
        let known_nulls = match self.nulls {
            Nulls::Never => Some(0),
            Nulls::Own => Some(!frame.validity_from(V::lit(first)).get()),
            Nulls::Scarce if before >= with.min_count + u64::from((left & !entered).count_ones()) => Some(0),
            _ => None,
        };
        if entered == left {
            counts = [before; _];
        } else if known_nulls.is_none() || self.tally.0.reads_counts(frame) {
            let mut count = before;
            for (place, own) in counts.iter_mut().enumerate() {
                count = count + (entered >> place & 1) - (left >> place & 1);
                *own = count;
            }
        }
        let change = Change { entering: &entering, leaving: leaves.then_some(&leaving) };
        if !self.tally.0.slide_block(frame, &total.1, change, Some((&counts, &mut results))) {
            return false;
        }
        total.0.set(before + u64::from(entered.count_ones()) - u64::from(left.count_ones()));
        store_rows(frame, first, &results);

        let (least, growth) = if self.nulls == Nulls::Contagious {
            let rows = segment.window(frame, V::lit(first));
            ((rows.end - rows.start).get() as i64, i64::from(enters) - i64::from(leaves))
        } else {
            (with.min_count as i64, 0)
        };
        let too_few = |(place, &count): (i64, &u64)| u64::from((count as i64) < least + growth * place) << place;
        let nulls = known_nulls.unwrap_or_else(|| (0..).zip(&counts).map(too_few).sum());
        store_nulls(frame, V::lit(block), V::lit(nulls));
        true
    }
}

/// The segment that a thread is in.
pub struct Segment<M: Machine> {
    start: Var<M, u64>,
    end: Var<M, u64>,
    next: Var<M, u64>,
}

impl<M: Machine> Segment<M> {
    /// One that seems to end at `row`, so that its window is found as those of segments' first rows are.
    #[inline(always)]
    pub fn before(frame: &Frame<M>, row: Word<M>) -> Self {
        Self { start: Var::new(row), end: Var::new(row), next: Var::new(frame.offsets_below(row + 1) - 1) }
    }

    #[inline(always)]
    pub fn advance(&self, frame: &Frame<M>) {
        self.start.set(frame.offset(self.next.get()));
        self.next.set(self.next.get() + 1);
        self.end.set(frame.offset(self.next.get()));
    }

    #[inline(always)]
    pub fn rows(&self) -> Range<Word<M>> {
        self.start.get()..self.end.get()
    }

    #[inline(always)]
    fn window(&self, frame: &Frame<M>, row: Word<M>) -> Range<Word<M>> {
        row - (row - self.start.get()).min(frame.with.back)..(row + frame.with.lead + 1).min(self.end.get())
    }
}

impl<T: Tally> Pass for Slide<T> {
    const NAME: &'static str = "slide_window";

    fn run<M: Walker>(self, frame: &Frame<M>, blocks: Range<Word<M>>) {
        let (total, segment) = (self.empty(frame), Segment::before(frame, blocks.start * BLOCK));
        M::for_each(blocks, |block| self.walk(frame, &total, &segment, block));
    }

    #[inline(always)]
    fn run_on_cpu(self, frame: &Frame<Native>, blocks: Range<Word<Native>>) {
        let (total, segment) = (self.empty(frame), Segment::before(frame, blocks.start * BLOCK));
        let can_leap = self.tally.0.has_vector_form(frame);
        for block in blocks.start.get()..blocks.end.get() {
            if !(can_leap && self.leap(frame, &total, &segment, block)) {
                self.walk(frame, &total, &segment, V::lit(block));
            }
        }
    }
}
