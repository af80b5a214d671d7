//! A card's context, and the one stream on which all its work is queued.

use std::ptr;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};

use crate::Error;

/// The card's primary context, which other libraries in the process share.
#[derive(Clone, Copy)]
pub(super) struct Context {
    handle: sys::CUcontext,
    stream: sys::CUstream,
}

// SAFETY: the driver lets any thread use a context and its streams, and neither is ever destroyed.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(card: sys::CUdevice) -> Result<Self, DriverError> {
        // SAFETY: the driver gave us the card's handle.
        let context = Self { handle: unsafe { result::primary_ctx::retain(card) }?, stream: ptr::null_mut() };
        let stream = context.enter(|_| result::stream::create(StreamKind::NonBlocking))?;
        Ok(Self { stream, ..context })
    }

    /// Makes `calls`, which are given the stream, with this context current on the thread.
    #[inline]
    pub fn enter<R>(self, calls: impl FnOnce(sys::CUstream) -> Result<R, DriverError>) -> Result<R, DriverError> {
        let before = result::ctx::get_current()?;
        if before == Some(self.handle) {
            return calls(self.stream);
        }
        // SAFETY: our context is retained for good.
        unsafe { result::ctx::set_current(self.handle) }?;
        let outcome = calls(self.stream);
        // Another library may count on its own staying current.
        // SAFETY: it was current a moment ago.
        before.map_or(Ok(()), |theirs| unsafe { result::ctx::set_current(theirs) }).and(outcome)
    }

    /// Waits for all queued work.
    pub fn wait(self) -> Result<(), DriverError> {
        // SAFETY: the stream is never destroyed.
        self.enter(|stream| unsafe { result::stream::synchronize(stream) })
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let description = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
        let message = format!("CUDA failed: {description} ({:?})", error.0);
        if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY { Self::OutOfMemory(message) } else { Self::Device(message) }
    }
}
