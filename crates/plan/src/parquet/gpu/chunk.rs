//! One column of one row group, of a type that a GPU can decode.

use std::ops::Range;

use arrow_schema::DataType;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use twinarrow_column::Storage;

use super::table::Step;
use crate::parquet::form::Form;
use crate::parquet::read::ParquetFile;
use crate::storage::Origin;

pub(crate) struct Chunk<'a> {
    pub(super) origin: &'a Origin,
    pub(super) metadata: &'a ColumnChunkMetaData,
    /// Where it lies in the file.
    pub(super) range: Range<u64>,
    pub(super) rows: usize,
    pub(super) form: Form,
    /// What it is decoded to. Strings become views.
    pub(super) storage: Storage,
}

impl ParquetFile {
    pub fn chunk_for_gpu(&self, row_group: usize, column: usize, layout: &DataType) -> Option<Chunk<'_>> {
        let metadata = self.row_groups().get(row_group)?.columns().get(self.leaf(column)?)?;
        let form = Form::of(metadata.column_descr(), layout)?;
        let start = u64::try_from(metadata.dictionary_page_offset().unwrap_or(metadata.data_page_offset())).ok()?;
        let range = start..start + u64::try_from(metadata.compressed_size()).ok()?;
        let storage = if let Form::Bytes { .. } = form { Storage::Views } else { Storage::of(layout).ok()? };
        Some(Chunk { origin: &self.origin, metadata, range, rows: self.rows_in(row_group), form, storage })
    }
}

impl Chunk<'_> {
    pub fn stored_bytes(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Those of its pages once they are decompressed, as the footer has it.
    pub fn page_bytes(&self) -> usize {
        (self.metadata.uncompressed_size().max(0) as usize).max(self.stored_bytes())
    }

    /// Whether a GPU lacks its codec.
    pub fn is_decompressed_on_host(&self) -> bool {
        self.metadata.compression() != Compression::UNCOMPRESSED && self.codec().is_none()
    }

    pub(super) fn codec(&self) -> Option<Step> {
        match self.metadata.compression() {
            Compression::SNAPPY => Some(Step::Snappy),
            Compression::LZ4_RAW => Some(Step::Lz4),
            _ => None,
        }
    }

    pub(super) fn has_levels(&self) -> bool {
        self.metadata.column_descr().max_def_level() > 0
    }

    pub(super) fn may_have_nulls(&self) -> bool {
        self.has_levels() && self.metadata.statistics().and_then(|statistics| statistics.null_count_opt()) != Some(0)
    }
}
