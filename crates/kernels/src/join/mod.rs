//! Finds the rows of one table whose keys match those of another.
