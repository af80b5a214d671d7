//! Wrapping arithmetic on `i64` lanes, with floor division by multiplying.

use twinarrow_ir::{Machine, Scalar, V};
use twinarrow_kernels::{Builder, Lane, row};

use crate::number::arithmetic::{Operator, unchecked};
use crate::number::comparison::{Relation, relate};
use crate::number::reciprocal::{reciprocal, times_reciprocal};

/// A number that came from a user. It becomes a kernel argument, where a bare `i64` becomes part of the source.
#[derive(Clone, Copy)]
pub(super) struct Given(pub i64);

/// A number that is the same in every row.
pub(super) trait Known: Copy {
    fn get(self) -> i64;
    /// A lane for a value that was derived from such a number.
    fn emit<T: Scalar>(builder: &mut Builder, value: T) -> Lane;
}

impl Known for i64 {
    fn get(self) -> i64 {
        self
    }

    fn emit<T: Scalar>(builder: &mut Builder, value: T) -> Lane {
        builder.constant(value)
    }
}

impl Known for Given {
    fn get(self) -> i64 {
        self.0
    }

    fn emit<T: Scalar>(builder: &mut Builder, value: T) -> Lane {
        builder.literal(value)
    }
}

/// A lane or a [`Known`] number.
pub(super) trait Term: Copy {
    fn lane(self, builder: &mut Builder) -> Lane;
}

impl Term for Lane {
    fn lane(self, _: &mut Builder) -> Lane {
        self
    }
}

impl<K: Known> Term for K {
    fn lane(self, builder: &mut Builder) -> Lane {
        K::emit(builder, self.get())
    }
}

/// Arithmetic on `i64` lanes. Divisors are positive.
pub(super) trait Integers {
    fn plus(&mut self, a: Lane, b: impl Term) -> Lane;
    fn minus(&mut self, a: Lane, b: impl Term) -> Lane;
    fn times(&mut self, a: Lane, factor: impl Known) -> Lane;
    fn less(&mut self, a: impl Term, b: impl Term) -> Lane;
    /// The quotient rounded down, and the remainder. One that is not used costs nothing.
    fn split(&mut self, a: Lane, divisor: impl Known) -> [Lane; 2];

    fn over(&mut self, a: Lane, divisor: impl Known) -> Lane {
        self.split(a, divisor)[0]
    }

    fn modulo(&mut self, a: Lane, divisor: impl Known) -> Lane {
        self.split(a, divisor)[1]
    }
}

impl Integers for Builder {
    fn plus(&mut self, a: Lane, b: impl Term) -> Lane {
        let b = b.lane(self);
        unchecked(self, Operator::Add, a, b)
    }

    fn minus(&mut self, a: Lane, b: impl Term) -> Lane {
        let b = b.lane(self);
        unchecked(self, Operator::Subtract, a, b)
    }

    fn times(&mut self, a: Lane, factor: impl Known) -> Lane {
        if factor.get() == 1 {
            return a;
        }
        let factor = factor.lane(self);
        unchecked(self, Operator::Multiply, a, factor)
    }

    fn less(&mut self, a: impl Term, b: impl Term) -> Lane {
        let (a, b) = (a.lane(self), b.lane(self));
        relate(self, Relation::Less, a, b)
    }

    fn split(&mut self, a: Lane, divisor: impl Known) -> [Lane; 2] {
        fn reciprocal_lanes<K: Known>(builder: &mut Builder, divisor: K) -> [Lane; 2] {
            let (factor, shift) = reciprocal(divisor.get());
            [K::emit(builder, factor), K::emit(builder, shift)]
        }
        if divisor.get() == 1 {
            return [a, self.constant(0i64)];
        }
        let [factor, shift] = reciprocal_lanes(self, divisor);
        let quotient = self.map(row!(times_reciprocal), &[a, factor, shift]);
        let whole = self.times(quotient, divisor);
        [quotient, self.minus(a, whole)]
    }
}

/// The rows where any of some boolean lanes holds.
pub(super) fn any(builder: &mut Builder, conditions: impl IntoIterator<Item = Lane>) -> Lane {
    conditions.into_iter().fold(Lane::FALSE, |any, condition| builder.or(any, condition))
}

/// [`Integers::split`] inside a row function.
#[inline(always)]
pub(crate) fn split<M: Machine, const DIVISOR: i64>(value: V<M, i64>) -> (V<M, i64>, V<M, i64>) {
    let (factor, shift) = const { reciprocal(DIVISOR) };
    let quotient = times_reciprocal(value, V::lit(factor), V::lit(shift));
    (quotient, value - quotient * DIVISOR)
}

/// The quotient by one 32-bit product. It must be below 2^12, and `value * divisor` below 2^20.
#[inline(always)]
pub(crate) fn small_quotient<M: Machine>(value: V<M, u32>, divisor: u32) -> V<M, u32> {
    (value * (1u32 << 20).div_ceil(divisor)) >> 20
}
