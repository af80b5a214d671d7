//! Filters strings with offsets on the CPU, straight from their heap into the new one.

use std::ops::Range;

use rayon::prelude::*;
use twinarrow_column::{Bitmap, Chunk, Column, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Int, Type, with_type};

use crate::cpu::simd::vectorised;
use crate::cpu::workers::morsel_len;
use crate::strings::{Filler, Packed};

/// Rows of one chunk that one thread takes.
struct Task<'a> {
    chunk: &'a Chunk,
    /// The chunk's first row in the column.
    first: usize,
    rows: Range<usize>,
}

/// The strings of the rows whose bits are set in the words of `mask`, with this `validity`.
pub(super) fn sift(strings: &Column, mask: &Buffer, validity: Option<Bitmap>) -> Result<Column> {
    let Storage::Offsets(width) = strings.storage() else { unreachable!("only strings with offsets are sifted") };
    let (mut tasks, mut first, mask) = (Vec::new(), 0, mask.host().typed_data());
    for chunk in strings.chunks() {
        let end = first + chunk.len;
        let task = |start| Task { chunk, first, rows: start..end.min(start + morsel_len()) };
        tasks.extend((first..end).step_by(morsel_len()).map(task));
        first = end;
    }
    let measure = |task: &Task| with_type!(width, S => task.measure::<S>(mask), I32 i32, I64 i64);
    let mut starts = vec![[0; 2]];
    for [rows, bytes] in tasks.par_iter().map(measure).collect::<Vec<_>>() {
        let [earlier_rows, earlier_bytes] = starts[starts.len() - 1];
        starts.push([earlier_rows + rows, earlier_bytes + bytes]);
    }
    let [len, bytes] = starts[tasks.len()];
    let large = Storage::of(strings.data_type())? == Storage::Offsets(Type::I64);
    let packed = Packed::allocate(Device::Cpu, len, bytes, large)?;
    tasks.par_iter().zip(starts.par_windows(2)).for_each(|(task, bounds)| {
        let ([row, start], [_, end], heap) = (bounds[0], bounds[1], &task.chunk.heap_buffers()[0]);
        with_type!(width, S => with_type!(packed.offset_type, T => vectorised(#[inline(always)] || {
            let mut filler = Filler::<T>::new(&packed, row, start..end, Some(heap));
            let heap = heap.address() as usize;
            // SAFETY: the strings lie in the heap, and were measured for this task's own rows and bytes.
            task.for_each::<S>(mask, #[inline(always)] |string| unsafe { filler.push(heap + string.start, string.len()) });
        }), I32 i32, I64 i64), I32 i32, I64 i64);
    });
    let (storage, chunk) = packed.closed().into_chunk(len);
    Ok(Column::new(strings.data_type().clone(), storage, [Chunk { validity, ..chunk }], None))
}

impl Task<'_> {
    /// The kept rows and their bytes.
    fn measure<S: Int>(&self, mask: &[u64]) -> [usize; 2] {
        vectorised(
            #[inline(always)]
            || {
                let mut sums = [0; 2];
                self.for_each::<S>(mask, |string| sums = [sums[0] + 1, sums[1] + string.len()]);
                sums
            },
        )
    }

    /// Visits the place in the heap of each kept string.
    #[inline(always)]
    fn for_each<S: Int>(&self, mask: &[u64], mut visit: impl FnMut(Range<usize>)) {
        let Range { start, end } = self.rows;
        let offsets =
            (self.chunk.values.address() as *const S).wrapping_add(self.chunk.offset).wrapping_sub(self.first);
        for (first, &word) in (start / 64 * 64..end).step_by(64).zip(&mask[start / 64..]) {
            let mut word =
                word & (u64::MAX << start.saturating_sub(first)) & (u64::MAX >> (first + 64).saturating_sub(end));
            while word != 0 {
                let offset = offsets.wrapping_add(first + word.trailing_zeros() as usize);
                // SAFETY: the row is one of the chunk's, which has an offset after each.
                visit(unsafe { offset.read().to_word() as usize..offset.add(1).read().to_word() as usize });
                word &= word - 1;
            }
        }
    }
}
