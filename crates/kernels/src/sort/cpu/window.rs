//! Reads keys into items, a window at a time.

use std::cmp::Ordering;

use rayon::prelude::*;
use smallvec::SmallVec;
use twinarrow_ir::{Native, V};

use super::cached_len;
use crate::sort::parts::{Part, Reader, Texts, precedes, shared_prefix, suffix};

/// Strings that still tie after this many windows are compared instead, which bounds the passes and the stack.
const MAX_TEXT_WINDOWS: u32 = 12;
/// A window on a string ends with the number of bytes in it, because padding looks like a zero byte.
const COUNT_BITS: u32 = 3;

/// A place in the keys.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    part: usize,
    /// The bits of a word, or the bytes of a string, that come before it.
    offset: u64,
    text_windows: u32,
}

impl Cursor {
    pub fn is_too_deep(self) -> bool {
        self.text_windows == MAX_TEXT_WINDOWS
    }

    fn next_part(self) -> Self {
        Self { part: self.part + 1, offset: 0, ..self }
    }
}

/// The keys of one sort.
pub struct Windows<'a> {
    parts: &'a [Part],
    readers: SmallVec<[Reader<Native>; 4]>,
    /// The low bits of an item, which hold its row number.
    pub row_bits: u32,
    /// The bits of an item that are left in the result.
    kept: u64,
}

impl<'a> Windows<'a> {
    pub fn new(parts: &'a [Part], len: usize) -> Self {
        let row_bits = len.next_power_of_two().ilog2();
        Self { parts, readers: parts.iter().map(Part::on_host).collect(), row_bits, kept: !(u64::MAX << row_bits) }
    }

    /// For items that are all key, and stand for themselves.
    pub fn of_whole_items() -> Self {
        Self { kept: u64::MAX, ..Self::new(&[], 1) }
    }

    #[inline(always)]
    pub fn row(&self, item: u64) -> u64 {
        item & self.kept
    }

    pub fn after_first_part(&self) -> Cursor {
        Cursor { part: self.parts.len().min(1), ..Cursor::default() }
    }

    pub fn is_end(&self, cursor: Cursor) -> bool {
        cursor.part == self.parts.len()
    }

    /// The order of items whose keys tie before `cursor`.
    pub fn comparison(&self, cursor: Cursor) -> impl Fn(&u64, &u64) -> Ordering + Sync {
        move |&left, &right| match precedes(&self.readers[cursor.part..], V(self.row(left)), V(self.row(right))).get() {
            true => Ordering::Less,
            false if left == right => Ordering::Equal,
            false => Ordering::Greater,
        }
    }

    /// How to make a row's item from its first part, which is a word, and where the next window starts.
    pub fn first_items(&self) -> (impl Fn(u64, u64) -> u64 + Sync + Copy, Cursor) {
        let ((shift, next), window_mask) = (self.word_window(Cursor::default()), !self.kept);
        (move |word, row| ((word << shift) & window_mask) | row, next)
    }

    /// Makes an item of every row, and returns where the next window starts.
    pub fn fill_first(&self, items: &mut [u64]) -> Cursor {
        let start = Cursor::default();
        if let Some(&Reader::Word(words)) = self.readers.first() {
            let (shift, next) = self.word_window(start);
            self.set(items, |index, _| index, |row| words.load(row).get() << shift);
            return next;
        }
        self.set(items, |index, _| index, |_| 0);
        start
    }

    /// Gives tied items their next windows, and returns where those end, or `None` if the keys have ended.
    pub fn fill(&self, items: &mut [u64], cursor: Cursor) -> Option<Cursor> {
        match *self.readers.get(cursor.part)? {
            Reader::Word(words) => {
                let (shift, next) = self.word_window(cursor);
                self.set(items, |_, item| self.row(*item), |row| words.load(row).get() << shift);
                Some(next)
            }
            Reader::Text(texts) => {
                let Some(offset) = self.first_difference(items, texts, cursor.offset) else {
                    return self.fill(items, cursor.next_part());
                };
                let bytes = u64::from((64 - self.row_bits - COUNT_BITS) / 8);
                let window = |row| {
                    let text = suffix(texts.get(V(row)), V(offset));
                    let leading = text.ordered_word(0).get() & !(u64::MAX >> (8 * bytes));
                    (leading | (text.len().get().min(bytes) << self.row_bits)) ^ texts.flip.get()
                };
                self.set(items, |_, item| self.row(*item), window);
                Some(Cursor { offset, text_windows: cursor.text_windows + 1, ..cursor })
            }
        }
    }

    /// Touches the keys of all tied items at once. Taken run by run, their cache misses would not overlap.
    pub fn prefetch_ties(&self, items: &[u64], spare: &mut [u64], cursor: Cursor) {
        let (mut tied, mut ties_previous) = (0, false);
        // Listing them takes no branch, since a wrong guess would also cut the overlap short.
        for pair in items.windows(2) {
            let ties_next = (pair[0] ^ pair[1]) >> self.row_bits == 0;
            spare[tied] = pair[0];
            tied += usize::from(ties_previous | ties_next);
            ties_previous = ties_next;
        }
        let reader = self.readers[cursor.part];
        std::hint::black_box(spare[..tied].iter().fold(0, |sum, &item| sum ^ reader.head(V(self.row(item))).get()));
    }

    /// The shift that brings a word's bits from `cursor` on to the top, and where that window ends.
    fn word_window(&self, cursor: Cursor) -> (u32, Cursor) {
        let Part::Word { bits, .. } = self.parts[cursor.part] else { unreachable!("a word's reader has a word") };
        let end = cursor.offset + u64::from(64 - self.row_bits);
        let next = if end < bits.into() { Cursor { offset: end, ..cursor } } else { cursor.next_part() };
        (64 - bits + cursor.offset as u32, next)
    }

    /// The first byte in which the items' strings are not all alike, given that they are before `offset`.
    fn first_difference(&self, items: &[u64], texts: Texts<Native>, offset: u64) -> Option<u64> {
        let text = |item: u64| suffix(texts.get(V(self.row(item))), V(offset));
        let first = text(items[0]);
        let scan = |items: &[u64]| {
            let mut least = None;
            for &item in items {
                let (text, limit) = (text(item), least.unwrap_or(u64::MAX));
                let shared = shared_prefix(first, text, V(limit));
                if shared.lt(first.len().max(text.len())).get() {
                    least = Some(shared.get());
                }
                if least == Some(0) {
                    break;
                }
            }
            least
        };
        let others = &items[1..];
        let shared = if items.len() > cached_len() {
            others.par_chunks(cached_len()).filter_map(scan).min()
        } else {
            scan(others)
        };
        shared.map(|shared| offset + shared)
    }

    /// Rewrites each item, given how to find its row from its index and itself, and a row's window in the top bits.
    #[inline(always)]
    fn set(&self, items: &mut [u64], row: impl Fn(u64, &u64) -> u64 + Sync, window: impl Fn(u64) -> u64 + Sync) {
        let window_mask = u64::MAX << self.row_bits;
        let set_chunk = |(chunk, items): (usize, &mut [u64])| {
            for (index, item) in ((chunk * cached_len()) as u64..).zip(items) {
                let row = row(index, item);
                *item = (window(row) & window_mask) | row;
            }
        };
        if items.len() > cached_len() {
            items.par_chunks_mut(cached_len()).enumerate().for_each(set_chunk);
        } else {
            set_chunk((0, items));
        }
    }
}
