//! What an eager call takes.

use std::hash::{Hash, Hasher};

use arrow_schema::DataType;
use twinarrow_column::{Column, Table};
use twinarrow_kernels::{Builder, Shape};

use crate::Scalar;

/// An argument of an eager call.
#[derive(Clone, Debug)]
pub enum Datum {
    /// A value for each row.
    Column(Column),
    /// Several columns, for the functions that select or sort rows.
    Table(Table),
    /// One value for all rows.
    Scalar(Scalar),
    /// A value written without a type, such as a Python number. It takes its type from the argument beside it.
    Weak(Scalar),
}

impl Datum {
    /// The type of its values. A table's are structs.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Column(column) => column.data_type().clone(),
            Self::Table(table) => DataType::Struct(table.schema().fields().clone()),
            Self::Scalar(scalar) | Self::Weak(scalar) => scalar.data_type().clone(),
        }
    }
}

/// All that a program knows of these columns, as a cache key that clones nothing.
#[derive(Clone, Copy)]
pub struct Shapes<'a>(pub &'a [Column]);

impl Shapes<'_> {
    /// A program over columns of these shapes.
    pub fn builder(self) -> Builder {
        Builder::new(self.0.iter().map(Shape::from))
    }
}

impl Hash for Shapes<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
        for column in self.0 {
            (column.data_type(), column.storage(), column.is_nullable()).hash(state);
            if !column.children().is_empty() {
                Shapes(column.children()).hash(state);
            }
        }
    }
}
