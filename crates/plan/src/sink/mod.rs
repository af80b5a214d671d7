//! Results as files of any format: encoded in parallel, written in order, and put in place only when whole.

mod draft;
mod record_batches;

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use rayon::prelude::*;
use twinarrow_device::{Error, Result};

use crate::Batches;
use crate::scan::in_order;
use draft::Draft;
pub(crate) use record_batches::compacted;
pub use record_batches::record_batches;

/// The writer of one file.
pub(crate) trait Encoder: Sync {
    /// Some rows as the file will hold them.
    type Piece: Send;

    /// The rows in every piece but the last.
    fn piece_rows(&self) -> usize;

    /// Encodes a piece, which is not empty. Several threads call this at once.
    fn encode(&self, number: usize, batches: &[RecordBatch]) -> Result<Self::Piece>;

    /// Writes the next piece.
    fn append(&mut self, piece: Self::Piece) -> io::Result<()>;

    /// Writes all that is left.
    fn finish(self) -> io::Result<()>;
}

/// Replaces the file at `path` with `batches`. After an error it is as it was.
pub(crate) fn write<E: Encoder>(
    path: &Path,
    batches: Batches,
    start: impl FnOnce(&SchemaRef, File) -> Result<E>,
) -> Result<()> {
    let failed = |source| Error::Io { path: path.to_owned(), source };
    let (draft, file) = Draft::new(path).map_err(failed)?;
    let mut encoder = start(batches.schema(), file)?;
    let rows = NonZeroUsize::new(encoder.piece_rows()).unwrap_or(NonZeroUsize::MIN);
    let mut tables = batches.on_host().with_rows(rows).enumerate();
    loop {
        let wave = tables.by_ref().take(rayon::current_num_threads()).map(|(number, table)| Ok((number, table?)));
        let wave = wave.collect::<Result<Vec<_>>>()?;
        if wave.is_empty() {
            return encoder.finish().and_then(|()| draft.publish()).map_err(failed);
        }
        let pieces = wave.into_par_iter().map(|(number, table)| encoder.encode(number, &record_batches(&table)?));
        in_order(pieces)?.into_iter().try_for_each(|piece| encoder.append(piece)).map_err(failed)?;
    }
}
