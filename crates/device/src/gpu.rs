//! A GPU, whatever drives it.

use std::fmt;
use std::hash::Hash;
use std::sync::OnceLock;

use twinarrow_ir::Target;

use crate::backend::Backend;
use crate::buffer::Storage;
use crate::{Arguments, Binder, Buffer, Download, Error, Launch, Result};

/// A GPU. Any thread may use it, and its work runs in the order in which it was queued.
pub struct Gpu {
    name: String,
    target: Target,
    processors: u32,
    backend: OnceLock<&'static dyn Backend>,
}

impl Gpu {
    pub(crate) fn known() -> Vec<&'static Self> {
        Vec::new()
    }

    /// What its kernels may use.
    pub fn target(&self) -> Target {
        self.target
    }

    /// How many multiprocessors it has. A few groups for each keep it busy.
    pub fn processors(&self) -> u32 {
        self.processors
    }

    pub(crate) fn backend(&self) -> Result<&'static dyn Backend> {
        self.backend.get().copied().ok_or_else(|| Error::Device(format!("{self} is not open")))
    }

    /// Copies `pieces`, end to end, into a new buffer.
    pub fn upload(&'static self, pieces: &[&[u8]]) -> Result<Buffer> {
        Ok(Buffer(Storage::Gpu(self, self.backend()?.upload(pieces)?)))
    }

    /// Like [`upload`](Self::upload), but with no copy where the GPU can read host memory. Kernels must not write it.
    pub fn share(&'static self, bytes: &arrow_buffer::Buffer) -> Result<Buffer> {
        Ok(Buffer(Storage::Gpu(self, self.backend()?.share(bytes)?)))
    }

    /// Queues a copy of `buffer` to the host.
    pub fn download(&'static self, buffer: &Buffer) -> Result<Download> {
        match &buffer.0 {
            Storage::Gpu(gpu, region) => gpu.backend()?.download(region),
            Storage::Host(bytes) => {
                let bytes = bytes.clone();
                Ok(Download::new(|| Ok(bytes)))
            }
        }
    }

    /// Waits for all queued work.
    pub fn wait(&self) -> Result<()> {
        self.backend.get().map_or(Ok(()), |backend| backend.wait())
    }

    /// Queues the kernel that `body` traces.
    pub fn launch<S: Hash + ?Sized, A: Arguments>(
        &'static self,
        launch: Launch,
        spec: &S,
        arguments: A,
        body: fn(&S, A::Traced),
    ) -> Result<()> {
        let mut binder = Binder::new(self);
        arguments.bind(&mut binder);
        let kernel = twinarrow_ir::trace(launch.name, self.target, launch.threads, || body(spec, arguments.trace()));
        self.backend()?.build(&kernel)?.launch(launch.groups as u32, &binder.words, &binder.regions)
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Gpu {}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
