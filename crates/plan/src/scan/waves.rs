//! A scan's batches in order, decoded in parallel a bounded way ahead of their reader.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use twinarrow_device::{Error, Result, watch};

use super::Reader;
use super::reader::{Each, Made};
use crate::storage::in_turn;

/// In place of the next part, once a wave has been cut short.
const STOPPED: usize = usize::MAX;

/// What a function makes of each batch. Threads work only during `next`. An error comes at its place among the rows,
/// and is the last item.
pub(crate) struct Waves<T> {
    reader: Arc<Reader>,
    each: Each<T>,
    /// The parts that have been started, in order.
    open: VecDeque<Cursor<T>>,
    next_part: usize,
    /// Doubles with each wave, so that a reader of the first rows pays for few others.
    waves: usize,
}

struct Cursor<T> {
    part: usize,
    batches: Option<Made<T>>,
    ready: VecDeque<Result<T>>,
    is_done: bool,
}

impl<T: Send + 'static> Waves<T> {
    pub(super) fn new(reader: Arc<Reader>, each: Each<T>) -> Self {
        Self { reader, each, open: VecDeque::new(), next_part: 0, waves: 1 }
    }

    /// The part that the last item came from.
    pub(super) fn part(&self) -> usize {
        self.open[0].part
    }

    fn decode_wave(&mut self) -> Result<()> {
        // Work that is stopped within a wave loses its batches, so nothing may follow it.
        let mut open = std::mem::take(&mut self.open);
        let mut next_part = std::mem::replace(&mut self.next_part, STOPPED);
        let Self { reader, each, waves, .. } = self;
        watch::advance((next_part - open.len()) as u64, reader.parts.len() as u64);
        while open.len() < reader.open_parts.min(*waves) && next_part < reader.parts.len() {
            open.push_back(Cursor { part: next_part, batches: None, ready: VecDeque::new(), is_done: false });
            next_part += 1;
        }
        // A stream may have to wait for its next batch, which nothing has asked for yet.
        let rows = if *waves == 1 || !reader.scan.is_repeatable() { 1 } else { reader.wave_rows };
        *waves = waves.saturating_mul(2);
        let idle = open.iter_mut().filter(|cursor| cursor.ready.is_empty() && !cursor.is_done);
        let idle = Vec::from_iter(idle.map(Mutex::new));
        let advance = |place: usize| {
            let mut cursor = idle[place].lock().unwrap_or_else(PoisonError::into_inner);
            if let Err(error) = cursor.decode(reader, each, rows) {
                cursor.ready.push_back(Err(error));
            }
            Ok(())
        };
        reader.recorded(|| in_turn(idle.len(), reader.scan.is_remote, advance))?;
        (self.open, self.next_part) = (open, next_part);
        Ok(())
    }
}

impl<T: 'static> Cursor<T> {
    fn decode(&mut self, reader: &Arc<Reader>, each: &Each<T>, mut rows: usize) -> Result<()> {
        let mut batches = self.batches.take().map_or_else(|| reader.made(self.part, each.clone()), Ok)?;
        while let Some((made, len)) = batches.next().transpose()? {
            rows = rows.saturating_sub(len);
            self.ready.push_back(Ok(made));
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
                None if self.next_part == STOPPED => {
                    return Some(Err(Error::Invalid("the scan was stopped, and cannot go on".into())));
                }
                _ => {
                    if let Err(error) = self.decode_wave() {
                        return Some(Err(error));
                    }
                }
            }
        }
    }
}
