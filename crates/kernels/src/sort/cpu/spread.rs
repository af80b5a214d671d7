//! The first pass of a large sort, which turns words into items as it spreads them over buckets of about equal size.
//!
//! Top digits would make very uneven buckets of floats, or of keys with outliers, and each large one would take
//! another pass through memory. So a sample decides how finely to cut each part of the range.

use super::cached_len;
use super::radix::{MAX_BUCKETS, place_buckets, task_len};
use crate::cpu::simd::{prefetch, vectorised};
use crate::cpu::workers;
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

/// Consecutive items.
#[derive(Clone, Copy)]
pub struct Bucket {
    pub len: usize,
    /// Whether they are known to come from equal words.
    pub is_uniform: bool,
}

impl Bucket {
    pub fn mixed(len: usize) -> Self {
        Self { len, is_uniform: false }
    }
}

/// A map from words to buckets that never contradicts their order.
pub struct Spread {
    cells: Box<[Cell; CELLS]>,
    cell_shift: u32,
    buckets: usize,
    /// Whether to look out for uniform buckets.
    has_repeats: bool,
}

impl Spread {
    /// For `words`, which are below `2^bits`. There must be one.
    pub fn new(words: &[u64], bits: u32) -> Self {
        let (mut cells, cell_shift) = (Box::new([Cell::default(); CELLS]), bits.saturating_sub(CELL_BITS));
        if cell_shift == 0 {
            cells.iter_mut().zip(0..).for_each(|(cell, bucket)| cell.first_bucket = bucket % (1 << bits));
            return Self { cells, cell_shift, buckets: 1 << bits, has_repeats: false };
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
        let has_repeats = has_repeats(sampled_rows(words.len(), wanted).map(|row| words[row]));
        Self { cells, cell_shift, buckets: usize::from(bucket) + 1, has_repeats }
    }

    /// Whether only equal words share a bucket.
    pub fn is_exact(&self) -> bool {
        self.cell_shift == 0
    }

    /// Fills `target` with the item of each word and its row, stably by bucket.
    pub fn run(&self, words: &[u64], target: &mut [u64], item: impl Fn(u64, u64) -> u64 + Sync + Copy) -> Vec<Bucket> {
        assert_eq!(words.len(), target.len());
        let task_len = task_len(words.len());
        let (mut places, seen): (Vec<_>, Vec<_>) =
            workers::map(words.chunks(task_len), |words| self.count(words)).into_iter().unzip();
        let (sizes, target) = (place_buckets(&mut places), target.as_mut_ptr() as usize);
        workers::for_each(words.chunks(task_len).zip(places).enumerate(), |(task, (words, mut places))| {
            let (bucket_of, places) = (self.bucket_of(), &mut places[..]);
            vectorised(
                #[inline(always)]
                move || {
                    for (&word, row) in words.iter().zip((task * task_len) as u64..) {
                        let place = &mut places[bucket_of(word)];
                        let slot = (target as *mut u64).wrapping_add(*place);
                        *place += 1;
                        // SAFETY: the places are the running totals of all tasks' counts, so the slot is this item's.
                        unsafe { slot.write(item(word, row)) };
                        // No processor follows so many streams by itself.
                        prefetch(slot.wrapping_add(LINE));
                    }
                },
            );
        });
        let is_uniform = |bucket: usize| {
            let [ones, zeros] = [0, 1].map(|side| seen.iter().fold(0, |all, seen| all | seen[bucket][side]));
            ones & zeros == 0
        };
        let bucket =
            |(bucket, len)| Bucket { len, is_uniform: self.is_exact() || self.has_repeats && is_uniform(bucket) };
        sizes.into_iter().enumerate().map(bucket).collect()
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

    /// How many words each bucket gets and, if there are repeats, which bits are ever set and ever clear in them.
    fn count(&self, words: &[u64]) -> (Vec<usize>, Vec<[u64; 2]>) {
        let (mut counts, mut seen) =
            (vec![0; self.buckets], vec![[0; 2]; usize::from(self.has_repeats) * self.buckets]);
        let (bucket_of, counters, bits) = (self.bucket_of(), &mut counts[..], &mut seen[..]);
        vectorised(
            #[inline(always)]
            move || {
                for &word in words {
                    let bucket = bucket_of(word);
                    counters[bucket] += 1;
                    if let Some([ones, zeros]) = bits.get_mut(bucket) {
                        (*ones, *zeros) = (*ones | word, *zeros | !word);
                    }
                }
            },
        );
        (counts, seen)
    }
}

/// Whether so many of some sampled words are equal that whole buckets may well hold one word.
fn has_repeats(sample: impl Iterator<Item = u64>) -> bool {
    let mut words: Vec<u64> = sample.collect();
    words.sort_unstable();
    words.windows(2).filter(|pair| pair[0] == pair[1]).count() > words.len() / 16
}
