//! Reads the usual number, a minus and up to 19 digits with a point among them, in steps that a CPU can vectorise.

use twinarrow_ir::utf8::HIGH_BITS;
use twinarrow_ir::{Machine, Text, V};

use super::figures::WORD;
use super::scan::{ZEROS, spelled};

/// The place of a number that is not written so, and must be read some other way.
pub(super) const NOT_PLAIN: i32 = i32::MAX;

/// A text's last 24 bytes, and its first byte.
pub(super) type Ends<M> = (V<M, u64>, V<M, u64>, V<M, u64>, V<M, u32>);

/// Whether a number is negative, its digits, and the power of ten that the last one stands for.
pub(super) type Scanned<M> = (V<M, bool>, V<M, u64>, V<M, i32>);

/// The one step that touches memory.
#[inline(always)]
pub(super) fn ends<M: Machine>(text: Text<M>) -> Ends<M> {
    let [a, b, c] = text.last_words();
    (a, b, c, text.byte(0).cast())
}

/// The last word of [`ends`], which is all that a short text needs from memory.
#[inline(always)]
pub(super) fn last_word<M: Machine>(text: Text<M>) -> V<M, u64> {
    text.last_words::<1>()[0]
}

/// The rest of [`ends`], given the [`last_word`]. A short text has 8 bytes or fewer.
#[inline(always)]
pub(super) fn earlier_ends<M: Machine, const IS_SHORT: bool>(
    text: Text<M>,
    last: V<M, u64>,
) -> (V<M, u64>, V<M, u64>, V<M, u32>) {
    if IS_SHORT {
        let first = (last >> (-text.len() * 8).cast::<u32>()).cast::<u32>() & 0xff;
        return (V::lit(0), V::lit(0), text.len().eq(0).select(0, first));
    }
    let (a, b, _, first) = ends(text);
    (a, b, first)
}

/// Takes a text's [`ends`] and its length.
#[inline(always)]
pub(super) fn scan_plain<M: Machine>((a, b, c, first): Ends<M>, len: V<M, u64>) -> Scanned<M> {
    scan_words::<M, true, 3>([a, b, c], first, len)
}

/// [`scan_plain`] for a text that fits in its last `N` words. Without `POINT`, only an integer is plain.
#[inline(always)]
pub(super) fn scan_words<M: Machine, const POINT: bool, const N: usize>(
    mut words: [V<M, u64>; N],
    first: V<M, u32>,
    len: V<M, u64>,
) -> Scanned<M> {
    let negative = first.eq(u32::from(b'-'));
    let count = len.cast::<i64>() - negative.count::<i64>();
    let (mut strays, mut all_strays) = ([V::lit(0); N], V::lit(0));
    for (index, (word, strays)) in words.iter_mut().zip(&mut strays).enumerate() {
        let absent = V::lit(8 * (N - index) as i64) - count;
        *word = (*word ^ ZEROS) & absent.ge(8).select(0, V::lit(u64::MAX) << (absent.max(0) * 8).cast::<u32>());
        *strays = (((*word & !HIGH_BITS) + 0x7676_7676_7676_7676) | *word) & HIGH_BITS;
        all_strays = (all_strays >> 1) | *strays;
    }
    let (is_plain, place) = if POINT {
        let (is_point, fraction) = close_up(&mut words, strays);
        let digits = count - all_strays.ne(0).count::<i64>();
        let is_single = (all_strays & (all_strays - 1)).eq(0);
        (is_point & is_single & digits.gt(0) & digits.lt(20), all_strays.eq(0).select(0, -fraction))
    } else {
        (all_strays.eq(0) & count.gt(0) & count.lt(20), V::lit(0))
    };
    let mut digits = V::lit(0);
    for word in words {
        digits = digits * WORD + spelled(word);
    }
    (negative, digits, is_plain.select(place, NOT_PLAIN))
}

/// Moves the digits before the one stray byte over it. Tells whether that was a point, and how many digits follow.
#[inline(always)]
fn close_up<M: Machine, const N: usize>(words: &mut [V<M, u64>; N], strays: [V<M, u64>; N]) -> (V<M, bool>, V<M, i32>) {
    const POINTS: u64 = ZEROS ^ u64::from_le_bytes([b'.'; 8]);
    let (mut is_later, mut unlike_point, mut unmoved) = (V::lit(false), V::lit(0), V::lit(0));
    for index in (0..N).rev() {
        let (word, stray) = (words[index], strays[index]);
        unlike_point = unlike_point | ((word ^ POINTS) & ((stray << 1) - (stray >> 7)));
        is_later = is_later | stray.ne(0);
        let moved = is_later.select((stray << 1) - 1, 0);
        let carried = if index == 0 { V::lit(0) } else { words[index - 1] >> 56 };
        words[index] = (((word << 8) | carried) & moved) | (word & !moved);
        unmoved = unmoved | (!moved & (HIGH_BITS >> index));
    }
    (unlike_point.eq(0), unmoved.count_ones().cast())
}
