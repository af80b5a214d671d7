//! Runs a filter on its own columns first, so that the others are decoded only where rows pass.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;
use arrow_select::take::take;
use twinarrow_column::compacted;
use twinarrow_column::{Column, Table};
use twinarrow_device::Result;

use super::reader::Part;
use super::{Decoded, Reader, unnamed_batch};
use crate::catalog::has_dictionary;

/// Where more than one row in this many passes, skipping the others is slower than decoding them.
const SPARSENESS: usize = 24;

/// From a batch and the numbers of its rows, to the numbers of those that pass.
type Sieve = dyn Fn(Table, Column) -> Result<Column> + Send + Sync;

pub(super) struct Probe {
    /// Readers of the filter's columns, and of the others.
    tested: Reader,
    rest: Reader,
    /// For each column of the scan, whether it is the filter's.
    is_tested: Vec<bool>,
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
        if !columns.is_empty() && !is_coded && self.scan.files.iter().all(|file| file.selects_rows()) {
            let is_tested = Vec::from_iter(self.request.columns.iter().map(|column| columns.contains(column)));
            let of = |wanted| {
                let places = (0..is_tested.len()).filter(|&place| is_tested[place] == wanted);
                self.of_parts(&[]).of_columns(&Vec::from_iter(places))
            };
            let (tested, rest, sieve) = (of(true)?, of(false)?, Box::new(sieve));
            self.probe = Some(Arc::new(Probe { tested, rest, is_tested, sieve, has_given_up: false.into() }));
        }
        Ok(self)
    }
}

type Ranges = Vec<Range<usize>>;

impl Probe {
    /// The rows of a part that pass and their batches, if they are few.
    pub fn decode(self: &Arc<Self>, part: &Part) -> Result<Option<(Ranges, Decoded)>> {
        let Some((ranges, pieces)) = self.passing(part)? else { return Ok(None) };
        // Strings that outgrow their offsets are left to the usual batches.
        let Some(Ok(tested)) = pieces.first().map(|first| concat_batches(&first.schema(), &pieces)) else {
            return Ok(None);
        };
        let (probe, mut done) = (self.clone(), 0);
        let completed = self.rest.decode_rows(part, Some(ranges.clone()))?.map(move |rest| {
            let rest = rest?;
            let tested = tested.slice(done, rest.num_rows());
            done += rest.num_rows();
            let mut sides = [rest.columns().iter(), tested.columns().iter()];
            let columns = probe.is_tested.iter().filter_map(|&is_tested| sides[usize::from(is_tested)].next());
            unnamed_batch(columns.cloned().collect(), rest.num_rows())
        });
        Ok(Some((ranges, Box::new(completed))))
    }

    /// The rows, and the filter's columns at those rows.
    fn passing(&self, part: &Part) -> Result<Option<(Ranges, Vec<RecordBatch>)>> {
        let Some(rows) = part.rows.filter(|_| !self.has_given_up.load(Relaxed)) else { return Ok(None) };
        let whole = 0..rows;
        let mut numbers = part.wanted.as_deref().unwrap_or(std::slice::from_ref(&whole)).iter().cloned().flatten();
        let (mut ranges, mut pieces, mut room) = (Ranges::new(), Vec::new(), rows / SPARSENESS);
        // Of the rows that are decoded, the first of this batch, and the one that `numbers` has reached.
        let (mut first, mut reached) = (0, 0);
        for batch in self.tested.decode_rows(part, part.wanted.clone())? {
            let batch = batch?;
            let places: ArrayRef = Arc::new(UInt64Array::from_iter_values(0..batch.num_rows() as u64));
            let places = Column::from_arrow(&DataType::UInt64, &[places])?;
            // An error is met again when the part is read whole, where its row is known.
            let passed = (self.sieve)(self.tested.table(std::slice::from_ref(&batch))?, places);
            let Some(passed) = passed.ok().filter(|passed| passed.len() <= room) else {
                self.has_given_up.store(true, Relaxed);
                return Ok(None);
            };
            room -= passed.len();
            let passed = passed.to_single_array()?;
            for place in passed.as_primitive::<UInt64Type>().values().iter().map(|&place| first + place as usize) {
                let row = numbers.nth(place - reached).expect("only wanted rows are decoded");
                reached = place + 1;
                match ranges.last_mut() {
                    Some(last) if last.end == row => last.end += 1,
                    _ => ranges.push(row..row + 1),
                }
            }
            first += batch.num_rows();
            // A few views would keep alive every page of their batch.
            let columns = batch.columns().iter().map(|column| Ok(compacted(&take(column, &passed, None)?)));
            pieces.push(unnamed_batch(columns.collect::<Result<_>>()?, passed.len())?);
        }
        Ok(Some((ranges, pieces)))
    }
}
