//! DLPack's managed tensors, with a version and without.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;

use twinarrow::{Array, Error, Result};
use twinarrow_device::foreign::DeviceId;

use crate::{Dense, Element, Tensor, shared_id};

const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
/// DLPack's type codes, with NumPy's letters for them.
const KINDS: [(u8, char); 4] = [(0, 'i'), (1, 'u'), (2, 'f'), (6, 'b')];

/// `DLTensor`.
#[repr(C)]
struct Header {
    data: *mut c_void,
    device: DeviceId,
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    header: Header,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`. Only the fields before the flags are the same in every major version.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    header: Header,
}

/// Owns a managed tensor. Dropping it calls the deleter.
pub struct ManagedTensor {
    pointer: NonNull<c_void>,
    is_versioned: bool,
}

// SAFETY: DLPack lets any thread call a deleter, and nothing writes to the structure.
unsafe impl Send for ManagedTensor {}
// SAFETY: as above.
unsafe impl Sync for ManagedTensor {}

/// What a tensor of ours points into. It starts with the tensor, so that the deleter needs no context.
#[repr(C)]
struct Exported<T> {
    managed: T,
    _shape_and_stride: Box<[i64; 2]>,
    _dense: Dense,
}

impl<T> Exported<T> {
    fn leak(dense: Dense, manage: impl FnOnce(Header, unsafe extern "C" fn(*mut T)) -> T) -> NonNull<c_void> {
        let (Element { kind, bytes }, extents) = (dense.element, Box::new([dense.rows() as i64, 1]));
        let (code, _) = KINDS.into_iter().find(|&(_, known)| known == kind).expect("every element has a code");
        let header = Header {
            data: dense.lend() as *mut c_void,
            device: shared_id(dense.values.device()),
            dimensions: 1,
            code,
            bits: 8 * bytes as u8,
            lanes: 1,
            shape: &extents[0],
            strides: &extents[1],
            byte_offset: 0,
        };
        let exported = Self { managed: manage(header, Self::delete), _shape_and_stride: extents, _dense: dense };
        NonNull::from(Box::leak(Box::new(exported))).cast()
    }

    unsafe extern "C" fn delete(managed: *mut T) {
        // SAFETY: the consumer calls this once, with what `leak` gave.
        drop(unsafe { Box::from_raw(managed.cast::<Self>()) });
    }
}

impl ManagedTensor {
    /// The version that is written, and the newest that is asked for.
    pub const VERSION: [u32; 2] = [1, 0];

    /// A tensor over the values. Only one with a version can say that they must not be written.
    pub fn new(dense: Dense, is_versioned: bool) -> Self {
        let (version, context) = (Self::VERSION, ptr::null_mut());
        let flags = if dense.is_copy { IS_COPIED } else { READ_ONLY };
        let pointer = if is_versioned {
            Exported::leak(dense, |header, delete| Versioned { version, context, deleter: Some(delete), flags, header })
        } else {
            Exported::leak(dense, |header, delete| Legacy { header, context, deleter: Some(delete) })
        };
        Self { pointer, is_versioned }
    }

    /// Takes over a tensor.
    ///
    /// # Safety
    /// It must be valid, and nothing else may call its deleter.
    pub unsafe fn from_raw(pointer: NonNull<c_void>, is_versioned: bool) -> Self {
        Self { pointer, is_versioned }
    }

    /// Leaves the deleter to the caller.
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).pointer
    }

    /// Its elements, which must be ready, as an array that keeps it.
    pub fn import(self) -> Result<Array> {
        let owner = Arc::new(self);
        let &Header { data, device, dimensions, code, bits, lanes, shape, strides, byte_offset } = owner.header()?;
        let kind = KINDS.into_iter().find(|&(known, _)| known == code && lanes == 1 && bits.is_multiple_of(8));
        let element = kind.map(|(_, kind)| Element { kind, bytes: usize::from(bits / 8) });
        let unknown = || Element::unknown(&format!("(code {code}, {bits} bits, {lanes} lanes)"));
        let element = element.filter(|element| element.data_type().is_some()).ok_or_else(unknown)?;
        let extents = |list: *const i64| match dimensions {
            // SAFETY: a list that is not null has an entry for each dimension.
            1.. if !list.is_null() => unsafe { slice::from_raw_parts(list, dimensions as usize) },
            _ => &[],
        };
        let tensor = Tensor {
            device: device.device()?,
            address: (data as u64).wrapping_add(byte_offset),
            element,
            shape: extents(shape),
            // CuPy divides a negative stride as if it were unsigned. Addresses wrap, so it still leads to the element.
            stride: extents(strides).first().map(|stride| stride.wrapping_mul(element.bytes as i64)),
        };
        // SAFETY: a managed tensor keeps its elements until its deleter is called.
        unsafe { tensor.import(owner.clone()) }
    }

    fn header(&self) -> Result<&Header> {
        let (legacy, versioned) = (self.pointer.cast::<Legacy>().as_ptr(), self.pointer.cast::<Versioned>().as_ptr());
        // SAFETY: the tensor is of the kind that it was said to be, and its version is read before anything else.
        unsafe {
            match self.is_versioned.then(|| (*versioned).version) {
                None => Ok(&(*legacy).header),
                Some([major, _]) if major == Self::VERSION[0] => Ok(&(*versioned).header),
                Some([major, minor]) => {
                    Err(Error::NotImplemented(format!("the tensor has DLPack {major}.{minor}, and 1.x is known")))
                }
            }
        }
    }
}

impl Drop for ManagedTensor {
    fn drop(&mut self) {
        let (legacy, versioned) = (self.pointer.cast::<Legacy>().as_ptr(), self.pointer.cast::<Versioned>().as_ptr());
        // SAFETY: the tensor is ours to delete, and is of the kind that it was said to be.
        unsafe {
            match self.is_versioned {
                true => (*versioned).deleter.map(|delete| delete(versioned)),
                false => (*legacy).deleter.map(|delete| delete(legacy)),
            };
        }
    }
}
