//! Runs programs on the CPU, a cache-sized tile at a time.

mod arena;
pub(crate) mod bits;
pub(crate) mod compress;
mod crew;
mod evaluator;
mod load;
mod locator;
pub(crate) mod lookahead;
mod schedule;
pub(crate) mod shortcut;
pub mod workers;

pub use arena::is_ascii;
pub(crate) use arena::{adjoining, copy_end_to_end};
pub(crate) use evaluator::{Evaluator, Tile};
pub(crate) use load::Sources;
pub(crate) use schedule::Schedule;
pub(crate) use twinarrow_device::simd;

/// Rows in a tile. A few lanes of this many words stay in the first-level cache.
pub(crate) const TILE: usize = 1024;
