//! Aggregates of the distances from a mean.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
