//! The memory in which a pipeline must fit, and how it is shared out.
//!
//! One step may allocate half of it, and stored results and join indexes may hold the other half. Operators take their
//! rows in small fractions of it, so a step seldom runs out. If it does, its caller tries again with fewer rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use twinarrow_device::timeline::{self, Activity};
use twinarrow_device::{Device, Error, Result, batch, limit, watch};
use twinarrow_kernels::stress;

use crate::pipeline::Step;
use crate::placement;

/// Enough rows to keep every core or a GPU's link busy for a few milliseconds.
pub(super) const BATCH_BYTES: usize = 64 << 20;
/// The same for rows that a GPU has decoded, which cross no link.
const DECODED_BATCH_BYTES: usize = 1 << 30;
/// Kernels have tables of fixed sizes, so with less a step might not run on a single row.
const LEAST_ALLOWANCE: usize = 4 << 20;
const LEAST_BYTES: usize = 256 << 10;
/// An operator takes at once one part in so many of a limit.
const OPERAND_SHARES: usize = 8;
/// The least that is worth a read from disk.
const PIECE_BYTES: usize = 16 << 10;

/// What the pipelines of one run share.
#[derive(Clone, Default)]
pub(super) struct Memory {
    pub limit: Option<usize>,
    /// Stored results and join indexes.
    held: Arc<AtomicUsize>,
    /// What a GPU has spilled to the host.
    aside: Arc<AtomicUsize>,
}

/// Bytes that count against a share of the memory until it drops.
pub(super) struct Hold {
    counter: Arc<AtomicUsize>,
    bytes: usize,
}

/// A device and the bytes that may be used on it. Clones learn from each other that it has filled up.
#[derive(Clone)]
pub(super) struct Workspace {
    pub device: Device,
    memory: Memory,
    bytes: Arc<AtomicUsize>,
    /// The step that a profile charges.
    step: usize,
    /// Whether every row that is made will be stored, so that a join too large for the host is hopeless.
    keeps_all: bool,
    most_batch_bytes: usize,
}

impl Memory {
    pub fn current() -> Result<Self> {
        Ok(Self { limit: limit::current()?, ..Self::default() })
    }

    /// Whether the limit lets an operator take rows of this `weight` at once.
    pub fn allows(&self, weight: impl FnOnce() -> usize) -> bool {
        self.limit.is_none_or(|limit| weight() <= limit / OPERAND_SHARES)
    }

    /// Whether inputs are cut into a few pieces however small they are.
    pub fn is_stressed(&self) -> bool {
        self.limit.is_none() && stress::forces_spilling()
    }

    /// Whether rows are spilled before the device is full.
    pub fn is_short(&self) -> bool {
        self.limit.is_some() || self.is_stressed()
    }

    /// `largest` gives the weight of the largest input.
    pub fn workspace(&self, device: Device, largest: impl FnOnce() -> usize, keeps_all: bool) -> Result<Workspace> {
        let bytes = match self.is_stressed() {
            true => largest().max(1 << 10),
            false => limit::free_bytes(device)?.min(self.limit.unwrap_or(usize::MAX)).max(LEAST_BYTES),
        };
        let (memory, bytes) = (self.clone(), Arc::new(bytes.into()));
        Ok(Workspace { device, memory, bytes, step: 0, keeps_all, most_batch_bytes: BATCH_BYTES })
    }
}

impl Workspace {
    /// The same, for work that is charged to `step`.
    pub fn at(&self, step: &Step) -> Self {
        Self { step: step.address(), ..self.clone() }
    }

    /// The same, for rows that its GPU decodes.
    pub fn for_decoded_rows(self) -> Self {
        Self { most_batch_bytes: DECODED_BATCH_BYTES, ..self }
    }

    fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// The most [weight](super::Rows::weight) that an operator which needs all its rows takes at once.
    pub fn operand_bytes(&self) -> usize {
        self.bytes() / if self.memory.limit.is_some() { OPERAND_SHARES } else { 4 }
    }

    /// The weight of a batch.
    pub fn batch_bytes(&self) -> usize {
        (self.operand_bytes() / 2).min(self.most_batch_bytes)
    }

    /// What a reader may hold, if that is less than it might want.
    pub fn reader_bytes(&self) -> Option<usize> {
        (self.memory.limit.is_some() && self.device == Device::Cpu).then(|| self.operand_bytes())
    }

    /// Whether results must not keep alive the strings of the rows that they were picked from.
    pub fn is_frugal(&self) -> bool {
        self.reader_bytes().is_some()
    }

    /// How many partitions are made, or sorted runs merged, at once. It is a power of two.
    pub fn fan(&self) -> usize {
        let least = if self.memory.is_stressed() { 4 } else { 16 };
        1 << (self.operand_bytes() / 2 / PIECE_BYTES).clamp(least, 256).ilog2()
    }

    /// Room for rows or an index that outlive a step, if there is any.
    pub fn hold(&self, bytes: usize) -> Option<Hold> {
        Hold::new(&self.memory.held, bytes, self.bytes() / 2)
    }

    /// Room on the host for what a GPU spills, if there is any. Where the two share memory, it would free nothing.
    pub fn hold_aside(&self, bytes: usize) -> Option<Hold> {
        let most = match self.device {
            Device::Gpu(_) if self.memory.is_stressed() => self.bytes(),
            Device::Gpu(gpu) if !gpu.shares_memory() => limit::host_bytes() / 4,
            _ => return None,
        };
        Hold::new(&self.memory.aside, bytes, most)
    }

    /// Runs and settles one step within its allowance.
    pub fn attempt<T>(&self, work: impl Fn(Device) -> Result<T>) -> Result<T> {
        let allowance = self.memory.limit.map_or(usize::MAX, |limit| (limit / 2).max(LEAST_ALLOWANCE));
        let result = placement::run(self.device, |device| limit::capped(device, allowance, || self.run(device, &work)));
        if matches!(result, Err(Error::OutOfMemory(_))) && self.device != Device::Cpu {
            // Something else may have taken the device's memory since it was measured.
            self.bytes.fetch_min(limit::free_bytes(self.device)?.max(LEAST_BYTES), Relaxed);
        }
        result
    }

    /// The same, or `None` if it needs fewer rows.
    pub fn if_it_fits<T>(&self, work: impl Fn(Device) -> Result<T>) -> Result<Option<T>> {
        match self.attempt(work) {
            Err(error) if self.wants_fewer_rows(&error) => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn wants_fewer_rows(&self, error: &Error) -> bool {
        let is_hopeless = self.keeps_all && error.bytes_needed().is_some_and(|bytes| bytes > limit::host_bytes());
        matches!(error, Error::OutOfMemory(_)) && !is_hopeless
    }

    /// Runs a step whose rows cannot be cut. What does not fit on a GPU runs on the host, and what does not fit there
    /// is paged from temporary files.
    pub fn regardless<T>(&self, work: impl Fn(Device) -> Result<T>) -> Result<T> {
        if self.device != Device::Cpu
            && let Some(result) = self.if_it_fits(&work)?
        {
            return Ok(result);
        }
        let limit = self.memory.limit.filter(|_| self.device == Device::Cpu).unwrap_or(limit::host_bytes());
        limit::paged(if self.memory.is_stressed() { 0 } else { limit / 2 }, || self.run(Device::Cpu, &work))
    }

    /// Counts the bytes that `put` spills.
    pub fn spilling<T>(&self, bytes: usize, put: impl FnOnce() -> Result<T>) -> Result<T> {
        let spill = || timeline::span(Activity::Spill, self.device, put, |_| Some(bytes));
        timeline::span(Activity::Step(self.step), self.device, spill, |_| None)
    }

    fn run<T>(&self, device: Device, work: &impl Fn(Device) -> Result<T>) -> Result<T> {
        watch::check();
        timeline::span(Activity::Step(self.step), device, || batch::apart(device, || work(device)), |_| None)
    }
}

impl Hold {
    fn new(counter: &Arc<AtomicUsize>, bytes: usize, most: usize) -> Option<Self> {
        let (before, hold) = (counter.fetch_add(bytes, Relaxed), Self { counter: counter.clone(), bytes });
        (before + bytes <= most).then_some(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.counter.fetch_sub(self.bytes, Relaxed);
    }
}
