//! Large copies between the card and ordinary host memory.
//!
//! The driver would stage them on one thread, at a fraction of the link's speed. Here many threads each move a chunk
//! through a ring of pinned slots, while the card copies other slots.

use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cudarc::driver::result::{self, event};
use cudarc::driver::sys::{self, CUevent_flags};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::context::Context;
use super::memory::PinnedBlock;
use crate::Result;
use crate::host::Concatenation;

/// Small enough to stay in cache and to start the link early, and large enough to hide the cost of queueing a copy.
const CHUNK_BYTES: usize = 2 << 20;
/// Two for each of the threads that it takes to fill the link.
const SLOTS: usize = 32;

pub(super) struct Ring {
    context: Context,
    /// Pinning is slow, so a slot is made when its turn first comes.
    slots: [Mutex<Option<Slot>>; SLOTS],
    turn: AtomicUsize,
}

struct Slot {
    memory: PinnedBlock,
    /// Fires when the card has finished with the memory.
    copied: sys::CUevent,
}

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Slot {}

impl Ring {
    pub fn new(context: Context) -> Self {
        Self { context, slots: Default::default(), turn: AtomicUsize::new(0) }
    }

    /// Has read all of `source` when it returns, though the last chunks may still be on their way.
    ///
    /// # Safety
    /// `address` must have room for `source`.
    pub unsafe fn upload(&self, source: &Concatenation, address: u64) -> Result<()> {
        (0..source.len()).into_par_iter().step_by(CHUNK_BYTES).try_for_each(|offset| {
            self.with_slot(CHUNK_BYTES.min(source.len() - offset), |staged, copied| {
                source.read(offset, staged);
                // SAFETY: the caller gives the room, and the event keeps the slot from reuse until the copy ends.
                Ok(self.context.enter(|stream| unsafe {
                    result::memcpy_htod_async(address + offset as u64, staged, stream)?;
                    event::record(copied, stream)
                })?)
            })
        })
    }

    /// Fills `target`, after all queued work.
    ///
    /// # Safety
    /// `address` must hold that many bytes.
    pub unsafe fn download(&self, address: u64, target: &mut [u8]) -> Result<()> {
        target.par_chunks_mut(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
            self.with_slot(chunk.len(), |staged, copied| {
                // SAFETY: the caller gives the bytes, and the copy ends before the slot is read.
                self.context.enter(|stream| unsafe {
                    result::memcpy_dtoh_async(staged, address + (index * CHUNK_BYTES) as u64, stream)?;
                    event::record(copied, stream)?;
                    event::synchronize(copied)
                })?;
                chunk.copy_from_slice(staged);
                Ok(())
            })
        })
    }

    /// Lends `copy` the first `len` bytes of the next slot, once the card is done with it, and the slot's event.
    fn with_slot(&self, len: usize, copy: impl FnOnce(&mut [u8], sys::CUevent) -> Result<()>) -> Result<()> {
        let mut guard = self.slots[self.turn.fetch_add(1, Relaxed) % SLOTS].lock();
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
