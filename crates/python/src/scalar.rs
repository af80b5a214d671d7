//! `twinarrow.Scalar`.

use pyo3::prelude::*;
use pyo3::types::PyInt;
use twinarrow::TypeName;

use crate::convert::to_values;
use crate::data_type::DataType;
use crate::error::{Result, guarded};
use crate::operand::Operand;
use crate::pickle::{self, Recipe};

/// One typed value. Inside `batch()` a GPU may still be computing it, and reading it waits.
#[pyclass(frozen, extends = Operand, module = "twinarrow")]
pub struct Scalar(pub twinarrow::Scalar);

impl Scalar {
    pub fn wrap(py: Python<'_>, scalar: twinarrow::Scalar) -> PyResult<Bound<'_, Self>> {
        Bound::new(py, PyClassInitializer::from(Operand).add_subclass(Self(scalar)))
    }
}

#[pymethods]
impl Scalar {
    /// What the value means.
    #[getter]
    fn r#type(&self) -> DataType {
        DataType(self.0.data_type())
    }

    /// Whether it is not null.
    #[getter]
    fn is_valid(&self) -> Result<bool> {
        guarded(|| Ok(self.0.get()?.value().is_some()))
    }

    /// The Python value: `None` for a null, and a dict for a struct.
    fn as_py<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        to_values::value(py, &guarded(|| self.0.get())?)
    }

    fn __getitem__<'py>(&self, py: Python<'py>, field: &str) -> Result<Bound<'py, Self>> {
        Ok(Self::wrap(py, guarded(|| self.0.field(field))?)?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::column(py, "scalar", guarded(|| self.0.to_array()?.to(twinarrow::Device::Cpu))?)
    }

    fn __bool__(&self, py: Python<'_>) -> Result<bool> {
        Ok(self.as_py(py)?.is_truthy()?)
    }

    fn __int__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(py.get_type::<PyInt>().call1((self.as_py(py)?,))?)
    }

    fn __float__(&self, py: Python<'_>) -> Result<f64> {
        Ok(self.as_py(py)?.extract()?)
    }

    fn __str__(&self, py: Python<'_>) -> Result<String> {
        Ok(self.as_py(py)?.to_string())
    }

    fn __repr__(&self, py: Python<'_>) -> Result<String> {
        Ok(format!("<twinarrow.Scalar {}: {}>", TypeName(&self.0.data_type()), self.as_py(py)?.repr()?))
    }
}
