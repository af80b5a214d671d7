//! Some columns and parts of a scan, ready to decode.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;
use twinarrow_column::{Column, Storage, Table};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::stress;

use super::probe::Probe;
use super::{Decoded, Lifetime, Request, Scan, Skipping, Waves, in_order};

/// Rows in a chunk of a whole column. Few enough that 32-bit offsets hold strings of 16 KiB each.
const CHUNK_ROWS: usize = 128 * 1024;

pub(crate) struct Reader {
    pub(super) scan: Arc<Scan>,
    pub(super) schema: SchemaRef,
    /// What is asked of every part.
    pub(super) request: Request,
    /// In the order of their rows.
    pub(super) parts: Vec<Part>,
    pub(super) probe: Option<Box<Probe>>,
}

pub(super) struct Part {
    pub file: usize,
    /// Its number in the file.
    pub index: usize,
    /// How many rows it has, if that is known.
    pub rows: Option<usize>,
    /// The rows to decode, if not all.
    pub wanted: Option<Vec<Range<usize>>>,
}

impl Scan {
    pub(super) fn parts(&self) -> Result<Vec<Part>> {
        let of_files = in_order(self.files.par_iter().map(|file| file.parts()))?.into_iter().enumerate();
        let parts = |(file, parts): (usize, Vec<_>)| {
            parts.into_iter().enumerate().map(move |(index, rows)| Part { file, index, rows, wanted: None })
        };
        Ok(of_files.flat_map(parts).collect())
    }
}

impl Reader {
    /// A reader of `columns`, which ascend. It has no parts until they are [chosen](Self::with_parts).
    pub fn new(scan: &Arc<Scan>, columns: Vec<usize>, lifetime: Lifetime) -> Result<Self> {
        let schema = Arc::new(scan.schema.project(&columns)?);
        let layout = |(&column, field): (&usize, &Arc<Field>)| {
            let mut offers = scan.files.iter().map(|file| file.layout(column, lifetime));
            match (offers.next().flatten(), Storage::of(field.data_type())) {
                (Some(layout), _) if offers.all(|offer| offer.as_ref() == Some(&layout)) => Ok(layout),
                (_, Ok(_)) => Ok(field.data_type().clone()),
                (_, Err(error)) => {
                    let (name, path) = (field.name(), scan.paths[0].display());
                    Err(Error::NotImplemented(format!("column '{name}' of {path}: {error}")))
                }
            }
        };
        let layouts = columns.iter().zip(schema.fields()).map(layout).collect::<Result<_>>()?;
        let request = Request { columns, layouts, batch_rows: stress::size(CHUNK_ROWS, 200), rows: None };
        Ok(Self { scan: scan.clone(), schema, request, parts: Vec::new(), probe: None })
    }

    /// Reads every part that `skipping` leaves.
    pub fn with_parts(mut self, skipping: Option<&Skipping>) -> Result<Self> {
        self.parts = skipping.map_or_else(|| self.scan.parts(), |skipping| skipping.parts(&self.scan))?;
        self.parts.retain(|part| part.rows != Some(0));
        Ok(self)
    }

    /// The first `rows` rows of parts that are read whole.
    pub fn read(mut self, rows: usize) -> Result<Table> {
        self.request.batch_rows = self.request.batch_rows.min(rows.max(1));
        let lens: Option<Vec<usize>> = self.parts.iter().map(|part| part.rows).collect();
        let mut left = rows;
        let shares: Vec<usize> = match lens {
            Some(lens) => {
                let share = |len: usize| {
                    let share = if len <= left { usize::MAX } else { left };
                    left = left.saturating_sub(len);
                    (share > 0).then_some(share)
                };
                lens.into_iter().map_while(share).collect()
            }
            None if rows == usize::MAX => vec![rows; self.parts.len()],
            None => {
                let reader = Arc::new(self);
                let batches = first_rows(Waves::new(reader.clone(), Ok), rows, RecordBatch::num_rows)?;
                return Ok(reader.table(&batches)?.slice(0, rows));
            }
        };
        let part = |(part, share)| first_rows(self.decode(part)?, share, RecordBatch::num_rows);
        let batches = in_order(shares.into_par_iter().enumerate().with_max_len(1).map(part))?;
        Ok(self.table(&batches.concat())?.slice(0, rows))
    }

    /// What `each` makes of every batch as soon as that is decoded, until `len` adds up to `rows`.
    pub fn map<T: Send + 'static>(
        self,
        rows: usize,
        len: fn(&T) -> usize,
        each: impl Fn(Table) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        if rows < usize::MAX {
            return first_rows(self.waves(each), rows, len);
        }
        let part = |part| self.decode(part)?.map(|batch| each(self.table(&[batch?])?)).collect::<Result<Vec<T>>>();
        Ok(in_order((0..self.parts.len()).into_par_iter().with_max_len(1).map(part))?.into_iter().flatten().collect())
    }

    /// The same, decoded as it is asked for.
    pub fn waves<T: Send + 'static>(self, each: impl Fn(Table) -> Result<T> + Send + Sync + 'static) -> Waves<T> {
        let reader = Arc::new(self);
        Waves::new(reader.clone(), move |batch| each(reader.table(&[batch])?))
    }

    /// The batches of a part, in the requested layouts.
    pub(super) fn decode(&self, part: usize) -> Result<Decoded> {
        let part = &self.parts[part];
        match self.probe.as_ref().map(|probe| probe.passing(part)).transpose()?.flatten() {
            Some(rows) if rows.is_empty() => Ok(Box::new(std::iter::empty())),
            passing => self.decode_rows(part, passing.or_else(|| part.wanted.clone())),
        }
    }

    pub(super) fn decode_rows(&self, part: &Part, rows: Option<Vec<Range<usize>>>) -> Result<Decoded> {
        let request = Request { rows, ..self.request.clone() };
        let batches = self.scan.files[part.file].clone().read(part.index, &request)?;
        Ok(Box::new(batches.map(move |batch| laid_out(batch?, &request.layouts))))
    }

    pub(super) fn table(&self, batches: &[RecordBatch]) -> Result<Table> {
        let column = |(place, field): (usize, &Arc<Field>)| {
            let chunks = Vec::from_iter(batches.iter().map(|batch| batch.column(place).clone()));
            Column::from_arrow(field.data_type(), &chunks)
        };
        let columns = self.schema.fields().iter().enumerate().map(column).collect::<Result<_>>()?;
        Table::new(self.schema.clone(), columns, batches.iter().map(RecordBatch::num_rows).sum())
    }
}

/// As few of the first items as have this many rows.
fn first_rows<T>(mut items: impl Iterator<Item = Result<T>>, mut rows: usize, len: fn(&T) -> usize) -> Result<Vec<T>> {
    let mut taken = Vec::new();
    while rows > 0
        && let Some(item) = items.next().transpose()?
    {
        rows = rows.saturating_sub(len(&item));
        taken.push(item);
    }
    Ok(taken)
}

fn laid_out(batch: RecordBatch, layouts: &[DataType]) -> Result<RecordBatch> {
    let columns = || batch.columns().iter().zip(layouts);
    if columns().all(|(column, layout)| column.data_type() == layout) {
        return Ok(batch);
    }
    let exactly = CastOptions { safe: false, ..CastOptions::default() };
    let columns = columns().map(|(column, layout)| cast_with_options(column, layout, &exactly));
    unnamed_batch(columns.collect::<Result<_, _>>()?, batch.num_rows())
}

/// A scan knows a batch's columns by their places alone.
pub(crate) fn unnamed_batch(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields = Vec::from_iter(columns.iter().map(|column| Field::new("", column.data_type().clone(), true)));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), columns, &options)?)
}
