//! A scan as small batches that go straight into an aggregate.

use std::slice;

use arrow_array::{RecordBatch, new_empty_array};
use twinarrow_column::{Column, child_types};
use twinarrow_device::Result;
use twinarrow_kernels::{Consumer, Shape, Stream};

use super::{Reader, Scan, as_views};

/// Few enough rows that a batch is still in cache when it is aggregated.
const BATCH_ROWS: usize = 8 * 1024;

/// Each row group is a part.
pub(crate) struct Batches<'a> {
    scan: &'a Scan,
    columns: &'a [usize],
    reader: Reader<'a>,
    shapes: Vec<Shape>,
}

impl Scan {
    /// Batches of `columns`, which ascend. `None` where whole columns are better:
    /// batches would each bring a dictionary or children of their own, and few row groups would leave threads idle.
    pub(crate) fn stream<'a>(&'a self, columns: &'a [usize]) -> Result<Option<Batches<'a>>> {
        let varies = |&column: &usize| !child_types(self.schema.field(column).data_type()).is_empty();
        if columns.is_empty() || columns.iter().any(varies) || self.row_groups.len() < rayon::current_num_threads() {
            return Ok(None);
        }
        let reader = self.reader(columns, as_views)?;
        let shape = |place: usize| {
            let field = reader.schema.field(place);
            let empty = Column::from_arrow(field.data_type(), &[new_empty_array(&reader.layouts[place])])?;
            Ok(Shape { nullable: field.is_nullable(), ..Shape::from(&empty) })
        };
        let shapes = (0..columns.len()).map(shape).collect::<Result<_>>()?;
        Ok(Some(Batches { scan: self, columns, reader, shapes }))
    }
}

impl Batches<'_> {
    /// What the columns of every batch fit.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    fn inputs(&self, batch: &RecordBatch, file: usize) -> Result<Vec<Column>> {
        let input = |(place, shape): (usize, &Shape)| {
            if !shape.nullable && batch.column(place).null_count() > 0 {
                let name = self.reader.schema.field(place).name();
                return Err(self.scan.files[file].error(format!("column '{name}' has nulls that its statistics deny")));
            }
            Column::from_arrow(&shape.data_type, slice::from_ref(batch.column(place)))
        };
        self.shapes.iter().enumerate().map(input).collect()
    }
}

impl Stream for Batches<'_> {
    fn parts(&self) -> usize {
        self.scan.row_groups.len()
    }

    fn read(&self, part: usize, consume: &mut Consumer) -> Result<()> {
        let group = &self.scan.row_groups[part];
        let mut start = group.start;
        self.reader.decoders[group.file].for_each_batch(group.index, self.columns, BATCH_ROWS, |batch| {
            consume(start as u64, &self.inputs(&batch, group.file)?, batch.num_rows())?;
            start += batch.num_rows();
            Ok(())
        })
    }
}
