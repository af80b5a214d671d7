//! From a file that is compressed, or in some other encoding, to one of UTF-8.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use twinarrow_device::{Error, Result};

use crate::storage::{Origin, Scratch};

/// It is never part of UTF-8, so it is reported as bad text is, with its line.
const MALFORMED: u8 = 0xff;

/// The text of a file, and the encoding that it had. A byte-order mark overrules the `label`.
pub(super) fn as_utf8(origin: &Origin, label: &str, scratch: &Scratch) -> Result<(Origin, &'static Encoding)> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let Some(encoding) = known(label).or_else(|| known(&label.replace('-', ""))) else {
        let examples = "'utf8', 'utf-16' or 'windows-1252'";
        return Err(Error::Invalid(format!("'{label}' is not an encoding; try one such as {examples}")));
    };
    let first_bytes = |origin: &Origin| origin.read(0..origin.len.min(10));
    let (name, start) = (origin.name.clone(), first_bytes(origin)?);
    let refuse = |kind: &str, advice: &str| Err(Error::Invalid(format!("{} is {kind}; {advice}", name.display())));
    let unpack = "only gzip and zstd are read, so unpack it first";
    let plain = match start[..] {
        [0x1f, 0x8b, ..] => scratch.copy(name.clone(), flate2::read::MultiGzDecoder::new(origin.reader()))?,
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            scratch.copy(name.clone(), zstd::Decoder::new(origin.reader()).map_err(|error| origin.failure(error))?)?
        }
        [b'P', b'K', 3, 4, ..] => return refuse("a zip archive or a workbook", "unpack it, or save it as text"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y'] => return refuse("compressed with bzip2", unpack),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => return refuse("compressed with xz", unpack),
        [0x04, 0x22, 0x4d, 0x18, ..] => return refuse("compressed with LZ4", unpack),
        [b'P', b'A', b'R', b'1', 0x15, ..] => return refuse("a Parquet file", "use scan_parquet"),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => return refuse("an Arrow IPC file", "use scan_ipc"),
        _ => origin.clone(),
    };
    match Encoding::for_bom(&first_bytes(&plain)?).map_or(encoding, |(marked, _)| marked) {
        encoding if encoding == UTF_8 => Ok((plain, encoding)),
        encoding => {
            let bytes = io::BufReader::with_capacity(1 << 16, plain.reader());
            let text = Transcoder { bytes, decoder: Some(encoding.new_decoder()), text: Vec::new(), taken: 0 };
            Ok((scratch.copy(name, text)?, encoding))
        }
    }
}

struct Transcoder<R> {
    bytes: R,
    /// `None` after the end.
    decoder: Option<Decoder>,
    text: Vec<u8>,
    taken: usize,
}

impl<R: io::BufRead> Read for Transcoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.text.len()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.bytes.fill_buf()?;
            let (room, is_last) = (decoder.max_utf8_buffer_length_without_replacement(bytes.len()), bytes.is_empty());
            self.text.resize(room.expect("a buffer is short"), 0);
            let (outcome, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut self.text, is_last);
            self.bytes.consume(read);
            self.text.truncate(written);
            self.text.extend(matches!(outcome, DecoderResult::Malformed(..)).then_some(MALFORMED));
            self.taken = 0;
            self.decoder.take_if(|_| is_last);
        }
        let len = (&self.text[self.taken..]).read(out)?;
        self.taken += len;
        Ok(len)
    }
}
