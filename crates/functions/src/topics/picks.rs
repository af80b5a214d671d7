//! Aggregates that pick or collect values.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
