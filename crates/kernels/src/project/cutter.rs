//! Copies the pieces of strings on the CPU, each tile's while it is in cache.

use std::ptr::null_mut;

use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_device::Result;

use super::gather::{Gatherer, Gathering, Room};
use crate::cpu::workers::share;
use crate::cpu::{Evaluator, Schedule, Sources, TILE, Tile};
use crate::program::{Builder, Lane, MAX_LANES, Program, RowFunction};

/// A function for [`Builder::pieces`], and the program that yields all its arguments but the [`Cut`](crate::Cut).
pub(super) struct Cutter {
    function: RowFunction,
    arguments: Vec<Lane>,
    program: Program,
    schedule: Schedule,
}

impl Cutter {
    pub fn new(builder: Builder, function: RowFunction, arguments: &[Lane]) -> Self {
        let program = builder.finish(arguments.iter().copied());
        Self { function, arguments: arguments.into(), schedule: Schedule::new(&program, arguments, 8), program }
    }

    /// The pieces of all rows, which have been counted to give the lists' `offsets`.
    pub fn run(&self, inputs: &[Column], offsets: &[u64], large: bool) -> Result<(Storage, Chunk)> {
        let (sources, rows) = (Sources::bind(&self.program, inputs)?, offsets.len() - 1);
        let morsels = sources.short_morsels(rows);
        let gathering = Gathering::new(morsels.count(), offsets[rows] as usize, large);
        let workers = share(morsels.count(), |parts| {
            let (mut gatherer, mut pairs) = (gathering.gatherer(), Room::default());
            let mut evaluator = Evaluator::new(&self.program, &self.schedule, &sources, rows);
            for part in parts {
                let (range, mut outcome) = (morsels.get(part), Ok(()));
                evaluator.run(range.clone(), 0, |tile| {
                    let bounds = &offsets[tile.row(0) as usize..][..=tile.len()];
                    if let Err(error) = self.cut(tile, bounds, &mut pairs, &mut gatherer) {
                        outcome = Err(error);
                    }
                });
                outcome?;
                // SAFETY: each row has given as many pieces as the offsets say.
                unsafe { gatherer.close(part, offsets[range.start] as usize) }?;
            }
            self.program.verdict(evaluator.failure)?;
            Ok(gatherer.into_held())
        });
        let held = workers.into_iter().collect::<Result<Vec<_>>>()?;
        gathering.finish(held.into_iter().flatten().collect())
    }

    fn cut(&self, tile: &Tile, bounds: &[u64], pairs: &mut Room, gatherer: &mut Gatherer) -> Result<()> {
        pairs.clear();
        let first = pairs.extend(16 * (bounds[tile.len()] - bounds[0]) as usize)? as u64;
        let [mut wanted, mut out, mut total] = [[u64::MAX; TILE]; 3];
        for ((out, total), &[start, end]) in out.iter_mut().zip(&mut total).zip(bounds.array_windows()) {
            (*out, *total) = (first + 16 * (start - bounds[0]), end - start);
        }
        let (mut unused, mut arguments, mut results) =
            ([[0u64; TILE]; 3], [null_mut(); MAX_LANES], [null_mut(); MAX_LANES]);
        let cut = [&mut wanted, &mut out, &mut total].map(|lane| lane.as_mut_ptr().cast());
        let given = self.arguments.iter().map(|&lane| tile.pointer(lane)).chain(cut);
        arguments.iter_mut().zip(given).for_each(|(argument, lane)| *argument = lane);
        results.iter_mut().zip(&mut unused).for_each(|(result, lane)| *result = lane.as_mut_ptr().cast());
        // SAFETY: the builder checked the lanes' types, there is room for each row's pairs, and they are parts of the
        // tile's strings.
        unsafe {
            self.function.run(&arguments, &results, tile.len());
            gatherer.keep_scattered(pairs.words().as_chunks::<2>().0.iter().copied())
        }
    }
}
