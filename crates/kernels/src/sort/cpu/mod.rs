//! Sorting on the CPU: a radix sort from the most significant end, on items of one word.
//!
//! An item has its row number in the low bits and a *window* on the row's key in the rest. Items are partitioned until
//! a run fits the cache, and sorted there. Only rows whose windows tie go back to their keys for the next window, so
//! a wide key costs no more than it takes to tell the rows apart.

mod radix;
mod spread;
mod window;

use std::cell::Cell;

use rayon::prelude::*;
use spread::{Bucket, Spread};
use twinarrow_device::{Buffer, Device, Result};
use window::{Cursor, Windows};

use super::parts::Part;
use crate::cpu::workers;
use crate::stress;

/// Up to this many tied rows are quicker to compare than to give new windows.
const FEW: usize = 4;
/// The keys of this many items stay in the nearest cache until they are used.
const PREFETCHED: usize = 256;

/// The most items that one thread sorts alone. With their spare room they fit its cache.
#[inline]
fn cached_len() -> usize {
    stress::size(48 << 10, 200)
}

/// The row numbers in order, as `u64`s.
pub fn sort(parts: &[Part], len: usize) -> Result<Buffer> {
    let (rows, windows) = (Device::Cpu.allocate(8 * len)?, Windows::new(parts, len));
    // SAFETY: the buffer is fresh, aligned and `len` words long, and no word is read before it is written.
    let items = unsafe { words_of(&rows) };
    let (buckets, next) = match parts[0] {
        Part::Word { ref words, bits } if len > cached_len() => {
            let words = &words.host().typed_data::<u64>()[..len];
            let spread = Spread::new(words, bits);
            if spread.is_exact() && parts.len() == 1 {
                spread.run(words, items, |_, row| row);
                return Ok(rows);
            }
            let (item, next) = windows.first_items();
            (spread.run(words, items, item), next)
        }
        _ => (vec![Bucket::mixed(len)], windows.fill_first(items)),
    };
    let spare = Device::Cpu.allocate(8 * len)?;
    // SAFETY: as above.
    Run { items, spare: unsafe { words_of(&spare) }, is_home: true }.sort_buckets(buckets, &windows, next);
    Ok(rows)
}

/// `words`, which are below `2^bits`, in order. It leaves junk in them.
pub fn sort_words(words: &mut [u64], bits: u32) -> Result<Buffer> {
    let (sorted, spread) = (Device::Cpu.allocate(size_of_val(words))?, Spread::new(words, bits));
    // SAFETY: the buffer is fresh, and no word is read before it is written.
    let items = unsafe { words_of(&sorted) };
    let buckets = spread.run(words, items, |word, _| word);
    if !spread.is_exact() {
        Run { items, spare: words, is_home: true }.sort_buckets(buckets, &Windows::of_whole_items(), Cursor::default());
    }
    Ok(sorted)
}

/// A fresh host buffer, to be filled.
///
/// # Safety
/// Nothing else may use the buffer, which must be aligned and outlive the slice.
pub unsafe fn words_of<'a>(buffer: &Buffer) -> &'a mut [u64] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(buffer.address() as *mut u64, buffer.len() / 8) }
}

/// Items that belong together in the result, and as much room in the other buffer. Those that tie are in row order.
struct Run<'a> {
    items: &'a mut [u64],
    spare: &'a mut [u64],
    /// Whether it is `items` that lies in the result.
    is_home: bool,
}

impl<'a> Run<'a> {
    fn split_off(&mut self, len: usize) -> Self {
        let front = |words: &mut &'a mut [u64]| words.split_off_mut(..len).expect("the run is long enough");
        Self { items: front(&mut self.items), spare: front(&mut self.spare), is_home: self.is_home }
    }

    /// Sorts by the windows, then by the keys from `next` on, and leaves row numbers in the result.
    fn sort(self, windows: &Windows, next: Cursor) {
        if self.items.len() <= cached_len() {
            radix::sort_in_cache(self.items, self.spare, windows.row_bits);
            return self.break_ties(windows, next);
        }
        let Some(sizes) = radix::partition(self.items, self.spare, windows.row_bits) else {
            return self.break_ties(windows, next);
        };
        Run { items: self.spare, spare: self.items, is_home: !self.is_home }.sort_buckets(
            sizes.into_iter().map(Bucket::mixed).collect(),
            windows,
            next,
        );
    }

    /// [Sorts](Self::sort) each of the buckets that it is made of.
    fn sort_buckets(mut self, buckets: Vec<Bucket>, windows: &Windows, next: Cursor) {
        thread_local!(static SCRATCH: Cell<Vec<u64>> = const { Cell::new(Vec::new()) });
        if buckets.len() == 1 {
            return self.sort(windows, next);
        }
        let split = |Bucket { len, is_uniform }| (len > 0).then(|| (self.split_off(len), is_uniform));
        let buckets: Vec<_> = buckets.into_iter().filter_map(split).collect();
        workers::for_each(buckets, |(bucket, is_uniform)| {
            if is_uniform {
                return bucket.break_ties(windows, windows.after_first_part());
            }
            let len = bucket.items.len();
            if !bucket.is_home || len > cached_len() {
                return bucket.sort(windows, next);
            }
            // Room that is used again and again stays in cache, where the bucket's own would come from memory.
            let mut scratch = SCRATCH.take();
            scratch.resize(scratch.len().max(len), 0);
            Run { items: bucket.items, spare: &mut scratch[..len], is_home: true }.sort(windows, next);
            SCRATCH.set(scratch);
        });
    }

    /// Finishes items that are in the order of their windows.
    fn break_ties(mut self, windows: &Windows, next: Cursor) {
        if windows.is_end(next) {
            return self.finish(windows);
        }
        let window = |item: &u64| item >> windows.row_bits;
        if self.items.len() > cached_len() {
            let middle = window(&self.items[self.items.len() / 2]);
            let before = self.split_off(self.items.partition_point(|item| window(item) < middle));
            let tied = self.split_off(self.items.partition_point(|item| window(item) == middle));
            let sides = || rayon::join(|| before.break_ties(windows, next), || self.break_ties(windows, next));
            rayon::join(|| tied.refine(windows, next), sides);
            return;
        }
        let first_tie = |items: &[u64]| items.windows(2).position(|pair| window(&pair[0]) == window(&pair[1]));
        let mut unfetched = self.items.len();
        while let Some(untied) = first_tie(self.items) {
            self.split_off(untied).finish(windows);
            if self.items.len() <= unfetched {
                unfetched = self.items.len().saturating_sub(PREFETCHED);
                windows.prefetch_ties(&self.items[..self.items.len() - unfetched], self.spare, next);
            }
            let tied = self.items.iter().take_while(|item| window(item) == window(&self.items[0])).count();
            self.split_off(tied).refine(windows, next);
        }
        self.finish(windows);
    }

    /// Sorts rows whose keys tie before `cursor`.
    fn refine(self, windows: &Windows, cursor: Cursor) {
        if self.items.len() > FEW && !cursor.is_too_deep() {
            return match windows.fill(self.items, cursor) {
                Some(next) => self.sort(windows, next),
                None => self.finish(windows),
            };
        }
        if self.items.len() > cached_len() {
            self.items.par_sort_unstable_by(windows.comparison(cursor));
        } else {
            self.items.sort_unstable_by(windows.comparison(cursor));
        }
        self.finish(windows);
    }

    /// Puts the items' row numbers in the result.
    fn finish(mut self, windows: &Windows) {
        if self.items.len() > cached_len() {
            let front = self.split_off(self.items.len() / 2);
            rayon::join(|| front.finish(windows), || self.finish(windows));
        } else if self.is_home {
            self.items.iter_mut().for_each(|item| *item = windows.row(*item));
        } else {
            self.spare.iter_mut().zip(self.items).for_each(|(row, item)| *row = windows.row(*item));
        }
    }
}
