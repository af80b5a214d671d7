//! Runs programs on the CPU, a cache-sized tile at a time.

pub(crate) mod simd;
