//! What the registry knows of a function.

use crate::OptionsClass;

/// How a function's result relates to its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A value for each row, from that row alone. These fuse into expressions.
    Rows,
    /// One value for all rows, or for each group.
    Aggregate,
    /// Whole columns or tables in and out.
    Whole,
}

/// A compute function.
#[derive(Debug)]
pub struct Function {
    /// pyarrow's name for it.
    pub name: &'static str,
    /// The names of its arguments.
    pub arguments: &'static [&'static str],
    /// One sentence on what it does.
    pub doc: &'static str,
    /// The options that it takes.
    pub options: Option<&'static OptionsClass>,
    /// For an aggregate that returns a struct, the names of its fields. Otherwise empty.
    pub fields: &'static [&'static str],
}

impl Function {
    /// How its result relates to its rows.
    pub fn kind(&self) -> Kind {
        Kind::Rows
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Function {}

impl std::hash::Hash for Function {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
