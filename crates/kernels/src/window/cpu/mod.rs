//! How the CPU moves a block of rows, and its vector forms of the commonest passes.

mod digits;
mod doubles;
mod exact;
mod extremes;
mod products;
mod sums;
mod variances;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

pub use doubles::can_round;
pub use extremes::slide_extreme_in_cache;
pub use sums::Change;
use sums::Totals;
use twinarrow_ir::{Native, V, repeat, with_int, with_width};

use super::frame::{BLOCK, Frame, Word, pointer};
use super::walk::Walker;
use crate::cpu::simd::{prefetch, stream, vectorised};
use crate::stress;

pub type Block = [u64; BLOCK as usize];

/// How many rows ahead the input is prefetched.
const LOOKAHEAD: usize = 512;

impl Walker for Native {
    #[inline(always)]
    fn for_each(items: Range<Word<Self>>, body: impl FnMut(Word<Self>)) {
        repeat(items.start, items.end, 1, body);
    }

    #[inline(always)]
    fn visit(
        frame: &Frame<Self>,
        first: Word<Self>,
        reversed: bool,
        mut step: impl FnMut(V<Self, u32>, [Word<Self>; 2]) -> Word<Self>,
    ) {
        let (first, lead, mut words): (_, _, Block) = (first.get(), frame.with.lead.get(), [0; _]);
        let rows_from = |row: u64| frame.with.len.get().saturating_sub(row).min(BLOCK) as usize;
        load_rows(frame, first + lead, &mut words[..rows_from(first + lead)]);
        let (count, trail, mut trailing): (_, _, Block) = (rows_from(first), frame.with.trail.get(), [0; _]);
        if frame.layout.trails {
            let early = trail.saturating_sub(first).min(count as u64) as usize;
            load_rows(&frame.trailing(), first.saturating_sub(trail), &mut trailing[early..count]);
        }
        for index in 0..count {
            let place = (if reversed { count - 1 - index } else { index }) % words.len();
            words[place] = step(V::lit(place as u32), [V::lit(words[place]), V::lit(trailing[place])]).get();
        }
        store_rows(frame, first, &words[..count]);
    }

    #[inline(always)]
    fn mark(bitmap: Word<Self>, bit: Word<Self>) {
        // SAFETY: the bitmap has whole words for every row, and is only marked while the pass runs.
        let word = unsafe { AtomicU64::from_ptr((bitmap.get() as *mut u64).add(bit.get() as usize / 64)) };
        word.fetch_or(1 << (bit.get() % 64), Ordering::Relaxed);
    }
}

/// Each row's [word](Frame::word), from `first`. It is out of line, so that the passes share one loop for each type.
#[inline(never)]
fn load_rows(frame: &Frame<Native>, first: u64, words: &mut [u64]) {
    let Some(element) = frame.layout.input.filter(|_| !words.is_empty()) else { return };
    let element = if element.is_signed() { element } else { element.unsigned() };
    let address = frame.with.values.get() + first * element.bytes() as u64;
    vectorised(
        #[inline(always)]
        || {
            with_int!(element, T => {
                // SAFETY: these are rows of the input.
                let values = unsafe { std::slice::from_raw_parts(address as *const T, words.len()) };
                values.chunks(64 / size_of::<T>()).for_each(|line| prefetch(line.as_ptr().wrapping_add(LOOKAHEAD)));
                words.iter_mut().zip(values).for_each(|(word, &value)| *word = V::<Native, T>::lit(value).cast().get());
            });
        },
    );
}

/// Loads a block of rows from `first`, with zero for a null, and returns their validity.
#[inline(always)]
pub fn load_present(frame: &Frame<Native>, first: u64, words: &mut Block) -> u64 {
    load_rows(frame, first, words);
    let validity = frame.validity_from(V::lit(first)).get();
    if frame.layout.input.is_some() {
        clear_nulls(validity, words);
    }
    validity
}

/// There must be no more words than bits.
#[inline(always)]
fn clear_nulls(validity: u64, words: &mut [u64]) {
    if validity != u64::MAX {
        words.iter_mut().zip(0u64..).for_each(|(word, place)| *word &= (validity >> place & 1).wrapping_neg());
    }
}

/// Stores the results of the rows from `first`, if the layout has any.
#[inline(never)]
pub fn store_rows(frame: &Frame<Native>, first: u64, words: &[u64]) {
    let Some(output) = frame.layout.output else { return };
    let (results, len) = (frame.with.results, frame.with.len.get());
    if frame.layout.scattered {
        let frame = *frame;
        return with_width!(output, T => for (row, &word) in (first..).zip(words) {
            let (results, soon) = (pointer::<Native, T>(results), frame.place(V::lit((row + 32).min(len - 1))));
            prefetch(results.skip(soon).address().get() as *const T);
            results.store(frame.place(V::lit(row)), word as T);
        });
    }
    if output.bytes() == 8 && len as usize >= stress::size(4 << 20, 256) {
        // SAFETY: the results of these rows are this thread's to write.
        let target = unsafe { std::slice::from_raw_parts_mut((results.get() + 8 * first) as *mut u8, 8 * words.len()) };
        return stream(bytemuck::cast_slice(words), target, || {});
    }
    with_width!(output, T => for (row, &word) in (first..).zip(words) {
        pointer::<Native, T>(results).store(row, word as T);
    });
}
