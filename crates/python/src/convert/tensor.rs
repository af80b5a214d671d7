//! DLPack and CUDA's array interface, in both directions.

use std::ffi::CStr;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use pyo3::exceptions::{PyAttributeError, PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};
use twinarrow::{Array, Device, Error};
use twinarrow_interchange::{Dense, DeviceId, Element, ForeignWork, ManagedTensor, Tensor, masked, shared_id};

use crate::error::{Failure, Result, guarded, released};

/// The names of a capsule before and after its tensor is taken: without a version, then with one.
const NAMES: [(&CStr, &CStr); 2] =
    [(c"dltensor", c"used_dltensor"), (c"dltensor_versioned", c"used_dltensor_versioned")];
const DEFAULT_STREAM: usize = 1;

/// The elements of an object that has either interface. What is on the host is left to NumPy if that can take it.
pub fn import(object: &Bound<'_, PyAny>) -> Result<Option<Array>> {
    let py = object.py();
    if !object.hasattr(intern!(py, "__dlpack_device__"))? {
        return from_cuda_interface(object);
    }
    let (kind, number) = object.call_method0(intern!(py, "__dlpack_device__"))?.extract()?;
    let id = DeviceId { kind, number };
    match guarded(|| id.device()) {
        Ok(Device::Cpu) | Err(Failure::Engine(Error::NotImplemented(_)))
            if object.hasattr(intern!(py, "__array__"))? =>
        {
            Ok(None)
        }
        device => from_dlpack(object, (device? != Device::Cpu).then_some(id)).map(Some),
    }
}

fn from_dlpack(object: &Bound<'_, PyAny>, gpu: Option<DeviceId>) -> Result<Array> {
    let (py, [major, minor]) = (object.py(), ManagedTensor::VERSION);
    let (export, keywords) = (object.getattr(intern!(py, "__dlpack__"))?, PyDict::new(py));
    keywords.set_item("stream", gpu.filter(|id| id.is_cuda()).map(|_| DEFAULT_STREAM))?;
    keywords.set_item("max_version", (major, minor))?;
    let capsule = match export.call((), Some(&keywords)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item("max_version")?;
            export.call((), Some(&keywords))
        }
        capsule => capsule,
    };
    let capsule = capsule?.cast_into::<PyCapsule>().map_err(PyErr::from)?;
    let is_versioned = capsule.is_valid_checked(Some(NAMES[1].0));
    let (name, used) = NAMES[usize::from(is_versioned)];
    let pointer = capsule.pointer_checked(Some(name))?;
    // SAFETY: a capsule of this name holds a managed tensor, which is ours once the capsule has its other name.
    let tensor = unsafe {
        ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr());
        ManagedTensor::from_raw(pointer, is_versioned)
    };
    released(py, || {
        // SAFETY: that stream always exists.
        gpu.map_or(Ok(()), |id| unsafe { id.wait_for(ForeignWork::Stream(DEFAULT_STREAM)) })?;
        tensor.import()
    })
}

fn from_cuda_interface(object: &Bound<'_, PyAny>) -> Result<Option<Array>> {
    let py = object.py();
    let Some(interface) = object.getattr_opt(intern!(py, "__cuda_array_interface__"))? else { return Ok(None) };
    let optional = |key: &str| interface.call_method1("get", (key,));
    let element = Element::parse(interface.get_item("typestr")?.extract()?)?;
    let shape: Vec<i64> = interface.get_item("shape")?.extract()?;
    let stride = optional("strides")?.extract::<Option<Vec<i64>>>()?.and_then(|strides| strides.first().copied());
    let address: u64 = interface.get_item("data")?.get_item(0)?.extract()?;
    let (version, stream): (u32, Option<usize>) =
        (interface.get_item("version")?.extract()?, optional("stream")?.extract()?);
    // Before version 3 a producer could not name its stream.
    let has_streams = version >= 3;
    let owner = Arc::new(AssertUnwindSafe(object.clone().unbind()));
    let values = released(py, || {
        let device = match DeviceId::holding(address) {
            Some(id) => {
                let work = if has_streams { stream.map(ForeignWork::Stream) } else { Some(ForeignWork::All) };
                // SAFETY: the producer keeps its stream for as long as its array.
                work.map_or(Ok(()), |work| unsafe { id.wait_for(work) })?;
                id.device()?
            }
            // An array with no elements has no address either.
            None if shape.contains(&0) => "cuda".parse()?,
            None => return Err(Error::Device(format!("no CUDA card here holds the array at {address:#x}"))),
        };
        // SAFETY: the object keeps its elements, and they have been waited for.
        unsafe { Tensor { device, address, element, shape: &shape, stride }.import(owner) }
    })?;
    let mask = Some(optional("mask")?).filter(|mask| !mask.is_none());
    match mask.map(|mask| super::array(&mask)).transpose()? {
        Some(mask) => released(py, || masked(values, &mask)).map(Some),
        None => Ok(Some(values)),
    }
}

/// [`Dense::new`], whose refusals become the exception that an interface asks for.
fn dense(
    py: Python<'_>,
    array: &Array,
    id: DeviceId,
    copy: Option<bool>,
    refusal: fn(String) -> PyErr,
) -> Result<Dense> {
    if array.device() != Device::Cpu {
        // The bad row of an earlier call in a batch is no refusal.
        released(py, twinarrow::synchronize)?;
    }
    released(py, || Dense::new(array, id, copy)).map_err(|failure| match failure {
        Failure::Engine(Error::Invalid(cause)) => refusal(cause).into(),
        other => other,
    })
}

pub fn to_dlpack<'py>(
    py: Python<'py>,
    array: &Array,
    is_versioned: bool,
    id: Option<DeviceId>,
    copy: Option<bool>,
) -> Result<Bound<'py, PyCapsule>> {
    let dense = dense(py, array, id.unwrap_or(shared_id(array.device())), copy, PyBufferError::new_err)?;
    let (tensor, (name, _)) = (ManagedTensor::new(dense, is_versioned), NAMES[usize::from(is_versioned)]);
    // SAFETY: the pointer is a managed tensor of the kind that the name says, and the destructor expects one.
    Ok(unsafe { PyCapsule::new_with_pointer_and_destructor(py, tensor.into_raw(), name, Some(delete_if_unused)) }?)
}

unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
    for ((name, _), is_versioned) in NAMES.into_iter().zip([false, true]) {
        // SAFETY: Python passes a capsule from `to_dlpack`, which owns its tensor for as long as it has its first name.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name.as_ptr()) == 1 {
                let pointer = NonNull::new_unchecked(ffi::PyCapsule_GetPointer(capsule, name.as_ptr()));
                drop(ManagedTensor::from_raw(pointer, is_versioned));
            }
        }
    }
}

/// The interface has no owner but the array itself, so it describes only what needs no copy.
pub fn to_cuda_interface<'py>(py: Python<'py>, array: &Array) -> Result<Bound<'py, PyDict>> {
    let absent = || PyAttributeError::new_err(format!("an array on {} has no CUDA array interface", array.device()));
    let id = array.device().id().filter(|id| id.is_cuda()).ok_or_else(absent)?;
    let (dense, interface) = (dense(py, array, id, Some(false), PyAttributeError::new_err)?, PyDict::new(py));
    interface.set_item("version", 3)?;
    interface.set_item("shape", (dense.rows(),))?;
    interface.set_item("typestr", format!("<{}{}", dense.element.kind, dense.element.bytes))?;
    // PyTorch refuses memory that is marked as read-only.
    interface.set_item("data", (dense.lend(), false))?;
    interface.set_item("strides", py.None())?;
    interface.set_item("stream", py.None())?;
    Ok(interface)
}
