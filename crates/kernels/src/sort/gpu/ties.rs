//! Finishes a sort by the first bits of the keys: each row ranks itself among the few that tie with it.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Int, Trace, V, repeat};

use crate::sort::parts::{Part, Reader, precedes, precedes_by_heads};

const THREADS: u32 = 256;
/// The longest run that is ranked. The work grows with its square.
const SHORT: u32 = 64;
/// The places that a group looks at: its own, and `SHORT` on each side.
const VIEW: u32 = 1024;
const OWNED: u32 = VIEW - 2 * SHORT;

/// Orders `rows`, which are `R`s, within each run of equal `labels`, which are `u32`s, and returns them as `u64`s.
///
/// Returns `None` if a long run is out of order, and waits for the device to learn that.
pub fn settle<R: Int>(
    gpu: &'static Gpu,
    parts: &[Part],
    labels: &Buffer,
    rows: &Buffer,
    len: usize,
) -> Result<Option<Buffer>> {
    let (settled, failed) = (Device::Gpu(gpu).allocate(8 * len)?, Device::Gpu(gpu).allocate_zeroed(4)?);
    let tiles = (len as u64).div_ceil(OWNED.into());
    gpu.launch(
        Launch::per_group("settle_ties", THREADS, tiles),
        &R::TYPE,
        (parts, labels.typed(), rows.typed::<R>(), len as u64, tiles, settled.typed(), failed.typed()),
        |_, (parts, labels, rows, len, tiles, settled, failed)| {
            let view =
                View { parts: &parts, heads: Shared::new(VIEW), rows: Shared::new(VIEW), labels: Shared::new(VIEW) };
            let is_in_order = Variable::new(true);
            gpu::for_each_group(tiles, |tile| {
                let start = tile * u64::from(OWNED);
                let first = start - start.min(u64::from(SHORT));
                let view_len = ((start + u64::from(OWNED + SHORT)).min(len) - first).cast::<u32>();
                view.load(labels.skip(first), rows.skip(first), view_len);
                let owned = (start - first).cast::<u32>();
                repeat(owned + gpu::thread(), (owned + OWNED).min(view_len), THREADS, |place| {
                    let target = view.settled_place(place, view_len, &is_in_order);
                    settled.store(first + target.cast::<u64>(), view.rows.at(place).load().cast::<u64>());
                });
                gpu::barrier();
            });
            report(!is_in_order.get(), failed);
        },
    )?;
    Ok(is_clear(gpu, &failed)?.then_some(settled))
}

/// Whether `rows`, which are `u64`s, are sorted. It waits for the device.
pub fn is_in_order(gpu: &'static Gpu, parts: &[Part], rows: &Buffer, len: usize) -> Result<bool> {
    let (failed, pairs) = (Device::Gpu(gpu).allocate_zeroed(4)?, len as u64 - 1);
    let arguments = (parts, rows.typed::<u64>(), pairs, failed.typed::<u32>());
    gpu.launch(Launch::per_thread("check_order", pairs), &(), arguments, |(), (parts, rows, pairs, failed)| {
        gpu::for_each_thread(pairs, |place| {
            precedes(&parts, rows.load(place + 1), rows.load(place)).then(|| failed.at(0).raise_to(V::lit(1)));
        });
    })?;
    is_clear(gpu, &failed)
}

/// Whether a `u32` is zero. It waits for the device.
pub fn is_clear(gpu: &'static Gpu, flag: &Buffer) -> Result<bool> {
    Ok(gpu.download(flag)?.wait()?.host().iter().all(|&byte| byte == 0))
}

fn report(has_failed: Val<bool>, failed: Global<u32>) {
    (gpu::ballot(has_failed).ne(0) & gpu::lane().eq(0)).then(|| {
        failed.at(0).atomic_or(1);
    });
}

/// Consecutive places of the order, in shared memory.
struct View<'a, R> {
    parts: &'a [Reader<Trace>],
    /// Known only for rows that tie, since each costs a random read.
    heads: Shared<u64>,
    rows: Shared<R>,
    labels: Shared<u32>,
}

impl<R: Int> View<'_, R> {
    fn load(&self, labels: Global<u32>, rows: Global<R>, len: Val<u32>) {
        // Past the end, threads read the last place again, so that no load waits behind a branch.
        let places: Vec<_> = (0..VIEW / THREADS).map(|item| gpu::thread() + item * THREADS).collect();
        let read = |place: &Val<u32>| place.min(len - 1).cast::<u64>();
        let loaded: Vec<_> = places.iter().map(read).map(|index| (labels.load(index), rows.load(index))).collect();
        for (&place, &(label, row)) in places.iter().zip(&loaded) {
            self.labels.at(place).store(label);
            self.rows.at(place).store(row);
        }
        gpu::barrier();
        let head = |(&place, &(_, row)): (_, &(_, Val<R>))| {
            self.is_tied(place, len).choose(|| self.parts[0].head(row.cast()), || V::lit(0))
        };
        let heads: Vec<_> = places.iter().zip(&loaded).map(head).collect();
        places.into_iter().zip(heads).for_each(|(place, head)| self.heads.at(place).store(head));
        gpu::barrier();
    }

    /// Whether `other` is in view, and in the run of `place`. It may have wrapped below zero.
    fn shares_run(&self, place: Val<u32>, other: Val<u32>, len: Val<u32>) -> Val<bool> {
        other.lt(len) & self.labels.at(other % VIEW).load().eq(self.labels.at(place).load())
    }

    fn is_tied(&self, place: Val<u32>, len: Val<u32>) -> Val<bool> {
        self.shares_run(place, place - 1, len) | self.shares_run(place, place + 1, len)
    }

    fn precedes(&self, places: [Val<u32>; 2]) -> Val<bool> {
        let rows = || places.map(|place| self.rows.at(place).load().cast::<u64>());
        precedes_by_heads(self.parts, places.map(|place| self.heads.at(place).load()), rows)
    }

    /// Where the row at `place` belongs. In a long run it stays, and only checks its order.
    fn settled_place(&self, place: Val<u32>, len: Val<u32>, is_in_order: &Variable<bool>) -> Val<u32> {
        let target = Variable::new(place);
        self.is_tied(place, len).then(|| {
            // A search reaches `SHORT - 1` places, so a run that it does not see the end of counts as long.
            let [first, last] = [u32::MAX, 1].map(|direction| {
                (0..SHORT.ilog2()).rev().fold(place, |end, step| {
                    let further = end + (direction << step);
                    self.shares_run(place, further, len).select(further, end)
                })
            });
            let rank = || {
                target.set(first);
                repeat(first, last + 1, 1, |other| {
                    target.set(target.get() + self.precedes([other, place]).count::<u32>())
                });
            };
            let check =
                || (first.lt(place) & is_in_order.get()).then(|| is_in_order.set(self.precedes([place - 1, place])));
            (last - first).lt(SHORT - 1).branch(rank, check);
        });
        target.get()
    }
}
