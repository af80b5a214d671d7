//! Joins: an [`Index`] of one table's keys, and a probe of it that is part of any row program.
//!
//! Keys become one 64-bit code where their ranges allow. Codes in a small range are [`ranked`] and others
//! [`hashed`]. Keys with no exact code are hashed and then compared, or [`sorted`] if two of their hashes collide.
//! Where a key has several rows, those are brought together in runs, and a join is stored as [`Pairs`].

mod asof;
mod bisect;
mod build;
mod columns;
mod expand;
mod hashed;
mod index;
mod keys;
mod pairs;
mod probe;
mod ranked;
mod sorted;

pub use asof::{Asof, Direction, Tolerance};
pub use index::{Index, Need};
pub use pairs::Pairs;
pub use probe::{Layout, Matches, within};
use twinarrow_device::{Device, Error, Result, limit};

/// In place of a row or a code where there is none. It is past the end of any column, so it reads as zeros.
pub const ABSENT: u64 = u64::MAX;

/// Refuses a result that the device could never hold. A host would map the memory, and end the process on its use.
pub fn check_room(rows: u128, row_bytes: usize, device: Device) -> Result<()> {
    let (needed, available) = (rows * row_bytes as u128, limit::room(device));
    if needed <= available as u128 {
        return Ok(());
    }
    let cause = format!("a join gives {rows} rows, which need at least {needed} bytes, and {device} has {available}");
    Err(Error::OutOfMemory(cause))
}
