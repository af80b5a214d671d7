//! Cuts a result into the pieces that a sink encodes.

use twinarrow_column::{Column, Table};
use twinarrow_device::Result;

use crate::Batches;

/// Runs of tables that have a number of rows, or fewer if those would take more than a number of bytes.
pub(super) struct Pieces {
    batches: Batches,
    rows: usize,
    bytes: usize,
    /// What is left of the last batch, and the mean size of its rows.
    rest: Option<(Table, usize)>,
}

impl Pieces {
    pub fn new(batches: Batches, rows: usize, bytes: usize) -> Self {
        Self { batches, rows, bytes, rest: None }
    }

    fn next_piece(&mut self) -> Result<Vec<Table>> {
        let (mut piece, mut rows, mut bytes) = (Vec::new(), self.rows, self.bytes);
        let sized = |table: Table| {
            let bytes: usize = table.columns().iter().map(Column::download_bytes).sum();
            let row_bytes = (bytes / table.rows()).max(1);
            (table, row_bytes)
        };
        while rows > 0
            && bytes > 0
            && let Some(next) = self.rest.take().map(Ok).or_else(|| Some(self.batches.next()?.map(sized)))
        {
            let (table, row_bytes) = next?;
            let taken = table.rows().min(rows).min(bytes.div_ceil(row_bytes));
            self.rest = (taken < table.rows()).then(|| (table.slice(taken, table.rows() - taken), row_bytes));
            piece.push(table.slice(0, taken));
            (rows, bytes) = (rows - taken, bytes.saturating_sub(taken * row_bytes));
        }
        Ok(piece)
    }
}

impl Iterator for Pieces {
    type Item = Result<Vec<Table>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_piece().map(|piece| Some(piece).filter(|piece| !piece.is_empty())).transpose()
    }
}
