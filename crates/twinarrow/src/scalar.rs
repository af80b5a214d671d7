//! Single results.

use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{DataType, Field, Fields};
use twinarrow_exec::Answer;

use crate::{Error, Literal, Result, TypeName};

/// One value, or a struct of them. Inside a [batch](crate::batch) a GPU may still be computing it, and reading waits.
#[derive(Clone)]
pub struct Scalar {
    answer: Answer,
    /// Empty unless it is a struct.
    fields: &'static [&'static str],
}

impl Scalar {
    #[inline]
    pub(crate) fn new(answer: Answer, fields: &'static [&'static str]) -> Self {
        Self { answer, fields }
    }

    /// What the value means. This does not wait.
    pub fn data_type(&self) -> DataType {
        match self.fields {
            [] => self.answer.data_types().remove(0),
            _ => DataType::Struct(self.struct_fields()),
        }
    }

    /// Whether it is a struct, as the result of `min_max` is.
    pub fn is_struct(&self) -> bool {
        !self.fields.is_empty()
    }

    /// The value, unless it is a struct.
    pub fn get(&self) -> Result<Literal> {
        match self.fields {
            [] => Literal::from_column(&self.answer.get()?[0]),
            fields => Err(Error::Type(format!("this scalar is a struct; choose a field: {}", fields.join(", ")))),
        }
    }

    /// A field of a struct.
    pub fn field(&self, name: &str) -> Result<Self> {
        let missing = || Error::Key(format!("{} has no field '{name}'", TypeName(&self.data_type())));
        let position = self.fields.iter().position(|field| *field == name).ok_or_else(missing)?;
        Ok(Self::new(vec![self.answer.get()?[position].clone()].into(), &[]))
    }

    /// An array of one row.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        let mut arrays =
            self.answer.get()?.iter().map(|column| column.to_single_array()).collect::<Result<Vec<_>>>()?;
        match self.fields {
            [] => Ok(arrays.remove(0)),
            _ => Ok(Arc::new(StructArray::try_new(self.struct_fields(), arrays, None)?)),
        }
    }

    fn struct_fields(&self) -> Fields {
        self.fields.iter().zip(self.answer.data_types()).map(|(name, found)| Field::new(*name, found, true)).collect()
    }
}

impl TryFrom<&Literal> for Scalar {
    type Error = Error;

    fn try_from(value: &Literal) -> Result<Self> {
        Ok(Self::new(vec![value.to_column()?].into(), &[]))
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scalar({})", TypeName(&self.data_type()))
    }
}
