//! Memory, transfers and launches on a GPU that shares the host's memory.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use twinarrow_ir::Target;
use twinarrow_ir::kernel::Kernel;
use twinarrow_ir::print::METAL;

use super::queue::Queue;
use super::{Driver, Mapped, Span};
use crate::backend::{Backend, Fill, Program, Region};
use crate::foreign::Owner;
use crate::host::{self, BYTES_PER_TASK};
use crate::pool::{Lease, Pool};
use crate::usage::GPUS;
use crate::{Download, Error, Result, debug};

/// Less than this is quicker to copy than to share between the host and the GPU.
const SHARED_FROM: usize = 64 << 10;

pub(crate) struct Runtime<D: Driver> {
    driver: D,
    pool: Pool<Mapped<D::Buffer>>,
    queue: Mutex<Queue<D>>,
}

/// What owns a region.
enum Block<D: Driver> {
    Pooled(Lease<Mapped<D::Buffer>>),
    /// Fields drop in order, so Metal lets go of the pages before their owner does.
    Wrapped {
        mapped: Mapped<D::Buffer>,
        _pages: arrow_buffer::Buffer,
    },
}

impl<D: Driver> Block<D> {
    fn of(region: &Region) -> &Self {
        region.owner.downcast_ref().expect("a GPU is given only its own buffers")
    }

    fn mapped(&self) -> &Mapped<D::Buffer> {
        match self {
            Self::Pooled(lease) => lease,
            Self::Wrapped { mapped, .. } => mapped,
        }
    }
}

impl<D: Driver> Runtime<D> {
    pub fn new(driver: D, memory_bytes: usize) -> &'static Self {
        let pool = Pool::new(memory_bytes / 8, &GPUS);
        Box::leak(Box::new(Self { driver, pool, queue: Mutex::new(Queue::new()) }))
    }

    /// A new region, which the host is free to `fill` because no queued work holds a pooled block.
    fn filled(&'static self, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Region> {
        let margin = Region::margin_for(len);
        let lease = || self.pool.lease(len + 2 * margin, |size| self.driver.allocate(size));
        let block = match lease() {
            Err(Error::OutOfMemory(_)) => {
                self.queue.lock().advance(&self.driver, 0);
                lease()
            }
            other => other,
        }?;
        // SAFETY: the block is at least this long, and leased to us alone.
        fill(unsafe { std::slice::from_raw_parts_mut((block.host_address + margin) as *mut u8, len) });
        let address = block.gpu_address + margin as u64;
        Ok(Region { address, len, margins: [margin; 2], owner: Arc::new(Block::<D>::Pooled(block)) })
    }

    fn wrap(&self, bytes: &arrow_buffer::Buffer) -> Option<Region> {
        let (page, start, len) = (host::page_bytes(), bytes.as_ptr(), bytes.len());
        let skipped = start as usize % page;
        // SAFETY: pages are mapped whole, and the block keeps those that `bytes` lies in.
        let mapped = unsafe { self.driver.wrap(start.wrapping_sub(skipped), (skipped + len).next_multiple_of(page)) }?;
        let address = mapped.gpu_address + skipped as u64;
        let owner = Arc::new(Block::<D>::Wrapped { mapped, _pages: bytes.clone() });
        Some(Region { address, len, margins: [0; 2], owner })
    }
}

impl<D: Driver> Backend for Runtime<D> {
    fn allocate(&'static self, bytes: usize) -> Result<Region> {
        self.filled(bytes, |memory| D::JUNK.into_iter().for_each(|junk| memory.fill(junk)))
    }

    fn allocate_zeroed(&'static self, bytes: usize) -> Result<Region> {
        self.filled(bytes, host::clear)
    }

    fn upload_with(&'static self, len: usize, fill: &Fill) -> Result<Region> {
        self.filled(len, |memory| {
            let tasks = memory.par_chunks_mut(BYTES_PER_TASK).enumerate();
            tasks.for_each(|(index, target)| fill(index * BYTES_PER_TASK, target));
        })
    }

    fn share(&'static self, bytes: &arrow_buffer::Buffer) -> Result<Region> {
        let is_suitable = bytes.len() >= SHARED_FROM && bytes.as_ptr().cast::<u128>().is_aligned();
        is_suitable.then(|| self.wrap(bytes)).flatten().map_or_else(|| self.upload(&[bytes]), Ok)
    }

    /// Only the emulator, whose addresses are the host's, is lent memory. Queued work keeps its regions.
    unsafe fn borrow(&'static self, address: u64, len: usize, owner: Owner) -> Result<Region> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { host::view(address as *mut u8, len, owner) };
        self.wrap(&bytes).ok_or_else(|| Error::Device(format!("Metal cannot read {len} bytes at {address:#x}")))
    }

    fn download(&'static self, region: &Region) -> Result<Download> {
        let region = region.clone();
        Ok(Download::new(move || {
            self.wait()?;
            let mapped = Block::<D>::of(&region).mapped();
            let start = mapped.host_address + (region.address - mapped.gpu_address) as usize;
            // SAFETY: the region keeps its block, and the work that wrote it has ended.
            let view = unsafe { host::view(start as *mut u8, region.len, Arc::new(AssertUnwindSafe(region))) };
            Ok(if view.len() < SHARED_FROM { view.as_slice().into() } else { view })
        }))
    }

    fn build(&'static self, kernel: &Kernel, _: Target) -> Result<Box<dyn Program>> {
        let source = METAL.print(kernel);
        debug::show_source(&source.text);
        Ok(Box::new(Pipeline { runtime: self, pipeline: self.driver.compile(&source)? }))
    }

    fn wait(&self) -> Result<()> {
        self.queue.lock().wait(&self.driver)
    }
}

struct Pipeline<D: Driver> {
    runtime: &'static Runtime<D>,
    pipeline: D::Pipeline,
}

impl<D: Driver> Program for Pipeline<D> {
    fn launch(&self, groups: u64, parameters: &[u64], regions: &[Region]) -> Result<()> {
        let Runtime { driver, queue, .. } = self.runtime;
        let groups = groups.min(D::MAX_GROUPS.into()) as u32;
        let buffers = regions.iter().map(|region| {
            let block = Block::<D>::of(region);
            let writable = matches!(block, Block::Pooled(_));
            (&block.mapped().buffer, Span { start: region.address, end: region.address + region.len as u64, writable })
        });
        queue
            .lock()
            .push(driver, regions, |commands| driver.encode(commands, &self.pipeline, groups, parameters, buffers))
    }
}
