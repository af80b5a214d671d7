//! The headers of pages. arrow-rs reads one only as it decompresses its page.

use std::ops::Range;

use parquet::basic::Encoding;
use parquet::column::page::Page as HostPage;

use super::table::Step;
use crate::parquet::{little_endian, varint};

/// A page, with its places among the bytes that are sent to the GPU.
pub(super) struct Page {
    pub kind: Kind,
    pub encoding: Encoding,
    /// Its values, with the nulls.
    pub count: usize,
    pub body: Range<usize>,
    /// What decompresses the body, and the length that it then has.
    pub codec: Option<Step>,
    pub len: usize,
    /// The CRC-32 that some bytes must have.
    pub checksum: Option<(u32, Range<usize>)>,
}

pub(super) enum Kind {
    Dictionary,
    /// Its body starts with its levels, if the column has any.
    Version1 {
        has_runs_of_levels: bool,
    },
    Version2 {
        levels: Range<usize>,
        nulls: usize,
    },
}

impl Page {
    /// The page whose header starts `bytes`, which lie at `start`. `None` if that is cut short, damaged or unknown.
    pub fn parse(bytes: &[u8], start: usize, codec: Option<Step>) -> Option<Self> {
        let (mut input, mut details) = (Thrift(bytes), Fields::default());
        let header = input.fields(&mut details, 0)?;
        let start = start + bytes.len() - input.0.len();
        let (len, body) = (header[2]?, start..start + header[3]?);
        let (kind, encoding, skipped, codec) = match (header[1]?, header[5].or(header[7]).or(header[8])?) {
            (0, 5) => {
                let (of_levels, _of_repetitions) = (encoding(details[3]?)?, encoding(details[4]?)?);
                (Kind::Version1 { has_runs_of_levels: of_levels == Encoding::RLE }, 2, 0, codec)
            }
            (2, 7) => (Kind::Dictionary, 2, 0, codec),
            // With no nesting, each value is a row.
            (3, 8) if details[3] == details[1] => {
                let levels = start + details[6]?..start + details[6]? + details[5]?;
                let (skipped, codec) = (levels.end - start, codec.filter(|_| details[7] != Some(0)));
                (Kind::Version2 { levels, nulls: details[2]? }, 4, skipped, codec)
            }
            _ => return None,
        };
        let (stored, len) = (body.len().checked_sub(skipped)?, len.checked_sub(skipped)?);
        Some(Self {
            kind,
            encoding: self::encoding(details[encoding]?)?,
            count: details[1]?,
            body: body.end - stored..body.end,
            codec: codec.filter(|_| len > 0),
            len: if codec.is_some() { len } else { stored },
            checksum: header[CHECKSUM].map(|crc| (crc as u32, body)),
        })
    }

    /// One that the host has decompressed, and whose bytes will lie at `start`.
    pub fn decompressed(page: &HostPage, start: usize) -> Option<Self> {
        let (kind, first) = match *page {
            HostPage::DictionaryPage { .. } => (Kind::Dictionary, start),
            HostPage::DataPage { def_level_encoding, .. } => {
                (Kind::Version1 { has_runs_of_levels: def_level_encoding == Encoding::RLE }, start)
            }
            HostPage::DataPageV2 { num_nulls, def_levels_byte_len, rep_levels_byte_len, .. } => {
                let levels = start + rep_levels_byte_len as usize;
                let first = levels + def_levels_byte_len as usize;
                (Kind::Version2 { levels: levels..first, nulls: num_nulls as usize }, first)
            }
        };
        let (body, count) = (first..start + page.buffer().len(), page.num_values() as usize);
        let len = body.end.checked_sub(first)?;
        Some(Self { kind, encoding: page.encoding(), count, len, body, codec: None, checksum: None })
    }

    /// Passes over the length that Snappy starts with, given the body's first bytes. What did not compress is often one
    /// literal, which is then read where it lies.
    pub fn open_snappy(&mut self, first_bytes: &[u8]) -> Option<()> {
        let mut input = Thrift(first_bytes);
        (input.varint()? == self.len as u64).then_some(())?;
        self.body.start += first_bytes.len() - input.0.len();
        let tag = usize::from(input.take(1)?[0]);
        let long_len = input.take((tag / 4).saturating_sub(59)).filter(|bytes| !bytes.is_empty());
        let len = long_len.map_or(tag / 4, little_endian) + 1;
        let first = self.body.start + 1 + long_len.map_or(0, <[u8]>::len);
        if tag % 4 == 0 && len == self.len && first + len == self.body.end {
            (self.body.start, self.codec) = (first, None);
        }
        Some(())
    }
}

fn encoding(number: usize) -> Option<Encoding> {
    Encoding::VARIANTS.iter().copied().find(|&encoding| encoding as usize == number)
}

/// A struct's flags and integers by their numbers, unless they are negative. A struct within has its own number.
type Fields = [Option<usize>; 9];
/// The one field of a header that may be negative.
const CHECKSUM: usize = 4;

/// What is left of some bytes in Thrift's compact protocol.
struct Thrift<'a>(&'a [u8]);

impl<'a> Thrift<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn varint(&mut self) -> Option<u64> {
        varint(&mut self.0)
    }

    /// Reads a struct, and into `inner` the last struct within it. Statistics lie two deep, and nothing lies deeper.
    fn fields(&mut self, inner: &mut Fields, depth: usize) -> Option<Fields> {
        let (mut fields, mut number) = (Fields::default(), 0);
        loop {
            let byte = usize::from(self.take(1)?[0]);
            number += byte >> 4;
            let value = match (byte >> 4, byte & 15) {
                (0, 0) => return Some(fields),
                (1.., flag @ (1 | 2)) => Some(2 - flag),
                (1.., 5) if (depth, number) == (0, CHECKSUM) => {
                    self.varint().map(|n| Some((n >> 1 ^ (n & 1).wrapping_neg()) as u32 as usize))?
                }
                (1.., 5 | 6) => Some(self.varint()?).filter(|n| n % 2 == 0 && n >> 32 == 0).map(|n| n as usize / 2),
                (1.., 8) => self.varint().and_then(|len| self.take(len as usize)).map(|_| None)?,
                (1.., 12) if depth < 2 => {
                    *inner = self.fields(&mut Fields::default(), depth + 1)?;
                    Some(number)
                }
                _ => return None,
            };
            if let Some(field) = fields.get_mut(number) {
                *field = value;
            }
        }
    }
}
