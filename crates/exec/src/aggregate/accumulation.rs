//! An aggregate whose rows come a batch at a time.

use std::sync::Mutex;

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::{Partial, stress};

use super::Aggregate;
use crate::inputs::Inputs;

impl Aggregate {
    /// Whether it has [partial](Self::partial) results. If not, all the rows of a group are needed at once.
    pub fn is_mergeable(&self) -> bool {
        self.is_streamable()
    }

    /// The exact totals of a batch whose rows are numbered from `first_row`. Batches must not overlap.
    pub fn partial(&self, first_row: u64, inputs: &[Column], rows: usize, device: Device) -> Result<Partial> {
        if !self.is_mergeable() {
            return Err(Error::Invalid("this aggregate needs all the rows of a group at once".into()));
        }
        let inputs = Inputs::of(&self.graph, inputs, rows, device)?;
        let partial = self.prepared_with_first_rows(&inputs)?.partial(first_row, &inputs.columns, rows)?;
        Ok(partial.with_columns(self.graph.labelled(&self.keys, &inputs.columns, partial.columns().to_vec())))
    }
}

/// Takes the batches of a [mergeable](Aggregate::is_mergeable) aggregate, from any threads and in any order.
pub struct Accumulation<'a> {
    aggregate: &'a Aggregate,
    home: Device,
    parts: Mutex<Vec<Partial>>,
}

impl<'a> Accumulation<'a> {
    /// No rows yet. Partial results are kept and merged on `home`.
    pub fn new(aggregate: &'a Aggregate, home: Device) -> Self {
        Self { aggregate, home, parts: Mutex::default() }
    }

    /// Adds a batch on `device`. See [`Aggregate::partial`].
    pub fn add(&self, first_row: u64, inputs: &[Column], rows: usize, device: Device) -> Result<()> {
        self.absorb(self.aggregate.partial(first_row, inputs, rows, device)?)
    }

    /// Adds the totals of some batches. Parts are merged once the others outweigh the largest, which keeps both the
    /// memory within twice that of the groups and the work in proportion to what is added.
    pub fn absorb(&self, partial: Partial) -> Result<()> {
        const MOST_PARTS: usize = 64;
        let partial = partial.to(self.home)?;
        let mut parts = self.parts();
        parts.push(partial);
        let (all, largest) = parts.iter().map(Partial::len).fold((0, 0), |(all, most), len| (all + len, len.max(most)));
        if all < (2 * largest).max(stress::size(16 << 10, 4)) && parts.len() < MOST_PARTS {
            return Ok(());
        }
        // Other threads go on adding meanwhile.
        let due = std::mem::take(&mut *parts);
        drop(parts);
        let merged = Partial::merge(due, self.home)?;
        self.parts().push(merged);
        Ok(())
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        let mut bytes = 0;
        for column in self.parts().iter().flat_map(Partial::columns) {
            column.for_each_buffer(&mut |buffer| bytes += buffer.len());
        }
        bytes
    }

    /// The totals so far, if there has been a batch. It then starts afresh.
    pub fn take(&self) -> Result<Option<Partial>> {
        let parts = std::mem::take(&mut *self.parts());
        (!parts.is_empty()).then(|| Partial::merge(parts, self.home)).transpose()
    }

    /// What [`Aggregate::run`] gives for all the batches, of which there must be one, even if it has no rows.
    pub fn finish(self) -> Result<Vec<Column>> {
        let parts = std::mem::take(&mut *self.parts());
        assert!(!parts.is_empty(), "only a batch tells the types");
        Ok(Partial::finish(parts, self.home)?.0)
    }

    fn parts(&self) -> std::sync::MutexGuard<'_, Vec<Partial>> {
        self.parts.lock().expect("no thread panics with the parts")
    }
}
