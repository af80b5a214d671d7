//! Binary search, unrolled into a row program so that the loads of many needles overlap.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, V};

use super::FloatOrder;
use super::compare::precedes;
use super::fields::KeyLanes;
use super::keys::refuse_unordered;
use super::pack::Slot;
use crate::program::{Builder, Lane, Source, Vector};
use crate::{Projection, row};

const NEEDLES: usize = 0;
const SORTED: usize = 1;
/// The number of steps is a multiple of this, so that one kernel serves many lengths.
const STEPS_TOGETHER: u32 = 4;

/// For each needle, how many of `sorted` come before it, or with `past_ties` do not come after it. Null stays null.
///
/// Both hold values of one type, on one device. `sorted` ascends, with its nulls at one end and its NaNs beside them.
pub fn search_sorted(sorted: &Column, needles: &Column, past_ties: bool) -> Result<Column> {
    refuse_unordered(sorted)?;
    let steps = (usize::BITS - sorted.len().leading_zeros()).next_multiple_of(STEPS_TOGETHER);
    Ok(Projection::apply(&(steps, past_ties), &[needles.clone(), sorted.clone()], needles.len(), search)?.remove(0))
}

fn search(&(steps, past_ties): &(u32, bool), builder: &mut Builder) -> Vec<Vector> {
    let read = |builder: &mut Builder, input, index| KeyLanes::read(builder, input, index, FloatOrder::default());
    let (needle, len) = (read(builder, NEEDLES, None), builder.length(Source::Input(SORTED)));
    let needle_lanes: Vec<Lane> = slots(&needle).iter().flat_map(Slot::lanes).copied().collect();
    let (mut count, on_tie) = (builder.constant(0u64), builder.constant(past_ties));

    let minus_one = builder.constant(u64::MAX);
    let last = builder.apply::<3>(row!(probe), &[len, minus_one, len])[1];
    let [first, last] = [count, last].map(|index| read(builder, SORTED, Some(index)));
    let (nulls_first, nans_first) =
        (builder.and_not(last.valid, first.valid), builder.and_not(last.present, first.present));
    let absent_first = builder.or(nulls_first, nans_first);
    let absent_last = builder.not(absent_first);

    for step in (0..steps).rev() {
        let stride = builder.constant((1u64 << step) - 1);
        let [is_within, index, further] = builder.apply(row!(probe), &[count, stride, len]);
        let value = read(builder, SORTED, Some(index));
        let is_less = precedes(builder, &slots(&value), &needle_lanes, on_tie);
        let value_is_before = builder.select(needle.present, is_less, absent_last);
        let nan_is_before = builder.select(needle.present, absent_first, on_tie);
        let absent_is_before = builder.select(value.valid, nan_is_before, absent_first);
        let is_before = builder.select(value.present, value_is_before, absent_is_before);
        let advances = builder.and(is_within, is_before);
        count = builder.select(advances, further, count);
    }
    vec![Vector::plain(DataType::UInt64, count, needle.valid)]
}

fn slots(key: &KeyLanes) -> Vec<Slot> {
    match key.text {
        Some(text) => vec![Slot::Text { text, input: SORTED, descending: false }],
        None => key.fields.iter().map(|field| Slot::Word { word: field.word, bits: 64 }).collect(),
    }
}

/// Whether there is a row `stride` after `start`, its number, and the next.
#[inline(always)]
fn probe<M: Machine>(start: V<M, u64>, stride: V<M, u64>, len: V<M, u64>) -> (V<M, bool>, V<M, u64>, V<M, u64>) {
    let index = start + stride;
    (index.lt(len), index, index + 1)
}
