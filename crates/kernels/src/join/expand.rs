//! Turns each probe row's run of matches into pairs of rows. Work is shared by pairs, so no key holds a thread up.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::{Machine, V, gpu};

use super::columns::{Pair, last_words};
use super::{ABSENT, check_room};
use crate::cpu::TILE;
use crate::cpu::simd::{finish_streaming, stream};
use crate::cpu::workers::{morsel, morsel_count, morsel_len, share};
use crate::order::partition_point;
use crate::scan;

/// The start of the run of a row that has no match but is kept.
const NOWHERE: u32 = u32::MAX;
/// Runs this short are written without a branch.
const SHORT_RUN: usize = 8;

/// A run's start, and above it its length. An empty run becomes `least` pairs with no build row.
#[inline(always)]
pub fn packed_run<M: Machine>((start, end): Pair<M>, least: V<M, u64>) -> V<M, u64> {
    start.eq(end).select((least << 32) | u64::from(NOWHERE), ((end - start) << 32) | start)
}

/// The probe rows and build rows of all pairs, as `u64`s, from `rows` [packed runs](packed_run).
pub fn expand(runs: &Buffer, rows: usize, order: Option<&Buffer>) -> Result<[Buffer; 2]> {
    match runs.device() {
        Device::Cpu => on_cpu(&runs.host().typed_data()[..rows], order.map(|order| order.host().typed_data())),
        Device::Gpu(gpu) => on_gpu(gpu, runs, rows, order),
    }
}

fn allocate(pairs: u128, device: Device) -> Result<[Buffer; 2]> {
    check_room(pairs, 16, device)?;
    Ok([device.allocate(8 * pairs as usize)?, device.allocate(8 * pairs as usize)?])
}

fn on_cpu(runs: &[u64], order: Option<&[u32]>) -> Result<[Buffer; 2]> {
    let order = order.filter(|order| !order.is_empty());
    let count = |part| runs[morsel(part, runs.len())].iter().map(|run| run >> 32).sum::<u64>() as usize;
    let counts: Vec<usize> = (0..morsel_count(runs.len())).into_par_iter().map(count).collect();
    let outputs = allocate(counts.iter().map(|&count| count as u128).sum(), Device::Cpu)?;
    // A task is some of one morsel's pairs. Finding the first of them takes less than writing them all.
    let (mut tasks, mut at, most) = (Vec::new(), 0, 8 * morsel_len());
    for (part, count) in counts.into_iter().enumerate() {
        tasks.extend((0..count).step_by(most).map(|skip| (part, skip, at + skip..at + count.min(skip + most))));
        at += count;
    }
    share(tasks.len(), |numbers| {
        for (part, skip, places) in numbers.map(|task| tasks[task].clone()) {
            let mut cursor = Cursor::new(runs, morsel(part, runs.len()).start, skip);
            let mut staged = [[0; TILE + SHORT_RUN]; 2];
            for at in places.clone().step_by(TILE) {
                let len = TILE.min(places.end - at);
                cursor.fill(&mut staged, len);
                for place in &mut staged[1][..len] {
                    let is_nowhere = *place == u64::from(NOWHERE);
                    let row = order
                        .map_or(*place, |order| order[select_unpredictable(is_nowhere, 0, *place as usize)].into());
                    *place = select_unpredictable(is_nowhere, ABSENT, row);
                }
                for (staged, output) in staged.iter().zip(&outputs) {
                    // SAFETY: the outputs are fresh, and each task has places of its own in them.
                    let target =
                        unsafe { std::slice::from_raw_parts_mut((output.address() as *mut u8).add(8 * at), 8 * len) };
                    stream(bytemuck::cast_slice(&staged[..len]), target, || {});
                }
            }
        }
        finish_streaming();
    });
    Ok(outputs)
}

/// A place among the pairs: a probe row, and how many of its pairs lie before.
struct Cursor<'a> {
    runs: &'a [u64],
    row: usize,
    done: usize,
}

impl<'a> Cursor<'a> {
    /// The pair that is `skip` after the first of `row`.
    fn new(runs: &'a [u64], mut row: usize, mut skip: usize) -> Self {
        while let Some(rest) = skip.checked_sub((runs[row] >> 32) as usize) {
            (row, skip) = (row + 1, rest);
        }
        Self { runs, row, done: skip }
    }

    /// Writes the next `len` pairs, as probe rows and places in the order, and a little junk after them.
    fn fill(&mut self, [rows, places]: &mut [[u64; TILE + SHORT_RUN]; 2], len: usize) {
        let (mut row, mut done, mut at) = (self.row, self.done, 0);
        loop {
            let run = self.runs[row];
            let (start, count) = (u64::from(run as u32) + done as u64, (run >> 32) as usize - done);
            let mut write = |count: usize| {
                rows[at..at + count].fill(row as u64);
                places[at..at + count].iter_mut().enumerate().for_each(|(step, place)| *place = start + step as u64);
            };
            if count <= SHORT_RUN {
                write(SHORT_RUN);
            } else {
                write(count.min(len - at));
            }
            if at + count >= len {
                (self.row, self.done) = (row, done + len - at);
                return;
            }
            (row, done, at) = (row + 1, 0, at + count);
        }
    }
}

fn on_gpu(gpu: &'static Gpu, runs: &Buffer, rows: usize, order: Option<&Buffer>) -> Result<[Buffer; 2]> {
    let before =
        scan::exclusive_sum_of_field::<u32>(gpu, runs, rows, scan::Field { index: 1, of: 2, ..scan::Field::WHOLE })?;
    let [pairs] = last_words([before.slice(8 * rows, 8)])?;
    let outputs = allocate(pairs.into(), Device::Gpu(gpu))?;
    let inputs = (runs.typed::<u32>(), before.typed::<u64>(), rows as u64, order.map(Buffer::typed::<u32>));
    let arguments = (inputs, pairs, outputs[0].typed::<u64>(), outputs[1].typed::<u64>());
    gpu.launch(Launch::per_thread("expand_runs", pairs), &(), arguments, |(), (inputs, pairs, probe, build)| {
        let (runs, before, rows, order) = inputs;
        gpu::for_each_thread(pairs, |pair| {
            let row = partition_point(V::lit(1), rows, |row| before.load(row).le(pair)) - 1;
            let start = runs.load(row * 2);
            let place = start.cast::<u64>() + (pair - before.load(row));
            let matched = || order.map_or(place, |order| order.load(place).cast());
            probe.store(pair, row);
            build.store(pair, start.eq(NOWHERE).choose(|| V::lit(ABSENT), matched));
        });
    })?;
    Ok(outputs)
}
