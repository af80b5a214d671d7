//! Compares keys within a row program.

use twinarrow_ir::{Machine, Text, V};

use super::pack::Slot;
use crate::program::{Builder, Lane};
use crate::row;

/// Whether `slots` come before `others`, which stand for their lanes. Where all are equal it is `on_tie`.
pub fn precedes(builder: &mut Builder, slots: &[Slot], mut others: &[Lane], on_tie: Lane) -> Lane {
    slots.iter().rev().fold(on_tie, |on_tie, slot| {
        let (own, other);
        (own, (others, other)) = (slot.lanes(), others.split_at(others.len() - slot.lanes().len()));
        let (function, left, right) = match slot {
            Slot::Word { .. } => (row!(word_precedes), own, other),
            Slot::Text { descending: false, .. } => (row!(text_precedes), own, other),
            Slot::Text { descending: true, .. } => (row!(text_precedes), other, own),
        };
        builder.map(function, &[left, right, &[on_tie]].concat())
    })
}

#[inline(always)]
fn word_precedes<M: Machine>(left: V<M, u64>, right: V<M, u64>, on_tie: V<M, bool>) -> V<M, bool> {
    left.lt(right) | (left.eq(right) & on_tie)
}

#[inline(always)]
fn text_precedes<M: Machine>(left: Text<M>, right: Text<M>, on_tie: V<M, bool>) -> V<M, bool> {
    on_tie.choose(|| !right.lt(left), || left.lt(right))
}
