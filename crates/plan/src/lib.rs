//! Lazy plans, their optimiser and file scans.
//!
//! A query is a [`Source`] and a list of [`Operation`]s on named columns. A [`Plan`] fuses neighbouring operations
//! into stages, each of which is one pass over its input, and prunes whatever the result does not need.

mod explain;
mod expr;
mod fuse;
mod operation;
mod parquet;
mod pass;
pub mod placement;
mod run;
mod stage;

pub use expr::{Expr, Then, When, cast_options, col, len, lit, when};
pub use operation::{Operation, SortKey, Source};
pub use parquet::Scan;
pub use stage::Plan;
