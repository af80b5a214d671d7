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
fn varint(input: &mut &[u8]) -> Option<u64> {
    let len = input.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    Some(input.split_off(..len)?.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}
