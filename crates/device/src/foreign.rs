//! Memory that is shared with other libraries.
//!
//! The host waits at each hand-over, in either direction, so no stream of ours is ever shown to them.

use std::ffi::c_void;
use std::sync::Arc;

use arrow_buffer::alloc::Allocation;

use crate::buffer::Storage;
use crate::{Buffer, Device, Error, Placement, Result, cuda, emulated, host};

/// Keeps another library's memory, and gives it back when dropped.
pub type Owner = Arc<dyn Allocation>;

/// A device as both DLPack and Arrow name it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceId {
    /// What sort of memory it has.
    pub kind: i32,
    /// Which one of that sort it is.
    pub number: i32,
}

impl DeviceId {
    const CUDA: i32 = 2;
    const CUDA_PINNED: i32 = 3;
    const CUDA_MANAGED: i32 = 13;

    /// The host.
    pub const CPU: Self = Self { kind: 1, number: 0 };
    /// The kind is the one reserved for experiments. The number tells ours from others'.
    pub(crate) const EMULATED: Self = Self { kind: 12, number: 0x7477 };

    pub(crate) const fn cuda(number: i32) -> Self {
        Self { kind: Self::CUDA, number }
    }

    /// The CUDA card whose memory has this address, if there is one.
    pub fn holding(address: u64) -> Option<Self> {
        cuda::holder(address).map(Self::cuda)
    }

    /// Whether a CUDA card reads its memory, so that CUDA's streams and events order access to it.
    pub fn is_cuda(self) -> bool {
        matches!(self.kind, Self::CUDA | Self::CUDA_PINNED | Self::CUDA_MANAGED)
    }

    /// Where its memory can be computed on. Of two devices on one card, that is the one that the user has named.
    pub fn device(self) -> Result<Device> {
        match self.kind {
            kind if kind == Self::CPU.kind || kind == Self::CUDA_PINNED => Ok(Device::Cpu),
            _ if let Ok(Placement::On(named)) = Placement::current()
                && named.id() == Some(self) =>
            {
                Ok(named)
            }
            Self::CUDA | Self::CUDA_MANAGED => self.card(),
            _ if self == Self::EMULATED => emulated::gpu().map(Device::Gpu),
            kind => Err(Error::NotImplemented(format!(
                "the data is on a device of type {kind}, and only the memory of the CPU and of CUDA can be shared"
            ))),
        }
    }

    /// Waits until its memory holds what its producer has promised.
    ///
    /// # Safety
    /// A handle in `work` must be a live one of the driver's.
    pub unsafe fn wait_for(self, work: ForeignWork) -> Result<()> {
        match self.is_cuda().then(|| self.card()).transpose()? {
            // SAFETY: the caller's promise.
            Some(Device::Gpu(gpu)) => unsafe { gpu.backend()?.wait_for(work) },
            _ => Ok(()),
        }
    }

    /// Memory that belongs to no one card may be numbered -1.
    fn card(self) -> Result<Device> {
        cuda::gpu(self.number.max(0) as usize).map(Device::Gpu)
    }
}

/// Work that another library has queued on a CUDA card.
#[derive(Clone, Copy, Debug)]
pub enum ForeignWork {
    /// What comes before the event that this points to.
    Event(*mut c_void),
    /// What is on the stream with this handle. The legacy default stream is 1.
    Stream(usize),
    /// What is on any stream.
    All,
}

impl Device {
    /// Its name for other libraries, if they can address its memory. Metal's is shared as the host's.
    pub fn id(self) -> Option<DeviceId> {
        match self {
            Self::Cpu => Some(DeviceId::CPU),
            Self::Gpu(gpu) => gpu.id(),
        }
    }

    /// A buffer over another library's memory. `owner` is dropped once no queued kernel of ours needs it.
    ///
    /// Kernels read whole aligned words, which never leave the pages of these bytes, so no padding is needed.
    ///
    /// # Safety
    /// The device must have an [`id`](Self::id), and `owner` must keep these bytes on it, unchanged.
    pub unsafe fn borrow(self, address: u64, len: usize, owner: Owner) -> Result<Buffer> {
        match self {
            _ if len == 0 => self.allocate(0),
            _ if address == 0 => Err(Error::Invalid(format!("a buffer of {len} bytes has a null address"))),
            // SAFETY: the caller's promise.
            Self::Cpu => Ok(unsafe { host::view(address as *mut u8, len, owner) }.into()),
            // SAFETY: the caller's promise.
            Self::Gpu(gpu) => Ok(Buffer(Storage::Gpu(gpu, unsafe { gpu.backend()?.borrow(address, len, owner) }?))),
        }
    }
}

impl Buffer {
    /// Its address, for another library. That may drop its share while its kernels still read it, so the memory will
    /// not be reused or given back before every stream of its card has caught up.
    pub fn lend(&self) -> u64 {
        if let Storage::Gpu(_, region) = &self.0 {
            cuda::mark_lent(region);
        }
        self.address()
    }
}
