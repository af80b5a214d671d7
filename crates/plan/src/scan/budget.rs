//! How much memory a scan takes, and how to hold it to a number of bytes.

use arrow_schema::DataType;
use twinarrow_kernels::stress;

use super::{Reader, Scan};
use crate::storage::readers;

/// Remote files have many more readers than there are cores, so they are always held to a budget.
const REMOTE_BYTES: usize = 2 << 30;
/// The least that is assumed of a value whose length varies, as it may be stored as a short code.
const VARYING_BYTES: usize = 16;

impl Scan {
    /// A guess at the decoded bytes in one row of some columns.
    pub(crate) fn row_bytes(&self, columns: &[usize]) -> usize {
        let width = |&column: &usize| match self.schema.field(column).data_type() {
            DataType::Boolean | DataType::Null => 1,
            other => other.primitive_width().unwrap_or_else(|| {
                let stored = self.files.iter().map(|file| file.value_bytes(column)).max();
                size_of::<i32>() + stored.unwrap_or(0).max(VARYING_BYTES)
            }),
        };
        columns.iter().map(width).fold(0, usize::saturating_add)
    }
}

impl Reader {
    /// Keeps all that it holds near `bytes`: half for what is being decoded, and half for the batches.
    pub fn within(mut self, bytes: Option<usize>) -> Self {
        let Some(bytes) = bytes.or(self.scan.is_remote.then_some(REMOTE_BYTES)) else { return self };
        let (columns, half) = (&self.request.columns, bytes / 2);
        let row_bytes = self.scan.row_bytes(columns).max(1);
        let held = self.scan.files.iter().map(|file| file.part_bytes(columns, row_bytes)).max().unwrap_or(0);
        self.open_parts = (half / held.max(1)).clamp(1, readers(self.scan.is_remote));
        let share = half / self.open_parts.min(self.parts.len().max(1));
        self.wave_rows = self.wave_rows.min(share / row_bytes / 2).max(stress::size(64, 1));
        self.request.batch_rows = self.request.batch_rows.min(self.wave_rows);
        self.request.read_bytes = self.request.read_bytes.min(share / 2);
        self
    }
}
