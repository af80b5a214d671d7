//! UTF-8 in row logic. Malformed text yields junk code points, the same on every machine, and is never overrun.

use crate::{Machine, Operand, Text, V, Var, repeat, repeat_while};

/// The top bit of each byte of a word. They are clear in ASCII.
pub const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// The code point that starts at the low byte of `bytes`, and its length.
#[inline(always)]
pub fn decode<M: Machine>(bytes: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    let lead = bytes & 0xff;
    let extra = lead.ge(0xc0).count::<u32>() + lead.ge(0xe0).count::<u32>() + lead.ge(0xf0).count::<u32>();
    let head = lead & (V::lit(0x3f) >> extra);
    let all = (head << 18) | ((bytes & 0x3f00) << 4) | ((bytes >> 10) & 0xfc0) | ((bytes >> 24) & 0x3f);
    (extra.eq(0).select(lead, all >> (V::lit(18) - extra * 6)), extra + 1)
}

/// The bytes of a code point, first byte lowest, and their number.
#[inline(always)]
pub fn encode<M: Machine>(code: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    let extra = code.ge(0x80).count::<u32>() + code.ge(0x800).count::<u32>() + code.ge(0x1_0000).count::<u32>();
    let all = (code >> 18) | ((code >> 4) & 0x3f00) | ((code << 10) & 0x3f_0000) | ((code & 0x3f) << 24);
    let lead = (V::lit(0xff80) >> extra) & 0xff;
    (extra.eq(0).select(code, ((all | 0x8080_8080) >> (V::lit(24) - extra * 8)) | lead), extra + 1)
}

/// The top bit of each byte that continues a character.
#[inline(always)]
pub fn continuations<M: Machine>(word: V<M, u64>) -> V<M, u64> {
    word & !(word << 1) & HIGH_BITS
}

/// Text as characters. Places are still counted in bytes.
impl<M: Machine> Text<M> {
    /// The code point at `start`, and where it ends. Past the end it is zero, one byte long.
    #[inline(always)]
    pub fn character(self, start: V<M, u64>) -> (V<M, u32>, V<M, u64>) {
        let lead = self.byte(start).cast::<u32>();
        let (code, len) = (Var::<M, u32>::new(lead), Var::<M, u32>::new(1));
        lead.ge(0x80).then(
            #[inline(always)]
            || {
                let decoded = decode(self.word(start).cast::<u32>());
                code.set(decoded.0);
                len.set(decoded.1);
            },
        );
        (code.get(), start + len.get().cast::<u64>())
    }

    /// Whether the byte at `at` continues a character.
    #[inline(always)]
    pub fn continues(self, at: V<M, u64>) -> V<M, bool> {
        (self.byte(at) & 0xc0).eq(0x80)
    }

    /// The start of the character that holds byte `at`. The end of the text is a start too.
    #[inline(always)]
    pub fn character_start(self, at: impl Operand<M, u64>) -> V<M, u64> {
        let at = Var::<M, u64>::new(at);
        repeat_while(|| self.continues(at.get()) & at.get().gt(0), || at.set(at.get() - 1));
        at.get()
    }

    /// The number of characters.
    #[inline(always)]
    pub fn characters(self) -> V<M, u64> {
        let count = Var::<M, u64>::new(self.len);
        repeat(0, self.len, 8, |at| count.set(count.get() - continuations(self.word(at)).count_ones().cast::<u64>()));
        count.get()
    }
}
