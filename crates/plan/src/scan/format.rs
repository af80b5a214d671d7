//! What a file format gives a scan.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field};
use twinarrow_device::Result;

use crate::parquet::gpu::Chunk;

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

    /// A column of a part as it is stored, if a GPU can decode that to `layout`.
    fn chunk(&self, _part: usize, _column: usize, _layout: &DataType) -> Option<Chunk<'_>> {
        None
    }

    /// A layout of a column that is cheaper to decode than its field's type, if there is one.
    fn layout(&self, _column: usize, _lifetime: Lifetime) -> Option<DataType> {
        None
    }

    /// A guess at the bytes in a value of a column whose values vary in length.
    fn value_bytes(&self, _column: usize) -> usize {
        0
    }

    /// A guess at the least memory in which a part can be decoded, if a row of these columns takes `row_bytes`.
    fn part_bytes(&self, _columns: &[usize], _row_bytes: usize) -> usize {
        0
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
    /// About the most of the file to hold at once.
    pub read_bytes: usize,
    /// Whether there are so few parts that threads should also share the columns of each.
    pub shares_columns: bool,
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
