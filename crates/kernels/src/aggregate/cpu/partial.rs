//! The totals of some of the rows.

use std::ops::Range;

use super::batch::Batch;
use super::cells::Cells;
use super::groups::{AHEAD, Groups, Intake};
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;

/// The first groups may have several cells each, taken in turn, so that a run of one key does not wait on one address.
const COPIED_GROUPS: u32 = 32;
const COPIES: u32 = 4;

pub struct Partial<'a> {
    reduction: &'a Reduction,
    pub groups: Groups<'a>,
    pub cells: Cells<'a>,
    copied_groups: u32,
}

impl<'a> Partial<'a> {
    /// Totals with one cell for each id. Id 0 takes the dropped rows or, without keys, all rows.
    pub fn new(reduction: &'a Reduction, intake: Intake) -> Self {
        let cells = Cells::new(&reduction.accumulators, usize::from(!reduction.is_grouped()));
        Self { reduction, groups: Groups::new(reduction, intake), cells, copied_groups: 0 }
    }

    /// Totals that take many rows quickly, and that can only be [absorbed](Self::absorb).
    pub fn with_copies(reduction: &'a Reduction) -> Self {
        let copied_groups = if reduction.is_grouped() { COPIED_GROUPS } else { 0 };
        Self { copied_groups, ..Self::new(reduction, Intake::Ascending) }
    }

    /// The bytes of a group that adding a row touches.
    pub fn bytes_each(&self) -> usize {
        self.groups.bytes_each() + self.cells.bytes_each()
    }

    /// Forgets all groups. Copies of their strings stay valid.
    pub fn clear(&mut self) {
        self.groups.clear();
        self.cells.clear();
    }

    fn identify(&mut self, batch: &impl Batch, ids: &mut [u32; TILE]) {
        self.groups.identify(batch, Bits { words: &batch.bits(self.reduction.live), len: batch.len() }, ids);
        self.cells.grow(cells_of(self.groups.len() as u32, self.copied_groups).end as usize);
    }

    pub fn add(&mut self, batch: &impl Batch) {
        if !self.reduction.is_grouped() {
            return self.cells.add_all(batch);
        }
        let (mut ids, copied) = ([0; TILE], self.copied_groups);
        self.identify(batch, &mut ids);
        if !self.reduction.accumulators.is_empty() {
            let cell_of = move |row, id| cells_of(id, copied).start + if id < copied { row % COPIES } else { 0 };
            // SAFETY: every id is that of a group so far.
            unsafe { self.cells.add_each(batch, &ids[..batch.len()], cell_of) };
        }
    }

    /// Adds groups of other totals, by their ids there. `keys` has a row for each.
    pub fn absorb(&mut self, keys: &impl Batch, groups: &[(&Partial<'a>, u32)]) {
        let mut ids = [0; TILE];
        self.identify(keys, &mut ids);
        for (at, (&(other, from), &id)) in groups.iter().zip(&ids).enumerate() {
            let (later, its_id) = groups[(at + AHEAD).min(groups.len() - 1)];
            later.cells.prefetch(cells_of(its_id, later.copied_groups).start as usize);
            self.absorb_group(id, other, from);
        }
    }

    /// Adds a group of other totals to its own last. Without keys, both have id 0.
    pub fn absorb_into_last(&mut self, other: &Self, from: u32) {
        self.absorb_group(self.groups.len() as u32, other, from);
    }

    fn absorb_group(&mut self, id: u32, other: &Self, from: u32) {
        cells_of(from, other.copied_groups)
            .for_each(|cell| self.cells.absorb(id as usize, &other.cells, cell as usize));
    }
}

/// Where a group's totals are.
#[inline(always)]
fn cells_of(id: u32, copied_groups: u32) -> Range<u32> {
    let first = id + id.min(copied_groups) * (COPIES - 1);
    first..first + if id < copied_groups { COPIES } else { 1 }
}
