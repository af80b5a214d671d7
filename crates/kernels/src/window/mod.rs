//! Gives each row a value from the rows around it in its group: running totals, rolling windows and shifts.
//!
//! Rows are laid out one group after another. What can be undone exactly, such as a sum, [slides](slide) a window
//! over them, and what cannot is a [segmented scan](scan). Neither's launches depend on the number of groups.
//!
//! Unless a function takes any column, its values must be stored as one number a row, and not as codes.
//! Means and variances also take decimals of any width.

mod cpu;
mod decimals;
mod exact;
mod folds;
mod frame;
mod job;
mod positions;
mod ranges;
mod rolling;
mod running;
mod scan;
mod slide;
mod starts;
mod tiles;
mod totals;
mod tree;
mod walk;

pub(crate) use job::presence;
pub use ranges::Bounds;
pub use rolling::{Rolling, ranged, rolling, shifted_rows};
pub use running::{Accumulation, Running, accumulate, count_valid, fill_nulls, products};
