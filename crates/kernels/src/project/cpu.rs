//! A projection on the CPU: each morsel writes its own range of the outputs.

use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use rayon::prelude::*;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::with_width;

use super::{Projection, Store, Stored};
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::{finish_streaming, stream, vectorised};
use crate::cpu::workers::{morsel, morsel_count, share};
use crate::cpu::{Evaluator, Sources, TILE, Tile};

pub(super) fn store(projection: &Projection, inputs: &[Column], mask: Option<&Buffer>, rows: usize) -> Result<Stored> {
    let Projection { program, schedule, stores, .. } = projection;
    let starts = mask.map(|mask| kept_before(mask.host().typed_data(), rows));
    let len = starts.as_ref().map_or(rows, |starts| starts[starts.len() - 1]);
    let stored: Stored =
        (stores.iter().map(|store| store.allocate(len, true, Device::Cpu)).collect::<Result<_>>()?, len);
    let sources = Sources::bind(program, inputs)?;
    let failures = share(morsel_count(rows), |parts| {
        let mut evaluator = Evaluator::new(program, schedule, &sources, rows);
        for part in parts {
            let range = morsel(part, rows);
            let mut at = starts.as_ref().map_or(range.start, |starts| starts[part]);
            evaluator.run(range, 0, |tile| {
                assert!(at + tile.len() <= len, "a filter kept more rows than were counted");
                // SAFETY: the buffers have `len` rows, and morsels have disjoint ranges of them.
                stores.iter().zip(&stored.0).for_each(|(&store, buffer)| unsafe { write(store, tile, buffer, at) });
                at += tile.len();
            });
        }
        finish_streaming();
        evaluator.failure
    });
    program.verdict(failures.into_iter().flatten())?;
    Ok(stored)
}

/// How many rows the mask keeps before each morsel, and in all.
fn kept_before(mask: &[u64], rows: usize) -> Vec<usize> {
    let kept = |part| {
        let range = morsel(part, rows);
        vectorised(
            #[inline(always)]
            || Bits { words: &mask[range.start / 64..], len: range.len() }.count(),
        )
    };
    let parts = 0..morsel_count(rows);
    let counts: Vec<usize> =
        if parts.len() < 64 { parts.map(kept).collect() } else { parts.into_par_iter().map(kept).collect() };
    let running = counts.into_iter().scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    [0].into_iter().chain(running).collect()
}

/// # Safety
/// The tile's rows from `at` must be in the buffer, and this thread's alone.
unsafe fn write(store: Store, tile: &Tile, buffer: &Buffer, at: usize) {
    let address = buffer.address();
    // SAFETY: the caller's promise. Bitmap words at the ends are shared, so they are atomic.
    unsafe {
        match store {
            Store::Bits(lane) => {
                tile.bits(lane)
                    .append_to(std::slice::from_raw_parts(address as *const AtomicU64, buffer.len() / 8), at);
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
        }
    }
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
