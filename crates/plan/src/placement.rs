//! Where work runs, and what happens when a GPU cannot run it.

pub mod auto;
mod history;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use twinarrow_device::{Device, Error, Placement, Result, batch, limit};

pub(crate) use self::history::Route;

static WARNING_HANDLER: OnceLock<fn(&str)> = OnceLock::new();

/// Sends warnings to `handler` in place of standard error. Only the first call has any effect.
pub fn set_warning_handler(handler: fn(&str)) {
    WARNING_HANDLER.get_or_init(|| handler);
}

/// The device for work on data that is on `resident`: the first GPU there, or else the named device, or else the CPU.
///
/// Results are left there, though [`auto`] may have host data worked on elsewhere.
#[inline]
pub fn choose(resident: impl IntoIterator<Item = Device>) -> Result<Device> {
    match resident.into_iter().find(|device| *device != Device::Cpu) {
        Some(gpu) => Ok(gpu),
        None => Ok(match Placement::current()? {
            Placement::On(device) => device,
            Placement::Auto => Device::Cpu,
        }),
    }
}

/// Runs a step on `device`. Under `auto`, one whose kernel does not build or whose GPU is full runs again on the
/// CPU, for the same bits.
#[inline]
pub fn run<T>(device: Device, mut step: impl FnMut(Device) -> Result<T>) -> Result<T> {
    match step(device) {
        Err(Error::Compile(cause)) if Placement::current()? == Placement::Auto => {
            warn_once(device, &cause);
            step(Device::Cpu)
        }
        Err(Error::OutOfMemory(_))
            if device != Device::Cpu && Placement::current()? == Placement::Auto && limit::current()?.is_none() =>
        {
            step(Device::Cpu)
        }
        result => result,
    }
}

/// Ends a call that ran on `device`. A bad row that an earlier kernel met comes before any error in `result`.
#[inline]
pub fn settled<T>(device: Device, result: Result<T>) -> Result<T> {
    batch::settle(device).and(result)
}

#[cold]
fn warn_once(device: Device, cause: &str) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !WARNED.swap(true, Ordering::Relaxed) {
        let warning = format!("{device} could not build a kernel, so such steps run on the CPU: {cause}");
        WARNING_HANDLER.get().map_or_else(|| eprintln!("twinarrow: {warning}"), |handler| handler(&warning));
    }
}
