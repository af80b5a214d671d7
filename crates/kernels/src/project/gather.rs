//! Keeps the strings of a CPU projection whose tiles are about to overwrite them.

use rayon::prelude::*;
use twinarrow_column::{Chunk, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Appender, Text, V, Writer, with_type};

use crate::cpu::simd::{finish_streaming, stream};
use crate::cpu::{Tile, adjoining};
use crate::program::Lane;
use crate::strings::Packed;

/// Blocks grow to this size, so that a small call allocates little and a large one seldom.
const BLOCK: usize = 4 << 20;
const PIECES_PER_TASK: usize = 16;
/// Past this many bytes, a thread's strings will have left its cache before they are read again.
const CACHED: usize = 2 << 20;

/// One tile's strings, end to end.
struct Piece {
    first_row: usize,
    rows: usize,
    bytes: Buffer,
}

/// The strings that one thread has kept of one output.
#[derive(Default)]
pub(super) struct Gathered {
    pieces: Vec<Piece>,
    /// The rest of the latest block.
    spare: Option<Buffer>,
    total: usize,
}

impl Gathered {
    /// Copies a tile's strings, which are the output's from `first_row`, and notes where in the copy each starts.
    pub fn keep(&mut self, tile: &Tile, text: [Lane; 2], first_row: usize, starts: &mut [u64]) -> Result<()> {
        let [addresses, lens] = text.map(|lane| tile.values::<u64>(lane));
        // SAFETY: the strings last as long as the tile.
        let whole = unsafe { adjoining(addresses, lens) };
        let bytes = self.reserve(whole.map_or_else(|| lens.iter().sum::<u64>() as usize, <[u8]>::len))?;
        // SAFETY: the bytes are fresh and slack follows them. The strings last as long as the tile.
        unsafe {
            if let Some(whole) = whole {
                copy(whole, bytes.address() as *mut u8, self.total > CACHED);
                starts.iter_mut().zip(addresses).for_each(|(start, address)| *start = address - addresses[0]);
            } else {
                let out = Appender::new(bytes.address() as *mut u8, bytes.len());
                for (start, (&address, &len)) in starts.iter_mut().zip(addresses.iter().zip(lens)) {
                    *start = out.written() as u64;
                    out.text(Text::new(V::lit(address), V::lit(len)));
                }
            }
        }
        self.pieces.push(Piece { first_row, rows: starts.len(), bytes });
        Ok(())
    }

    fn reserve(&mut self, len: usize) -> Result<Buffer> {
        self.total += len;
        let block = match self.spare.take().filter(|spare| spare.len() >= len + Appender::SLACK) {
            Some(spare) => spare,
            None => Device::Cpu.allocate(len.max((2 * self.total).min(BLOCK)) + Appender::SLACK)?,
        };
        self.spare = Some(block.slice(len, block.len() - len));
        Ok(block.slice(0, len))
    }
}

/// # Safety
/// There must be room for the bytes at `to`, which nothing else touches.
unsafe fn copy(bytes: &[u8], to: *mut u8, is_streamed: bool) {
    // SAFETY: the caller's promise.
    let target = unsafe { std::slice::from_raw_parts_mut(to, bytes.len()) };
    if is_streamed { stream(bytes, target, || ()) } else { target.copy_from_slice(bytes) }
}

/// All threads' strings of one output, as a chunk of `len` rows.
pub(super) fn join(gathered: &[Gathered], starts: &Buffer, len: usize, large: bool) -> Result<(Storage, Chunk)> {
    let mut pieces: Vec<(&Piece, usize)> = gathered.iter().flat_map(|kept| &kept.pieces).zip(0..).collect();
    pieces.sort_by_key(|(piece, _)| piece.first_row);
    let bytes = pieces.iter_mut().fold(0, |before, (piece, start)| {
        *start = before;
        before + piece.bytes.len()
    });
    let packed = Packed::allocate(Device::Cpu, len, bytes, large)?;
    let is_streamed = bytes > CACHED * rayon::current_num_threads();
    with_type!(packed.offset_type, T => {
        // SAFETY: the fresh buffer has `len + 1` offsets.
        unsafe { (packed.offsets.address() as *mut T).add(len).write(bytes as T) };
        pieces.par_iter().with_min_len(PIECES_PER_TASK).for_each(|&(&Piece { first_row, rows, ref bytes }, start)| {
            // SAFETY: pieces have rows and bytes of their own in the fresh buffers.
            let offsets = unsafe {
                copy(bytes.host(), (packed.heap.address() as *mut u8).add(start), is_streamed);
                std::slice::from_raw_parts_mut((packed.offsets.address() as *mut T).add(first_row), rows)
            };
            let within = &starts.host().typed_data::<u64>()[first_row..];
            offsets.iter_mut().zip(within).for_each(|(offset, within)| *offset = (start as u64 + within) as T);
            finish_streaming();
        });
    }, I32 i32, I64 i64);
    Ok(packed.into_chunk(len))
}
