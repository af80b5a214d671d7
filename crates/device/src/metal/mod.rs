//! Metal. The [`Runtime`] holds all the logic, over a [`Driver`] that is either Apple's or the emulator.

#[cfg(target_os = "macos")]
mod apple;
mod queue;
mod runtime;

use std::sync::LazyLock;

use twinarrow_ir::print::Source;

pub(crate) use runtime::Runtime;

use crate::{Error, Gpu, Result};

/// The calls that the runtime makes of Metal.
pub(crate) trait Driver: Send + Sync + Sized + 'static {
    /// Dropping one releases it.
    type Buffer: Send + Sync;
    type Pipeline: Send + Sync;
    /// A command buffer, whose launches run one after another.
    type Commands: Send;

    /// What to fill undefined memory with, so that reading it shows.
    const JUNK: Option<u8> = None;
    /// The most groups in a launch. Metal wraps silently at 2^32 threads.
    const MAX_GROUPS: u32 = 1 << 22;

    fn allocate(&self, bytes: usize) -> Result<Mapped<Self::Buffer>>;
    /// Lets the GPU read whole pages of host memory in place, if it can.
    ///
    /// # Safety
    /// The pages must outlive the buffer.
    unsafe fn wrap(&self, pages: *const u8, bytes: usize) -> Option<Mapped<Self::Buffer>>;
    fn compile(&self, source: &Source) -> Result<Self::Pipeline>;

    fn begin(&self) -> Result<Self::Commands>;
    fn encode<'a>(
        &self,
        commands: &mut Self::Commands,
        pipeline: &Self::Pipeline,
        groups: u32,
        parameters: &[u64],
        buffers: impl Iterator<Item = (&'a Self::Buffer, Span)>,
    );
    fn commit(&self, commands: &mut Self::Commands);
    /// Waits for committed commands, and says why they failed if they did.
    fn finish(&self, commands: Self::Commands) -> Result<(), String>;
}

/// A buffer, and where each side sees its first byte.
pub(crate) struct Mapped<B> {
    pub buffer: B,
    pub host_address: usize,
    pub gpu_address: u64,
}

/// The GPU addresses that a launch may touch in one buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: u64,
    pub end: u64,
    pub writable: bool,
}

pub(crate) fn gpus() -> &'static [Gpu] {
    static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(cfg_select! {
        target_os = "macos" => apple::gpus,
        _ => Vec::new,
    });
    &GPUS
}

pub(crate) fn gpu(number: usize) -> Result<&'static Gpu> {
    gpus().get(number).ok_or_else(|| {
        Error::Device(match gpus().len() {
            0 => "metal is not available: it needs Apple silicon and macOS 14 or later".into(),
            count => format!("there is no metal:{number}: the last Metal GPU is metal:{}", count - 1),
        })
    })
}
