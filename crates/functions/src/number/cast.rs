//! Casts among booleans, integers and floats. Most go through 64 bits, so that few loops are compiled.

use std::ops::RangeInclusive;

use arrow_schema::DataType;
use twinarrow_ir::{Float, Machine, Number, Scalar, Type, V, with_float, with_int, with_number, with_type};
use twinarrow_kernels::{Builder, Lane, row};

use super::comparison::differ;
use super::half;
use crate::TypeName;
use crate::call::Call;
use crate::topics::cast::Allow;
use crate::types::element;

/// A boolean or number as a boolean or number.
pub(crate) fn convert(call: &mut Call, lane: Lane, from: &DataType, to: &DataType, allow: Allow) -> Lane {
    let lane = if *from == DataType::Float16 { half::widen(call.builder, lane) } else { lane };
    if *to == DataType::Float16 {
        // An integer that a float32 rounds is past the greatest float16.
        let float = if from.is_floating() { lane } else { convert(call, lane, from, &DataType::Float32, allow) };
        return half::narrow(call.builder, float);
    }
    let Some(target) = element(to) else {
        let zero = call.builder.constant_bits(lane.element, 0);
        return differ(call.builder, lane, zero);
    };
    match (lane.element, target) {
        (Type::Bool, _) => {
            let one = call.builder.constant_bits(target, with_number!(target, T => T::ONE.to_word()));
            call.builder.or_zero(lane, one)
        }
        (Type::F32 | Type::F64, Type::F32 | Type::F64) => resize_float(call.builder, lane, target),
        (Type::F32 | Type::F64, _) => float_to_integer(call, lane, to, target, allow),
        (_, Type::F32 | Type::F64) => {
            if !allow.float_truncate {
                let greatest = 2 << with_float!(target, T => T::FRACTION_BITS);
                require_within(call, lane, -greatest..=greatest);
            }
            integer_to_float(call.builder, lane, target)
        }
        _ => {
            if !allow.int_overflow {
                require_within(call, lane, range(target));
            }
            wrap(call.builder, lane, target)
        }
    }
}

/// The values of an integer type.
pub(crate) fn range(element: Type) -> RangeInclusive<i128> {
    with_int!(element, T => T::MIN.into()..=T::MAX.into())
}

/// The rows where an integer is not in `allowed`, which must overlap its type's range.
pub(crate) fn outside(builder: &mut Builder, lane: Lane, allowed: RangeInclusive<i128>) -> Lane {
    let possible = range(lane.element);
    let (low, high) = (*allowed.start().max(possible.start()), *allowed.end().min(possible.end()));
    if (low..=high) == possible {
        return Lane::FALSE;
    }
    let word = builder.widen(lane).reinterpret(Type::U64);
    let [low, span] = [low, high - low].map(|bound| builder.constant(bound as u64));
    builder.map(row!(is_outside), &[word, low, span])
}

fn require_within(call: &mut Call, lane: Lane, allowed: RangeInclusive<i128>) {
    let cause = format!("Integer value not in range: {} to {}", allowed.start(), allowed.end());
    let failed = outside(call.builder, lane, allowed);
    call.fail(failed, cause);
}

/// An integer as another, keeping its low bits.
pub(crate) fn wrap(builder: &mut Builder, lane: Lane, target: Type) -> Lane {
    if lane.element.bytes() == target.bytes() {
        return lane.reinterpret(target);
    }
    let word = builder.widen(lane).reinterpret(Type::U64);
    let low = match target.unsigned() {
        Type::U64 => word,
        narrow => builder.map(with_type!(narrow, T => row!(cast::<u64, T>), U8 u8, U16 u16, U32 u32), &[word]),
    };
    low.reinterpret(target)
}

/// An integer as the nearest float.
pub(crate) fn integer_to_float(builder: &mut Builder, lane: Lane, target: Type) -> Lane {
    let lane = if matches!(lane.element, Type::I32 | Type::U64) { lane } else { wrap(builder, lane, Type::I64) };
    let function =
        with_float!(target, F => with_type!(lane.element, T => row!(cast::<T, F>), I32 i32, I64 i64, U64 u64));
    builder.map(function, &[lane])
}

pub(crate) fn resize_float(builder: &mut Builder, lane: Lane, target: Type) -> Lane {
    match (lane.element, target) {
        (Type::F32, Type::F64) => builder.map(row!(cast_float::<f32, f64>), &[lane]),
        (Type::F64, Type::F32) => builder.map(row!(cast_float::<f64, f32>), &[lane]),
        _ => lane,
    }
}

fn float_to_integer(call: &mut Call, lane: Lane, to: &DataType, target: Type, allow: Allow) -> Lane {
    let double = resize_float(call.builder, lane, Type::F64);
    if !(allow.float_truncate && allow.int_overflow) {
        let (low, high) = range(target).into_inner();
        let [low, end] = [low, high + 1].map(|bound| call.builder.constant(bound as f64));
        let [fractional, out_of_range] = call.builder.apply(row!(misfits_integer), &[double, low, end]);
        let cause = format!("Float value was truncated converting to {}", TypeName(to));
        call.fail(out_of_range, &cause);
        call.fail(if allow.float_truncate { Lane::FALSE } else { fractional }, cause);
    }
    let function = if target == Type::U64 { row!(cast::<f64, u64>) } else { row!(cast::<f64, i64>) };
    let word = call.builder.map(function, &[double]);
    wrap(call.builder, word, target)
}

#[inline(always)]
fn cast<M: Machine, T: Number, U: Number>(value: V<M, T>) -> V<M, U> {
    value.cast()
}

#[inline(always)]
fn cast_float<M: Machine, T: Float, U: Float>(value: V<M, T>) -> V<M, U> {
    value.cast::<U>().canonical()
}

#[inline(always)]
fn is_outside<M: Machine>(word: V<M, u64>, low: V<M, u64>, span: V<M, u64>) -> V<M, bool> {
    (word - low).gt(span)
}

/// Whether a value has a fraction, and whether the rest is outside `low..end`, as a NaN is.
#[inline(always)]
fn misfits_integer<M: Machine>(value: V<M, f64>, low: V<M, f64>, end: V<M, f64>) -> (V<M, bool>, V<M, bool>) {
    let whole = value.trunc();
    (whole.ne(value), !(whole.ge(low) & whole.lt(end)))
}
