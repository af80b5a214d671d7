//! One pass of a sample sort, which cuts each bucket into smaller ones.
//!
//! A group orders a tile by bucket in shared memory, and claims room for each bucket's share with one atomic. So all
//! groups write at the ends of the same few buckets, where the cache joins their pieces into whole lines.

use std::ops::Range;

use twinarrow_device::{Arguments, Binder, Buffer, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{SUBGROUP, Target, V};

use super::items::{Item, Items, Reader, Source, Staged, TracedItems};
use super::{Plan, Sort, Sorted};
use crate::aggregate::keys::hash_factor;
use crate::gpu::Rows;
use crate::order::partition_point;

pub const MAX_FAN: u32 = 256;

/// The threads of a group, and the items that each moves at once.
fn tiling(target: Target) -> [u32; 2] {
    /// A word, a row and a bucket; and for each bucket its splitter, head, counter and offset.
    const BYTES: [u32; 2] = [13, 28];
    let threads = target.group_threads.min(512);
    [threads, ((target.shared_bytes - BYTES[1] * MAX_FAN - 64) / (BYTES[0] * threads)).min(8)]
}

/// The buckets that a pass fills, in order.
pub struct Buckets {
    pub count: usize,
    fan: usize,
    room: usize,
    /// How far apart they start, which is a whole number of tiles if they are to be cut again.
    pub stride: usize,
    /// The least item that each may hold, and then the greatest of all.
    bounds: Items,
    /// A `u32` for each, which passes its room if it overflows.
    pub lens: Buffer,
}

#[derive(Clone, Copy)]
pub struct TracedBuckets {
    pub count: Val<u64>,
    fan: Val<u32>,
    room: Val<u32>,
    pub stride: Val<u64>,
    pub bounds: TracedItems,
    lens: Global<u32>,
}

impl Buckets {
    /// `count` empty buckets that share the sorted sample equally.
    pub(super) fn new(sort: &Sort, sample: &Sorted, plan: &Plan, count: usize) -> Result<Self> {
        let (room, [threads, items]) = (plan.room(count), tiling(sort.gpu.target()));
        let stride = if count == plan.buckets() { room } else { room.next_multiple_of((threads * items) as usize) };
        let bounds = Items { words: sort.allocate(8 * (count + 1))?, rows: Some(sort.allocate(4 * (count + 1))?) };
        let buckets = Self { count, fan: plan.fan, room, stride, bounds, lens: sort.allocate(4 * count)? };
        let sample = (sample.words.typed(), sort.has_rows.then(|| sample.rows.typed()));
        sort.gpu.launch(
            Launch::per_thread("choose_splitters", count as u64 + 1),
            &(),
            (&buckets, sample, (plan.sample_len / count) as u64, sort.greatest),
            |(), (buckets, sample, each, greatest)| buckets.start(sample, each, greatest),
        )?;
        Ok(buckets)
    }

    /// Some of them, which share their lengths with these.
    pub fn part(&self, own: Range<usize>) -> Self {
        let (bounds, lens) = (self.bounds.skip(own.start), self.lens.slice(4 * own.start, 4 * own.len()));
        Self { count: own.len(), bounds, lens, ..*self }
    }

    fn arguments(&self) -> ((u64, u32, u32, u64), &Items, &Buffer) {
        ((self.count as u64, self.fan as u32, self.room as u32, self.stride as u64), &self.bounds, &self.lens)
    }
}

impl Arguments for Buckets {
    type Traced = TracedBuckets;

    fn bind(&self, binder: &mut Binder) {
        self.arguments().bind(binder);
    }

    fn trace(&self) -> TracedBuckets {
        let ((count, fan, room, stride), bounds, lens) = self.arguments().trace();
        TracedBuckets { count, fan, room, stride, bounds, lens: lens.cast() }
    }
}

impl TracedBuckets {
    pub fn len_of(self, bucket: Val<u64>) -> Val<u32> {
        self.lens.load(bucket).min(self.room)
    }

    /// Empties each bucket, and bounds it by the first of its `each` samples.
    fn start(self, (words, rows): (Global<u64>, Option<Global<u64>>), each: Val<u64>, greatest: Val<u64>) {
        gpu::for_each_thread(self.count + 1, |bucket| {
            bucket.lt(self.count).then(|| self.lens.store(bucket, 0));
            let at_an_end = || {
                let word = bucket.eq(0).select(0, greatest);
                self.bounds.store(bucket, Item { word, tag: bucket.eq(0).select(0, u32::MAX) });
            };
            (bucket.eq(0) | bucket.eq(self.count)).branch(at_an_end, || {
                let (place, fan) = (bucket * each, self.fan.cast::<u64>());
                let word = words.load(place);
                // Made-up tags are uniform, so this one says how far it is through its parent's samples of the word.
                let made_up = || {
                    let parent = bucket / fan * fan * each;
                    let first = partition_point(parent, place, |other| words.load(other).lt(word));
                    let end = partition_point(place + 1, parent + fan * each, |other| words.load(other).le(word));
                    ((place - first) << 32) / (end - first)
                };
                self.bounds
                    .store(bucket, Item { word, tag: rows.map_or_else(made_up, |rows| rows.load(place)).cast() });
            });
        });
    }
}

impl Sort {
    /// Moves the items of `parents`, or else all `len` of them, into `children`.
    pub(super) fn split(
        &self,
        source: &Source,
        len: usize,
        parents: Option<&Buckets>,
        children: &Buckets,
    ) -> Result<Items> {
        let moved = self.allocate_items(children.count * children.stride)?;
        self.split_into(source, len, parents, children, &moved)?;
        Ok(moved)
    }

    /// [`split`](Self::split) into items that have room for `children`.
    pub(super) fn split_into(
        &self,
        source: &Source,
        len: usize,
        parents: Option<&Buckets>,
        children: &Buckets,
        moved: &Items,
    ) -> Result<()> {
        let tiling = tiling(self.gpu.target());
        let multiplier = (hash_factor() >> 32) as u32;
        let span = parents.map_or(len, |parents| parents.count * parents.stride) as u64;
        self.gpu.launch(
            Launch::per_group("split_buckets", tiling[0], span.div_ceil((tiling[0] * tiling[1]).into())),
            &tiling[1],
            ((source, parents, span), (moved, children), multiplier, self.overflowed.typed()),
            |&count, (from, to, multiplier, overflowed)| split(count, from, to, multiplier, overflowed),
        )
    }
}

fn split(
    count: u32,
    (source, parents, span): (Reader, Option<TracedBuckets>, Val<u64>),
    (moved, children): (TracedItems, TracedBuckets),
    multiplier: Val<u32>,
    overflowed: Global<u32>,
) {
    let (tile, has_rows, thread) = (gpu::threads() * count, moved.rows.is_some(), gpu::thread());
    // From a place in the ordered tile to a tile past its place in `moved`, for each bucket. Zero if that is full.
    let offsets = Shared::<u64>::new(MAX_FAN);
    let (staged, splitters) = (Staged::new(tile, has_rows), Splitters::new());
    let (counters, staged_buckets) = (Shared::<u32>::new(MAX_FAN), Shared::<u8>::new(tile));
    Rows::for_each(span, count, |mut rows| {
        let (index, own) = ((rows.first / u64::from(tile)).cast::<u32>(), (rows.first % u64::from(tile)).cast::<u32>());
        let parent = parents.map_or(V::lit(0), |parents| index / (parents.stride / u64::from(tile)).cast::<u32>());
        let parent = parent.cast::<u64>();
        let end = parents.map_or(span, |parents| parent * parents.stride + parents.len_of(parent).cast::<u64>());
        let start = index.cast::<u64>() * u64::from(tile);
        start.lt(end).then(|| {
            let len = (end - start).min(u64::from(tile)).cast::<u32>();
            rows.present = (0..count).map(|step| (own + step * SUBGROUP).lt(len)).collect();
            let (items, first_child) = (source.read(&rows), parent * children.fan.cast::<u64>());
            let finder = splitters.load(children.bounds.skip(first_child), children.fan);
            thread.lt(MAX_FAN).then(|| counters.at(thread).store(0));
            gpu::barrier();

            let scrambled =
                |item: &Item| Item { tag: if has_rows { item.tag } else { item.tag * multiplier }, ..*item };
            let buckets = finder.buckets_of(&items.iter().map(scrambled).collect::<Vec<_>>());
            let claim = |(bucket, is_present): (Val<u32>, &Val<bool>)| {
                (is_present.choose(|| counters.at(bucket).atomic_add(1), || V::lit(0)) << 8) | bucket
            };
            let claims: Vec<_> = buckets.into_iter().zip(&rows.present).map(claim).collect();
            gpu::barrier();

            let child = first_child + thread.cast::<u64>();
            let share = thread.lt(MAX_FAN).choose(|| counters.at(thread).atomic_load(), || V::lit(0));
            let taken = share.gt(0).choose(|| children.lens.at(child).atomic_add(share), || V::lit(0));
            let (before, _) = gpu::group_prefix_sum(share);
            thread.lt(MAX_FAN).then(|| counters.at(thread).store(before));
            gpu::barrier();
            for ((item, claim), is_present) in items.into_iter().zip(claims).zip(&rows.present) {
                is_present.then(|| {
                    let place = counters.at(claim % MAX_FAN).load() + (claim >> 8);
                    staged.store(place, item);
                    staged_buckets.at(place).store(claim.cast::<u8>());
                });
            }
            share.gt(0).then(|| {
                let fits = (taken + share).le(children.room);
                let offset = child * children.stride + taken.cast::<u64>() + (V::lit(tile) - before).cast::<u64>();
                offsets.at(thread).store(fits.select(offset, 0));
                (!fits).then(|| overflowed.at(0).raise_to(V::lit(1)));
            });
            gpu::barrier();

            for place in (0..count).map(|step| thread + step * gpu::threads()) {
                place.lt(len).then(|| {
                    let offset = offsets.at(staged_buckets.at(place).load().cast::<u32>()).load();
                    offset
                        .ne(0)
                        .then(|| moved.store(offset + place.cast::<u64>() - u64::from(tile), staged.load(place)));
                });
            }
        });
    });
}

/// The bounds between one parent's children, in shared memory.
#[derive(Clone, Copy)]
struct Splitters {
    sorted: Staged,
    /// Their [heads](Finder::head) as a binary tree, level by level, so that a search meets few bank conflicts.
    tree: Shared<u32>,
}

struct Finder {
    splitters: Splitters,
    count: Val<u32>,
    least: Val<u64>,
    spare_bits: Val<u32>,
}

impl Splitters {
    fn new() -> Self {
        Self { sorted: Staged::new(MAX_FAN, true), tree: Shared::new(MAX_FAN) }
    }

    /// A barrier must follow.
    fn load(self, bounds: TracedItems, fan: Val<u32>) -> Finder {
        let (least, greatest, thread) = (bounds.words.load(0), bounds.words.load(fan.cast::<u64>()), gpu::thread());
        let spare_bits = ((greatest - least) | 1).leading_zeros();
        let finder = Finder { splitters: self, count: fan - 1, least, spare_bits };
        thread.lt(MAX_FAN - 1).then(|| {
            let (is_used, position) = (thread.lt(finder.count), thread + (MAX_FAN + 1));
            let splitter = bounds.load_if(is_used, thread + 1);
            self.sorted.store(thread, splitter);
            let node = position >> (position.trailing_zeros() + 1);
            self.tree.at(node).store(is_used.select(finder.head(splitter), u32::MAX));
        });
        finder
    }
}

impl Finder {
    /// The first 32 bits of an item's way through its parent's range.
    fn head(&self, item: Item) -> Val<u32> {
        (((item.word - self.least) << self.spare_bits) >> 32).cast()
    }

    /// All descend the tree together, so that their loads overlap. Only one whose head ties is compared in full.
    fn buckets_of(&self, items: &[Item]) -> Vec<Val<u32>> {
        let mut searches: Vec<_> = items.iter().map(|&item| (self.head(item), V::lit(1), V::lit(false))).collect();
        for _ in 0..MAX_FAN.ilog2() {
            for (head, node, has_tied) in &mut searches {
                let splitter = self.splitters.tree.at(*node).load();
                (*node, *has_tied) = (*node * 2 + splitter.lt(*head).count::<u32>(), *has_tied | splitter.eq(*head));
            }
        }
        let settle = |(&item, (_, leaf, has_tied)): (_, (_, Val<u32>, Val<bool>))| {
            let bucket = Variable::new(leaf - MAX_FAN);
            has_tied.then(|| bucket.set(self.splitters.sorted.search(self.count, item)));
            bucket.get()
        };
        items.iter().zip(searches).map(settle).collect()
    }
}
