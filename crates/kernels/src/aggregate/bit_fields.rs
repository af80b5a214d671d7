//! Packs the lanes of a row into as few words as they need.

use twinarrow_ir::Type;

use crate::program::Lane;

/// Where `bits` bits of a lane, from bit `from` up, lie in a row.
#[derive(Clone, Copy, Hash)]
pub struct BitField {
    pub lane: Lane,
    pub from: u32,
    pub bits: u32,
    pub word: usize,
    pub shift: u32,
}

#[derive(Hash)]
pub struct BitFields {
    /// In the order of their lanes. A lane that is wider than a word has several.
    pub fields: Vec<BitField>,
    pub words: usize,
}

impl BitFields {
    /// Each lane comes with the number of its low bits that are ever set, if that is fewer than it has.
    pub fn new(lanes: impl Iterator<Item = (Lane, u32)>, word_bits: u32) -> Self {
        let (mut fields, mut used) = (Vec::<BitField>::new(), Vec::<u32>::new());
        for (lane, bits) in lanes {
            if fields.iter().any(|field| field.lane.id == lane.id) {
                continue;
            }
            let all = bits.clamp(1, if lane.element == Type::Bool { 1 } else { 8 * lane.element.bytes() as u32 });
            for from in (0..all).step_by(word_bits as usize) {
                let bits = word_bits.min(all - from);
                let word = used.iter().position(|used| used + bits <= word_bits).unwrap_or(used.len());
                used.resize(used.len().max(word + 1), 0);
                fields.push(BitField { lane, from, bits, word, shift: used[word] });
                used[word] += bits;
            }
        }
        Self { fields, words: used.len() }
    }
}
