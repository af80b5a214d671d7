//! The best of values that are too large for a word.

use twinarrow_ir::{Native, V};

use super::batch::Batch;
use super::texts::bytes;
use crate::aggregate::accumulator::beats;
use crate::cpu::bits::Bits;
use crate::program::{Form, Lane};

/// The best value so far, as the words of its lanes.
#[derive(Default)]
pub struct Champion {
    pub words: Option<[u64; 4]>,
    /// A string's own copy.
    bytes: Vec<u8>,
}

impl Champion {
    /// # Safety
    /// The words of a string must be those of one that is still there.
    #[inline(always)]
    unsafe fn face(&mut self, value: Form, greatest: bool, mut words: [u64; 4]) {
        let loses = |own: [u64; 4]| beats::<Native>(value, greatest, &words.map(V::lit), &own.map(V::lit)).get();
        if self.words.is_none_or(loses) {
            if matches!(value, Form::Text(_)) {
                // SAFETY: the caller's promise.
                unsafe { bytes([words[0], words[1]]) }.clone_into(&mut self.bytes);
                words[0] = self.bytes.as_ptr() as u64;
            }
            self.words = Some(words);
        }
    }

    pub fn absorb(&mut self, value: Form, greatest: bool, other: &Self) {
        // SAFETY: a champion has its own bytes.
        other.words.into_iter().for_each(|words| unsafe { self.face(value, greatest, words) });
    }
}

/// Has each candidate row face the champion of its `cell`.
pub fn compete(
    champions: &mut [Champion],
    batch: &impl Batch,
    value: Form,
    candidate: Lane,
    greatest: bool,
    cell: impl Fn(usize) -> usize,
) {
    let lanes = value.lanes();
    let lanes: [_; 4] = std::array::from_fn(|lane| batch.words(lanes[lane.min(lanes.len() - 1)]));
    // SAFETY: a string is of the batch.
    let face = |row| unsafe { champions[cell(row)].face(value, greatest, lanes.map(|lane: &[u64]| lane[row])) };
    Bits { words: &batch.bits(candidate), len: batch.len() }.for_each_set(face);
}
