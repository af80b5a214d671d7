//! What owns a region on a card, and whom it waits for before it lets the memory go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cudarc::driver::result;

use super::context::Context;
use super::memory::DeviceBlock;
use crate::backend::Region;
use crate::foreign::Owner;
use crate::pool::Lease;

pub(super) enum Memory {
    Pooled { _block: Lease<DeviceBlock> },
    Borrowed { _owner: Owner },
}

pub(super) struct Allocation {
    context: Context,
    memory: Memory,
    is_lent: AtomicBool,
}

impl Allocation {
    pub fn new(context: Context, memory: Memory) -> Arc<Self> {
        Arc::new(Self { context, memory, is_lent: AtomicBool::new(false) })
    }
}

/// Notes that streams other than ours may read a region, if it is on a card.
pub(crate) fn mark_lent(region: &Region) {
    if let Some(allocation) = region.owner.downcast_ref::<Allocation>() {
        allocation.is_lent.store(true, Relaxed);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // If a wait fails the context is lost, and nothing runs any more.
        let _ = match (*self.is_lent.get_mut(), &self.memory) {
            (true, _) => self.context.enter(|_| result::ctx::synchronize()),
            (false, Memory::Borrowed { .. }) => self.context.wait(),
            (false, Memory::Pooled { .. }) => Ok(()),
        };
    }
}
