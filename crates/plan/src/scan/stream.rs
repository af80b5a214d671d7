//! A scan as small batches that go straight into an aggregate.

use std::sync::Arc;
use std::{io, slice};

use arrow_array::{RecordBatch, new_empty_array};
use twinarrow_column::{Column, child_types};
use twinarrow_device::{Error, Result, watch};
use twinarrow_kernels::{Consumer, Shape, Stream};

use super::reader::located;
use super::{Reader, Waves};

/// Few enough rows that a batch is still in cache when it is aggregated.
const BATCH_ROWS: usize = 8 * 1024;

/// Row numbers need only be in order, so parts of unknown length each get a share of this many.
const ROW_NUMBERS: usize = 1 << 44;

pub(crate) struct SmallBatches {
    reader: Arc<Reader>,
    shapes: Vec<Shape>,
    /// The number of each part's first row.
    starts: Vec<u64>,
}

impl Reader {
    /// `None` where whole columns are better: batches would each bring a dictionary or children of their own, or a
    /// few parts would leave idle the threads that could share their columns.
    pub fn stream(mut self) -> Result<Option<SmallBatches>> {
        let is_flat = self.schema.fields().iter().all(|field| child_types(field.data_type()).is_empty());
        let is_short =
            self.parts.len() < rayon::current_num_threads() && self.parts.iter().all(|part| part.rows.is_some());
        if self.schema.fields().is_empty() || !is_flat || is_short && !self.scan.is_remote {
            return Ok(None);
        }
        self.request.batch_rows = self.request.batch_rows.min(BATCH_ROWS);
        self.request.shares_columns = false;
        let shape = |(place, layout)| {
            let field = self.schema.field(place);
            let empty = Column::from_arrow(field.data_type(), &[new_empty_array(layout)])?;
            Ok(Shape { nullable: field.is_nullable(), ..Shape::from(&empty) })
        };
        let shapes = self.request.layouts.iter().enumerate().map(shape).collect::<Result<_>>()?;
        let (mut starts, mut start) = (Vec::new(), 0u64);
        for part in &self.parts {
            starts.push(start);
            start = start.saturating_add(part.rows.unwrap_or(ROW_NUMBERS / self.parts.len()) as u64);
        }
        Ok(Some(SmallBatches { reader: self.into(), shapes, starts }))
    }
}

impl SmallBatches {
    /// What the columns of every batch fit.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// Makes an error of the aggregate name its row of the scan.
    pub fn located(&self, error: Error) -> Error {
        located(error, |number| {
            let place = self.starts.partition_point(|&start| start <= number as u64).saturating_sub(1);
            let part = &self.reader.parts[place];
            self.reader.scan.row_number(part, part.wanted.as_deref(), number - self.starts[place] as usize)
        })
    }

    fn inputs(&self, batch: &RecordBatch, part: usize) -> Result<Vec<Column>> {
        let Reader { scan, schema, parts, .. } = &*self.reader;
        let input = |(place, shape): (usize, &Shape)| {
            if !shape.nullable && batch.column(place).null_count() > 0 {
                let cause = format!("column '{}' has nulls that its statistics deny", schema.field(place).name());
                let source = io::Error::new(io::ErrorKind::InvalidData, cause);
                return Err(Error::Io { path: scan.paths[parts[part].file].clone(), source });
            }
            Column::from_arrow(&shape.data_type, slice::from_ref(batch.column(place)))
        };
        self.shapes.iter().enumerate().map(input).collect()
    }
}

/// Remote files are one part to the aggregate, which is quicker than a network, and are decoded in waves.
impl Stream for SmallBatches {
    fn parts(&self) -> usize {
        if self.reader.scan.is_remote { 1 } else { self.starts.len() }
    }

    fn read(&self, part: usize, consume: &mut Consumer) -> Result<()> {
        let (reader, mut next) = (&self.reader, (usize::MAX, 0));
        let mut take = |part: usize, batch: RecordBatch| {
            let start = if next.0 == part { next.1 } else { self.starts[part] };
            next = (part, start + batch.num_rows() as u64);
            watch::advance(part as u64, self.starts.len() as u64);
            consume(start, &self.inputs(&batch, part)?, batch.num_rows())
        };
        if !reader.scan.is_remote {
            let own = &reader.parts[part];
            return reader.decode_rows(own, own.wanted.clone())?.try_for_each(|batch| take(part, batch?));
        }
        let mut waves = Waves::new(reader.clone(), Arc::new(Ok));
        while let Some(batch) = waves.next().transpose()? {
            take(waves.part(), batch)?;
        }
        Ok(())
    }
}
