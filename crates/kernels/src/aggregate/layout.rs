//! Where accumulators lie in a group's record of 32-bit words.
//!
//! A sum is a run of signed limbs, each worth 2^32 times the one before. Limbs that may be negative carry only when
//! they overflow, not whenever the total changes sign, so most additions end after the digits that they bring.

use std::ops::Range;

use smallvec::SmallVec;

use super::accumulator::Accumulator;

/// From this many rows, sums need a second limb of headroom and row numbers may need a second word.
pub const MANY_ROWS: u64 = 1 << 30;

/// The limbs in which the terms of a float sum may start.
pub type Window = Range<u32>;

/// The window for all doubles or their squares.
pub fn full_window(squared: bool) -> Window {
    if squared { 0..130 } else { 0..64 }
}

/// The smallest window that holds both. An empty one holds nothing.
pub fn hull(a: &Window, b: &Window) -> Window {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// An accumulator's words. A float sum has one more after them for its flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    pub at: u32,
    pub len: u32,
    /// The limb of the whole number that a sum's first word is.
    pub first_limb: u32,
    /// How many of a float sum's limbs a term may start in.
    pub starts: u32,
}

impl Field {
    pub fn end(self) -> u32 {
        self.at + self.len
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// One for each accumulator.
    pub fields: SmallVec<[Field; 4]>,
    /// One for each [`Extra`].
    pub extras: SmallVec<[Field; 4]>,
    /// The words that belong to 64-bit cells, which come first to be aligned.
    pub double_words: u32,
    pub words: u32,
    /// That of its [`Room`].
    pub headroom: u32,
}

/// How much room a run needs.
#[derive(Clone, Copy)]
pub struct Room {
    /// Limbs above the highest that one term touches.
    pub headroom: u32,
    /// Words in a row number.
    pub row_words: u32,
}

impl Layout {
    /// `windows` has an entry for each accumulator, which only float sums use.
    pub fn new(accumulators: &[Accumulator], windows: &[Window], room: Room, extras: &[Extra]) -> Self {
        let Room { headroom, row_words } = room;
        let words = |len| Field { len, ..Field::default() };
        let describe = |(accumulator, window): (&Accumulator, &Window)| match accumulator {
            Accumulator::Count(_) => (words(headroom), false, 0),
            Accumulator::Sum(terms) => {
                (words(terms.iter().map(|term| term.limb).max().unwrap_or(0) + 2 + headroom), false, 0)
            }
            Accumulator::FloatSum { .. } => {
                let starts = window.len() as u32;
                (Field { first_limb: window.start, starts, ..words(starts + 2 + headroom) }, false, 1)
            }
            Accumulator::Max { narrow, .. } => (words(2 - u32::from(*narrow)), !narrow, 0),
            Accumulator::Best { .. } => (words(row_words), row_words == 2, 0),
        };
        let extra = |extra: &Extra| match *extra {
            Extra::Row => (words(row_words), row_words == 2, 0),
            Extra::Words(len) => (words(len), false, 0),
        };
        let mut parts: SmallVec<[(Field, bool, u32); 8]> =
            accumulators.iter().zip(windows).map(describe).chain(extras.iter().map(extra)).collect();
        let [double_words, words] = [true, false].map({
            let mut next = 0;
            let parts = &mut parts;
            move |doubles| {
                for (field, _, flags) in parts.iter_mut().filter(|(_, is_double, _)| *is_double == doubles) {
                    field.at = next;
                    next += field.len + *flags;
                }
                next
            }
        });
        let mut fields = parts.iter().map(|&(field, ..)| field);
        Self {
            fields: fields.by_ref().take(accumulators.len()).collect(),
            extras: fields.collect(),
            double_words,
            headroom,
            words: if double_words > 0 { words.next_multiple_of(2) } else { words.max(1) },
        }
    }
}

/// Part of a record that is no accumulator.
#[derive(Clone, Copy)]
pub enum Extra {
    Row,
    Words(u32),
}
