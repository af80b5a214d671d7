//! Ranks, and the rows that a sort would put first.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
