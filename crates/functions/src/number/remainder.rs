//! What a division leaves. It is always exact.

use twinarrow_ir::{Float, Int, Machine, V, Var, repeat_while, with_float, with_int};
use twinarrow_kernels::{Lane, row};

use super::arithmetic::Mode;
use super::comparison::{Relation, relate_to_zero};
use super::elementary::times_sign;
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
    if mode == Mode::Checked || !a.element.is_float() {
        let by_zero = relate_to_zero(call.builder, Relation::Equal, b);
        call.fail(by_zero, "divide by zero");
    }
    let lanes = [a, b, sign.floors()];
    if a.element.is_float() {
        return call.builder.map(with_float!(a.element, T => row!(of_floats::<T>)), &lanes);
    }
    let [value, overflow] = call.builder.apply(with_int!(a.element, T => row!(of_integers::<T>)), &lanes);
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

#[inline(always)]
fn of_floats<M: Machine, T: Float>(a: V<M, T>, b: V<M, T>, floors: V<M, bool>) -> V<M, T> {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = (dividend / divisor).trunc();
    // A quotient that a float holds is right, or one too many.
    let near = (-quotient).mul_add(divisor, dividend);
    let rest = Var::new(dividend.lt(divisor).select(dividend, near.lt(T::ZERO).select(near + divisor, near)));
    let far_apart = quotient.ge(T::from_u64(1 << T::FRACTION_BITS)) & dividend.lt(T::INFINITY) & divisor.gt(T::ZERO);
    far_apart.then(
        #[inline(always)]
        || rest.set(by_long_division(dividend, divisor)),
    );
    let truncated = times_sign(rest.get(), a);
    let floored = (a.lt(T::ZERO) ^ b.lt(T::ZERO)).select(truncated + b, truncated);
    floors.select(truncated.eq(T::ZERO).select(times_sign(rest.get(), b), floored), truncated).canonical()
}

/// Brings down the dividend's trailing zeros, as many at a time as a word has room for.
#[cold]
#[inline(never)]
fn by_long_division<M: Machine, T: Float>(dividend: V<M, T>, divisor: V<M, T>) -> V<M, T> {
    let [(digits, top), (modulus, bottom)] = [dividend, divisor].map(significand_and_exponent);
    let (rest, zeros) = (Var::new(digits % modulus), Var::new(top - bottom));
    repeat_while(
        || zeros.get().gt(0),
        || {
            let step = zeros.get().min(63 - T::FRACTION_BITS);
            rest.set((rest.get() << step) % modulus);
            zeros.set(zeros.get() - step);
        },
    );
    let leading_place = (bottom.cast::<T::Word>() << T::FRACTION_BITS).bits::<T>();
    rest.get().cast::<i64>().cast::<T>() * T::ONE.over(T::from_u64(1 << T::FRACTION_BITS)) * leading_place
}

/// A float's magnitude as an integer and a biased exponent, which for a subnormal is 1.
#[inline(always)]
pub(crate) fn significand_and_exponent<M: Machine, T: Float>(float: V<M, T>) -> (V<M, u64>, V<M, u32>) {
    let bits = float.abs().bits::<T::Word>().cast::<u64>();
    let exponent = (bits >> T::FRACTION_BITS).max(1);
    (bits - ((exponent - 1) << T::FRACTION_BITS), exponent.cast())
}
