//! Sums up each block and all those before it, level by level, so that no thread waits for another.

use std::hash::Hash;
use std::ops::Range;

use twinarrow_device::Result;
use twinarrow_ir::{Machine, Native, Ptr, repeat};

use super::frame::{Arguments, BLOCK, Frame, Layout, Word, pointer};
use super::walk::{Job, Pass, Walker};

/// The records that one of the level above sums up. Like the size of a block, it decides a float product's order.
const FAN: u64 = 16;

/// An associative summary of consecutive rows, which can be kept in a record of words.
pub trait Summary: Copy + Hash + Sync {
    type Total<M: Machine>;
    /// The total of no rows.
    fn empty<M: Machine>(self, frame: &Frame<M>) -> Self::Total<M>;
    /// Takes in the rows that come next.
    fn absorb<M: Machine>(self, total: &Self::Total<M>, record: Ptr<M, u64>);
    fn store<M: Machine>(self, total: &Self::Total<M>, record: Ptr<M, u64>);
    /// Stores a block's own total in its record.
    fn sum_up<M: Walker>(self, frame: &Frame<M>, block: Word<M>);

    /// The same for several blocks, with vector instructions where it can.
    fn sum_up_on_cpu(self, frame: &Frame<Native>, blocks: Range<u64>);
}

impl Job {
    /// Fills `totals` with records of this many words. No total depends on more than its last `memory` rows.
    pub fn find_totals(&mut self, summary: impl Summary, record_words: u64, memory: u64) -> Result<()> {
        let records = self.device.allocate((8 * record_words * self.blocks()) as usize)?;
        (self.with.totals, self.with.record_words) = (self.lend(&records), record_words);
        let Layout { input, nullable, segmented, .. } = self.layout;
        let layout = Layout { input, nullable, segmented, ..Layout::default() };
        let mut job = Self { layout, with: Arguments { lead: 0, ..self.with }, ..self.clone() };
        job.run(Blocks(summary), 0..self.blocks())?;
        (job.layout, job.with.len) = (Layout::default(), self.blocks());
        job.accumulate_records(summary, memory.div_ceil(BLOCK))
    }

    fn accumulate_records(mut self, summary: impl Summary, memory: u64) -> Result<()> {
        if memory <= 1 {
            return Ok(());
        }
        let fans = self.with.len.div_ceil(FAN);
        if fans > 1 {
            let above = self.device.allocate((8 * self.with.record_words * fans) as usize)?;
            self.with.results = self.lend(&above);
            self.run(Fans { summary, descending: false }, 0..fans)?;
            let with = Arguments { len: fans, totals: self.with.results, ..self.with };
            Self { with, ..self.clone() }.accumulate_records(summary, memory.div_ceil(FAN))?;
        }
        self.run(Fans { summary, descending: true }, 0..fans)
    }
}

#[derive(Clone, Copy, Hash)]
struct Blocks<S>(S);

impl<S: Summary> Pass for Blocks<S> {
    const NAME: &'static str = "sum_up_blocks";

    fn run<M: Walker>(self, frame: &Frame<M>, blocks: Range<Word<M>>) {
        M::for_each(blocks, |block| self.0.sum_up(frame, block));
    }

    #[inline(always)]
    fn run_on_cpu(self, frame: &Frame<Native>, blocks: Range<Word<Native>>) {
        self.0.sum_up_on_cpu(frame, blocks.start.get()..blocks.end.get());
    }
}

/// On the way up, sums up each fan in `results`. On the way down, those are running totals, and its own become so.
#[derive(Clone, Copy, Hash)]
struct Fans<S> {
    summary: S,
    descending: bool,
}

impl<S: Summary> Pass for Fans<S> {
    const NAME: &'static str = "sum_up_records";

    fn run<M: Walker>(self, frame: &Frame<M>, fans: Range<Word<M>>) {
        let (Self { summary, descending }, with) = (self, frame.with);
        let above = |fan: Word<M>| pointer::<M, u64>(with.results).skip(fan * with.record_words);
        M::for_each(fans, |fan| {
            (fan * FAN).lt(with.len).then(|| {
                let total = summary.empty(frame);
                if descending {
                    fan.gt(0).then(|| summary.absorb(&total, above(fan - 1)));
                }
                repeat(fan * FAN, (fan * FAN + FAN).min(with.len), 1, |index| {
                    summary.absorb(&total, frame.record(index));
                    if descending {
                        summary.store(&total, frame.record(index));
                    }
                });
                if !descending {
                    summary.store(&total, above(fan));
                }
            });
        });
    }
}
