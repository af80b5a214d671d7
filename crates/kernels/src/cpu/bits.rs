//! A tile's booleans as bits. Bits past the tile's length are junk.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_buffer::bit_chunk_iterator::BitChunks;
use twinarrow_device::byte_masks;

/// The words whose bits are extracted together.
const BLOCK: usize = 16;

/// `len` bits.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub words: &'a [u64],
    pub len: usize,
}

impl Bits<'_> {
    /// The words, with the junk cleared.
    #[inline(always)]
    pub fn clean_words(self) -> impl Iterator<Item = u64> {
        let (whole, rest) = (self.len / 64, self.len % 64);
        let last = (rest > 0).then(|| self.words[whole] & ((1 << rest) - 1));
        self.words[..whole].iter().copied().chain(last)
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.clean_words().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> bool {
        self.words[index / 64] >> (index % 64) & 1 == 1
    }

    /// Calls `visit` with the index of each set bit.
    #[inline(always)]
    pub fn for_each_set(self, mut visit: impl FnMut(usize)) {
        for (index, mut word) in self.clean_words().enumerate() {
            while word != 0 {
                visit(index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    pub fn first_set(self) -> Option<usize> {
        let (index, word) = self.clean_words().enumerate().find(|(_, word)| *word != 0)?;
        Some(index * 64 + word.trailing_zeros() as usize)
    }

    /// Writes the indices of the set bits, and up to 8 junk entries after them.
    #[inline(always)]
    pub fn positions(self, positions: &mut [u16]) {
        static OF_BYTE: [[u16; 8]; 256] = {
            let (mut table, mut byte) = ([[0; 8]; 256], 0);
            while byte < 256 {
                let (mut rest, mut count) = (byte, 0);
                while rest != 0 {
                    table[byte][count] = rest.trailing_zeros() as u16;
                    (rest, count) = (rest & (rest - 1), count + 1);
                }
                byte += 1;
            }
            table
        };
        let (mut count, mut base) = (0, 0);
        for word in self.clean_words() {
            for byte in word.to_le_bytes() {
                positions[count..count + 8].copy_from_slice(&OF_BYTE[usize::from(byte)].map(|bit| bit + base));
                count += byte.count_ones() as usize;
                base += 8;
            }
        }
    }

    /// Writes each bit as a byte, for whole words.
    #[inline(always)]
    pub fn expand(self, bytes: &mut [u8]) {
        for (bytes, &word) in bytes.as_chunks_mut::<64>().0.iter_mut().zip(&self.words[..self.len.div_ceil(64)]) {
            for (bytes, byte) in bytes.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
                let spread = (u64::from(byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
                *bytes = ((spread + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101).to_le_bytes();
            }
        }
    }

    /// Writes the bits of `source` where these are set, one after another.
    #[inline(always)]
    pub fn select_from(self, source: &[u64], selected: &mut [u64]) {
        let (mut pending, mut count, mut clean) = (0u128, 0, self.clean_words());
        for words in source[..self.len.div_ceil(64)].chunks(BLOCK) {
            let mut masks = [0; BLOCK];
            masks.iter_mut().zip(&mut clean).for_each(|(mask, word)| *mask = word);
            for (mask, word) in masks[..words.len()].iter().zip(extract(words, &masks)) {
                pending |= u128::from(word) << (count % 64);
                selected[count / 64] = pending as u64;
                let before = count / 64;
                count += mask.count_ones() as usize;
                pending = if count / 64 > before { pending >> 64 } else { pending };
            }
        }
        if let Some(last) = selected.get_mut(count / 64) {
            *last = pending as u64;
        }
    }

    /// Sets these bits in a bitmap from bit `start`. Other threads may be writing the bits outside `own`.
    ///
    /// The words that they reach must start clear, but for whole ones if `start` begins a word.
    pub fn append_to(self, bitmap: &[AtomicU64], start: usize, own: &Range<usize>) {
        if start.is_multiple_of(64) && self.len >= 64 {
            let target = &bitmap[start / 64..][..self.len / 64];
            // SAFETY: these words are wholly ours, and atomics may be written through a shared reference.
            unsafe { self.words.as_ptr().copy_to_nonoverlapping(target.as_ptr() as *mut u64, target.len()) };
            let rest = Self { words: &self.words[target.len()..], len: self.len % 64 };
            if rest.len > 0 {
                rest.append_to(bitmap, start + 64 * target.len(), own);
            }
            return;
        }
        let (shift, end) = (start % 64, start + self.len);
        let mut words = self.clean_words();
        let mut carried = 0;
        for (index, target) in (start / 64..).zip(&bitmap[start / 64..end.div_ceil(64)]) {
            let spread = u128::from(words.next().unwrap_or(0)) << shift;
            let word = spread as u64 | carried;
            carried = (spread >> 64) as u64;
            // A locked write waits for all earlier ones to reach memory, so it is kept for shared words.
            if index * 64 < own.start || own.end < (index + 1) * 64 {
                target.fetch_or(word, Ordering::Relaxed);
            } else {
                target.store(target.load(Ordering::Relaxed) | word, Ordering::Relaxed);
            }
        }
    }
}

/// The bits of each word under its mask, moved together.
#[inline(always)]
fn extract(words: &[u64], masks: &[u64; BLOCK]) -> [u64; BLOCK] {
    let mut extracted = [0; BLOCK];
    let triples = extracted.iter_mut().zip(words.iter().zip(masks));
    // Before Zen 3, AMD's `pext` takes hundreds of cycles. Those processors have neither AVX-512 nor VAES.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") && (is_x86_feature_detected!("avx512f") || is_x86_feature_detected!("vaes")) {
        for (bits, (&word, &mask)) in triples {
            // SAFETY: the processor has the instruction.
            *bits = unsafe { std::arch::x86_64::_pext_u64(word, mask) };
        }
        return extracted;
    }
    for (bits, (&word, &mask)) in triples {
        *bits = extract_by_shifts(word, mask);
    }
    extracted
}

/// Each bit moves down by the number of gaps below it, one binary digit of that number a round. It vectorises.
#[inline(always)]
fn extract_by_shifts(word: u64, mask: u64) -> u64 {
    const STEPS: [u32; 6] = [1, 2, 4, 8, 16, 32];
    let (mut bits, mut gaps) = (word & mask, !mask << 1);
    for step in STEPS {
        let odd = STEPS.iter().fold(gaps, |parity, by| parity ^ parity << by);
        bits = bits & !odd | (bits & odd) >> step;
        gaps &= !odd;
    }
    bits
}

/// Packs the low bits of the first `len` bytes, for whole words.
#[inline(always)]
pub fn pack(bytes: &[u8], len: usize, words: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has the instructions.
        return unsafe { pack_by_words(bytes.as_chunks().0, &mut words[..len.div_ceil(64)]) };
    }
    for (word, block) in words[..len.div_ceil(64)].iter_mut().zip(bytes.as_chunks::<64>().0) {
        *word = byte_masks::bits(block, |byte| byte & 1 == 1);
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw")]
fn pack_by_words(blocks: &[[u8; 64]], words: &mut [u64]) {
    use std::arch::x86_64::{_mm512_loadu_si512, _mm512_set1_epi8, _mm512_test_epi8_mask};
    for (word, block) in words.iter_mut().zip(blocks) {
        // SAFETY: a block is as long as a vector.
        *word = _mm512_test_epi8_mask(unsafe { _mm512_loadu_si512(block.as_ptr().cast()) }, _mm512_set1_epi8(1));
    }
}

/// Copies `len` bits that start `first` bits after `address`.
///
/// # Safety
/// The bytes that hold them must be readable.
#[inline(always)]
pub unsafe fn read(address: u64, first: usize, len: usize, words: &mut [u64]) {
    // SAFETY: the caller's promise.
    let bytes =
        unsafe { std::slice::from_raw_parts((address as *const u8).add(first / 8), (first % 8 + len).div_ceil(8)) };
    if first.is_multiple_of(8) {
        return bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
    }
    let source = BitChunks::new(bytes, first % 8, len);
    words.iter_mut().zip(source.iter()).for_each(|(word, bits)| *word = bits);
    if source.remainder_len() > 0 {
        words[len / 64] = source.remainder_bits();
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn shifts_extract_the_bits_under_any_mask() {
        let mut rng = SmallRng::seed_from_u64(1);
        for by in (0..64).cycle().take(10_000) {
            let [word, a, b]: [u64; 3] = rng.random();
            for mask in [0, a, a & b, a | b, 1 << by, !(1 << by), u64::MAX << by, u64::MAX >> by] {
                let places = (0..64).rev().filter(|place| mask >> place & 1 == 1);
                assert_eq!(extract_by_shifts(word, mask), places.fold(0, |bits, place| bits << 1 | word >> place & 1));
            }
        }
    }
}
