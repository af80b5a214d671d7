//! Stable radix passes over the windows of items. Each fits its digits to the range that the windows really span.

use rayon::prelude::*;

use super::cached_len;
use crate::cpu::simd::vectorised;
use crate::cpu::workers;

/// More buckets than this have more write streams than the cache has lines for.
const MAX_DIGIT_BITS: u32 = 11;
pub const MAX_BUCKETS: usize = 1 << MAX_DIGIT_BITS;
/// Up to this many items are quicker to compare than to count.
const COMPARED: usize = 96;
/// Sorting on this many more bits than it takes to count the items leaves few of them out of order.
const SURPLUS_BITS: u32 = 5;
/// Several tasks for each thread even out their speeds.
const TASKS_PER_THREAD: usize = 4;

/// A sort can be stopped only between tasks.
const LONGEST_TASK: usize = 4 << 20;

/// The least and greatest of some items.
#[derive(Clone, Copy)]
struct Span {
    least: u64,
    greatest: u64,
}

impl Span {
    fn of(items: &[u64]) -> Self {
        let empty = Self { least: u64::MAX, greatest: 0 };
        vectorised(
            #[inline(always)]
            || items.iter().fold(empty, |span, &item| span.join(Self { least: item, greatest: item })),
        )
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    /// Up to `bits` of the highest bits in which the windows differ.
    fn top_digit(self, bits: u32, row_bits: u32) -> Digit {
        let base = self.least >> row_bits << row_bits;
        let end = 64 - (self.greatest - base).leading_zeros();
        let shift = end.saturating_sub(bits).max(row_bits);
        Digit { base, shift, bits: end.saturating_sub(shift) }
    }
}

/// Some bits of an item's distance from `base`.
#[derive(Clone, Copy)]
struct Digit {
    base: u64,
    shift: u32,
    bits: u32,
}

impl Digit {
    #[inline(always)]
    fn of(self, item: u64) -> usize {
        ((item - self.base) >> self.shift) as usize & (self.buckets() - 1)
    }

    #[inline(always)]
    fn buckets(self) -> usize {
        1 << self.bits
    }

    fn count(self, items: &[u64]) -> Vec<usize> {
        let mut counts = vec![0; self.buckets()];
        vectorised(
            #[inline(always)]
            // SAFETY: a digit is below `buckets`.
            || items.iter().for_each(|&item| unsafe { *counts.get_unchecked_mut(self.of(item)) += 1 }),
        );
        counts
    }

    /// Moves each item to the next free place of its bucket in the words at `target`.
    ///
    /// # Safety
    /// From each of `places`, one for each bucket, there must be room for the bucket's items that nothing else uses.
    unsafe fn scatter(self, items: &[u64], places: &mut [usize], target: usize) {
        vectorised(
            #[inline(always)]
            move || {
                for &item in items {
                    // SAFETY: the caller's promise.
                    unsafe {
                        let place = places.get_unchecked_mut(self.of(item));
                        (target as *mut u64).add(*place).write(item);
                        *place += 1;
                    }
                }
            },
        );
    }

    /// Copies `items` to `target` in the order of this digit.
    fn pass(self, items: &[u64], target: &mut [u64]) {
        assert_eq!(items.len(), target.len());
        let mut places = self.count(items);
        places.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        // SAFETY: the places are the running totals of these items' counts.
        unsafe { self.scatter(items, &mut places, target.as_mut_ptr() as usize) };
    }
}

/// How many of `len` items each task of a pass takes.
pub fn task_len(len: usize) -> usize {
    len.div_ceil(TASKS_PER_THREAD * rayon::current_num_threads()).clamp(cached_len(), LONGEST_TASK)
}

/// Turns each task's counts into the places where its items of each bucket start, and returns the buckets' sizes.
pub fn place_buckets(counts: &mut [Vec<usize>]) -> Vec<usize> {
    let (buckets, mut end) = (counts[0].len(), 0);
    let place_bucket = |bucket: usize| {
        let start = end;
        end = counts.iter_mut().fold(start, |start, counts| start + std::mem::replace(&mut counts[bucket], start));
        end - start
    };
    (0..buckets).map(place_bucket).collect()
}

/// Moves `items` to `target` by their top digit on all threads, and returns the buckets' sizes. If the items are in
/// order already it moves nothing.
pub fn partition(items: &[u64], target: &mut [u64], row_bits: u32) -> Option<Vec<usize>> {
    assert_eq!(items.len(), target.len());
    let task_len = task_len(items.len());
    let is_sorted = |start: usize| items[start..items.len().min(start + task_len + 1)].is_sorted();
    if (0..items.len()).into_par_iter().step_by(task_len).all(is_sorted) {
        return None;
    }
    let tasks = items.chunks(task_len);
    let wanted_buckets = (8 * items.len() / cached_len()).next_power_of_two().min(MAX_BUCKETS);
    let digit = workers::map(tasks.clone(), Span::of)
        .into_iter()
        .reduce(Span::join)?
        .top_digit(wanted_buckets.ilog2(), row_bits);
    let mut places = workers::map(tasks.clone(), |items| digit.count(items));
    let sizes = place_buckets(&mut places);
    let target = target.as_mut_ptr() as usize;
    // SAFETY: the places are the running totals of all tasks' counts, so each task has room of its own.
    workers::for_each(tasks.zip(places), |(items, mut places)| unsafe { digit.scatter(items, &mut places, target) });
    Some(sizes)
}

/// Sorts items that fit the cache: two passes order their top bits, and the few that tie in those are sorted apart.
pub fn sort_in_cache(items: &mut [u64], spare: &mut [u64], row_bits: u32) {
    if items.len() <= COMPARED {
        return items.sort_unstable();
    }
    if items.is_sorted() {
        return;
    }
    let top = Span::of(items).top_digit((items.len().ilog2() + SURPLUS_BITS).min(2 * MAX_DIGIT_BITS), row_bits);
    if top.bits <= MAX_DIGIT_BITS {
        top.pass(items, spare);
        items.copy_from_slice(spare);
    } else {
        let low = Digit { bits: top.bits / 2, ..top };
        low.pass(items, spare);
        Digit { shift: top.shift + low.bits, bits: top.bits - low.bits, ..top }.pass(spare, items);
    }
    if top.shift == row_bits {
        return;
    }
    let mut sorted = 0;
    while let Some(ordered) = items[sorted..].windows(2).position(|pair| pair[0] > pair[1]) {
        let at = sorted + ordered;
        let ties = |item: &&u64| top.of(**item) == top.of(items[at]);
        let start = at - items[..at].iter().rev().take_while(ties).count();
        sorted = at + items[at..].iter().take_while(ties).count();
        sort_in_cache(&mut items[start..sorted], &mut spare[start..sorted], row_bits);
    }
}
