//! Finds the rows at some places of a stable sort, without sorting the others.
//!
//! A sorted sample gives two pivots that very likely lie either side of those places. One pass counts the rows before
//! the first pivot and marks those between the two, and the search goes on among the marked few. Pivots compare by row
//! number too, so equal keys cost nothing. A sample that misleads costs a whole sort, and never changes the answer.

use std::ops::Range;
use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Machine, Native, V};

use super::compare::precedes;
use super::fields::KeyLanes;
use super::keys::Keys;
use super::pack::{Packing, Slot, pack};
use super::parts::Part;
use super::{SortKey, column_of, range, sort_parts, words_on_host};
use crate::primitives::{GOLDEN, is_below};
use crate::program::{Builder, Lane, Shapes, Source, Vector};
use crate::selection::take;
use crate::{Measure, Projection, row, stress};

/// With this many, about 3% of the rows lie between the pivots of a median.
const MAX_SAMPLE: usize = 16 << 10;
const ROWS_PER_SAMPLE: usize = 16;

/// The first `k` row numbers that [`sort_indices`](super::sort_indices) gives, or all if there are fewer.
pub fn top_k(keys: &[SortKey], k: usize, device: Device) -> Result<Column> {
    let keys = Keys::new(keys, device)?;
    rows_at(&keys, 0..k.min(keys.rows()))
}

/// Whether there are enough rows that selecting some is quicker than sorting all.
pub fn pays(keys: &Keys) -> bool {
    keys.rows() >= stress::size(if keys.device() == Device::Cpu { 32 << 10 } else { 2 << 20 }, 256)
}

/// The `uint64` row numbers at `places`.
pub fn rows_at(keys: &Keys, places: Range<usize>) -> Result<Column> {
    if pays(keys) && places.len() <= keys.rows() / 4 {
        let shares = [places.start, places.end].map(|place| place as f64 / keys.rows() as f64);
        return Bracket::new(keys, &Sample::new(keys)?, shares)?.rows_at(keys, places);
    }
    Ok(keys.sort()?.slice(places.start, places.len()))
}

/// Some rows from all over the keys, in order.
pub struct Sample {
    rows: Vec<u64>,
    /// For each lane of the slots, its word in each row.
    lanes: Vec<Vec<u64>>,
    order: Vec<u64>,
    /// The share of them that are [counted](super::keys::Order::counted) by the first key.
    pub counted_share: f64,
}

impl Sample {
    /// Selecting must [pay](pays).
    pub fn new(keys: &Keys) -> Result<Self> {
        let (len, device) = (MAX_SAMPLE.min(keys.rows() / ROWS_PER_SAMPLE), keys.device());
        let rows: Vec<u64> = sampled_rows(keys.rows(), len).map(|row| row as u64).collect();
        let inputs = [&keys.inputs[..], &[column_of(DataType::UInt64, rows.clone(), device)?]].concat();
        let mut builder = Shapes(&inputs).builder();
        let index = builder.moved(Source::Input(keys.inputs.len()), None).form.lanes()[0];
        let (mut slots, first) = read(&mut builder, keys, Some(index));
        slots.push(Slot::Word { word: builder.widen(keys.orders[0].counted(&first)), bits: 1 });
        let parts = Packing::new(builder, slots).run(&inputs, len)?;
        // The host sorts so few rows sooner than a GPU could start to, but it cannot read a GPU's strings.
        let (parts, device) = match parts.iter().map(Part::downloaded).collect::<Result<Option<Vec<_>>>>()? {
            Some(downloaded) => (downloaded, Device::Cpu),
            None => (parts, device),
        };
        let order = words_on_host(&sort_parts(&parts[..parts.len() - 1], len, device)?)?;
        let mut lanes = lanes_on_host(&parts, len)?;
        let counted: u64 = lanes.pop().expect("it was the last slot").iter().sum();
        Ok(Self { rows, lanes, order, counted_share: counted as f64 / len as f64 })
    }

    /// The rows that come before a pivot, which very likely lies before this share of all rows if `side` is -1, or
    /// after it if it is 1.
    fn before_pivot(&self, builder: &mut Builder, slots: &[Slot], share: f64, side: f64) -> Lane {
        let (len, deviations) = (self.rows.len() as f64, stress::size(4, 1) as f64);
        let place = share * len + side * deviations * ((len * share * (1.0 - share)).sqrt() + 1.0);
        if !(0.0..len).contains(&place) {
            return if side < 0.0 { Lane::FALSE } else { Lane::TRUE };
        }
        let (place, first_words) = (place as usize, &self.lanes[0]);
        let index = self.order[place] as usize;
        let nearby = &self.order[place.saturating_sub(1)..self.order.len().min(place + 2)];
        let is_rare = nearby.iter().filter(|&&other| first_words[other as usize] == first_words[index]).count() == 1;
        match slots[0] {
            // So few rows share this word that it hardly matters which side they take.
            Slot::Word { word, .. } if is_rare => {
                let pivot = builder.literal(first_words[index]);
                builder.map(row!(is_below), &[word, pivot])
            }
            _ => before(builder, slots, self.lanes.iter().map(|words| words[index]), self.rows[index]),
        }
    }
}

/// For each lane of the parts' slots, its word in each row.
pub fn lanes_on_host(parts: &[Part], len: usize) -> Result<Vec<Vec<u64>>> {
    let words = |words: &Buffer| words_on_host(&Column::from_buffer(DataType::UInt64, len, words.clone())?);
    parts.iter().flat_map(Part::buffers).map(words).collect()
}

/// `count` of `len` rows, in order.
pub fn sampled_rows(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count as u64).map(move |index| sampled_row::<Native>(V(index), V(count as u64), V(len as u64)).get() as usize)
}

/// One of each `len / count` consecutive rows, at a place that no periodic input follows.
#[inline(always)]
pub fn sampled_row<M: Machine>(index: V<M, u64>, count: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    let start = index * len / count;
    start + (index * index * GOLDEN).mul_high((index + 1) * len / count - start)
}

/// The slots of keys that are compared with a few pivots, and the lanes of the first key.
pub fn read(builder: &mut Builder, keys: &Keys, index: Option<Lane>) -> (Vec<Slot>, KeyLanes) {
    let mut lanes = Vec::new();
    for (input, order) in keys.orders.iter().enumerate() {
        lanes.push(KeyLanes::read(builder, input, index, order.floats).without_head(builder));
    }
    (pack(builder, &keys.orders, &lanes, &range::widest(&lanes)), lanes.swap_remove(0))
}

/// The rows that a stable sort puts before `row`, in which the lanes of the slots are `words`.
pub fn before(builder: &mut Builder, slots: &[Slot], words: impl Iterator<Item = u64>, row: u64) -> Lane {
    let words: Vec<Lane> = words.map(|word| builder.literal(word)).collect();
    let rows = [builder.row(), builder.literal(row)];
    let is_earlier = builder.map(row!(is_below), &rows);
    precedes(builder, slots, &words, is_earlier)
}

/// The rows that lie between two pivots.
pub struct Bracket {
    /// How many rows come before them.
    before: usize,
    rows: Column,
    /// How many of all the rows are [counted](super::keys::Order::counted) by the first key.
    pub counted: usize,
}

impl Bracket {
    /// Aims to hold the places between two shares of all rows.
    pub fn new(keys: &Keys, sample: &Sample, [start, end]: [f64; 2]) -> Result<Self> {
        let mut builder = Shapes(&keys.inputs).builder();
        let (slots, first) = read(&mut builder, keys, None);
        let before = sample.before_pivot(&mut builder, &slots, start, -1.0);
        let not_after = sample.before_pivot(&mut builder, &slots, end, 1.0);
        let (within, counted) = (builder.and_not(not_after, before), keys.orders[0].counted(&first));
        let unknown = [before, counted].into_iter().filter(|lane| ![Lane::FALSE, Lane::TRUE].contains(lane));
        let masks = masks(builder, &unknown.chain([within]).collect::<Vec<_>>(), keys)?;
        let mut stored = masks.iter();
        let [before, counted] = [before, counted].map(|lane| match lane {
            Lane::FALSE => Ok(0),
            Lane::TRUE => Ok(keys.rows()),
            _ => count(stored.next().expect("it was stored")),
        });
        Ok(Self { before: before?, counted: counted?, rows: rows_where(&masks[masks.len() - 1])? })
    }

    /// The `uint64` row numbers at `places`, whether or not it holds them.
    pub fn rows_at(self, keys: &Keys, places: Range<usize>) -> Result<Column> {
        let Self { before, rows, .. } = self;
        if places.start < before || places.end > before + rows.len() || rows.len() > keys.rows() / 2 {
            return Ok(keys.sort()?.slice(places.start, places.len()));
        }
        let picked = rows_at(&keys.take(&rows)?, places.start - before..places.end - before)?;
        Ok(take(&[rows], &picked)?.remove(0))
    }
}

/// Boolean lanes of a program over the keys, as columns.
pub fn masks(builder: Builder, lanes: &[Lane], keys: &Keys) -> Result<Vec<Column>> {
    let outputs = lanes.iter().map(|&lane| Vector::plain(DataType::Boolean, lane, Lane::TRUE));
    Projection::new(builder, outputs.collect()).run(&keys.inputs, keys.rows(), keys.device())
}

/// How many rows are true in a mask that has no nulls.
fn count(mask: &Column) -> Result<usize> {
    let mut builder = Shapes(from_ref(mask)).builder();
    let count = Measure::count(builder.moved(Source::Input(0), None).form.lanes()[0]);
    Ok(range::totals(builder, vec![count], from_ref(mask))?[0] as usize)
}

/// The `uint64` numbers of the true rows of a mask that has no nulls.
pub fn rows_where(mask: &Column) -> Result<Column> {
    let mut rows = Projection::apply(&(), from_ref(mask), mask.len(), |(), builder| {
        let is_true = builder.moved(Source::Input(0), None).form.lanes()[0];
        builder.filter(is_true);
        vec![Vector::plain(DataType::UInt64, builder.row(), Lane::TRUE)]
    })?;
    Ok(rows.remove(0))
}
