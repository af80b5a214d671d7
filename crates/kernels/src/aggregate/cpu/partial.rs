//! The totals of some of the rows.

use std::ops::Range;

use super::batch::Batch;
use super::cells::Cells;
use super::groups::{Groups, Intake};
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;

/// The first groups may have several cells each, taken in turn, so that a run of one key does not wait on one address.
const COPIED_GROUPS: u32 = 32;
pub const COPIES: u32 = 4;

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
        let (mut ids, mut pairs) = (ids.into_iter(), Vec::with_capacity(groups.len()));
        for groups in groups.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let other = groups[0].0;
            pairs.clear();
            for (&(_, from), id) in groups.iter().zip(&mut ids) {
                pairs.extend(cells_of(from, other.copied_groups).map(|cell| [id, cell]));
            }
            self.cells.absorb(&other.cells, &pairs);
        }
    }

    /// Adds a group of other totals, which has one cell, to its own last. Without keys, both have id 0.
    pub fn absorb_into_last(&mut self, other: &Self, from: u32) {
        self.cells.absorb(&other.cells, &[[self.groups.len() as u32, from]]);
    }

    /// The same with room for this many groups.
    pub fn expecting(mut self, groups: usize) -> Self {
        self.groups.columns.words.iter_mut().for_each(|words| words.reserve(groups));
        self.cells.expected = groups + 1;
        self
    }
}

/// Where a group's totals are.
#[inline(always)]
fn cells_of(id: u32, copied_groups: u32) -> Range<u32> {
    let first = id + id.min(copied_groups) * (COPIES - 1);
    first..first + if id < copied_groups { COPIES } else { 1 }
}
