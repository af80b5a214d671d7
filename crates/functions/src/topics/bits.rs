//! The bits of integers.

use twinarrow_device::Result;
use twinarrow_ir::{Int, Machine, Type, V, with_int, with_width};
use twinarrow_kernels::{Lane, RowFunction, Vector, row};

use crate::Function;
use crate::call::{Call, plain};
use crate::number::arithmetic::Mode::{self, Checked, Unchecked};
use crate::number::cast::outside;
use crate::promotion::{common_number, peers};

const XY: &[&str] = &["x", "y"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("bit_wise_and", XY, "Keep the bits that both integers have.", |call| {
        logic(call, |element| with_width!(element, T => row!(and::<T>)))
    }),
    Function::rows("bit_wise_or", XY, "Keep the bits that either integer has.", |call| {
        logic(call, |element| with_width!(element, T => row!(or::<T>)))
    }),
    Function::rows("bit_wise_xor", XY, "Keep the bits in which two integers differ.", |call| {
        logic(call, |element| with_width!(element, T => row!(xor::<T>)))
    }),
    Function::rows("bit_wise_not", &["x"], "Flip every bit of an integer.", not),
    Function::rows("shift_left", XY, "Shift left by y bits, or not at all if y is out of range.", |call| {
        shift(call, Unchecked, Side::Left)
    }),
    Function::rows("shift_left_checked", XY, "Shift left by y bits, raising if y is out of range.", |call| {
        shift(call, Checked, Side::Left)
    }),
    Function::rows("shift_right", XY, "Shift right by y bits, or not at all if y is out of range.", |call| {
        shift(call, Unchecked, Side::Right)
    }),
    Function::rows("shift_right_checked", XY, "Shift right by y bits, raising if y is out of range.", |call| {
        shift(call, Checked, Side::Right)
    }),
];

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

/// Runs `body` on two integers in their common type. It may give any lane of that width.
fn integers(call: &mut Call, body: impl FnOnce(&mut Call, [Lane; 2]) -> Lane) -> Result<Vector> {
    let [x, y] = peers(call.arguments());
    if x.data_type().is_null() {
        return call.vector(&x);
    }
    let data_type = common_number(x.data_type(), y.data_type()).filter(|common| common.is_integer());
    let data_type = data_type.ok_or_else(|| call.no_kernel())?;
    let lanes = [call.lane(&x, &data_type)?, call.lane(&y, &data_type)?];
    Ok(plain(data_type, body(call, lanes).reinterpret(lanes[0].element)))
}

fn unsigned(lane: Lane) -> Lane {
    lane.reinterpret(lane.element.unsigned())
}

fn logic(call: &mut Call, function: fn(Type) -> RowFunction) -> Result<Vector> {
    integers(call, |call, lanes| call.builder.map(function(lanes[0].element), &lanes.map(unsigned)))
}

fn not(call: &mut Call) -> Result<Vector> {
    let [x] = call.arguments();
    let data_type = x.data_type();
    if !data_type.is_integer() {
        return if data_type.is_null() { call.vector(&x) } else { Err(call.no_kernel()) };
    }
    let lane = call.lane(&x, data_type)?;
    let flipped = call.builder.map(with_width!(lane.element, T => row!(flip::<T>)), &[unsigned(lane)]);
    Ok(plain(data_type.clone(), flipped.reinterpret(lane.element)))
}

fn shift(call: &mut Call, mode: Mode, side: Side) -> Result<Vector> {
    integers(call, |call, [value, amount]| {
        let element = value.element;
        let precision = 8 * element.bytes() as u64 - u64::from(element.is_signed());
        if mode == Checked {
            let invalid = outside(call.builder, amount, 0..=i128::from(precision - 1));
            call.fail(invalid, "shift amount must be >= 0 and less than precision of type");
        }
        let (function, value) = match side {
            Side::Left => (with_width!(element, T => row!(left::<T>)), unsigned(value)),
            Side::Right => (with_int!(element, T => row!(right::<T>)), value),
        };
        let precision = call.builder.constant_bits(element.unsigned(), precision);
        call.builder.map(function, &[value, unsigned(amount), precision])
    })
}

#[inline(always)]
fn and<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> V<M, T> {
    a & b
}

#[inline(always)]
fn or<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> V<M, T> {
    a | b
}

#[inline(always)]
fn xor<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>) -> V<M, T> {
    a ^ b
}

#[inline(always)]
fn flip<M: Machine, T: Int>(a: V<M, T>) -> V<M, T> {
    !a
}

#[inline(always)]
fn distance<M: Machine, T: Int>(amount: V<M, T>, precision: V<M, T>) -> V<M, u32> {
    amount.lt(precision).select(amount, T::ZERO).cast()
}

#[inline(always)]
fn left<M: Machine, T: Int>(a: V<M, T>, amount: V<M, T>, precision: V<M, T>) -> V<M, T> {
    a << distance(amount, precision)
}

#[inline(always)]
fn right<M: Machine, T: Int>(a: V<M, T>, amount: V<M, T::Unsigned>, precision: V<M, T::Unsigned>) -> V<M, T> {
    a >> distance(amount, precision)
}
