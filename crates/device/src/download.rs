//! A copy to the host that is under way.

use crate::timeline::{self, Activity};
use crate::{Buffer, Device, Result, batch};

/// Bytes on their way to the host. It may be dropped without a wait.
#[must_use]
pub struct Download(Box<dyn FnOnce() -> Result<arrow_buffer::Buffer> + Send>);

impl Download {
    pub(crate) fn new(finish: impl FnOnce() -> Result<arrow_buffer::Buffer> + Send + 'static) -> Self {
        Self(Box::new(finish))
    }

    /// The same copy, whose wait shows in a profile.
    pub(crate) fn recorded(self, source: Device) -> Self {
        Self::new(move || timeline::span(Activity::Download, source, self.0, |bytes| Some(bytes.len())))
    }

    /// The bytes, as a host buffer.
    ///
    /// This thread's [deferred checks](batch::defer) run first, so the result of a failed call is never read.
    pub fn wait(self) -> Result<Buffer> {
        batch::run_checks()?;
        self.finish().map(Buffer::from)
    }

    pub(crate) fn finish(self) -> Result<arrow_buffer::Buffer> {
        self.0()
    }
}
