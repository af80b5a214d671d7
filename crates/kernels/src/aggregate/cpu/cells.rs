//! One accumulator's running totals, for every group of one thread.

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::{Native, V};

use super::batch::Batch;
use super::float_sum::FloatSums;
use super::texts::bytes;
use crate::aggregate::accumulator::{Accumulator, beats};
use crate::aggregate::layout::{Field, Window};
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::{prefetch, vectorised};
use crate::program::{Form, Lane};

/// The best value so far, as the words of its lanes.
#[derive(Default)]
pub struct Champion {
    pub words: Option<[u64; 4]>,
    /// A string's own copy.
    bytes: Vec<u8>,
}

impl Champion {
    /// # Safety
    /// The words of a string must be those of one that is still there.
    #[inline(always)]
    unsafe fn face(&mut self, value: Form, greatest: bool, mut words: [u64; 4]) {
        let loses = |own: [u64; 4]| beats::<Native>(value, greatest, &words.map(V::lit), &own.map(V::lit)).get();
        if self.words.is_none_or(loses) {
            if matches!(value, Form::Text(_)) {
                // SAFETY: the caller's promise.
                unsafe { bytes([words[0], words[1]]) }.clone_into(&mut self.bytes);
                words[0] = self.bytes.as_ptr() as u64;
            }
            self.words = Some(words);
        }
    }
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
    Floats(Box<FloatSums>),
    Best(Vec<Champion>),
}

impl Cells {
    /// `may_cut` is as for [`FloatSums::new`].
    pub fn new(accumulator: &Accumulator, len: usize, may_cut: bool) -> Self {
        match accumulator {
            Accumulator::Count(_) | Accumulator::Max { .. } => Self::Words(smallvec![0; len]),
            Accumulator::Sum(terms) => Self::Sums(terms.iter().map(|_| smallvec![WordSum::default(); len]).collect()),
            Accumulator::FloatSum { squared, .. } => Self::Floats(FloatSums::new(*squared, len, may_cut).into()),
            Accumulator::Best { .. } => Self::Best((0..len).map(|_| Champion::default()).collect()),
        }
    }

    /// Adds every row to one cell.
    pub fn add_all(&mut self, accumulator: &Accumulator, batch: &impl Batch, cell: usize) {
        match (self, accumulator) {
            (Self::Words(counts), &Accumulator::Count(lane)) => {
                counts[cell] += count(Bits { words: &batch.bits(lane), len: batch.len() });
            }
            (Self::Words(maxima), &Accumulator::Max { lane, .. }) => {
                maxima[cell] = maxima[cell].max(maximum(batch.words(lane), batch.trickle()))
            }
            (Self::Sums(sums), Accumulator::Sum(terms)) => {
                for (sums, term) in sums.iter_mut().zip(terms) {
                    sums[cell].add_wide(sum(batch.words(term.lane), term.lane.element.is_signed(), batch.trickle()));
                }
            }
            (Self::Floats(sums), &Accumulator::FloatSum { lane, .. }) => {
                sums.add_all(batch.words(lane), cell, &mut batch.trickle())
            }
            (Self::Best(champions), &Accumulator::Best { value, candidate, greatest }) => {
                compete(champions, batch, value, candidate, greatest, |_| cell);
            }
            _ => unreachable!("cells match their accumulator"),
        }
    }

    /// Grows to `len` cells, and adds each row to the one that `ids` names.
    ///
    /// # Safety
    /// The ids must be below `len`.
    pub unsafe fn add_each(&mut self, accumulator: &Accumulator, batch: &impl Batch, ids: &[u32], len: usize) {
        self.grow(len);
        // SAFETY: the caller's promise.
        unsafe {
            match (self, accumulator) {
                (Self::Words(counts), &Accumulator::Count(lane)) => {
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
                    scatter(batch.trickle(), maxima, ids, batch.words(lane), |maximum, word| {
                        *maximum = word.max(*maximum)
                    });
                }
                (Self::Sums(sums), Accumulator::Sum(terms)) => {
                    for (sums, term) in sums.iter_mut().zip(terms) {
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
                    compete(champions, batch, value, candidate, greatest, |row| ids[row] as usize);
                }
                _ => unreachable!("cells match their accumulator"),
            }
        }
    }

    pub fn grow(&mut self, len: usize) {
        match self {
            Self::Words(words) => lengthen(words, len),
            Self::Sums(sums) => sums.iter_mut().for_each(|sums| lengthen(sums, len)),
            Self::Floats(sums) => sums.grow(len),
            Self::Best(champions) => champions.resize_with(len, Champion::default),
        }
    }

    pub fn bytes_each(&self) -> usize {
        match self {
            Self::Words(_) => 8,
            Self::Sums(sums) => size_of::<WordSum>() * sums.len(),
            Self::Floats(sums) => 16 * sums.window.len(),
            Self::Best(_) => size_of::<Champion>(),
        }
    }

    #[inline]
    pub fn prefetch(&self, cell: usize) {
        match self {
            Self::Words(words) => prefetch(&words[cell]),
            Self::Sums(sums) => sums.iter().for_each(|sums| prefetch(&sums[cell])),
            Self::Floats(sums) => prefetch(sums.get(cell).0.as_ptr()),
            Self::Best(champions) => prefetch(&champions[cell]),
        }
    }

    /// Adds a cell of sealed totals to one of these.
    #[inline]
    pub fn absorb(&mut self, accumulator: &Accumulator, cell: usize, other: &Self, from: usize) {
        match (self, other, accumulator) {
            (Self::Words(counts), Self::Words(added), Accumulator::Count(_)) => counts[cell] += added[from],
            (Self::Words(maxima), Self::Words(added), _) => maxima[cell] = maxima[cell].max(added[from]),
            (Self::Sums(sums), Self::Sums(added), _) => {
                sums.iter_mut().zip(added).for_each(|(sums, added)| sums[cell].add_wide(added[from].get()));
            }
            (Self::Floats(sums), Self::Floats(added), _) => sums.absorb(cell, added, from),
            (Self::Best(champions), Self::Best(added), &Accumulator::Best { value, greatest, .. }) => {
                // SAFETY: a champion has its own bytes.
                added[from].words.into_iter().for_each(|words| unsafe { champions[cell].face(value, greatest, words) });
            }
            _ => unreachable!("cells match their accumulator"),
        }
    }

    /// Has no cells again, but keeps their memory.
    pub fn clear(&mut self) {
        match self {
            Self::Words(words) => words.clear(),
            Self::Sums(sums) => sums.iter_mut().for_each(SmallVec::clear),
            Self::Floats(sums) => sums.clear(),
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

    /// Writes the cells from `first` on to zeroed records. Champions are not kept in records.
    #[inline]
    pub fn write<'r>(
        &self,
        accumulator: &Accumulator,
        first: usize,
        field: Field,
        records: impl Iterator<Item = &'r mut [u32]>,
    ) {
        let (fields, len) = ((first..).zip(records.map(|record| &mut record[field.at as usize..])), field.len as usize);
        match (self, accumulator) {
            (Self::Words(counts), Accumulator::Count(_)) => fields.for_each(|(cell, words)| {
                (words[0], words[1]) = (counts[cell] as u32, ((counts[cell] + (1 << 31)) >> 32) as u32);
            }),
            (Self::Words(maxima), _) => fields.for_each(|(cell, words)| {
                (words[len - 1], words[0]) = ((maxima[cell] >> 32) as u32, maxima[cell] as u32);
            }),
            (Self::Sums(sums), Accumulator::Sum(terms)) => fields.for_each(|(cell, words)| {
                for (sums, term) in sums.iter().zip(terms) {
                    add_limbs(&mut words[term.limb as usize..len], &[sums[cell].get()]);
                }
            }),
            (Self::Floats(sums), _) => fields.for_each(|(cell, words)| {
                let (parts, flags) = sums.get(cell);
                add_limbs(&mut words[sums.window.start.saturating_sub(field.first_limb) as usize..len], parts);
                words[len] = flags;
            }),
            _ => {}
        }
    }
}

/// `SmallVec::resize`, which pushes one item at a time, as one fill.
pub fn lengthen<T: Copy + Default, const N: usize>(items: &mut SmallVec<[T; N]>, len: usize)
where
    [T; N]: smallvec::Array<Item = T>,
{
    if items.len() < len {
        items.reserve(len - items.len());
        // SAFETY: there is room for `len` items, and the new ones are written before they count.
        unsafe {
            (items.len()..len).for_each(|at| items.as_mut_ptr().add(at).write(T::default()));
            items.set_len(len);
        }
    }
}

/// Adds numbers of which each is worth 2^32 times the one before.
#[inline(always)]
fn add_limbs(limbs: &mut [u32], parts: &[i128]) {
    let mut carry = 0;
    for (at, limb) in limbs.iter_mut().enumerate() {
        let total = carry + parts.get(at).copied().unwrap_or(0) + i128::from(*limb as i32);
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

fn compete(
    champions: &mut [Champion],
    batch: &impl Batch,
    value: Form,
    candidate: Lane,
    greatest: bool,
    cell: impl Fn(usize) -> usize,
) {
    let lanes = value.lanes();
    let lanes: [_; 4] = std::array::from_fn(|lane| batch.words(lanes[lane.min(lanes.len() - 1)]));
    // SAFETY: a string is of the batch.
    let face = |row| unsafe { champions[cell(row)].face(value, greatest, lanes.map(|lane: &[u64]| lane[row])) };
    Bits { words: &batch.bits(candidate), len: batch.len() }.for_each_set(face);
}
