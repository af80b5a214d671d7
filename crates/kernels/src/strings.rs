//! Copies scattered strings into one heap with offsets.

mod on_gpu;

use std::marker::PhantomData;
use std::ops::Range;

use arrow_schema::DataType;
use rayon::prelude::*;
use twinarrow_column::{Chunk, Heap, Storage};
use twinarrow_device::{Buffer, Device, Gpu, Launch, Result};
use twinarrow_ir::gpu;
use twinarrow_ir::{Int, Type, with_type};

use crate::cpu::simd::prefetch;

const ROWS_PER_TASK: usize = 16 << 10;
/// The CPU moves a string of up to this many bytes as one whole block, which takes no branch on its length.
const BLOCK: usize = 32;
/// How many rows ahead the CPU fetches a string.
const AHEAD: usize = 24;

/// The strings that `texts` lists, as `len` pairs of `u64` address and length, in a chunk on the same device.
///
/// The strings must lie in `reachable`. Offsets are `I64` if `large` or if `I32` cannot hold them. A GPU is waited
/// for once, to learn the size of the heap.
pub fn pack(texts: &Buffer, len: usize, large: bool, reachable: &[Buffer]) -> Result<(Storage, Chunk)> {
    let packed = match texts.device() {
        Device::Cpu => pack_on_cpu(texts, len, large, reachable)?,
        Device::Gpu(gpu) => on_gpu::pack(gpu, texts, len, large, reachable)?,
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

/// Whether a type's offsets are always `I64`.
pub(crate) fn is_large(data_type: &DataType) -> bool {
    matches!(data_type, DataType::LargeUtf8 | DataType::LargeBinary)
}

pub(crate) fn offset_type(bytes: usize, large: bool) -> Type {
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

    /// With its last offset, which is the size of the heap. It must be on the host.
    pub fn closed(self) -> Self {
        let end = self.offsets.address() as usize + self.offsets.len();
        // SAFETY: the fresh buffer has at least one offset.
        with_type!(self.offset_type, T => unsafe { (end as *mut T).sub(1).write(self.heap.len() as T) }, I32 i32, I64 i64);
        self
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
    tasks.enumerate().for_each(|(task, texts)| {
        // Neighbouring rows mostly share a buffer.
        let sample = texts.iter().find(|[_, len]| *len > 0).map_or(0, |[address, _]| *address as u64);
        let source = reachable.iter().find(|buffer| sample.wrapping_sub(buffer.address()) < buffer.len() as u64);
        with_type!(packed.offset_type, T => {
            // SAFETY: tasks have rows and bytes of their own, and `starts` was summed from these very lengths.
            unsafe {
                let mut filler = Filler::<T>::new(&packed, task * ROWS_PER_TASK, starts[task]..starts[task + 1], source);
                for (row, &[address, len]) in texts.iter().enumerate() {
                    prefetch(texts[(row + AHEAD).min(texts.len() - 1)][0] as *const u8);
                    filler.push(address, len);
                }
            }
        }, I32 i32, I64 i64);
    });
    Ok(packed.closed())
}

/// Fills one thread's part of a [`Packed`] on the host, whose offsets are `T`s.
pub(crate) struct Filler<'a, T> {
    offset: *mut T,
    heap: *mut u8,
    bytes: Range<usize>,
    /// The addresses from which a whole block can be read.
    block_starts: Range<usize>,
    packed: PhantomData<&'a Packed>,
}

impl<'a, T: Int> Filler<'a, T> {
    /// It is quickest for strings that lie in `source`.
    pub fn new(packed: &'a Packed, first_row: usize, bytes: Range<usize>, source: Option<&Buffer>) -> Self {
        let (start, len) = source.map_or((0, 0), |source| (source.address() as usize, source.len()));
        Self {
            offset: (packed.offsets.address() as *mut T).wrapping_add(first_row),
            heap: packed.heap.address() as *mut u8,
            bytes,
            block_starts: start..start + len.saturating_sub(BLOCK - 1),
            packed: PhantomData,
        }
    }

    /// # Safety
    /// The string must be readable and fit in what is left. Nothing else may touch these bytes or this row's offset.
    #[inline(always)]
    pub unsafe fn push(&mut self, address: usize, len: usize) {
        let Range { start: at, end } = self.bytes;
        // SAFETY: the caller's promise. The excess of a block is read within its source, and later rows overwrite it.
        unsafe {
            self.offset.write(T::from_u64(at as u64));
            if len <= BLOCK && self.block_starts.contains(&address) && at + BLOCK <= end {
                // As numbers, since LLVM would merge two copies into one call.
                for part in 0..BLOCK / 16 {
                    let bytes = (address as *const u128).add(part).read_unaligned();
                    self.heap.add(at).cast::<u128>().add(part).write_unaligned(bytes);
                }
            } else if len > 0 {
                self.heap.add(at).copy_from_nonoverlapping(address as *const u8, len);
            }
        }
        (self.offset, self.bytes.start) = (self.offset.wrapping_add(1), at + len);
    }
}
