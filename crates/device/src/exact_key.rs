//! Cache keys that never collide.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use smallvec::SmallVec;

/// Keeps every byte that is hashed into it, so a cache can look up borrowed values and clone nothing.
#[derive(Default)]
pub struct ExactKey(SmallVec<[u8; 512]>);

impl ExactKey {
    /// All that has been written.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Hasher for ExactKey {
    /// Inlined, so that the many writes of one integer are one store each.
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let len = self.0.len();
        if self.0.capacity() - len < bytes.len() {
            self.0.reserve(bytes.len());
        }
        // SAFETY: there is room for the bytes.
        unsafe {
            self.0.as_mut_ptr().add(len).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.0.set_len(len + bytes.len());
        }
    }

    fn finish(&self) -> u64 {
        FixedState::default().hash_one(self.bytes())
    }
}
