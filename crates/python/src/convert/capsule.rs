//! The Arrow PyCapsule interface, in both directions and without a copy.

use std::ffi::CStr;

use arrow_array::ArrayRef;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_schema::{Field, FieldRef};
use pyo3::exceptions::PyNotImplementedError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use twinarrow::Error;
pub use twinarrow_interchange::{Chunked, as_struct, export_schema, unnamed};
use twinarrow_interchange::{DeviceArray, DeviceStream, HostStream, Received, Rows, Trust, import_schema};

use crate::error::{Failure, Result, guarded, released};

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";
const DEVICE_ARRAY: &CStr = c"arrow_device_array";
const DEVICE_STREAM: &CStr = c"arrow_device_array_stream";

/// A schema capsule and an array capsule.
pub type Pair<'py> = (Bound<'py, PyCapsule>, Bound<'py, PyCapsule>);

/// The field or type that an object describes, if it has the interface.
pub fn import_field(object: &Bound<'_, PyAny>) -> Result<Option<Field>> {
    let Some(export) = object.getattr_opt(intern!(object.py(), "__arrow_c_schema__"))? else { return Ok(None) };
    field_in(&export.call0()?).map(Some)
}

/// An object's data, if it has the interface. It stays on its device if it can be used there.
pub fn import(object: &Bound<'_, PyAny>, trust: Trust) -> Result<Option<Received>> {
    match import_from_device(object, trust) {
        Ok(None) => import_from_host(object, trust),
        Err(unusable @ Failure::Engine(Error::NotImplemented(_) | Error::Device(_))) => {
            import_from_host(object, trust)?.map(Some).ok_or(unusable)
        }
        received => received,
    }
}

fn import_from_device(object: &Bound<'_, PyAny>, trust: Trust) -> Result<Option<Received>> {
    let py = object.py();
    // pyarrow says so, which spares its arrays and batches a longer way.
    if object.getattr_opt(intern!(py, "is_cpu"))?.is_some_and(|is_cpu| is_cpu.extract().unwrap_or(false)) {
        return Ok(None);
    }
    if let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_device_stream__"))? {
        let capsule = export.call0()?;
        // SAFETY: a capsule of this name holds an `ArrowDeviceArrayStream`, which its consumer may move out.
        let stream = unsafe { DeviceStream::from_raw(pointer(&capsule, DEVICE_STREAM)?) };
        return released(py, || stream.drain(trust)).map(Some);
    }
    let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_device_array__"))? else { return Ok(None) };
    let (field, capsule) = take_array(&export)?;
    // SAFETY: a capsule of this name holds an `ArrowDeviceArray`, which its consumer may move out.
    let array = unsafe { DeviceArray::from_raw(pointer(&capsule, DEVICE_ARRAY)?) };
    released(py, || Received::new(field, [Ok(array)], trust)).map(Some)
}

fn import_from_host(object: &Bound<'_, PyAny>, trust: Trust) -> Result<Option<Received>> {
    let py = object.py();
    if let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_array__"))? {
        let (field, capsule) = take_array(&export)?;
        // SAFETY: a capsule of this name holds an `ArrowArray`, which its consumer may move out.
        let array = unsafe { FFI_ArrowArray::from_raw(pointer(&capsule, ARRAY)?) };
        return guarded(|| Received::new(field, [Ok(array.into())], trust)).map(Some);
    }
    let Some(stream) = take_stream(object)? else { return Ok(None) };
    // The producer may need the GIL on other threads to make its batches.
    py.detach(|| guarded(|| stream.drain(trust))).map(Some)
}

/// Calls an object's `__arrow_c_stream__` method, if it has one.
pub(super) fn take_stream(object: &Bound<'_, PyAny>) -> PyResult<Option<HostStream>> {
    let Some(export) = object.getattr_opt(intern!(object.py(), "__arrow_c_stream__"))? else { return Ok(None) };
    let capsule = export.call0()?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer may move out.
    Ok(Some(unsafe { HostStream::from_raw(pointer(&capsule, STREAM)?) }))
}

/// Calls a method that exports one array, for its field and its capsule.
fn take_array<'py>(export: &Bound<'py, PyAny>) -> Result<(FieldRef, Bound<'py, PyAny>)> {
    let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) = export.call0()?.extract()?;
    Ok((field_in(&schema)?.into(), array))
}

fn field_in(capsule: &Bound<'_, PyAny>) -> Result<Field> {
    // SAFETY: a capsule of this name holds an `ArrowSchema`, and outlives the borrow.
    Ok(import_schema(unsafe { &*pointer::<FFI_ArrowSchema>(capsule, SCHEMA)? })?)
}

fn pointer<T>(capsule: &Bound<'_, PyAny>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.as_ptr().cast())
}

pub fn export_field<'py>(py: Python<'py>, field: &Field) -> Result<Bound<'py, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, export_schema(field)?, SCHEMA)?)
}

pub fn export_array<'py>(py: Python<'py>, field: &Field, array: &ArrayRef) -> Result<Pair<'py>> {
    Ok((export_field(py, field)?, PyCapsule::new_with_value(py, FFI_ArrowArray::new(&array.to_data()), ARRAY)?))
}

pub fn export_stream(py: Python<'_>, data: Chunked) -> Result<Bound<'_, PyCapsule>> {
    export_lazily(py, data.field, data.chunks.into_iter().map(Ok))
}

pub fn export_lazily(
    py: Python<'_>,
    field: FieldRef,
    chunks: impl Iterator<Item = twinarrow::Result<ArrayRef>> + Send + 'static,
) -> Result<Bound<'_, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, HostStream::of_arrays(field, chunks), STREAM)?)
}

/// The keywords of a device method, which later versions of the interface may add to.
pub type Extensions<'a, 'py> = Option<&'a Bound<'py, PyDict>>;

pub fn export_device_array<'py>(py: Python<'py>, rows: Rows, keywords: Extensions) -> Result<Pair<'py>> {
    refuse_extensions(keywords)?;
    let array = released(py, || rows.to_device_array())?;
    Ok((export_field(py, &rows.field())?, PyCapsule::new_with_value(py, array, DEVICE_ARRAY)?))
}

pub fn export_device_stream<'py>(py: Python<'py>, rows: Rows, keywords: Extensions) -> Result<Bound<'py, PyCapsule>> {
    refuse_extensions(keywords)?;
    Ok(PyCapsule::new_with_value(py, released(py, || rows.to_device_stream())?, DEVICE_STREAM)?)
}

fn refuse_extensions(keywords: Extensions) -> PyResult<()> {
    match keywords.into_iter().flatten().find(|(_, value)| !value.is_none()) {
        Some((name, _)) => Err(PyNotImplementedError::new_err(format!("the keyword '{name}' is not supported"))),
        None => Ok(()),
    }
}
