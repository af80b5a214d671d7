//! Groups of values that row functions take and return, flattened to lanes of scalars.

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

macro_rules! bundle {
    ([$($generic:ident)*] $bundle:ty, $($field:tt: $part:ty),* => $build:expr) => {
        impl<M: Machine, $($generic: Bundle<M>),*> Bundle<M> for $bundle {
            const LANES: usize = 0 $(+ <$part as Bundle<M>>::LANES)*;

            fn types(types: &mut Vec<Type>) {
                $(<$part as Bundle<M>>::types(types);)*
            }

            #[inline(always)]
            fn read(source: &mut impl LaneSource<M>) -> Self {
                $build(($(<$part as Bundle<M>>::read(source),)*))
            }

            #[inline(always)]
            fn write(self, sink: &mut impl LaneSink<M>) {
                $(self.$field.write(sink);)*
            }
        }
    };
}

bundle!([] Wide<M>, low: V<M, u64>, high: V<M, u64> => |(low, high)| Wide { low, high });
bundle!([] Text<M>, address: V<M, u64>, len: V<M, u64> => |(address, len)| Text { address, len });
bundle!([A] (A,), 0: A => std::convert::identity);
bundle!([A B] (A, B), 0: A, 1: B => std::convert::identity);
bundle!([A B C] (A, B, C), 0: A, 1: B, 2: C => std::convert::identity);
bundle!([A B C D] (A, B, C, D), 0: A, 1: B, 2: C, 3: D => std::convert::identity);
