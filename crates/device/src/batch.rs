//! When a thread waits for its device, and learns of errors in the data.
//!
//! A kernel reports a bad row in an error word. The caller [defers](defer) reading it, and ends with [`settle`].
//! Between [`enter`] and [`exit`], calls do not wait, so many of them share one trip to the device.

use std::cell::{Cell, RefCell};

use crate::{Device, Download, Gpu, Result};

type Check = Box<dyn FnOnce(&[u8]) -> Result<()>>;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static CHECKS: RefCell<Vec<(Download, Check)>> = const { RefCell::new(Vec::new()) };
}

/// Begins a batch on this thread. Batches nest.
pub fn enter() {
    DEPTH.set(DEPTH.get() + 1);
}

/// Ends a batch. The outermost one [synchronizes](synchronize).
pub fn exit() -> Result<()> {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    if active() { Ok(()) } else { synchronize() }
}

/// Whether this thread is in a batch.
#[inline]
pub fn active() -> bool {
    DEPTH.get() > 0
}

/// Runs `work` and settles it as if there were no batch. The checks that are queued stay so.
pub fn apart<T>(device: Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(usize, Vec<(Download, Check)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            DEPTH.set(self.0);
            CHECKS.set(std::mem::take(&mut self.1));
        }
    }

    let _restore = Restore(DEPTH.replace(0), CHECKS.take());
    let result = work();
    settle(device).and(result)
}

/// Queues `check` to be given the downloaded bytes when this thread next waits.
pub fn defer(download: Download, check: impl FnOnce(&[u8]) -> Result<()> + 'static) {
    CHECKS.with_borrow_mut(|checks| checks.push((download, Box::new(check))));
}

/// Ends a call. Outside a batch, waits for `device` and runs the queued checks.
pub fn settle(device: Device) -> Result<()> {
    match device {
        _ if active() => Ok(()),
        Device::Cpu => run_checks(),
        Device::Gpu(gpu) => run_checks().and(gpu.wait()),
    }
}

/// Waits for every device in use and runs this thread's queued checks, even in a batch.
pub fn synchronize() -> Result<()> {
    run_checks().and(Gpu::wait_for_all())
}

/// The first error wins, and the later checks are dropped.
pub(crate) fn run_checks() -> Result<()> {
    CHECKS.take().into_iter().try_for_each(|(download, check)| check(&download.finish()?))
}
