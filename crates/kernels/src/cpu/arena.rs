//! The strings that one step writes for one tile.

use std::ptr::null_mut;

use twinarrow_device::{Buffer, Device};
use twinarrow_ir::Appender;

use super::simd::vectorised;
use crate::program::{ByteMap, Failure, MAX_LANES, RowFunction, TileWrite, WriteFunction};

/// The room that a first try has for each row.
const FIRST_GUESS: usize = 32;

/// Memory that each tile reuses.
#[derive(Default)]
pub struct Arena(Option<Buffer>);

impl Arena {
    /// Writes a tile's strings, and leaves their addresses in its `starts`. If memory runs out they are all empty.
    ///
    /// # Safety
    /// As for [`WriteFunction::run`]. No string that the arena held before may be read again.
    pub unsafe fn write(
        &mut self,
        function: WriteFunction,
        mut tile: TileWrite,
        lens: &mut [u64],
    ) -> Result<(), Failure> {
        lens.fill(0);
        if let Some(ByteMap { map, needs_ascii }) = function.byte_map {
            let lane = |index: usize| tile.arguments[index].cast::<u64>();
            // SAFETY: the first argument of such a function is a text.
            let [addresses, given] = [0, 1].map(|index| unsafe { std::slice::from_raw_parts(lane(index), lens.len()) });
            // SAFETY: texts are readable in every row.
            if let Some(bytes) = unsafe { adjoining(addresses, given) }.filter(|bytes| !needs_ascii || is_ascii(bytes))
            {
                let shift = (self.map(map, bytes)? as u64).wrapping_sub(addresses[0]);
                tile.starts.iter_mut().zip(addresses).for_each(|(to, from)| *to = from.wrapping_add(shift));
                lens.copy_from_slice(given);
                return Ok(());
            }
        }
        let mut needed = FIRST_GUESS * lens.len();
        let start = loop {
            let (start, room) = self.reserve(needed)?;
            // SAFETY: the caller's promise, and `reserve` leaves slack.
            needed = unsafe { function.run(&mut tile, Appender::new(start, room)) };
            if needed <= room {
                break start;
            }
        };
        let Some(last) = lens.len().checked_sub(1) else { return Ok(()) };
        lens.iter_mut().zip(tile.starts.iter().zip(&tile.starts[1..])).for_each(|(len, (at, end))| *len = end - at);
        lens[last] = needed as u64 - tile.starts[last];
        tile.starts.iter_mut().for_each(|at| *at += start as u64);
        Ok(())
    }

    fn map(&mut self, map: RowFunction, bytes: &[u8]) -> Result<*mut u8, Failure> {
        let (mut from, mut to) = ([null_mut(); MAX_LANES], [null_mut(); MAX_LANES]);
        (from[0], to[0]) = (bytes.as_ptr().cast_mut(), self.reserve(bytes.len())?.0);
        // SAFETY: the map is from a byte to a byte, and there is room for each.
        unsafe { map.run(&from, &to, bytes.len()) };
        Ok(to[0])
    }

    /// The start and size of at least `bytes` of room, which an [`Appender`]'s slack follows.
    fn reserve(&mut self, bytes: usize) -> Result<(*mut u8, usize), Failure> {
        let buffer = match self.0.take().filter(|buffer| buffer.len() - Appender::SLACK >= bytes) {
            Some(buffer) => buffer,
            None => (Device::Cpu.allocate(bytes + (bytes / 2).min(1 << 24) + Appender::SLACK))
                .map_err(|_| Failure::out_of_memory(bytes))?,
        };
        let buffer = self.0.insert(buffer);
        Ok((buffer.address() as *mut u8, buffer.len() - Appender::SLACK))
    }
}

/// The standard library's is compiled for narrower vectors.
pub fn is_ascii(bytes: &[u8]) -> bool {
    vectorised(
        #[inline(always)]
        || bytes.chunks(1024).all(|block| block.iter().fold(0, |any, byte| any | byte) < 0x80),
    )
}

/// All the bytes of some strings, if each starts where the one before it ends and not all are empty.
///
/// # Safety
/// The strings must stay readable for `'a`.
pub unsafe fn adjoining<'a>(addresses: &[u64], lens: &[u64]) -> Option<&'a [u8]> {
    let (&first, later) = addresses.split_first()?;
    let gaps = vectorised(
        #[inline(always)]
        || addresses.iter().zip(lens).zip(later).fold(0, |gaps, ((at, len), next)| gaps | at.wrapping_add(*len) ^ next),
    );
    let len = addresses[later.len()].wrapping_add(lens[later.len()]).wrapping_sub(first) as usize;
    // SAFETY: the caller's promise.
    (gaps == 0 && len > 0).then(|| unsafe { std::slice::from_raw_parts(first as *const u8, len) })
}
