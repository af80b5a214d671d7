//! Runs one function on its own.
#![allow(unused)]

use twinarrow_column::{Column, Table};
use twinarrow_device::{Device, Result};
use twinarrow_functions::{Datum, Function, Options};

use crate::Answer;

/// What an eager call returns.
#[derive(Clone)]
pub enum Output {
    /// A value for each row.
    Column(Column),
    /// Rows of a table.
    Table(Table),
    /// An aggregate, or a row-wise function of scalars: a one-row column for each of the function's
    /// [`fields`](Function::fields), or one if it has none. In a batch, a GPU may still be computing it.
    Scalar(Answer),
}

/// Calls a function as `pyarrow.compute` does.
pub fn call(function: &'static Function, arguments: &[Datum], options: &Options, device: Device) -> Result<Output> {
    todo!()
}

/// Calls a function as an expression does: a decimal result is capped at 38 digits and checked.
pub fn call_operator(
    function: &'static Function,
    arguments: &[Datum],
    options: &Options,
    device: Device,
) -> Result<Output> {
    todo!()
}
