//! A hash table from codes to their first rows, in buckets of one cache line.
//!
//! A search compares a whole bucket without a branch, and seldom needs a second. A slot is claimed through its 32-bit
//! row, so building needs no wider atomics and no waiting.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Variable};
use twinarrow_ir::{Machine, Native, Ptr, V, Var, repeat_while};

use super::ABSENT;
use super::columns::{Pair, last_words, shared, values};
use crate::cpu::simd::{prefetch, vectorised};
use crate::cpu::workers::{morsel, morsel_count, share};
use crate::primitives::{GOLDEN, is_below};
use crate::program::{Builder, Lane, MAX_LANES, Source};
use crate::{row, stress};

const SLOTS: u64 = 5;
/// A bucket's size, and the places of its fields, in `u32`s.
const WIDTH: u64 = 16;
const ROWS: u64 = 2 * SLOTS;
const HAS_SPILLED: u64 = 3 * SLOTS;
/// How many rows ahead a thread fetches its buckets.
const LOOKAHEAD: usize = 24;

/// Slots fill in order, and rows are stored inverted, so that an empty slot is zero and the first row is the greatest.
#[repr(C)]
struct Bucket {
    codes: [AtomicU64; SLOTS as usize],
    rows: [AtomicU32; SLOTS as usize],
    /// Whether some code had to go on to the next bucket.
    has_spilled: AtomicU32,
}

pub struct Table {
    /// One more than are in use. The last stays empty, for searches that have nothing to find.
    buckets: Buffer,
    /// A word that is zero unless some code came twice.
    repeats: Buffer,
}

impl Table {
    /// The table of the `codes` that are not absent, of which there are `count`.
    pub fn new(codes: &Column, count: usize) -> Result<Self> {
        let device = codes.device();
        // With two codes to a bucket, under 2% of buckets spill.
        let bytes = (count / stress::size(2, 4) + 2) * size_of::<Bucket>();
        let buffer = device.allocate_zeroed(bytes + size_of::<Bucket>())?;
        let buckets = buffer.slice(buffer.address().wrapping_neg() as usize % size_of::<Bucket>(), bytes);
        let table = Self { buckets, repeats: device.allocate_zeroed(8)? };
        match device {
            Device::Cpu => table.fill_on_cpu(values(codes).host().typed_data()),
            Device::Gpu(gpu) => table.fill_on_gpu(gpu, codes)?,
        }
        Ok(table)
    }

    pub fn column(&self) -> Result<Column> {
        Column::from_buffer(DataType::UInt32, self.buckets.len() / 4, self.buckets.clone())
    }

    /// It waits for the device.
    pub fn has_repeats(&self) -> Result<bool> {
        Ok(last_words([self.repeats.clone()])? != [0])
    }

    fn fill_on_cpu(&self, codes: &[u64]) {
        // SAFETY: the buffers are fresh, and zero is `false`.
        let (buckets, repeats) = unsafe { (shared::<Bucket>(&self.buckets), &shared::<AtomicBool>(&self.repeats)[0]) };
        let (buckets, is_mixed) = (&buckets[..buckets.len() - 1], !stress::has_constant_hash());
        let in_use = V::<Native, u64>::lit(buckets.len() as u64);
        let home = |code: u64| if is_mixed { home(V::lit(code), in_use).get() as usize } else { 0 };
        share(morsel_count(codes.len()), |parts| {
            let mut has_repeats = false;
            for row in parts.flat_map(|part| morsel(part, codes.len())) {
                prefetch(&buckets[codes.get(row + LOOKAHEAD).map_or(0, |&code| home(code))]);
                if codes[row] != ABSENT {
                    has_repeats |= !insert(buckets, home(codes[row]), codes, row);
                }
            }
            repeats.fetch_or(has_repeats, Relaxed);
        });
    }

    fn fill_on_gpu(&self, gpu: &'static Gpu, codes: &Column) -> Result<()> {
        let (rows, in_use) = (codes.len() as u64, (self.buckets.len() / size_of::<Bucket>() - 1) as u64);
        let arguments =
            ((values(codes).typed::<u64>(), rows), (self.buckets.typed::<u32>(), in_use), self.repeats.typed::<u32>());
        let launch = Launch::per_thread("insert_codes", rows);
        gpu.launch(launch, &stress::has_constant_hash(), arguments, |&is_constant, (codes, table, repeats)| {
            let ((codes, rows), (buckets, in_use), has_repeats) = (codes, table, Variable::new(false));
            gpu::for_each_thread(rows, |row| {
                let (code, own) = (codes.load(row), !row.cast::<u32>());
                let bucket = Variable::new(if is_constant { V::lit(0) } else { home(code, in_use) });
                let (slot, is_done) = (Variable::<u64>::new(0), Variable::new(code.eq(ABSENT)));
                let attempt = || {
                    let cells = buckets.skip(bucket.get() * WIDTH);
                    let cell = cells.at(slot.get() + ROWS);
                    let seen = cell.atomic_load();
                    let holder = seen.eq(0).choose(|| cell.compare_exchange(0, own), || seen);
                    let claim = || {
                        cells.cast::<u64>().store(slot.get(), code);
                        V::lit(true)
                    };
                    // The holder's code may not be in the slot yet, but it is in the input.
                    let share = || {
                        let is_same = codes.load((!holder).cast::<u64>()).eq(code);
                        is_same.then(|| cell.raise_to(own));
                        has_repeats.set(has_repeats.get() | is_same);
                        is_same
                    };
                    is_done.set(holder.eq(0).choose(claim, share));
                    slot.set(slot.get() + 1);
                    (slot.get().eq(SLOTS) & !is_done.get()).then(|| {
                        cells.at(HAS_SPILLED).raise_to(V::lit(1));
                        slot.set(0);
                        bucket.set(next(bucket.get(), in_use));
                    });
                };
                repeat_while(|| !is_done.get(), attempt);
            });
            has_repeats.get().then(|| repeats.at(0).raise_to(V::lit(1)));
        })
    }
}

/// Says whether the row's code is new.
#[inline(always)]
fn insert(buckets: &[Bucket], mut at: usize, codes: &[u64], row: usize) -> bool {
    let (code, own) = (codes[row], !(row as u32));
    loop {
        let bucket = &buckets[at];
        for (stored, cell) in bucket.codes.iter().zip(&bucket.rows) {
            let holder = match cell.load(Relaxed) {
                0 => cell.compare_exchange(0, own, Relaxed, Relaxed).unwrap_or_else(|holder| holder),
                holder => holder,
            };
            if holder == 0 {
                stored.store(code, Relaxed);
                return true;
            }
            // The holder's code may not be in the slot yet, but it is in the input.
            let stored = stored.load(Relaxed);
            if code == if stored == 0 { codes[!holder as usize] } else { stored } {
                if holder < own {
                    cell.fetch_max(own, Relaxed);
                }
                return false;
            }
        }
        bucket.has_spilled.store(1, Relaxed);
        at = if at + 1 == buckets.len() { 0 } else { at + 1 };
    }
}

/// Whether each code is there, and its first row or else [`ABSENT`].
pub fn search(builder: &mut Builder, table: Source, code: Lane) -> [Lane; 2] {
    let (buckets, len) = (builder.address(table), builder.length(table));
    let first = match stress::has_constant_hash() {
        true => builder.constant(0u64),
        false => builder.map(row!(first_bucket), &[code, len]),
    };
    let row = builder.map(row!(find).by_tiles(find_all), &[buckets, len, first, code]);
    let absent = builder.constant(ABSENT);
    [builder.map(row!(is_below), &[row, absent]), row]
}

#[inline(always)]
fn home<M: Machine>(code: V<M, u64>, in_use: V<M, u64>) -> V<M, u64> {
    let mixed = (code ^ (code >> 32)) * GOLDEN;
    let mixed = (mixed ^ (mixed >> 29)) * 0xbf58_476d_1ce4_e5b9;
    ((mixed >> 32) * (in_use & 0xffff_ffff)) >> 32
}

#[inline(always)]
fn next<M: Machine>(bucket: V<M, u64>, in_use: V<M, u64>) -> V<M, u64> {
    (bucket + 1).eq(in_use).select(0, bucket + 1)
}

#[inline(always)]
fn first_bucket<M: Machine>(code: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    let in_use = len / WIDTH - 1;
    code.eq(ABSENT).select(in_use, home(code, in_use))
}

/// Searches while the buckets of later rows are on their way.
fn find_all(&[buckets, len, first, codes, ..]: &[&[u64]; MAX_LANES], rows: &mut [u64]) {
    let table = (V::lit(buckets[0]), V::lit(len[0]));
    let fetch = |&bucket: &u64| prefetch((buckets[0] as *const Bucket).wrapping_add(bucket as usize));
    first.iter().take(LOOKAHEAD).for_each(fetch);
    vectorised(
        #[inline(always)]
        || {
            for (at, ((row, &bucket), &code)) in rows.iter_mut().zip(first).zip(codes).enumerate() {
                first.get(at + LOOKAHEAD).into_iter().for_each(fetch);
                *row = find::<Native>(table, V::lit(bucket), V::lit(code)).get();
            }
        },
    );
}

#[inline(always)]
fn find<M: Machine>((buckets, len): Pair<M>, first: V<M, u64>, code: V<M, u64>) -> V<M, u64> {
    let (in_use, bucket, stored) = (len / WIDTH - 1, Var::new(first), Var::<M, u32>::new(0));
    repeat_while(
        #[inline(always)]
        || {
            // SAFETY: the bucket is in the table.
            let cells = unsafe { Ptr::<M, u32>::new(buckets) }.skip(bucket.get() * WIDTH);
            // The first slot with the code wins, since an empty one reads as code zero.
            let mut slot = V::lit(SLOTS);
            for candidate in (0..SLOTS).rev() {
                slot = cells.cast::<u64>().load(candidate).eq(code).select(candidate, slot);
            }
            // Past the last row is the flag.
            let cell = cells.load(slot + ROWS);
            stored.set(slot.eq(SLOTS).select(0, cell));
            (cell ^ stored.get()).ne(0)
        },
        #[inline(always)]
        || bucket.set(next(bucket.get(), in_use)),
    );
    stored.get().eq(0).select(ABSENT, (!stored.get()).cast::<u64>())
}
