//! An aggregate whose rows come a batch at a time.

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::{Partial, stress};

use super::Aggregate;
use crate::Node;
use crate::inputs::Inputs;

impl Aggregate {
    /// The exact totals of a batch whose rows are numbered from `first_row`. Batches must not overlap.
    pub fn partial(&self, first_row: u64, inputs: &[Column], rows: usize, device: Device) -> Result<Partial> {
        if !self.is_mergeable() {
            return Err(Error::Invalid("this aggregate needs all the rows of a group at once".into()));
        }
        let inputs = Inputs::of(&self.graph, inputs, rows, device)?;
        let partial = self.prepared_with_first_rows(&inputs)?.partial(first_row, &inputs.columns, rows)?;
        Ok(partial.with_columns(self.graph.labelled(&self.keys, &inputs.columns, partial.columns().to_vec())))
    }

    /// [`run`](Self::run) a few rows at a time, for keys that take memory for each row. Nothing if the rows are few, or
    /// if it reads their numbers.
    pub(super) fn run_in_batches(&self, inputs: &[Column], rows: usize, device: Device) -> Result<Option<Vec<Column>>> {
        let len = stress::size(1 << 20, 64);
        if rows <= len || self.graph.nodes.iter().any(|node| matches!(node, Node::Row)) {
            return Ok(None);
        }
        let mut parts = Vec::new();
        for first in (0..rows).step_by(len) {
            let batch: Vec<Column> = inputs.iter().map(|input| input.slice(first, len)).collect();
            parts.push(self.partial(first as u64, &batch, len.min(rows - first), device)?);
            // Merging only once the others outweigh the first keeps the work in proportion to the rows.
            if parts[1..].iter().map(Partial::len).sum::<usize>() >= parts[0].len() && first + len < rows {
                parts = vec![Partial::merge(parts, device)?];
            }
        }
        Ok(Some(Partial::finish(parts, device)?.0))
    }
}
