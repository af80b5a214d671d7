//! The totals of some of the rows.

use std::ops::Range;

use smallvec::SmallVec;

use super::batch::Batch;
use super::cells::Cells;
use super::groups::{AHEAD, Groups, Intake};
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::simd::vectorised;

/// The first groups may have several cells each, taken in turn, so that a run of one key does not wait on one address.
const COPIED_GROUPS: u32 = 32;
const COPIES: u32 = 4;

pub struct Partial<'a> {
    reduction: &'a Reduction,
    pub groups: Groups<'a>,
    /// One for each accumulator.
    pub cells: SmallVec<[Cells; 2]>,
    copied_groups: u32,
}

impl<'a> Partial<'a> {
    /// Totals with one cell for each id. Id 0 takes the dropped rows or, without keys, all rows.
    pub fn new(reduction: &'a Reduction, intake: Intake) -> Self {
        let cells = |of| Cells::new(of, usize::from(!reduction.is_grouped()), !matches!(intake, Intake::Partition(_)));
        let cells = reduction.accumulators.iter().map(cells).collect();
        Self { reduction, groups: Groups::new(reduction, intake), cells, copied_groups: 0 }
    }

    /// Totals that take many rows quickly, and that can only be [absorbed](Self::absorb).
    pub fn with_copies(reduction: &'a Reduction) -> Self {
        let copied_groups = if reduction.is_grouped() { COPIED_GROUPS } else { 0 };
        Self { copied_groups, ..Self::new(reduction, Intake::Ascending) }
    }

    /// The bytes of a group that adding a row touches.
    pub fn bytes_each(&self) -> usize {
        self.groups.bytes_each() + self.cells.iter().map(Cells::bytes_each).sum::<usize>()
    }

    /// Forgets all groups. Copies of their strings stay valid.
    pub fn clear(&mut self) {
        self.groups.clear();
        self.cells.iter_mut().for_each(Cells::clear);
    }

    /// Ends the adding, after which the cells can be read.
    pub fn seal(&mut self) {
        self.cells.iter_mut().for_each(Cells::seal);
    }

    fn identify(&mut self, batch: &impl Batch, ids: &mut [u32; TILE]) -> usize {
        self.groups.identify(batch, Bits { words: &batch.bits(self.reduction.live), len: batch.len() }, ids);
        cells_of(self.groups.len() as u32, self.copied_groups).end
    }

    pub fn add(&mut self, batch: &impl Batch) {
        let accumulators = &self.reduction.accumulators;
        if !self.reduction.is_grouped() {
            return accumulators.iter().zip(&mut self.cells).for_each(|(of, cells)| cells.add_all(of, batch, 0));
        }
        let mut ids = [0; TILE];
        let (len, copied) = (self.identify(batch, &mut ids), self.copied_groups);
        let ids = &mut ids[..batch.len()];
        if let (Some(id), 0) = (the_only(ids), copied) {
            // A run of one key would wait on one address.
            for (of, cells) in accumulators.iter().zip(&mut self.cells) {
                cells.grow(len);
                cells.add_all(of, batch, id as usize);
            }
            return;
        }
        vectorised(
            #[inline(always)]
            || {
                for (row, id) in (0..).zip(&mut *ids) {
                    *id = cells_of(*id, copied).start as u32 + if *id < copied { row % COPIES } else { 0 };
                }
            },
        );
        // SAFETY: every id is that of a group so far.
        accumulators.iter().zip(&mut self.cells).for_each(|(of, cells)| unsafe { cells.add_each(of, batch, ids, len) });
    }

    /// Adds groups of sealed totals, by their ids there. `keys` has a row for each.
    pub fn absorb(&mut self, keys: &impl Batch, groups: &[(&Partial, u32)]) {
        let mut ids = [0; TILE];
        let len = self.identify(keys, &mut ids);
        self.absorb_cells(groups, &ids, len);
    }

    /// Adds a group of sealed totals to its own last. Without keys, both have id 0.
    pub fn absorb_into_last(&mut self, other: &Partial, id: u32) {
        self.absorb_cells(&[(other, id)], &[self.groups.len() as u32], self.groups.len() + 1);
    }

    fn absorb_cells<'s>(&mut self, groups: &[(&'s Partial, u32)], ids: &[u32], len: usize) {
        for (index, (of, cells)) in self.reduction.accumulators.iter().zip(&mut self.cells).enumerate() {
            let source = |(other, id): (&'s Partial, u32)| (&other.cells[index], cells_of(id, other.copied_groups));
            cells.grow(len);
            for (at, (&group, &id)) in groups.iter().zip(ids).enumerate() {
                let (later, range) = source(groups[(at + AHEAD).min(groups.len() - 1)]);
                later.prefetch(range.start);
                let (other, range) = source(group);
                range.for_each(|cell| cells.absorb(of, id as usize, other, cell));
            }
        }
    }
}

/// Where a group's totals are.
#[inline(always)]
fn cells_of(id: u32, copied_groups: u32) -> Range<usize> {
    let first = id + id.min(copied_groups) * (COPIES - 1);
    first as usize..(first + if id < copied_groups { COPIES } else { 1 }) as usize
}

/// The id that all rows have.
fn the_only(ids: &[u32]) -> Option<u32> {
    let first = ids[0];
    (first == ids[ids.len() - 1] && ids.iter().fold(0, |any, id| any | (id ^ first)) == 0).then_some(first)
}
