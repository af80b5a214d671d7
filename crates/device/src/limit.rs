//! The limit on a query's working memory, and the allowances that hold its steps to it.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use crate::usage::{self, Gauge};
use crate::{Device, Error, Result, host};

const VARIABLE: &str = "TWINARROW_MEMORY_LIMIT";

thread_local! {
    static OVERRIDE: Cell<Option<Option<usize>>> = const { Cell::new(None) };
    static ALLOWANCE: RefCell<Option<Arc<Allowance>>> = const { RefCell::new(None) };
}

/// Unset while the variable is bad, so that every query reports it.
static FROM_ENVIRONMENT: OnceLock<Option<usize>> = OnceLock::new();

/// The limit in bytes: this thread's override, else what `TWINARROW_MEMORY_LIMIT` says, else none.
#[inline]
pub fn current() -> Result<Option<usize>> {
    OVERRIDE.get().or_else(|| FROM_ENVIRONMENT.get().copied()).map_or_else(read_environment, Ok)
}

/// Sets this thread's override, in which `Some(None)` lifts the limit, and returns the one before.
pub fn replace(limit: Option<Option<usize>>) -> Option<Option<usize>> {
    OVERRIDE.replace(limit)
}

/// The bytes that a text such as `2GB`, `1.5 GiB` or `4096` stands for.
pub fn parse(text: &str) -> Result<usize> {
    let bytes = parse_size::parse_size(text.trim()).ok().and_then(|bytes| usize::try_from(bytes).ok());
    bytes.filter(|&bytes| bytes > 0).ok_or_else(|| {
        Error::Invalid(format!("a memory limit is a size above zero, such as 2GB or 512MiB, and not {text:?}"))
    })
}

#[cold]
fn read_environment() -> Result<Option<usize>> {
    let text = std::env::var_os(VARIABLE).filter(|text| !text.is_empty());
    let limit = text.map(|text| parse(&text.to_string_lossy())).transpose();
    let limit = limit.map_err(|cause| Error::Invalid(format!("{VARIABLE}: {cause}")))?;
    Ok(*FROM_ENVIRONMENT.get_or_init(|| limit))
}

/// Runs `work`, in which this thread runs out of memory if it takes more than `bytes` of buffers on `device` at once.
pub fn capped<T>(device: Device, bytes: usize, work: impl FnOnce() -> T) -> T {
    Allowance { gauge: usage::of(device), bytes, used: AtomicUsize::new(0), is_paged: false }.during(work)
}

/// Runs `work`, in which this thread's host buffers beyond the first `bytes` are temporary files mapped into memory.
pub fn paged<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    Allowance { gauge: &usage::HOST, bytes, used: AtomicUsize::new(0), is_paged: true }.during(work)
}

pub(crate) fn is_paged() -> bool {
    Allowance::on(&usage::HOST).is_some_and(|allowance| allowance.is_paged)
}

/// The most that this thread could take on `device` now.
pub fn room(device: Device) -> usize {
    let left = |allowance: Arc<Allowance>| allowance.bytes.saturating_sub(allowance.used.load(Relaxed));
    let allowance = Allowance::on(usage::of(device)).filter(|allowance| !allowance.is_paged);
    allowance.map_or(usize::MAX, left).min(device.memory_bytes())
}

/// What a query can count on having on `device`. The host does not say when it is full, so half of it is left alone.
pub fn free_bytes(device: Device) -> Result<usize> {
    match device {
        Device::Cpu => Ok(host_bytes() / 2),
        Device::Gpu(gpu) => gpu.free_bytes(),
    }
}

/// The host's memory, or as much of it as this process's container may use.
pub fn host_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let of_container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
        of_container.and_then(|text| text.trim().parse().ok()).unwrap_or(usize::MAX).min(host::physical_bytes())
    });
    *BYTES
}

/// What one step may take from the pools that a gauge counts.
struct Allowance {
    gauge: &'static Gauge,
    bytes: usize,
    used: AtomicUsize,
    is_paged: bool,
}

impl Allowance {
    fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Allowance>>);

        impl Drop for Restore {
            fn drop(&mut self) {
                ALLOWANCE.set(self.0.take());
            }
        }

        let _restore = Restore(ALLOWANCE.replace(Some(Arc::new(self))));
        work()
    }

    #[inline]
    fn on(gauge: &Gauge) -> Option<Arc<Self>> {
        // A destructor of another thread-local value may allocate.
        let own = ALLOWANCE.try_with(|own| own.borrow().clone()).ok().flatten();
        own.filter(|allowance| std::ptr::eq(allowance.gauge, gauge))
    }
}

/// A part of an allowance, which is given back when it drops.
pub(crate) struct Charge {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Charge {
    /// Takes `bytes` of this thread's allowance, if it has one.
    #[inline]
    pub fn new(gauge: &Gauge, bytes: usize) -> Result<Option<Self>> {
        let Some(allowance) = Allowance::on(gauge) else { return Ok(None) };
        let (used, most) = (allowance.used.load(Relaxed), allowance.bytes);
        if bytes > most.saturating_sub(used) {
            let cause = format!("cannot allocate {bytes} bytes in a step that has used {used} of its {most}");
            return Err(Error::OutOfMemory(cause));
        }
        allowance.used.fetch_add(bytes, Relaxed);
        Ok(Some(Self { allowance, bytes }))
    }

    /// The size of the whole allowance.
    pub fn out_of(&self) -> usize {
        self.allowance.bytes
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.allowance.used.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_decimal_and_binary_units() {
        let sizes = ["4096", "2GB", " 1.5 MiB ", "3k"].map(|text| parse(text).unwrap());
        assert_eq!(sizes, [4096, 2_000_000_000, 3 << 19, 3000]);
        assert!(["", "0", "-1GB", "lots", "2 GB each", "1e30"].iter().all(|text| parse(text).is_err()));
    }

    #[test]
    fn an_allowance_counts_what_is_held_at_once() {
        let take = || Device::Cpu.allocate(1 << 20);
        capped(Device::Cpu, 3 << 19, || {
            let held = take().unwrap();
            assert_eq!(room(Device::Cpu), 1 << 19);
            assert!(matches!(take(), Err(Error::OutOfMemory(_))));
            drop(held);
            assert!(take().is_ok());
        });
        assert!([take(), take()].iter().all(Result::is_ok));
    }
}
