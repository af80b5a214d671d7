//! Which rows have equal keys.
