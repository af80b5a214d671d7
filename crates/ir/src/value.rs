//! Values on a machine, with Rust's operators.

use std::any::Any;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use crate::kernel::{Binary, Unary};
use crate::{Bits, Float, Int, Machine, Native, Number, Scalar};

/// A `T` on machine `M`. Operators mean what [`Binary`] and [`Unary`] say.
#[derive(Clone, Copy)]
pub struct V<M: Machine, T: Scalar>(pub M::Register<T>);

/// A value, or a Rust constant that stands for one.
pub trait Operand<M: Machine, T: Scalar>: Copy {
    /// The operand on machine `M`.
    fn value(self) -> V<M, T>;
}

impl<M: Machine, T: Scalar> Operand<M, T> for T {
    #[inline(always)]
    fn value(self) -> V<M, T> {
        V::lit(self)
    }
}

impl<M: Machine, T: Scalar> Operand<M, T> for V<M, T> {
    #[inline(always)]
    fn value(self) -> Self {
        self
    }
}

macro_rules! operators {
    ($($Trait:ident::$method:ident for $bound:ident by $right:ty = $op:ident, $native:expr;)*) => {$(
        impl<M: Machine, T: $bound, R: Operand<M, $right>> $Trait<R> for V<M, T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: R) -> Self {
                V(M::binary::<T, $right, T>(Binary::$op, self.0, other.value().0, $native))
            }
        }
    )*};
}

operators! {
    Add::add for Number by T = Add, T::plus;
    Sub::sub for Number by T = Subtract, T::minus;
    Mul::mul for Number by T = Multiply, T::times;
    Div::div for Number by T = Divide, T::over;
    Rem::rem for Int by T = Remainder, T::remainder;
    BitAnd::bitand for Bits by T = And, T::bitand;
    BitOr::bitor for Bits by T = Or, T::bitor;
    BitXor::bitxor for Bits by T = Xor, T::bitxor;
    Shl::shl for Int by u32 = ShiftLeft, T::shifted_left;
    Shr::shr for Int by u32 = ShiftRight, T::shifted_right;
}

impl<M: Machine, T: Bits> Not for V<M, T> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self.unary(Unary::Not, T::not)
    }
}

impl<M: Machine, T: Number> Neg for V<M, T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.unary(Unary::Negate, T::negated)
    }
}

impl<T: Scalar> V<Native, T> {
    /// The Rust value.
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

/// Comparisons are IEEE 754's: only `ne` holds of a NaN.
#[allow(missing_docs)]
impl<M: Machine, T: Scalar> V<M, T> {
    /// A constant. Tracing writes it into the kernel's source, so users' values never come this way.
    #[inline(always)]
    pub fn lit(value: T) -> Self {
        V(M::literal(value))
    }

    /// The Rust value, if `M` computes at once. The test is decided when the code is compiled.
    #[inline(always)]
    pub fn known(self) -> Option<T> {
        (&self as &dyn Any).downcast_ref::<V<Native, T>>().map(|value| value.get())
    }

    #[inline(always)]
    fn unary<R: Scalar>(self, op: Unary, native: impl FnOnce(T) -> R) -> V<M, R> {
        V(M::unary::<T, R>(op, self.0, native))
    }

    /// The same bits as another type of the same size.
    #[inline(always)]
    pub fn bits<U: Scalar>(self) -> V<M, U> {
        const { assert!(size_of::<T>() == size_of::<U>()) };
        self.unary(Unary::Reinterpret, |value| U::from_word(value.to_word()))
    }

    #[inline(always)]
    pub fn eq(self, other: impl Operand<M, T>) -> V<M, bool> {
        V(M::binary::<T, T, bool>(Binary::Equal, self.0, other.value().0, |a, b| a == b))
    }

    #[inline(always)]
    pub fn ne(self, other: impl Operand<M, T>) -> V<M, bool> {
        !self.eq(other)
    }

    #[inline(always)]
    pub fn lt(self, other: impl Operand<M, T>) -> V<M, bool> {
        V(M::binary::<T, T, bool>(Binary::Less, self.0, other.value().0, |a, b| a < b))
    }

    #[inline(always)]
    pub fn le(self, other: impl Operand<M, T>) -> V<M, bool> {
        V(M::binary::<T, T, bool>(Binary::LessEqual, self.0, other.value().0, |a, b| a <= b))
    }

    #[inline(always)]
    pub fn gt(self, other: impl Operand<M, T>) -> V<M, bool> {
        other.value().lt(self)
    }

    #[inline(always)]
    pub fn ge(self, other: impl Operand<M, T>) -> V<M, bool> {
        other.value().le(self)
    }
}

impl<M: Machine> V<M, bool> {
    /// One of two values that are both computed. See [`choose`](Self::choose) for arms that must not be.
    #[inline(always)]
    pub fn select<T: Scalar>(self, then: impl Operand<M, T>, otherwise: impl Operand<M, T>) -> V<M, T> {
        V(M::select::<T>(self.0, [then.value().0, otherwise.value().0]))
    }

    /// 1 or 0.
    #[inline(always)]
    pub fn count<T: Number>(self) -> V<M, T> {
        self.select(T::ONE, T::ZERO)
    }
}

impl<M: Machine, T: Number> V<M, T> {
    /// Rust's `as`.
    #[inline(always)]
    pub fn cast<U: Number>(self) -> V<M, U> {
        self.unary(Unary::Convert, T::cast)
    }
}

impl<M: Machine> V<M, u64> {
    /// [`mul_high`](Self::mul_high) for a loop that should vectorise. No vector unit has the product whole, so the CPU
    /// makes it from 32-bit halves.
    #[inline(always)]
    pub fn mul_high_in_lanes(self, other: Self) -> Self {
        V(M::binary::<u64, u64, u64>(Binary::MultiplyHigh, self.0, other.0, high_from_halves))
    }
}

#[inline(always)]
fn high_from_halves(a: u64, b: u64) -> u64 {
    let half = u64::from(u32::MAX);
    let (a, b) = ([a & half, a >> 32], [b & half, b >> 32]);
    let upper = a[1] * b[0] + ((a[0] * b[0]) >> 32);
    let lower = a[0] * b[1] + (upper & half);
    a[1] * b[1] + (upper >> 32) + (lower >> 32)
}

#[allow(missing_docs)]
impl<M: Machine, T: Int> V<M, T> {
    /// The upper half of the full product.
    #[inline(always)]
    pub fn mul_high(self, other: impl Operand<M, T>) -> Self {
        V(M::binary::<T, T, T>(Binary::MultiplyHigh, self.0, other.value().0, T::times_high))
    }

    #[inline(always)]
    pub fn leading_zeros(self) -> V<M, u32> {
        self.unary(Unary::LeadingZeros, T::leading_zero_bits)
    }

    #[inline(always)]
    pub fn trailing_zeros(self) -> V<M, u32> {
        (!self & (self - T::from_u64(1))).count_ones()
    }

    #[inline(always)]
    pub fn count_ones(self) -> V<M, u32> {
        self.unary(Unary::CountOnes, T::one_bits)
    }

    #[inline(always)]
    pub fn min(self, other: impl Operand<M, T>) -> Self {
        let other = other.value();
        other.lt(self).select(other, self)
    }

    #[inline(always)]
    pub fn max(self, other: impl Operand<M, T>) -> Self {
        let other = other.value();
        self.lt(other).select(other, self)
    }
}

#[allow(missing_docs)]
impl<M: Machine, T: Float> V<M, T> {
    #[inline(always)]
    pub fn is_nan(self) -> V<M, bool> {
        self.ne(self)
    }

    /// Replaces any NaN by the canonical one. Machines disagree on the NaN that arithmetic yields.
    #[inline(always)]
    pub fn canonical(self) -> Self {
        // On bits, because LLVM takes any NaN for any other and drops a float test that follows a square root.
        let bits = self.bits::<T::Word>();
        let nan = self.abs().bits::<T::Word>().gt(T::Word::from_word(T::INFINITY.to_word()));
        nan.select(T::Word::from_word(T::NAN.to_word()), bits).bits()
    }

    /// Clears the sign bit.
    #[inline(always)]
    pub fn abs(self) -> Self {
        (self.bits::<T::Word>() & T::Word::MAX.shifted_right(1)).bits()
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt, T::root)
    }

    #[inline(always)]
    pub fn trunc(self) -> Self {
        self.unary(Unary::Truncate, T::truncated)
    }

    #[inline(always)]
    pub fn floor(self) -> Self {
        self.unary(Unary::Floor, T::floored)
    }

    #[inline(always)]
    pub fn ceil(self) -> Self {
        self.unary(Unary::Ceil, T::ceiled)
    }

    #[inline(always)]
    pub fn round_ties_even(self) -> Self {
        self.unary(Unary::RoundEven, T::rounded_to_even)
    }

    /// `self * factor + addend`, rounded once. Nothing else is ever fused.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<M, T>, addend: impl Operand<M, T>) -> Self {
        V(M::fma::<T>([self.0, factor.value().0, addend.value().0]))
    }
}
