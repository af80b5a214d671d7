//! Arrow's C device data interface.

use std::ffi::c_void;
use std::ptr;

use arrow_array::ffi::FFI_ArrowArray;
use twinarrow::{Device, Error, Result};
use twinarrow_device::foreign::{DeviceId, ForeignWork};

/// An `ArrowDeviceArray`. Dropping it releases it.
#[repr(C)]
pub struct DeviceArray {
    array: FFI_ArrowArray,
    device_id: i64,
    device_type: i32,
    sync_event: *mut c_void,
    reserved: [i64; 3],
}

// SAFETY: the array owns the event, and the interface lets any thread use both.
unsafe impl Send for DeviceArray {}

impl DeviceArray {
    /// An array whose buffers are ready.
    pub(crate) fn new(array: FFI_ArrowArray, id: DeviceId) -> Self {
        // Arrow has no number for the host.
        let device_id = if id == DeviceId::CPU { -1 } else { id.number.into() };
        Self { array, device_id, device_type: id.kind, sync_event: ptr::null_mut(), reserved: [0; 3] }
    }

    /// Moves an array out, and leaves it marked as released.
    ///
    /// # Safety
    /// It must be what the interface calls valid, or be released.
    pub unsafe fn from_raw(array: *mut Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { ptr::replace(array, FFI_ArrowArray::empty().into()) }
    }

    pub(crate) fn is_released(&self) -> bool {
        self.array.is_released()
    }

    /// Waits until its buffers are ready, and says where they are.
    pub(crate) fn into_ready(self) -> Result<(FFI_ArrowArray, Device)> {
        let absent = |_| Error::Device(format!("there is no device with the number {}", self.device_id));
        let id = DeviceId { kind: self.device_type, number: self.device_id.try_into().map_err(absent)? };
        let device = id.device()?;
        if !self.sync_event.is_null() && !self.is_released() {
            // SAFETY: the event lives until the array is released.
            unsafe { id.wait_for(ForeignWork::Event(self.sync_event)) }?;
        }
        Ok((self.array, device))
    }
}

impl From<FFI_ArrowArray> for DeviceArray {
    fn from(on_host: FFI_ArrowArray) -> Self {
        Self::new(on_host, DeviceId::CPU)
    }
}
