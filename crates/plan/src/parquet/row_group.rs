//! The batches of a row group.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, RowSelection, RowSelectionPolicy,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;
use rayon::prelude::*;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::read::ParquetFile;
use crate::scan::{Request, in_order, unnamed_batch};

/// From this length of batch each column is a task, which keeps the threads busy even on a file of one row group.
const TASK_ROWS: usize = 32 * 1024;

pub(super) struct Decoder {
    file: Arc<ParquetFile>,
    row_group: usize,
    /// One for all the columns, or one for each.
    readers: Vec<ParquetRecordBatchReader>,
    /// The rows that the footer promises and that have not come.
    remaining: usize,
}

impl Decoder {
    pub fn new(file: Arc<ParquetFile>, row_group: usize, request: &Request) -> Result<Self> {
        let footer = file.origin.attempt(|| footer_for(&file, request))?;
        let remaining = request.rows.as_ref().map_or(file.rows_in(row_group), |rows| rows.iter().map(Range::len).sum());
        let tasks: Vec<&[usize]> = match &request.columns[..] {
            columns @ [_, _, ..] if file.rows_in(row_group).min(request.batch_rows) >= stress::size(TASK_ROWS, 100) => {
                columns.chunks(1).collect()
            }
            columns => vec![columns],
        };
        let source = Source { file: &file, footer, row_group, request };
        let readers = in_order(tasks.into_par_iter().map(|columns| source.reader(columns)))?;
        Ok(Self { file, row_group, readers, remaining })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let origin = &self.file.origin;
        let next = |reader: &mut ParquetRecordBatchReader| origin.attempt(|| reader.next().transpose());
        let pieces = in_order(self.readers.par_iter_mut().with_max_len(1).map(next))?;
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

struct Source<'a> {
    file: &'a ParquetFile,
    footer: ArrowReaderMetadata,
    row_group: usize,
    request: &'a Request,
}

impl Source<'_> {
    fn reader(&self, columns: &[usize]) -> Result<ParquetRecordBatchReader> {
        // A handle has one position, so tasks cannot share one.
        let handle = self.file.origin.reopen()?;
        self.file.origin.attempt(|| self.fetch(&handle, columns))
    }

    /// Fetches each column chunk in one read, where reading page by page would take several system calls a page.
    fn fetch(&self, handle: &File, columns: &[usize]) -> Result<ParquetRecordBatchReader, ParquetError> {
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(self.footer.clone())
            .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied()))
            .with_row_groups(vec![self.row_group])
            .with_batch_size(self.request.batch_rows);
        if let Some(rows) = &self.request.rows {
            let selection =
                RowSelection::from_consecutive_ranges(rows.iter().cloned(), self.file.rows_in(self.row_group));
            builder = builder.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        let mut decoder = builder.build()?;
        loop {
            match decoder.try_next_reader()? {
                DecodeResult::Data(reader) => return Ok(reader),
                DecodeResult::Finished => return Err(ParquetError::EOF("a row group has no rows".into())),
                DecodeResult::NeedsData(ranges) => {
                    for range in ranges {
                        if range.start > range.end || range.end > self.file.origin.len {
                            return Err(ParquetError::EOF("a column lies past the end of the file".into()));
                        }
                        let bytes = handle.get_bytes(range.start, (range.end - range.start) as usize)?;
                        decoder.push_range(range, bytes)?;
                    }
                }
            }
        }
    }
}
