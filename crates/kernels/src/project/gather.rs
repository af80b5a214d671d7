//! Puts the strings of a CPU pass end to end, though no thread knows where its own go until the earlier ones are done.
//!
//! A thread collects a morsel's strings in its cache and publishes their size. The first few sizes give an estimate of
//! the heap. From then on a morsel is copied to its place as soon as all those before it have a size, so its bytes
//! reach memory once. No thread waits: what cannot be placed yet is held, and a bad estimate costs one more copy.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use twinarrow_column::{Chunk, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Appender, Type, with_type};

use crate::cpu::simd::{finish_streaming, stream, vectorised};
use crate::cpu::{TILE, adjoining, copy_end_to_end, workers};
use crate::stress;
use crate::strings::{Packed, offset_type};

const UNKNOWN: usize = usize::MAX;
/// The morsels from which the heap is estimated.
const SAMPLED: usize = 8;
/// A larger heap would be out of cache before anything read it.
const STREAMED_FROM: usize = 16 << 20;

/// One output of `len` strings, which threads fill a morsel at a time.
pub(super) struct Gathering {
    len: usize,
    large: bool,
    /// The bytes of each morsel.
    sizes: Vec<AtomicUsize>,
    estimated: OnceLock<Option<Packed>>,
}

/// One morsel's strings, end to end.
#[derive(Default)]
pub(super) struct Held {
    morsel: usize,
    first_row: usize,
    starts: Room,
    bytes: Room,
}

/// Bytes that grow.
#[derive(Default)]
pub(super) struct Room {
    buffer: Option<Buffer>,
    len: usize,
}

/// One thread's part in a [`Gathering`].
pub(super) struct Gatherer<'a> {
    gathering: &'a Gathering,
    open: Held,
    /// Finished morsels, in order, and placed ones whose memory can serve again.
    held: VecDeque<Held>,
    spare: Vec<Held>,
    /// The first morsel whose size has not been added up, and where it starts.
    summed: (usize, usize),
}

impl Room {
    /// Adds `len` bytes that are yet to be written, and gives their address. An [`Appender`]'s slack follows them.
    pub fn extend(&mut self, len: usize) -> Result<*mut u8> {
        if self.buffer.as_ref().is_none_or(|buffer| buffer.len() < self.len + len + Appender::SLACK) {
            let larger = Device::Cpu.allocate(self.len + len.max(self.len / 2) + Appender::SLACK)?;
            // SAFETY: the buffer is fresh, and longer.
            unsafe { (larger.address() as *mut u8).copy_from_nonoverlapping(self.bytes().as_ptr(), self.len) };
            self.buffer = Some(larger);
        }
        let start = self.buffer.as_ref().map_or(0, Buffer::address) as usize + self.len;
        self.len += len;
        Ok(start as *mut u8)
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    fn bytes(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer.host()[..self.len])
    }

    pub fn words(&self) -> &[u64] {
        if self.len == 0 { &[] } else { bytemuck::cast_slice(self.bytes()) }
    }

    /// An empty one in which a little more than this one holds will fit.
    fn alike(&self) -> Result<Self> {
        let mut room = Self::default();
        room.extend(self.len + self.len / 16)?;
        room.clear();
        Ok(room)
    }
}

impl Gathering {
    pub fn new(morsels: usize, len: usize, large: bool) -> Self {
        Self { len, large, sizes: (0..morsels).map(|_| UNKNOWN.into()).collect(), estimated: OnceLock::new() }
    }

    pub fn gatherer(&self) -> Gatherer<'_> {
        Gatherer { gathering: self, open: Held::default(), held: VecDeque::new(), spare: Vec::new(), summed: (0, 0) }
    }

    fn size(&self, morsel: usize) -> Option<usize> {
        Some(self.sizes[morsel].load(Ordering::Relaxed)).filter(|&size| size != UNKNOWN)
    }

    /// Room for the output, once the first morsels are done, if they are of about one size.
    fn estimate(&self) -> Option<&Packed> {
        if let Some(known) = self.estimated.get() {
            return known.as_ref();
        }
        let sampled = Some(stress::size(SAMPLED, 1)).filter(|sampled| 2 * sampled < self.sizes.len())?;
        let sizes: Vec<usize> = (0..sampled).map(|morsel| self.size(morsel)).collect::<Option<_>>()?;
        let mean = sizes.iter().sum::<usize>().div_ceil(sampled);
        let allocate = || {
            let bytes =
                Some((mean + mean / 8) * self.sizes.len()).filter(|_| sizes.iter().all(|&size| size <= 2 * mean))?;
            // If so much cannot be had, the exact size still may.
            Packed::allocate(Device::Cpu, self.len, bytes, self.large).ok()
        };
        self.estimated.get_or_init(allocate).as_ref()
    }

    /// The output, given what every thread still holds.
    pub fn finish(self, held: Vec<Held>) -> Result<(Storage, Chunk)> {
        let mut starts: Vec<usize> = self.sizes.into_iter().map(AtomicUsize::into_inner).collect();
        let bytes = starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let suits = |packed: &Packed| {
            (bytes..=bytes + bytes / 3).contains(&packed.heap.len())
                && packed.offset_type == offset_type(bytes, self.large)
        };
        let packed = match self.estimated.into_inner().flatten() {
            Some(packed) if suits(&packed) => Packed { heap: packed.heap.slice(0, bytes), ..packed },
            Some(packed) => moved(packed, Packed::allocate(Device::Cpu, self.len, bytes, self.large)?, &held),
            None => Packed::allocate(Device::Cpu, self.len, bytes, self.large)?,
        };
        // SAFETY: the heap has the sum of all sizes, and nothing else has these morsels.
        workers::for_each(&held, |held| unsafe { held.place(&packed, starts[held.morsel]) });
        Ok(packed.closed().into_chunk(self.len))
    }
}

/// `to`, with what has been placed in `from`, which is all but the `held` morsels.
fn moved(from: Packed, to: Packed, held: &[Held]) -> Packed {
    const TASK: usize = 1 << 20;
    let (width, from) = (from.offset_type.bytes(), from.closed());
    // Offsets are read as numbers, so none may be left unwritten.
    for Held { first_row, starts, .. } in held {
        // SAFETY: these rows are in the output.
        unsafe {
            (from.offsets.address() as *mut u8).add(first_row * width).write_bytes(0, starts.words().len() * width)
        };
    }
    let (bytes, offsets) = (from.heap.len().min(to.heap.len()), to.offsets.len() / to.offset_type.bytes());
    // SAFETY: both have these bytes and offsets, and tasks do not overlap. What was never placed is written later.
    workers::for_each((0..bytes.max(offsets)).step_by(TASK), |start| unsafe {
        let [source, target] = [&from, &to].map(|packed| (packed.heap.address() as *mut u8).wrapping_add(start));
        target.copy_from_nonoverlapping(source, bytes.saturating_sub(start).min(TASK));
        let (source, target) = (from.offsets.address(), to.offsets.address());
        for row in start..offsets.min(start + TASK) {
            let offset = match from.offset_type {
                Type::I32 => (source as *const i32).add(row).read().into(),
                _ => (source as *const i64).add(row).read(),
            };
            with_type!(to.offset_type, T => (target as *mut T).add(row).write(offset as T), I32 i32, I64 i64);
        }
    });
    to
}

impl Held {
    /// # Safety
    /// Its bytes must fit in the heap from `start`, and nothing else may touch them or its rows' offsets.
    unsafe fn place(&self, packed: &Packed, start: usize) {
        let copy = |bytes: &[u8], buffer: &Buffer, at: usize| {
            // SAFETY: the caller's promise.
            let target = unsafe { std::slice::from_raw_parts_mut((buffer.address() as *mut u8).add(at), bytes.len()) };
            if buffer.len() < STREAMED_FROM { target.copy_from_slice(bytes) } else { stream(bytes, target, || ()) }
        };
        copy(self.bytes.bytes(), &packed.heap, start);
        with_type!(packed.offset_type, T => {
            let mut offsets: [T; TILE] = [0; TILE];
            for (within, row) in self.starts.words().chunks(TILE).zip((self.first_row..).step_by(TILE)) {
                vectorised(
                    #[inline(always)]
                    || offsets.iter_mut().zip(within).for_each(|(offset, within)| *offset = (start as u64 + within) as T),
                );
                copy(bytemuck::cast_slice(&offsets[..within.len()]), &packed.offsets, row * size_of::<T>());
            }
        }, I32 i32, I64 i64);
        finish_streaming();
    }
}

impl Gatherer<'_> {
    /// Copies more of a morsel's strings, by their addresses and lengths.
    ///
    /// # Safety
    /// They must be readable.
    pub unsafe fn keep(&mut self, addresses: &[u64], lens: &[u64]) -> Result<()> {
        // SAFETY: the caller's promise.
        let Some(whole) = (unsafe { adjoining(addresses, lens) }) else {
            // SAFETY: as above.
            return unsafe { self.keep_scattered(addresses.iter().zip(lens).map(|(&address, &len)| [address, len])) };
        };
        let shift = (self.open.bytes.len as u64).wrapping_sub(addresses[0]);
        let (to, starts) = (self.open.bytes.extend(whole.len())?, self.open.starts.extend(8 * lens.len())?);
        // SAFETY: room was just made for these.
        let starts = unsafe {
            to.copy_from_nonoverlapping(whole.as_ptr(), whole.len());
            std::slice::from_raw_parts_mut(starts.cast::<u64>(), lens.len())
        };
        vectorised(
            #[inline(always)]
            || starts.iter_mut().zip(addresses).for_each(|(start, address)| *start = address.wrapping_add(shift)),
        );
        Ok(())
    }

    /// [`keep`](Self::keep) for pairs of an address and a length.
    ///
    /// # Safety
    /// The strings must be readable.
    #[inline]
    pub unsafe fn keep_scattered(&mut self, texts: impl ExactSizeIterator<Item = [u64; 2]> + Clone) -> Result<()> {
        let (before, len) = (self.open.bytes.len, texts.clone().map(|[_, len]| len as usize).sum());
        let (to, starts) = (self.open.bytes.extend(len)?, self.open.starts.extend(8 * texts.len())?);
        // SAFETY: the caller's promise, and room was just made for these.
        unsafe { copy_end_to_end(texts, (to, len), starts.cast(), before as u64) };
        Ok(())
    }

    /// Ends a morsel, whose strings are the output's from `first_row`.
    ///
    /// # Safety
    /// These rows must be in the output and in no other morsel. A thread's morsels must ascend.
    pub unsafe fn close(&mut self, morsel: usize, first_row: usize) -> Result<()> {
        let Self { gathering, open, held, spare, summed: (next, start) } = self;
        gathering.sizes[morsel].store(open.bytes.len, Ordering::Relaxed);
        held.push_back(Held { morsel, first_row, ..std::mem::take(open) });
        while let (Some(packed), Some(first)) = (gathering.estimate(), held.front()) {
            while let Some(size) = gathering.size(*next).filter(|_| *next < first.morsel) {
                (*next, *start) = (*next + 1, *start + size);
            }
            if *next < first.morsel || *start + first.bytes.len > packed.heap.len() {
                break;
            }
            // SAFETY: it fits, and `start` is the sum of the sizes before it.
            unsafe { first.place(packed, *start) };
            spare.extend(held.pop_front());
        }
        if let Some(mut placed) = spare.pop() {
            placed.starts.clear();
            placed.bytes.clear();
            *open = placed;
        } else if let Some(last) = held.back().filter(|_| morsel + 1 < gathering.sizes.len()) {
            (open.starts, open.bytes) = (last.starts.alike()?, last.bytes.alike()?);
        }
        Ok(())
    }

    /// The morsels that are yet to be placed.
    pub fn into_held(self) -> VecDeque<Held> {
        self.held
    }
}
