//! Groups of values that row functions take and return, flattened to lanes of scalars.

use std::convert::identity;

use crate::{Machine, Scalar, Text, Type, V, Wide};

/// Yields the lanes of a bundle in order.
pub trait LaneSource<M: Machine> {
    /// The next lane.
    fn next<T: Scalar>(&mut self) -> V<M, T>;
}

/// Takes the lanes of a bundle in order.
pub trait LaneSink<M: Machine> {
    /// Takes the next lane.
    fn put<T: Scalar>(&mut self, value: V<M, T>);
}

/// A value, a [`Wide`], a [`Text`] or a tuple of bundles.
pub trait Bundle<M: Machine>: Copy {
    /// How many lanes it has.
    const LANES: usize;
    /// Appends the types of its lanes.
    fn types(types: &mut Vec<Type>);
    /// Assembles it.
    fn read(source: &mut impl LaneSource<M>) -> Self;
    /// Takes it apart.
    fn write(self, sink: &mut impl LaneSink<M>);
}

impl<M: Machine, T: Scalar> Bundle<M> for V<M, T> {
    const LANES: usize = 1;

    fn types(types: &mut Vec<Type>) {
        types.push(T::TYPE);
    }

    #[inline(always)]
    fn read(source: &mut impl LaneSource<M>) -> Self {
        source.next()
    }

    #[inline(always)]
    fn write(self, sink: &mut impl LaneSink<M>) {
        sink.put(self);
    }
}

/// Implements [`Bundle`] for a type whose fields are bundles, given its generic parameters besides `M`, its fields in
/// order, and what builds it from a tuple of them.
#[macro_export]
macro_rules! bundle {
    ([$($generics:tt)*] $bundle:ty, $($field:tt: $part:ty),* => $build:expr) => {
        impl<M: $crate::Machine, $($generics)*> $crate::Bundle<M> for $bundle {
            const LANES: usize = 0 $(+ <$part as $crate::Bundle<M>>::LANES)*;

            fn types(types: &mut Vec<$crate::Type>) {
                $(<$part as $crate::Bundle<M>>::types(types);)*
            }

            #[inline(always)]
            fn read(source: &mut impl $crate::LaneSource<M>) -> Self {
                $build(($(<$part as $crate::Bundle<M>>::read(source),)*))
            }

            #[inline(always)]
            fn write(self, sink: &mut impl $crate::LaneSink<M>) {
                $($crate::Bundle::write(self.$field, sink);)*
            }
        }
    };
}

bundle!([] Wide<M>, low: V<M, u64>, high: V<M, u64> => |(low, high)| Wide { low, high });
bundle!([] Text<M>, address: V<M, u64>, len: V<M, u64> => |(address, len)| Text { address, len });
bundle!([A: Bundle<M>] (A,), 0: A => identity);
bundle!([A: Bundle<M>, B: Bundle<M>] (A, B), 0: A, 1: B => identity);
bundle!([A: Bundle<M>, B: Bundle<M>, C: Bundle<M>] (A, B, C), 0: A, 1: B, 2: C => identity);
bundle!([A: Bundle<M>, B: Bundle<M>, C: Bundle<M>, D: Bundle<M>] (A, B, C, D), 0: A, 1: B, 2: C, 3: D => identity);
