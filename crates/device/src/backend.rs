//! The seam between a [`Gpu`](crate::Gpu) and the driver that runs it.

use std::any::Any;
use std::sync::Arc;

use twinarrow_ir::Target;
use twinarrow_ir::kernel::Kernel;

use crate::foreign::{ForeignWork, Owner};
use crate::host::Concatenation;
use crate::{Download, Result};

/// Writes the bytes from an offset on. The offset and the target's address are multiples of 16.
pub(crate) type Fill<'a> = dyn Fn(usize, &mut [u8]) + Sync + 'a;

/// One device's memory and its in-order queue of work. Back ends live as long as the process.
pub(crate) trait Backend: Send + Sync {
    fn allocate(&'static self, bytes: usize) -> Result<Region>;
    fn allocate_zeroed(&'static self, bytes: usize) -> Result<Region>;
    /// Has finished with `fill` when it returns.
    fn upload_with(&'static self, len: usize, fill: &Fill) -> Result<Region>;
    fn upload(&'static self, pieces: &[&[u8]]) -> Result<Region> {
        let source = Concatenation::new(pieces);
        self.upload_with(source.len(), &|offset, target| {
            source.read(offset, target, |from, to| to.copy_from_slice(from))
        })
    }
    /// A back end that can read host memory in place need not copy.
    fn share(&'static self, bytes: &arrow_buffer::Buffer) -> Result<Region> {
        self.upload(&[bytes])
    }
    /// # Safety
    /// As for [`Device::borrow`](crate::Device::borrow).
    unsafe fn borrow(&'static self, address: u64, len: usize, owner: Owner) -> Result<Region>;
    /// # Safety
    /// As for [`DeviceId::wait_for`](crate::foreign::DeviceId::wait_for).
    unsafe fn wait_for(&self, _: ForeignWork) -> Result<()> {
        Ok(())
    }
    fn download(&'static self, region: &Region) -> Result<Download>;
    fn build(&'static self, kernel: &Kernel, target: Target) -> Result<Box<dyn Program>>;
    /// The bytes that could be allocated now, where the driver can tell.
    fn free_bytes(&self) -> Result<Option<usize>> {
        Ok(None)
    }
    /// Readies large transfers, and times one in bytes a second. Memory that the host shares has no link to cross.
    fn measure_link(&'static self) -> Result<f64> {
        Ok(f64::INFINITY)
    }
    /// Waits for all queued work.
    fn wait(&self) -> Result<()>;
}

/// A kernel that is ready to run.
pub(crate) trait Program: Send + Sync {
    /// Queues a run of at most `groups`, which touches no memory but `regions`. There is at least one parameter.
    fn launch(&self, groups: u64, parameters: &[u64], regions: &[Region]) -> Result<()>;
}

/// Some bytes of an allocation on a GPU.
#[derive(Clone)]
pub(crate) struct Region {
    pub address: u64,
    pub len: usize,
    /// The spare bytes before it and after it, which belong to no region.
    pub margins: [usize; 2],
    /// Keeps the allocation. Only the back end knows its type.
    pub owner: Arc<dyn Any + Send + Sync>,
}

impl Region {
    /// The margin to allocate on each side of `len` bytes.
    pub fn margin_for(len: usize) -> usize {
        if (1 << 20..isize::MAX as usize).contains(&len) { 4 << 10 } else { 0 }
    }

    /// It and some bytes of each margin, if they have as many.
    pub fn widened(&self, [before, after]: [usize; 2]) -> Option<Self> {
        let margins = [self.margins[0].checked_sub(before)?, self.margins[1].checked_sub(after)?];
        Some(Self { address: self.address - before as u64, len: before + self.len + after, margins, ..self.clone() })
    }

    pub fn slice(&self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset, "{len} bytes from {offset} exceed {}", self.len);
        let kept = |side: usize, is_touched| if is_touched { self.margins[side] } else { 0 };
        let margins = [kept(0, offset == 0), kept(1, offset + len == self.len)];
        Self { address: self.address + offset as u64, len, margins, owner: self.owner.clone() }
    }
}
