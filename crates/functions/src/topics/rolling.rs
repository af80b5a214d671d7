//! Aggregates of a moving window.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
