//! Fetches the next tile a little at a time, so that memory stays busy while this one is computed on.

use std::ops::Range;

use smallvec::SmallVec;

use super::simd::Prefetcher;

const LINE: usize = 64;
/// Lines to fetch at once. More would only wait for the processor's queue of misses.
const BURST: usize = 32;
/// How far into a string its second touch is.
const REACH: u64 = 16;

/// Reads the first bytes of some strings in a loop so short that many misses overlap. A burst of prefetches that also
/// miss the TLB is mostly dropped.
///
/// # Safety
/// The strings must be readable.
pub unsafe fn touch_starts(addresses: &[u64], lens: &[u64]) {
    let long = addresses.iter().zip(lens).filter(|&(_, &len)| len > REACH);
    // SAFETY: both bytes are within the string.
    std::hint::black_box(
        long.fold(0, |any, (&start, _)| any | unsafe { *(start as *const u8) | *((start + REACH) as *const u8) }),
    );
}

/// [Touches](touch_starts) strings that seem to lie in no order, as views do after a sort or a join.
///
/// # Safety
/// The strings must be readable.
pub unsafe fn touch_if_scattered(addresses: &[u64], lens: &[u64]) {
    const SAMPLES: usize = 8;
    let mut long =
        addresses.iter().zip(lens).take(8 * SAMPLES).filter(|&(_, &len)| len > REACH).map(|(&start, _)| start);
    let Some(first) = long.next() else { return };
    if long.take(SAMPLES).filter(|start| start.abs_diff(first) > 64 << 10).count() >= SAMPLES / 2 {
        // SAFETY: the caller's promise.
        unsafe { touch_starts(addresses, lens) };
    }
}

/// The addresses still to fetch.
#[derive(Default)]
pub struct Lookahead {
    spans: SmallVec<[Range<usize>; 8]>,
    /// How many spans have been fetched whole.
    done: usize,
    prefetcher: Prefetcher,
}

impl Lookahead {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.done = 0;
    }

    pub fn push(&mut self, span: Range<usize>) {
        self.spans.push(span);
    }

    pub fn lines(&self) -> usize {
        self.spans.iter().map(|span| span.len().div_ceil(LINE)).sum()
    }

    /// Fetches up to `lines` lines at once.
    #[inline]
    pub fn fetch(&mut self, lines: usize) {
        let mut lines = lines.min(BURST);
        while lines > 0 && self.done < self.spans.len() {
            let span = self.take(lines);
            lines -= span.len().div_ceil(LINE);
            span.step_by(LINE).for_each(|address| self.prefetcher.fetch(address));
        }
    }

    /// Leaves up to `lines` lines to a loop that will tick that often. A burst would stall once the queue is full.
    pub fn trickle(&mut self, lines: usize) -> Trickle {
        match self.take(lines) {
            span if span.is_empty() => Trickle::idle(),
            span => Trickle { next: span.start, last: span.end - 1, prefetcher: self.prefetcher },
        }
    }

    fn take(&mut self, lines: usize) -> Range<usize> {
        let Some(span) = self.spans.get_mut(self.done) else { return 0..0 };
        let taken = span.start..span.end.min(span.start + lines * LINE);
        span.start = taken.end;
        self.done += usize::from(span.start == span.end);
        taken
    }
}

/// Lines to fetch one by one.
pub struct Trickle {
    next: usize,
    last: usize,
    prefetcher: Prefetcher,
}

impl Trickle {
    /// Fetches nothing new.
    pub fn idle() -> Self {
        static CACHED: u8 = 0;
        let address = &raw const CACHED as usize;
        Self { next: address, last: address, prefetcher: Prefetcher::default() }
    }

    /// Folds over blocks of words that are long enough to vectorise, ticking once a line in between.
    #[inline(always)]
    pub fn fold<T, S>(&mut self, words: &[T], mut state: S, step: impl Fn(S, &[T]) -> S) -> S {
        const LINES: usize = 16;
        if self.next == self.last {
            return step(state, words);
        }
        for block in words.chunks(LINES * LINE / size_of::<T>()) {
            (0..LINES).for_each(|_| self.tick());
            state = step(state, block);
        }
        state
    }

    #[inline(always)]
    pub fn tick(&mut self) {
        self.prefetcher.fetch(self.next);
        self.next = self.last.min(self.next + LINE);
    }
}
