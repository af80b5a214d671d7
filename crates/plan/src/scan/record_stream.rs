//! Any Arrow stream as a scan of one part, which can be read once.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Field, SchemaRef};
use twinarrow_device::{Error, Result};

use super::{Decoded, Format, Request, Scan};

/// Enough that a join builds a table of ordinary size, and probes with the stream.
const GUESSED_ROWS: usize = 1 << 24;

struct RecordStream {
    schema: SchemaRef,
    unread: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
}

impl Scan {
    /// The batches of `reader`. None is asked for until a query runs, and only one query can run.
    pub fn stream(reader: impl RecordBatchReader + Send + 'static) -> Result<Self> {
        let stream = RecordStream { schema: reader.schema(), unread: Mutex::new(Some(Box::new(reader))) };
        Self::new(vec![Arc::new(stream)], vec!["an Arrow stream".into()])
    }
}

impl Format for RecordStream {
    fn fields(&self) -> Vec<Field> {
        self.schema.fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect()
    }

    fn rows(&self) -> usize {
        GUESSED_ROWS
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn parts(&self) -> Result<Vec<Option<usize>>> {
        Ok(vec![None])
    }

    fn read(self: Arc<Self>, _: usize, request: &Request) -> Result<Decoded> {
        let Some(reader) = self.unread.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return Err(Error::Invalid("the Arrow stream has been read; collect it once to query it again".into()));
        };
        let columns = request.columns.clone();
        let chosen = move |batch: RecordBatch| {
            let declared = self.schema.fields().iter().map(|field| field.data_type());
            match declared.eq(batch.columns().iter().map(|column| column.data_type())) {
                true => Ok(batch.project(&columns)?),
                false => Err(Error::Invalid("a batch of the Arrow stream does not have the stream's schema".into())),
            }
        };
        Ok(Box::new(reader.map(move |batch| chosen(batch?))))
    }
}
