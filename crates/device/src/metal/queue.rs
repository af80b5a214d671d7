//! Gathers launches into command buffers, and keeps their memory until they end.

use std::collections::VecDeque;
use std::thread::{self, ThreadId};

use foldhash::{HashMap, HashSet};

use super::Driver;
use crate::backend::Region;
use crate::{Error, Result};

/// A command buffer costs over 100 µs, so a whole plan should share one. But the system may kill a long one, and none
/// starts before it is committed. So one closes at this many launches, or once their buffers add up to this much.
const LAUNCHES_PER_BATCH: usize = 256;
const BYTES_PER_BATCH: usize = 1 << 30;
/// Bounds the memory that queued work keeps from the pool.
const BATCHES_IN_FLIGHT: usize = 2;

pub(super) struct Queue<D: Driver> {
    open: Option<Batch<D>>,
    committed: VecDeque<Batch<D>>,
    /// A failure is reported to each thread that had work in the batch, whichever thread came upon it.
    unreported: HashMap<ThreadId, String>,
}

struct Batch<D: Driver> {
    commands: D::Commands,
    /// Kept out of the pool, where the host would write to them.
    regions: Vec<Region>,
    authors: HashSet<ThreadId>,
    launches: usize,
    bytes: usize,
}

impl<D: Driver> Queue<D> {
    pub fn new() -> Self {
        Self { open: None, committed: VecDeque::new(), unreported: HashMap::default() }
    }

    /// Adds the one launch that `encode` writes.
    pub fn push(&mut self, driver: &D, regions: &[Region], encode: impl FnOnce(&mut D::Commands)) -> Result<()> {
        let batch = match &mut self.open {
            Some(batch) => batch,
            none => {
                let (regions, authors, launches, bytes) = Default::default();
                none.insert(Batch { commands: driver.begin()?, regions, authors, launches, bytes })
            }
        };
        encode(&mut batch.commands);
        batch.regions.extend_from_slice(regions);
        batch.authors.insert(thread::current().id());
        batch.launches += 1;
        batch.bytes += regions.iter().map(|region| region.len).sum::<usize>();
        if batch.launches >= LAUNCHES_PER_BATCH || batch.bytes >= BYTES_PER_BATCH {
            self.advance(driver, BATCHES_IN_FLIGHT);
        }
        Ok(())
    }

    pub fn wait(&mut self, driver: &D) -> Result<()> {
        self.advance(driver, 0);
        self.unreported.remove(&thread::current().id()).map_or(Ok(()), |failure| Err(Error::Device(failure)))
    }

    /// Commits the open batch, and waits until at most `in_flight` are unfinished.
    pub fn advance(&mut self, driver: &D, in_flight: usize) {
        if let Some(mut batch) = self.open.take() {
            driver.commit(&mut batch.commands);
            self.committed.push_back(batch);
        }
        for batch in self.committed.drain(..self.committed.len().saturating_sub(in_flight)) {
            if let Err(failure) = driver.finish(batch.commands) {
                for thread in batch.authors.into_iter().chain([thread::current().id()]) {
                    self.unreported.entry(thread).or_insert_with(|| failure.clone());
                }
            }
        }
    }
}
