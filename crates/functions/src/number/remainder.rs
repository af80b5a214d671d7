//! What a division leaves. It is always exact.

use twinarrow_ir::{Float, Int, Machine, V, Var, repeat_while, with_float, with_int};
use twinarrow_kernels::{Lane, row};

use super::arithmetic::Mode;
use super::comparison::{Relation, relate_to_zero};
use super::elementary::times_sign;
use super::reciprocal::by_literal;
use crate::call::Call;

/// The argument whose sign a remainder has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SignOf {
    Dividend,
    Divisor,
}

impl SignOf {
    /// True if the quotient is rounded down, and false if it is truncated.
    pub fn floors(self) -> Lane {
        if self == Self::Divisor { Lane::TRUE } else { Lane::FALSE }
    }
}

/// The remainder of two lanes of one type.
pub(crate) fn remainder(call: &mut Call, sign: SignOf, mode: Mode, a: Lane, b: Lane) -> Lane {
    if let Some([_, rest]) = by_literal(call.builder, a, b, sign.floors()) {
        return rest;
    }
    if mode == Mode::Checked || !a.element.is_float() {
        let by_zero = relate_to_zero(call.builder, Relation::Equal, b);
        call.fail(by_zero, "divide by zero");
    }
    if a.element.is_float() {
        // The rare branch has a step of its own, so that the rest is vectorised.
        let near = call.builder.map(with_float!(a.element, T => row!(bring_near::<T>)), &[a, b]);
        return call.builder.map(with_float!(a.element, T => row!(of_floats::<T>)), &[near, b, sign.floors()]);
    }
    let [value, overflow] =
        call.builder.apply(with_int!(a.element, T => row!(of_integers::<T>)), &[a, b, sign.floors()]);
    if mode == Mode::Checked {
        call.fail(overflow, "overflow");
    }
    value
}

/// The remainder, and whether the quotient overflows.
#[inline(always)]
fn of_integers<M: Machine, T: Int>(a: V<M, T>, b: V<M, T>, floors: V<M, bool>) -> (V<M, T>, V<M, bool>) {
    let by_minus_one = b.eq(T::ONE.negated()) & T::SIGNED;
    let rest = a % (by_minus_one | b.eq(T::ZERO)).select(T::ONE, b);
    let crosses = floors & rest.ne(T::ZERO) & (rest ^ b).lt(T::ZERO);
    (crosses.select(rest + b, rest), by_minus_one & a.eq(T::MIN))
}

/// A dividend with the same remainder, whose quotient a float holds.
#[inline(always)]
fn bring_near<M: Machine, T: Float>(a: V<M, T>, b: V<M, T>) -> V<M, T> {
    let near = Var::new(a);
    a.abs().gt(b.abs() * T::from_u64(1 << T::FRACTION_BITS)).then(
        #[inline(always)]
        || near.set(by_long_division(a, b)),
    );
    near.get()
}

#[inline(always)]
fn of_floats<M: Machine, T: Float>(a: V<M, T>, b: V<M, T>, floors: V<M, bool>) -> V<M, T> {
    let (dividend, divisor) = (a.abs(), b.abs());
    // The rounded quotient is right, or one too many.
    let rest = (-(dividend / divisor).trunc()).mul_add(divisor, dividend);
    let rest = dividend.lt(divisor).select(dividend, rest.lt(T::ZERO).select(rest + divisor, rest));
    let truncated = times_sign(rest, a);
    let floored = (a.lt(T::ZERO) ^ b.lt(T::ZERO)).select(truncated + b, truncated);
    floors.select(rest.eq(T::ZERO).select(times_sign(rest, b), floored), truncated).canonical()
}

/// Brings down the dividend's trailing zeros, as many at a time as a word has room for.
#[cold]
#[inline(never)]
fn by_long_division<M: Machine, T: Float>(dividend: V<M, T>, divisor: V<M, T>) -> V<M, T> {
    let [(digits, top), (modulus, bottom)] = [dividend, divisor].map(significand_and_exponent);
    let (defined, modulus) = (dividend.abs().lt(T::INFINITY) & modulus.ne(0), modulus.max(1));
    let (rest, zeros) = (Var::new(digits % modulus), Var::new(defined.select(top - bottom, 0)));
    repeat_while(
        || zeros.get().gt(0),
        || {
            let step = zeros.get().min(63 - T::FRACTION_BITS);
            rest.set((rest.get() << step) % modulus);
            zeros.set(zeros.get() - step);
        },
    );
    let leading_place = (bottom.cast::<T::Word>() << T::FRACTION_BITS).bits::<T>();
    let rest = rest.get().cast::<i64>().cast::<T>() * T::ONE.over(T::from_u64(1 << T::FRACTION_BITS)) * leading_place;
    defined.select(times_sign(rest, dividend), T::NAN)
}

/// A float's magnitude as an integer and a biased exponent, which for a subnormal is 1.
#[inline(always)]
pub(crate) fn significand_and_exponent<M: Machine, T: Float>(float: V<M, T>) -> (V<M, u64>, V<M, u32>) {
    let bits = float.abs().bits::<T::Word>().cast::<u64>();
    let exponent = (bits >> T::FRACTION_BITS).max(1);
    (bits - ((exponent - 1) << T::FRACTION_BITS), exponent.cast())
}
