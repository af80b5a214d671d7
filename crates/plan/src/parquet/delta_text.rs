//! arrow-rs checks delta-encoded strings for UTF-8 only end to end, and so passes a character that two of them share.

use parquet::basic::{Encoding, Type as Physical};

use super::read::ParquetFile;
use crate::scan::Decoded;

impl ParquetFile {
    /// The `batches` of some columns of a row group, with such strings checked one by one.
    pub fn with_text_checked(&self, row_group: usize, columns: &[usize], batches: Decoded) -> Decoded {
        let is_delta = |leaf| {
            let chunk = self.row_groups()[row_group].column(leaf);
            let is_delta =
                |encoding| matches!(encoding, Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY);
            chunk.column_type() == Physical::BYTE_ARRAY && chunk.encodings().any(is_delta)
        };
        let places =
            Vec::from_iter((0..columns.len()).filter(|&place| self.leaves(&columns[place..=place]).any(is_delta)));
        let origin = self.origin.clone();
        Box::new(batches.map(move |batch| {
            let batch = batch?;
            origin.attempt(|| places.iter().try_for_each(|&place| batch.column(place).to_data().validate_full()))?;
            Ok(batch)
        }))
    }
}
