//! Functions of the distinct values of a column.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
