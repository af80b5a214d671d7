//! Parquet's mix of repeated and bit-packed numbers, in which levels and the codes of a dictionary are stored.

use std::ops::Range;

use bytes::Bytes;
use twinarrow_device::byte_masks::{block, first_bits};

use super::packed;
use crate::parquet::{little_endian, varint};

pub(super) struct Runs {
    bytes: Bytes,
    /// The bits in a number.
    width: usize,
    /// Where the header of the next run lies.
    next: usize,
    run: Run,
    /// Which numbers of this run are left.
    left: Range<usize>,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// Where its bytes start.
    Packed(usize),
}

impl Runs {
    pub fn new(bytes: Bytes, width: u8) -> Option<Self> {
        (width <= 32).then(|| Self { bytes, width: width.into(), next: 0, run: Run::Repeated(0), left: 0..0 })
    }

    /// Bits with no header.
    pub fn of_bits(bytes: Bytes) -> Self {
        Self { width: 1, next: bytes.len(), run: Run::Packed(0), left: 0..8 * bytes.len(), bytes }
    }

    pub fn skip(&mut self, count: usize) -> Option<()> {
        self.take(count, |_, _, _| Some(()))
    }

    /// Takes numbers of one bit, gives `each` some bits at a time with their number, and counts the ones.
    pub fn ones(&mut self, count: usize, mut each: impl FnMut(u64, usize)) -> Option<usize> {
        /// So many bits fit a word, wherever in a byte they start.
        const PIECE: usize = 56;
        let mut ones = 0;
        self.take(count, |bytes, run, places| {
            for first in places.clone().step_by(PIECE) {
                let word = match run {
                    Run::Repeated(bit @ (0 | 1)) => u64::from(bit).wrapping_neg(),
                    Run::Repeated(_) => return None,
                    Run::Packed(start) => u64::from_le_bytes(block(&bytes[start + first / 8..])) >> (first % 8),
                };
                let len = PIECE.min(places.end - first);
                let bits = word & first_bits(len);
                ones += bits.count_ones() as usize;
                each(bits, len);
            }
            Some(())
        })?;
        Some(ones)
    }

    /// Takes codes, and appends what they stand for.
    pub fn look_up<T: Copy>(&mut self, count: usize, dictionary: &[T], values: &mut Vec<T>) -> Option<()> {
        let width = self.width;
        self.take(count, |bytes, run, places| {
            match run {
                Run::Repeated(code) => values.resize(values.len() + places.len(), *dictionary.get(code as usize)?),
                Run::Packed(start) => packed::look_up(&bytes[start..], width, places, dictionary, values)?,
            }
            Some(())
        })
    }

    /// Calls `each` with the bytes, and with each run and the places in it that the next numbers have.
    #[inline(always)]
    fn take(&mut self, mut count: usize, mut each: impl FnMut(&[u8], Run, Range<usize>) -> Option<()>) -> Option<()> {
        while count > 0 {
            while self.left.is_empty() {
                self.open_run()?;
            }
            let (first, len) = (self.left.start, count.min(self.left.len()));
            each(&self.bytes, self.run, first..first + len)?;
            (self.left.start, count) = (first + len, count - len);
        }
        Some(())
    }

    fn open_run(&mut self) -> Option<()> {
        let mut rest = self.bytes.get(self.next..)?;
        let header = u32::try_from(varint(&mut rest)?).ok()? as usize;
        let (start, len) = (self.bytes.len() - rest.len(), header / 2);
        (self.run, self.left, self.next) = if header % 2 == 1 {
            // Some writers leave out the padding of the last run.
            let present = if len * self.width <= rest.len() { 8 * len } else { 8 * rest.len() / self.width };
            (Run::Packed(start), 0..present, start + len * self.width)
        } else {
            let stored = rest.get(..self.width.div_ceil(8))?;
            (Run::Repeated(little_endian(stored) as u32), 0..len, start + stored.len())
        };
        Some(())
    }
}
