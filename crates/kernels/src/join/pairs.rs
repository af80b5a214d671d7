//! The rows of a join as pairs of row numbers.

use std::hint::{black_box, select_unpredictable};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use arrow_schema::DataType;
use rayon::prelude::*;
use twinarrow_column::Column;
use twinarrow_device::{Device, Launch, Result};
use twinarrow_ir::{Machine, V, gpu};

use super::build::neighbours;
use super::columns::{Pair, number, shared, store, values};
use super::expand::{expand, packed_run};
use super::{ABSENT, Index};
use crate::cpu::workers::morsel_len;
use crate::primitives::{difference, is_below};
use crate::program::{Builder, Lane, Source};
use crate::row;

/// Two `uint64` columns of row numbers. A row that has no partner is paired with [`ABSENT`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Pairs {
    pub probe: Column,
    pub build: Column,
}

impl Index {
    /// Each of `rows` rows of `keys` in turn, with its matches in their order. It waits for the device.
    pub fn pairs(&self, keys: &[Column], rows: usize, keeps_unmatched: bool) -> Result<Pairs> {
        if self.is_distinct() {
            let [probe, build] =
                self.for_each_probe(keeps_unmatched, keys, rows, |keeps_unmatched, builder, matches| {
                    builder.filter(if keeps_unmatched { Lane::TRUE } else { matches.found });
                    [builder.row(), matches.row]
                })?;
            return Ok(Pairs { probe, build });
        }
        let [runs] = self.for_each_probe(keeps_unmatched, keys, rows, |keeps_unmatched, builder, matches| {
            let least = builder.literal(u64::from(keeps_unmatched));
            [builder.map(row!(packed_run), &[matches.run[0], matches.run[1], least])]
        })?;
        let [probe, build] = expand(values(&runs), rows, self.layout.order.map(|order| values(&self.parts[order])))?
            .map(|rows| Column::from_buffer(DataType::UInt64, rows.len() / 8, rows));
        Ok(Pairs { probe: probe?, build: build? })
    }
}

impl Pairs {
    /// For each of `rows` probe rows, a `uint8` that is 1 if it is in a pair.
    pub fn probe_marks(&self, rows: usize) -> Result<Column> {
        marks(&self.probe, rows)
    }

    /// The pairs for which `passes` is true. `rows` probe rows must all have pairs, and each keeps at least one:
    /// with no build row, if none of its own passes.
    pub fn keeping_every_probe_row(self, passes: Column, rows: usize) -> Result<Self> {
        let (len, device) = (self.probe.len(), self.probe.device());
        let mut inputs = vec![passes, self.probe, self.build];
        let [matched] = store(&(), (&inputs, len, device), |(), builder| {
            let (passes, absent) = (passing(builder), builder.constant(ABSENT));
            let probe = number(builder, Source::Input(1), None);
            Ok([builder.select(passes, probe, absent)])
        })?;
        inputs.push(marks(&matched, rows)?);
        let [probe, build] = store(&(), (&inputs, len, device), |(), builder| {
            let (passes, absent, place) = (passing(builder), builder.constant(ABSENT), builder.row());
            let [probe, build] = [1, 2].map(|input| number(builder, Source::Input(input), None));
            let [before, _] = builder.apply(row!(neighbours), &[place]);
            let (previous, mark) =
                (number(builder, Source::Input(1), Some(before)), number(builder, Source::Input(3), Some(probe)));
            let stands_in = builder.map(row!(stands_in), &[place, previous, probe, mark]);
            let (keep, build) = (builder.or(passes, stands_in), builder.select(passes, build, absent));
            builder.filter(keep);
            Ok([probe, build])
        })?;
        Ok(Self { probe, build })
    }

    /// These pairs, and then one for each of `rows` build rows that is in none.
    pub fn with_unmatched_build_rows(self, rows: usize) -> Result<Self> {
        let device = self.build.device();
        let [unmatched] = store(&(), (&[marks(&self.build, rows)?], rows, device), |(), builder| {
            let mark = number(builder, Source::Input(0), None);
            let keep = builder.map(row!(is_unmarked), &[mark]);
            builder.filter(keep);
            Ok([builder.row()])
        })?;
        if unmatched.is_empty() {
            return Ok(self);
        }
        let len = self.probe.len() + unmatched.len();
        let [probe, build] = store(&(), (&[self.probe, self.build, unmatched], len, device), |(), builder| {
            let place = [builder.row(), builder.length(Source::Input(0))];
            let (is_pair, beyond) = (builder.map(row!(is_below), &place), builder.map(row!(difference), &place));
            let ends: [Lane; 2] = [builder.constant(ABSENT), number(builder, Source::Input(2), Some(beyond))];
            Ok([0, 1].map(|side| {
                let row = number(builder, Source::Input(side), Some(place[0]));
                builder.select(is_pair, row, ends[side])
            }))
        })?;
        Ok(Self { probe, build })
    }
}

/// The rows where the first input is true.
fn passing(builder: &mut Builder) -> Lane {
    let passes = builder.moved(Source::Input(0), None);
    builder.and(passes.form.lanes()[0], passes.valid)
}

/// For each of `len` rows, a `uint8` that is 1 if `rows` names it.
fn marks(rows: &Column, len: usize) -> Result<Column> {
    let marks = rows.device().allocate_zeroed((len + 1).next_multiple_of(4))?;
    // Reading first keeps a row that is named often from being written often.
    match rows.device() {
        Device::Cpu => {
            // SAFETY: the buffer is fresh.
            let marks = unsafe { shared::<AtomicU8>(&marks) };
            values(rows).host().typed_data::<u64>().par_chunks(morsel_len()).for_each(|rows| {
                // The compiler would turn a store to a cell that it knows is never read back into a branch.
                let spare = AtomicU8::new(0);
                let spare = black_box(&spare);
                for mark in rows.iter().map(|&row| &marks[len.min(row as usize)]) {
                    select_unpredictable(mark.load(Relaxed) == 0, mark, spare).store(1, Relaxed);
                }
            });
        }
        Device::Gpu(gpu) => {
            let count = rows.len() as u64;
            let arguments = (values(rows).typed::<u64>(), count, marks.typed::<u32>());
            gpu.launch(Launch::per_thread("mark_rows", count), &(), arguments, |(), (rows, count, marks)| {
                gpu::for_each_thread(count, |place| {
                    let row = rows.load(place);
                    row.ne(ABSENT).then(|| {
                        let (word, mark) = (marks.at(row / 4), V::lit(1) << (row.cast::<u32>() % 4 * 8));
                        (word.atomic_load() & mark).eq(0).then(|| {
                            word.atomic_or(mark);
                        });
                    });
                });
            })?;
        }
    }
    Column::from_buffer(DataType::UInt8, len, marks)
}

#[inline(always)]
fn is_unmarked<M: Machine>(mark: V<M, u8>) -> V<M, bool> {
    mark.eq(0)
}

/// Whether this is the first pair of a probe row that has no match left.
#[inline(always)]
fn stands_in<M: Machine>(place: V<M, u64>, (previous, own): Pair<M>, mark: V<M, u8>) -> V<M, bool> {
    (place.eq(0) | previous.ne(own)) & is_unmarked(mark)
}
