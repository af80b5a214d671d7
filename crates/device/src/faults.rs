//! Failures on demand, with which tests reach every path that recovers from one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// How many attempts are left, counting the one that fails. Zero if none is to.
static LEFT: AtomicUsize = AtomicUsize::new(0);

/// Fails the `number`th allocation, transfer, compilation or launch from now, on any thread, or none if that is zero.
/// Tells whether the failure that was asked for before has yet to happen.
pub fn fail_attempt(number: usize) -> bool {
    LEFT.swap(number, Relaxed) > 0
}

/// Counts an attempt, and gives an error of this `kind` if its turn has come.
#[inline]
pub(crate) fn attempt(kind: fn(String) -> Error) -> Result<()> {
    match LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) {
        Ok(1) => Err(kind("an injected failure".into())),
        _ => Ok(()),
    }
}
