//! Remembers prepared operators, so that a small call skips straight to running.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use smallvec::SmallVec;
use twinarrow_device::Result;

/// Entries kept before starting afresh. Preparing again takes microseconds: compiled kernels are cached apart.
const CAPACITY: usize = 4096;

/// A bounded cache whose keys are the bytes that a value hashes, so that looking one up clones nothing.
pub struct Memo<T>(LazyLock<RwLock<Entries<T>>>);

type Entries<T> = HashMap<Box<[u8]>, Arc<T>>;

impl<T> Memo<T> {
    /// An empty cache, for a `static`.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(LazyLock::new(RwLock::default))
    }

    /// What `prepare` returned for this key. The key's `Hash` must write all that `prepare` depends on.
    pub fn get(&self, key: &impl Hash, prepare: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut bytes = KeyBytes(SmallVec::new());
        key.hash(&mut bytes);
        if let Some(known) = self.0.read().get(&bytes.0[..]) {
            return Ok(known.clone());
        }
        let prepared = Arc::new(prepare()?);
        let mut entries = self.0.write();
        if entries.len() == CAPACITY {
            entries.clear();
        }
        entries.insert(bytes.0[..].into(), prepared.clone());
        Ok(prepared)
    }
}

struct KeyBytes(SmallVec<[u8; 512]>);

impl Hasher for KeyBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}
