//! The function registry and expressions.
