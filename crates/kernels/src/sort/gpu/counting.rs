//! Sorts a few rows in one launch: a row's place is the number of rows that precede it.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val, Variable};
use twinarrow_ir::{Target, Trace, repeat};

use crate::sort::parts::{Part, Reader, precedes_by_heads};
use crate::stress;

const THREADS: u32 = 256;
/// The threads that share one row's counting.
const TEAM: u32 = 32;
const ROWS_PER_GROUP: u64 = (THREADS / TEAM) as u64;
/// As many heads as any target's shared memory holds.
const MAX_ROWS: u32 = Target::PORTABLE.shared_bytes / 8;
/// Rows whose heads tie are compared in device memory, which is far slower.
const MAX_ROWS_OF_LONG_KEYS: u32 = 1024;

/// Whether this is the quickest sort.
pub fn suits(parts: &[Part], len: usize) -> bool {
    let most = if matches!(parts, [Part::Word { .. }]) { MAX_ROWS } else { MAX_ROWS_OF_LONG_KEYS };
    len <= stress::size(most as usize, 40)
}

/// The row numbers in order, as `u64`s.
pub fn sort(gpu: &'static Gpu, parts: &[Part], len: usize) -> Result<Buffer> {
    let rows = Device::Gpu(gpu).allocate(8 * len)?;
    if len > 0 {
        let launch = Launch::per_group("sort_by_counting", THREADS, (len as u64).div_ceil(ROWS_PER_GROUP));
        gpu.launch(launch, &(), (parts, len as u32, rows.typed()), |(), (parts, len, rows)| rank(&parts, len, rows))?;
    }
    Ok(rows)
}

fn rank(parts: &[Reader<Trace>], len: Val<u32>, rows: Global<u64>) {
    let heads = Shared::<u64>::new(MAX_ROWS);
    gpu::for_each_in_group(len, |row| heads.at(row).store(parts[0].head(row.cast())));
    gpu::barrier();
    gpu::for_each_group((len.cast::<u64>() + (ROWS_PER_GROUP - 1)) / ROWS_PER_GROUP, |block| {
        let row = (block * ROWS_PER_GROUP).cast::<u32>() + gpu::thread() / TEAM;
        let (member, count) = (gpu::thread() % TEAM, Variable::<u32>::new(0));
        row.lt(len).then(|| {
            let head = heads.at(row).load();
            repeat(member, len, TEAM, |other| {
                let is_before = precedes_by_heads(parts, [heads.at(other).load(), head], || [other.cast(), row.cast()]);
                count.set(count.get() + is_before.count::<u32>());
            });
        });
        let place = (0..TEAM.ilog2()).fold(count.get(), |sum, step| sum + gpu::shuffle(sum, gpu::lane() ^ (1 << step)));
        (row.lt(len) & member.eq(0)).then(|| rows.store(place.cast::<u64>(), row.cast::<u64>()));
    });
}
