//! Files that are not yet read, and the filter that their batches meet as soon as they are decoded.

use std::sync::Arc;

use rayon::prelude::*;
use twinarrow_column::{Column, Storage, Table};
use twinarrow_device::{Device, Gpu, Result, limit};
use twinarrow_kernels::selection;

use super::flow::Pending;
use super::spill::detached;
use super::stream::Stream;
use super::{Rows, Workspace};
use crate::catalog::Catalog;
use crate::logical::{Definition, Id, Ids};
use crate::scan::{Lifetime, Reader, Skipping, in_order};
use crate::{Expr, Scan};

/// A column that no plan has.
const ROW_NUMBERS: Id = Id(usize::MAX);

#[derive(Clone)]
pub(super) struct Files {
    scan: Arc<Scan>,
    /// The columns to decode, and their positions.
    ids: Vec<Id>,
    positions: Vec<usize>,
    skipping: Option<Skipping>,
    /// Only filters.
    pending: Pending,
    /// The columns that are read after those.
    kept: Vec<Id>,
    /// What decodes and filters them. A GPU may still leave batches to the host.
    pub device: Device,
}

impl Files {
    pub fn new(scan: &Arc<Scan>, columns: &[(Id, usize)], skipping: &Option<Skipping>, device: Device) -> Self {
        let (ids, positions): (Vec<Id>, _) = columns.iter().copied().unzip();
        Self {
            scan: scan.clone(),
            kept: ids.clone(),
            ids,
            positions,
            skipping: skipping.clone(),
            pending: Pending::default(),
            device,
        }
    }

    pub fn filter(&mut self, predicates: &[Expr], kept: &[Id]) {
        self.pending.filters.extend_from_slice(predicates);
        self.kept = kept.to_vec();
    }

    /// Whether leaving some rows unread could hide an error of its filter.
    pub fn can_fail(&self, catalog: &Catalog) -> bool {
        self.pending.filters.iter().any(|predicate| catalog.can_fail(predicate))
    }

    /// The rows that pass, where they were decoded: all of them, or at least the first `len`.
    pub fn read(&self, len: usize) -> Result<Rows> {
        if len == 0 {
            return self.passing(&Reader::new(&self.scan, self.positions.clone(), Lifetime::Stored)?.read(0)?);
        }
        if let Device::Gpu(gpu) = self.device {
            let pieces = self.clone().on_gpu(gpu, gpu.memory_bytes() / 4)?.collect::<Result<Vec<_>>>()?;
            return if pieces.is_empty() { self.read(0) } else { Rows::concat_in_place(&pieces, self.device) };
        }
        if self.pending.filters.is_empty() {
            return self.passing(&self.stored_reader(None)?.read(len)?);
        }
        let files = self.clone();
        let pieces = self.stored_reader(None)?.map(len, |rows: &Rows| rows.len, move |batch| files.passing(&batch))?;
        if pieces.is_empty() {
            return self.read(0);
        }
        let column =
            |&id: &Id| selection::concat(&Vec::from_iter(pieces.iter().map(|rows| rows[id].clone())), Device::Cpu);
        let columns = in_order(self.kept.par_iter().map(column))?;
        Ok(Rows::new(self.kept.iter().copied(), columns, pieces.iter().map(|rows| rows.len).sum()))
    }

    /// The rows that pass, a batch at a time. There may be no batch.
    pub fn batches(self, space: &Workspace) -> Result<Stream> {
        match self.device {
            Device::Cpu => {
                Ok(Box::new(self.stored_reader(space.reader_bytes())?.waves(move |batch| self.passing(&batch))))
            }
            Device::Gpu(gpu) => self.on_gpu(gpu, space.operand_bytes()),
        }
    }

    fn on_gpu(self, gpu: &'static Gpu, bytes: usize) -> Result<Stream> {
        Ok(self.stored_reader(None)?.on_gpu(gpu, bytes, move |batch| self.passing(&batch)?.map(apart_from_pages)))
    }

    /// A guess at the size of its columns once they are decoded. That of a stream is not known.
    pub fn bytes(&self) -> Option<usize> {
        self.is_repeatable().then(|| self.scan.row_bytes(&self.positions).saturating_mul(self.scan.rows()))
    }

    pub fn is_repeatable(&self) -> bool {
        self.scan.is_repeatable()
    }

    /// Aggregates each batch on the CPU as it is decoded, after `later`. `None` if that cannot be done, or is slower.
    pub fn aggregate(&self, later: &Pending, keys: &[Definition], calls: &[Definition]) -> Result<Option<Vec<Column>>> {
        let filters = [&self.pending.filters[..], &later.filters].concat();
        // In this order, the batches' columns are the aggregate's inputs.
        let (aggregate, _) = Pending { filters, ..later.clone() }.aggregation(self.ids.clone(), keys, calls);
        if !aggregate.is_mergeable() {
            return Ok(None);
        }
        let reader = self.reader(Lifetime::Brief, limit::current()?.map(|limit| limit / 4))?;
        let Some(stream) = reader.stream()? else { return Ok(None) };
        aggregate.run_stream(stream.shapes(), &stream).map_err(|error| stream.located(error))
    }

    fn reader(&self, lifetime: Lifetime, bytes: Option<usize>) -> Result<Reader> {
        Ok(Reader::new(&self.scan, self.positions.clone(), lifetime)?.with_parts(self.skipping.as_ref())?.within(bytes))
    }

    /// A reader for rows that are kept once they pass.
    fn stored_reader(&self, bytes: Option<usize>) -> Result<Reader> {
        if self.pending.filters.is_empty() {
            return self.reader(Lifetime::Stored, bytes);
        }
        // The first filters are tried on their own columns, if those are at most half.
        let (mut pending, mut seen) = (self.pending.clone(), Ids::new());
        pending.filters.retain(|filter| {
            seen.extend(filter.ids());
            2 * seen.len() <= self.ids.len()
        });
        let read = Expr::ids_in(&pending.filters);
        let columns = self.ids.iter().copied().zip(self.positions.iter().copied());
        let (ids, positions): (Vec<Id>, _) = columns.filter(|(id, _)| read.contains(id)).unzip();
        self.reader(Lifetime::Brief, bytes)?.with_probe(positions, move |batch, numbers| {
            let mut rows = Rows::new(ids.iter().copied(), batch.columns().iter().cloned(), batch.rows());
            rows.columns.insert(ROW_NUMBERS, numbers);
            Ok(pending.select(&rows, &[ROW_NUMBERS], Device::Cpu)?.0.remove(0))
        })
    }

    fn passing(&self, decoded: &Table) -> Result<Rows> {
        let rows = Rows::new(self.ids.iter().copied(), decoded.columns().iter().cloned(), decoded.rows());
        if self.pending.filters.is_empty() {
            return Ok(rows);
        }
        let (columns, len) = self.pending.select(&rows, &self.kept, decoded.device())?;
        // Views would keep alive the strings of the rows that were dropped.
        detached(&Rows::new(self.kept.iter().copied(), columns, len))
    }
}

/// On a GPU, the views of long strings would keep alive every page of their batch.
fn apart_from_pages(column: &Column) -> Result<Column> {
    let has_pages = column.storage() == Storage::Views && !column.chunks()[0].heap_buffers().is_empty();
    if has_pages && column.device() != Device::Cpu { selection::widest(column.clone()) } else { Ok(column.clone()) }
}
