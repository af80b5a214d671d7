//! Powers and remainders.

use arrow_schema::DataType;
use twinarrow_device::Result;
use twinarrow_ir::{Int, Machine, Type, V, Var, repeat_while, with_float, with_type};
use twinarrow_kernels::{Builder, Lane, Vector, row};

use crate::call::{Call, plain};
use crate::decimal::Layout;
use crate::number::arithmetic::Mode::{self, Checked, Unchecked};
use crate::number::arithmetic::{Operator, combine, multiply_checked};
use crate::number::cast::{outside, range, wrap};
use crate::number::comparison::{Relation, relate_to_zero};
use crate::number::elementary::exp::exp;
use crate::number::elementary::log::{fine_ln, reduce_logarithm};
use crate::number::elementary::power::{power, reduce_power};
use crate::number::remainder::SignOf::{self, Dividend, Divisor};
use crate::promotion::{common_float, common_number, peers};
use crate::{Function, Operand, Scalar, decimal, number};

const POWER: &[&str] = &["base", "exponent"];
const QUOTIENT: &[&str] = &["dividend", "divisor"];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("power", POWER, "Raise to a power, wrapping on integer overflow.", |call| raise(call, Unchecked)),
    Function::rows("power_checked", POWER, "Raise to a power, raising on integer overflow.", |call| {
        raise(call, Checked)
    }),
    Function::rows("modulo", QUOTIENT, "Take the remainder that has the divisor's sign.", |call| {
        remainder(call, Divisor, Unchecked)
    }),
    Function::rows(
        "modulo_checked",
        QUOTIENT,
        "Take the modulo, raising on any zero divisor and on overflow.",
        |call| remainder(call, Divisor, Checked),
    ),
    Function::rows("remainder", QUOTIENT, "Take the remainder that has the dividend's sign.", |call| {
        remainder(call, Dividend, Unchecked)
    }),
    Function::rows(
        "remainder_checked",
        QUOTIENT,
        "Take the remainder, raising on any zero divisor and on overflow.",
        |call| remainder(call, Dividend, Checked),
    ),
];

fn remainder(call: &mut Call, sign: SignOf, mode: Mode) -> Result<Vector> {
    let operands = peers(call.arguments());
    let [x, y] = &operands;
    if x.data_type().is_null() {
        call.vector(x)
    } else if let Some(data_type) = common_number(x.data_type(), y.data_type()) {
        let (a, b) = (call.lane(x, &data_type)?, call.lane(y, &data_type)?);
        Ok(plain(data_type, number::remainder::remainder(call, sign, mode, a, b)))
    } else if let Some(layouts) = Layout::of_both(x.data_type(), y.data_type()) {
        decimal::arithmetic::remainder(call, sign, &operands, layouts)
    } else {
        Err(call.no_kernel())
    }
}

fn raise(call: &mut Call, mode: Mode) -> Result<Vector> {
    let operands = peers(call.arguments());
    let [base, exponent] = &operands;
    if base.data_type().is_null() {
        return call.vector(base);
    }
    let data_type = common_number(base.data_type(), exponent.data_type()).or_else(|| common_float(&operands));
    let data_type = data_type.ok_or_else(|| call.no_kernel())?;
    let a = call.lane(base, &data_type)?;
    if is_two(exponent) {
        return Ok(plain(data_type, combine(call, Operator::Multiply, mode, a, a)));
    }
    let b = call.lane(exponent, &data_type)?;
    let lane = if a.element.is_float() { raise_float(call.builder, a, b) } else { raise_integer(call, mode, a, b) };
    Ok(plain(data_type, lane))
}

fn is_two(operand: &Operand) -> bool {
    matches!(operand.exactly_as(&DataType::Float64), Some(Operand::Literal(value)) if value == Scalar::from(2.0))
}

fn raise_float(builder: &mut Builder, base: Lane, exponent: Lane) -> Lane {
    with_float!(base.element, T => {
        let reduced: [Lane; 3] = builder.apply(row!(reduce_logarithm::<T>), &[base]);
        let [high, low] = builder.apply(row!(fine_ln::<T>), &reduced);
        let reduced: [Lane; 3] = builder.apply(row!(reduce_power::<T>), &[base, exponent, high, low]);
        let magnitude = builder.map(row!(exp::<T>), &reduced);
        builder.map(row!(power::<T>), &[base, exponent, magnitude])
    })
}

fn raise_integer(call: &mut Call, mode: Mode, base: Lane, exponent: Lane) -> Lane {
    if exponent.element.is_signed() {
        let negative = relate_to_zero(call.builder, Relation::Less, exponent);
        call.fail(negative, "integers to negative integer powers are not allowed");
    }
    let lanes = [call.builder.widen(base), call.builder.widen(exponent).reinterpret(Type::U64)];
    if mode == Unchecked {
        let word = call.builder.map(row!(wrapping_power), &lanes.map(|lane| lane.reinterpret(Type::U64)));
        return wrap(call.builder, word, base.element);
    }
    let function = with_type!(lanes[0].element, T => row!(integer_power::<T>), I64 i64, U64 u64);
    let [word, past_word] = call.builder.apply(function, &lanes);
    let past_type = outside(call.builder, word, range(base.element));
    let overflow = call.builder.or(past_word, past_type);
    call.fail(overflow, "overflow");
    wrap(call.builder, word, base.element)
}

#[inline(always)]
fn wrapping_power<M: Machine>(base: V<M, u64>, exponent: V<M, u64>) -> V<M, u64> {
    integer_power(base, exponent).0
}

/// The wrapped power, and whether it overflowed. From the exponent's top bit down, no step is larger than the result.
#[inline(always)]
fn integer_power<M: Machine, T: Int>(base: V<M, T>, exponent: V<M, u64>) -> (V<M, T>, V<M, bool>) {
    let (result, overflow) = (Var::<M, T>::new(exponent.eq(0).select(T::ONE, base)), Var::<M, bool>::new(false));
    let bit = Var::<M, u64>::new(V::lit(1 << 62) >> (exponent | 1).leading_zeros());
    repeat_while(
        || bit.get().ne(0),
        || {
            let (square, in_square) = multiply_checked(result.get(), result.get());
            let (product, in_product) = multiply_checked(square, (exponent & bit.get()).ne(0).select(base, T::ONE));
            result.set(product);
            overflow.set(overflow.get() | in_square | in_product);
            bit.set(bit.get() >> 1);
        },
    );
    (result.get(), overflow.get())
}
