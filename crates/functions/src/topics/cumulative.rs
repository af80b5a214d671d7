//! Running totals and differences.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
