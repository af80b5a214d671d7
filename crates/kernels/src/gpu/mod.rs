//! Traces programs into GPU kernels.

pub(crate) mod bitmaps;
mod evaluate;
mod inputs;
mod rows;
pub mod together;
mod write;

pub(crate) use evaluate::Row;
pub(crate) use inputs::{Inputs, TracedInputs};
pub(crate) use rows::{Rows, rows_per_thread, shares_rows};
pub(crate) use write::with_written;
