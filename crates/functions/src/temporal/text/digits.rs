//! Row logic that spells the fields of a time as little-endian words of text, padded with zeros.

use twinarrow_ir::{Machine, V};

use crate::numeral::figures::{spread, spread_pairs};
use crate::temporal::integers::split;
use crate::temporal::moment::hour_minute_second;

/// Two numbers below 100 as four digits.
#[inline(always)]
fn two_pairs<M: Machine>(first: V<M, u32>, second: V<M, u32>) -> V<M, u32> {
    spread_pairs(first, second) | 0x3030_3030
}

#[inline(always)]
fn joined<M: Machine>(first: V<M, u32>, second: V<M, u32>) -> V<M, u64> {
    first.cast::<u64>() | (second.cast::<u64>() << 32)
}

/// A number below 10^8 with at least `width` digits. Zero has none of its own.
#[inline(always)]
fn padded<M: Machine>(value: V<M, u32>, width: V<M, u32>) -> V<M, u64> {
    let digits = spread(value) | 0x3030_3030_3030_3030;
    let mut count = V::lit(0);
    for power in [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000] {
        count = count + value.ge(power).count::<u32>();
    }
    let spare = (V::lit(8) - count.max(width.min(8))) * 4;
    digits >> spare >> spare
}

#[inline(always)]
fn signed<M: Machine>(negative: V<M, bool>, digits: V<M, u64>) -> V<M, u64> {
    negative.select((digits << 8) | u64::from(b'-'), digits)
}

/// A number of up to 7 digits, with at least `width`.
#[inline(always)]
pub(super) fn short_number<M: Machine>(value: V<M, i64>, width: V<M, u32>) -> V<M, u64> {
    let value = value.cast::<i32>();
    signed(value.lt(0), padded(value.max(-value).cast(), width))
}

/// A number of up to 15 digits, with at least `width`: its sign and leading digits, and then its last eight.
#[inline(always)]
pub(super) fn long_number<M: Machine>(value: V<M, i64>, width: V<M, u32>) -> (V<M, u64>, V<M, u64>) {
    let (high, low) = split::<M, 100_000_000>(value.max(-value));
    let head = padded(high.cast(), width.max(8) - 8);
    (signed(value.lt(0), head), padded(low.cast(), high.eq(0).select(width, 8)))
}

/// The month, the day, and the day again with a space for a leading zero.
#[inline(always)]
pub(super) fn month_and_day<M: Machine>(month: V<M, i64>, day: V<M, i64>) -> V<M, u64> {
    let digits = two_pairs(month.cast(), day.cast());
    joined(digits, (digits >> 16) ^ day.lt(10).select(u32::from(b'0' ^ b' '), 0))
}

/// The hour, the minute, the second, and the hour on a clock of twelve.
#[inline(always)]
pub(super) fn clock<M: Machine>(second_of_day: V<M, u32>) -> V<M, u64> {
    let (hour, minute, second) = hour_minute_second(second_of_day);
    let of_twelve = hour.eq(0).select(12, hour.gt(12).select(hour - 12, hour));
    joined(two_pairs(hour, minute), two_pairs(second, of_twelve))
}

/// An offset's sign, hours and minutes.
#[inline(always)]
pub(super) fn offset<M: Machine>(seconds: V<M, i64>) -> V<M, u64> {
    let (hours, minutes, _) = hour_minute_second(seconds.max(-seconds).cast());
    (two_pairs(hours, minutes).cast::<u64>() << 8) | seconds.lt(0).select(u64::from(b'-'), u64::from(b'+'))
}
