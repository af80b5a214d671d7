//! A hash table from key words to ids.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::runs::KeyWords;
use crate::aggregate::keys::hash_factor;
use crate::cpu::TILE;
use crate::cpu::simd::prefetch;

/// Below this many slots a thread's own table is in cache. It is then kept emptier, since only a second probe costs.
const CACHED_SLOTS: usize = 1 << 14;
const CLAIMED_TOGETHER: usize = 256;

/// Writes each row's hash. Its top bits spread consecutive keys evenly, and choose first a partition and then a slot.
#[inline(always)]
pub fn hash_rows(words: &[&[u64]], hashes: &mut [u64]) {
    let factor = hash_factor();
    hashes.iter_mut().zip(words[0]).for_each(|(hash, &word)| *hash = mix(0, word, factor));
    for words in &words[1..] {
        hashes.iter_mut().zip(*words).for_each(|(hash, &word)| *hash = mix(*hash, word, factor));
    }
}

#[inline(always)]
fn mix(hash: u64, word: u64, factor: u64) -> u64 {
    (hash.rotate_left(26) ^ word ^ (word >> 32)).wrapping_mul(factor)
}

/// Open addressing. A slot holds the words, then an id, which is zero if it is empty.
pub struct Index {
    slots: Vec<u64>,
    width: usize,
    bits: u32,
    /// The top bits of a hash, in which all its keys agree.
    partition_bits: u32,
    factor: u64,
    len: usize,
}

impl Index {
    pub fn new(width: usize, partition_bits: u32) -> Self {
        Self { slots: vec![0; (width + 1) << 1], width, bits: 1, partition_bits, factor: hash_factor(), len: 0 }
    }

    /// Empties it, with room for as many keys as it had.
    pub fn clear(&mut self) {
        self.bits = self.bits_for(self.len + CLAIMED_TOGETHER);
        self.len = 0;
        self.slots.clear();
        self.slots.resize((self.width + 1) << self.bits, 0);
    }

    fn bits_for(&self, keys: usize) -> u32 {
        let bits = (keys * 2).next_power_of_two().ilog2().max(4);
        bits + u32::from(1 << bits < CACHED_SLOTS && self.partition_bits == 0)
    }

    /// Reads it into the cache, in order, which is many times quicker than as keys come.
    pub fn warm(&self) {
        std::hint::black_box(self.slots.iter().step_by(8).fold(0, |any, word| any | word));
    }

    #[inline(always)]
    fn slot_of(&self, hash: u64) -> usize {
        (hash << self.partition_bits >> (64 - self.bits)) as usize
    }

    #[inline(always)]
    fn home(&self, key: impl Iterator<Item = u64>) -> usize {
        self.slot_of(key.fold(0, |hash, word| mix(hash, word, self.factor)))
    }

    /// Writes the id of each row whose key is in its first slot, and zero for the others.
    ///
    /// It has no branches to mispredict, so many cache misses overlap.
    #[inline(always)]
    pub fn glance(&self, words: &[&[u64]], ids: &mut [u32]) {
        let (slots, stride) = (self.slots.as_ptr(), self.width + 1);
        let mut places = [0; TILE];
        let places = &mut places[..ids.len()];
        hash_rows(words, places);
        places.iter_mut().for_each(|hash| *hash = (self.slot_of(*hash) * stride) as u64);
        if 1 << self.bits > CACHED_SLOTS {
            places.iter().for_each(|&place| prefetch(slots.wrapping_add(place as usize)));
        }
        for (at, words) in words.iter().enumerate() {
            for ((id, &place), &word) in ids.iter_mut().zip(&*places).zip(*words) {
                // SAFETY: the place is that of a slot, and keys have the table's width.
                let [stored, found] = [at, self.width].map(|at| unsafe { slots.add(place as usize + at).read() });
                let so_far = if at == 0 { found as u32 } else { *id };
                *id = select_unpredictable(stored == word, so_far, 0);
            }
        }
    }

    /// Writes the ids of `rows`, giving the next id to each new key. Returns the rows that brought those keys.
    #[inline(always)]
    pub fn claim<'r>(&mut self, words: &[&[u64]], rows: &'r mut [u16], ids: &mut [u32; TILE]) -> &'r [u16] {
        let mut fresh = 0;
        // Room for a whole tile of new keys would be most of a small partition's table.
        let together = if self.partition_bits == 0 { TILE } else { CLAIMED_TOGETHER };
        for start in (0..rows.len()).step_by(together) {
            let own = start..rows.len().min(start + together);
            self.reserve(own.len());
            fresh = match words {
                [a] => self.claim_each(&[a], rows, own, fresh, ids),
                [a, b] => self.claim_each(&[a, b], rows, own, fresh, ids),
                [a, b, c] => self.claim_each(&[a, b, c], rows, own, fresh, ids),
                [a, b, c, d] => self.claim_each(&[a, b, c, d], rows, own, fresh, ids),
                _ => self.claim_each(words, rows, own, fresh, ids),
            };
        }
        &rows[..fresh]
    }

    /// Takes in the groups that were numbered without it. `keys` has the words of every group.
    pub fn catch_up(&mut self, keys: &[&[u64]]) {
        self.reserve(keys[0].len() - self.len);
        for group in self.len..keys[0].len() {
            self.insert(&keys.iter().map(|words| words[group]).collect::<KeyWords>(), group as u64 + 1);
        }
        self.len = keys[0].len();
    }

    /// Whether a key is new cannot be predicted, so only a collision takes a branch.
    #[inline(always)]
    fn claim_each(
        &mut self,
        words: &[&[u64]],
        rows: &mut [u16],
        own: Range<usize>,
        mut fresh: usize,
        ids: &mut [u32; TILE],
    ) -> usize {
        let (slots, width, mask) = (self.slots.as_mut_ptr(), words.len(), (1 << self.bits) - 1);
        let known = self.len - fresh;
        for at in own {
            let row = usize::from(rows[at]);
            let key = || words.iter().map(|words| words[row]);
            let mut slot = self.home(key());
            let entry = loop {
                // SAFETY: the slot is masked, and keys have the table's width.
                let entry = unsafe { std::slice::from_raw_parts_mut(slots.add(slot * (width + 1)), width + 1) };
                let differences = key().zip(&*entry).fold(0, |any, (word, stored)| any | (word ^ stored));
                if differences.min(entry[width]) == 0 {
                    break entry;
                }
                slot = (slot + 1) & mask;
            };
            let is_new = entry[width] == 0;
            entry[width] = select_unpredictable(is_new, (known + fresh + 1) as u64, entry[width]);
            entry.iter_mut().zip(key()).for_each(|(stored, word)| *stored = word);
            (ids[row], rows[fresh]) = (entry[width] as u32, row as u16);
            fresh += usize::from(is_new);
        }
        self.len = known + fresh;
        fresh
    }

    /// The id of the key with these words that `confirm` accepts. If there is none it takes the next id, as an error.
    pub fn claim_confirmed(&mut self, key: &[u64], confirm: impl Fn(u32) -> bool) -> Result<u32, u32> {
        self.reserve(1);
        self.find(key, confirm).map_err(|slot| {
            self.len += 1;
            self.put(slot, key, self.len as u64);
            self.len as u32
        })
    }

    #[inline(always)]
    fn find(&self, key: &[u64], confirm: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut slot = self.home(key.iter().copied());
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

    #[inline(never)]
    fn reserve(&mut self, more: usize) {
        assert!(self.len + more < u32::MAX as usize, "a partition has fewer than 2^32 groups");
        if self.bits_for(self.len + more) > self.bits {
            self.bits = self.bits_for(self.len + more);
            let old = std::mem::replace(&mut self.slots, vec![0; (self.width + 1) << self.bits]);
            // Whether a slot is in use cannot be predicted, so they are listed first.
            let (mut used, mut len) = (vec![&old[..0]; self.len + 1], 0);
            for entry in old.chunks_exact(self.width + 1) {
                used[len] = entry;
                len += usize::from(entry[self.width] != 0);
            }
            used[..len].iter().for_each(|entry| self.insert(&entry[..self.width], entry[self.width]));
        }
    }

    /// Adds a key that it lacks.
    #[inline(always)]
    fn insert(&mut self, key: &[u64], id: u64) {
        let mut slot = self.home(key.iter().copied());
        while self.slots[slot * (key.len() + 1) + key.len()] != 0 {
            slot = (slot + 1) & ((1 << self.bits) - 1);
        }
        self.put(slot, key, id);
    }

    #[inline(always)]
    fn put(&mut self, slot: usize, key: &[u64], id: u64) {
        let entry = &mut self.slots[slot * (key.len() + 1)..][..=key.len()];
        entry.iter_mut().zip(key.iter().chain([&id])).for_each(|(stored, &word)| *stored = word);
    }
}
