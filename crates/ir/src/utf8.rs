//! UTF-8 in row logic. Malformed text yields junk code points, the same on every machine, and is never overrun.

use crate::{Machine, Operand, Text, V, Var, repeat, repeat_while};

/// The top bit of each byte of a word. They are clear in ASCII.
pub const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// The code point that starts at the low byte of `bytes`, and its length.
#[inline(always)]
pub fn decode<M: Machine>(bytes: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    // Branches, because a script's characters are of one length and the next one's place then waits for nothing.
    let lead = bytes & 0xff;
    let (code, len) = (Var::<M, u32>::new(lead), Var::<M, u32>::new(1));
    let extend = |extra: u32| {
        code.set(((code.get() << 6) | ((bytes >> (8 * extra)) & 0x3f)) & ((1 << (6 + 5 * extra)) - 1));
        len.set(extra + 1);
    };
    lead.ge(0xc0).then(
        #[inline(always)]
        || {
            extend(1);
            lead.ge(0xe0).then(|| {
                extend(2);
                lead.ge(0xf0).then(|| extend(3));
            });
        },
    );
    (code.get(), len.get())
}

/// The bytes of a code point, first byte lowest, and their number.
#[inline(always)]
pub fn encode<M: Machine>(code: V<M, u32>) -> (V<M, u32>, V<M, u32>) {
    let (bytes, len) = (Var::<M, u32>::new(code), Var::<M, u32>::new(1));
    let set = |count: u32, marks: u32| {
        let last = count - 1;
        let continuation = |place: u32| ((code >> (6 * (last - place))) & 0x3f) << (8 * place);
        bytes.set((1..count).fold((code >> (6 * last)) | marks, |bytes, place| bytes | continuation(place)));
        len.set(count);
    };
    code.ge(0x80).then(
        #[inline(always)]
        || {
            let longer = || code.lt(0x1_0000).branch(|| set(3, 0x80_80e0), || set(4, 0x8080_80f0));
            code.lt(0x800).branch(|| set(2, 0x80c0), longer);
        },
    );
    (bytes.get(), len.get())
}

/// The top bit of each byte that continues a character.
#[inline(always)]
pub fn continuations<M: Machine>(word: V<M, u64>) -> V<M, u64> {
    word & !(word << 1) & HIGH_BITS
}

/// How many bytes do not continue a character. Each block's count fits a byte, which makes for the widest vectors.
#[inline(always)]
fn count_starts(bytes: &[u8]) -> u64 {
    // The next rows mostly follow this one, and the processor loses the trail wherever a row is left unfinished.
    const AHEAD: usize = 2048;
    let mut count = 0;
    for block in bytes.chunks(128) {
        [AHEAD, AHEAD + 64].into_iter().for_each(|by| crate::prefetch(block.as_ptr().wrapping_add(by)));
        count += u64::from(block.iter().fold(0u8, |starts, &byte| starts + u8::from(byte as i8 >= -0x40)));
    }
    count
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
        if let Some(count) = self.in_bulk(
            #[inline(always)]
            |bytes| Some(count_starts(bytes)),
        ) {
            return V::lit(count);
        }
        let count = Var::<M, u64>::new(self.len);
        repeat(0, self.len, 8, |at| count.set(count.get() - continuations(self.word(at)).count_ones().cast::<u64>()));
        count.get()
    }
}
