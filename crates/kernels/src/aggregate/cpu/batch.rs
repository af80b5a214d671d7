//! Rows for a partial aggregate: a tile fresh from the program, or rows that were set aside.

use crate::cpu::lookahead::Trickle;
use crate::cpu::{TILE, Tile};
use crate::program::Lane;

/// At most a tile of rows, in ascending order.
pub trait Batch {
    fn len(&self) -> usize;
    /// A lane of 8 bytes a row.
    fn words(&self, lane: Lane) -> &[u64];
    /// A boolean lane.
    fn bits(&self, lane: Lane) -> [u64; TILE / 64];
    /// One row of any lane.
    fn word(&self, lane: Lane, index: usize) -> u64;
    /// The number of a row in the whole input.
    fn row(&self, index: usize) -> u64;
    /// Memory to fetch while looping over the rows.
    fn trickle(&self) -> Trickle {
        Trickle::idle()
    }
}

impl Batch for Tile<'_> {
    fn len(&self) -> usize {
        self.len()
    }

    fn words(&self, lane: Lane) -> &[u64] {
        self.values(lane)
    }

    fn bits(&self, lane: Lane) -> [u64; TILE / 64] {
        self.bits(lane).words.try_into().expect("a register has a tile of bits")
    }

    fn word(&self, lane: Lane, index: usize) -> u64 {
        self.word(lane, index)
    }

    fn row(&self, index: usize) -> u64 {
        self.row(index)
    }

    fn trickle(&self) -> Trickle {
        self.trickle()
    }
}

/// The bytes of the text with these words.
///
/// # Safety
/// They must be those of a text whose bytes are still there.
#[inline(always)]
pub unsafe fn bytes<'a>([address, len]: [u64; 2]) -> &'a [u8] {
    // SAFETY: the caller's promise. An empty text may have any address.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) } }
}

/// Copies of strings, which stay where they are. A stream's own are gone after each batch.
#[derive(Default)]
pub struct Arena(Vec<Vec<u8>>);

impl Arena {
    /// The address of a copy.
    ///
    /// # Safety
    /// As for [`bytes`].
    pub unsafe fn keep(&mut self, text: [u64; 2]) -> u64 {
        const LARGEST_BLOCK: usize = 1 << 20;
        // SAFETY: the caller's promise.
        let bytes = unsafe { bytes(text) };
        if self.0.last().is_none_or(|block| block.capacity() - block.len() < bytes.len()) {
            let next = self.0.last().map_or(1024, |block| (block.capacity() * 2).min(LARGEST_BLOCK));
            self.0.push(Vec::with_capacity(next.max(bytes.len())));
        }
        let block = self.0.last_mut().expect("there is a block with room");
        let address = block.as_ptr_range().end as u64;
        block.extend_from_slice(bytes);
        address
    }
}
