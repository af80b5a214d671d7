//! Fused pipelines over tables.
