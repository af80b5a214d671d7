//! What the devices sort by: a few plain parts for each row, compared in turn.

use twinarrow_device::{Arguments, Binder, Buffer, Reachable};
use twinarrow_ir::{Machine, Native, Ptr, Text, Trace, V, Var, repeat_while};

/// One part of every row's key. Nulls, types and chunks are gone by now.
#[derive(Clone)]
pub enum Part {
    /// A `u64` below `2^bits`.
    Word { words: Buffer, bits: u32 },
    /// A string, as a `u64` address within `heaps` and a `u64` length.
    Text { addresses: Buffer, lengths: Buffer, descending: bool, heaps: Vec<Buffer> },
}

/// A [`Part`] as row logic reads it.
#[derive(Clone, Copy)]
pub enum Reader<M: Machine> {
    Word(Ptr<M, u64>),
    Text(Texts<M>),
}

#[derive(Clone, Copy)]
pub struct Texts<M: Machine> {
    addresses: Ptr<M, u64>,
    lengths: Ptr<M, u64>,
    /// All ones if the order is descending, and otherwise zero.
    pub flip: V<M, u64>,
}

fn flip(descending: bool) -> u64 {
    if descending { u64::MAX } else { 0 }
}

impl Part {
    /// Its `u64`s, in the order of a slot's lanes.
    pub fn buffers(&self) -> Vec<&Buffer> {
        match self {
            Self::Word { words, .. } => vec![words],
            Self::Text { addresses, lengths, .. } => vec![addresses, lengths],
        }
    }

    /// The reader of a part on the host, which must outlive it.
    pub fn on_host(&self) -> Reader<Native> {
        // SAFETY: sorts read only rows of the part.
        let pointer = |buffer: &Buffer| unsafe { Ptr::new(V::lit(buffer.address())) };
        match self {
            Self::Word { words, .. } => Reader::Word(pointer(words)),
            Self::Text { addresses, lengths, descending, .. } => {
                let flip = V::lit(flip(*descending));
                Reader::Text(Texts { addresses: pointer(addresses), lengths: pointer(lengths), flip })
            }
        }
    }
}

impl Arguments for Part {
    type Traced = Reader<Trace>;

    fn bind(&self, binder: &mut Binder) {
        binder.shape(matches!(self, Self::Word { .. }));
        match self {
            Self::Word { words, .. } => words.bind(binder),
            Self::Text { addresses, lengths, descending, heaps } => {
                (addresses, lengths, flip(*descending), Reachable(heaps)).bind(binder);
            }
        }
    }

    fn trace(&self) -> Self::Traced {
        match self {
            Self::Word { words, .. } => Reader::Word(words.trace().cast()),
            Self::Text { addresses, lengths, descending, .. } => {
                let (addresses, lengths, flip) = (addresses.typed(), lengths.typed(), flip(*descending)).trace();
                Reader::Text(Texts { addresses, lengths, flip })
            }
        }
    }
}

impl<M: Machine> Texts<M> {
    #[inline(always)]
    pub fn get(self, row: V<M, u64>) -> Text<M> {
        // SAFETY: the part keeps the heaps that its strings lie in.
        unsafe { Text::new(self.addresses.load(row), self.lengths.load(row)) }
    }
}

impl<M: Machine> Reader<M> {
    /// A word whose order never contradicts the part's.
    #[inline(always)]
    pub fn head(self, row: V<M, u64>) -> V<M, u64> {
        match self {
            Self::Word(words) => words.load(row),
            Self::Text(texts) => texts.get(row).ordered_word(0) ^ texts.flip,
        }
    }

    /// Two words that compare as this part of two rows does.
    #[inline(always)]
    pub fn deciding_words(self, rows: [V<M, u64>; 2]) -> [V<M, u64>; 2] {
        match self {
            Self::Word(words) => rows.map(|row| words.load(row)),
            Self::Text(texts) => {
                let [left, right] = rows.map(|row| texts.get(row));
                let at = shared_prefix(left, right, left.len());
                [left, right].map(|text| ((text.word(at) & 0xff) + at.lt(text.len()).count::<u64>()) ^ texts.flip)
            }
        }
    }
}

/// Whether row `left` sorts before row `right`. Rows that tie go by number, which makes any sort stable.
pub fn precedes<M: Machine>(parts: &[Reader<M>], left: V<M, u64>, right: V<M, u64>) -> V<M, bool> {
    let Some((part, rest)) = parts.split_first() else { return left.lt(right) };
    let [left_word, right_word] = part.deciding_words([left, right]);
    left_word.eq(right_word).choose(|| precedes(rest, left, right), || left_word.lt(right_word))
}

/// Whether two rows are equal in every part.
pub fn tie<M: Machine>(parts: &[Reader<M>], left: V<M, u64>, right: V<M, u64>) -> V<M, bool> {
    let Some((part, rest)) = parts.split_first() else { return V::lit(true) };
    let [left_word, right_word] = part.deciding_words([left, right]);
    left_word.eq(right_word).choose(|| tie(rest, left, right), || V::lit(false))
}

/// The parts that may still differ between rows whose first part's [heads](Reader::head) are equal.
pub fn after_heads<M: Machine>(parts: &[Reader<M>]) -> &[Reader<M>] {
    &parts[usize::from(matches!(parts[0], Reader::Word(_)))..]
}

/// [`precedes`] for two rows whose first part's [heads](Reader::head) are at hand.
pub fn precedes_by_heads<M: Machine>(
    parts: &[Reader<M>],
    [left_head, right_head]: [V<M, u64>; 2],
    rows: impl FnOnce() -> [V<M, u64>; 2],
) -> V<M, bool> {
    let break_tie = || {
        let [left, right] = rows();
        // Comparing a long string with itself would read all of it.
        left.eq(right).choose(|| V::lit(false), || precedes(after_heads(parts), left, right))
    };
    left_head.eq(right_head).choose(break_tie, || left_head.lt(right_head))
}

/// How many leading bytes two strings have in common, up to `limit`.
#[inline(always)]
pub fn shared_prefix<M: Machine>(left: Text<M>, right: Text<M>, limit: V<M, u64>) -> V<M, u64> {
    let limit = limit.min(left.len()).min(right.len());
    let at = Var::<M, u64>::new(0);
    let difference = || left.word(at.get()) ^ right.word(at.get());
    repeat_while(|| (at.get() + 8).lt(limit).choose(|| difference().eq(0), || V::lit(false)), || at.set(at.get() + 8));
    (at.get() + (difference().trailing_zeros() / 8).cast::<u64>()).min(limit)
}

/// What follows the first `skipped` bytes, which is nothing if there are fewer.
#[inline(always)]
pub fn suffix<M: Machine>(text: Text<M>, skipped: V<M, u64>) -> Text<M> {
    let skipped = skipped.min(text.len());
    // SAFETY: it lies within `text`.
    unsafe { Text::new(text.address() + skipped, text.len() - skipped) }
}
