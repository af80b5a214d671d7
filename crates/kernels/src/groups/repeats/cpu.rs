//! Each block of rows is ordered by partition while it is in cache. Each partition then visits its run of every
//! block in turn, with a table that stays in cache, and last each block turns what was found into bits.

use std::ops::Range;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};

use crate::aggregate::keys::hash_factor;
use crate::cpu::simd::{prefetch, vectorised};
use crate::cpu::workers::{for_each, map, share};
use crate::groups::words::{Packer, hash_of};
use crate::stress;

/// In place of a row's place in its block, once it is known to be a repeat.
const REPEAT: u16 = u16::MAX;
/// More would leave each block's runs too short to read quickly.
const MAX_PARTITION_BITS: u32 = 11;
/// How many blocks ahead a partition asks for its runs.
const LOOKAHEAD: usize = 4;

/// Whole words of a bitmap, and places below [`REPEAT`].
fn block_len() -> usize {
    stress::size(1023 * 64, 64)
}

/// The bitmap of repeats among the first `rows` rows.
pub(super) fn mark<const W: usize>(packer: &Packer, columns: &[Column], rows: usize) -> Result<Buffer> {
    let bits = rows.div_ceil(stress::size(16 << 10, 32)).next_power_of_two().ilog2().min(MAX_PARTITION_BITS);
    let [keys, places, bitmap] =
        [size_of::<[u64; W]>() * rows, 2 * rows, rows.div_ceil(64) * 8].map(|bytes| Device::Cpu.allocate(bytes));
    let (keys, places, bitmap) = (keys?, places?, bitmap?);
    // SAFETY: the buffers are fresh, and have this many of these integers.
    let (keys, places, bitmap_words) = unsafe {
        (
            std::slice::from_raw_parts_mut(keys.address() as *mut [u64; W], rows),
            std::slice::from_raw_parts_mut(places.address() as *mut AtomicU16, rows),
            std::slice::from_raw_parts_mut(bitmap.address() as *mut u64, rows.div_ceil(64)),
        )
    };
    let blocks = keys.chunks_mut(block_len()).zip(places.chunks_mut(block_len())).enumerate();
    let partition = |(block, (keys, places)): (usize, (&mut [[u64; W]], _))| {
        let start = block * block_len();
        Ok(partition(&packer.pack(columns, start..start + keys.len())?, bits, keys, places))
    };
    let starts = map(blocks, partition).into_iter().collect::<Result<Vec<_>>>()?;

    let blocks = Blocks { keys, places, starts, bits };
    share(1 << bits, |partitions| {
        let mut slots = Vec::new();
        partitions.for_each(|partition| blocks.mark_repeats(partition, &mut slots));
    });
    for_each(bitmap_words.chunks_mut(block_len() / 64).zip(places.chunks(block_len())), |(words, places)| {
        let mut is_repeat = vec![1u8; 1 << u16::BITS];
        places.iter().for_each(|place| is_repeat[usize::from(place.load(Relaxed))] = 0);
        crate::cpu::bits::pack(&is_repeat, places.len(), words);
    });
    Ok(bitmap)
}

/// Orders a block's keys by the top `bits` of their hashes, stably. Returns where each run starts, and the last ends.
fn partition<const W: usize>(words: &[Buffer], bits: u32, keys: &mut [[u64; W]], places: &mut [AtomicU16]) -> Vec<u16> {
    let (len, factor) = (keys.len(), hash_factor());
    let words: [&[u64]; W] = std::array::from_fn(|word| &words[word].host().typed_data()[..len]);
    let mut partitions = vec![0u16; len];
    vectorised(
        #[inline(always)]
        || {
            for (row, partition) in partitions.iter_mut().enumerate() {
                *partition = (hash_of(words.map(|words| words[row]), factor) >> 48 >> (16 - bits)) as u16;
            }
        },
    );
    let mut starts = vec![0u16; (1 << bits) + 1];
    partitions.iter().for_each(|&partition| starts[usize::from(partition)] += 1);
    starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    // Scattering keys straight to memory would miss the cache on each. Only their places are scattered.
    let mut next = starts.clone();
    for (row, &partition) in partitions.iter().enumerate() {
        let next = &mut next[usize::from(partition)];
        *places[usize::from(*next)].get_mut() = row as u16;
        *next += 1;
    }
    for (key, place) in keys.iter_mut().zip(places) {
        *key = words.map(|words| words[usize::from(*place.get_mut())]);
    }
    starts
}

struct Blocks<'a, const W: usize> {
    keys: &'a [[u64; W]],
    places: &'a [AtomicU16],
    /// For each block, where its runs start.
    starts: Vec<Vec<u16>>,
    bits: u32,
}

impl<const W: usize> Blocks<'_, W> {
    /// `slots` is room for a table.
    fn mark_repeats(&self, partition: usize, slots: &mut Vec<u32>) {
        let block_len = block_len();
        let run = |(block, starts): (usize, &Vec<u16>)| {
            let [start, end] = [partition, partition + 1].map(|run| block * block_len + usize::from(starts[run]));
            start..end
        };
        let runs: Vec<_> = self.starts.iter().enumerate().map(run).collect();
        // A partition that is far above its share has a frequent key, and not more keys.
        let expected = runs.iter().map(Range::len).sum::<usize>().min(2 * (self.keys.len() >> self.bits));
        let mut size = (3 * expected + 2).next_power_of_two();
        loop {
            slots.clear();
            slots.resize(size, 0);
            if self.fill(&runs, slots) {
                return;
            }
            size *= 4;
        }
    }

    /// Enters each new key's index plus one in the table, unless that gets more than half full.
    fn fill(&self, runs: &[Range<usize>], slots: &mut [u32]) -> bool {
        let (mask, shift, factor) = (slots.len() - 1, 64 - slots.len().ilog2(), hash_factor());
        let mut room = slots.len() / 2;
        for (block, run) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(block + LOOKAHEAD) {
                self.keys[ahead.clone()].iter().step_by(8 / W).take(32).for_each(|key| prefetch(key));
                prefetch(self.places[ahead.start..].as_ptr());
            }
            for (index, key) in run.clone().zip(&self.keys[run.clone()]) {
                let mut slot = (hash_of(*key, factor) << self.bits >> shift) as usize;
                while slots[slot] != 0 && self.keys[slots[slot] as usize - 1] != *key {
                    slot = (slot + 1) & mask;
                }
                match slots[slot] {
                    0 if room == 0 => return false,
                    0 => (slots[slot], room) = (index as u32 + 1, room - 1),
                    _ => self.places[index].store(REPEAT, Relaxed),
                }
            }
        }
        true
    }
}
