//! Scans that a GPU decodes, many parts at once. The host takes the columns and the batches that it cannot.

use std::iter::once;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::DataType;
use twinarrow_column::{Column, Table};
use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Error, Gpu, Result, batch, limit, watch};
use twinarrow_kernels::{selection, stress};

use super::reader::{Part, located};
use super::{Lifetime, Reader, Scan};
use crate::catalog::has_dictionary;
use crate::parquet::gpu::{self, Chunk};

/// The host decodes fewer values than this sooner than a GPU can be asked to.
const LEAST_VALUES: usize = 1 << 16;
/// Every batch waits for its slowest page, so batches are long. Views reach 4 GiB into a buffer.
const PAGE_BYTES: usize = 2 << 30;
/// Pages that the host decompresses wait in its memory for their batch, and so count this many times.
const HOST_WEIGHT: usize = 8;
/// A GPU decodes whole parts. If fewer than one row in this many is wanted, the host skips to those.
const SPARSENESS: usize = 8;

type Made<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

fn is_worth_a_gpu(rows: usize, columns: usize) -> bool {
    rows.saturating_mul(columns) >= stress::size(LEAST_VALUES, 1)
}

impl Scan {
    /// The places among `columns` of those that a GPU would decode. `None` if the host is better left with all.
    pub(crate) fn gpu_columns(self: &Arc<Self>, columns: &[usize]) -> Option<Vec<usize>> {
        let layouts = Reader::new(self, columns.to_vec(), Lifetime::Stored).ok()?.request.layouts;
        let is_known = |&place: &usize| {
            self.files.iter().all(|file| {
                file.chunk(0, columns[place], &layouts[place]).is_some() || (file.knows_rows() && file.rows() == 0)
            })
        };
        let places = Vec::from_iter((0..columns.len()).filter(is_known));
        let own_bytes = self.row_bytes(&Vec::from_iter(places.iter().map(|&place| columns[place])));
        // A dictionary's unused values depend on how its rows are cut into batches.
        let suits = !self.is_remote && !layouts.iter().any(has_dictionary) && own_bytes >= self.row_bytes(columns) / 2;
        (suits && is_worth_a_gpu(self.rows, places.len())).then_some(places)
    }

    /// About how many bytes cross the link if a GPU decodes these columns of every part.
    pub(crate) fn gpu_traffic(self: &Arc<Self>, columns: &[usize]) -> Result<usize> {
        let reader = Reader::new(self, columns.to_vec(), Lifetime::Stored)?.with_parts(None)?;
        let crossing = |part: &Part, place: usize| match reader.chunk(part, place) {
            Some(chunk) if chunk.is_decompressed_on_host() => chunk.page_bytes(),
            Some(chunk) => chunk.stored_bytes(),
            None => self.row_bytes(&columns[place..=place]).saturating_mul(part.wanted_rows()),
        };
        let sizes = reader.parts.iter().flat_map(|part| (0..columns.len()).map(move |place| crossing(part, place)));
        Ok(sizes.fold(0, usize::saturating_add))
    }
}

impl Part {
    fn wanted_ranges(&self) -> Vec<Range<usize>> {
        self.wanted.clone().unwrap_or_else(|| once(0..self.rows.unwrap_or(0)).collect())
    }

    fn wanted_rows(&self) -> usize {
        self.wanted_ranges().iter().map(Range::len).sum()
    }
}

impl Reader {
    /// What `each` makes of every batch, on whichever of `gpu` and the host decoded it. One on the GPU takes about
    /// `bytes` there at most.
    pub fn on_gpu<T: Send + 'static>(
        self,
        gpu: &'static Gpu,
        bytes: usize,
        each: impl Fn(Table) -> Result<T> + Clone + Send + Sync + 'static,
    ) -> Made<T> {
        let places = self.scan.gpu_columns(&self.request.columns).unwrap_or_default();
        let Some(batches) = self.batches(&places, bytes) else { return Box::new(self.waves(each)) };
        let (reader, device) = (GpuReader { host: self, gpu, places }, Device::Gpu(gpu));
        Box::new(batches.into_iter().flat_map(move |parts| -> Made<T> {
            let (host, parts, done) = (&reader.host, &reader.host.parts[parts.clone()], parts.start);
            watch::advance(done as u64, host.parts.len() as u64);
            // Sizes are guesses, and strings can be far longer than their pages.
            match limit::capped(device, bytes.saturating_mul(2), || reader.made(parts, &each)) {
                Ok(None) | Err(Error::OutOfMemory(_)) => Box::new(host.of_parts(parts).waves(each.clone())),
                made => Box::new(made.transpose().into_iter()),
            }
        }))
    }

    fn chunk(&self, part: &Part, place: usize) -> Option<Chunk<'_>> {
        self.scan.files[part.file].chunk(part.index, self.request.columns[place], &self.request.layouts[place])
    }

    /// Cuts the parts into batches of about equal size. `None` if a part is too large by itself.
    fn batches(&self, places: &[usize], bytes: usize) -> Option<Vec<Range<usize>>> {
        let row_bytes = self.scan.row_bytes(&self.request.columns) as f64;
        let share_of_batch = |part: &Part| {
            let (rows, mut pages, mut weight) = (part.rows? as f64, 0.0, 0.0);
            for &place in places {
                let chunk = self.chunk(part, place)?;
                let times = if chunk.is_decompressed_on_host() { HOST_WEIGHT } else { 1 };
                pages += chunk.page_bytes() as f64;
                weight += chunk.page_bytes() as f64 * times as f64;
            }
            // Pages are held before and after they are decompressed, and rows before and after a filter.
            let held = 2.0 * (pages + rows * row_bytes) / bytes as f64;
            Some(held.max(weight.max(rows) / stress::size(PAGE_BYTES, 1 << 20) as f64)).filter(|&share| share <= 1.0)
        };
        let shares = self.parts.iter().map(share_of_batch).collect::<Option<Vec<f64>>>()?;
        let total: f64 = shares.iter().sum();
        let (mut batches, mut filled) = (Vec::<Range<usize>>::new(), 0.0);
        for (part, share) in shares.into_iter().enumerate() {
            match batches.last_mut() {
                Some(last) if filled < total / total.ceil() && filled + share <= 1.0 => last.end += 1,
                _ => {
                    batches.push(part..part + 1);
                    filled = 0.0;
                }
            }
            filled += share;
        }
        Some(batches)
    }
}

struct GpuReader {
    host: Reader,
    gpu: &'static Gpu,
    /// The columns that the GPU decodes.
    places: Vec<usize>,
}

impl GpuReader {
    /// What `each` makes of some parts, or `None` if they are for the host.
    fn made<T>(&self, parts: &[Part], each: impl Fn(Table) -> Result<T>) -> Result<Option<T>> {
        let Some(table) = self.table(parts)? else { return Ok(None) };
        let number = |mut row: usize| {
            let mut holds_row = |part: &&Part| row.checked_sub(part.wanted_rows()).map(|later| row = later).is_none();
            let part = parts.iter().find(&mut holds_row).expect("a bad row is one of the batch's");
            self.host.scan.row_number(part, part.wanted.as_deref(), row)
        };
        batch::apart(Device::Gpu(self.gpu), || each(table)).map(Some).map_err(|error| located(error, number))
    }

    fn table(&self, parts: &[Part]) -> Result<Option<Table>> {
        let (Self { host, places, .. }, device) = (self, Device::Gpu(self.gpu));
        let (rows, wanted) = (parts.iter().flat_map(|part| part.rows).sum(), parts.iter().map(Part::wanted_rows).sum());
        if !is_worth_a_gpu(wanted, places.len()) || wanted < rows / SPARSENESS {
            return Ok(None);
        }
        let Some(mut columns) = self.decode(parts)? else { return Ok(None) };
        if wanted < rows {
            columns = selection::filter(&columns, &wanted_mask(parts, rows)?.to(device)?)?;
        }
        let others =
            Vec::from_iter((0..host.request.columns.len()).filter(|place| places.binary_search(place).is_err()));
        if !others.is_empty() {
            let table = host.of_parts(parts).of_columns(&others)?.read(usize::MAX)?;
            for (&place, column) in others.iter().zip(table.columns()) {
                columns.insert(place, column.to(device)?);
            }
        }
        Table::new(host.schema.clone(), columns, wanted).map(Some)
    }

    fn decode(&self, parts: &[Part]) -> Result<Option<Vec<Column>>> {
        let Self { host, places, .. } = self;
        let types = Vec::from_iter(places.iter().map(|&place| host.schema.field(place).data_type().clone()));
        let chunks = parts.iter().flat_map(|part| places.iter().map(move |&place| host.chunk(part, place)));
        let Some(chunks) = chunks.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let bytes = |column: &Column| column.chunks()[0].values.len();
        let decoded = |columns: &Option<Vec<Column>>| Some(columns.iter().flatten().map(bytes).sum());
        timeline::span(Activity::Read, Device::Gpu(self.gpu), || gpu::decode(self.gpu, &types, &chunks), decoded)
    }
}

/// Which of all the `rows` of some parts are wanted.
fn wanted_mask(parts: &[Part], rows: usize) -> Result<Column> {
    let mut mask = BooleanBufferBuilder::new(rows);
    for part in parts {
        let start = mask.len();
        for range in part.wanted_ranges() {
            mask.append_n(start + range.start - mask.len(), false);
            mask.append_n(range.len(), true);
        }
        mask.resize(start + part.rows.unwrap_or(0));
    }
    Column::from_arrow(&DataType::Boolean, &[Arc::new(BooleanArray::from(mask.finish()))])
}
