//! Queries that start from CSV or NDJSON, or that end in CSV.

use std::path::Path;

use twinarrow_plan::Scan;

use crate::{CsvOptions, CsvSinkOptions, LazyFrame, NdjsonOptions, Result};

/// The rows of CSV files with the same columns. Each source is a file, a folder or a glob.
///
/// The files are read here to find where their records start, and in part to infer their types.
pub fn scan_csv(sources: impl IntoIterator<Item: AsRef<Path>>, options: &CsvOptions) -> Result<LazyFrame> {
    Scan::csv(sources, options).map(LazyFrame::scanning)
}

/// The rows of files with a JSON object on each line. They are read in part here, to infer their fields and types.
pub fn scan_ndjson(sources: impl IntoIterator<Item: AsRef<Path>>, options: &NdjsonOptions) -> Result<LazyFrame> {
    Scan::ndjson(sources, options).map(LazyFrame::scanning)
}

impl LazyFrame {
    /// Runs it into a CSV file. After an error, what was at `path` is still there.
    pub fn sink_csv(&self, path: impl AsRef<Path>, options: &CsvSinkOptions) -> Result<()> {
        self.batches()?.write_csv(path.as_ref(), options)
    }
}
