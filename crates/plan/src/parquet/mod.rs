//! The Parquet format. A row group is a part of a scan, and a piece of a sink.

mod delta_text;
mod flat;
mod footer;
mod form;
pub(crate) mod gpu;
mod lossy;
mod pages;
mod ranges;
mod read;
mod row_group;
mod statistics;
mod write;

pub use write::{ParquetCodec, ParquetOptions};

/// Takes a number that is stored seven bits to a byte, as Thrift, Snappy and the headers of runs all have it.
#[inline]
fn varint(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// A number of up to four bytes, the least first.
#[inline(always)]
fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}
