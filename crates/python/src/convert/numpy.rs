//! NumPy arrays, through the array interface. Numbers are shared, and NumPy is not needed to build.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use twinarrow::Error;

use super::{from_values, to_values};
use crate::error::Result;

/// NumPy's codes, less the byte order, for the types that it stores as Arrow does. Booleans and dates come close.
const CODES: [(&str, DataType); 21] = [
    ("b1", DataType::Boolean),
    ("i1", DataType::Int8),
    ("i2", DataType::Int16),
    ("i4", DataType::Int32),
    ("i8", DataType::Int64),
    ("u1", DataType::UInt8),
    ("u2", DataType::UInt16),
    ("u4", DataType::UInt32),
    ("u8", DataType::UInt64),
    ("f2", DataType::Float16),
    ("f4", DataType::Float32),
    ("f8", DataType::Float64),
    ("M8[D]", DataType::Date32),
    ("M8[s]", DataType::Timestamp(TimeUnit::Second, None)),
    ("M8[ms]", DataType::Timestamp(TimeUnit::Millisecond, None)),
    ("M8[us]", DataType::Timestamp(TimeUnit::Microsecond, None)),
    ("M8[ns]", DataType::Timestamp(TimeUnit::Nanosecond, None)),
    ("m8[s]", DataType::Duration(TimeUnit::Second)),
    ("m8[ms]", DataType::Duration(TimeUnit::Millisecond)),
    ("m8[us]", DataType::Duration(TimeUnit::Microsecond)),
    ("m8[ns]", DataType::Duration(TimeUnit::Nanosecond)),
];

const NOT_A_TIME: i64 = i64::MIN;

/// The values of anything that NumPy can view as an array. A NumPy scalar gives one row.
pub fn import(object: &Bound<'_, PyAny>) -> Result<Option<ArrayRef>> {
    let py = object.py();
    if !object.hasattr(intern!(py, "__array__"))? {
        return Ok(None);
    }
    let numpy = py.import(intern!(py, "numpy"))?;
    let array = numpy.call_method1(intern!(py, "ascontiguousarray"), (object,))?;
    let interface = array.getattr(intern!(py, "__array_interface__"))?;
    let shape: Vec<usize> = interface.get_item("shape")?.extract()?;
    let [len] = shape[..] else {
        return Err(Error::Invalid(format!("a column has one dimension, but this array has shape {shape:?}")).into());
    };
    let typestr: String = interface.get_item("typestr")?.extract()?;
    if let Some(little_endian) = typestr.strip_prefix('>') {
        return import(&object.call_method1("astype", (little_endian,))?);
    }
    let Some((_, data_type)) = CODES.iter().find(|(code, _)| *code == &typestr[1..]) else {
        return from_values::array(&object.call_method0("tolist").or_else(|_| array.call_method0("tolist"))?).map(Some);
    };
    let (address, _): (usize, bool) = interface.get_item("data")?.extract()?;
    let bytes = match NonNull::new(address as *mut u8) {
        // SAFETY: the array is contiguous, and the buffer keeps it alive.
        Some(start) => unsafe {
            let size = array.getattr(intern!(py, "nbytes"))?.extract()?;
            Buffer::from_custom_allocation(start, size, Arc::new(AssertUnwindSafe(array.unbind())))
        },
        None => Buffer::default(),
    };
    Ok(Some(from_bytes(data_type, len, bytes, masked_rows(&numpy, object)?)?))
}

fn masked_rows(numpy: &Bound<'_, PyModule>, object: &Bound<'_, PyAny>) -> Result<Option<NullBuffer>> {
    if !object.hasattr(intern!(object.py(), "recordmask"))? {
        return Ok(None);
    }
    let mask = import(&numpy.getattr("ma")?.call_method1("getmaskarray", (object,))?)?;
    Ok(mask.map(|mask| NullBuffer::new(!BooleanArray::from(mask.to_data()).values())))
}

fn from_bytes(data_type: &DataType, len: usize, bytes: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let stored_as = |data_type: &DataType, nulls| {
        let data = ArrayData::builder(data_type.clone()).len(len).add_buffer(bytes.clone()).nulls(nulls);
        data.align_buffers(true).build().map(make_array)
    };
    Ok(match data_type {
        DataType::Boolean => {
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(len, |row| bytes[row] != 0), nulls))
        }
        _ if data_type.is_numeric() => stored_as(data_type, nulls)?,
        _ => {
            let is_time = |row: usize| bytes[row * 8..][..8] != NOT_A_TIME.to_ne_bytes();
            let times = NullBuffer::new(BooleanBuffer::collect_bool(len, is_time));
            arrow_cast::cast(&stored_as(&DataType::Int64, NullBuffer::union(nulls.as_ref(), Some(&times)))?, data_type)?
        }
    })
}

/// A NumPy array of the values, chosen as pyarrow does: a null is NaN, NaT or `None`.
pub fn export<'py>(py: Python<'py>, array: &ArrayRef) -> Result<Bound<'py, PyAny>> {
    let numpy = py.import(intern!(py, "numpy"))?;
    let data_type = match array.data_type() {
        DataType::Dictionary(_, values) => return export(py, &arrow_cast::cast(array, values)?),
        DataType::RunEndEncoded(_, values) => return export(py, &arrow_cast::cast(array, values.data_type())?),
        nested if nested.is_nested() => {
            // NumPy would make a matrix of lists that have one length.
            return Ok(numpy.call_method1("fromiter", (to_values::list(py, array)?, "object"))?);
        }
        integer if integer.is_integer() && array.null_count() > 0 => DataType::Float64,
        DataType::Boolean if array.null_count() > 0 => DataType::Null,
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        DataType::Date64 => DataType::Timestamp(TimeUnit::Millisecond, None),
        other => other.clone(),
    };
    let Some((code, _)) = CODES.iter().find(|(_, known)| *known == data_type) else {
        return Ok(numpy.call_method1("array", (to_values::list(py, array)?, "object"))?);
    };
    let (stored, null): (_, &[u8]) = match data_type {
        DataType::Boolean => (DataType::UInt8, &[]),
        DataType::Float16 => (data_type, &0x7e00u16.to_ne_bytes()),
        DataType::Float32 => (data_type, &f32::NAN.to_ne_bytes()),
        DataType::Float64 => (data_type, &f64::NAN.to_ne_bytes()),
        _ if data_type.is_integer() => (data_type, &[]),
        _ => (DataType::Int64, &NOT_A_TIME.to_ne_bytes()),
    };
    let mut bytes = arrow_cast::cast(array, &stored)?.to_data().buffers()[0].clone();
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        let mut filled = arrow_buffer::MutableBuffer::new(bytes.len());
        for (value, valid) in bytes.chunks_exact(null.len()).zip(nulls) {
            filled.extend_from_slice(if valid { value } else { null });
        }
        bytes = filled.into();
    }
    Ok(numpy.call_method1(intern!(py, "asarray"), (Memory { bytes, len: array.len(), code },))?)
}

/// Host memory that a read-only NumPy array views and keeps alive.
#[pyclass(frozen, module = "twinarrow._native")]
struct Memory {
    bytes: Buffer,
    len: usize,
    code: &'static str,
}

#[pymethods]
impl Memory {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.len,))?;
        interface.set_item("typestr", format!("<{}", self.code))?;
        interface.set_item("data", (self.bytes.as_ptr() as usize, true))?;
        Ok(interface)
    }
}
