//! One accumulator's running totals, for every group of one thread.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::{Native, V};

use super::batch::{Batch, bytes};
use super::float_sum::FloatSums;
use crate::aggregate::accumulator::{Accumulator, beats};
use crate::aggregate::layout::{Field, Window};
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;
use crate::program::{Form, Lane};

/// The best value so far, as the words of its lanes.
#[derive(Default)]
pub struct Champion {
    pub words: Option<[u64; 2]>,
    /// A string's own copy.
    bytes: Vec<u8>,
}

/// `low + wraps * 2^64`, which has room for any number of words. Most additions touch only `low`.
#[derive(Clone, Copy, Default)]
pub struct WordSum {
    low: i64,
    wraps: i64,
}

impl WordSum {
    fn get(self) -> i128 {
        (i128::from(self.wraps) << 64) + i128::from(self.low)
    }

    #[inline(always)]
    fn add(&mut self, word: i64) {
        let wrapped;
        (self.low, wrapped) = self.low.overflowing_add(word);
        if wrapped {
            std::hint::cold_path();
            self.wraps += word.signum();
        }
    }

    /// Does not branch, for words so large that wrapping is the rule.
    #[inline(always)]
    fn add_wide(&mut self, value: i128) {
        let total = self.get() + value;
        *self = Self { low: total as i64, wraps: ((total + (1 << 63)) >> 64) as i64 };
    }
}

pub enum Cells {
    /// Counts or maxima.
    Words(SmallVec<[u64; 1]>),
    /// By term.
    Sums(SmallVec<[SmallVec<[WordSum; 1]>; 1]>),
    Floats(FloatSums),
    Best(Vec<Champion>),
}

impl Cells {
    pub fn new(accumulator: &Accumulator, len: usize) -> Self {
        match accumulator {
            Accumulator::Count(_) | Accumulator::Max { .. } => Self::Words(smallvec![0; len]),
            Accumulator::Sum(terms) => Self::Sums(terms.iter().map(|_| smallvec![WordSum::default(); len]).collect()),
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
                maxima[0] = maxima[0].max(maximum(batch.words(lane), batch.trickle()))
            }
            (Self::Sums(sums), Accumulator::Sum(terms)) => {
                for (sums, term) in sums.iter_mut().zip(terms) {
                    sums[0].add_wide(sum(batch.words(term.lane), term.lane.element.is_signed(), batch.trickle()));
                }
            }
            (Self::Floats(sums), &Accumulator::FloatSum { lane, .. }) => {
                sums.add_all(batch.words(lane), &mut batch.trickle())
            }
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
                        scatter(batch.trickle(), counts, ids, ids, |count, _| *count += 1);
                    } else {
                        let mut ones = [0; crate::cpu::TILE];
                        counted.expand(&mut ones);
                        scatter(batch.trickle(), counts, ids, &ones, |count, one| *count += u64::from(one));
                    }
                }
                (Self::Words(maxima), &Accumulator::Max { lane, .. }) => {
                    maxima.resize(len, 0);
                    scatter(batch.trickle(), maxima, ids, batch.words(lane), |maximum, word| {
                        *maximum = word.max(*maximum)
                    });
                }
                (Self::Sums(sums), Accumulator::Sum(terms)) => {
                    for (sums, term) in sums.iter_mut().zip(terms) {
                        sums.resize(len, WordSum::default());
                        let (words, signed) = (batch.words(term.lane), term.lane.element.is_signed());
                        match if signed && term.limb == 0 { 1 } else { union(words) } {
                            // The upper words of most decimals.
                            0 => {}
                            bits if signed || bits >> 63 == 0 => {
                                scatter(batch.trickle(), sums, ids, words, |sum, word| sum.add(word as i64))
                            }
                            _ => scatter(batch.trickle(), sums, ids, words, |sum, word| sum.add_wide(word.into())),
                        }
                    }
                }
                (Self::Floats(sums), &Accumulator::FloatSum { lane, .. }) => {
                    sums.add_each(batch.words(lane), ids, len, || batch.trickle())
                }
                (Self::Best(champions), &Accumulator::Best { value, candidate, greatest }) => {
                    champions.resize_with(len, Champion::default);
                    compete(champions, batch, value, candidate, greatest, |row| ids[row] as usize);
                }
                _ => unreachable!("cells match their accumulator"),
            }
        }
    }

    /// Has no cells again, but keeps their memory.
    pub fn reset(&mut self) {
        match self {
            Self::Words(words) => words.clear(),
            Self::Sums(sums) => sums.iter_mut().for_each(SmallVec::clear),
            Self::Floats(sums) => sums.reset(),
            Self::Best(champions) => champions.clear(),
        }
    }

    pub fn seal(&mut self) {
        if let Self::Floats(sums) = self {
            sums.flush();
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
                    add_limbs(
                        &mut words[limbs][term.limb as usize..],
                        sums[cells.clone()].iter().map(|sum| sum.get()).sum(),
                    );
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
        if carry == 0 {
            return;
        }
        let total = carry + i128::from(*limb as i32);
        *limb = total as u32;
        carry = (total + (1 << 31)) >> 32;
    }
}

/// # Safety
/// The ids must be within `cells`.
#[inline(always)]
pub unsafe fn scatter<C, T: Copy>(
    mut ahead: Trickle,
    cells: &mut [C],
    ids: &[u32],
    values: &[T],
    update: impl Fn(&mut C, T),
) {
    // SAFETY: the caller's promise.
    let mut one = |(&id, &value): (&u32, &T)| update(unsafe { cells.get_unchecked_mut(id as usize) }, value);
    // Unrolled, since counting would otherwise be a third of the work.
    let ((id_blocks, last_ids), (value_blocks, last_values)) =
        (ids.as_chunks::<8>(), values[..ids.len()].as_chunks::<8>());
    id_blocks.iter().zip(value_blocks).for_each(|(ids, values)| {
        ahead.tick();
        ids.iter().zip(values).for_each(&mut one);
    });
    last_ids.iter().zip(last_values).for_each(one);
}

fn count(bits: Bits) -> u64 {
    vectorised(
        #[inline(always)]
        || bits.count() as u64,
    )
}

/// The bits that any word has.
fn union(words: &[u64]) -> u64 {
    vectorised(
        #[inline(always)]
        || words.iter().fold(0, |any, word| any | word),
    )
}

fn maximum(words: &[u64], mut ahead: Trickle) -> u64 {
    vectorised(
        #[inline(always)]
        || ahead.fold(words, 0, |maximum, block| block.iter().copied().fold(maximum, u64::max)),
    )
}

/// The sum of a tile. The upper halves' sum tells how often the plain one wrapped.
fn sum(words: &[u64], signed: bool, mut ahead: Trickle) -> i128 {
    let bias = u64::from(signed) << 63;
    let add = |(all, upper): (u64, u64), word: &u64| (all.wrapping_add(word ^ bias), upper + ((word ^ bias) >> 32));
    let (wrapped, upper) = vectorised(
        #[inline(always)]
        || ahead.fold(words, (0, 0), |sums, block| block.iter().fold(sums, add)),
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
