//! Finds the messages of a file or a stream, without reading their bodies.

use std::fmt::Display;
use std::ops::Range;

use arrow_ipc::convert::fb_to_schema;
use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{Block, root_as_footer, root_as_message};
use arrow_schema::{ArrowError, Schema};
use bytes::Bytes;
use twinarrow_device::{Error, Result, watch};

use super::{CONTINUATION, MAGIC};
use crate::storage::{Origin, Window, guarded};

/// The footer's length, and then the magic.
const TRAILER: u64 = 10;
/// Most headers come in one read of this length.
const HEADER_BYTES: u64 = 4 << 10;

pub(super) struct Message {
    pub header: Vec<u8>,
    /// Where the body lies in the file.
    pub body: Range<u64>,
}

impl Message {
    pub fn header(&self) -> Result<arrow_ipc::Message<'_>, ArrowError> {
        root_as_message(&self.header).map_err(invalid)
    }
}

/// The schema, and the dictionaries and record batches in the order in which they apply.
pub(super) fn index(origin: &Origin) -> Result<(Schema, Vec<Message>)> {
    let mut finder = Finder { origin, window: Window::default() };
    if *finder.bytes(0, MAGIC.len() as u64)? == *MAGIC { finder.in_file() } else { finder.in_stream() }
}

struct Finder<'a> {
    origin: &'a Origin,
    window: Window,
}

impl Finder<'_> {
    fn in_file(&mut self) -> Result<(Schema, Vec<Message>)> {
        let origin = self.origin;
        let _tail = origin.read_ahead(Some(origin.len.saturating_sub(16 * HEADER_BYTES)..origin.len));
        let end = origin.len.saturating_sub(TRAILER);
        let trailer = self.bytes(end, TRAILER)?;
        let len = parsed(origin, || read_footer_length(*trailer.first_chunk().expect("it has this length")))? as u64;
        let footer = self.bytes(end.checked_sub(len).ok_or_else(|| cut_short(origin))?, len)?;
        let footer = parsed(origin, || root_as_footer(&footer))?;
        let blocks = || footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
        let header = |block: &Block| {
            let start = block.offset() as u64;
            start..start.saturating_add(block.metaDataLength() as u64 + HEADER_BYTES)
        };
        let _headers = origin.read_ahead(blocks().map(header));
        let messages = blocks().map(|block| self.message(block.offset() as u64)?.ok_or_else(|| cut_short(origin)));
        Ok((parsed(origin, || schema(footer.schema()))?, messages.collect::<Result<_>>()?))
    }

    fn in_stream(&mut self) -> Result<(Schema, Vec<Message>)> {
        let first = self.message(0)?.ok_or_else(|| cut_short(self.origin))?;
        let schema = parsed(self.origin, || schema(first.header()?.header_as_schema()))?;
        let (mut messages, mut start) = (Vec::new(), first.body.end);
        while let Some(message) = self.message(start)? {
            start = message.body.end;
            messages.push(message);
        }
        Ok((schema, messages))
    }

    /// `None` at the end of a stream.
    fn message(&mut self, start: u64) -> Result<Option<Message>> {
        watch::check();
        if start == self.origin.len {
            return Ok(None);
        }
        // Before version 0.15, the length came first.
        let start = if *self.bytes(start, 4)? == CONTINUATION { start + 4 } else { start };
        let len = u64::from(u32::from_le_bytes(*self.bytes(start, 4)?.first_chunk().expect("it has this length")));
        if len == 0 {
            return Ok(None);
        }
        let (header, start) = (self.bytes(start + 4, len)?.to_vec(), start + 4 + len);
        let end = start.saturating_add(parsed(self.origin, || root_as_message(&header))?.bodyLength() as u64);
        if end <= self.origin.len {
            Ok(Some(Message { header, body: start..end }))
        } else {
            Err(cut_short(self.origin))
        }
    }

    fn bytes(&mut self, start: u64, len: u64) -> Result<Bytes> {
        let end = start.checked_add(len).filter(|&end| end <= self.origin.len).ok_or_else(|| cut_short(self.origin))?;
        Ok(self.window.read(self.origin, start..end, start..start + HEADER_BYTES)?.slice(..len as usize))
    }
}

fn schema(found: Option<arrow_ipc::Schema>) -> Result<Schema, ArrowError> {
    match found {
        Some(schema) if schema.endianness().equals_to_target_endianness() => Ok(fb_to_schema(schema)),
        Some(_) => Err(invalid("it has another machine's byte order")),
        None => Err(invalid("it has no schema")),
    }
}

/// Runs a parser of what a scan reads when it is made.
pub(super) fn parsed<T, E: Display>(origin: &Origin, parse: impl FnOnce() -> Result<T, E>) -> Result<T> {
    guarded(parse).map_err(|cause| malformed(origin, &cause))
}

fn cut_short(origin: &Origin) -> Error {
    malformed(origin, "it ends too soon")
}

fn malformed(origin: &Origin, cause: &str) -> Error {
    Error::Invalid(format!("{} is not a whole Arrow IPC file: {cause}", origin.name.display()))
}

pub(super) fn invalid(cause: impl ToString) -> ArrowError {
    ArrowError::IpcError(cause.to_string())
}
