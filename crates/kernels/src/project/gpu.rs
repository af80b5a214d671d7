//! A projection on a GPU: each subgroup writes its own range of the outputs.

use smallvec::SmallVec;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Val};
use twinarrow_ir::{SUBGROUP, V, with_width};

use super::{Projection, Store, Stored};
use crate::gpu::bitmaps::is_bitwise;
use crate::gpu::{Inputs, Row, Rows, TracedInputs, rows_per_thread, shares_rows};
use crate::{scan, stress};

const THREADS: u32 = 256;
const WORDS_PER_THREAD: u32 = 4;

pub(super) fn store(
    projection: &Projection,
    inputs: &[Column],
    mask: Option<&Buffer>,
    rows: usize,
    gpu: &'static Gpu,
) -> Result<Stored> {
    let Projection { program, stores, .. } = projection;
    // Few rows may be long ones, which keep more subgroups busy if each has fewer.
    let is_thin = rows < stress::size(1 << 20, 64) && shares_rows(program);
    let count = if is_thin { 1 } else { rows_per_thread(program, gpu.target()) };
    let (starts, len) = match mask {
        Some(mask) if rows > 0 => kept_before(mask, rows, count, gpu).map(|(starts, kept)| (Some(starts), kept))?,
        _ => (None, rows),
    };
    let stores: SmallVec<[Store; 4]> =
        stores.iter().copied().filter(|&store| projection.finished_write(store).is_none()).collect();
    let stored = Stored::allocate(&stores, len, mask.is_some(), Device::Gpu(gpu))?;
    if len > 0 && !(stores.is_empty() && program.checks.is_empty()) {
        let buffers: SmallVec<[&Buffer; 4]> = stored.buffers.iter().map(|(_, buffer)| buffer).collect();
        let inputs = Inputs::new(program, inputs, rows, gpu)?;
        let launch =
            |name, count: u32| Launch::per_group(name, THREADS, (rows as u64).div_ceil((THREADS * count).into()));
        if is_bitwise(program) {
            let launch = launch("project_bits", 32 * WORDS_PER_THREAD);
            gpu.launch(launch, &stores[..], (&inputs, &buffers[..]), project_bits)?;
        } else {
            let arguments = (&inputs, &buffers[..], starts.as_ref().map(Buffer::typed::<u64>));
            gpu.launch(launch("project", count), &(&stores[..], count), arguments, project)?;
        }
        inputs.defer_checks(gpu)?;
    }
    Ok(stored)
}

/// How many rows the mask keeps before each run of `words` words, and in all. Waits for the device.
fn kept_before(mask: &Buffer, rows: usize, words: u32, gpu: &'static Gpu) -> Result<(Buffer, usize)> {
    let runs = rows.div_ceil((SUBGROUP * words) as usize);
    let counts = Device::Gpu(gpu).allocate(runs * 4)?;
    let arguments = (mask.typed::<u32>(), rows as u64, counts.typed::<u32>(), runs as u64);
    gpu.launch(
        Launch::per_thread("count_kept", runs as u64),
        &words,
        arguments,
        |&words, (mask, rows, counts, runs)| {
            gpu::for_each_thread(runs, |run| {
                let ones = (0..words.into()).map(|step: u64| {
                    let word = run * u64::from(words) + step;
                    let first: Val<u64> = word * 32;
                    let junk = || (first + 32 - rows.min(first + 32)).cast::<u32>();
                    first.lt(rows).choose(|| mask.load(word) << junk(), || V::lit(0)).count_ones()
                });
                counts.store(run, ones.fold(V::lit(0), |sum: Val<u32>, ones| sum + ones));
            });
        },
    )?;
    let starts = scan::exclusive_sum(gpu, &counts, runs)?;
    let total = gpu.download(&starts.slice(runs * 8, 8))?.wait()?;
    Ok((starts, bytemuck::pod_read_unaligned::<u64>(total.host()) as usize))
}

fn project(
    &(stores, count): &(&[Store], u32),
    (inputs, buffers, starts): (TracedInputs, Vec<Global<u8>>, Option<Global<u64>>),
) {
    Rows::for_each(inputs.rows, count, |rows| {
        let run_start = rows.first - gpu::lane().cast::<u64>();
        let evaluate = || inputs.evaluate(&rows, stores.iter().flat_map(Store::lanes).copied());
        let Some(starts) = starts else { return store_all(stores, &buffers, &evaluate(), run_start, inputs.rows) };
        run_start.lt(inputs.rows).then(|| {
            let [start, end] = [0, 1].map(|next| starts.load(run_start / u64::from(SUBGROUP * count) + next));
            start.lt(end).then(|| store_kept(stores, &buffers, &evaluate(), start));
        });
    });
}

fn project_bits(stores: &[Store], (inputs, buffers): (TracedInputs, Vec<Global<u8>>)) {
    Rows::for_each((inputs.rows + 31) / 32, WORDS_PER_THREAD, |words| {
        let evaluate = |step| inputs.evaluate_words(words.number(step), stores.iter().flat_map(Store::lanes).copied());
        let results: Vec<_> = (0..words.present.len()).map(evaluate).collect();
        for (step, results) in results.into_iter().enumerate() {
            words.present[step].then(|| {
                buffers.iter().zip(results).for_each(|(buffer, bits)| buffer.cast().store(words.number(step), bits));
            });
        }
    });
}

/// Stores each row in its own place. Bits past the end are clear.
fn store_all(stores: &[Store], buffers: &[Global<u8>], rows: &[Row], run_start: Val<u64>, len: Val<u64>) {
    for row in rows {
        store_values(stores, buffers, row, row.number);
    }
    for (&store, buffer) in stores.iter().zip(buffers) {
        let Store::Bits(lane) = store else { continue };
        // One lane takes each word, so that they leave in one transaction.
        let word = (0..).zip(rows).fold(V::lit(0), |word, (step, row): (u32, _)| {
            gpu::lane().eq(step).select(gpu::ballot(row.live & row.get::<bool>(lane)), word)
        });
        let first_row = run_start + (gpu::lane() * SUBGROUP).cast::<u64>();
        (gpu::lane().lt(rows.len() as u32) & first_row.lt(len))
            .then(|| buffer.cast::<u32>().store(first_row / u64::from(SUBGROUP), word));
    }
}

/// Stores a subgroup's live rows one after another from `start`.
fn store_kept(stores: &[Store], buffers: &[Global<u8>], rows: &[Row], mut start: Val<u64>) {
    for row in rows {
        let kept = gpu::ballot(row.live);
        let rank = (kept & ((V::lit(1) << gpu::lane()) - 1)).count_ones();
        store_values(stores, buffers, row, start + rank.cast::<u64>());
        for (&store, buffer) in stores.iter().zip(buffers) {
            let Store::Bits(lane) = store else { continue };
            let bits = gpu::subgroup_reduce((row.live & row.get::<bool>(lane)).count::<u32>() << rank, |a, b| a | b);
            // The bits straddle two words, which the first two lanes take.
            let straddling = bits.cast::<u64>() << (start.cast::<u32>() % 32);
            let part = (straddling >> (gpu::lane() * 32)).cast::<u32>();
            (gpu::lane().lt(2) & part.ne(0)).then(|| {
                buffer.cast::<u32>().at(start / 32 + gpu::lane().cast::<u64>()).atomic_or(part);
            });
        }
        start = start + kept.count_ones().cast::<u64>();
    }
}

fn store_values(stores: &[Store], buffers: &[Global<u8>], row: &Row, place: Val<u64>) {
    row.live.then(|| {
        for (&store, buffer) in stores.iter().zip(buffers) {
            match store {
                Store::Bits(_) => {}
                Store::Fixed(lane) => with_width!(lane.element, T => buffer.cast().store(place, row.get::<T>(lane))),
                Store::Pair(_) | Store::Gathered(..) | Store::Quad(_) => {
                    for (&lane, word) in store.lanes().iter().zip(0u64..) {
                        buffer.cast().store(place * store.lanes().len() as u64 + word, row.get::<u64>(lane));
                    }
                }
            }
        }
    });
}
