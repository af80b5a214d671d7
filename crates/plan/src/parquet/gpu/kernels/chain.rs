//! Shares among a group some items of which each tells where the next starts, such as Snappy's tags.
//!
//! The bytes are taken a tile at a time, and each thread has a stretch of the tile. It finds, for every byte of that,
//! where the chain would leave if an item started there. One thread then hops from stretch to stretch, and so tells
//! each where the chain really enters.

use std::marker::PhantomData;

use twinarrow_ir::gpu::{self, Shared, Val, Variable};
use twinarrow_ir::{Text, Trace, V, repeat_while};

pub const THREADS: u32 = 256;
/// The bytes of a tile that a thread has.
pub const STRETCH: u32 = 16;
pub const TILE: u32 = THREADS * STRETCH;
/// Lengths are cut to this, which is past the end of any page, so that no sum of a few overflows.
pub const LONGEST: u32 = 1 << 27;
/// In place of a slot, where the chain leaves the tile.
const OUTSIDE: u32 = TILE;

pub trait Item: Copy {
    /// The item at `at`, where the bytes start with `head`. It is also asked for where no item starts.
    fn parse(bytes: Text<Trace>, at: Val<u32>, head: Val<u64>) -> Self;
    /// Where the next starts, which is after its own start.
    fn end(self) -> Val<u32>;
    /// What is added up over a tile.
    fn weight(self) -> Val<u64>;
}

/// Where a byte of a tile is kept in shared memory, such that threads which step through their stretches touch
/// different banks.
pub fn slot(byte: Val<u32>) -> Val<u32> {
    byte % STRETCH * THREADS + byte / STRETCH
}

/// The slot of a byte of this thread's stretch.
pub fn own_slot(byte: u32) -> Val<u32> {
    gpu::thread() + byte * THREADS
}

/// The items that start in this thread's stretch.
pub struct Stretch<I> {
    bytes: Text<Trace>,
    first: Val<u32>,
    end: Val<u32>,
    items: PhantomData<I>,
}

impl<I: Item> Stretch<I> {
    /// Gives where the last one ends.
    pub fn for_each(&self, mut visit: impl FnMut(I)) -> Val<u32> {
        let at = Variable::new(self.first);
        repeat_while(
            || at.get().lt(self.end),
            || {
                let item = I::parse(self.bytes, at.get(), self.bytes.word(at.get().cast::<u64>()));
                visit(item);
                at.set(item.end());
            },
        );
        at.get()
    }
}

/// Calls `body` on the whole group for each tile while `goes_on`. It is given this thread's items, the weight of those
/// before them in the tile, and that of the tile. `slots` has [`TILE`] elements, which `body` may use up to a barrier.
pub fn for_each_tile<I: Item>(
    bytes: Text<Trace>,
    slots: Shared<u16>,
    goes_on: impl Fn() -> Val<bool>,
    mut body: impl FnMut(&Stretch<I>, Val<u64>, Val<u64>),
) {
    let (entries, next_tile) = (Shared::<u16>::new(THREADS), Shared::<u32>::new(1).at(0));
    let (len, tile) = (bytes.len().cast::<u32>(), Variable::<u32>::new(0));
    repeat_while(
        || tile.get().lt(len) & goes_on(),
        || {
            let (start, end) = (tile.get() + gpu::thread() * STRETCH, (tile.get() + TILE).min(len));
            start.lt(end).then(|| find_exits::<I>(bytes, tile.get(), end, slots));
            entries.at(gpu::thread()).store(STRETCH as u16);
            gpu::barrier();
            gpu::thread().eq(0).then(|| hop(slots, entries));
            gpu::barrier();
            let first = start + entries.at(gpu::thread()).load().cast::<u32>();
            let own = Stretch::<I> { bytes, first, end: (start + STRETCH).min(end), items: PhantomData };
            let weight = Variable::<u64>::new(0);
            let exit = own.for_each(|item| weight.set(weight.get() + item.weight()));
            (first.lt(own.end) & exit.ge(end)).then(|| next_tile.store(exit));
            let (before, total) = gpu::group_prefix_sum(weight.get());
            tile.set(next_tile.load());
            body(&own, before, total);
        },
    );
}

/// Gives each byte of this thread's stretch the slot at which a chain through it enters a later stretch.
fn find_exits<I: Item>(bytes: Text<Trace>, tile: Val<u32>, end: Val<u32>, exits: Shared<u16>) {
    let start = tile + gpu::thread() * STRETCH;
    let words = [0, 8, 16].map(|offset: u32| bytes.word((start + offset).cast::<u64>()));
    for byte in (0..STRETCH).rev() {
        let (word, shift) = (byte as usize / 8, byte % 8 * 8);
        let head = (words[word] >> shift) | ((words[word + 1] << 1) << (63 - shift));
        let next = I::parse(bytes, start + byte, head).end();
        let exit = next.lt(end).select(slot(next - tile), OUTSIDE);
        let is_own = next.lt(end) & next.lt(start + STRETCH);
        exits.at(own_slot(byte)).store(is_own.choose(|| exits.at(exit).load(), || exit.cast()));
    }
}

fn hop(exits: Shared<u16>, entries: Shared<u16>) {
    let at = Variable::<u32>::new(V::lit(0));
    repeat_while(
        || at.get().ne(OUTSIDE),
        || {
            let next = exits.at(at.get()).load();
            entries.at(at.get() % THREADS).store((at.get() / THREADS).cast::<u16>());
            at.set(next.cast::<u32>());
        },
    );
}
