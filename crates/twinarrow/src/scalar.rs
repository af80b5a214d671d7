//! Single results.

use std::fmt;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use twinarrow_exec::Answer;

use crate::{Array, Error, Literal, OptionValue, Options, Result, TypeName, call_with};

/// One value. Inside a [batch](crate::batch) a GPU may still be computing it, and reading waits.
#[derive(Clone)]
pub struct Scalar(pub(crate) Answer);

impl Scalar {
    /// Its one row, with the extension type if it has one. This waits.
    pub fn to_array(&self) -> Result<Array> {
        Ok(Array(self.0.get()?[0].clone()))
    }

    /// What the value means. This does not wait.
    pub fn data_type(&self) -> DataType {
        self.0.data_types().remove(0)
    }

    /// The value.
    pub fn get(&self) -> Result<Literal> {
        Literal::from_column(&self.0.get()?[0])
    }

    /// A field of a struct, such as the result of `min_max`.
    pub fn field(&self, name: &str) -> Result<Self> {
        let position = match self.data_type() {
            DataType::Struct(fields) if let Some((position, _)) = fields.find(name) => position as i64,
            other => return Err(Error::Key(format!("{} has no field '{name}'", TypeName(&other)))),
        };
        let options = Options::default().with("indices", vec![OptionValue::Int(position)]);
        call_with("struct_field", &[self], &options)?.into_scalar()
    }

    /// An array of one row.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        self.0.get()?[0].to_single_array()
    }
}

impl TryFrom<&Literal> for Scalar {
    type Error = Error;

    fn try_from(value: &Literal) -> Result<Self> {
        Ok(Self(vec![value.to_column()?].into()))
    }
}

impl TryFrom<Array> for Scalar {
    type Error = Error;

    fn try_from(row: Array) -> Result<Self> {
        match row.len() {
            1 => Ok(Self(vec![row.0].into())),
            rows => Err(Error::Invalid(format!("a scalar has one row, not {rows}"))),
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scalar({})", TypeName(&self.data_type()))
    }
}
