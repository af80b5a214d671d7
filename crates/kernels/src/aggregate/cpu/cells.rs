//! The running totals of one table's groups. A group's words lie together, so that a row touches one cache line.
//!
//! A sum has a word for each limb that its values have reached. Words overlap, so most additions need no carry.

use std::ops::Range;

use smallvec::SmallVec;

use super::champion::Champion;
use super::digits::Cutter;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Field, Window, hull};
use crate::cpu::simd::prefetch;
use crate::stress;

/// What is added to a word with no test of its total is below `2^DIGIT_BITS` in magnitude.
pub const DIGIT_BITS: u32 = 40;
/// A word that reaches this is carried when it is next tested. It stays below twice this until then.
const LARGE: u64 = 1 << 59;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([i64; 8]);

/// One accumulator's part of every cell.
#[derive(Default)]
pub struct Part {
    /// Where its words start.
    at: usize,
    /// A count or a maximum is one word, as limb 0.
    limbs: Window,
    pub cutter: Cutter,
    /// The [`special`](crate::aggregate::accumulator::special) flags, up to the last cell that has any.
    pub flags: Vec<u8>,
    pub champions: Vec<Champion>,
}

pub struct Cells<'a> {
    pub accumulators: &'a [Accumulator],
    pub parts: SmallVec<[Part; 2]>,
    lines: SmallVec<[Line; 1]>,
    pub len: usize,
    /// Words in a cell.
    pub width: usize,
    /// The digits that any one word may have taken since all were tested.
    untested: usize,
    /// The cells to make room for at once.
    pub expected: usize,
}

impl<'a> Cells<'a> {
    pub fn new(accumulators: &'a [Accumulator], len: usize) -> Self {
        let part = |accumulator: &Accumulator| {
            let is_word = matches!(accumulator, Accumulator::Count(_) | Accumulator::Max { .. });
            Part { limbs: 0..is_word.into(), ..Part::default() }
        };
        let parts = accumulators.iter().map(part).collect();
        let mut cells =
            Self { accumulators, parts, lines: SmallVec::new(), len: 0, width: 0, untested: 0, expected: 0 };
        cells.lay_out();
        cells.grow(len);
        cells
    }

    fn lay_out(&mut self) {
        let words = self.parts.iter_mut().fold(0, |at, part| {
            part.at = at;
            at + part.limbs.len()
        });
        // Words are added in pairs, none of which should cross a line.
        self.width = if words > 1 { words.next_multiple_of(2) } else { words };
    }

    pub fn grow(&mut self, len: usize) {
        let (known, lines) = (self.lines.len(), (len * self.width).div_ceil(8));
        if known < lines {
            self.lines.reserve(lines.max((self.expected * self.width).div_ceil(8)) - known);
            // SAFETY: there is room for the new lines, and they are written before they count.
            unsafe {
                self.lines.as_mut_ptr().add(known).write_bytes(0, lines - known);
                self.lines.set_len(lines);
            }
        }
        self.len = len;
        for (part, accumulator) in self.parts.iter_mut().zip(self.accumulators) {
            if matches!(accumulator, Accumulator::Best { .. }) {
                part.champions.resize_with(len, Champion::default);
            }
        }
    }

    /// Has no cells again, but keeps their memory.
    pub fn clear(&mut self) {
        self.lines.clear();
        self.parts.iter_mut().for_each(|part| part.flags.clear());
        self.untested = 0;
        self.grow(0);
    }

    pub fn bytes_each(&self) -> usize {
        8 * self.width + self.parts.iter().filter(|part| !part.champions.is_empty()).count() * size_of::<Champion>()
    }

    #[inline(always)]
    pub fn words(&self) -> &[i64] {
        // SAFETY: a line is 8 words.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), 8 * self.lines.len()) }
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [i64] {
        // SAFETY: a line is 8 words.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), 8 * self.lines.len()) }
    }

    /// Where a limb of a part is in a cell, until the next [`cover`](Self::cover).
    #[inline(always)]
    pub fn place(&self, part: usize, limb: u32) -> usize {
        self.parts[part].at + (limb - self.parts[part].limbs.start) as usize
    }

    #[inline(always)]
    fn span(&self, part: usize, cell: usize) -> Range<usize> {
        let start = cell * self.width + self.parts[part].at;
        start..start + self.parts[part].limbs.len()
    }

    /// Gives every cell words for these limbs of a sum.
    #[inline(always)]
    pub fn cover(&mut self, part: usize, limbs: Window) {
        let known = &self.parts[part].limbs;
        if !limbs.is_empty() && (limbs.start < known.start || known.end < limbs.end) {
            self.widen(part, hull(known, &limbs));
        }
    }

    #[cold]
    fn widen(&mut self, part: usize, limbs: Window) {
        let (width, lines) = (self.width, std::mem::take(&mut self.lines));
        let moved: SmallVec<[_; 4]> = self.parts.iter().map(|part| (part.at, part.limbs.clone())).collect();
        self.parts[part].limbs = limbs;
        self.lay_out();
        self.grow(self.len);
        let moves =
            moved.into_iter().enumerate().flat_map(|(part, (at, limbs))| (at..).zip(limbs).map(move |own| (part, own)));
        let moves: SmallVec<[_; 8]> = moves.map(|(part, (from, limb))| (from, self.place(part, limb))).collect();
        let (len, new_width, words) = (self.len, self.width, self.words_mut());
        for cell in 0..len {
            for &(from, to) in &moves {
                let from = cell * width + from;
                words[cell * new_width + to] = lines[from / 8].0[from % 8];
            }
        }
    }

    /// Makes it safe to add this many more [digits](DIGIT_BITS) to any word.
    #[inline]
    pub fn make_room(&mut self, digits: usize) {
        self.untested += digits;
        if self.untested > stress::size((LARGE >> DIGIT_BITS) as usize, 512) {
            self.untested = digits;
            for part in (0..self.parts.len()).filter(|&part| is_sum(&self.accumulators[part])) {
                (0..self.len).for_each(|cell| self.carry(part, cell));
            }
        }
    }

    /// Leaves none of a cell's words [`LARGE`].
    #[inline(always)]
    fn carry(&mut self, part: usize, cell: usize) {
        if self.words()[self.span(part, cell)].iter().any(|word| word.unsigned_abs() >= LARGE) {
            self.carry_all(part, cell);
        }
    }

    #[cold]
    fn carry_all(&mut self, part: usize, cell: usize) {
        let (span, limbs) = (self.span(part, cell), self.parts[part].limbs.clone());
        let mut carry = 0;
        for word in &mut self.words_mut()[span] {
            (*word, carry) = split(*word + carry);
        }
        if carry != 0 {
            self.add_digit(part, cell, limbs.end, carry);
        }
    }

    /// Adds a [digit](DIGIT_BITS), for which there is [room](Self::make_room).
    #[inline(always)]
    pub fn add_digit(&mut self, part: usize, cell: usize, limb: u32, digit: i64) {
        self.cover(part, limb..limb + 1);
        let at = cell * self.width + self.place(part, limb);
        self.words_mut()[at] += digit;
    }

    pub fn flag(&mut self, part: usize, cell: usize, added: u8) {
        let flags = &mut self.parts[part].flags;
        flags.resize(flags.len().max(cell + 1), 0);
        flags[cell] |= added;
    }

    /// Adds cells of other totals to these. Each pair has one of these, and then one of the others.
    /// No cell may take more than [`COPIES`](super::partial::COPIES) of them.
    pub fn absorb(&mut self, other: &Self, pairs: &[[u32; 2]]) {
        let pairs = || pairs.iter().map(|pair| pair.map(|cell| cell as usize));
        other.parts.iter().enumerate().for_each(|(part, source)| self.cover(part, source.limbs.clone()));
        pairs().for_each(|[_, from]| prefetch(other.words().as_ptr().wrapping_add(from * other.width)));
        for (part, (accumulator, source)) in self.accumulators.iter().zip(&other.parts).enumerate() {
            let (mut bits, width) = (0, self.width);
            for (from_word, limb) in (source.at..).zip(source.limbs.clone()) {
                let (place, added) = (self.place(part, limb), other.words());
                let (words, is_max) = (self.words_mut(), matches!(accumulator, Accumulator::Max { .. }));
                for [cell, from] in pairs() {
                    let (word, added) = (&mut words[cell * width + place], added[from * other.width + from_word]);
                    *word = if is_max { (*word as u64).max(added as u64) as i64 } else { *word + added };
                    bits |= word.unsigned_abs();
                }
            }
            if let &Accumulator::Best { value, greatest, .. } = accumulator {
                let champions = &mut self.parts[part].champions;
                pairs().for_each(|[cell, from]| champions[cell].absorb(value, greatest, &source.champions[from]));
            } else if is_sum(accumulator) && bits >= LARGE {
                pairs().for_each(|[cell, _]| self.carry(part, cell));
            }
            if !source.flags.is_empty() {
                let flagged = pairs().filter_map(|[cell, from]| Some((cell, *source.flags.get(from)?)));
                flagged.filter(|&(_, flags)| flags != 0).for_each(|(cell, flags)| self.flag(part, cell, flags));
            }
        }
    }

    /// A window whose record holds a float sum's words. A record has two limbs above the last that a term starts in.
    pub fn window(&self, part: usize) -> Window {
        let limbs = self.parts[part].limbs.clone();
        if limbs.is_empty() { limbs } else { limbs.start..limbs.end.saturating_sub(2).max(limbs.start + 1) }
    }

    /// Writes one part of the cells from `first` on to zeroed records. Champions are not kept in records.
    #[inline]
    pub fn write<'r>(&self, part: usize, first: usize, field: Field, records: impl Iterator<Item = &'r mut [u32]>) {
        let (Part { limbs, flags, .. }, len) = (&self.parts[part], field.len as usize);
        let fields = (first..).zip(records.map(|record| &mut record[field.at as usize..]));
        let words = self.words();
        match self.accumulators[part] {
            Accumulator::Best { .. } => {}
            Accumulator::Max { .. } => fields.for_each(|(cell, field)| {
                let maximum = words[self.span(part, cell).start];
                (field[len - 1], field[0]) = ((maximum >> 32) as u32, maximum as u32);
            }),
            _ => {
                let lowest = if limbs.is_empty() { len } else { (limbs.start - field.first_limb) as usize };
                let known = limbs.len().min(len - lowest);
                for (cell, field) in fields {
                    let (words, mut carry) = (&words[self.span(part, cell)], 0);
                    let (own, above) = field[lowest..len].split_at_mut(known);
                    for (limb, word) in own.iter_mut().zip(words) {
                        (*limb, carry) = ((carry + word) as u32, split(carry + word).1);
                    }
                    // What a word carries fits one limb.
                    above.first_mut().into_iter().for_each(|limb| *limb = carry as u32);
                    flags.get(cell).inspect(|&&flags| field[len] = flags.into());
                }
            }
        }
    }
}

fn is_sum(accumulator: &Accumulator) -> bool {
    matches!(accumulator, Accumulator::Sum(_) | Accumulator::FloatSum { .. })
}

/// A word's low half as a signed number, and what that leaves for the next limb.
#[inline(always)]
fn split(word: i64) -> (i64, i64) {
    ((word as i32).into(), (word + (1 << 31)) >> 32)
}
