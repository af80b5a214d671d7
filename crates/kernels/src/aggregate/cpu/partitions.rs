//! Totals by partition of the keys, each of which one thread fills from what all the workers have sorted.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use twinarrow_device::Result;

use super::batch::{Batch, Columns};
use super::buckets::Block;
use super::groups::Intake;
use super::job::{ByKind, Job, Kind, ORIGIN};
use super::output::Output;
use super::partial::Partial;
use super::worker::Worker;
use crate::aggregate::Totals;
use crate::aggregate::layout::{Window, hull};
use crate::cpu::workers::{map, share};
use crate::stress;

/// Buckets may hold this many rows for each group, which repays fetching every partition's totals to empty them.
const HELD_PER_GROUP: usize = 16;
/// Groups for one thread to merge, where no table has retired before the end.
const MERGED_TOGETHER: usize = 8 << 10;

/// Room for this many groups costs less than finding out how many there are.
const UNESTIMATED: usize = 256 << 10;

/// One partition's blocks.
type Waiting = ByKind<Vec<Block>>;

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
        let (bits, held) = (self.job.partition_bits(), self.job.held.load(Ordering::Relaxed));
        let groups = self.estimate_groups(bits, workers);
        self.allowance = self.allowance.max(groups * HELD_PER_GROUP);
        if self.allowance < held + held / 4 {
            self.advance(0..1 << bits, workers);
            workers.iter_mut().for_each(|worker| (worker.buckets, worker.retired) = Default::default());
            self.job.held.store(0, Ordering::Relaxed);
        }
    }

    /// Brings a few of `2^bits` partitions up to date. Keys spread evenly over them, however their rows do.
    fn estimate_groups(&mut self, bits: u32, workers: &mut [Worker<'a>]) -> usize {
        self.totals.resize_with(1 << bits, Mutex::default);
        let sampled = workers.len().min(1 << bits >> 2);
        (self.advance(0..sampled, workers) << bits) / sampled
    }

    /// Adds what waits for some partitions to their totals, and counts their groups.
    fn advance(&self, partitions: std::ops::Range<usize>, workers: &mut [Worker<'a>]) -> usize {
        let (waiting, bits) = (waiting(partitions, workers), self.totals.len().ilog2());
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
    pub fn conclude<R>(mut self, workers: &mut [Worker<'a>], finish: impl FnOnce(Totals) -> Result<R>) -> Result<R> {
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
            map(workers.iter_mut(), |worker| worker.retire_all(bits)).into_iter().collect::<Result<()>>()?;
        }

        let (mut windows, mut most_groups) = (Vec::new(), job.held.load(Ordering::Relaxed));
        for accumulator in 0..reduction.accumulators.len() {
            let own = self.totals.iter().filter_map(|totals| Some(totals.lock().as_ref()?.cells.window(accumulator)));
            let all = own.chain(workers.iter().map(|worker| worker.window(accumulator)));
            windows.push(all.fold(Window::default(), |all, window| hull(&all, &window)));
        }
        most_groups +=
            self.totals.iter().filter_map(|totals| Some(totals.lock().as_ref()?.groups.len())).sum::<usize>();
        if most_groups > stress::size(UNESTIMATED, 0) && bits >= 2 {
            let likely = self.estimate_groups(bits, workers);
            most_groups = most_groups.min(likely + likely / stress::size(16, usize::MAX));
        }
        let mut output = Output::new(reduction, &windows, most_groups)?;

        let (waiting, retired) = (waiting(0..1 << bits, workers), retired(workers));
        let strings = share(waiting.len(), |turns| {
            let empty = || Partial::new(reduction, Intake::Partition(bits));
            let (mut reader, mut scratch) = (Reader::new(job, &retired), empty());
            let (mut appender, mut late) = (output.appender(), Vec::new());
            for (partition, blocks) in turns.map(|turn| &waiting[turn]) {
                let mut earlier = self.totals.get(*partition).map(|totals| totals.lock());
                let totals = earlier.as_mut().and_then(|totals| totals.as_mut()).unwrap_or_else(|| {
                    scratch.clear();
                    &mut scratch
                });
                reader.add(blocks, totals);
                if appender.append(totals).is_none() {
                    late.push(std::mem::replace(totals, empty()));
                }
            }
            (late, scratch, appender.into_strings())
        });
        workers.iter_mut().for_each(|worker| worker.buckets = Default::default());
        let late = || strings.iter().flat_map(|(late, ..)| late);
        if late().next().is_some() {
            output.grow(late().map(|totals| totals.groups.len()).sum())?;
        }
        let mut appender = output.appender();
        late().for_each(|totals| appender.append(totals).expect("room was made"));
        let _late_strings = appender.into_strings();
        finish(output.into_totals(false)?)
    }
}

/// What waits for each of some partitions, the most first, since one with a hot key takes longest.
fn waiting(partitions: std::ops::Range<usize>, workers: &mut [Worker]) -> Vec<(usize, Waiting)> {
    let mut take = |partition, kind: Kind| {
        let buckets = workers.iter_mut().filter_map(|worker| worker.buckets[kind].as_mut());
        buckets.flat_map(|buckets| buckets.take(partition)).collect::<Vec<_>>()
    };
    let mut waiting: Vec<_> = partitions.map(|at| (at, ByKind(Kind::ALL.map(|kind| take(at, kind))))).collect();
    waiting.sort_by_key(|(_, blocks)| Reverse(blocks.0.iter().map(Vec::len).sum::<usize>()));
    waiting
}

fn retired<'w, 'a>(workers: &'w [Worker<'a>]) -> Vec<&'w [Partial<'a>]> {
    workers.iter().map(|worker| &worker.retired[..]).collect()
}

/// One thread's means to read blocks.
struct Reader<'w, 'a> {
    job: &'a Job<'a>,
    retired: &'w [&'w [Partial<'a>]],
    columns: ByKind<Option<Columns>>,
}

impl<'w, 'a> Reader<'w, 'a> {
    fn new(job: &'a Job<'a>, retired: &'w [&'w [Partial<'a>]]) -> Self {
        Self { job, retired, columns: ByKind::default() }
    }

    fn add(&mut self, waiting: &Waiting, totals: &mut Partial<'a>) {
        let origin =
            |&word: &u64| (&self.retired[(word >> 52) as usize][(word >> 32 & 0xf_ffff) as usize], word as u32);
        totals.groups.warm();
        for kind in Kind::ALL.into_iter().filter(|&kind| !waiting[kind].is_empty()) {
            let (format, columns, blocks) = (self.job.format(kind), &mut self.columns[kind], &waiting[kind]);
            // SAFETY: workers keep their buckets until every partition has been read.
            unsafe {
                format.read(blocks, columns.get_or_insert_with(|| format.columns()), |batch| match kind {
                    Kind::Rows | Kind::SpeltRows => totals.add(batch),
                    Kind::RetiredGroups => {
                        totals.absorb(batch, &batch.words(ORIGIN).iter().map(origin).collect::<Vec<_>>())
                    }
                });
            }
        }
    }
}
