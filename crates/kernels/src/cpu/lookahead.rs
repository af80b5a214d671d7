//! Fetches the next tile a little at a time, so that memory stays busy while this one is computed on.

use std::ops::Range;

use smallvec::SmallVec;

use super::simd::prefetch;

const LINE: usize = 64;

/// Reads the first bytes of some strings in a loop so short that many misses overlap. A burst of prefetches that also
/// miss the TLB is mostly dropped.
///
/// # Safety
/// The strings must be readable.
pub unsafe fn touch_starts(addresses: &[u64], lens: &[u64]) {
    const REACH: u64 = 16;
    let long = addresses.iter().zip(lens).filter(|&(_, &len)| len > REACH);
    // SAFETY: both bytes are within the string.
    std::hint::black_box(
        long.fold(0, |any, (&start, _)| any | unsafe { *(start as *const u8) | *((start + REACH) as *const u8) }),
    );
}

/// The addresses still to fetch, last first.
#[derive(Default)]
pub struct Lookahead(SmallVec<[Range<usize>; 8]>);

impl Lookahead {
    pub fn new(spans: impl DoubleEndedIterator<Item = Range<usize>>) -> Self {
        Self(spans.rev().collect())
    }

    pub fn lines(&self) -> usize {
        self.0.iter().map(|span| span.len().div_ceil(LINE)).sum()
    }

    /// Fetches some lines at once.
    #[inline]
    pub fn fetch(&mut self, mut lines: usize) {
        while lines > 0 && !self.0.is_empty() {
            let span = self.take(lines);
            lines -= span.len().div_ceil(LINE);
            span.step_by(LINE).for_each(|address| prefetch(address as *const u8));
        }
    }

    /// Leaves up to `lines` lines to a loop that will tick that often. A burst would stall once the queue is full.
    pub fn trickle(&mut self, lines: usize) -> Trickle {
        let span = self.take(lines);
        if span.is_empty() { Trickle::idle() } else { Trickle { next: span.start, last: span.end - 1 } }
    }

    fn take(&mut self, lines: usize) -> Range<usize> {
        let Some(span) = self.0.last_mut() else { return 0..0 };
        let taken = span.start..span.end.min(span.start + lines * LINE);
        span.start = taken.end;
        if span.start == span.end {
            self.0.pop();
        }
        taken
    }
}

/// Lines to fetch one by one.
pub struct Trickle {
    next: usize,
    last: usize,
}

impl Trickle {
    /// Fetches nothing new.
    pub fn idle() -> Self {
        static CACHED: u8 = 0;
        let address = &raw const CACHED as usize;
        Self { next: address, last: address }
    }

    /// Folds over blocks of words that are long enough to vectorise, ticking once a line in between.
    #[inline(always)]
    pub fn fold<T, S>(&mut self, words: &[T], mut state: S, step: impl Fn(S, &[T]) -> S) -> S {
        const LINES: usize = 16;
        for block in words.chunks(LINES * LINE / size_of::<T>()) {
            (0..LINES).for_each(|_| self.tick());
            state = step(state, block);
        }
        state
    }

    #[inline(always)]
    pub fn tick(&mut self) {
        prefetch(self.next as *const u8);
        self.next = self.last.min(self.next + LINE);
    }
}
