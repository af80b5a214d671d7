//! A GPU's quickest running sums of floats: those of one segment, which are finite and fit 128 bits.
//!
//! Each tile is summed in units of its own least exponent, so one pass finds both the totals and the column's range.
//! A thread then needs no record of its own, and no step asks where its window lies.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Float, Int, Number, SUBGROUP, Trace, Type, V, Wide, repeat, with_float};

use super::exact::sum_bits;
use super::frame::{BLOCK, Frame, pointer};
use super::job::Nulls;
use super::walk::{Job, store_nulls};
use crate::exact::{Format, Long};

const THREADS: u32 = 256;
const ROWS_PER_THREAD: u32 = 8;
const TILE: u64 = (THREADS * ROWS_PER_THREAD) as u64;
/// A tile's record is a sum and the biased exponent that it counts in.
const RECORD_WORDS: u64 = 3;
/// Each group that accumulates records reads all those before its own, so there must be few.
const MAX_ACCUMULATORS: u64 = 64;

impl Job {
    /// Stores each row's running sum if it can be done this way, and tells whether it could. It waits for the device.
    pub fn sum_by_tiles(&mut self, nulls: Nulls) -> Result<bool> {
        let (with, is_plain) = (self.with, !self.layout.segmented && matches!(nulls, Nulls::Never | Nulls::Own));
        let is_running = with.len > 0 && with.back >= with.len && with.lead == 0 && with.start == 0;
        match (self.device, self.layout.input) {
            (Device::Gpu(gpu), Some(element @ (Type::F32 | Type::F64))) if is_plain && is_running => {
                with_float!(element, F => self.sum_floats::<F>(gpu))
            }
            _ => Ok(false),
        }
    }

    fn sum_floats<F: Float>(&mut self, gpu: &'static Gpu) -> Result<bool> {
        let (tiles, format) = (self.with.len.div_ceil(TILE), Format::new::<F>());
        let (records, range) =
            (self.device.allocate((8 * RECORD_WORDS * tiles) as usize)?, self.device.allocate_zeroed(8)?);
        (self.with.totals, self.with.record_words) = (self.lend(&records), RECORD_WORDS);
        let launch = |name| Launch::per_group(name, THREADS, tiles);
        gpu.launch(launch("sum_up_tiles"), &(), (&*self, range.typed()), |(), (frame, range)| {
            sum_up::<F>(&frame, range)
        })?;
        let (found, starts) = (gpu.download(&range)?, self.accumulate_tiles(gpu, &range)?);
        let [inverted_least, greatest] = bytemuck::pod_read_unaligned::<[u32; 2]>(found.wait()?.host());
        let least = greatest.min(!inverted_least);
        // The sums must also be normal floats, or zero.
        let is_normal = least >= format.digits() && greatest + self.count_bits() <= 2 * format.bias();
        if !is_normal || sum_bits(format, [least, greatest], self.count_bits()) > u128::BITS {
            return Ok(false);
        }
        gpu.launch(launch("sum_by_tiles"), &(), (&*self, starts.typed(), least), |(), (frame, starts, least)| {
            sum_rows::<F>(&frame, starts, least);
        })?;
        Ok(true)
    }

    /// The sum before each tile, in units of the column's least exponent.
    fn accumulate_tiles(&self, gpu: &'static Gpu, range: &Buffer) -> Result<Buffer> {
        let (tiles, threads) = (self.with.len.div_ceil(TILE), gpu.target().group_threads);
        let (starts, each) = (
            self.device.allocate(16 * tiles as usize)?,
            tiles.div_ceil(MAX_ACCUMULATORS).next_multiple_of(threads.into()),
        );
        let launch = Launch::per_group("accumulate_tiles", threads, tiles.div_ceil(each));
        let arguments = (self, range.typed::<u32>(), (each, tiles.div_ceil(each)), starts.typed::<u64>());
        gpu.launch(launch, &(), arguments, |(), (frame, range, (each, groups), starts)| {
            let (least, thread, threads) = (!range.load(0), gpu::thread().cast::<u64>(), u64::from(gpu::threads()));
            let add = |sum: &Long<Trace, 2>, tile: Val<u64>| {
                let record = frame.record(tile);
                sum.add_shifted(V::lit(false), load(record), record.load(2).cast::<u32>() - least);
            };
            let scanner = Scanner::new();
            gpu::for_each_group(groups, |group| {
                let (carry, end) = (Long::zero(V::lit(2)), (group * each + each).min(tile_count(&frame)));
                let set_carry = |sum: Wide<Trace>| carry.set_words([sum.low, sum.high]);
                repeat(thread, group * each, threads, |tile| add(&carry, tile));
                set_carry(scanner.prefix_sum(carry.low_words()).1);
                repeat(group * each, end, threads, |first| {
                    let (own, tile) = (Long::zero(V::lit(2)), first + thread);
                    tile.lt(end).then(|| add(&own, tile));
                    gpu::barrier();
                    let (before, total) = scanner.prefix_sum(own.low_words());
                    tile.lt(end).then(|| store(starts.skip(tile * 2), carry.low_words() + before));
                    set_carry(carry.low_words() + total);
                });
                gpu::barrier();
            });
        })?;
        Ok(starts)
    }
}

fn tile_count(frame: &Frame<Trace>) -> Val<u64> {
    (frame.with.len + (TILE - 1)) / TILE
}

fn load(record: Global<u64>) -> Wide<Trace> {
    Wide { low: record.load(0), high: record.load(1) }
}

fn store(record: Global<u64>, sum: Wide<Trace>) {
    record.store(0, sum.low);
    record.store(1, sum.high);
}

/// How far each of a thread's rows is from its first, such that neighbouring threads touch neighbouring memory.
fn distances() -> impl Iterator<Item = u32> {
    (0..ROWS_PER_THREAD).map(|step| step * THREADS)
}

/// A thread's first row in a tile, and how many rows there are from that to the end of the tile.
fn share(frame: &Frame<Trace>, tile: Val<u64>) -> (Val<u64>, Val<i32>) {
    let len = (frame.with.len - tile * TILE).min(TILE).cast::<u32>();
    (tile * TILE + gpu::thread().cast::<u64>(), (len - gpu::thread()).cast())
}

/// A thread's values, with zero for a null and past the end.
fn values<F: Float>(frame: &Frame<Trace>, tile: Val<u64>) -> Vec<Val<F::Word>> {
    let ((first, left), zero) = (share(frame, tile), V::lit(F::Word::ZERO));
    let own = pointer::<Trace, F::Word>(frame.with.values).skip(first);
    let value = |distance: u32| {
        let load = || frame.is_valid(first + u64::from(distance)).select(own.load(u64::from(distance)), zero);
        left.gt(distance as i32).choose(load, || zero)
    };
    distances().map(value).collect()
}

/// A normal float or a zero, in units of the digits of those with the `least` biased exponent.
fn to_fixed<F: Float>(bits: Val<F::Word>, least: Val<u32>) -> Wide<Trace> {
    let exponent = (head::<F>(bits) >> head_shift::<F>()).cast::<u32>();
    let one = 1u64 << F::FRACTION_BITS;
    let digits = (bits.cast::<u64>() & (one - 1)) | (exponent.min(1).cast::<u64>() << F::FRACTION_BITS);
    let digits = (bits >> (F::Word::BITS - 1)).cast::<u32>().ne(0).select(-digits, digits);
    let (position, signed) = (exponent - least, digits.cast::<i64>());
    let (near, shifted) = (position.lt(64), digits << (position & 63));
    Wide { low: near.select(shifted, 0), high: near.select(((signed >> 1) >> (!position & 63)).cast(), shifted) }
}

/// The first bits of a float's magnitude, which start with its exponent.
fn head<F: Float>(bits: Val<F::Word>) -> Val<u32> {
    (bits >> (F::Word::BITS - 32)).cast::<u32>() & (u32::MAX >> 1)
}

fn head_shift<F: Float>() -> u32 {
    F::FRACTION_BITS + 32 - F::Word::BITS
}

/// The nearest float to `sum * 2^lowest_bit`, which must be normal or zero.
fn rounded<F: Float>(sum: Wide<Trace>, lowest_bit: Val<i32>) -> Val<F::Word> {
    let (head, dropped) = (Variable::new(sum.low), Variable::<u32>::new(0));
    (!sum.fits_i64()).then(|| {
        let spare = (sum.high ^ (sum.high.cast::<i64>() >> 63).cast()).leading_zeros() - 1;
        // Dropping bits rounds down, so a last bit that stands for them makes the conversion round as for the whole.
        head.set((sum.high << spare) | ((sum.low >> 1) >> (spare ^ 63)) | (sum.low << spare).ne(0).count::<u64>());
        dropped.set(V::lit(64) - spare);
    });
    let scale = head.get().eq(0).select(0, lowest_bit + dropped.get().cast::<i32>());
    head.get().cast::<i64>().cast::<F>().bits::<F::Word>() + (scale.cast::<F::Word>() << F::FRACTION_BITS)
}

/// Room for a group's prefix sums of 128 bits: each subgroup's total.
struct Scanner([Shared<u64>; 2]);

impl Scanner {
    fn new() -> Self {
        Self([(); 2].map(|()| Shared::new(gpu::threads() / SUBGROUP)))
    }

    /// [`gpu::group_prefix_sum`] of 128 bits. A barrier must come before the next.
    fn prefix_sum(&self, value: Wide<Trace>) -> (Wide<Trace>, Wide<Trace>) {
        let shuffle = |sum: Wide<Trace>, lane: Val<u32>| Wide {
            low: gpu::shuffle(sum.low, lane),
            high: gpu::shuffle(sum.high, lane),
        };
        let running = |value, lanes: u32| {
            (0..lanes.ilog2()).map(|step| 1 << step).fold(value, |sum: Wide<Trace>, distance: u32| {
                Wide::select(gpu::lane().ge(distance), sum + shuffle(sum, (gpu::lane() - distance) % SUBGROUP), sum)
            })
        };
        let (within, subgroups) = (running(value, SUBGROUP), gpu::threads() / SUBGROUP);
        gpu::lane().eq(SUBGROUP - 1).then(|| {
            self.0
                .iter()
                .zip([within.low, within.high])
                .for_each(|(words, word)| words.at(gpu::subgroup()).store(word));
        });
        gpu::barrier();
        let [low, high] = self.0.map(|words| words.at(gpu::lane() % subgroups).load());
        let totals = running(Wide { low, high }, subgroups);
        (
            shuffle(totals, gpu::subgroup()) - shuffle(within, V::lit(SUBGROUP - 1)) + within - value,
            shuffle(totals, V::lit(subgroups - 1)),
        )
    }
}

/// Fills the records, and raises `range` to the inverse of the least biased exponent but for zeros, and the greatest.
fn sum_up<F: Float>(frame: &Frame<Trace>, range: Global<u32>) {
    let subgroups = THREADS / SUBGROUP;
    let (maxima, scanner) = ([(); 2].map(|()| Shared::<u32>::new(subgroups)), Scanner::new());
    gpu::for_each_group(tile_count(frame), |tile| {
        let values = values::<F>(frame, tile);
        // Negated, a zero's head is the least, and any other's is greater the nearer it is to that.
        let heads = values.iter().map(|&bits| head::<F>(bits) | (bits << 1).cast::<u64>().ne(0).count::<u32>());
        let (nearest, greatest) = heads
            .fold((Val::lit(0), Val::lit(0)), |most: (Val<u32>, Val<u32>), head| (most.0.max(-head), most.1.max(head)));
        let inverted_least = nearest.eq(0).select(0, !(-nearest >> head_shift::<F>()));
        for (maxima, own) in maxima.iter().zip([inverted_least, greatest >> head_shift::<F>()]) {
            let maximum = gpu::subgroup_reduce(own, |a, b| a.max(b));
            gpu::lane().eq(0).then(|| maxima.at(gpu::subgroup()).store(maximum));
        }
        gpu::barrier();
        let extents = maxima.map(|maxima| (0..subgroups).fold(V::lit(0), |most, at| maxima.at(at).load().max(most)));
        let least = !extents[0];
        let sum = values.into_iter().fold(Wide::lit(0), |sum, bits| sum + to_fixed::<F>(bits, least));
        let (_, total) = scanner.prefix_sum(sum);
        gpu::thread().eq(0).then(|| {
            store(frame.record(tile), total);
            frame.record(tile).store(2, least.cast::<u64>());
            // Reading first would keep the whole group waiting for the answer.
            for (side, extent) in (0u64..).zip(extents) {
                range.at(side).atomic_max(extent);
            }
        });
    });
}

fn sum_rows<F: Float>(frame: &Frame<Trace>, starts: Global<u64>, least: Val<u32>) {
    // A gap after each thread's rows keeps the threads on different banks.
    let (staged, scanner) = (Shared::<F::Word>::new(THREADS * (ROWS_PER_THREAD + 1)), Scanner::new());
    let at = |distance: u32| {
        staged.at(gpu::thread() + gpu::thread() / ROWS_PER_THREAD + (distance + distance / ROWS_PER_THREAD))
    };
    let own = || (0..ROWS_PER_THREAD).map(|step| staged.at(gpu::thread() * (ROWS_PER_THREAD + 1) + step));
    let lowest_bit = Format::new::<F>().lowest_bit(least.cast());
    gpu::for_each_group(tile_count(frame), |turn| {
        // The last tiles that were summed up are still in the cache.
        let tile = tile_count(frame) - 1 - turn;
        let before_tile = load(starts.skip(tile * 2));
        distances().zip(values::<F>(frame, tile)).for_each(|(distance, bits)| at(distance).store(bits));
        gpu::barrier();
        let take_in = |sum: &mut Wide<Trace>, cell: gpu::Cell<F::Word>| {
            *sum = *sum + to_fixed::<F>(cell.load(), least);
            Some(*sum)
        };
        let within_thread: Vec<_> = own().scan(Wide::lit(0), take_in).collect();
        let before = before_tile + scanner.prefix_sum(within_thread[within_thread.len() - 1]).0;
        own().zip(within_thread).for_each(|(cell, within)| cell.store(rounded::<F>(before + within, lowest_bit)));
        gpu::barrier();
        let (first, left) = share(frame, tile);
        let results = pointer::<Trace, F::Word>(frame.with.results).skip(first);
        for distance in distances() {
            left.gt(distance as i32).then(|| results.store(u64::from(distance), at(distance).load()));
        }
        let block = tile * (TILE / BLOCK) + gpu::thread().cast::<u64>();
        (gpu::thread().lt((TILE / BLOCK) as u32) & block.lt(frame.blocks()))
            .then(|| store_nulls(frame, block, !frame.validity_from(block * BLOCK)));
    });
}
