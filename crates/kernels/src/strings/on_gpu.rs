//! Packs strings on a GPU: by runs of rows, unless one of those has too many bytes for a subgroup.

use twinarrow_device::{Buffer, Device, Gpu, Launch, Reachable, Result};
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{Emitter, SUBGROUP, Text, Type, V, Writer, repeat, repeat_while, with_type};

use super::Packed;
use crate::gpu::Rows;
use crate::order::partition_point;
use crate::scan::{Field, exclusive_sum_of_field};
use crate::stress;

const THREADS: u32 = 256;
const ROWS_PER_THREAD: u32 = 2;
/// The rows that a subgroup copies.
const RUN: u64 = (ROWS_PER_THREAD * SUBGROUP) as u64;
/// The bytes of the heap that a group fills at a time, where runs are too uneven.
const TILE: u64 = 16 << 10;

pub(super) fn pack(gpu: &'static Gpu, texts: &Buffer, len: usize, large: bool, reachable: &[Buffer]) -> Result<Packed> {
    let (device, runs) = (Device::Gpu(gpu), len / RUN as usize + 1);
    let (sizes, is_uneven) = (device.allocate(8 * runs)?, device.allocate_zeroed(4)?);
    // One row more has the last offset.
    let launch = |name| Launch::per_group(name, THREADS, (len as u64 + 1).div_ceil((THREADS * ROWS_PER_THREAD).into()));
    let listed = (texts.typed::<u64>(), len as u64);
    gpu.launch(launch("measure_runs"), &(), (listed, sizes.typed::<u64>(), is_uneven.typed::<u32>()), measure_runs)?;
    let starts = exclusive_sum_of_field::<u64>(gpu, &sizes, runs, Field::WHOLE)?;
    let (bytes, is_uneven) = (gpu.download(&starts.slice(8 * runs, 8))?, gpu.download(&is_uneven)?);
    let bytes: u64 = bytemuck::pod_read_unaligned(bytes.wait()?.host());
    let packed = Packed::allocate(device, len, bytes as usize, large)?;
    let outputs = (&packed.offsets, &packed.heap, Reachable(reachable));
    if is_uneven.wait()?.host()[0] == 0 {
        gpu.launch(launch("pack_runs"), &packed.offset_type, (listed, starts.typed::<u64>(), outputs), pack_runs)?;
    } else {
        let starts = exclusive_sum_of_field::<u64>(gpu, texts, len, Field { index: 1, of: 2, ..Field::WHOLE })?;
        let launch = Launch::per_group("pack_tiles", THREADS, bytes.max(4 * (len as u64 + 1)).div_ceil(TILE));
        gpu.launch(launch, &packed.offset_type, (listed, starts.typed::<u64>(), outputs), pack_tiles)?;
    }
    Ok(packed)
}

/// Pairs of an address and a length, and their number.
type Listed = (Global<u64>, Val<u64>);
/// The offsets and the heap.
type Outputs = (Global<u8>, Global<u8>, ());

/// One word of a row's pair, or zero past the last row.
fn listed((texts, len): Listed, row: Val<u64>, word: u64) -> Val<u64> {
    row.lt(len).choose(|| texts.load(row * 2 + word), || V::lit(0))
}

fn store_offset(offsets: Global<u8>, offset_type: Type, row: Val<u64>, start: Val<u64>) {
    with_type!(offset_type, T => offsets.cast::<T>().store(row, start.cast::<T>()), I32 i32, I64 i64);
}

fn measure_runs((): &(), (texts, sizes, is_uneven): (Listed, Global<u64>, Global<u32>)) {
    Rows::for_each(texts.1 + 1, ROWS_PER_THREAD, |rows| {
        let lens = (0..rows.present.len()).map(|step| listed(texts, rows.number(step), 1));
        let size = gpu::subgroup_reduce(lens.fold(V::lit(0), |sum, len| sum + len), |a, b| a + b);
        (rows.present[0] & gpu::lane().eq(0)).then(|| {
            sizes.store(rows.first / RUN, size);
            size.gt(stress::size(256 << 10, 512) as u64).then(|| is_uneven.at(0).raise_to(V::lit(1)));
        });
    });
}

fn pack_runs(&offset_type: &Type, (texts, starts, (offsets, heap, ())): (Listed, Global<u64>, Outputs)) {
    Rows::for_each(texts.1 + 1, ROWS_PER_THREAD, |rows| {
        let pairs: Vec<_> =
            (0..rows.present.len()).map(|step| [0, 1].map(|word| listed(texts, rows.number(step), word))).collect();
        let mut before = starts.load(rows.first.min(texts.1) / RUN);
        for (step, [address, len]) in pairs.into_iter().enumerate() {
            let through = gpu::subgroup_running_sum(len.cast::<u32>());
            let start = before + through.cast::<u64>() - len;
            rows.present[step].then(|| store_offset(offsets, offset_type, rows.number(step), start));
            // SAFETY: `pack` is given readable strings, and the heap has room for each at its start.
            let (text, out) = unsafe { (Text::new(address, len), Emitter::new(Some(heap.address() + start), false)) };
            out.last_text(text);
            out.finish();
            before = before + gpu::shuffle(through, SUBGROUP - 1).cast::<u64>();
        }
    });
}

fn pack_tiles(&offset_type: &Type, ((texts, len), starts, (offsets, heap, ())): (Listed, Global<u64>, Outputs)) {
    gpu::for_each_thread(len + 1, |row| store_offset(offsets, offset_type, row, starts.load(row)));
    fill_heap(texts, starts, len, heap.cast());
}

/// A thread assembles one word of the heap at a time, so the work is even however long the rows are.
fn fill_heap(texts: Global<u64>, starts: Global<u64>, len: Val<u64>, words: Global<u64>) {
    let row_holding = |byte: Val<u64>, first, last| partition_point(first, last, |row| starts.load(row + 1).le(byte));
    let bytes = starts.load(len);
    gpu::for_each_group((bytes + (TILE - 1)) / TILE, |tile| {
        let (tile_start, tile_end) = (tile * TILE, ((tile + 1) * TILE).min(bytes));
        // Alternate lanes find the tile's two ends, so that the searches overlap.
        let bound = row_holding((gpu::lane() & 1).eq(0).select(tile_start, tile_end - 1), V::lit(0), len);
        let (row, last_row) = (Variable::new(gpu::shuffle(bound, 0)), gpu::shuffle(bound, 1));
        repeat(tile_start + gpu::thread().cast::<u64>() * 8, tile_end, u64::from(THREADS) * 8, |word_start| {
            let (at, word) = (Variable::new(word_start), Variable::<u64>::new(0));
            repeat_while(
                || at.get().lt((word_start + 8).min(tile_end)),
                || {
                    // A search, because any number of empty rows may come first.
                    let is_behind = starts.load(row.get() + 1).le(at.get());
                    is_behind.then(|| row.set(row_holding(at.get(), row.get() + 1, last_row)));
                    let (start, end) = (starts.load(row.get()), starts.load(row.get() + 1));
                    // SAFETY: `pack` is given readable strings.
                    let text = unsafe { Text::new(texts.load(row.get() * 2), end - start) };
                    word.set(word.get() | (text.word(at.get() - start) << ((at.get() - word_start).cast::<u32>() * 8)));
                    at.set(end);
                    row.set(row.get() + end.lt(word_start + 8).count::<u64>());
                },
            );
            let store_tail = || {
                repeat(word_start, tile_end, 1, |byte| {
                    let shift = (byte - word_start).cast::<u32>() * 8;
                    words.cast::<u8>().store(byte, (word.get() >> shift).cast::<u8>());
                });
            };
            (word_start + 8).le(tile_end).branch(|| words.store(word_start / 8, word.get()), store_tail);
        });
    });
}
