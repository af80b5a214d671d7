//! Orders rows by group on the CPU, by counting. Where groups are many, the rows go to buckets of them first.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use twinarrow_device::{Buffer, Device, Result};

use crate::cpu::simd::prefetch;
use crate::cpu::workers::{for_each, map, morsel_count};
use crate::stress;

/// The order and the offsets of [`Segments`](super::Segments).
pub(super) fn sort(ids: &[u32], groups: usize) -> Result<[Buffer; 2]> {
    // Writing to more places than this at once would miss the cache.
    let shift = groups.next_power_of_two().ilog2().saturating_sub(stress::size(10, 2) as u32);
    let [order, offsets] = [Device::Cpu.allocate(8 * ids.len())?, Device::Cpu.allocate(8 * (groups + 1))?];
    // SAFETY: the buffers are fresh and have this many words. Each view of one ends before the next is made.
    let words = |buffer: &Buffer, len| unsafe { std::slice::from_raw_parts_mut(buffer.address() as *mut u64, len) };
    // SAFETY: as above.
    let shared = unsafe { std::slice::from_raw_parts(order.address() as *const AtomicU64, ids.len()) };
    let starts = fill_buckets(ids, shift, groups.div_ceil(1 << shift), shared);

    let (mut rest, group_starts) = (words(&order, ids.len()), words(&offsets, groups + 1));
    if shift == 0 {
        group_starts.iter_mut().zip(&starts).for_each(|(offset, &start)| *offset = start as u64);
        return Ok([order, offsets]);
    }
    group_starts[groups] = ids.len() as u64;
    let buckets: Vec<_> =
        starts.windows(2).filter_map(|ends| Some((ends[0], rest.split_off_mut(..ends[1] - ends[0])?))).collect();
    for_each(buckets.into_iter().zip(group_starts[..groups].chunks_mut(1 << shift)), |((start, entries), offsets)| {
        let copy = entries.to_vec();
        finish_bucket(&copy, shift, start as u64, entries, offsets);
    });
    Ok([order, offsets])
}

/// Gives each bucket its entries, which are a row above the low `shift` bits of its id. Returns where each bucket
/// starts, and where the last ends.
fn fill_buckets(ids: &[u32], shift: u32, buckets: usize, entries: &[AtomicU64]) -> Vec<usize> {
    let parts = morsel_count(ids.len()).clamp(1, 4 * rayon::current_num_threads());
    let rows = |part: usize| -> Range<usize> { ids.len() * part / parts..ids.len() * (part + 1) / parts };
    let count = |part| {
        let mut counts = vec![0usize; buckets];
        ids[rows(part)].iter().for_each(|id| counts[(id >> shift) as usize] += 1);
        counts
    };
    let mut places: Vec<Vec<usize>> = map(0..parts, count);
    let mut starts = vec![0; buckets + 1];
    for bucket in 0..buckets {
        let counts = places.iter_mut().map(|counts| &mut counts[bucket]);
        starts[bucket + 1] = counts.fold(starts[bucket], |start, count| start + std::mem::replace(count, start));
    }
    for_each(places.into_iter().enumerate(), |(part, mut places)| {
        for (row, &id) in rows(part).zip(&ids[rows(part)]) {
            let place = &mut places[(id >> shift) as usize];
            entries[*place].store((row as u64) << shift | u64::from(id & ((1 << shift) - 1)), Relaxed);
            prefetch(entries.as_ptr().wrapping_add(*place + 8));
            *place += 1;
        }
    });
    starts
}

/// Writes the `rows` of a bucket that begins at `start` by group, and where each of its groups starts.
fn finish_bucket(entries: &[u64], shift: u32, start: u64, rows: &mut [u64], offsets: &mut [u64]) {
    let group = |entry: u64| (entry & ((1 << shift) - 1)) as usize;
    offsets.fill(0);
    entries.iter().for_each(|&entry| offsets[group(entry)] += 1);
    offsets.iter_mut().fold(start, |before, count| {
        *count += before;
        *count
    });
    // Filling each group from its end leaves its offset at its start.
    for &entry in entries.iter().rev() {
        let offset = &mut offsets[group(entry)];
        *offset -= 1;
        rows[(*offset - start) as usize] = entry >> shift;
    }
}
