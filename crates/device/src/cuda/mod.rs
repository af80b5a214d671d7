//! CUDA. The driver and NVRTC are loaded at run time, so one build serves hosts with and without them.

mod allocation;
mod context;
mod memory;
mod nvrtc;
mod runtime;
mod staging;

use std::sync::{LazyLock, OnceLock};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::{DriverError, result, sys};
use parking_lot::Mutex;
use twinarrow_ir::Target;
use twinarrow_ir::kernel::Kernel;
use twinarrow_ir::print::CUDA;

pub(crate) use allocation::mark_lent;
pub use nvrtc::add_library_folder;

use crate::backend::Backend;
use crate::foreign::DeviceId;
use crate::gpu::Hardware;
use crate::{Error, Gpu, Result, fork};
use nvrtc::Compiler;
use runtime::Runtime;

/// The cards, or why there are none.
static CARDS: LazyLock<Result<Vec<Card>, String>> = LazyLock::new(|| {
    // SAFETY: loading NVIDIA's driver has no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Err("libcuda was not found; it needs an NVIDIA GPU, with NVIDIA's driver installed".into());
    }
    discover()
        .map_err(|error| format!("NVIDIA's driver did not start ({:?}); it needs a GPU that it supports", error.0))
});

struct Card {
    handle: sys::CUdevice,
    hardware: Hardware,
    /// As in `sm_90`.
    architecture: u32,
    /// The major version of the newest CUDA whose code the driver loads.
    newest_cuda: u32,
    gpu: OnceLock<Gpu>,
    runtime: Mutex<Option<&'static Runtime>>,
}

fn discover() -> Result<Vec<Card>, DriverError> {
    fork::guard_gpus();
    result::init()?;
    let mut version = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    (0..result::device::get_count()?).map(|number| Card::describe(number, version as u32 / 1000)).collect()
}

impl Card {
    fn describe(number: i32, newest_cuda: u32) -> Result<Self, DriverError> {
        let handle = result::device::get(number)?;
        // SAFETY: the driver gave us the handle.
        let attribute = |name| unsafe { result::device::get_attribute(handle, name) }.map(|value| value as u32);
        let hardware = Hardware {
            model: result::device::get_name(handle)?,
            // SAFETY: as above.
            memory_bytes: unsafe { result::device::total_mem(handle) }?,
            processors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shares_memory: false,
            target: full_target(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?),
            id: Some(DeviceId::cuda(number)),
        };
        let architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Self { handle, hardware, architecture, newest_cuda, gpu: OnceLock::new(), runtime: Mutex::new(None) })
    }

    /// A card is of no use without a compiler for it.
    fn find(number: usize) -> Result<&'static Self> {
        fork::check_gpus()?;
        let cards = CARDS.as_deref().map_err(|reason| Error::Device(format!("cuda is not available: {reason}")))?;
        let absent = || Error::Device(format!("there is no cuda:{number}: the driver reports {} GPUs", cards.len()));
        let card = cards.get(number).ok_or_else(absent)?;
        card.compiler().map(|_| card)
    }

    fn compiler(&self) -> Result<Compiler> {
        Compiler::find(self.architecture, self.newest_cuda)
    }

    fn start(&self) -> Result<&'static dyn Backend> {
        match &mut *self.runtime.lock() {
            Some(runtime) => Ok(*runtime),
            none => Ok(*none.insert(Runtime::start(self.handle, self.hardware.memory_bytes, self.compiler()?)?)),
        }
    }
}

/// All that CUDA can do. Cards differ only in their shared memory.
const fn full_target(shared_bytes: u32) -> Target {
    Target { doubles: true, subnormals: true, wide_atomics: true, shared_bytes, group_threads: 1024 }
}

pub(crate) fn usable() -> impl Iterator<Item = &'static Gpu> {
    (0..CARDS.as_ref().map_or(0, Vec::len)).filter_map(|number| gpu(number).ok())
}

pub(crate) fn gpu(number: usize) -> Result<&'static Gpu> {
    let card = Card::find(number)?;
    Ok(card.gpu.get_or_init(|| Gpu::new(format!("cuda:{number}"), card.hardware.clone(), || card.start())))
}

/// The number of the card whose memory has this address.
pub(crate) fn holder(address: u64) -> Option<i32> {
    let (mut number, attribute) = (0, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    CARDS.as_ref().ok()?;
    // SAFETY: the driver has started. It takes any address, and writes one integer.
    unsafe { sys::cuPointerGetAttribute((&raw mut number).cast(), attribute, address) }.result().ok()?;
    Some(number)
}

/// The first card, held to Metal's limits.
pub(crate) fn portable() -> Result<&'static Gpu> {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    let card = Card::find(0)?;
    let hardware = || Hardware { target: Target::PORTABLE, ..card.hardware.clone() };
    Ok(GPU.get_or_init(|| Gpu::new("cuda-portable".into(), hardware(), || card.start())))
}

/// If `TWINARROW_CHECK_CUDA` names an architecture, compiles for it the kernel that `trace` makes. Needs no card.
pub(crate) fn check_source(trace: impl FnOnce(Target) -> Kernel) -> Result<()> {
    /// An H100's shared memory, the most of any card.
    const TARGET: Target = full_target(227 << 10);
    let Some(name) = std::env::var("TWINARROW_CHECK_CUDA").ok().filter(|name| !name.is_empty()) else { return Ok(()) };
    let architecture = name.strip_prefix("sm_").and_then(|number| number.parse().ok());
    let malformed = || Error::Invalid(format!("TWINARROW_CHECK_CUDA is {name:?}, not an architecture such as sm_90"));
    let compiler = Compiler::find(architecture.ok_or_else(malformed)?, u32::MAX)?;
    compiler.compile(&CUDA.print(&trace(TARGET)), TARGET).map(drop)
}
