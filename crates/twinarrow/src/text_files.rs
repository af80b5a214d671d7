//! Queries that start from CSV or NDJSON, or that end in CSV.

use twinarrow_plan::{FileFormat, Query};

use crate::{CsvOptions, CsvSinkOptions, LazyFrame, Location, NdjsonOptions, Result};

/// The rows of CSV files with the same columns. Each source is a file, a folder or a glob.
///
/// The files are read in part here, to find their layout and infer their types.
pub fn scan_csv(sources: impl IntoIterator<Item: Into<Location>>, options: &CsvOptions) -> Result<LazyFrame> {
    Query::scan(sources, FileFormat::Csv(options.clone().into())).map(LazyFrame::from)
}

/// The rows of files with a JSON object on each line. They are read in part here, to infer their fields and types.
pub fn scan_ndjson(sources: impl IntoIterator<Item: Into<Location>>, options: &NdjsonOptions) -> Result<LazyFrame> {
    Query::scan(sources, FileFormat::Ndjson(options.clone())).map(LazyFrame::from)
}

impl LazyFrame {
    /// Runs it into a CSV file. After an error, what was at `path` is still there.
    pub fn sink_csv(&self, path: impl Into<Location>, options: &CsvSinkOptions) -> Result<()> {
        self.batches()?.write_csv(&path.into(), options)
    }
}
