//! The least or greatest value of short windows, found in cache.

use std::ops::Range;

use twinarrow_ir::{Native, V};

use super::{clear_nulls, load_rows, store_rows};
use crate::cpu::simd::{finish_streaming, vectorised};
use crate::cpu::workers::{morsel, morsel_count, share};
use crate::stress;
use crate::window::folds::Extreme;
use crate::window::frame::{BLOCK, Frame};
use crate::window::scan::Fold;
use crate::window::walk::Job;

/// The longest window that takes few enough passes to beat two scans.
const MOST_DOUBLED: usize = 128;

/// Stores the results' values, but not their validity.
pub fn slide_extreme_in_cache(job: &Job, extreme: Extreme) {
    let (layout, with) = (job.layout, job.with);
    // The windows of a tile reach past it, so it is several of them long.
    let tile = (stress::size(1024, 64) as u64).max(4 * with.period).next_multiple_of(BLOCK);
    share(morsel_count(with.len as usize), |parts| {
        let frame = Frame::<Native> { layout, with: with.map(V::lit) };
        let [mut keys, mut spare] = [(); 2].map(|()| vec![0; (tile.min(with.len) + with.period) as usize]);
        for rows in parts.map(|part| morsel(part, with.len as usize)) {
            let (mut first, end) = (rows.start as u64, rows.end as u64);
            let mut index = frame.offsets_below(V::lit(first + 1)) - 1;
            while first < end {
                let segment = frame.offset(index).get()..frame.offset(index + 1).get();
                let rows = first..end.min(segment.end).min(first + tile);
                (first, index) = (rows.end, index + u64::from(rows.end == segment.end));
                vectorised(
                    #[inline(always)]
                    || slide(&frame, extreme, rows, segment, &mut keys, &mut spare),
                );
            }
        }
        finish_streaming();
    });
}

#[inline(always)]
fn slide(
    frame: &Frame<Native>,
    extreme: Extreme,
    rows: Range<u64>,
    segment: Range<u64>,
    keys: &mut [u64],
    spare: &mut [u64],
) {
    let [back, lead] = [frame.with.back, frame.with.lead].map(|reach| reach.get().min(segment.end - segment.start - 1));
    let (count, size) = ((rows.end - rows.start) as usize, (back + lead + 1) as usize);
    let (keys, spare) = (&mut keys[..count + size - 1], &mut spare[..count + size - 1]);

    // What lies outside the segment has the key that loses to all, as a null does.
    let inside = segment.start.max(rows.start.saturating_sub(back))..segment.end.min(rows.end + lead);
    let (before, rest) = keys.split_at_mut((inside.start + back - rows.start) as usize);
    let (present, after) = rest.split_at_mut((inside.end - inside.start) as usize);
    before.fill(0);
    after.fill(0);
    for (words, first) in present.chunks_mut(BLOCK as usize).zip(inside.step_by(BLOCK as usize)) {
        load_rows(frame, first, words);
        for word in &mut *words {
            *word = extreme.lift::<Native>(V::lit(*word))[0].get();
        }
        clear_nulls(frame.validity_from(V::lit(first)).get(), words);
    }

    let best = if size <= MOST_DOUBLED { by_doubling(keys, spare, size) } else { by_scans(keys, spare, size) };
    for key in &mut best[..count] {
        *key = extreme.value::<Native>(V::lit(*key)).get();
    }
    store_rows(frame, rows.start, &best[..count]);
}

/// The greatest of the `size` keys from each place on. Each pass doubles the windows, and is made of whole vectors.
#[inline(always)]
fn by_doubling<'a>(mut keys: &'a mut [u64], mut spare: &'a mut [u64], size: usize) -> &'a mut [u64] {
    let mut covered = 1;
    while covered < size {
        let step = covered.min(size - covered);
        for (best, (&near, &far)) in spare.iter_mut().zip(keys.iter().zip(&keys[step..])) {
            *best = near.max(far);
        }
        (keys, spare, covered) = (spare, keys, covered + step);
    }
    keys
}

/// The same by van Herk's method, whose two scans take one key at a time.
#[inline(always)]
fn by_scans<'a>(keys: &mut [u64], suffixes: &'a mut [u64], size: usize) -> &'a mut [u64] {
    for (keys, suffixes) in keys.chunks_mut(size).zip(suffixes.chunks_mut(size)) {
        let running = |best: &mut u64, key: u64| {
            *best = key.max(*best);
            *best
        };
        let (mut later, mut earlier) = (0, 0);
        suffixes.iter_mut().zip(&*keys).rev().for_each(|(suffix, &key)| *suffix = running(&mut later, key));
        keys.iter_mut().for_each(|key| *key = running(&mut earlier, *key));
    }
    for (suffix, &prefix) in suffixes.iter_mut().zip(&keys[size - 1..]) {
        *suffix = prefix.max(*suffix);
    }
    suffixes
}
