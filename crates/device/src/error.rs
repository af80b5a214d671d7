//! The one error type of every twinarrow crate.

use std::io;
use std::path::PathBuf;

use arrow_schema::ArrowError;

/// A result whose error is twinarrow's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each variant has its own exception class in Python.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value or option that the operation cannot take.
    #[error("{0}")]
    Invalid(String),
    /// An argument of the wrong type.
    #[error("{0}")]
    Type(String),
    /// A meaningful request that has no implementation.
    #[error("{0}")]
    NotImplemented(String),
    /// A position out of bounds.
    #[error("{0}")]
    Index(String),
    /// An unknown name.
    #[error("{0}")]
    Key(String),
    /// A file that could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A device that is absent, or that failed.
    #[error("{0}")]
    Device(String),
    /// A kernel that a device could not build.
    #[error("{0}")]
    Compile(String),
    /// An allocation that did not fit.
    #[error("{0}")]
    OutOfMemory(String),
}

/// What comes between the cause of an error and the number of its row.
const AT_ROW: &str = " at row ";

impl Error {
    /// The row that it names, if it is the error of a checked function.
    pub fn row(&self) -> Option<usize> {
        let (Self::Invalid(message) | Self::Index(message)) = self else { return None };
        message.rsplit_once(AT_ROW)?.1.parse().ok()
    }

    /// The size of a result that was refused before any of it was made.
    pub fn bytes_needed(&self) -> Option<usize> {
        let Self::OutOfMemory(message) = self else { return None };
        let bytes: u128 = message.split_once("need at least ")?.1.split_once(" bytes")?.0.parse().ok()?;
        Some(bytes.try_into().unwrap_or(usize::MAX))
    }

    /// The same error in a table that has `rows` more rows before the one that it names.
    pub fn after_rows(self, rows: usize) -> Self {
        self.renumbered(|row| row + rows)
    }

    /// The same error, with another number for the row that it names.
    pub fn renumbered(mut self, number: impl FnOnce(usize) -> usize) -> Self {
        if let (Some(row), Self::Invalid(message) | Self::Index(message)) = (self.row(), &mut self)
            && let Some((cause, _)) = message.rsplit_once(AT_ROW)
        {
            *message = format!("{cause}{AT_ROW}{}", number(row));
        }
        self
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::NotYetImplemented(message) => Self::NotImplemented(message),
            ArrowError::MemoryError(message) => Self::OutOfMemory(message),
            ArrowError::InvalidArgumentError(message) | ArrowError::ComputeError(message) => Self::Invalid(message),
            ArrowError::ExternalError(cause) => {
                cause.downcast().map_or_else(|foreign| Self::Invalid(foreign.to_string()), |ours| *ours)
            }
            other => Self::Invalid(other.to_string()),
        }
    }
}
