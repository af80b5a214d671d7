//! The batches of a row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::errors::ParquetError;
use rayon::prelude::*;
use twinarrow_column::in_layout;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::flat::{self, Flat};
use super::footer::page_locations;
use super::pages::Pages;
use super::read::ParquetFile;
use crate::scan::{Request, in_order, unnamed_batch};

/// From this length of batch columns are worth a task, which keeps the threads busy even on a file of one row group.
const TASK_ROWS: usize = 32 * 1024;
/// A row group that is one batch is decoded so many columns at a time, whose buffers then serve the next.
const FEW_COLUMNS: usize = 16;

pub(super) struct Decoder {
    source: Source,
    tasks: Vec<Task>,
    is_shared: bool,
    /// The rows that the footer promises and that have not come.
    remaining: usize,
}

struct Source {
    file: Arc<ParquetFile>,
    footer: ArrowReaderMetadata,
    row_group: usize,
    pages: Pages,
    /// The rows to decode, for the flat decoders and for arrow-rs.
    wanted: Arc<[Range<usize>]>,
    selection: Option<RowSelection>,
    request: Request,
}

/// Some of the requested columns. It has readers only between its first batch and its last.
struct Task {
    places: Range<usize>,
    readers: Option<Readers>,
    /// How many it has given.
    batches: usize,
}

struct Readers {
    /// For each column, unless it is one of the others.
    flat: Vec<Option<Box<dyn Flat>>>,
    others: Option<ParquetRecordBatchReader>,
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

        let (remaining, width) = (selection.as_ref().map_or(rows, RowSelection::row_count), request.columns.len());
        let is_shared = request.shares_columns && rows.min(request.batch_rows) >= stress::size(TASK_ROWS, 100);
        let most = if is_shared { width.div_ceil(4 * rayon::current_num_threads()) } else { width };
        let most = if remaining <= request.batch_rows { most.min(stress::size(FEW_COLUMNS, 2)) } else { most }.max(1);
        let task = |first: usize| Task { places: first..width.min(first + most), readers: None, batches: 0 };
        let tasks = Vec::from_iter((0..width.max(1)).step_by(most).map(task));
        let wanted = request.rows.as_deref().unwrap_or(std::slice::from_ref(&(0..rows))).into();
        let request = Request { batch_rows: request.batch_rows.min(remaining), rows: None, ..request.clone() };
        let source = Source { file, footer, row_group, pages, wanted, selection, request };
        Ok(Self { source, is_shared: is_shared && tasks.len() > 1, tasks, remaining })
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let rows = self.remaining.min(self.source.request.batch_rows);
        self.remaining -= rows;
        let laid_out =
            |(column, layout): (_, &DataType)| if layout.is_string() { in_layout(column, layout) } else { Ok(column) };
        let next = |task: &mut Task| {
            let columns = self.source.pages.attempt(|| self.source.decode(task, rows, self.remaining == 0))?;
            let layouts = &self.source.request.layouts[task.places.clone()];
            columns.into_iter().zip(layouts).map(laid_out).collect::<Result<Vec<_>>>()
        };
        let pieces = match self.is_shared {
            true => in_order(self.tasks.par_iter_mut().with_max_len(1).map(next))?,
            false => self.tasks.iter_mut().map(next).collect::<Result<_>>()?,
        };
        unnamed_batch(pieces.concat(), rows)
    }
}

impl Source {
    fn decode(&self, task: &mut Task, rows: usize, is_last: bool) -> Result<Vec<ArrayRef>, ArrowError> {
        let open = |place: usize| self.flat(place);
        let mut readers = task.readers.take().map_or_else(|| self.readers(task.places.clone(), open), Ok)?;
        let mut columns = self.next(&mut readers, rows, is_last)?;
        if columns.is_none() {
            readers = self.readers(task.places.clone(), |_| None)?;
            (0..task.batches).try_for_each(|_| self.next(&mut readers, self.request.batch_rows, false).map(drop))?;
            columns = self.next(&mut readers, rows, is_last)?;
        }
        (task.readers, task.batches) = (Some(readers).filter(|_| !is_last), task.batches + 1);
        Ok(columns.expect("arrow-rs gives the rows or an error"))
    }

    /// `None` if a flat decoder gives up.
    fn next(&self, readers: &mut Readers, rows: usize, is_last: bool) -> Result<Option<Vec<ArrayRef>>, ArrowError> {
        let mut others = Vec::new().into_iter();
        if let Some(reader) = &mut readers.others {
            let batch = reader.next().transpose()?.filter(|batch| batch.num_rows() == rows);
            let Some(batch) = batch.filter(|_| !is_last || reader.next().is_none()) else {
                let cause = format!("row group {} does not have the rows that the footer lists", self.row_group);
                return Err(ArrowError::ParquetError(cause));
            };
            others = batch.into_parts().1.into_iter();
        }
        let must_end = is_last && self.selection.is_none();
        let column = |flat: &mut Option<Box<dyn Flat>>| match flat {
            Some(flat) => flat.next(rows).filter(|_| !must_end || flat.is_finished()),
            None => others.next(),
        };
        Ok(readers.flat.iter_mut().map(column).collect())
    }

    fn readers(
        &self,
        places: Range<usize>,
        open: impl Fn(usize) -> Option<Box<dyn Flat>>,
    ) -> Result<Readers, ParquetError> {
        let flat = Vec::from_iter(places.clone().map(open));
        let others = self.request.columns[places].iter().zip(&flat).filter(|(_, flat)| flat.is_none());
        let others = Vec::from_iter(others.map(|(&column, _)| column));
        Ok(Readers { others: (!others.is_empty()).then(|| self.reader(&others)).transpose()?, flat })
    }

    fn flat(&self, place: usize) -> Option<Box<dyn Flat>> {
        let (leaf, layout) = (self.file.leaf(self.request.columns[place])?, &self.request.layouts[place]);
        flat::open(self.footer.metadata(), [self.row_group, leaf], &self.pages, layout, self.wanted.clone())
    }

    fn reader(&self, columns: &[usize]) -> Result<ParquetRecordBatchReader, ParquetError> {
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.pages.clone(), self.footer.clone())
            .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied()))
            .with_row_groups(vec![self.row_group])
            .with_batch_size(self.request.batch_rows);
        if let Some(selection) = self.selection.clone() {
            builder = builder.with_row_selection(selection).with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        builder.build()
    }
}

impl Iterator for Decoder {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.remaining > 0).then(|| self.next_batch())
    }
}

/// A footer that gives the requested layouts, and that locates the pages if only some are wanted.
fn footer_for(file: &ParquetFile, request: &Request) -> Result<ArrowReaderMetadata, ParquetError> {
    let mut fields = file.footer.schema().fields().to_vec();
    for (&column, layout) in request.columns.iter().zip(&request.layouts) {
        // arrow-rs grows the bytes of strings as it copies them. Views tell first how much room they need.
        let decoded = if layout.is_string() { DataType::Utf8View } else { layout.clone() };
        // Another file may name the parts of a list otherwise. The scan renames them.
        if !layout.is_nested() {
            fields[column] = Arc::new(Field::clone(&fields[column]).with_data_type(decoded));
        }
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
    match selection.zip(page_locations(footer.metadata(), row_group, leaf)) {
        Some((selection, pages @ [first, ..])) => {
            let dictionary = start..start.max(first.offset as u64);
            std::iter::once(dictionary).chain(selection.scan_ranges(pages)).collect()
        }
        _ => std::iter::once(start..start.saturating_add(len)).collect(),
    }
}
