//! One version of one file, wherever it is.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::{Buf, Bytes};
use twinarrow_device::{Error, Result};

use super::copy::Copied;
use super::remote::{Fetch, Object};

pub(super) const CHANGED: &str = "the file has changed since it was scanned";

/// Reads the bytes from a position on.
pub(crate) type Fill<'a> = dyn Fn(u64, &mut [u8]) -> io::Result<()> + 'a;

/// A file as a scan first saw it. It holds no descriptor, as a scan may have many files.
#[derive(Clone)]
pub(crate) struct Origin {
    /// A path, or a URL without its secrets.
    pub name: PathBuf,
    pub len: u64,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    Local { modified: Option<SystemTime> },
    Remote(Arc<Object>),
    Copied(Arc<Copied>),
}

impl Origin {
    pub(super) fn local(name: PathBuf) -> Result<Self> {
        match name.metadata() {
            Ok(found) if found.is_file() => {
                Ok(Self { name, len: found.len(), place: Place::Local { modified: found.modified().ok() } })
            }
            Ok(_) => Err(Error::Invalid(format!("{}: only a regular file can be scanned", name.display()))),
            Err(source) => Err(Error::Io { path: name, source }),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Remote(_))
    }

    /// What tells a local file from another of the same name.
    pub fn version(&self) -> Option<(u64, SystemTime)> {
        if let Place::Local { modified } = self.place { Some((self.len, modified?)) } else { None }
    }

    /// Starts to fetch some ranges of a remote file. Reads within them wait for that, as long as the result is held.
    #[must_use]
    pub fn read_ahead(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Vec<Arc<Fetch>> {
        match &self.place {
            Place::Remote(object) => {
                object.read_ahead(ranges.into_iter().map(|range| range.start..range.end.min(self.len)))
            }
            _ => Vec::new(),
        }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.check(&range)?;
        let len = (range.end - range.start) as usize;
        let bytes = match &self.place {
            &Place::Local { modified } => self.with_file(modified, |mut file| {
                // Unlike a read into a slice, this does not clear the memory first.
                let mut bytes = Vec::with_capacity(len);
                file.seek(SeekFrom::Start(range.start))?;
                let is_whole = file.take(len as u64).read_to_end(&mut bytes)? == len;
                if is_whole { Ok(bytes.into()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
            }),
            Place::Remote(object) => object.read(range),
            Place::Copied(copy) => {
                let mut bytes = vec![0; len];
                copy.fill(range.start, &mut bytes).map(|()| bytes.into())
            }
        };
        bytes.map_err(|source| self.failure(source))
    }

    /// Reads a local file. Looking at its version afterwards also notices a change during the read.
    fn with_file<T>(&self, modified: Option<SystemTime>, read: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        let file = File::open(&self.name)?;
        let (outcome, now) = (read(&file), file.metadata()?);
        if (now.len(), now.modified().ok()) == (self.len, modified) { outcome } else { Err(damaged(CHANGED)) }
    }

    /// Reads into memory that the caller has.
    pub fn fill(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        self.check(&(start..start.saturating_add(bytes.len() as u64)))?;
        self.with_fill(|fill| fill(start, bytes))
    }

    /// The same for several ranges that have been [checked](Self::check). A local file is opened once.
    pub fn with_fill(&self, read: impl FnOnce(&Fill) -> io::Result<()>) -> Result<()> {
        let filled = match &self.place {
            &Place::Local { modified } => {
                self.with_file(modified, |file| read(&|start, bytes| file.read_exact_at(bytes, start)))
            }
            Place::Remote(object) => read(&|start, bytes| {
                object.read(start..start + bytes.len() as u64).map(|fetched| bytes.copy_from_slice(&fetched))
            }),
            Place::Copied(copy) => read(&|start, bytes| copy.fill(start, bytes)),
        };
        filled.map_err(|source| self.failure(source))
    }

    /// The bytes from the first to the last.
    pub fn reader(&self) -> impl Read {
        Sequence { origin: self, next: 0, piece: Bytes::new(), ahead: Vec::new() }
    }

    /// Ranges come from the file's own contents, which may be damaged.
    pub fn check(&self, range: &Range<u64>) -> Result<()> {
        let is_within = range.start <= range.end && range.end <= self.len;
        if is_within { Ok(()) } else { Err(self.error("some data lies past the end of the file")) }
    }

    /// Runs a decoder, and names the file in its error.
    pub fn attempt<T, E: Display>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
        guarded(read).map_err(|cause| self.error(cause))
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        self.failure(damaged(cause))
    }

    pub fn failure(&self, source: io::Error) -> Error {
        failure(&self.name, source)
    }
}

pub(super) fn damaged(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// Names the file in an error, unless it is one of ours that has passed through `Read` or `Write`.
pub(super) fn failure(name: &std::path::Path, source: io::Error) -> Error {
    source.downcast().unwrap_or_else(|source| Error::Io { path: name.to_owned(), source })
}

/// Decoders panic on some kinds of damage, which are the file's fault like any other.
pub(crate) fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(read)).map_err(|_| "the data is damaged".to_owned())?;
    outcome.map_err(|error| error.to_string())
}

/// The last bytes that were read, which serve the small reads that follow.
#[derive(Default)]
pub(crate) struct Window {
    start: u64,
    bytes: Bytes,
}

impl Window {
    /// The `wanted` bytes, and any that are held after them. If they have to be read, so is the range `around` them.
    pub fn read(&mut self, origin: &Origin, wanted: Range<u64>, around: Range<u64>) -> Result<Bytes> {
        if wanted.start < self.start || wanted.end > self.start + self.bytes.len() as u64 {
            self.bytes = Bytes::new();
            (self.start, self.bytes) =
                (around.start, origin.read(around.start..wanted.end.max(around.end.min(origin.len)))?);
        }
        Ok(self.bytes.slice((wanted.start - self.start) as usize..))
    }
}

struct Sequence<'a> {
    origin: &'a Origin,
    next: u64,
    /// What is left of the last piece.
    piece: Bytes,
    ahead: Vec<Arc<Fetch>>,
}

impl Read for Sequence<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        const PIECE_BYTES: u64 = 1 << 20;
        const PIECES_AHEAD: u64 = 4;
        if self.piece.is_empty() && self.next < self.origin.len {
            let piece =
                |number| self.next + number * PIECE_BYTES..self.origin.len.min(self.next + (number + 1) * PIECE_BYTES);
            self.ahead = Vec::from_iter((0..PIECES_AHEAD).flat_map(|number| self.origin.read_ahead([piece(number)])));
            self.piece = self.origin.read(piece(0)).map_err(io::Error::other)?;
            self.next += self.piece.len() as u64;
        }
        Ok(drain(&mut self.piece, bytes))
    }
}

/// Moves as many bytes as fit, and counts them.
#[inline]
pub(crate) fn drain(from: &mut Bytes, to: &mut [u8]) -> usize {
    let len = to.len().min(from.len());
    from.copy_to_slice(&mut to[..len]);
    len
}
