//! Values that depend on the rows before them in their group.
