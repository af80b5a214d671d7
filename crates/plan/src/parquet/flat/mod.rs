//! Decodes the commonest columns on the CPU: flat booleans, numbers and strings, plain or with a dictionary.
//!
//! Nothing here explains damage. Whatever is unusual or wrong is left to arrow-rs, which gives either the rows or the
//! error.

#![expect(unsafe_code, reason = "this is the CPU back end of the reader")]

mod chunk;
mod packed;
mod pages;
mod plain;
mod runs;
mod snappy;
#[cfg(test)]
mod tests;
mod validity;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use parquet::basic::Encoding;
use parquet::file::metadata::ParquetMetaData;

use self::chunk::Chunk;
use self::pages::PageSource;
use super::form::Form;
use super::pages::Pages;

/// One column of a row group.
pub(super) trait Flat: Send {
    /// So many more of the wanted rows. Strings come as views.
    fn next(&mut self, rows: usize) -> Option<ArrayRef>;

    /// Whether every row of every page has been passed.
    fn is_finished(&mut self) -> bool;
}

/// A decoder of the `wanted` rows, if the footer says that the column is of a kind that it knows.
pub(super) fn open(
    footer: &ParquetMetaData,
    [row_group, leaf]: [usize; 2],
    pages: &Pages,
    layout: &DataType,
    wanted: Arc<[Range<usize>]>,
) -> Option<Box<dyn Flat>> {
    use Encoding as E;
    const UNKNOWN: [E; 4] =
        [E::DELTA_BINARY_PACKED, E::DELTA_BYTE_ARRAY, E::DELTA_LENGTH_BYTE_ARRAY, E::BYTE_STREAM_SPLIT];
    let stored = footer.row_group(row_group).columns().get(leaf)?;
    let is_unknown = |encoding| UNKNOWN.contains(&encoding);
    let form = Form::of(stored.column_descr(), layout).filter(|_| !stored.encodings().any(is_unknown))?;
    let layout = if layout.is_string() { DataType::Utf8View } else { layout.clone() };
    let source = || PageSource::new(footer, row_group, leaf, pages);
    Some(match (form, layout.primitive_width()) {
        (_, Some(1)) | (Form::Bit, _) => Box::new(Chunk::<1>::new(source()?, form, layout, wanted)),
        (_, Some(2)) => Box::new(Chunk::<2>::new(source()?, form, layout, wanted)),
        (_, Some(4)) => Box::new(Chunk::<4>::new(source()?, form, layout, wanted)),
        (_, Some(8)) => Box::new(Chunk::<8>::new(source()?, form, layout, wanted)),
        (_, Some(16)) | (Form::Bytes { is_text: true }, _) => {
            Box::new(Chunk::<16>::new(source()?, form, layout, wanted))
        }
        _ => return None,
    })
}
