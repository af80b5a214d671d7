//! Integers and floats.

pub(crate) mod arithmetic;
pub(crate) mod cast;
pub(crate) mod comparison;
