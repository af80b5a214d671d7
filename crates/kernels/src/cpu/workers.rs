//! Shares numbered parts of a job among the thread pool.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::stress;

/// Rows in a part: enough to repay waking a thread, and few enough that threads finish together.
#[inline]
pub fn morsel_len() -> usize {
    stress::size(64 << 10, 192)
}

/// How many parts `rows` rows make.
pub fn morsel_count(rows: usize) -> usize {
    rows.div_ceil(morsel_len())
}

/// The rows of one part.
pub fn morsel(part: usize, rows: usize) -> Range<usize> {
    part * morsel_len()..rows.min((part + 1) * morsel_len())
}

/// Rows in parts of another length than [`morsel_len`], which is a multiple of 64.
#[derive(Clone, Copy)]
pub struct Morsels {
    pub(super) len: usize,
    pub(super) rows: usize,
}

impl Morsels {
    /// How many parts there are.
    pub fn count(self) -> usize {
        self.rows.div_ceil(self.len)
    }

    /// The rows of one part.
    pub fn get(self, part: usize) -> Range<usize> {
        part * self.len..self.rows.min((part + 1) * self.len)
    }
}

/// The parts that nobody has taken. Each worker gets its own in ascending order.
pub struct Unclaimed {
    next: AtomicUsize,
    count: usize,
}

impl Iterator for &Unclaimed {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&part| part < self.count)
    }
}

/// Runs one or more workers until `count` parts are done. A job of one part stays on this thread.
pub fn share<R: Send>(count: usize, worker: impl Fn(&Unclaimed) -> R + Sync) -> SmallVec<[R; 1]> {
    let parts = Unclaimed { next: AtomicUsize::new(0), count };
    if count <= 1 {
        return smallvec![worker(&parts)];
    }
    let workers = rayon::current_num_threads().min(count);
    (0..workers).into_par_iter().with_max_len(1).map(|_| worker(&parts)).collect::<Vec<_>>().into()
}
