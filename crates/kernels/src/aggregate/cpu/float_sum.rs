//! Exact sums of doubles, or of their squares, in as many integers as the data's range needs.

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::{Native, V};

use crate::aggregate::accumulator::{Double, SUBNORMAL_BITS, Scaled};
use crate::aggregate::layout::{Window, hull};
use crate::cpu::TILE;
use crate::cpu::simd::vectorised;

/// Bits in each of the two digits that [`digits`] cuts a value into.
const DIGIT_BITS: i32 = 51;

pub struct FloatSums {
    squared: bool,
    pub window: Window,
    /// For each cell, a sum for each limb of the window. They overlap, so a term is one addition with no carry.
    parts: SmallVec<[i128; 4]>,
    flags: SmallVec<[u8; 8]>,
    /// The upper digit's exponent that served the last tile, for values or the two halves of squares.
    units: [i32; 2],
}

impl FloatSums {
    pub fn new(squared: bool, len: usize) -> Self {
        // Serves values below 2^20.
        let units = [20 - DIGIT_BITS; 2];
        Self { squared, window: Window::default(), parts: SmallVec::new(), flags: smallvec![0; len], units }
    }

    pub fn get(&self, cell: usize) -> (&[i128], u32) {
        (&self.parts[cell * self.window.len()..][..self.window.len()], self.flags[cell].into())
    }

    fn cover(&mut self, limbs: Window) {
        let window = hull(&self.window, &limbs);
        if window != self.window {
            let mut parts = smallvec![0; self.flags.len() * window.len()];
            if !self.window.is_empty() {
                let offset = (self.window.start - window.start) as usize;
                for (new, old) in parts.chunks_exact_mut(window.len()).zip(self.parts.chunks_exact(self.window.len())) {
                    new[offset..][..old.len()].copy_from_slice(old);
                }
            }
            (self.parts, self.window) = (parts, window);
        }
    }

    /// Adds every value to cell 0.
    pub fn add_all(&mut self, values: &[u64]) {
        let values: &[f64] = bytemuck::cast_slice(values);
        let added = if self.squared { self.add_squares(values) } else { self.add_by_digits([values], SUBNORMAL_BITS) };
        if !added {
            // SAFETY: there is a cell 0.
            unsafe { self.add_each(bytemuck::cast_slice(values), &[0; TILE][..values.len()], 1) };
        }
    }

    #[inline(never)]
    fn add_squares(&mut self, values: &[f64]) -> bool {
        let mut halves = [[0.0; TILE]; 2];
        let [rounded, errors] = &mut halves;
        let exact = vectorised(
            #[inline(always)]
            || {
                values.iter().zip(rounded.iter_mut().zip(errors)).fold(true, |exact, (&value, (rounded, error))| {
                    *rounded = value * value;
                    *error = value.mul_add(value, -*rounded);
                    exact & ((*rounded > 1e-250) | (value == 0.0))
                })
            },
        );
        exact && self.add_by_digits(halves.each_ref().map(|half| &half[..values.len()]), 2 * SUBNORMAL_BITS)
    }

    /// Adds all the lists, or none if any spans too many powers of two or has a value that is not finite.
    fn add_by_digits<const N: usize>(&mut self, lists: [&[f64]; N], point: u32) -> bool {
        let mut sums = [[0; 2]; N];
        for ((values, unit), sums) in lists.into_iter().zip(&mut self.units).zip(&mut sums) {
            let refit = |unit: &mut i32| {
                *unit = fitting_unit(values)?;
                digits(values, *unit)
            };
            let Some(found) = digits(values, *unit).or_else(|| refit(unit)) else { return false };
            *sums = found;
        }
        for (sums, unit) in sums.into_iter().zip(self.units) {
            for (sum, unit) in sums.into_iter().zip([unit, unit - DIGIT_BITS]).filter(|(sum, _)| *sum != 0) {
                let position = (unit + point as i32) as u32;
                self.cover(position / 32..position / 32 + 1);
                self.parts[(position / 32 - self.window.start) as usize] += i128::from(sum) << (position % 32);
            }
        }
        true
    }

    /// Grows to `len` cells, and adds each value to the one that `ids` names.
    ///
    /// # Safety
    /// The ids must be below `len`.
    pub unsafe fn add_each(&mut self, values: &[u64], ids: &[u32], len: usize) {
        self.flags.resize(len, 0);
        self.parts.resize(len * self.window.len(), 0);
        let double = |bits| Double::<Native>(V::lit(bits));
        vectorised(
            #[inline(always)]
            || {
                let (mut values, mut finite) = (values, Vec::new());
                if !values.iter().fold(true, |all, &bits| all & double(bits).is_finite().get()) {
                    finite.extend_from_slice(values);
                    for (bits, &id) in finite.iter_mut().zip(ids).filter(|(bits, _)| !double(**bits).is_finite().get())
                    {
                        self.flags[id as usize] |= double(std::mem::take(bits)).flag().get() as u8;
                    }
                    values = &finite;
                }
                // SAFETY: the caller's promise.
                unsafe {
                    if self.squared {
                        self.add_terms(values, ids, |bits| double(bits).squared()[0]);
                        self.add_terms(values, ids, |bits| double(bits).squared()[1]);
                    } else {
                        self.add_terms(values, ids, |bits| double(bits).scaled());
                    }
                }
            },
        );
    }

    /// # Safety
    /// The ids must be of cells.
    #[inline(always)]
    unsafe fn add_terms(&mut self, values: &[u64], ids: &[u32], term: impl Fn(u64) -> Scaled<Native>) {
        const BLOCK: usize = 256;
        let (mut lows, mut highs, mut limbs) = ([0; BLOCK], [0; BLOCK], [0; BLOCK]);
        for (values, ids) in values.chunks(BLOCK).zip(ids.chunks(BLOCK)) {
            // A zero has limb -1 and end 0, which widen nothing.
            let (mut start, mut end) = (u32::MAX, 0);
            for (&bits, ((low, high), limb)) in values.iter().zip(lows.iter_mut().zip(&mut highs).zip(&mut limbs)) {
                let term = term(bits);
                (*low, *high) = (term.within_limb().low.get(), term.within_limb().high.get());
                *limb = term.value.eq(0).select(u32::MAX, term.limb()).get();
                (start, end) = (start.min(*limb), end.max(limb.wrapping_add(1)));
            }
            if start > end {
                continue;
            }
            self.cover(start..end);
            let (first, width) = (self.window.start, self.window.len());
            limbs.iter_mut().for_each(|limb| *limb = (*limb).min(end - 1).wrapping_sub(first));
            let parts = self.parts.as_mut_ptr();
            for (((&id, limb), low), high) in ids.iter().zip(&limbs).zip(&lows).zip(&highs) {
                // SAFETY: the id is of a cell, and the limb is in the window.
                unsafe {
                    *parts.add(id as usize * width + *limb as usize) += i128::from(*high) << 64 | i128::from(*low)
                };
            }
        }
    }
}

/// The least exponent for an upper digit that holds these values, unless they are near the ends of the range.
fn fitting_unit(values: &[f64]) -> Option<i32> {
    let exponent = vectorised(
        #[inline(always)]
        || values.iter().map(|value| (value.to_bits() >> 52) as i32 & 0x7ff).fold(0, i32::max) - 1023,
    );
    (exponent.abs() < 900).then_some(exponent + 2 - DIGIT_BITS)
}

/// The sum of a tile as multiples of `2^unit` and `2^(unit - DIGIT_BITS)`, if each value is exactly two such digits.
///
/// Adding a constant whose last place is the unit rounds a value to it, and leaves the digit in the sum's low bits.
fn digits(values: &[f64], unit: i32) -> Option<[i64; 2]> {
    let rounders = [unit, unit - DIGIT_BITS].map(|unit| f64::from_bits(((unit + 1075) as u64) << 52 | 1 << 51));
    let (sums, exponents, remainders) = vectorised(
        #[inline(always)]
        || {
            values.iter().fold(([0u64; 2], 0, 0), |(sums, exponents, remainders), &value| {
                let upper = value + rounders[0];
                let rest = value - (upper - rounders[0]);
                let lower = rest + rounders[1];
                let remainder = rest - (lower - rounders[1]);
                let sums = [sums[0].wrapping_add(upper.to_bits()), sums[1].wrapping_add(lower.to_bits())];
                (sums, exponents | (upper.to_bits() ^ rounders[0].to_bits()), remainders | remainder.to_bits())
            })
        },
    );
    let digit =
        |which: usize| sums[which].wrapping_sub(rounders[which].to_bits().wrapping_mul(values.len() as u64)) as i64;
    (exponents >> 52 == 0 && remainders << 1 == 0).then(|| [digit(0), digit(1)])
}
