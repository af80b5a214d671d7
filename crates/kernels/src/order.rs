//! Row logic about order: words that compare as numbers do, and binary search.

use twinarrow_ir::kernel::Unary;
use twinarrow_ir::{Int, Machine, Number, Scalar, V, Var, repeat_while, with_width};

/// A word that compares as `value` does, in as many low bits as `T` has.
///
/// Floats take IEEE 754's total order: `-0.0` is below `0.0`, and a NaN lies beyond the infinity of its sign.
#[inline(always)]
pub fn ordered<M: Machine, T: Number>(value: V<M, T>) -> V<M, u64> {
    let bits = with_width!(T::TYPE, U => reinterpret::<M, T, U>(value).cast::<u64>());
    bits ^ flipped::<M, T>(bits.ge(top_bit::<T>()))
}

/// The inverse of [`ordered`].
#[inline(always)]
pub fn from_ordered<M: Machine, T: Number>(word: V<M, u64>) -> V<M, T> {
    let bits = word ^ flipped::<M, T>(word.lt(top_bit::<T>()));
    with_width!(T::TYPE, U => reinterpret::<M, U, T>(bits.cast()))
}

const fn top_bit<T>() -> u64 {
    1 << (8 * size_of::<T>() - 1)
}

/// The bits in which a value and its ordered word differ.
#[inline(always)]
fn flipped<M: Machine, T: Number>(negative: V<M, bool>) -> V<M, u64> {
    let sign = top_bit::<T>();
    if T::TYPE.is_float() {
        negative.select(sign | (sign - 1), sign)
    } else {
        V::lit(if T::TYPE.is_signed() { sign } else { 0 })
    }
}

/// [`V::bits`] without its check of sizes, which would also reject the arms that `with_width!` does not take.
#[inline(always)]
fn reinterpret<M: Machine, T: Scalar, U: Scalar>(value: V<M, T>) -> V<M, U> {
    V(M::unary::<T, U>(Unary::Reinterpret, value.0, |value| U::from_word(value.to_word())))
}

/// The first index in `start..end` that is not `before`, or else `end`. Those that are must come first.
#[inline(always)]
pub fn partition_point<M: Machine>(
    start: V<M, u64>,
    end: V<M, u64>,
    before: impl Fn(V<M, u64>) -> V<M, bool>,
) -> V<M, u64> {
    bisect(start, end, before)
}

/// [`partition_point`] among indices of any width.
#[inline(always)]
pub fn bisect<M: Machine, T: Int>(start: V<M, T>, end: V<M, T>, before: impl Fn(V<M, T>) -> V<M, bool>) -> V<M, T> {
    let (low, high) = (Var::new(start), Var::new(end));
    repeat_while(
        || low.get().lt(high.get()),
        || {
            let middle = (low.get() + high.get()) >> 1;
            before(middle).branch(|| low.set(middle + T::ONE), || high.set(middle));
        },
    );
    low.get()
}
