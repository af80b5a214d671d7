//! What a file format gives a scan.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field};
use twinarrow_device::{Error, Result};

/// The batches of one part, in order. It is not asked again after an error.
pub(crate) type Decoded = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// One opened file. Its rows are cut into numbered parts, which threads decode at once and in any order.
pub(crate) trait Format: Send + Sync + 'static {
    /// Its columns. One that is not nullable must have no nulls.
    fn fields(&self) -> Vec<Field>;

    /// Its number of rows, or a guess. Planning asks, so it must be quick.
    fn rows(&self) -> usize;

    /// Whether [`Self::rows`] is more than a guess.
    fn knows_rows(&self) -> bool {
        false
    }

    /// Whether a part can be read a second time.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Each part's number of rows, where that is known. Only a query that runs asks, once in each run.
    fn parts(&self) -> Result<Vec<Option<usize>>>;

    /// Starts to decode a part. A batch has the requested columns alone, and a length even if there are none.
    fn read(self: Arc<Self>, part: usize, request: &Request) -> Result<Decoded>;

    /// A layout of a column that is cheaper to decode than its field's type, if there is one.
    fn layout(&self, _column: usize, _lifetime: Lifetime) -> Option<DataType> {
        None
    }

    /// Whether it honours [`Request::rows`].
    fn selects_rows(&self) -> bool {
        false
    }

    /// Whether [`Self::statistics`] may know of a column.
    fn has_statistics(&self, _column: usize) -> bool {
        false
    }

    /// A zone for each part.
    fn statistics(&self, _column: usize) -> Option<Zones> {
        None
    }

    /// Finer zones that cover one part, with their lengths. A format that has them must select rows.
    fn page_statistics(&self, _part: usize, _column: usize) -> Option<(Zones, Vec<usize>)> {
        None
    }
}

/// What to decode of a part.
#[derive(Clone)]
pub(crate) struct Request {
    /// Positions in the file, ascending.
    pub columns: Vec<usize>,
    /// The type to give each. The scan casts a column that comes as its field's type.
    pub layouts: Vec<DataType>,
    /// The best length for a batch. Any other will do.
    pub batch_rows: usize,
    /// The ranges of the part that are wanted, ascending, if not all of it.
    pub rows: Option<Vec<Range<usize>>>,
}

/// How long decoded batches are held.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    /// Only while they are aggregated, so they may point into larger buffers.
    Brief,
    Stored,
}

/// Statistics of a column, with an entry for each run of rows. Null and `None` stand for what is not known.
pub(crate) struct Zones {
    /// No value is below this, NaN apart. No row needs to have it.
    pub low: ArrayRef,
    /// No value is above this, NaN apart.
    pub high: ArrayRef,
    pub nulls: Vec<Option<usize>>,
}

/// A path, and the version of its file that a scan first saw. It holds no descriptor, as a scan may have many files.
#[derive(Clone)]
pub(crate) struct Origin {
    pub path: PathBuf,
    pub len: u64,
    modified: Option<SystemTime>,
}

impl Origin {
    pub fn open(path: PathBuf) -> Result<(Self, File)> {
        match File::open(&path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, file)) => Ok((Self { path, len: metadata.len(), modified: metadata.modified().ok() }, file)),
            Err(source) => Err(Error::Io { path, source }),
        }
    }

    /// Opens the same version again.
    pub fn reopen(&self) -> Result<File> {
        match Self::open(self.path.clone())? {
            (now, file) if (now.len, now.modified) == (self.len, self.modified) => Ok(file),
            _ => Err(self.error("the file has changed since it was scanned")),
        }
    }

    /// Runs a decoder, and names the file in its error.
    pub fn attempt<T, E: Display>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
        guarded(read).map_err(|cause| self.error(cause))
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::Io { path: self.path.clone(), source: io::Error::new(io::ErrorKind::InvalidData, cause.into()) }
    }
}

/// Decoders panic on some kinds of damage, which are the file's fault like any other.
pub(crate) fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(read)).map_err(|_| "the data is damaged".to_owned())?;
    outcome.map_err(|error| error.to_string())
}
