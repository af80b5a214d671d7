//! Queries that start from files and streams, or that end in them.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use arrow_schema::SchemaRef;
use twinarrow_plan::{FileFormat, Query, Scan};

use crate::{Hive, IpcCodec, LazyFrame, Location, ParquetOptions, Result, Table};

/// The rows of Parquet files. Each source is a file, a folder or a glob. Only the footers are read here.
pub fn scan_parquet(sources: impl IntoIterator<Item: Into<Location>>) -> Result<LazyFrame> {
    scan_parquet_with(sources, Hive::Never)
}

/// As [`scan_parquet`], and folders named `key=value` can become columns.
pub fn scan_parquet_with(sources: impl IntoIterator<Item: Into<Location>>, hive: Hive) -> Result<LazyFrame> {
    Query::scan(sources, FileFormat::Parquet(hive)).map(LazyFrame::from)
}

/// The row groups that start within a range of the bytes of each Parquet file, so that machines can share files.
pub fn scan_parquet_ranges(files: &[(PathBuf, Range<u64>)]) -> Result<LazyFrame> {
    Scan::parquet_ranges(files).map(LazyFrame::scanning)
}

/// The rows of files in Arrow's IPC file or stream format. Only headers and dictionaries are read here.
pub fn scan_ipc(sources: impl IntoIterator<Item: Into<Location>>, hive: Hive) -> Result<LazyFrame> {
    Query::scan(sources, FileFormat::Ipc(hive)).map(LazyFrame::from)
}

/// The rows of any Arrow stream. It is read by the first query to run, and a second is an error.
pub fn scan_arrow(stream: impl RecordBatchReader + Send + 'static) -> Result<LazyFrame> {
    Scan::stream(stream).map(LazyFrame::scanning)
}

impl LazyFrame {
    /// Runs it as its batches are taken, although a grouping or a sort reads all of its input for the first.
    /// With `rows`, every batch but the last has that many.
    pub fn collect_batches(&self, rows: Option<NonZeroUsize>) -> Result<Batches> {
        let batches = self.batches()?;
        Ok(Batches(if let Some(rows) = rows { batches.with_rows(rows) } else { batches }))
    }

    /// Runs it into a Parquet file. After an error, what was at `path` is still there.
    pub fn sink_parquet(&self, path: impl Into<Location>, options: &ParquetOptions) -> Result<()> {
        self.batches()?.write_parquet(&path.into(), options)
    }

    /// Runs it into a file in Arrow's IPC file format. After an error, what was at `path` is still there.
    pub fn sink_ipc(&self, path: impl Into<Location>, codec: IpcCodec) -> Result<()> {
        self.batches()?.write_ipc(&path.into(), codec)
    }
}

/// The rows of a result in order, in tables that are not empty. None follows an error.
pub struct Batches(twinarrow_plan::Batches);

impl Batches {
    /// The names and types of every batch.
    pub fn schema(&self) -> &SchemaRef {
        self.0.schema()
    }
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        Some(self.0.next()?.map(Table))
    }
}
