//! Each group's entry and then its record, side by side, so that finishing a group takes one cache miss.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use twinarrow_device::{Buffer, Device, Result};

use super::cells::Cells;
use super::partial::Partial;
use super::texts::Copies;
use crate::aggregate::layout::{Layout, Room, Window};
use crate::aggregate::plan::{ROW, Reduction};
use crate::aggregate::{Entries, Totals};
use crate::program::Form;
use crate::sort::sort_pairs;

/// Groups that are written together, one part of each at a time.
const BLOCK: usize = 128;

/// Room for groups, which threads append to. Pages that stay unused cost nothing.
pub struct Output<'a> {
    reduction: &'a Reduction,
    layout: Layout,
    /// Words in an entry, and in an entry with its record.
    entry: usize,
    stride: usize,
    words: Buffer,
    first_rows: Option<Buffer>,
    len: AtomicUsize,
}

impl<'a> Output<'a> {
    pub fn new(reduction: &'a Reduction, windows: &[Window], most_groups: usize) -> Result<Self> {
        let layout = Layout::new(&reduction.accumulators, windows, Room { headroom: 2, row_words: 1 }, &[]);
        let entry = if reduction.is_grouped() || reduction.picks() > 0 { 1 + reduction.picks() } else { 0 };
        let stride = entry + layout.words.div_ceil(2) as usize;
        let words = Device::Cpu.allocate(most_groups * stride * 8)?;
        let first_rows = reduction.is_grouped().then(|| Device::Cpu.allocate(most_groups * 8)).transpose()?;
        Ok(Self { reduction, layout, entry, stride, words, first_rows, len: AtomicUsize::new(0) })
    }

    pub fn appender(&self) -> Appender<'_> {
        Appender { output: self, strings: Copies::default() }
    }

    pub fn into_totals(self) -> Result<Totals> {
        let groups = self.len.into_inner();
        let records = self.words.slice(0, groups * self.stride * 8);
        let first_rows = self.first_rows.map(|first_rows| first_rows.slice(0, groups * 8));
        let order = first_rows.filter(|rows| !rows.host().typed_data::<u64>().is_sorted()).map(|first_rows| {
            let all = first_rows.host().typed_data::<u64>().iter().fold(0, |any, row| any | row);
            sort_pairs(first_rows, groups, u64::BITS - all.leading_zeros())
        });
        let entries = (self.entry > 0).then(|| Entries { words: records.clone(), stride: self.stride });
        Ok(Totals { layout: self.layout, records, groups, entries, order: order.transpose()? })
    }
}

/// One thread's means to append.
pub struct Appender<'a> {
    output: &'a Output<'a>,
    /// The best strings, which outlast the totals that they came from.
    strings: Copies,
}

impl Appender<'_> {
    pub fn into_strings(self) -> Copies {
        self.strings
    }

    /// Appends all the groups of totals that have one cell for each.
    pub fn append(&mut self, totals: &Partial) {
        let Output { reduction, stride, ref words, ref first_rows, ref len, .. } = *self.output;
        let groups = if reduction.is_grouped() { totals.groups.len() } else { 1 };
        let first = len.fetch_add(groups, Ordering::Relaxed);
        let own = |buffer: &Buffer, stride: usize| {
            assert!((first + groups) * stride * 8 <= buffer.len(), "there is room for every group");
            // SAFETY: the counter gave these places to this thread alone.
            unsafe {
                std::slice::from_raw_parts_mut((buffer.address() as *mut u64).add(first * stride), groups * stride)
            }
        };
        if let Some(first_rows) = first_rows {
            own(first_rows, 1).copy_from_slice(totals.groups.columns.of(ROW));
        }
        for (start, block) in (0..).step_by(BLOCK).zip(own(words, stride).chunks_mut(BLOCK * stride)) {
            self.write(totals, start..groups.min(start + BLOCK), block, first + start);
        }
    }

    fn write(&mut self, totals: &Partial, groups: Range<usize>, block: &mut [u64], first: usize) {
        let Output { reduction, ref layout, entry, stride, .. } = *self.output;
        let first_cell = groups.start + usize::from(reduction.is_grouped());
        block.fill(0);
        if entry > 0 {
            let offsets = (first..).map(|group| ((group * stride + entry) * 8) as u64);
            block.iter_mut().step_by(stride).zip(offsets).for_each(|(word, offset)| *word = offset);
        }
        let mut next = 1;
        for &lane in &reduction.key_picks {
            let picks = &totals.groups.columns.of(lane)[groups.clone()];
            block[next..].iter_mut().step_by(stride).zip(picks).for_each(|(word, &pick)| *word = pick);
            next += 1;
        }
        for (accumulator, value) in reduction.bests() {
            let Cells::Best(champions) = &totals.cells[accumulator] else { unreachable!("a best has champions") };
            let len = value.lanes().len();
            for (entry, champion) in block.chunks_exact_mut(stride).zip(&champions[first_cell..]) {
                let mut words = champion.words.unwrap_or_default();
                if matches!(value, Form::Text(_)) {
                    // SAFETY: the champion has its bytes, or is empty.
                    words[0] = unsafe { self.strings.keep([words[0], words[1]]) };
                }
                entry[next..next + len].copy_from_slice(&words[..len]);
            }
            next += len;
        }
        for ((accumulator, cells), &field) in reduction.accumulators.iter().zip(&totals.cells).zip(&layout.fields) {
            let records = block.chunks_exact_mut(stride).map(|words| bytemuck::cast_slice_mut(&mut words[entry..]));
            cells.write(accumulator, first_cell, field, records);
        }
    }
}
