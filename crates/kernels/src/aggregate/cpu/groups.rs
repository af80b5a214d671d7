//! Numbers distinct keys in order of first appearance.

use smallvec::SmallVec;

use super::batch::{Arena, Batch, bytes};
use crate::aggregate::keys::SHORT_TEXT;
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::simd::{prefetch, vectorised};

/// Below this many slots a table is in cache. It is then kept emptier, since only mispredicted probes cost.
const CACHED_SLOTS: usize = 1 << 14;
/// Rows between asking for a slot and needing it.
const LOOKAHEAD: usize = 16;

#[inline(always)]
pub fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    words
        .into_iter()
        .fold(0, |hash: u64, word| (hash.rotate_left(26) ^ word ^ (word >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// Open addressing over key words. A slot holds the words, then an id, which is zero if it is empty.
pub struct Index {
    slots: Vec<u64>,
    width: usize,
    bits: u32,
    len: usize,
}

impl Index {
    /// A table that `expected` keys fit in.
    pub fn new(width: usize, expected: usize) -> Self {
        let bits = (expected * 2).next_power_of_two().ilog2().max(6);
        Self { slots: vec![0; (width + 1) << bits], width, bits, len: 0 }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> (64 - self.bits)) as usize
    }

    /// The id of the key with these words that `confirm` accepts, or else the empty slot for it.
    #[inline(always)]
    pub fn find(&self, key: &[u64], confirm: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut slot = self.home(hash(key.iter().copied()));
        loop {
            // SAFETY: the slot is below 2^bits, and keys have the table's width.
            let entry = unsafe { self.slots.get_unchecked(slot * (key.len() + 1)..(slot + 1) * (key.len() + 1)) };
            let id = entry[key.len()] as u32;
            if id == 0 {
                return Err(slot);
            }
            if key.iter().zip(entry).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0 && confirm(id) {
                return Ok(id);
            }
            slot = (slot + 1) & ((1 << self.bits) - 1);
        }
    }

    /// Gives the next id to a key whose empty slot was just found.
    pub fn insert(&mut self, slot: usize, key: &[u64]) -> u32 {
        self.len += 1;
        let id = u32::try_from(self.len).expect("a partition has fewer than 2^32 groups");
        self.put(slot, key, id.into());
        if self.len << if 1 << self.bits < CACHED_SLOTS { 3 } else { 1 } > 1 << self.bits {
            self.bits += 1;
            let old = std::mem::replace(&mut self.slots, vec![0; (self.width + 1) << self.bits]);
            for (&id, key) in
                old.chunks_exact(self.width + 1).filter_map(<[u64]>::split_last).filter(|(id, _)| **id != 0)
            {
                self.put(self.find(key, |_| false).expect_err("nothing is confirmed"), key, id);
            }
        }
        id
    }

    fn put(&mut self, slot: usize, key: &[u64], id: u64) {
        let entry = &mut self.slots[slot * (self.width + 1)..][..=self.width];
        entry[..self.width].copy_from_slice(key);
        entry[self.width] = id;
    }
}

/// The groups that one thread has met. Ids start at 1.
pub struct Groups<'a> {
    reduction: &'a Reduction,
    index: Option<Index>,
    /// For each group, its first row, key words and key picks.
    entries: Vec<u64>,
    len: usize,
    /// Where among the picks the key texts are.
    texts: SmallVec<[[usize; 2]; 2]>,
    arena: Arena,
}

/// What is kept of a group's first row.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub first_row: u64,
    pub key: &'a [u64],
    pub picks: &'a [u64],
}

impl<'a> Groups<'a> {
    pub fn new(reduction: &'a Reduction) -> Self {
        let position = |lane| reduction.key_picks.iter().position(|&pick| pick == lane).expect("key texts are picked");
        let texts = reduction.key_texts.iter().map(|lanes| lanes.map(position)).collect();
        Self { reduction, index: None, entries: Vec::new(), len: 0, texts, arena: Arena::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Frees what only finding groups needs.
    pub fn seal(&mut self) {
        self.index = None;
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Group<'_> {
        let (words, picks) = (self.reduction.key_words.len(), self.reduction.key_picks.len());
        let entry = &self.entries[(id as usize - 1) * (1 + words + picks)..][..1 + words + picks];
        Group { first_row: entry[0], key: &entry[1..=words], picks: &entry[1 + words..] }
    }

    /// Whether a group with the right key words also has the strings that `text_of` gives for each key text.
    #[inline(always)]
    pub fn has_texts(&self, id: u32, text_of: impl Fn(usize) -> [u64; 2]) -> bool {
        (0..self.texts.len()).all(|key| {
            let other = text_of(key);
            // SAFETY: the caller's texts are of its rows, and a group's own are in the arena.
            other[1] <= SHORT_TEXT || unsafe { bytes(other) == bytes(self.text(id, key)) }
        })
    }

    #[inline(always)]
    pub fn text(&self, id: u32, key: usize) -> [u64; 2] {
        self.texts[key].map(|pick| self.get(id).picks[pick])
    }

    /// Writes each live row's id, and zero for the others.
    pub fn identify(&mut self, batch: &impl Batch, live: Bits, ids: &mut [u32; TILE]) {
        let words: SmallVec<[&[u64]; 4]> = self.reduction.key_words.iter().map(|word| batch.words(word.lane)).collect();
        let texts: SmallVec<[_; 2]> =
            self.reduction.key_texts.iter().map(|text| text.map(|lane| batch.words(lane))).collect();
        let mut index = self.index.take().unwrap_or_else(|| Index::new(words.len(), 0));
        let mut lookup = Lookup { groups: self, index: &mut index, batch, live, ids };
        vectorised(
            #[inline(always)]
            || {
                let hashed = texts.iter().any(|[_, lens]| lens.iter().fold(0, |any, len| any | len) > SHORT_TEXT);
                let confirm =
                    |groups: &Groups, id, row: usize| groups.has_texts(id, |key| texts[key].map(|lane| lane[row]));
                match (&words[..], hashed) {
                    (&[a], false) => lookup.run(|row| [a[row]], |_, _, _| true),
                    (&[a, b], false) => lookup.run(|row| [a[row], b[row]], |_, _, _| true),
                    (&[a], true) => lookup.run(|row| [a[row]], confirm),
                    _ => lookup.run(|row| words.iter().map(|lane| lane[row]).collect::<SmallVec<[u64; 8]>>(), confirm),
                }
            },
        );
        self.index = Some(index);
    }

    #[inline(never)]
    fn start(&mut self, batch: &impl Batch, row: usize, key: &[u64]) {
        self.len += 1;
        self.entries.push(batch.row(row));
        self.entries.extend_from_slice(key);
        let start = self.entries.len();
        self.entries.extend(self.reduction.key_picks.iter().map(|&lane| batch.word(lane, row)));
        for &[address, len] in &self.texts {
            let picks = &mut self.entries[start..];
            // SAFETY: the text is of the batch, or already a copy.
            picks[address] = unsafe { self.arena.keep([picks[address], picks[len]]) };
        }
    }
}

struct Lookup<'a, 'b, B> {
    groups: &'a mut Groups<'b>,
    index: &'a mut Index,
    batch: &'a B,
    live: Bits<'a>,
    ids: &'a mut [u32; TILE],
}

impl<B: Batch> Lookup<'_, '_, B> {
    #[inline(always)]
    fn run<K: AsRef<[u64]>>(&mut self, key: impl Fn(usize) -> K, confirm: impl Fn(&Groups, u32, usize) -> bool) {
        let len = self.live.len;
        let (all_live, far) = (self.live.count() == len, 1 << self.index.bits > CACHED_SLOTS);
        let mut row = 0;
        while row < len {
            // Only reads the table, so that its address and size stay in registers.
            let (index, groups) = (&*self.index, &*self.groups);
            let mut vacancy = None;
            for (at, id) in (row..).zip(&mut self.ids[row..len]) {
                if far && at + LOOKAHEAD < len {
                    let ahead = key(at + LOOKAHEAD);
                    let slot = index.home(hash(ahead.as_ref().iter().copied()));
                    prefetch(index.slots.as_ptr().wrapping_add(slot * (ahead.as_ref().len() + 1)));
                }
                match index.find(key(at).as_ref(), |id| confirm(groups, id, at)) {
                    Ok(found) => *id = found,
                    Err(slot) if all_live || self.live.get(at) => {
                        vacancy = Some((at, slot));
                        break;
                    }
                    Err(_) => {}
                }
            }
            let Some((at, slot)) = vacancy else { break };
            self.groups.start(self.batch, at, key(at).as_ref());
            self.ids[at] = self.index.insert(slot, key(at).as_ref());
            row = at + 1;
        }
        if !all_live {
            let dead: SmallVec<[u64; TILE / 64]> = self.live.words.iter().map(|word| !word).collect();
            Bits { words: &dead, len }.for_each_set(|row| self.ids[row] = 0);
        }
    }
}
