//! Walks the pages of a column for the rows that are wanted, and makes arrays of them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::Bytes;
use twinarrow_device::byte_masks::{bits, block};

use super::pages::{DataPage, Page, PageSource, Values};
use super::validity::Validity;
use super::{Flat, plain};
use crate::parquet::form::Form;

/// A value of the layout takes `N` bytes. Booleans are codes for the bytes 0 and 1, until a batch is done.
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
    validity: Validity,
    /// What views point into.
    heap: Vec<Buffer>,
}

impl<const N: usize> Chunk<N> {
    pub fn new(source: PageSource, form: Form, layout: DataType, wanted: Arc<[Range<usize>]>) -> Self {
        let dictionary =
            (form == Form::Bit).then(|| Dictionary { values: Bytes::from_static(&[0, 1]), heap: Vec::new() });
        Self { source, form, layout, wanted, ranges_passed: 0, rows_passed: 0, page: DataPage::EMPTY, dictionary }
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
            let count = self.page.count_values(rows, |_, _| {})?;
            match &mut self.page.values {
                Values::Plain(page) => plain::skip(self.form, page, count)?,
                Values::Codes(codes) => codes.skip(count)?,
            }
        }
        Some(())
    }

    /// Takes some rows of this page.
    fn read(&mut self, rows: usize, Batch { values, validity, heap }: &mut Batch<N>) -> Option<()> {
        let count = self.page.count_values(rows, |bits, len| validity.push(bits, len))?;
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
        Self { values: Vec::with_capacity(rows.next_multiple_of(64)), validity: Validity::default(), heap }
    }

    fn into_array(mut self, layout: &DataType, rows: usize) -> ArrayRef {
        let nulls = (self.values.len() < rows).then(|| self.validity.spread(&mut self.values));
        let array = ArrayData::builder(layout.clone()).len(rows).nulls(nulls).align_buffers(true);
        let values = self.values.into_flattened();
        let values = if *layout == DataType::Boolean { as_bits(&values) } else { values.into() };
        let array = array.add_buffer(values).add_buffers(self.heap);
        // SAFETY: there is a value for each row. A view is zero, or `plain` made it of checked text in this heap.
        make_array(unsafe { array.build_unchecked() })
    }
}

fn as_bits(bytes: &[u8]) -> Buffer {
    Buffer::from_iter(bytes.chunks(64).map(|bytes| bits::<64>(&block(bytes), |byte| byte == 1)))
}
