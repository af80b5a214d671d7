//! Moves rows in ways that one projection cannot.
