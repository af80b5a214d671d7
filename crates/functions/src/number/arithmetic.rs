//! Arithmetic on lanes of integers and floats.

use twinarrow_ir::{Float, Int, Machine, V, with_float, with_int, with_type, with_width};
use twinarrow_kernels::{Builder, Lane, row};

use super::comparison::{Relation, relate_to_zero};
use super::reciprocal::by_literal;
use crate::call::Call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Whether a result that is out of range or undefined fails its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Unchecked,
    Checked,
}

/// Combines two lanes of one type.
pub(crate) fn combine(call: &mut Call, operator: Operator, mode: Mode, a: Lane, b: Lane) -> Lane {
    let element = a.element;
    if element.is_float() || (mode == Mode::Unchecked && operator != Operator::Divide) {
        if (operator, mode) == (Operator::Divide, Mode::Checked) {
            let by_zero = relate_to_zero(call.builder, Relation::Equal, b);
            call.fail(by_zero, "divide by zero");
        }
        return unchecked(call.builder, operator, a, b);
    }
    let function = match operator {
        Operator::Add => with_int!(element, T => row!(add_checked::<T>)),
        Operator::Subtract => with_int!(element, T => row!(subtract_checked::<T>)),
        Operator::Multiply => with_int!(element, T => row!(multiply_checked::<T>)),
        Operator::Divide if let Some([quotient, _]) = by_literal(call.builder, a, b, Lane::FALSE) => return quotient,
        Operator::Divide => {
            let by_zero = relate_to_zero(call.builder, Relation::Equal, b);
            call.fail(by_zero, "divide by zero");
            with_int!(element, T => row!(divide_checked::<T>))
        }
    };
    let [value, overflow] = call.builder.apply(function, &[a, b]);
    if mode == Mode::Checked {
        call.fail(overflow, "overflow");
    }
    value
}

/// [`combine`] with no failures: integers wrap, and dividing one by zero gives junk.
pub(crate) fn unchecked(builder: &mut Builder, operator: Operator, a: Lane, b: Lane) -> Lane {
    let element = a.element;
    if element.is_float() {
        let function = with_float!(element, T => match operator {
            Operator::Add => row!(add_floats::<T>),
            Operator::Subtract => row!(subtract_floats::<T>),
            Operator::Multiply => row!(multiply_floats::<T>),
            Operator::Divide => row!(divide_floats::<T>),
        });
        return builder.map(function, &[a, b]);
    }
    let function = match operator {
        Operator::Add => with_width!(element, T => row!(add::<T>)),
        Operator::Subtract => with_width!(element, T => row!(subtract::<T>)),
        Operator::Multiply => with_width!(element, T => row!(multiply::<T>)),
        Operator::Divide => return builder.apply::<2>(with_int!(element, T => row!(divide_checked::<T>)), &[a, b])[0],
    };
    builder.map(function, &[a, b].map(|lane| lane.reinterpret(element.unsigned()))).reinterpret(element)
}

pub(crate) fn negate(call: &mut Call, mode: Mode, a: Lane) -> Lane {
    if a.element.is_float() {
        return call.builder.map(with_float!(a.element, T => row!(negate_float::<T>)), &[a]);
    }
    let zero = call.builder.constant_bits(a.element, 0);
    combine(call, Operator::Subtract, mode, zero, a)
}

pub(crate) fn abs(call: &mut Call, mode: Mode, a: Lane) -> Lane {
    if a.element.is_float() {
        return call.builder.map(with_float!(a.element, T => row!(abs_float::<T>)), &[a]);
    }
    if !a.element.is_signed() {
        return a;
    }
    let function = with_type!(a.element, T => row!(abs_signed::<T>), I8 i8, I16 i16, I32 i32, I64 i64);
    let magnitude = call.builder.map(function, &[a]);
    if mode == Mode::Checked {
        let overflow = relate_to_zero(call.builder, Relation::Less, magnitude);
        call.fail(overflow, "overflow");
    }
    magnitude
}

pub(crate) fn sqrt(call: &mut Call, mode: Mode, a: Lane) -> Lane {
    if mode == Mode::Checked {
        let negative = relate_to_zero(call.builder, Relation::Less, a);
        call.fail(negative, "square root of negative number");
    }
    call.builder.map(with_float!(a.element, T => row!(sqrt_float::<T>)), &[a])
}

/// Defines row functions that take and return values of one type.
macro_rules! row_functions {
    ($($name:ident($($argument:ident),+: $bound:ident) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name<M: Machine, T: $bound>($($argument: V<M, T>),+) -> V<M, T> {
            $body
        }
    )*};
}

row_functions! {
    add(a, b: Int) = a + b;
    subtract(a, b: Int) = a - b;
    multiply(a, b: Int) = a * b;
    abs_signed(a: Int) = a.lt(T::ZERO).select(-a, a);
    add_floats(a, b: Float) = (a + b).canonical();
    subtract_floats(a, b: Float) = (a - b).canonical();
    multiply_floats(a, b: Float) = (a * b).canonical();
    divide_floats(a, b: Float) = (a / b).canonical();
    negate_float(a: Float) = (-a).canonical();
    abs_float(a: Float) = a.abs().canonical();
    sqrt_float(a: Float) = a.sqrt().canonical();
}

/// A wrapped result, and whether it overflowed.
type Flagged<M, T> = (V<M, T>, V<M, bool>);

#[inline(always)]
fn add_checked<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> Flagged<M, T> {
    let sum = a + b;
    (sum, if T::SIGNED { ((sum ^ a) & (sum ^ b)).lt(T::ZERO) } else { sum.lt(a) })
}

#[inline(always)]
fn subtract_checked<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> Flagged<M, T> {
    let difference = a - b;
    (difference, if T::SIGNED { ((a ^ b) & (a ^ difference)).lt(T::ZERO) } else { a.lt(b) })
}

#[inline(always)]
pub(crate) fn multiply_checked<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> Flagged<M, T> {
    let product = a * b;
    (product, a.mul_high(b).ne(if T::SIGNED { product >> (T::BITS - 1) } else { V::lit(T::ZERO) }))
}

/// The least value over -1 gives 0, as in pyarrow.
#[inline(always)]
fn divide_checked<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> Flagged<M, T> {
    let overflow = if T::SIGNED { a.eq(T::MIN) & b.eq(T::ONE.negated()) } else { V::lit(false) };
    (overflow.select(T::ZERO, a) / b.eq(T::ZERO).select(T::ONE, b), overflow)
}
