//! Results as pyarrow's objects, for callers who passed none of twinarrow's.

use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{Field, FieldRef};
use pyo3::exceptions::PyImportError;
use pyo3::intern;
use pyo3::prelude::*;
use twinarrow::Output;

use super::Form;
use super::capsule::{self, Chunked};
use crate::error::Result;
use crate::imported;

/// The pyarrow module, if it is installed.
pub fn module(py: Python<'_>) -> PyResult<Option<Bound<'_, PyAny>>> {
    if let Some(module) = imported(py, "pyarrow")? {
        return Ok(Some(module));
    }
    match py.import("pyarrow") {
        Err(error) if error.is_instance_of::<PyImportError>(py) => Ok(None),
        module => Ok(Some(module?.into_any())),
    }
}

/// A result on the host, shaped as the pyarrow class that it will become.
pub enum Export {
    Scalar(ArrayRef),
    Array(FieldRef, ArrayRef),
    ChunkedArray(Chunked),
    RecordBatch(arrow_array::RecordBatch),
    Table(Chunked),
}

impl Export {
    /// This copies from a GPU, and needs no GIL.
    pub fn new(output: Output, form: Form) -> twinarrow::Result<Self> {
        Ok(match (output, form) {
            (Output::Scalar(scalar), _) => Self::Scalar(scalar.to_arrow()?),
            (Output::Array(array), Form::Single) => {
                let mut data = Chunked::of_array(&array)?;
                match data.chunks.len() {
                    1 => Self::Array(data.field, data.chunks.remove(0)),
                    // Strings that outgrow their offsets have no single array.
                    _ => match array.to_arrow() {
                        Ok(values) => Self::Array(data.field, values),
                        Err(_) => Self::ChunkedArray(data),
                    },
                }
            }
            (Output::Array(array), _) => Self::ChunkedArray(Chunked::of_array(&array)?),
            (Output::Table(table), Form::Single) => Self::RecordBatch(table.to_arrow()?),
            (Output::Table(table), _) => Self::Table(Chunked::of_table(&table)?),
        })
    }

    pub fn import_into<'py>(self, pyarrow: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let py = pyarrow.py();
        let import = |class| pyarrow.getattr(class)?.getattr(intern!(py, "_import_from_c_capsule"));
        let array = |field: &Field, array: &ArrayRef| -> Result<_> {
            let capsules = capsule::export_array(py, field, array)?;
            Ok(import(intern!(py, "Array"))?.call1(capsules)?)
        };
        Ok(match self {
            Self::Scalar(row) => array(&capsule::unnamed(row.data_type()), &row)?.get_item(0)?,
            Self::Array(field, values) => array(&field, &values)?,
            Self::ChunkedArray(data) => {
                import(intern!(py, "ChunkedArray"))?.call1((capsule::export_stream(py, data)?,))?
            }
            Self::RecordBatch(batch) => {
                let (field, rows) =
                    (capsule::as_struct(&batch.schema()), Arc::new(StructArray::from(batch)) as ArrayRef);
                import(intern!(py, "RecordBatch"))?.call1(capsule::export_array(py, &field, &rows)?)?
            }
            Self::Table(data) => {
                let reader = import(intern!(py, "RecordBatchReader"))?.call1((capsule::export_stream(py, data)?,))?;
                reader.call_method0(intern!(py, "read_all"))?
            }
        })
    }
}
