//! Filters a flat column on the CPU, straight from its buffers into the new ones.
//!
//! A row program would do the same, but lists the kept rows first, and notes where each string is before it copies any.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use bytemuck::Pod;
use rayon::prelude::*;
use twinarrow_column::{Bitmap, Chunk, Column, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Int, Type, with_type, with_width};

use crate::cpu::TILE;
use crate::cpu::bits::{self, Bits};
use crate::cpu::compress::compress;
use crate::cpu::simd::{prefetch, vectorised};
use crate::cpu::workers::morsel_len;
use crate::strings::{Filler, Packed};

/// Whether [`sift`] takes a column.
pub(super) fn can_sift(column: &Column) -> bool {
    column.device() == Device::Cpu
        && matches!(column.storage(), Storage::Bits | Storage::Fixed(_) | Storage::Wide | Storage::Offsets(_))
}

/// The rows whose bits are set in `mask`. Unless `may_be_null`, the mask is known to drop all nulls.
pub(super) fn sift(column: &Column, mask: &Buffer, may_be_null: bool) -> Result<Column> {
    let sieve = Sieve::new(column, mask);
    let (storage, mut chunk) = match column.storage() {
        Storage::Offsets(width) => {
            let large = Storage::of(column.data_type())? == Storage::Offsets(Type::I64);
            with_type!(width, S => sieve.strings::<S>(large), I32 i32, I64 i64)?.into_chunk(sieve.len)
        }
        storage => {
            let values = match storage {
                Storage::Bits => sieve.bits(|chunk| Some((&chunk.values, chunk.offset))),
                Storage::Fixed(element) => with_width!(element, T => sieve.values::<T>()),
                _ => sieve.values::<[u64; 2]>(),
            };
            (storage, Chunk::new(sieve.len, values?))
        }
    };
    if may_be_null && column.is_nullable() {
        let bits = sieve.bits(|chunk| chunk.validity.as_ref().map(|bits| (&bits.buffer, bits.offset)))?;
        chunk.validity = Some(Bitmap::from(bits));
    }
    Ok(Column::new(column.data_type().clone(), storage, [chunk], column.children().to_vec()))
}

struct Sieve<'a> {
    tasks: Vec<Task<'a>>,
    /// How many rows are kept.
    len: usize,
}

/// Rows of one chunk that one thread takes.
struct Task<'a> {
    chunk: &'a Chunk,
    rows: Range<usize>,
    mask: &'a Buffer,
    first_bit: usize,
    /// The rows of the result that it fills.
    targets: Range<usize>,
}

impl<'a> Sieve<'a> {
    fn new(column: &'a Column, mask: &'a Buffer) -> Self {
        let (mut tasks, mut first) = (Vec::new(), 0);
        for chunk in column.chunks() {
            tasks.extend((0..chunk.len).step_by(morsel_len()).map(|start| Task {
                chunk,
                rows: start..chunk.len.min(start + morsel_len()),
                mask,
                first_bit: first + start,
                targets: 0..0,
            }));
            first += chunk.len;
        }
        let count = |task: &mut Task| {
            task.targets.end = task.with_kept(
                #[inline(always)]
                |kept| kept.count(),
            )
        };
        tasks.par_iter_mut().with_min_len(16).for_each(count);
        let len = tasks.iter_mut().fold(0, |start, task| {
            task.targets = start..start + task.targets.end;
            task.targets.end
        });
        Self { tasks, len }
    }

    fn values<T: Pod>(&self) -> Result<Buffer> {
        let output = Device::Cpu.allocate(self.len * size_of::<T>())?;
        self.tasks.par_iter().for_each(|task| {
            task.with_kept(
                #[inline(always)]
                |kept| {
                    let (mut staged, mut left) = ([T::zeroed(); TILE], task.targets.clone());
                    for first in (0..kept.len).step_by(TILE) {
                        let kept = Bits { words: &kept.words[first / 64..], len: TILE.min(kept.len - first) };
                        // SAFETY: the rows are the chunk's. The targets are this task's own, and junk stays in them.
                        unsafe {
                            let target = (output.address() as *mut T).add(left.start);
                            let has_room = kept.len <= left.len();
                            let place = if has_room { target } else { staged.as_mut_ptr() };
                            let count = compress(task.entries::<T>().add(first), kept, place);
                            if !has_room {
                                target.copy_from_nonoverlapping(place, count);
                            }
                            left.start += count;
                        }
                    }
                },
            );
        });
        Ok(output)
    }

    /// Sifts the buffer and first bit that `bits` gives for each chunk. A chunk without any counts as all set.
    fn bits(&self, bits: impl Fn(&Chunk) -> Option<(&Buffer, usize)> + Sync) -> Result<Buffer> {
        let output = Device::Cpu.allocate_zeroed(self.len.div_ceil(64) * 8)?;
        // SAFETY: the buffer is fresh, and tasks share its words only atomically.
        let words = unsafe { std::slice::from_raw_parts(output.address() as *const AtomicU64, output.len() / 8) };
        self.tasks.par_iter().for_each(|task| {
            task.with_kept(
                #[inline(always)]
                |kept| {
                    let all = match bits(task.chunk) {
                        Some((buffer, first)) => aligned(buffer, first + task.rows.start, kept.len),
                        None => vec![u64::MAX; kept.words.len()],
                    };
                    let mut selected = vec![0; all.len()];
                    kept.select_from(&all, &mut selected);
                    Bits { words: &selected, len: task.targets.len() }.append_to(
                        words,
                        task.targets.start,
                        &task.targets,
                    );
                },
            );
        });
        Ok(output)
    }

    /// `S` is the type of the offsets.
    fn strings<S: Int>(&self, large: bool) -> Result<Packed> {
        let mut starts: Vec<usize> = self.tasks.par_iter().map(Task::kept_bytes::<S>).chain([0]).collect();
        let bytes = starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let packed = Packed::allocate(Device::Cpu, self.len, bytes, large)?;
        self.tasks.par_iter().zip(starts.par_windows(2)).for_each(|(task, bounds)| {
            with_type!(packed.offset_type, T => task.copy_strings::<S, T>(&packed, bounds[0]..bounds[1]), I32 i32, I64 i64);
        });
        Ok(packed.closed())
    }
}

impl Task<'_> {
    #[inline(always)]
    fn with_kept<R>(&self, work: impl FnOnce(Bits) -> R) -> R {
        let (len, words) = (self.rows.len(), aligned(self.mask, self.first_bit, self.rows.len()));
        vectorised(
            #[inline(always)]
            || work(Bits { words: &words, len }),
        )
    }

    /// The value or offset of its first row.
    fn entries<T>(&self) -> *const T {
        (self.chunk.values.address() as *const T).wrapping_add(self.chunk.offset + self.rows.start)
    }

    /// The bytes of the kept strings. Masking every length vectorises, as visiting the kept ones does not.
    fn kept_bytes<S: Int>(&self) -> usize {
        // SAFETY: the chunk has an offset before and after each row.
        let offsets = unsafe { std::slice::from_raw_parts(self.entries::<S>(), self.rows.len() + 1) };
        self.with_kept(
            #[inline(always)]
            move |kept| {
                let mut bytes = 0;
                for ((starts, ends), word) in offsets.chunks(64).zip(offsets[1..].chunks(64)).zip(kept.words) {
                    for (bit, (start, end)) in starts.iter().zip(ends).enumerate() {
                        bytes += end.minus(*start).to_word() & (word >> bit & 1).wrapping_neg();
                    }
                }
                bytes as usize
            },
        )
    }

    /// Visits the place in the heap of each kept string.
    #[inline(always)]
    fn for_each_string<S: Int>(&self, mut visit: impl FnMut(Range<usize>)) {
        let offsets = self.entries::<S>();
        // SAFETY: the chunk has an offset before and after each row.
        let offset = move |row: usize| unsafe { offsets.add(row).read() }.to_word() as usize;
        self.with_kept(
            #[inline(always)]
            move |kept| {
                kept.for_each_set(
                    #[inline(always)]
                    |row| visit(offset(row)..offset(row + 1)),
                )
            },
        );
    }

    /// `bytes` are its own part of the heap.
    fn copy_strings<S: Int, T: Int>(&self, packed: &Packed, bytes: Range<usize>) {
        let source = &self.chunk.heap_buffers()[0];
        let (mut filler, heap) =
            (Filler::<T>::new(packed, self.targets.start, bytes, Some(source)), source.address() as usize);
        // The processor does not fetch past the end of a page by itself.
        const AHEAD: usize = 2048;
        self.for_each_string::<S>(
            #[inline(always)]
            move |string| {
                prefetch((heap + string.start + AHEAD) as *const u8);
                // SAFETY: the strings lie in the heap, and were measured for these rows and bytes.
                unsafe { filler.push(heap + string.start, string.end - string.start) }
            },
        );
    }
}

/// A copy of `len` bits that starts at a word.
fn aligned(bits: &Buffer, first: usize, len: usize) -> Vec<u64> {
    assert!(first + len <= 8 * bits.len());
    let mut words = vec![0; len.div_ceil(64)];
    // SAFETY: the buffer holds these bits.
    unsafe { bits::read(bits.address(), first, len, &mut words) };
    words
}
