//! A GPU's quickest running sums of floats: those of one segment, which are finite and fit 128 bits.
//!
//! Each tile is summed in units of its own least exponent, so one pass finds both the totals and the column's range.
//! A thread then needs no record of its own, and no step asks where its window lies.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Trace, V, Wide, repeat, with_width};

use super::exact::{extents, sum_bits};
use super::frame::{BLOCK, Frame, pointer};
use super::job::Nulls;
use super::walk::{Job, store_nulls};
use crate::exact::{Format, Long};

const THREADS: u32 = 256;
const ROWS_PER_THREAD: u32 = 8;
const TILE: u64 = (THREADS * ROWS_PER_THREAD) as u64;
/// A tile's record is a sum and the biased exponent that it counts in.
const RECORD_WORDS: u64 = 3;

type Sum = Long<Trace, 2>;

impl Job {
    /// Stores each row's running sum if it can be done this way, and tells whether it could. It waits for the device.
    pub fn sum_by_tiles(&mut self, format: Format, nulls: Nulls) -> Result<bool> {
        let (with, is_plain) = (self.with, !self.layout.segmented && matches!(nulls, Nulls::Never | Nulls::Own));
        let Device::Gpu(gpu) = self.device else { return Ok(false) };
        if !is_plain || with.len == 0 || with.back < with.len || with.lead > 0 || with.start != 0 {
            return Ok(false);
        }
        let tiles = with.len.div_ceil(TILE);
        let (records, range) =
            (self.device.allocate((8 * RECORD_WORDS * tiles) as usize)?, self.device.allocate_zeroed(8)?);
        (self.with.totals, self.with.record_words) = (self.lend(&records), RECORD_WORDS);
        let launch = |name| Launch::per_group(name, THREADS, tiles);
        gpu.launch(launch("sum_up_tiles"), &format, (&*self, range.typed()), |&format, (frame, range)| {
            sum_up(&frame, format, range);
        })?;
        let found = gpu.download(&range)?;
        self.accumulate_tiles(gpu, &range)?;
        let [inverted_least, greatest] = bytemuck::pod_read_unaligned::<[u32; 2]>(found.wait()?.host());
        let least = greatest.min(!inverted_least);
        if greatest == u32::MAX || sum_bits(format, [least, greatest], self.count_bits()) > u128::BITS {
            return Ok(false);
        }
        gpu.launch(launch("sum_by_tiles"), &format, (&*self, least), |&format, (frame, least)| {
            sum_rows(&frame, format, least)
        })?;
        Ok(true)
    }

    /// Replaces each record by the sum of those before it, in units of the column's least exponent.
    fn accumulate_tiles(&self, gpu: &'static Gpu, range: &Buffer) -> Result<()> {
        let launch = Launch::per_group("accumulate_tiles", gpu.target().group_threads, 1);
        gpu.launch(launch, &(), (self, range.typed::<u32>()), |(), (frame, range)| {
            let (least, tiles, threads) = (!range.load(0), tiles(&frame), u64::from(gpu::threads()));
            let (sum, first) = (Sum::zero(V::lit(2)), gpu::thread().cast::<u64>() * (tiles / threads + 1));
            let end = (first + tiles / threads + 1).min(tiles);
            let add = |record: Global<u64>| {
                sum.add_shifted(V::lit(false), load(record), record.load(2).cast::<u32>() - least)
            };
            repeat(first, end, 1, |tile| add(frame.record(tile)));
            let (before, _) = prefix_sum(sum.low_words());
            sum.set_words([before.low, before.high]);
            repeat(first, end, 1, |tile| {
                let before = sum.low_words();
                add(frame.record(tile));
                store(frame.record(tile), before);
            });
        })
    }
}

fn tiles(frame: &Frame<Trace>) -> Val<u64> {
    (frame.with.len + (TILE - 1)) / TILE
}

fn load(record: Global<u64>) -> Wide<Trace> {
    Wide { low: record.load(0), high: record.load(1) }
}

fn store(record: Global<u64>, sum: Wide<Trace>) {
    record.store(0, sum.low);
    record.store(1, sum.high);
}

/// This thread's places in a tile, such that neighbouring threads touch neighbouring memory.
fn striped() -> impl Iterator<Item = Val<u32>> {
    (0..ROWS_PER_THREAD).map(|step| gpu::thread() + step * THREADS)
}

/// The values at those places, with zero for a null and past the end.
fn values(frame: &Frame<Trace>, tile: Val<u64>) -> Vec<Val<u64>> {
    let left = (frame.with.len - tile * TILE).min(TILE).cast::<u32>();
    let value = |place: Val<u32>| {
        let row = tile * TILE + place.cast::<u64>();
        place.lt(left).choose(|| frame.is_valid(row).select(frame.word(row), 0), || V::lit(0))
    };
    striped().map(value).collect()
}

fn add(sum: &Sum, format: Format, word: Val<u64>, least: Val<u32>) {
    let float = format.unpack(word);
    sum.add_shifted(float.is_negative, Wide::from_u64(float.digits), float.exponent.cast::<u32>() - least);
}

/// [`gpu::group_prefix_sum`] of 128 bits. The low word goes in halves, which leaves room for its carries.
fn prefix_sum(value: Wide<Trace>) -> (Wide<Trace>, Wide<Trace>) {
    let [low, middle, high] = [value.low & 0xffff_ffff, value.low >> 32, value.high].map(gpu::group_prefix_sum);
    let join = |low, middle: Val<u64>, high| Wide { low, high } + Wide { low: middle << 32, high: middle >> 32 };
    (join(low.0, middle.0, high.0), join(low.1, middle.1, high.1))
}

/// Fills the records. It raises `range` to the [`extents`] of the values, or to all ones if one is not finite.
fn sum_up(frame: &Frame<Trace>, format: Format, range: Global<u32>) {
    let subgroups = THREADS / SUBGROUP;
    let shared = Shared::<u32>::new(2 * subgroups);
    gpu::for_each_group(tiles(frame), |tile| {
        let (words, own) = (values(frame, tile), [(); 2].map(|()| Variable::<u32>::new(0)));
        for &word in &words {
            let (inverted_least, greatest) = extents(format, word);
            own[0].set(own[0].get().max(inverted_least));
            own[1].set(own[1].get().max(format.unpack(word).is_special.select(u32::MAX, greatest)));
        }
        for (side, own) in (0..).zip(&own) {
            let maximum = gpu::subgroup_reduce(own.get(), |a, b| a.max(b));
            gpu::lane().eq(0).then(|| shared.at(gpu::subgroup() + side * subgroups).store(maximum));
        }
        gpu::barrier();
        let maxima = [0, subgroups]
            .map(|first| (first..first + subgroups).fold(V::lit(0), |most, at| shared.at(at).load().max(most)));
        let sum = Sum::zero(V::lit(2));
        words.into_iter().for_each(|word| add(&sum, format, word, !maxima[0]));
        let (_, total) = prefix_sum(sum.low_words());
        gpu::thread().eq(0).then(|| {
            store(frame.record(tile), total);
            frame.record(tile).store(2, (!maxima[0]).cast::<u64>());
            (0..).zip(maxima).for_each(|(side, maximum): (u64, _)| range.at(side).raise_to(maximum));
        });
    });
}

fn sum_rows(frame: &Frame<Trace>, format: Format, least: Val<u32>) {
    // A gap after each thread's rows keeps the threads on different banks.
    let staged = Shared::<u64>::new(THREADS * (ROWS_PER_THREAD + 1));
    let at = |place: Val<u32>| staged.at(place + place / ROWS_PER_THREAD);
    let own = || (0..ROWS_PER_THREAD).map(|step| staged.at(gpu::thread() * (ROWS_PER_THREAD + 1) + step));
    gpu::for_each_group(tiles(frame), |tile| {
        let before_tile = load(frame.record(tile));
        striped().zip(values(frame, tile)).for_each(|(place, word)| at(place).store(word));
        gpu::barrier();
        let sum = Sum::zero(V::lit(2));
        let take_in = |cell: gpu::Cell<u64>| {
            add(&sum, format, cell.load(), least);
            sum.low_words()
        };
        let within_thread: Vec<_> = own().map(take_in).collect();
        let before = before_tile + prefix_sum(sum.low_words()).0;
        for (cell, within) in own().zip(within_thread) {
            let (total, magnitude) = (before + within, (before + within).abs());
            sum.set_words([magnitude.low, magnitude.high]);
            let leading = sum.leading(format.lowest_bit(least.cast()));
            cell.store(
                format.with_sign(leading.digits.high.eq(0).select(0, format.round(leading)), total.is_negative()),
            );
        }
        gpu::barrier();
        let output = frame.layout.output.expect("there is room for the results");
        for (place, row) in striped().map(|place| (place, tile * TILE + place.cast::<u64>())) {
            row.lt(frame.with.len).then(|| {
                with_width!(output, T => pointer(frame.with.results).store(row, at(place).load().cast::<T>()));
            });
        }
        let block = tile * (TILE / BLOCK) + gpu::thread().cast::<u64>();
        (gpu::thread().lt((TILE / BLOCK) as u32) & block.lt(frame.blocks()))
            .then(|| store_nulls(frame, block, !frame.validity_from(block * BLOCK)));
    });
}
