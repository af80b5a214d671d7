//! `twinarrow.Array`.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyList, PySlice};
use twinarrow::Error;
use twinarrow_interchange::{DeviceId, Trust, shared_id};

use crate::convert::capsule::{self, Chunked};
use crate::convert::{self, from_values, numpy, tensor, to_values};
use crate::data_type::DataType;
use crate::device::Device;
use crate::error::{Result, guarded, released, unexpected};
use crate::operand::Operand;
use crate::pickle::{self, Recipe};
use crate::scalar::Scalar;

/// An immutable Arrow column on some device. Make one with `twinarrow.array`.
#[pyclass(frozen, extends = Operand, module = "twinarrow")]
pub struct Array(pub twinarrow::Array);

/// An array of `values`: anything with the Arrow PyCapsule interface, a tensor, NumPy, pandas or a sequence.
///
/// With no `device`, data on a GPU stays there and host data goes to the current device. Memory that stays on its
/// device is shared, and must not change afterwards.
#[pyfunction]
#[pyo3(signature = (values, r#type=None, *, device=None))]
pub fn array<'py>(
    values: &Bound<'py, PyAny>,
    r#type: Option<DataType>,
    device: Option<Device>,
) -> Result<Bound<'py, Array>> {
    let found = convert::array(values)?;
    let placed = released(values.py(), || {
        let typed = match r#type {
            Some(DataType(target)) if target != *found.data_type() => {
                let chunks = found
                    .to_chunks()?
                    .iter()
                    .map(|chunk| from_values::coerce(chunk, &target))
                    .collect::<twinarrow::Result<Vec<_>>>()?;
                twinarrow::Array::on_host(&target, &chunks)?.to(found.device())?
            }
            _ => found,
        };
        device.map_or_else(|| typed.placed(), |device| typed.to(device.or(typed.device())))
    })?;
    Ok(Array::wrap(values.py(), placed)?)
}

/// An array whose contents are not checked, for the engine that stands in for the library which made it.
#[pyfunction]
pub fn trusted_array<'py>(values: &Bound<'py, PyAny>) -> Result<Bound<'py, Array>> {
    let received = capsule::import(values, Trust::Contents)?.ok_or_else(|| unexpected(values, "an Arrow array"))?;
    Ok(Array::wrap(values.py(), guarded(|| received.into_array())?)?)
}

impl Array {
    pub fn wrap(py: Python<'_>, array: twinarrow::Array) -> PyResult<Bound<'_, Self>> {
        Bound::new(py, PyClassInitializer::from(Operand).add_subclass(Self(array)))
    }
}

#[pymethods]
impl Array {
    /// Where its values are.
    #[getter]
    fn device(&self) -> Device {
        self.0.device().into()
    }

    /// What its values mean.
    #[getter]
    fn r#type(&self) -> DataType {
        DataType(self.0.data_type().clone())
    }

    /// The number of nulls.
    #[getter]
    fn null_count(&self, py: Python<'_>) -> Result<usize> {
        released(py, || self.0.null_count())
    }

    /// This array on `device`. Nothing is copied if it is there already.
    fn to<'py>(&self, py: Python<'py>, device: Device) -> Result<Bound<'py, Self>> {
        Ok(Self::wrap(py, released(py, || self.0.to(device.or(self.0.device())))?)?)
    }

    /// Up to `length` rows from `offset`. Nothing is copied.
    #[pyo3(signature = (offset=0, length=None))]
    fn slice<'py>(&self, py: Python<'py>, offset: usize, length: Option<usize>) -> PyResult<Bound<'py, Self>> {
        Self::wrap(py, self.0.slice(offset, length.unwrap_or(usize::MAX)))
    }

    /// The values as a list, with `None` for each null.
    fn to_pylist<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyList>> {
        pylist(py, &self.0)
    }

    /// The values as a read-only NumPy array, shared where the layouts agree. A null is NaN, NaT or `None`.
    #[pyo3(signature = (zero_copy_only=false))]
    fn to_numpy<'py>(&self, py: Python<'py>, zero_copy_only: bool) -> Result<Bound<'py, PyAny>> {
        if zero_copy_only && !guarded(|| is_shareable(&self.0))? {
            return Err(
                PyValueError::new_err("only one chunk of numbers on the CPU, with no nulls, needs no copy").into()
            );
        }
        numpy::export(py, &released(py, || self.0.to_arrow())?)
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyAny>> {
        let keywords = PyDict::new(py);
        keywords.set_item("copy", copy)?;
        Ok(py.import("numpy")?.call_method(
            "array",
            (self.to_numpy(py, copy == Some(false))?, dtype),
            Some(&keywords),
        )?)
    }

    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own type")]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<capsule::Pair<'py>> {
        capsule::export_array(py, &self.0.field(), &released(py, || self.0.to_arrow())?)
    }

    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own type")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        capsule::export_stream(py, released(py, || Chunked::of_array(&self.0))?)
    }

    #[pyo3(signature = (requested_schema=None, **keywords))]
    #[expect(unused_variables, reason = "the interface lets a producer keep its own types")]
    fn __arrow_c_device_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Result<capsule::Pair<'py>> {
        capsule::export_device_array(py, twinarrow_interchange::Rows::Array(self.0.clone()), keywords)
    }

    /// `pyarrow.array` asks for this first. Without it, it would take the device array, which its functions cannot read.
    #[pyo3(signature = (r#type=None))]
    #[expect(unused_variables, reason = "pyarrow casts the result")]
    fn __arrow_array__<'py>(&self, py: Python<'py>, r#type: Option<Bound<'py, PyAny>>) -> Result<Bound<'py, PyAny>> {
        let class = py.import("pyarrow")?.getattr("Array")?;
        Ok(class.call_method1("_import_from_c_capsule", self.__arrow_c_array__(py, None)?)?)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    #[expect(unused_variables, reason = "the values are ready for every stream")]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyCapsule>> {
        let id = dl_device.map(|(kind, number)| DeviceId { kind, number });
        tensor::to_dlpack(py, &self.0, max_version.is_some_and(|(major, _)| major > 0), id, copy)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        let DeviceId { kind, number } = shared_id(self.0.device());
        (kind, number)
    }

    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        tensor::to_cuda_interface(py, &self.0)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Recipe<'py>> {
        pickle::column(py, "array", self.0.clone())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let (py, len) = (key.py(), self.0.len());
        if let Ok(slice) = key.cast::<PySlice>() {
            let rows = match Rows::new(slice, len)? {
                Rows::Range { offset, len } => self.0.slice(offset, len),
                Rows::Indices(indices) => released(py, || self.0.take(indices))?,
            };
            return Ok(Self::wrap(py, rows)?.into_any());
        }
        let row = position(key.extract().map_err(|_| unexpected(key, "an integer or a slice"))?, len)?;
        Ok(Scalar::wrap(py, guarded(|| (&self.0.value(row)?).try_into())?)?.into_any())
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("an array has no truth value; use & and | for logic, or len() for emptiness"))
    }

    fn __repr__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        slf.py().import("twinarrow._display")?.call_method1("array_text", (slf,))
    }
}

fn is_shareable(array: &twinarrow::Array) -> twinarrow::Result<bool> {
    let is_number = array.data_type().is_integer() || array.data_type().is_floating();
    Ok(is_number
        && array.device() == twinarrow::Device::Cpu
        && array.null_count()? == 0
        && array.to_chunks()?.len() == 1)
}

pub fn pylist<'py>(py: Python<'py>, array: &twinarrow::Array) -> Result<Bound<'py, PyList>> {
    let all = PyList::empty(py);
    for chunk in released(py, || array.to_chunks())? {
        all.set_slice(all.len(), all.len(), to_values::list(py, &chunk)?.as_any())?;
    }
    Ok(all)
}

/// A Python index, which counts from the end if it is negative.
pub fn position(index: isize, len: usize) -> twinarrow::Result<usize> {
    let position = if index < 0 { len.checked_add_signed(index) } else { Some(index as usize) };
    let outside = || Error::Index(format!("index {index} is out of bounds for length {len}"));
    position.filter(|&position| position < len).ok_or_else(outside)
}

/// The rows that a Python slice picks.
pub enum Rows {
    Range { offset: usize, len: usize },
    Indices(ArrayRef),
}

impl Rows {
    pub fn new(slice: &Bound<'_, PySlice>, len: usize) -> PyResult<Self> {
        let rows = slice.indices(len as isize)?;
        if rows.step == 1 {
            return Ok(Self::Range { offset: rows.start as usize, len: rows.slicelength });
        }
        let indices = (0..rows.slicelength).map(|row| (rows.start + row as isize * rows.step) as i64);
        Ok(Self::Indices(Arc::new(Int64Array::from_iter_values(indices))))
    }
}
