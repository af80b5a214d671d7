//! Order statistics.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
