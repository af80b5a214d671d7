//! Moves together the values that a mask keeps, with no branch on its bits.

use super::TILE;
use super::bits::Bits;
use super::simd::prefetch;

/// Writes the kept values to the start of `target`, with junk after them, and counts them.
///
/// Unless they are few, it meanwhile fetches the next tile.
///
/// # Safety
/// Both pointers must be to a value for each bit, and must not overlap.
#[inline(always)]
pub unsafe fn compress<T: Copy>(source: *const T, kept: Bits, target: *mut T) -> usize {
    if kept.count() < kept.len / 16 {
        let mut count = 0;
        kept.for_each_set(|row| {
            // SAFETY: the caller's promise.
            unsafe { target.add(count).write(source.add(row).read()) };
            count += 1;
        });
        return count;
    }
    let (done, mut count) = match size_of::<T>() {
        #[cfg(target_arch = "x86_64")]
        4 | 8 if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt") => {
            // SAFETY: the caller's promise, and the processor has the instructions.
            (kept.len / 64 * 64, unsafe { by_lines(source, &kept.words[..kept.len / 64], target) })
        }
        #[cfg(target_arch = "x86_64")]
        4 | 8 if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") => {
            // SAFETY: the caller's promise, and the processor has the instructions.
            (kept.len / 64 * 64, unsafe { by_permutation(source, &kept.words[..kept.len / 64], target) })
        }
        _ => (0, 0),
    };
    for first in (done..kept.len).step_by(64) {
        fetch_ahead(source.wrapping_add(first));
        let mut word = kept.words[first / 64];
        for row in first..kept.len.min(first + 64) {
            // SAFETY: the caller's promise, as `count` is at most `row`.
            unsafe { target.add(count).write(source.add(row).read()) };
            (count, word) = (count + (word & 1) as usize, word >> 1);
        }
    }
    count
}

/// Fetches the 64 values that lie a tile after these.
#[inline(always)]
fn fetch_ahead<T>(values: *const T) {
    (0..size_of::<T>()).for_each(|line| prefetch(values.wrapping_add(TILE).cast::<u8>().wrapping_add(64 * line)));
}

/// Calls `pack` with the first row of each vector of `lanes` values, how many were kept before it, and its mask.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn by_vectors<T>(source: *const T, words: &[u64], lanes: usize, pack: impl Fn(usize, usize, usize)) -> usize {
    let mut count = 0;
    for (first, &word) in (0..).step_by(64).zip(words) {
        fetch_ahead(source.wrapping_add(first));
        for row in (0..64).step_by(lanes) {
            let mask = (word >> row) as usize & ((1 << lanes) - 1);
            pack(first + row, count, mask);
            count += mask.count_ones() as usize;
        }
    }
    count
}

/// [`by_permutation`], a cache line at a time.
///
/// # Safety
/// As for [`compress`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
unsafe fn by_lines<T>(source: *const T, words: &[u64], target: *mut T) -> usize {
    use std::arch::x86_64::{
        _mm512_loadu_si512, _mm512_mask_compress_epi32, _mm512_mask_compress_epi64, _mm512_storeu_si512,
    };

    // SAFETY: the caller's promise, as `count` is at most `row`.
    by_vectors(source, words, 64 / size_of::<T>(), |row, count, mask| unsafe {
        let values = _mm512_loadu_si512(source.add(row).cast());
        let packed = match size_of::<T>() {
            8 => _mm512_mask_compress_epi64(values, mask as u8, values),
            _ => _mm512_mask_compress_epi32(values, mask as u16, values),
        };
        _mm512_storeu_si512(target.add(count).cast(), packed);
    })
}

/// [`compress`] for whole words and values of 4 or 8 bytes. Returns how many it kept.
///
/// # Safety
/// As for [`compress`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,popcnt")]
unsafe fn by_permutation<T>(source: *const T, words: &[u64], target: *mut T) -> usize {
    use std::arch::x86_64::{_mm256_loadu_si256, _mm256_permutevar8x32_epi32, _mm256_storeu_si256};

    /// For each mask of a vector's values, its 32-bit lanes with those of the kept values first.
    const fn permutations<const MASKS: usize>() -> [[u32; 8]; MASKS] {
        let (mut table, mut mask) = ([[0; 8]; MASKS], 0);
        while mask < MASKS {
            let (mut lane, mut count) = (0, 0);
            while lane < 8 {
                table[mask][count] = lane;
                count += mask >> (lane * MASKS.ilog2() / 8) & 1;
                lane += 1;
            }
            mask += 1;
        }
        table
    }
    static OF_EIGHT: [[u32; 8]; 256] = permutations();
    static OF_FOUR: [[u32; 8]; 16] = permutations();

    // SAFETY: the caller's promise, as `count` is at most `row`.
    by_vectors(source, words, 32 / size_of::<T>(), |row, count, mask| unsafe {
        let order = if size_of::<T>() == 8 { &OF_FOUR[mask] } else { &OF_EIGHT[mask] };
        let [values, order] = [_mm256_loadu_si256(source.add(row).cast()), _mm256_loadu_si256(order.as_ptr().cast())];
        _mm256_storeu_si256(target.add(count).cast(), _mm256_permutevar8x32_epi32(values, order));
    })
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Other tests reach only the widest form that the processor has.
    #[test]
    fn permutations_keep_the_marked_values() {
        fn check<T: Copy + From<u16> + PartialEq + std::fmt::Debug>(words: &[u64]) {
            let rows = 0..64 * words.len() as u16;
            let kept = rows.clone().filter(|row| words[usize::from(row / 64)] >> (row % 64) & 1 == 1);
            let source = Vec::from_iter(rows.map(T::from));
            let mut target = source.clone();
            // SAFETY: both have a value for each bit, and the caller has checked the processor.
            let count = unsafe { by_permutation(source.as_ptr(), words, target.as_mut_ptr()) };
            assert_eq!(target[..count], Vec::from_iter(kept.map(T::from)));
        }
        if is_x86_feature_detected!("avx2") {
            let words: [u64; 256] = SmallRng::seed_from_u64(1).random();
            check::<u32>(&words);
            check::<u64>(&words);
        }
    }
}
