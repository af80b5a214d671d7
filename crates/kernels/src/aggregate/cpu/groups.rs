//! Numbers distinct keys in order of first appearance.

use smallvec::{SmallVec, smallvec};

use super::batch::{Arena, Batch, bytes};
use super::direct::Direct;
use super::index::Index;
use crate::aggregate::keys::SHORT_TEXT;
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::{Bits, pack};
use crate::cpu::simd::vectorised;

/// The groups that one thread has met. Ids start at 1.
pub struct Groups<'a> {
    reduction: &'a Reduction,
    finders: Option<Box<(Direct, Index)>>,
    /// For each group, its first row, key words and key picks.
    entries: Vec<u64>,
    len: usize,
    /// Where among the picks the key texts are.
    texts: SmallVec<[[usize; 2]; 2]>,
    /// For each group, its key texts again, where comparing finds them quickly.
    copies: Vec<[u64; 2]>,
    arena: Arena,
}

/// Where among the picks each key text is.
pub fn text_picks(reduction: &Reduction) -> impl Iterator<Item = [usize; 2]> {
    let position = |lane| reduction.key_picks.iter().position(|&pick| pick == lane).expect("key texts are picked");
    reduction.key_texts.iter().map(move |lanes| lanes.map(position))
}

impl<'a> Groups<'a> {
    pub fn new(reduction: &'a Reduction) -> Self {
        let position = |lane| reduction.key_picks.iter().position(|&pick| pick == lane).expect("key texts are picked");
        let texts = reduction.key_texts.iter().map(|lanes| lanes.map(position)).collect();
        Self {
            reduction,
            finders: None,
            entries: Vec::new(),
            len: 0,
            texts,
            copies: Vec::new(),
            arena: Arena::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// A group's first row, key words and key picks.
    #[inline(always)]
    pub fn entry(&self, id: u32) -> &[u64] {
        let len = 1 + self.reduction.key_words.len() + self.reduction.key_picks.len();
        &self.entries[(id as usize - 1) * len..][..len]
    }

    #[inline(always)]
    fn text(&self, id: u32, key: usize) -> [u64; 2] {
        self.copies[(id as usize - 1) * self.texts.len() + key]
    }

    /// Forgets all groups, and makes room for this many.
    pub fn reset(&mut self, groups: usize) {
        self.entries.clear();
        self.copies.clear();
        self.len = 0;
        let mut finders = self.take_finders();
        finders.0 = Direct::default();
        finders.1.reset(groups);
        self.finders = Some(finders);
    }

    /// Frees what only finding groups needs.
    pub fn seal(&mut self) {
        self.finders = None;
    }

    fn take_finders(&mut self) -> Box<(Direct, Index)> {
        self.finders
            .take()
            .unwrap_or_else(|| Box::new((Direct::default(), Index::new(self.reduction.key_words.len(), 0))))
    }

    /// Writes each live row's id, and zero for the others.
    pub fn identify(&mut self, batch: &impl Batch, live: Bits, ids: &mut [u32; TILE]) {
        let Reduction { key_words, key_texts, .. } = self.reduction;
        let words: SmallVec<[&[u64]; 4]> = key_words.iter().map(|word| batch.words(word.lane)).collect();
        let texts: SmallVec<[_; 2]> = key_texts.iter().map(|text| text.map(|lane| batch.words(lane))).collect();
        let mut finders = self.take_finders();
        let (direct, index) = &mut *finders;
        let same_texts = |groups: &Self, id, row: usize| {
            // SAFETY: the texts are of the batch, and a group's own are in the arena.
            texts
                .iter()
                .enumerate()
                .all(|(key, text)| unsafe { same_text(text.map(|lane| lane[row]), groups.text(id, key)) })
        };
        vectorised(
            #[inline(always)]
            || {
                let hashed = texts.iter().any(|[_, lens]| lens.iter().fold(0, |any, len| any | len) > SHORT_TEXT);
                let mut positions = [0; TILE];
                let located = !hashed && direct.locate(&words, &mut positions);
                if located {
                    let (by_position, mut ahead) = (direct.ids().as_ptr(), batch.trickle());
                    // Spare rows have position 0, and their ids are never read.
                    for (ids, positions) in ids
                        .as_chunks_mut::<8>()
                        .0
                        .iter_mut()
                        .zip(positions.as_chunks::<8>().0)
                        .take(live.len.div_ceil(8))
                    {
                        ahead.tick();
                        // SAFETY: `locate` wrote positions in its table.
                        *ids = positions.map(|at| unsafe { by_position.add(at as usize).read() });
                    }
                } else {
                    index.glance(&words, &mut ids[..live.len]);
                }
                if hashed {
                    for (key, [addresses, lens]) in texts.iter().enumerate() {
                        for ((id, &address), &len) in ids.iter_mut().zip(*addresses).zip(*lens) {
                            // SAFETY: the text is of the batch, and a group's own is in the arena.
                            if *id != 0 && !unsafe { same_text([address, len], self.text(*id, key)) } {
                                *id = 0;
                            }
                        }
                    }
                }

                let mut key: SmallVec<[u64; 4]> = smallvec![0; words.len()];
                Bits { words: &unknown(ids, live), len: live.len }.for_each_set(|row| {
                    key.iter_mut().zip(&words).for_each(|(word, lane)| *word = lane[row]);
                    ids[row] = index.find(&key, |id| !hashed || same_texts(self, id, row)).unwrap_or_else(|slot| {
                        self.start(batch, row, &key);
                        index.insert(slot, &key)
                    });
                    if located {
                        direct.ids()[positions[row] as usize] = ids[row];
                    }
                });
                let dead: [u64; TILE / 64] = std::array::from_fn(|word| !live.words[word]);
                Bits { words: &dead, len: live.len }.for_each_set(|row| ids[row] = 0);
            },
        );
        self.finders = Some(finders);
    }

    #[inline(always)]
    fn start(&mut self, batch: &impl Batch, row: usize, key: &[u64]) {
        self.len += 1;
        self.entries.push(batch.row(row));
        self.entries.extend(key.iter().copied());
        let start = self.entries.len();
        self.entries.extend(self.reduction.key_picks.iter().map(|&lane| batch.word(lane, row)));
        for &[address, len] in &self.texts {
            let picks = &mut self.entries[start..];
            // SAFETY: the text is of the batch, or already a copy.
            picks[address] = unsafe { self.arena.keep([picks[address], picks[len]]) };
            self.copies.push([picks[address], picks[len]]);
        }
    }
}

/// Whether two texts with the same key word are the same.
///
/// # Safety
/// As for [`bytes`].
#[inline(always)]
pub unsafe fn same_text(a: [u64; 2], b: [u64; 2]) -> bool {
    if a[1] <= SHORT_TEXT {
        return true;
    }
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (bytes(a), bytes(b)) };
    // Two words cover most keys, at a fraction of the cost of a call.
    let ends = |text: &[u8]| (text.first_chunk::<8>().copied(), text.last_chunk::<8>().copied());
    a.len() == b.len() && if a.len() <= 16 { ends(a) == ends(b) } else { a == b }
}

/// The live rows that have no id yet.
#[inline(always)]
fn unknown(ids: &[u32; TILE], live: Bits) -> [u64; TILE / 64] {
    let mut words = [0; TILE / 64];
    if ids[..live.len].iter().copied().fold(u32::MAX, u32::min) == 0 {
        pack(&ids.map(|id| u8::from(id == 0)), live.len, &mut words);
        words.iter_mut().zip(live.words).for_each(|(word, live)| *word &= live);
    }
    words
}
