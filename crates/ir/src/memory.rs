//! Memory in row logic: a device's own, and a thread's scratch arrays.

use std::marker::PhantomData;

use crate::{Machine, Operand, Scalar, V};

/// The address of aligned `T`s in the machine's memory.
#[derive(Clone, Copy)]
pub struct Ptr<M: Machine, T: Scalar> {
    address: V<M, u64>,
    element: PhantomData<T>,
}

impl<M: Machine, T: Scalar> Ptr<M, T> {
    /// # Safety
    /// Every element that is later loaded or stored through this pointer must be valid for that access.
    #[inline(always)]
    pub unsafe fn new(address: V<M, u64>) -> Self {
        Self { address, element: PhantomData }
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn address(self) -> V<M, u64> {
        self.address
    }

    /// The pointer `count` elements on.
    #[inline(always)]
    pub fn skip(self, count: impl Operand<M, u64>) -> Self {
        Self { address: self.address + count.value() * size_of::<T>() as u64, element: PhantomData }
    }

    /// The same memory as elements of another type, for which it must be aligned.
    #[inline(always)]
    pub fn cast<U: Scalar>(self) -> Ptr<M, U> {
        Ptr { address: self.address, element: PhantomData }
    }

    /// Element `index`.
    #[inline(always)]
    pub fn load(self, index: impl Operand<M, u64>) -> V<M, T> {
        // SAFETY: promised to `new`.
        V(unsafe { M::load::<T>(self.address.0, index.value().0) })
    }

    /// Writes element `index`.
    #[inline(always)]
    pub fn store(self, index: impl Operand<M, u64>, value: impl Operand<M, T>) {
        // SAFETY: promised to `new`.
        unsafe { M::store::<T>(self.address.0, index.value().0, value.value().0) }
    }
}

/// A scratch array private to one row or thread.
pub struct Local<M: Machine, T: Scalar, const CAPACITY: usize>(M::Array<T, CAPACITY>);

impl<M: Machine, T: Scalar, const CAPACITY: usize> Local<M, T, CAPACITY> {
    /// `len` zeros, at most `CAPACITY`. A GPU reserves only `len`.
    #[inline(always)]
    pub fn zeroed(len: usize) -> Self {
        Self(M::zeroed_array(len))
    }

    /// Element `index`.
    #[inline(always)]
    pub fn get(&self, index: impl Operand<M, u32>) -> V<M, T> {
        V(M::element::<T, CAPACITY>(&self.0, index.value().0))
    }

    /// Writes element `index`.
    #[inline(always)]
    pub fn set(&self, index: impl Operand<M, u32>, value: impl Operand<M, T>) {
        M::set_element::<T, CAPACITY>(&self.0, index.value().0, value.value().0);
    }
}

/// Starts loading the second-level cache with the line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
