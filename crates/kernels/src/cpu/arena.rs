//! The strings that one step writes for one tile.

use std::ptr::null_mut;

use bytemuck::pod_read_unaligned;
use twinarrow_device::{Buffer, Device};
use twinarrow_ir::{Appender, Native, Text, V, Writer};

use super::lookahead::touch_if_scattered;
use super::simd::vectorised;
use crate::program::{ByteMap, Failure, MAX_LANES, TileWrite, WriteFunction};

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
        if let Some(map) = function.byte_map {
            let lane = |index: usize| tile.arguments[index].cast::<u64>();
            // SAFETY: the first argument of such a function is a text.
            let [addresses, given] = [0, 1].map(|index| unsafe { std::slice::from_raw_parts(lane(index), lens.len()) });
            // SAFETY: texts are readable in every row.
            if unsafe { self.map(map, [addresses, given], tile.starts) }? {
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

    /// Maps all the bytes of some strings at once, if the map suits them, and leaves their addresses in `starts`.
    ///
    /// # Safety
    /// They must be readable.
    unsafe fn map(
        &mut self,
        ByteMap { map, needs_ascii }: ByteMap,
        [addresses, lens]: [&[u64]; 2],
        starts: &mut [u64],
    ) -> Result<bool, Failure> {
        let (mut from, mut to) = ([null_mut(); MAX_LANES], [null_mut(); MAX_LANES]);
        // SAFETY: the caller's promise. The map is from a byte to a byte, and there is room for each, and for any copy.
        unsafe {
            let len = if let Some(bytes) = adjoining(addresses, lens) {
                if needs_ascii && !is_ascii(bytes) {
                    return Ok(false);
                }
                (from[0], to[0]) = (bytes.as_ptr().cast_mut(), self.reserve(bytes.len())?.0);
                let shift = (to[0] as u64).wrapping_sub(addresses[0]);
                starts.iter_mut().zip(addresses).for_each(|(start, address)| *start = address.wrapping_add(shift));
                bytes.len()
            } else {
                touch_if_scattered(addresses, lens);
                if needs_ascii && !are_ascii(addresses, lens) {
                    return Ok(false);
                }
                let len = lens.iter().sum::<u64>() as usize;
                to[0] = self.reserve(2 * len)?.0;
                from[0] = to[0].add(len);
                let texts = addresses.iter().zip(lens).map(|(&address, &len)| [address, len]);
                copy_end_to_end(texts, (from[0], len), starts.as_mut_ptr(), to[0] as u64);
                len
            };
            map.run(&from, &to, len);
        }
        Ok(true)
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

/// Copies strings, given by address and length, to the `len` bytes at `to`. Their `starts` count from `first`.
///
/// # Safety
/// They must be readable and have `len` bytes in all. Both targets must have room, and `to` an [`Appender`]'s slack.
#[inline]
pub unsafe fn copy_end_to_end(
    texts: impl Iterator<Item = [u64; 2]>,
    (to, len): (*mut u8, usize),
    starts: *mut u64,
    first: u64,
) {
    vectorised(
        #[inline(always)]
        // SAFETY: the caller's promise.
        move || unsafe {
            let out = Appender::new(to, len);
            for (row, [address, len]) in texts.enumerate() {
                starts.add(row).write(first + out.written() as u64);
                out.text(Text::new(V::lit(address), V::lit(len)));
            }
        },
    );
}

/// The standard library's is compiled for narrower vectors.
pub fn is_ascii(bytes: &[u8]) -> bool {
    vectorised(
        #[inline(always)]
        || bytes.chunks(1024).all(|block| block.iter().fold(0, |any, byte| any | byte) < 0x80),
    )
}

/// [`is_ascii`] for strings that lie apart.
///
/// # Safety
/// They must be readable.
pub unsafe fn are_ascii(addresses: &[u64], lens: &[u64]) -> bool {
    const BLOCK: usize = 64;
    static HIGH_BITS: [[u8; BLOCK]; 2] = [[0x80; BLOCK], [0; BLOCK]];
    vectorised(
        #[inline(always)]
        || {
            let mut any = [0; BLOCK / 8];
            for (&address, &len) in addresses.iter().zip(lens) {
                // SAFETY: the caller's promise.
                let text = unsafe { Text::<Native>::new(V::lit(address), V::lit(len)) };
                let mask = &HIGH_BITS.as_flattened()[BLOCK.saturating_sub(len as usize)..][..BLOCK];
                let (words, mask): (_, [u64; BLOCK / 8]) =
                    (text.first_words::<{ BLOCK / 8 }>(), pod_read_unaligned(mask));
                (0..BLOCK / 8).for_each(|word| any[word] |= words[word].get() & mask[word]);
                if len as usize > BLOCK && text.with_bytes(<[u8]>::is_ascii) != Some(true) {
                    return false;
                }
            }
            any == [0; BLOCK / 8]
        },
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
