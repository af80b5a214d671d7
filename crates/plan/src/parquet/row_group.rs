//! The batches of a row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::errors::ParquetError;
use rayon::prelude::*;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::pages::Pages;
use super::read::ParquetFile;
use crate::scan::{Request, in_order, unnamed_batch};

/// From this length of batch columns are worth a task, which keeps the threads busy even on a file of one row group.
const TASK_ROWS: usize = 32 * 1024;

pub(super) struct Decoder {
    file: Arc<ParquetFile>,
    row_group: usize,
    pages: Pages,
    /// One for all the columns, or one for each few.
    readers: Vec<ParquetRecordBatchReader>,
    /// The rows that the footer promises and that have not come.
    remaining: usize,
}

impl Decoder {
    pub fn new(file: Arc<ParquetFile>, row_group: usize, request: &Request) -> Result<Self> {
        let (footer, rows) = (file.origin.attempt(|| footer_for(&file, request))?, file.rows_in(row_group));
        let selection =
            request.rows.as_ref().map(|own| RowSelection::from_consecutive_ranges(own.iter().cloned(), rows));
        let leaves = file.leaves(&request.columns);
        let wanted = leaves.flat_map(|leaf| stored_ranges(&footer, row_group, leaf, selection.as_ref()));
        let wanted = file.origin.attempt(|| Ok::<_, ParquetError>(wanted.collect()))?;
        let pages = Pages::new(&file.origin, wanted, request.read_bytes)?;
        let reader = |columns: &[usize]| {
            let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(pages.clone(), footer.clone())
                .with_projection(ProjectionMask::roots(footer.parquet_schema(), columns.iter().copied()))
                .with_row_groups(vec![row_group])
                .with_batch_size(request.batch_rows.min(rows));
            if let Some(selection) = selection.clone() {
                builder =
                    builder.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
            }
            pages.attempt(|| builder.build())
        };
        let is_shared = request.shares_columns && rows.min(request.batch_rows) >= stress::size(TASK_ROWS, 100);
        let readers = match &request.columns[..] {
            columns @ [_, _, ..] if is_shared => columns
                .chunks(columns.len().div_ceil(4 * rayon::current_num_threads()))
                .map(reader)
                .collect::<Result<_>>()?,
            columns => vec![reader(columns)?],
        };
        let remaining = selection.as_ref().map_or(rows, RowSelection::row_count);
        Ok(Self { file, row_group, pages, readers, remaining })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let origin = &self.file.origin;
        let next = |reader: &mut ParquetRecordBatchReader| self.pages.attempt(|| reader.next().transpose());
        let pieces = match &mut self.readers[..] {
            [reader] => vec![next(reader)?],
            readers => in_order(readers.par_iter_mut().with_max_len(1).map(next))?,
        };
        let len = |piece: &Option<RecordBatch>| piece.as_ref().map_or(0, RecordBatch::num_rows);
        let rows = len(&pieces[0]);
        if pieces.iter().any(|piece| len(piece) != rows) || rows > self.remaining || rows == 0 && self.remaining > 0 {
            return Err(
                origin.error(format!("row group {} does not have the rows that the footer lists", self.row_group))
            );
        }
        self.remaining -= rows;
        let columns = pieces.into_iter().flatten().flat_map(|piece| piece.into_parts().1);
        (rows > 0).then(|| unnamed_batch(columns.collect(), rows)).transpose()
    }
}

impl Iterator for Decoder {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

/// A footer that gives the requested layouts, and that locates the pages if only some are wanted.
fn footer_for(file: &ParquetFile, request: &Request) -> Result<ArrowReaderMetadata, ParquetError> {
    let mut fields = file.footer.schema().fields().to_vec();
    for (&column, layout) in request.columns.iter().zip(&request.layouts) {
        fields[column] = Arc::new(Field::clone(&fields[column]).with_data_type(layout.clone()));
    }
    let indexed = request.rows.as_ref().and_then(|_| file.indexed());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(indexed.unwrap_or(file.footer.metadata()).clone(), options)
}

/// Where a column of a row group lies, less the pages that have none of the selected rows.
fn stored_ranges(
    footer: &ArrowReaderMetadata,
    row_group: usize,
    leaf: usize,
    selection: Option<&RowSelection>,
) -> Vec<Range<u64>> {
    let (start, len) = footer.metadata().row_group(row_group).column(leaf).byte_range();
    let pages = footer.metadata().offset_index().and_then(|index| index.get(row_group)?.get(leaf));
    match selection.zip(pages).map(|(selection, pages)| (selection, &pages.page_locations()[..])) {
        Some((selection, pages @ [first, ..])) => {
            let dictionary = start..start.max(first.offset as u64);
            std::iter::once(dictionary).chain(selection.scan_ranges(pages)).collect()
        }
        _ => std::iter::once(start..start.saturating_add(len)).collect(),
    }
}
