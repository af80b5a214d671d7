//! A radix sort from the least significant digit, on 32 bits of the keys at a time.
//!
//! Groups cannot wait for one another, so a pass counts each segment's digits, scans the counts, and then scatters.
//! The scatter orders each tile in shared memory first, so that neighbouring threads write neighbouring places.
//! `R` is the type of the row numbers between passes.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Int, SUBGROUP, Target, Type, V, repeat, with_width};

use crate::scan::exclusive_sum;
use crate::sort::parts::Part;
use crate::stress;

const DIGIT_BITS: u32 = 8;
const DIGITS: u32 = 1 << DIGIT_BITS;
/// A thread looks after each digit.
const THREADS: u32 = DIGITS;
const SUBGROUPS: u32 = THREADS / SUBGROUP;
/// More would cost so many registers that too few groups run at once.
const MAX_ITEMS_PER_THREAD: u32 = 16;
/// While a segment is one tile, groups that run together write side by side, and the cache joins their pieces into
/// whole lines. With three tiles each, a scatter on an H100 took 40% longer.
const MAX_SEGMENTS: usize = 1 << 16;

/// Up to 32 bits of a word.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    words: &'a Buffer,
    shift: u32,
    bits: u32,
}

impl<'a> Slice<'a> {
    /// The slices of the words before any string, most significant first.
    pub fn leading(parts: &'a [Part]) -> Vec<Self> {
        let mut slices = Vec::new();
        for part in parts {
            let &Part::Word { ref words, bits } = part else { break };
            let shift = bits.saturating_sub(32);
            slices.push(Self { words, shift, bits: bits - shift });
            slices.extend((shift > 0).then_some(Self { words, shift: 0, bits: shift }));
        }
        slices
    }
}

/// The row numbers as `u64`s in the order of `slices`, if there are any.
pub fn sort<R: Int>(gpu: &'static Gpu, slices: &[Slice], len: usize) -> Result<Option<Buffer>> {
    slices.iter().enumerate().try_rfold(None, |rows, (index, &slice)| {
        let row_type = if index == 0 { Type::U64 } else { R::TYPE };
        Ok(Some(sort_slice::<R>(gpu, slice, rows, len, Output { keys: false, row_type })?.1))
    })
}

/// The values of `slice` in order, as `u32`s, and their row numbers.
pub fn sort_with_keys<R: Int>(gpu: &'static Gpu, slice: Slice, len: usize) -> Result<(Buffer, Buffer)> {
    sort_slice::<R>(gpu, slice, None, len, Output { keys: true, row_type: R::TYPE })
}

/// Sorts `u32` keys below `2^bits`, each of which carries another `u32` with it.
pub fn sort_carrying(
    gpu: &'static Gpu,
    keys: Buffer,
    bits: u32,
    carried: Buffer,
    len: usize,
) -> Result<(Buffer, Buffer)> {
    sort_keys::<u32>(gpu, (keys, bits), None, Some(carried), len, Output { keys: true, row_type: Type::U32 })
}

/// What a pass writes.
#[derive(Clone, Copy, Hash)]
struct Output {
    keys: bool,
    row_type: Type,
}

/// Reorders `rows`, or the rows as they come, by `slice`. Returns the keys, if `last` asks for them, and the rows.
fn sort_slice<R: Int>(
    gpu: &'static Gpu,
    slice: Slice,
    rows: Option<Buffer>,
    len: usize,
    last: Output,
) -> Result<(Buffer, Buffer)> {
    sort_keys::<R>(gpu, (Device::Gpu(gpu).allocate(4 * len)?, slice.bits), Some(slice), rows, len, last)
}

/// [`sort_slice`] by `keys`, which are yet to be filled if there is a slice to cut them from.
fn sort_keys<R: Int>(
    gpu: &'static Gpu,
    (mut keys, bits): (Buffer, u32),
    slice: Option<Slice>,
    mut rows: Option<Buffer>,
    len: usize,
    last: Output,
) -> Result<(Buffer, Buffer)> {
    let allocate = |bytes| Device::Gpu(gpu).allocate(bytes);
    let tile = u64::from(THREADS * items_per_thread::<R>(gpu.target()));
    let segment_len = (len as u64).div_ceil(stress::size(MAX_SEGMENTS, 3) as u64).next_multiple_of(tile);
    let segments = (len as u64).div_ceil(segment_len);
    let counts_len = DIGITS as usize * segments as usize;
    let counts = allocate(4 * counts_len)?;
    for shift in (0..bits).step_by(DIGIT_BITS as usize) {
        let pass = (len as u64, segment_len, segments, shift);
        let known_rows = rows.as_ref().map(Buffer::typed::<R>);
        let source = slice.filter(|_| shift == 0).map(|slice| (slice.words.typed(), slice.shift, known_rows));
        gpu.launch(
            Launch::per_group("count_digits", THREADS, segments),
            &R::TYPE,
            (pass, source, keys.typed(), counts.typed()),
            |_, (pass, source, keys, counts)| count(Pass::new::<R>(pass), source, keys, counts),
        )?;
        let starts = exclusive_sum(gpu, &counts, counts_len)?;
        let output = if shift + DIGIT_BITS < bits { Output { keys: true, row_type: R::TYPE } } else { last };
        let moved_keys = allocate(if output.keys { 4 * len } else { 0 })?;
        let moved_rows = allocate(output.row_type.bytes() * len)?;
        gpu.launch(
            Launch::per_group("scatter_digits", THREADS, segments),
            &(output, R::TYPE),
            (pass, starts.typed(), (keys.typed(), known_rows), (moved_keys.typed(), &moved_rows)),
            |&(output, _), (pass, starts, from, to)| scatter(Pass::new::<R>(pass), starts, from, to, output),
        )?;
        (keys, rows) = (moved_keys, Some(moved_rows));
    }
    Ok((keys, rows.expect("a slice has at least one digit")))
}

/// As many as the scatter can stage beside its counters, its offsets and the totals of its prefix sum.
fn items_per_thread<R: Int>(target: Target) -> u32 {
    let bookkeeping = 4 * SUBGROUPS * DIGITS + 8 * DIGITS + 64;
    ((target.shared_bytes - bookkeeping) / (THREADS * (4 + R::BITS / 8))).min(MAX_ITEMS_PER_THREAD)
}

#[derive(Clone, Copy)]
struct Pass {
    len: Val<u64>,
    segment_len: Val<u64>,
    segments: Val<u64>,
    shift: Val<u32>,
    items_per_thread: u32,
}

impl Pass {
    fn new<R: Int>((len, segment_len, segments, shift): (Val<u64>, Val<u64>, Val<u64>, Val<u32>)) -> Self {
        Self { len, segment_len, segments, shift, items_per_thread: items_per_thread::<R>(gpu::target()) }
    }

    fn digit(self, key: Val<u32>) -> Val<u32> {
        (key >> self.shift) & (DIGITS - 1)
    }

    /// Where this thread's digit of a segment is among the counts.
    fn count_index(self, segment: Val<u64>) -> Val<u64> {
        gpu::thread().cast::<u64>() * self.segments + segment
    }

    /// Visits the start and length of each tile in a segment.
    fn for_each_tile(self, segment: Val<u64>, mut body: impl FnMut(Val<u64>, Val<u32>)) {
        let (start, tile) = (segment * self.segment_len, u64::from(THREADS * self.items_per_thread));
        let end = (start + self.segment_len).min(self.len);
        repeat(start, end, tile, |start| body(start, (end - start).min(tile).cast()));
    }

    /// This thread's share of a tile to read. A subgroup takes consecutive items, a row of lanes at a time.
    fn incoming(self, start: Val<u64>, len: Val<u32>) -> Share {
        let first = gpu::subgroup() * (SUBGROUP * self.items_per_thread) + gpu::lane();
        Share { first: start + first.cast::<u64>(), left: (len - first).cast(), step: SUBGROUP, pass: self }
    }

    /// This thread's share of a tile to write, counted from the start of the tile.
    fn outgoing(self, len: Val<u32>) -> Share {
        Share { first: gpu::thread().cast(), left: (len - gpu::thread()).cast(), step: THREADS, pass: self }
    }
}

/// Items at constant distances from a thread's first, which therefore take no registers to address.
#[derive(Clone, Copy)]
struct Share {
    first: Val<u64>,
    /// From the first item to the end of the tile, which it may be past.
    left: Val<i32>,
    step: u32,
    pass: Pass,
}

impl Share {
    fn distances(self) -> impl Iterator<Item = u32> {
        (0..self.pass.items_per_thread).map(move |item| item * self.step)
    }

    fn has(self, distance: u32) -> Val<bool> {
        self.left.gt(distance as i32)
    }

    /// Its elements of `array`, with `padding` past the end of the tile.
    fn load<T: Int>(self, array: Global<T>, padding: T) -> Vec<Val<T>> {
        let own = array.skip(self.first);
        let load = |distance| self.has(distance).choose(|| own.load(u64::from(distance)), || V::lit(padding));
        self.distances().map(load).collect()
    }
}

/// The words, the shift of the slice, and the order to read them in.
type Source<R> = (Global<u64>, Val<u32>, Option<Global<R>>);

fn cut_keys<R: Int>(share: Share, (words, shift, rows): Source<R>) -> Vec<Val<u32>> {
    let words = match rows {
        Some(rows) => share.load(rows, R::ZERO).into_iter().map(|row| words.load(row.cast::<u64>())).collect(),
        None => share.load(words, 0),
    };
    words.into_iter().map(|word| (word >> shift).cast()).collect()
}

/// Counts each segment's digits. A slice's first pass also cuts its keys out of their `source`.
fn count<R: Int>(pass: Pass, source: Option<Source<R>>, keys: Global<u32>, counts: Global<u32>) {
    let counters = Shared::<u32>::new(DIGITS);
    gpu::for_each_group(pass.segments, |segment| {
        counters.at(gpu::thread()).store(0);
        gpu::barrier();
        pass.for_each_tile(segment, |start, len| {
            let share = pass.incoming(start, len);
            // All loads come before any store, so that they are in flight together.
            let loaded = source.map_or_else(|| share.load(keys, 0), |source| cut_keys(share, source));
            for (distance, key) in share.distances().zip(loaded) {
                share.has(distance).then(|| {
                    counters.at(pass.digit(key)).atomic_add(1);
                    if source.is_some() {
                        keys.skip(share.first).store(u64::from(distance), key);
                    }
                });
            }
        });
        gpu::barrier();
        counts.store(pass.count_index(segment), counters.at(gpu::thread()).atomic_load());
    });
}

fn scatter<R: Int>(
    pass: Pass,
    starts: Global<u64>,
    (keys, rows): (Global<u32>, Option<Global<R>>),
    (moved_keys, moved_rows): (Global<u32>, Global<u8>),
    output: Output,
) {
    let tile = THREADS * pass.items_per_thread;
    // From a place in the ordered tile to its place in the output, for each digit.
    let offsets = Shared::<u64>::new(DIGITS);
    let (staged_rows, staged_keys) = (Shared::<R>::new(tile), Shared::<u32>::new(tile));
    let counters = Counters(Shared::new(SUBGROUPS * DIGITS));
    gpu::for_each_group(pass.segments, |segment| {
        let next_free = Variable::new(starts.load(pass.count_index(segment)));
        pass.for_each_tile(segment, |start, len| {
            let share = pass.incoming(start, len);
            // Padding has the last digit, so it stays at the end of the tile.
            let keys = share.load(keys, u32::MAX);
            counters.clear();
            gpu::barrier();
            let ranks: Vec<_> = keys.iter().map(|&key| counters.rank(pass.digit(key))).collect();
            let rows = match rows {
                Some(rows) => share.load(rows, R::ZERO),
                None => share.distances().map(|distance| (share.first + u64::from(distance)).cast()).collect(),
            };
            gpu::barrier();
            let (digit_start, digit_count) = counters.turn_into_starts();
            offsets.at(gpu::thread()).store(next_free.get() - digit_start.cast::<u64>());
            next_free.set(next_free.get() + digit_count.cast::<u64>());
            gpu::barrier();
            for ((key, row), rank) in keys.into_iter().zip(rows).zip(ranks) {
                let place = counters.own(pass.digit(key)).load() + rank;
                staged_keys.at(place).store(key);
                staged_rows.at(place).store(row);
            }
            gpu::barrier();
            let share = pass.outgoing(len);
            for distance in share.distances() {
                share.has(distance).then(|| {
                    let (place, distance) = (gpu::thread() + distance, u64::from(distance));
                    let (key, row) = (staged_keys.at(place).load(), staged_rows.at(place).load());
                    let target = offsets.at(pass.digit(key)).load() + share.first;
                    with_width!(output.row_type, T => moved_rows.cast::<T>().skip(target).store(distance, row.cast::<T>()));
                    if output.keys {
                        moved_keys.skip(target).store(distance, key);
                    }
                });
            }
        });
    });
}

/// A counter for each subgroup and digit.
#[derive(Clone, Copy)]
struct Counters(Shared<u32>);

impl Counters {
    fn own(self, digit: Val<u32>) -> gpu::Cell<u32> {
        self.0.at(gpu::subgroup() * DIGITS + digit)
    }

    /// Every subgroup's counter of this thread's digit.
    fn column(self) -> impl Iterator<Item = gpu::Cell<u32>> {
        (0..SUBGROUPS).map(move |subgroup| self.0.at(gpu::thread() + subgroup * DIGITS))
    }

    fn clear(self) {
        self.column().for_each(|counter| counter.store(0));
    }

    /// Counts one item in each lane, and returns how many with the same digit the subgroup had before it.
    fn rank(self, digit: Val<u32>) -> Val<u32> {
        let peers = (0..DIGIT_BITS).fold(V::lit(u32::MAX), |peers: Val<u32>, bit| {
            let spread = (digit << (31 - bit)).cast::<i32>() >> 31;
            peers & !(gpu::ballot(spread.lt(0)) ^ spread.cast::<u32>())
        });
        let leader = peers.leading_zeros() ^ (SUBGROUP - 1);
        let earlier = gpu::lane().eq(leader).choose(|| self.own(digit).atomic_add(peers.count_ones()), || V::lit(0));
        gpu::shuffle(earlier, leader) + (peers & !(Val::lit(u32::MAX) << gpu::lane())).count_ones()
    }

    /// Replaces each count by where its items start in the ordered tile. Returns the start and count of this thread's
    /// digit.
    fn turn_into_starts(self) -> (Val<u32>, Val<u32>) {
        let counts: Vec<_> = self.column().map(gpu::Cell::atomic_load).collect();
        let total = counts.iter().fold(V::lit(0), |total: Val<u32>, &count| total + count);
        let (start, _) = gpu::group_prefix_sum(total);
        self.column().zip(counts).fold(start, |start, (counter, count)| {
            counter.store(start);
            start + count
        });
        (start, total)
    }
}
