//! Byte strings in a machine's memory, however their column lays them out.

use std::cmp::Ordering;

use crate::{Machine, Operand, V, Var, repeat_while};

/// `len` bytes at an address. The default, all zeros, is the empty string.
#[derive(Clone, Copy)]
pub struct Text<M: Machine> {
    pub(crate) address: V<M, u64>,
    pub(crate) len: V<M, u64>,
}

impl<M: Machine> Text<M> {
    /// # Safety
    /// The bytes must be readable whenever the text is read.
    #[inline(always)]
    pub unsafe fn new(address: V<M, u64>, len: V<M, u64>) -> Self {
        Self { address, len }
    }

    /// Where the bytes start.
    #[inline(always)]
    pub fn address(self) -> V<M, u64> {
        self.address
    }

    /// How many bytes there are.
    #[inline(always)]
    pub fn len(self) -> V<M, u64> {
        self.len
    }

    /// What `answer` makes of the bytes, if `M` computes at once.
    #[inline(always)]
    pub fn with_bytes<R>(self, answer: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let (address, len) = (self.address.known()? as *const u8, self.len.known()? as usize);
        // SAFETY: a text is readable during its row, and only an empty one has no address.
        Some(answer(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address, len) } }))
    }

    /// What `answer` makes of the bytes, if `M` computes at once and they are enough to repay wide vectors.
    #[inline(always)]
    pub(crate) fn in_bulk<R>(self, answer: impl FnOnce(&[u8]) -> Option<R>) -> Option<R> {
        if self.len.known()? > 48 { self.with_bytes(answer)? } else { None }
    }

    /// The bytes from `start` to `end`, both clipped to the text. Nothing is copied.
    #[inline(always)]
    pub fn slice(self, start: impl Operand<M, u64>, end: impl Operand<M, u64>) -> Self {
        let end = end.value().min(self.len);
        let start = start.value().min(end);
        Self { address: self.address + start, len: end - start }
    }

    /// The bytes from `start` on.
    #[inline(always)]
    pub fn skip(self, start: impl Operand<M, u64>) -> Self {
        self.slice(start, self.len)
    }

    /// The byte at `at`, or zero past the end.
    #[inline(always)]
    pub fn byte(self, at: impl Operand<M, u64>) -> V<M, u8> {
        // SAFETY: the byte is within the text.
        at.value().lt(self.len).choose(|| V(unsafe { M::load::<u8>(self.address.0, at.value().0) }), || V::lit(0))
    }

    /// Up to 8 bytes from `start`, as a little-endian word padded with zeros.
    #[inline(always)]
    pub fn word(self, start: impl Operand<M, u64>) -> V<M, u64> {
        let start = start.value().min(self.len);
        let len = (self.len - start).min(8).cast::<u32>();
        // SAFETY: the range is clipped to the text.
        V(unsafe { M::load_bytes((self.address + start).0, len.0) })
    }

    /// The first `8 * N` bytes. Those past the end may be anything, so they must be masked.
    #[inline(always)]
    pub fn first_words<const N: usize>(self) -> [V<M, u64>; N] {
        // SAFETY: the first byte is the text's own.
        match unsafe { M::load_nearby(self.address.0, self.address.0, self.len.0) } {
            Some(words) => words.map(V),
            None => std::array::from_fn(|index| self.word(8 * index as u64)),
        }
    }

    /// The last `8 * N` bytes. Those before the start may be anything, so they must be masked.
    #[inline(always)]
    pub fn last_words<const N: usize>(self) -> [V<M, u64>; N] {
        let end = self.address + self.len;
        // SAFETY: the last byte is the text's own.
        match unsafe { M::load_nearby((end - 8 * N as u64).0, (end - 1).0, self.len.0) } {
            Some(words) => words.map(V),
            None => std::array::from_fn(|index| {
                let start = self.len.cast::<i64>() - 8 * (N - index) as i64;
                self.word(start.max(0).cast::<u64>()) << (-start.min(0) * 8).cast::<u32>()
            }),
        }
    }

    /// [`word`](Self::word) with the first byte most significant, so that words order as their bytes do.
    #[inline(always)]
    pub fn ordered_word(self, start: impl Operand<M, u64>) -> V<M, u64> {
        self.word(start).swap_bytes()
    }

    /// The start of the first word that differs, or of the shorter text's last word.
    #[inline(always)]
    fn deciding_word(self, other: Self) -> V<M, u64> {
        let common = self.len.min(other.len);
        let at = Var::<M, u64>::new(0);
        repeat_while(
            #[inline(always)]
            || {
                (at.get() + 8).lt(common).choose(
                    #[inline(always)]
                    || self.word(at.get()).eq(other.word(at.get())),
                    || V::lit(false),
                )
            },
            || at.set(at.get() + 8),
        );
        at.get()
    }

    /// How two texts order, if `M` computes at once and can see all that they share in one look at each.
    #[inline(always)]
    fn order_at_a_glance(self, other: Self) -> Option<Ordering> {
        let lens = (self.len.known()?, other.len.known()?);
        let common = Some(lens.0.min(lens.1)).filter(|&common| common <= 16)?;
        let start = |text: Self| {
            // SAFETY: the first byte is the text's own.
            let words = unsafe { M::load_nearby::<2>(text.address.0, text.address.0, text.len.0) }?;
            let [low, high] = [V::<M, u64>(words[0]).known()?, V::<M, u64>(words[1]).known()?];
            Some((u128::from(high) << 64 | u128::from(low)).swap_bytes())
        };
        // Neither is empty if it could be loaded.
        let (own, others) = (start(self)?, start(other)?);
        let unshared = 128 - 8 * common as u32;
        Some((own >> unshared, lens.0).cmp(&(others >> unshared, lens.1)))
    }

    /// Whether the bytes are the same.
    #[inline(always)]
    pub fn eq(self, other: Self) -> V<M, bool> {
        self.len.eq(other.len).choose(
            #[inline(always)]
            || {
                if let Some(order) = self.order_at_a_glance(other) {
                    return V::lit(order.is_eq());
                }
                if let Some(same) = self.in_bulk(|own| other.in_bulk(|other| Some(own == other))) {
                    return V::lit(same);
                }
                let at = self.deciding_word(other);
                self.word(at).eq(other.word(at))
            },
            || V::lit(false),
        )
    }

    /// Whether this comes first in byte order.
    #[inline(always)]
    pub fn lt(self, other: Self) -> V<M, bool> {
        if let Some(order) = self.order_at_a_glance(other) {
            return V::lit(order.is_lt());
        }
        if let Some(is_less) = self.in_bulk(|own| other.in_bulk(|other| Some(own < other))) {
            return V::lit(is_less);
        }
        let at = self.deciding_word(other);
        let (left, right) = (self.ordered_word(at), other.ordered_word(at));
        left.lt(right) | (left.eq(right) & self.len.lt(other.len))
    }
}

impl<M: Machine> V<M, u64> {
    /// The same bytes in the opposite order.
    #[inline(always)]
    pub fn swap_bytes(self) -> Self {
        let word = ((self & 0x00ff_00ff_00ff_00ff) << 8) | ((self >> 8) & 0x00ff_00ff_00ff_00ff);
        let word = ((word & 0x0000_ffff_0000_ffff) << 16) | ((word >> 16) & 0x0000_ffff_0000_ffff);
        (word << 32) | (word >> 32)
    }
}
