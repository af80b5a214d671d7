//! Results that follow from where a window lies and how many values it has.

use twinarrow_ir::{Machine, Native, Ptr, Var};

use super::cpu::{Block, Change};
use super::folds::Extreme;
use super::frame::{Frame, Word};
use super::slide::{Reach, Tally};
use super::tree::greatest_key;
use super::walk::Outcome;

#[derive(Clone, Copy, Hash)]
pub enum Positional {
    Count,
    /// The place of the row that is `back` before this one or `lead` after it, or null if the segment has none.
    FarEnd,
    /// The least or greatest value, where the input has the keys of the prefixes of periods as long as the window, and
    /// the trailing words those of the suffixes. A window is a suffix of one period and a prefix of the next,
    /// unless its segment cuts it short.
    Extreme(Extreme),
    /// The same of any window, where the values are a [tree](super::tree).
    Climb(Extreme),
}

impl Tally for Positional {
    /// Where the period of the last window's last row starts.
    type Sums<M: Machine> = Var<M, u64>;

    #[inline(always)]
    fn zero<M: Machine>(self, _: &Frame<M>) -> Var<M, u64> {
        Var::new(0)
    }

    #[inline(always)]
    fn clear<M: Machine>(self, _: &Var<M, u64>) {}

    #[inline(always)]
    fn add<M: Machine>(self, _: &Frame<M>, _: &Var<M, u64>, _: Word<M>, _: bool) {}

    #[inline(always)]
    fn add_record<M: Machine>(self, _: &Var<M, u64>, _: Ptr<M, u64>, _: bool) {}

    #[inline(always)]
    fn store<M: Machine>(self, _: &Var<M, u64>, _: Ptr<M, u64>) {}

    #[inline(always)]
    fn finish<M: Machine>(self, frame: &Frame<M>, period_start: &Var<M, u64>, reach: Reach<M>) -> Outcome<M> {
        let (with, first, last) = (frame.with, reach.rows.start, reach.rows.end - 1);
        match self {
            Self::Count => Outcome::of(reach.count),
            Self::FarEnd => {
                let valid = (last - first).eq(with.back + with.lead);
                Outcome { valid, ..Outcome::of(frame.place(first + last - reach.row)) }
            }
            Self::Climb(extreme) => Outcome::of(extreme.value(greatest_key(frame, reach.rows))),
            Self::Extreme(extreme) => {
                (last - period_start.get()).ge(with.period).then(|| period_start.set(last - last % with.period));
                let (edge, [prefix, suffix]) = (period_start.get().max(reach.segment_start), reach.words);
                let prefix = last.eq(reach.row + with.lead).choose(|| prefix, || frame.word(last));
                let suffix = (first + with.back).eq(reach.row).choose(|| suffix, || frame.trailing().word(first));
                let (prefix, suffix) = (first.le(edge).select(prefix, 0), first.ne(edge).select(suffix, 0));
                Outcome::of(extreme.value(prefix.max(suffix)))
            }
        }
    }

    #[inline(always)]
    fn has_vector_form(self, _: &Frame<Native>) -> bool {
        matches!(self, Self::Count)
    }

    #[inline(always)]
    fn reads_counts(self, frame: &Frame<Native>) -> bool {
        frame.layout.output.is_some()
    }

    #[inline(always)]
    fn slide_block(
        self,
        _: &Frame<Native>,
        _: &Var<Native, u64>,
        _: Change,
        results: Option<(&Block, &mut Block)>,
    ) -> bool {
        if let Some((counts, results)) = results {
            *results = *counts;
        }
        true
    }
}
