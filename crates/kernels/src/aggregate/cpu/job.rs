//! What the workers of one aggregation have in common.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use twinarrow_ir::Type;

use super::buckets::Format;
use crate::aggregate::bit_fields::BitFields;
use crate::aggregate::plan::{ROW, Reduction};
use crate::cpu::workers::morsel_len;
use crate::program::{Form, Lane};
use crate::stress;

/// Stands for a retired group: its worker, its table there and its id in that, in 12, 20 and 32 bits.
pub const ORIGIN: Lane = Lane { id: u32::MAX - 1, element: Type::U64 };

/// What waits in a bucket.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rows,
    /// Rows without the strings of their keys, which the key words spell.
    SpeltRows,
    RetiredGroups,
}

/// One for each [`Kind`].
#[derive(Default)]
pub struct ByKind<T>(pub [T; 3]);

impl Kind {
    pub const ALL: [Self; 3] = [Self::Rows, Self::SpeltRows, Self::RetiredGroups];
}

impl<T> Index<Kind> for ByKind<T> {
    type Output = T;

    fn index(&self, kind: Kind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> IndexMut<Kind> for ByKind<T> {
    fn index_mut(&mut self, kind: Kind) -> &mut T {
        &mut self.0[kind as usize]
    }
}

pub struct Job<'a> {
    pub reduction: &'a Reduction,
    /// A stream's are not known.
    pub rows: Option<usize>,
    pub workers: usize,
    /// Whether it is known that no two rows have one key.
    pub are_keys_distinct: bool,
    /// Whether strings are gone after their batch.
    pub fleeting: bool,
    /// The rows and retired groups that wait in buckets.
    pub held: AtomicUsize,
    pub formats: ByKind<OnceLock<Box<Format>>>,
}

impl Job<'_> {
    /// Whether one table takes all the rows, with one cell for each group.
    pub fn is_small(&self) -> bool {
        self.workers == 1 && self.rows.is_some_and(|rows| rows <= morsel_len())
    }

    /// Enough partitions that one stays in cache even if every row is a group.
    pub fn partition_bits(&self) -> u32 {
        self.rows.map_or(9, |rows| (rows >> 16).max(1).ilog2().clamp(6, 10)).min(stress::size(10, 2) as u32)
    }

    pub fn format(&self, kind: Kind) -> &Format {
        self.formats[kind].get_or_init(|| self.new_format(kind).into())
    }

    fn new_format(&self, kind: Kind) -> Format {
        let Reduction { key_words, key_texts, key_picks, live, .. } = self.reduction;
        let row_bits = self.rows.map_or(64, |rows| usize::BITS - rows.leading_zeros());
        let narrow = key_words.iter().map(|word| (word.lane, word.bits)).chain([(ROW, row_bits)]);
        let (spelt, key_texts) = key_texts.split_at(if kind == Kind::SpeltRows { key_texts.len() } else { 0 });
        let mut others = key_picks.clone();
        others.retain(|pick| !spelt.as_flattened().contains(pick));
        let mut texts = Vec::new();
        if kind == Kind::RetiredGroups {
            others.push(ORIGIN);
        } else {
            let text = |(_, value)| if let Form::Text(lanes) = value { Some(lanes) } else { None };
            texts.extend(
                key_texts.iter().copied().chain(self.reduction.bests().filter_map(text)).filter(|_| self.fleeting),
            );
            others.extend(self.reduction.value_lanes());
        }
        let others = others.into_iter().filter(|lane| ![Lane::TRUE, *live].contains(lane));
        let fields = BitFields::new(narrow.chain(others.map(|lane| (lane, 64))), 64);
        Format::new(fields, self.reduction.word_lanes().collect(), texts)
    }
}
