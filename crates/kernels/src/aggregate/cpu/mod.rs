//! Aggregation on the CPU. Each thread keeps its own totals, and they are merged by partitions of the keys.

mod batch;
mod cells;
mod digits;
mod direct;
mod float_sum;
mod groups;
mod index;
mod merge;
mod overflow;
mod partial;
mod summary;

use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};

use self::overflow::{Overflow, Runs};
use self::partial::Partial;
use super::{Aggregation, Stream, Totals};
use crate::cpu::workers::{morsel, morsel_count, share};
use crate::cpu::{Evaluator, Sources, Tile};
use crate::program::Failure;

/// Past this many groups a thread's table is out of cache, and it is quicker to partition the rows first.
const CACHED_GROUPS: usize = 1 << 17;
/// With few rows for each thread, merging the tables costs as much as filling them. Partitioning then pays from this
/// many groups if they are still coming fast, and the rows that it holds are few.
const MERGED_GROUPS: usize = 1 << 14;
const FEW_ROWS: usize = 2 << 20;

/// What one thread makes of its rows.
struct Worker<'a> {
    partial: Partial<'a>,
    /// The rows that `partial` has taken.
    rows: usize,
    has_few_rows: bool,
    overflow: Overflow<'a>,
    failure: Option<Failure>,
    /// With the part in which it arose.
    error: Option<(usize, Error)>,
}

impl<'a> Worker<'a> {
    /// A stream's `rows` are not known.
    fn new(Aggregation { program, reduction, .. }: &'a Aggregation, rows: Option<usize>) -> Self {
        Self {
            partial: Partial::new(reduction),
            rows: 0,
            has_few_rows: rows
                .is_some_and(|rows| morsel_count(rows) > 1 && rows <= FEW_ROWS * rayon::current_num_threads()),
            overflow: Overflow::new(reduction, rows.is_none() || program.writes().next().is_some()),
            failure: None,
            error: None,
        }
    }

    fn add(&mut self, tile: &Tile) {
        let groups = self.partial.groups.len();
        if groups >= CACHED_GROUPS || (self.has_few_rows && groups >= MERGED_GROUPS && 5 * groups > 4 * self.rows) {
            return self.overflow.add(tile);
        }
        self.rows += tile.len();
        self.partial.add(tile);
    }

    fn note(&mut self, failure: Option<Failure>) {
        self.failure = self.failure.into_iter().chain(failure).min();
    }
}

/// Gives `finish` the totals, while the strings that they point to are alive.
pub(super) fn reduce<R>(
    aggregation: &Aggregation,
    inputs: &[Column],
    rows: usize,
    finish: impl FnOnce(Totals) -> Result<R>,
) -> Result<R> {
    let Aggregation { program, schedule, .. } = aggregation;
    let sources = Sources::bind(program, inputs)?;
    let workers = share(morsel_count(rows), |parts| {
        let (mut worker, mut evaluator) =
            (Worker::new(aggregation, Some(rows)), Evaluator::new(program, schedule, &sources, rows));
        for part in parts {
            evaluator.run(morsel(part, rows), 0, |tile| worker.add(tile));
            worker.overflow.end_run();
        }
        worker.note(evaluator.failure);
        worker.partial.seal();
        worker
    });
    conclude(aggregation, workers, finish)
}

/// [`reduce`] over a stream.
pub(super) fn reduce_stream<R>(
    aggregation: &Aggregation,
    stream: &dyn Stream,
    finish: impl FnOnce(Totals) -> Result<R>,
) -> Result<R> {
    let Aggregation { program, schedule, .. } = aggregation;
    let first_broken = AtomicUsize::new(usize::MAX);
    let workers = share(stream.parts(), |parts| {
        let mut worker = Worker::new(aggregation, None);
        for part in parts.take_while(|&part| part < first_broken.load(Ordering::Relaxed)) {
            let read = stream.read(part, &mut |first_row, inputs, rows| {
                let sources = Sources::bind(program, inputs)?;
                let mut evaluator = Evaluator::new(program, schedule, &sources, rows);
                evaluator.run(0..rows, first_row, |tile| worker.add(tile));
                worker.note(evaluator.failure);
                Ok(())
            });
            worker.overflow.end_run();
            if let Err(error) = read {
                first_broken.fetch_min(part, Ordering::Relaxed);
                worker.error = Some((part, error));
            }
        }
        worker.partial.seal();
        worker
    });
    conclude(aggregation, workers, finish)
}

fn conclude<'a, R>(
    aggregation: &'a Aggregation,
    mut workers: SmallVec<[Worker<'a>; 1]>,
    finish: impl FnOnce(Totals) -> Result<R>,
) -> Result<R> {
    if let Some((_, error)) = workers.iter_mut().filter_map(|worker| worker.error.take()).min_by_key(|(part, _)| *part)
    {
        return Err(error);
    }
    aggregation.program.verdict(workers.iter().filter_map(|worker| worker.failure))?;
    let runs = Runs::new(&aggregation.reduction, workers.iter_mut().map(|worker| &mut worker.overflow))?;
    let partials: SmallVec<[&Partial; 1]> = workers.iter().map(|worker| &worker.partial).collect();
    merge::merge(&aggregation.reduction, &partials, &runs, finish)
}
