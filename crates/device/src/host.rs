//! Host memory.

use std::ptr::NonNull;
use std::sync::{Arc, LazyLock};

use arrow_buffer::MutableBuffer;
use arrow_buffer::alloc::Allocation;
use memmap2::{MmapOptions, MmapRaw};
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::pool::Pool;
use crate::{Error, Result, limit, scratch, usage};

/// From about this size the system allocator returns freed memory to the kernel, and must fault it in again.
const POOLED_FROM: usize = 64 << 10;
/// Copying or clearing this much repays waking a thread.
pub(crate) const BYTES_PER_TASK: usize = 512 << 10;
/// A buffer of more times the host's memory would fill the disk, and never be worked through.
const MOST_PAGED: usize = 4;

static MAPPINGS: LazyLock<Pool<MmapRaw>> = LazyLock::new(|| Pool::new(physical_bytes() / 8, &usage::HOST));

pub(crate) fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub(crate) fn physical_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }.max(0) as usize * page_bytes()
}

pub(crate) fn allocate(bytes: usize, zeroed: bool) -> Result<arrow_buffer::Buffer> {
    if bytes < POOLED_FROM {
        // `malloc` aligns to 16 by itself. Arrow's own wider alignment takes a slower path.
        let mut buffer = MutableBuffer::from(Vec::<i128>::with_capacity(bytes.div_ceil(16)));
        if zeroed {
            buffer.resize(bytes, 0);
        } else {
            // SAFETY: the capacity suffices, and callers write the bytes before they read them.
            unsafe { buffer.set_len(bytes) };
        }
        return Ok(buffer.into());
    }
    let mapping = match MAPPINGS.lease(bytes, map) {
        Err(Error::OutOfMemory(_)) if limit::is_paged() && bytes / MOST_PAGED <= physical_bytes() => {
            let pages = scratch::pages(bytes)?;
            // SAFETY: the buffer owns the pages.
            return Ok(unsafe { view(pages.as_mut_ptr(), bytes, Arc::new(pages)) });
        }
        mapping => mapping?,
    };
    let start = mapping.as_mut_ptr();
    if zeroed && !mapping.is_fresh() {
        // SAFETY: the mapping is at least this long, and leased to us alone.
        clear(unsafe { std::slice::from_raw_parts_mut(start, bytes) });
    }
    // SAFETY: the lease keeps the mapping.
    Ok(unsafe { view(start, bytes, Arc::new(mapping)) })
}

/// Fresh zeroed pages.
pub(crate) fn map(bytes: usize) -> Result<MmapRaw> {
    let mapping = MmapOptions::new().len(bytes).map_anon();
    let mapping = mapping
        .map_err(|cause| Error::OutOfMemory(format!("cannot allocate {bytes} bytes of host memory: {cause}")))?;
    // Only a hint, which kernels built without huge pages refuse.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::HugePage);
    Ok(mapping.into())
}

/// # Safety
/// The `len` bytes at `start` must stay readable while `owner` lives.
pub(crate) unsafe fn view(start: *mut u8, len: usize, owner: Arc<dyn Allocation>) -> arrow_buffer::Buffer {
    let start = NonNull::new(start).expect("allocations are not at address zero");
    // SAFETY: the caller's promise.
    unsafe { arrow_buffer::Buffer::from_custom_allocation(start, len, owner) }
}

pub(crate) fn clear(bytes: &mut [u8]) {
    // A pool thread that waited for others would meanwhile run unrelated tasks, inside whatever is allocating.
    if bytes.len() > BYTES_PER_TASK && rayon::current_thread_index().is_none() {
        bytes.par_chunks_mut(BYTES_PER_TASK).for_each(|chunk| chunk.fill(0));
    } else {
        bytes.fill(0);
    }
}

/// Slices that are read as if they lay end to end.
pub(crate) struct Concatenation<'a> {
    pieces: &'a [&'a [u8]],
    ends: SmallVec<[usize; 8]>,
}

impl<'a> Concatenation<'a> {
    pub fn new(pieces: &'a [&'a [u8]]) -> Self {
        let ends = pieces.iter().scan(0, |end, piece| {
            *end += piece.len();
            Some(*end)
        });
        Self { pieces, ends: ends.collect() }
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Fills `target` with the bytes from `offset` on.
    pub fn read(&self, mut offset: usize, mut target: &mut [u8], copy: fn(&[u8], &mut [u8])) {
        let mut index = self.ends.partition_point(|&end| end <= offset);
        while !target.is_empty() {
            let piece = self.pieces[index];
            let rest = &piece[piece.len() - (self.ends[index] - offset)..];
            let (filled, unfilled) = target.split_at_mut(rest.len().min(target.len()));
            copy(&rest[..filled.len()], filled);
            (offset, target, index) = (offset + filled.len(), unfilled, index + 1);
        }
    }
}
