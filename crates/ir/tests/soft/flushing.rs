//! A machine whose `f32` unit loses subnormals, as a GPU's may.

use twinarrow_ir::kernel::{Binary, Unary};
use twinarrow_ir::{Float, Machine, Native, Scalar, Type};

/// [`Native`], but flushing `OPERANDS`, `RESULTS` or both. The zero is positive, since Metal does not promise a sign.
#[derive(Clone, Copy)]
pub struct Flushing<const OPERANDS: bool, const RESULTS: bool>;

fn flush<T: Scalar>(enabled: bool, value: T) -> T {
    if enabled && T::TYPE == Type::F32 && f32::from_word(value.to_word()).is_subnormal() { T::default() } else { value }
}

impl<const OPERANDS: bool, const RESULTS: bool> Machine for Flushing<OPERANDS, RESULTS> {
    type Register<T: Scalar> = T;
    type Variable<T: Scalar> = <Native as Machine>::Variable<T>;
    type Array<T: Scalar, const CAPACITY: usize> = <Native as Machine>::Array<T, CAPACITY>;

    fn literal<T: Scalar>(value: T) -> T {
        value
    }

    fn unary<T: Scalar, R: Scalar>(op: Unary, a: T, native: impl FnOnce(T) -> R) -> R {
        if op == Unary::Reinterpret { native(a) } else { flush(RESULTS, native(flush(OPERANDS, a))) }
    }

    fn binary<T: Scalar, U: Scalar, R: Scalar>(_: Binary, a: T, b: U, native: impl FnOnce(T, U) -> R) -> R {
        flush(RESULTS, native(flush(OPERANDS, a), flush(OPERANDS, b)))
    }

    fn fma<T: Float>(operands: [T; 3]) -> T {
        flush(RESULTS, Native::fma(operands.map(|operand| flush(OPERANDS, operand))))
    }

    fn select<T: Scalar>(condition: bool, arms: [T; 2]) -> T {
        flush(true, Native::select(condition, arms))
    }

    fn variable<T: Scalar>(first: T) -> Self::Variable<T> {
        Native::variable(first)
    }

    fn read<T: Scalar>(variable: &Self::Variable<T>) -> T {
        flush(true, variable.get())
    }

    fn assign<T: Scalar>(variable: &Self::Variable<T>, value: T) {
        variable.set(value);
    }

    fn branch(condition: bool, then: impl FnOnce(), otherwise: impl FnOnce()) {
        Native::branch(condition, then, otherwise);
    }

    fn repeat_while(test: impl FnMut() -> bool, body: impl FnMut()) {
        Native::repeat_while(test, body);
    }

    fn zeroed_array<T: Scalar, const CAPACITY: usize>(len: usize) -> Self::Array<T, CAPACITY> {
        Native::zeroed_array(len)
    }

    fn element<T: Scalar, const N: usize>(array: &Self::Array<T, N>, index: u32) -> T {
        Native::element(array, index)
    }

    fn set_element<T: Scalar, const N: usize>(array: &Self::Array<T, N>, index: u32, value: T) {
        Native::set_element(array, index, value);
    }

    unsafe fn load<T: Scalar>(address: u64, index: u64) -> T {
        // SAFETY: the caller's promise.
        unsafe { Native::load(address, index) }
    }

    unsafe fn store<T: Scalar>(address: u64, index: u64, value: T) {
        // SAFETY: the caller's promise.
        unsafe { Native::store(address, index, value) }
    }

    unsafe fn load_bytes(address: u64, len: u32) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { Native::load_bytes(address, len) }
    }

    unsafe fn load_nearby<const N: usize>(_: u64, _: u64, _: u64) -> Option<[u64; N]> {
        None
    }
}
