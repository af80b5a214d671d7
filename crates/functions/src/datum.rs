//! What an eager call takes.

use twinarrow_column::{Column, Table};

use crate::Scalar;

/// An argument of an eager call.
#[derive(Clone, Debug)]
pub enum Datum {
    /// A value for each row.
    Column(Column),
    /// Several columns, for the functions that select or sort rows.
    Table(Table),
    /// One value for all rows.
    Scalar(Scalar),
    /// A value written without a type, such as a Python number. It takes its type from the argument beside it.
    Weak(Scalar),
}
