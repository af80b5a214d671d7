//! What a pass knows of its rows, on any machine. The rows are in one chunk, one segment after another.

use twinarrow_ir::{Machine, Ptr, Scalar, Text, Type, V, with_int};

use crate::order::partition_point;

pub type Word<M> = V<M, u64>;

/// Rows in a block: a word of a bitmap, and the share of one GPU thread.
pub const BLOCK: u64 = 64;

/// All that a kernel's source depends on, apart from its pass.
#[derive(Clone, Copy, Default, Hash)]
pub struct Layout {
    /// Absent if only validity is read.
    pub input: Option<Type>,
    /// Whether each row is also given a word from `trailing`.
    pub trails: bool,
    pub nullable: bool,
    pub segmented: bool,
    /// Whether windows are found from `keys`, and not counted in rows.
    pub ranged: bool,
    /// Absent if no result is stored for each row.
    pub output: Option<Type>,
    /// Whether results go back to the places that `order` lists.
    pub scattered: bool,
    pub yields_nulls: bool,
    pub checked: bool,
}

macro_rules! arguments {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The addresses and numbers that passes take. Each reads those that it needs.
        #[derive(Clone, Copy, Default)]
        pub struct Arguments<W> {
            $($(#[$doc])* pub $name: W,)*
        }

        impl<W> Arguments<W> {
            #[inline(always)]
            pub fn map<U>(self, mut convert: impl FnMut(W) -> U) -> Arguments<U> {
                Arguments { $($name: convert(self.$name),)* }
            }
        }
    };
}

arguments! {
    len,
    values,
    /// More words of the input's type, which are read `trail` rows back.
    trailing,
    trail,
    validity,
    first_validity_bit,
    /// Where each segment starts, and the last ends.
    offsets,
    segments,
    order,
    results,
    /// The results' validity. If they are scattered it starts clear, and marks the nulls.
    result_bits,
    /// A clear bitmap that marks the rows that fail.
    failures,
    /// A record for each block, which sums up all the blocks as far as its own.
    totals,
    record_words,
    /// The value before each segment's first row.
    start,
    /// The rows in a window before its own, and after it.
    back,
    lead,
    /// A word for each row, and the least and greatest of those in its window.
    keys,
    lower,
    upper,
    min_count,
    ddof,
    /// What a mean or a variance is also divided by.
    unit,
    /// A scan also starts afresh at each multiple of this.
    period,
    /// The words in an exact sum.
    sum_words,
    /// The biased exponent of the floats that are not shifted in that sum, or how far decimals are.
    least_exponent,
    /// Decimals of several words, and the factors of ten that scale their totals: the first, and how many more.
    digits,
    first_factor,
    later_factors,
}

#[derive(Clone, Copy)]
pub struct Frame<M: Machine> {
    pub layout: Layout,
    pub with: Arguments<Word<M>>,
}

/// One of the [`Arguments`] that is an address.
#[inline(always)]
pub fn pointer<M: Machine, T: Scalar>(address: Word<M>) -> Ptr<M, T> {
    // SAFETY: each buffer has an entry for every row, block or segment by which passes index it, and outlives them.
    unsafe { Ptr::new(address) }
}

impl<M: Machine> Frame<M> {
    /// A row's bits, extended by the sign if they are a signed integer's.
    #[inline(always)]
    pub fn word(&self, row: Word<M>) -> Word<M> {
        let values = self.with.values;
        match self.layout.input {
            Some(Type::I64 | Type::U64 | Type::F64) => pointer(values).load(row),
            Some(Type::F32) => pointer::<M, u32>(values).load(row).cast(),
            Some(element) => with_int!(element, T => pointer::<M, T>(values).load(row).cast()),
            None => V::lit(0),
        }
    }

    /// The same rows, with the `trailing` words as their values.
    #[inline(always)]
    pub fn trailing(&self) -> Self {
        Self { with: Arguments { values: self.with.trailing, ..self.with }, ..*self }
    }

    #[inline(always)]
    pub fn is_valid(&self, row: Word<M>) -> V<M, bool> {
        if !self.layout.nullable {
            return V::lit(true);
        }
        let bit = self.with.first_validity_bit + row;
        let byte = pointer::<M, u8>(self.with.validity).load(bit >> 3).cast::<u32>();
        ((byte >> (bit.cast::<u32>() & 7)) & 1).ne(0)
    }

    /// The validity of the block of rows from `first`. Bits past the last row are junk.
    #[inline(always)]
    pub fn validity_from(&self, first: Word<M>) -> Word<M> {
        if !self.layout.nullable {
            return V::lit(u64::MAX);
        }
        let Arguments { validity, first_validity_bit, len, .. } = self.with;
        // SAFETY: the bitmap has a bit for each row.
        let bytes = unsafe { Text::new(validity, (first_validity_bit + len + 7) >> 3) };
        let bit = first_validity_bit + first;
        let skipped = bit.cast::<u32>() & 7;
        (bytes.word(bit >> 3) >> skipped) | ((bytes.byte((bit >> 3) + 8).cast::<u64>() << 1) << (skipped ^ 63))
    }

    /// Where a segment starts. After the last comes the end of the rows.
    #[inline(always)]
    pub fn offset(&self, segment: Word<M>) -> Word<M> {
        if self.layout.segmented { pointer(self.with.offsets).load(segment) } else { segment * self.with.len }
    }

    /// How many [offsets](Self::offset) are less than `row`.
    #[inline(always)]
    pub fn offsets_below(&self, row: Word<M>) -> Word<M> {
        if !self.layout.segmented {
            return row.gt(0).count::<u64>() + row.gt(self.with.len).count::<u64>();
        }
        partition_point(V::lit(0), self.with.segments + 1, |segment| self.offset(segment).lt(row))
    }

    /// Where a row's result goes.
    #[inline(always)]
    pub fn place(&self, row: Word<M>) -> Word<M> {
        if self.layout.scattered { pointer(self.with.order).load(row) } else { row }
    }

    #[inline(always)]
    pub fn blocks(&self) -> Word<M> {
        (self.with.len + (BLOCK - 1)) / BLOCK
    }

    /// One of the `totals`.
    #[inline(always)]
    pub fn record(&self, index: Word<M>) -> Ptr<M, u64> {
        pointer(self.with.totals).skip(index * self.with.record_words)
    }
}
