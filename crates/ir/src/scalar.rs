//! The scalar types that row logic computes on, and their native arithmetic.

use std::fmt::Debug;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// The run-time tag of a [`Scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Type {
    /// Size in memory.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is `F32` or `F64`.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same size.
    #[inline(always)]
    pub const fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }
}

/// Evaluates `$body` with `$T` naming the Rust type of a [`Type`], among the listed tags.
#[macro_export]
macro_rules! with_type {
    ($tag:expr, $T:ident => $body:expr, $($variant:ident $rust:ty),+) => {
        match $tag {
            $($crate::Type::$variant => {
                type $T = $rust;
                $body
            })+
            #[allow(unreachable_patterns)]
            other => unreachable!("no kernel for {other:?}"),
        }
    };
}

/// [`with_type!`] over the integers.
#[macro_export]
macro_rules! with_int {
    ($tag:expr, $T:ident => $body:expr) => {
        $crate::with_type!($tag, $T => $body, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
}

/// [`with_type!`] over the floats.
#[macro_export]
macro_rules! with_float {
    ($tag:expr, $T:ident => $body:expr) => {
        $crate::with_type!($tag, $T => $body, F32 f32, F64 f64)
    };
}

/// [`with_type!`] over the integers and floats.
#[macro_export]
macro_rules! with_number {
    ($tag:expr, $T:ident => $body:expr) => {
        match $tag {
            tag if tag.is_float() => $crate::with_float!(tag, $T => $body),
            tag => $crate::with_int!(tag, $T => $body),
        }
    };
}

/// Evaluates `$body` with `$T` naming the unsigned integer as wide as a [`Type`]: data moves by width alone.
#[macro_export]
macro_rules! with_width {
    ($tag:expr, $T:ident => $body:expr) => {
        $crate::with_type!($tag.unsigned(), $T => $body, U8 u8, U16 u16, U32 u32, U64 u64)
    };
}

/// A value that fits a register on every machine.
pub trait Scalar: Copy + PartialOrd + Debug + Default + Send + Sync + 'static {
    /// The run-time tag.
    const TYPE: Type;
    /// The bit pattern, zero-extended.
    fn to_word(self) -> u64;
    /// The value whose bit pattern is the low end of `word`.
    fn from_word(word: u64) -> Self;
}

/// A scalar with bitwise logic: a boolean or an integer.
pub trait Bits:
    Scalar + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

/// An integer or a float. The methods are the native meaning of the operators of [`V`](crate::V).
#[allow(missing_docs)]
pub trait Number: Scalar {
    const ZERO: Self;
    const ONE: Self;
    const MIN: Self;
    const MAX: Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    fn negated(self) -> Self;
    /// Rust's `as`.
    fn cast<U: Number>(self) -> U;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
}

/// An integer, whose arithmetic wraps.
#[allow(missing_docs)]
pub trait Int: Number + Bits + Ord {
    const BITS: u32;
    const SIGNED: bool;
    type Unsigned: Int;
    fn remainder(self, other: Self) -> Self;
    fn times_high(self, other: Self) -> Self;
    fn shifted_left(self, by: u32) -> Self;
    fn shifted_right(self, by: u32) -> Self;
    fn leading_zero_bits(self) -> u32;
    fn one_bits(self) -> u32;
}

/// An IEEE 754 binary float.
#[allow(missing_docs)]
pub trait Float: Number {
    /// The one NaN that arithmetic returns.
    const NAN: Self;
    const INFINITY: Self;
    const FRACTION_BITS: u32;
    const BIAS: u32;
    type Word: Int;
    fn root(self) -> Self;
    fn truncated(self) -> Self;
    fn floored(self) -> Self;
    fn ceiled(self) -> Self;
    fn rounded_to_even(self) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;
}

/// Defines inlined one-line methods.
macro_rules! methods {
    ($(fn $name:ident $(<$U:ident: $bound:ident>)? ($($argument:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<$U: $bound>)? ($($argument)*) -> $result { $body }
    )*};
}

macro_rules! number {
    ($rust:ty, $through:ident, $($methods:tt)*) => {
        impl Number for $rust {
            const ZERO: Self = 0 as _;
            const ONE: Self = 1 as _;
            const MIN: Self = <$rust>::MIN;
            const MAX: Self = <$rust>::MAX;
            methods! {
                fn cast<U: Number>(self) -> U = U::$through(self as _);
                fn from_i64(value: i64) -> Self = value as _;
                fn from_u64(value: u64) -> Self = value as _;
                fn from_f32(value: f32) -> Self = value as _;
                fn from_f64(value: f64) -> Self = value as _;
                $($methods)*
            }
        }
    };
}

macro_rules! ints {
    ($($rust:ty: $tag:ident, $unsigned:ty, $double:ty, $through:ident;)*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$tag;
            methods! {
                fn to_word(self) -> u64 = self as $unsigned as u64;
                fn from_word(word: u64) -> Self = word as _;
            }
        }
        impl Bits for $rust {}
        number! { $rust, $through,
            fn plus(self, other: Self) -> Self = self.wrapping_add(other);
            fn minus(self, other: Self) -> Self = self.wrapping_sub(other);
            fn times(self, other: Self) -> Self = self.wrapping_mul(other);
            fn over(self, other: Self) -> Self = self.wrapping_div(other);
            fn negated(self) -> Self = self.wrapping_neg();
        }
        impl Int for $rust {
            const BITS: u32 = <$rust>::BITS;
            const SIGNED: bool = Type::$tag.is_signed();
            type Unsigned = $unsigned;
            methods! {
                fn remainder(self, other: Self) -> Self = self.wrapping_rem(other);
                fn times_high(self, other: Self) -> Self = ((self as $double * other as $double) >> Self::BITS) as _;
                fn shifted_left(self, by: u32) -> Self = self.wrapping_shl(by);
                fn shifted_right(self, by: u32) -> Self = self.wrapping_shr(by);
                fn leading_zero_bits(self) -> u32 = self.leading_zeros();
                fn one_bits(self) -> u32 = self.count_ones();
            }
        }
    )*};
}

ints! {
    i8: I8, u8, i16, from_i64;
    i16: I16, u16, i32, from_i64;
    i32: I32, u32, i64, from_i64;
    i64: I64, u64, i128, from_i64;
    u8: U8, u8, u16, from_u64;
    u16: U16, u16, u32, from_u64;
    u32: U32, u32, u64, from_u64;
    u64: U64, u64, u128, from_u64;
}

macro_rules! floats {
    ($($rust:ty: $tag:ident, $word:ty, $nan:literal, $through:ident;)*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$tag;
            methods! {
                fn to_word(self) -> u64 = self.to_bits() as u64;
                fn from_word(word: u64) -> Self = Self::from_bits(word as _);
            }
        }
        number! { $rust, $through,
            fn plus(self, other: Self) -> Self = self + other;
            fn minus(self, other: Self) -> Self = self - other;
            fn times(self, other: Self) -> Self = self * other;
            fn over(self, other: Self) -> Self = self / other;
            fn negated(self) -> Self = -self;
        }
        impl Float for $rust {
            const NAN: Self = Self::from_bits($nan);
            const INFINITY: Self = <$rust>::INFINITY;
            const FRACTION_BITS: u32 = <$rust>::MANTISSA_DIGITS - 1;
            const BIAS: u32 = <$rust>::MAX_EXP as u32 - 1;
            type Word = $word;
            methods! {
                fn root(self) -> Self = self.sqrt();
                fn truncated(self) -> Self = self.trunc();
                fn floored(self) -> Self = self.floor();
                fn ceiled(self) -> Self = self.ceil();
                fn rounded_to_even(self) -> Self = self.round_ties_even();
                fn fused(self, factor: Self, addend: Self) -> Self = self.mul_add(factor, addend);
            }
        }
    )*};
}

floats! {
    f32: F32, u32, 0x7fc0_0000, from_f32;
    f64: F64, u64, 0x7ff8_0000_0000_0000, from_f64;
}

impl Scalar for bool {
    const TYPE: Type = Type::Bool;
    methods! {
        fn to_word(self) -> u64 = self as u64;
        fn from_word(word: u64) -> Self = word & 1 != 0;
    }
}

impl Bits for bool {}
