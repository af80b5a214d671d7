//! Totals by partition of the keys, each of which one thread fills from what all the workers have sorted.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use rayon::prelude::*;
use twinarrow_device::Result;

use super::batch::{Batch, Columns};
use super::buckets::Block;
use super::groups::Intake;
use super::output::Output;
use super::partial::Partial;
use super::worker::{Job, ORIGIN, Worker};
use crate::aggregate::Totals;
use crate::aggregate::layout::{Window, hull};
use crate::cpu::workers::share;
use crate::stress;

/// Buckets may hold this many rows for each group, which repays fetching every partition's totals to empty them.
const HELD_PER_GROUP: usize = 16;
/// Groups for one thread to merge, where no table has retired before the end.
const MERGED_TOGETHER: usize = 8 << 10;

/// One partition's blocks of rows, and of retired groups.
type Waiting = [Vec<Block>; 2];

pub struct Partitions<'a> {
    job: &'a Job<'a>,
    /// Empty until buckets are first emptied.
    totals: Vec<Mutex<Option<Partial<'a>>>>,
    /// How much the buckets may hold before workers pause.
    pub allowance: usize,
}

impl<'a> Partitions<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, totals: Vec::new(), allowance: job.workers * stress::size(256 << 10, 256) }
    }

    /// Empties the buckets, unless a few partitions show that there are enough groups to allow them more.
    pub fn relieve(&mut self, workers: &mut [Worker<'a>]) {
        let (count, held) = (1 << self.job.partition_bits(), self.job.held.load(Ordering::Relaxed));
        self.totals.resize_with(count, Mutex::default);
        let sampled = workers.len().min(count / 4);
        let groups = self.advance(0..sampled, workers) * count / sampled;
        self.allowance = self.allowance.max(groups * HELD_PER_GROUP);
        if self.allowance < held + held / 4 {
            self.advance(sampled..count, workers);
            workers.iter_mut().for_each(|worker| (worker.buckets, worker.retired) = Default::default());
            self.job.held.store(0, Ordering::Relaxed);
        }
    }

    /// Adds what waits for some partitions to their totals, and counts their groups.
    fn advance(&self, partitions: std::ops::Range<usize>, workers: &mut [Worker<'a>]) -> usize {
        let (waiting, bits) = (waiting(partitions, workers), self.job.partition_bits());
        let retired = retired(workers);
        let groups = share(waiting.len(), |turns| {
            let mut reader = Reader::new(self.job, &retired);
            let advance = |(partition, blocks): &(usize, Waiting)| {
                let mut totals = self.totals[*partition].lock();
                let totals = totals.get_or_insert_with(|| Partial::new(self.job.reduction, Intake::Partition(bits)));
                reader.add(blocks, totals);
                totals.groups.len()
            };
            turns.map(|turn| &waiting[turn]).map(advance).sum::<usize>()
        });
        groups.into_iter().sum()
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty() && self.job.held.load(Ordering::Relaxed) == 0
    }

    /// Gives `finish` the totals of all rows, while the strings that they point to are alive.
    pub fn conclude<R>(self, workers: &mut [Worker<'a>], finish: impl FnOnce(Totals) -> Result<R>) -> Result<R> {
        let (job, reduction) = (self.job, self.job.reduction);
        let bits = if !self.is_empty() {
            job.partition_bits()
        } else {
            let groups: usize = workers.iter().flat_map(Worker::tables).map(|table| table.groups.len()).sum();
            (groups / MERGED_TOGETHER).next_power_of_two().ilog2().min(job.partition_bits())
        };
        if bits == 0 {
            workers.iter_mut().try_for_each(|worker| worker.retire_all(bits))?;
        } else {
            workers.par_iter_mut().with_max_len(1).try_for_each(|worker| worker.retire_all(bits))?;
        }

        let (mut windows, mut most_groups) = (Vec::new(), job.held.load(Ordering::Relaxed));
        for accumulator in 0..reduction.accumulators.len() {
            let own = self.totals.iter().filter_map(|totals| Some(totals.lock().as_ref()?.cells[accumulator].window()));
            let all = own.chain(workers.iter().map(|worker| worker.window(accumulator)));
            windows.push(all.fold(Window::default(), |all, window| hull(&all, &window)));
        }
        most_groups +=
            self.totals.iter().filter_map(|totals| Some(totals.lock().as_ref()?.groups.len())).sum::<usize>();
        let output = Output::new(reduction, &windows, most_groups)?;

        let (waiting, retired) = (waiting(0..1 << bits, workers), retired(workers));
        let _strings = share(waiting.len(), |turns| {
            let (mut reader, mut scratch) =
                (Reader::new(job, &retired), Partial::new(reduction, Intake::Partition(bits)));
            let mut appender = output.appender();
            for (partition, blocks) in turns.map(|turn| &waiting[turn]) {
                let mut earlier = self.totals.get(*partition).map(|totals| totals.lock());
                let totals = earlier.as_mut().and_then(|totals| totals.as_mut()).unwrap_or_else(|| {
                    scratch.clear();
                    &mut scratch
                });
                reader.add(blocks, totals);
                appender.append(totals);
            }
            (scratch, appender.into_strings())
        });
        workers.iter_mut().for_each(|worker| worker.buckets = Default::default());
        finish(output.into_totals(false)?)
    }
}

/// What waits for each of some partitions, the most first, since one with a hot key takes longest.
fn waiting(partitions: std::ops::Range<usize>, workers: &mut [Worker]) -> Vec<(usize, Waiting)> {
    let mut take = |partition, kind: usize| {
        let buckets = workers.iter_mut().filter_map(|worker| worker.buckets[kind].as_mut());
        buckets.flat_map(|buckets| buckets.take(partition)).collect::<Vec<_>>()
    };
    let mut waiting: Vec<_> = partitions.map(|at| (at, [0, 1].map(|kind| take(at, kind)))).collect();
    waiting.sort_by_key(|(_, [rows, groups])| Reverse(rows.len() + groups.len()));
    waiting
}

fn retired<'w, 'a>(workers: &'w [Worker<'a>]) -> Vec<&'w [Partial<'a>]> {
    workers.iter().map(|worker| &worker.retired[..]).collect()
}

/// One thread's means to read blocks.
struct Reader<'w, 'a> {
    job: &'a Job<'a>,
    retired: &'w [&'w [Partial<'a>]],
    columns: [Option<Columns>; 2],
}

impl<'w, 'a> Reader<'w, 'a> {
    fn new(job: &'a Job<'a>, retired: &'w [&'w [Partial<'a>]]) -> Self {
        Self { job, retired, columns: [None, None] }
    }

    fn add(&mut self, waiting: &Waiting, totals: &mut Partial) {
        let origin =
            |&word: &u64| (&self.retired[(word >> 52) as usize][(word >> 32 & 0xf_ffff) as usize], word as u32);
        totals.groups.warm();
        let kinds = self.job.formats().iter().zip(&mut self.columns).zip(waiting).enumerate();
        for (kind, ((format, columns), blocks)) in kinds.filter(|(_, (_, blocks))| !blocks.is_empty()) {
            // SAFETY: workers keep their buckets until every partition has been read.
            unsafe {
                format.read(blocks, columns.get_or_insert_with(|| format.columns()), |batch| match kind {
                    0 => totals.add(batch),
                    _ => totals.absorb(batch, &batch.words(ORIGIN).iter().map(origin).collect::<Vec<_>>()),
                });
            }
        }
    }
}
