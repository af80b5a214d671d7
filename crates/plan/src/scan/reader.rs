//! Some columns and parts of a scan, ready to decode.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use twinarrow_column::{Column, Storage, Table};
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::watch::{self, Work};
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::stress;

use super::probe::Probe;
use super::{Decoded, Lifetime, Request, Scan, Skipping, Waves};
use crate::storage::{in_turn, readers};

/// Rows in a chunk of a whole column. Few enough that 32-bit offsets hold strings of 16 KiB each.
const CHUNK_ROWS: usize = 128 * 1024;
/// The most rows of one part that a wave starts to decode.
const WAVE_ROWS: usize = 1 << 20;
const READ_BYTES: usize = 256 << 20;
/// With so many parts for each thread, the threads finish together.
const ENOUGH_PARTS: usize = 4;

/// What to make of a batch.
pub(super) type Each<T> = Arc<dyn Fn(RecordBatch) -> Result<T> + Send + Sync>;

/// What is made of the batches of a part, with the length of each batch.
pub(super) type Made<T> = Box<dyn Iterator<Item = Result<(T, usize)>> + Send>;

pub(crate) struct Reader {
    pub(super) scan: Arc<Scan>,
    pub(super) schema: SchemaRef,
    /// What is asked of every part.
    pub(super) request: Request,
    /// In the order of their rows.
    pub(super) parts: Vec<Part>,
    pub(super) probe: Option<Arc<Probe>>,
    /// How many parts a wave decodes, and how many rows of each.
    pub(super) open_parts: usize,
    pub(super) wave_rows: usize,
    decoded_bytes: AtomicUsize,
}

#[derive(Clone)]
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
        let of_files = self.files.iter().map(|file| file.parts()).collect::<Result<Vec<_>>>()?.into_iter().enumerate();
        let parts = |(file, parts): (usize, Vec<_>)| {
            parts.into_iter().enumerate().map(move |(index, rows)| Part { file, index, rows, wanted: None })
        };
        Ok(of_files.flat_map(parts).collect())
    }

    /// The number in the scan of the row that comes after `skipped` of those that are `decoded` of a part.
    #[cold]
    pub(super) fn row_number(&self, part: &Part, decoded: Option<&[Range<usize>]>, skipped: usize) -> Result<usize> {
        let earlier =
            Vec::from_iter(self.parts()?.into_iter().take_while(|one| (one.file, one.index) < (part.file, part.index)));
        let count = |part: &Part| {
            let batches = || self.files[part.file].clone().read(part.index, &Request::of(Vec::new(), Vec::new()));
            part.rows.map_or_else(|| batches()?.map(|batch| Ok(batch?.num_rows())).sum(), Ok)
        };
        let start: usize = in_turn(earlier.len(), self.is_remote, |place| count(&earlier[place]))?.into_iter().sum();
        Ok(start + decoded.and_then(|ranges| ranges.iter().cloned().flatten().nth(skipped)).unwrap_or(skipped))
    }
}

impl Request {
    fn of(columns: Vec<usize>, layouts: Vec<DataType>) -> Self {
        let (batch_rows, read_bytes) = (stress::size(CHUNK_ROWS, 200), stress::size(READ_BYTES, 1000));
        Self { columns, layouts, batch_rows, read_bytes, shares_columns: false, rows: None }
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
        Ok(Self {
            scan: scan.clone(),
            schema,
            request: Request::of(columns, layouts),
            parts: Vec::new(),
            probe: None,
            open_parts: readers(scan.is_remote),
            wave_rows: stress::size(WAVE_ROWS, 500),
            decoded_bytes: 0.into(),
        })
    }

    /// Reads every part that `skipping` leaves.
    pub fn with_parts(mut self, skipping: Option<&Skipping>) -> Result<Self> {
        self.parts = skipping.map_or_else(|| self.scan.parts(), |skipping| skipping.parts(&self.scan))?;
        self.parts.retain(|part| part.rows != Some(0));
        // The pool's threads could not be stopped while they wait for a server.
        self.request.shares_columns = !self.scan.is_remote && self.parts.len() < ENOUGH_PARTS * self.open_parts;
        Ok(self)
    }

    /// A reader of only some of its parts.
    pub(super) fn of_parts(&self, parts: &[Part]) -> Self {
        let (scan, schema, probe) = (self.scan.clone(), self.schema.clone(), self.probe.clone());
        Self {
            scan,
            schema,
            probe,
            request: self.request.clone(),
            parts: parts.to_vec(),
            decoded_bytes: 0.into(),
            ..*self
        }
    }

    /// The same for the columns at some `places` among its own. It leaves out no row for a probe.
    pub(super) fn of_columns(self, places: &[usize]) -> Result<Self> {
        let columns = places.iter().map(|&place| self.request.columns[place]).collect();
        let layouts = places.iter().map(|&place| self.request.layouts[place].clone()).collect();
        let (schema, request) = (self.schema.project(places)?.into(), Request { columns, layouts, ..self.request });
        Ok(Self { schema, request, probe: None, ..self })
    }

    /// The first `rows` rows of parts that are read whole.
    pub fn read(mut self, rows: usize) -> Result<Table> {
        if rows == 0 {
            return self.table(&[]);
        }
        self.request.batch_rows = self.request.batch_rows.min(rows);
        let lens: Option<Vec<usize>> = self.parts.iter().map(|part| part.rows).collect();
        let (reader, mut left) = (Arc::new(self), rows);
        let share = |len: usize| {
            let share = if len <= left { usize::MAX } else { left };
            left = left.saturating_sub(len);
            (share > 0).then_some(share)
        };
        let batches = match lens {
            Some(lens) => reader.each_part(&Vec::from_iter(lens.into_iter().map_while(share)), Arc::new(Ok))?,
            None if rows == usize::MAX => reader.each_part(&vec![rows; reader.parts.len()], Arc::new(Ok))?,
            None => first_rows(Waves::new(reader.clone(), Arc::new(Ok)), rows, RecordBatch::num_rows)?,
        };
        Ok(reader.table(&batches)?.slice(0, rows))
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
        let reader = Arc::new(self);
        reader.each_part(&vec![rows; reader.parts.len()], reader.of_tables(each))
    }

    /// The same, decoded as it is asked for.
    pub fn waves<T: Send + 'static>(self, each: impl Fn(Table) -> Result<T> + Send + Sync + 'static) -> Waves<T> {
        let reader = Arc::new(self);
        Waves::new(reader.clone(), reader.of_tables(each))
    }

    fn of_tables<T>(self: &Arc<Self>, each: impl Fn(Table) -> Result<T> + Send + Sync + 'static) -> Each<T> {
        let reader = self.clone();
        Arc::new(move |batch| each(reader.table(&[batch])?))
    }

    /// What is made of the first parts, each up to its share of rows.
    fn each_part<T: Send + 'static>(self: &Arc<Self>, shares: &[usize], each: Each<T>) -> Result<Vec<T>> {
        let work = Work::current();
        let of_part = |part: usize| {
            watch::advance(part as u64, shares.len() as u64);
            first_rows(self.made(part, each.clone())?.inspect(|_| work.check()), shares[part], |(_, rows)| *rows)
        };
        let made = self.recorded(|| in_turn(shares.len(), self.scan.is_remote, of_part))?;
        Ok(made.into_iter().flatten().map(|(made, _)| made).collect())
    }

    /// Shows some decoding in a profile.
    pub(super) fn recorded<T>(&self, decode: impl FnOnce() -> Result<T>) -> Result<T> {
        timeline::span(Activity::Read, Device::Cpu, decode, |_| Some(self.decoded_bytes.swap(0, Relaxed)))
    }

    /// An error of `each` that names a row of its batch is made to name that row of the scan.
    pub(super) fn made<T: 'static>(self: &Arc<Self>, place: usize, each: Each<T>) -> Result<Made<T>> {
        let (reader, part, mut skipped) = (self.clone(), &self.parts[place], 0);
        let (decoded, batches) = match self.probe.as_ref().map(|probe| probe.decode(part)).transpose()?.flatten() {
            Some((passing, batches)) => (Some(passing), batches),
            None => (part.wanted.clone(), self.decode_rows(part, part.wanted.clone())?),
        };
        Ok(Box::new(batches.map(move |batch| {
            let (batch, Self { scan, parts, decoded_bytes, .. }) = (batch?, &*reader);
            let bytes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0));
            decoded_bytes.fetch_add(bytes.sum(), Relaxed);
            let (first, rows) = (skipped, batch.num_rows());
            skipped += rows;
            let number = |row| scan.row_number(&parts[place], decoded.as_deref(), first + row);
            Ok((each(batch).map_err(|error| located(error, number))?, rows))
        })))
    }

    /// The batches of a part, in the requested layouts.
    pub(super) fn decode_rows(&self, part: &Part, rows: Option<Vec<Range<usize>>>) -> Result<Decoded> {
        if rows.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Box::new(std::iter::empty()));
        }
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

/// An error with another number for the row that it names, if it names one.
pub(super) fn located(error: Error, number: impl FnOnce(usize) -> Result<usize>) -> Error {
    match error.row().map(number) {
        Some(Ok(row)) => error.renumbered(|_| row),
        Some(Err(earlier)) => earlier,
        None => error,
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
