//! Exact sums of doubles, or of their squares, in as many integers as the data's range needs.

use std::mem::MaybeUninit;

use smallvec::{SmallVec, smallvec};
use twinarrow_ir::{Native, V};

use super::cells::{lengthen, scatter};
use super::digits::{Digits, square_halves};
use crate::aggregate::accumulator::{Double, SUBNORMAL_BITS, Scaled};
use crate::aggregate::layout::{Window, hull};
use crate::cpu::TILE;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;

/// Bits in a digit when a tile is summed at once, and when cells keep their own sums for [`ROWS_PER_FLUSH`] rows.
const TILE_DIGIT: i32 = 51;
const CELL_DIGIT: i32 = 44;
const ROWS_PER_FLUSH: usize = 1 << (63 - CELL_DIGIT);

/// Beyond this, second sums for each cell cost more in cache misses than they save.
const CACHED_CELLS: usize = 128 << 10;

/// Sums of one list's digits that are not yet in [`FloatSums::parts`].
#[derive(Default)]
struct Recent {
    cells: Vec<[i64; 2]>,
    rows: usize,
}

/// Floating-point arithmetic cuts most tiles into integer [`Digits`] quickly. Any other tile is taken apart by bits.
pub struct FloatSums {
    squared: bool,
    pub window: Window,
    /// For each cell, a sum for each limb of the window. They overlap, so a term is one addition with no carry.
    parts: SmallVec<[i128; 4]>,
    flags: SmallVec<[u8; 8]>,
    /// What served the last tile, for each list: the values, or the two halves of their squares.
    digits: [Option<Digits>; 2],
    /// The same for tiles that went to one cell.
    tile_digits: [Option<Digits>; 2],
    recent: [Recent; 2],
    /// With more cells than this, all tiles are taken apart by bits.
    most_cells: usize,
}

impl FloatSums {
    /// Unless it `may_cut` tiles into digits, it needs no flush and stays within the [`window_of`] its values.
    pub fn new(squared: bool, len: usize, may_cut: bool) -> Self {
        let (window, parts, flags) = (Window::default(), SmallVec::new(), smallvec![0; len]);
        let most_cells = if may_cut { CACHED_CELLS } else { 0 };
        Self {
            squared,
            window,
            parts,
            flags,
            digits: [None; 2],
            tile_digits: [None; 2],
            recent: Default::default(),
            most_cells,
        }
    }

    pub fn clear(&mut self) {
        self.parts.clear();
        self.flags.clear();
    }

    pub fn grow(&mut self, len: usize) {
        lengthen(&mut self.flags, len);
        lengthen(&mut self.parts, len * self.window.len());
    }

    /// Adds a cell of flushed sums to one of these.
    #[inline]
    pub fn absorb(&mut self, cell: usize, other: &Self, other_cell: usize) {
        let (parts, flags) = other.get(other_cell);
        self.flags[cell] |= flags as u8;
        if !parts.is_empty() {
            self.cover(other.window.clone());
            let first = cell * self.window.len() + (other.window.start - self.window.start) as usize;
            self.parts[first..].iter_mut().zip(parts).for_each(|(part, added)| *part += added);
        }
    }

    #[inline]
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

    /// Adds every value to one cell.
    pub fn add_all(&mut self, values: &[u64], cell: usize, ahead: &mut Trickle) {
        assert!(cell < self.flags.len());
        let mut sums = [[0; 2]; 2];
        let cut = self.most_cells > 0
            && with_lists(values, self.squared, |lists| {
                lists.iter().zip(&mut self.tile_digits).zip(&mut sums).all(|((list, digits), sums)| {
                    let known = digits.and_then(|digits| digits.sum(list, ahead));
                    let found = known.or_else(|| digits.insert(Digits::fitting(list, TILE_DIGIT)?).sum(list, ahead));
                    found.map(|found| *sums = found).is_some()
                })
            });
        if cut {
            (0..=usize::from(self.squared))
                .for_each(|list| self.add_digit_sums(self.tile_digits[list], cell, &sums[list..=list]));
        } else {
            // SAFETY: the cell is there.
            unsafe { self.add_by_bits(values, &[cell as u32; TILE][..values.len()]) };
        }
    }

    /// Grows to `len` cells, and adds each value to the one that `ids` names.
    ///
    /// # Safety
    /// The ids must be below `len`.
    pub unsafe fn add_each(&mut self, values: &[u64], ids: &[u32], len: usize, ahead: impl Fn() -> Trickle) {
        self.grow(len);
        let mut pairs = [[MaybeUninit::uninit(); TILE]; 2];
        let cut = len <= self.most_cells
            && with_lists(values, self.squared, |lists| {
                lists.iter().zip(&mut pairs).enumerate().all(|(index, (list, pairs))| self.cut(index, list, pairs))
            });
        // SAFETY: the caller's promise, and `cut` wrote a pair for each value.
        unsafe {
            if !cut {
                return self.add_by_bits(values, ids);
            }
            for (recent, pairs) in self.recent.iter_mut().zip(&pairs).take(1 + usize::from(self.squared)) {
                recent.cells.resize(len, [0; 2]);
                recent.rows += values.len();
                scatter(ahead(), &mut recent.cells, ids, pairs[..values.len()].assume_init_ref(), add_pair);
            }
        }
    }

    /// Cuts one list into digits that its recent sums can take.
    fn cut(&mut self, list: usize, values: &[f64], pairs: &mut [MaybeUninit<[i64; 2]>]) -> bool {
        if self.recent[list].rows + values.len() > ROWS_PER_FLUSH {
            self.flush_list(list);
        }
        if self.digits[list].is_some_and(|digits| digits.cut(values, pairs)) {
            return true;
        }
        // Other digits mean a flush, which visits every cell.
        let Recent { cells, rows } = &self.recent[list];
        let fitting = (*rows == 0 || *rows >= cells.len()).then(|| Digits::fitting(values, CELL_DIGIT)).flatten();
        let Some(digits) = fitting.filter(|digits| digits.cut(values, pairs)) else { return false };
        self.flush_list(list);
        self.digits[list] = Some(digits);
        true
    }

    /// Moves the recent sums into the parts.
    pub fn flush(&mut self) {
        (0..2).for_each(|list| self.flush_list(list));
    }

    fn flush_list(&mut self, list: usize) {
        if self.recent[list].rows > 0 {
            let mut cells = std::mem::take(&mut self.recent[list]).cells;
            self.add_digit_sums(self.digits[list], 0, &cells);
            cells.clear();
            self.recent[list].cells = cells;
        }
    }

    /// Adds sums of digits to the cells from `first` on.
    fn add_digit_sums(&mut self, digits: Option<Digits>, first: usize, sums: &[[i64; 2]]) {
        let point = (SUBNORMAL_BITS << u32::from(self.squared)) as i32;
        let positions = digits.expect("the sums are of digits").units().map(|unit| (unit + point) as u32);
        for (digit, position) in positions.into_iter().enumerate() {
            if sums.iter().any(|sums| sums[digit] != 0) {
                self.cover(position / 32..position / 32 + 1);
                let (width, limb) = (self.window.len(), (position / 32 - self.window.start) as usize);
                let parts = self.parts[first * width + limb..].iter_mut().step_by(width);
                parts.zip(sums).for_each(|(part, sums)| *part += i128::from(sums[digit]) << (position % 32));
            }
        }
    }

    /// # Safety
    /// The ids must be of cells.
    unsafe fn add_by_bits(&mut self, values: &[u64], ids: &[u32]) {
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
                        self.add_terms(values, ids, |bits| double(bits).finite().squared()[0]);
                        self.add_terms(values, ids, |bits| double(bits).finite().squared()[1]);
                    } else {
                        self.add_terms(values, ids, |bits| double(bits).finite().scaled());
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

/// The limbs in which the terms of the finite values start.
pub fn window_of(values: &[u64], squared: bool) -> Window {
    let double = |bits: u64| Double::<Native>(V::lit(bits));
    let (least, greatest) = vectorised(
        #[inline(always)]
        || {
            let counts = |&bits: &u64| double(bits).is_finite().get() && !double(bits).is_zero().get();
            values
                .iter()
                .map(|bits| if counts(bits) { bits << 1 >> 1 } else { 0 })
                .fold((u64::MAX, 0), |(least, greatest), bits| (least.min(bits.wrapping_sub(1)), greatest.max(bits)))
        },
    );
    let terms = |bits| double(bits).finite().terms(squared);
    if greatest == 0 {
        Window::default()
    } else {
        terms(least + 1)[0].limb().get()..terms(greatest)[usize::from(squared)].limb().get() + 1
    }
}

/// Gives `add` lists whose sum is that of the values or of their squares. False if it is, or if there are none.
#[inline(always)]
fn with_lists(values: &[u64], squared: bool, add: impl FnOnce(&[&[f64]]) -> bool) -> bool {
    let values: &[f64] = bytemuck::cast_slice(values);
    if !squared {
        return add(&[values]);
    }
    let mut halves = [[0.0; TILE]; 2];
    square_halves(values, &mut halves) && add(&halves.each_ref().map(|half| &half[..values.len()]))
}

/// One instruction. LLVM would use two.
#[inline(always)]
fn add_pair(cell: &mut [i64; 2], pair: [i64; 2]) {
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: every x86-64 processor has SSE2.
        *cell =
            bytemuck::cast(unsafe { std::arch::x86_64::_mm_add_epi64(bytemuck::cast(*cell), bytemuck::cast(pair)) });
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        *cell = [cell[0] + pair[0], cell[1] + pair[1]];
    }
}
