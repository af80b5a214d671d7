//! Finds group ids by position, while each 32-bit half of the key words stays in a small range.

use smallvec::SmallVec;

use crate::cpu::TILE;
use crate::cpu::lookahead::Trickle;

/// The largest table, in bits of position.
const MAX_BITS: u32 = 20;

/// The values that one half may have: `2^bits` of them from `start`.
#[derive(Clone, Copy, Default)]
struct Span {
    start: i32,
    bits: u32,
}

impl Span {
    /// A span that also holds `least..=greatest`. If it must change, it at least doubles, so that it seldom does.
    fn covering(known: Option<Self>, least: i32, greatest: i32) -> Self {
        let (mut least, mut greatest, mut bits) = (i64::from(least), i64::from(greatest), 0);
        if let Some(known) = known {
            let (start, last) = (i64::from(known.start), i64::from(known.start) + (1 << known.bits) - 1);
            if start <= least && greatest <= last {
                return known;
            }
            (least, greatest, bits) = (least.min(start), greatest.max(last), known.bits + 1);
        }
        let bits = bits.max(u64::BITS - (greatest - least).leading_zeros());
        let spare = (1 << bits) - 1 - (greatest - least);
        Self { start: (least - spare / 2).max(i32::MIN.into()) as i32, bits }
    }
}

/// A word's position within the spans of its halves, and bits that are set if it lies outside them.
#[inline(always)]
fn place(word: u64, [low, high]: [Span; 2]) -> (u32, u32) {
    let offsets = [(word, low), (word >> 32, high)].map(|(half, span)| (half as u32).wrapping_sub(span.start as u32));
    (offsets[0] | offsets[1] << low.bits, offsets[0] >> low.bits | offsets[1] >> high.bits)
}

/// A table with a place for every key in the spans. A new key has id zero there.
#[derive(Default)]
pub struct Direct {
    spans: SmallVec<[[Span; 2]; 2]>,
    ids: Vec<u32>,
    /// How many groups it has taken in.
    known: usize,
    rows_seen: usize,
    too_wide: bool,
}

impl Direct {
    /// Writes each row's position, unless the keys are too far apart.
    #[inline(always)]
    pub fn locate(&mut self, words: &[&[u64]], positions: &mut [u32; TILE]) -> bool {
        self.rows_seen += words[0].len();
        !self.too_wide
            && (self.try_locate(words, positions) || (self.refit(words) && self.try_locate(words, positions)))
    }

    /// Whether the keys so far suit it, once there are enough rows.
    pub fn is_promising(&self) -> bool {
        !self.too_wide && self.rows_seen > 0
    }

    /// Takes in the groups that were numbered without it, or before its spans changed. `keys` has the words of all.
    pub fn catch_up(&mut self, keys: &[&[u64]]) {
        for group in self.known..keys[0].len() {
            let (position, _, outside) =
                keys.iter().zip(&self.spans).fold((0, 0, 0), |(all, shift, any), (words, &spans)| {
                    let (position, outside) = place(words[group], spans);
                    (all | position << shift, shift + spans[0].bits + spans[1].bits, any | outside)
                });
            if outside == 0 {
                self.ids[position as usize] = group as u32 + 1;
            }
        }
        self.known = keys[0].len();
    }

    /// As [`Index::claim`](super::index::Index::claim), for rows that have been [located](Self::locate).
    pub fn claim<'r>(&mut self, positions: &[u32; TILE], rows: &'r mut [u16], ids: &mut [u32; TILE]) -> &'r [u16] {
        let mut fresh = 0;
        for at in 0..rows.len() {
            let row = usize::from(rows[at]);
            let id = &mut self.ids[positions[row] as usize];
            let is_new = *id == 0;
            *id = std::hint::select_unpredictable(is_new, (self.known + fresh + 1) as u32, *id);
            (ids[row], rows[fresh]) = (*id, row as u16);
            fresh += usize::from(is_new);
        }
        self.known += fresh;
        &rows[..fresh]
    }

    /// Writes the ids at the `positions` that [`locate`](Self::locate) has just written, in whole blocks of 8.
    #[inline(always)]
    pub fn read(&self, positions: &[u32], ids: &mut [u32; TILE], mut ahead: Trickle) {
        let by_position = self.ids.as_ptr();
        for (ids, positions) in ids.as_chunks_mut::<8>().0.iter_mut().zip(positions.as_chunks::<8>().0) {
            ahead.tick();
            // SAFETY: the positions are in the table. Spare rows have position 0.
            *ids = positions.map(|at| unsafe { by_position.add(at as usize).read() });
        }
    }

    #[inline(always)]
    fn try_locate(&self, words: &[&[u64]], positions: &mut [u32; TILE]) -> bool {
        let (mut shift, mut outside) = (0, 0);
        for (index, (words, &[low, high])) in words.iter().zip(&self.spans).enumerate() {
            let earlier = if index == 0 { 0 } else { u32::MAX };
            for (position, &word) in positions.iter_mut().zip(*words) {
                let (own, beyond) = place(word, [low, high]);
                outside |= beyond;
                *position = *position & earlier | own << shift;
            }
            shift += low.bits + high.bits;
        }
        outside == 0 && !self.spans.is_empty()
    }

    #[inline(always)]
    fn refit(&mut self, words: &[&[u64]]) -> bool {
        let span = |index: usize, half: usize| {
            let values = words[index].iter().map(|word| (word >> (32 * half)) as i32);
            let (least, greatest) =
                values.fold((i32::MAX, i32::MIN), |(least, greatest), value| (least.min(value), greatest.max(value)));
            Span::covering(self.spans.get(index).map(|spans| spans[half]), least, greatest)
        };
        let spans: SmallVec<[_; 2]> = (0..words.len()).map(|index| [span(index, 0), span(index, 1)]).collect();
        let bits: u32 = spans.iter().flatten().map(|span| span.bits).sum();
        self.too_wide = bits > MAX_BITS;
        // Clearing a table much larger than the input would cost more than it saves.
        let fits = !self.too_wide && 1 << bits <= 32 * self.rows_seen;
        if fits {
            (self.spans, self.ids, self.known) = (spans, vec![0; 1 << bits], 0);
        }
        fits
    }
}
