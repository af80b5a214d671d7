//! The loop that takes each batch through a chain.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::thread;

use twinarrow_device::{Device, Error, Result, watch};

use super::{Chain, Parcel, Stream, fitting};
use crate::run::flow::Flow;
use crate::run::rows::scratch::ORIGIN;
use crate::run::size::share;
use crate::run::workspace::Workspace;
use crate::run::{Rows, order, spill};

/// Runs what has piled up in a flow, whose rows come after this many others.
pub type End<P> = dyn Fn(Flow, u64) -> Result<P> + Send + Sync;

/// How a source may be read.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    /// Whether another thread may read and upload a batch while the one before is computed.
    pub reads_ahead: bool,
    /// Whether a later batch may have an error that comes before those of an earlier one, as a filter's does.
    pub has_stages: bool,
}

/// What `end` makes of each batch. Batches are cut smaller if their results are large or do not fit.
pub struct Passes<P> {
    source: Source,
    work: Work<P>,
    manner: Manner,
    /// The weight of the next batch.
    bytes: usize,
    /// For each stage, the rows of the batches so far.
    before: Vec<usize>,
}

struct Source {
    stream: Stream,
    /// Rows that have been read, with the next ones last.
    waiting: Vec<Result<Rows>>,
}

struct Work<P> {
    chain: Chain,
    end: Box<End<P>>,
    space: Workspace,
}

/// A batch's result, and its rows at each stage up to the one that failed.
type Outcome<P> = (Result<P>, Vec<usize>);

impl<P: Parcel> Passes<P> {
    pub fn new(stream: Stream, chain: Chain, end: Box<End<P>>, space: Workspace, manner: Manner) -> Self {
        // Nothing is known yet of how much the steps add to a row.
        let (source, bytes) = (Source { stream, waiting: Vec::new() }, space.batch_bytes() / 4);
        Self { source, work: Work { chain, end, space }, manner, bytes, before: Vec::new() }
    }

    fn run_reading_ahead(&mut self, batch: &Rows) -> Outcome<P> {
        let Self { source, work, before, bytes, .. } = self;
        let (device, watched) = (work.space.device, watch::Work::current());
        thread::scope(|scope| {
            let reader = scope.spawn(|| watched.help(|| source.fetch(*bytes, device)));
            let outcome = work.run(batch, before);
            reader.join().unwrap_or_else(|panic| resume_unwind(panic));
            outcome
        })
    }

    fn count(&mut self, lens: &[usize]) {
        self.before.resize(lens.len().max(self.before.len()), 0);
        self.before.iter_mut().zip(lens).for_each(|(before, len)| *before += len);
    }

    /// An error of the last of a batch's stages, with the number that its row has among all the rows.
    fn numbered(&self, error: Error, batch: &Rows, lens: &[usize]) -> Result<Error> {
        Ok(match (batch.columns.get(&ORIGIN), error.row()) {
            (Some(origins), Some(row)) if lens.iter().all(|&len| len == batch.len) => {
                let origin = order::integers(&origins.slice(row, 1))?[0];
                error.renumbered(|_| origin as usize)
            }
            _ => error.after_rows(self.before.get(lens.len() - 1).copied().unwrap_or(0)),
        })
    }

    /// The error that one run over all the rows would raise, given the first that a batch has raised.
    fn first_error(&mut self, mut batch: Rows, error: Error, lens: &[usize]) -> Result<Error> {
        let (mut own, mut first) = (error.to_string(), self.numbered(error, &batch, lens)?);
        self.count(lens);
        while self.manner.has_stages
            && let Some(later) = self.source.next(self.bytes).transpose()?
        {
            let (result, lens) = self.work.run(&later, &self.before);
            if let Some(error) = result.err().filter(|error| error.row().is_some()) {
                // Only the operator knows its stages, so it is shown both batches.
                let both = self.work.run(&Rows::concat(&[&batch, &later], Device::Cpu)?, &[]).0;
                if both.is_err_and(|winner| winner.row().is_some() && winner.to_string() != own) {
                    (own, first) = (error.to_string(), self.numbered(error, &later, &lens)?);
                    batch = later;
                }
            }
            self.count(&lens);
        }
        Ok(first)
    }
}

impl<P: Parcel> Iterator for Passes<P> {
    type Item = Result<P>;

    fn next(&mut self) -> Option<Result<P>> {
        loop {
            let batch = match self.source.next(self.bytes)? {
                Ok(batch) if batch.len == 0 && !self.before.is_empty() => continue,
                Ok(batch) => batch,
                Err(error) => return Some(Err(error)),
            };
            let (result, lens) = match self.manner.reads_ahead {
                true => self.run_reading_ahead(&batch),
                false => self.work.run(&batch, &self.before),
            };
            match result {
                Ok(result) => {
                    let room = share(self.work.space.batch_bytes(), batch.weight(), result.weight());
                    self.bytes = if result.weight() > batch.weight() { room } else { self.work.space.batch_bytes() }
                        .min(2 * self.bytes.max(batch.weight()));
                    self.count(&lens);
                    return Some(Ok(result));
                }
                Err(error) if batch.len > 1 && self.work.space.wants_fewer_rows(&error) => {
                    self.bytes = batch.weight() / 2;
                    self.source.waiting.push(Ok(batch));
                }
                Err(error) if error.row().is_some() && !lens.is_empty() => {
                    return Some(Err(self.first_error(batch, error, &lens).unwrap_or_else(|earlier| earlier)));
                }
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl<P: Parcel> Work<P> {
    fn run(&self, batch: &Rows, before: &[usize]) -> Outcome<P> {
        let lens = RefCell::new(Vec::new());
        let result = self.space.attempt(|device| {
            lens.borrow_mut().clear();
            let flow = self.chain.flow(batch, device, &mut lens.borrow_mut())?;
            let result = (self.end)(flow, before.last().map_or(0, |&rows| rows as u64))?;
            Ok(if self.space.is_frugal() { result.with_rows(spill::detached(&result.rows())?) } else { result })
        });
        (result, lens.into_inner())
    }
}

impl Source {
    fn next(&mut self, bytes: usize) -> Option<Result<Rows>> {
        Some(self.waiting.pop().or_else(|| self.stream.next())?.map(|rows| {
            let [first, rest] = rows.split_at(fitting(&rows, bytes));
            self.waiting.extend((rest.len > 0).then_some(Ok(rest)));
            first
        }))
    }

    /// Has the next batch waiting on `device`, if there is room.
    fn fetch(&mut self, bytes: usize, device: Device) {
        let next = self.next(bytes).map(|rows| rows.map(|rows| rows.to(device).unwrap_or(rows)));
        self.waiting.extend(next);
    }
}
