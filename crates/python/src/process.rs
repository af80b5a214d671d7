//! What `auto` prepares in the background, and what a fork or an exit must do about it.

use pyo3::prelude::*;
use twinarrow_device::{background, fork};

use crate::error::{Result, released};

/// Starts the GPU that `auto` would use, and waits for all that is being prepared in the background.
///
/// `auto` then prepares work for that GPU as soon as any would gain, and not only once much time has been lost.
#[pyfunction]
pub fn warm_up(py: Python<'_>) -> Result<()> {
    released(py, || {
        twinarrow::warm_up();
        Ok(())
    })
}

/// A job may hold Python's buffers, which it must not release once the interpreter is ending.
#[pyfunction]
fn stop_preparing(py: Python<'_>) {
    py.detach(|| background::stop());
}

pub fn watch(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fork::watch();
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(stop_preparing, module)?,)).map(drop)
}
