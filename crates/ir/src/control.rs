//! Variables, branches and loops in row logic.
//!
//! Tracing runs each closure once, so state that changes lives in a [`Var`], never in a captured Rust variable.

use crate::{Int, Machine, Operand, Scalar, V};

/// A mutable variable.
pub struct Var<M: Machine, T: Scalar>(M::Variable<T>);

impl<M: Machine, T: Scalar> Var<M, T> {
    /// Declares the variable.
    #[inline(always)]
    pub fn new(first: impl Operand<M, T>) -> Self {
        Self(M::variable::<T>(first.value().0))
    }

    /// The current value.
    #[inline(always)]
    pub fn get(&self) -> V<M, T> {
        V(M::read::<T>(&self.0))
    }

    /// Assigns a value.
    #[inline(always)]
    pub fn set(&self, value: impl Operand<M, T>) {
        M::assign::<T>(&self.0, value.value().0);
    }
}

impl<M: Machine> V<M, bool> {
    /// `if self { then() }`
    #[inline(always)]
    pub fn then(self, then: impl FnOnce()) {
        M::branch(self.0, then, || {});
    }

    /// `if self { then() } else { otherwise() }`
    #[inline(always)]
    pub fn branch(self, then: impl FnOnce(), otherwise: impl FnOnce()) {
        M::branch(self.0, then, otherwise);
    }

    /// The value of one arm. The other is not run.
    #[inline(always)]
    pub fn choose<T: Scalar>(self, then: impl FnOnce() -> V<M, T>, otherwise: impl FnOnce() -> V<M, T>) -> V<M, T> {
        let result = Var::<M, T>::new(T::default());
        self.branch(
            #[inline(always)]
            || result.set(then()),
            #[inline(always)]
            || result.set(otherwise()),
        );
        result.get()
    }
}

/// `while test() { body() }`
#[inline(always)]
pub fn repeat_while<M: Machine>(mut test: impl FnMut() -> V<M, bool>, body: impl FnMut()) {
    M::repeat_while(
        #[inline(always)]
        || test().0,
        body,
    );
}

/// `for i in (start..end).step_by(step) { body(i) }`, where `end + step` must not overflow.
#[inline(always)]
pub fn repeat<M: Machine, T: Int>(
    start: impl Operand<M, T>,
    end: impl Operand<M, T>,
    step: impl Operand<M, T>,
    mut body: impl FnMut(V<M, T>),
) {
    let counter = Var::<M, T>::new(start);
    repeat_while(
        || counter.get().lt(end),
        #[inline(always)]
        || {
            body(counter.get());
            counter.set(counter.get() + step);
        },
    );
}
