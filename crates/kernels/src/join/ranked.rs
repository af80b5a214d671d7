//! Direct addressing for codes in a small range, at two bits for each possible code.
//!
//! An entry has a bit for each of 32 codes, and above those the number of bits set in earlier entries. So one load
//! tells whether a code is there and gives its rank, which is its row if the build side is in order.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use arrow_schema::DataType;
use rayon::prelude::*;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::{Machine, V, gpu};

use super::ABSENT;
use super::columns::{last_words, number, shared, values};
use crate::cpu::simd::{prefetch, vectorised};
use crate::cpu::workers::{morsel, morsel_count, morsel_len, share};
use crate::program::{Builder, Lane, Source};
use crate::{row, scan, stress};

/// How many rows ahead a thread fetches its entries.
const LOOKAHEAD: usize = 24;
/// What all threads' copies of the bits may add up to.
const COPIED_ENTRIES_PER_ROW: usize = 4;
/// Entries that stay in cache while the copies are added to them.
const MERGED_ENTRIES: usize = 4096;

/// Whether `span` possible codes take no more room than a hash table of `rows`, or little anyway.
pub fn suits(span: u64, rows: usize) -> bool {
    span <= (rows * stress::size(128, 4)).max((rows * 4096).min(stress::size(1 << 24, 16))) as u64
}

/// The entries, with their bits but no ranks yet.
pub struct Bitmap {
    /// The last stays empty, for all codes beyond the others.
    entries: Buffer,
    /// A word that is zero if every code is greater than the one before.
    disorder: Buffer,
}

/// What ranking finds.
pub struct Census {
    pub distinct: usize,
    pub is_ascending: bool,
}

impl Bitmap {
    /// The set of `codes`, which are below `span` or absent.
    pub fn new(codes: &Column, span: u64) -> Result<Self> {
        let device = codes.device();
        let bytes = 8 * (span.div_ceil(32) as usize + 1);
        let buffer = device.allocate_zeroed(bytes + 8)?;
        let bitmap = Self { entries: buffer.slice(0, bytes), disorder: buffer.slice(bytes, 8) };
        match device {
            Device::Cpu => bitmap.fill_on_cpu(values(codes).host().typed_data())?,
            Device::Gpu(gpu) => bitmap.fill_on_gpu(gpu, codes)?,
        }
        Ok(bitmap)
    }

    pub fn column(&self) -> Result<Column> {
        Column::from_buffer(DataType::UInt64, self.entries.len() / 8, self.entries.clone())
    }

    /// Completes the entries. It waits for the device.
    pub fn rank(&self) -> Result<Census> {
        let [distinct, disorder] = match self.entries.device() {
            Device::Cpu => [self.rank_on_cpu(), last_words([self.disorder.clone()])?[0]],
            Device::Gpu(gpu) => last_words([self.rank_on_gpu(gpu)?, self.disorder.clone()])?,
        };
        Ok(Census { distinct: distinct as usize, is_ascending: disorder == 0 })
    }

    fn fill_on_cpu(&self, codes: &[u64]) -> Result<()> {
        // SAFETY: the buffers are fresh, and zero is `false`.
        let (entries, disorder) =
            unsafe { (shared::<[AtomicU32; 2]>(&self.entries), &shared::<AtomicBool>(&self.disorder)[0]) };
        let last = entries.len() - 1;
        // Threads that set bits at random would pass each cache line to and fro, so they take copies where those fit.
        let may_copy = entries.len() * rayon::current_num_threads() <= codes.len() * COPIED_ENTRIES_PER_ROW;
        let copies = share(morsel_count(codes.len()), |parts| {
            let mut copy = None;
            for rows in parts.map(|part| morsel(part, codes.len())) {
                let is_ascending = codes[rows.start.saturating_sub(1)..rows.end].is_sorted_by(|a, b| a < b);
                disorder.fetch_or(!is_ascending, Relaxed);
                if is_ascending || !may_copy {
                    set_shared(&entries[..last], &codes[rows]);
                    continue;
                }
                let own = match &copy {
                    Some(own) => own,
                    None => copy.insert(Device::Cpu.allocate_zeroed(4 * entries.len())?),
                };
                // SAFETY: the buffer is this thread's alone.
                let own = unsafe { shared::<Cell<u32>>(own) };
                for code in &codes[rows] {
                    own[last.min((code / 32) as usize)].update(|bits| bits | 1 << (code % 32));
                }
            }
            Ok(copy)
        });
        let copies: Vec<Buffer> = copies.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        entries[..last].par_chunks(MERGED_ENTRIES).enumerate().for_each(|(block, entries)| {
            for copy in &copies {
                for ([known, _], bits) in entries.iter().zip(&copy.host().typed_data::<u32>()[block * MERGED_ENTRIES..])
                {
                    known.store(known.load(Relaxed) | bits, Relaxed);
                }
            }
        });
        Ok(())
    }

    fn rank_on_cpu(&self) -> u64 {
        // SAFETY: nothing else refers to the entries yet.
        let entries =
            unsafe { std::slice::from_raw_parts_mut(self.entries.address() as *mut u64, self.entries.len() / 8) };
        let count = |entries: &[u64]| {
            vectorised(
                #[inline(always)]
                || entries.iter().map(|entry| u64::from(entry.count_ones())).sum(),
            )
        };
        let mut before: Vec<u64> = entries.par_chunks(morsel_len()).map(count).collect();
        let distinct = before.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total));
        entries.par_chunks_mut(morsel_len()).zip(before).for_each(|(entries, mut rank)| {
            vectorised(
                #[inline(always)]
                move || {
                    for entry in entries {
                        (*entry, rank) = (*entry | (rank << 32), rank + u64::from(entry.count_ones()));
                    }
                },
            );
        });
        distinct
    }

    fn fill_on_gpu(&self, gpu: &'static Gpu, codes: &Column) -> Result<()> {
        let rows = codes.len() as u64;
        let arguments = (values(codes).typed::<u64>(), rows, self.entries.typed::<u32>(), self.disorder.typed::<u32>());
        gpu.launch(Launch::per_thread("set_codes", rows), &(), arguments, |(), (codes, rows, entries, disorder)| {
            let is_ascending = gpu::Variable::new(true);
            gpu::for_each_thread(rows, |row| {
                let (code, previous) = (codes.load(row), codes.load(row.max(1) - 1));
                is_ascending.set(is_ascending.get() & (row.eq(0) | previous.lt(code)));
                code.ne(ABSENT).then(|| {
                    let (known, bit) = (entries.at(code / 32 * 2), bit(code));
                    (known.atomic_load() & bit).eq(0).then(|| {
                        known.atomic_or(bit);
                    });
                });
            });
            (!is_ascending.get()).then(|| disorder.at(0).raise_to(V::lit(1)));
        })
    }

    /// Gives the word that will hold the number of codes.
    fn rank_on_gpu(&self, gpu: &'static Gpu) -> Result<Buffer> {
        let len = self.entries.len() / 8;
        let (entries, count) = (self.entries.typed::<u32>(), len as u64);
        let bits = scan::Field { index: 0, of: 2, is_bitmap: true };
        let ranks = scan::exclusive_sum_of_field::<u32>(gpu, &self.entries, len, bits)?;
        let arguments = (entries, count, ranks.typed::<u64>());
        gpu.launch(Launch::per_thread("rank_codes", count), &(), arguments, |(), (entries, len, ranks)| {
            gpu::for_each_thread(len, |entry| entries.store(entry * 2 + 1, ranks.load(entry).cast::<u32>()));
        })?;
        Ok(ranks.slice(8 * len, 8))
    }
}

/// Sets the bits of the codes that `entries` has room for. Neighbours that share an entry share its atomic.
fn set_shared(entries: &[[AtomicU32; 2]], codes: &[u64]) {
    let set = |entry: u64, bits: u32| {
        if let Some([known, _]) = entries.get(entry as usize).filter(|[known, _]| bits & !known.load(Relaxed) != 0) {
            known.fetch_or(bits, Relaxed);
        }
    };
    let (mut entry, mut bits) = (ABSENT, 0);
    for (row, code) in codes.iter().enumerate() {
        if code / 32 != entry {
            let ahead = codes.get(row + LOOKAHEAD).map_or(0, |code| code / 32);
            prefetch(entries.as_ptr().wrapping_add(ahead as usize));
            set(entry, bits);
            (entry, bits) = (code / 32, 0);
        }
        bits |= 1 << (code % 32);
    }
    set(entry, bits);
}

/// Whether each code is there, and its rank or else [`ABSENT`].
pub fn search(builder: &mut Builder, entries: Source, code: Lane) -> [Lane; 2] {
    let len = builder.length(entries);
    let index = builder.map(row!(entry_of), &[code, len]);
    let entry = number(builder, entries, Some(index));
    [row!(is_set), row!(rank)].map(|function| builder.map(function, &[entry, code]))
}

#[inline(always)]
fn entry_of<M: Machine>(code: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    (code >> 5).min(len - 1)
}

#[inline(always)]
fn bit<M: Machine>(code: V<M, u64>) -> V<M, u32> {
    V::lit(1) << (code.cast::<u32>() & 31)
}

#[inline(always)]
fn is_set<M: Machine>(entry: V<M, u64>, code: V<M, u64>) -> V<M, bool> {
    (entry.cast::<u32>() & bit(code)).ne(0)
}

#[inline(always)]
fn rank<M: Machine>(entry: V<M, u64>, code: V<M, u64>) -> V<M, u64> {
    let within = (entry.cast::<u32>() & (bit(code) - 1)).count_ones();
    is_set(entry, code).select((entry >> 32) + within.cast::<u64>(), ABSENT)
}
