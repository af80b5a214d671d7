//! One accumulator's running totals, for every group of one thread.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::{Native, V};

use super::batch::{Batch, bytes};
use super::float_sum::FloatSums;
use crate::aggregate::accumulator::{Accumulator, beats};
use crate::aggregate::layout::{Field, Window};
use crate::cpu::bits::Bits;
use crate::cpu::simd::vectorised;
use crate::program::{Form, Lane};

/// The best value so far, as the words of its lanes.
#[derive(Default)]
pub struct Champion {
    pub words: Option<[u64; 2]>,
    /// A string's own copy.
    bytes: Vec<u8>,
}

pub enum Cells {
    /// Counts or maxima.
    Words(SmallVec<[u64; 1]>),
    /// By term. A word added to 128 bits leaves room for any number of rows.
    Sums(SmallVec<[SmallVec<[i128; 1]>; 1]>),
    Floats(FloatSums),
    Best(Vec<Champion>),
}

impl Cells {
    pub fn new(accumulator: &Accumulator, len: usize) -> Self {
        match accumulator {
            Accumulator::Count(_) | Accumulator::Max { .. } => Self::Words(smallvec![0; len]),
            Accumulator::Sum(terms) => Self::Sums(terms.iter().map(|_| smallvec![0; len]).collect()),
            Accumulator::FloatSum { squared, .. } => Self::Floats(FloatSums::new(*squared, len)),
            Accumulator::Best { .. } => Self::Best((0..len).map(|_| Champion::default()).collect()),
        }
    }

    /// Adds every row to cell 0.
    pub fn add_all(&mut self, accumulator: &Accumulator, batch: &impl Batch) {
        match (self, accumulator) {
            (Self::Words(counts), &Accumulator::Count(lane)) => {
                counts[0] += count(Bits { words: &batch.bits(lane), len: batch.len() });
            }
            (Self::Words(maxima), &Accumulator::Max { lane, .. }) => {
                maxima[0] = maxima[0].max(maximum(batch.words(lane)))
            }
            (Self::Sums(sums), Accumulator::Sum(terms)) => {
                for (sums, term) in sums.iter_mut().zip(terms) {
                    sums[0] += sum(batch.words(term.lane), term.lane.element.is_signed());
                }
            }
            (Self::Floats(sums), &Accumulator::FloatSum { lane, .. }) => sums.add_all(batch.words(lane)),
            (Self::Best(champions), &Accumulator::Best { value, candidate, greatest }) => {
                compete(champions, batch, value, candidate, greatest, |_| 0);
            }
            _ => unreachable!("cells match their accumulator"),
        }
    }

    /// Grows to `len` cells, and adds each row to the one that `ids` names.
    ///
    /// # Safety
    /// The ids must be below `len`.
    pub unsafe fn add_each(&mut self, accumulator: &Accumulator, batch: &impl Batch, ids: &[u32], len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self, accumulator) {
                (Self::Words(counts), &Accumulator::Count(lane)) => {
                    counts.resize(len, 0);
                    let counted = Bits { words: &batch.bits(lane), len: ids.len() };
                    if count(counted) == ids.len() as u64 {
                        scatter(counts, ids, ids, |count, _| *count += 1);
                    } else {
                        let mut ones = [0; crate::cpu::TILE];
                        counted.expand(&mut ones);
                        scatter(counts, ids, &ones, |count, one| *count += u64::from(one));
                    }
                }
                (Self::Words(maxima), &Accumulator::Max { lane, .. }) => {
                    maxima.resize(len, 0);
                    scatter(maxima, ids, batch.words(lane), |maximum, word| *maximum = word.max(*maximum));
                }
                (Self::Sums(sums), Accumulator::Sum(terms)) => {
                    for (sums, term) in sums.iter_mut().zip(terms) {
                        sums.resize(len, 0);
                        match batch.words(term.lane) {
                            // The upper words of most decimals.
                            words if term.limb > 0 && is_all_zero(words) => {}
                            words if term.lane.element.is_signed() => {
                                scatter(sums, ids, words, |sum, word| *sum += i128::from(word as i64));
                            }
                            words => scatter(sums, ids, words, |sum, word| *sum += i128::from(word)),
                        }
                    }
                }
                (Self::Floats(sums), &Accumulator::FloatSum { lane, .. }) => sums.add_each(batch.words(lane), ids, len),
                (Self::Best(champions), &Accumulator::Best { value, candidate, greatest }) => {
                    champions.resize_with(len, Champion::default);
                    compete(champions, batch, value, candidate, greatest, |row| ids[row] as usize);
                }
                _ => unreachable!("cells match their accumulator"),
            }
        }
    }

    /// The limbs in which its terms start, if it is a float sum.
    pub fn window(&self) -> Window {
        if let Self::Floats(sums) = self { sums.window.clone() } else { Window::default() }
    }

    /// Adds some cells to a record. Champions are not kept in records.
    #[inline]
    pub fn add_to_record(&self, accumulator: &Accumulator, cells: Range<usize>, field: Field, record: &mut [u32]) {
        let words = &mut record[field.at as usize..];
        let limbs = ..field.len as usize;
        match (self, accumulator) {
            (Self::Words(counts), Accumulator::Count(_)) => {
                add_limbs(&mut words[limbs], counts[cells].iter().sum::<u64>().into())
            }
            (Self::Words(maxima), _) => {
                let known = words[limbs].iter().rfold(0, |known, &word| known << 32 | u64::from(word));
                let maximum = maxima[cells].iter().copied().fold(known, u64::max);
                words[limbs].iter_mut().zip([maximum, maximum >> 32]).for_each(|(word, half)| *word = half as u32);
            }
            (Self::Sums(sums), Accumulator::Sum(terms)) => {
                for (sums, term) in sums.iter().zip(terms) {
                    add_limbs(&mut words[limbs][term.limb as usize..], sums[cells.clone()].iter().sum());
                }
            }
            (Self::Floats(sums), _) => cells.for_each(|cell| {
                let (parts, flags) = sums.get(cell);
                for (limb, &part) in sums.window.clone().zip(parts) {
                    add_limbs(&mut words[limbs][(limb - field.first_limb) as usize..], part);
                }
                words[field.len as usize] |= flags;
            }),
            _ => {}
        }
    }
}

#[inline]
fn add_limbs(limbs: &mut [u32], mut carry: i128) {
    for limb in limbs {
        let total = carry + i128::from(*limb as i32);
        *limb = total as u32;
        carry = (total + (1 << 31)) >> 32;
    }
}

/// # Safety
/// The ids must be within `cells`.
#[inline(always)]
pub unsafe fn scatter<C, T: Copy>(cells: &mut [C], ids: &[u32], values: &[T], update: impl Fn(&mut C, T)) {
    for (&id, &value) in ids.iter().zip(values) {
        // SAFETY: the caller's promise.
        update(unsafe { cells.get_unchecked_mut(id as usize) }, value);
    }
}

fn count(bits: Bits) -> u64 {
    vectorised(
        #[inline(always)]
        || bits.count() as u64,
    )
}

fn is_all_zero(words: &[u64]) -> bool {
    vectorised(
        #[inline(always)]
        || words.iter().fold(0, |any, word| any | word) == 0,
    )
}

fn maximum(words: &[u64]) -> u64 {
    vectorised(
        #[inline(always)]
        || words.iter().copied().fold(0, u64::max),
    )
}

/// The sum of a tile. The upper halves' sum tells how often the plain one wrapped.
fn sum(words: &[u64], signed: bool) -> i128 {
    let bias = u64::from(signed) << 63;
    let (wrapped, upper) = vectorised(
        #[inline(always)]
        || {
            words
                .iter()
                .map(|word| word ^ bias)
                .fold((0u64, 0), |(all, upper), word| (all.wrapping_add(word), upper + (word >> 32)))
        },
    );
    (i128::from(upper) << 32) + i128::from(wrapped.wrapping_sub(upper << 32)) - i128::from(bias) * words.len() as i128
}

/// Whether `words` should replace `champion`.
#[inline(always)]
pub fn displaces(value: Form, greatest: bool, words: [u64; 2], champion: Option<[u64; 2]>) -> bool {
    champion.is_none_or(|champion| beats::<Native>(value, greatest, &words.map(V::lit), &champion.map(V::lit)).get())
}

fn compete(
    champions: &mut [Champion],
    batch: &impl Batch,
    value: Form,
    candidate: Lane,
    greatest: bool,
    cell: impl Fn(usize) -> usize,
) {
    let lanes = value.lanes();
    let lanes = [batch.words(lanes[0]), batch.words(lanes[lanes.len() - 1])];
    Bits { words: &batch.bits(candidate), len: batch.len() }.for_each_set(|row| {
        let (champion, mut words) = (&mut champions[cell(row)], lanes.map(|lane| lane[row]));
        if displaces(value, greatest, words, champion.words) {
            if matches!(value, Form::Text(_)) {
                // SAFETY: the text is of the batch.
                unsafe { bytes(words) }.clone_into(&mut champion.bytes);
                words[0] = champion.bytes.as_ptr() as u64;
            }
            champion.words = Some(words);
        }
    });
}
