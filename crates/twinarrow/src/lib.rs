//! An Arrow compute and query engine whose CPU and GPU back ends return the same bits.
