//! Adds each row of a batch to its own group's cell.
//!
//! Vector loops turn every sum's values into columns of digits. One pass over the rows then adds two columns at once.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::batch::Batch;
use super::cells::{Cells, DIGIT_BITS};
use super::champion::compete;
use super::digits::{DigitColumn, MOST_DIGITS};
use crate::aggregate::accumulator::{Accumulator, Term};
use crate::cpu::TILE;
use crate::cpu::bits::Bits;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;

/// From this mean length, the rows of a run are summed first. Each would otherwise wait for the one before.
const LONG_RUN: usize = 16;

thread_local! {
    static SCRATCH: RefCell<Vec<DigitColumn>> = const { RefCell::new(Vec::new()) };
}

/// What each row adds to one limb of a part.
struct Addend<'a> {
    part: usize,
    limb: u32,
    digits: &'a [i64],
}

type Addends<'a> = SmallVec<[Addend<'a>; 8]>;

impl Cells<'_> {
    /// Adds each row to the cell that `cell_of` gives for its place and its id.
    ///
    /// # Safety
    /// There must be such a cell.
    #[inline(always)]
    pub unsafe fn add_each(&mut self, batch: &impl Batch, ids: &[u32], cell_of: impl Fn(u32, u32) -> u32) {
        SCRATCH.with_borrow_mut(|scratch| {
            let addends = self.addends(batch, scratch, &|row| cell_of(row as u32, ids[row]) as usize);
            let width =
                u32::try_from(self.len * self.width).map(|_| self.width as u32).expect("a table is under 32 GiB");
            let mut starts = [0; TILE];
            let starts = &mut starts[..ids.len()];
            vectorised(
                #[inline(always)]
                || {
                    (0..)
                        .zip(starts.iter_mut().zip(ids))
                        .for_each(|(row, (start, &id))| *start = cell_of(row, id) * width)
                },
            );
            // SAFETY: the caller's promise.
            unsafe { self.add_at(batch, starts, &addends) };
        });
    }

    /// The digits of the counts and sums. What has none is added here, to the `cell` of each row.
    fn addends<'s>(
        &mut self,
        batch: &'s impl Batch,
        scratch: &'s mut Vec<DigitColumn>,
        cell: &dyn Fn(usize) -> usize,
    ) -> Addends<'s> {
        let columns = |accumulator: &Accumulator| match accumulator {
            Accumulator::Count(_) => 1,
            Accumulator::Sum(terms) => 2 * terms.len(),
            Accumulator::FloatSum { .. } => MOST_DIGITS,
            _ => 0,
        };
        let counts = self.accumulators.iter().map(columns);
        scratch.resize_with(scratch.len().max(counts.clone().sum()), DigitColumn::default);
        self.make_room(batch.len() * counts.max().unwrap_or(0).div_ceil(MOST_DIGITS));
        let (mut addends, mut spare, len) = (Addends::new(), &mut scratch[..], batch.len());
        for (part, accumulator) in self.accumulators.iter().enumerate() {
            let own = spare.split_off_mut(..columns(accumulator)).expect("there is room for every column");
            let mut add = |limb, digits| addends.push(Addend { part, limb, digits });
            match *accumulator {
                Accumulator::Count(lane) => add(0, ones(Bits { words: &batch.bits(lane), len }, &mut own[0])),
                Accumulator::Sum(ref terms) => {
                    for (&Term { lane, limb }, halves) in terms.iter().zip(own.as_chunks_mut().0) {
                        let digits = word_digits(batch.words(lane), lane.element.is_signed(), halves);
                        (limb..).zip(digits).for_each(|(limb, digits)| add(limb, digits));
                    }
                }
                Accumulator::FloatSum { lane, squared } => {
                    let limbs = self.with_usual(part, batch.words(lane), cell, |cells, values| {
                        let limbs = cells.parts[part].cutter.cut(values, squared, own);
                        if limbs.is_none() {
                            cells.add_by_bits(part, values, squared, cell);
                        }
                        limbs
                    });
                    for (limb, digits) in limbs.into_iter().flatten().zip(&*own) {
                        limb.into_iter().for_each(|limb| add(limb, &digits.0[..len]));
                    }
                }
                Accumulator::Best { value, candidate, greatest } => {
                    compete(&mut self.parts[part].champions, batch, value, candidate, greatest, cell);
                }
                Accumulator::Max { .. } => {}
            }
        }
        addends.iter().for_each(|addend| self.cover(addend.part, addend.limb..addend.limb + 1));
        addends
    }

    /// # Safety
    /// Each row's start must be the first word of a cell.
    unsafe fn add_at(&mut self, batch: &impl Batch, starts: &[u32], addends: &[Addend]) {
        let mut sums: SmallVec<[_; 8]> = addends.iter().map(|of| (self.place(of.part, of.limb), of.digits)).collect();
        sums.sort_unstable_by_key(|&(place, _)| place);
        let maximum = |(part, accumulator): (usize, &Accumulator)| match *accumulator {
            Accumulator::Max { lane, .. } => Some((self.place(part, 0), batch.words(lane))),
            _ => None,
        };
        let maxima: SmallVec<[_; 4]> = self.accumulators.iter().enumerate().filter_map(maximum).collect();
        // SAFETY: the caller's promise, and the places are in a cell.
        unsafe { add_columns(self.words_mut(), starts, &sums, &maxima, &|| batch.trickle()) };
    }
}

/// # Safety
/// Each start plus each column's place must be a word.
unsafe fn add_columns(
    words: &mut [i64],
    starts: &[u32],
    mut sums: &[(usize, &[i64])],
    maxima: &[(usize, &[u64])],
    ahead: &dyn Fn() -> Trickle,
) {
    vectorised(
        #[inline(always)]
        || {
            let changes = |of: &[u32]| of.iter().zip(&of[1..]).map(|(a, b)| u32::from(a != b)).sum::<u32>() as usize;
            if changes(&starts[..starts.len().min(LONG_RUN)]) <= 2 && changes(starts) * LONG_RUN < starts.len() {
                return add_runs(words, starts, sums, maxima, ahead);
            }
            let words = words.as_mut_ptr();
            // SAFETY: the caller's promise.
            unsafe {
                loop {
                    match *sums {
                        [(place, low), (next, high), ref rest @ ..] if place % 2 == 0 && next == place + 1 => {
                            each_row(words.add(place), starts, [low, high], ahead(), |word, pair| add_pair(word, pair));
                            sums = rest;
                        }
                        [(place, digits), ref rest @ ..] => {
                            each_row(words.add(place), starts, [digits], ahead(), |word, [digit]| *word += digit);
                            sums = rest;
                        }
                        [] => break,
                    }
                }
                for &(place, ranks) in maxima {
                    let raise = |word: *mut u64, [rank]: [u64; 1]| *word = rank.max(*word);
                    each_row(words.add(place).cast(), starts, [ranks], ahead(), raise);
                }
            }
        },
    );
}

#[inline(always)]
fn add_runs(
    words: &mut [i64],
    starts: &[u32],
    sums: &[(usize, &[i64])],
    maxima: &[(usize, &[u64])],
    ahead: &dyn Fn() -> Trickle,
) {
    let mut done = 0;
    while let Some(&start) = starts.get(done) {
        let blocks = starts[done..].as_chunks::<16>().0.iter();
        let whole = done + 16 * blocks.take_while(|block| **block == [start; 16]).count();
        let rows = done..whole + starts[whole..].iter().take_while(|&&own| own == start).count();
        let cell = &mut words[start as usize..];
        for &(place, digits) in sums {
            cell[place] += ahead().fold(&digits[rows.clone()], 0, |sum, block| sum + block.iter().sum::<i64>());
        }
        for &(place, ranks) in maxima {
            cell[place] = ranks[rows.clone()].iter().copied().fold(cell[place] as u64, u64::max) as i64;
        }
        done = rows.end;
    }
}

/// Gives `update` the word at each row's start, and the row's value in each column.
#[inline(always)]
fn each_row<T: Copy, const N: usize>(
    words: *mut T,
    starts: &[u32],
    columns: [&[T]; N],
    mut ahead: Trickle,
    update: impl Fn(*mut T, [T; N]),
) {
    let columns = columns.map(|column| column[..starts.len()].as_ptr());
    // SAFETY: each column has a value for every row.
    let one =
        |row: usize, start: u32| update(words.wrapping_add(start as usize), columns.map(|of| unsafe { *of.add(row) }));
    // Unrolled, since counting would otherwise be a third of the work.
    let (blocks, rest) = starts.as_chunks::<8>();
    for (block, starts) in blocks.iter().enumerate() {
        ahead.tick();
        (0..8).for_each(|step| one(8 * block + step, starts[step]));
    }
    (8 * blocks.len()..).zip(rest).for_each(|(row, &start)| one(row, start));
}

/// One addition. LLVM would use two.
///
/// # Safety
/// There must be two words.
#[inline(always)]
unsafe fn add_pair(words: *mut i64, [low, high]: [i64; 2]) {
    // SAFETY: the caller's promise, and every x86-64 processor has SSE2.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_mm_add_epi64, _mm_loadu_si128, _mm_set_epi64x, _mm_storeu_si128};
        _mm_storeu_si128(words.cast(), _mm_add_epi64(_mm_loadu_si128(words.cast()), _mm_set_epi64x(high, low)));
    }
    // SAFETY: the caller's promise.
    #[cfg(not(target_arch = "x86_64"))]
    unsafe {
        (*words, *words.add(1)) = (*words + low, *words.add(1) + high);
    }
}

/// Each bit as a word.
fn ones<'a>(bits: Bits, column: &'a mut DigitColumn) -> &'a [i64] {
    static ALL: [i64; TILE] = [1; TILE];
    vectorised(
        #[inline(always)]
        || {
            if bits.count() == bits.len {
                return &ALL[..bits.len];
            }
            for (ones, &word) in column.0.as_chunks_mut::<64>().0.iter_mut().zip(&bits.words[..bits.len.div_ceil(64)]) {
                *ones = std::array::from_fn(|row| (word >> row & 1) as i64);
            }
            &column.0[..bits.len]
        },
    )
}

/// No digits for zeros, as the upper words of most decimals are. Small words are their own, and others have two.
fn word_digits<'a>(words: &'a [u64], signed: bool, [low, high]: &'a mut [DigitColumn; 2]) -> SmallVec<[&'a [i64]; 2]> {
    vectorised(
        #[inline(always)]
        || {
            let (bias, len) = (u64::from(signed) << (DIGIT_BITS - 1), words.len());
            let (any, biased) =
                words.iter().fold((0, 0), |(any, biased), word| (any | word, biased | word.wrapping_add(bias)));
            if biased >> DIGIT_BITS == 0 {
                return (any != 0).then(|| bytemuck::cast_slice(words)).into_iter().collect();
            }
            let sign = u64::from(signed) << 31;
            for ((low, high), word) in low.0.iter_mut().zip(&mut high.0).zip(words) {
                (*low, *high) = ((word & 0xffff_ffff) as i64, ((word >> 32) ^ sign).wrapping_sub(sign) as i64);
            }
            [&low.0[..len], &high.0[..len]].into()
        },
    )
}
