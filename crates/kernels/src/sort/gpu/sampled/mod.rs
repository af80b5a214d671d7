//! A sample sort, for keys of one wide word.
//!
//! Splitters from a sorted sample cut the rows into buckets of about equal size, up to 256 ways a pass, until each fits
//! a group's shared memory, where it is finished. So 100M rows take three passes, whatever their keys. Every comparison
//! ends with a [tag](items::Item::tag), so no pass need be stable and equal keys are cut like any others. Buckets have
//! room to spare instead of being counted first. If one overflows all the same, the caller must sort another way.

mod finish;
mod items;
mod split;

use std::ops::Range;
use std::sync::Arc;

use items::{Items, Source};
use split::Buckets;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Gpu, Result};

use super::is_narrow;
use super::ties::is_clear;
use crate::gpu::Inputs;
use crate::program::{Builder, Lane, Program};
use crate::scan::exclusive_sum;
use crate::stress;

/// A radix sort of this many bits takes as few passes.
const NARROW_BITS: u32 = 24;
/// The last buckets are half empty. With row numbers they would take more memory than all else, so they are made in
/// this many turns, which costs 5% of the time.
const TURNS: usize = 3;

/// A program that gives each row a word.
pub struct Words {
    program: Arc<Program>,
    lane: Lane,
    bits: u32,
}

/// What a sort returns.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Wanted {
    Words,
    Rows,
    Both,
}

/// The words and the row numbers in order, as `u64`s. A buffer that was not wanted is empty.
pub struct Sorted {
    pub words: Buffer,
    pub rows: Buffer,
}

impl Words {
    /// A lane of `u64`s below `2^bits`, if they are wide enough for this sort to be the quickest.
    pub fn new(builder: &Builder, lane: Lane, bits: u32) -> Option<Self> {
        (bits > NARROW_BITS).then(|| Self { program: Arc::new(builder.without_effects().finish([lane])), lane, bits })
    }

    /// Sorts the rows of `inputs`, unless they are too many or a bucket overflows. It waits for the device.
    pub fn sort(&self, gpu: &'static Gpu, inputs: &[Column], wanted: Wanted) -> Result<Option<Sorted>> {
        let len = inputs[0].len();
        if len == 0 || !is_narrow(len) {
            return Ok(None);
        }
        let (greatest, overflowed) = (u64::MAX >> (64 - self.bits), Device::Gpu(gpu).allocate_zeroed(4)?);
        let sort = Sort { gpu, rows: len, greatest, has_rows: wanted != Wanted::Words, overflowed };
        let mut source = Source::Computed(Box::new(Inputs::new(&self.program, inputs, len, gpu)?), self.lane);
        // Computing the words while splitting saves a pass, and costs one more large kernel for each type of key.
        if len < stress::size(2 << 20, 5000) {
            source = Source::Stored(sort.sample(&source, len, len)?);
        }
        let sorted = sort.run(source, len, wanted)?;
        Ok(is_clear(gpu, &sort.overflowed)?.then_some(sorted))
    }
}

/// What the steps of one sort share, those that sort its samples included.
struct Sort {
    gpu: &'static Gpu,
    /// How many there are in all, of which a sample has some.
    rows: usize,
    /// No word is greater.
    greatest: u64,
    has_rows: bool,
    /// A `u32` that is set once any items are lost. Later steps then move junk, but stay within their buffers.
    overflowed: Buffer,
}

impl Sort {
    fn run(&self, mut source: Source, len: usize, wanted: Wanted) -> Result<Sorted> {
        let Some(plan) = Plan::new(len, finish::capacity(self.gpu.target())) else {
            let (Source::Stored(items), sorted) = (source, self.allocate_sorted(len, wanted)?) else {
                unreachable!("few rows are stored first")
            };
            self.finish(&items, len, None, &sorted)?;
            return Ok(sorted);
        };
        let sample = Source::Stored(self.sample(&source, len, plan.sample_len)?);
        let sample = self.run(sample, plan.sample_len, if self.has_rows { Wanted::Both } else { Wanted::Words })?;
        let mut parents = None;
        for count in (1..plan.passes).map(|pass| plan.fan.pow(pass)) {
            let children = Buckets::new(self, &sample, &plan, count)?;
            source = Source::Stored(self.split(&source, len, parents.as_ref(), &children)?);
            parents = Some(children);
        }
        let buckets = Buckets::new(self, &sample, &plan, plan.buckets())?;
        let finish = |items: &Items, own: Range<usize>, sorted: &Sorted| {
            let starts = exclusive_sum(self.gpu, &buckets.lens, own.end)?.slice(8 * own.start, 8 * own.len());
            self.finish(items, len, Some((&buckets.part(own), &starts)), sorted)
        };
        let takes_turns = self.has_rows && len == self.rows;
        if let (Source::Stored(items), Some(parents), true) = (&source, &parents, takes_turns) {
            let (sorted, each) = (self.allocate_sorted(len, wanted)?, parents.count.div_ceil(TURNS));
            // Metal frees nothing until the next wait, so the turns share their room.
            let moved = self.allocate_items(each * plan.fan * buckets.stride)?;
            for own in (0..parents.count).step_by(each).map(|first| first..parents.count.min(first + each)) {
                let source = Source::Stored(items.skip(own.start * parents.stride));
                let children = own.start * plan.fan..own.end * plan.fan;
                self.split_into(&source, len, Some(&parents.part(own)), &buckets.part(children.clone()), &moved)?;
                finish(&moved, children, &sorted)?;
            }
            return Ok(sorted);
        }
        let items = self.split(&source, len, parents.as_ref(), &buckets)?;
        drop(source);
        let sorted = self.allocate_sorted(len, wanted)?;
        finish(&items, 0..buckets.count, &sorted)?;
        Ok(sorted)
    }

    fn allocate_sorted(&self, len: usize, wanted: Wanted) -> Result<Sorted> {
        let unless = |other| self.allocate(if wanted == other { 0 } else { 8 * len });
        Ok(Sorted { words: unless(Wanted::Rows)?, rows: unless(Wanted::Words)? })
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Device::Gpu(self.gpu).allocate(bytes)
    }

    fn allocate_items(&self, len: usize) -> Result<Items> {
        Ok(Items { words: self.allocate(8 * len)?, rows: self.has_rows.then(|| self.allocate(4 * len)).transpose()? })
    }
}

/// How some rows are cut.
struct Plan {
    len: usize,
    passes: u32,
    /// The buckets that each pass makes of one.
    fan: usize,
    sample_len: usize,
    /// The most rows that one of the last buckets may hold.
    capacity: usize,
}

impl Plan {
    /// `None` if the rows fit one bucket.
    fn new(len: usize, capacity: usize) -> Option<Self> {
        let (capacity, samples_per_bucket) = (stress::size(capacity, 600), stress::size(64, 32));
        let buckets = (len as f64 * headroom(samples_per_bucket) / capacity as f64).ceil() as usize;
        let fans = |passes| (2..=stress::size(split::MAX_FAN as usize, 5)).map(move |fan| (passes, fan));
        let (passes, fan) = (1..).flat_map(fans).find(|&(passes, fan)| fan.pow(passes) >= buckets)?;
        (len > capacity).then_some(Self {
            len,
            passes,
            fan,
            sample_len: fan.pow(passes) * samples_per_bucket,
            capacity,
        })
    }

    fn buckets(&self) -> usize {
        self.fan.pow(self.passes)
    }

    /// The room in each of `count` buckets.
    fn room(&self, count: usize) -> usize {
        if count == self.buckets() {
            return self.capacity;
        }
        (self.len as f64 / count as f64 * headroom(self.sample_len / count)) as usize
    }
}

/// How many times the mean a bucket of this many samples may hold. Its size has a gamma distribution, which passes that
/// less than once in 10^8 times.
fn headroom(samples: usize) -> f64 {
    1.0 + stress::size(6, 2) as f64 / (samples as f64).sqrt() + 12.0 / samples as f64
}
