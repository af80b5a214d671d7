//! The seam between row logic and whatever runs it.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;

use crate::Scalar;
use crate::kernel::{Binary, Unary};

/// Runs or records row logic. Write that logic with [`V`](crate::V), [`Var`](crate::Var), [`Ptr`](crate::Ptr) and
/// [`Local`](crate::Local), which wrap these methods. An operation comes with both its IR tag and its native meaning.
#[allow(missing_docs)]
pub trait Machine: Copy + 'static {
    type Register<T: Scalar>: Copy;
    type Variable<T: Scalar>;
    type Array<T: Scalar, const CAPACITY: usize>;

    fn literal<T: Scalar>(value: T) -> Self::Register<T>;
    fn unary<T: Scalar, R: Scalar>(op: Unary, a: Self::Register<T>, native: impl FnOnce(T) -> R) -> Self::Register<R>;
    fn binary<T: Scalar, U: Scalar, R: Scalar>(
        op: Binary,
        a: Self::Register<T>,
        b: Self::Register<U>,
        native: impl FnOnce(T, U) -> R,
    ) -> Self::Register<R>;
    fn fma<T: crate::Float>(operands: [Self::Register<T>; 3]) -> Self::Register<T>;
    fn select<T: Scalar>(condition: Self::Register<bool>, arms: [Self::Register<T>; 2]) -> Self::Register<T>;

    fn variable<T: Scalar>(first: Self::Register<T>) -> Self::Variable<T>;
    fn read<T: Scalar>(variable: &Self::Variable<T>) -> Self::Register<T>;
    fn assign<T: Scalar>(variable: &Self::Variable<T>, value: Self::Register<T>);
    fn branch(condition: Self::Register<bool>, then: impl FnOnce(), otherwise: impl FnOnce());
    fn repeat_while(test: impl FnMut() -> Self::Register<bool>, body: impl FnMut());

    fn zeroed_array<T: Scalar, const CAPACITY: usize>(len: usize) -> Self::Array<T, CAPACITY>;
    fn element<T: Scalar, const N: usize>(array: &Self::Array<T, N>, index: Self::Register<u32>) -> Self::Register<T>;
    fn set_element<T: Scalar, const N: usize>(
        array: &Self::Array<T, N>,
        index: Self::Register<u32>,
        value: Self::Register<T>,
    );

    /// # Safety
    /// The element must be readable when the code runs.
    unsafe fn load<T: Scalar>(address: Self::Register<u64>, index: Self::Register<u64>) -> Self::Register<T>;
    /// # Safety
    /// The element must be writable, and unshared, when the code runs.
    unsafe fn store<T: Scalar>(address: Self::Register<u64>, index: Self::Register<u64>, value: Self::Register<T>);
    /// The `len` bytes at `address`, at most 8, as a little-endian word.
    ///
    /// # Safety
    /// The bytes must be readable when the code runs.
    unsafe fn load_bytes(address: Self::Register<u64>, len: Self::Register<u32>) -> Self::Register<u64>;
    /// The words from `start`, whoever's bytes they are, if the machine can tell at once that they may be read.
    ///
    /// # Safety
    /// Unless `len` is zero, the byte at `readable` must be.
    unsafe fn load_nearby<const N: usize>(
        start: Self::Register<u64>,
        readable: Self::Register<u64>,
        len: Self::Register<u64>,
    ) -> Option<[Self::Register<u64>; N]>;
}

/// The machine that computes at once, on the CPU.
#[derive(Clone, Copy, Debug)]
pub struct Native;

/// A stack array of which only the first `len` elements are paid for.
pub struct StackArray<T, const CAPACITY: usize> {
    elements: UnsafeCell<[MaybeUninit<T>; CAPACITY]>,
    len: usize,
}

impl<T, const CAPACITY: usize> StackArray<T, CAPACITY> {
    #[inline(always)]
    fn at(&self, index: u32) -> *mut T {
        assert!((index as usize) < self.len, "local array index out of bounds");
        self.elements.get().cast::<T>().wrapping_add(index as usize)
    }
}

impl Machine for Native {
    type Register<T: Scalar> = T;
    type Variable<T: Scalar> = Cell<T>;
    type Array<T: Scalar, const CAPACITY: usize> = StackArray<T, CAPACITY>;

    #[inline(always)]
    fn literal<T: Scalar>(value: T) -> T {
        value
    }

    #[inline(always)]
    fn unary<T: Scalar, R: Scalar>(_: Unary, a: T, native: impl FnOnce(T) -> R) -> R {
        native(a)
    }

    #[inline(always)]
    fn binary<T: Scalar, U: Scalar, R: Scalar>(_: Binary, a: T, b: U, native: impl FnOnce(T, U) -> R) -> R {
        native(a, b)
    }

    #[inline(always)]
    fn fma<T: crate::Float>([a, b, c]: [T; 3]) -> T {
        a.fused(b, c)
    }

    #[inline(always)]
    fn select<T: Scalar>(condition: bool, [then, otherwise]: [T; 2]) -> T {
        std::hint::select_unpredictable(condition, then, otherwise)
    }

    #[inline(always)]
    fn variable<T: Scalar>(first: T) -> Cell<T> {
        Cell::new(first)
    }

    #[inline(always)]
    fn read<T: Scalar>(variable: &Cell<T>) -> T {
        variable.get()
    }

    #[inline(always)]
    fn assign<T: Scalar>(variable: &Cell<T>, value: T) {
        variable.set(value);
    }

    #[inline(always)]
    fn branch(condition: bool, then: impl FnOnce(), otherwise: impl FnOnce()) {
        if condition { then() } else { otherwise() }
    }

    #[inline(always)]
    fn repeat_while(mut test: impl FnMut() -> bool, mut body: impl FnMut()) {
        while test() {
            body();
        }
    }

    #[inline(always)]
    fn zeroed_array<T: Scalar, const CAPACITY: usize>(len: usize) -> StackArray<T, CAPACITY> {
        let mut array = StackArray { elements: UnsafeCell::new([const { MaybeUninit::uninit() }; CAPACITY]), len };
        array.elements.get_mut()[..len].fill(MaybeUninit::new(T::default()));
        array
    }

    #[inline(always)]
    fn element<T: Scalar, const N: usize>(array: &StackArray<T, N>, index: u32) -> T {
        // SAFETY: `at` stays within the initialised elements.
        unsafe { array.at(index).read() }
    }

    #[inline(always)]
    fn set_element<T: Scalar, const N: usize>(array: &StackArray<T, N>, index: u32, value: T) {
        // SAFETY: `at` stays within the cell, and no reference into it exists.
        unsafe { array.at(index).write(value) }
    }

    #[inline(always)]
    unsafe fn load<T: Scalar>(address: u64, index: u64) -> T {
        // SAFETY: the caller's promise.
        unsafe { (address as *const T).add(index as usize).read() }
    }

    #[inline(always)]
    unsafe fn store<T: Scalar>(address: u64, index: u64, value: T) {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut T).add(index as usize).write(value) }
    }

    #[inline(always)]
    unsafe fn load_bytes(address: u64, len: u32) -> u64 {
        if READS_WITHIN_PAGES && len > 0 && address % PAGE <= PAGE - 8 {
            // SAFETY: the word is in the page of a readable byte.
            return unsafe { word_in_page(address) } & (u64::MAX.wrapping_shr(len.wrapping_neg().wrapping_mul(8)));
        }
        let bytes = address as *const u8;
        // SAFETY: every read lies within the `len` bytes. Overlapping reads set the same bits twice.
        unsafe {
            if len >= 4 {
                let word = |at: u32| u64::from(bytes.add(at as usize).cast::<u32>().read_unaligned()) << (8 * at);
                word(0) | word(len - 4)
            } else if len > 0 {
                let byte = |at: u32| u64::from(bytes.add(at as usize).read()) << (8 * at);
                byte(0) | byte(len / 2) | byte(len - 1)
            } else {
                0
            }
        }
    }

    #[inline(always)]
    unsafe fn load_nearby<const N: usize>(start: u64, readable: u64, len: u64) -> Option<[u64; N]> {
        if !READS_WITHIN_PAGES || len == 0 || start.wrapping_sub(readable & !(PAGE - 1)) > PAGE - 8 * N as u64 {
            return None;
        }
        // SAFETY: the words are in the page of a readable byte.
        Some(std::array::from_fn(|index| unsafe { word_in_page(start + 8 * index as u64) }))
    }
}

/// Whether any byte can be read whose page has a readable one.
const READS_WITHIN_PAGES: bool = cfg!(target_arch = "x86_64");
const PAGE: u64 = 4096;

/// # Safety
/// The word must lie in a readable page.
#[inline(always)]
unsafe fn word_in_page(address: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    {
        let word: u64;
        // SAFETY: the caller's promise. Rust may not read past a slice, but assembly may.
        unsafe {
            std::arch::asm!("mov {}, [{}]", lateout(reg) word, in(reg) address, options(pure, readonly, nostack, preserves_flags));
        }
        word
    }
    #[cfg(not(target_arch = "x86_64"))]
    unreachable!("{address:#x} may not be read")
}
