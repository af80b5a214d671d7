//! Keys that arrive in order. Their groups are runs of rows, which need no hashing, and no merging but at the ends.

use super::batch::Batch;
use super::output::Output;
use super::partial::Partial;
use crate::aggregate::plan::Reduction;
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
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

/// Writes the live rows' ids, given the `last` key so far and its id. Returns the rows that start groups.
#[inline(always)]
pub fn number<'r>(
    words: &[&[u64]],
    live: Bits,
    (last, mut id): (Option<KeyWords>, u32),
    ids: &mut [u32; TILE],
    rows: &'r mut [u16; TILE + 8],
) -> &'r [u16] {
    let mut changes = [false; TILE];
    changes[0] = last.is_none_or(|last| words.iter().zip(last).any(|(words, last)| words[0] != last));
    for words in words {
        changes[1..].iter_mut().zip(words.iter().zip(&words[1..])).for_each(|(changes, (a, b))| *changes |= a != b);
    }
    // A change at a dropped row waits for the next that is live.
    let (mut fresh, mut is_due) = (0, false);
    for (row, &changes) in changes[..live.len].iter().enumerate() {
        let (is_live, has_changed) = (live.get(row), is_due | changes);
        (rows[fresh], is_due) = (row as u16, has_changed & !is_live);
        fresh += usize::from(has_changed & is_live);
        id += u32::from(has_changed & is_live);
        ids[row] = if is_live { id } else { 0 };
    }
    &rows[..fresh]
}

/// Puts tables of runs in the order of their rows, and says whether their keys then ascend.
pub fn line_up(tables: &mut [Partial]) -> bool {
    tables.sort_by_key(|table| table.groups.first_row(1));
    let ends = |table: &Partial| [1, table.groups.len() as u32].map(|id| table.groups.key(id));
    tables.iter().flat_map(ends).is_sorted()
}

/// Writes all the groups of sealed tables that have been [lined up](line_up). Returns their strings.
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
    let first = output.reserve(len);
    share(tables.len(), |turns| {
        let mut appender = output.appender();
        turns.for_each(|turn| appender.put(&tables[turn], places[turn].1.clone(), first + places[turn].0));
        appender.into_strings()
    })
}
