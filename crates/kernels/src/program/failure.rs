//! Checked rows, and the one error that they amount to.

use std::borrow::Cow;

use twinarrow_device::Error;

use super::Program;

/// What to raise when a row fails.
#[derive(Clone, Debug)]
pub struct Check {
    kind: fn(String) -> Error,
    message: Cow<'static, str>,
}

impl Check {
    /// An error such as [`Error::Invalid`] with this message, to which the row is added.
    pub fn new(kind: fn(String) -> Error, message: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// A failed row. The least is reported: a filter's failures come before those of what follows it, as if each step
/// ran alone, so neither fusion nor the device changes the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Failure {
    filters: usize,
    row: u64,
    check: usize,
}

impl Failure {
    /// No room for `bytes` of strings. It comes after every check, since a failed row may be what asked for them.
    pub fn out_of_memory(bytes: usize) -> Self {
        Self { filters: usize::MAX, row: bytes as u64, check: usize::MAX }
    }
}

impl Program {
    pub fn failure(&self, check: usize, row: u64) -> Failure {
        Failure { filters: self.checks[check].0, row, check }
    }

    /// The error for the least of `failures`, if there are any.
    pub fn verdict(&self, failures: impl IntoIterator<Item = Failure>) -> Result<(), Error> {
        let Some(Failure { row, check, .. }) = failures.into_iter().min() else { return Ok(()) };
        let Some((_, Check { kind, message })) = self.checks.get(check) else {
            return Err(Error::OutOfMemory(format!("cannot allocate {row} bytes of host memory for strings")));
        };
        Err(kind(format!("{message} at row {row}")))
    }
}
