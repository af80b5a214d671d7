//! Merges partial totals into one record for each group.

use std::ops::Range;

use rayon::prelude::*;
use smallvec::SmallVec;
use twinarrow_device::{Buffer, Device, Result};

use super::cells::{Cells, displaces};
use super::groups::Index;
use super::overflow::{PARTITIONS, partition};
use super::partial::{Partial, cells_of};
use crate::aggregate::Totals;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Layout, Room, Window, hull};
use crate::aggregate::plan::Reduction;
use crate::sort::sort_pairs;

/// With fewer groups than this in all partials, one thread merges them.
const SERIAL_GROUPS: usize = 8 << 10;

/// A group of one partial.
type Member<'a> = (&'a Partial<'a>, u32);

/// `partitioned` is empty, or has the keys of each partition apart.
pub fn merge<'a>(
    reduction: &Reduction,
    partials: &[&'a Partial<'a>],
    partitioned: &'a [Partial<'a>],
) -> Result<Totals> {
    let window = |accumulator: usize| {
        let all = partials.iter().copied().chain(partitioned);
        all.fold(Window::default(), |window, partial| hull(&window, &partial.cells[accumulator].window()))
    };
    let windows: SmallVec<[Window; 4]> = (0..reduction.accumulators.len()).map(window).collect();
    let layout = Layout::new(&reduction.accumulators, &windows, Room { headroom: 2, row_words: 1 }, &[]);
    let merger = Merger { reduction, layout: &layout };
    let (records, groups, entries, order) = if reduction.is_grouped() {
        let (records, entries, first_rows) = merger.by_keys(partials, partitioned)?;
        let groups = first_rows.len() / 8;
        let last = first_rows.host().typed_data::<u64>().iter().fold(0, |any, row| any | row);
        let in_order = partials.len() == 1 && groups < SERIAL_GROUPS;
        let order =
            (!in_order).then(|| sort_pairs(first_rows, groups, u64::BITS - last.leading_zeros())).transpose()?;
        (records, groups, Some(entries), order)
    } else {
        let (records, entries) = merger.whole(partials)?;
        (records, 1, entries, None)
    };
    Ok(Totals { layout, records, groups, entries, order })
}

/// The distinct groups among some members.
struct Merged<'a> {
    /// Each member, with the index of its group.
    members: Vec<(Member<'a>, u32)>,
    /// For each group, the member with its first row.
    leaders: Vec<Member<'a>>,
}

struct Merger<'a> {
    reduction: &'a Reduction,
    layout: &'a Layout,
}

/// # Safety
/// The buffer must be fresh, and the result its only reference while it lives.
#[allow(clippy::mut_from_ref)]
unsafe fn writable<T>(buffer: &Buffer) -> &mut [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(buffer.address() as *mut T, buffer.len() / size_of::<T>()) }
}

impl Merger<'_> {
    fn whole(&self, partials: &[&Partial]) -> Result<(Buffer, Option<Buffer>)> {
        let record = Device::Cpu.allocate_zeroed(self.layout.words as usize * 4)?;
        let picks = self.reduction.picks();
        let entry = (picks > 0).then(|| Device::Cpu.allocate_zeroed((picks + 1) * 8)).transpose()?;
        // SAFETY: both are fresh.
        let (words, bests) =
            unsafe { (writable(&record), entry.as_ref().map_or(&mut [][..], |entry| &mut writable(entry)[1..])) };
        let mut has_best = SmallVec::<[bool; 8]>::from_elem(false, bests.len());
        partials.iter().for_each(|partial| self.add(partial, 0..1, words, bests, &mut has_best));
        Ok((record, entry))
    }

    /// The records, the entries and the first rows.
    fn by_keys<'a>(
        &self,
        partials: &[&'a Partial<'a>],
        partitioned: &'a [Partial<'a>],
    ) -> Result<(Buffer, Buffer, Buffer)> {
        let ids = |partial: &'a Partial<'a>| (1..=partial.groups.len() as u32).map(move |id| (partial, id));
        let merged: Vec<Merged> = if partials.iter().map(|partial| partial.groups.len()).sum::<usize>() < SERIAL_GROUPS
        {
            vec![self.distinct(partials.iter().copied().flat_map(ids).collect())]
        } else {
            let bucket = |&partial: &&'a Partial<'a>| {
                let mut buckets = vec![Vec::new(); PARTITIONS];
                ids(partial)
                    .for_each(|(_, id)| buckets[partition(partial.groups.get(id).key.iter().copied())].push(id));
                buckets
            };
            let buckets: Vec<Vec<Vec<u32>>> = partials.par_iter().map(bucket).collect();
            let members = |index: usize| {
                let own = partials
                    .iter()
                    .zip(&buckets)
                    .flat_map(|(&partial, all)| all[index].iter().map(move |&id| (partial, id)));
                own.chain(partitioned.get(index).into_iter().flat_map(ids)).collect()
            };
            (0..PARTITIONS).into_par_iter().map(|index| self.distinct(members(index))).collect()
        };

        let groups: usize = merged.iter().map(|merged| merged.leaders.len()).sum();
        let (words, stride) = (self.layout.words as usize, self.reduction.picks() + 1);
        let allocate = |bytes_each: usize| Device::Cpu.allocate(groups * bytes_each);
        let (records, entries, first_rows) = (allocate(words * 4)?, allocate(stride * 8)?, allocate(8)?);
        // SAFETY: all are fresh.
        let mut rest = unsafe { (writable::<u32>(&records), writable::<u64>(&entries), writable::<u64>(&first_rows)) };
        let shares = merged.iter().map(|merged| {
            let (len, start) = (merged.leaders.len(), groups - rest.2.len());
            let parts = (
                rest.0.split_off_mut(..len * words),
                rest.1.split_off_mut(..len * stride),
                rest.2.split_off_mut(..len),
            );
            let (Some(records), Some(entries), Some(first_rows)) = parts else { unreachable!("there is room for all") };
            (merged, start, records, entries, first_rows)
        });
        let shares: Vec<_> = shares.collect();
        shares.into_par_iter().for_each(|(merged, start, records, entries, first_rows)| {
            self.write(merged, start, records, entries, first_rows);
        });
        Ok((records, entries, first_rows))
    }

    fn distinct<'a>(&self, members: Vec<Member<'a>>) -> Merged<'a> {
        let mut index = Index::new(self.reduction.key_words.len(), members.len());
        let mut leaders: Vec<Member> = Vec::new();
        let place = |member @ (partial, id): Member<'a>| {
            let group = partial.groups.get(id);
            let same = |found: u32| {
                let (other, other_id) = leaders[found as usize - 1];
                other.groups.has_texts(other_id, |key| partial.groups.text(id, key))
            };
            let found = index.find(group.key, same).unwrap_or_else(|slot| {
                leaders.push(member);
                index.insert(slot, group.key)
            });
            let leader = &mut leaders[found as usize - 1];
            if group.first_row < leader.0.groups.get(leader.1).first_row {
                *leader = member;
            }
            (member, found - 1)
        };
        Merged { members: members.into_iter().map(place).collect(), leaders }
    }

    fn write(&self, merged: &Merged, start: usize, records: &mut [u32], entries: &mut [u64], first_rows: &mut [u64]) {
        let (words, stride) = (self.layout.words as usize, self.reduction.picks() + 1);
        let bests = 1 + self.reduction.key_picks.len()..stride;
        let outputs = (start as u64..).zip(entries.chunks_exact_mut(stride)).zip(first_rows);
        for (((record, entry), first_row), &(partial, id)) in outputs.zip(&merged.leaders) {
            let group = partial.groups.get(id);
            (entry[0], *first_row) = (record, group.first_row);
            entry[1..bests.start].copy_from_slice(group.picks);
            entry[bests.clone()].fill(0);
        }
        records.fill(0);
        let mut has_best = vec![false; merged.leaders.len() * bests.len()];
        for &((partial, id), group) in &merged.members {
            let group = group as usize;
            let (record, entry) = (&mut records[group * words..][..words], &mut entries[group * stride..]);
            self.add(partial, cells_of(id), record, &mut entry[bests.clone()], &mut has_best[group * bests.len()..]);
        }
    }

    /// Adds a partial's cells to a group's record and best values. `has_best` marks the first word of each that is set.
    #[inline]
    fn add(
        &self,
        partial: &Partial,
        cells: Range<usize>,
        record: &mut [u32],
        bests: &mut [u64],
        has_best: &mut [bool],
    ) {
        let mut at = 0;
        for ((accumulator, totals), &field) in
            self.reduction.accumulators.iter().zip(&partial.cells).zip(&self.layout.fields)
        {
            let (Cells::Best(champions), &Accumulator::Best { value, greatest, .. }) = (totals, accumulator) else {
                totals.add_to_record(accumulator, cells.clone(), field, record);
                continue;
            };
            let best = &mut bests[at..at + value.lanes().len()];
            for words in champions[cells.clone()].iter().filter_map(|champion| champion.words) {
                if displaces(value, greatest, words, has_best[at].then(|| [best[0], best[best.len() - 1]])) {
                    best.copy_from_slice(&words[..best.len()]);
                    has_best[at] = true;
                }
            }
            at += best.len();
        }
    }
}
