//! What one thread makes of its rows.
//!
//! It adds them to a table of its own while that pays: while the table is in cache, and rows share groups. A full
//! table retires, and its groups are sorted by partition. When rows seldom share, they are sorted as they are.

use std::sync::atomic::Ordering;

use twinarrow_device::{Error, Result};

use super::batch::Kept;
use super::buckets::Buckets;
use super::float_sum::window_of;
use super::groups::Intake;
use super::job::{ByKind, Job, Kind, ORIGIN};
use super::partial::Partial;
use super::runs::{KeyWords, ascends, key_at};
use super::texts::is_any_hashed;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Window, hull};
use crate::cpu::bits::Bits;
use crate::cpu::simd::vectorised;
use crate::cpu::{TILE, Tile};
use crate::program::Failure;
use crate::stress;

/// What a thread's table may take, as its share of the last cache.
const TABLE_BYTES: usize = 8 << 20;
/// A group of a thread's table costs as much to make and merge as this many rows gain by it.
const ROWS_TO_REPAY: usize = 8;
/// Sorted files may come in another order than their keys. Each fall may also repeat all the groups so far.
const MOST_FALLS: usize = 8;

#[repr(align(128))]
pub struct Worker<'a> {
    job: &'a Job<'a>,
    number: usize,
    pub table: Partial<'a>,
    /// The rows that the table has taken.
    rows: usize,
    /// The number of groups at which the table is next judged.
    limit: usize,
    /// Whether the table is the first, and has not been judged.
    is_on_trial: bool,
    /// Rows to sort as they are, before trying a table again.
    to_pass: usize,
    /// While keys ascend or are all distinct, the last so far and the table for this part's.
    run: Option<(KeyWords, Option<Partial<'a>>)>,
    /// How often they have started again from a lower key.
    falls: usize,
    /// A table for each part in which they ascended.
    pub runs: Vec<Partial<'a>>,
    pub retired: Vec<Partial<'a>>,
    pub buckets: ByKind<Option<Box<Buckets<'a>>>>,
    /// For each accumulator, the limbs in which the terms of the sorted rows start.
    windows: Vec<Window>,
    pub failure: Option<Failure>,
    /// With the part in which it arose.
    pub error: Option<(usize, Error)>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, number: usize) -> Self {
        let is_small = job.is_small();
        Self {
            job,
            number,
            table: match is_small {
                true => Partial::new(job.reduction, Intake::Ascending),
                false => Partial::with_copies(job.reduction),
            },
            rows: 0,
            limit: cached_groups(),
            is_on_trial: true,
            to_pass: 0,
            run: (job.reduction.is_grouped() && job.reduction.key_texts.is_empty() && !is_small).then(Default::default),
            falls: 0,
            runs: Vec::new(),
            retired: Vec::new(),
            buckets: ByKind::default(),
            windows: Vec::new(),
            failure: None,
            error: None,
        }
    }

    pub fn note(&mut self, failure: Option<Failure>) {
        self.failure = self.failure.into_iter().chain(failure).min();
    }

    pub fn add(&mut self, tile: &Tile) {
        if self.error.is_none() {
            self.error = self.try_add(tile).err().map(|error| (0, error));
        }
    }

    fn try_add(&mut self, tile: &Tile) -> Result<()> {
        if self.add_as_runs(tile) {
            return Ok(());
        }
        if self.to_pass > 0 {
            self.to_pass = self.to_pass.saturating_sub(tile.len());
            return self.pass(tile);
        }
        self.table.add(tile);
        if self.job.reduction.is_grouped() {
            self.rows += tile.bits(self.job.reduction.live).count();
        }
        if self.table.groups.len() >= self.limit && !self.job.is_small() { self.judge() } else { Ok(()) }
    }

    /// Says whether it could. Once it cannot, it never does again.
    fn add_as_runs(&mut self, tile: &Tile) -> bool {
        let Job { reduction, are_keys_distinct, .. } = *self.job;
        let Some((last, _)) = &self.run else { return false };
        if !are_keys_distinct {
            if *last > key_at(reduction, tile, 0) {
                self.end_part();
                self.falls += 1;
            }
            if self.falls > MOST_FALLS || !ascends(reduction, tile) {
                self.end_part();
                self.run = None;
            }
        }
        let Some((last, table)) = &mut self.run else { return false };
        *last = key_at(reduction, tile, tile.len() - 1);
        let likely = self.runs.last().map_or(0, |table| table.groups.len() / 16 * 17);
        table.get_or_insert_with(|| Partial::new(reduction, Intake::Runs).expecting(likely)).add(tile);
        true
    }

    /// The next rows need not follow on from the last.
    pub fn end_part(&mut self) {
        if let Some(table) = self.run.as_mut().and_then(|(_, table)| table.take()) {
            self.runs.extend((table.groups.len() > 0).then_some(table));
        }
    }

    /// The tables that have not retired.
    pub fn tables(&self) -> impl Iterator<Item = &Partial<'a>> {
        self.runs.iter().chain([&self.table])
    }

    fn judge(&mut self) -> Result<()> {
        let (groups, rows) = (self.table.groups.len(), self.rows);
        if std::mem::take(&mut self.is_on_trial) {
            // By the birthday rule, were the keys equally likely.
            let keys = groups.max(groups * rows / (2 * (rows - groups) + 1));
            let own_rows = self.job.rows.map_or(usize::MAX, |rows| rows / self.job.workers);
            self.limit = stress::size(TABLE_BYTES / self.table.bytes_each(), 24);
            if keys < self.limit.min(own_rows / ROWS_TO_REPAY) {
                return Ok(());
            }
        }
        // A table that halves the rows hardly saves work, but it keeps a hot key from holding up one partition.
        (self.limit, self.to_pass) = match rows >= 2 * groups {
            true => (cached_groups(), 0),
            false => (cached_groups() / 16, stress::size(256 << 10, 512)),
        };
        let mut table = std::mem::replace(&mut self.table, Partial::with_copies(self.job.reduction));
        if self.to_pass == 0 {
            self.table.groups.inherit(&mut table.groups);
        }
        self.rows = 0;
        self.retire(table, self.job.partition_bits())
    }

    /// Retires all its [`tables`](Self::tables), for good.
    pub fn retire_all(&mut self, bits: u32) -> Result<()> {
        let table = std::mem::replace(&mut self.table, Partial::with_copies(self.job.reduction));
        std::mem::take(&mut self.runs).into_iter().chain([table]).try_for_each(|table| self.retire(table, bits))
    }

    /// Sorts a table's groups into `2^bits` partitions.
    fn retire(&mut self, mut table: Partial<'a>, bits: u32) -> Result<()> {
        table.groups.seal();
        let (len, columns) = (table.groups.len(), &mut table.groups.columns);
        let first = (self.number << 52 | self.retired.len() << 32) as u64 + 1;
        columns.lanes.push(ORIGIN);
        columns.words.push((first..).take(len).collect());
        let buckets = self.buckets(Kind::RetiredGroups, bits);
        for start in (0..len).step_by(TILE) {
            let rows = start..len.min(start + TILE);
            buckets.add(&Kept(columns, rows.clone()), Bits { words: &[u64::MAX; TILE / 64], len: rows.len() })?;
        }
        columns.words.clear();
        self.job.held.fetch_add(len, Ordering::Relaxed);
        self.retired.push(table);
        Ok(())
    }

    fn pass(&mut self, tile: &Tile) -> Result<()> {
        let (job, live) = (self.job, tile.bits(self.job.reduction.live));
        self.windows.resize(job.reduction.accumulators.len(), Window::default());
        for (accumulator, window) in job.reduction.accumulators.iter().zip(&mut self.windows) {
            if let &Accumulator::FloatSum { lane, squared } = accumulator {
                *window = hull(window, &window_of(tile.values(lane), squared));
            }
        }
        job.held.fetch_add(live.count(), Ordering::Relaxed);
        let is_hashed = vectorised(
            #[inline(always)]
            || is_any_hashed(job.reduction, tile),
        );
        self.buckets(if is_hashed { Kind::Rows } else { Kind::SpeltRows }, job.partition_bits()).add(tile, live)
    }

    fn buckets(&mut self, kind: Kind, bits: u32) -> &mut Buckets<'a> {
        self.buckets[kind].get_or_insert_with(|| Buckets::new(self.job.format(kind), bits).into())
    }

    /// The limbs in which an accumulator's terms start, if it is a float sum, in all that it has let go of.
    pub fn window(&self, accumulator: usize) -> Window {
        let passed = self.windows.get(accumulator).cloned().unwrap_or_default();
        self.retired.iter().fold(passed, |window, table| hull(&window, &table.cells.window(accumulator)))
    }
}

/// So many groups are in cache whatever they hold.
fn cached_groups() -> usize {
    stress::size(16 << 10, 16)
}
