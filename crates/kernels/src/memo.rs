//! Remembers prepared operators, so that a small call skips straight to running.

use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::RwLock;
use twinarrow_device::{ExactKey, Result};

/// Entries kept before starting afresh. Preparing again takes microseconds: compiled kernels are cached apart.
const CAPACITY: usize = 4096;

/// The same for the bytes of keys. A large key, such as one with a set of values, comes with a large entry.
const KEY_BYTES: usize = 32 << 20;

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
        let mut exact = ExactKey::default();
        key.hash(&mut exact);
        if let Some(known) = self.0.read().get(exact.bytes()) {
            return Ok(known.clone());
        }
        let prepared = Arc::new(prepare()?);
        let mut entries = self.0.write();
        let is_large = exact.bytes().len() > KEY_BYTES / CAPACITY;
        if entries.len() == CAPACITY || is_large && entries.keys().map(|key| key.len()).sum::<usize>() > KEY_BYTES {
            entries.clear();
        }
        entries.insert(exact.bytes().into(), prepared.clone());
        Ok(prepared)
    }
}
