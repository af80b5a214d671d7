//! The structure in which a join's build side is looked up.

use std::hash::Hash;

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::build::Build;
use super::columns::{decoded, store};
use super::probe::{Layout, Matches, Search};
use crate::program::{Builder, Lane};

/// What probes will ask of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Only whether a key is there.
    Existence,
    /// Which rows have it.
    Rows,
}

/// The rows of a table by their keys.
#[derive(Clone, Debug)]
pub struct Index {
    pub(super) layout: Layout,
    pub(super) parts: Vec<Column>,
    pub(super) device: Device,
}

impl Index {
    /// Indexes `rows` rows of `keys`. With no keys, every row matches every probe. It waits for the device.
    pub fn new(keys: &[Column], rows: usize, nulls_match: bool, need: Need, device: Device) -> Result<Self> {
        Build::new(keys, None, rows, nulls_match, device)?.index(need)
    }

    /// An index of [existence](Need::Existence) for one key, if its probe is quick and few values in its range have
    /// rows. It can then drop most rows before a costly probe. It waits for the device.
    pub fn sieve(key: &Column, nulls_match: bool, device: Device) -> Result<Option<Self>> {
        Build::new(std::slice::from_ref(key), None, key.len(), nulls_match, device)?.sieve()
    }

    /// How programs read the [`parts`](Self::parts).
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The columns that a probing program needs among its inputs.
    pub fn parts(&self) -> &[Column] {
        &self.parts
    }

    /// Whether it is known that no probe has two matches.
    pub fn is_distinct(&self) -> bool {
        self.layout.runs.is_none() && !matches!(self.layout.search, Search::Sorted { .. })
    }

    /// Gives up the `uint32` build rows in the order that has each key's together, unless they are so already.
    /// Probes then give places in that order instead of rows.
    pub fn take_order(&mut self) -> Option<Column> {
        self.layout.order.take().map(|order| self.parts[order].clone())
    }

    /// For each of `rows` rows of `keys`, its first match as a `uint64`, or else [`ABSENT`](super::ABSENT).
    pub fn positions(&self, keys: &[Column], rows: usize) -> Result<Column> {
        self.for_each_probe((), keys, rows, |(), _, matches| [matches.row]).map(|[rows]| rows)
    }

    /// Stores what `output` makes of each row's matches. It captures nothing, and is given `spec`.
    pub(super) fn for_each_probe<S: Copy + Hash, const N: usize>(
        &self,
        spec: S,
        keys: &[Column],
        rows: usize,
        output: impl FnOnce(S, &mut Builder, Matches) -> [Lane; N] + 'static,
    ) -> Result<[Column; N]> {
        let inputs = Column::all_to(keys.iter().chain(&self.parts), self.device)?;
        store(&(spec, &self.layout, keys.len()), (&inputs, rows, self.device), |&(spec, layout, keys), builder| {
            let vectors = decoded(builder, keys);
            let matches = layout.probe(builder, keys, &vectors)?;
            Ok(output(spec, builder, matches))
        })
    }

    /// Adds a part and gives its place.
    pub(super) fn add(&mut self, part: Column) -> usize {
        self.parts.push(part);
        self.parts.len() - 1
    }
}
