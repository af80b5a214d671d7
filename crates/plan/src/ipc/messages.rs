//! Finds the messages of a file or a stream, without touching their bodies.

use std::ops::Range;

use arrow_ipc::convert::fb_to_schema;
use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{Block, root_as_footer, root_as_message};
use arrow_schema::{ArrowError, Schema};

use super::{CONTINUATION, MAGIC};

/// The footer's length, and then the magic.
const TRAILER: usize = 10;

/// Where a message's two halves lie.
pub(super) struct Message {
    header: Range<usize>,
    pub body: Range<usize>,
}

impl Message {
    /// `None` at the end of a stream.
    fn at(bytes: &[u8], start: usize) -> Result<Option<Self>, ArrowError> {
        let word = |start: usize| bytes.get(start..).and_then(<[u8]>::first_chunk::<4>).copied().ok_or_else(cut_short);
        if start == bytes.len() {
            return Ok(None);
        }
        // Before version 0.15, the length came first.
        let start = if word(start)? == CONTINUATION { start + 4 } else { start };
        let header = start + 4..start + 4 + u32::from_le_bytes(word(start)?) as usize;
        if header.is_empty() {
            return Ok(None);
        }
        let mut message = Self { body: header.end..header.end, header };
        message.body.end = message.body.end.saturating_add(message.header(bytes)?.bodyLength() as usize);
        if message.body.end <= bytes.len() { Ok(Some(message)) } else { Err(cut_short()) }
    }

    pub fn header<'a>(&self, bytes: &'a [u8]) -> Result<arrow_ipc::Message<'a>, ArrowError> {
        root_as_message(bytes.get(self.header.clone()).ok_or_else(cut_short)?).map_err(invalid)
    }
}

/// The schema, and the dictionaries and record batches in the order in which they apply.
pub(super) fn index(bytes: &[u8]) -> Result<(Schema, Vec<Message>), ArrowError> {
    if bytes.starts_with(MAGIC) { of_file(bytes) } else { of_stream(bytes) }
}

fn of_file(bytes: &[u8]) -> Result<(Schema, Vec<Message>), ArrowError> {
    let (rest, trailer) = bytes.split_last_chunk::<TRAILER>().ok_or_else(cut_short)?;
    let start = rest.len().checked_sub(read_footer_length(*trailer)?).ok_or_else(cut_short)?;
    let footer = root_as_footer(&rest[start..]).map_err(invalid)?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let message = |block: &Block| Message::at(bytes, block.offset() as usize)?.ok_or_else(cut_short);
    Ok((schema(footer.schema())?, blocks.map(message).collect::<Result<_, _>>()?))
}

fn of_stream(bytes: &[u8]) -> Result<(Schema, Vec<Message>), ArrowError> {
    let first = Message::at(bytes, 0)?.ok_or_else(cut_short)?;
    let schema = schema(first.header(bytes)?.header_as_schema())?;
    let (mut messages, mut start) = (Vec::new(), first.body.end);
    while let Some(message) = Message::at(bytes, start)? {
        start = message.body.end;
        messages.push(message);
    }
    Ok((schema, messages))
}

fn schema(found: Option<arrow_ipc::Schema>) -> Result<Schema, ArrowError> {
    match found {
        Some(schema) if schema.endianness().equals_to_target_endianness() => Ok(fb_to_schema(schema)),
        Some(_) => Err(invalid("it has another machine's byte order")),
        None => Err(invalid("it has no schema")),
    }
}

fn cut_short() -> ArrowError {
    invalid("it ends too soon")
}

pub(super) fn invalid(cause: impl ToString) -> ArrowError {
    ArrowError::IpcError(cause.to_string())
}
