//! Running totals on a GPU.
//!
//! Groups cannot wait for one another, so one launch sums each segment of the items, and in a second each group adds
//! up the segments before its own and scans that.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Int, V, repeat};

const THREADS: u32 = 256;
const ITEMS_PER_THREAD: u32 = 8;
const TILE: u64 = (THREADS * ITEMS_PER_THREAD) as u64;
/// Every group reads the sums of all earlier segments, so there must be few.
const MAX_SEGMENTS: u64 = 1024;

/// The `len + 1` running totals of `len` `u32`s, as `u64`s: zero first and the total last. It does not wait.
pub fn exclusive_sum(gpu: &'static Gpu, items: &Buffer, len: usize) -> Result<Buffer> {
    exclusive_sum_of_field::<u32>(gpu, items, len, Field::WHOLE)
}

/// One of the numbers that make up each item.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Field {
    pub index: u64,
    pub of: u64,
    /// Whether it stands for the number of its set bits.
    pub is_bitmap: bool,
}

impl Field {
    pub const WHOLE: Self = Self { index: 0, of: 1, is_bitmap: false };
}

/// [`exclusive_sum`] of one field of items that are made of `T`s.
pub(crate) fn exclusive_sum_of_field<T: Int>(
    gpu: &'static Gpu,
    items: &Buffer,
    len: usize,
    field: Field,
) -> Result<Buffer> {
    let (totals, len) = (Device::Gpu(gpu).allocate(8 * (len + 1))?, len as u64);
    let segment_len = (len + 1).div_ceil(MAX_SEGMENTS).next_multiple_of(TILE);
    let segments = (len + 1).div_ceil(segment_len);
    let sums = Device::Gpu(gpu).allocate(8 * segments as usize)?;
    let spec = (field, T::TYPE);
    let (items, sums) = ((items.typed::<T>(), len, segment_len), sums.typed::<u64>());
    if segments > 1 {
        let launch = Launch::per_group("sum_segments", THREADS, segments - 1);
        gpu.launch(launch, &spec, (items, sums, segments - 1), |&(field, _), (items, sums, segments)| {
            sum_segments(Items::new(items, field), sums, segments);
        })?;
    }
    let launch = Launch::per_group("scan_segments", THREADS, segments);
    let arguments = (items, sums, segments, totals.typed::<u64>());
    gpu.launch(launch, &spec, arguments, |&(field, _), (items, sums, segments, totals)| {
        scan_segments(Items::new(items, field), sums, segments, totals);
    })?;
    Ok(totals)
}

struct Items<T: Int> {
    numbers: Global<T>,
    field: Field,
    len: Val<u64>,
    segment_len: Val<u64>,
}

impl<T: Int> Items<T> {
    fn new((numbers, len, segment_len): (Global<T>, Val<u64>, Val<u64>), field: Field) -> Self {
        Self { numbers, field, len, segment_len }
    }

    /// Zero past the end.
    fn get(&self, index: Val<u64>) -> Val<u64> {
        let load = || self.numbers.load(index * self.field.of + self.field.index);
        let item = || if self.field.is_bitmap { load().count_ones().cast() } else { load().cast() };
        index.lt(self.len).choose(item, || V::lit(0))
    }

    /// Visits the start of each tile in a segment. The tiles cover one place more than the items, for the total.
    fn for_each_tile(&self, segment: Val<u64>, body: impl FnMut(Val<u64>)) {
        let start = segment * self.segment_len;
        repeat(start, (start + self.segment_len).min(self.len + 1), TILE, body);
    }
}

/// This thread's places in a tile, such that neighbouring threads touch neighbouring memory.
fn striped() -> impl Iterator<Item = Val<u32>> {
    (0..ITEMS_PER_THREAD).map(|item| gpu::thread() + item * THREADS)
}

fn sum_segments<T: Int>(items: Items<T>, sums: Global<u64>, segments: Val<u64>) {
    gpu::for_each_group(segments, |segment| {
        let sum = Variable::<u64>::new(0);
        items.for_each_tile(segment, |tile| {
            sum.set(striped().fold(sum.get(), |sum, place| sum + items.get(tile + place.cast::<u64>())));
        });
        let (_, sum) = gpu::group_prefix_sum(sum.get());
        gpu::thread().eq(0).then(|| sums.store(segment, sum));
    });
}

fn scan_segments<T: Int>(items: Items<T>, sums: Global<u64>, segments: Val<u64>, totals: Global<u64>) {
    // A gap after each thread's items keeps the threads on different banks.
    let staged = Shared::<u64>::new(THREADS * (ITEMS_PER_THREAD + 1));
    let staged = |place: Val<u32>| staged.at(place + place / ITEMS_PER_THREAD);
    gpu::for_each_group(segments, |segment| {
        let carry = Variable::<u64>::new(0);
        gpu::for_each_in_group(segment.cast::<u32>(), |earlier| carry.set(carry.get() + sums.load(earlier.cast())));
        carry.set(gpu::group_prefix_sum(carry.get()).1);
        items.for_each_tile(segment, |tile| {
            let own = (0..ITEMS_PER_THREAD).map(|item| gpu::thread() * ITEMS_PER_THREAD + item);
            let mut sum = V::lit(0);
            let within_thread: Vec<_> = own
                .map(|place| {
                    let before = sum;
                    sum = sum + items.get(tile + place.cast::<u64>());
                    (place, before)
                })
                .collect();
            let (before_thread, tile_sum) = gpu::group_prefix_sum(sum);
            for (place, before) in within_thread {
                staged(place).store(carry.get() + before_thread + before);
            }
            gpu::barrier();
            for place in striped() {
                let index = tile + place.cast::<u64>();
                index.le(items.len).then(|| totals.store(index, staged(place).load()));
            }
            carry.set(carry.get() + tile_sum);
        });
    });
}
