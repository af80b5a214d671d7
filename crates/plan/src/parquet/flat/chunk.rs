//! Walks the pages of a column for the rows that are wanted, and makes arrays of them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::Bytes;

use super::pages::{DataPage, Page, PageSource, Values};
use super::{Flat, plain};
use crate::parquet::form::Form;

/// A value of the layout takes `N` bytes.
pub(super) struct Chunk<const N: usize> {
    source: PageSource,
    form: Form,
    layout: DataType,
    wanted: Arc<[Range<usize>]>,
    /// How many of the wanted ranges, and how many rows, have been passed.
    ranges_passed: usize,
    rows_passed: usize,
    page: DataPage,
    dictionary: Option<Dictionary>,
}

struct Dictionary {
    values: Bytes,
    heap: Vec<Buffer>,
}

struct Batch<const N: usize> {
    /// One for each valid row.
    values: Vec<[u8; N]>,
    /// Empty if the column has no levels.
    validity: BooleanBufferBuilder,
    /// What views point into.
    heap: Vec<Buffer>,
}

impl<const N: usize> Chunk<N> {
    pub fn new(source: PageSource, form: Form, layout: DataType, wanted: Arc<[Range<usize>]>) -> Self {
        let page = DataPage { rows: 0, levels: None, values: Values::Plain(Bytes::new()) };
        Self { source, form, layout, wanted, ranges_passed: 0, rows_passed: 0, page, dictionary: None }
    }

    /// Reads the next page, which must not be a dictionary unless nothing has come before it.
    fn turn_page(&mut self, batch: &mut Batch<N>) -> Option<()> {
        match self.source.next()? {
            Page::Data(page) => self.page = page,
            Page::Dictionary { count, mut plain } => {
                (self.rows_passed == 0 && self.dictionary.is_none() && count <= plain.len()).then_some(())?;
                let values = if self.form == Form::LittleEndian(N) {
                    (count * N <= plain.len()).then(|| plain.slice(..count * N))?
                } else {
                    let mut values = Vec::<[u8; N]>::with_capacity(count);
                    plain::read(self.form, &mut plain, count, &mut values, &mut batch.heap)?;
                    values.into_flattened().into()
                };
                self.dictionary = Some(Dictionary { values, heap: batch.heap.clone() });
            }
        }
        Some(())
    }

    /// Passes over some rows of this page.
    fn skip(&mut self, rows: usize) -> Option<()> {
        if rows < self.page.rows {
            let count = self.page.levels.as_mut().map_or(Some(rows), |levels| levels.ones(rows, None))?;
            match &mut self.page.values {
                Values::Plain(page) => plain::skip(self.form, page, count)?,
                Values::Codes(codes) => codes.skip(count)?,
            }
        }
        Some(())
    }

    /// Takes some rows of this page.
    fn read(&mut self, rows: usize, Batch { values, validity, heap }: &mut Batch<N>) -> Option<()> {
        let count = self.page.levels.as_mut().map_or(Some(rows), |levels| levels.ones(rows, Some(validity)))?;
        match &mut self.page.values {
            Values::Plain(page) => plain::read(self.form, page, count, values, heap),
            Values::Codes(codes) => codes.look_up(count, self.dictionary.as_ref()?.values.as_chunks().0, values),
        }
    }
}

impl<const N: usize> Flat for Chunk<N> {
    fn next(&mut self, rows: usize) -> Option<ArrayRef> {
        let heap = self.dictionary.as_ref().map(|dictionary| dictionary.heap.clone());
        let (mut batch, mut left) = (Batch::new(rows, heap.unwrap_or_default()), rows);
        while left > 0 {
            let Range { start, end } = *self.wanted.get(self.ranges_passed)?;
            let unwanted = start.saturating_sub(self.rows_passed);
            if self.page.rows == 0 {
                self.rows_passed += self.source.skip(unwanted)?;
                self.turn_page(&mut batch)?;
                continue;
            }
            let len = if unwanted > 0 { unwanted } else { left.min(end - self.rows_passed) }.min(self.page.rows);
            if unwanted > 0 {
                self.skip(len)?;
            } else {
                self.read(len, &mut batch)?;
                left -= len;
            }
            (self.rows_passed, self.page.rows) = (self.rows_passed + len, self.page.rows - len);
            self.ranges_passed += usize::from(self.rows_passed == end);
        }
        Some(batch.into_array(&self.layout, rows))
    }

    fn is_finished(&mut self) -> bool {
        self.page.rows == 0 && self.source.is_finished()
    }
}

impl<const N: usize> Batch<N> {
    fn new(rows: usize, heap: Vec<Buffer>) -> Self {
        Self { values: Vec::with_capacity(rows), validity: BooleanBufferBuilder::new(0), heap }
    }

    fn into_array(mut self, layout: &DataType, rows: usize) -> ArrayRef {
        let nulls = (self.values.len() < rows).then(|| NullBuffer::new(self.validity.finish()));
        nulls.iter().for_each(|nulls| spread(&mut self.values, nulls.inner()));
        let array = ArrayData::builder(layout.clone()).len(rows).nulls(nulls).align_buffers(true);
        let array = array.add_buffer(self.values.into_flattened().into()).add_buffers(self.heap);
        // SAFETY: there is a value for each row. A view is zero, or `plain` made it of checked text in this heap.
        make_array(unsafe { array.build_unchecked() })
    }
}

/// Moves values to the valid rows, and gives the others zero.
fn spread<const N: usize>(values: &mut Vec<[u8; N]>, validity: &BooleanBuffer) {
    let mut source = values.len();
    values.resize(validity.len(), [0; N]);
    for (row, is_valid) in validity.iter().enumerate().rev() {
        source -= usize::from(is_valid);
        values[row] = std::hint::select_unpredictable(is_valid, values[source], [0; N]);
    }
}
