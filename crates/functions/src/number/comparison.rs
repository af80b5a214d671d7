//! Compares lanes of one type.

use twinarrow_ir::{Float, Machine, Scalar, Type, V, with_float, with_number, with_width};
use twinarrow_kernels::{Builder, Lane, row};

/// What all six comparisons come to, once negated or swapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    Less,
    LessEqual,
}

/// Whether booleans or numbers are so related.
pub(crate) fn relate(builder: &mut Builder, relation: Relation, a: Lane, b: Lane) -> Lane {
    let element = a.element;
    match relation {
        Relation::Equal if element == Type::Bool => {
            let differ = builder.xor(a, b);
            builder.not(differ)
        }
        Relation::Equal if element.is_float() => builder.map(with_float!(element, T => row!(equal::<T>)), &[a, b]),
        Relation::Equal => {
            let bits = [a, b].map(|lane| lane.reinterpret(element.unsigned()));
            builder.map(with_width!(element, T => row!(equal::<T>)), &bits)
        }
        Relation::Less if element == Type::Bool => builder.and_not(b, a),
        Relation::Less => builder.map(with_number!(element, T => row!(less::<T>)), &[a, b]),
        Relation::LessEqual if element.is_float() => {
            builder.map(with_float!(element, T => row!(less_equal::<T>)), &[a, b])
        }
        Relation::LessEqual => {
            let greater = relate(builder, Relation::Less, b, a);
            builder.not(greater)
        }
    }
}

pub(crate) fn relate_to_zero(builder: &mut Builder, relation: Relation, a: Lane) -> Lane {
    let zero = builder.constant_bits(a.element, 0);
    relate(builder, relation, a, zero)
}

/// Whether `a` and `b` are not equal. A NaN differs from itself.
pub(crate) fn differ(builder: &mut Builder, a: Lane, b: Lane) -> Lane {
    let equal = relate(builder, Relation::Equal, a, b);
    builder.not(equal)
}

#[inline(always)]
fn equal<M: Machine, T: Scalar>(a: V<M, T>, b: V<M, T>) -> V<M, bool> {
    a.eq(b)
}

#[inline(always)]
fn less<M: Machine, T: Scalar>(a: V<M, T>, b: V<M, T>) -> V<M, bool> {
    a.lt(b)
}

#[inline(always)]
fn less_equal<M: Machine, T: Float>(a: V<M, T>, b: V<M, T>) -> V<M, bool> {
    a.le(b)
}
