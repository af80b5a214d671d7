//! Refuses the values that arrow-rs would change without a word.

use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use parquet::basic::{ConvertedType, Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use twinarrow_column::{child_fields, value_type};
use twinarrow_device::{Error, Result};

use super::footer;
use super::pages::Pages;
use super::read::ParquetFile;
use crate::scan::Request;

const CHECKED_ROWS: usize = 4096;

impl ParquetFile {
    pub(super) fn check_lossless(&self, row_group: usize, request: &Request) -> Result<()> {
        for leaf in self.leaves(&request.columns) {
            let chunk = self.row_groups()[row_group].column(leaf);
            let place = || format!("column '{}' of {}", chunk.column_path().string(), self.origin.name.display());
            // Only an Arrow schema can say that an interval has no months, which arrow-rs drops.
            if chunk.column_descr().converted_type() == ConvertedType::INTERVAL
                && footer::arrow_schema(self.footer.metadata()).is_none()
            {
                return Err(Error::NotImplemented(format!("{} holds Parquet intervals", place())));
            }
            if may_pack_levels(chunk) && self.examine(row_group, chunk, request, |pages| packs_levels(chunk, pages))? {
                return Err(Error::NotImplemented(format!(
                    "{} has BIT_PACKED levels, on whose order of bits writers disagree; rewrite it with the library \
                     that wrote it",
                    place()
                )));
            }
            if chunk.column_type() == Physical::INT96
                && matches!(self.leaf_type(leaf), Some(DataType::Timestamp(TimeUnit::Nanosecond, _)))
                && !self.examine(row_group, chunk, request, |pages| fits_nanoseconds(chunk, pages))?
            {
                return Err(Error::Invalid(format!(
                    "{} has an INT96 time outside 1677 to 2262, which nanoseconds cannot hold; read it with \
                     pyarrow's coerce_int96_timestamp_unit=\"us\"",
                    place()
                )));
            }
        }
        Ok(())
    }

    fn examine(
        &self,
        row_group: usize,
        chunk: &ColumnChunkMetaData,
        request: &Request,
        test: impl FnOnce(SerializedPageReader<Pages>) -> Result<bool, ParquetError>,
    ) -> Result<bool> {
        let (start, len) = self.origin.attempt(|| Ok::<_, ParquetError>(chunk.byte_range()))?;
        let wanted = Vec::from_iter(Some(start..start.saturating_add(len)));
        let pages = Pages::new(&self.origin, wanted, request.read_bytes)?;
        pages
            .attempt(|| test(SerializedPageReader::new(Arc::new(pages.clone()), chunk, self.rows_in(row_group), None)?))
    }

    fn leaf_type(&self, leaf: usize) -> Option<&DataType> {
        let column = self.footer.parquet_schema().get_column_root_idx(leaf);
        leaf_types(self.footer.schema().field(column).data_type()).get(leaf - self.leaf(column)?).copied()
    }
}

#[expect(deprecated, reason = "old files have it")]
const BIT_PACKED: Encoding = Encoding::BIT_PACKED;

/// Many writers list the encoding for levels that take no bits, such as a flat column's repetition.
fn may_pack_levels(chunk: &ColumnChunkMetaData) -> bool {
    let (lists, column) = (|encoding| chunk.encodings_mask().is_set(encoding), chunk.column_descr());
    lists(BIT_PACKED) && column.max_def_level() > 0 && (column.max_rep_level() > 0 || !lists(Encoding::RLE))
}

/// Judges by the first page of values.
fn packs_levels(chunk: &ColumnChunkMetaData, pages: SerializedPageReader<Pages>) -> Result<bool, ParquetError> {
    let repeats = chunk.column_descr().max_rep_level() > 0;
    let first = pages.into_iter().find(|page| !page.as_ref().is_ok_and(Page::is_dictionary_page)).transpose()?;
    Ok(matches!(first, Some(Page::DataPage { def_level_encoding, rep_level_encoding, .. })
        if def_level_encoding == BIT_PACKED || repeats && rep_level_encoding == BIT_PACKED))
}

fn fits_nanoseconds(chunk: &ColumnChunkMetaData, pages: SerializedPageReader<Pages>) -> Result<bool, ParquetError> {
    // A time that has wrapped is centuries from its own seconds.
    let fits = |time: &Int96| time.to_seconds().abs_diff(time.to_nanos() / 1_000_000_000) <= 1;
    let mut reader = ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
    loop {
        let (mut times, levels) = (Vec::new(), || Vec::new());
        let (.., read) = reader.read_records(CHECKED_ROWS, Some(&mut levels()), Some(&mut levels()), &mut times)?;
        if read == 0 || !times.iter().all(fits) {
            return Ok(read == 0);
        }
    }
}

/// The type of each Parquet column that an Arrow column is stored in.
fn leaf_types(data_type: &DataType) -> Vec<&DataType> {
    match &child_fields(data_type)[..] {
        [] => vec![value_type(data_type).unwrap_or(data_type)],
        fields => fields.iter().flat_map(|field| leaf_types(field.data_type())).collect(),
    }
}
