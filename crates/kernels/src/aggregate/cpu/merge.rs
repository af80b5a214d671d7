//! Merges all threads' totals into one record for each group, a partition of the keys at a time.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};
use twinarrow_device::{Buffer, Device, Result};

use super::batch::Arena;
use super::index::Index;
use super::overflow::{Runs, partition};
use super::partial::Partial;
use super::summary::Format;
use crate::aggregate::Totals;
use crate::aggregate::layout::{Layout, Room, Window, hull};
use crate::aggregate::plan::Reduction;
use crate::cpu::workers::share;
use crate::sort::sort_pairs;

/// Summaries that one partition should have, to stay in cache.
const PARTITION_SUMMARIES: usize = 4 << 10;

/// Gives `finish` the totals of the partials and of the rows set aside, while the strings that they point to are alive.
pub fn merge<R>(
    reduction: &Reduction,
    partials: &[&Partial],
    runs: &Runs,
    finish: impl FnOnce(Totals) -> Result<R>,
) -> Result<R> {
    let window = |accumulator: usize| {
        partials
            .iter()
            .fold(runs.window(accumulator), |window, partial| hull(&window, &partial.cells[accumulator].window()))
    };
    let windows: SmallVec<[Window; 4]> = (0..reduction.accumulators.len()).map(window).collect();
    let layout = Layout::new(&reduction.accumulators, &windows, Room { headroom: 2, row_words: 1 }, &[]);
    let format = Format::new(reduction, &layout);
    if !reduction.is_grouped() {
        let (records, entries) = whole(&format, partials)?;
        return finish(Totals { layout, records, groups: 1, entries, order: None });
    }

    let summaries: usize = partials.iter().map(|partial| partial.groups.len()).sum();
    let bits = runs.partition_bits().unwrap_or((summaries / PARTITION_SUMMARIES).next_power_of_two().ilog2().min(8));
    let sort = |partial: &&Partial| Sorted::new(&format, partial, bits);
    let sorted: Vec<Sorted> = if bits == 0 {
        partials.iter().map(sort).collect::<Result<_>>()?
    } else {
        partials.par_iter().map(sort).collect::<Result<_>>()?
    };
    let output = Output::new(&format, layout.words as usize, summaries + runs.rows())?;
    let _arenas = share(1 << bits, |partitions| {
        let (mut scratch, mut merged, mut arena) = (Partial::new(reduction), Merged::new(&format), Arena::default());
        for partition in partitions {
            runs.aggregate(partition, &mut scratch);
            let others = sorted.iter().map(|sorted| sorted.partition(partition));
            merged.start(&scratch, others.clone().map(<[u64]>::len).sum::<usize>() / format.len, &mut arena);
            others.flat_map(|words| words.chunks_exact(format.len)).for_each(|summary| merged.add(summary));
            output.append(&merged.words);
        }
        (scratch, arena)
    });

    let groups = output.len.into_inner();
    let [records, entries, first_rows] =
        output.buffers.map(|(buffer, bytes_each)| buffer.slice(0, groups * bytes_each));
    let last = first_rows.host().typed_data::<u64>().iter().fold(0, |any, row| any | row);
    let in_order = partials.len() == 1 && bits == 0;
    let order = (!in_order).then(|| sort_pairs(first_rows, groups, u64::BITS - last.leading_zeros())).transpose()?;
    finish(Totals { layout, records, groups, entries: Some(entries), order })
}

/// The record and, if there are picks, the entry.
fn whole(format: &Format, partials: &[&Partial]) -> Result<(Buffer, Option<Buffer>)> {
    let summary = |partial: &&Partial| {
        let mut summary: SmallVec<[u64; 32]> = smallvec![0; format.len];
        format.write(partial, 0, &mut summary);
        summary
    };
    let mut total = summary(&partials[0]);
    partials[1..].iter().for_each(|partial| format.absorb(&mut total, &summary(partial)));
    // With no key words, the picks follow a first row of zero, which is also the record's index.
    let entry = (!format.picks.is_empty()).then(|| copied(&total[..format.picks.end])).transpose()?;
    Ok((copied(format.record(&total))?, entry))
}

fn copied<T: Copy>(values: &[T]) -> Result<Buffer> {
    let buffer = Device::Cpu.allocate(size_of_val(values))?;
    // SAFETY: the buffer is fresh, and as long.
    unsafe { values.as_ptr().copy_to_nonoverlapping(buffer.address() as *mut T, values.len()) };
    Ok(buffer)
}

/// One partial's summaries, by partition.
struct Sorted {
    words: Buffer,
    starts: Vec<usize>,
}

impl Sorted {
    fn new(format: &Format, partial: &Partial, bits: u32) -> Result<Self> {
        let ids = 1..partial.groups.len() as u32 + 1;
        let partition_of = |id| partition(partial.groups.entry(id)[format.key.clone()].iter().copied(), bits);
        let mut starts = vec![0; (1 << bits) + 1];
        ids.clone().for_each(|id| starts[partition_of(id) + 1] += format.len);
        (0..1 << bits).for_each(|partition| starts[partition + 1] += starts[partition]);
        let words = Device::Cpu.allocate(starts[1 << bits] * 8)?;
        // SAFETY: the buffer is fresh, and this long.
        let sorted = unsafe { std::slice::from_raw_parts_mut(words.address() as *mut u64, starts[1 << bits]) };
        let (mut next, mut summary) = (starts.clone(), vec![0; format.len]);
        for id in ids {
            // Built apart, so that its arithmetic does not wait for the line that it goes to.
            format.write(partial, id, &mut summary);
            let place = &mut next[partition_of(id)];
            sorted[*place..].iter_mut().zip(&mut summary).for_each(|(target, word)| *target = std::mem::take(word));
            *place += format.len;
        }
        Ok(Self { words, starts })
    }

    fn partition(&self, partition: usize) -> &[u64] {
        &self.words.host().typed_data()[self.starts[partition]..self.starts[partition + 1]]
    }
}

/// One summary for each group of a partition.
struct Merged<'a> {
    format: &'a Format<'a>,
    words: Vec<u64>,
    index: Index,
}

impl<'a> Merged<'a> {
    fn new(format: &'a Format) -> Self {
        Self { format, words: Vec::new(), index: Index::new(format.key.len(), 0) }
    }

    /// Starts afresh from a partial, with room for `more` summaries.
    fn start(&mut self, partial: &Partial, more: usize, arena: &mut Arena) {
        let (format, groups) = (self.format, partial.groups.len());
        self.index.reset(groups + more);
        self.words.clear();
        self.words.resize(groups * format.len, 0);
        for (id, summary) in (1..).zip(self.words.chunks_exact_mut(format.len)) {
            format.write(partial, id, summary);
            format.keep_bests(summary, arena);
            let key = &summary[format.key.clone()];
            self.index.insert(self.index.find(key, |_| false).expect_err("nothing is confirmed"), key);
        }
    }

    #[inline]
    fn add(&mut self, summary: &[u64]) {
        let (format, key) = (self.format, &summary[self.format.key.clone()]);
        let place = |id: u32| (id as usize - 1) * format.len..id as usize * format.len;
        match self.index.find(key, |id| format.same_texts(&self.words[place(id)], summary)) {
            Ok(id) => format.absorb(&mut self.words[place(id)], summary),
            Err(slot) => {
                self.index.insert(slot, key);
                self.words.extend_from_slice(summary);
            }
        }
    }
}

/// Records, entries and first rows, which threads append to. Pages that stay unused cost nothing.
struct Output<'a> {
    format: &'a Format<'a>,
    /// With their bytes for each group.
    buffers: [(Buffer, usize); 3],
    len: AtomicUsize,
}

impl<'a> Output<'a> {
    fn new(format: &'a Format, record_words: usize, most_groups: usize) -> Result<Self> {
        let buffer =
            |bytes_each: usize| Device::Cpu.allocate(most_groups * bytes_each).map(|buffer| (buffer, bytes_each));
        let buffers = [buffer(record_words * 4)?, buffer((format.picks.len() + 1) * 8)?, buffer(8)?];
        Ok(Self { format, buffers, len: AtomicUsize::new(0) })
    }

    fn append(&self, summaries: &[u64]) {
        let summaries = summaries.chunks_exact(self.format.len);
        let first = self.len.fetch_add(summaries.len(), Ordering::Relaxed);
        for (group, summary) in (first..).zip(summaries) {
            let [record, entry, first_row] =
                self.buffers.each_ref().map(|(buffer, each)| buffer.address() as usize + group * each);
            // SAFETY: the buffers have room for every group, and the counter gave these places to this thread alone.
            unsafe {
                (first_row as *mut u64).write(summary[0]);
                write_all(entry, [group as u64].iter().chain(&summary[self.format.picks.clone()]));
                write_all(record, self.format.record(summary).iter());
            }
        }
    }
}

/// # Safety
/// There must be room for the values at `address`.
#[inline(always)]
unsafe fn write_all<'a, T: Copy + 'a>(address: usize, values: impl Iterator<Item = &'a T>) {
    // SAFETY: the caller's promise.
    values.enumerate().for_each(|(index, &value)| unsafe { (address as *mut T).add(index).write(value) });
}
