//! Hash tables of records that need no ordering between atomics, and no waiting.
//!
//! Each word of a slot's key is set once, by compare-exchange, and only by a thread that matched all words before it.
//! So whoever matches the last word has the slot, and a slot half written is finished by whoever gets there.

use twinarrow_ir::gpu::{Cell, Val, Variable};
use twinarrow_ir::{Text, Trace, V, repeat_while};

use super::record::{Number, Record};
use crate::aggregate::keys::{KeyWord, TAILED_TEXT, hash_factor};
use crate::aggregate::layout::{Extra, Layout};
use crate::aggregate::plan::Reduction;
use crate::gpu::{Row, TracedInputs};
use crate::program::Lane;

/// Indices into [`Layout::extras`].
const FIRST_ROW: usize = 0;
const KEY: usize = 1;
const ESCAPES: usize = 2;
const WITNESS: usize = 3;

pub const NO_SLOT: u32 = u32::MAX;
/// Slots are dealt to partitions in runs of `2^RUN_BITS`.
pub const RUN_BITS: u32 = 5;

/// Zero means unset, so words are stored XORed with something that keys seldom are.
const DISGUISE: u32 = 0x9e37_79b9;

/// What a record needs to be in a table.
pub fn extras(reduction: &Reduction) -> smallvec::SmallVec<[Extra; 4]> {
    let words: u32 = reduction.key_words.iter().map(|word| word.bits.div_ceil(32)).sum();
    let witness = (reduction.longest_exact == TAILED_TEXT && !reduction.key_texts.is_empty()).then_some(Extra::Row);
    [Extra::Row, Extra::Words(words), Extra::Words(words.div_ceil(31))].into_iter().chain(witness).collect()
}

/// The cell that holds how far from the end a group's first row is, or zero in an empty slot.
pub fn first_row_cell(record: Record, layout: &Layout) -> Number {
    record.cell(layout.extras[FIRST_ROW])
}

pub fn first_row(record: Record, layout: &Layout, inputs: &TracedInputs) -> Val<u64> {
    inputs.rows - first_row_cell(record, layout).load()
}

/// A word of a shared record that is free for other use once its table is complete.
pub fn spare_word(layout: &Layout) -> u32 {
    layout.extras[KEY].at
}

#[derive(Clone, Copy)]
pub struct Glance {
    /// Whether the record is plainly this key's and has an earlier row, as for most rows.
    pub is_known: Val<bool>,
    /// Of whatever key.
    pub has_earlier_row: Val<bool>,
}

/// One row's key, ready to look up.
pub struct Probe<'a> {
    reduction: &'a Reduction,
    layout: &'a Layout,
    inputs: &'a TracedInputs,
    row: &'a Row,
    words: Vec<Val<u32>>,
}

impl<'a> Probe<'a> {
    pub fn new(reduction: &'a Reduction, layout: &'a Layout, inputs: &'a TracedInputs, row: &'a Row) -> Self {
        Self { reduction, layout, inputs, row, words: key_halves(reduction, row) }
    }

    pub fn home(&self, bits: Val<u32>) -> Val<u32> {
        home(&self.words, bits)
    }

    /// The slot to try after one that has another key.
    pub fn next(&self, slot: Val<u32>, bits: Val<u32>) -> Val<u32> {
        let stride = self.words.iter().fold(V::lit(0), |hash, &word| (hash + word) * factor()) >> -bits;
        (slot + (stride | 1)) & ((V::lit(1) << bits) - 1)
    }

    /// What reading a record shows.
    pub fn glance(&self, record: Record) -> Glance {
        let has_earlier_row = first_row_cell(record, self.layout).reaches(self.rows_from_end());
        let same = |(word, stored): (Val<u32>, _)| word.eq(stored) & word.gt(1);
        let stored = self.disguised().zip(self.key_cells(record).map(Cell::atomic_load));
        Glance {
            is_known: stored.map(same).fold(has_earlier_row & !self.is_hashed(), |all, same| all & same),
            has_earlier_row,
        }
    }

    /// Finds or takes each plain key's `record` and counts the row toward its first, if the row is `wanted`. Each step is
    /// begun for all before any is waited for. Says of each whether the record is the key's, and whether it is new.
    pub fn claim_together(probes: &[(&Self, Record, Val<bool>)]) -> Vec<[Val<bool>; 2]> {
        let is_plain = |&(probe, _, wanted): &(&Self, _, Val<bool>)| {
            probe.disguised().fold(wanted & !probe.is_hashed(), |all, word| all & word.gt(1))
        };
        let mut matches: Vec<_> = probes.iter().map(is_plain).collect();
        let words = |&(probe, record, _): &(&Self, Record, _)| {
            let cells = probe.disguised().zip(probe.key_cells(record));
            cells.map(|(word, cell)| (word, cell, cell.atomic_load())).collect::<Vec<_>>()
        };
        let words: Vec<_> = probes.iter().map(words).collect();
        let firsts =
            probes.iter().map(|&(probe, record, _)| (first_row_cell(record, probe.layout), probe.rows_from_end()));
        let firsts: Vec<_> = firsts.map(|(cell, own)| (cell, own, cell.reaches(own))).collect();
        for at in 0..words[0].len() {
            let settle = |key: usize| {
                let (word, cell, stored): (_, Cell<u32>, Val<u32>) = words[key][at];
                (matches[key] & stored.eq(0)).choose(|| cell.compare_exchange(0, word), || stored)
            };
            let seen: Vec<_> = (0..words.len()).map(settle).collect();
            for ((matches, seen), words) in matches.iter_mut().zip(seen).zip(&words) {
                *matches = *matches & (seen.eq(0) | seen.eq(words[at].0));
            }
        }
        let raise = |(&(cell, own, is_later), &matches): (&(Number, _, Val<bool>), &Val<bool>)| {
            (matches & !is_later).choose(|| cell.fetch_max(own), || V::lit(1))
        };
        let earlier: Vec<_> = firsts.iter().zip(&matches).map(raise).collect();
        matches.into_iter().zip(earlier).map(|(matches, earlier)| [matches, earlier.eq(0)]).collect()
    }

    fn rows_from_end(&self) -> Val<u64> {
        self.inputs.rows - self.row.number
    }

    fn key_cells(&self, record: Record) -> impl Iterator<Item = Cell<u32>> {
        (self.layout.extras[KEY].at..).take(self.words.len()).map(move |at| record.word(at))
    }

    fn disguised(&self) -> impl Iterator<Item = Val<u32>> {
        self.words.iter().map(|&word| word ^ DISGUISE)
    }

    /// Whether a string of the key is too long for its words to tell.
    pub fn is_hashed(&self) -> Val<bool> {
        let lens = self.reduction.text_words.iter().map(|&word| (self.row.get::<u64>(word) >> 56).cast::<u32>());
        lens.fold(V::lit(false), |any, len| any | len.gt(self.reduction.longest_exact as u32))
    }

    /// Finds or takes the key's slot among `2^bits`, and counts this row toward its first. Returns the slot and
    /// whether there is one: the search ends once `go_on` is false of the number of slots tried.
    ///
    /// `is_new` runs in one thread for each slot.
    pub fn find(
        &self,
        bits: Val<u32>,
        record: impl Fn(Val<u32>) -> Record,
        go_on: impl Fn(Val<u32>) -> Val<bool>,
        is_new: impl FnOnce(Val<u32>),
    ) -> (Val<u32>, Val<bool>) {
        let slot = Variable::new(self.home(bits));
        let (found, tried) = (Variable::new(false), Variable::<u32>::new(0));
        let missed = || {
            found.set(self.claim(record(slot.get())));
            (!found.get()).choose(|| go_on(tried.get() + 1), || V::lit(false))
        };
        repeat_while(missed, || {
            slot.set(self.next(slot.get(), bits));
            tried.set(tried.get() + 1);
        });
        found.get().then(|| {
            first_row_cell(record(slot.get()), self.layout).raise_to(self.rows_from_end(), || is_new(slot.get()));
        });
        (slot.get(), found.get())
    }

    fn claim(&self, record: Record) -> Val<bool> {
        let extras = &self.layout.extras;
        let holds =
            |at: u32, word: Val<u32>| Number::Single(record.word(at)).settle(word.cast()).cast::<u32>().eq(word);
        let and_then = |so_far: Val<bool>, needed: Val<bool>, test: &dyn Fn() -> Val<bool>| {
            (so_far & needed).choose(test, || so_far)
        };
        let disguised: Vec<Val<u32>> = self.disguised().collect();
        let mut matches = V::lit(true);
        for (at, &word) in (extras[KEY].at..).zip(&disguised) {
            matches = and_then(matches, V::lit(true), &|| holds(at, word.max(1)));
        }
        // Zero is stored as one, so the few keys with either also agree on a word that says which.
        for (at, words) in (extras[ESCAPES].at..).zip(disguised.chunks(31)) {
            let ambiguous = words.iter().fold(V::lit(false), |any, word| any | word.le(1));
            let zeros = || words.iter().fold(V::lit(1), |zeros: Val<u32>, word| zeros * 2 + word.eq(0).count::<u32>());
            matches = and_then(matches, ambiguous, &|| holds(at, zeros()));
        }
        if let Some(&witness) = extras.get(WITNESS) {
            let texts = &self.reduction.key_texts;
            matches = and_then(matches, self.is_hashed(), &|| {
                let witness = record.cell(witness).settle(self.row.number + 1) - 1;
                let [own, witness] =
                    [self.row.number, witness].map(|row| self.inputs.peek(row, texts.iter().flatten().copied()));
                texts.iter().fold(V::lit(true), |all, &lanes| all & text(&own, lanes).eq(text(&witness, lanes)))
            });
        }
        matches
    }
}

/// The first slot to try among `2^bits`. Consecutive keys take consecutive slots, which is direct addressing without
/// knowing their range.
pub fn home(words: &[Val<u32>], bits: Val<u32>) -> Val<u32> {
    // The top bits of this product space consecutive values of a second word evenly.
    let rest = words[1..].iter().fold(words[0] >> bits, |hash, &word| mix(hash) + word) * factor();
    (words[0] * factor().min(1) + (rest >> -bits)) & ((V::lit(1) << bits) - 1)
}

/// A row's key words, 32 bits at a time.
pub fn key_halves(reduction: &Reduction, row: &Row) -> Vec<Val<u32>> {
    let halves = |word: &KeyWord| {
        let value = row.get::<u64>(word.lane);
        (0..word.bits.div_ceil(32)).map(move |half| (value >> (32 * half)).cast::<u32>())
    };
    reduction.key_words.iter().flat_map(halves).collect()
}

fn factor() -> u32 {
    (hash_factor() >> 32) as u32
}

fn text(row: &Row, [address, len]: [Lane; 2]) -> Text<Trace> {
    // SAFETY: these are text lanes.
    unsafe { Text::new(row.get(address), row.get(len)) }
}

fn mix(word: Val<u32>) -> Val<u32> {
    let product = word * 0x9e37_79b1;
    product ^ (product >> 15) ^ word.mul_high(0x85eb_ca6b)
}
