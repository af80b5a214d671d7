//! Looks up codes of `width` bits each, which are packed from the low bit up.

use std::ops::Range;

use twinarrow_device::byte_masks::block;

/// Appends the entries for the codes at `places`, which the bytes must reach. `None` if a code has no entry.
#[inline]
pub(super) fn look_up<T: Copy>(
    packed: &[u8],
    width: usize,
    places: Range<usize>,
    dictionary: &[T],
    values: &mut Vec<T>,
) -> Option<()> {
    #[cfg(target_arch = "x86_64")]
    if let groups = (places.start.div_ceil(8)..places.end / 8)
        && !groups.is_empty()
        && is_x86_feature_detected!("avx2")
    {
        one_by_one(packed, width, places.start..8 * groups.start, dictionary, values)?;
        // SAFETY: the processor has the instructions.
        unsafe { by_eights(&packed[groups.start * width..], width, groups.len(), dictionary, values) }?;
        return one_by_one(packed, width, 8 * groups.end..places.end, dictionary, values);
    }
    one_by_one(packed, width, places, dictionary, values)
}

#[inline]
fn one_by_one<T: Copy>(
    packed: &[u8],
    width: usize,
    places: Range<usize>,
    dictionary: &[T],
    values: &mut Vec<T>,
) -> Option<()> {
    let (first, mut is_whole) = (dictionary.first()?, true);
    values.extend(places.map(|place| {
        let word = u64::from_le_bytes(block(&packed[place * width / 8..]));
        *dictionary.get((word >> (place * width % 8) & ((1 << width) - 1)) as usize).unwrap_or_else(|| {
            is_whole = false;
            first
        })
    }));
    is_whole.then_some(())
}

/// A group of eight codes takes `width` bytes, and so fits a vector.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn by_eights<T: Copy>(packed: &[u8], width: usize, groups: usize, dictionary: &[T], values: &mut Vec<T>) -> Option<()> {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// How many groups are unpacked and checked before they are looked up.
    const TILE: usize = 64;

    let each = |of_first_bit: fn(u32) -> u32| {
        cast::<[u32; 8], __m256i>(std::array::from_fn(|place| of_first_bit((place * width) as u32)))
    };
    let [low, high] = [each(|bit| bit / 32), each(|bit| bit / 32 + 1)];
    let [down, up] = [each(|bit| bit % 32), each(|bit| 32 - bit % 32)];
    let (mask, mut tile) = (_mm256_set1_epi32(((1u64 << width) - 1) as i32), [[0u32; 8]; TILE]);
    for first in (0..groups).step_by(TILE) {
        let (tile, mut greatest) = (&mut tile[..TILE.min(groups - first)], _mm256_setzero_si256());
        for (group, target) in (first..).zip(&mut *tile) {
            let words = cast(block::<32>(&packed[group * width..]));
            let low = _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(words, low), down);
            let high = _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(words, high), up);
            let codes = _mm256_and_si256(_mm256_or_si256(low, high), mask);
            (*target, greatest) = (cast(codes), _mm256_max_epu32(greatest, codes));
        }
        dictionary.get(cast::<_, [u32; 8]>(greatest).into_iter().max()? as usize)?;
        // SAFETY: the greatest code has an entry.
        values.extend(tile.as_flattened().iter().map(|&code| unsafe { *dictionary.get_unchecked(code as usize) }));
    }
    Some(())
}
