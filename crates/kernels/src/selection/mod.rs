//! Moves whole rows of columns of any type: picks them, repeats them, and puts them end to end.
//!
//! The columns of one call are on one device, unless it names another. They keep their labels.

mod concat;
mod explode;
mod pick;
mod rechunk;

pub use concat::{concat, concat_tables};
pub use explode::{Explode, explode, exploded_type};
pub use pick::{drop_null, filter, filter_emitting_nulls, take, take_checked};
pub use rechunk::rechunk;
