//! Run-end and dictionary coding.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
