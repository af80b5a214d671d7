//! A merge sort by comparison, for strings whose leading words tie.
//!
//! Its number of passes does not depend on the strings' lengths, and rows that are in place already are only copied.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{Trace, V, repeat};

use crate::order::partition_point;
use crate::sort::parts::{Part, Reader, precedes};

/// The places that a thread fills after one search for where they come from.
const MAX_SPAN: u64 = 16;

/// Sorts `rows`, which are `u64`s.
pub fn sort(gpu: &'static Gpu, parts: &[Part], mut rows: Buffer, len: usize) -> Result<Buffer> {
    for width in (0..len.next_power_of_two().ilog2()).map(|level| 1u64 << level) {
        let merged = Device::Gpu(gpu).allocate(8 * len)?;
        let span = MAX_SPAN.min(2 * width);
        let spans = (len as u64).div_ceil(span);
        gpu.launch(
            Launch::per_thread("merge_rows", spans),
            &(),
            (parts, rows.typed(), merged.typed(), len as u64, width, span, spans),
            |(), (parts, rows, merged, len, width, span, spans)| {
                gpu::for_each_thread(spans, |index| {
                    let start = (index * span) & -(width * 2);
                    let [middle, end] = [start + width, start + width * 2].map(|place| place.min(len));
                    let runs = Runs { parts: &parts, rows, start, middle, end };
                    runs.merge(index * span, ((index + 1) * span).min(len), merged);
                });
            },
        )?;
        rows = merged;
    }
    Ok(rows)
}

/// Two neighbouring sorted runs, of which the second may be empty.
struct Runs<'a> {
    parts: &'a [Reader<Trace>],
    rows: Global<u64>,
    start: Val<u64>,
    middle: Val<u64>,
    end: Val<u64>,
}

impl Runs<'_> {
    fn row(&self, place: Val<u64>) -> Val<u64> {
        self.rows.load(place)
    }

    fn precedes(&self, left: Val<u64>, right: Val<u64>) -> Val<bool> {
        precedes(self.parts, self.row(left), self.row(right))
    }

    /// Fills the places `from..to` of the merged run.
    fn merge(&self, from: Val<u64>, to: Val<u64>, merged: Global<u64>) {
        let &Self { start, middle, end, .. } = self;
        // The span is in place if the part of the first run up to its end precedes the second run from its start.
        let is_in_place =
            middle.eq(end).choose(|| V::lit(true), || self.precedes(to.min(middle) - 1, from.max(middle)));
        let copy = || repeat(from, to, 1, |place| merged.store(place, self.row(place)));
        let interleave = || {
            // Taking the first run up to `left` takes the second up to `sum - left`.
            let sum = from + middle;
            let least = (start + end).max(sum) - end;
            let left = partition_point(least, from.min(middle), |left| self.precedes(left, sum - left - 1));
            let (left, right) = (Variable::new(left), Variable::new(sum - left));
            repeat(from, to, 1, |place| {
                let (has_left, has_right) = (left.get().lt(middle), right.get().lt(end));
                let takes_left = (has_left & has_right).choose(|| self.precedes(left.get(), right.get()), || has_left);
                merged.store(place, self.row(takes_left.select(left.get(), right.get())));
                takes_left.branch(|| left.set(left.get() + 1), || right.set(right.get() + 1));
            });
        };
        is_in_place.branch(copy, interleave);
    }
}
