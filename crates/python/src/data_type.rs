//! Arrow types, and the ways to name one.

use arrow_schema::{DataType as D, Schema};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyString, PyType};
use twinarrow::{Error, TypeName, parse_type};

use crate::convert::capsule;
use crate::error::{Failure, Result};
use crate::pickle::{self, Recipe};

/// An Arrow type. It prints as pyarrow's does, and equals pyarrow's type or its name.
#[pyclass(frozen, module = "twinarrow")]
pub struct DataType(pub D);

#[pymethods]
impl DataType {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_field(py, &capsule::unnamed(&self.0))
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> bool {
        other.extract::<Self>().is_ok_and(|other| other.0 == self.0)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.__str__()).hash()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::data_type(py, &self.0)
    }

    fn __str__(&self) -> String {
        TypeName(&self.0).to_string()
    }

    fn __repr__(&self) -> String {
        format!("DataType({})", TypeName(&self.0))
    }
}

/// An Arrow type of any library, a name, or a class or NumPy type that has such a name.
impl FromPyObject<'_, '_> for DataType {
    type Error = Failure;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self> {
        let name = match object.cast::<PyType>() {
            // pyarrow's "float" has 32 bits, and Python's has 64.
            Ok(class) if class.name()? == "float" => return Ok(Self(D::Float64)),
            Ok(class) => class.name()?,
            Err(_) => match capsule::import_field(&object)? {
                Some(field) => return Ok(Self(field.data_type().clone())),
                None => object.str()?,
            },
        };
        let unknown =
            || Error::Invalid(format!("'{name}' is not a type; try one such as 'int64' or 'decimal128(15, 2)'"));
        Ok(Self(parse_type(name.to_str()?).ok_or_else(unknown)?))
    }
}

pub fn schema_dict<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    schema.fields().iter().try_for_each(|field| dict.set_item(field.name(), DataType(field.data_type().clone())))?;
    Ok(dict)
}
