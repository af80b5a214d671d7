//! Records an operation, or its [`soft`](crate::soft) stand-in where the target lacks the float it works on.
//!
//! These functions take run-time types, so the stand-ins are compiled once, in this crate.

use crate::kernel::{Binary, Op, Unary, Value};
use crate::soft::{Guarded, Ieee, Soft};
use crate::trace::{call, emit, target, unlowered, with_kernel};
use crate::{Float, Scalar, Target, Trace, Type, V, with_int};

type Double = Soft<Trace, f64>;
type Single = Guarded<Trace>;

/// Once a kernel has this many values, it calls its stand-ins. Until then each is written out where it is used, which
/// runs quicker but takes a compiler minutes for a few dozen transcendental functions.
const MOST_INLINED: usize = 10_000;

/// An operation that has a stand-in, with the type of its operands and perhaps of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Unary(Unary, Type, Type),
    Binary(Binary, Type),
    Fma(Type),
}

fn stand_in<const N: usize>(
    operation: Operation,
    operands: [Value; N],
    body: impl FnOnce([Value; N]) -> Value,
) -> Value {
    let is_short = matches!(
        operation,
        Operation::Unary(Unary::Negate, ..) | Operation::Binary(Binary::Equal | Binary::Less | Binary::LessEqual, _)
    );
    let has_room = with_kernel(|kernel| kernel.types.len() < MOST_INLINED);
    if is_short || has_room { body(operands) } else { call(operation, operands, body) }
}

/// The type in which a kernel holds a `logical` one: the bits alone, for a float that the target lacks.
pub(crate) fn held_as(logical: Type, target: Target) -> Type {
    match logical {
        Type::F64 if !target.doubles => Type::U64,
        Type::F32 if !target.subnormals => Type::U32,
        native => native,
    }
}

fn is_lowered(logical: Type) -> bool {
    held_as(logical, target()) != logical
}

pub(crate) fn unary(op: Unary, a: Value, from: Type, to: Type) -> Value {
    match (op, from, to) {
        (Unary::Reinterpret, ..) => reinterpret(a, to),
        (Unary::Convert, ..) if from == to => a,
        _ if !is_lowered(from) && !is_lowered(to) => emit(to, Op::Unary(op, a)),
        _ => stand_in(Operation::Unary(op, from, to), [a], |[a]| match (from, to) {
            (Type::F32, Type::F64) => convert_float::<f32, f64>(a),
            (Type::F64, Type::F32) => convert_float::<f64, f32>(a),
            (Type::F64, _) | (_, Type::F64) => unlowered(|| lowered_unary::<f64, Double>(op, a, from, to)),
            _ => unlowered(|| lowered_unary::<f32, Single>(op, a, from, to)),
        }),
    }
}

pub(crate) fn binary(op: Binary, a: Value, b: Value, operands: Type, result: Type) -> Value {
    let lowered = match operands {
        _ if !is_lowered(operands) => return emit(result, Op::Binary(op, a, b)),
        Type::F64 => lowered_binary::<f64, Double>,
        _ => lowered_binary::<f32, Single>,
    };
    stand_in(Operation::Binary(op, operands), [a, b], |[a, b]| unlowered(|| lowered(op, a, b)))
}

pub(crate) fn fma([a, b, c]: [Value; 3], float: Type) -> Value {
    let lowered = match float {
        _ if !is_lowered(float) => return emit(float, Op::Fma(a, b, c)),
        Type::F64 => lowered_fma::<f64, Double>,
        _ => lowered_fma::<f32, Single>,
    };
    stand_in(Operation::Fma(float), [a, b, c], |operands| unlowered(|| lowered(operands)))
}

fn reinterpret(value: Value, to: Type) -> Value {
    let held = with_kernel(|kernel| kernel.types[value.0 as usize]);
    if held == held_as(to, target()) { value } else { emit(to, Op::Unary(Unary::Reinterpret, value)) }
}

/// The target may have one of the two formats, so the bits are reinterpreted on the way in and out.
fn convert_float<F: Float, G: Float>(value: Value) -> Value {
    let float = Soft::<Trace, F>::from_bits(V(reinterpret(value, F::Word::TYPE)));
    reinterpret(float.to_float::<G>().to_bits().0, G::TYPE)
}

fn lowered_unary<F: Float, S: Ieee<Trace, F>>(op: Unary, a: Value, from: Type, to: Type) -> Value {
    let float = S::from_bits(V(a));
    let result = match op {
        Unary::Convert if from.is_float() => return with_int!(to, T => float.to_int::<T>().0),
        Unary::Convert => with_int!(from, T => S::from_int::<T>(V(a))),
        Unary::Negate => -float,
        Unary::Sqrt => float.sqrt(),
        Unary::Truncate => float.trunc(),
        Unary::Floor => float.floor(),
        Unary::Ceil => float.ceil(),
        Unary::RoundEven => float.round_ties_even(),
        _ => unreachable!("{op:?} is not an operation on floats"),
    };
    result.to_bits().0
}

fn lowered_binary<F: Float, S: Ieee<Trace, F>>(op: Binary, a: Value, b: Value) -> Value {
    let (left, right) = (S::from_bits(V(a)), S::from_bits(V(b)));
    match op {
        Binary::Add => (left + right).to_bits().0,
        Binary::Subtract => (left - right).to_bits().0,
        Binary::Multiply => (left * right).to_bits().0,
        Binary::Divide => (left / right).to_bits().0,
        // This is how `is_nan` is spelled, and most results pass through it.
        Binary::Equal if a == b => (!left.is_nan()).0,
        Binary::Equal => left.eq(right).0,
        Binary::Less => left.lt(right).0,
        Binary::LessEqual => left.le(right).0,
        _ => unreachable!("{op:?} is not an operation on floats"),
    }
}

fn lowered_fma<F: Float, S: Ieee<Trace, F>>(operands: [Value; 3]) -> Value {
    let [a, b, c] = operands.map(|operand| S::from_bits(V(operand)));
    a.mul_add(b, c).to_bits().0
}
