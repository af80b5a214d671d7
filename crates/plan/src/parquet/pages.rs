//! The bytes of a row group, for arrow-rs to decode. It asks page by page, and each read here serves many pages.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use twinarrow_device::{Error, Result};

use crate::storage::{Fetch, Origin, Window, coalesced, drain};

/// Neighbouring columns are read together up to this length.
const JOINED_BYTES: u64 = 256 << 10;
/// How much of a column is read at once, however little room there is.
const LEAST_BYTES: u64 = 64 << 10;
const HEADER_BYTES: u64 = 256;

#[derive(Clone)]
pub(super) struct Pages(Arc<Stretches>);

struct Stretches {
    origin: Origin,
    /// What will be asked for, in order.
    ranges: Vec<Range<u64>>,
    windows: Vec<Mutex<Window>>,
    window_bytes: u64,
    _fetches: Vec<Arc<Fetch>>,
    /// arrow-rs keeps only the text of an error.
    failure: Mutex<Option<Error>>,
}

impl Pages {
    /// Holds about `room` bytes of the `wanted` ranges at a time.
    pub fn new(origin: &Origin, wanted: Vec<Range<u64>>, room: usize) -> Result<Self> {
        wanted.iter().try_for_each(|range| origin.check(range))?;
        let fits = wanted.iter().map(|range| range.end - range.start).sum::<u64>() <= room as u64;
        let window_bytes = if fits { u64::MAX } else { LEAST_BYTES.max((room / wanted.len()) as u64) };
        let ranges = coalesced(wanted, 0, JOINED_BYTES.min(window_bytes));
        let firsts = ranges.iter().map(|range| range.start..range.end.min(range.start.saturating_add(window_bytes)));
        Ok(Self(Arc::new(Stretches {
            origin: origin.clone(),
            windows: ranges.iter().map(|_| Mutex::default()).collect(),
            _fetches: origin.read_ahead(firsts),
            ranges,
            window_bytes,
            failure: Mutex::default(),
        })))
    }

    /// Runs a decoder of these pages.
    pub fn attempt<T, E: std::fmt::Display>(&self, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
        let failure = || self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.0.origin.attempt(decode).map_err(|damage| failure().unwrap_or(damage))
    }

    /// At least `len` bytes from `start` on.
    fn bytes(&self, start: u64, len: u64) -> io::Result<Bytes> {
        let Stretches { origin, ranges, windows, window_bytes, failure, .. } = &*self.0;
        let (wanted, place) = (start..start.saturating_add(len), ranges.partition_point(|range| range.end <= start));
        let bytes = match ranges.get(place).filter(|range| range.start <= start) {
            Some(range) => {
                let from = if range.end - range.start <= *window_bytes { range.start } else { start };
                let until = from.saturating_add(*window_bytes).max(wanted.end.saturating_add(HEADER_BYTES));
                let mut window = windows[place].lock().unwrap_or_else(PoisonError::into_inner);
                window.read(origin, wanted, from..until.min(range.end))
            }
            None => origin.read(wanted),
        };
        bytes.map_err(|error| {
            let cause = io::Error::other(error.to_string());
            failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
            cause
        })
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.0.origin.len
    }
}

impl ChunkReader for Pages {
    type T = Header;

    fn get_read(&self, start: u64) -> Result<Header, ParquetError> {
        Ok(Header { pages: self.clone(), next: start, held: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        Ok(self.bytes(start, len as u64)?.slice(..len))
    }
}

/// Reads the header of a page, whose length is not known.
pub(super) struct Header {
    pages: Pages,
    next: u64,
    held: Bytes,
}

impl Read for Header {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() {
            self.held = self.pages.bytes(self.next, 1)?;
            self.next += self.held.len() as u64;
        }
        Ok(drain(&mut self.held, bytes))
    }
}
