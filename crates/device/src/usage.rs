//! How much memory is in use, and its high-water mark.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Device;

/// Host buffers on loan from the pools, and the heap if the allocator is [`Metered`].
pub static HOST: Gauge = Gauge::new();
/// The buffers on loan on all GPUs.
pub static GPUS: Gauge = Gauge::new();

/// Smaller blocks of the heap come and go so often that threads would queue for the gauge.
const METERED_FROM: usize = 4096;

/// The gauge that counts a device's buffers.
pub fn of(device: Device) -> &'static Gauge {
    if device == Device::Cpu { &HOST } else { &GPUS }
}

/// A count of bytes in use. Idle blocks in a pool are not.
pub struct Gauge {
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// What a [`Gauge`] shows, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// In use now.
    pub used: usize,
    /// The most in use since the last reading.
    pub peak: usize,
}

impl Gauge {
    pub(crate) const fn new() -> Self {
        Self { used: AtomicUsize::new(0), peak: AtomicUsize::new(0) }
    }

    /// What is in use now.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// Reads it, and starts the high-water mark again from what is in use.
    pub fn read(&self) -> Reading {
        let used = self.used();
        Reading { used, peak: self.peak.swap(used, Relaxed).max(used) }
    }

    pub(crate) fn add(&self, bytes: usize) {
        let used = self.used.fetch_add(bytes, Relaxed) + bytes;
        if used > self.peak.load(Relaxed) {
            self.peak.fetch_max(used, Relaxed);
        }
    }

    pub(crate) fn remove(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// An allocator whose blocks of 4 KiB or more count on [`HOST`].
pub struct Metered<A>(pub A);

#[inline]
fn taken(block: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= METERED_FROM && !block.is_null() {
        HOST.add(bytes);
    }
    block
}

#[inline]
fn returned(bytes: usize) {
    if bytes >= METERED_FROM {
        HOST.remove(bytes);
    }
}

// SAFETY: each call goes unchanged to `A`, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        taken(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        taken(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        let moved = unsafe { self.0.realloc(block, layout, bytes) };
        if !moved.is_null() {
            returned(layout.size());
        }
        taken(moved, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        returned(layout.size());
        // SAFETY: the caller's promise.
        unsafe { self.0.dealloc(block, layout) }
    }
}
