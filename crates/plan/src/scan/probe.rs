//! Runs a filter on its own columns first, so that the others are decoded only where rows pass.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, UInt64Array};
use arrow_schema::DataType;
use twinarrow_column::{Column, Table};
use twinarrow_device::Result;

use super::reader::Part;
use super::{Lifetime, Reader, Request};
use crate::catalog::has_dictionary;

/// Where more than one row in this many passes, skipping the others is slower than decoding them.
const SPARSENESS: usize = 24;

/// From a batch and the numbers of its rows, to the numbers of those that pass.
type Sieve = dyn Fn(Table, Column) -> Result<Column> + Send + Sync;

pub(super) struct Probe {
    reader: Reader,
    sieve: Box<Sieve>,
    /// Set once many rows of some part have passed. It changes what is decoded, but not what passes.
    has_given_up: AtomicBool,
}

impl Reader {
    /// Lets it leave out the rows that `sieve` drops, which reads these of its columns. It may still give any of them.
    pub fn with_probe(
        mut self,
        columns: Vec<usize>,
        sieve: impl Fn(Table, Column) -> Result<Column> + Send + Sync + 'static,
    ) -> Result<Self> {
        // A dictionary's unused values depend on which rows are decoded, and that must not depend on the threads.
        let is_coded = self.request.layouts.iter().any(has_dictionary);
        let is_narrow = 2 * columns.len() <= self.request.columns.len();
        if is_narrow && !is_coded && self.scan.files.iter().all(|file| file.selects_rows()) {
            let mut reader = Self::new(&self.scan, columns, Lifetime::Brief)?;
            let Request { columns, layouts, .. } = reader.request;
            reader.request = Request { columns, layouts, ..self.request.clone() };
            self.probe = Some(Arc::new(Probe { reader, sieve: Box::new(sieve), has_given_up: false.into() }));
        }
        Ok(self)
    }
}

impl Probe {
    /// The rows of a part that pass, if they are few.
    pub fn passing(&self, part: &Part) -> Result<Option<Vec<Range<usize>>>> {
        let Some(rows) = part.rows.filter(|_| !self.has_given_up.load(Relaxed)) else { return Ok(None) };
        let whole = 0..rows;
        let mut numbers = part.wanted.as_deref().unwrap_or(std::slice::from_ref(&whole)).iter().cloned().flatten();
        let (mut ranges, mut room) = (Vec::<Range<usize>>::new(), rows / SPARSENESS);
        for batch in self.reader.decode_rows(part, part.wanted.clone())? {
            let table = self.reader.table(&[batch?])?;
            let mut own = Vec::with_capacity(table.rows());
            numbers.by_ref().take(table.rows()).for_each(|row| own.push(row as u64));
            let own: ArrayRef = Arc::new(UInt64Array::from(own));
            // An error is met again when the part is read whole, where its row is known.
            let passed = (self.sieve)(table, Column::from_arrow(&DataType::UInt64, &[own])?);
            let Some(passed) = passed.ok().filter(|passed| passed.len() <= room) else {
                self.has_given_up.store(true, Relaxed);
                return Ok(None);
            };
            room -= passed.len();
            for &row in passed.to_single_array()?.as_primitive::<UInt64Type>().values() {
                match (ranges.last_mut(), row as usize) {
                    (Some(last), row) if last.end == row => last.end += 1,
                    (_, row) => ranges.push(row..row + 1),
                }
            }
        }
        Ok(Some(ranges))
    }
}
