//! Blocks of device memory and of pinned host memory, which free themselves.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cudarc::driver::result;

use super::context::Context;
use crate::{Error, Result, host};

pub(super) struct DeviceBlock {
    context: Context,
    pub address: u64,
}

impl DeviceBlock {
    pub fn new(context: Context, bytes: usize) -> Result<Self> {
        // SAFETY: the block owns what is allocated.
        match context.enter(|_| unsafe { result::malloc_sync(bytes) }).map_err(Error::from) {
            Err(Error::OutOfMemory(_)) => {
                let (free, total) = context.enter(|_| result::mem_get_info())?;
                Err(Error::OutOfMemory(format!("cannot allocate {bytes} bytes on a GPU with {free} of {total} free")))
            }
            address => Ok(Self { context, address: address? }),
        }
    }
}

impl Drop for DeviceBlock {
    fn drop(&mut self) {
        // If this fails the context is lost, and its memory with it.
        // SAFETY: once the stream is idle, nothing uses the block.
        let _ = self.context.wait().and_then(|()| self.context.enter(|_| unsafe { result::free_sync(self.address) }));
    }
}

/// Host memory that the card copies to and from at the link's full speed.
pub(super) struct PinnedBlock {
    context: Context,
    start: usize,
    bytes: usize,
}

static PINNED_BYTES: AtomicUsize = AtomicUsize::new(0);

impl PinnedBlock {
    pub fn new(context: Context, bytes: usize) -> Result<Self> {
        // SAFETY: the block owns what is allocated.
        let start = context.enter(|_| unsafe { result::malloc_host(bytes, 0) })? as usize;
        PINNED_BYTES.fetch_add(bytes, Relaxed);
        Ok(Self { context, start, bytes })
    }

    /// Like `new`, but leaves the system most of its memory, since it cannot page any of this out.
    pub fn within_budget(context: Context, bytes: usize) -> Result<Self> {
        if PINNED_BYTES.load(Relaxed) + bytes > host::physical_bytes() / 8 {
            return Err(Error::OutOfMemory(format!("pinning {bytes} more bytes would starve the host")));
        }
        Self::new(context, bytes)
    }

    pub fn start(&self) -> *mut u8 {
        self.start as *mut u8
    }
}

impl Drop for PinnedBlock {
    fn drop(&mut self) {
        PINNED_BYTES.fetch_sub(self.bytes, Relaxed);
        // SAFETY: once the stream is idle, no copy uses the block.
        let free = || self.context.enter(|_| unsafe { result::free_host(self.start().cast()) });
        // If this fails the context is lost, and its memory with it.
        let _ = self.context.wait().and_then(|()| free());
    }
}
