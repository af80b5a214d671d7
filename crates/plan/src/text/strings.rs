//! The strings of a column, copied out of the text that holds them.

use arrow_array::StringArray;
use arrow_buffer::{NullBuffer, OffsetBuffer};

use super::bits::{bits, block};
use crate::scan::{SHORT_BYTES, append_start};

/// They come from one part, so they take less than 2 GiB.
pub(super) struct Strings {
    offsets: Vec<i32>,
    bytes: Vec<u8>,
}

impl Strings {
    pub fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { offsets, bytes: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn push(&mut self, value: &str) {
        self.push_start(value, value.len());
    }

    /// Adds the first `len` bytes of some text.
    #[inline(always)]
    pub fn push_start(&mut self, text: &str, len: usize) {
        assert!(text.is_char_boundary(len));
        self.reserve(len);
        append_start(&mut self.bytes, text.as_bytes(), len);
        self.offsets.push(self.bytes.len() as i32);
    }

    /// Adds the first `len` bytes of some text, with one ASCII `quote` for each pair of them.
    #[inline]
    pub fn push_undoubled(&mut self, text: &str, len: usize, quote: u8) {
        const STEP: usize = 32;
        assert!(text.is_char_boundary(len) && quote.is_ascii());
        self.reserve(len);
        let mut next = 0;
        while next < len {
            let block = block::<STEP>(&text.as_bytes()[next..]);
            let (found, left) = (bits(&block, |byte| byte == quote).trailing_zeros() as usize, STEP.min(len - next));
            let (taken, end) = (left.min(found + 1), self.bytes.len());
            self.bytes.extend_from_slice(&block);
            self.bytes.truncate(end + taken);
            next += taken;
            next += usize::from(found < left && text.as_bytes().get(next) == Some(&quote));
        }
        self.offsets.push(self.bytes.len() as i32);
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) {
        if self.bytes.capacity() - self.bytes.len() < len + SHORT_BYTES {
            self.grow(len + SHORT_BYTES);
        }
    }

    /// Once there are some rows, they tell how much room the rest need.
    #[cold]
    fn grow(&mut self, needed: usize) {
        let (rows, bytes) = (self.offsets.len(), self.bytes.len());
        let expected = if rows < 64 { bytes + 1024 } else { bytes * (self.offsets.capacity() - rows) / rows };
        self.bytes.reserve_exact(needed + (expected + expected / 16).min(1 << 20).max(bytes / 8));
    }

    pub fn finish(mut self, nulls: Option<NullBuffer>) -> StringArray {
        self.bytes.shrink_to_fit();
        // SAFETY: the offsets ascend from zero, and each string is whole characters of a `str`, less some ASCII ones.
        unsafe {
            StringArray::new_unchecked(OffsetBuffer::new_unchecked(self.offsets.into()), self.bytes.into(), nulls)
        }
    }
}
