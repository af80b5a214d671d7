//! From the lengths of lists to their offsets, and from those to each item's list.

use rayon::prelude::*;
use twinarrow_device::{Buffer, Device, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val};
use twinarrow_ir::{V, repeat};

use crate::order::partition_point;
use crate::scan::{Field, exclusive_sum_of_field};

const CPU_TASK: usize = 32 << 10;
/// The CPU marks this many items of each list whether it has them or not, which takes no branch on a short length.
const BLOCK: usize = 8;
const GPU_THREADS: u32 = 256;
const GPU_TILE: u64 = 2048;

/// The `len + 1` running totals of `len` `u64`s, and the last of them. A GPU is waited for.
pub(crate) fn offsets(lens: &Buffer, len: usize) -> Result<(Buffer, usize)> {
    if let Device::Gpu(gpu) = lens.device() {
        let offsets = exclusive_sum_of_field::<u64>(gpu, lens, len, Field::WHOLE)?;
        let total: u64 = bytemuck::pod_read_unaligned(gpu.download(&offsets.slice(8 * len, 8))?.wait()?.host());
        return Ok((offsets, total as usize));
    }
    let tasks = if len == 0 { &[] } else { &lens.host().typed_data::<u64>()[..len] }.par_chunks(CPU_TASK);
    let mut starts: Vec<u64> = tasks.clone().map(|lens| lens.iter().sum()).collect();
    let total = starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let offsets = Device::Cpu.allocate(8 * (len + 1))?;
    // SAFETY: the buffer is fresh and has this many words.
    let words = unsafe { std::slice::from_raw_parts_mut(offsets.address() as *mut u64, len + 1) };
    words[0] = 0;
    words[1..].par_chunks_mut(CPU_TASK).zip(tasks).zip(starts).for_each(|((ends, lens), mut end)| {
        for (slot, len) in ends.iter_mut().zip(lens) {
            end += len;
            *slot = end;
        }
    });
    Ok((offsets, total as usize))
}

/// For each of the `total` items, the list that holds it, as `u64`s.
pub(crate) fn parents(offsets: &Buffer, total: usize) -> Result<Buffer> {
    let parents = offsets.device().allocate(8 * total)?;
    match offsets.device() {
        _ if total == 0 => {}
        Device::Cpu => {
            // SAFETY: the buffer is fresh and has this many words.
            let words = unsafe { std::slice::from_raw_parts_mut(parents.address() as *mut u64, total) };
            let ends = &offsets.host().typed_data::<u64>()[1..];
            words.par_chunks_mut(CPU_TASK).enumerate().for_each(|(task, words)| mark(ends, task * CPU_TASK, words));
        }
        Device::Gpu(gpu) => {
            let launch = Launch::per_group("find_parents", GPU_THREADS, (total as u64).div_ceil(GPU_TILE));
            let arguments = (offsets.typed::<u64>(), (offsets.len() / 8 - 1) as u64, parents.typed::<u64>());
            gpu.launch(launch, &(), arguments, |(), (offsets, lists, parents)| search(offsets, lists, parents))?;
        }
    }
    Ok(parents)
}

/// Fills in the `parents` of the items from `first`.
fn mark(ends: &[u64], first: usize, parents: &mut [u64]) {
    let (mut list, mut at) = (ends.partition_point(|&end| end as usize <= first), 0);
    while at < parents.len() {
        let end = (ends[list] as usize - first).min(parents.len());
        match parents[at..].first_chunk_mut::<BLOCK>() {
            Some(block) if end - at <= BLOCK => *block = [list as u64; BLOCK],
            _ => parents[at..end].fill(list as u64),
        }
        (list, at) = (list + 1, end);
    }
}

/// A thread takes one item at a time, so the work is even however long the lists are.
fn search(offsets: Global<u64>, lists: Val<u64>, parents: Global<u64>) {
    let holder = |item: Val<u64>, first, last| partition_point(first, last, |list| offsets.load(list + 1).le(item));
    let total = offsets.load(lists);
    gpu::for_each_group((total + (GPU_TILE - 1)) / GPU_TILE, |tile| {
        let (start, end) = (tile * GPU_TILE, ((tile + 1) * GPU_TILE).min(total));
        // Alternate lanes find the tile's two ends, so that the searches overlap.
        let bound = holder((gpu::lane() & 1).eq(0).select(start, end - 1), V::lit(0), lists);
        let (first, last) = (gpu::shuffle(bound, 0), gpu::shuffle(bound, 1));
        repeat(start + gpu::thread().cast::<u64>(), end, u64::from(GPU_THREADS), |item| {
            parents.store(item, holder(item, first, last));
        });
    });
}
