//! Numbers a field's values from zero in the direction of its key, with null and NaN beyond their ends.

use twinarrow_ir::{Machine, V};

use super::fields::KeyLanes;
use super::keys::Order;
use super::range::Range;
use crate::program::{Builder, Lane, RowFunction};
use crate::row;

/// Null and NaN lie about `2^-GAP_BITS` of the range away from the values. So the first digits of a sort set them
/// apart, and the many rows that tie there are in order at once.
const GAP_BITS: u32 = 9;
/// Fewer codes than this are told apart by the first digits in any case.
const GAPLESS: u64 = 1 << 20;

pub struct Coding {
    flip: u64,
    origin: u64,
    shift: u32,
    first_value: u64,
    null: Option<u64>,
    nan: Option<u64>,
    last: u64,
}

impl Coding {
    /// For a key's first field, unless its codes would not fit a word.
    pub fn first(range: Range, order: Order, key: &KeyLanes) -> Option<Self> {
        let (has_nulls, has_nans, steps) = (key.valid != Lane::TRUE, key.has_nans(), range.steps());
        let extra_codes = u64::from(has_nulls) + u64::from(has_nans);
        let room = (u64::MAX - steps).checked_div(extra_codes).unwrap_or(u64::MAX);
        let gap = room.min(if steps < GAPLESS { 1 } else { steps >> GAP_BITS });
        let first_value = gap * (u64::from(has_nulls && order.nulls_first) + u64::from(has_nans && order.nans_first()));
        let last = steps + gap * extra_codes;
        let null = has_nulls.then_some(if order.nulls_first { 0 } else { last });
        let nan = has_nans.then(|| if order.nans_first() { first_value - gap } else { first_value + steps + gap });
        (gap > 0).then_some(Self { first_value, null, nan, last, ..Self::later(range, order) })
    }

    /// For a field after the first, in which absent rows all tie.
    pub fn later(range: Range, order: Order) -> Self {
        let (flip, origin) = if order.descending { (u64::MAX, !range.greatest) } else { (0, range.least) };
        Self { flip, origin, shift: range.shift, first_value: 0, null: None, nan: None, last: range.steps() }
    }

    /// How many bits its codes have. None if all rows get the same.
    pub fn bits(&self) -> u32 {
        u64::BITS - self.last.leading_zeros()
    }

    /// The codes of a field of `key`.
    pub fn encode(&self, builder: &mut Builder, word: Lane, key: &KeyLanes) -> Lane {
        // Most fields need less than the whole formula, and on the CPU each term is a pass over a tile.
        let code = match (self.shift, self.flip, self.first_value.wrapping_sub(self.origin)) {
            (0, 0, 0) => word,
            (0, flip, offset) => {
                let arguments = [word, builder.literal(flip), builder.literal(offset)];
                builder.map(row!(encode_unshifted), &arguments)
            }
            _ => self.convert(builder, row!(encode), word),
        };
        let mut absent = builder.literal(self.null.unwrap_or(0));
        if let Some(nan) = self.nan {
            let nan = builder.literal(nan);
            absent = builder.select(key.valid, nan, absent);
        }
        builder.select(key.present, code, absent)
    }

    /// The field that has these codes, the rows that are NaN, and those that are valid.
    pub fn decode(&self, builder: &mut Builder, code: Lane) -> [Lane; 3] {
        let [is_nan, is_null] = [self.nan, self.null].map(|special| {
            special.map_or(Lane::FALSE, |special| {
                let special = builder.literal(special);
                builder.map(row!(is_code), &[code, special])
            })
        });
        [self.convert(builder, row!(decode), code), is_nan, builder.not(is_null)]
    }

    fn convert(&self, builder: &mut Builder, function: RowFunction, lane: Lane) -> Lane {
        let [flip, origin, first_value] = [self.flip, self.origin, self.first_value].map(|word| builder.literal(word));
        let shift = builder.literal(self.shift);
        builder.map(function, &[lane, flip, origin, shift, first_value])
    }
}

#[inline(always)]
fn encode<M: Machine>(
    word: V<M, u64>,
    (flip, origin): (V<M, u64>, V<M, u64>),
    shift: V<M, u32>,
    first_value: V<M, u64>,
) -> V<M, u64> {
    (((word ^ flip) - origin) >> shift) + first_value
}

#[inline(always)]
fn encode_unshifted<M: Machine>(word: V<M, u64>, flip: V<M, u64>, offset: V<M, u64>) -> V<M, u64> {
    (word ^ flip) + offset
}

#[inline(always)]
fn decode<M: Machine>(
    code: V<M, u64>,
    (flip, origin): (V<M, u64>, V<M, u64>),
    shift: V<M, u32>,
    first_value: V<M, u64>,
) -> V<M, u64> {
    (((code - first_value) << shift) + origin) ^ flip
}

#[inline(always)]
fn is_code<M: Machine>(code: V<M, u64>, special: V<M, u64>) -> V<M, bool> {
    code.eq(special)
}
