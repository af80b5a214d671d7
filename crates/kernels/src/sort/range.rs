//! What the values of a key's fields really span.

use super::fields::{Field, KeyLanes};

/// The words of a field, in the rows where its key is present.
#[derive(Clone, Copy)]
pub struct Range {
    pub least: u64,
    pub greatest: u64,
    /// The low bits that are zero in all of them.
    pub shift: u32,
}

impl Range {
    pub const CONSTANT: Self = Self { least: 0, greatest: 0, shift: 0 };

    /// The distance between its ends, in units of its lowest bit.
    pub fn steps(self) -> u64 {
        (self.greatest - self.least) >> self.shift
    }
}

/// For each field of each key, the range that its type allows.
pub fn widest(keys: &[KeyLanes]) -> Vec<Vec<Range>> {
    let range = |field: &Field| Range { greatest: u64::MAX >> (64 - field.bits), ..Range::CONSTANT };
    keys.iter().map(|key| key.fields.iter().map(range).collect()).collect()
}
