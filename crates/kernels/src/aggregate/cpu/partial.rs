//! The totals of some of the rows.

use std::ops::Range;

use smallvec::SmallVec;

use super::batch::Batch;
use super::cells::Cells;
use super::groups::Groups;
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::simd::vectorised;

/// The first groups have several cells each, taken in turn, so that a run of one key does not wait on one address.
const COPIED_GROUPS: u32 = 32;
const COPIES: u32 = 4;

/// Where a group's totals are. Group 0 takes the dropped rows or, without keys, all rows.
#[inline(always)]
pub fn cells_of(id: u32) -> Range<usize> {
    let first = id + id.min(COPIED_GROUPS) * (COPIES - 1);
    first as usize..(first + if id < COPIED_GROUPS { COPIES } else { 1 }) as usize
}

pub struct Partial<'a> {
    reduction: &'a Reduction,
    pub groups: Groups<'a>,
    /// One for each accumulator.
    pub cells: SmallVec<[Cells; 2]>,
}

impl<'a> Partial<'a> {
    pub fn new(reduction: &'a Reduction) -> Self {
        let cells =
            reduction.accumulators.iter().map(|of| Cells::new(of, usize::from(!reduction.is_grouped()))).collect();
        Self { reduction, groups: Groups::new(reduction), cells }
    }

    /// Forgets all groups, and makes room for this many. Copies of their strings stay valid.
    pub fn reset(&mut self, groups: usize) {
        self.groups.reset(groups);
        self.cells.iter_mut().for_each(Cells::reset);
    }

    /// Ends the adding, after which the cells can be read.
    pub fn seal(&mut self) {
        self.groups.seal();
        self.cells.iter_mut().for_each(Cells::seal);
    }

    pub fn add(&mut self, batch: &impl Batch) {
        let accumulators = self.reduction.accumulators.iter().zip(&mut self.cells);
        if !self.reduction.is_grouped() {
            return accumulators.for_each(|(accumulator, cells)| cells.add_all(accumulator, batch));
        }
        let mut ids = [0; TILE];
        self.groups.identify(batch, Bits { words: &batch.bits(self.reduction.live), len: batch.len() }, &mut ids);
        let ids = &mut ids[..batch.len()];
        vectorised(
            #[inline(always)]
            || {
                for (row, id) in (0..).zip(&mut *ids) {
                    *id = cells_of(*id).start as u32 + if *id < COPIED_GROUPS { row % COPIES } else { 0 };
                }
            },
        );
        let len = cells_of(self.groups.len() as u32).end;
        // SAFETY: every id is that of a group so far.
        accumulators.for_each(|(accumulator, cells)| unsafe { cells.add_each(accumulator, batch, ids, len) });
    }
}
