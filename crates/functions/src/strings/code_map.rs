//! A number for each code point, in a two-level table that shares equal blocks.

use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::DataType;
use foldhash::{HashMap, HashMapExt};
use twinarrow_column::Column;
use twinarrow_ir::{Machine, Slice, V, bundle};
use twinarrow_kernels::{Builder, Lane};

const BLOCK: u32 = 128;
/// Codes of one or two bytes, which need no index.
const DIRECT: u32 = 0x800;

/// Its words are the [`DIRECT`] codes' values, the length of the index, the index of where each block starts, and the blocks.
pub(crate) struct CodeMap(Column);

impl CodeMap {
    /// `value` of each code up to `last`, and zero beyond.
    pub fn new(last: u32, value: impl Fn(u32) -> u32) -> Self {
        let block = |number: u32| -> [u32; BLOCK as usize] {
            std::array::from_fn(|place| {
                Some(number * BLOCK + place as u32).filter(|&code| code <= last).map_or(0, &value)
            })
        };
        // The index ends with a block of zeros, which stands for all later ones.
        let count = last / BLOCK + 1;
        let mut words: Vec<u32> =
            (0..DIRECT / BLOCK).flat_map(block).chain([count]).chain((0..=count).map(|_| 0)).collect();
        let mut starts = HashMap::new();
        for number in 0..=count {
            words[(DIRECT + 1 + number) as usize] = *starts.entry(block(number)).or_insert_with_key(|block| {
                words.extend(block);
                words.len() as u32 - BLOCK
            });
        }
        let words: ArrayRef = Arc::new(UInt32Array::from(words));
        Self(Column::from_arrow(&DataType::UInt32, &[words]).expect("integers make a column"))
    }

    /// One for the members and zero for all else.
    pub fn of_set(members: impl IntoIterator<Item = u32>) -> Self {
        let mut members: Vec<u32> = members.into_iter().collect();
        members.sort_unstable();
        Self::new(members.last().copied().unwrap_or(0), |code| members.binary_search(&code).is_ok().into())
    }

    /// The lanes that a row function takes as a [`Codes`].
    pub fn lanes(&self, builder: &mut Builder) -> [Lane; 2] {
        let table = builder.table(self.0.clone());
        builder.slice(table)
    }
}

/// A [`CodeMap`] in row logic.
#[derive(Clone, Copy)]
pub(crate) struct Codes<M: Machine>(Slice<M, u32>);

impl<M: Machine> Codes<M> {
    #[inline(always)]
    pub fn get(self, code: V<M, u32>) -> V<M, u32> {
        let word = |index: V<M, u32>| self.0.get(index.cast::<u64>());
        let indexed = || word((code / BLOCK).min(word(V::lit(DIRECT))) + (DIRECT + 1)) + code % BLOCK;
        word(code.lt(DIRECT).choose(|| code, indexed))
    }
}

bundle!([] Codes<M>, 0: Slice<M, u32> => |(words,)| Codes(words));
