//! A time zone's clock changes as a table that one load answers from.
//!
//! Time is cut into buckets so short that at most one change touches each, whether it is read as UTC or from the zone's
//! clocks. A bucket's entry holds the change's place and the state on each side. Past [`CYCLE_START`] only a zone's
//! yearly rule applies, which repeats with the calendar, so the table ends one era later.

use std::sync::Arc;

use arrow_array::UInt64Array;
use arrow_schema::DataType;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use twinarrow_column::Column;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::Memo;

use super::calendar::DAYS_IN_ERA;

/// A second in 1697, before any zone's first change.
pub(super) const TABLE_START: i64 = -(1 << 33);
/// The first second of 2100, after any zone's last listed change.
pub(super) const CYCLE_START: i64 = 4_102_444_800;
pub(super) const CYCLE: i64 = DAYS_IN_ERA * 86_400;

/// Added to offsets and places so that they are positive. It is more than a day's seconds.
pub(super) const BIAS: i64 = 1 << 17;
/// The bits of a state in an entry: a biased offset, above a flag for daylight saving.
pub(super) const STATE_BITS: u32 = 19;
/// The lengths of bucket to try, as powers of two.
const BUCKET_BITS: std::ops::RangeInclusive<u32> = 14..=22;

/// What a zone's name stands for.
pub(super) enum Rules {
    Fixed(State),
    Changing(Table),
}

pub(super) struct Table {
    pub bucket_bits: u32,
    /// An [`entry`] for each bucket.
    pub entries: Column,
    /// For each bucket, the abbreviations before and after its change.
    pub abbreviations: Column,
}

/// How a zone's clocks are set for a while.
#[derive(Clone, Copy)]
pub(super) struct State {
    /// Seconds ahead of UTC.
    pub offset: i64,
    pub is_dst: bool,
    /// Such as `CEST`, as a little-endian word.
    pub abbreviation: u64,
}

/// The second that a zone's clocks change, and the states before and after.
struct Change(i64, [State; 2]);

impl Rules {
    /// The rules of a name in the time zone database, or of an offset such as `+05:30`.
    pub fn named(name: &str) -> Result<Arc<Self>> {
        static KNOWN: Memo<Rules> = Memo::new();
        KNOWN.get(&name, || {
            if let Some(offset) = parse_offset(name) {
                let abbreviation = word(name.replace(':', "").as_bytes());
                return Ok(Self::Fixed(State { offset, is_dst: false, abbreviation }));
            }
            // The database ignores case, and Arrow does not.
            let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
            let zone = zone.ok_or_else(|| {
                Error::Invalid(format!("Cannot locate or parse timezone '{name}': not found in timezone database"))
            })?;
            let changes = changes(&zone);
            if changes.is_empty() {
                return Ok(Self::Fixed(State::at(&zone, 0)));
            }
            let bits = BUCKET_BITS.rev().find(|&bits| changes.is_sorted_by(|a, b| a.last(bits) < b.first(bits)));
            let crowded = || Error::NotImplemented(format!("the clocks of '{name}' change twice within a day"));
            Table::new(&changes, bits.ok_or_else(crowded)?).map(Self::Changing)
        })
    }
}

/// `+HH:MM` or `+HHMM`, in seconds.
fn parse_offset(name: &str) -> Option<i64> {
    let (&[sign @ (b'+' | b'-'), a, b, c, d] | &[sign @ (b'+' | b'-'), a, b, b':', c, d]) = name.as_bytes() else {
        return None;
    };
    let digit = |byte: u8| char::from(byte).to_digit(10).map(i64::from);
    let (hours, minutes) = (digit(a)? * 10 + digit(b)?, digit(c)? * 10 + digit(d)?);
    (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) * if sign == b'-' { -60 } else { 60 })
}

/// The first 8 bytes as a little-endian word.
pub(super) fn word(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A table of words for a program.
pub(super) fn words(values: impl IntoIterator<Item = u64>) -> Result<Column> {
    Column::from_arrow(&DataType::UInt64, &[Arc::new(UInt64Array::from_iter_values(values))])
}

fn timestamp(second: i64) -> Timestamp {
    Timestamp::from_second(second).expect("the table lies within the years of four digits")
}

fn changes(zone: &TimeZone) -> Vec<Change> {
    zone.following(timestamp(TABLE_START + BIAS))
        .map(|transition| transition.timestamp().as_second())
        .take_while(|&second| second < CYCLE_START + CYCLE + BIAS)
        .map(|second| Change(second, [second - 1, second].map(|second| State::at(zone, second))))
        .collect()
}

impl State {
    fn at(zone: &TimeZone, second: i64) -> Self {
        let info = zone.to_offset_info(timestamp(second));
        let abbreviation = word(info.abbreviation().as_bytes());
        Self { offset: info.offset().seconds().into(), is_dst: info.dst().is_dst(), abbreviation }
    }
}

/// A change that comes `place` seconds after the start of its bucket.
pub(super) fn entry(place: i64, [before, after]: [State; 2]) -> u64 {
    let bits = |state: State| ((state.offset + BIAS) as u64) << 1 | u64::from(state.is_dst);
    (((place + BIAS) as u64) << STATE_BITS | bits(after)) << STATE_BITS | bits(before)
}

impl Change {
    /// The buckets that hold the change in UTC, and by the clocks before and after it.
    fn buckets(&self, bits: u32) -> impl Iterator<Item = i64> {
        let Self(second, [before, after]) = self;
        [0, before.offset, after.offset].map(|offset| (second + offset - TABLE_START) >> bits).into_iter()
    }

    fn first(&self, bits: u32) -> i64 {
        self.buckets(bits).fold(i64::MAX, i64::min)
    }

    fn last(&self, bits: u32) -> i64 {
        self.buckets(bits).fold(i64::MIN, i64::max)
    }
}

impl Table {
    fn new(changes: &[Change], bucket_bits: u32) -> Result<Self> {
        let describe = |bucket: i64| match changes.get(changes.partition_point(|it| it.last(bucket_bits) < bucket)) {
            Some(next) if next.first(bucket_bits) <= bucket => (next.0 - TABLE_START - (bucket << bucket_bits), next.1),
            Some(Change(_, [before, _])) => (0, [*before; 2]),
            None => (0, [changes[changes.len() - 1].1[1]; 2]),
        };
        let buckets: Vec<_> = (0..=(CYCLE_START + CYCLE - TABLE_START) >> bucket_bits).map(describe).collect();
        let entries = words(buckets.iter().map(|&(place, states)| entry(place, states)))?;
        let abbreviations = words(buckets.iter().flat_map(|(_, states)| states.map(|state| state.abbreviation)))?;
        Ok(Self { bucket_bits, entries, abbreviations })
    }
}
