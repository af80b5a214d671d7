//! Rows for a partial aggregate: a tile fresh from the program, or words that were kept.

use std::ops::Range;

use twinarrow_ir::{Scalar, Type, with_width};

use crate::aggregate::plan::ROW;
use crate::cpu::bits::pack;
use crate::cpu::lookahead::Trickle;
use crate::cpu::simd::vectorised;
use crate::cpu::{TILE, Tile};
use crate::program::Lane;

/// At most a tile of rows.
pub trait Batch {
    fn len(&self) -> usize;
    /// A lane of 8 bytes a row.
    fn words(&self, lane: Lane) -> &[u64];
    /// A boolean lane.
    fn bits(&self, lane: Lane) -> [u64; TILE / 64];
    /// Any lane, or [`ROW`], as bit patterns. It may be put in `spare`.
    fn widened<'a>(&'a self, lane: Lane, spare: &'a mut Vec<u64>) -> &'a [u64];
    /// Memory to fetch while looping over the rows.
    fn trickle(&self) -> Trickle {
        Trickle::idle()
    }
}

impl Batch for Tile<'_> {
    fn len(&self) -> usize {
        self.len()
    }

    fn words(&self, lane: Lane) -> &[u64] {
        self.values(lane)
    }

    fn bits(&self, lane: Lane) -> [u64; TILE / 64] {
        self.bits(lane).words.try_into().expect("a register has a tile of bits")
    }

    fn widened<'a>(&'a self, lane: Lane, spare: &'a mut Vec<u64>) -> &'a [u64] {
        if lane != ROW && lane.element.bytes() == 8 {
            return self.values(lane);
        }
        spare.resize(self.len(), 0);
        vectorised(
            #[inline(always)]
            || match lane.element {
                _ if lane == ROW => spare.iter_mut().enumerate().for_each(|(at, word)| *word = self.row(at)),
                Type::Bool => {
                    for (words, bits) in spare.chunks_mut(64).zip(self.bits(lane).words) {
                        words.iter_mut().enumerate().for_each(|(at, word)| *word = bits >> at & 1);
                    }
                }
                element => with_width!(element, T => {
                    spare.iter_mut().zip(self.values::<T>(lane)).for_each(|(word, value)| *word = value.to_word());
                }),
            },
        );
        spare
    }

    fn trickle(&self) -> Trickle {
        self.trickle()
    }
}

/// Some lanes of some rows, each as words.
pub struct Columns {
    pub lanes: Vec<Lane>,
    pub words: Vec<Vec<u64>>,
}

impl Columns {
    /// No rows of these lanes, each of which is kept once.
    pub fn new(wanted: impl IntoIterator<Item = Lane>) -> Self {
        let mut columns = Self { lanes: Vec::new(), words: Vec::new() };
        for lane in wanted {
            if columns.position(lane).is_none() {
                columns.lanes.push(lane);
                columns.words.push(Vec::new());
            }
        }
        columns
    }

    pub fn position(&self, lane: Lane) -> Option<usize> {
        self.lanes.iter().position(|kept| kept.id == lane.id)
    }

    pub fn of(&self, lane: Lane) -> &[u64] {
        &self.words[self.position(lane).expect("the lane is kept")]
    }
}

/// A range of [`Columns`]. A boolean lane that they lack holds in every row.
pub struct Kept<'a>(pub &'a Columns, pub Range<usize>);

impl Batch for Kept<'_> {
    fn len(&self) -> usize {
        self.1.len()
    }

    fn words(&self, lane: Lane) -> &[u64] {
        &self.0.of(lane)[self.1.clone()]
    }

    fn bits(&self, lane: Lane) -> [u64; TILE / 64] {
        let mut bits = [u64::MAX; TILE / 64];
        if self.0.position(lane).is_some() {
            let mut ones = [0; TILE];
            vectorised(
                #[inline(always)]
                || ones.iter_mut().zip(self.words(lane)).for_each(|(one, &word)| *one = word as u8),
            );
            pack(&ones, self.len(), &mut bits);
        }
        bits
    }

    fn widened<'a>(&'a self, lane: Lane, spare: &'a mut Vec<u64>) -> &'a [u64] {
        if self.0.position(lane).is_some() {
            return self.words(lane);
        }
        spare.clear();
        spare.resize(self.len(), 1);
        spare
    }
}
