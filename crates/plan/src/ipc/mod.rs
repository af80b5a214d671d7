//! The Arrow IPC formats. Both the file and the stream format are read, and the file format is written.

mod body;
mod messages;
mod read;
mod write;

pub use write::IpcCodec;

/// What a file starts and ends with, and a stream does not.
const MAGIC: &[u8] = b"ARROW1";

/// What comes before the length of a message.
pub(crate) const CONTINUATION: [u8; 4] = [0xff; 4];
