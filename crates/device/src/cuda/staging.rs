//! Large copies between the card and ordinary host memory.
//!
//! The driver would stage them on one thread, at a fraction of the link's speed. Here many threads each move a chunk
//! through a ring of pinned slots, while the card copies other slots.

use std::iter::from_fn;
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use cudarc::driver::result::{self, event};
use cudarc::driver::sys::{self, CUevent_flags};
use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::context::Context;
use super::memory::PinnedBlock;
use super::runtime::SMALL_TRANSFER;
use crate::backend::Fill;
use crate::{Error, Result, background, simd};

/// Small enough to stay in cache and to start the link early, and large enough to hide the cost of queueing a copy.
const CHUNK_BYTES: usize = 2 << 20;
/// Two for each of the threads that it takes to fill the link.
const SLOTS: usize = 32;
const MOST_THREADS: usize = SLOTS / 2;
/// A shorter transfer is cut into about this many chunks, so that the threads end together.
const CHUNKS: usize = 8 * MOST_THREADS;
const LEAST_CHUNK_BYTES: usize = 512 << 10;

pub(super) struct Ring {
    context: Context,
    /// Pinning is slow, so a slot is made when it is first used.
    slots: [Mutex<Option<Slot>>; SLOTS],
    turn: AtomicUsize,
    /// The shared workers may all be decoding or computing, and the link should not wait for them.
    feeders: OnceLock<Result<ThreadPool, ThreadPoolBuildError>>,
}

struct Slot {
    memory: PinnedBlock,
    /// Fires when the card has finished with the memory.
    copied: sys::CUevent,
}

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Slot {}

fn chunk_bytes(len: usize) -> usize {
    (len / CHUNKS).next_power_of_two().clamp(LEAST_CHUNK_BYTES, CHUNK_BYTES)
}

/// What best fills the slots in an upload of `len` bytes. In a short one the card reads a slot as soon as it is
/// written, and it reads memory sooner than it does a core's cache.
pub(super) fn copier(len: usize) -> fn(&[u8], &mut [u8]) {
    const AHEAD: usize = 4096;
    if !(SMALL_TRANSFER..=SLOTS * LEAST_CHUNK_BYTES).contains(&len) {
        return |source, target| target.copy_from_slice(source);
    }
    |source, target| {
        let mut next = source.as_ptr().wrapping_add(AHEAD);
        simd::stream(source, target, || {
            simd::prefetch(next);
            next = next.wrapping_add(64);
        });
        simd::finish_streaming();
    }
}

impl Ring {
    pub const BYTES: usize = SLOTS * CHUNK_BYTES;

    pub fn new(context: Context) -> Self {
        Self { context, slots: Default::default(), turn: AtomicUsize::new(0), feeders: OnceLock::new() }
    }

    /// Pins every slot, and gives the bytes a second at which the card reads them.
    ///
    /// # Safety
    /// `address` must have room for [`BYTES`](Self::BYTES).
    pub unsafe fn measure(&self, address: u64) -> Result<f64> {
        let pass = || {
            let start = Instant::now();
            // SAFETY: the caller gives the room.
            let send = |slot| unsafe { self.send(slot, CHUNK_BYTES, address + (slot * CHUNK_BYTES) as u64, |_| {}) };
            (0..SLOTS).try_for_each(send)?;
            self.context.wait()?;
            Ok(Self::BYTES as f64 / start.elapsed().as_secs_f64())
        };
        // The first pass pins, and another thread's work may hold up any.
        (0..4).try_fold(0.0, |best, _| pass().map(|speed| speed.max(best)))
    }

    /// Has finished with `fill` when it returns, though the last chunks may still be on their way.
    ///
    /// # Safety
    /// `address` must have room for `len` bytes.
    pub unsafe fn upload(&self, len: usize, fill: &Fill, address: u64) -> Result<()> {
        let (chunk_bytes, next) = (chunk_bytes(len), AtomicUsize::new(0));
        let offsets = || from_fn(|| Some(next.fetch_add(chunk_bytes, Relaxed)).filter(|&offset| offset < len));
        // A thread that keeps to two slots finds them in its own cache.
        let feed = |pair: usize| {
            [2 * pair, 2 * pair + 1].into_iter().cycle().zip(offsets()).try_for_each(|(slot, offset)| {
                let (bytes, target) = (chunk_bytes.min(len - offset), address + offset as u64);
                // SAFETY: the caller gives the room.
                unsafe { self.send(slot, bytes, target, |staged| fill(offset, staged)) }
            })
        };
        let threads = len.div_ceil(chunk_bytes).min(MOST_THREADS).min(rayon::current_num_threads());
        if threads == 1 {
            return feed(self.turn.fetch_add(1, Relaxed) % MOST_THREADS);
        }
        let mut others = Ok(());
        // This thread begins while the others wake.
        let own = self.feeders()?.in_place_scope(|scope| {
            scope.spawn(|_| others = (1..threads).into_par_iter().with_max_len(1).try_for_each(feed));
            feed(0)
        });
        own.and(others)
    }

    /// # Safety
    /// `address` must have room for `len` bytes.
    unsafe fn send(&self, slot: usize, len: usize, address: u64, fill: impl FnOnce(&mut [u8])) -> Result<()> {
        self.with_slot(slot, len, |staged, copied| {
            fill(staged);
            // SAFETY: the caller gives the room, and the event keeps the slot from reuse until the copy ends.
            Ok(self.context.enter(|stream| unsafe {
                result::memcpy_htod_async(address, staged, stream)?;
                event::record(copied, stream)
            })?)
        })
    }

    fn feeders(&self) -> Result<&ThreadPool> {
        let pool = self.feeders.get_or_init(|| {
            let threads = rayon::current_num_threads().clamp(2, MOST_THREADS) - 1;
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "twinarrow-feed".into()).build()
        });
        pool.as_ref().map_err(|cause| Error::Device(format!("cannot start the threads that feed a GPU: {cause}")))
    }

    /// Fills `target`, after all queued work.
    ///
    /// # Safety
    /// `address` must hold that many bytes.
    pub unsafe fn download(&self, address: u64, target: &mut [u8]) -> Result<()> {
        let chunk_bytes = chunk_bytes(target.len());
        target.par_chunks_mut(chunk_bytes).enumerate().try_for_each(|(index, chunk)| {
            self.with_slot(self.turn.fetch_add(1, Relaxed), chunk.len(), |staged, copied| {
                // SAFETY: the caller gives the bytes, and the copy ends before the slot is read.
                self.context.enter(|stream| unsafe {
                    result::memcpy_dtoh_async(staged, address + (index * chunk_bytes) as u64, stream)?;
                    event::record(copied, stream)?;
                    event::synchronize(copied)
                })?;
                chunk.copy_from_slice(staged);
                Ok(())
            })
        })
    }

    /// Lends `copy` the first `len` bytes of a slot, once the card is done with it, and the slot's event.
    fn with_slot(
        &self,
        slot: usize,
        len: usize,
        copy: impl FnOnce(&mut [u8], sys::CUevent) -> Result<()>,
    ) -> Result<()> {
        background::checkpoint();
        let mut guard = self.slots[slot % SLOTS].lock();
        let slot = match &mut *guard {
            Some(slot) => slot,
            none => none.insert(Slot {
                memory: PinnedBlock::new(self.context, CHUNK_BYTES)?,
                copied: self.context.enter(|_| event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING))?,
            }),
        };
        // SAFETY: the event is never destroyed. One that was never recorded has nothing to wait for.
        self.context.enter(|_| unsafe { event::synchronize(slot.copied) })?;
        // SAFETY: `len` is at most a chunk, we hold the slot's lock, and the card is not using it.
        copy(unsafe { slice::from_raw_parts_mut(slot.memory.start(), len) }, slot.copied)
    }
}
