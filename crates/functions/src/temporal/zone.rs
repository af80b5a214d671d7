//! Goes between UTC and a zone's clocks, by its [table](super::transitions).

use std::sync::Arc;

use twinarrow_device::Result;
use twinarrow_ir::{Machine, V, Var};
use twinarrow_kernels::{Builder, Lane, Source, row};

use super::integers::{Integers, split};
use super::transitions::{BIAS, CYCLE, CYCLE_START, Rules, STATE_BITS, State, TABLE_START, entry};
use super::{Clock, SECOND};
use crate::call::Call;
use crate::number::arithmetic::{Mode, Operator, combine};

/// A time zone in a program.
pub(super) struct Zone {
    rules: Arc<Rules>,
    lookup: Lookup,
}

#[derive(Clone, Copy)]
enum Lookup {
    Fixed { entry: Lane },
    Table { entries: Source, bucket_bits: Lane },
}

/// Where a second lies in a zone's table.
#[derive(Clone, Copy)]
struct Place {
    bucket: Lane,
    entry: Lane,
    /// The seconds since the bucket's start, biased as the entry's are.
    within: Lane,
}

/// The instants at which a zone's clocks show a time. Each is given by how many ticks the clocks are then ahead.
pub(super) struct Readings {
    pub earliest: Lane,
    pub latest: Lane,
    /// The rows where the two differ.
    pub ambiguous: Lane,
    /// The rows whose time the clocks skipped. Both readings are then the instant of the change.
    pub skipped: Lane,
}

impl Zone {
    pub fn named(builder: &mut Builder, name: &str) -> Result<Self> {
        let rules = Rules::named(name)?;
        let lookup = match &*rules {
            Rules::Fixed(state) => Lookup::Fixed { entry: builder.literal(entry(0, [*state; 2])) },
            Rules::Changing(table) => Lookup::Table {
                entries: builder.table(table.entries.clone()),
                bucket_bits: builder.literal(table.bucket_bits),
            },
        };
        Ok(Self { rules, lookup })
    }

    /// A type's zone, unless it has none or its clocks always show UTC.
    pub fn of(builder: &mut Builder, clock: Clock) -> Result<Option<Self>> {
        match clock.zone {
            Some(name) if !matches!(*Rules::named(name)?, Rules::Fixed(State { offset: 0, .. })) => {
                Self::named(builder, name).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn place(&self, builder: &mut Builder, seconds: Lane) -> Place {
        match self.lookup {
            Lookup::Fixed { entry } => Place { bucket: builder.constant(0u64), entry, within: builder.constant(0i32) },
            Lookup::Table { entries, bucket_bits } => {
                let [bucket, within] = builder.apply(row!(locate), &[seconds, bucket_bits]);
                Place { bucket, entry: builder.moved(entries, Some(bucket)).form.lanes()[0], within }
            }
        }
    }

    /// How many seconds the clocks are ahead, this many seconds after the epoch.
    pub fn offset(&self, builder: &mut Builder, seconds: Lane) -> Lane {
        let Place { entry, within, .. } = self.place(builder, seconds);
        builder.map(row!(offset), &[entry, within])
    }

    /// Whether daylight saving is in force, this many seconds after the epoch.
    pub fn is_dst(&self, builder: &mut Builder, seconds: Lane) -> Lane {
        let Place { entry, within, .. } = self.place(builder, seconds);
        builder.map(row!(is_dst), &[entry, within])
    }

    /// The zone's abbreviation as a word, this many seconds after the epoch.
    pub fn abbreviation(&self, builder: &mut Builder, seconds: Lane) -> Lane {
        match &*self.rules {
            Rules::Fixed(state) => builder.literal(state.abbreviation),
            Rules::Changing(table) => {
                let Place { bucket, entry, within } = self.place(builder, seconds);
                let index = builder.map(row!(side_index), &[bucket, entry, within]);
                let abbreviations = builder.table(table.abbreviations.clone());
                builder.moved(abbreviations, Some(index)).form.lanes()[0]
            }
        }
    }

    /// What the clocks show at a count of `tick` nanoseconds. It fails where that does not fit.
    pub fn local(&self, call: &mut Call, ticks: Lane, tick: i64) -> Lane {
        let seconds = call.builder.over(ticks, SECOND / tick);
        let offset = self.offset(call.builder, seconds);
        let ahead = call.builder.times(offset, SECOND / tick);
        combine(call, Operator::Add, Mode::Checked, ticks, ahead)
    }

    /// When the clocks show a count of `tick` nanoseconds.
    pub fn readings(&self, builder: &mut Builder, local: Lane, tick: i64) -> Readings {
        let [seconds, fraction] = builder.split(local, SECOND / tick);
        let Place { entry, within, .. } = self.place(builder, seconds);
        let [earliest, latest, ambiguous, skipped] = builder.apply(row!(read_clocks), &[entry, within]);
        let fraction = builder.or_zero(skipped, fraction);
        let [earliest, latest] = [earliest, latest].map(|offset| {
            let ticks = builder.times(offset, SECOND / tick);
            builder.plus(ticks, fraction)
        });
        Readings { earliest, latest, ambiguous, skipped }
    }
}

#[inline(always)]
fn locate<M: Machine>(seconds: V<M, i64>, bucket_bits: V<M, u32>) -> (V<M, u64>, V<M, i32>) {
    let since = Var::new((seconds - TABLE_START).cast::<u64>());
    since.get().ge((CYCLE_START + CYCLE - TABLE_START) as u64).then(
        #[inline(always)]
        || {
            let cycled = split::<M, CYCLE>(seconds - CYCLE_START).1 + (CYCLE_START - TABLE_START);
            since.set(seconds.lt(TABLE_START).select(0, cycled.cast::<u64>()));
        },
    );
    let within = since.get().cast::<u32>() & ((V::lit(1) << bucket_bits) - 1);
    (since.get() >> bucket_bits, within.cast::<i32>() + BIAS as i32)
}

#[inline(always)]
fn since_change<M: Machine>(entry: V<M, u64>, within: V<M, i32>) -> V<M, i32> {
    within - (entry >> (2 * STATE_BITS)).cast::<i32>()
}

/// The states before and after the change, in the low bits.
#[inline(always)]
fn states<M: Machine>(entry: V<M, u64>) -> [V<M, u32>; 2] {
    [entry.cast(), (entry >> STATE_BITS).cast()]
}

/// The state in force.
#[inline(always)]
fn state<M: Machine>(entry: V<M, u64>, within: V<M, i32>) -> V<M, u32> {
    let [before, after] = states(entry);
    since_change(entry, within).lt(0).select(before, after)
}

#[inline(always)]
fn offset_of<M: Machine>(state: V<M, u32>) -> V<M, i32> {
    ((state & ((1 << STATE_BITS) - 1)) >> 1).cast::<i32>() - BIAS as i32
}

#[inline(always)]
fn offset<M: Machine>(entry: V<M, u64>, within: V<M, i32>) -> V<M, i64> {
    offset_of(state(entry, within)).cast()
}

#[inline(always)]
fn is_dst<M: Machine>(entry: V<M, u64>, within: V<M, i32>) -> V<M, bool> {
    (state(entry, within) & 1).ne(0)
}

#[inline(always)]
fn side_index<M: Machine>(bucket: V<M, u64>, entry: V<M, u64>, within: V<M, i32>) -> V<M, u64> {
    bucket * 2 + since_change(entry, within).ge(0).count::<u64>()
}

/// The fields of [`Readings`], in seconds.
#[inline(always)]
#[allow(clippy::type_complexity)]
fn read_clocks<M: Machine>(entry: V<M, u64>, within: V<M, i32>) -> (V<M, i64>, V<M, i64>, V<M, bool>, V<M, bool>) {
    let (since, [before, after]) = (since_change(entry, within), states(entry));
    let (before, after) = (offset_of(before), offset_of(after));
    let (shown_before, shown_after) = (since.lt(before), since.ge(after));
    let earliest = shown_before.select(before, shown_after.select(after, since));
    let latest = shown_after.select(after, earliest);
    (earliest.cast(), latest.cast(), shown_before & shown_after, !(shown_before | shown_after))
}
