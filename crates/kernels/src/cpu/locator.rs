//! Finds the chunks of scattered rows, mostly with no search.

use twinarrow_column::Column;

/// With so many stretches for each chunk, few of them hold the end of one.
const STRETCHES_PER_CHUNK: usize = 8;

pub struct Locator {
    /// The first row of each chunk.
    starts: Vec<usize>,
    /// The chunk in which each stretch of `2^shift` rows starts, and then the last chunk.
    firsts: Vec<usize>,
    shift: u32,
}

impl Locator {
    pub fn new(column: &Column) -> Self {
        let chunks = column.chunks();
        let starts = chunks.iter().scan(0, |start, chunk| Some(std::mem::replace(start, *start + chunk.len)));
        let shift = (column.len() / (STRETCHES_PER_CHUNK * chunks.len())).max(1).ilog2();
        let firsts = (0..column.len()).step_by(1 << shift).map(|row| column.locate(row).0);
        Self { starts: starts.collect(), firsts: firsts.chain([chunks.len() - 1]).collect(), shift }
    }

    /// As [`Column::locate`].
    #[inline]
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let [first, last] = [0, 1].map(|next| self.firsts[(row >> self.shift) + next]);
        let chunk = first + self.starts[first + 1..=last].partition_point(|&start| start <= row);
        (chunk, row - self.starts[chunk])
    }
}
