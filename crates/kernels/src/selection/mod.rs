//! Moves whole rows of columns of any type: picks them, repeats them, and puts them end to end.
//!
//! The columns of one call are on one device, unless it names another. They keep their labels.

mod coding;
mod concat;
mod displace;
mod explode;
mod identity;
mod invert;
mod pick;
mod ranks;
mod rechunk;
mod replace;
mod sift;

pub use coding::{decode, encode, has_codes_for};
pub use concat::{concat, concat_tables, widest};
pub use displace::displace;
pub use explode::{Explode, explode, exploded_type};
pub use invert::invert;
pub use pick::{drop_null, filter, filter_emitting_nulls, repeat, take, take_checked};
pub(crate) use ranks::Ranks;
pub use rechunk::rechunk;
pub use replace::{replace_in_turn, replace_with_one};
