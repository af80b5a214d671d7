//! Rows that DataFusion computes, stored where the engine can read them.
//!
//! The engine's threads never wait for a stream, since what feeds it may need those same threads.

use std::io::BufWriter;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::Schema;
use datafusion::arrow::ipc::writer::StreamWriter;
use tempfile::NamedTempFile;
use twinarrow::{Hive, Table, scan_ipc};
use twinarrow_device::limit;

use crate::Result;
use crate::translate::{Names, Relation};

/// An input goes to a file once it takes more than one of this many parts of the memory.
const MEMORY_PARTS: usize = 4;

/// An input that is ready to be read.
#[derive(Clone)]
pub struct Opened {
    pub relation: Relation,
    _spilled: Option<Arc<NamedTempFile>>,
}

impl From<Relation> for Opened {
    fn from(relation: Relation) -> Self {
        Self { relation, _spilled: None }
    }
}

impl Opened {
    pub fn store(
        schema: &Schema,
        batches: impl Iterator<Item = datafusion::error::Result<RecordBatch>>,
        names: &Names,
    ) -> Result<Self> {
        let schema = names.for_fields(schema);
        let mut batches = batches.map(|batch| -> Result<RecordBatch> {
            let (_, columns, rows) = batch?.into_parts();
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
        });
        let room = limit::current()?.unwrap_or_else(limit::host_bytes) / MEMORY_PARTS;
        let (mut held, mut bytes) = (Vec::new(), 0);
        while bytes <= room {
            let Some(batch) = batches.next().transpose()? else {
                return Ok(Relation::new(Table::on_host(schema.clone(), &held)?.lazy(), &schema).into());
            };
            for column in batch.columns() {
                bytes += column.to_data().get_slice_memory_size()?;
            }
            held.push(batch);
        }
        let file = NamedTempFile::with_prefix("twinarrow-")?;
        let mut writer = StreamWriter::try_new(BufWriter::new(&file), &schema)?;
        for batch in held.into_iter().map(Ok).chain(batches) {
            writer.write(&batch?)?;
        }
        writer.into_inner()?.into_inner().map_err(|error| error.into_error())?;
        let relation = Relation::new(scan_ipc([file.path()], Hive::Never)?, &schema);
        Ok(Self { relation, _spilled: Some(file.into()) })
    }
}
