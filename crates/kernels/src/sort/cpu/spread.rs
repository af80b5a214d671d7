//! The first pass of a large sort, which turns words into items as it spreads them over buckets of about equal size.
//!
//! Top digits would make very uneven buckets of floats, or of keys with outliers, and each large one would take
//! another pass through memory. So a sample decides how finely to cut each part of the range.

use rayon::prelude::*;

use super::cached_len;
use super::radix::{MAX_BUCKETS, place_buckets, task_len};
use crate::cpu::simd::{finish_streaming, stream, vectorised};
use crate::sort::select::sampled_rows;

/// The range is first cut into `2^CELL_BITS` equal cells.
const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;
const SAMPLES_PER_BUCKET: usize = 8;
/// The items in a cache line.
const LINE: usize = 8;

/// A cell has `2^n` consecutive buckets, or shares one with its neighbours.
#[derive(Clone, Copy, Default)]
struct Cell {
    first_bucket: u16,
    /// How many low bits of a word do not affect its bucket.
    shift: u8,
}

/// A map from words to buckets that never contradicts their order.
pub struct Spread {
    cells: Box<[Cell; CELLS]>,
    cell_shift: u32,
    buckets: usize,
}

impl Spread {
    /// For `words`, which are below `2^bits`. There must be one.
    pub fn new(words: &[u64], bits: u32) -> Self {
        let (mut cells, cell_shift) = (Box::new([Cell::default(); CELLS]), bits.saturating_sub(CELL_BITS));
        if cell_shift == 0 {
            cells.iter_mut().zip(0..).for_each(|(cell, bucket)| cell.first_bucket = bucket % (1 << bits));
            return Self { cells, cell_shift, buckets: 1 << bits };
        }
        let (wanted, mut counts) = ((4 * words.len() / cached_len()).min(MAX_BUCKETS), vec![0; CELLS]);
        for row in sampled_rows(words.len(), SAMPLES_PER_BUCKET * wanted) {
            counts[(words[row] >> cell_shift) as usize % CELLS] += 1;
        }
        // The last bucket so far, and how many samples it holds.
        let (mut bucket, mut held) = (0, 0);
        for (cell, count) in cells.iter_mut().zip(counts) {
            if held > 0 && held + count > SAMPLES_PER_BUCKET + SAMPLES_PER_BUCKET / 2 {
                (bucket, held) = (bucket + 1, 0);
            }
            let split_bits = (3 * count / (2 * SAMPLES_PER_BUCKET)).max(1).ilog2().min(cell_shift);
            *cell = Cell { first_bucket: bucket, shift: (cell_shift - split_bits) as u8 };
            (bucket, held) = (bucket + (1 << split_bits) - 1, held + count);
        }
        Self { cells, cell_shift, buckets: usize::from(bucket) + 1 }
    }

    /// Whether only equal words share a bucket.
    pub fn is_exact(&self) -> bool {
        self.cell_shift == 0
    }

    /// Fills `target` with the item of each word and its row, stably by bucket, and returns the buckets' sizes.
    pub fn run(&self, words: &[u64], target: &mut [u64], item: impl Fn(u64, u64) -> u64 + Sync + Copy) -> Vec<usize> {
        assert_eq!(words.len(), target.len());
        let task_len = task_len(words.len());
        let mut places: Vec<_> = words.par_chunks(task_len).map(|words| self.count(words)).collect();
        let (sizes, target) = (place_buckets(&mut places), target.as_mut_ptr() as usize);
        words.par_chunks(task_len).zip(places).enumerate().for_each(|(task, (words, places))| {
            // SAFETY: the places are the running totals of all tasks' counts, so each task has room of its own.
            let mut lines = unsafe { Lines::new(target, places) };
            let bucket_of = self.bucket_of();
            vectorised(
                #[inline(always)]
                || {
                    for (&word, row) in words.iter().zip((task * task_len) as u64..) {
                        lines.push(bucket_of(word), item(word, row));
                    }
                },
            );
            lines.finish();
        });
        sizes
    }

    #[inline(always)]
    fn bucket_of(&self) -> impl Fn(u64) -> usize {
        let (cells, cell_shift, within_cell) = (&*self.cells, self.cell_shift, !(u64::MAX << self.cell_shift));
        #[inline(always)]
        move |word| {
            let cell = cells[(word >> cell_shift) as usize % CELLS];
            usize::from(cell.first_bucket) + ((word & within_cell) >> cell.shift) as usize
        }
    }

    fn count(&self, words: &[u64]) -> Vec<usize> {
        let (mut counts, bucket_of) = (vec![0; self.buckets], self.bucket_of());
        let slots = &mut counts[..];
        vectorised(
            #[inline(always)]
            move || words.iter().for_each(|&word| slots[bucket_of(word)] += 1),
        );
        counts
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([u64; LINE]);

/// Gathers each bucket's items into whole cache lines, which go to memory without being read from it first.
struct Lines {
    lines: Vec<Line>,
    /// Where each bucket's first and next items go, as addresses divided by 8.
    starts: Vec<usize>,
    ends: Vec<usize>,
}

impl Lines {
    /// # Safety
    /// From each of `places` in the words at `target` there must be room, which nothing else uses, for all that is
    /// pushed to its bucket.
    unsafe fn new(target: usize, mut places: Vec<usize>) -> Self {
        places.iter_mut().for_each(|place| *place += target / 8);
        Self { lines: vec![Line([0; LINE]); places.len()], ends: places.clone(), starts: places }
    }

    #[inline(always)]
    fn push(&mut self, bucket: usize, item: u64) {
        let (line, at) = (&mut self.lines[bucket].0, self.ends[bucket]);
        (line[at % LINE], self.ends[bucket]) = (item, at + 1);
        if at % LINE == LINE - 1 {
            let start = at - at % LINE;
            if start < self.starts[bucket] {
                return self.flush_part(bucket, start);
            }
            // SAFETY: the whole line has been pushed, so it is within the room that was promised.
            let target = unsafe { std::slice::from_raw_parts_mut((64 * (at / LINE)) as *mut u8, 64) };
            stream(bytemuck::cast_slice(line), target, || ());
        }
    }

    /// Writes what a bucket has of the line at `start`.
    #[cold]
    fn flush_part(&self, bucket: usize, start: usize) {
        for at in start.max(self.starts[bucket])..self.ends[bucket] {
            // SAFETY: this item has been pushed.
            unsafe { ((8 * at) as *mut u64).write(self.lines[bucket].0[at % LINE]) };
        }
    }

    fn finish(self) {
        self.ends.iter().enumerate().for_each(|(bucket, end)| self.flush_part(bucket, end - end % LINE));
        finish_streaming();
    }
}
