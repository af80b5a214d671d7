//! A scan's batches in order, decoded in parallel a bounded way ahead of their reader.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::RecordBatch;
use rayon::prelude::*;
use twinarrow_device::Result;
use twinarrow_kernels::stress;

use super::{Decoded, Reader};

/// The most rows of one part that a wave starts to decode.
const WAVE_ROWS: usize = 1 << 20;

type Each<T> = dyn Fn(RecordBatch) -> Result<T> + Send + Sync;

/// What a function makes of each batch. Threads work only during `next`. An error comes at its place among the rows,
/// and is the last item.
pub(crate) struct Waves<T> {
    reader: Arc<Reader>,
    each: Box<Each<T>>,
    /// The parts that have been started, in order.
    open: VecDeque<Cursor<T>>,
    next_part: usize,
    /// Doubles with each wave, so that a reader of the first rows pays for few others.
    waves: usize,
}

struct Cursor<T> {
    part: usize,
    batches: Option<Decoded>,
    ready: VecDeque<Result<T>>,
    is_done: bool,
}

impl<T: Send + 'static> Waves<T> {
    pub(super) fn new(reader: Arc<Reader>, each: impl Fn(RecordBatch) -> Result<T> + Send + Sync + 'static) -> Self {
        Self { reader, each: Box::new(each), open: VecDeque::new(), next_part: 0, waves: 1 }
    }

    fn decode_wave(&mut self) {
        let Self { reader, each, open, next_part, waves } = self;
        while open.len() < rayon::current_num_threads().min(*waves) && *next_part < reader.parts.len() {
            open.push_back(Cursor { part: *next_part, batches: None, ready: VecDeque::new(), is_done: false });
            *next_part += 1;
        }
        // A stream may have to wait for its next batch, which nothing has asked for yet.
        let rows = if *waves == 1 || !reader.scan.is_repeatable() { 1 } else { stress::size(WAVE_ROWS, 500) };
        *waves = waves.saturating_mul(2);
        let mut idle = Vec::from_iter(open.iter_mut().filter(|cursor| cursor.ready.is_empty() && !cursor.is_done));
        idle.par_iter_mut().with_max_len(1).for_each(|cursor| {
            if let Err(error) = cursor.decode(reader, each, rows) {
                cursor.ready.push_back(Err(error));
            }
        });
    }
}

impl<T: 'static> Cursor<T> {
    fn decode(&mut self, reader: &Reader, each: &Each<T>, mut rows: usize) -> Result<()> {
        let mut batches = self.batches.take().map_or_else(|| reader.decode(self.part), Ok)?;
        while let Some(batch) = batches.next().transpose()? {
            rows = rows.saturating_sub(batch.num_rows());
            self.ready.push_back(Ok(each(batch)?));
            if rows == 0 {
                self.batches = Some(batches);
                return Ok(());
            }
        }
        self.is_done = true;
        Ok(())
    }
}

impl<T: Send + 'static> Iterator for Waves<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            match self.open.front_mut().map(|first| (first.ready.pop_front(), first.is_done)) {
                Some((Some(Ok(item)), _)) => return Some(Ok(item)),
                Some((error @ Some(Err(_)), _)) => {
                    self.open.clear();
                    self.next_part = self.reader.parts.len();
                    return error;
                }
                Some((None, true)) => drop(self.open.pop_front()),
                None if self.next_part == self.reader.parts.len() => return None,
                _ => self.decode_wave(),
            }
        }
    }
}
