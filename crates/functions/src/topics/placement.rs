//! Functions that put values in other rows.

use crate::Function;

pub(super) static FUNCTIONS: &[Function] = &[];
