//! Keeps freed blocks of memory for reuse. Fresh ones cost page faults or driver calls that dwarf most kernels.

use std::collections::VecDeque;
use std::ops::Deref;
use std::panic::RefUnwindSafe;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::limit::Charge;
use crate::usage::Gauge;
use crate::{Error, Result};

const SMALLEST_BLOCK: usize = 256;
/// Rounding up to one of this many sizes wastes at most an eighth.
const SIZES_PER_DOUBLING: usize = 8;

/// A bounded cache of idle blocks, which evicts those idle longest. Dropping a `B` must free it.
pub(crate) struct Pool<B> {
    idle_limit: usize,
    idle: Mutex<Idle<B>>,
    /// Counts the blocks on loan.
    gauge: &'static Gauge,
}

struct Idle<B> {
    /// The blocks of each size, with the `clock` at which they came back, oldest first.
    by_size: HashMap<usize, VecDeque<(u64, B)>>,
    bytes: usize,
    clock: u64,
}

impl<B> Pool<B> {
    pub fn new(idle_limit: usize, gauge: &'static Gauge) -> Self {
        Self { idle_limit, idle: Mutex::new(Idle { by_size: HashMap::default(), bytes: 0, clock: 0 }), gauge }
    }

    /// A block of at least `bytes`: an idle one, or else one that `create` makes to the size it is given.
    pub fn lease(&'static self, bytes: usize, create: impl Fn(usize) -> Result<B>) -> Result<Lease<B>> {
        let size = block_size(bytes).ok_or_else(|| Error::OutOfMemory(format!("cannot allocate {bytes} bytes")))?;
        let charge = Charge::new(self.gauge, size)?;
        let reused = self.idle.lock().take_newest(size);
        let fresh = reused.is_none();
        if let Some(charge) = charge.as_ref().filter(|_| fresh) {
            // Idle blocks of other sizes would add up to many times a memory limit.
            self.trim(charge.out_of());
        }
        let block = match reused.map_or_else(|| create(size), Ok) {
            Err(Error::OutOfMemory(_)) => {
                self.trim(0);
                create(size)
            }
            other => other,
        }?;
        self.gauge.add(size);
        Ok(Lease { block: Some(block), size, fresh, pool: self, _charge: charge })
    }

    /// The size of all the idle blocks.
    pub fn idle_bytes(&self) -> usize {
        self.idle.lock().bytes
    }

    /// Frees idle blocks until at most `bytes` remain.
    fn trim(&self, bytes: usize) {
        // Freeing is slow, so it happens outside the lock.
        let evict = || self.idle.lock().take_oldest_over(bytes);
        while evict().is_some() {}
    }
}

impl<B> Idle<B> {
    fn put(&mut self, size: usize, block: B) {
        self.clock += 1;
        self.bytes += size;
        self.by_size.entry(size).or_default().push_back((self.clock, block));
    }

    fn take_newest(&mut self, size: usize) -> Option<B> {
        let (_, block) = self.by_size.get_mut(&size)?.pop_back()?;
        self.bytes -= size;
        Some(block)
    }

    fn take_oldest_over(&mut self, limit: usize) -> Option<B> {
        if self.bytes <= limit {
            return None;
        }
        let stocked = self.by_size.iter_mut().filter(|(_, blocks)| !blocks.is_empty());
        let (size, blocks) = stocked.min_by_key(|(_, blocks)| blocks[0].0)?;
        self.bytes -= size;
        blocks.pop_front().map(|(_, block)| block)
    }
}

/// The size of the block that a request for `bytes` gets.
pub(crate) fn block_size(bytes: usize) -> Option<usize> {
    let step = (1 << bytes.max(1).ilog2()) / SIZES_PER_DOUBLING;
    bytes.max(1).checked_next_multiple_of(step.max(SMALLEST_BLOCK))
}

/// A block on loan. Dropping it gives the block back.
pub(crate) struct Lease<B: 'static> {
    /// Absent only while dropping, or once discarded.
    block: Option<B>,
    size: usize,
    fresh: bool,
    pool: &'static Pool<B>,
    _charge: Option<Charge>,
}

impl<B> Lease<B> {
    /// Whether the block was made for this lease.
    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    /// Frees the block, which must not be used again, in place of giving it back.
    pub fn discard(&mut self) {
        self.block = None;
    }
}

impl<B> Deref for Lease<B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.block.as_ref().expect("a lease holds its block until it drops")
    }
}

impl<B> Drop for Lease<B> {
    fn drop(&mut self) {
        self.pool.gauge.remove(self.size);
        if let Some(block) = self.block.take().filter(|_| self.size <= self.pool.idle_limit) {
            self.pool.idle.lock().put(self.size, block);
            self.pool.trim(self.pool.idle_limit);
        }
    }
}

// Arrow asks this of whatever owns a buffer. No panic can leave a pool half updated.
impl<B> RefUnwindSafe for Lease<B> {}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::usage::Reading;

    fn pool<B>(idle_limit: usize) -> &'static Pool<B> {
        Box::leak(Box::new(Pool::new(idle_limit, Box::leak(Box::new(Gauge::new())))))
    }

    #[test]
    fn blocks_fit_and_waste_little() {
        for bytes in [0, 1, 256, 257, 4097, 1_000_000, (1 << 33) + 1] {
            let size = block_size(bytes).unwrap();
            assert!(size >= bytes && size <= bytes + bytes / 8 + SMALLEST_BLOCK, "{bytes} -> {size}");
        }
        assert_eq!(block_size(usize::MAX), None);
    }

    #[test]
    fn the_block_idle_longest_is_evicted() {
        let pool = pool(1024);
        let is_fresh = |bytes| pool.lease(bytes, Ok).unwrap().is_fresh();
        assert_eq!([256, 512, 256, 768, 256, 512].map(is_fresh), [true, true, false, true, false, true]);
    }

    #[test]
    fn only_blocks_on_loan_are_in_use() {
        let pool = pool(1024);
        let held = pool.lease(256, Ok).unwrap();
        drop(pool.lease(512, Ok));
        assert_eq!(pool.gauge.read(), Reading { used: 256, peak: 768 });
        drop(held);
        assert_eq!(pool.gauge.read(), Reading { used: 0, peak: 256 });
    }

    #[test]
    fn running_out_frees_idle_blocks_and_retries() {
        let (pool, only_block) = (pool(1024), Arc::new(()));
        let create = |_| match Arc::strong_count(&only_block) {
            1 => Ok(only_block.clone()),
            _ => Err(Error::OutOfMemory("full".into())),
        };
        let held = pool.lease(256, create).unwrap();
        assert!(matches!(pool.lease(512, create), Err(Error::OutOfMemory(_))));
        drop(held);
        assert!(pool.lease(512, create).is_ok());
    }
}
