//! Settings that last for a block of one thread's work.

use std::marker::PhantomData;

use twinarrow_device::{batch, limit};

use crate::{Device, Placement, Result};

/// The usable devices, best first. The last is the CPU.
pub fn devices() -> Vec<Device> {
    Device::available()
}

/// Runs `work` with `device` as this thread's named device.
pub fn with_device<T>(device: Device, work: impl FnOnce() -> T) -> T {
    with_placement(Placement::On(device), work)
}

/// As [`with_device`], and the choice may be `auto`.
pub fn with_placement<T>(placement: Placement, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Placement>);

    impl Drop for Restore {
        fn drop(&mut self) {
            Placement::replace(self.0);
        }
    }

    let _restore = Restore(Placement::replace(Some(placement)));
    work()
}

/// Runs `work` with this thread's queries held to `bytes` of working memory on their device, or with `None` to no
/// limit. They stream and spill what does not fit.
pub fn with_memory_limit<T>(bytes: Option<usize>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Option<usize>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            limit::replace(self.0);
        }
    }

    let _restore = Restore(limit::replace(Some(bytes)));
    work()
}

/// Runs `work` with one wait for the device, at its end, in place of one for each call.
///
/// A bad row is reported when a result is read, or else at the end.
pub fn batch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let batch = Batch::begin();
    let result = work();
    batch.end().and(result)
}

/// A [`batch`] that does not fit in a closure. Batches nest. Dropping one ends it and loses its error.
#[must_use]
pub struct Batch(PhantomData<*const ()>);

impl Batch {
    /// From here on, this thread's calls do not wait.
    pub fn begin() -> Self {
        batch::enter();
        Self(PhantomData)
    }

    /// The outermost batch waits, and reports the first bad row.
    pub fn end(self) -> Result<()> {
        std::mem::forget(self);
        batch::exit()
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        batch::exit().ok();
    }
}
