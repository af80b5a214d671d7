//! Where a scan starts afresh.

use twinarrow_ir::{Machine, V, Var};

use super::frame::{BLOCK, Frame, Word};

/// The edges between rows at which a scan starts afresh, in the order in which it meets them.
pub struct Starts<M: Machine> {
    reversed: bool,
    pub next: Var<M, u64>,
    /// The one whose offset comes next.
    pub segment: Var<M, u64>,
    /// The multiple of the period that comes next.
    multiple: Option<Var<M, u64>>,
}

impl<M: Machine> Starts<M> {
    #[inline(always)]
    pub fn new(frame: &Frame<M>, block: Word<M>, reversed: bool, periodic: bool) -> Self {
        let (back, period) = (u64::from(reversed), frame.with.period);
        let edge = ((block + back) * BLOCK).min(frame.with.len);
        let segment = Var::new(frame.offsets_below(edge + back) - back);
        let multiple = periodic.then(|| Var::new((if reversed { edge } else { edge + period - 1 }) / period * period));
        let starts = Self { reversed, next: Var::new(0), segment, multiple };
        starts.choose(frame);
        starts
    }

    #[inline(always)]
    fn choose(&self, frame: &Frame<M>) {
        let offset = frame.offset(self.segment.get());
        let sooner =
            |other: &Var<M, u64>| if self.reversed { offset.max(other.get()) } else { offset.min(other.get()) };
        self.next.set(self.multiple.as_ref().map_or(offset, sooner));
    }

    #[inline(always)]
    pub fn advance(&self, frame: &Frame<M>) {
        let pass = |edge: Word<M>, counter: &Var<M, u64>, by: Word<M>| {
            counter.set(counter.get() + edge.eq(self.next.get()).select(if self.reversed { -by } else { by }, 0));
        };
        pass(frame.offset(self.segment.get()), &self.segment, V::lit(1));
        if let Some(multiple) = &self.multiple {
            pass(multiple.get(), multiple, frame.with.period);
        }
        self.choose(frame);
    }
}
