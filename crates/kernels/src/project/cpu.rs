//! A projection on the CPU: each morsel writes its own range of the outputs.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use rayon::prelude::*;
use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::with_width;

use super::{Gathered, Projection, Store, Stored};
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::{finish_streaming, stream, vectorised};
use crate::cpu::workers::{Morsels, share};
use crate::cpu::{Evaluator, Sources, TILE, Tile};

pub(super) fn store(projection: &Projection, inputs: &[Column], mask: Option<&Buffer>, rows: usize) -> Result<Stored> {
    let Projection { program, schedule, stores, .. } = projection;
    let sources = Sources::bind(program, inputs)?;
    let morsels = sources.morsels(rows);
    let starts = mask.map(|mask| kept_before(mask.host().typed_data(), morsels));
    let len = starts.as_ref().map_or(rows, |starts| starts[starts.len() - 1]);
    let mut stored = Stored::allocate(stores, len, true, Device::Cpu)?;
    let workers = share(morsels.count(), |parts| {
        let mut gathered: SmallVec<[Gathered; 2]> = stores.iter().map(|_| Gathered::default()).collect();
        let mut outcome = Ok(());
        let mut evaluator = Evaluator::new(program, schedule, &sources, rows);
        for part in parts {
            let range = morsels.get(part);
            let own = starts.as_ref().map_or(range.clone(), |starts| starts[part]..starts[part + 1]);
            let mut at = own.start;
            evaluator.run(range, 0, |tile| {
                assert!(at + tile.len() <= own.end, "a filter kept more rows than were counted");
                for ((store, buffer), gathered) in stored.buffers.iter().zip(&mut gathered) {
                    // SAFETY: the buffers have `len` rows, and morsels have disjoint ranges of them.
                    if let Err(error) = unsafe { write(*store, tile, buffer, (at, &own), gathered) } {
                        outcome = Err(error);
                    }
                }
                at += tile.len();
            });
        }
        finish_streaming();
        (evaluator.failure, outcome.map(|()| gathered))
    });
    program.verdict(workers.iter().filter_map(|(failure, _)| *failure))?;
    if stores.iter().any(|store| matches!(store, Store::Computed(_))) {
        stored.gathered.resize_with(stores.len(), Vec::new);
        for (_, gathered) in workers {
            stored.gathered.iter_mut().zip(gathered?).for_each(|(all, own)| all.push(own));
        }
    }
    Ok(stored)
}

/// How many rows the mask keeps before each morsel, and in all.
fn kept_before(mask: &[u64], morsels: Morsels) -> Vec<usize> {
    let kept = |part| {
        let range = morsels.get(part);
        vectorised(
            #[inline(always)]
            || Bits { words: &mask[range.start / 64..], len: range.len() }.count(),
        )
    };
    let parts = 0..morsels.count();
    let counts: Vec<usize> =
        if parts.len() < 64 { parts.map(kept).collect() } else { parts.into_par_iter().map(kept).collect() };
    let running = counts.into_iter().scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    [0].into_iter().chain(running).collect()
}

/// # Safety
/// The tile's rows from `at` must be among the `own` rows, which are in the buffer and this thread's alone.
unsafe fn write(
    store: Store,
    tile: &Tile,
    buffer: &Buffer,
    (at, own): (usize, &Range<usize>),
    gathered: &mut Gathered,
) -> Result<()> {
    let address = buffer.address();
    // SAFETY: the caller's promise. Bitmap words at the ends are shared, so they are atomic.
    unsafe {
        match store {
            Store::Bits(lane) => {
                tile.bits(lane).append_to(
                    std::slice::from_raw_parts(address as *const AtomicU64, buffer.len() / 8),
                    at,
                    own,
                );
            }
            Store::Fixed(lane) => {
                with_width!(lane.element, T => copy(tile.values::<T>(lane), buffer, at, tile.trickle()))
            }
            Store::Pair([low, high]) => {
                let mut pairs = [[0; 2]; TILE];
                let words = tile.values::<u64>(low).iter().zip(tile.values::<u64>(high));
                pairs.iter_mut().zip(words).for_each(|(pair, (&low, &high))| *pair = [low, high]);
                copy(&pairs[..tile.len()], buffer, at, tile.trickle());
            }
            Store::Quad(lanes) => {
                let quads = std::slice::from_raw_parts_mut((address as *mut [u64; 4]).add(at), tile.len());
                let words = lanes.map(|lane| tile.values::<u64>(lane));
                quads.iter_mut().enumerate().for_each(|(row, quad)| *quad = words.map(|words| words[row]));
            }
            Store::Computed(text) => {
                let starts = std::slice::from_raw_parts_mut((address as *mut u64).add(at), tile.len());
                gathered.keep(tile, text, at, starts)?;
            }
        }
    }
    Ok(())
}

/// # Safety
/// As for [`write`].
unsafe fn copy<T: Pod>(values: &[T], buffer: &Buffer, at: usize, mut ahead: Trickle) {
    /// A larger output would be out of cache before anything read it.
    const STREAMED_FROM: usize = 32 << 20;
    let (bytes, start) = (bytemuck::cast_slice(values), (buffer.address() as *mut T).wrapping_add(at));
    // SAFETY: the caller's promise.
    let target = unsafe { std::slice::from_raw_parts_mut(start.cast(), bytes.len()) };
    if buffer.len() < STREAMED_FROM { target.copy_from_slice(bytes) } else { stream(bytes, target, || ahead.tick()) }
}
