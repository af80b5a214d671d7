//! Strings as the two words of their lanes.

use super::batch::Batch;
use crate::aggregate::keys::TAILED_TEXT;
use crate::aggregate::plan::Reduction;

/// Whether any key has a string that is too long for its words to spell.
#[inline(always)]
pub fn is_any_hashed(reduction: &Reduction, batch: &impl Batch) -> bool {
    let bits = |&word| batch.words(word).iter().fold(0, |any, word| any | word);
    reduction.text_words.iter().any(|word| bits(word) >> 56 > TAILED_TEXT)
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

/// Whether two texts with the same key word are the same.
///
/// # Safety
/// As for [`bytes`].
#[inline(always)]
pub unsafe fn same_text(a: [u64; 2], b: [u64; 2]) -> bool {
    // SAFETY: the caller's promise.
    a[1] <= TAILED_TEXT || unsafe { bytes(a) == bytes(b) }
}

/// Copies of strings, which stay where they are. A stream's own are gone after each batch.
#[derive(Default)]
pub struct Copies(Vec<Vec<u8>>);

impl Copies {
    /// The address of a copy.
    ///
    /// # Safety
    /// As for [`bytes`].
    #[inline]
    pub unsafe fn keep(&mut self, text: [u64; 2]) -> u64 {
        // SAFETY: the caller's promise.
        let bytes = unsafe { bytes(text) };
        self.push(bytes, bytes.len())
    }

    /// A copy of a key's string. A short one is spelt by its word and tail, and `text` is then not read.
    ///
    /// # Safety
    /// As for [`bytes`], if it is long.
    #[inline]
    pub unsafe fn keep_key(&mut self, [word, tail]: [u64; 2], text: [u64; 2]) -> [u64; 2] {
        let len = word >> 56;
        if len > TAILED_TEXT {
            // SAFETY: the caller's promise.
            return [unsafe { self.keep(text) }, text[1]];
        }
        let spelt = u128::from(word << 8 >> 8) | u128::from(tail) << 56;
        [self.push(&spelt.to_le_bytes(), len as usize), len]
    }

    /// Keeps the first `len` of the bytes.
    #[inline(always)]
    fn push(&mut self, bytes: &[u8], len: usize) -> u64 {
        const LARGEST_BLOCK: usize = 1 << 20;
        if self.0.last().is_none_or(|block| block.capacity() - block.len() < bytes.len()) {
            let next = self.0.last().map_or(1024, |block| (block.capacity() * 2).min(LARGEST_BLOCK));
            self.0.push(Vec::with_capacity(next.max(bytes.len())));
        }
        let block = self.0.last_mut().expect("there is a block with room");
        let (address, end) = (block.as_ptr_range().end as u64, block.len() + len);
        block.extend_from_slice(bytes);
        block.truncate(end);
        address
    }
}
