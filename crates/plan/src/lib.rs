//! Lazy plans, their optimiser and file scans.
