//! Bytes on a device.

use std::fmt;

use twinarrow_ir::Scalar;

use crate::backend::Region;
use crate::{Device, Gpu, Typed};

/// Shared bytes on some device. A kernel fills a fresh buffer through its [`address`](Self::address).
///
/// On a GPU, any aligned 8-byte word that holds one of its bytes may be read.
#[derive(Clone)]
pub struct Buffer(pub(crate) Storage);

#[derive(Clone)]
pub(crate) enum Storage {
    Host(arrow_buffer::Buffer),
    Gpu(&'static Gpu, Region),
}

impl Buffer {
    /// Where the first byte is, as its device sees it.
    #[inline]
    pub fn address(&self) -> u64 {
        match &self.0 {
            Storage::Host(bytes) => bytes.as_ptr() as u64,
            Storage::Gpu(_, region) => region.address,
        }
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::Host(bytes) => bytes.len(),
            Storage::Gpu(_, region) => region.len,
        }
    }

    /// Whether it has no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds it.
    #[inline]
    pub fn device(&self) -> Device {
        match self.0 {
            Storage::Host(_) => Device::Cpu,
            Storage::Gpu(gpu, _) => Device::Gpu(gpu),
        }
    }

    /// A view of `len` bytes from `offset`.
    ///
    /// # Panics
    /// If they are not all within the buffer.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        Self(match &self.0 {
            Storage::Host(bytes) => Storage::Host(bytes.slice_with_length(offset, len)),
            Storage::Gpu(gpu, region) => Storage::Gpu(gpu, region.slice(offset, len)),
        })
    }

    /// A view with more bytes before it and after it, if it lies on a GPU between margins that wide. Large allocations
    /// have them. Other views may share those bytes, so nothing but zeros may be written there.
    pub fn widened(&self, bytes: [usize; 2]) -> Option<Self> {
        let Storage::Gpu(gpu, region) = &self.0 else { return None };
        Some(Self(Storage::Gpu(gpu, region.widened(bytes)?)))
    }

    /// The bytes of a host buffer.
    ///
    /// # Panics
    /// If the buffer is on a GPU.
    #[inline]
    pub fn host(&self) -> &arrow_buffer::Buffer {
        match &self.0 {
            Storage::Host(bytes) => bytes,
            Storage::Gpu(gpu, _) => panic!("a buffer on {gpu} was read from the host"),
        }
    }

    /// The kernel argument that points at this buffer's `T`s.
    #[inline]
    pub fn typed<T: Scalar>(&self) -> Typed<'_, T> {
        Typed::new(self)
    }
}

impl From<arrow_buffer::Buffer> for Buffer {
    #[inline]
    fn from(bytes: arrow_buffer::Buffer) -> Self {
        Self(Storage::Host(bytes))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {}", self.len(), self.address(), self.device())
    }
}
