//! Keys that arrive in order. Their groups are runs of rows, which need no hashing, and no merging but at the ends.

use super::batch::Batch;
use super::output::Output;
use super::partial::Partial;
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::{Bits, pack};
use crate::cpu::simd::vectorised;
use crate::cpu::workers::share;

/// The key words of a row or a group, which compare in this order.
pub type KeyWords = smallvec::SmallVec<[u64; 2]>;

pub fn key_at(reduction: &Reduction, batch: &impl Batch, row: usize) -> KeyWords {
    reduction.key_words.iter().map(|word| batch.words(word.lane)[row]).collect()
}

/// Whether no row's key is less than the one before.
pub fn ascends(reduction: &Reduction, batch: &impl Batch) -> bool {
    let mut falls = [false; TILE];
    vectorised(
        #[inline(always)]
        || {
            for words in reduction.key_words.iter().rev().map(|word| batch.words(word.lane)) {
                for (falls, (earlier, later)) in falls.iter_mut().zip(words.iter().zip(&words[1..])) {
                    *falls = (earlier > later) | ((earlier == later) & *falls);
                }
            }
            !falls[..batch.len()].iter().fold(false, |any, falls| any | falls)
        },
    )
}

/// Writes the live rows' ids, given the `last` key so far and its id. Lists and counts the `rows` that start groups.
#[inline(always)]
pub fn number(
    words: &[&[u64]],
    live: Bits,
    (last, mut id): (Option<KeyWords>, u32),
    ids: &mut [u32; TILE],
    rows: &mut [u16; TILE + 8],
) -> usize {
    let (mut changes, mut bits) = ([0; TILE], [0; TILE / 64]);
    changes[0] = last.is_none_or(|last| words.iter().zip(last).any(|(words, last)| words[0] != last)).into();
    for words in words {
        let pairs = words.iter().zip(&words[1..]);
        changes[1..].iter_mut().zip(pairs).for_each(|(changes, (a, b))| *changes |= u8::from(a != b));
    }
    pack(&changes, live.len, &mut bits);
    // A change at a dropped row waits for the next that is live: adding carries it past the dropped rows.
    let mut is_due = false;
    for (bits, &live) in bits.iter_mut().zip(live.words) {
        let carried;
        (carried, is_due) = (!live).carrying_add(*bits & !live, is_due);
        *bits = (*bits | carried) & live;
    }
    let starts = Bits { words: &bits, len: live.len };
    starts.positions(rows);
    for (ids, byte) in ids.as_chunks_mut::<8>().0.iter_mut().zip(bits.iter().flat_map(|word| word.to_le_bytes())) {
        *ids = STARTS_SO_FAR[usize::from(byte)].map(|starts| id + u32::from(starts));
        id += byte.count_ones();
    }
    let dead: [u64; TILE / 64] = std::array::from_fn(|word| !live.words[word]);
    Bits { words: &dead, len: live.len }.for_each_set(|row| ids[row] = 0);
    starts.count()
}

/// For each byte, how many of its bits are set up to each.
static STARTS_SO_FAR: [[u8; 8]; 256] = {
    let (mut table, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        table[at / 8][at % 8] = ((at / 8) & ((2 << (at % 8)) - 1)).count_ones() as u8;
        at += 1;
    }
    table
};

/// Puts tables of runs in the order of their rows, and says whether they share keys only where one goes on from the last.
pub fn line_up(tables: &mut [Partial]) -> bool {
    tables.sort_by_key(|table| table.groups.first_row(1));
    let ends = |table: &Partial| [1, table.groups.len() as u32].map(|id| table.groups.key(id));
    let mut by_key: Vec<_> = tables.iter().map(ends).zip(0usize..).collect();
    by_key.sort_unstable();
    by_key.is_sorted_by(|([_, last], place), ([first, _], next)| last < first || (last == first && *next == place + 1))
}

/// Writes all the groups of tables that have been [lined up](line_up). Returns their strings.
pub fn append(tables: &mut [Partial], output: &Output) -> impl Sized + use<> {
    let (mut places, mut owner, mut len) = (Vec::new(), 0, 0);
    for index in 0..tables.len() {
        let (earlier, later) = tables.split_at_mut(index);
        let last_key = earlier.get(owner).map(|owner| owner.groups.key(owner.groups.len() as u32));
        let continues = last_key == Some(later[0].groups.key(1));
        if continues {
            earlier[owner].absorb_into_last(&later[0], 1);
        }
        let own = usize::from(continues)..later[0].groups.len();
        owner = if own.is_empty() { owner } else { index };
        places.push((len, own.clone()));
        len += own.len();
    }
    let first = output.reserve(len).expect("the output is for these tables");
    share(tables.len(), |turns| {
        let mut appender = output.appender();
        turns.for_each(|turn| appender.put(&tables[turn], places[turn].1.clone(), first + places[turn].0));
        appender.into_strings()
    })
}
