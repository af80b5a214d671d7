//! Looks keys up in an index, as steps of a row program.

use twinarrow_device::Result;
use twinarrow_ir::{Machine, V};

use super::asof::Nearby;
use super::columns::{Pair, number};
use super::keys::{KeyShape, Packed, all_equal};
use super::{ABSENT, hashed, ranked, sorted};
use crate::primitives::is_below;
use crate::program::{Builder, Lane, Source, Vector};
use crate::row;

/// All that a program knows of an [`Index`](super::Index). Its numbers are places among the index's parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(super) keys: Vec<KeyShape>,
    pub(super) search: Search,
    /// For each id, the start and end of its run in the order. Without them an id is its own run of one.
    pub(super) runs: Option<usize>,
    /// The build rows as `u32`s, unless each is in its own place.
    pub(super) order: Option<usize>,
    pub(super) nearby: Option<Nearby>,
}

/// How keys become ids, or for `Sorted` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Search {
    /// There are no keys, and one id.
    Keyless,
    Ranked {
        ranges: usize,
        entries: usize,
    },
    Hashed {
        ranges: usize,
        table: usize,
    },
    /// By a hash that no two different build keys share, and then by comparing.
    Compared {
        table: usize,
        evidence: Evidence,
    },
    Sorted {
        fields: usize,
    },
}

/// The first of the parts that a key is compared with once its hash is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Evidence {
    /// The build side's words, two to a column, if they tell all its keys apart. That takes the fewest loads.
    Words(usize),
    Keys(usize),
}

/// What a probe finds for each row.
#[derive(Clone, Copy, Debug)]
pub struct Matches {
    /// Whether any build row matches.
    pub found: Lane,
    /// The first that does, as a `u64`, or else [`ABSENT`]. It is junk if only [existence](super::Need) was asked for.
    pub row: Lane,
    /// Where the matches start and end in the order.
    pub(super) run: [Lane; 2],
}

/// A nullable `uint64` row of `source` as an index that is past the end where null, and whether it is within.
pub fn within(builder: &mut Builder, source: Source, row: &Vector) -> [Lane; 2] {
    let (absent, len) = (builder.constant(ABSENT), builder.length(source));
    let index = builder.select(row.valid, row.form.lanes()[0], absent);
    [index, builder.map(row!(is_below), &[index, len])]
}

impl Layout {
    /// Whether a probe takes longer than storing its result and reading that back.
    pub fn is_costly(&self) -> bool {
        !matches!(self.search, Search::Keyless | Search::Ranked { .. })
    }

    /// Looks up [decoded](Builder::decoded) keys. The index's parts are the program's inputs from `first` on.
    pub fn probe(&self, builder: &mut Builder, first: usize, keys: &[Vector]) -> Result<Matches> {
        let part = |part| Source::Input(first + part);
        let (equal, on) = keys.split_at(keys.len() - usize::from(self.nearby.is_some()));
        let packed = Packed::new(builder, &self.keys, equal)?;
        let absent = builder.constant(ABSENT);
        let first_of = |builder: &mut Builder, run: [Lane; 2]| {
            let found = builder.map(row!(is_below), &run);
            (found, builder.select(found, run[0], absent), run)
        };
        let (mut found, mut place, run) = if let Search::Sorted { fields } = self.search {
            let run = sorted::search(builder, first + fields, &packed);
            first_of(builder, run)
        } else {
            let [found, id] = self.identify(builder, first, &packed)?;
            if let Some(runs) = self.runs {
                let run = number(builder, part(runs), Some(id));
                let run = builder.apply(row!(halves), &[run]);
                first_of(builder, run)
            } else {
                (found, id, builder.apply(row!(run_of_one), &[id]))
            }
        };
        if let Some(nearby) = &self.nearby {
            place = nearby.search(builder, first, run, &on[0])?;
            found = builder.map(row!(is_below), &[place, absent]);
        }
        let row = self.order.map_or(place, |order| {
            let row = number(builder, part(order), Some(place));
            builder.map(row!(row_at), &[row, place])
        });
        Ok(Matches { found, row, run })
    }

    /// Whether each key is in the index, and its id there or else [`ABSENT`].
    pub(super) fn identify(&self, builder: &mut Builder, first: usize, packed: &Packed) -> Result<[Lane; 2]> {
        let part = |part| Source::Input(first + part);
        Ok(match self.search {
            Search::Keyless => [Lane::TRUE, builder.constant(0u64)],
            Search::Ranked { ranges, entries } => {
                let code = packed.exact_code(builder, part(ranges));
                ranked::search(builder, part(entries), code)
            }
            Search::Hashed { ranges, table } => {
                let code = packed.exact_code(builder, part(ranges));
                hashed::search(builder, part(table), code)
            }
            Search::Compared { table, evidence } => {
                let code = packed.hashed_code(builder);
                let [has_hash, row] = hashed::search(builder, part(table), code);
                let is_equal = match evidence {
                    Evidence::Words(words) => {
                        let pairs = (words..).take(packed.words.len().div_ceil(2));
                        let theirs =
                            Vec::from_iter(pairs.flat_map(|at| builder.moved(part(at), Some(row)).form.lanes()));
                        all_equal(builder, &packed.words, &theirs)
                    }
                    Evidence::Keys(keys) => {
                        let theirs = (keys..).take(self.keys.len()).map(|key| {
                            let moved = builder.moved(part(key), Some(row));
                            builder.decode(moved)
                        });
                        let theirs = Vec::from_iter(theirs);
                        let (theirs, spare) =
                            (Packed::new(builder, &self.keys, &theirs)?, builder.address(part(table)));
                        packed.equals(builder, &theirs, spare)
                    }
                };
                let (found, absent) = (builder.and(has_hash, is_equal), builder.constant(ABSENT));
                [found, builder.select(found, row, absent)]
            }
            Search::Sorted { .. } => unreachable!("sorted keys have no ids"),
        })
    }
}

#[inline(always)]
fn halves<M: Machine>(run: V<M, u64>) -> Pair<M> {
    (run & 0xffff_ffff, run >> 32)
}

#[inline(always)]
fn run_of_one<M: Machine>(id: V<M, u64>) -> Pair<M> {
    (id.eq(ABSENT).select(0, id), id + 1)
}

#[inline(always)]
fn row_at<M: Machine>(row: V<M, u32>, place: V<M, u64>) -> V<M, u64> {
    place.eq(ABSENT).select(place, row.cast::<u64>())
}
