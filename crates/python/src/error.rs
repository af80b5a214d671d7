//! Errors as Python's exceptions, and the one wrapper around the engine's work.

use std::ffi::CString;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_schema::ArrowError;
use pyo3::exceptions::{
    PyIndexError, PyKeyError, PyMemoryError, PyNotImplementedError, PyRuntimeError, PyRuntimeWarning, PyTypeError,
    PyValueError,
};
use pyo3::prelude::*;
use twinarrow::Error;
use twinarrow_interchange::describe_panic;

use crate::imported;
use crate::progress::Onlooker;

pub type Result<T> = std::result::Result<T, Failure>;

/// An error from either side, so that `?` takes both.
pub enum Failure {
    Engine(Error),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Engine(error.into())
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Engine(error) => Python::attach(|py| exception(py, &error)),
            Failure::Python(error) => error,
        }
    }
}

/// pyarrow's class if pyarrow is in use, and otherwise the built-in class that it derives from.
fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let (name, builtin) = match error {
        Error::Invalid(_) => ("ArrowInvalid", py.get_type::<PyValueError>()),
        Error::Type(_) => ("ArrowTypeError", py.get_type::<PyTypeError>()),
        Error::NotImplemented(_) => ("ArrowNotImplementedError", py.get_type::<PyNotImplementedError>()),
        Error::Index(_) => ("ArrowIndexError", py.get_type::<PyIndexError>()),
        Error::Key(_) => ("ArrowKeyError", py.get_type::<PyKeyError>()),
        Error::OutOfMemory(_) => ("ArrowMemoryError", py.get_type::<PyMemoryError>()),
        Error::Io { source, .. } => return io::Error::new(source.kind(), error.to_string()).into(),
        Error::Device(_) | Error::Compile(_) => return PyRuntimeError::new_err(error.to_string()),
    };
    let pyarrows =
        imported(py, "pyarrow").ok().flatten().and_then(|module| module.getattr(name).ok()?.cast_into().ok());
    PyErr::from_type(pyarrows.unwrap_or(builtin), error.to_string())
}

/// The error for an object that is not what a parameter takes.
pub fn unexpected(object: &Bound<'_, PyAny>, wanted: &str) -> Failure {
    let found = object.get_type().name().map_or_else(|_| "?".into(), |name| name.to_string());
    Error::Type(format!("expected {wanted}, but got a value of type '{found}'")).into()
}

/// Does work during which other Python threads may run, and which Ctrl-C stops.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> twinarrow::Result<T> + Send) -> Result<T> {
    let mut onlooker = Onlooker::new();
    py.detach(|| twinarrow::watch(move |progress| onlooker.look(progress), || guarded(work))?)
}

/// Does work too short to be worth giving up the GIL for. A panic becomes an exception that `except Exception` takes.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> twinarrow::Result<T>) -> Result<T> {
    twinarrow_device::fork::revive_threads();
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Ok(result?),
        Err(panic) => Err(PyRuntimeError::new_err(describe_panic(&*panic)).into()),
    }
}

pub fn warn(message: &str) {
    let message = CString::new(message.replace('\0', "")).expect("there is no nul left");
    Python::attach(|py| {
        if let Err(error) = PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &message, 1) {
            error.write_unraisable(py, None);
        }
    });
}
