//! A hash table from key words to ids.

use crate::cpu::TILE;
use crate::cpu::simd::prefetch;

/// Below this many slots a table is in cache. It is then kept emptier, since only a second probe costs.
const CACHED_SLOTS: usize = 1 << 14;

#[inline(always)]
pub fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, mix)
}

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(26) ^ word ^ (word >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Open addressing. A slot holds the words, then an id, which is zero if it is empty.
pub struct Index {
    slots: Vec<u64>,
    width: usize,
    bits: u32,
    len: usize,
}

impl Index {
    /// A table that `expected` keys fit in.
    pub fn new(width: usize, expected: usize) -> Self {
        let mut index = Self { slots: Vec::new(), width, bits: 0, len: 0 };
        index.reset(expected);
        index
    }

    /// Empties it, with room for `expected` keys.
    pub fn reset(&mut self, expected: usize) {
        let bits = (expected * 2).next_power_of_two().ilog2().max(5);
        (self.bits, self.len) = (bits + u32::from(1 << bits < CACHED_SLOTS), 0);
        self.slots.clear();
        self.slots.resize((self.width + 1) << self.bits, 0);
    }

    /// Writes the id of each row whose key is in its first slot, and zero for the others.
    ///
    /// It has no branches to mispredict, so many cache misses overlap.
    #[inline(always)]
    pub fn glance(&self, words: &[&[u64]], ids: &mut [u32]) {
        let (slots, stride) = (self.slots.as_ptr(), self.width + 1);
        let mut places = [0; TILE];
        let places = &mut places[..ids.len()];
        for words in words {
            places.iter_mut().zip(*words).for_each(|(hash, &word)| *hash = mix(*hash, word));
        }
        places.iter_mut().for_each(|hash| *hash = (*hash >> (64 - self.bits)) * stride as u64);
        if 1 << self.bits > CACHED_SLOTS {
            places.iter().for_each(|&place| prefetch(slots.wrapping_add(place as usize)));
        }
        for (at, words) in words.iter().enumerate() {
            for ((id, &place), &word) in ids.iter_mut().zip(&*places).zip(*words) {
                // SAFETY: the place is that of a slot, and keys have the table's width.
                let [stored, found] = [at, self.width].map(|at| unsafe { slots.add(place as usize + at).read() });
                let so_far = if at == 0 { found as u32 } else { *id };
                *id = std::hint::select_unpredictable(stored == word, so_far, 0);
            }
        }
    }

    /// The id of the key with these words that `confirm` accepts, or else the empty slot for it.
    #[inline(always)]
    pub fn find(&self, key: &[u64], confirm: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut slot = (hash(key.iter().copied()) >> (64 - self.bits)) as usize;
        loop {
            let entry = &self.slots[slot * (key.len() + 1)..][..=key.len()];
            let id = entry[key.len()] as u32;
            if id == 0 {
                return Err(slot);
            }
            if key.iter().zip(entry).all(|(a, b)| a == b) && confirm(id) {
                return Ok(id);
            }
            slot = (slot + 1) & ((1 << self.bits) - 1);
        }
    }

    /// Gives the next id to a key whose empty slot was just found.
    #[inline(always)]
    pub fn insert(&mut self, slot: usize, key: &[u64]) -> u32 {
        self.len += 1;
        let id = u32::try_from(self.len).expect("a partition has fewer than 2^32 groups");
        self.put(slot, key, id.into());
        if self.len << if 1 << self.bits < CACHED_SLOTS { 2 } else { 1 } > 1 << self.bits {
            self.grow();
        }
        id
    }

    #[inline(never)]
    fn grow(&mut self) {
        self.bits += 1;
        let old = std::mem::replace(&mut self.slots, vec![0; (self.width + 1) << self.bits]);
        for (&id, key) in old.chunks_exact(self.width + 1).filter_map(<[u64]>::split_last).filter(|(id, _)| **id != 0) {
            self.put(self.find(key, |_| false).expect_err("nothing is confirmed"), key, id);
        }
    }

    #[inline(always)]
    fn put(&mut self, slot: usize, key: &[u64], id: u64) {
        let entry = &mut self.slots[slot * (key.len() + 1)..][..=key.len()];
        entry.iter_mut().zip(key.iter().chain([&id])).for_each(|(stored, &word)| *stored = word);
    }
}
