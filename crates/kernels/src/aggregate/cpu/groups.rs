//! Numbers distinct keys as they arrive.

use smallvec::SmallVec;

use super::batch::{Batch, Columns, Kept};
use super::direct::Direct;
use super::index::Index;
use super::runs::{self, KeyWords, key_at};
use super::texts::{Copies, is_any_hashed, same_text};
use crate::aggregate::plan::{ROW, Reduction};
use crate::cpu::TILE;
use crate::cpu::bits::{Bits, pack};
use crate::cpu::simd::{prefetch, vectorised};

/// How many rows ahead scattered memory is fetched. Some processors drop the rest of a longer burst.
const AHEAD: usize = 16;

/// Which rows a table is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Intake {
    /// Any keys, in ascending order of rows.
    Ascending,
    /// Ascending rows, in which those of one key are together.
    Runs,
    /// The keys whose hashes agree in this many top bits, in any order of rows.
    Partition(u32),
}

/// The groups that one table has met. Ids start at 1.
pub struct Groups<'a> {
    reduction: &'a Reduction,
    intake: Intake,
    finders: Option<Box<(Direct, Index)>>,
    /// Each group's first row and key picks. Where rows ascend, its key words too.
    pub columns: Columns,
    /// For each group, its key texts again, where comparing finds them quickly.
    texts: Vec<[u64; 2]>,
    copies: Copies,
    /// Whether so many of the last batch's keys were new that glancing for them would not pay.
    is_filling: bool,
    spare: Vec<u64>,
}

impl<'a> Groups<'a> {
    pub fn new(reduction: &'a Reduction, intake: Intake) -> Self {
        let words =
            reduction.key_words.iter().map(|word| word.lane).filter(|_| !matches!(intake, Intake::Partition(_)));
        let lanes = reduction.is_grouped().then_some(ROW).into_iter().chain(reduction.key_picks.iter().copied());
        Self {
            reduction,
            intake,
            finders: None,
            columns: Columns::new(lanes.chain(words)),
            texts: Vec::new(),
            copies: Copies::default(),
            is_filling: true,
            spare: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.columns.words.first().map_or(0, Vec::len)
    }

    pub fn first_row(&self, id: u32) -> u64 {
        self.columns.of(ROW)[id as usize - 1]
    }

    /// Whether ids follow first rows, as they do where rows ascend and no two long strings hash alike.
    pub fn is_in_order(&self) -> bool {
        self.columns.words.first().is_none_or(|first_rows| first_rows.is_sorted())
    }

    /// A group's key words, which a partition does not keep.
    pub fn key(&self, id: u32) -> KeyWords {
        key_at(self.reduction, &Kept(&self.columns, 0..self.len()), id as usize - 1)
    }

    /// Reads what finds groups into the cache.
    pub fn warm(&self) {
        self.finders.iter().filter(|_| self.len() > 0).for_each(|finders| finders.1.warm());
    }

    /// The bytes of a group that finding it touches.
    pub fn bytes_each(&self) -> usize {
        let is_direct = self.finders.as_ref().is_some_and(|finders| finders.0.is_promising());
        if is_direct { 8 } else { 24 * (self.reduction.key_words.len() + 1) }
    }

    /// Forgets all groups. Copies of their strings stay valid.
    pub fn clear(&mut self) {
        self.columns.words.iter_mut().for_each(Vec::clear);
        self.texts.clear();
        if let Some(finders) = &mut self.finders {
            finders.0 = Direct::default();
            finders.1.clear();
        }
    }

    /// Takes over the memory of a table that will find no more groups.
    pub fn inherit(&mut self, from: &mut Self) {
        (self.finders, self.texts) = (from.finders.take(), std::mem::take(&mut from.texts));
        self.clear();
    }

    /// Frees what only finding groups needs.
    pub fn seal(&mut self) {
        (self.finders, self.texts) = (None, Vec::new());
    }

    /// Writes each live row's id, and zero for the others.
    pub fn identify(&mut self, batch: &impl Batch, live: Bits, ids: &mut [u32; TILE]) {
        let key_words = &self.reduction.key_words;
        let words: SmallVec<[&[u64]; 4]> = key_words.iter().map(|word| batch.words(word.lane)).collect();
        let partition_bits = match self.intake {
            Intake::Ascending => 0,
            Intake::Partition(bits) => bits,
            Intake::Runs => {
                let (last, mut rows) = (self.len() as u32, [0; TILE + 8]);
                let last = ((last > 0).then(|| self.key(last)), last);
                let fresh = vectorised(
                    #[inline(always)]
                    || runs::number(&words, live, last, ids, &mut rows),
                );
                return self.start(batch, &rows[..fresh]);
            }
        };
        let fresh_finders = || Box::new((Direct::default(), Index::new(words.len(), partition_bits)));
        let mut finders = self.finders.take().unwrap_or_else(fresh_finders);
        let (direct, index) = &mut *finders;
        vectorised(
            #[inline(always)]
            || {
                let hashed = is_any_hashed(self.reduction, batch);
                let mut positions = [0; TILE];
                let located = !hashed && self.intake == Intake::Ascending && direct.locate(&words, &mut positions);
                if self.intake == Intake::Ascending {
                    let keys: SmallVec<[_; 4]> = key_words.iter().map(|word| self.columns.of(word.lane)).collect();
                    if located { direct.catch_up(&keys) } else { index.catch_up(&keys) }
                }
                if located {
                    direct.read(&positions[..live.len.next_multiple_of(8)], ids, batch.trickle());
                } else if self.is_filling {
                    ids.fill(0);
                } else {
                    index.glance(&words, &mut ids[..live.len]);
                }
                let unknown = Bits { words: &unknown(ids, live), len: live.len };
                if unknown.first_set().is_some() {
                    let mut rows = [0; TILE + 8];
                    unknown.positions(&mut rows);
                    let rows = &mut rows[..unknown.count()];
                    let fresh =
                        if located { direct.claim(&positions, rows, ids) } else { index.claim(&words, rows, ids) };
                    self.start(batch, fresh);
                    self.is_filling = fresh.len() * 8 > live.len;
                }
                let dead: [u64; TILE / 64] = std::array::from_fn(|word| !live.words[word]);
                Bits { words: &dead, len: live.len }.for_each_set(|row| ids[row] = 0);
                if hashed {
                    self.confirm(batch, &words, index, &mut ids[..live.len]);
                }
            },
        );
        self.finders = Some(finders);
        if self.intake != Intake::Ascending {
            self.prefer_earlier(batch, &ids[..live.len]);
        }
    }

    /// Makes a group of each of these rows.
    fn start(&mut self, batch: &impl Batch, rows: &[u16]) {
        if rows.is_empty() {
            return;
        }
        let (known, Reduction { key_texts, text_words, key_words, .. }) = (self.len(), self.reduction);
        for (&lane, column) in self.columns.lanes.iter().zip(&mut self.columns.words) {
            let words = batch.widened(lane, &mut self.spare);
            column.extend(rows.iter().map(|&row| words[usize::from(row)]));
        }
        self.texts.resize((known + rows.len()) * key_texts.len(), [0; 2]);
        let tails = &key_words[key_words.len() - key_texts.len()..];
        for (key, lanes) in key_texts.iter().enumerate() {
            let words = [text_words[key], tails[key].lane].map(|lane| batch.words(lane));
            let places = lanes.map(|lane| self.columns.position(lane).expect("a key's string is picked"));
            let [addresses, lens] = self.columns.words.get_disjoint_mut(places).expect("a string has two lanes");
            for (group, &row) in (known..).zip(rows) {
                prefetch(addresses[(group + AHEAD).min(addresses.len() - 1)] as *const u8);
                let words = words.map(|words| words[usize::from(row)]);
                // SAFETY: a string that its words do not spell is of the batch, or already a copy.
                let text = unsafe { self.copies.keep_key(words, [addresses[group], lens[group]]) };
                [addresses[group], lens[group]] = text;
                self.texts[group * key_texts.len() + key] = text;
            }
        }
    }

    /// Compares long strings, of which key words have only a hash, and mends the ids that are wrong.
    #[inline(always)]
    fn confirm(&mut self, batch: &impl Batch, words: &[&[u64]], index: &mut Index, ids: &mut [u32]) {
        let keys = self.reduction.key_texts.iter();
        let texts: SmallVec<[_; 2]> = keys.map(|text| text.map(|lane| batch.words(lane))).collect();
        let place = |id: u32, key: usize| (id.max(1) as usize - 1) * texts.len() + key;
        // SAFETY: one text is of the batch, and the other is a copy.
        let same = |own: &[_], id, key: usize, row: usize| unsafe {
            same_text(texts[key].map(|lane| lane[row]), own[place(id, key)])
        };
        for row in 0..ids.len() {
            let [near, far] = [AHEAD, 2 * AHEAD].map(|ahead| (row + ahead).min(ids.len() - 1));
            for (key, [addresses, _]) in texts.iter().enumerate() {
                prefetch(addresses[far] as *const u8);
                prefetch(self.texts.as_ptr().wrapping_add(place(ids[far], key)));
                self.texts.get(place(ids[near], key)).inspect(|&&[address, _]| prefetch(address as *const u8));
            }
            let id = &mut ids[row];
            let is_own = |own: &[_], id| (0..texts.len()).all(|key| same(own, id, key, row));
            if *id != 0 && !is_own(&self.texts, *id) {
                std::hint::cold_path();
                let key: SmallVec<[u64; 4]> = words.iter().map(|words| words[row]).collect();
                *id = index.claim_confirmed(&key, |id| is_own(&self.texts, id)).unwrap_or_else(|fresh| {
                    self.start(batch, &[row as u16]);
                    fresh
                });
            }
        }
    }

    /// Where a row is earlier than any of its group so far, the group takes its number and its picks.
    fn prefer_earlier(&mut self, batch: &impl Batch, ids: &[u32]) {
        let (rows, (first_rows, picks)) =
            (batch.words(ROW), self.columns.words.split_first_mut().expect("there are first rows"));
        for (&id, &row) in ids.iter().zip(rows) {
            first_rows[id as usize - 1] = first_rows[id as usize - 1].min(row);
        }
        for (&lane, picks) in self.columns.lanes[1..].iter().zip(picks) {
            if !self.reduction.key_lanes().any(|same_in_group| same_in_group.id == lane.id) {
                for ((&id, &row), &pick) in ids.iter().zip(rows).zip(batch.widened(lane, &mut self.spare)) {
                    let group = id as usize - 1;
                    picks[group] = std::hint::select_unpredictable(first_rows[group] == row, pick, picks[group]);
                }
            }
        }
    }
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
