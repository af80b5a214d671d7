//! Integers and floats.

pub(crate) mod arithmetic;
pub(crate) mod cast;
pub(crate) mod comparison;
pub(crate) mod elementary;
pub(crate) mod half;
pub(crate) mod reciprocal;
pub(crate) mod remainder;
pub(crate) mod round;
