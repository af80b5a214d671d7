//! Small row functions that many operators need.

use twinarrow_ir::{Machine, V, Wide};

/// 2^64 over the golden ratio.
pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// `a < b`
#[inline(always)]
pub fn is_below<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, bool> {
    a.lt(b)
}

/// `a - b`, which wraps.
#[inline(always)]
pub fn difference<M: Machine>(a: V<M, u64>, b: V<M, u64>) -> V<M, u64> {
    a - b
}

/// `row + 1`
#[inline(always)]
pub fn successor<M: Machine>(row: V<M, u64>) -> V<M, u64> {
    row + 1
}

/// The double of the same value.
#[inline(always)]
pub fn to_double<M: Machine>(value: V<M, f32>) -> V<M, f64> {
    value.cast()
}

/// A number of 256 bits, negated where `condition` holds.
#[inline(always)]
pub fn negated_if<M: Machine>(condition: V<M, bool>, low: Wide<M>, high: Wide<M>) -> (Wide<M>, Wide<M>) {
    let borrow = Wide::from_u64((low.low | low.high).ne(0).count());
    (low.negated_if(condition), Wide::select(condition, -high - borrow, high))
}
