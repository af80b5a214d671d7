//! Runs of values that row logic can index with no promise, since each load is checked.

use std::marker::PhantomData;

use crate::{Int, Machine, Operand, Scalar, Text, V, bundle};

/// Some `T`s. As a row function's argument it is two lanes: their address and their number.
#[derive(Clone, Copy)]
pub struct Slice<M: Machine, T: Scalar> {
    address: V<M, u64>,
    len: V<M, u64>,
    element: PhantomData<T>,
}

impl<M: Machine, T: Int> Slice<M, T> {
    /// How many there are.
    #[inline(always)]
    pub fn len(self) -> V<M, u64> {
        self.len
    }

    /// Element `index`, or zero past the end.
    #[inline(always)]
    pub fn get(self, index: impl Operand<M, u64>) -> V<M, T> {
        let index = index.value();
        // SAFETY: the element is within the slice.
        index.lt(self.len).choose(|| V(unsafe { M::load::<T>(self.address.0, index.0) }), || V::lit(T::from_word(0)))
    }

    /// The elements from `start` on.
    #[inline(always)]
    pub fn skip(self, start: impl Operand<M, u64>) -> Self {
        let start = start.value().min(self.len);
        Self { address: self.address + start * size_of::<T>() as u64, len: self.len - start, ..self }
    }
}

bundle!([T: Scalar] Slice<M, T>, address: V<M, u64>, len: V<M, u64> =>
    |(address, len)| Slice { address, len, element: PhantomData });

/// Strings that lie one after another. Its lanes are the address of their offsets, their number, and the address of the
/// first.
#[derive(Clone, Copy)]
pub struct Texts<M: Machine, T: Scalar> {
    /// The offset that ends the last string follows these.
    starts: Slice<M, T>,
    first: V<M, u64>,
}

impl<M: Machine, T: Int> Texts<M, T> {
    /// How many there are.
    #[inline(always)]
    pub fn len(self) -> V<M, u64> {
        self.starts.len
    }

    /// String `index`, or an empty one past the end.
    #[inline(always)]
    pub fn get(self, index: V<M, u64>) -> Text<M> {
        // SAFETY: there is an offset for each string, and one more.
        let offset =
            |index: V<M, u64>| V::<M, T>(unsafe { M::load::<T>(self.starts.address.0, index.min(self.len()).0) });
        let (start, end) = (offset(index).cast::<u64>(), offset(index + 1).cast::<u64>());
        let zero = offset(V::lit(0)).cast::<u64>();
        Text { address: self.first + (start - zero), len: end - start }
    }
}

bundle!([T: Scalar] Texts<M, T>, starts: Slice<M, T>, first: V<M, u64> => |(starts, first)| Texts { starts, first });
