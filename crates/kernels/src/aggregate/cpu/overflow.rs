//! Rows of more groups than a cache holds. They are sorted into partitions by key, each of which a cache does hold.

use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::Type;

use super::batch::{Arena, Batch};
use super::float_sum::window_of;
use super::index::hash;
use super::partial::Partial;
use crate::aggregate::accumulator::Accumulator;
use crate::aggregate::layout::{Window, hull};
use crate::aggregate::plan::Reduction;
use crate::cpu::{TILE, Tile};
use crate::program::{Form, Lane};

const PARTITIONS: usize = 512;
/// The most groups that a partition has room for before it has seen any.
const LIKELY_GROUPS: usize = 32 << 10;
/// Rows that are partitioned together.
const RUN: usize = 64 << 10;

/// Takes bits of the hash that a table's slots do not.
#[inline(always)]
pub fn partition(key: impl IntoIterator<Item = u64>, bits: u32) -> usize {
    let hash = hash(key);
    ((hash ^ (hash >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32 >> (32 - bits)) as usize
}

/// Neighbouring rows, by partition and then in order. Their numbers come first, then each lane.
struct Run {
    first_row: u64,
    words: Buffer,
    starts: Vec<u32>,
    /// One for each accumulator.
    windows: Vec<Window>,
}

/// The rows that one thread has set aside.
pub struct Overflow<'a> {
    reduction: &'a Reduction,
    /// Copies of strings, if the originals will not last.
    arena: Option<Arena>,
    /// Row numbers, then each of [`stored_lanes`].
    staged: Vec<Vec<u64>>,
    lanes: Vec<Lane>,
    runs: Vec<Result<Run>>,
}

/// Only live rows are stored, so lanes that hold in all of them are not.
fn stored_lanes(reduction: &Reduction) -> Vec<Lane> {
    let mut lanes = reduction.lanes();
    lanes.retain(|&lane| lane != Lane::TRUE && lane != reduction.live);
    lanes.sort_by_key(|lane| lane.id);
    lanes.dedup_by_key(|lane| lane.id);
    lanes
}

fn column(lanes: &[Lane], lane: Lane) -> Option<usize> {
    lanes.iter().position(|stored| stored.id == lane.id).map(|position| position + 1)
}

impl<'a> Overflow<'a> {
    pub fn new(reduction: &'a Reduction, streaming: bool) -> Self {
        Self {
            reduction,
            arena: streaming.then(Arena::default),
            staged: Vec::new(),
            lanes: Vec::new(),
            runs: Vec::new(),
        }
    }

    pub fn add(&mut self, tile: &Tile) {
        if self.staged.is_empty() {
            self.lanes = stored_lanes(self.reduction);
            self.staged = vec![Vec::new(); self.lanes.len() + 1];
        }
        let (live, start) = (tile.bits(self.reduction.live), self.staged[0].len());
        let all_live = live.count() == tile.len();
        live.for_each_set(|index| self.staged[0].push(tile.row(index)));
        for (&lane, staged) in self.lanes.iter().zip(&mut self.staged[1..]) {
            match lane.element {
                element if all_live && element.bytes() == 8 => staged.extend_from_slice(tile.values(lane)),
                element if all_live && element.bytes() == 4 => {
                    staged.extend(tile.values::<u32>(lane).iter().map(|&value| u64::from(value)))
                }
                Type::Bool => live.for_each_set(|index| staged.push(tile.bits(lane).get(index).into())),
                _ => live.for_each_set(|index| staged.push(tile.word(lane, index))),
            }
        }
        self.keep_texts(start);
        if self.staged[0].len() >= RUN {
            self.end_run();
        }
    }

    fn keep_texts(&mut self, start: usize) {
        let Some(arena) = &mut self.arena else { return };
        let bests = self
            .reduction
            .bests()
            .filter_map(|(_, value)| if let Form::Text(lanes) = value { Some(lanes) } else { None });
        for lanes in self.reduction.key_texts.iter().copied().chain(bests) {
            let [address, len] = lanes.map(|lane| column(&self.lanes, lane).expect("texts are stored"));
            for row in start..self.staged[0].len() {
                // SAFETY: the text is of the tile, or already a copy.
                self.staged[address][row] = unsafe { arena.keep([self.staged[address][row], self.staged[len][row]]) };
            }
        }
    }

    /// Partitions the staged rows. Later ones need not follow on from them.
    pub fn end_run(&mut self) {
        if self.staged.first().is_some_and(|rows| !rows.is_empty()) {
            self.runs.push(self.partitioned());
            self.staged.iter_mut().for_each(Vec::clear);
        }
    }

    fn partitioned(&self) -> Result<Run> {
        let len = self.staged[0].len();
        let key = self.reduction.key_words.iter().map(|word| column(&self.lanes, word.lane).expect("keys are stored"));
        let key: Vec<&[u64]> = key.map(|column| &self.staged[column][..]).collect();
        let mut places: Vec<u32> =
            (0..len).map(|row| partition(key.iter().map(|word| word[row]), PARTITIONS.ilog2()) as u32).collect();
        let mut starts = vec![0; PARTITIONS + 1];
        places.iter().for_each(|&partition| starts[partition as usize + 1] += 1);
        (0..PARTITIONS).for_each(|partition| starts[partition + 1] += starts[partition]);
        let (mut next, mut order) = (starts.clone(), vec![0; len]);
        for (row, partition) in (0..).zip(places.drain(..)) {
            order[next[partition as usize] as usize] = row;
            next[partition as usize] += 1;
        }
        let words = Device::Cpu.allocate(self.staged.len() * len * 8)?;
        // SAFETY: the buffer is fresh, and this long.
        let columns = unsafe { std::slice::from_raw_parts_mut(words.address() as *mut u64, words.len() / 8) };
        for (sorted, staged) in columns.chunks_exact_mut(len).zip(&self.staged) {
            sorted.iter_mut().zip(&order).for_each(|(word, &row): (_, &u32)| *word = staged[row as usize]);
        }
        let window = |accumulator: &Accumulator| match *accumulator {
            Accumulator::FloatSum { lane, squared } => {
                window_of(&self.staged[column(&self.lanes, lane).expect("values are stored")], squared)
            }
            _ => Window::default(),
        };
        let windows = self.reduction.accumulators.iter().map(window).collect();
        Ok(Run { first_row: self.staged[0][0], words, starts, windows })
    }
}

/// A tile of one partition's rows.
struct Gathered<'a> {
    lanes: &'a [Lane],
    columns: Vec<Vec<u64>>,
}

impl Batch for Gathered<'_> {
    fn len(&self) -> usize {
        self.columns[0].len()
    }

    fn words(&self, lane: Lane) -> &[u64] {
        &self.columns[column(self.lanes, lane).expect("the lane is stored")]
    }

    fn bits(&self, lane: Lane) -> [u64; TILE / 64] {
        let mut bits = [u64::MAX; TILE / 64];
        for (word, ones) in
            bits.iter_mut().zip(column(self.lanes, lane).into_iter().flat_map(|at| self.columns[at].chunks(64)))
        {
            *word = ones.iter().rfold(0, |word, one| word << 1 | one);
        }
        bits
    }

    fn word(&self, lane: Lane, index: usize) -> u64 {
        column(self.lanes, lane).map_or(1, |at| self.columns[at][index])
    }

    fn row(&self, index: usize) -> u64 {
        self.columns[0][index]
    }
}

/// All the rows that were set aside.
pub struct Runs {
    /// In row order.
    runs: Vec<Run>,
    lanes: Vec<Lane>,
}

impl Runs {
    pub fn new<'a: 'b, 'b>(
        reduction: &Reduction,
        overflows: impl Iterator<Item = &'b mut Overflow<'a>>,
    ) -> Result<Self> {
        let mut runs = overflows.flat_map(|overflow| overflow.runs.drain(..)).collect::<Result<Vec<_>>>()?;
        runs.sort_by_key(|run| run.first_row);
        Ok(Self { lanes: if runs.is_empty() { Vec::new() } else { stored_lanes(reduction) }, runs })
    }

    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.starts[PARTITIONS] as usize).sum()
    }

    /// The bits of a [`partition`] number, unless there are no rows.
    pub fn partition_bits(&self) -> Option<u32> {
        (!self.runs.is_empty()).then_some(PARTITIONS.ilog2())
    }

    /// The limbs in which an accumulator's terms start, if it is a float sum.
    pub fn window(&self, accumulator: usize) -> Window {
        self.runs.iter().fold(Window::default(), |window, run| hull(&window, &run.windows[accumulator]))
    }

    /// Makes `partial` the totals of one partition.
    pub fn aggregate(&self, partition: usize, partial: &mut Partial) {
        if self.runs.is_empty() {
            return;
        }
        let span = |run: &Run| run.starts[partition] as usize..run.starts[partition + 1] as usize;
        partial.reset(self.runs.iter().map(|run| span(run).len()).sum::<usize>().min(LIKELY_GROUPS));
        let mut batch = Gathered { lanes: &self.lanes, columns: vec![Vec::new(); self.lanes.len() + 1] };
        for run in &self.runs {
            let mut rows = span(run);
            while !rows.is_empty() {
                let end = rows.end.min(rows.start + TILE - batch.len());
                let sources = run.words.host().typed_data::<u64>().chunks_exact(run.starts[PARTITIONS] as usize);
                batch
                    .columns
                    .iter_mut()
                    .zip(sources)
                    .for_each(|(to, from)| to.extend_from_slice(&from[rows.start..end]));
                rows.start = end;
                if batch.len() == TILE {
                    partial.add(&batch);
                    batch.columns.iter_mut().for_each(Vec::clear);
                }
            }
        }
        if batch.len() > 0 {
            partial.add(&batch);
        }
    }
}
