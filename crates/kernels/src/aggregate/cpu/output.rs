//! Each group's entry and then its record, side by side, so that finishing a group takes one cache miss.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use smallvec::SmallVec;
use twinarrow_device::{Buffer, Device, Result};

use super::partial::Partial;
use super::texts::Copies;
use crate::aggregate::layout::{Layout, Room, Window, hull};
use crate::aggregate::plan::{ROW, Reduction};
use crate::aggregate::{Entries, Totals};
use crate::program::Form;
use crate::sort::sort_pairs;

/// Groups that are written together, one part of each at a time.
const BLOCK: usize = 128;

/// Room for groups, which threads append to.
pub struct Output<'a> {
    reduction: &'a Reduction,
    layout: Layout,
    /// Words in an entry, and in an entry with its record.
    entry: usize,
    stride: usize,
    words: Buffer,
    first_rows: Option<Buffer>,
    len: AtomicUsize,
    room: usize,
    /// The bits that any first row has.
    row_bits: AtomicU64,
}

impl<'a> Output<'a> {
    pub fn new(reduction: &'a Reduction, windows: &[Window], most_groups: usize) -> Result<Self> {
        let layout = Layout::new(&reduction.accumulators, windows, Room { headroom: 2, row_words: 1 }, &[]);
        let entry = if reduction.is_grouped() || reduction.picks() > 0 { 1 + reduction.picks() } else { 0 };
        let stride = entry + layout.words.div_ceil(2) as usize;
        let words = Device::Cpu.allocate(most_groups * stride * 8)?;
        let first_rows = reduction.is_grouped().then(|| Device::Cpu.allocate(most_groups * 8)).transpose()?;
        Ok(Self {
            reduction,
            layout,
            entry,
            stride,
            words,
            first_rows,
            len: AtomicUsize::new(0),
            room: most_groups,
            row_bits: AtomicU64::new(0),
        })
    }

    /// Room for the groups of these tables.
    pub fn for_tables(reduction: &'a Reduction, tables: &[Partial]) -> Result<Self> {
        let window =
            |of: usize| tables.iter().fold(Window::default(), |all, table| hull(&all, &table.cells.window(of)));
        let windows: SmallVec<[_; 4]> = (0..reduction.accumulators.len()).map(window).collect();
        Self::new(reduction, &windows, tables.iter().map(|table| table.groups.len().max(1)).sum())
    }

    pub fn appender(&self) -> Appender<'_> {
        Appender { output: self, strings: Copies::default() }
    }

    /// The first of `groups` places, if there is room.
    pub fn reserve(&self, groups: usize) -> Option<usize> {
        let longer = |len| Some(len + groups).filter(|&len| len <= self.room);
        self.len.fetch_update(Ordering::Relaxed, Ordering::Relaxed, longer).ok()
    }

    /// Makes room for this many more groups.
    pub fn grow(&mut self, groups: usize) -> Result<()> {
        let len = *self.len.get_mut();
        self.room = len + groups;
        for (buffer, stride) in
            [(&mut self.words, self.stride)].into_iter().chain(self.first_rows.as_mut().zip(Some(1)))
        {
            let larger = Device::Cpu.allocate(self.room * stride * 8)?;
            // SAFETY: both hold the groups so far, and nothing else has the new one.
            unsafe { (larger.address() as *mut u8).copy_from(buffer.address() as *const u8, len * stride * 8) };
            *buffer = larger;
        }
        Ok(())
    }

    /// The groups are put in order of their first rows, unless they are `in_order` already.
    pub fn into_totals(self, in_order: bool) -> Result<Totals> {
        let (groups, bits) = (self.len.into_inner(), u64::BITS - self.row_bits.into_inner().leading_zeros());
        let records = self.words.slice(0, groups * self.stride * 8);
        let order =
            self.first_rows.filter(|_| !in_order).map(|rows| sort_pairs(rows.slice(0, groups * 8), groups, bits));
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

    /// Appends all the groups of totals that have one cell for each, if there is room.
    pub fn append(&mut self, totals: &Partial) -> Option<()> {
        let groups = if self.output.reduction.is_grouped() { totals.groups.len() } else { 1 };
        self.output.reserve(groups).map(|first| self.put(totals, 0..groups, first))
    }

    /// Writes some of those groups, at places from `first` that have been [reserved](Output::reserve) for them alone.
    pub fn put(&mut self, totals: &Partial, groups: Range<usize>, first: usize) {
        let Output { stride, ref words, ref first_rows, ref row_bits, .. } = *self.output;
        let own = |buffer: &Buffer, stride: usize| {
            let (start, len) = (first * stride, groups.len() * stride);
            assert!((start + len) * 8 <= buffer.len(), "there is room for every group");
            // SAFETY: the places are in the buffer, and no other thread has them.
            unsafe { std::slice::from_raw_parts_mut((buffer.address() as *mut u64).add(start), len) }
        };
        if let Some(first_rows) = first_rows {
            let rows = &totals.groups.columns.of(ROW)[groups.clone()];
            own(first_rows, 1).copy_from_slice(rows);
            row_bits.fetch_or(rows.iter().fold(0, |any, row| any | row), Ordering::Relaxed);
        }
        for (done, block) in (0..).step_by(BLOCK).zip(own(words, stride).chunks_mut(BLOCK * stride)) {
            let start = groups.start + done;
            self.write(totals, start..groups.end.min(start + BLOCK), block, first + done);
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
            let (champions, len) = (&totals.cells.parts[accumulator].champions, value.lanes().len());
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
        for (part, &field) in layout.fields.iter().enumerate() {
            let records = block.chunks_exact_mut(stride).map(|words| bytemuck::cast_slice_mut(&mut words[entry..]));
            totals.cells.write(part, first_cell, field, records);
        }
    }
}
