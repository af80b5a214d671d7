//! What an eager call takes.

use arrow_schema::{DataType, FieldRef};
use twinarrow_column::{Column, Table};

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
    /// As a [column's](Column::label).
    pub(crate) fn label(&self) -> Option<&FieldRef> {
        match self {
            Self::Column(column) => column.label(),
            Self::Table(_) => None,
            Self::Scalar(scalar) | Self::Weak(scalar) => scalar.label(),
        }
    }

    /// The type of its values. A table's are structs.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Column(column) => column.data_type().clone(),
            Self::Table(table) => DataType::Struct(table.schema().fields().clone()),
            Self::Scalar(scalar) | Self::Weak(scalar) => scalar.data_type().clone(),
        }
    }
}
