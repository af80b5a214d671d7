//! Counts the true rows of a mask that come before each row.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Ptr, V};

use crate::program::{Builder, Lane, Source, Vector};
use crate::{Projection, lists, row};

/// A mask with a running count for every 64 rows, from which a row program finds any row's own.
pub struct Ranks {
    /// The mask with false for null, and the counts. A program takes them as two consecutive inputs.
    pub inputs: [Column; 2],
    /// How many rows are true.
    pub total: usize,
}

impl Ranks {
    /// A GPU is waited for.
    pub fn of(mask: &Column) -> Result<Self> {
        let mask = Projection::apply(&(), from_ref(mask), mask.len(), |(), builder| {
            let Vector { form, valid, .. } = builder.decoded(Source::Input(0), None);
            vec![Vector::plain(DataType::Boolean, builder.and(form.lanes()[0], valid), Lane::TRUE)]
        })?
        .remove(0);
        let words = mask.len().div_ceil(64);
        let counts = Projection::apply(&(), from_ref(&mask), words, |(), builder| {
            let arguments = [builder.row(), builder.address(Source::Input(0)), builder.length(Source::Input(0))];
            vec![Vector::plain(DataType::UInt64, builder.map(row!(true_in_word), &arguments), Lane::TRUE)]
        })?;
        let (before, total) = lists::offsets(&counts[0].chunks()[0].values, words)?;
        Ok(Self { inputs: [mask, Column::from_buffer(DataType::UInt64, words + 1, before)?], total })
    }

    /// Whether each row is true, and as a `u64` how many before it are. The [`inputs`](Self::inputs) start at `first`.
    pub fn lanes(builder: &mut Builder, first: usize) -> [Lane; 2] {
        let (mask, counts) = (Source::Input(first), Source::Input(first + 1));
        let arguments = [builder.row(), builder.address(mask), builder.address(counts), builder.length(mask)];
        [builder.moved(mask, None).form.lanes()[0], builder.map(row!(true_before), &arguments)]
    }
}

#[inline(always)]
fn true_in_word<M: Machine>(index: V<M, u64>, mask: V<M, u64>, rows: V<M, u64>) -> V<M, u64> {
    let index = index.min((rows - 1) / 64);
    // SAFETY: a stored mask has whole words, and a program runs only if it has rows.
    let word = unsafe { Ptr::<M, u64>::new(mask) }.load(index);
    (word << (V::lit(64) - (rows - index * 64).min(64)).cast::<u32>()).count_ones().cast()
}

#[inline(always)]
fn true_before<M: Machine>(row: V<M, u64>, mask: V<M, u64>, counts: V<M, u64>, rows: V<M, u64>) -> V<M, u64> {
    // SAFETY: as above, and there is a count for each word.
    let [word, before] = [mask, counts].map(|words| unsafe { Ptr::<M, u64>::new(words) }.load(row.min(rows - 1) / 64));
    before + (word & ((V::lit(1) << (row % 64).cast::<u32>()) - 1)).count_ones().cast::<u64>()
}
