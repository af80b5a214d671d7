//! Memory, transfers and launches on a CUDA card.
//!
//! Everything that touches device memory is queued on one stream. So a block that is dropped while kernels still use
//! it can be leased again at once: whatever its next owner queues runs after them.

use std::ffi::CString;
use std::slice;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{result, sys};
use foldhash::HashSet;
use parking_lot::Mutex;
use twinarrow_ir::Target;
use twinarrow_ir::kernel::Kernel;
use twinarrow_ir::print::CUDA;

use super::allocation::{Allocation, Memory};
use super::context::Context;
use super::memory::{DeviceBlock, PinnedBlock};
use super::nvrtc::Compiler;
use super::staging::{self, Ring};
use crate::backend::{Backend, Fill, Program, Region};
use crate::foreign::{ForeignWork, Owner};
use crate::host::Concatenation;
use crate::pool::{self, Lease, Pool};
use crate::usage::{GPUS, HOST};
use crate::{Download, Error, Result, background, debug, fork, host, stress};

/// Small zeroed buffers are cut from a slab that one call has cleared. Each keeps its whole slab, so slabs are small.
const SLAB_BYTES: usize = 512 << 10;
const LARGEST_FROM_SLAB: usize = 32 << 10;
const CACHE_LINE: usize = 128;
const WORD: usize = 8;
/// Up to this size the driver's own staging is quickest.
pub(super) const SMALL_TRANSFER: usize = 64 << 10;
/// Pinning costs about ten staged copies, so a larger result is pinned only once its size has recurred, or in
/// the background.
const ALWAYS_PINNED: usize = 2 << 20;
const MAX_GROUPS: u64 = i32::MAX as u64;

pub(super) struct Runtime {
    /// A card's handle is its number.
    card: sys::CUdevice,
    context: Context,
    compiler: Compiler,
    device_pool: Pool<DeviceBlock>,
    /// What is left of the current slab.
    zeros: Mutex<Option<Region>>,
    /// Only the stream writes to these blocks, so they too can be leased again at once.
    pinned_pool: Pool<PinnedBlock>,
    downloaded_sizes: Mutex<HashSet<Option<usize>>>,
    ring: Ring,
    /// Whether the driver must copy pageable memory before it returns, since the card cannot read that later.
    stages_pageable: bool,
}

impl Runtime {
    pub fn start(card: sys::CUdevice, memory_bytes: usize, compiler: Compiler) -> Result<&'static Self> {
        let context = Context::new(card)?;
        let shares_pages = CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES;
        // SAFETY: the driver gave us the handle.
        let stages_pageable = unsafe { result::device::get_attribute(card, shares_pages) }? == 0;
        Ok(Box::leak(Box::new(Self {
            card,
            context,
            compiler,
            device_pool: Pool::new(if stress::has_no_pool() { 0 } else { memory_bytes / 2 }, &GPUS),
            zeros: Mutex::default(),
            pinned_pool: Pool::new(host::physical_bytes() / 16, &HOST),
            downloaded_sizes: Mutex::default(),
            ring: Ring::new(context),
            stages_pageable,
        })))
    }

    fn cleared(&'static self, bytes: usize) -> Result<Region> {
        let region = self.allocate(bytes)?;
        // SAFETY: the region is this long.
        unsafe { self.clear(region.address, bytes) }?;
        Ok(region)
    }

    /// # Safety
    /// The bytes must be the caller's own.
    unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(self.context.enter(|stream| unsafe { result::memset_d8_async(address, 0, bytes, stream) })?)
    }

    /// Pinned memory for a result, if that pays and there is some to be had.
    fn pinned(&'static self, bytes: usize) -> Option<Lease<PinnedBlock>> {
        // Whole chunks of the driver's are shared with no other block.
        let bytes = if bytes > ALWAYS_PINNED { bytes.next_multiple_of(ALWAYS_PINNED) } else { bytes };
        let has_recurred = || !self.downloaded_sizes.lock().insert(pool::block_size(bytes));
        let pays = bytes <= ALWAYS_PINNED || background::is_current() || background::may_wait() && has_recurred();
        let pin = |size| match pays {
            true => PinnedBlock::within_budget(self.context, size),
            false => Err(Error::Device("no pinned block is idle".into())),
        };
        self.pinned_pool.lease(bytes, pin).ok()
    }

    fn download_staged(&'static self, region: Region) -> Download {
        Download::new(move || {
            let result = host::allocate(region.len, false)?;
            // SAFETY: the buffer is fresh, so nothing else reads it, and it is as long as the region.
            unsafe {
                self.ring.download(region.address, slice::from_raw_parts_mut(result.data_ptr().as_ptr(), region.len))
            }?;
            // Until now its block could not be leased and overwritten.
            drop(region);
            Ok(result)
        })
    }
}

/// A pinned block that holds a result. A forked child shares its pages and does not copy them, so after a fork they are
/// left to the child.
struct Lent {
    block: Lease<PinnedBlock>,
    forks: usize,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if fork::count() != self.forks {
            self.block.discard();
        }
    }
}

/// The driver would reuse the pages of a small block even if it were freed, so no result stays in one.
fn unpinned(bytes: &[u8]) -> Result<arrow_buffer::Buffer> {
    let copy = host::allocate(bytes.len(), false)?;
    // SAFETY: the buffer is fresh, so nothing else reads it, and it is as long.
    unsafe { copy.data_ptr().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(copy)
}

impl Backend for Runtime {
    fn allocate(&'static self, bytes: usize) -> Result<Region> {
        let margin = Region::margin_for(bytes);
        let wanted = bytes + 2 * margin;
        let create = |size| {
            // Kernels read a last word whole and mask it, though strings or bits may fill only part of it. Any word
            // of a pooled block may come to be a last one.
            let (size, last_word) = match stress::has_no_pool() {
                true => (wanted.max(1).next_multiple_of(WORD), (margin + bytes).saturating_sub(1) / WORD * WORD),
                false => (size, 0),
            };
            let block = DeviceBlock::new(self.context, size)?;
            // SAFETY: the block is this long.
            unsafe { self.clear(block.address + last_word as u64, size - last_word) }.map(|()| block)
        };
        let block = self.device_pool.lease(wanted, create)?;
        let address = block.address + margin as u64;
        let owner = Allocation::new(self.context, Memory::Pooled { _block: block });
        Ok(Region { address, len: bytes, margins: [margin; 2], owner })
    }

    fn allocate_zeroed(&'static self, bytes: usize) -> Result<Region> {
        if bytes > LARGEST_FROM_SLAB || stress::has_no_pool() {
            return self.cleared(bytes);
        }
        let taken = bytes.next_multiple_of(CACHE_LINE);
        let mut zeros = self.zeros.lock();
        let slab = zeros.take().filter(|rest| rest.len >= taken).map_or_else(|| self.cleared(SLAB_BYTES), Ok)?;
        *zeros = Some(slab.slice(taken, slab.len - taken));
        Ok(Region { len: bytes, margins: [0; 2], ..slab })
    }

    fn upload(&'static self, pieces: &[&[u8]]) -> Result<Region> {
        let source = Concatenation::new(pieces);
        let copy = staging::copier(source.len());
        self.upload_with(source.len(), &|offset, target| source.read(offset, target, copy))
    }

    fn upload_with(&'static self, len: usize, fill: &Fill) -> Result<Region> {
        let region = self.allocate(len)?;
        if len > if self.stages_pageable { SMALL_TRANSFER } else { 0 } {
            // SAFETY: the region is this long.
            unsafe { self.ring.upload(len, fill, region.address) }?;
        } else if len > 0 {
            let mut words = vec![0u128; len.div_ceil(16)];
            let pageable = &mut bytemuck::cast_slice_mut(&mut words)[..len];
            fill(0, pageable);
            // SAFETY: the region is as long, and this driver has staged pageable memory by the time it returns.
            self.context.enter(|stream| unsafe { result::memcpy_htod_async(region.address, pageable, stream) })?;
        }
        Ok(region)
    }

    unsafe fn borrow(&'static self, address: u64, len: usize, owner: Owner) -> Result<Region> {
        // A kernel that met a wrong address would leave the card unusable.
        if super::holder(address) != Some(self.card) {
            return Err(Error::Invalid(format!("the address {address:#x} is not in the memory of cuda:{}", self.card)));
        }
        let owner = Allocation::new(self.context, Memory::Borrowed { _owner: owner });
        Ok(Region { address, len, margins: [0; 2], owner })
    }

    unsafe fn wait_for(&self, work: ForeignWork) -> Result<()> {
        // SAFETY: the caller's promise.
        Ok(self.context.enter(|_| unsafe {
            match work {
                ForeignWork::Event(event) => result::event::synchronize(*event.cast()),
                ForeignWork::Stream(stream) => result::stream::synchronize(stream as sys::CUstream),
                ForeignWork::All => result::ctx::synchronize(),
            }
        })?)
    }

    fn download(&'static self, region: &Region) -> Result<Download> {
        let &Region { address, len, .. } = region;
        let Some(block) = self.pinned(len) else { return Ok(self.download_staged(region.clone())) };
        if len > 0 {
            // SAFETY: both sides have `len` bytes, and a pinned block waits for the stream before it is freed.
            let copy =
                |stream| unsafe { sys::cuMemcpyDtoHAsync_v2(block.start().cast(), address, len, stream) }.result();
            self.context.enter(copy)?;
        }
        Ok(Download::new(move || {
            self.wait()?;
            // SAFETY: the copy has ended, and the lease keeps the block.
            let pinned = unsafe { host::view(block.start(), len, Arc::new(Lent { block, forks: fork::count() })) };
            if len > ALWAYS_PINNED { Ok(pinned) } else { unpinned(&pinned) }
        }))
    }

    fn build(&'static self, kernel: &Kernel, target: Target) -> Result<Box<dyn Program>> {
        let source = CUDA.print(kernel);
        debug::show_source(&source.text);
        let cubin = self.compiler.compile(&source, target)?;
        let entry = CString::new(source.entry.as_str()).expect("an identifier has no NUL");
        let shared_bytes = source.shared_bytes as u32;
        // SAFETY: the image is NVRTC's, and its module is never unloaded.
        let loaded = self.context.enter(|_| unsafe {
            let handle = result::module::get_function(result::module::load_data(cubin.as_ptr().cast())?, entry)?;
            // A kernel must opt in to more than 48 KB.
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(handle, limit, shared_bytes as i32)?;
            Ok(handle)
        });
        let handle = loaded.map_err(|error| match error.into() {
            Error::Device(cause) => Error::Compile(format!("cannot load {}: {cause}", source.entry)),
            other => other,
        })?;
        Ok(Box::new(Function { context: self.context, handle, threads: source.threads, shared_bytes }))
    }

    fn free_bytes(&self) -> Result<Option<usize>> {
        let (free, _) = self.context.enter(|_| result::mem_get_info())?;
        Ok(Some(free + self.device_pool.idle_bytes()))
    }

    fn measure_link(&'static self) -> Result<f64> {
        let region = self.allocate(Ring::BYTES)?;
        // SAFETY: the region is this long.
        unsafe { self.ring.measure(region.address) }
    }

    fn wait(&self) -> Result<()> {
        Ok(self.context.wait()?)
    }
}

struct Function {
    context: Context,
    handle: sys::CUfunction,
    threads: u32,
    shared_bytes: u32,
}

// SAFETY: the driver lets any thread launch a function.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Program for Function {
    fn launch(&self, groups: u64, parameters: &[u64], _: &[Region]) -> Result<()> {
        let (grid, group) = ((groups.min(MAX_GROUPS) as u32, 1, 1), (self.threads, 1, 1));
        let mut arguments = [parameters.as_ptr().cast_mut().cast()];
        // SAFETY: the kernel's one argument is a struct of exactly these words, which the driver copies.
        let launch = |stream| unsafe {
            result::launch_kernel(self.handle, grid, group, self.shared_bytes, stream, &mut arguments)
        };
        Ok(self.context.enter(launch)?)
    }
}
