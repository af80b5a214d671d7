//! Copies scattered strings into one heap with offsets.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use twinarrow_column::{Chunk, Heap, Storage};
use twinarrow_device::{Buffer, Device, Gpu, Launch, Reachable, Result};
use twinarrow_ir::gpu::{self, Global, Val, Variable};
use twinarrow_ir::{Int, Text, Type, V, repeat, repeat_while, with_type};

use crate::order::partition_point;
use crate::scan::{Field, exclusive_sum_of_field};

const ROWS_PER_TASK: usize = 16 << 10;
/// The CPU moves a string of up to this many bytes as one whole block, which takes no branch on its length.
const BLOCK: usize = 32;
const GPU_THREADS: u32 = 256;
/// The bytes of the heap that a group fills at a time.
const GPU_TILE: u64 = 16 << 10;

/// The strings that `texts` lists, as `len` pairs of `u64` address and length, in a chunk on the same device.
///
/// The strings must lie in `reachable`. Offsets are `I64` if `large` or if `I32` cannot hold them. A GPU is waited
/// for once, to learn the size of the heap.
pub fn pack(texts: &Buffer, len: usize, large: bool, reachable: &[Buffer]) -> Result<(Storage, Chunk)> {
    let packed = match texts.device() {
        Device::Cpu => pack_on_cpu(texts, len, large, reachable)?,
        Device::Gpu(gpu) => pack_on_gpu(gpu, texts, len, large, reachable)?,
    };
    Ok(packed.into_chunk(len))
}

/// A GPU's chunk of strings with `I64` offsets from zero, with the offsets that [`pack`] would have given it.
pub(crate) fn narrow_offsets(gpu: &'static Gpu, chunk: &Chunk, large: bool) -> Result<(Storage, Chunk)> {
    let (offset_type, mut chunk) = (offset_type(chunk.heap_buffers()[0].len(), large), chunk.clone());
    if offset_type == Type::I32 {
        let (offsets, len) = (Device::Gpu(gpu).allocate(4 * (chunk.len + 1))?, chunk.len as u64 + 1);
        let arguments = (chunk.values.typed::<u64>(), offsets.typed::<u32>(), len);
        gpu.launch(Launch::per_thread("narrow_offsets", len), &(), arguments, |(), (wide, narrow, len)| {
            gpu::for_each_thread(len, |row| narrow.store(row, wide.load(row).cast::<u32>()));
        })?;
        chunk.values = offsets;
    }
    Ok((Storage::Offsets(offset_type), chunk))
}

fn offset_type(bytes: usize, large: bool) -> Type {
    if large || bytes > i32::MAX as usize { Type::I64 } else { Type::I32 }
}

pub(crate) struct Packed {
    pub offset_type: Type,
    pub offsets: Buffer,
    pub heap: Buffer,
}

impl Packed {
    pub fn into_chunk(self, len: usize) -> (Storage, Chunk) {
        let chunk = Chunk { heap: Some(Heap::for_offsets(self.heap)), ..Chunk::new(len, self.offsets) };
        (Storage::Offsets(self.offset_type), chunk)
    }

    pub fn allocate(device: Device, len: usize, bytes: usize, large: bool) -> Result<Self> {
        let offset_type = offset_type(bytes, large);
        let offsets = device.allocate((len + 1) * offset_type.bytes())?;
        Ok(Self { offset_type, offsets, heap: device.allocate(bytes)? })
    }
}

fn pack_on_cpu(texts: &Buffer, len: usize, large: bool, reachable: &[Buffer]) -> Result<Packed> {
    let texts: &[[usize; 2]] = if len == 0 { &[] } else { bytemuck::cast_slice(&texts.host()[..16 * len]) };
    let tasks = texts.par_chunks(ROWS_PER_TASK);
    let mut starts: Vec<usize> = tasks.clone().map(|texts| texts.iter().map(|[_, len]| len).sum()).collect();
    let bytes = starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    starts.push(bytes);
    let packed = Packed::allocate(Device::Cpu, len, bytes, large)?;
    with_type!(packed.offset_type, T => {
        // SAFETY: the fresh buffer has `len + 1` offsets.
        unsafe { (packed.offsets.address() as *mut T).add(len).write(bytes as T) };
        tasks.enumerate().for_each(|(task, texts)| {
            let bytes = starts[task]..=starts[task + 1];
            // SAFETY: tasks have rows and bytes of their own, and `starts` was summed from these very lengths.
            unsafe { copy_rows::<T>(texts, task * ROWS_PER_TASK, bytes, &packed, reachable) }
        });
    }, I32 i32, I64 i64);
    Ok(packed)
}

/// # Safety
/// `texts` must be readable and reach from the start of `bytes` to its end. Nothing else may touch that part of the
/// heap, or these rows' offsets, which must be `T`s.
unsafe fn copy_rows<T: Int>(
    texts: &[[usize; 2]],
    first_row: usize,
    bytes: RangeInclusive<usize>,
    packed: &Packed,
    reachable: &[Buffer],
) {
    // A block may run past its string but not past its buffer. Neighbouring rows mostly share one.
    let sample = texts.iter().find(|[_, len]| *len > 0).map_or(0, |[address, _]| *address);
    let mut spans = reachable.iter().map(|buffer| (buffer.address() as usize, buffer.len()));
    let (source, source_len) = spans.find(|&(start, len)| sample.wrapping_sub(start) < len).unwrap_or_default();
    let block_starts = source_len.saturating_sub(BLOCK - 1);
    let (offsets, heap) = (packed.offsets.address() as *mut T, packed.heap.address() as *mut u8);
    let (mut at, end) = bytes.into_inner();
    for (row, &[address, len]) in (first_row..).zip(texts) {
        // SAFETY: the caller's promise. The excess of a block is read within `source`, and later rows overwrite it.
        unsafe {
            offsets.add(row).write(T::from_u64(at as u64));
            if len <= BLOCK && address.wrapping_sub(source) < block_starts && at + BLOCK <= end {
                heap.add(at).copy_from_nonoverlapping(address as *const u8, BLOCK);
            } else if len > 0 {
                heap.add(at).copy_from_nonoverlapping(address as *const u8, len);
            }
        }
        at += len;
    }
}

fn pack_on_gpu(gpu: &'static Gpu, texts: &Buffer, len: usize, large: bool, reachable: &[Buffer]) -> Result<Packed> {
    let starts = exclusive_sum_of_field::<u64>(gpu, texts, len, Field { index: 1, of: 2 })?;
    let bytes: u64 = bytemuck::pod_read_unaligned(gpu.download(&starts.slice(8 * len, 8))?.wait()?.host());
    let packed = Packed::allocate(Device::Gpu(gpu), len, bytes as usize, large)?;
    let groups = bytes.max(4 * (len as u64 + 1)).div_ceil(GPU_TILE);
    gpu.launch(
        Launch::per_group("pack_strings", GPU_THREADS, groups),
        &packed.offset_type,
        (texts.typed::<u64>(), starts.typed::<u64>(), len as u64, &packed.offsets, &packed.heap, Reachable(reachable)),
        |&offset_type, (texts, starts, len, offsets, heap, ())| {
            gpu::for_each_thread(len + 1, |row| {
                let start = starts.load(row);
                with_type!(offset_type, T => offsets.cast::<T>().store(row, start.cast::<T>()), I32 i32, I64 i64);
            });
            fill_heap(texts, starts, len, heap.cast());
        },
    )?;
    Ok(packed)
}

/// A thread assembles one word of the heap at a time, so the work is even however long the rows are.
fn fill_heap(texts: Global<u64>, starts: Global<u64>, len: Val<u64>, words: Global<u64>) {
    let row_holding = |byte: Val<u64>, first, last| partition_point(first, last, |row| starts.load(row + 1).le(byte));
    let bytes = starts.load(len);
    gpu::for_each_group((bytes + (GPU_TILE - 1)) / GPU_TILE, |tile| {
        let (tile_start, tile_end) = (tile * GPU_TILE, ((tile + 1) * GPU_TILE).min(bytes));
        // Alternate lanes find the tile's two ends, so that the searches overlap.
        let bound = row_holding((gpu::lane() & 1).eq(0).select(tile_start, tile_end - 1), V::lit(0), len);
        let (row, last_row) = (Variable::new(gpu::shuffle(bound, 0)), gpu::shuffle(bound, 1));
        repeat(tile_start + gpu::thread().cast::<u64>() * 8, tile_end, u64::from(GPU_THREADS) * 8, |word_start| {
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
